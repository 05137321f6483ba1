"""The probability that an entity has exactly its span and type.

An entity is bounded at its start either by its own first label (B or S), or by a label before it that it cannot
continue, and likewise at its end. That makes four cases that exclude one another. Each is a run of label choices whose
probability the lattice gives, and their sum is the answer. Cases that the model's transitions rule out are skipped.
"""

import numpy as np

from crftag.containers.spans import Scheme, Spans
from crftag.crf.decoder import Lattices
from crftag.crf.masks import make_masks
from crftag.kernels.arrays import Doubles, Flags, Longs, offsets_of

# The rows of choices that each type has. The first four are numbered `2 * loose start + loose end` for a lone token.
_S, _B, _E, _I, _BEFORE, _AFTER = range(6)


class Confidence:
    """For a scheme whose label b may follow a where `connected[a, b]`; the last row is the start of a sequence."""

    def __init__(self, scheme: Scheme, connected: Flags) -> None:
        own = scheme.type_of == np.arange(len(scheme.types))[:, None]
        s, b, e, i = (own & (scheme.roles == role) for role in "SBEI")
        rows = np.stack([s, b, e, i, ~(b | i), ~(i | e)], axis=1)
        self._masks = make_masks(rows.reshape(-1, len(scheme.roles)), np.zeros(0, np.int32))
        self._exists: Flags = np.any(rows, axis=2)
        apart = connected[:-1] & ~scheme.continues
        self._loose_start: Flags = np.any((i | e) & (apart.any(axis=0) | connected[-1]), axis=1)
        self._loose_end: Flags = np.any((b | i) & apart.any(axis=1), axis=1)

    def __call__(self, lattices: Lattices, spans: Spans, sequence_starts: Longs) -> Doubles:
        entities, cases = np.divmod(np.arange(4 * len(spans.starts)), 4)
        starts, stops, types = spans.starts[entities], spans.stops[entities], spans.types[entities]
        loose_start, loose_end, lone = cases >= _E, cases % 2 == 1, stops - starts == 1
        edges = np.zeros(sequence_starts[-1] + 1, bool)
        edges[sequence_starts] = True
        before, after = loose_start & ~edges[starts], loose_end & ~edges[stops]
        first, last = np.where(lone, cases, cases | _B), np.where(lone, cases, cases | _E)
        possible = self._exists[types, first] & self._exists[types, last]
        possible &= (self._loose_start[types] | ~loose_start) & (self._loose_end[types] | ~after)
        kept = np.flatnonzero(possible)
        kept = kept[np.argsort((starts - before)[kept], kind="stable")]
        before, after = before[kept], after[kept]
        lengths = (stops - starts)[kept] + before + after
        offsets = offsets_of(lengths)
        choices = np.full(offsets[-1], _I, np.int32)
        choices[offsets[:-1]], choices[offsets[1:] - 1] = _BEFORE, _AFTER
        choices[offsets[:-1] + before], choices[offsets[1:] - 1 - after] = first[kept], last[kept]
        choices += np.repeat(types[kept] * 6 + 1, lengths)  # Row 0 of a table of masks allows every label.
        shares = lattices.window_probabilities(starts[kept] - before, offsets, self._masks._replace(choices=choices))
        return np.minimum(np.bincount(entities[kept], shares, len(spans.starts)), 1.0)
