"""Documents as the labelled tokens that crftag trains on."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from documents import UNKNOWN, Document

from crftag.features.folding import fold
from crftag.features.token_rules import TokenRules
from crftag.ner.tokenizer import END_OF_FILE, tokenize

OUTSIDE = "O"
RULES = TokenRules(hashtags=False, unfolded="")


class Token(NamedTuple):
    word: str
    label: str  # BIOES, or UNKNOWN.


Sentence = list[Token]
Story = list[Sentence]
"""A document's sentences, or some of them, in order."""


def type_of(label: str) -> str:
    """PER, ORG, LOC, OUTSIDE or UNKNOWN."""
    return label.rpartition("-")[2]


def labels_of(type_: str, length: int) -> list[str]:
    if type_ == UNKNOWN:
        return [UNKNOWN] * length
    roles = "S" if length == 1 else "B" + "I" * (length - 2) + "E"
    return [f"{role}-{type_}" for role in roles]


def chunks(sentence: Sentence) -> Iterator[Sentence]:
    """Each entity, and each other token by itself."""
    start = 0
    for stop, token in enumerate(sentence, 1):
        if not token.label.startswith(("B-", "I-")):
            yield sentence[start:stop]
            start = stop


def words_of(name: str) -> list[str]:
    starts, ends, *_ = tokenize(name + END_OF_FILE, "lines", rules=RULES)
    return [fold(name[start:end]) for start, end in zip(starts.tolist(), ends.tolist())]


def story_of(document: Document) -> Story:
    """The sentences that `crftag ner` makes of a document, joined where it would break one within a span."""
    starts, ends, sentence_starts, *_ = tokenize(document.text + END_OF_FILE, rules=RULES)
    labels = [OUTSIDE] * len(starts)
    breaks = set(sentence_starts.tolist())
    first_free = 0
    for span in document.spans:
        first = max(first_free, int(ends.searchsorted(span.start, "right")))
        stop = int(starts.searchsorted(span.end))
        if first < stop:
            labels[first:stop] = labels_of(span.type, stop - first)
            breaks.difference_update(range(first + 1, stop))
            first_free = stop
    words = (fold(document.text[start:end]) for start, end in zip(starts.tolist(), ends.tolist()))
    tokens = list(map(Token, words, labels))
    return [tokens[first:stop] for first, stop in pairwise(sorted(breaks))]
