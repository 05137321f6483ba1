"""Find entities in raw text."""

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag.base.errors import ModelError, OptionError, quote
from crftag.containers.spans import Labelling, Scheme, Spans
from crftag.crf.model import Model
from crftag.crf.span_confidence import Confidence
from crftag.formats.rows import Rows
from crftag.formats.source import CHUNK, Chunk
from crftag.kernels.arrays import Doubles, Flags, Floats, Ints, Longs, ranges
from crftag.kernels.crf.words import Words
from crftag.kernels.runs import picked
from crftag.kernels.text.expand import OUTSIDE
from crftag.ner.documents import Document
from crftag.ner.names import PATTERN_TYPES
from crftag.ner.passages import Passage, PassageText, passage_rows, passages_for
from crftag.ner.patterns import Scored, combined, english_patterns
from crftag.ner.tokenizer import split_mode
from crftag.prediction.pipeline import Pipeline
from crftag.store.files import BUNDLED, load_model

if TYPE_CHECKING:
    from crftag.ner.rules.files import Rules
    from crftag.ner.rules.ruling import Ruling


class Entity(NamedTuple):
    """An entity in raw text.

    Attributes:
        start, end: Offsets in code points, such that `text[start:end]` of the text that was searched is the entity.
        line: The line of its first character, from 1.
        text: The entity as it is written.
        label: Its type, such as `PER`.
        confidence: The model's probability of exactly this span with this type or, for a type such as `DATE` that
            the English grammar finds, the grade of its rule. It is 1 for a match of a user's rule.
    """

    start: int
    end: int
    line: int
    text: str
    label: str
    confidence: float


class Found(NamedTuple):
    """The entities of a passage."""

    spans: Spans  # In tokens. This and the next three have one item for each entity.
    starts: Longs  # In the passage's characters.
    ends: Longs
    confidences: Doubles
    labels: Ints  # [token]: the model's; -1 within an entity that was dropped.
    is_ruled: Flags  # [token]: whether a user's rule matches there.
    marginals: Floats  # [token, label]; empty unless asked for.

    @property
    def types(self) -> Ints:
        """Indexes into the finder's `types`."""
        return self.spans.types


@cache
def bundled_model() -> Model:
    """The English model that comes with the package."""
    return load_model(BUNDLED)


