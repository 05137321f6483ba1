"""Random text: no character is lost, offsets are right, and where the text is cut makes no difference."""

import random
import re
import unicodedata

import numpy as np
import pytest

from crftag.containers.strings import unpack
from crftag.features.folding import fold
from crftag.ner.documents import read_documents
from crftag.ner.names import SPLITS
from crftag.ner.passages import PassageText, make_passages

pytestmark = pytest.mark.bounds_checked

WORDS = "The Acme Corp Mr J U.S a n t s re www http :// 12 I . . . ... , : / - @ # & ' ’ \" ” ) ! ? * 。 北 é ß 😀 🏽"
PIECES = [*WORDS.split(), *"     \t\n\n\r\f\x1c\x85\u2028\u00a0\ufeff\u0301\u200d\u200b\x1b", "\r\n"]
PIECES += ["\nAnn Lee\n", ". ", ".\n"]
LONG = ["x" * 1020, " " * 1030, "北" * 2100, "a " * 995, "www." + "/" * 1030, "a." * 520, "'" * 1030]


def random_text(rng, odds_of_long):
    return "".join(rng.choice(LONG if rng.random() < odds_of_long else PIECES) for _ in range(rng.randrange(300)))


LAYOUT = ["Ann Lee", "The", "said", "of", "NEWS", "Wil-", "son", "Corp.", "1.", "3", "[", "x@y.z", "a b c d e f g h i"]
LAYOUT += ["&amp;", "&nbsp;", "&shy;", "&#", "<b>", "<br />", "<p>", "|", ".", "-", "\u00ad", "\u200b", "\u200d" * 9]
LAYOUT += [*" " * 9, *"\n" * 7, "\r\n", "\t", "   ", " " * 45, "x " * 85, "\x1b[1m"]


def tokens_of(paths, split, size):
    """(file, offset, line, text, whether it starts a sentence) for each token."""
    tokens = []
    for passage in make_passages(read_documents(paths, chunk_size=size), split, size=size):
        starts, ends, sentence_starts, *_ = passage.sentences
        layout, firsts = PassageText(passage), np.isin(np.arange(len(starts)), sentence_starts)
        parts, offsets, lines = layout.locate(starts)
        names = [passage.parts[part].name for part in parts]
        tokens += zip(names, offsets.tolist(), lines.tolist(), unpack(layout.cut(starts, ends)), firsts.tolist())
    return tokens


def ink(text):
    return "".join(c for c in text if unicodedata.category(c) not in ("Zs", "Zl", "Cc", "Cf"))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("split", SPLITS)
def test_random_text(tmp_path, split, seed):
    rng, long = random.Random(seed), seed % 4 == 0
    texts = {str(tmp_path / f"{k}.txt"): random_text(rng, 0.02 * long) for k in range(3)}
    for path, text in texts.items():
        with open(path, "wb") as file:
            file.write(text.encode())
    tokens = tokens_of(texts, split, 1 << 20)
    for path, text in texts.items():
        own = [token for token in tokens if token[0] == path]
        line_ends = [found.start() for found in re.finditer(r"\r\n?|\n", text)]
        assert ink("".join(token[3] for token in own)) == ink(text)
        for _, offset, line, word, _ in own:
            assert word and text.startswith(word, offset) and fold(word).split() == [fold(word)]
            assert line == 1 + sum(end < offset for end in line_ends)
    for size in (61, 1000) if long else (1, 7, 200):
        assert tokens_of(texts, split, size) == tokens


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("split", ["auto", "lines"])
def test_repairs_lists_and_cells_do_not_depend_on_cuts(tmp_path, split, seed):
    path = tmp_path / "text"
    text = "".join(random.Random(seed).choices(LAYOUT, k=500))
    path.write_bytes(text.encode())
    tokens = tokens_of([path], split, 1 << 20)
    for _, offset, _, word, _ in tokens:
        assert text.startswith(word, offset) and fold(word).split() == [fold(word)]
        assert len(fold(word).encode()) <= len(word.encode())
    for size in (1, 13):
        assert tokens_of([path], split, size) == tokens
