"""Why a token got its label: the weights by which the best path beats the best one with another label there."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.containers.corpus import flattened
from crftag.containers.strings import take, unpack
from crftag.crf.decoder import Decoder
from crftag.evaluation.mistakes import place_of
from crftag.explain.explanation import Change, Explanation, Term
from crftag.explain.rivals import Rival, Rivals
from crftag.features.conjunctions import conjoin
from crftag.features.word_vectors import term_name
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Doubles, Ints, Longs, offsets_of, padded, ranges
from crftag.kernels.crf.support import walk
from crftag.kernels.text.expand import OUTSIDE
from crftag.prediction.deciding import outer_labels
from crftag.prediction.pipeline import Prediction

_LABELS_AT_ONCE = 4096  # Tokens are explained together, in memory that goes by their number times that of the labels.
_FEWEST_AT_ONCE = 8


class _Forks(NamedTuple):
    """The tokens at which a rival takes another transition than the best path."""

    rivals: Longs  # [fork]
    tokens: Longs  # [fork]
    sets: Ints  # [fork, path, order]: the weight sets of the best path and of the rival. The last names most labels.


class Explainer:
    """Explains what was `found` for some rows. Only the names of transitions show a model's inner labels."""

    def __init__(self, decoder: Decoder, rows: Rows, found: Prediction) -> None:
        self._added_to = found.lattices.added_to
        self._outer = outer_labels(decoder.model)
        self._model = decoder.model
        self._rivals = Rivals(decoder, found)
        self._rows = rows
        self._lines = rows.line_numbers.tolist()
        self._words = unpack(rows.words)
        self._tokens = found.tokens
        self._conjoined = conjoin(flattened(found.tokens), decoder.model.conjunctions)
        self._labels = found.inner_labels

    def explain(self, tokens: Longs, golds: Sequence[str | None]) -> Iterator[Explanation]:
        """Compare each token's label with its gold one if that is another and is possible, or else the runner-up."""
        step = max(_LABELS_AT_ONCE // len(self._model.labels), _FEWEST_AT_ONCE)
        for first in range(0, len(tokens), step):
            yield from self._explain(tokens[first : first + step], golds[first : first + step])

    def _explain(self, tokens: Longs, golds: Sequence[str | None]) -> Iterator[Explanation]:
        names = self._outer.names
        chosen = self._outer.labels(self._labels[tokens])
        rivals = self._find_rivals(tokens, chosen, golds)
        terms = iter(self._terms([rival for rival in rivals if rival]))
        for token, label, gold, rival in zip(tokens.tolist(), chosen.tolist(), golds, rivals):
            place = place_of(self._rows, self._rows.words, token)
            if rival is None:
                yield Explanation(place, names[label], gold, None, [], [])
                continue
            first = rival.first
            ours = self._outer.labels(self._best_beside(rival))
            theirs = self._outer.labels(rival.labels)
            changed = np.flatnonzero(ours != theirs).tolist()
            changes = [Change(*self._line_and_word(first + k), names[ours[k]], names[theirs[k]]) for k in changed]
            by_size = sorted((term for term in next(terms) if term.gap), key=lambda term: -abs(term.gap))
            yield Explanation(place, names[label], gold, names[theirs[token - first]], changes, by_size)

    def _find_rivals(self, tokens: Longs, chosen: Ints, golds: Sequence[str | None]) -> list[Rival | None]:
        numbers = {name: number for number, name in enumerate(self._outer.names)}
        is_other = self._outer.of_inner != chosen[:, None]
        is_gold = self._outer.of_inner == np.array([numbers.get(gold or "", -1) for gold in golds])[:, None]
        rivals: list[Rival | None] = [None] * len(tokens)
        for wanted in (is_gold & is_other, is_other):
            open_cases = np.flatnonzero(wanted.any(axis=1) & np.array([rival is None for rival in rivals]))
            for case, rival in zip(open_cases.tolist(), self._rivals.find(tokens[open_cases], wanted[open_cases])):
                rivals[case] = rival
        return rivals

    def _line_and_word(self, token: int) -> tuple[int, str]:
        return self._lines[token], self._words[token]

    def _best_beside(self, rival: Rival) -> Ints:
        return self._labels[rival.first : rival.first + len(rival.labels)]

    def _terms(self, rivals: list[Rival]) -> list[list[Term]]:
        """For each rival, a term for each weight that it and the best path may use differently."""
        if not rivals:
            return []
        model = self._model
        topology = model.topology
        lengths = np.array([len(rival.labels) for rival in rivals])
        starts = offsets_of(lengths)
        tokens = ranges(np.array([rival.first for rival in rivals]), lengths)
        transitions = np.empty((2, len(tokens)), np.int32)  # [path, token]
        for labels, out in zip((self._labels[tokens], np.concatenate([rival.labels for rival in rivals])), transitions):
            walk(labels, starts, topology.start, topology.n_groups, topology.n_labels, out)
        apart = np.flatnonzero(transitions[0] != transitions[1])
        forks = _Forks(
            np.searchsorted(starts, apart, "right") - 1, tokens[apart], topology.sets.T[transitions.T[apart]]
        )

        by_fork = [[term] for term in self._transition_terms(forks)]
        for kind, named in (("feature", self._feature_scores(forks)), ("vector", self._vector_scores(forks))):
            for fork, token, name, scores in named:
                by_fork[fork].append(Term(kind, name, *self._line_and_word(token), *scores))
        terms: list[list[Term]] = [[] for _ in rivals]
        for number, own in zip(forks.rivals.tolist(), by_fork):
            terms[number] += own
        endings = (transitions.T[starts[1:] - 1] % topology.n_states).tolist()
        for own, rival, states in zip(terms, rivals, endings):
            own += self._vote_terms(rival)
            if states[0] != states[1]:
                name = "ending in " + ", not ".join(" > ".join(topology.state_labels(state)) for state in states)
                last = rival.first + len(rival.labels) - 1
                own.append(Term("final", name, *self._line_and_word(last), *model.final[states].tolist()))
        return terms

    def _transition_terms(self, forks: _Forks) -> Iterator[Term]:
        topology = self._model.topology
        longest = forks.sets[:, :, -1]
        names = {number: " > ".join(topology.set_labels(number)) for number in np.unique(longest).tolist()}
        prefix = "bias of " if topology.set_orders == (0,) else ""
        biases = self._model.biases[forks.sets].sum(axis=2, dtype=np.float64)
        for token, (ours, theirs), scores in zip(forks.tokens.tolist(), longest.tolist(), biases.tolist()):
            yield Term(
                "transition", f"{prefix}{names[ours]}, not {names[theirs]}", *self._line_and_word(token), *scores
            )

    def _vote_terms(self, rival: Rival) -> Iterator[Term]:
        if (added := self._added_to(slice(rival.first, rival.first + len(rival.labels)))) is None:
            return
        table = added.rows.reshape(-1, padded(len(self._model.labels)))
        best = self._best_beside(rival)
        for k in np.flatnonzero(best != rival.labels).tolist():
            line, word = self._line_and_word(rival.first + k)
            row = table[added.choices[k]]
            name = f"votes of earlier mentions:{word}"
            yield Term("votes", name, line, word, float(row[best[k]]), float(row[rival.labels[k]]))

    def _feature_scores(self, forks: _Forks) -> Iterator[tuple[int, int, str, list[float]]]:
        """Each fork and its token with each known feature there, and what that adds to each path."""
        ids, values, token_starts, *_ = self._conjoined
        n_uses = token_starts[forks.tokens + 1] - token_starts[forks.tokens]
        uses = ranges(token_starts[forks.tokens], n_uses)
        n_features = len(self._model.features)
        keys = np.arange(len(n_uses)).repeat(n_uses) * n_features + ids[uses]
        is_known = ids[uses] >= 0
        keys, key_of_use = np.unique(keys[is_known], return_inverse=True)
        amounts = np.bincount(key_of_use, values[uses[is_known]] if len(values) else None)
        places, features = np.divmod(keys, n_features)
        scores = amounts[:, None] * self._weights(features, forks.sets[places]) + 0.0  # Adding zero turns -0 into 0.
        differ = scores[:, 0] != scores[:, 1]
        places = places[differ]
        names = unpack(take(self._model.features.strings, features[differ]))
        return zip(places.tolist(), forks.tokens[places].tolist(), names, scores[differ].tolist())

    def _vector_scores(self, forks: _Forks) -> Iterator[tuple[int, int, str, list[float]]]:
        """The same for the vector of the word at each step from a fork."""
        vectors = self._model.recipe.vectors
        if vectors is None:
            return
        words = self._tokens.words
        ids = self._model.vector_ids
        sets, set_of_use = np.unique(forks.sets.reshape(-1, forks.sets.shape[2]), axis=0, return_inverse=True)
        for step in np.unique(vectors.steps).tolist():
            own = (vectors.steps == step) & (ids >= 0)
            features = np.tile(ids[own], len(sets))
            matrix = self._weights(features, sets.repeat(own.sum(), axis=0)[:, None]).reshape(len(sets), -1)
            numbers = words.track[words.places[forks.tokens].astype(np.int64) + step] - OUTSIDE
            places = np.flatnonzero(numbers >= 0)
            distinct, word_of_place = np.unique(numbers[places], return_inverse=True)
            texts = take(words.texts, distinct)
            values = vectors.features(vectors.of(texts))[:, own][word_of_place]
            scores = (values[:, None, :] * matrix[set_of_use.reshape(-1, 2)[places]]).sum(axis=2) + 0.0
            names = [f"{term_name(step)}:{word}" for word in unpack(take(texts, word_of_place))]
            yield from zip(places.tolist(), forks.tokens[places].tolist(), names, scores.tolist())

    def _weights(self, features: NDArray[Any], sets: Ints) -> Doubles:
        """[k, path]: the sum of the weights that `features[k]` has in the weight sets `sets[k, path]`."""
        model = self._model
        n_weights = model.starts[features + 1] - model.starts[features]
        weights = ranges(model.starts[features], n_weights)
        owners = np.arange(len(features)).repeat(n_weights)
        sums = np.empty(sets.shape[:2])
        for path in range(sets.shape[1]):
            active = (model.sets[weights, None] == sets[owners, path]).any(axis=1)
            sums[:, path] = np.bincount(owners[active], model.weights[weights[active]], len(features))
        return sums
