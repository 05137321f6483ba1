"""The features of rows in their document, and the links along which votes pass."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crftag.containers.corpus import NO_VALUES, sequences_from, side_by_side
from crftag.context.features import mention_features
from crftag.context.mentions import Mentions, has_context
from crftag.features.featuriser import Featuriser
from crftag.formats.lead_in import from_sequence, with_lead_in
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Ints
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.mentions import Links

# Only one training sequence in every few keeps its context, and only early in the corpus. That is enough to learn these
# few features from. A model that had them more often would lean on them, and do worse on sentences by themselves.
_DROPOUT_PERIOD = 4
_EARLY_SEQUENCES = 2000


class Featured(NamedTuple):
    """All that a model needs to label some rows."""

    with_voters: Tokens  # First the voters, which are the sequences from where a link starts, and then the rows.
    links: Links | None = None  # Into the rows. Tokens are counted in `with_voters`.
    n_voters: int = 0

    @property
    def tokens(self) -> Tokens:
        """Those of the rows alone."""
        return sequences_from(self.with_voters, self.n_voters)


def learning_features(rows: Rows, window: int, n_before: int, number: Callable[[Strings], Ints]) -> Tokens:
    """Only the features that training rows get from their context. The corpus has `n_before` earlier sequences."""
    if n_before >= _EARLY_SEQUENCES or not has_context(rows):
        return Tokens(np.zeros(0, np.int32), NO_VALUES, np.zeros(len(rows) + 1, np.int64), rows.sequence_starts)
    whole = with_lead_in(rows)
    n_leading = len(whole.sequence_starts) - len(rows.sequence_starts)
    in_corpus = n_before + rows.sequences
    in_context = (in_corpus % _DROPOUT_PERIOD == 0) & (in_corpus < _EARLY_SEQUENCES)
    return mention_features(Mentions(whole, window), n_leading, number, in_context)


def featurise(featuriser: Featuriser, rows: Rows) -> Featured:
    """The rows with the features that a model knows."""
    window = featuriser.recipe.context_window
    if not (window and has_context(rows)):
        return Featured(featuriser(rows))
    whole = with_lead_in(rows)
    mentions = Mentions(whole, window)
    first_token = len(whole) - len(rows)
    later, earlier = (tokens[mentions.names.later >= first_token] for tokens in mentions.names)
    n_leading = len(whole.sequence_starts) - len(rows.sequence_starts)
    leading_ends = whole.sequence_starts[1 : n_leading + 1]
    first_voter = int(np.searchsorted(leading_ends, earlier.min(initial=first_token), "right"))
    origin = np.int32(whole.sequence_starts[first_voter])
    own = featuriser(from_sequence(whole, first_voter), mentions.vocabulary.from_token(int(origin)))
    tokens = side_by_side(own, mention_features(mentions, first_voter, featuriser.features.find))
    links = Links(later - origin, earlier - origin) if len(later) else None
    return Featured(tokens, links, n_leading - first_voter)
