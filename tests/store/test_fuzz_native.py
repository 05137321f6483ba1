"""A model file with a right checksum and random damage is refused, or is safe to use."""

import random

import numpy as np
import pytest

import crftag
from crftag.base.errors import ModelError
from crftag.containers.strings import pack
from crftag.crf.decoder import Decoder
from crftag.prediction.pipeline import Pipeline
from crftag.store import native
from tests import naive
from tests.readers import word_rows
from tests.store.model_bytes import encoded, sealed

pytestmark = pytest.mark.bounds_checked


def test_resealed_damage_is_refused_or_harmless():
    rng, generator, loaded = random.Random(0), np.random.default_rng(0), 0
    files = [encoded(naive.random_model(generator, orders, restricted=True)) for orders in naive.SHAPES]
    for _ in range(3000):
        body = bytearray(rng.choice(files)[:-4])
        for _ in range(rng.randint(1, 3)):
            body[rng.randrange(8, len(body))] = rng.choice([rng.randrange(256), *b"\0\1\3\xff0129-"])
        try:
            model = native.decode(sealed(body))
        except ModelError:
            continue
        loaded += 1
        tokens = naive.tokens_of([[{0: 1}, {0: 1, 1: 1}, {0: 1}]])
        lattices = Decoder(model).lattices(tokens._replace(ids=model.features.find(pack(["f0", "f1", "f5", "x"]))))
        assert lattices.best(3).labels.max() < len(model.labels)
        assert not np.isnan(lattices.posteriors().log_z).any()
    assert loaded > 100


def test_resealed_damage_to_vectors_is_refused_or_harmless(tmp_path):
    rng, loaded = random.Random(0), 0
    (tmp_path / "vectors").write_text("a 0.5 1.0\nÉ -1.0 0.1\n", "utf-8")
    model = crftag.train([["a", "É"]], [["X", "Y"]], vectors=["bundled", tmp_path / "vectors"], iterations=2).model
    whole = encoded(model)[:-4]
    rules = whole.index(b'"vector_rules"')
    table = whole.index(b'"recipe.vectors')
    places = [*range(rules, whole.index(b"]]", rules)), *range(table, table + 100), *range(len(whole) - 24, len(whole))]
    for _ in range(600):
        body = bytearray(whole)
        body[rng.choice(places)] = rng.choice([rng.randrange(256), *b"\0\xff01289-e"])
        try:
            model = native.decode(sealed(body))
        except ModelError:
            continue
        loaded += 1
        assert np.isfinite(
            Pipeline(model).predict(word_rows(["É", "a", "b"], [0, 3]), probabilities=True).marginals
        ).all()
    assert loaded > 30
