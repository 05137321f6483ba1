"""Learning recovers the distribution that drew the samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.markov import eliminate
from crftag.markov.learn import learn
from crftag.markov.network import UNOBSERVED, Network
from crftag.markov.samples import Samples
from crftag.optimise.search import Search
from crftag.optimise.stopping import Stop
from tests.markov import networks

LOOP = [[0, 1], [1, 2], [2, 3], [3, 0]]


def samples_of(rows):
    return Samples(rows, np.ones(len(rows)))


def test_expected_uses_of_many_rows_equal_enumeration(monkeypatch):
    monkeypatch.setattr(eliminate, "_BATCH_ENTRIES", 100)
    rng = np.random.default_rng(0)
    for _ in range(40):
        network, counts = networks.random_network(rng), rng.random(5)
        rows = networks.draw(rng, network, 5)
        rows[rng.random(rows.shape) < rng.choice([0, 0.5, 1], rows.shape[1])] = UNOBSERVED
        evidence = [{v: state for v, state in enumerate(row) if state != UNOBSERVED} for row in rows]
        mixture = sum(count * networks.joint(network, seen) for count, seen in zip(counts, evidence))
        log_z, uses = eliminate.Elimination(network, rows).expect(network.weights, counts)
        assert_allclose(log_z, [eliminate.log_partition(network, seen) for seen in evidence], atol=1e-9)
        for factor, scope in enumerate(network.scopes):
            assert_allclose(network.log_table(factor, uses), np.einsum(mixture, range(mixture.ndim), scope), atol=1e-9)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", ["lbfgs", "cg", "bayesian"])
def test_learning_recovers_the_distribution(kind, missing):
    rng = np.random.default_rng(1)
    bayesian = kind == "bayesian"
    truth = networks.random_bayesian(rng, 4) if bayesian else networks.with_random_tables(rng, [2, 3, 2, 2], LOOP)
    rows = networks.draw(rng, truth, 40_000)
    # Gaps that depend on an observed cell, so that dropping incomplete rows would give the wrong answer.
    rows[:, 1:][rng.random((len(rows), 3)) < missing * (rows[:, :1] == 0)] = UNOBSERVED
    fit = learn(truth, samples_of(rows), algorithm="lbfgs" if bayesian else kind)
    assert fit.converged
    assert fit.network.bayesian == bayesian
    assert abs(networks.joint(fit.network) - networks.joint(truth)).sum() / 2 < 0.015


def test_the_fit_matches_each_factors_frequencies_and_keeps_zeros():
    rng = np.random.default_rng(2)
    truth = networks.with_random_tables(rng, [2, 3, 2, 2], LOOP, zeros=0.15)
    rows = networks.draw(rng, truth, 300)
    fit, frequencies = learn(truth, samples_of(rows)), np.zeros(truth.sizes)
    np.add.at(frequencies, tuple(rows.T), 1 / 300)
    joint = networks.joint(fit.network)
    assert np.isneginf(truth.weights).any()
    assert (np.isneginf(fit.network.weights) == np.isneginf(truth.weights)).all()
    assert_allclose(fit.log_likelihood, np.log(joint[tuple(rows.T)]).mean())
    for scope in LOOP:
        assert_allclose(networks.margin(joint, scope), networks.margin(frequencies, scope), atol=1e-4)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_conditional_learning_ignores_how_the_given_variables_are_distributed(missing):
    rng = np.random.default_rng(3)
    crf = networks.with_random_tables(rng, [2] * 4, [[0, 2], [1, 2], [2, 3]])
    tables = [(scope, crf.table(factor)) for factor, scope in enumerate(crf.scopes)]
    rows = networks.draw(rng, Network.from_tables([2] * 4, [*tables, ([0, 1], [[4, 1], [1, 4]])]), 60_000)
    rows[:, 2:][rng.random((len(rows), 2)) < missing] = UNOBSERVED

    def error(given):
        found, expected = networks.joint(learn(crf, samples_of(rows), given).network), networks.joint(crf)
        return abs(found / networks.margin(found, [0, 1]) - expected / networks.margin(expected, [0, 1])).max()

    assert error([0, 1]) < 0.015 < error([])


def test_a_hidden_class_is_found_from_level_tables():
    rng, scopes = np.random.default_rng(4), [[0], [0, 1], [0, 2], [0, 3]]
    truth = Network.from_tables([2] * 4, zip(scopes, [[0.4, 0.6]] + [[[0.9, 0.1], [0.2, 0.8]]] * 3), bayesian=True)
    level = Network.from_tables([2] * 4, [(scope, np.ones([2] * len(scope))) for scope in scopes], bayesian=True)
    rows = networks.draw(rng, truth, 20_000)
    rows[:, 0] = UNOBSERVED
    fit = learn(level, samples_of(rows))
    assert_allclose(networks.joint(fit.network).sum(axis=0), networks.joint(truth).sum(axis=0), atol=0.01)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_search_that_is_cut_short_or_stalls_is_not_called_converged(monkeypatch, missing):
    rng = np.random.default_rng(5)
    truth = networks.with_random_tables(rng, [2, 3, 2, 2], LOOP)
    rows = networks.draw(rng, truth, 300)
    rows[rng.random(rows.shape) < missing] = UNOBSERVED
    cut_short = learn(truth, samples_of(rows), iterations=2)
    assert (cut_short.stop, cut_short.iterations, cut_short.converged) == (Stop.LIMIT, 2, False)
    monkeypatch.setattr(Search, "move", lambda *_: 0.0)
    stalled = learn(truth, samples_of(rows))
    assert (stalled.stop, stalled.converged) == (Stop.STALLED, False)
