"""Every tool's export of the same texts gives the same rows, and what does not fit is counted or refused."""

import gzip
import json
import random
import re
import warnings

import pytest

from crftag.annotations.examples import Events
from crftag.annotations.json_values import read_values
from crftag.annotations.offsets import checked_spans
from crftag.annotations.reader import read_examples, read_rows
from crftag.annotations.target import Target
from crftag.base.errors import CrftagWarning, InputError
from crftag.containers.strings import unpack
from crftag.features.recipe import Recipe

TEXTS = [
    ("😀 🎉 Anna Berg met us.\r\nThen we saw Zürich 🏔.", [(4, 13, "PER"), (35, 41, "LOC")]),
    ("Nothing is here.", []),
    ("we wrote to New\r\nyork about it", [(12, 21, "Big city")]),
]
LABELLED = [
    "😀 🎉 Anna/B-PER Berg/I-PER met us .",
    "Then we saw Zürich/B-LOC 🏔 .",
    "Nothing is here .",
    "we wrote to New/B-Big city york/I-Big city about it",
]


def objects(spans, start="start", end="end"):
    return [{start: a, end: b, "label": label} for a, b, label in spans]


def values(text, spans):
    return [{"start": a, "end": b, "text": re.sub("[\r\n]", r"\\n", text[a:b]), "labels": [k]} for a, b, k in spans]


def annotation(text, spans, **others):
    return {"result": [{"type": "labels", "value": value} for value in values(text, spans)], **others}


WRITERS = {
    "doccano": lambda text, spans: {"id": 1, "text": text, "label": spans, "Comments": []},
    "doccano 1.0": lambda text, spans: {"id": 1, "text": text, "labels": spans},
    "doccano 1.4": lambda text, spans: {"id": 1, "data": text, "label": spans},
    "doccano relations": lambda text, spans: {
        "text": text,
        "entities": objects(spans, "start_offset", "end_offset"),
        "relations": [],
    },
    "Prodigy": lambda text, spans: {"text": text, "answer": "accept"} | ({"spans": objects(spans)} if spans else {}),
    "spaCy": lambda text, spans: {"text": text, "entities": spans, "label": "a class of the whole text"},
    "spaCy pair": lambda text, spans: [text, {"entities": spans}],
    "spaCy Doc": lambda text, spans: {"text": text, "ents": objects(spans), "spans": {}, "tokens": [{"id": 0}]},
    "spaCy groups": lambda text, spans: {"text": text, "spans": {"sc": objects(spans)}},
    "Label Studio": lambda text, spans: {"data": {"body": text, "by": "x"}, "annotations": [annotation(text, spans)]},
    "JSON-MIN": lambda text, spans: (
        {"text": text, "annotator": 1, "annotation_id": 7} | ({"ner": values(text, spans)} if spans else {})
    ),
    "with metadata": lambda text, spans: {"text": text, "label": spans, "data": {"source": "web"}},
    "both keys": lambda text, spans: {"text": text, "label": spans, "spans": objects(spans)},
}
LAYOUTS = {
    "lines": lambda records: "\n".join(map(json.dumps, records)),
    "Windows": lambda records: "\ufeff" + "".join(json.dumps(r, ensure_ascii=False) + "\r\n\r\n" for r in records),
    "list": json.dumps,
    "indented": lambda records: json.dumps(records, indent=2),
}


def read(path, learning=True):
    """The sentences, and the warnings."""
    sentences = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CrftagWarning)
        for rows in read_rows(path, "utf-8", Target(Recipe(), learning=learning)):
            tokens = [f"{w}/{k}".removesuffix("/O") for w, k in zip(unpack(rows.words), unpack(rows.labels))]
            sentences += [" ".join(tokens[a:b]) for a, b in zip(rows.sequence_starts, rows.sequence_starts[1:])]
    return sentences, " ".join(str(warning.message) for warning in caught)


@pytest.fixture
def export(tmp_path):
    def write(*records, layout="lines"):
        path = tmp_path / "export.json"
        path.write_bytes(LAYOUTS[layout](list(records)).encode())
        return path

    return write


