"""Turn a corpus into a `Problem`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, quote, warn
from crftag.containers.corpus import UNKNOWN, Corpus, flattened, with_only
from crftag.crf.masks import allowed_by, choices_in, dead_end, only_labels
from crftag.crf.model import Model
from crftag.crf.topology import Topology
from crftag.features.conjunctions import conjoin
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Flags, Floats, Ints, Longs
from crftag.kernels.crf.support import walk
from crftag.parallel.workers import Workers
from crftag.training import support
from crftag.training.options import Options
from crftag.training.plain_chain import as_plain_chain
from crftag.training.problem import Problem, is_used, occurrences, per_token
from crftag.training.structure import choose_labels, choose_topology

_MANY_LABELS = 128  # Beyond this, the pairs of labels take most of the time.
_LEAST_BY_CHANCE = 1.0  # Occurrences of a pair, if its labels were independent.
_CELLS = 1 << 22  # Tokens times transitions that are looked through at once.


class _Labels(NamedTuple):
    """A model's labels, and what the corpus's label fields say of them."""

    names: tuple[str, ...]
    allowed: Flags  # [field, label]

    def gold(self, corpus: Corpus) -> Ints:
        """Each token's label, or -1 if its field allows several."""
        return only_labels(self.allowed)[corpus.labels]


def _copies(corpus: Corpus) -> Floats:
    if corpus.sequence_weights is None:
        return np.ones(len(corpus), np.float32)
    return np.ascontiguousarray(corpus.sequence_weights, np.float32)


def counted(corpus: Corpus) -> Corpus:
    """The corpus without its sequences of weight 0. Refuses a weight that is not a number of copies."""
    copies = _copies(corpus)
    invalid = ~((copies >= 0) & (copies <= limits.VALUE))
    if invalid.any():
        first = int(invalid.argmax())
        cause = f"a sequence's weight must be from 0 to {limits.VALUE:g}, not {copies[first]:g}"
        raise corpus.error(cause, corpus.tokens.sequence_starts[first])
    if copies.all():
        return corpus
    if not copies.any():
        raise InputError("every sequence has weight 0; give some a weight above 0", ", ".join(corpus.file_names))
    return corpus.select(copies > 0)


def without_rare(corpus: Corpus, min_count: int, old: Model | None) -> Corpus:
    """The corpus with each feature made unknown that is seen under `min_count` times and is not the old model's."""
    if min_count <= 1:
        return corpus
    kept = occurrences(corpus.tokens, len(corpus.features), _copies(corpus)) >= min_count
    if old is not None:
        kept[: len(old.features)] = True
    return replace(corpus, tokens=with_only(corpus.tokens, kept))


def _transitions(topology: Topology, gold: Ints, sequence_starts: Longs) -> Ints:
    """Each token's transition as `row * n_labels + label`, or -1 where the labels leave it open."""
    transitions = np.empty_like(gold)
    walk(gold, sequence_starts, topology.start, topology.n_groups, topology.n_labels, transitions)
    return transitions


def _any_in_sequence(flags: Flags, sequence_starts: Longs) -> Flags:
    return np.logical_or.reduceat(flags, sequence_starts[:-1])


def _feasible(corpus: Corpus, topology: Topology, labels: _Labels) -> Corpus:
    """The sequences that have a path. The others are named in a warning."""
    starts = corpus.tokens.sequence_starts
    gold = labels.gold(corpus)
    transitions = _transitions(topology, gold, starts)
    stuck = (transitions >= 0) & ~topology.allowed.ravel()[transitions]
    if not topology.connected.all():
        for s in np.flatnonzero(_any_in_sequence(gold < 0, starts)):
            if (token := dead_end(topology, labels.allowed, corpus.labels[starts[s] : starts[s + 1]])) >= 0:
                stuck[starts[s] + token] = True
    feasible = ~_any_in_sequence(stuck, starts)
    if feasible.all():
        return corpus
    token = int(stuck.argmax())
    before = "the start" if token in starts else quote(corpus.label_names[corpus.labels[token - 1]])
    cause = f"the model does not allow {quote(corpus.label_names[corpus.labels[token]])} after {before}"
    if not feasible.any():
        raise corpus.error(f"{cause}, and no sequence is left to train on; relax `forbidden` or `allowed`", token)
    dropped = f"{cause}, so this sequence is left out ({np.sum(~feasible):,} of {len(feasible):,} are)"
    warn(corpus.error(dropped, token))
    return corpus.select(feasible)


