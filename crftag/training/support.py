"""Choose which feature weights exist."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import LimitError
from crftag.containers.corpus import NO_VALUES, select_sequences
from crftag.crf.decoder import Decoder, Lattices
from crftag.crf.model import Model
from crftag.crf.topology import Topology
from crftag.kernels.arrays import Flags, Floats, Ints, Longs, offsets_of, ranges
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.crf.support import N_PAIRS, USES_DONE, Pairing, Uses, pair_up, sort_pairs
from crftag.parallel.workers import Workers

BYTES_PER_WEIGHT = 100
"""The least that training needs for each weight: the optimiser's vectors and the shards' tables."""


class Pairs(NamedTuple):
    """Feature f is paired with `sets[starts[f]:starts[f + 1]]`, which ascend, `counts` times each."""

    starts: Longs
    sets: Ints
    counts: Floats

    def keys(self, n_sets: int) -> Longs:
        """One ascending number for each pair."""
        return np.repeat(np.arange(len(self.starts) - 1) * n_sets, np.diff(self.starts)) + self.sets


def require_room(n_weights: int) -> None:
    remedy = 'use `weights="sparse"`, `min_count=2` or lower `orders`'
    if n_weights > limits.WEIGHTS:
        raise LimitError(f"the model would have {n_weights:,} weights, and the limit is {limits.WEIGHTS:,}; {remedy}")
    limits.require_memory(BYTES_PER_WEIGHT * n_weights, f"training {n_weights:,} weights", remedy)


def pairs_used(model: Model, tokens: Tokens, copies: Floats, users: Longs, transitions: Ints) -> Pairs:
    """The pairs that arise when token `users[k]` takes `transitions[k]`. Token t counts `copies[t]` times."""
    topology = model.topology
    sets = topology.feature_sets[:, transitions].ravel()
    order = np.argsort(sets.astype(np.min_scalar_type(topology.n_sets)), kind="stable")
    uses = Uses(np.tile(users, len(topology.orders))[order], sets[order], copies)
    listed = np.empty(len(tokens.words.kinds), np.int32)
    none = np.zeros(0, np.int32)
    pairing = Pairing(np.full(len(model.features), -1, np.int32), none, none, NO_VALUES, np.zeros(3, np.int64))
    while pairing.progress[USES_DONE] < len(order):
        pairing = _with_room(pairing, 2 * max(len(pairing.sets), len(model.features), 1))
        pair_up(tokens, uses, listed, pairing)
        require_room(int(pairing.progress[N_PAIRS]))
    n_pairs = pairing.progress[N_PAIRS]
    starts = offsets_of(np.bincount(pairing.features[:n_pairs], minlength=len(model.features)))
    pairs = Pairs(starts, np.empty(n_pairs, np.int32), np.empty(n_pairs, np.float32))
    sort_pairs(pairing, starts[:-1].copy(), pairs.sets, pairs.counts)
    return pairs


def _with_room(pairing: Pairing, n_pairs: int) -> Pairing:
    more = (0, n_pairs - len(pairing.sets))
    return pairing._replace(
        features=np.pad(pairing.features, more), sets=np.pad(pairing.sets, more), counts=np.pad(pairing.counts, more)
    )


def all_pairs(topology: Topology, features: Flags, n_orders: int | None = None) -> Pairs:
    """Each of the chosen features with every set that may have features, or with those of the lowest `n_orders`."""
    sets = np.unique(topology.feature_sets[:n_orders, topology.allowed.ravel()])
    count = int(features.sum())
    require_room(count * len(sets))
    return Pairs(offsets_of(features * len(sets)), np.tile(sets, count), np.zeros(count * len(sets), np.float32))


def likely_pairs(model: Model, tokens: Tokens, workers: Workers) -> Pairs:
    """The pairs on transitions that are likely under the model's weights: what Mallet's `some-dense` adds."""
    decoder = Decoder(model, per_transition=True)
    if model.weights.any():
        likely = np.concatenate(decoder.over(tokens, workers, Lattices.likely_transitions))
    else:  # Sequences of one length are then all alike.
        lengths = np.diff(tokens.sequence_starts)
        distinct, examples, kinds = np.unique(lengths, return_index=True, return_inverse=True)
        each_length, _ = select_sequences(tokens, examples)
        likely = np.concatenate(decoder.over(each_length, workers, Lattices.likely_transitions))
        likely = likely[ranges(offsets_of(distinct)[kinds], lengths)]
    users, _ = np.nonzero(likely >= 0)
    uncounted = np.zeros(len(likely), np.float32)
    return pairs_used(model, tokens, uncounted, users, likely[likely >= 0])


def widened(model: Model, additions: list[Pairs]) -> tuple[Model, Floats]:
    """The model with a zero weight for each new pair, and the summed `counts` of each of its feature weights."""
    old = Pairs(model.starts, model.sets, np.zeros(len(model.sets), np.float32))
    parts = [pairs for pairs in [old, *additions] if len(pairs.sets)] or [old]
    if len(parts) == 1:
        merged = parts[0]
        values = model.feature_weights if merged is old else np.zeros(len(merged.sets), np.float32)
    else:
        n_sets = model.topology.n_sets
        keys, places = np.unique(np.concatenate([pairs.keys(n_sets) for pairs in parts]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([pairs.counts for pairs in parts])).astype(np.float32)
        starts = offsets_of(np.bincount(keys // n_sets, minlength=len(model.features)))
        merged = Pairs(starts, (keys % n_sets).astype(np.int32), counts)
        values = np.zeros(len(keys), np.float32)
        values[places[: len(model.sets)]] = model.feature_weights
    weights = np.concatenate([values, model.biases, model.final])
    return replace(model, starts=merged.starts, sets=merged.sets, weights=weights), merged.counts


def as_templates_say(model: Model, counts: Floats) -> tuple[Model, Floats]:
    """Keep the features of B rules to label pairs, and those of U rules to labels. Those of * rules have both."""
    names = model.features.strings
    owners = model.owners
    kinds = names.data[names.starts][owners]  # The first letter of the rule that made the feature.
    kept = (kinds == ord("*")) | (np.isin(kinds, list(b"Bb")) == (model.sets >= len(model.labels)))
    starts = offsets_of(np.bincount(owners[kept], minlength=len(model.features)))
    weights = np.concatenate([model.feature_weights[kept], model.biases, model.final])
    return replace(model, starts=starts, sets=model.sets[kept], weights=weights), counts[kept]
