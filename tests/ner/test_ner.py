"""`crftag ner` and `Finder`."""

import gzip
import json
import os
import pickle
import random
import re
import runpy
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from crftag.cli.main import run
from crftag.formats.source import CHUNK
from crftag.ner.documents import read_documents
from crftag.ner.finder import Finder, bundled_model
from crftag.ner.output import EntityPrinter, EntityStyle
from crftag.ner.passages import make_passages, with_lead_ins
from crftag.prediction.pipeline import Pipeline
from crftag.store.files import BUNDLED
from tests.conftest import COMMAND, ROOT, linux_only

JIM = "Jim bought 300 shares of Acme Corp. in 2006."
ARTICLE = ROOT / "data" / "article.txt"


@pytest.fixture(scope="module")
def roles_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "roles.crf"
    options = ["--format", "conll", "--features", "ner", "--default-label", "nil"]
    assert run(["train", "-q", "-m", str(path), *options, str(ROOT / "data" / "roles.conll")]) == 0
    return path


def parsed(output):
    return [json.loads(line) for line in output.splitlines()]


def pairs(output):
    return [(entity["text"], entity["label"]) for entity in parsed(output)]


def test_bundled_model(crftag, write):
    jim, acme, year = parsed(crftag("ner", path := write(JIM)).ok())
    assert 0.5 < jim.pop("confidence") <= 1
    assert jim == {"file": str(path), "start": 0, "end": 3, "line": 1, "text": "Jim", "label": "PER"}
    assert (acme["text"], acme["label"]) == ("Acme Corp.", "ORG")
    assert (year["text"], year["label"]) == ("2006", "DATE")
    assert BUNDLED.stat().st_size <= 16_000_000


