"""Slow, obvious twins of the kernels, and random models to try them on."""

import itertools
import re

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.crf.model import Model
from crftag.crf.topology import START, Topology
from crftag.kernels.arrays import offsets_of
from crftag.kernels.crf.scores import Tokens

SHAPES = [None, (0,), (1,), (0, 1), (1, 2), (0, 1, 2), (0, 3)]
"""The default model, then Mallet's with these orders."""


def split(text, mode="runs"):
    """Sequences of (line number, line, fields)."""
    sequences = [[]]
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = line.removeprefix("\ufeff")
        if not line.strip(" \t\v\f"):
            sequences.append([])
            continue
        fields = {
            "runs": re.split(r"[ \t]+", line.strip(" \t")),
            "spaces": line.rstrip(" ").split(" "),
            "tabs": line.split("\t"),
        }
        sequences[-1].append((number, line, fields[mode]))
    return [sequence for sequence in sequences if sequence]


def random_model(rng, orders, n_labels=3, n_features=6, scale=1.0, restricted=False):
    permitted = rng.random((n_labels, n_labels)) > 0.3 * restricted
    permitted[:, 0] = True
    connected = np.vstack([permitted, permitted[0]])
    labels = tuple("OABCDEFG"[k] if k < 8 else f"L{k}" for k in range(n_labels))
    topology = Topology(labels, orders or (0,), None if orders is None else 0, permitted, connected)
    possible = np.unique(topology.feature_sets[:, topology.allowed.ravel()])
    sets = [possible[rng.random(len(possible)) < rng.choice([0.1, 0.5, 1.0])] for _ in range(n_features)]
    starts = offsets_of(np.array([len(chosen) for chosen in sets]))
    weights = (scale * rng.normal(size=starts[-1] + topology.n_sets + topology.n_states)).astype(np.float32)
    model = Model(topology, Alphabet([f"f{k}" for k in range(n_features)]), starts, np.concatenate(sets), weights)
    model.biases[~topology.biased] = 0
    return model


def random_sequences(rng, lengths, n_features=6, valued=False):
    """Sequences of tokens, each a dict from feature number to value."""
    return [
        [
            {int(f): round(rng.normal(), 2) if valued else 1.0 for f in np.flatnonzero(rng.random(n_features) < 0.4)}
            for _ in range(length)
        ]
        for length in lengths
    ]


def tokens_of(sequences):
    flat = [token for sequence in sequences for token in sequence]
    values = np.array([value for token in flat for value in token.values()], np.float32)
    return Tokens(
        np.array([feature for token in flat for feature in token], np.int32),
        values[:0] if (values == 1).all() else values,
        offsets_of(np.array([len(token) for token in flat], int)),
        offsets_of(np.array([len(sequence) for sequence in sequences], int)),
    )


class Twin:
    """A model as dictionaries keyed by label names, in float64."""

    def __init__(self, model, weights=None):
        weights = np.asarray(model.weights if weights is None else weights, np.float64)
        self.topology = topology = model.topology
        names = [topology.set_labels(k) for k in range(topology.n_sets)]
        self.weights = {(f, names[k]): w for f, k, w in zip(model.owners, model.sets, weights)}
        self.biases = dict(zip(names, weights[len(model.sets) :]))
        self.final = dict(zip(map(topology.state_labels, range(topology.n_states)), weights[-topology.n_states :]))
        self.start = (topology.labels[topology.start_label] if topology.is_mallet else START,) * topology.history

    def step(self, state, token, label):
        labels = self.topology.labels
        if not self.topology.connected[-1 if state[-1] == START else labels.index(state[-1]), label]:
            return -np.inf
        grams = [(*state, labels[label])[-k - 1 :] for k in self.topology.set_orders]
        return sum(self.biases[g] + sum(v * self.weights.get((f, g), 0) for f, v in token.items()) for g in grams)

    def score(self, sequence, path, final=True):
        state, total = self.start, 0.0
        for token, label in zip(sequence, path):
            total += self.step(state, token, label)
            state = (*state[1:], self.topology.labels[label])
        return total + self.final[state] * final

    def paths(self, sequence, allowed=None):
        """The score of every possible path."""
        choices = [range(self.topology.n_labels)] * len(sequence) if allowed is None else map(np.flatnonzero, allowed)
        scores = {path: self.score(sequence, path) for path in itertools.product(*choices)}
        return {path: score for path, score in scores.items() if score > -np.inf}

    def log_z(self, sequence, allowed=None, add=np.logaddexp):
        """By dynamic programming, for sequences too long to enumerate. With `add=max`, the best score."""
        alpha = {self.start: 0.0}
        for t, token in enumerate(sequence):
            following = {}
            for (state, before), label in itertools.product(alpha.items(), range(self.topology.n_labels)):
                score = before + self.step(state, token, label)
                if score > -np.inf and (allowed is None or allowed[t][label]):
                    target = (*state[1:], self.topology.labels[label])
                    following[target] = add(following.get(target, -np.inf), score)
            alpha = following
        total = -np.inf
        for state, score in alpha.items():
            total = add(total, score + self.final[state])
        return total


def probabilities(paths):
    log_z = np.logaddexp.reduce(list(paths.values()))
    return {path: np.exp(score - log_z) for path, score in paths.items()}


def marginals(paths, n_labels):
    result = np.zeros((len(next(iter(paths))), n_labels))
    for path, probability in probabilities(paths).items():
        result[np.arange(len(path)), path] += probability
    return result


def finite_differences(function, x, step=1e-5):
    return np.array([(function(x + step * unit) - function(x - step * unit)) / (2 * step) for unit in np.eye(len(x))])
