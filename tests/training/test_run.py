"""Every argument of training is honoured or refused, and so is each sequence's weight."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import crftag as api
from crftag.parallel.workers import Workers
from crftag.training.run import Training
from crftag.training.trainers import TRAINERS
from tests.sample import GOLD, SAMPLE, read

TINY = [["a", "b"]], [["X", "Y"]]


def fit(data, weights=None, **options):
    training = Training(Workers(1), **options)
    corpus = training.read(data)
    if weights is not None:
        corpus = replace(corpus, sequence_weights=np.array(weights, np.float32))
    return training.fit(corpus)[0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "cg"},
        {"orders": "0,1"},
        {"min_count": 2},
        {"partial": True},
        {"algorithm": "hmm"},
        {"algorithm": "hmm", "partial": True, "iterations": 3},
        {"algorithm": "naive-bayes"},
    ],
)
def test_a_weight_counts_as_that_many_copies(options):
    sequences, labels = (part[:20] for part in read(SAMPLE))
    if "partial" in options:
        labels = [["?", *path[1:]] if k % 2 else path for k, path in enumerate(labels)]
    weights = [1, 2, 3] * 6 + [1, 0]
    numbers = sorted(np.repeat(range(20), weights))
    copied = fit(([sequences[k] for k in numbers], [labels[k] for k in numbers]), **options)
    weighted = fit((sequences, labels), weights, **options)
    assert weighted.origin["objective"] == pytest.approx(copied.origin["objective"], rel=1e-4)
    assert_allclose(weighted.weights, copied.weights, atol=0.1)


@pytest.mark.parametrize("algorithm", TRAINERS)
@pytest.mark.parametrize("winner", [0, 1])
def test_the_heavier_of_two_rivals_wins(algorithm, winner):
    weights = [1, 1]
    weights[winner] = 5
    model = fit(([["a"], ["a"]], [["0"], ["1"]]), weights, algorithm=algorithm)
    assert api.Tagger(model).tag(["a"]) == [str(winner)]


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, 0])
def test_weights_that_are_no_number_of_copies_are_refused(weight):
    with pytest.raises(api.CrftagError, match="weight"):
        fit(TINY, [weight])


@pytest.mark.parametrize(
    "arguments",
    [
        {"iterations": True},
        {"iterations": 2.5},
        {"gaussian_variance": True},
        {"l1": False},
        {"orders": True},
        {"orders": [1.5]},
        {"partial": 1},
        {"algorithm": ["lbfgs"]},
        {"dev": []},
        {"dev": ""},
        {"progress": True},
        {"progress": 0},
        {"unlabelled": []},
        {"unlabelled": iter([SAMPLE])},
        {"dev": GOLD, "algorithm": "naive-bayes"},
    ],
)
def test_an_argument_that_cannot_be_honoured_is_named(arguments):
    with pytest.raises(api.CrftagError, match=f"`{next(iter(arguments))}`"):
        api.train(*TINY, **arguments)


def test_held_out_data_without_sequences_is_refused():
    with pytest.raises(api.CrftagError):
        api.train(*TINY, dev=([], []))


@pytest.mark.parametrize("algorithm", ["lbfgs", "cg", "sgd", "perceptron"])
def test_no_iterations_leave_the_start_and_still_score_it(algorithm):
    tagger = api.train(*TINY, algorithm=algorithm, iterations=0, dev=TINY)
    assert not tagger.model.weights.any()
    assert (tagger.report["iterations"], tagger.report["stop"]) == (0, "iteration limit")
    assert "dev_score" in tagger.report


def test_a_trainer_is_one_line_of_the_table(monkeypatch):
    """Nothing else may go by a trainer's name: under other names, each gives the same model."""
    for name, trainer in list(TRAINERS.items()):
        monkeypatch.setitem(TRAINERS, "cg", trainer)
        assert_allclose(fit(TINY, algorithm="cg").weights, fit(TINY, algorithm=name).weights)
