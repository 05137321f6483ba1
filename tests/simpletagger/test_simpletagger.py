"""SimpleTagger's command line, and the places where crftag departs from Mallet on purpose."""

import json
import random
import shutil

import numpy as np
import pytest

from crftag.java.properties import read_properties
from crftag.java.random import java_shuffle
from crftag.simpletagger.evaluators import Comparison, evaluator
from crftag.store.files import load_model, load_with_format
from tests.conftest import FIXTURES, INPUTS, spawn

CASE = FIXTURES / "mallet" / "defaults"
MODEL, TRAIN, TEST = CASE / "model.mallet", CASE / "train.txt", CASE / "test.txt"
GOLD = FIXTURES / "mallet" / "test-lab" / "gold.txt"
EXPECTED = (CASE / "expected.stdout").read_text("utf-8")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def train(crftag):
    return lambda *arguments, model="m": crftag("simpletagger", "--train", "true", "--model-file", model, *arguments)


@pytest.fixture
def tag(crftag):
    return lambda *arguments, model="m": crftag("simpletagger", "--model-file", model, *arguments)


def written(path, text):
    path.write_bytes(text.encode())
    return path


def test_shuffle_is_javas():
    assert java_shuffle(10, 7) == [0, 1, 9, 3, 7, 4, 8, 5, 2, 6]
    case = json.loads((FIXTURES / "mallet" / "training-proportion" / "case.json").read_text("utf-8"))
    assert java_shuffle(120, 7)[:84] == case["train_indices"]


@pytest.mark.parametrize("name", ["bom", "crlf", "tabs", "trailing-space", "blank-lines", "whitespace-separator"])
def test_files_as_people_save_them(train, tag, name):
    for trained, tagged in [(name, "clean"), ("clean", name)]:
        train(INPUTS / f"{trained}.train").ok()
        assert tag(INPUTS / f"{tagged}.test").ok() == (INPUTS / "clean.expected").read_text("utf-8")


def test_tabs_separate_only_if_no_token_line_has_a_space(tag, here):
    def fields(text):
        return tag("--n-best", 0, "--include-input", 1, written(here / "t", text), model=MODEL).ok()

    assert fields("p\tq \n \nr\ts") == "p q \n\nr s \n\n"
    assert fields("p\tq\n\nr s") == "p\tq \n\nr s \n\n"
    assert fields("r s\n\np\tq") == "r s \n\np\tq \n\n"


def test_a_space_long_after_tabs_is_refused(tag, here):
    result = tag(written(here / "t", "p\tq\n\n" * 10_000 + "r\ts\nt u"), model=MODEL)
    assert result.refused("line 20002", "tab-separated")


def test_a_pipe_is_tagged():
    assert spawn("simpletagger", "--model-file", MODEL, "-", stdin=TEST.read_bytes()).ok() == EXPECTED


def test_unseen_features_are_numbered_across_blocks(tag, here):
    lines = tag("--include-input", "TRUE", written(here / "t", "zz yy\n\nyy CAP zz yy"), model=MODEL).ok().split("\n")
    assert [line.split()[1:] for line in lines[:3]] == [["zz", "yy"], [], ["CAP", "zz", "yy"]]


def test_n_best_prints_the_paths_that_exist(tag, here):
    one, _, two, *_ = tag("--n-best", 9, written(here / "t", "CAP\n\nCAP\nCAP\n"), model=MODEL).ok().split("\n")
    assert sorted(one.split()) == sorted(load_model(MODEL).labels)
    assert len(two.split()) == 9


def test_a_sequence_with_no_path_is_named(train, tag, here):
    train("--allowed", "O,A|A,B", written(here / "d", "x A\ny B\n")).ok()
    assert tag(written(here / "t", "x\n\nx\ny\nz\n")).refused("line 5", "allow no label")


