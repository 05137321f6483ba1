"""Apply rules to a passage: pin their matches for the model, and then put them among its entities."""

from typing import NamedTuple

import numpy as np

from crftag.containers.spans import Scheme, Spans
from crftag.containers.strings import Text
from crftag.context.votes import Votes
from crftag.crf.model import Model
from crftag.kernels.arrays import Flags, offsets_of, ranges
from crftag.ner.passages import Passage
from crftag.ner.patterns import Scored, combined
from crftag.ner.rules.files import Rules
from crftag.ner.rules.matching import matcher_for, types_with
from crftag.ner.rules.pins import Pinner


class Ruled(NamedTuple):
    """What the rules say of a passage."""

    matches: Spans  # One that is no entity has the type -1.
    is_ruled: Flags  # [token]
    pins: Votes

    def outside(self, entities: Scored) -> Scored:
        """The entities that overlap no match."""
        ruled_before = offsets_of(self.is_ruled.view(np.uint8))
        return entities.take(ruled_before[entities.spans.starts] == ruled_before[entities.spans.stops])

    def added_to(self, entities: Scored) -> Scored:
        """The rules' entities among others, which overlap no match."""
        return combined(entities, Scored(self.matches, np.ones(len(self.matches.types))).take(self.matches.types >= 0))


class Ruling:
    """Some rules for one model, which finds the `known` types without them. Threads may share it."""

    def __init__(self, rules: Rules, model: Model, known: tuple[str, ...], split: str) -> None:
        self.types = types_with(known, rules)
        self._matcher = matcher_for(rules, self.types, split, model.recipe.token_rules)
        self._pinner = Pinner(Scheme(model.labels, model.recipe.default_label), model.topology.connected)

    def __call__(self, passage: Passage, text: Text) -> Ruled | None:
        """None if no rule matches."""
        matches = self._matcher.match(passage, text)
        if not len(matches.starts):
            return None
        is_ruled = np.zeros(len(passage.sentences.starts), bool)
        is_ruled[ranges(matches.starts, matches.stops - matches.starts)] = True
        return Ruled(matches, is_ruled, self._pinner.pins(matches, passage.sentences.sentence_starts))
