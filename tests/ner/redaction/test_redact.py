"""`crftag redact`. Most tests fix the names with rules, so that they hold for any bundled model."""

import codecs
import csv
import gzip
import io
import json
import random
import re

import pytest

import crftag as library
from crftag.ner.redaction.stand_ins import Name, StandIns
from tests.conftest import ROOT, spawn

ARTICLE = (ROOT / "data" / "article.txt").read_text("utf-8")


@pytest.fixture(scope="module")
def english():
    return library.load()


@pytest.fixture(scope="module")
def after_dear(tmp_path_factory):
    """A model for which the two words after "Dear" are a person, and nothing else is."""
    folder = tmp_path_factory.mktemp("dear")
    (folder / "template").write_text("U0:%x[-1,0]\nU1:%x[-2,0]\nU2:all\n", "utf-8")
    words = [["Dear", "a", "b", "c", "d"], ["e", "f", "Dear", "g", "h"]] * 50
    labels = [["O", "B-PER", "I-PER", "O", "O"], ["O", "O", "O", "B-PER", "I-PER"]] * 50
    words += [[f"w{k}", f"x{k}", f"y{k}"] for k in range(3000)]
    labels += [["O"] * 3] * 3000
    library.train(words, labels, template=folder / "template", gaussian_variance=100, threads=1).save(folder / "m.crf")
    return folder / "m.crf"


@pytest.fixture
def redact(crftag, after_dear):
    return lambda *arguments: crftag("redact", "-m", after_dear, "--types", "PER", "--threshold", 0.5, *arguments)


def test_the_three_stand_ins(english):
    text = "Anna Berg met Tom Hale. Berg left."
    assert english.redact(text) == "[PER] met [PER]. [PER] left."
    assert english.redact(text, mask="*") == "********* met ********. **** left."
    assert english.redact(text, numbered=True) == "[PER-1] met [PER-2]. [PER-1] left."
    assert [english.redact(text) for text in ("", " \n")] == ["", " \n"]
    assert english.redact("Anna Berg left in 2006.", types="DATE") == "Anna Berg left in [DATE]."


def test_it_hides_all_that_ner_finds_and_more_as_the_threshold_falls(english):
    masked = [english.redact(ARTICLE, mask="█", threshold=threshold) for threshold in (1, 0.1, 0.001)]
    hidden = [{at for at, character in enumerate(text) if character == "█"} for text in masked]
    found = {at for entity in english.entities(ARTICLE) for at in range(entity.start, entity.end)}
    assert {at for at in found if not ARTICLE[at].isspace()} <= hidden[0] <= hidden[1] < hidden[2]
    assert all(new in (old, "█") for old, new in zip(ARTICLE, masked[2], strict=True))


@pytest.mark.parametrize(
    ("mention", "redacted"),
    [
        ("Keller", "[PER]"),
        ("KELLER's", "[PER]'s"),
        ("rose keller", "[PER]"),
        ("keller.r@example.org", "[PER]"),
        ("rkeller@example.org", "[PER]"),
        ("Keller-Smith", "[PER]"),
        ("Kellerman", "Kellerman"),
    ],
)
def test_a_name_is_carried_both_ways(after_dear, mention, redacted):
    text = "So {0} came. Dear {1}, hello. So {0} left."
    result = library.load(after_dear).redact(text.format(mention, "Rose Keller"), types=["PER"])
    assert result == text.format(redacted, "[PER]")


def test_an_ordinary_word_is_not_carried(english):
    assert english.redact("I met Will Smith, who said that he will come.") == "I met [PER], who said that he will come."


def test_a_rule_does_not_expose_its_neighbours(english, write):
    text = "We met Professor Anna Maria Berg in town."
    assert english.redact(text, rules=write("Berg\tO")).endswith("[PER] Berg in town.")


