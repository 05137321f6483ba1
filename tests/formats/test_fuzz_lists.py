"""The kernel that reads marshalled tokens against the plain Python reader."""

import random
import sys
from dataclasses import replace

import numpy as np
import pytest

from crftag.containers.strings import unpack
from crftag.features.recipe import Recipe
from crftag.formats.lists import _fields, _flat_fields
from crftag.tagger import Tagger
from tests import naive

pytestmark = pytest.mark.bounds_checked

TEXTS = ["", "0", "a", "é", "\ud7ff", "x" * 300, sys.intern("y" * 3000), "地" * 90]
NUMBERS = [True, False, 0, 1, -7, 2**31 - 1, 0.0, 1.0, -2.5, 1e-40, 1e-320, 1e11, float("inf")]


def test_usual_tokens_are_read_alike():
    rng = random.Random(0)

    def text():
        return rng.choice(TEXTS) + rng.choice(["", "", str(rng.random())])

    def token():
        size = rng.choice([0, 1, 3, 48, 300])
        pairs = {text(): rng.choice([text(), rng.choice(NUMBERS), rng.random()]) for _ in range(size)}
        return rng.choice([text(), list(pairs), (text(), *pairs), pairs, nested(5), rng.choice(used)])

    def nested(depth):
        """Some of its lists and dicts are met again, as programs give a token its neighbours' features."""
        items = [text(), rng.random(), True, [], [text(), text()], {}, rng.choice(used[:9])]
        made = {text(): rng.choice(items) for _ in range(rng.randrange(4))}
        if depth:
            made |= {text(): nested(depth - 1), text(): rng.choice(items)}
        used.append(made)
        return made

    for _ in range(100):
        used = [{"a": 1, "b": ["c"]}, ["d", "e"], {}] * 3
        tokens = [token() for _ in range(rng.randrange(6))]
        (names, *arrays), (expected_names, *expected) = _flat_fields(tokens), _fields(tokens)
        assert unpack(names) == unpack(expected_names)
        for ours, theirs in zip(arrays, expected):
            assert ours is theirs is None or np.allclose(ours, theirs, rtol=0, atol=1e-37)


def test_other_tokens_are_left_to_the_plain_reader():
    endless = {}
    endless["a"] = endless
    others = [
        None,
        3,
        b"x",
        "\ud800",
        [["a"]],
        [1],
        {1: "a"},
        {"a": [["b"]]},
        {"a": [{"b": 1}]},
        {"a": 2**40},
        {"a": np.float64(1)},
    ]
    for tokens in [[endless], [object()], [{"a": None}], [{"a"}], *(["fine", other] for other in others)]:
        assert _flat_fields(tokens) is None


@pytest.mark.parametrize("orders", [None, (0, 1, 2)])
@pytest.mark.parametrize("count_repeats", [False, True])
def test_one_sentence_gets_the_labels_of_a_batch(orders, count_repeats):
    rng, model = random.Random(0), naive.random_model(np.random.default_rng(0), orders, n_features=40, restricted=True)
    tagger, names = Tagger(replace(model, recipe=Recipe(count_repeats=count_repeats))), [f"f{k}" for k in range(45)]
    sequences = [[[""] * 32_000], [["f0"] * 13_000], [["x" * 9000] * 40]]
    for length in [0, 1, 256, 257, *rng.choices(range(30), k=60)]:
        tokens = [rng.choices(names, k=rng.choice([0, 3, 60])) for _ in range(length)]
        sequences += [tokens, [{name: rng.random() for name in token} for token in tokens]]
    for sequence in sequences:
        assert [tagger.tag(sequence)] == tagger.tag_batch([sequence])
