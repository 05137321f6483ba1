"""Sequences in bundles, against the same sequences one at a time, which `test_gradient` holds to enumeration."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose

import crftag
from crftag.crf.arc_layout import ArcLayout
from crftag.crf.transition_layout import TransitionLayout
from crftag.training import shards
from crftag.training.parts import divide
from crftag.training.problem import Problem
from crftag.training.shards import Shard, shape_of
from tests import naive
from tests.conftest import ROOT

pytestmark = pytest.mark.bounds_checked


def random_problem(rng, model, valued=False, partial=False):
    """Gold paths go back to label 0 wherever a transition is forbidden."""
    n_labels = len(model.labels)
    lengths = rng.integers(4, 12, 70).tolist()
    gold = []
    for length in lengths:
        before = -1
        for label in rng.integers(0, n_labels, length):
            before = label if model.topology.connected[before, label] else 0
            gold.append(before)
    gold = np.array(gold, np.int32)
    allowed = np.eye(n_labels, dtype=bool)[gold]
    if partial:
        allowed[: lengths[0], 0] = True
        gold[: lengths[0]] = -1
    sequences = naive.random_sequences(rng, lengths, valued=valued)
    for token in (token for sequence in sequences for token in sequence if 0 in token):
        token |= {1: 1.0, 2: 1.0, 3: 1.0}  # So that there are bunches.
    tokens = naive.tokens_of(sequences)
    learnt = np.append(model.topology.biased, np.ones(model.topology.n_states, bool))
    copies = rng.choice([1, 0.5, 3], len(lengths)).astype(np.float32)
    return Problem(model, tokens, gold, np.arange(len(gold), dtype=np.int32), allowed, model.weights, learnt, copies)


def compare(problem):
    """Check that both ways agree. Returns the graph, and the share of the sequences that bundles can deal with."""
    model = problem.model
    layout = TransitionLayout(model.topology, model.sets)
    shape = shape_of(model, layout)
    graph = ArcLayout(model.topology, layout, problem.learnt[: model.topology.n_sets]).graph(shape.chain)
    (stretch,) = divide(problem)
    part = stretch.part()
    alone = Shard(part, shape).gradient(shape.chain, model.weights)

    shard = Shard(part, shape._replace(graph=graph))
    bundled = shard.gradient(shape.chain, model.weights, graph)
    assert_allclose(bundled.loss, alone.loss, rtol=1e-6)
    assert_allclose(bundled.gradient, alone.gradient, atol=2e-3, rtol=1e-4)
    expected, found = (layout.gradient(share.counts) * problem.learnt for share in (alone, bundled))
    assert_allclose(found, expected, atol=2e-3, rtol=1e-4)

    # Only a sequence that goes alone reads the masks of choice 0, which allow every label. Spoil them.
    shard.masks.rows[: shape.chain.width] = -np.inf
    with patch.object(shards, "bundle_gradient", wraps=shards.bundle_gradient) as kernel:
        shard.gradient(shape.chain, model.weights, graph)
    return graph, np.isfinite(kernel.call_args.args[-1]).mean()


@pytest.mark.parametrize("orders", naive.SHAPES)
@pytest.mark.parametrize("awkward", [False, True])
def test_every_shape_of_model(orders, awkward):
    rng = np.random.default_rng(2)
    model = naive.random_model(rng, orders, n_labels=9 if orders is None else 3, restricted=awkward)
    _, bundled = compare(random_problem(rng, model, valued=awkward, partial=awkward))
    assert bundled > 0.8


@pytest.mark.parametrize("orders", [None, (1,), (0, 1, 2)])
def test_scores_too_far_apart_send_only_their_own_sequences_alone(orders):
    rng = np.random.default_rng(3)
    shares = []
    for scale in (2, 3, 4, 5, 7, 10, 14, 20, 28, 300):
        _, bundled = compare(random_problem(rng, naive.random_model(rng, orders, scale=scale)))
        shares.append(bundled)
    assert any(0.05 < share < 0.85 for share in shares)


@pytest.mark.parametrize("scale", [1, 6])
def test_pairs_without_weights_share_a_factor(scale):
    rng = np.random.default_rng(4)
    model = naive.random_model(rng, None, n_labels=40, scale=scale)
    connected = model.topology.connected.copy()
    connected[3:, 5] = False
    model = replace(model, topology=replace(model.topology, connected=connected))
    problem = random_problem(rng, model)
    problem.learnt[: model.topology.n_sets] &= rng.random(model.topology.n_sets) < 0.2
    model.biases[~problem.learnt[: model.topology.n_sets]] = 0
    graph, bundled = compare(problem)
    assert len(graph.cells) < connected.sum() / 3
    assert bundled > 0.3


def test_many_labels_learn_no_bias_for_an_unseen_pair_of_rare_ones(tmp_path):
    sequences = [[["the"], [f"w{k}"], ["end"]] for k in range(140)]
    labels = [["A", f"L{k}", "B"] for k in range(140)]

    def biases(**options):
        model = crftag.train(sequences, labels, iterations=5, **options).model
        return {model.topology.set_labels(number): bias for number, bias in enumerate(model.biases)}

    usual = biases()
    assert usual["L1", "L2"] == 0
    assert usual["A", "B"] < 0 < usual["A", "L1"]
    assert biases(all_transitions=True)["L1", "L2"] < 0


def test_shards_that_memory_cannot_hold_give_the_same_model(monkeypatch):
    data = ROOT / "data" / "sample.train"
    expected = crftag.train(data, iterations=8).model.weights
    monkeypatch.setattr(shards, "limits", SimpleNamespace(has_memory=lambda _: False))
    with patch.object(shards, "place_weights", wraps=shards.place_weights) as compiling:
        assert (crftag.train(data, iterations=8).model.weights == expected).all()
    assert compiling.call_count > 8
