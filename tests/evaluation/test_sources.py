"""Which columns of a tagger's output are scored."""

import json

import pytest

from tests.conftest import FIXTURES, INPUTS


@pytest.mark.parametrize("boundary", ["-X- -X- -X-", "-X-", "-X- O O"])
def test_conllevals_boundary_ends_a_sequence(crftag, tmp_path, boundary):
    text = (FIXTURES / "faults" / "boundary-lines.eval").read_text("utf-8")
    (tmp_path / "data").write_bytes(text.replace("-X- -X- -X-", boundary).encode())
    scores = json.loads(crftag("eval", "--json", tmp_path / "data").ok())
    assert (scores["f1"], scores["tokens"], scores["sequences"]) == (0, 5, 3)


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--n-best", 2], "--n-best"),
        (["--n-best", 5], "--n-best"),
        (["--confidence"], "--confidence"),
        (["--marginals"], "--marginals"),
    ],
)
def test_further_columns_are_not_taken_for_the_prediction(crftag, clean_model, tmp_path, options, phrase):
    out = crftag("tag", "-m", clean_model, "--output", "conll", *options, INPUTS / "labelled.test").ok()
    (tmp_path / "data").write_bytes(out.encode())
    assert crftag("eval", tmp_path / "data").refused(phrase)


def test_three_columns_of_labels_may_be_vouched_for(crftag, tmp_path):
    (tmp_path / "data").write_bytes(b"a X X Y\nb Y Y Y\n")
    assert crftag("eval", tmp_path / "data").refused("--label-column 2")
    assert json.loads(crftag("eval", "--json", "--label-column", 2, tmp_path / "data").ok())["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("word\tgold\tpred", "{0}\t{1}\t{2}", []),
        ("true_label,predicted_label", "{1},{2}", ["--format", "csv"]),
        ("word,predicted,label", "{0},{2},{1}", ["--format", "csv"]),
    ],
)
def test_a_header_names_the_gold_and_the_predicted_column(crftag, tmp_path, header, row, options):
    tokens = [("Anna", "B-PER", "B-PER"), ("left", "O", "O"), ("Oslo", "B-LOC", "O")]
    (tmp_path / "data").write_bytes("\n".join([header, *(row.format(*token) for token in tokens)]).encode())
    scores = json.loads(crftag("eval", "--json", *options, tmp_path / "data").ok())
    assert (scores["tokens"], scores["precision"], scores["recall"]) == (3, 1, 0.5)
