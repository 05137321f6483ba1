"""Whole runs on raw text: its known faults, the types that the grammar adds, and the choice of types."""

import json
import re

import pytest

from crftag import CrftagError, load, train
from tests.conftest import ROOT

FAULTS = ROOT / "tests" / "fixtures" / "faults"
NAMES = ["PER", "ORG", "LOC"]
JIM = "Jim bought 300 shares of Acme Corp. in 2006."
MORE_CASES = {
    "invisible characters": "He flew from [Ber\u200blin LOC] to \u200e[Lon\u00addon LOC]\u200f.",
    "ligatures": "She lives in [Sheﬃeld LOC] and works in [ＬＯＮＤＯＮ LOC].",
    "look-alike apostrophes": "We heard [Merkel PER]´s speech in [Berlin LOC].",
    "hyphens at line ends": "He moved to [Aus-\r\ntralia LOC] from a [London LOC]-\nbased firm.",
    "one name a line": "Guests\n[John Smith PER]\n[Mary Jones PER]\n[David Brown PER]",
    "cells": "| [John Smith PER] | [Paris LOC] | [France LOC] |\n",
    "no space after a period": "They met in [Germany LOC].He left.",
    "footnote marks": "It began in [Brazil LOC].12 It spread to [Peru LOC].² Then it ended.",
    "hyphenated pairs and prefixes": "The [India LOC]-[Pakistan LOC] border saw anti-[China LOC] protests.",
    "character references": "<li>We met [Ren&eacute; Dupont PER] in [S&#227;o Paulo LOC].</li>",
    "wrapped names": "The prize was given last to [John\nSmith PER], who lives in [New\nYork LOC].",
    "capitals": "THE TALKS WERE LED BY [JOHN SMITH PER] IN [PARIS LOC].",
    "headlines": "Profits Fall Sharply At Big Miner\n[Halden Mining Corp ORG] said that profits fell.",
    "short forms": "[Brantex Holdings Inc. ORG] made an offer. Investors like [Brantex ORG].",
}


def cases():
    yield from map(json.loads, (FAULTS / "text.jsonl").read_text("utf-8").splitlines())
    entity = r"\[([^]]+) ([A-Z]+)\]"
    for kind, marked in MORE_CASES.items():
        yield {"kind": kind, "text": re.sub(entity, r"\1", marked), "entities": re.findall(entity, marked)}


def pairs(entities):
    return [(entity.text, entity.label) for entity in entities]


@pytest.mark.parametrize("case", list(cases()), ids=lambda case: case["kind"])
def test_faults(case, tmp_path):
    if "train" in case:
        train(FAULTS / case["train"], format="conll", features="ner", threads=1).save(tmp_path / "model")
        found = pairs(load(tmp_path / "model").entities(case["text"]))
    else:
        found = pairs(load().entities(case["text"], types=NAMES))
    if "includes" in case:
        expected = list(map(tuple, case["includes"]))
        assert [pair for pair in found if pair in expected] == expected
    else:
        assert found == list(map(tuple, case["entities"]))


def test_names_and_matches_do_not_overlap():
    text = "Ms. May Chen told the Sunday Times on Sunday that Euro 96 cost US$5 million in May."
    found = pairs(load().entities(text))
    assert [pair for pair in found if pair[1] not in NAMES] == [
        ("Sunday", "DATE"),
        ("US$5 million", "MONEY"),
        ("May", "DATE"),
    ]
    assert ("US", "LOC") not in found


def test_types_choose_in_every_output(crftag, tmp_path):
    path = tmp_path / "text"
    path.write_bytes(JIM.encode())
    chosen = ("ner", "--types", "ORG", "--types", "DATE,LOC", path, "--output")
    assert [json.loads(line)["text"] for line in crftag(*chosen, "jsonl").ok().splitlines()] == ["Acme Corp.", "2006"]
    assert crftag(*chosen, "text").ok() == "Jim bought 300 shares of [Acme Corp. ORG] in [2006 DATE].\n"
    assert re.findall(r"\t\w-(\w+)", crftag(*chosen, "conll").ok()) == ["ORG", "ORG", "DATE"]
    assert "PER" not in crftag(*chosen, "html").ok()
    assert crftag("ner", "--types", "PER,PERSON", path).refused("--types", "PERSON", "MONEY")


@pytest.mark.parametrize("types", [[], "", ["per"], 3, [None]])
def test_unknown_types_are_refused(types):
    with pytest.raises(CrftagError, match="choose from"):
        load().entities("", types=types)


def test_only_the_bundled_model_and_its_heirs_have_the_grammar(tmp_path):
    words = [JIM.replace("2006.", "2006 .").split()]
    labels = [["S-PER", "O", "O", "O", "O", "B-ORG", "E-ORG", "O", "O", "O"]]
    own = train(words, labels, features="ner", threads=1)
    assert pairs(own.entities(JIM, types="PER")) == [("Jim", "PER")]
    with pytest.raises(CrftagError, match="DATE"):
        own.entities(JIM, types=["DATE"])
    train(words, labels, init=load(), iterations=1, threads=1).save(tmp_path / "heir")
    assert pairs(load(tmp_path / "heir").entities(JIM, types=["DATE"])) == [("2006", "DATE")]


def test_a_broken_word_is_one_row_of_columns(crftag, tmp_path):
    (tmp_path / "text").write_bytes(b"Margaret Wil-\r\n son left")
    assert crftag("ner", "--output", "conll", tmp_path / "text").ok().split()[::2] == ["Margaret", "Wilson", "left"]


def test_the_file_being_written_is_not_read(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"Anna Berg left.")
    with (
        (tmp_path / "out.txt").open("wb") as file,
        pytest.raises(CrftagError, match="both an input and"),
    ):
        load().write_entities(tmp_path, file)
