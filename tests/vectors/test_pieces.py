import hashlib
import random
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

from crftag.base.errors import ModelError, OptionError
from crftag.containers.strings import pack
from crftag.kernels.text.wordpiece import ALONE, BLANK
from crftag.vectors import piece_file
from crftag.vectors.pieces import PATH, PieceVectors

UNKNOWN = "[UNK]"


def vectors_of(*words, n_dimensions=64):
    return PieceVectors(n_dimensions).of(pack(words))


@cache
def table():
    """Each piece's number, each piece's components, and each character's traits."""
    parts = piece_file.mapped(PATH)
    names = []
    for mark, text, lengths in ("", parts.head_text, parts.head_lengths), ("##", parts.tail_text, parts.tail_lengths):
        data = text.tobytes()
        ends = np.cumsum(lengths).tolist()
        names += [mark + data[start:end].decode() for start, end in zip([0, *ends], ends)]
    numbers = {name: number for number, name in enumerate([*names, UNKNOWN])}
    return numbers, np.stack([parts.codes & 15, parts.codes >> 4], axis=1).reshape(len(numbers), -1), parts.traits


def slow_pieces(word):
    numbers, _, traits = table()
    spaced = ""
    for character in word:
        own = traits[min(ord(character), len(traits) - 1)]
        spaced += " " if own & BLANK else f" {character} " if own & ALONE else character
    pieces = []
    for run in spaced.split():
        at = 0
        while at < len(run):
            mark = "##" if at else ""
            stop = max((stop for stop in range(at + 1, len(run) + 1) if mark + run[at:stop] in numbers), default=None)
            if stop:
                pieces.append(mark + run[at:stop])
            elif at == 0 or pieces[-1] != UNKNOWN:
                pieces.append(UNKNOWN)
            at = stop or at + 1
    return pieces


def slow_vector(pieces, n_dimensions=64):
    if not pieces:
        return np.zeros(n_dimensions)
    numbers, codes, _ = table()
    mean = np.mean([codes[numbers[piece], : n_dimensions - 1] - 7.5 for piece in pieces], axis=0)
    return np.append(mean / np.linalg.norm(mean), 1 / len(pieces))


@pytest.mark.bounds_checked
@pytest.mark.parametrize("n_dimensions", [8, 64, 96])
def test_random_words_match_the_slow_twin(n_dimensions):
    rng = random.Random(0)
    parts = [
        *"aeinrstñßжы東京한กا1.-'# \t\xa0😀𠀀\U00030001\U0010ffff",
        "ing",
        "Madrid",
        "ción",
        "ского",
        "international",
    ]
    words = ["".join(rng.choices(parts, k=rng.randrange(9))) for _ in range(500)]
    expected = [slow_vector(slow_pieces(word), n_dimensions) for word in words]
    np.testing.assert_allclose(vectors_of(*words, n_dimensions=n_dimensions), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        ("", ""),
        (" \u200b", ""),
        ("Madrid", "Madrid"),
        ("New York", "New York"),
        ("東京", "東 京"),
        ("O'Neill", "O ' Neill"),
        ("O’Neill", "O ' Neill"),
        ("Mad\xadrid", "Madrid"),
        ("ﬁnal", "final"),
        ("😀😀", UNKNOWN),
        ("good😀s", f"good {UNKNOWN} ##s"),
        ("NATO", "NATO"),
        ("BARCELONA", "Barcelona"),
        ("МОСКВА", "Москва"),
        ("ALREADY", "already"),
    ],
)
def test_a_word_is_cut_into(word, pieces):
    np.testing.assert_allclose(vectors_of(word)[0], slow_vector(pieces.split()), atol=1e-6)


def test_decomposed_words_equal_composed_ones():
    words = ["José", "ESPAÑA", "Việt", "한국어", "がっこう", "йод"]
    decomposed = [unicodedata.normalize("NFD", word) for word in words]
    np.testing.assert_array_equal(vectors_of(*decomposed), vectors_of(*words))


def test_a_very_long_word_has_a_vector():
    vectors = vectors_of("x" * 200_000, "a" + "\u0301\u0323" * 100_000)
    np.testing.assert_allclose(np.linalg.norm(vectors[:, :-1], axis=1), 1, atol=1e-5)


def test_like_words_have_like_vectors():
    monday, tuesday, berlin, vienna = vectors_of("Monday", "Tuesday", "Berlin", "Vienna")[:, :-1]
    assert min(monday @ tuesday, berlin @ vienna) > max(monday @ berlin, tuesday @ vienna) + 0.1


def test_a_vector_depends_on_neither_batch_nor_thread():
    words = ["PARIS", "l’été", "", "東京", "unremarkable"] * 10
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(np.concatenate(list(pool.map(vectors_of, words))), vectors_of(*words))
    assert vectors_of().shape == (0, 64)


@pytest.mark.parametrize("n_dimensions", [0, 7, 104, 64.0])
def test_other_dimensions_are_refused(n_dimensions):
    with pytest.raises(OptionError, match="dimensions"):
        PieceVectors(n_dimensions)


def test_the_table_is_small_credited_and_the_one_that_saved_models_name():
    data = PATH.read_bytes()
    assert len(data) <= 8_000_000
    assert hashlib.sha256(data).hexdigest() == "27ab228b9c25e86d0fb80e163925c4db090a32547d3bbdfa8aff796ad9de3964"
    assert "Apache License" in PATH.with_suffix(".licence.txt").read_text("utf-8")
    assert "Google" in PATH.with_suffix(".credits.md").read_text("utf-8")


@pytest.mark.parametrize("size", [0, 10, 1000])
def test_a_table_that_is_cut_short_is_refused(tmp_path, size):
    (tmp_path / "cut").write_bytes(PATH.read_bytes()[:size])
    with pytest.raises(ModelError, match="install crftag again"):
        piece_file.mapped(tmp_path / "cut")
