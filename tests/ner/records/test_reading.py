"""Reading records, against the standard library's writers."""

import csv
import io
import json
import random

import pytest

from crftag.base import limits
from crftag.base.errors import CrftagWarning, InputError
from crftag.formats.source import Chunk
from crftag.ner.documents import Document
from crftag.ner.records.plain import as_lines
from crftag.ner.records.reading import Fields, read_records

PIECES = ["Anna", " ", ",", ";", "\t", '"', "\n", "\r\n", "\r", "é", "😀", "\\", "\u2028", "\x1c", "{", "=1"]


@pytest.fixture
def read(tmp_path):
    def call(content, text=("text",), id=None, name="a.csv", chunk_size=1 << 18):
        (tmp_path / name).write_bytes(content.encode())
        blocks = list(read_records(tmp_path / name, Fields(tuple(text), id), chunk_size=chunk_size))
        assert "".join(line for block in blocks for line in block.lines) == content
        return blocks

    return call


def column(blocks, name="texts"):
    return [item for block in blocks for item in getattr(block.batch, name)]


@pytest.mark.parametrize("kind", [",", ";", "\t", "|", "json"])
@pytest.mark.parametrize("seed", range(6))
def test_any_chunks_give_the_written_records(read, kind, seed):
    rng = random.Random(seed)
    pieces = [piece for piece in PIECES if not piece == kind == "\t"]  # Tabs around a line break read as rows of TSV.
    rows = [[f"r{k}", *("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in "ab")] for k in range(30)]
    header = ["id", "other\nthings", "text"]
    if kind == "json":
        content = "".join(json.dumps(dict(zip(header, row)), ensure_ascii=seed % 2) + "\r\n" for row in rows)
    else:
        out = io.StringIO(newline="")
        csv.writer(out, delimiter=kind, quoting=seed % 2).writerows([header, *rows])
        content = out.getvalue()
    blocks = read("\ufeff" * (seed % 3 == 0) + content, id="id", chunk_size=rng.choice([1, 7, 100, 10_000]))
    assert column(blocks) == [row[2] for row in rows]
    assert column(blocks, "ids") == [row[0] for row in rows]
    for block in blocks:
        for first, text in zip(block.firsts, block.batch.texts):
            record = "".join(block.lines[first:])
            start, end, escapes = block.format.locate(record, 0)
            assert len(escapes.sub("?", record[start:end]) if escapes else record[start:end]) == len(text)


def test_lines_are_where_records_start(read):
    blocks = read('\n id , Text\n1,"a\nb"\n\n,\n2,c,,', id="id")
    assert list(zip(column(blocks, "lines"), column(blocks))) == [(3, "a\nb"), (7, "c")]


def test_a_name_that_is_both_a_key_and_a_path_is_refused(read):
    assert column(read('{"a.b": "key", "a": {"c": "other"}}\n{"a": {"b": "path"}}', ["a.b"])) == ["key", "path"]
    with pytest.raises(InputError, match=r"line 2: has 'x\.a\.b' both"):
        read('\n{"x": {"a.b": "Anna", "a": {"b": "Berg"}}}', ["x.a.b"])


def test_a_pipe_that_pauses_after_a_blank_line_gets_its_answer():
    document = Document("pipe", iter([Chunk("Anna\nBerg\n\n", 11, urgent=True)]))
    assert [(line.text, line.urgent) for line in as_lines(document)] == [("Anna", False), ("Berg", True)]


def test_tsv_without_quoting(read):
    content = 'text\tid\n"Hi" she said\t1\n"never closed\t2\nplain\t3\n5"\t4\n"last\t5\n'
    assert column(read(content, name="a.tsv")) == ['"Hi" she said', '"never closed', "plain", '5"', '"last']


def test_one_column_of_tsv_may_hold_commas(read):
    assert column(read("text\nHale, Tom\n", name="a.tsv")) == ["Hale, Tom"]


def test_nested_and_several_fields(read):
    (block,) = read('{"a": {"b": "x", "c": 1}, "d.e": "y", "id": 7}\n', text=["a.b", "d.e"], id="id")
    assert (block.batch.texts, block.batch.ids, block.batch.fields) == (["x", "y"], [7, 7], ["a.b", "d.e"])
    assert block.other_fields == ["a.c"]
    assert [block.format.locate(block.lines[0], field)[:2] for field in (0, 1)] == [(13, 14), (34, 35)]


def test_records_without_text_are_counted(read):
    with pytest.warns(CrftagWarning, match=r"line 1: has no text in the field 'text' \(3 such of 4 records\)"):
        assert column(read('{}\n{"text": "a"}\n{"text": null}\n{"text": NaN}\n', chunk_size=3)) == ["", "a", "", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,note\n1,a\n", "line 1: has no column 'text', only 'id', 'note'"),
        ("text,text\na,b\n", "two columns named 'text'"),
        ("id,text\n1,Hale, Tom\n", "line 2: has 3 columns where the header has 2"),
        ("id,text\n1,Dear\nAnna Berg\n", "line 3: has 1 columns"),
        ('id,text\n1,a\n2,"open\n3,b\n', "line 3: is not valid CSV"),
        ('{"body": "a"}\n', "has text in the field 'text'.*the others are 'body'"),
        ('{"text": "a"}\n{"text": \n', "line 2: is not one JSON object"),
        ('{"text": "a"} {"text": "b"}\n', "more follows"),
        ('{"text": "a"}\n7\n', "another kind of value"),
        ('[{"text": "a"}]', "jq -c"),
        ('{"text": ["a"]}\n', "holds a list"),
        ('{"text": "Anna", "text": "b"}\n', "twice"),
        ('{"text": ' + "[" * 100_000, "too deep"),
    ],
    ids=range(13),
)
def test_refusals(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("content", ["text\n" + "a" * 5000, 'text\n"' + "a\n" * 5000], ids=["line", "quote"])
def test_an_endless_record_is_refused(read, monkeypatch, content):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    with pytest.raises(InputError, match="line 2"):
        read(content, chunk_size=100)
