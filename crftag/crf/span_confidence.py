"""The probability that an entity has exactly its span and type.

An entity is bounded at its start either by its own first label (B or S), or by a label before it that it cannot
continue; the second kind of start is "loose". Likewise at its end. That makes four cases that exclude one another. Each
is a window of label choices whose probability the lattice gives, and their sum is the answer. Cases that the model's
transitions rule out are skipped.

The probability of a window is the constrained forward-backward of Culotta and McCallum, "Confidence Estimation for
Information Extraction" (2004).
"""

from typing import NamedTuple

import numpy as np

from crftag.containers.spans import Scheme, Spans
from crftag.crf.decoder import Lattices
from crftag.crf.masks import make_masks
from crftag.kernels.arrays import Doubles, Flags, Ints, Longs, offsets_of

# The choices that each type has: its labels of one role, the labels that it cannot continue, and those that cannot
# continue it.
_N_CHOICES = 6
_S, _B, _E, _I, _BEFORE, _AFTER = range(_N_CHOICES)

# For each of the four cases: which ends are loose, and the role of a lone token, of a first one and of a last one.
_LOOSE_START = np.array([False, False, True, True])
_LOOSE_END = np.array([False, True, False, True])
_LONE_ROLE = np.array([_S, _B, _E, _I])
_FIRST_ROLE = np.array([_B, _B, _I, _I])
_LAST_ROLE = np.array([_E, _I, _E, _I])


class _Windows(NamedTuple):
    """Each array has an item for each possible case of each entity, in order of the windows' first tokens."""

    entities: Longs
    first_roles: Longs
    last_roles: Longs
    before: Flags  # Whether the window takes in the token before the entity.
    after: Flags


class Confidence:
    """For a scheme whose label b may follow a where `connected[a, b]`; the last row is the start of a sequence."""

    def __init__(self, scheme: Scheme, connected: Flags) -> None:
        own = scheme.type_of == np.arange(len(scheme.types))[:, None]  # [type, label], like the next four.
        single, begin, end, inside = (own & (scheme.roles == role) for role in "SBEI")
        allowed = np.stack([single, begin, end, inside, ~(begin | inside), ~(inside | end)], axis=1)
        self._masks = make_masks(allowed.reshape(-1, len(scheme.roles)), np.zeros(0, np.int32))
        self._has_choice: Flags = np.any(allowed, axis=2)  # [type, choice].
        apart = connected[:-1] & ~scheme.continues
        self._may_start_loose: Flags = np.any((inside | end) & (apart.any(axis=0) | connected[-1]), axis=1)
        self._may_end_loose: Flags = np.any((begin | inside) & apart.any(axis=1), axis=1)

    def __call__(self, lattices: Lattices, spans: Spans, sequence_starts: Longs) -> Doubles:
        """The confidence of each span."""
        windows = self._windows(spans, sequence_starts)
        firsts = spans.starts[windows.entities] - windows.before
        stops = spans.stops[windows.entities] + windows.after
        offsets = offsets_of(stops - firsts)
        masks = self._masks._replace(choices=_mask_rows(windows, spans.types[windows.entities], offsets))
        probabilities = lattices.window_probabilities(firsts, offsets, masks)
        return np.minimum(np.bincount(windows.entities, probabilities, len(spans.starts)), 1.0)

    def _windows(self, spans: Spans, sequence_starts: Longs) -> _Windows:
        n_cases = len(_LONE_ROLE)
        entities, cases = np.divmod(np.arange(n_cases * len(spans.starts)), n_cases)
        starts, stops, types = (column[entities] for column in spans)
        lone = stops - starts == 1
        first_roles = np.where(lone, _LONE_ROLE[cases], _FIRST_ROLE[cases])
        last_roles = np.where(lone, _LONE_ROLE[cases], _LAST_ROLE[cases])

        at_edge = np.zeros(sequence_starts[-1] + 1, bool)  # The edge of a sequence bounds an entity by itself.
        at_edge[sequence_starts] = True
        before = _LOOSE_START[cases] & ~at_edge[starts]
        after = _LOOSE_END[cases] & ~at_edge[stops]

        possible = self._has_choice[types, first_roles] & self._has_choice[types, last_roles]
        possible &= self._may_start_loose[types] | ~_LOOSE_START[cases]
        possible &= self._may_end_loose[types] | ~after
        kept = np.flatnonzero(possible)
        kept = kept[np.argsort((starts - before)[kept], kind="stable")]
        return _Windows(entities[kept], first_roles[kept], last_roles[kept], before[kept], after[kept])


def _mask_rows(windows: _Windows, types: Ints, offsets: Longs) -> Ints:
    """For each token of each window in turn, its row in the table of masks."""
    firsts = offsets[:-1]
    lasts = offsets[1:] - 1
    choices = np.full(offsets[-1], _I, np.int32)
    choices[firsts[windows.before]] = _BEFORE
    choices[lasts[windows.after]] = _AFTER
    choices[firsts + windows.before] = windows.first_roles
    choices[lasts - windows.after] = windows.last_roles
    choices += np.repeat(types * _N_CHOICES + 1, np.diff(offsets))  # Row 0 of a table of masks allows every label.
    return choices
