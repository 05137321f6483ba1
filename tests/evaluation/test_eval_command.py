"""The `eval` command and its report."""

import json
from html.parser import HTMLParser

import numpy as np
import pytest

from crftag.evaluation import evaluator
from crftag.evaluation.mistakes import Calibration
from crftag.evaluation.sources import FromModel
from crftag.formats.layout import LayoutOptions
from crftag.formats.parsing import parse
from crftag.prediction.pipeline import Pipeline, reader_for
from crftag.reading.reader import Labels
from crftag.store.files import load_model
from tests.conftest import FIXTURES, INPUTS

UNSEEN = INPUTS / "unseen-label.test"
COLUMNS = """\
Ada NNP B-PER B-PER
Byron NNP I-PER I-PER
left VBD O O
Leeds NNP B-LOC I-LOC

Acme NNP B-ORG B-PER
won VBD O O

Yes UH O O
"""


@pytest.fixture
def write(tmp_path):
    def save(text):
        (tmp_path / "data.txt").write_bytes(text.encode())
        return tmp_path / "data.txt"

    return save


def figures(crftag, *arguments):
    return json.loads(crftag("eval", "--json", *arguments).ok())


def test_the_table(crftag, write):
    assert crftag("eval", write(COLUMNS)).ok().splitlines() == [
        "Token accuracy     71.43%  5/7",
        "Sequence accuracy  33.33%  1/3",
        "",
        "Entities, mode: conlleval",
        "  type           precision  recall      F1  support",
        "  LOC               100.00  100.00  100.00        1",
        "  ORG                 0.00    0.00    0.00        1",
        "  PER                50.00  100.00   66.67        1",
        "  micro average      66.67   66.67   66.67        3",
        "  macro average      50.00   66.67   55.56        3",
        "",
        "Commonest confusions",
        "  gold   predicted  tokens",
        "  B-LOC  I-LOC           1",
        "  B-ORG  B-PER           1",
    ]


def test_strict_scores(crftag, write):
    found = figures(crftag, "--strict", write(COLUMNS))
    assert [found[key] for key in ("accuracy", "precision", "recall", "f1")] == pytest.approx(
        [5 / 7, 1 / 2, 1 / 3, 0.4]
    )
    assert "mode: strict (IOB2)" in crftag("eval", "--strict", write(COLUMNS)).ok()
    assert figures(crftag, "--scheme", "iob1", write(COLUMNS))["scheme"] == "IOB1"
    crftag("eval", "--scheme", "xyz", write(COLUMNS)).refused("IOBES")
    crftag("eval", "--scheme", "IOE2", write(COLUMNS)).refused("IOE2 lacks", "use --strict")
    assert figures(crftag, "--scheme", "bio", write(COLUMNS))["f1"] == found["f1"]


@pytest.mark.parametrize(("name", "f1"), [("lower-case", 0.5), ("suffix", 0.5), ("grobid", 0.4)])
@pytest.mark.parametrize("options", [[], ["--strict"]])
def test_other_spellings_are_spans(crftag, name, f1, options):
    assert figures(crftag, *options, FIXTURES / "schemes" / f"{name}-labels.eval")["f1"] == pytest.approx(f1)


def test_bare_letters_are_spans(crftag, write):
    assert figures(crftag, write("a B B\nb M E\nc E O\nd S S\n"))["f1"] == 0.5


def test_runs_of_plain_labels_are_scored_too(crftag, tmp_path):
    data = FIXTURES / "schemes" / "plain-labels.eval"
    found = figures(crftag, data)
    assert (found["mode"], found["f1"], found["entities"]["f1"]) == ("labels", pytest.approx(6 / 7), 0.5)
    assert list(found["entities"]["types"]) == ["building-hotel", "location-GPE"]
    out = crftag("eval", "--html", tmp_path / "r.html", data).ok()
    assert "micro average 50.00 50.00 50.00 2" in " ".join(out.split())
    assert "micro average50.0050.0050.002" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("gold", "options", "entities"),
    [
        ("DT NN NN VBD IN DT NN", [], None),
        ("O V D N P D A N , & R V", [], None),
        ("author author title title title year", [], 3),
        ("nil person nil org", ["--default-label", "nil"], 2),
        ("o person o org", [], 2),
    ],
)
def test_which_plain_labels_have_entities(crftag, write, gold, options, entities):
    found = figures(crftag, *options, write("".join(f"w {label} {label}\n" for label in gold.split())))
    assert (found["entities"]["micro"]["support"] if "entities" in found else None) == entities


@pytest.mark.parametrize("options", [["--strict"], ["--scheme", "IOB2"]])
def test_plain_labels_cannot_be_scored_strictly(crftag, options):
    result = crftag("eval", "--errors", *options, FIXTURES / "schemes" / "plain-labels.eval")
    assert result.refused("'building-hotel'", "leave out --strict")
    assert result.out == ""


def test_no_control_character_is_printed(crftag, write, tmp_path):
    label = "B-\x1b[2J\x9b\x7f"
    data = write(f"\x1b]0\x9b {label} O\nb O O\n")
    text = crftag("eval", "--errors", "--html", tmp_path / "r.html", data).ok()
    as_json = crftag("eval", "--errors", "--json", data).ok()
    assert not set("\x1b\x9b\x7f") & set(text + as_json + Page(tmp_path / "r.html").text)
    assert json.loads(as_json)["errors"][0]["gold"] == label


