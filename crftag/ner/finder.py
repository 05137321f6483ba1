"""Find entities in raw text."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.base.errors import ModelError, OptionError, quote
from crftag.containers.spans import Labelling, Scheme, Spans
from crftag.crf.model import Model
from crftag.crf.span_confidence import Confidence
from crftag.formats.source import CHUNK, Chunk
from crftag.kernels.arrays import Doubles, Flags, Ints, Longs, ranges
from crftag.kernels.text.interning import Strings
from crftag.ner.documents import Document
from crftag.ner.names import PATTERN_TYPES
from crftag.ner.passages import Passage, PassageText, passage_rows, passages_for
from crftag.ner.patterns import Scored, combined, english_patterns
from crftag.ner.tokenizer import split_mode
from crftag.prediction.pipeline import Pipeline
from crftag.store.files import load_model

BUNDLED = Path(__file__).parents[1] / "models" / "english.crf"


class Entity(NamedTuple):
    """An entity in raw text.

    Attributes:
        start, end: Offsets in code points, such that `text[start:end]` of the text that was searched is the entity.
        line: The line of its first character, from 1.
        text: The entity as it is written.
        label: Its type, such as `PER`.
        confidence: The model's probability of exactly this span with this type or, for a type such as `DATE` that
            the English grammar finds, the grade of its rule.
    """

    start: int
    end: int
    line: int
    text: str
    label: str
    confidence: float


class Found(NamedTuple):
    """The entities of a passage."""

    labels: Ints  # The model's, for each token; -1 within an entity that was dropped.
    spans: Spans  # In tokens. This and the rest have one item for each entity.
    starts: Longs  # In the passage's characters.
    ends: Longs
    confidences: Doubles

    @property
    def types(self) -> Ints:
        """Indexes into the finder's `types`."""
        return self.spans.types


@cache
def bundled_model() -> Model:
    """The English model that comes with the package."""
    model = load_model(BUNDLED)
    return replace(model, recipe=replace(model.recipe, english_patterns=True))  # The file is older than this setting.


def check_search(split: str, min_confidence: float) -> None:
    """Refuse settings that no search can have."""
    split_mode(split)
    if not (isinstance(min_confidence, Real) and 0 <= min_confidence <= 1):
        raise OptionError(f"`min_confidence` must be from 0 to 1, not {min_confidence!r}")


class Finder:
    """Finds the entities that a model labels. Threads may share it."""

    def __init__(self, pipeline: Pipeline) -> None:
        model = pipeline.model
        if not model.recipe.needs_only_words:
            source = "the fields of its input" if model.recipe.fields_are_features else "columns besides the token"
            raise ModelError(
                f"the model's features come from {source}, which raw text lacks; use 'crftag tag' on such a file,"
                ' or train with `format="conll"` and `features="ner"`'
            )
        self._pipeline = pipeline
        self.scheme = Scheme(pipeline.labels, model.recipe.default_label)
        self._inner_scheme = Scheme(model.labels, model.recipe.default_label)  # Its types are in the same order.
        self._confidence = Confidence(self._inner_scheme, model.topology.connected)
        self.types = self.scheme.types
        """The model's own, and then those of the grammar that the model has no labels for."""
        self._pattern_types = None  # For each of PATTERN_TYPES, its place in `types`, or -1.
        if model.recipe.english_patterns:
            added = [name for name in PATTERN_TYPES if name not in self.types]
            self.types += tuple(added)
            places = [self.types.index(name) if name in added else -1 for name in PATTERN_TYPES]
            self._pattern_types = np.array(places, np.int32)

    def chosen(self, types: str | Iterable[str] | None) -> Flags:
        """For each of `self.types`, whether it is among these names, which a string parts by commas. None is all."""
        if types is None:
            return np.ones(len(self.types), bool)
        if isinstance(types, str):
            types = [types] if types in self.types else [name.strip() for name in types.split(",")]
        names = list(types) if isinstance(types, Iterable) else [types]
        remedy = f"choose from {', '.join(map(quote, self.types))}"
        if not names:
            raise OptionError(f"`types` is empty; {remedy}")
        for name in names:
            if name not in self.types:
                raise OptionError(f"`types` names {quote(str(name))}, which the model does not find; {remedy}")
        return np.array([name in names for name in self.types], bool)

    def search(
        self, passage: Passage, text: PassageText, min_confidence: float = 0.0, chosen: Flags | None = None
    ) -> Found:
        """The entities of a passage. Choosing types or a confidence only leaves some out, and changes no other."""
        starts, ends, sentence_starts, *_ = passage.sentences
        if not len(starts):
            none = np.zeros(0, np.int32)
            return Found(none, Spans(starts, ends, none), starts, ends, np.zeros(0))

        def locate(token: int) -> tuple[str, int]:
            (part,), _, (line,) = text.locate(starts[token : token + 1])
            return passage.parts[part].name, int(line)

        rows = passage_rows(passage, text, self._pipeline.model.recipe.token_rules, locate)
        found = self._pipeline.predict(rows)
        spans = self._inner_scheme.spans(found.inner_labels, sentence_starts)
        names = Scored(spans, self._confidence(found.lattices, spans, sentence_starts))
        entities = self._with_matches(names, rows.words, sentence_starts)
        kept = entities.confidences >= min_confidence
        if chosen is not None:
            kept &= chosen[entities.spans.types]
        dropped = entities.take(~kept).spans
        labels = found.labels
        labels[ranges(dropped.starts, dropped.stops - dropped.starts)] = -1
        spans, confidences = entities.take(kept)
        return Found(labels, spans, starts[spans.starts], ends[spans.stops - 1], confidences)

    def _with_matches(self, names: Scored, words: Strings, sentence_starts: Longs) -> Scored:
        if self._pattern_types is None:
            return names
        spans, confidences = english_patterns().find(words, sentence_starts)
        types = self._pattern_types[spans.types]
        return combined(names, Scored(spans._replace(types=types), confidences).take(types >= 0))

    def labelling(self, found: Found, sentence_starts: Longs) -> Labelling:
        """A label for each token, which spells the entities in the model's scheme. -1 is outside them."""
        if self._pattern_types is None:
            return Labelling(self.scheme.labels, found.labels)
        return self.scheme.encode(found.spans, self.types, sentence_starts)

    def find(
        self, text: str, split: str = "auto", min_confidence: float = 0.0, types: str | Iterable[str] | None = None
    ) -> list[Entity]:
        """The entities in a text, in order."""
        check_search(split, min_confidence)
        chosen = self.chosen(types)
        chunks = (Chunk(text[at : at + CHUNK]) for at in range(0, len(text), CHUNK))
        entities = []
        for passage in passages_for(self._pipeline.model.recipe, [Document("the text", chunks)], split):
            passage_text = PassageText(passage)
            found = self.search(passage, passage_text, min_confidence, chosen)
            _, starts, lines = passage_text.locate(found.starts)
            members = starts, starts + found.ends - found.starts, lines, found.types, found.confidences
            entities += [
                Entity(start, end, line, text[start:end], self.types[type_number], confidence)
                for start, end, line, type_number, confidence in zip(*(member.tolist() for member in members))
            ]
        return entities
