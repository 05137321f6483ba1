"""Why a token got its label: the weights by which the best path beats the best one with another label there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crftag.base.terminal import WIDTH, clipped, table
from crftag.containers.corpus import sequence_range
from crftag.containers.strings import take, unpack
from crftag.crf.decoder import Decoder
from crftag.crf.masks import make_masks
from crftag.evaluation.mistakes import Place, place_of
from crftag.features.conjunctions import conjoin
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Doubles, Flags, Ints, ranges
from crftag.kernels.crf.scores import Tokens
from crftag.prediction.pipeline import predict

REACH = 100
"""How many tokens on either side the rival path may change, which keeps the work linear in a long sequence."""


class Term(NamedTuple):
    """What one feature, transition or final weight adds to the score of each path."""

    kind: str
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
        role = "the gold label" if self.rival == self.gold else "the runner-up"
        lines += [clipped(f"{self.chosen} beats {role}, {self.rival}, by {self.gap:.3f}", WIDTH), ""]
        changes = [[str(line), *names] for line, *names in self.changes]
        lines += [*table([["line", "token", "chosen", "rival"], *changes], "><<<", 2), ""]
        cells = [["line", "term", "chosen", "rival", "gap"]]
        for term in self.terms[:top]:
            cells.append([str(term.line), term.name, f"{term.chosen:.3f}", f"{term.rival:.3f}", f"{term.gap:+.3f}"])
        if rest := self.terms[top:]:
            cells.append(["", f"{len(rest)} more", "", "", f"{math.fsum(term.gap for term in rest):+.3f}"])
        return [*lines, *table([*cells, ["", "total", "", "", f"{self.gap:+.3f}"]], "><>>>", 2), ""]


class Explainer:
    """Explains the labels of some rows, whose features are `tokens`."""

    def __init__(self, decoder: Decoder, rows: Rows, tokens: Tokens) -> None:
        self._decoder, self._model, self._rows, self._words = decoder, decoder.model, rows, rows.words
        self._tokens, self._conjoined = tokens, conjoin(tokens, decoder.model.conjunctions)
        self.labels = predict(decoder, rows, tokens).labels
        opens = self._model.topology.connected[-1][self.labels]
        self._opener = np.maximum.accumulate(np.where(opens, np.arange(len(rows)), 0))
        """For each token, the nearest at or before it whose label could start a sequence."""

    def explain(self, token: int, gold: str | None = None) -> Explanation:
        """Compare a token's label with the gold one if that is another and is possible, or else with the runner-up."""
        names, history, chosen = self._model.labels, self._model.topology.history, int(self.labels[token])
        sequence = np.searchsorted(self._rows.sequence_starts, token, "right")
        start, end = self._rows.sequence_starts[sequence - 1 : sequence + 1].tolist()
        first, stop = int(self._opener[max(start, token - REACH - history)]), min(end, token + REACH + history + 1)
        free = np.ones(stop - first, bool)
        free[: history * (first > start)] = free[len(free) - history * (stop < end) :] = False
        others, path = np.arange(len(names)) != chosen, None
        if gold in names and gold != names[chosen]:
            path = self._best_path(first, free, token, np.arange(len(names)) == names.index(gold))
        if path is None:
            path = self._best_path(first, free, token, others)
        place = place_of(self._rows, self._words, token)
        if path is None:
            return Explanation(place, names[chosen], gold, None, [], [])
        best = self.labels[first:stop]
        changed = np.flatnonzero(path != best).tolist()
        changes = [Change(*self._where(first + k), names[best[k]], names[path[k]]) for k in changed]
        terms = [term for term in self._terms(first, best, path) if term.gap]
        terms.sort(key=lambda term: -abs(term.gap))
        return Explanation(place, names[chosen], gold, names[path[token - first]], changes, terms)

    def _where(self, token: int) -> tuple[int, str]:
        return int(self._rows.line_numbers[token]), unpack(take(self._words, [token]))[0]

    def _best_path(self, first: int, free: Flags, token: int, wanted: Flags) -> Ints | None:
        """The best labels from `first` on that give `token` a wanted label and keep those that are not `free`."""
        stop, n_labels = first + len(free), len(wanted)
        allowed = free[:, None] | (self.labels[first:stop, None] == np.arange(n_labels))
        allowed[token - first] = wanted
        window = sequence_range(self._tokens._replace(sequence_starts=np.array([first, stop])), 0, 1)
        paths = self._decoder.lattices(window).best(1, make_masks(allowed, np.arange(len(free), dtype=np.int32)))
        return paths.labels[0] if paths.scores[0, 0] > -np.inf else None

    def _cells(self, path: Ints) -> list[int]:
        """The transition into each token, as `row * n_labels + label`."""
        topology = self._model.topology
        row, n_labels, n_states, cells = topology.start, topology.n_labels, topology.n_states, []
        for label in path.tolist():
            cells.append(row * n_labels + label)
            row = cells[-1] % n_states
        return cells

    def _terms(self, first: int, best: Ints, rival: Ints) -> Iterator[Term]:
        model, topology = self._model, self._model.topology
        pairs = list(zip(self._cells(best), self._cells(rival)))
        for token, cells in enumerate(pairs, first):
            if cells[0] != cells[1]:
                where, sets = self._where(token), topology.sets[:, cells].T
                steps = [" > ".join(topology.set_labels(int(own[-1]))) for own in sets]
                biases = model.biases[sets].sum(axis=1, dtype=np.float64).tolist()
                yield Term(
                    "transition", "bias of " * (topology.set_orders == (0,)) + ", not ".join(steps), *where, *biases
                )
                for feature, *scores in self._feature_scores(token, sets):
                    yield Term("feature", model.features[feature], *where, *scores)
        states = [cell % topology.n_states for cell in pairs[-1]]
        if states[0] != states[1]:
            name = "ending in " + ", not ".join(" > ".join(topology.state_labels(state)) for state in states)
            yield Term("final", name, *self._where(first + len(best) - 1), *model.final[states].tolist())

    def _feature_scores(self, token: int, sets: Ints) -> Iterator[tuple[int, float, float]]:
        """Each known feature of a token, and what it adds under each of two rows of weight sets."""
        model, (ids, values, token_starts, _) = self._model, self._conjoined
        own = np.arange(token_starts[token], token_starts[token + 1])
        own = own[ids[own] >= 0]
        features, repeats = np.unique(ids[own], return_inverse=True)
        amounts = np.bincount(repeats, values[own] if len(values) else None)
        counts = model.starts[features + 1] - model.starts[features]
        weights, owners = ranges(model.starts[features], counts), np.arange(len(features)).repeat(counts)

        def scores(used: Ints) -> Doubles:
            active = model.weights[weights] * (model.sets[weights, None] == used).any(axis=1)
            return amounts * np.bincount(owners, active, len(features)) + 0.0  # Adding zero turns -0 into 0.

        return zip(features.tolist(), scores(sets[0]).tolist(), scores(sets[1]).tolist())
