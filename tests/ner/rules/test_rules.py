"""Rules, from their file to the entities that they fix."""

import gc
import io
import json
import random
import weakref

import numpy as np
import pytest

import crftag as library
from crftag.ner.phrases import Phrases, no_matches


@pytest.fixture(scope="module")
def english():
    return library.load()


@pytest.fixture
def found(english, write):
    def call(rules, text, tagger=english, **options):
        return [(e.text, e.label) for e in tagger.entities(text, rules=write(rules, "rules.tsv"), **options)]

    return call


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        ("blue sky\tORG", "I work at Blue\nSky now.", [("Blue\nSky", "ORG")]),
        ("Sky\tORG", "the sky is blue", []),
        ("Oslo\tO", "We flew to Oslo.", []),
        ("oslo\tO", "We flew to Oslo.", [("Oslo", "LOC")]),
        ("Oslo\tSHIP", "We flew to Oslo.", [("Oslo", "SHIP")]),
        ("Acme Corp\tX\nvitamin c\tY", "Acme Corp. sells vitamin C.", [("Acme Corp.", "X"), ("vitamin C.", "Y")]),
        ("joe's café\tX", "eat at joe’s cafe\u0301 now", [("joe’s cafe\u0301", "X")]),
        ("a b\tX\nb c d\tY\na b c\tZ", "so a b c d", [("a b c", "Z")]),
        ("/[a-z]\\d/\tX\nb2\tO\n/c\\d/i\tY", "a1 b2 c3 a11", [("a1", "X"), ("c3", "Y")]),
        ("2006\tO", "It was in 2006.", []),
        ("red\tORG\ngreen\tORG", "so red green won", [("red", "ORG"), ("green", "ORG")]),
        ('\ufeffphrase\ttype\r\n# note\r\n\r\n"#tag"\t"X"\t\r\n', "a phrase, #tag", [("#tag", "X")]),
        ("motown\tLABEL\nstax\tLABEL", "Motown and Stax", [("Motown", "LABEL"), ("Stax", "LABEL")]),
        ("TEXT\tLABEL\nstax\tlabel", "so TEXT and stax", [("stax", "label")]),
        ("# red\tX\n# /\\d+/\tX\ngreen\tY", "so # red green", [("green", "Y")]),
    ],
)
def test_matches(found, rules, text, expected):
    assert found(rules, text) == expected


def test_rules_are_freed_after_use(english, write):
    rules = library.Rules(write("Acme\tORG"))
    english.entities("Acme", rules=rules)
    reference = weakref.ref(rules)
    del rules
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(("word", "type_name"), [("Berg", "O"), ("Berg", "ORG"), ("Anna", "TITLE"), ("Maria", "PER")])
def test_neighbours_take_the_best_path_that_obeys(write, word, type_name):
    data = [["Anna", "Maria", "Berg", "sang"], ["Berg", "met", "Anna"], ["Berg", "Ltd", "met", "Maria", "Berg"]]
    labels = ["B-PER I-PER I-PER O", "B-ORG O B-PER", "B-ORG I-ORG O B-PER I-PER"]
    tagger = library.train(data, map(str.split, labels), features="ner", vectors="none", threads=1)
    at = data[0].index(word)
    pin = f"B-{type_name}" if type_name in ("PER", "ORG") else "O"
    paths = [path.labels for path in tagger.n_best(data[0], 1000)]
    best = next(path for path in paths if path[at] == pin and not path[at + 1].startswith("I"))
    file = io.BytesIO()
    tagger.write_entities(write("Anna Maria Berg sang"), file, output="conll", rules=write(f"{word}\t{type_name}", "r"))
    best[at] = "O" if type_name == "O" else f"B-{type_name}"
    assert file.getvalue().decode().split()[1::2] == best


@pytest.mark.parametrize("labels", ["B-X I-X O", "I-X I-X O", "B-X E-X O", "X X O"])
@pytest.mark.parametrize("bioes", [None, False])
def test_any_scheme_keeps_the_exact_span(found, labels, bioes):
    words = [["Ann", "Lee", "sang"], ["Tom", "Ray", "left"]] * 3
    tagger = library.train(words, [labels.split()] * 6, features="ner", vectors="none", bioes=bioes, threads=1)
    assert ("Ann", "X") in found("Ann\tX", "Ann Lee sang", tagger)
    assert found("sang\tX\nsang it all\tX", "Ann Lee sang it all", tagger) == [("Ann Lee", "X"), ("sang it all", "X")]


def test_every_output_and_types(crftag, write):
    options = ["ner", "--rules", write("big ferry\tSHIP\nhome\tLOC\n", "rules.tsv"), write("A big ferry came home")]
    assert crftag(*options, "--output", "conll").ok().split()[1::2] == ["O", "B-SHIP", "E-SHIP", "O", "S-LOC"]
    assert crftag(*options, "--output", "text").ok() == "A [big ferry SHIP] came [home LOC]\n"
    entity = json.loads(crftag(*options, "--types", "SHIP", "--min-confidence", 1).ok())
    assert (entity["text"], entity["confidence"]) == ("big ferry", 1)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("Oslo LOC", "line 1: is not a rule"),
        ("a\tX\n\tX", "line 2: is not a rule"),
        ("LOC\tOslo", "put the phrase first"),
        ("# none", "has no rules"),
        ("Oslo\tloc", "LOC in another case"),
        ("Oslo\tB-LOC", "a token's label"),
        ("INV-\\d+\tX", "between slashes"),
        ("/(a/\tX", "line 1: the pattern is not valid"),
        ("a " * 40 + "\tX", "more than 32 tokens"),
    ],
)
def test_refusals(crftag, write, rules, message):
    assert crftag("ner", "--rules", write(rules, "rules.tsv"), write("Oslo")).refused("rules.tsv", message)


def test_phrases_that_cannot_win_are_named(found):
    with pytest.warns(library.CrftagWarning, match="line 1: 'a b' has another type"):
        assert found("a b\tX\na  b\tY", "a b") == [("a b", "Y")]
    with pytest.warns(library.CrftagWarning, match="line 2: 'Yahoo! Japan' is not read as part of one sentence"):
        found("a\tX\nYahoo! Japan\tX", "a")


@pytest.mark.parametrize("seed", range(10))
def test_phrases_against_a_dict(seed):
    rng = random.Random(seed)
    phrases = [tuple(rng.choices(range(3), k=rng.randint(1, 4))) for _ in range(20)]
    entries = {phrase: entry for entry, phrase in enumerate(phrases)}
    bounds = np.cumsum([0, *map(len, phrases)])
    tree = Phrases(np.concatenate(phrases).astype(np.int32), bounds[:-1], bounds[1:], np.arange(20, dtype=np.int32))
    words = rng.choices(range(-1, 4), k=60)
    longest = no_matches(60)
    tree.match(np.array(words, np.int32), np.array([0, 30, 60]), longest)
    for start in range(60):
        stops = range(start + 1, (30 if start < 30 else 60) + 1)
        matches = [(stop, entries[phrase]) for stop in stops if (phrase := tuple(words[start:stop])) in entries]
        assert (longest.stops[start], longest.rules[start]) == max(matches, default=(0, -1))
