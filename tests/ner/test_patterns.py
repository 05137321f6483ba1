"""The grammar's compiler and kernel, the English grammar, and how its matches join a model's names."""

import random
import re

import numpy as np
import pytest

from crftag.containers.spans import Spans
from crftag.containers.strings import Text, pack
from crftag.features.folding import folded
from crftag.kernels.text.grammar import LONGEST_MATCH, outline
from crftag.ner.names import PATTERN_TYPES
from crftag.ner.patterns import Patterns, Scored, combined, english_patterns
from crftag.ner.shapes import BANDS
from crftag.ner.tokenizer import END_OF_FILE, tokenize

pytestmark = pytest.mark.bounds_checked

CASES = [
    "Jim bought 300 shares of Acme Corp. in [2006 DATE].",
    "On [Monday, March 3, 1997 DATE], [3 March DATE], the [22nd of May 2001 DATE] or [Aug. 22 DATE]",
    "LONDON [1996-08-22 DATE], [22/08/96 DATE], [22.08.1996 DATE], [1995/96 DATE] and [26-FEB-1987 DATE]",
    "[Yesterday DATE], [last week DATE], [two years ago DATE], [earlier this month DATE] and [next Friday DATE]",
    "in the [1990s DATE], the [mid-1980s DATE], [early 2003 DATE], the [19th century DATE] and [44 BC DATE]",
    "the [third quarter of 1991 DATE], [fiscal 1989 DATE], in [May DATE] and in [1492 DATE]",
    "May I march? They may. It took three years, 2000 people or 1500 cars. A 6-4 win at Euro 2004.",
    "at [1430 GMT TIME], [0900 GMT TIME], [10:30 a.m. EST TIME], [5pm TIME], [noon TIME] or at [17:45 TIME]",
    "[last night TIME] and [Tuesday DATE] [morning TIME], in a time of 3:45.12",
    "[$5 MONEY], [US$1.2 billion MONEY], [£3.5m MONEY], [€20bn MONEY], [Rs 500 crore MONEY] and [&pound;7 MONEY]",
    "[1.5 mln dlrs MONEY], [12 cts MONEY], [five million Swiss francs MONEY], [50p MONEY] and [2000 yen MONEY]",
    "about [$10 to $12 million MONEY], [USD 40 MONEY], [DM300 MONEY]; he weighs 200 pounds; the dollar fell",
    "[3 pct PERCENT], [4.5% PERCENT], [ten per cent PERCENT], [7-1/2 pct PERCENT], [5 to 7 percent PERCENT], 2 points",
    "PROFIT ROSE [5 PCT PERCENT] TO [3 MLN DLRS MONEY] IN [JUNE DATE], on [friday DATE]",
    "Write to [a.b+c@x.co.uk EMAIL], not @bob or a@b; [https://a.org/x?y=1 URL] or [www.b.org URL], not c.com.",
    "Call [(212) 555-0199 PHONE], [1-800-555-0199 PHONE] or [+44 20 7946 0958 PHONE], not 555 1234 or + 3 4.",
]  # fmt: skip


@pytest.mark.parametrize("marked", CASES)
def test_english(marked):
    entity = r"\[([^]]+) ([A-Z]+)\]"
    text = re.sub(entity, r"\1", marked)
    starts, ends, sentence_starts, *_ = tokenize(text + END_OF_FILE)
    spans, _ = english_patterns().find(
        folded(Text(text).cut(starts, ends)), np.arange(len(starts), dtype=np.int32), sentence_starts
    )
    found = [(text[starts[first] : ends[stop - 1]], PATTERN_TYPES[kind]) for first, stop, kind in zip(*spans)]
    assert found == re.findall(entity, marked)


def random_pattern(rng, depth):
    """In the grammar's notation, and as a regular expression over letters."""
    if depth == 0:
        letters = rng.sample("abc", rng.choice([1, 2]))
        return "{" + " ".join(letters) + "}", f"[{''.join(letters)}]"
    (a, x), (b, y) = random_pattern(rng, depth - 1), random_pattern(rng, rng.randrange(depth))
    form = rng.choice(["({} {})", "({} | {})", "({} {}?)", "({}? {})", "({} {}+)"])
    return form.format(a, b), form.replace(" ", "").format(x, y)


@pytest.mark.parametrize("seed", range(30))
def test_matches_equal_those_of_regular_expressions(seed):
    rng = random.Random(seed)
    rules = [(rng.choice(["", "a"]), *random_pattern(rng, 3)) for _ in PATTERN_TYPES]
    lines = [f"{name} 1 {'a >> ' if cue else ''}{rule}" for name, (cue, rule, _) in zip(PATTERN_TYPES, rules)]
    text = "".join(rng.choices("aabbccx", k=60))
    expected = []
    start = 0
    while start < len(text):
        fits = [
            (start, stop, number)
            for stop in range(min(start + LONGEST_MATCH, len(text)), start, -1)
            for number, (cue, _, twin) in enumerate(rules)
            if text[:start].endswith(cue) and re.fullmatch(twin, text[start:stop])
        ]
        expected += fits[:1]
        start = fits[0][1] if fits else start + 1
    spans, _ = Patterns("\n".join(lines)).find(
        pack(list(text)), np.arange(len(text), dtype=np.int32), np.array([0, len(text)])
    )
    assert list(zip(*spans)) == expected


def test_outlines():
    words = pack(["1996-08-22", "x7.45", "0930", "123456789012345678901234567890", "é"])
    out = np.zeros_like(words.data)
    outline(words, BANDS, out)
    assert out.tobytes().rstrip(b"\0").decode() == "1900-01-13" + "x1.32" + "0100" + "9" * 30 + "é"


def scored(*entities):
    starts, stops, types, confidences = map(np.array, zip(*entities))
    return Scored(Spans(starts, stops, types), confidences)


def test_a_longer_name_beats_a_match_and_a_longer_match_beats_a_name():
    names = scored((0, 2, 0, 0.3), (3, 4, 0, 0.99), (7, 8, 0, 0.9), (9, 10, 0, 0.6), (12, 14, 0, 0.5))
    matches = scored(
        (0, 1, 1, 0.95), (3, 6, 1, 0.7), (7, 8, 1, 0.85), (9, 10, 1, 0.85), (11, 13, 1, 0.9), (14, 15, 1, 1)
    )
    kept = [(0, 2, 0), (3, 6, 1), (7, 8, 0), (9, 10, 1), (12, 14, 0), (14, 15, 1)]
    assert list(zip(*combined(names, matches).spans)) == kept
