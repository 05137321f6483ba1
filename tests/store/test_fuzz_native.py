"""A model file with a right checksum and random damage is refused, or is safe to use."""

import random

import numpy as np
import pytest

from crftag.base.errors import ModelError
from crftag.containers.strings import pack
from crftag.crf.decoder import Decoder
from crftag.store import native
from tests import naive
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
