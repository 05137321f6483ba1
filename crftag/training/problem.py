"""Turn a corpus into what every trainer starts from: a model's shape, and labels that fit it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from crftag.base.errors import CrftagWarning, InputError, quote
from crftag.containers.corpus import UNKNOWN, Corpus
from crftag.crf.masks import allowed_by, choices_in, dead_end, only_labels
from crftag.crf.model import Model
from crftag.crf.topology import Topology
from crftag.features.conjunctions import conjoin
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Flags, Floats, Ints, Longs
from crftag.kernels.crf.scores import Tokens, count_uses
from crftag.kernels.crf.support import walk
from crftag.parallel.workers import Workers
from crftag.training import support
from crftag.training.options import Options
from crftag.training.structure import choose_labels, choose_topology

Steps = Iterator[tuple[float, Floats]]
"""What a trainer yields: the objective and the weights, at the start and after each iteration."""

_CELLS = 1 << 22  # Tokens times transitions that are looked through at once.


@dataclass(frozen=True, eq=False)
class Problem:
    """Sequences that each have a path, and the model to fit to them, with the weights to start from."""

    model: Model
    tokens: Tokens
    gold: Ints  # Each token's label; -1 throughout a sequence whose labels are partial.
    choices: Ints  # Each token's row of `allowed`.
    allowed: Flags  # [choice, label]
    counts: Floats  # How often the labelled data uses each of `model.weights`.
    learnt: Flags  # Which biases, then final weights, training may change.


def uses_of(ids: Ints, n_features: int) -> Ints:
    uses = np.zeros(n_features, np.int32)
    count_uses(ids, uses)
    return uses


def transitions_of(topology: Topology, gold: Ints, sequence_starts: Longs) -> Ints:
    """Each token's transition as `row * n_labels + label`, or -1 where the labels leave it open."""
    cells = np.empty_like(gold)
    walk(gold, sequence_starts, topology.start, topology.n_blocks, topology.n_labels, cells)
    return cells


def _any_in_sequence(flags: Flags, sequence_starts: Longs) -> Flags:
    return np.logical_or.reduceat(flags, sequence_starts[:-1])


def _feasible(corpus: Corpus, topology: Topology, gold: Ints, allowed: Flags) -> Flags:
    """Which sequences have a path. The others are named in a warning."""
    starts = corpus.tokens.sequence_starts
    cells = transitions_of(topology, gold, starts)
    stuck = (cells >= 0) & ~topology.allowed.ravel()[cells]
    if not topology.connected.all():
        for s in np.flatnonzero(_any_in_sequence(gold < 0, starts)):
            if (token := dead_end(topology, allowed, corpus.labels[starts[s] : starts[s + 1]])) >= 0:
                stuck[starts[s] + token] = True
    feasible = ~_any_in_sequence(stuck, starts)
    if not feasible.all():
        token = int(stuck.argmax())
        before = "the start" if token in starts else quote(corpus.label_names[corpus.labels[token - 1]])
        cause = f"the model does not allow {quote(corpus.label_names[corpus.labels[token]])} after {before}"
        if not feasible.any():
            raise corpus.error(f"{cause}, and no sequence is left to train on; relax --forbidden or --allowed", token)
        dropped = f"{cause}, so this sequence is left out ({np.sum(~feasible):,} of {len(feasible):,} are)"
        warnings.warn(str(corpus.error(dropped, token)), CrftagWarning, stacklevel=1)
    return feasible


def _starting_model(topology: Topology, corpus: Corpus, recipe: Recipe, old: Model | None) -> Model:
    """A model with no feature weights, or with an old model's, renumbered for labels that may have been added."""
    starts = np.zeros(len(corpus.features) + 1, np.int64)
    biases, final = np.zeros(topology.n_sets, np.float32), np.zeros(topology.n_states, np.float32)
    if old is None:
        return Model(topology, corpus.features, starts, np.zeros(0, np.int32), np.concatenate([biases, final]), recipe)
    was = old.topology
    states = np.ravel_multi_index(
        np.unravel_index(np.arange(was.n_states), [was.n_labels] * was.history), [topology.n_labels] * was.history
    )
    rows = np.append(states, topology.start)[: was.n_rows]
    renumbered = np.empty(was.n_sets, np.int32)
    renumbered[was.sets] = topology.sets[:, (rows[:, None] * topology.n_labels + np.arange(was.n_labels)).ravel()]
    biases[renumbered], final[states] = old.biases, old.final
    starts[:] = old.starts[-1]
    starts[: len(old.starts)] = old.starts
    weights = np.concatenate([old.feature_weights, biases, final])
    return Model(topology, corpus.features, starts, renumbered[old.sets], weights, recipe, old.conjunctions)


