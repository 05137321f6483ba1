"""An explanation of one token's label, and how it is printed."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from crftag.base.terminal import WIDTH, clipped, table
from crftag.evaluation.mistakes import Place


class Term(NamedTuple):
    """What one feature, step's vectors, transition or final weight adds to the score of each path."""

    kind: str  # "feature", "vector", "votes", "transition" or "final".
    name: str
    line: int
    token: str
    chosen: float
    rival: float

    @property
    def gap(self) -> float:
        return self.chosen - self.rival


class Change(NamedTuple):
    """A token that the two paths label differently."""

    line: int
    token: str
    chosen: str
    rival: str


@dataclass(frozen=True)
class Explanation:
    place: Place
    chosen: str
    gold: str | None
    rival: str | None  # None if no other label is possible.
    changes: list[Change]
    terms: list[Term]  # Largest gap first, whatever its sign.

    @property
    def gap(self) -> float:
        """The score of the best path, less that of the rival's."""
        return math.fsum(term.gap for term in self.terms)

    def to_json(self) -> dict[str, Any]:
        return self.place._asdict() | {
            "chosen": self.chosen,
            "gold": self.gold,
            "rival": self.rival,
            "gap": self.gap,
            "changes": [change._asdict() for change in self.changes],
            "terms": [term._asdict() | {"gap": term.gap} for term in self.terms],
        }

    def lines(self, top: int) -> list[str]:
        """The explanation as text, with the `top` largest terms and the sum of the others."""
        lines = [f"{self.place.address}: {self.place.excerpt}"]
        if self.gold not in (None, self.chosen, self.rival):
            lines.append(clipped(f"The model cannot give the gold label, {self.gold}, here.", WIDTH))
        if self.rival is None:
            return [*lines, clipped(f"{self.chosen} is the only label possible here.", WIDTH), ""]
        rival_is = "the gold label" if self.rival == self.gold else "the runner-up"
        verdict = clipped(f"{self.chosen} beats {rival_is}, {self.rival}, by {self.gap:.3f}", WIDTH)
        return [*lines, verdict, "", *self._table_of_changes(), "", *self._table_of_terms(top), ""]

    def _table_of_changes(self) -> list[str]:
        cells = [[str(change.line), change.token, change.chosen, change.rival] for change in self.changes]
        return table([["line", "token", "chosen", "rival"], *cells], "><<<", indent=2)

    def _table_of_terms(self, top: int) -> list[str]:
        cells = [["line", "term", "chosen", "rival", "gap"]]
        for term in self.terms[:top]:
            cells.append([str(term.line), term.name, f"{term.chosen:.3f}", f"{term.rival:.3f}", f"{term.gap:+.3f}"])
        if rest := self.terms[top:]:
            cells.append(["", f"{len(rest)} more", "", "", f"{math.fsum(term.gap for term in rest):+.3f}"])
        cells.append(["", "total", "", "", f"{self.gap:+.3f}"])
        return table(cells, "><>>>", indent=2)
