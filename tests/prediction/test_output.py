"""What `tag` prints, against path enumeration."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.formats.blocks import read_blocks
from crftag.prediction.output import BlockTagger, TagStyle
from crftag.store.files import load_model, save_model
from tests import naive
from tests.conftest import CORPORA, INPUTS, needs_corpora
from tests.toys import CASES, Toy


def objects(text):
    return [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]


def columns(text):
    return [[line.split(" ") for line in part.split("\n")] for part in text.split("\n\n")[:-1]]


def close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-4, atol=1e-6)


@CASES
@pytest.mark.parametrize("pinned", [False, True])
def test_json_lines_equal_enumeration(crftag, tmp_path, orders, seed, pinned):
    toy = Toy(tmp_path, orders, seed)
    allowed = [np.ones((len(sequence), 3), bool) for sequence in toy.sequences]
    if pinned:
        allowed = [(toy.rng.random(a.shape) < 0.5) | np.eye(3, dtype=bool)[p] for a, p in zip(allowed, toy.any_paths())]
    pins = [["?" if row.all() else "|".join(toy.names(np.flatnonzero(row))) for row in a] for a in allowed]
    arguments = ["tag", "-m", toy.path, toy.write(pins if pinned else None), "--output", "jsonl"] + [
        "--pinned"
    ] * pinned
    ranked = objects(crftag(*arguments, "--marginals", "--n-best", 12).ok())
    posterior = objects(crftag(*arguments, "--decode", "posterior").ok())
    for sequence, mask, found, likeliest in zip(toy.sequences, allowed, ranked, posterior, strict=True):
        paths = toy.twin.paths(sequence, mask)
        chances = {tuple(toy.names(path)): p for path, p in naive.probabilities(paths).items()}
        marginals, listed = naive.marginals(paths, 3), [tuple(path["labels"]) for path in found["paths"]]
        expected = sorted(chances.values(), reverse=True)[:12]
        assert len(set(listed)) == len(listed) == len(expected)
        close([chances[path] for path in listed], expected)
        close([path["probability"] for path in found["paths"]], expected)
        assert found["paths"][0] == {"labels": found["labels"], "probability": found["probability"]}
        close([[row[label] for label in toy.model.labels] for row in found["marginals"]], marginals)
        assert found["confidences"] == [row[label] for row, label in zip(found["marginals"], found["labels"])]
        assert list(likeliest) == ["tokens", "labels", "probability", "confidences"]
        assert likeliest["labels"] == toy.names(marginals.argmax(axis=1))
        close(likeliest["confidences"], marginals.max(axis=1))
        close(likeliest["probability"], chances.get(tuple(likeliest["labels"]), 0))


@CASES
def test_text_outputs_say_what_json_lines_do(crftag, tmp_path, orders, seed):
    toy = Toy(tmp_path, orders, seed)
    data = toy.write()
    arguments = "tag", "-m", toy.path, data, "--n-best", 5, "--confidence", "--marginals", "--include-input"
    lines, conll = crftag(*arguments).ok(), crftag(*arguments, "--output", "conll").ok()
    expected_lines = expected_conll = ""
    for found in objects(crftag(*arguments, "--output", "jsonl").ok()):
        for t, typed in enumerate(found["input"]):
            labels = [path["labels"][t] for path in found["paths"]]
            figures = [f"{found['confidences'][t]:g}", *(f"{k}={p:g}" for k, p in found["marginals"][t].items())]
            expected_lines += " ".join([*labels, *figures, typed]) + "\n"
            expected_conll += ("\t" if "\t" in typed else " ").join([typed, *(labels + ["_"] * 5)[:5], *figures]) + "\n"
        expected_lines, expected_conll = expected_lines + "\n", expected_conll + "\n"
    assert (lines, conll) == (expected_lines, expected_conll)


def test_conll_output_appends_the_label(crftag, clean_model, clean_labels):
    pairs = zip((INPUTS / "labelled.test").read_text("utf-8").splitlines(), clean_labels.splitlines())
    out = crftag("tag", "-m", clean_model, "--output", "conll", INPUTS / "labelled.test").ok()
    assert out == "".join(f"{line} {label}".strip() + "\n" for line, label in pairs) + "\n"


def test_tokens_are_escaped(crftag, clean_model, tmp_path):
    tokens = ['"', "a\\b", "\x01", "地名", "</script>"]
    (tmp_path / "odd").write_text("".join(f"{token} x\n" for token in tokens), encoding="utf-8")
    assert objects(crftag("tag", "-m", clean_model, "--output", "jsonl", tmp_path / "odd").ok())[0]["tokens"] == tokens


def test_a_probability_that_underflows_is_zero(crftag, clean_model, tmp_path):
    (tmp_path / "long").write_text("unheard-of\n" * 100_000)
    (found,) = objects(crftag("tag", "-m", clean_model, "--output", "jsonl", "--n-best", 2, tmp_path / "long").ok())
    assert (len(found["labels"]), found["probability"], len(found["paths"])) == (100_000, 0, 2)
    assert min(found["confidences"]) > 1 / 7


@pytest.mark.parametrize("output", ["labels", "conll", "jsonl"])
def test_blocks_do_not_show_in_the_output(clean_model, output):
    model, style = pickle.loads(pickle.dumps((load_model(clean_model), TagStyle(output, True, True, 3))))
    tagger = BlockTagger(model, style)
    whole, cut = (
        b"".join(map(tagger, read_blocks(INPUTS / "blank-lines.test", block_size=size))) for size in (1 << 20, 2)
    )
    assert whole.split() == cut.split() != []


@pytest.mark.parametrize(
    ("pins", "line", "phrase"),
    [("? O I-PER ?", 5, "impossible"), ("I-PER ?", 3, "impossible"), ("? B-PER|B-DATE", 4, "'B-DATE'")],
)
def test_a_bad_pin_names_its_line(crftag, clean_model, tmp_path, pins, line, phrase):
    (tmp_path / "pins").write_text("Anna ?\n\n" + "".join(f"Anna {pin}\n" for pin in pins.split()))
    result = crftag("tag", "-m", clean_model, "--pinned", tmp_path / "pins")
    assert phrase in result.err.splitlines()[-1]
    assert f"pins, line {line}:" in result.err.splitlines()[-1]
    assert result.status == 1


@pytest.mark.parametrize("options", [["--n-best", 0], ["--n-best", 10**30], ["--n-best", 2, "--decode", "posterior"]])
def test_bad_options_are_refused(crftag, clean_model, options):
    crftag("tag", "-m", clean_model, *options, INPUTS / "clean.test").refused("--n-best")


def test_an_exported_model_gives_the_same_marginals(crftag, clean_model, tmp_path):
    save_model(load_model(clean_model), tmp_path / "java", "mallet")
    ours, theirs = (
        objects(crftag("tag", "-m", path, "--output", "jsonl", INPUTS / "clean.test").ok())
        for path in (clean_model, tmp_path / "java")
    )
    for a, b in zip(ours, theirs, strict=True):
        close([a["probability"], *a["confidences"]], [b["probability"], *b["confidences"]])


@needs_corpora
def test_marginals_match_mallet(crftag):
    def table(rows):
        return [{k: float(p) for k, p in (field.split("=") for field in fields[1:])} for fields in rows]

    folder = CORPORA / "mallet-mediacloud"
    (found,) = columns(
        crftag("tag", "-m", folder / "crf_extractor_model", "--marginals", folder / "test_input.txt").ok()
    )
    expected = [line.split() for line in (folder / "test_output.txt").read_text("utf-8").splitlines() if line.strip()]
    assert [fields[0] for fields in found] == [fields[0] for fields in expected]
    assert table(found) == [pytest.approx(row, abs=1e-4) for row in table(expected)]
