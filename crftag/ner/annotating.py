"""Whole texts with their entities, as annotation tools import them. docs/records.md gives the forms."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crftag.base.terminal import safe_json
from crftag.containers.printing import decimals, integers, joined, json_strings, listed, text_of
from crftag.containers.strings import Text, pack, take
from crftag.crf.model import Model
from crftag.kernels.arrays import Doubles, Ints, Longs
from crftag.kernels.text.interning import Strings
from crftag.ner.batches import Batch, passages_of, without_surrogates
from crftag.ner.output import Printed, json_object, json_values
from crftag.ner.passages import PassageText
from crftag.ner.style import EntityStyle

_BETWEEN_TASKS = ",\n"


class _Stretches(NamedTuple):
    """Tokens or entities, in order."""

    texts: Longs  # Indexes into the batch.
    starts: Longs  # In that text.
    ends: Longs


class _Searched(NamedTuple):
    tokens: _Stretches
    entities: _Stretches
    types: Ints  # [entity]
    confidences: Doubles  # [entity]


class _Texts:
    """A batch's texts end to end, from which JSON is cut."""

    def __init__(self, batch: Batch) -> None:
        self._text = Text(without_surrogates("".join(batch.texts)))
        self._starts = batch.text_starts()
        self.whole = json_strings(self._text.cut(self._starts[:-1], self._starts[1:]))

    def places(self, texts: Longs, offsets: Longs) -> Longs:
        """Where these characters are among all the texts."""
        return self._starts[texts] + offsets

    def cut(self, stretches: _Stretches) -> Strings:
        texts, starts, ends = stretches
        return json_strings(self._text.cut(self.places(texts, starts), self.places(texts, ends)))

    def firsts(self, stretches: _Stretches) -> Longs:
        """Each text's first stretch, and then their number."""
        return np.searchsorted(stretches.texts, np.arange(len(self._starts)))

    def lists(self, stretches: _Stretches, *pieces: Strings | str) -> Strings:
        """For each text, a JSON list with an item for each of its stretches."""
        return joined("[", listed(self.firsts(stretches), ", ", *pieces), "]")


def _source(batch: Batch) -> Strings:
    """The JSON members that say where each text came from."""
    pieces: list[Strings | str] = ['"file": ', json_values(batch.files), ', "line": ', integers(np.array(batch.lines))]
    if batch.ids is not None:
        pieces += [', "id": ', json_values(batch.ids)]
    if batch.fields is not None:
        pieces += [', "field": ', json_values(batch.fields)]
    return joined(*pieces)


class AnnotationPrinter:
    """Turns a batch into a JSON object for each text. Threads may share it."""

    def __init__(self, model: Model, style: EntityStyle) -> None:
        self.search = style.search(model)
        self._types = json_strings(pack(self.search.finder.types))
        self._print = self._spans if style.output == "spans" else self._tasks

    def __call__(self, batch: Batch) -> Printed:
        if not batch.texts:
            return Printed(b"", batch.n_bytes)
        return Printed(safe_json(self._print(batch, _Texts(batch), self._searched(batch))), batch.n_bytes)

    def _searched(self, batch: Batch) -> _Searched:
        tokens = []
        entities = []
        for first_text, passage in passages_of(batch, self.search):
            text = PassageText(passage)
            found = self.search(passage, text)
            starts, ends, *_ = passage.sentences
            parts, offsets, _ = text.locate(starts)
            tokens.append((first_text + parts, offsets, offsets + ends - starts))
            parts, offsets, _ = text.locate(found.starts)
            ends = offsets + found.ends - found.starts
            entities.append((first_text + parts, offsets, ends, found.types, found.confidences))
        *places, types, confidences = map(np.concatenate, zip(*entities))
        return _Searched(_Stretches(*map(np.concatenate, zip(*tokens))), _Stretches(*places), types, confidences)

    def _spans(self, batch: Batch, texts: _Texts, searched: _Searched) -> bytes:
        """doccano's `label` and Prodigy's `spans`. Prodigy needs `tokens` too, wherever spaCy would split otherwise."""
        tokens, entities, types, confidences = searched
        token_places = texts.places(tokens.texts, tokens.starts)
        token_ids = np.arange(len(tokens.texts)) - texts.firsts(tokens)[tokens.texts]
        firsts = np.searchsorted(token_places, texts.places(entities.texts, entities.starts))
        lasts = np.searchsorted(token_places, texts.places(entities.texts, entities.ends)) - 1
        has_space = np.zeros(len(token_ids), np.intp)
        has_space[:-1] = (tokens.texts[1:] == tokens.texts[:-1]) & (tokens.starts[1:] > tokens.ends[:-1])

        starts = integers(entities.starts)
        ends = integers(entities.ends)
        labels = take(self._types, types)
        span = _object(
            start=starts,
            end=ends,
            token_start=integers(token_ids[firsts]),
            token_end=integers(token_ids[lasts]),
            text=texts.cut(entities),
            label=labels,
            score=decimals(confidences),
        )
        token = _object(
            text=texts.cut(tokens),
            start=integers(tokens.starts),
            end=integers(tokens.ends),
            id=integers(token_ids),
            ws=take(pack(["false", "true"]), has_space),
        )
        task = _object(
            **({} if batch.ids is None else {"id": json_values(batch.ids)}),
            text=texts.whole,
            label=texts.lists(entities, "[", starts, ", ", ends, ", ", labels, "]"),
            spans=texts.lists(entities, span),
            meta=joined("{", _source(batch), "}"),
            tokens=texts.lists(tokens, token),
        )
        return text_of(task, "\n").tobytes()

    def _tasks(self, batch: Batch, texts: _Texts, searched: _Searched) -> bytes:
        """Label Studio's tasks, each after a comma. The names are those of its template for named entities."""
        _, entities, types, confidences = searched
        starts = integers(entities.starts)
        labels = joined("[", take(self._types, types), "]")
        result = _object(
            id=joined('"at-', starts, '"'),
            from_name='"label"',
            to_name='"text"',
            type='"labels"',
            value=_object(start=starts, end=integers(entities.ends), text=texts.cut(entities), labels=labels),
            score=decimals(confidences),
        )
        lowest = np.ones(len(batch.texts))
        np.minimum.at(lowest, entities.texts, confidences)
        prediction = _object(model_version='"crftag"', score=decimals(lowest), result=texts.lists(entities, result))
        data = joined('{"text": ', texts.whole, ", ", _source(batch), "}")
        return text_of(_BETWEEN_TASKS, _object(data=data, predictions=joined("[", prediction, "]"))).tobytes()


def _object(**members: Strings | str) -> Strings:
    """A JSON object for each item."""
    return joined(*json_object(members))


def as_json_list(tasks: Iterable[Printed]) -> Iterator[Printed]:
    """Label Studio's tasks in the one list that it imports."""
    yield Printed(b"[", 0)
    is_empty = True
    for output, n_bytes in tasks:
        yield Printed(output.removeprefix(b",") if is_empty else output, n_bytes)
        is_empty = is_empty and not output
    yield Printed(b"\n]\n", 0)
