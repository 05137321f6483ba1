"""Real-valued features of any size reach the optimum that Newton's method finds in float64."""

import warnings

import numpy as np
import pytest

import crftag as api
from tests.conftest import FIXTURES
from tests.sample import GOLD, SAMPLE, read

UNSCALED = FIXTURES / "training" / "unscaled.crfsuite"
N = 200
RNG = np.random.default_rng(0)
CLASSES = RNG.integers(0, 3, N)
CLUES = RNG.normal(size=(N, 3)) + 1.2 * np.eye(3)[CLASSES]
LABELS = [[str(label)] for label in CLASSES]
CASES = {
    "tiny": (CLUES * 1e-6, 10),
    "tiny under a weak prior": (CLUES * 1e-6, 1e14),
    "huge": (CLUES * 1e11, 10),
    "mixed": (CLUES * [1e9, 1e3, 1e-3], 10),
    "a year": (2000 + 10 * CLUES[:, :1], 10),
    "timestamps": (1.7e9 + 3e5 * CLUES, 10),
    "offsets and constants": (np.hstack([[1.7e9, 9e11, 300] + CLUES * [3e5, 1e8, 2], np.full((N, 2), 1e9)]), 10),
    "skewed": (np.exp(5 + 2 * CLUES), 10),
}


def documents(values):
    return [[{f"x{k}": value for k, value in enumerate(row)}] for row in values.tolist()]


def design(values):
    """In a sequence of one token, the start's bias and the final weight each act as a feature that is always 1."""
    return np.hstack([values.astype(np.float32), np.ones((N, 2))])


def objective(features, weights, variance):
    scores = features @ weights
    return (np.logaddexp.reduce(scores, 1) - scores[np.arange(N), CLASSES]).sum() + (weights**2).sum() / 2 / variance


def optimum(features, variance):
    """By Newton's method. Each step is a least-squares problem, so no matrix is squared."""
    n = features.shape[1]
    weights = np.zeros((n, 3))
    for _ in range(60):
        scores = features @ weights
        p = np.exp(scores - np.logaddexp.reduce(scores, 1, keepdims=True)).clip(1e-100)
        roots = np.sqrt(p)[:, :, None] * (np.eye(3) - p[:, None, :])
        rows = np.vstack([np.einsum("ti,tab->taib", features, roots).reshape(3 * N, -1), np.eye(3 * n) / variance**0.5])
        residuals = np.append((p - np.eye(3)[CLASSES]) / np.sqrt(p), weights / variance**0.5)
        norms = np.linalg.norm(rows, axis=0)
        step = (np.linalg.lstsq(rows / norms, residuals, rcond=1e-10)[0] / norms).reshape(n, 3)
        trials = [weights - share * step for share in (0, 0.01, 0.1, 0.5, 1, 2)]
        weights = min(trials, key=lambda trial: objective(features, trial, variance))
    return objective(features, weights, variance)


def stored_weights(tagger):
    model = tagger.model
    columns = np.vstack([model.feature_weights.reshape(-1, 3), model.biases[-3:], model.final])
    return columns[:, np.argsort(model.labels)].astype(np.float64)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("algorithm", "tolerance"), [("lbfgs", 2e-4), ("cg", 2e-4), ("sgd", 0.02)])
def test_any_size_reaches_the_optimum(case, algorithm, tolerance):
    values, variance = CASES[case]
    options = {"iterations": 20} if algorithm == "sgd" else {}
    tagger = api.train(
        documents(values), LABELS, algorithm=algorithm, gaussian_variance=variance, all_weights=True, **options
    )
    found = objective(design(values), stored_weights(tagger), variance)
    assert tagger.report["objective"] == pytest.approx(found, rel=1e-4)
    assert found == pytest.approx(optimum(design(values), variance), rel=tolerance)
    assert tagger.report["stop"] == ("iteration limit" if algorithm == "sgd" else "converged")


@pytest.mark.parametrize("algorithm", ["lbfgs", "cg"])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_outlier_does_not_hide_the_other_values(algorithm, sign):
    """One that agrees with the rest is harmless. One that contradicts them may stall the search, which then says so."""
    values = np.vstack([sign * 1e9 * np.eye(3)[CLASSES[0]], CLUES[1:]])
    with warnings.catch_warnings(record=True, action="always") as caught:
        report = api.train(documents(values), LABELS, algorithm=algorithm, all_weights=True).report
    if sign < 0 and report["stop"] == "stalled":
        assert "stalled" in str(caught[-1].message)
    else:
        assert report["objective"] < 1.0002 * optimum(design(values), 10)


@pytest.mark.parametrize("case", ["huge", "mixed", "timestamps"])
def test_l1_is_on_the_stored_weights(case):
    values, _ = CASES[case]
    smooth = stored_weights(api.train(documents(values), LABELS, all_weights=True))
    report = api.train(documents(values), LABELS, all_weights=True, l1=0.01).report
    least = objective(design(values), smooth, 10)
    assert least * 0.9999 < report["objective"] < (least + 0.01 * np.abs(smooth).sum()) * 1.0001
    assert report["stop"] == "converged"


@pytest.mark.parametrize("case", ["tiny", "huge", "timestamps"])
def test_the_perceptron_learns_from_any_size(case):
    sequences = documents(CASES[case][0])
    tagger = api.train(sequences, LABELS, algorithm="perceptron", iterations=10)
    assert tagger.evaluate(sequences, LABELS).scores.accuracy > 0.65


@pytest.mark.parametrize("options", [{}, {"algorithm": "sgd"}, {"algorithm": "perceptron"}, {"l1": 0.1}, {"orders": 1}])
def test_timestamps_in_a_file(options):
    tagger = api.train(UNSCALED, format="crfsuite", **options)
    assert tagger.evaluate(UNSCALED).scores.accuracy == 1
    if not options:
        assert tagger.report["objective"] == pytest.approx(6.099, abs=1e-3)


def test_tune_with_timestamps(crftag):
    table = crftag("tune", "--format", "crfsuite", "--folds", 2, "--gaussian-variance", "1,10", UNSCALED).ok()
    assert [line.split()[1] for line in table.splitlines()[1:]] == ["100.00", "100.00"]


@pytest.mark.parametrize("spread", [0, 1])
def test_a_huge_irrelevant_feature_costs_nothing(spread):
    rng = np.random.default_rng(0)

    def noisy(path):
        sequences, labels = read(path)
        noise = lambda: {"noise": 1e9 * (1 + spread * rng.random())}  # noqa: E731
        return [[dict.fromkeys(token, 1) | noise() for token in sequence] for sequence in sequences], labels

    plain = api.train(SAMPLE).evaluate(GOLD).scores.accuracy
    assert api.train(*noisy(SAMPLE)).evaluate(*noisy(GOLD)).scores.accuracy > plain - 0.01


def test_continuing_starts_from_the_same_scores_and_keeps_them():
    sequences = documents(CASES["timestamps"][0])
    old = api.train(sequences, LABELS)
    again = api.train(sequences, LABELS, init=old, iterations=0)
    assert again.report["objective"] == pytest.approx(old.report["objective"], rel=1e-4)
    taught = api.train(sequences[:2], LABELS[:2], init=old)
    assert taught.evaluate(sequences, LABELS).scores.accuracy > old.evaluate(sequences, LABELS).scores.accuracy - 0.03
