"""Choose what to hide. A miss is a leak, so this takes more than the entities of the best path.

A token is hidden if it is in one of those, if it is likely enough to be in an entity of a chosen type, or if it repeats
a name that was found anywhere in its document. docs/redaction.md gives the rules, and how the figures were chosen.
"""

from typing import NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.features.wapiti_regex import compile_pattern
from crftag.kernels.arrays import Flags, Floats, Ints, Longs, ranges
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.matching import Pattern
from crftag.ner.batches import Batch, passages_of
from crftag.ner.finder import Found, Search
from crftag.ner.names import PATTERN_TYPES
from crftag.ner.passages import Passage, PassageText
from crftag.ner.phrases import plain_words
from crftag.ner.redaction.carrying import Names
from crftag.ner.redaction.tokens import NOT_HIDDEN, Judged
from crftag.parallel.workers import Workers

_SURE = 0.15  # A name at least this probable is carried. Less probable ones spread more mistakes than they mend.
_POSSIBLE = 0.02  # A word that may be an ordinary one is carried to where it is at least this likely to be a name.

_TWO_LETTERS, _LOWER, _UPPER = map(compile_pattern, (r"\a.*\a", r"\l", r"\u"))


class Hidden(NamedTuple):
    """Stretches of a batch's texts, in order."""

    texts: Ints  # Indexes into the batch.
    starts: Longs
    ends: Longs
    types: Ints  # Indexes into the finder's types.


class Hider:
    """Hides a token whose probability of being in an entity is at least `threshold`. Threads may share it."""

    def __init__(self, search: Search, threshold: float) -> None:
        self._search = search
        self._threshold = threshold
        self._scheme = search.finder.scheme
        # The words of a date or of an address do not stand for it. The last item is for NOT_HIDDEN.
        is_name = [name in self._scheme.types or name not in PATTERN_TYPES for name in search.finder.types]
        self._is_carried = np.array([*is_name, False])

    def __call__(self, batch: Batch, workers: Workers | None = None) -> Hidden:
        """What to hide. Any `workers` share the passages, which suits one long text."""
        words = Alphabet()
        judged = (workers or Workers(1)).stream(lambda job: self._judged(*job), passages_of(batch, self._search))
        passages = [passage._replace(words=words.add(own).take(passage.words)) for passage, own in judged]
        if not passages:
            return Hidden(np.zeros(0, np.int32), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32))
        names = Names(passages, words, batch.n_fields)
        hidden = []
        for passage in passages:
            carried = np.where(passage.is_ruled, NOT_HIDDEN, names.carried(passage))
            starts, stops, types = passage.runs(np.where(passage.types == NOT_HIDDEN, carried, passage.types))
            hidden.append(Hidden(passage.texts[starts], passage.starts[starts], passage.ends[stops - 1], types))
        return Hidden(*map(np.concatenate, zip(*hidden)))

    def _by_type(self, marginals: Floats) -> Floats:
        """[type, token]: the probability of each of the model's types."""
        sums = np.zeros((len(self._scheme.types) + 1, len(marginals)), np.float32)  # The last is for outside.
        for label, type_number in enumerate(self._scheme.type_of.tolist()):
            sums[type_number] += marginals[:, label]
        return sums[:-1]

    def _probabilities(self, passage: Passage, text: PassageText, found: Found) -> Floats:
        """[type, token]. A pin can make its neighbours less likely to be names, and that must not expose them."""
        by_type = self._by_type(found.marginals)
        if (unruled := self._search.finder.unruled) and found.is_ruled.any():
            by_type = np.maximum(by_type, self._by_type(unruled.search(passage, text, marginals=True).marginals))
        by_type[:, found.is_ruled] = 0
        return by_type

    def _judged(self, first_text: int, passage: Passage) -> tuple[Judged, Strings]:
        """The passage with its words numbered by themselves, and those words."""
        text = PassageText(passage)
        starts, ends, sentence_starts, *_ = passage.sentences
        found = self._search(passage, text, marginals=True)
        by_type = self._probabilities(passage, text, found)
        is_possible = by_type.sum(axis=0) >= _POSSIBLE
        by_type[~self._search.chosen[: len(by_type)]] = 0
        probabilities = by_type.sum(axis=0)
        types = np.full(len(starts), NOT_HIDDEN, np.int32)
        if len(likely := np.flatnonzero(probabilities >= self._threshold)):
            types[likely] = by_type[:, likely].argmax(axis=0)

        lengths = found.spans.stops - found.spans.starts
        entity_tokens = ranges(found.spans.starts, lengths)
        types[entity_tokens] = np.repeat(found.types, lengths)
        is_sure = probabilities >= _SURE
        is_sure[entity_tokens] = True
        is_sure &= self._is_carried[types]
        starts_entity = np.zeros(len(starts), bool)
        starts_entity[np.intersect1d(found.spans.starts, found.spans.stops)] = True

        vocabulary = plain_words(text.cut(starts, ends))

        def holds(pattern: Pattern) -> Flags:
            return (vocabulary.search(pattern).starts >= 0).take(vocabulary.numbers)

        parts, offsets, _ = text.locate(starts)
        judged = Judged(
            sentence_starts=sentence_starts,
            texts=(first_text + parts).astype(np.int32),
            starts=offsets,
            ends=offsets + ends - starts,
            words=vocabulary.numbers,
            types=types,
            starts_entity=starts_entity,
            is_sure=is_sure,
            is_possible=is_possible,
            is_ruled=found.is_ruled,
            is_word=holds(_TWO_LETTERS),
            in_lower_case=holds(_LOWER) & ~holds(_UPPER),
        )
        return judged, vocabulary.words(lower=True)