def check_probability(name: str, value: float) -> None:
    if not (isinstance(value, Real) and 0 <= value <= 1):
        raise OptionError(f"`{name}` must be from 0 to 1, not {value!r}")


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
        self.recipe = model.recipe
        self._ruling: Ruling | None = None
        self.unruled: Finder | None = None
        """The same finder without its rules, if it has any."""
        self.scheme = Scheme(pipeline.labels, model.recipe.default_label)
        self._inner_scheme = Scheme(model.labels, model.recipe.default_label)  # Its types are in the same order.
        self._confidence = Confidence(self._inner_scheme, model.topology.connected)
        self.types = self.scheme.types
        """The model's own, and then those that the grammar and any rules add."""
        self._pattern_types = None  # For each of PATTERN_TYPES, its place in `types`, or -1.
        if model.recipe.english_patterns:
            added = [name for name in PATTERN_TYPES if name not in self.types]
            self.types += tuple(added)
            places = [self.types.index(name) if name in added else -1 for name in PATTERN_TYPES]
            self._pattern_types = np.array(places, np.int32)

    def with_rules(self, rules: "Rules | None", split: str) -> "Finder":
        """A finder that obeys these rules, in text that is split in this way."""
        if rules is None:
            return self
        from crftag.ner.rules.ruling import Ruling

        split_mode(split)
        finder = copy(self)
        finder._ruling = Ruling(rules, self._pipeline.model, self.types, split)
        finder.types = finder._ruling.types
        finder.unruled = self
        return finder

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
        self,
        passage: Passage,
        text: PassageText,
        min_confidence: float = 0.0,
        chosen: Flags | None = None,
        marginals: bool = False,
    ) -> Found:
        """The entities of a passage. Choosing types or a confidence only leaves some out, and changes no other."""
        starts, ends, sentence_starts, *_ = passage.sentences
        is_ruled = np.zeros(len(starts), bool)
        if not len(starts):
            none = np.zeros(0, np.int32)
            no_marginals = np.zeros((0, len(self.scheme.labels)), np.float32)
            return Found(Spans(starts, ends, none), starts, ends, np.zeros(0), none, is_ruled, no_marginals)

        def locate(token: int) -> tuple[str, int]:
            (part,), _, (line,) = text.locate(starts[token : token + 1])
            return passage.parts[part].name, int(line)

        rows = passage_rows(passage, text, self.recipe.token_rules, locate)
        ruled = self._ruling(passage, text) if self._ruling else None
        found = self._pipeline.predict(rows, probabilities=marginals, votes=ruled.pins if ruled else None)
        inner_labels = found.inner_labels
        if ruled:
            is_ruled = ruled.is_ruled
            inner_labels = np.where(is_ruled, -1, inner_labels)  # Some models cannot obey every pin.
        spans = self._inner_scheme.spans(inner_labels, sentence_starts)
        entities = Scored(spans, self._confidence(found.lattices, spans, sentence_starts))
        if self._pattern_types is not None:
            matches = _grammar_matches(rows, found.tokens.words, self._pattern_types)
            entities = combined(entities, ruled.outside(matches) if ruled else matches)
        if ruled:
            entities = ruled.added_to(entities)

        kept = entities.confidences >= min_confidence
        if chosen is not None:
            kept &= chosen[entities.spans.types]
        dropped = entities.take(~kept).spans
        labels = found.labels
        labels[ranges(dropped.starts, dropped.stops - dropped.starts)] = -1
        spans, confidences = entities.take(kept)
        return Found(spans, starts[spans.starts], ends[spans.stops - 1], confidences, labels, is_ruled, found.marginals)

    def labelling(self, found: Found, sentence_starts: Longs) -> Labelling:
        """A label for each token, which spells the entities in the model's scheme. -1 is outside them."""
        if self._pattern_types is None and self._ruling is None:
            return Labelling(self.scheme.labels, found.labels)
        return self.scheme.encode(found.spans, self.types, sentence_starts)

    def find(
        self, text: str, split: str = "auto", min_confidence: float = 0.0, types: str | Iterable[str] | None = None
    ) -> list[Entity]:
        """The entities in a text, in order."""
        search = Search(self, split, min_confidence, types)
        chunks = (Chunk(text[at : at + CHUNK]) for at in range(0, len(text), CHUNK))
        passages = passages_for(self.recipe, [Document("the text", chunks)], split)
        return [entity for passage in passages for _, entity in search.entities(passage)]


def _grammar_matches(rows: Rows, words: Words, type_numbers: Ints) -> Scored:
    """The grammar's entities of the types that have a number. `words` are the rows', if the model makes any."""
    if len(words.places):
        numbers = picked(words.track, words.places) - np.int32(OUTSIDE)
        spans, confidences = english_patterns().find(words.texts, numbers, rows.sequence_starts)
    else:
        spans, confidences = english_patterns().find(
            rows.words, np.arange(len(rows), dtype=np.int32), rows.sequence_starts
        )
    types = type_numbers[spans.types]
    return Scored(spans._replace(types=types), confidences).take(types >= 0)


class Search:
    """A finder with one job's settings, which are checked here. Threads may share it."""

    def __init__(
        self, finder: Finder, split: str = "auto", min_confidence: float = 0.0, types: str | Iterable[str] | None = None
    ) -> None:
        split_mode(split)
        check_probability("min_confidence", min_confidence)
        self.finder = finder
        self.split = split
        self.chosen = finder.chosen(types)
        self._min_confidence = min_confidence

    def __call__(self, passage: Passage, text: PassageText, marginals: bool = False) -> Found:
        return self.finder.search(passage, text, self._min_confidence, self.chosen, marginals)

    def entities(self, passage: Passage) -> Iterator[tuple[int, Entity]]:
        """Each entity of a passage, after the number of its part."""
        text = PassageText(passage)
        found = self(passage, text)
        members = *text.locate(found.starts), found.starts, found.ends, found.types, found.confidences
        for part, offset, line, start, end, type_number, confidence in zip(*(member.tolist() for member in members)):
            label = self.finder.types[type_number]
            yield part, Entity(offset, offset + end - start, line, passage.text[start:end], label, confidence)
