"""From examples to labelled rows. Text is cut into tokens and sentences as `ner` cuts it, whatever its spans."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from crftag.annotations.examples import Event, Events, MarkedText, Origin, Span, TaggedWords
from crftag.annotations.offsets import checked_spans
from crftag.annotations.target import Target
from crftag.base import limits
from crftag.base.errors import LimitError, quote
from crftag.containers.spans import Scheme, Spans
from crftag.containers.strings import Text, pack, take
from crftag.features.folding import folded
from crftag.formats.layout import Layout
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Longs
from crftag.ner.tokenizer import END_OF_TEXT, tokenize

LAYOUT = Layout("conll", labelled=True)
"""Rows of a token and its label."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_IN_LABELS = re.compile("[\t\r\n\ud800-\udfff]")
_LINE_END = re.compile(r"\r\n?|\n")
_BYTES_PER_CHARACTER = 64  # The memory that tokenising takes.


class Characters(NamedTuple):
    """What scoring by characters needs. Offsets are into the rows' texts, end to end."""

    starts: Longs  # [token]
    ends: Longs  # [token]
    gold: list[Span]  # Every span, whether or not the tokens' labels can express it.


@dataclass(frozen=True, eq=False)
class ExampleRows(Rows):
    """The rows of some examples, each of which is a document."""

    first_sequences: Longs = field(kw_only=True)  # [example that has tokens]
    characters: Characters | None = None  # None if the examples came as tokens.

    @property
    def document_breaks(self) -> Longs:
        """Line numbers cannot say this here, since many examples may share a line."""
        return self.first_sequences


class _Placed(NamedTuple):
    """A span on the tokens from `first` up to `stop`."""

    first: int
    stop: int
    span: Span
    origin: Origin


def _check_text(text: str, origin: Origin) -> None:
    if _SURROGATE.search(text):
        raise origin.error("has half of an emoji (a lone surrogate), which is not text; replace it")


def _check_label(label: str, origin: Origin) -> None:
    if not label.strip() or _NOT_IN_LABELS.search(label):
        raise origin.error(f"has the label {quote(label)}; give it a name, with no tab or line break")


def _starts(runs: Sequence[Sequence[object]]) -> Longs:
    return np.array([0, *accumulate(map(len, runs))], np.int64)


def rows_of_words(examples: Sequence[TaggedWords]) -> ExampleRows:
    """Each example as one sequence, with its own tokens and labels."""
    for words, labels, origin in examples:
        _check_text("".join(words), origin)
        for label in set(labels):
            _check_label(label, origin)
    sequence_starts = _starts([example.words for example in examples])
    return ExampleRows(
        name=examples[0].origin.file,
        layout=LAYOUT,
        fields=pack(list(chain.from_iterable(example.words for example in examples))),
        token_starts=np.arange(sequence_starts[-1] + 1),
        sequence_starts=sequence_starts,
        line_numbers=np.repeat([example.origin.line or 0 for example in examples], np.diff(sequence_starts)),
        labels=pack([label.strip() for example in examples for label in example.labels]),
        first_sequences=np.arange(len(examples)),
    )


def _gold_spans(example: MarkedText, shift: int, scheme: Scheme, events: Events) -> list[Span]:
    """The example's spans, moved by `shift`, and with their types as the scheme spells them."""
    _check_text(example.text, example.origin)
    for mark in example.marks:
        _check_label(mark.type, mark.origin)
    spans = checked_spans(example, events)
    entities = [span for span in spans if span.type not in ("O", scheme.outside)]
    events.add(Event.NOT_A_SPAN, example.origin, len(spans) - len(entities))
    own = {name.casefold(): name for name in scheme.types}
    return [
        Span(start + shift, end + shift, name if name in scheme.types else own.get(name.casefold(), name))
        for start, end, name in entities
    ]


def _without_overlaps(placed: list[_Placed], n_tokens: int) -> tuple[list[_Placed], list[_Placed]]:
    """The spans that are kept, in order, and the others. Of two that share a token, the longer or else earlier wins."""
    taken = np.zeros(n_tokens, bool)
    kept = []
    dropped = []
    for item in sorted(placed, key=lambda item: (item.span.start - item.span.end, item.span)):
        if taken[item.first : item.stop].any():
            dropped.append(item)
        else:
            taken[item.first : item.stop] = True
            kept.append(item)
    return sorted(kept), sorted(dropped)


