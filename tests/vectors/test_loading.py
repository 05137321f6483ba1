import gzip
import io

import numpy as np
import pytest

from crftag.base.errors import CrftagError, ModelError
from crftag.containers.strings import pack
from crftag.parallel.workers import Workers
from crftag.vectors import files, loading
from crftag.vectors.table import WordTable

pytestmark = pytest.mark.bounds_checked

WORDS = ["the", "Paris", "paris", "2006", "año", "東京", "a\xa0b", "rare"]
VECTORS = np.random.default_rng(0).normal(size=(len(WORDS), 20)).astype(np.float32)


def glove(words=WORDS, vectors=VECTORS):
    return "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in zip(words, vectors)).encode()


def word2vec(words=WORDS, vectors=VECTORS):
    return b"%d %d\n" % vectors.shape + glove(words, vectors)


def binary(words=WORDS, vectors=VECTORS, end=b"\n"):
    entries = (word.encode() + b" " + vector.astype("<f4").tobytes() + end for word, vector in zip(words, vectors))
    return b"%d %d\n" % vectors.shape + b"".join(entries)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture
def load(tmp_path):
    def call(data, wanted=(), name="vectors", threads=1, **settings):
        (tmp_path / name).write_bytes(data)
        with Workers(threads) as workers:
            return loading.load_vectors(tmp_path / name, pack(wanted), workers, **settings)

    return call