def test_plain_labels(crftag, write, roles_model):
    found = pairs(crftag("ner", "-m", roles_model, write(JIM)).ok())
    assert found == [("Jim", "person"), ("Acme Corp.", "org"), ("2006", "time")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("seed", range(4))
def test_offsets_index_the_decoded_file(crftag, write, seed, encoding):
    rng, spaces = random.Random(seed), [" ", " ", "\u00a0", "\r\n", "\n", "\r", "\u2028", " \x9b", " 👩\u200d💻 "]
    words = (ARTICLE.read_text("utf-8") + 'Ms. Rene\u0301e "Zoë" O\\Hara went to Sa\u0303o Paulo.').split()
    text = "\ufeff" + "".join(word + rng.choice(spaces) for word in words)
    output = crftag("ner", "--encoding", encoding, write(text, encoding=encoding)).ok()
    entities = parsed(output)
    assert len(entities) > 10 and "\x9b" not in output
    for entity, twin in zip(entities, Finder(Pipeline(bundled_model())).find(text), strict=True):
        assert text[entity["start"] : entity["end"]] == entity["text"]
        assert entity["line"] == len(re.split(r"\r\n?|\n", text[: entity["start"]]))
        assert tuple(entity.values())[1:] == (*twin[:-1], pytest.approx(twin.confidence, rel=1e-5))


def test_raw_tokenised_and_column_forms_get_the_same_labels(crftag, write):
    columns = crftag("ner", "--output", "conll", ARTICLE).ok()
    sentences = [[row.split("\t")[0] for row in block.split("\n")] for block in columns.strip().split("\n\n")]
    spaced = write("\n".join(map(" ".join, sentences)))
    assert crftag("ner", "--output", "conll", "--split", "tokens", spaced).ok() == columns
    tagged = crftag("tag", "-m", BUNDLED, write("\n\n".join(map("\n".join, sentences)))).ok()
    names = crftag("ner", "--output", "conll", "--types", "PER,ORG,LOC", ARTICLE).ok()
    assert re.findall(r"(\S+)$", tagged, re.MULTILINE) == names.split()[1::2]


def test_columns_can_be_trained_on(crftag, write, tmp_path):
    texts = [ARTICLE, write("# 1 is #Paris, #Oslo or #Rome.\n\n# x"), write("", "empty.txt")]
    columns = crftag("ner", "--output", "conll", *texts).ok()
    assert columns.count("-DOCSTART-\tO\n\n") == 3
    crftag("train", "-q", "-m", tmp_path / "m", "--format", "conll", "--features", "ner", write(columns, "c")).ok()
    assert crftag("ner", "-m", tmp_path / "m", "--output", "conll", *texts).ok() == columns


def test_characters(crftag, write, tmp_path):
    columns = write("我 O\n在 O\n北 B-LOC\n京 I-LOC\n住 O\n\n" * 3, "train")
    crftag("train", "-q", "-m", tmp_path / "m", "--format", "conll", "--features", "ner", columns).ok()
    (entity,) = parsed(crftag("ner", "-m", tmp_path / "m", "--split", "characters", write("住\n我在北京住")).ok())
    assert tuple(entity.values())[1:-1] == (4, 6, 2, "北京", "LOC")


def test_min_confidence_drops_entities_from_every_output(crftag):
    entities = parsed(crftag("ner", ARTICLE).ok())
    low, high = sorted({entity["confidence"] for entity in entities})[2:4]
    filtered = ("ner", "--min-confidence", (low + high) / 2, ARTICLE)
    kept = [entity for entity in entities if entity["confidence"] > low]
    assert parsed(crftag(*filtered).ok()) == kept
    assert len(re.findall(r"\t[BS]-", crftag(*filtered, "--output", "conll").ok())) == len(kept)
    assert crftag(*filtered, "--output", "text").ok().count("[") == len(kept)
    assert crftag("ner", "--min-confidence", "nan", ARTICLE).refused("from 0 to 1")


@pytest.mark.parametrize("output", ["jsonl", "text", "conll", "html"])
def test_output_does_not_depend_on_cuts(write, output):
    paths = [write(ARTICLE.read_bytes().replace(b"\n", b"\r\n")), write("", "b"), write("\n\nIn Paris", "c"), ARTICLE]
    printer = EntityPrinter(*pickle.loads(pickle.dumps((bundled_model(), EntityStyle(output, headings=True)))))

    def printed(size):
        recipe = bundled_model().recipe
        cut = make_passages(read_documents(paths, chunk_size=size), size=size, rules=recipe.token_rules)
        passages = with_lead_ins(cut, recipe.lead_in_tokens, recipe.token_rules)
        return b"".join(printer(pickle.loads(pickle.dumps(passage))).output for passage in passages)

    assert printed(1) == printed(100) == printed(CHUNK)


def test_a_long_line_on_several_threads(crftag, write):
    copies = 3 * CHUNK // len(JIM)
    path = write((JIM + " ") * copies)
    output = crftag("ner", "--threads", 3, path).ok()
    assert output == crftag("ner", "--threads", 1, path).ok()
    assert [entity["start"] for entity in parsed(output)[::3]] == [k * (len(JIM) + 1) for k in range(copies)]


def test_folders(crftag, write, tmp_path):
    for name in ["b.txt", "a/z.TXT", "a/deep/y.txt", "c.md", "a.txt/x.txt"]:
        write("He lives in Paris", name)
    write(gzip.compress(b"He lives in Paris"), "d.gz")

    def files(*options):
        return [
            Path(entity["file"]).relative_to(tmp_path).as_posix()
            for entity in parsed(crftag("ner", *options, tmp_path).ok())
        ]

    assert files() == ["a/deep/y.txt", "a/z.TXT", "a.txt/x.txt", "b.txt"]
    assert files("--glob", "**/*.md") == ["c.md"]
    assert files("--glob", "deep/*") == ["a/deep/y.txt"]
    assert files("--glob", "*.gz") == ["d.gz"]
    assert crftag("ner", "--glob", "*.rst", tmp_path).refused("--glob")


def test_unreadable_files_are_named_and_skipped(crftag, write, tmp_path):
    bad = [write(b"In Paris.\r\n\xe9t\xe9", "latin"), tmp_path / "missing", write(JIM, "wide", "utf-16-le")]
    result = crftag("ner", ARTICLE, *bad, good := write(JIM))
    assert result.status == 1 and result.out == crftag("ner", ARTICLE, good).ok()
    for line, path, cause in zip(result.err.splitlines(), bad, ["line 2", "cannot read", "--encoding"], strict=True):
        assert str(path) in line and cause in line
    assert crftag("ner", "--encoding", "nope", good).refused("--encoding")


def test_a_model_that_needs_more_than_words_is_refused(crftag, clean_model):
    assert crftag("ner", "-m", clean_model, ARTICLE).refused(str(clean_model), "--features")


def test_text_output_passes_no_control_sequence(crftag, write):
    path = write(f"\ufeff{JIM}\r\n\x1b]0;x\x07\x9b2J\rok")
    expected = "[Jim PER] bought 300 shares of [Acme Corp. ORG] in [2006 DATE].\n\ufffd]0;x\ufffd\ufffd2J\nok\n"
    assert crftag("ner", "--output", "text", "--min-confidence", 0.5, path).ok() == expected


@linux_only
def test_file_names_stay_text(crftag, write):
    path = write(JIM)
    assert "<h2>" in (page := crftag("ner", "--output", "html", write(JIM, "<img src=x>.txt")).ok())
    assert "&lt;img src=x>.txt" in page and "<img" not in page
    assert crftag("ner", write(b"\xff", "\x1b[2J")).refused("\\x1b[2J")
    named = write("", os.fsdecode(b"\x1b[2J\xff.txt"))
    assert f"==> {named.parent}/\ufffd[2J\\udcff.txt <==\n" in crftag("ner", "--output", "text", path, named).ok()


def test_the_page_keeps_text_as_text(crftag, write):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    attack = '<script>alert("x")</script> &amp; {text}'
    parser.feed(crftag("ner", "--output", "html", write(f"{JIM} {attack}", "&amp;.txt")).ok())
    assert "mark" in tags and not tags & {"script", "img"}
    assert attack in "".join(texts) and "&amp;.txt" in "".join(texts)


def test_stdin_is_answered_before_it_closes():
    with subprocess.Popen([*COMMAND, "ner"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for line in (1, 2):
            process.stdin.write(f"{JIM}\n".encode())
            answer = [json.loads(process.stdout.readline()) for _ in range(3)]
            assert [(entity["file"], entity["line"]) for entity in answer] == [("<stdin>", line)] * 3
    assert process.returncode == 0


def test_the_benchmark_gives_its_peer_the_built_in_features(crftag):
    peer, columns = runpy.run_path(ROOT / "scripts" / "benchmark" / "ner_peers.py"), ROOT / "data" / "roles.conll"
    theirs = [set(token) for rows in peer["paragraphs"](columns) for token in peer["features"](rows.split()[::2])]
    expanded = crftag("features", "--format", "conll", "--features", "ner", columns).ok()
    assert theirs == [set(line.split()[:-1]) for line in expanded.splitlines() if line]
