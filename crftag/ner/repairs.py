"""A text as the tokenizer reads it, with the repairs of `features.folding` made, and the way back to its offsets."""

import re
from typing import NamedTuple

import numpy as np

from crftag.features.folding import HYPHENS, INVISIBLE, SOFT_HYPHEN, repairable, repaired
from crftag.kernels.arrays import Longs, UInts, offsets_of, ranges

_UNSETTLED = rf"(?:[{HYPHENS}{SOFT_HYPHEN}] ?\r?\n?[ \t]*|[{INVISIBLE}]+|<\w+ /?|\x1b\[?[\d;]*)\Z"
_LONGEST_UNSETTLED = 48  # In characters: more than any repair takes.


class Repairs(NamedTuple):
    """Repair i keeps `sizes[i]` characters, which is 0 or 1, of those from `starts[i]` to `ends[i]` in the original."""

    starts: Longs
    ends: Longs
    sizes: Longs
    codes: Longs  # What the kept character becomes.

    def applied_to(self, codes: UInts) -> UInts:
        changed = codes.copy()
        changed[self.starts] = self.codes
        kept = np.ones(len(codes), bool)
        kept[ranges(self.starts + self.sizes, self._lost)] = False
        return changed[kept]

    @property
    def _lost(self) -> Longs:
        return self.ends - self.starts - self.sizes

    def original(self, positions: Longs, are_ends: bool = False) -> Longs:
        """Where ascending positions of the repaired text were. What was dropped lies outside the tokens beside it."""
        shifts = offsets_of(self._lost)
        first_shifted = self.starts - shifts[:-1] + (1 if are_ends else self.sizes)
        counts = np.diff(np.searchsorted(positions, first_shifted), prepend=0, append=len(positions))
        return positions + np.repeat(shifts, counts)


def find_repairs(text: str, suspects: Longs, across_lines: bool) -> Repairs | None:
    """The repairs that start at these ascending positions, if there are any."""
    repairs = []
    end = 0
    for start in suspects.tolist():
        found = repairable().match(text, start) if start >= end else None
        if found is None:
            continue
        end = found.end()
        character = repaired(found)
        if found["broken"] and not across_lines:
            if text[start] == SOFT_HYPHEN:
                repairs.append((start, start + 1, 0, 0))
        elif found["broken"] and character:  # The hyphen may become a token, which must not take in the line end.
            repairs.append((start + 1, end, 0, 0))
        elif character != found[0]:
            repairs.append((start, end, len(character), ord(character or " ")))
    return Repairs(*np.array(repairs, np.int64).T) if repairs else None


def settled(text: str) -> str:
    """The text without an end whose repair depends on what comes next."""
    tail = text[-_LONGEST_UNSETTLED:]
    found = re.search(_UNSETTLED, tail)
    return text[: -len(found[0])] if found else text
