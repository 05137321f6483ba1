"""What every reader of annotations gives: examples, and counts of what could not be taken as it stands."""

from collections import Counter
from enum import Enum
from typing import NamedTuple

from crftag.base.errors import InputError


class Origin(NamedTuple):
    """Where something was read."""

    file: str
    line: int | None = None
    item: int | None = None  # Its place in a JSON list, from 1. A whole list is often on one line.

    def error(self, message: str) -> InputError:
        return InputError(f"item {self.item}: {message}" if self.item else message, self.file, self.line)

    def within(self, name: str) -> str:
        """The place, for a message that already names a file or folder."""
        parts = [] if self.file == name else [self.file]
        if self.line:
            parts.append(f"line {self.line}")
        if self.item:
            parts.append(f"item {self.item}")
        return ", ".join(parts)


class Mark(NamedTuple):
    """A span as a file states it, before its offsets are checked."""

    fragments: list[tuple[int, int]]  # The start and end of each. Only brat has more than one.
    type: str
    quoted: str | None  # The span's own text, if the file repeats it.
    origin: Origin


class Span(NamedTuple):
    """`text[start:end]` is an entity, with no space at either end."""

    start: int
    end: int
    type: str


class MarkedText(NamedTuple):
    """A text and all its entities."""

    text: str
    marks: list[Mark]
    origin: Origin  # With no line if the text is a whole file.


class TaggedWords(NamedTuple):
    """A sequence that is already cut into tokens, each with its label."""

    words: list[str]
    labels: list[str]
    origin: Origin


Example = MarkedText | TaggedWords


class Event(Enum):
    """What a reader counts, as its summary words it."""

    REJECTED = "texts left out as rejected or skipped"
    UNANNOTATED = "texts left out as not annotated"
    YES_OR_NO = "texts left out since only one suggestion in each was judged"
    BLANK = "texts left out as blank"
    PREDICTED = "texts with only predictions, which were taken as right"
    SECOND_OPINION = "further annotations of a text, left out"
    NOT_A_SPAN = "relations and other marks that are no entities, left out"
    RECOUNTED = "texts whose offsets count emoji, accents or line ends in another way, converted"
    DISCONTINUOUS = "spans with gaps, taken as one span for each part"
    EMPTY = "spans of nothing but space, left out"
    CUTS_TOKEN = "spans that cut a token, widened to whole tokens"
    OVERLAPS = "spans that overlap a longer or earlier one, left out"
    CROSSES_SENTENCES = "spans that run past the end of a sentence, whose sentences were joined"
    UNREACHABLE = "spans that cut a token, overlap or run past a sentence, and so may count as misses"


class Events:
    """How often each event happened in one file or folder, and where it first did."""

    def __init__(self) -> None:
        self.counts: Counter[Event] = Counter()
        self._firsts: dict[Event, Origin] = {}

    def add(self, event: Event, origin: Origin, count: int = 1) -> None:
        if count:
            self.counts[event] += count
            self._firsts.setdefault(event, origin)

    def summary(self, name: str) -> str:
        """One line, which is empty if nothing happened."""
        return "; ".join(
            f"{event.value}: {self.counts[event]:,} (first at {self._firsts[event].within(name) or name})"
            for event in Event
            if event in self.counts
        )
