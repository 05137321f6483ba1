"""Find entities in raw text."""

from functools import cache
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.base.errors import ModelError, OptionError
from crftag.containers.spans import Scheme
from crftag.crf.model import Model
from crftag.crf.span_confidence import Confidence
from crftag.formats.source import CHUNK, Chunk
from crftag.kernels.arrays import Doubles, Ints, Longs, ranges
from crftag.ner.documents import Document
from crftag.ner.passages import Passage, PassageText, make_passages, passage_rows, with_lead_ins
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
        confidence: The model's probability of exactly this span with this type.
    """

    start: int
    end: int
    line: int
    text: str
    label: str
    confidence: float


class Found(NamedTuple):
    """The entities of a passage."""

    labels: Ints  # For each token; -1 within an entity that was dropped for its low confidence.
    starts: Longs  # In the passage's characters. This and the rest have one item for each entity.
    ends: Longs
    types: Ints
    confidences: Doubles


@cache
def bundled_model() -> Model:
    """The English model for PER, ORG and LOC that comes with the package."""
    return load_model(BUNDLED)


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

    def search(self, passage: Passage, text: PassageText, min_confidence: float = 0.0) -> Found:
        starts, ends, sentence_starts, *_ = passage.sentences
        if not len(starts):
            return Found(np.zeros(0, np.int32), starts, ends, np.zeros(0, np.int32), np.zeros(0))

        def locate(token: int) -> tuple[str, int]:
            (part,), _, (line,) = text.locate(starts[token : token + 1])
            return passage.parts[part].name, int(line)

        found = self._pipeline.predict(passage_rows(passage, text, locate))
        labels = found.labels
        spans = self._inner_scheme.spans(found.inner_labels, sentence_starts)
        confidences = self._confidence(found.lattices, spans, sentence_starts)
        kept = confidences >= min_confidence
        labels[ranges(spans.starts[~kept], (spans.stops - spans.starts)[~kept])] = -1
        return Found(
            labels, starts[spans.starts[kept]], ends[spans.stops[kept] - 1], spans.types[kept], confidences[kept]
        )

    def find(self, text: str, split: str = "auto", min_confidence: float = 0.0) -> list[Entity]:
        """The entities in a text, in order."""
        check_search(split, min_confidence)
        chunks = (Chunk(text[at : at + CHUNK]) for at in range(0, len(text), CHUNK))
        entities = []
        passages = make_passages([Document("the text", chunks)], split)
        for passage in with_lead_ins(passages, self._pipeline.model.recipe.lead_in_tokens):
            passage_text = PassageText(passage)
            found = self.search(passage, passage_text, min_confidence)
            _, starts, lines = passage_text.locate(found.starts)
            members = starts, starts + found.ends - found.starts, lines, found.types, found.confidences
            entities += [
                Entity(start, end, line, text[start:end], self.scheme.types[type_number], confidence)
                for start, end, line, type_number, confidence in zip(*(member.tolist() for member in members))
            ]
        return entities
