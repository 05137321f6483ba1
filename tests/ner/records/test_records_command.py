"""`crftag ner` on records, and its outputs for spreadsheets and annotation tools."""

import csv
import gzip
import io
import json
import os
import random
import subprocess
import sys

import pytest

import crftag as library
from crftag.ner.cells import cell
from tests.conftest import COMMAND, ROOT, spawn

TEXTS = [
    "😀 We met José Martínez in Madrid.\r\nAnna Berg flew to Oslo.",
    "",
    "Nothing happened.",
    'He said "Tom Hale\nis in Oslo", and left Oslo.',
]
ARTICLE = (ROOT / "data" / "article.txt").read_text("utf-8")


def json_lines(texts):
    return "".join(json.dumps({"id": f"r{k}", "text": text}) + "\n" for k, text in enumerate(texts))


def parsed(output):
    return [json.loads(line) for line in output.split("\n") if line]


def table(output):
    return list(csv.DictReader(io.StringIO(output, newline="")))


@pytest.fixture(scope="module")
def english():
    return library.load()


@pytest.fixture
def ner(crftag, write):
    def call(*options, texts=TEXTS):
        return crftag("ner", "--text-field", "text", *options, write(json_lines(texts), "a.jsonl")).ok()

    return call


def test_each_record_is_a_document(ner, english):
    rng = random.Random(0)
    texts = [*TEXTS, *(ARTICLE[start : start + rng.randrange(200)] for start in rng.choices(range(500), k=60))]
    texts.insert(9, ARTICLE * 900)  # Longer than a passage.
    alone = [english.entities(text) for text in texts]
    assert english.entities_batch(texts, threads=2) == alone
    expected = [(f"r{k}", k + 1, e.start, e.end, e.text, e.label) for k, found in enumerate(alone) for e in found]
    members = ("id", "line", "start", "end", "text", "label")
    found = parsed(ner("--id-field", "id", "--threads", 2, texts=texts))
    assert [tuple(map(entity.get, members)) for entity in found] == expected


def test_half_an_emoji(ner):
    (entity,) = parsed(ner(texts=["\ud83d We flew to Oslo."]))
    assert (entity["start"], entity["text"]) == (13, "Oslo")


def test_several_fields_and_a_folder(crftag, write):
    write(gzip.compress(b"id;a;b\n7;We flew to Oslo.;We flew to Paris.\n"), "in/x.csv.gz")
    folder = write('{"id": 8, "a": "", "b": "We flew to Rome."}', "in/y.jsonl").parent
    options = ["--text-field", "a", "--text-field", "b", "--id-field", "id"]
    rows = table(crftag("ner", *options, "--output", "csv", folder).ok())
    assert list(rows[0]) == ["file", "id", "field", "start", "end", "line", "text", "label", "confidence"]
    found = [(row["id"], row["field"], row["text"]) for row in rows]
    assert found == [("7", "a", "Oslo"), ("7", "b", "Paris"), ("8", "b", "Rome")]


def test_a_bad_file_is_skipped(crftag, write):
    result = crftag("ner", "--text-field", "text", write("id\n1\n", "a.csv"), write("text\nWe flew to Oslo.", "b.csv"))
    assert result.refused("a.csv, line 1: has no column 'text'")
    assert [entity["text"] for entity in parsed(result.out)] == ["Oslo"]


def test_an_id_needs_a_text(crftag, write):
    assert crftag("ner", "--id-field", "id", write("a")).refused("--text-field")


def test_json_without_a_field_names_the_option(crftag, write):
    assert crftag("ner", write(json_lines(TEXTS))).refused("is JSON", "--text-field")