FORMS = {
    "GloVe": glove(),
    "word2vec": word2vec(),
    "fastText": word2vec().replace(b"\n", b" \n"),
    "binary": binary(),
    "binary without LFs": binary(end=b""),
    "CRLF and BOM": b"\xef\xbb\xbf" + word2vec().replace(b"\n", b"\r\n"),
    "GloVe with BOM": b"\xef\xbb\xbf" + glove(),
    "tabs": glove().replace(b" ", b"\t"),
    "blank lines": b"\n" + word2vec().replace(b"\n", b"\n \n"),
    "no last LF": glove().rstrip(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("zipped", [False, True])
def test_every_form_gives_the_files_directions(load, form, zipped):
    loaded = load(gzip.compress(FORMS[form]), name="vectors.gz") if zipped else load(FORMS[form])
    assert loaded.table.words.to_list() == WORDS
    assert loaded[1:] == (0, 0, 0)
    np.testing.assert_allclose(loaded.table.of(pack(WORDS))[:, :-1], unit(VECTORS), atol=0.005)


@pytest.mark.parametrize("write", [glove, word2vec, binary])
@pytest.mark.parametrize("n_dimensions", [1, 3, 50])
def test_values_are_exact_from_a_slow_pipe_in_chunks_of_any_size(monkeypatch, write, n_dimensions):
    rng = np.random.default_rng(n_dimensions)
    words = [f"w{'é' * rng.integers(70)}{number}" for number in range(100)]
    vectors = (rng.normal(size=(100, n_dimensions)) * 10.0 ** rng.integers(-9, 9, (100, 1))).astype(np.float32)
    monkeypatch.setattr(files, "_ENTRY_BYTES", 2000)
    monkeypatch.setattr(files, "CHUNK_BYTES", 97)
    pipe = io.BytesIO(write(words, vectors))
    file = files.VectorFile(lambda size: pipe.read(min(size, 13)), "pipe")
    np.testing.assert_array_equal(np.concatenate([file.vectors(entries) for entries in file.entries()]), vectors)


def test_long_vectors_become_their_principal_components_on_any_number_of_threads(load, monkeypatch):
    rng = np.random.default_rng(1)
    words = [f"w{number}" for number in range(400)]
    vectors = (rng.normal(size=(400, 12)) * np.arange(1, 13)).astype(np.float32)
    monkeypatch.setattr(files, "_ENTRY_BYTES", 2000)
    monkeypatch.setattr(files, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(loading, "_SAMPLE_VALUES", 12 * 300)
    one, three = (load(glove(words, vectors), threads=n, n_dimensions=5).table.of(pack(words)) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    centred = unit(vectors) - unit(vectors)[:300].mean(axis=0)
    expected = unit(centred @ np.linalg.svd(centred[:300])[2][:4].T)
    np.testing.assert_allclose(np.abs(one[:, :-1]), np.abs(expected), atol=0.01)


def test_the_first_words_and_the_wanted_ones_are_kept(load):
    loaded = load(word2vec(), wanted=["RARE", "東京", "absent"], n_first=2)
    assert loaded.table.words.to_list() == ["the", "Paris", "東京", "rare"]
    assert loaded.n_rare == 4


def test_words_are_found_as_typed_then_in_lower_case(load):
    found = load(glove()).table.of(pack(["Paris", "PARIS", "AÑO", "absent", ""]))
    np.testing.assert_allclose(found[:3, :-1], unit(VECTORS)[[1, 2, 4]], atol=0.005)
    assert found[:, -1].tolist() == [1, 0.5, 0.5, 0, 0]
    assert not found[3:].any()


@pytest.mark.parametrize("write", [glove, word2vec])
def test_words_may_hold_spaces_or_be_blank(load, write):
    words = [". . .", "at name@domain.com", "", "2 b", "a\x017", *WORDS[:3]]
    table = load(write(words)).table
    assert table.words.to_list() == words
    np.testing.assert_allclose(table.of(pack(words))[:, :-1], unit(VECTORS), atol=0.005)


def test_the_first_of_a_repeated_word_counts(load):
    loaded = load(glove(["b", "a", "b", "c"]))
    assert loaded.n_repeated == 1
    np.testing.assert_allclose(loaded.table.of(pack("bac"))[:, :-1], unit(VECTORS)[[0, 1, 3]], atol=0.005)


def test_a_long_word_cut_inside_a_character_is_counted(load):
    loaded = load(binary().replace(b"rare", ("ж" * 50).encode()[:-1]))
    assert (loaded.table.words.to_list(), loaded.n_broken) == (WORDS[:-1], 1)


def test_zero_and_huge_vectors_stay_finite(load):
    for n_dimensions in (2, 64):
        table = load(b"a 0 0 0\nb 3e38 -3e38 1\nc 1e-44 0 0\n", n_dimensions=n_dimensions).table
        assert np.isfinite(table.of(pack("abc"))).all()


BAD = {
    "has no vectors": b"",
    "vectors: has no vectors": b"3 2\n",
    "does not start with a word and its vector": b"the,0.1,0.2\n",
    "line 2: the word 'b' is followed by 1 numbers, not 2": b"a 1 2\nb 1\n",
    "line 3: the word 'b' is followed by 3 numbers, not 2": b"a 1 2\n\nb 1 2 3\n",
    "line 2: the word 'a' is followed by 2 numbers, not 3": b"1 3\na 1 2\n",
    "line 1: the word 'a' has a value that is not a finite number": b"a NaN 2\nb 1 2\n",
    "line 2: the word 'b' has a value": b"a 1 2\nb 1e39 2\n",
    "line 2: the word 'c' has a value": b"2 2\nc 0,5 2,5\nd 1 2\n",
    "word 1, 'the', has a value": binary(vectors=VECTORS * np.nan),
    "cut short or damaged after word 7": binary()[:-9],
    "has 7 words, but its first line says 8": word2vec().rpartition(b"rare")[0],
    "line ends were converted": binary().replace(b"\n", b"\r\n"),
    "line 2: the word 'caf.' is not UTF-8": b"a 1 2\ncaf\xe9 1 2\n",
    "UTF-16": "a 1 2\n".encode("utf-16"),
    "lone CR": b"a 1 2\rb 1 2\r",
    "fastText model": b"\xba\x16\x4f\x2f\x0c\0\0\0",
    "gensim": b"\x80\x04\x95",
    "4,096 or fewer": b"a" + b" 1" * 5000,
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_gets_one_clear_line(load, message):
    with pytest.raises(CrftagError, match=message):
        load(BAD[message])


def test_an_endless_line_is_refused(load):
    with pytest.raises(CrftagError, match="line 2: the line is over 1 MiB"):
        load(b"a 1 2\n" + b"x" * 5_000_000)


def test_a_table_survives_its_arrays(load):
    table = load(glove()).table
    assert all(array.ndim == 1 for array in table.arrays().values())
    np.testing.assert_array_equal(WordTable.from_arrays(table.arrays()).of(pack(WORDS)), table.of(pack(WORDS)))


@pytest.mark.parametrize(
    "change",
    [
        {"extra": np.zeros(1, np.uint8)},
        {"text": np.frombuffer(b"aa", np.uint8)},
        {"text": np.frombuffer("é".encode(), np.uint8)},
        {"text": np.frombuffer(b"abc", np.uint8)},
        {"lengths": np.array([3, -1], np.int8)},
        {"lengths": np.array([3, 2**32 - 1], np.uint32)},
        {"lengths": np.zeros(0, np.uint8)},
        {"codes": np.zeros(3, np.int8)},
        {"codes": np.zeros(0, np.int8)},
        {"codes": np.zeros(4, np.float32)},
    ],
)
def test_impossible_arrays_are_refused(load, change):
    with pytest.raises(ModelError, match="impossible word vectors"):
        WordTable.from_arrays(load(b"a 1 2\nb 3 4\n").table.arrays() | change)