def _open_transitions(topology: Topology, corpus: Corpus, allowed: Flags, tokens: Longs) -> tuple[Longs, Ints]:
    """Each of the tokens with each transition that its choice of labels, and the one before, leave open."""
    possible = allowed[corpus.labels[tokens]][:, None, :]
    if topology.orders != (0,):  # Which state came before matters only to features on label n-grams.
        last = np.append(np.arange(topology.n_states) % topology.n_labels, 0)[: topology.n_rows]
        before = allowed[corpus.labels[tokens - 1]][:, last] & (np.arange(topology.n_rows) < topology.n_states)
        starts = corpus.tokens.sequence_starts
        before[starts[np.searchsorted(starts, tokens)] == tokens] = np.arange(topology.n_rows) == topology.start
        possible = possible & before[:, :, None] & topology.allowed
    users, transitions = np.nonzero(possible.reshape(len(tokens), -1))
    return tokens[users], transitions.astype(np.int32)


def _pairs(model: Model, corpus: Corpus, allowed: Flags, cells: Ints) -> list[support.Pairs]:
    """The pairs on known transitions, and on those that a choice of labels leaves open."""
    topology, n_features = model.topology, len(model.features)
    known = np.flatnonzero(cells >= 0)
    pairs = [support.pairs_used(corpus.tokens, n_features, topology, known, cells[known])]
    told = np.flatnonzero((cells < 0) & (allowed.sum(axis=1) < max(topology.n_labels, 2))[corpus.labels])
    if len(told):
        step = max(1, _CELLS // (topology.n_labels if topology.orders == (0,) else topology.allowed.size))
        found = [_open_transitions(topology, corpus, allowed, told[k : k + step]) for k in range(0, len(told), step)]
        users, transitions = map(np.concatenate, zip(*found))
        pairs.append(support.pairs_used(corpus.tokens, n_features, topology, users, transitions))
    return pairs


def _read_labels(corpus: Corpus, options: Options, old: Topology | None) -> tuple[tuple[str, ...], Flags]:
    """The model's labels, and which of them each of the corpus's label fields allows."""
    fields = corpus.label_names
    present = [fields[k] for k in np.flatnonzero(np.bincount(corpus.labels)) if fields[k] != UNKNOWN]
    if options.partial:
        present = [label for field in present for label in choices_in(field, old.labels if old else ())]
    if not present and old is None:
        raise InputError("has no known label; label some tokens", ", ".join(corpus.file_names))
    labels, names = choose_labels(present, options, old), np.array(fields, object)[:, None]
    allowed = allowed_by(fields, labels) if options.partial else names == np.array(labels, object)
    return labels, allowed | (names == UNKNOWN)


def make_problem(
    corpus: Corpus, recipe: Recipe, options: Options, workers: Workers, old: Model | None = None
) -> Problem:
    """The problem of fitting `corpus`. With an `old` model, the corpus's features must extend the model's."""
    was = old.topology if old else None
    labels, allowed = _read_labels(corpus, options, was)
    label_of = only_labels(allowed)
    if options.algorithm == "naive-bayes":
        everything = np.ones((len(labels) + 1, len(labels)), bool)
        topology = Topology(labels, (0,), 0, everything[:-1], everything)
    else:
        topology = choose_topology(labels, label_of[corpus.labels], corpus.tokens.sequence_starts, options, was)
    by_template = recipe.on_pairs and topology.start_label is None and options.uses("orders")
    if by_template:
        topology = replace(topology, orders=(0, 1))
    model, additions = _starting_model(topology, corpus, recipe, old), []
    corpus = without_rare(corpus, options.min_count, old)
    if options.support == "some-dense":
        additions.append(support.likely_pairs(model, corpus.tokens, workers))
    corpus = replace(corpus, tokens=conjoin(corpus.tokens, model.conjunctions))
    if options.support == "dense":
        uses = uses_of(corpus.tokens.ids, len(model.features))
        additions.append(support.all_pairs(topology, (uses > 0) | (options.min_count <= 1)))
    if not (feasible := _feasible(corpus, topology, label_of[corpus.labels], allowed)).all():
        corpus = corpus.select(feasible)
    gold, starts = label_of[corpus.labels], corpus.tokens.sequence_starts
    cells = transitions_of(topology, gold, starts)
    model, counts = support.widened(model, [*_pairs(model, corpus, allowed, cells), *additions])
    if by_template:
        model, counts = support.as_templates_say(model, counts)
    ends = cells[starts[1:] - 1]
    counts = np.concatenate(
        [
            counts,
            np.bincount(topology.sets[:, cells[cells >= 0]].ravel(), minlength=topology.n_sets),
            np.bincount(ends[ends >= 0] % topology.n_states, minlength=topology.n_states),
        ],
        dtype=np.float32,
    )
    learnt = np.append(topology.biased, np.ones(topology.n_states, bool))
    if not options.all_transitions:
        learnt &= counts[len(model.sets) :] > 0
    gold[np.repeat(_any_in_sequence(gold < 0, starts), np.diff(starts))] = -1
    return Problem(model, corpus.tokens, gold, corpus.labels, allowed, counts, learnt)


def without_rare(corpus: Corpus, min_count: int, old: Model | None) -> Corpus:
    """The corpus with each feature made unknown that is seen under `min_count` times and is not the old model's."""
    if min_count <= 1:
        return corpus
    ids = corpus.tokens.ids
    kept = uses_of(ids, len(corpus.features)) >= min_count
    kept[: len(old.features) if old else 0] = True
    return replace(corpus, tokens=corpus.tokens._replace(ids=np.where(kept[ids], ids, np.int32(-1))))
