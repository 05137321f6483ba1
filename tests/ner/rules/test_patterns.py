"""The linear-time matcher, against Python's own."""

import random
import re
from itertools import pairwise

import pytest

from crftag.ner.phrases import no_matches
from crftag.ner.rules.patterns import Pattern, Patterns
from crftag.ner.tokenizer import END_OF_FILE, tokenize

ATOMS = ["a", "b", "1", " ", "-", ".", r"\d", r"\w", r"\s", "[ab]", "[^a]", r"[\]a-]", "É", r"\x61", "{"]
COUNTS = ["", "", "", "", "?", "*", "+", "{2}", "{0}", "{,2}", "{1,3}", "{2,}"]


def expression(rng, depth=2):
    def item():
        if depth and rng.random() < 0.3:
            return rng.choice(["(", "(?:"]) + expression(rng, depth - 1) + ")" + rng.choice(["", "?", "+", "{1,2}"])
        return rng.choice(ATOMS) + rng.choice(COUNTS)

    return "|".join("".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 2)))


def longest(patterns, text):
    text += "\n" + END_OF_FILE
    sentences = tokenize(text)
    found = no_matches(len(sentences.starts))
    Patterns(dict(enumerate(patterns))).match(text, sentences, found)
    return sentences, list(zip(found.stops.tolist(), found.rules.tolist()))


@pytest.mark.bounds_checked
@pytest.mark.parametrize("seed", range(60))
def test_the_longest_match_at_each_token(seed):
    rng = random.Random(seed)
    sources = [expression(rng, depth=1) + "|b" for _ in range(3)]
    any_case = seed % 2 == 0
    text = "\n\n".join("".join(rng.choices("aaabA11  -é]", k=9)) for _ in range(12))
    (starts, ends, sentence_starts, *_), found = longest([Pattern(source, any_case) for source in sources], text)
    for first, last in pairwise(sentence_starts):
        for token in range(first, last):
            matches = [
                (stop, rule)
                for stop in range(token + 1, last + 1)
                for rule, source in enumerate(sources)
                if re.fullmatch(source, text[starts[token] : ends[stop - 1]], re.I if any_case else 0)
            ]
            assert found[token] == max(matches, default=(0, -1)), (sources, text)


def test_patterns_that_would_stall_a_backtracking_engine():
    _, found = longest([Pattern("(a+)+b"), Pattern("b(a|a| )*"), Pattern("(.*)*x")], "a" * 500 + " a" * 50_000)
    assert set(found) == {(0, -1)}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("(a", "not valid"),
        ("[[:alpha:]]", "not valid"),
        ("(" * 5000 + ")" * 5000, "not valid"),
        ("^a", "anchor"),
        (r"a\bb", "anchor"),
        ("a(?=b)", "look-around"),
        (r"(a)\1", "back-reference"),
        ("a+?", "lazy"),
        ("a{5000}", "steps"),
        ("((){9999}){9999}", "steps"),
        ("()", "no character"),
    ],
    ids=range(11),
)
def test_refusals(source, message):
    with pytest.raises(ValueError, match=message):
        Pattern(source)


def test_what_is_allowed_at_the_edges():
    assert longest([Pattern(r"(?i)\bab\d{1,500}\b")], "AB12")[1] == [(1, 0)]