@pytest.fixture
def brat(tmp_path):
    def write(name, text, *lines):
        (tmp_path / f"{name}.txt").write_bytes(text.encode())
        (tmp_path / f"{name}.ann").write_bytes("".join(f"{line}\r\n" for line in lines).encode())
        return tmp_path

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("tool", WRITERS)
def test_every_export_gives_the_same_rows(export, tool, layout):
    path = export(*(WRITERS[tool](*text) for text in TEXTS), layout=layout)
    assert read(path) == (LABELLED, "")
    assert [checked_spans(text, Events()) for text in read_examples(path, "utf-8", Events())] == [s for _, s in TEXTS]


def test_each_text_is_a_document_even_on_one_line(export):
    (rows,) = read_rows(export(*(WRITERS["doccano"](*t) for t in TEXTS), layout="list"), "utf-8", Target(Recipe()))
    assert rows.document_breaks.tolist() == [0, 2, 3]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("chunk_size", [1, 7, 1500])
def test_records_and_their_lines_do_not_depend_on_where_reads_end(export, layout, chunk_size):
    records = [{"text": "é" * random.Random(n).randrange(900), "n": n} for n in range(12)]
    path = export(*records, layout=layout)
    assert [value for value, _ in read_values(path, "utf-8")] == records
    assert list(read_values(path, "utf-8", chunk_size)) == list(read_values(path, "utf-8"))


def test_brat(brat, tmp_path):
    brat("a", TEXTS[0][0], "T2\tLOC 35 41\tZürich", "T1\tPER 4 13\tAnna Berg", "R1\tSaw Arg1:T1 Arg2:T2")
    brat("b", TEXTS[1][0])
    brat("c", TEXTS[2][0], "T1\tLOC 12 15;17 21\tNew york")
    (tmp_path / "d.txt").write_bytes(b"Not opened yet.")
    (tmp_path / "annotation.conf").write_bytes(b"[entities]")
    sentences, warning = read(tmp_path)
    assert sentences == [line.replace("Big city", "LOC") for line in LABELLED]
    assert "not annotated: 1" in warning and "no entities, left out: 1" in warning and "gaps" not in warning
    (rows,) = read_rows(tmp_path / "c.ann", "utf-8", Target(Recipe()))
    assert rows.line_numbers.tolist() == [1, 1, 1, 1, 2, 2, 2]


def test_a_span_with_a_gap_is_one_for_each_part(brat):
    sentences, warning = read(brat("a", "North and South America", "T1\tLOC 0 5;16 23\tNorth America"))
    assert sentences == ["North/B-LOC and South America/B-LOC"]
    assert "with gaps, taken as one span for each part: 1" in warning


@pytest.mark.parametrize(
    ("line", "message"),
    [("T1\tPER 1 5\tAnna", "a.ann, line 2: the span 'Anna' is from 1 to 5"), ("Anna PER", "line 2: is not a brat")],
)
def test_a_bad_brat_line_is_named(brat, line, message):
    with pytest.raises(InputError, match=message):
        read(brat("a", "Anna left", "", line))


def test_brat_needs_both_files(brat, tmp_path):
    (brat("a", "Anna", "T1\tPER 0 4\tAnna") / "a.txt").unlink()
    with pytest.raises(InputError, match=r"a\.ann: has no text"):
        read(tmp_path)
    (tmp_path / "a.ann").unlink()
    with pytest.raises(InputError, match="none of brat's"):
        read(tmp_path)


@pytest.mark.parametrize("tool", ["doccano", "Label Studio"])
@pytest.mark.parametrize("spans", [[(6, 15), (37, 43)], [(4, 13), (34, 40)], [(6, 15), (36, 42)]])
def test_offsets_that_count_emoji_twice_or_crlf_once(export, tool, spans):
    text, right = TEXTS[0]
    record = WRITERS[tool](text, [(*span, label) for span, (_, _, label) in zip(spans, right)])
    if tool == "Label Studio":
        for result, (start, end, _) in zip(record["annotations"][0]["result"], right):
            result["value"]["text"] = text[start:end]
    sentences, warning = read(export(record))
    assert sentences == LABELLED[:2] and "converted: 1 (first at line 1)" in warning