def test_a_name_is_carried_over_any_distance_but_not_between_records(redact, write):
    filler = "It was a dull day. " * 40_000
    assert redact(write(f"Keller came. {filler}Dear Rose Keller")).ok() == f"[PER] came. {filler}Dear [PER]"
    records = write("a,b,c\nKeller,Dear Rose Keller,Keller\nKeller,,\n", "a.csv")
    result = redact("-q", "--text-field", "b", "--text-field", "a", records)
    assert result.ok() == "a,b,c\n[PER],Dear [PER],Keller\nKeller,,\n"
    assert result.err == "crftag: left alone, and not searched: the field 'c'\n"


def test_rules_have_the_last_word(redact, write):
    rules = write("Keller Street\tO\nzed ozz\tPER\n", "rules.tsv")
    text = write("Dear Rose Keller, of Keller Street. Zed Ozz came, and Ozz left.")
    assert redact("--rules", rules, text).ok() == "Dear [PER], of Keller Street. [PER] came, and [PER] left."


def test_layout_within_a_name_stays(redact, write):
    path = write("it was getting late when I wrote Dear Rose \r\n keller again")
    assert redact("--numbered", path).ok().endswith("Dear [PER-1] \r\n [PER-1] again")
    assert redact("--mask", "x", path).ok().endswith("Dear xxxx \r\n xxxxxx again")


def test_numbers():
    stand_ins = StandIns(numbered=True)

    def tags(*texts):
        return " ".join(stand_ins.tags([Name(text, "PER") for text in texts]))

    assert (
        tags("Berg", "Tom Hale", "Anna  BERG", "Ann Hale", "Hale", "Tom")
        == "[PER-1] [PER-2] [PER-1] [PER-3] [PER-4] [PER-2]"
    )
    assert tags("Ann Hale", "Anna Berg", "Ed") == "[PER-3] [PER-1] [PER-5]"


