"""Tokens and sentences of raw text."""

import random
import re
from itertools import pairwise

import pytest

from crftag.base.errors import InputError, OptionError
from crftag.kernels.text.sentences import LONG_SENTENCE
from crftag.kernels.text.tokenize import LONGEST_TOKEN
from crftag.ner.tokenizer import END_OF_FILE, tokenize


def sentences(text, split="auto", end=END_OF_FILE):
    starts, ends, sentence_starts, *_ = tokenize(text + end, split)
    words = [text[start:stop] for start, stop in zip(starts, ends)]
    return [" ".join(words[first:stop]) for first, stop in pairwise(sentence_starts)]


CASES = {
    "Jim bought 300 shares of Acme Corp. in 2006.": "Jim bought 300 shares of Acme Corp. in 2006 .",
    "Mr. J. K. Smith met Dr.Jones. He left.": "Mr. J. K. Smith met Dr. Jones . | He left .",
    "The U.S. Army left the U.S. It won.": "The U.S. Army left the U.S. | It won .",
    "A Ph.D., e.g. in law, by Elizabeth I. She ruled": "A Ph.D. , e.g. in law , by Elizabeth I . | She ruled",
    "O'Brien's dog can't, WON'T; we’ve dogs' d'état": "O'Brien 's dog ca n't , WO N'T ; we ’ve dogs ' d'état",
    "Acme Inc.'s 'sale'": "Acme Inc. 's ' sale '",
    "See https://a.org/x?y=1, (www.b.org/c). Or me@x.co.uk.":
        "See https://a.org/x?y=1 , ( www.b.org/c ) . | Or me@x.co.uk .",
    "$1,000.50, 3% at 10:30 p.m. on 1/2/03, and/or 3-4.":
        "$ 1,000.50 , 3 % at 10:30 p.m. on 1/2/03 , and / or 3-4 .",
    "“Stop!” he said. “Why?” Yahoo! won... or not…":
        "“ Stop ! ” he said . | “ Why ? ” | Yahoo ! won ... or not …",
    "London-based anti-Castro Jean-Luc, al-Assad, Jong-un":
        "London - based anti - Castro Jean-Luc , al-Assad , Jong-un",
    "AT&T--yes—no @bob #tag #1 the end.Next": "AT&T -- yes — no @bob #tag # 1 the end . | Next",
    "Contents\nAnn Lee\nShe met Bo\nLee. Ann\nLee\nleft.": "Contents | Ann Lee | She met Bo Lee . | Ann Lee left .",
    "I say New\r\nYork\nis\rbig\r\n \r\nTitle\n- one\n- two": "I say New York is big | Title | - one | - two",
    "\ufeffcafe\u0301\u00a0bar\u200bCo\u00adop 👨\u200d👩\u200d👧👍🏽!":
        "cafe\u0301 bar Co\u00adop 👨\u200d👩\u200d👧 👍🏽 !",
    "Привет, мир. А. С. Пушкин": "Привет , мир . | А. С. Пушкин",
    "नमस्ते दुनिया। مرحبا؟ 서울에 갔다.": "नमस्ते दुनिया । | مرحبا ؟ | 서울에 갔다 .",
    "我爱IBM。他说“好！”然后": "我 爱 IBM 。 | 他 说 “ 好 ！ ” | 然 后",
}  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_running_text(text, expected):
    assert " | ".join(sentences(text)) == expected
    lines = expected.split(" | ")
    assert sentences("\n".join(lines), "lines") == sentences("\n".join(lines), "tokens") == lines


def test_other_ways_to_split():
    text = "It's big. Yes\r\n\r\n北京 e\u0301。x"
    assert sentences(text, "lines") == ["It 's big . Yes", "北 京 e\u0301 。 x"]
    assert sentences(text, "tokens") == ["It's big. Yes", "北京 e\u0301。x"]
    assert sentences(text, "characters") == ["I t ' s b i g . Y e s", "北 京 e\u0301 。 x"]


def test_a_sentence_is_whole_as_soon_as_nothing_can_extend_it():
    assert sentences("One. Two?\n", end="") == ["One .", "Two ?"]
    assert sentences("One. Acme Corp.\n", end="") == ["One ."]
    assert sentences("One.", end="") == sentences("No stop\n", end="") == []
    assert sentences("No stop\n", "lines", end="") == ["No stop"]


def test_tokens_and_sentences_have_a_greatest_length():
    assert list(map(len, sentences("a" * (LONGEST_TOKEN + 5))[0].split())) == [LONGEST_TOKEN, 5]
    assert [len(s.split()) for s in sentences("a " * (2 * LONG_SENTENCE + 5))] == [2 * LONG_SENTENCE, 5]
    assert [len(s.split()) for s in sentences("a " * LONG_SENTENCE + "a, a")] == [LONG_SENTENCE + 2, 1]
    assert sentences("a" + " " * (LONGEST_TOKEN + 1) + "b") == ["a", "b"]


def twin(text, split):
    """The two ways to split that have no rules for words. The table of cases is what specifies the other two."""
    token = "[^ \t\x1b]+" if split == "tokens" else "[^ \t\x1b](?:[\u0301\u200d]|(?<=\u200d)[👍-])*"
    lines = (re.findall(token, line) for line in re.split("[\n\r\f\u2028]", text))
    return [" ".join(tokens) for tokens in lines if tokens]


@pytest.mark.parametrize("split", ["tokens", "characters"])
def test_lines_of_tokens_or_characters_equal_their_twin(split):
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("aaZ1.'-北👍\u0301\u200d  \t\x1b\n\r\f\u2028", k=rng.randrange(40)))
        assert sentences(text, split) == twin(text, split)


def test_refusals():
    with pytest.raises(InputError, match="surrogate"):
        tokenize("a\ud800")
    with pytest.raises(OptionError, match="`split` must be one of auto, lines"):
        tokenize("a", "words")