def test_a_text_that_gained_a_byte_order_mark_and_separate_accents(brat):
    folder = brat("a", "\ufeffZoe\u0308 met Anna", "T1\tPER 0 3\tZo\u00eb", "T2\tPER 8 12\tAnna")
    assert re.fullmatch(r"Zo\S+/B-PER met Anna/B-PER", read(folder)[0][0])


@pytest.mark.parametrize("key", ["ner_tags", "labels"])
def test_tokens_keep_their_own_cuts_and_labels(export, key):
    path = export({"tokens": ["New York", "isn't."], key: ["S-LOC", "O"]}, {"tokens": ["a"]}, {"tokens": [], key: []})
    sentences, warning = read(path)
    assert sentences == ["New York/S-LOC isn't."]
    assert "not annotated: 1 (first at line 2)" in warning and "blank: 1" in warning


def test_rejected_and_unannotated_texts_are_counted(export):
    anna = {"text": "Anna left", "spans": objects([(0, 4, "PER")])}
    data = {"data": {"text": "Anna left"}}
    sentences, warning = read(
        export(
            anna | {"answer": "accept"},
            anna | {"answer": "reject"},
            anna | {"answer": "ignore"},
            data | {"annotations": [annotation("", [], was_cancelled=True)]},
            data | {"annotations": [], "predictions": [annotation("Anna left", [(0, 4, "PER")])]},
            {"text": "Tom left"},
            anna | {"answer": "accept", "_view_id": "ner"},
        )
    )
    assert sentences == ["Anna/B-PER left"]
    assert "skipped: 3 (first at line 2)" in warning and "not annotated: 2 (first at line 5)" in warning
    assert "was judged: 1" in warning


def test_ground_truth_wins_and_then_the_latest_annotation(export):
    def task(*annotations):
        return {"data": {"text": "Anna"}, "annotations": [annotation("Anna", [(0, 4, k)], **a) for k, a in annotations]}

    new = {"updated_at": "2024-02-01"}
    old = {"updated_at": "2024-01-01"}
    sentences, warning = read(export(task(("A", new), ("B", old)), task(("A", new), ("B", {"ground_truth": True}))))
    assert sentences == ["Anna/B-A", "Anna/B-B"] and "further annotations of a text, left out: 2" in warning


def test_a_file_of_predictions_is_read_back(export):
    path = export(*({"data": {"text": t}, "predictions": [annotation(t, s)]} for t, s in TEXTS), layout="list")
    sentences, warning = read(path)
    assert sentences == LABELLED and "taken as right: 3" in warning


def test_the_tool_that_corrected_a_text_decides_between_its_keys(export):
    record = {"text": "Anna", "label": [[0, 4, "DOCCANO"]], "spans": objects([(0, 4, "PRODIGY")])}
    assert read(export(record | {"id": 1}, record | {"id": 1, "answer": "accept"}))[0] == [
        "Anna/B-DOCCANO",
        "Anna/B-PRODIGY",
    ]
    assert read(export(record | {"id": 1, "label": []}))[0] == ["Anna"]
    accepted = {"text": "Anna", "label": [[0, 4, "PER"]], "answer": "accept"}
    assert read(export(accepted))[0] == ["Anna/B-PER"]
    assert read(export(accepted | {"_input_hash": 1}))[0] == ["Anna"]
    for marks_of_tools in ({}, {"id": 1, "Comments": [], "answer": "accept"}):
        with pytest.raises(InputError, match='different spans under "label" and "spans"'):
            read(export(record | marks_of_tools))


@pytest.mark.parametrize(
    ("text", "spans", "expected", "counted"),
    [
        ("my Levis fit", [(3, 7, "X")], ["my Levis/B-X fit"], "widened to whole tokens: 1"),
        ("Bank of Oslo", [(8, 12, "L"), (0, 12, "X")], ["Bank/B-X of/I-X Oslo/I-X"], "earlier one, left out: 1"),
        ("ab cd ef", [(3, 8, "B"), (0, 5, "A")], ["ab/B-A cd/I-A ef"], "earlier one, left out: 1"),
        ("Oh! No came", [(0, 6, "X")], ["Oh/B-X !/I-X No/I-X came"], "were joined: 1"),
        ("a  b", [(1, 3, "X")], ["a b"], "nothing but space, left out: 1"),
        ("a b", [(0, 1, "O")], ["a b"], "no entities, left out: 1"),
        ("a b c", [(1, 4, "X"), (2, 3, "X"), (4, 5, "X")], ["a b/B-X c/B-X"], ""),
    ],
)
def test_spans_that_tokens_cannot_express(export, text, spans, expected, counted):
    sentences, warning = read(export({"text": text, "label": spans}))
    assert sentences == expected
    assert counted in warning and bool(counted) == bool(warning)


