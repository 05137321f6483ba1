"""Find entities in raw text."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crftag.base.errors import ModelError, OptionError
from crftag.containers.spans import Scheme
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.crf.span_confidence import Confidence
from crftag.kernels.arrays import Doubles, Ints, Longs
from crftag.ner.documents import CHUNK, Chunk, Document
from crftag.ner.passages import Passage, PassageText, make_passages
from crftag.ner.tokenizer import split_mode
from crftag.reading.reader import Reader
from crftag.store.files import load_model

BUNDLED = Path(__file__).parents[1] / "models" / "english.crf"


class Entity(NamedTuple):
    """`text[start:end]` of the text that was searched. `confidence` is the probability of this span with this label."""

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


class Finder:
    """Finds the entities that a model labels. Threads may share it."""

    def __init__(self, model: Model, split: str = "auto", min_confidence: float = 0.0) -> None:
        split_mode(split)
        if not 0 <= min_confidence <= 1:
            raise OptionError(f"--min-confidence must be from 0 to 1, not {min_confidence!r}")
        self._split, self._min_confidence = split, min_confidence
        self._reader, self._decoder = Reader(model.recipe, model.features), Decoder(model)
        self._reader.require_words()
        self.scheme = Scheme(model.labels, model.recipe.default_label)
        self._confidence = Confidence(self.scheme, model.topology.connected)

    def search(self, passage: Passage, layout: PassageText) -> Found:
        starts, ends, sentence_starts, *_ = passage.sentences
        if not len(starts):
            return Found(np.zeros(0, np.int32), starts, ends, np.zeros(0, np.int32), np.zeros(0))
        lattices = self._decoder.lattices(self._reader.encode_words(layout.cut(starts, ends), sentence_starts))
        (labels,), scores = lattices.best()
        if (stuck := np.flatnonzero(scores == -np.inf)).size:
            (part,), _, (line,) = layout.locate(starts[sentence_starts[stuck[:1]]])
            cause = "the model's restrictions allow no labels for this sentence; train it with fewer"
            raise ModelError(cause, passage.parts[part].name, int(line))
        spans = self.scheme.spans(labels, sentence_starts)
        confidences = self._confidence(lattices, spans, sentence_starts)
        kept = confidences >= self._min_confidence
        labels[self.scheme.type_of[labels] >= 0] |= np.repeat(kept.astype(np.int32) - 1, spans.stops - spans.starts)
        return Found(
            labels, starts[spans.starts[kept]], ends[spans.stops[kept] - 1], spans.types[kept], confidences[kept]
        )

    def find(self, text: str) -> list[Entity]:
        """The entities in a text, in order."""
        chunks = (Chunk(text[at : at + CHUNK]) for at in range(0, len(text), CHUNK))
        entities = []
        for passage in make_passages([Document("the text", chunks)], self._split):
            layout = PassageText(passage)
            found = self.search(passage, layout)
            _, starts, lines = layout.locate(found.starts)
            columns = starts, starts + found.ends - found.starts, lines, found.types, found.confidences
            entities += [
                Entity(start, end, line, text[start:end], self.scheme.types[kind], confidence)
                for start, end, line, kind, confidence in zip(*(column.tolist() for column in columns))
            ]
        return entities
