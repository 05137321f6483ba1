"""Slips on the command line lose nothing, and valid input that resembles a slip passes."""

import random
import subprocess
import sys

import pytest

from crftag.store.files import load_model
from tests.conftest import COMMAND, INPUTS

TRAIN, TEST = INPUTS / "clean.train", INPUTS / "clean.test"
WORDS = [first + second for first in "abcdefghijklmnopqrstuvwxyz" for second in "aeiouyhlrstn"]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data.txt").write_bytes(TRAIN.read_bytes())
    return tmp_path / "data.txt"


def test_tabs_separate_for_a_model_that_cuts_as_mallet_does(crftag, data, tmp_path):
    data.write_text(TRAIN.read_text("utf-8") + "\nodd\tone  O\n", "utf-8")
    crftag("simpletagger", "--train", "true", "--model-file", "m", data).ok()
    assert load_model("m").recipe.layout.mallet_splitting
    for command in ("tag", "eval"):
        assert crftag(command, "-m", "m", INPUTS / "tabs.train").ok() == crftag(command, "-m", "m", TRAIN).ok()
    for name in ("tabs", "clean"):
        crftag("train", "-m", name, "--init", "m", INPUTS / f"{name}.train").ok()
    assert (tmp_path / "tabs").read_bytes() == (tmp_path / "clean").read_bytes()
    data.write_text("\t\nodd\tone two\nx\ty\n\t\np\tq\n")
    assert crftag("features", "-m", "m", "--no-labels", data).ok() == "odd_one two\nx_y\n\np_q\n\n"
    assert "\np\tq\t" in crftag("tag", "-m", "m", "--output", "conll", data).ok()


def test_no_output_takes_the_place_of_data(crftag, clean_model, data):
    for command in (
        ["convert", clean_model, data],
        ["simpletagger", "--train", "true", "--model-file", data, TRAIN],
        ["eval", "-m", clean_model, "--html", data, TRAIN],
        ["train", "-m", "m", "--report", data, TRAIN],
    ):
        assert crftag(*command).refused("would be overwritten")
    assert data.read_bytes() == TRAIN.read_bytes()


def test_a_report_replaces_a_report(crftag):
    for _ in range(2):
        crftag("train", "-m", "m", "--report", "figures", TRAIN).ok()
        crftag("eval", "-m", "m", "--html", "page", TRAIN).ok()


@pytest.mark.parametrize("in_folder", [False, True])
def test_stdout_may_not_go_to_an_input(clean_model, data, in_folder):
    path = data.parent if in_folder else data
    with data.open("ab") as out:
        done = subprocess.run([*COMMAND, "tag", "-m", clean_model, path], stdout=out, stderr=subprocess.PIPE)
    assert (done.returncode, b"both an input and the output" in done.stderr) == (1, True)
    assert data.read_bytes() == TRAIN.read_bytes()


@pytest.mark.parametrize("command", ["eval", "ner"])
def test_a_model_without_its_flag_is_refused(crftag, clean_model, command):
    assert crftag(command, clean_model, TRAIN).refused("is a model", "-m")


def test_inspect_takes_its_model_either_way(crftag, clean_model):
    assert crftag("inspect", "-m", clean_model).ok() == crftag("inspect", clean_model).ok()
    assert crftag("inspect").refused("one model")


def test_many_rare_labels_named_by_words_get_one_warning(crftag, data):
    labels = random.Random(0).choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=700)
    data.write_text("".join(f"{'ab'[n % 2]} f{n} {label}\n\n" for n, label in enumerate(labels)))
    status, _, err = crftag("train", "-q", "-m", "m", "--iterations", 1, data)
    assert (status, err.count("\n"), "labels in 700 lines" in err) == (0, 1, True)


def test_a_last_column_of_text_is_still_refused(crftag, data):
    data.write_text("".join(f"f{n} {word} \nf{n} ,\n" for n, word in enumerate(WORDS)))
    assert crftag("train", "-m", "m", data).refused("label column seems to be missing")


def test_lemmas_of_punctuation_are_not_prose(crftag, data):
    data.write_text("dogs dog noun O\nbark bark verb O\n" * 2)
    crftag("train", "-m", "m", data).ok()
    data.write_text("cats cat noun\n, , punct\nBen ben cap noun\n")
    assert crftag("tag", "-m", "m", data)[::2] == (0, "")


def test_a_warning_does_not_share_a_line_with_the_progress_bar(crftag, data, monkeypatch):
    data.write_text(TRAIN.read_text("utf-8") + "\nodd one\n", "utf-8")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    status, _, err = crftag("train", "-m", "m", data)
    assert (status, "reading" in err, "\rcrftag: warning" in err) == (0, True, True)


def test_unknown_features_are_counted_for_rules_that_read_one_word(crftag, write):
    template = write("Uword:%x[0,0]\n", "template")
    crftag("train", "-m", "m", "--format", "conll", "--template", template, write("Ana B-PER\nran O\n", "data")).ok()
    assert "knows 0 of the first 9 features" in crftag("tag", "-m", "m", write("\n".join(WORDS[:9]), "new"))[2]
    assert crftag("tag", "-m", "m", write("Ana\nran\n" * 5, "old"))[2] == ""


def test_new_words_are_no_surprise_to_plain_columns_with_vectors(crftag, write):
    crftag("train", "-m", "m", "--format", "conll", "--vectors", "bundled", write("Ana B-PER\nran O\n", "data")).ok()
    status, out, err = crftag("tag", "-m", "m", write("\n".join(WORDS[:9]), "new"))
    assert (status, len(out.split()), err) == (0, 9, "")