def test_text_to_score_is_cut_without_a_look_at_its_spans(export):
    sentences, warning = read(export({"text": "Oh! No came", "label": [(0, 6, "X")]}), learning=False)
    assert sentences == ["Oh/B-X !/I-X", "No/B-X came"] and "may count as misses: 1" in warning


def test_work_that_stopped_part_of_the_way_is_noticed(export):
    done = {"text": "Anna", "label": [[0, 4, "PER"]]}
    untouched = {"text": "Tom", "label": []}
    assert "last 30 texts have no spans" in read(export(*[done, done, untouched] * 10, done, *[untouched] * 30))[1]
    assert read(export(*[untouched] * 30, done, *[untouched] * 30))[1] == ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "Anna left", "spans": [{"start": 1, "end": 5, "text": "Anna", "label": "P"}]}', "that is 'nna '"),
        ('{"text": "Anna", "label": [[0, 5, "P"]]}', "not within the text's 4 characters"),
        ('{"text": "Anna", "label": [[3, 1, "P"]]}', "not within"),
        ('{"text": "Anna", "label": [[-1, 4, "P"]]}', "is not a span"),
        ('{"text": "Anna", "label": [[0, true, "P"]]}', "is not a span"),
        ('{"text": "Anna", "label": [[0, 4, 2]]}', "give the label's name"),
        ('{"text": "Anna", "label": [[0, 4, "a\\nb"]]}', "no tab or line break"),
        ('{"text": "Anna", "label": ["positive"]}', "and no spans"),
        ('{"text": "\\ud83d", "label": []}', "lone surrogate"),
        ('{"body": "Anna", "label": []}', 'no string under "text"'),
        ('{"tokens": ["Anna"], "ner_tags": [1]}', "labels' names"),
        ('{"tokens": ["Anna"], "ner_tags": ["O", "O"]}', "1 tokens and 2 labels"),
        ('{"text": "Anna", "label": [[0, 4', "not valid JSON"),
        ('{"text": "Anna\n", "label": []}', "not valid JSON"),
        ('[{"text": "Anna", "label": []}', "cut short"),
        ("Anna B-PER", "not a JSON record"),
        pytest.param('{"a":' + "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(tmp_path, line, message):
    path = tmp_path / "bad.jsonl.gz"
    path.write_bytes(gzip.compress(b'{"text": "a", "label": []}\r\n' + line.encode()))
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        read(path)
    assert caught.value.line == 2


def test_a_file_with_nothing_to_learn_says_why(export):
    with pytest.raises(InputError, match=r"no annotated text .*not annotated: 1"):
        read(export({"text": "Anna"}))


def damaged(value, rng):
    if rng.random() < 0.08:
        return rng.choice([None, True, -1, 2.5, 10**30, "", "x", [], {}, [[]], [None], {"start": 0}])
    if isinstance(value, dict):
        return {key: damaged(item, rng) for key, item in value.items() if rng.random() > 0.03}
    return [damaged(item, rng) for item in value] if isinstance(value, (list, tuple)) else value


@pytest.mark.parametrize("tool", WRITERS)
def test_damaged_records_are_read_or_refused(export, tool):
    rng = random.Random(0)
    n_refused = 0
    for _ in range(60):
        try:
            read(export(damaged(WRITERS[tool](*TEXTS[0]), rng)))
        except InputError:
            n_refused += 1
    assert 0 < n_refused < 60


def test_a_type_is_the_same_with_separate_accents(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(json.dumps({"text": "a b", "label": [[0, 1, "CAF\u00c9"], [2, 3, "CAFE\u0301"]]}), "utf-8")
    (example,) = read_examples(path, "utf-8", Events())
    assert [span.type for span in checked_spans(example, Events())] == ["CAF\u00c9"] * 2