def test_values_with_dashes_and_options_after_the_file(train):
    train(TRAIN, "--default-label", "B-NP", "--forbidden", "B-VP,I-NP", "--test", "label", "--random-seed", "-1").ok()
    topology = load_model("m").topology
    assert topology.labels[topology.start_label] == "B-NP"
    assert not topology.connected[topology.labels.index("B-VP"), topology.labels.index("I-NP")]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["--prefix-code", "x", TRAIN], "Java code"),
        ([TRAIN, GOLD], "would not be read"),
        (["--test", "lab", TRAIN, GOLD, GOLD], "would not be read"),
        (["--test", "seg=B", TRAIN], "START.CONTINUE"),
        (["--test", "lab", "--training-proportion", 0, TRAIN], "raise --training-proportion"),
        (["--training-proportion", "nan", TRAIN], "from 0 to 1"),
        (["--n-best", -1, TRAIN], "--n-best"),
        (["--iterations", -1, TRAIN], "--iterations"),
        (["--orders", "2,1", TRAIN], "ascending"),
        (["--orders", 2, "--forbidden", "O,O", TRAIN], "O,O"),
        (["--forbidden", "(", TRAIN], "regular expression"),
        (["--forbidden", ".*", TRAIN], "no sequence is left"),
        (["--weights", "some", TRAIN], "some-dense"),
        (["--continue-training", "true", TRAIN], "cannot read the model"),
        ([INPUTS / "empty.train"], "no sequences"),
        ([MODEL], "is a model"),
        ([], "FILE"),
    ],
)
def test_refusals(train, here, arguments, phrase):
    result = train(*arguments)
    assert result.status == 1
    assert phrase in result.err.splitlines()[-1]
    assert not (here / "m").exists()


def test_the_model_may_not_replace_the_data(train, here):
    assert train(shutil.copy(TRAIN, "m")).refused("also an input")


def test_zero_iterations_save_an_all_zero_model(train):
    assert "Number of weights = 499" in train("--iterations", 0, TRAIN).err
    assert not load_model("m").weights.any()


def test_threads_and_test_data_do_not_change_the_model(train, here):
    train("--threads", 1, TRAIN).ok()
    train("--threads", 3, "--weights", "some-dense", "--test", "lab", TRAIN, GOLD, model="n").ok()
    assert (here / "m").read_bytes() == (here / "n").read_bytes()


def test_reports_and_paths_while_training(train, here):
    log = train("--iterations", 12, "--viterbi-output", "true", "--test", "lab", TRAIN, GOLD).err.splitlines()
    assert [line for line in log if line.startswith("Evaluator")] == [
        f"Evaluator iteration={k} cost=NA (not Optimizable.ByValue)" for k in range(1, 13)
    ]
    assert [line.partition("=")[0] for line in log[-2:]] == ["Training accuracy", "Testing accuracy"]
    assert sorted(path.name for path in here.glob("*.viterbi")) == ["testing10.viterbi", "training10.viterbi"]
    assert (here / "training10.viterbi").read_text("utf-8").split("\n")[:4] == [
        "Viterbi path for training instance #0",
        "B-VP/B-VP  😀ok suf=ok ",
        "B-NP/B-NP  dobas suf=as cl=0 ",
        "Viterbi path for training instance #1",
    ]


def test_paths_replace_only_earlier_paths(train, here):
    arguments = "--iterations", 12, "--viterbi-output", "true", TRAIN
    for name in "training20.viterbi", "testing10.viterbi":  # This run writes neither.
        written(here / name, "mine")
    train(*arguments).ok()
    train(*arguments).ok()
    written(here / "training10.viterbi", "mine")
    assert train(*arguments).refused("training10.viterbi", "would be overwritten")
    assert [path.read_bytes() for path in here.glob("*.viterbi")] == [b"mine"] * 3


def test_an_empty_test_share_has_no_accuracy(train):
    assert train("--test", "lab", "--training-proportion", 1, TRAIN).err.endswith("Testing accuracy=NaN\n")


@pytest.mark.parametrize("format", ["crftag", "mallet", "mallet-2.1"])
def test_continuing_keeps_the_format_and_adds_labels(crftag, train, tag, here, format):
    crftag("convert", "--to", format, MODEL, "m").ok()
    result = train("--continue-training", "--orders", "0,1", written(here / "d", "brand NEW\nCAP O\n\n" * 20))
    assert "--orders is ignored" in result.err
    model, found = load_with_format("m")
    assert (found, model.topology.orders, model.labels) == (format, (1,), (*load_model(MODEL).labels, "NEW"))
    assert tag(written(here / "t", "brand\nCAP\n")).ok() == "NEW \nO \n\n"