@pytest.mark.skipif(sys.platform == "win32", reason="a failure would hang, with no way to time the read out")
def test_a_pipe_is_answered_at_once():
    command = [*COMMAND, "ner", "-q", "--text-field", "text"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for place in ("Oslo", "Paris"):
            process.stdin.write(json_lines([f"We flew to {place}"]).encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["text"] == place


def test_csv_has_what_json_lines_has(ner):
    entities = parsed(ner("--id-field", "id"))
    rows = table(ner("--id-field", "id", "--output", "csv"))
    assert list(rows[0]) == ["id", "start", "end", "line", "text", "label", "confidence"]
    assert [float(row.pop("confidence")) for row in rows] == [entity["confidence"] for entity in entities]
    assert rows == [{name: str(entity[name]) for name in rows[0]} for entity in entities]
    assert ner("--output", "csv", texts=[]) == "file,start,end,line,text,label,confidence\n"


@pytest.mark.parametrize("text", ["=1+1", "+47 22", "-1+1", "@SUM(A1)", "\t=1", " =1", "\r=1", '=A("x,y")'])
def test_a_formula_stays_text(text):
    assert next(csv.reader([cell(text)])) == ["'" + text]


def test_ids_and_names_stay_text(crftag, write):
    options = ["--text-field", "text", "--id-field", "id", "--rules", write("@home\t=X\n"), "--types", "=X"]
    (row,) = table(crftag("ner", *options, "--output", "csv", write("id,text\n=1\x1b,See @home", "a.csv")).ok())
    assert (row["id"], row["text"], row["label"]) == ("'=1\ufffd", "'@home", "'=X")


def test_index(ner, crftag, write):
    rows = [list(row.values()) for row in table(ner("--output", "index", texts=[*TEXTS, "I met Tom Hale today."]))]
    assert rows[:2] == [["Oslo", "LOC", "3", "2"], ["Tom Hale", "PER", "2", "2"]]
    files = [write("We flew to Oslo. " * 40_000), write("We flew to Oslo.", "b.txt")]
    assert crftag("ner", "--output", "index", *files).ok() == "text,label,mentions,documents\nOslo,LOC,40001,2\n"


def test_spans(ner, english):
    tasks = parsed(ner("--id-field", "id", "--output", "spans"))
    assert [(task["id"], task["text"]) for task in tasks] == [(f"r{k}", text) for k, text in enumerate(TEXTS)]
    for task in tasks:
        text, tokens = task["text"], task["tokens"]
        assert task["label"] == [[entity.start, entity.end, entity.label] for entity in english.entities(text)]
        assert task["label"] == [[span["start"], span["end"], span["label"]] for span in task["spans"]]
        assert [token["id"] for token in tokens] == list(range(len(tokens)))
        assert "".join(token["text"] + " " * token["ws"] for token in tokens) == " ".join(text.split())
        for span in task["spans"]:
            assert span["text"] == text[tokens[span["token_start"]]["start"] : tokens[span["token_end"]]["end"]]


def test_label_studio(ner, english):
    for task, text in zip(json.loads(ner("--output", "label-studio")), TEXTS, strict=True):
        (prediction,) = task["predictions"]
        assert task["data"]["text"] == text
        assert [result["value"] for result in prediction["result"]] == [
            {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]}
            for entity in english.entities(text)
        ]
    assert json.loads(ner("--output", "label-studio", texts=[])) == []


@pytest.mark.parametrize("output", ["spans", "label-studio"])
def test_annotations_are_read_back(ner, crftag, write, output):
    draft = write(ner("--output", output), "draft.json")
    model = draft.with_suffix(".crf")
    crftag("train", "-q", "-m", model, "--format", "spans", draft, draft, draft).ok()
    assert ner("-m", model, "--output", "index") == ner("--output", "index")


def test_what_a_text_is_in_a_plain_file(crftag, write):
    path = write("\ufeffOne.\r\nTwo.\r\n\r\nThree.\r\n")

    def texts(*options):
        return sorted((task["meta"]["line"], task["text"]) for task in parsed(crftag("ner", *options, path).ok()))

    assert texts("--output", "spans") == [(1, "One.\r\nTwo.\r\n\r\nThree.\r\n")]
    assert texts("--output", "spans", "--split", "lines") == [(1, "One."), (2, "Two."), (4, "Three.")]
    assert texts("--least-sure", 2) == [(1, "One.\r\nTwo."), (4, "Three.")]


def test_least_sure(ner, english):
    texts = [" ".join(ARTICLE.split()[start : start + 6]).replace(".", "") for start in range(80)]
    texts = [" ".join(filter(str.isalpha, text.split())) for text in texts]
    doubts = {text: sum(1 - max(each.values()) for each in english.marginals(text.split())) for text in texts}
    chosen = [task["text"] for task in parsed(ner("--least-sure", 5, texts=["It is."] * 60_000 + texts * 2))]
    assert chosen == sorted(doubts, key=doubts.get, reverse=True)[:5]


def test_least_sure_needs_whole_texts(crftag, write):
    assert crftag("ner", "--least-sure", 1, "--output", "csv", write("a")).refused("--least-sure", "--output spans")
    assert "only 1" in crftag("ner", "--least-sure", 5, write("One.\nTwo.\n")).err


def test_the_api_writes_the_same(ner, english, tmp_path):
    expected = ner("--id-field", "id", "--output", "csv")
    file = io.BytesIO()
    english.write_entities(tmp_path / "a.jsonl", file, output="csv", text_field="text", id_field="id")
    assert file.getvalue().decode() == expected
    with pytest.raises(library.CrftagError, match="no column"):
        english.write_entities(ROOT / "data" / "notes.csv", file, text_field="text")


def test_plain_text_loads_none_of_this():
    loaded = spawn("ner", stdin=b"Oslo", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "crftag.ner.finder" in loaded
    for name in ("records", "rules", "redaction", "batches", "annotating", "index", "cells", "least_sure"):
        assert f"crftag.ner.{name}" not in loaded