def _token_spans(kept: list[_Placed], sentence_starts: Longs) -> tuple[Spans, list[str]]:
    """The spans, cut at each end of a sentence, and the names of their types."""
    numbers: dict[str, int] = {}
    pieces = []
    for first, stop, span, _ in kept:
        inner = sentence_starts[_breaks_within(first, stop, sentence_starts)].tolist()
        number = numbers.setdefault(span.type, len(numbers))
        pieces += [(start, end, number) for start, end in zip([first, *inner], [*inner, stop])]
    starts, stops, types = np.array(pieces, np.int64).reshape(-1, 3).T
    return Spans(starts, stops, types.astype(np.int32)), list(numbers)


def _breaks_within(first: int, stop: int, sentence_starts: Longs) -> range:
    """The sentences that start after token `first` and before token `stop`."""
    return range(int(sentence_starts.searchsorted(first, "right")), int(sentence_starts.searchsorted(stop)))


def _fit(
    placed: list[_Placed], characters: Characters, sentence_starts: Longs, learning: bool, events: Events
) -> tuple[list[_Placed], Longs]:
    """The spans that labels can express, and the sentences to label. `events` hears of each span that gave way."""
    kept, dropped = _without_overlaps(placed, len(characters.starts))
    for item in dropped:
        events.add(Event.OVERLAPS if learning else Event.UNREACHABLE, item.origin)
    is_start = np.ones(len(sentence_starts), bool)
    for first, stop, span, origin in kept:
        cuts_token = characters.starts[first] < span.start or characters.ends[stop - 1] > span.end
        breaks = _breaks_within(first, stop, sentence_starts)
        if cuts_token and learning:
            events.add(Event.CUTS_TOKEN, origin)
        if breaks and learning:
            events.add(Event.CROSSES_SENTENCES, origin)
            is_start[breaks] = False
        if (cuts_token or breaks) and not learning:
            events.add(Event.UNREACHABLE, origin)
    return kept, sentence_starts[is_start]


def _line_numbers(examples: Sequence[MarkedText], token_starts: Longs, first_tokens: Longs) -> Longs:
    """Each token has the line of its record or, in a text that is a whole file, its own."""
    if examples[0].origin.line is None:
        (whole_file,) = examples
        line_starts = [found.end() for found in _LINE_END.finditer(whole_file.text)]
        return np.searchsorted(line_starts, token_starts, "right") + 1
    return np.repeat([example.origin.line or 0 for example in examples], np.diff(first_tokens))


def rows_of_texts(examples: Sequence[MarkedText], target: Target, events: Events) -> ExampleRows:
    """The tokens of some texts from one file, labelled by their spans."""
    name = examples[0].origin.file
    texts = [example.text + END_OF_TEXT for example in examples]
    shifts = _starts(texts)
    limits.require_memory(_BYTES_PER_CHARACTER * shifts[-1], f"{name}: reading a text", "split it into shorter texts")
    scheme, coding = target.scheme()
    gold = [_gold_spans(example, shift, scheme, events) for example, shift in zip(examples, shifts.tolist())]
    text = "".join(texts)
    rules = target.recipe.token_rules
    sentences = tokenize(text, rules=rules)
    characters = Characters(sentences.starts, sentences.ends, list(chain.from_iterable(gold)))

    placed = []
    for example, spans in zip(examples, gold):
        for span in spans:
            first = int(sentences.ends.searchsorted(span.start, "right"))
            stop = int(sentences.starts.searchsorted(span.end))
            if first < stop:
                placed.append(_Placed(first, stop, span, example.origin))
            else:
                events.add(Event.EMPTY, example.origin)
    kept, sentence_starts = _fit(placed, characters, sentences.sentence_starts, target.learning, events)
    token_spans, types = _token_spans(kept, sentence_starts)
    if len(types) > limits.LABELS:
        raise LimitError(f"has over {limits.LABELS:,} types of span; check that each label names a type", name)
    labelling = scheme.encode(token_spans, types, sentence_starts, coding)

    first_tokens = sentences.starts.searchsorted(shifts)
    return ExampleRows(
        name=name,
        layout=LAYOUT,
        fields=folded(Text(text).cut(sentences.starts, sentences.ends), rules.unfolded),
        token_starts=np.arange(len(sentences.starts) + 1),
        sequence_starts=sentence_starts,
        line_numbers=_line_numbers(examples, sentences.starts, first_tokens),
        labels=take(pack(labelling.names), labelling.labels),
        first_sequences=sentence_starts.searchsorted(np.unique(first_tokens)[:-1]),
        from_raw_text=True,
        characters=characters,
    )
