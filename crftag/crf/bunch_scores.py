"""Score each bunch of features once. `kernels.crf.bunches` says what a bunch is.

A bunch passes for one more feature. Its dense row follows the weights in the buffer, and is the sum of its members'.
"""

from typing import NamedTuple

import numpy as np

from crftag.containers.corpus import NO_VALUES
from crftag.crf.weight_layout import Placement, make_design, trimmed
from crftag.kernels.arrays import CACHE_LINE_LANES, Flags, Floats, Ints, Longs, offsets_of
from crftag.kernels.crf.bunches import MOST_PLACES, Bunches, find_bunches, use_bunches
from crftag.kernels.crf.scores import (
    LANE_COST,
    ROW_OVERHEAD,
    WEIGHT_COST,
    Tokens,
    WeightLayout,
    add_up,
    count_uses,
    spread,
)
from crftag.kernels.runs import picked

_FEWEST_USES = 4  # Of a common feature.
_MOST_LANES = 1 << 21  # In all the bunches' rows, which must stay in the cache to gain.


class Bunched(NamedTuple):
    tokens: Tokens  # Their bunches are numbered after the real features.
    bunches: Tokens  # Each bunch's members, as one sequence of tokens.
    uses: Ints  # [real feature]: how often a token or a bunch lists it.
    is_used: Flags  # [feature after the real ones]: whether it is among the bunches.


class BunchScorer:
    """Makes the bunches' rows in a buffer of `size` lanes, and takes their gradient back to their members."""

    def __init__(self, bunched: Bunched, placement: Placement) -> None:
        layout = placement.layout
        self._n_bunches = len(bunched.bunches.token_starts) - 1
        self._first_row = placement.size + -placement.size % CACHE_LINE_LANES
        self.size = self._first_row + self._n_bunches * layout.width
        self._design = trimmed(make_design(layout, bunched.bunches))
        self._places = self._first_row + layout.width * (np.cumsum(bunched.is_used) - 1)

    def with_bunches(self, layout: WeightLayout) -> WeightLayout:
        """The layout for the bunched tokens."""
        return layout._replace(places=np.append(layout.places, self._places))

    def score(self, buffer: Floats) -> None:
        add_up(self._design, buffer, 0, self._n_bunches, buffer[self._first_row :])

    def spread(self, gradient: Floats) -> None:
        spread(self._design, gradient[self._first_row :], 0, self._n_bunches, gradient)


def _members(bunches: Bunches, features: Longs) -> tuple[Longs, Longs]:
    """Each member of the bunches of some common features: its bunch's place among them, and one of its uses."""
    bits = np.unpackbits(bunches.members[features].astype("<u8").view(np.uint8), bitorder="little")
    owners, places = np.divmod(np.flatnonzero(bits.view(bool)), MOST_PLACES)
    return owners, bunches.examples[features][owners] + places


def bunch_features(tokens: Tokens, uses: Ints, starts: Longs, width: int) -> Bunched:
    """The tokens, which have no values, with each bunch that is cheaper than its members in their place.

    `uses` counts each feature, and feature f has the weights `starts[f]` up to `starts[f + 1]`.
    """
    n_features = len(uses)
    common = np.flatnonzero(uses >= _FEWEST_USES)
    n_common = len(common)
    numbers = np.full(n_features + 1, n_common, np.int32)  # The first is for the unknown feature, -1.
    numbers[common + 1] = np.arange(n_common)
    bunches = Bunches(
        common=picked(numbers, tokens.ids + np.int32(1)),
        examples=np.append(np.full(n_common, -1), 0),
        members=np.zeros(n_common + 1, np.uint64),
        latest=np.full(n_common + 1, -1),
    )
    find_bunches(tokens.token_starts, bunches)

    row_cost = LANE_COST * width
    costs = np.minimum(WEIGHT_COST * (starts[common + 1] - starts[common]), row_cost)
    owners, member_uses = _members(bunches, np.arange(n_common))
    apart = np.bincount(owners, costs[bunches.common[member_uses]], n_common).astype(np.int64)
    savings = uses[common] * (apart - row_cost) - apart - ROW_OVERHEAD * row_cost
    savings[np.argsort(-savings, kind="stable")[_MOST_LANES // width :]] = 0
    gains = np.append(np.where(savings > 0, apart - row_cost, 0), 0)

    out = tokens._replace(ids=np.empty_like(tokens.ids), token_starts=np.empty_like(tokens.token_starts))
    use_bunches(tokens, bunches, gains, n_features, out)
    out = out._replace(ids=out.ids[: out.token_starts[-1]])
    all_uses = np.zeros(n_features + n_common, np.int32)
    count_uses(out.ids, all_uses)
    is_used = all_uses[n_features:] > 0
    used = np.flatnonzero(is_used)
    owners, member_uses = _members(bunches, used)
    member_starts = offsets_of(np.bincount(owners, minlength=len(used)))
    members = Tokens(tokens.ids[member_uses], NO_VALUES, member_starts, np.array([0, len(used)]))
    count_uses(members.ids, all_uses)
    return Bunched(out, members, all_uses[:n_features], is_used)
