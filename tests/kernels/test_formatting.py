"""The printing kernels against Python's formatting."""

import json

import numpy as np

from crftag.containers.printing import decimals, integers, joined, json_strings, listed, text_of
from crftag.containers.strings import pack, unpack


def test_decimals_equal_percent_g():
    rng = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-299, 309)
    values = np.concatenate(
        [
            rng.random(3000),
            rng.random(3000).astype(np.float32),
            rng.normal(size=3000) * 10.0 ** rng.integers(-8, 9, 3000),
            rng.normal(size=3000) * 10.0 ** rng.integers(-290, 300, 3000),
            *(powers * factor for factor in (1, -1, 0.9999996, 0.9999994, 1.2)),
            2.0 ** np.arange(-990, 1024),
            [0, 1.7976931348623157e308],
        ]
    )
    assert unpack(decimals(values)) == [f"{value:.6g}" for value in values]


def test_decimals_are_always_json():
    values = np.array([5e-324, -0.0, np.inf, -np.inf, np.nan])
    assert unpack(decimals(values)) == ["0", "0", "null", "null", "null"]


def test_integers_equal_str():
    values = [sign * (10**k + d) for k in range(19) for d in (-1, 0, 1) for sign in (1, -1)] + [2**63 - 1]
    assert unpack(integers(np.array(values))) == list(map(str, values))


def test_json_strings_equal_dumps():
    rng = np.random.default_rng(0)
    letters = [*map(chr, range(130)), "é", "地", "😀", "\u2028"]
    texts = ["".join(letters[k] for k in rng.integers(len(letters), size=rng.integers(9))) for _ in range(500)]
    assert unpack(json_strings(pack(texts))) == [json.dumps(text, ensure_ascii=False) for text in texts]


def test_joining():
    words = pack(["a", "", "ccc"])
    assert unpack(joined("<", words, "", words, ">")) == ["<aa>", "<>", "<cccccc>"]
    assert unpack(listed(np.array([0, 0, 2, 3, 3]), ", ", words, "!")) == ["", "a!, !", "ccc!", ""]
    assert text_of(words, "\n").tobytes() == b"a\n\nccc\n"
    assert text_of(json_strings(pack([])), decimals(np.zeros(0)), "x").tobytes() == b""