def _starting_model(topology: Topology, corpus: Corpus, recipe: Recipe, old: Model | None) -> Model:
    """A model with no feature weights, or with an old model's, renumbered for labels that may have been added."""
    starts = np.zeros(len(corpus.features) + 1, np.int64)
    biases = np.zeros(topology.n_sets, np.float32)
    final = np.zeros(topology.n_states, np.float32)
    if old is None:
        return Model(topology, corpus.features, starts, np.zeros(0, np.int32), np.concatenate([biases, final]), recipe)
    was = old.topology
    # The new numbers of the old states, transitions and weight sets.
    labels_of_states = np.unravel_index(np.arange(was.n_states), [was.n_labels] * was.history)
    states = np.ravel_multi_index(labels_of_states, [topology.n_labels] * was.history)
    rows = np.append(states, topology.start)[: was.n_sources]
    transitions = (rows[:, None] * topology.n_labels + np.arange(was.n_labels)).ravel()
    sets = np.empty(was.n_sets, np.int32)
    sets[was.sets] = topology.sets[:, transitions]
    biases[sets] = old.biases
    final[states] = old.final
    starts[:] = old.starts[-1]
    starts[: len(old.starts)] = old.starts
    weights = np.concatenate([old.feature_weights, biases, final])
    return Model(topology, corpus.features, starts, sets[old.sets], weights, recipe, old.conjunctions)


def _open_transitions(topology: Topology, corpus: Corpus, allowed: Flags, tokens: Longs) -> tuple[Longs, Ints]:
    """Each of the tokens with each transition that its choice of labels, and the one before, leave open."""
    possible = allowed[corpus.labels[tokens]][:, None, :]
    if topology.orders != (0,):  # Which state came before matters only to features on label n-grams.
        last = np.append(np.arange(topology.n_states) % topology.n_labels, 0)[: topology.n_sources]
        before = allowed[corpus.labels[tokens - 1]][:, last] & (np.arange(topology.n_sources) < topology.n_states)
        starts = corpus.tokens.sequence_starts
        before[starts[np.searchsorted(starts, tokens)] == tokens] = np.arange(topology.n_sources) == topology.start
        possible = possible & before[:, :, None] & topology.allowed
    users, transitions = np.nonzero(possible.reshape(len(tokens), -1))
    return tokens[users], transitions.astype(np.int32)


