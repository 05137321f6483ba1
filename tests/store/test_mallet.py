"""Models to Mallet's format and back."""

import re
from dataclasses import replace

import numpy as np
import pytest

from crftag.containers.alphabet import Alphabet
from crftag.java import stream as java
from crftag.store.files import load_model, load_with_format, save_model
from tests.conftest import FIXTURES, INPUTS

CASES = FIXTURES / "mallet"
MODEL = CASES / "defaults" / "model.mallet"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_same(a, b):
    assert (a.labels, a.topology.orders, a.topology.start) == (b.labels, b.topology.orders, b.topology.start)
    assert (a.features.to_list(), a.recipe.default_label) == (b.features.to_list(), b.recipe.default_label)
    np.testing.assert_array_equal(a.topology.allowed, b.topology.allowed)
    for name in ("starts", "sets", "feature_weights", "biases"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))


@pytest.mark.parametrize(("name", "format"), [("model.mallet", "mallet"), ("model-2.1.mallet", "mallet-2.1")])
def test_classes_are_described_as_mallet_describes_them(here, name, format):
    def classes(data):
        found = re.finditer(rb"r\0(.)(?=cc\.|java\.|\[)", data, re.DOTALL)
        return [data[match.end() :][: match[1][0] + 9] for match in found]  # Name, version and flags.

    theirs = CASES / "test-perclass" / name
    save_model(load_model(theirs), "m", format)
    assert classes((here / "m").read_bytes()) == classes(theirs.read_bytes())
    assert len(classes(theirs.read_bytes())) > 25


def test_convert_goes_to_the_other_format(crftag):
    crftag("convert", MODEL, "a").ok()
    crftag("convert", "a", "b").ok()
    assert [load_with_format(name)[1] for name in "ab"] == ["crftag", "mallet"]
    assert_same(load_model("b"), load_model(MODEL))
    np.testing.assert_array_equal(load_model("b").final, load_model(MODEL).final)
    assert crftag("convert", "a", "a").refused("also an input")


@pytest.mark.parametrize("flags", [[], ["--default-label", "B-LOC"], ["--forbidden", "B-LOC,B-.*"]])
def test_default_model_is_exact_under_mallets_decoder(crftag, flags):
    folder = CASES / "defaults-six-labels"
    crftag("train", "-m", "a", *flags, folder / "train.txt").ok()
    crftag("convert", "a", "b").ok()
    ours, exported = load_model("a"), load_model("b")
    assert_same(ours, exported)
    assert ours.final.max() > 0
    np.testing.assert_allclose(exported.final, ours.final - ours.final.max())
    exact = crftag("tag", "-m", "a", folder / "train.txt").ok()
    for name in "ab":
        assert crftag("simpletagger", "--model-file", name, folder / "train.txt").ok() == re.sub(
            "(?<=.)\n", " \n", exact
        )


def test_a_template_model_works_on_its_printed_features(crftag, here):
    (here / "data").write_text("New York\tB-LOC\nis\tO\nbig\tO\n\nAnn\tB-PER\nsaw\tO\nNew York\tB-LOC\n\n" * 5)
    crftag("train", "-m", "a", "--format", "conll", "--features", "ner", "data").ok()
    crftag("convert", "a", "b").refused("--vectors none, --context none and --bioes false")
    crftag(
        "train",
        "-m",
        "a",
        "--format=conll",
        "--features=ner",
        "--vectors=none",
        "--context=none",
        "--bioes=false",
        "data",
    ).ok()
    assert "crftag features" in crftag("convert", "a", "b").err
    printed = crftag("features", "-m", "a", "--no-labels", "data").ok()
    (here / "expanded").write_text(printed)
    assert set(printed.split()) == set(load_model("b").features.to_list())
    assert (
        crftag("simpletagger", "--model-file", "b", "expanded").ok().split()
        == crftag("tag", "-m", "a", "data").ok().split()
    )


@pytest.mark.parametrize(
    ("text", "flags", "reason"),
    [
        ("A\tx:0.5\nB\ty\n", ["--format", "crfsuite"], "binary"),
        ("x a\nx a,a\nx a\n", ["--orders", "2"], "both be named 'a,a,a'"),
        ("a b\tc\tX\na_b\tc\tY\n", ["--format", "conll"], "a space and '_'"),
    ],
)
def test_what_mallet_cannot_represent_is_refused(crftag, here, text, flags, reason):
    (here / "data").write_text(text)
    crftag("train", "-m", "a", *flags, "data").ok()
    assert crftag("convert", "a", "b").refused("a: Mallet cannot represent", reason)
    assert not (here / "b").exists()


@pytest.mark.parametrize("orders", ["0", "0,1", "0,2", "1,3"])
def test_labels_with_commas(crftag, here, orders):
    other = "O,O" if orders in ("0", "0,1") else "x"  # As a label, it has the name of a pair.
    (here / "data").write_text(f"a ,\nb O\nc {other}\na ,\na ,\n")
    crftag("train", "-m", "a", "--orders", orders, "data").ok()
    crftag("convert", "a", "b").ok()
    assert_same(load_model("a"), load_model("b"))


@pytest.mark.parametrize("first", [0, 60])
def test_every_kind_of_text_survives(first):
    model = load_model(MODEL)
    names = model.features.to_list()
    names[first : first + 5] = ["", "\0", "😀\0é", "힣" * 30_000, "t" * 65_535]
    model = replace(model, features=Alphabet(names + [f"😀{k}" * (k % 3 + 1) for k in range(200)]))
    model = replace(model, starts=np.pad(model.starts, (0, 200), "edge"))
    save_model(model, "m", "mallet")
    assert_same(load_model("m"), model)


def test_modified_utf8():
    assert java.encode_text("a\0😀") == b"a\xc0\x80\xed\xa0\xbd\xed\xb8\x80"
    assert java.decode_text(b"a\xc0\x80\xed\xa0\xbd\xed\xb8\x80\xed\xa0\xbd") == "a\0😀\\ud83d"


def test_a_model_with_no_features(crftag, here):
    (here / "data").write_text("A\nB\nA\n")
    crftag("simpletagger", "--train", "true", "--model-file", "m", "data").ok()
    assert crftag("simpletagger", "--model-file", "m", "data").ok() == "A \nB \nA \n\n"


def test_tag_reads_ordinary_files_with_a_mallet_model(crftag, clean_labels):
    crftag("simpletagger", "--train", "true", "--model-file", "m", INPUTS / "clean.train").ok()
    assert crftag("tag", "-m", "m", INPUTS / "tabs.test").ok() == clean_labels


@pytest.mark.parametrize("flags", [["--forbidden", "A,B"], ["--allowed", "(?!A,B).*"], ["--fully-connected", "false"]])
def test_restrictions_bind_the_default_model_and_its_export(crftag, here, flags):
    (here / "data").write_text("b B\nb B\na A\no O\n\na A\na A\n\n" * 20)
    (here / "test").write_text("a\nb\n")
    crftag("train", "-m", "a", *flags, "data").ok()
    crftag("convert", "a", "b").ok()
    for name in "ab":
        lines = crftag("simpletagger", "--model-file", name, "--n-best", 9, "test").ok().splitlines()
        paths = set(zip(lines[0].split(), lines[1].split()))
        assert ("A", "A") in paths and ("A", "B") not in paths
