"""Lists and files take one route, and a sequence's result depends on nothing else in the call."""

import random

import pytest

import crftag as api

ROWS = [[["1", "Anna", "NNP"], ["2", "left", "VBD"]], [["1", "We", "PRP"], ["2", "met", "VBD"], ["3", "Tom", "NNP"]]]
LABELS = [["B-PER", "O"], ["O", "O", "B-PER"]]


@pytest.mark.parametrize("label_column", [None, 0, 1, 3])
@pytest.mark.parametrize("features", [None, "ner", "chunk"])
def test_lists_and_files_agree(tmp_path, features, label_column):
    place = 3 if label_column is None else label_column
    lines = [[" ".join([*row[:place], y, *row[place:]]) for row, y in zip(*pair)] for pair in zip(ROWS, LABELS)]
    (tmp_path / "data").write_bytes("\n\n".join(map("\n".join, lines)).encode())
    options = {"token_column": 2 if place < 2 else 1, "label_column": label_column, "features": features}
    from_file = api.train(tmp_path / "data", **options)
    from_lists = api.train(ROWS, LABELS, **options)
    assert from_lists.model.features.to_list() == from_file.model.features.to_list()
    assert from_lists.marginals_batch(ROWS) == from_file.marginals_batch(ROWS)
    assert from_file.evaluate(ROWS, LABELS).to_json() == from_lists.evaluate(tmp_path / "data").to_json()
    assert from_file.tag_batch(ROWS) == LABELS


@pytest.mark.parametrize("options", [{}, {"format": "crfsuite"}, {"features": "ner", "token_column": 1}])
def test_batch_mates_change_nothing(options):
    rng = random.Random(0)
    tagger = api.train([[["x", "a"]], [["x", "b"]], [["b", "x"]]] * 2, [["A"], ["B"], ["B"]] * 2, **options)

    def token():
        names = rng.choices(["x", "a", "b", "new", "e\u0301"], k=rng.randint(2, 5))
        return rng.choice([names[0], names, {"a": 0.5, "b": 1}, {"a": ["x", "x"], "b": 2.0}])

    sequences = [[token() for _ in range(rng.randint(1, 3))] for _ in range(60)]
    assert tagger.tag_batch(sequences) == [tagger.tag(sequence) for sequence in sequences]
    assert tagger.marginals_batch(sequences) == [tagger.marginals(sequence) for sequence in sequences]


def test_unlabelled_data_may_come_in_any_form(tmp_path):
    labelled = [["a", "b"], ["b", "a"]], [["X", "Y"], ["Y", "X"]]
    (tmp_path / "more").write_bytes(b"a\nc\n\nc\nb\n")
    more = [["a", "c"], ["c", "b"]]
    forms = [tmp_path / "more", (path for path in [tmp_path / "more"]), more, iter(more)]
    reports = [api.train(*labelled, algorithm="hmm", unlabelled=form).report for form in forms]
    assert reports[0]["tokens"] == 8
    assert all(report == reports[0] for report in reports)


@pytest.mark.parametrize("value", [90, -1, "high", float("nan")])
def test_a_confidence_out_of_range_is_refused(value):
    with pytest.raises(api.CrftagError, match="min_confidence"):
        api.load().entities("Anna", min_confidence=value)


def test_a_list_that_lacks_the_columns_before_the_word_is_refused(tmp_path):
    (tmp_path / "data").write_bytes(b"id,word,pos,tag\n7,Anna,NNP,B-PER\n3,left,VBD,O\n")
    tagger = api.train(tmp_path / "data", format="csv", features="ner")
    assert tagger.tag(["Anna", "left"]) == tagger.tag([["1", "Anna", "NNP"], ["2", "left", "VBD"]]) == ["B-PER", "O"]
    with pytest.raises(api.CrftagError, match="index 1"):
        tagger.tag([["Anna", "NNP"]])
