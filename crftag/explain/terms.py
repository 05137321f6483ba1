"""Why a token got its label: the weights by which the best path beats the best one with another label there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.base.terminal import WIDTH, clipped, table
from crftag.containers.corpus import flattened, sequence_range
from crftag.containers.strings import take, unpack
from crftag.crf.decoder import Decoder
from crftag.crf.masks import make_masks
from crftag.evaluation.mistakes import Place, place_of, sequence_around
from crftag.features.conjunctions import conjoin
from crftag.features.word_vectors import term_name
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Doubles, Flags, Ints, Longs, padded, ranges
from crftag.kernels.text.expand import OUTSIDE
from crftag.prediction.deciding import AdjustedLattices, outer_labels
from crftag.prediction.pipeline import Prediction

REACH = 100
"""How many tokens on either side the rival path may change, which keeps the work linear in a long sequence."""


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


class _Window(NamedTuple):
    """The tokens over which two paths are compared."""

    first: int
    stop: int
    free: Flags  # For each of them, whether the rival may give it another label.


class Explainer:
    """Explains what was `found` for some rows. Only the names of transitions show a model's inner labels."""

    def __init__(self, decoder: Decoder, rows: Rows, found: Prediction) -> None:
        tokens = found.tokens
        self._added_to = found.lattices.added_to
        self._outer = outer_labels(decoder.model)
        self._decoder = decoder
        self._model = decoder.model
        self._rows = rows
        self._words = rows.words
        self._tokens = tokens
        self._conjoined = conjoin(flattened(tokens), decoder.model.conjunctions)
        self.labels = found.inner_labels
        could_start = self._model.topology.connected[-1][self.labels]
        self._nearest_start = np.maximum.accumulate(np.where(could_start, np.arange(len(rows)), 0))
        """For each token, the nearest at or before it whose label could start a sequence."""

    def explain(self, token: int, gold: str | None = None) -> Explanation:
        """Compare a token's label with the gold one if that is another and is possible, or else with the runner-up."""
        names = self._outer.names
        every_label = self._outer.of_inner
        chosen = int(every_label[self.labels[token]])
        place = place_of(self._rows, self._words, token)
        window = self._window(token)
        rival = None
        if gold in names and gold != names[chosen]:
            rival = self._best_path(window, token, every_label == names.index(gold))
        if rival is None:
            rival = self._best_path(window, token, every_label != chosen)
        if rival is None:
            return Explanation(place, names[chosen], gold, None, [], [])
        best = self.labels[window.first : window.stop]
        ours = self._outer.labels(best)
        theirs = self._outer.labels(rival)
        changed = np.flatnonzero(ours != theirs).tolist()
        changes = [Change(*self._line_and_word(window.first + k), names[ours[k]], names[theirs[k]]) for k in changed]
        terms = [term for term in self._terms(window.first, best, rival) if term.gap]
        terms.sort(key=lambda term: -abs(term.gap))
        return Explanation(place, names[chosen], gold, names[theirs[token - window.first]], changes, terms)

    def _line_and_word(self, token: int) -> tuple[int, str]:
        return int(self._rows.line_numbers[token]), unpack(take(self._words, [token]))[0]

    def _window(self, token: int) -> _Window:
        """The tokens within REACH, which are decoded as a sequence of their own.

        Where that cuts the real sequence, as many labels as a state remembers are held fixed. Both paths then share the
        state at the cut, so nothing beyond it differs.
        """
        history = self._model.topology.history
        sequence = sequence_around(self._rows.sequence_starts, token)
        first = int(self._nearest_start[max(sequence.start, token - REACH - history)])
        stop = min(sequence.stop, token + REACH + history + 1)
        free = np.ones(stop - first, bool)
        if first > sequence.start:
            free[:history] = False
        if stop < sequence.stop:
            free[-history:] = False
        return _Window(first, stop, free)

    def _best_path(self, window: _Window, token: int, wanted: Flags) -> Ints | None:
        """The best labels for the window that give `token` one of the `wanted` labels, if any path does."""
        first, stop, free = window
        allowed = free[:, None] | (self.labels[first:stop, None] == np.arange(len(wanted)))
        allowed[token - first] = wanted
        tokens = sequence_range(self._tokens._replace(sequence_starts=np.array([first, stop])), 0, 1)
        lattices = AdjustedLattices(self._decoder, tokens, self._added_to(first, stop))
        paths = lattices.best(1, make_masks(allowed, np.arange(len(free), dtype=np.int32)))
        return paths.labels[0] if paths.scores[0, 0] > -np.inf else None

    def _transitions(self, path: Ints) -> Longs:
        """The transition into each token, as `state before * n_labels + label`."""
        topology = self._model.topology
        state = topology.start
        transitions = []
        for label in path.tolist():
            transitions.append(state * topology.n_labels + label)
            state = transitions[-1] % topology.n_states
        return np.array(transitions, np.int64)

    def _terms(self, first: int, best: Ints, rival: Ints) -> Iterator[Term]:
        """A term for each weight that two paths from token `first` on may use differently."""
        model = self._model
        topology = model.topology
        transitions = np.column_stack([self._transitions(best), self._transitions(rival)])  # [token, path].
        for k in np.flatnonzero(transitions[:, 0] != transitions[:, 1]).tolist():
            line, word = self._line_and_word(first + k)
            sets = topology.sets[:, transitions[k]].T  # [path, order], so the last set names the most labels.
            name = ", not ".join(" > ".join(topology.set_labels(longest)) for longest in sets[:, -1].tolist())
            if topology.set_orders == (0,):
                name = f"bias of {name}"
            yield Term("transition", name, line, word, *model.biases[sets].sum(axis=1, dtype=np.float64).tolist())
            for feature, for_best, for_rival in self._feature_scores(first + k, sets):
                yield Term("feature", model.features[feature], line, word, for_best, for_rival)
            for name, for_best, for_rival in self._vector_scores(first + k, sets):
                yield Term("vector", name, line, word, for_best, for_rival)
        yield from self._vote_terms(first, best, rival)
        last_states = (transitions[-1] % topology.n_states).tolist()
        if last_states[0] != last_states[1]:
            name = "ending in " + ", not ".join(" > ".join(topology.state_labels(state)) for state in last_states)
            yield Term("final", name, *self._line_and_word(first + len(best) - 1), *model.final[last_states].tolist())

    def _vote_terms(self, first: int, best: Ints, rival: Ints) -> Iterator[Term]:
        if (added := self._added_to(first, first + len(best))) is None:
            return
        table = added.rows.reshape(-1, padded(len(self._model.labels)))
        for k in np.flatnonzero(best != rival).tolist():
            line, word = self._line_and_word(first + k)
            scores = table[added.choices[k], [best[k], rival[k]]].tolist()
            yield Term("votes", f"votes of earlier mentions:{word}", line, word, *scores)

    def _feature_scores(self, token: int, sets: Ints) -> Iterator[tuple[int, float, float]]:
        """Each known feature of a token, and what it adds under each of two rows of weight sets."""
        ids, values, token_starts, *_ = self._conjoined
        uses = np.arange(token_starts[token], token_starts[token + 1])
        uses = uses[ids[uses] >= 0]
        features, feature_of_use = np.unique(ids[uses], return_inverse=True)
        amounts = np.bincount(feature_of_use, values[uses] if len(values) else None)
        for_best, for_rival = self._scores(features, amounts, sets)
        return zip(features.tolist(), for_best.tolist(), for_rival.tolist())

    def _vector_scores(self, token: int, sets: Ints) -> Iterator[tuple[str, float, float]]:
        """For each step, what the vectors of the word there add to a token under each of two rows of weight sets."""
        vectors = self._model.recipe.vectors
        if vectors is None:
            return
        words = self._tokens.words
        ids = self._model.vector_ids
        for step in np.unique(vectors.steps).tolist():
            word = words.track[int(words.places[token]) + step] - OUTSIDE
            if word >= 0:
                text = take(words.texts, [word])
                values = vectors.scales * vectors.sums(vectors.of(text), np.ones(1, np.float32))
                own = (vectors.steps == step) & (ids >= 0)
                for_best, for_rival = self._scores(ids[own], values[own], sets)
                yield f"{term_name(step)}:{unpack(text)[0]}", float(for_best.sum()), float(for_rival.sum())

    def _scores(self, features: Ints, amounts: NDArray[Any], sets: Ints) -> list[Doubles]:
        """For each row of weight sets, what these amounts of the features add under it."""
        model = self._model
        n_weights = model.starts[features + 1] - model.starts[features]
        weights = ranges(model.starts[features], n_weights)
        feature_of_weight = np.arange(len(features)).repeat(n_weights)

        def scores(path_sets: Ints) -> Doubles:
            active = (model.sets[weights, None] == path_sets).any(axis=1)
            sums = np.bincount(feature_of_weight[active], model.weights[weights[active]], len(features))
            products: Doubles = amounts * sums
            return products + 0.0  # Adding zero turns -0 into 0.

        return [scores(path_sets) for path_sets in sets]