@pytest.mark.parametrize(
    ("mark", "codec", "encoding"),
    [
        (b"", "utf-8", "utf-8-sig"),
        (codecs.BOM_UTF8, "utf-8", "utf-8"),
        (codecs.BOM_UTF8, "utf-8", "utf-8-sig"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "utf-16"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "utf-16"),
        (b"", "cp1252", "cp1252"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--text-field", "b"]])
def test_no_other_byte_changes(redact, write, tmp_path, mark, codec, encoding, options):
    text = 'a;b\r\n\r\né;"so ""x"" Dear {}, €\x1b"\r1;end'
    path = write(mark + text.format("José Díaz").encode(codec))
    redact("--encoding", encoding, *options, "--output-folder", tmp_path / "out", path).ok()
    assert (tmp_path / "out" / "a.txt").read_bytes() == mark + text.format("[PER]").encode(codec)


@pytest.mark.parametrize("kind", ["ascii json", "json", ",", "\t"])
def test_records_differ_only_in_their_names(redact, write, kind):
    rng = random.Random(0)
    pieces = ["so Dear {0} came", "😀", '"', "\\", "é", "\r\n\r\n", ",", "\u2028", "/"]
    texts = [" ".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(200)]

    def saved(name):
        rows = [["Dear José Díaz", text.format(name), "1.50"] for text in texts]
        if "json" in kind:
            records = [{"a": a, "in": {"n": [{"text": n}], "text": text}} for a, text, n in rows]
            return "".join(f" {json.dumps(record, ensure_ascii='ascii' in kind)}\r\n\n" for record in records)
        out = io.StringIO(newline="")
        csv.writer(out, delimiter=kind).writerows([["a", "in.text", "n"], *rows])
        return out.getvalue()

    assert redact("--text-field", "in.text", write(saved("José Díaz"))).ok() == saved("[PER]")


def test_folders(redact, write, tmp_path):
    write(gzip.compress(b"Dear Tom Hale"), "in/sub/b.txt.gz")
    write(b"Dear Ann Lee \xff", "in/bad.txt")
    write("Dear Ed Ray, Dear Tom Hale", "in/a.txt")
    out = tmp_path / "out"
    assert redact("-q", "--numbered", "--output-folder", out, tmp_path / "in").refused("bad.txt", "--encoding")
    assert sorted(path.name for path in out.rglob("*")) == ["a.txt", "b.txt.gz", "sub"]
    assert gzip.decompress((out / "sub" / "b.txt.gz").read_bytes()) == b"Dear [PER-2]"


def test_nothing_is_written_over(redact, write, tmp_path):
    path = write("Dear Tom Hale")
    other = write("Dear Ed Ray", "other/a.txt")
    assert redact("--output-folder", tmp_path, path).refused("is also an input")
    assert redact("--output-folder", other.parent, path).refused("would be overwritten")
    assert redact("--output-folder", tmp_path / "new", path, other).refused("another output")
    assert redact(path, other).refused("--output-folder")
    assert (path.read_bytes(), other.read_bytes()) == (b"Dear Tom Hale", b"Dear Ed Ray")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--text-field", "txet"], "the others are 'text'"),
        ([], "--text-field"),
        (["--mask", "**"], "one printable character"),
        (["--mask", '"'], "CSV or JSON"),
        (["--mask", "*", "--numbered"], "only one"),
        (["--threshold", "0"], "above 0"),
    ],
)
def test_a_mistake_prints_no_text(redact, write, options, message):
    result = redact(*options, write('{"text": "Dear Tom Hale"}\n'))
    assert result.refused(message) and result.out == ""


def test_stdin(after_dear):
    assert spawn("redact", "-m", after_dear, stdin=b"Dear Tom Hale\r\n").ok() == "Dear [PER]\r\n"


def test_the_api(after_dear, write, tmp_path):
    path = write('{"id": 1, "text": "Dear Tom Hale"}', "a.jsonl")
    done = library.load(after_dear).redact_files(path, tmp_path / "out", text_field="text")
    assert done == ({"PER": 1}, ["id"])
    assert (tmp_path / "out" / "a.jsonl").read_bytes() == b'{"id": 1, "text": "Dear [PER]"}'


def test_the_help_and_the_manual_state_one_miss_rate(crftag):
    help_text = " ".join(crftag("redact", "--help").ok().split())
    rates = re.findall(r"[\d.]+%", help_text)
    assert rates and "not a guarantee" in help_text
    assert all(f"| {rate} |" in (ROOT / "docs" / "redaction.md").read_text("utf-8") for rate in rates)


def test_a_name_of_a_rules_own_type_is_carried(english, write):
    rules = write("Zorblax\tCLIENT", "rules.tsv")
    redacted = english.redact("Zorblax paid. ZORBLAX and zorblax@x.org left.", rules=rules, types="CLIENT")
    assert redacted == "[CLIENT] paid. [CLIENT] and [CLIENT] left."


@pytest.mark.parametrize("address", ["annaberg@x.org", "@annaberg", "ajberg@x.org", "bergaj@x.org"])
def test_a_name_is_carried_into_a_longer_address(after_dear, address):
    text = f"Dear Anna Berg , write to {address} or info@x.org"
    redacted = library.load(after_dear).redact(text, types="PER", threshold=0.5)
    assert redacted == "Dear [PER] , write to [PER] or info@x.org"


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ('{"u": {"b": "Dear A B", "b": "x"}}', ["u.b"], "twice"),
        ('{"u": {"b": "Dear A B"}, "u": {"b": "x"}}', ["u.b"], "twice"),
        ('{"t\\u00e9": "Dear A B", "t\\u00e9": "x"}', ["té"], "twice"),
        ("id,note\n1,Dear A B", ["note", "Note"], "one column"),
    ],
)
def test_a_field_that_is_there_twice_is_refused(english, write, tmp_path, content, fields, message):
    with pytest.raises(library.CrftagError, match=message):
        english.redact_files(write(content), tmp_path / "out", text_field=fields, threads=1)


def test_a_key_may_recur_at_another_depth(redact, write):
    path = write('{"b": "y", "u": {"u": 1, "b": "Dear A B"}}\n{"u": 2, "v": {"u": 3}}\n')
    assert '{"b": "y", "u": {"u": 1, "b": "Dear [PER]"}}' in redact("--text-field", "u.b", path).out