def _seen_pairs(model: Model, corpus: Corpus, allowed: Flags, transitions: Ints) -> list[support.Pairs]:
    """The pairs on known transitions, and on those that a choice of labels leaves open."""
    topology = model.topology
    copies = per_token(_copies(corpus), corpus.tokens)
    known = np.flatnonzero(transitions >= 0)
    pairs = [support.pairs_used(model, corpus.tokens, copies, known, transitions[known])]
    rules_some_out = allowed.sum(axis=1) < max(topology.n_labels, 2)
    hinted = np.flatnonzero((transitions < 0) & rules_some_out[corpus.labels])
    if len(hinted):
        step = max(1, _CELLS // (topology.n_labels if topology.orders == (0,) else topology.allowed.size))
        runs = [hinted[first : first + step] for first in range(0, len(hinted), step)]
        users, left_open = map(np.concatenate, zip(*(_open_transitions(topology, corpus, allowed, r) for r in runs)))
        pairs.append(support.pairs_used(model, corpus.tokens, copies, users, left_open))
    return pairs


def _unseen_pairs(model: Model, corpus: Corpus, options: Options, workers: Workers) -> list[support.Pairs]:
    """The pairs that the `weights` option adds to those of the labels."""
    if options.support == "some-dense":
        return [support.likely_pairs(model, corpus.tokens, workers)]
    if options.support == "dense":
        features = np.ones(len(model.features), bool)
        if options.min_count > 1 or corpus.sequence_weights is not None:  # Either may have left features unused.
            features = is_used(conjoin(corpus.tokens, model.conjunctions), len(features))
        if model.recipe.on_pairs and not model.topology.is_mallet and model.topology.orders == (0, 1):
            names = model.features.strings  # Most are on labels only, and so must not take room for every pair.
            on_pairs = np.isin(names.data[names.starts], list(b"Bb*"))
            on_labels = support.all_pairs(model.topology, features & ~on_pairs, n_orders=1)
            return [on_labels, support.all_pairs(model.topology, features & on_pairs)]
        return [support.all_pairs(model.topology, features)]
    return []


def _vector_pairs(model: Model) -> list[support.Pairs]:
    """A vector is at every token, so each of its features has a weight for every label."""
    if not len(model.vector_ids):
        return []
    features = np.zeros(len(model.features), bool)
    features[model.vector_ids] = True
    return [support.all_pairs(model.topology, features, n_orders=1)]


def _read_labels(corpus: Corpus, options: Options, old: Topology | None) -> _Labels:
    fields = corpus.label_names
    present = [fields[k] for k in np.flatnonzero(np.bincount(corpus.labels)) if fields[k] != UNKNOWN]
    if options.partial:
        present = [label for field in present for label in choices_in(field, old.labels if old else ())]
    if not present and old is None:
        raise InputError("has no known label; label some tokens", ", ".join(corpus.file_names))
    names = choose_labels(present, options, old)
    column = np.array(fields, object)[:, None]
    allowed = allowed_by(fields, names) if options.partial else column == np.array(names, object)
    return _Labels(names, allowed | (column == UNKNOWN))


def _topology(corpus: Corpus, labels: _Labels, options: Options, old: Topology | None) -> Topology:
    if options.trainer.documents:
        everything = np.ones((len(labels.names) + 1, len(labels.names)), bool)
        return Topology(labels.names, (0,), 0, everything[:-1], everything)
    return choose_topology(labels.names, labels.gold(corpus), corpus.tokens.sequence_starts, options, old)


def _transition_counts(topology: Topology, corpus: Corpus, transitions: Ints) -> Floats:
    """How often the known transitions use each bias, and then each final weight."""
    copies = _copies(corpus)
    repeats = per_token(copies, corpus.tokens) if (copies != 1).any() else None
    uses = np.bincount(transitions + np.int32(1), repeats, topology.allowed.size + 1)[1:]  # Unknown ones are -1.
    biases = np.bincount(topology.sets.ravel(), np.tile(uses, len(topology.sets)), topology.n_sets)
    ends = transitions[corpus.tokens.sequence_starts[1:] - 1]
    final = np.bincount(ends[ends >= 0] % topology.n_states, copies[ends >= 0], topology.n_states)
    return np.concatenate([biases, final], dtype=np.float32)


def _spares_rare_pairs(topology: Topology, recipe: Recipe, options: Options) -> bool:
    """Whether that would save time. Another tool's model must stay that tool's."""
    is_default_model = not (topology.is_mallet or recipe.dialect) and topology.orders == (0,)
    takes_bundles = options.trainer.minimiser is not None
    return options.all_transitions is None and topology.n_labels > _MANY_LABELS and is_default_model and takes_bundles


def _rare_pairs(topology: Topology, counts: Floats) -> Flags:
    """Among the default model's `_transition_counts`, the unseen pairs that would be unlikely even by chance.

    Their absence says next to nothing, so they would stay near 0. Holding them there lets them share one factor.
    """
    n_labels = topology.n_labels
    between = slice(n_labels, n_labels + n_labels**2)
    pairs = counts[between].reshape(n_labels, n_labels)
    by_chance = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / max(pairs.sum(), 1)
    is_rare = np.zeros(len(counts), bool)
    is_rare[between] = ((pairs == 0) & (by_chance < _LEAST_BY_CHANCE)).ravel()
    return is_rare


def _whole_paths(gold: Ints, sequence_starts: Longs) -> Ints:
    """The labels, with -1 throughout each sequence that has any."""
    is_partial = np.repeat(_any_in_sequence(gold < 0, sequence_starts), np.diff(sequence_starts))
    return np.where(is_partial, np.int32(-1), gold)


def make_problem(
    corpus: Corpus, recipe: Recipe, options: Options, workers: Workers, old: Model | None = None
) -> Problem:
    """The problem of fitting `corpus`. With an `old` model, the corpus's features must extend the model's."""
    # The labels, and which may follow which.
    old_topology = old.topology if old else None
    labels = _read_labels(corpus, options, old_topology)
    topology = _topology(corpus, labels, options, old_topology)
    has_pair_rules = recipe.on_pairs and not topology.is_mallet and options.uses("orders")
    if has_pair_rules:
        topology = replace(topology, orders=(0, 1))
    if recipe.vectors:
        corpus.features.add(recipe.vectors.names)
    start = _starting_model(topology, corpus, recipe, old)

    # The data to learn from.
    common = without_rare(corpus, options.min_count, old)
    if options.trainer.minimiser is None or options.feature_induction:  # These go through each token's features.
        common = replace(common, tokens=flattened(common.tokens))
    data = _feasible(replace(common, tokens=conjoin(common.tokens, start.conjunctions)), topology, labels)
    gold = labels.gold(data)
    transitions = _transitions(topology, gold, data.tokens.sequence_starts)

    # Which feature weights exist.
    pairs = _seen_pairs(start, data, labels.allowed, transitions) + _unseen_pairs(start, common, options, workers)
    model, feature_counts = support.widened(start, pairs + _vector_pairs(start))
    if has_pair_rules:
        model, feature_counts = support.as_templates_say(model, feature_counts)

    # Which of the other weights may move.
    transition_counts = _transition_counts(topology, data, transitions)
    learnt = np.append(topology.biased, np.ones(topology.n_states, bool))
    if options.all_transitions is False:
        learnt &= transition_counts > 0
    elif _spares_rare_pairs(topology, recipe, options):
        learnt &= ~(_rare_pairs(topology, transition_counts) & (np.append(start.biases, start.final) == 0))

    problem = Problem(
        model=model,
        tokens=data.tokens,
        gold=_whole_paths(gold, data.tokens.sequence_starts),
        choices=data.labels,
        allowed=labels.allowed,
        counts=np.concatenate([feature_counts, transition_counts]),
        learnt=learnt,
        copies=_copies(data),
    )
    return problem if options.end_weights and not recipe.dialect else as_plain_chain(problem)