def test_induced_features_work_and_are_saved_in_crftags_format(train, tag, here):
    rng = random.Random(0)
    rows = [(rng.randrange(2), rng.randrange(2)) for _ in range(300)]
    data = written(here / "d", "".join(f"a{a} b{b} {'OX'[a ^ b]}\n\n" for a, b in rows))
    unseen = written(here / "t", "".join(f"a{a} b{b} new{k} {'OX'[a ^ b]}\n\n" for k, (a, b) in enumerate(rows)))
    log = train("--feature-induction", "true", "--test", "lab", data, unseen).err
    assert log.splitlines()[-2] == "Testing accuracy=1.0"
    assert "crftag's format" in log.splitlines()[-1]
    assert not load_model("m").recipe.layout.mallet_splitting
    assert tag("--test", "lab", unseen).err == "Testing accuracy=1.0\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c", "# n-best = 4\r\nunknown = 1\r\nn-\\\r\n  best : 2 and more\r\n"),
        ("c.xml", '<properties><entry key="n-best">2</entry></properties>'),
    ],
)
def test_config_applies_at_its_place(tag, here, name, text):
    def width(*arguments):
        return len(tag(*arguments, TEST, model=MODEL).ok().split("\n")[0].split())

    written(here / name, text)
    assert (width("--n-best", 3, "--config", name), width("--config", name, "--n-best", 3)) == (2, 3)


def test_config_escapes_and_faults(tag, here):
    text = "\ufeffa b\n! c = d\ne\\=f=\\\\s\\u00e9\ng=\n"
    assert read_properties(str(written(here / "c", text))) == {"a": "b", "e=f": "\\sé"}
    assert tag("--config", written(here / "c", "prefix-code=x"), TEST, model=MODEL).refused("Java code")
    assert "'nbest'" in tag("--config", written(here / "c", "nbest=2"), TEST, model=MODEL).err
    result = tag("--config", "missing", TEST, model=MODEL)
    assert (result.ok(), "missing: cannot read" in result.err) == (EXPECTED, True)


def test_a_tiny_accuracy_is_printed_as_java_prints_it():
    gold = np.ones(2000, np.int32)
    data = Comparison(gold, (np.arange(2000) == 0).astype(np.int32), np.array([0, 2000]), "OX")
    assert list(evaluator("lab")(data, "Testing")) == ["Testing accuracy=5.0E-4"]


@pytest.mark.parametrize("seed", range(5))
def test_segments_match_a_plain_count(seed):
    def segments(labels):
        found = set()
        for first in np.flatnonzero(labels == 1):
            stop = first + 1
            while stop % 5 and labels[stop] == 2:
                stop += 1
            found.add((first, stop))
        return found

    gold, predicted = np.random.default_rng(seed).integers(0, 3, (2, 200))
    lines = list(evaluator("seg=B.I")(Comparison(gold, predicted, np.arange(0, 201, 5), ["O", "B", "I"]), "Testing"))
    true, guessed = segments(gold), segments(predicted)
    assert f"true={len(true)} pred={len(guessed)} correct={len(true & guessed)} " in lines[2]


def test_a_model_with_bioes_inside_is_tagged_and_scored_in_bio(crftag, train, tag, here):
    data = written(here / "data", "A B-X\nde I-X\nLee I-X\nsaw O\nBo B-X\nLi I-X\n\nTom B-X\nleft O\n\n" * 3)
    crftag("train", "-m", "m", "--format", "conll", "--features", "ner", "--bioes", "true", data).ok()
    assert load_model("m").recipe.bioes
    assert tag(data).ok().split() == data.read_text("utf-8").split()[1::2]
    assert tag("--test", "lab", data).err == "Testing accuracy=1.0\n"
    assert train("--continue-training", "true", data).refused("--init")


def test_a_template_model_is_continued_and_tested_on_new_words(crftag, train, here):
    template = written(here / "template", "U0:%x[0,0]\nU1:%x[-1,0]\n")
    old = written(here / "old", "Mr O\nLee B-PER\nleft O\n\nMr O\nKim B-PER\n\n")
    new = written(here / "new", "".join(f"Mr O\nName{k} B-PER\n\n" for k in range(2000)))
    crftag("train", "-m", "m", "--template", template, old).ok()
    status, _, err = train("--continue-training", "true", "--test", "lab", old, new)
    assert status == 0
    assert err.endswith("Testing accuracy=1.0\n")