def test_errors_have_their_place_and_context(crftag, write):
    path = write(COLUMNS)
    assert crftag("eval", "--errors", path).ok().splitlines()[:2] == [
        f"{path}:4: gold B-LOC, predicted I-LOC: Ada Byron left [Leeds]",
        f"{path}:6: gold B-ORG, predicted B-PER: [Acme] won",
    ]
    assert [(error["line"], error["token"]) for error in figures(crftag, "--errors", path)["errors"]] == [
        (4, "Leeds"),
        (6, "Acme"),
    ]


def test_comments_and_document_breaks_are_not_tokens(crftag, write):
    text = "-DOCSTART- -X- O O\n\n# sent_id = 1\n" + COLUMNS + "# more features here O O\n"
    assert figures(crftag, write(text))["tokens"] == 8
    assert figures(crftag, "--format", "mallet", write("-DOCSTART- O O\n\n" + COLUMNS))["tokens"] == 8


def test_gold_in_another_column(crftag, write):
    found = figures(crftag, "--errors", "--label-column", 0, write("NN dog x NN\nVB ran y NN\n"))
    assert (found["accuracy"], found["mode"], found["errors"][0]["token"]) == (0.5, "labels", "ran")
    assert found["labels"]["NN"]["precision"] == 0.5


def test_a_label_that_the_model_lacks_is_a_miss(crftag, clean_model):
    assert "74/74" in crftag("eval", "-m", clean_model, INPUTS / "labelled.test").ok()
    out = crftag("eval", "-m", clean_model, UNSEEN).ok()
    assert "70/74" in out
    assert out.endswith("B-DATE (4)\n")
    assert figures(crftag, "-m", clean_model, UNSEEN)["types"]["DATE"]["support"] == 4


def test_every_route_gives_the_same_scores(crftag, clean_model, write, monkeypatch):
    direct = figures(crftag, "-m", clean_model, UNSEEN, UNSEEN)
    tagged = write(crftag("tag", "-m", clean_model, "--output", "conll", UNSEEN, UNSEEN).ok())
    assert figures(crftag, tagged) == direct | {"unknown_labels": {}}
    monkeypatch.setattr(evaluator, "_BATCH", 20)
    model = load_model(clean_model)
    blocks = reader_for(model, LayoutOptions()).blocks([UNSEEN, UNSEEN], Labels.REQUIRED, block_size=64)
    parts = map(FromModel(Pipeline(model)), map(parse, blocks))
    assert evaluator.Evaluator(model).run(parts, "the data").to_json() == direct


@pytest.mark.parametrize(
    "name",
    ["bom", "crlf", "tabs", "spaces", "trailing-space", "no-final-newline", "blank-lines", "whitespace-separator"],
)
def test_odd_files_score_as_the_clean_one(crftag, clean_model, name):
    expected = figures(crftag, "-m", clean_model, INPUTS / "clean.train")
    assert figures(crftag, "-m", clean_model, INPUTS / f"{name}.train") == expected


@pytest.mark.parametrize(
    ("name", "with_model", "phrase"),
    [
        ("clean.test", True, "label column"),
        ("no-labels.train", True, "label column"),
        ("empty.train", True, "no sequences"),
        ("stray-byte.train", True, "line 220"),
        ("labelled.test", False, "-m"),
        ("no-labels.train", False, "line 1"),
        ("empty.train", False, "no sequences"),
    ],
)
def test_input_that_cannot_be_scored_is_refused(crftag, clean_model, name, with_model, phrase):
    result = crftag("eval", "--errors", *["-m", clean_model] * with_model, INPUTS / name)
    assert result.refused(name, phrase)
    assert result.out == ""


def test_endless_labels_are_refused(crftag, write):
    crftag("eval", write("".join(f"w{k} O\n" for k in range(3000)))).refused("2,000", "-m")
    crftag("eval", write("O O\n" + "".join(f"w{k} O\n" for k in range(300)))).refused("hardly any", "-m")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_shows_markup_as_text(crftag, clean_model, write, tmp_path):
    data = write(UNSEEN.read_text("utf-8") + '\n<script>alert(1)</script> x "onclick="<script>\n')
    crftag("eval", "-m", clean_model, "--html", tmp_path / "r.html", data).ok()
    page = Page(tmp_path / "r.html")
    assert {"svg", "circle", "mark"} <= page.tags
    assert not {"script", "src", "href", "onclick"} & (page.tags | page.attributes)
    assert "<script>alert(1)</script>" in page.text
    assert '"onclick="<script>' in page.text


def test_the_report_needs_no_model_and_spares_its_input(crftag, write, tmp_path):
    data = write(COLUMNS)
    crftag("eval", "--html", tmp_path / "r.html", data).ok()
    assert "data.txt:6" in Page(tmp_path / "r.html").text
    crftag("eval", "--html", data, data).refused("also an input")
    assert data.read_text("utf-8") == COLUMNS


def test_calibration_bins():
    calibration = Calibration()
    calibration.add(np.array([0.25, 0.9375, 1]), np.array([False, False, True]))
    assert calibration.bins() == [(1, 0.25, 0), (2, 0.96875, 0.5)]
