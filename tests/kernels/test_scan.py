"""The scanner and the string table against `split` and `dict`."""

import random

import numpy as np
import pytest

from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import without_repeats
from crftag.containers.strings import interleave, pack, unpack
from crftag.formats.blocks import read_blocks
from crftag.formats.rows import cut_lines
from crftag.kernels.arrays import offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text import scan
from tests import naive

PIECES = [
    "a",
    "bc",
    "é",
    "地",
    "\u00a0",
    "\u2028",
    "\x1c",
    "x" * 70,
    " ",
    " ",
    "\t",
    "\v",
    "\n",
    "\n",
    "\r\n",
    "\r",
    "\ufeff",
]


@pytest.mark.parametrize("mode", ["runs", "spaces", "tabs"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_scanner_equals_split_for_any_block_size(tmp_path, mode, encoding):
    rng = random.Random(0)
    for _ in range(150):
        text, labelled = "".join(rng.choices(PIECES, k=rng.randrange(120))), rng.random() < 0.5
        (tmp_path / "data").write_bytes(text.encode(encoding))
        found = []
        for block in read_blocks(tmp_path / "data", encoding, block_size=rng.choice([1, 3, 16, 4096])):
            rows = cut_lines(block, getattr(scan, mode.upper()), labelled)
            fields, labels, lines = unpack(rows.fields), unpack(rows.labels), unpack(rows.lines)
            tokens = [
                (rows.line_numbers[t], lines[t], fields[slice(*rows.token_starts[t : t + 2])] + labels[t : t + 1])
                for t in range(len(rows))
            ]
            found += [tokens[slice(*rows.sequence_starts[s : s + 2])] for s in range(len(rows.sequence_starts) - 1)]
        assert found == naive.split(text, mode), repr(text)


def test_alphabet_equals_dict():
    rng, alphabet, twin = random.Random(0), Alphabet(), {}
    for size in (0, 5, 3000, 70_000):
        texts = ["é" * rng.choice([0, 3, 15, 16, 40]) + str(rng.randrange(size))[1:] for _ in range(size)]
        assert alphabet.find(pack(texts)).tolist() == [twin.get(text, -1) for text in texts]
        assert alphabet.add(pack(texts)).tolist() == [twin.setdefault(text, len(twin)) for text in texts]
    assert alphabet.copy().to_list() == list(twin)
    assert alphabet.subset([4, 2]).to_list() == [alphabet[4], alphabet[2]]


def test_repeated_and_unknown_features_are_dropped():
    rng = np.random.default_rng(0)
    tokens = [rng.integers(-1, 2 * size + 1, size) for size in [0, 3, 5000, *rng.integers(0, 40, 300)]]
    starts = offsets_of(np.array([len(token) for token in tokens]))
    ids = np.concatenate(tokens).astype(np.int32)
    kept = without_repeats(Tokens(ids, ids.astype(np.float32), starts, starts[:1]))
    assert (kept.values == kept.ids).all()
    found = [ids.tolist() for ids in np.split(kept.ids, kept.token_starts[1:-1])]
    assert found == [[f for f in dict.fromkeys(token.tolist()) if f >= 0] for token in tokens]


def test_interleave_joins_columns():
    assert interleave([pack(["é", "", "c"]), pack(["1", "22", ""])]).tobytes().decode() == "é122c"
