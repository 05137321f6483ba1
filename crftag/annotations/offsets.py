"""Check the offsets that a file states, and turn them into spans of code points.

Tools count in different ways. One that runs in a browser may count an emoji as two, as JavaScript does, and a text may
have gained its CRLFs, its byte-order mark or its separate accents (NFD) after it was annotated.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from crftag.annotations.examples import Event, Events, Mark, MarkedText, Span
from crftag.base.errors import InputError, quote

_OTHER_WIDTHS = {
    re.compile("[\U00010000-\U0010ffff]"): 2,
    re.compile("\r(?=\n)"): 0,
    re.compile("^\ufeff"): 0,
    re.compile("[\u0300-\u036f]"): 0,
}
"""The characters that some tools do not count as one, and what they count them as."""


def _recountings(text: str, marks: list[Mark]) -> Iterator[list[Mark]]:
    """The marks in code points, under each other way of counting this text in which their offsets exist."""
    patterns = [pattern for pattern in _OTHER_WIDTHS if pattern.search(text)]
    for size in range(1, len(patterns) + 1):
        for chosen in combinations(patterns, size):
            widths = np.ones(len(text), np.int64)
            for pattern in chosen:
                widths[[found.start() for found in pattern.finditer(text)]] = _OTHER_WIDTHS[pattern]
            counted = np.append(0, widths.cumsum())  # [code point]: its offset by that count.
            stated = np.array([fragment for mark in marks for fragment in mark.fragments])
            places = np.searchsorted(counted, stated, "right") - 1
            if (counted[places] == stated).all():
                fragments = iter(places.tolist())
                yield [mark._replace(fragments=[tuple(next(fragments)) for _ in mark.fragments]) for mark in marks]


def _covered(text: str, mark: Mark) -> str:
    return " ".join(text[start:end] for start, end in mark.fragments)


def _letters(text: str) -> str:
    """What must agree between a span and its own text. Label Studio quotes a line end as a backslash and n."""
    return unicodedata.normalize("NFC", "".join(text.replace("\\n", " ").replace("\ufeff", "").split()))


def _fault(text: str, marks: list[Mark]) -> InputError | None:
    """The first sign that the offsets are not those of this text."""
    remedy = "correct the offsets, or restore the text that was annotated"
    for mark in marks:
        for start, end in mark.fragments:
            if not start <= end <= len(text):
                cause = f"the span from {start} to {end} is not within the text's {len(text):,} characters"
                return mark.origin.error(f"{cause}; {remedy}")
        if mark.quoted is not None and _letters(mark.quoted) != _letters(found := _covered(text, mark)):
            place = f"from {mark.fragments[0][0]} to {mark.fragments[-1][1]}"
            return mark.origin.error(f"the span {quote(mark.quoted)} is {place}, but that is {quote(found)}; {remedy}")
    return None


def _n_ragged_edges(text: str, marks: list[Mark]) -> int:
    """How many ends of spans are not where words begin or end, as those of shifted spans seldom are."""

    def is_ragged(inside: str, outside: str) -> bool:
        return not inside.strip() or (inside.isalnum() and outside.isalnum())

    return sum(
        is_ragged(text[start : start + 1], text[max(start - 1, 0) : start])
        + is_ragged(text[max(end - 1, 0) : end], text[end : end + 1])
        for mark in marks
        for start, end in mark.fragments
    )


def _in_code_points(example: MarkedText, events: Events) -> list[Mark]:
    """The marks by the count that fits their own texts and then the edges of words. A tie goes to code points."""
    text, stated, origin = example
    fault = _fault(text, stated)
    if fault is None and all(mark.quoted is not None for mark in stated):
        return stated
    fitting = [marks for marks in _recountings(text, stated) if _fault(text, marks) is None]
    if fault is None:
        fitting.insert(0, stated)
    elif not fitting:
        raise fault
    best = min(fitting, key=lambda marks: _n_ragged_edges(text, marks))
    if best is not stated:
        events.add(Event.RECOUNTED, origin)
    return best


def _stretches(text: str, mark: Mark) -> list[Span]:
    """The mark's fragments, trimmed. Those that only space divides are one: brat ends a fragment at each line end."""
    spans: list[Span] = []
    for start, end in sorted(mark.fragments):
        covered = text[start:end].replace("\ufeff", " ")
        if not covered.strip():
            continue
        end = start + len(covered.rstrip())
        start = end - len(covered.strip())
        if spans and not text[spans[-1].end : start].strip():
            spans[-1] = spans[-1]._replace(end=max(end, spans[-1].end))
        else:
            spans.append(Span(start, end, unicodedata.normalize("NFC", mark.type.strip())))
    return spans


def checked_spans(example: MarkedText, events: Events) -> list[Span]:
    """The distinct spans of a text, in order."""
    spans = set()
    for mark in _in_code_points(example, events):
        stretches = _stretches(example.text, mark)
        if len(stretches) != 1:
            events.add(Event.DISCONTINUOUS if stretches else Event.EMPTY, mark.origin)
        spans.update(stretches)
    return sorted(spans)
