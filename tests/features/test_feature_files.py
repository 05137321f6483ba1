"""Template and lexicon files as people write them."""

import gzip
import warnings

import numpy as np
import pytest

from crftag import CrftagError, CrftagWarning
from crftag.features.lexicon_files import read_entries
from crftag.features.templates import parse_template
from crftag.store.files import load_model
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("U00:%x[0,0]#%x[0,1]", "U00:%x[0,0]#%x[0,1]"),
        ("U#0:%x[0,0]#", "U#0:%x[0,0]#"),
        ("U00:%x[0,0] # 100% of %x[0,1]", "U00:%x[0,0]"),
        ("U00:%x[0,0]#%x[0,1]\t#why", "U00:%x[0,0]#%x[0,1]"),
        ('U a#:%t[0,0," #"] # why', 'U_a#:%t[0,0," #"]'),
        ("// why\n  //%x\nU00:%x[0,0]//%x[1,0]", "U00:%x[0,0]//%x[1,0]"),
    ],
)
def test_a_hash_is_a_comment_only_after_white_space(line, rule):
    assert list(map(str, parse_template(line))) == [rule]
    assert parse_template(rule) == parse_template(line)


def test_a_rule_joined_by_a_hash_sees_both_columns(crftag, tmp_path):
    (tmp_path / "template").write_bytes(b"U00:%x[0,0]#%x[0,1]\nB\n")
    (tmp_path / "data").write_bytes(b"red x A\nred y B\n\nred y B\nred x A\n\n" * 3)
    crftag(
        "train", "-m", tmp_path / "m", "--format", "conll", "--template", tmp_path / "template", tmp_path / "data"
    ).ok()
    assert crftag("tag", "-m", tmp_path / "m", tmp_path / "data").ok().split() == list("ABBA" * 3)


@pytest.mark.parametrize("path", ["tests/fixtures/version-1/recipe.crf", "crftag/models/english.crf"])
def test_stored_templates_parse_to_their_own_text(path):
    recipe = load_model(ROOT / path).recipe
    assert recipe.rules
    assert list(map(str, recipe.rules)) == recipe.template.splitlines()


def entries(tmp_path, data, name="list"):
    (tmp_path / name).write_bytes(data)
    return [(" ".join(phrase), *classes) for phrase, classes in read_entries(tmp_path / name, "utf-8")]


def vector_files(dimensions):
    vectors = dict(zip([b"the", b",", b"caf\xc3\xa9"], np.random.default_rng(0).normal(size=(3, dimensions))))
    glove = b"".join(word + b"".join(b" %.5g" % x for x in vector) + b" \n" for word, vector in vectors.items())
    binary = b"".join(word + b" " + vector.astype("<f4").tobytes() + b"\n" for word, vector in vectors.items())
    header = b"3 %d\n" % dimensions
    fasttext = b"\xba\x16\x4f\x2f\x0c\0\0\0"
    return [glove, glove.replace(b" ", b"\t"), header + glove.replace(b"\n", b"\r\n"), header + binary, fasttext]


@pytest.mark.parametrize("dimensions", [2, 10, 300])
def test_word_vectors_are_refused_as_what_they_are(tmp_path, dimensions):
    for data in vector_files(dimensions):
        for name, saved in [("list", data), ("list.gz", gzip.compress(data))]:
            with pytest.raises(CrftagError, match="holds word vectors"):
                entries(tmp_path, saved, name)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"cat\t3\t41\ndog\t3\t7\n", [("cat", "3", "41"), ("dog", "3", "7")]),
        (b"New\xc2\xa0York\tplace\n", [("New\xa0York", "place"), ("New York", "place")]),
        (b"good\t0.5\t0.25\n", [("good", "0.5", "0.25")]),
        (b"7 2\nNew York City\nWindows 3.1\n", [("7 2",), ("New York City",), ("Windows 3.1",)]),
        (b"# Tags\n#MeToo\n#\n# 1\trank\n", [("#MeToo",), ("#",), ("# 1", "rank")]),
        (b"Lima\tplace\n\t\n# Firms\nAcme\tfirm\n", [("Lima", "place"), ("Acme", "firm")]),
        (b'"cat"\t"pet"\n""\t""\n"5"""\t"size"\n', [("cat", "pet"), ('5"', "size")]),
    ],
)
def test_entries_that_look_like_something_else_are_kept(tmp_path, data, expected):
    with warnings.catch_warnings(action="error"):
        assert entries(tmp_path, data) == expected


def test_a_comment_among_bare_phrases_is_reported(tmp_path):
    with pytest.warns(CrftagWarning, match="line 2: .*add a tab"):
        assert entries(tmp_path, b"Acme\n# 1 Records\n") == [("Acme",)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Lima\tplace\n\tplace\n", "line 2: has no phrase"),
        (b'"Lima"\t"place"\n" "\t"place"\n', "line 2: has no phrase"),
        (b"01\tcat\t5\n10\tdog\n11\tthe\t9\n", "line 2: .*Brown"),
    ],
)
def test_lines_that_make_no_entry_are_named(tmp_path, data, message):
    with pytest.raises(CrftagError, match=message):
        entries(tmp_path, data)
