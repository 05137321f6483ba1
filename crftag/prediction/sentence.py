"""Tag one sentence at a time with next to no Python: preparing the kernels' arguments would cost more than they do."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.crf.decoder import Decoder, shortlist
from crftag.crf.transition_layout import make_scratch, scratch_bytes
from crftag.crf.weight_layout import empty_design
from crftag.formats.lists import marshalled
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.sentence import SentenceRules, SentenceScratch, tag_marshalled
from crftag.kernels.crf.words import NO_WORDS
from crftag.kernels.jit.decorators import bind
from crftag.kernels.text.interning import PADDING

# The largest sentence that takes the short cut. For a larger one, the usual path's fixed cost no longer matters.
_TOKENS = 256
_BYTES = 1 << 16  # When marshalled.
_FIELDS = _BYTES // 2  # Each takes two bytes at the least.
_MOST_SCRATCH = 1 << 24  # The bytes that each thread may keep for it.


class _Bound(NamedTuple):
    """One thread's kernel, and its input and output. A memoryview is quicker to index than an array."""

    tag: Callable[[], int]
    data: memoryview
    sequence_starts: memoryview
    labels: memoryview


class SentenceTagger:
    """A short cut through the usual kernels, for models whose features are the tokens' fields. Threads may share it."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._local = threading.local()
        recipe = decoder.model.recipe
        any_fields_serve = recipe.layout.field_of(recipe.layout.token_column) == 0 and not recipe.first_field_only
        makes_features = recipe.template or recipe.vector_rules or len(decoder.model.conjunctions)
        plain = any_fields_serve and not makes_features and not recipe.bioes
        self._applies = plain and scratch_bytes(decoder.chain, _TOKENS, sums=False) <= _MOST_SCRATCH

    def _prepare(self) -> _Bound:
        decoder = self._decoder
        scratch = SentenceScratch(
            shared=np.empty(_BYTES, np.uint32),
            text=np.empty(4 * _BYTES, np.uint8),
            offsets=np.empty(_FIELDS + 1, np.uint32),
            values=np.empty(_FIELDS, np.float32),
            ids=np.empty(_FIELDS, np.int32),
            token_starts=np.empty(_TOKENS + 1, np.int64),
            kept_starts=np.empty(_TOKENS + 1, np.int64),
            seen=np.empty(0 if decoder.model.recipe.count_repeats else 2 * _FIELDS, np.int64),
            pending=np.empty(2 * _FIELDS + 4, np.uint32),
            labels=np.empty((1, _TOKENS), np.int32),
            scores=np.empty((1, 1)),
            no_words=NO_WORDS,
        )
        design = empty_design(decoder.layout, _TOKENS, _FIELDS, _FIELDS, valued=True)
        work = make_scratch(decoder.chain, _TOKENS, sums=False)
        batch = Batch(decoder.chain, work, design, decoder.weights, decoder.free, np.zeros(2, np.int64))
        rules = SentenceRules(limits.VALUE, int(decoder.model.recipe.normalise))
        data = np.zeros(_BYTES, np.uint8)
        tag = bind(
            tag_marshalled, decoder.model.features.table, decoder.layout, batch, shortlist(1), scratch, rules, data
        )
        return _Bound(tag, data.data, batch.sequence_starts.data, scratch.labels[0].data)

    def labels(self, tokens: list[Any]) -> memoryview | None:
        """The best labels, valid until this thread's next call; or None if the usual path must deal with the tokens."""
        given = marshalled(tokens) if self._applies and 0 < len(tokens) <= _TOKENS else None
        if given is None or len(given) > _BYTES - PADDING:
            return None
        try:
            bound: _Bound = self._local.bound
        except AttributeError:
            bound = self._local.bound = self._prepare()
        tag, data, sequence_starts, labels = bound
        data[: len(given)] = given
        sequence_starts[1] = len(tokens)
        return labels[: len(tokens)] if tag() else None
