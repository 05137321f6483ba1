"""The trainers that count: naive Bayes, and a hidden Markov model with Baum-Welch for unknown labels."""

from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import Doubles, Floats
from crftag.optimise.search import Steps
from crftag.optimise.stopping import Stop, levelled_off
from crftag.parallel.workers import Workers
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.problem import Problem, occurrences


def _log_shares(counts: Doubles, axis: int) -> Doubles:
    """Each count's log share of its line's total; 0 for a count of 0, which stands for something that cannot happen."""
    shares: Doubles = np.divide(counts, counts.sum(axis, keepdims=True), out=np.ones_like(counts), where=counts > 0)
    return np.log(shares)


def _feature_counts(problem: Problem, counts: Floats) -> Doubles:
    """[feature, label]. Both models have a weight for every such pair."""
    return counts[: len(problem.model.sets)].reshape(-1, len(problem.model.labels)).astype(np.float64)


def naive_bayes_steps(problem: Problem, options: Options, _: Workers) -> Steps:
    """Multinomial naive Bayes, in which each token is a document. The objective is minus the joint log-likelihood."""
    counts = _feature_counts(problem, problem.counts)
    n_labels = len(problem.model.labels)
    has_words = np.diff(problem.tokens.token_starts) > 0
    documents = np.bincount(problem.gold, np.where(has_words, problem.token_copies, 0), n_labels).astype(np.float64)
    likelihoods = _log_shares(counts + options.smoothing, 0)
    priors = _log_shares(documents + options.smoothing, 0)
    # Adding a constant to a feature's weights changes no posterior; centred ones show which class it speaks for.
    centred = likelihoods - likelihoods.mean(axis=1, keepdims=True)
    weights = np.concatenate([centred.ravel(), priors, np.zeros(n_labels)], dtype=np.float32)
    yield -float((counts * likelihoods).sum() + (documents * priors).sum()), weights
    return Stop.CONVERGED


def _hmm(problem: Problem, counts: Floats, smoothing: float) -> tuple[Floats, float]:
    """The weights that these counts give, and minus the log of the prior that the smoothing stands for.

    A symbol that training never saw has no feature, so only the label's own bias scores it. That bias is how often the
    label emits symbols that were seen once, and the known symbols' weights take it away again.
    """
    model = problem.model
    allowed = model.topology.allowed
    emitted = _feature_counts(problem, counts)
    moved = counts[len(model.sets) + len(model.labels) :][: allowed.size].reshape(allowed.shape).astype(np.float64)
    emissions = _log_shares(emitted + smoothing, 0)
    transitions = _log_shares((moved + smoothing) * allowed, 1)
    uses = occurrences(problem.tokens, len(model.features), problem.copies)[np.diff(model.starts) > 0]
    rare = uses <= 1
    unseen = np.log((emitted[rare].sum(axis=0) + smoothing) / (emitted.sum(axis=0) + 2 * smoothing))
    weights = [(emissions - unseen).ravel(), unseen, transitions.ravel(), np.zeros(len(model.labels))]
    above_uniform = emissions + np.log(max(len(emissions), 1))
    return np.concatenate(weights, dtype=np.float32), -smoothing * float(above_uniform.sum() + transitions.sum())


def hmm_steps(problem: Problem, options: Options, workers: Workers) -> Steps:
    """Count the known labels, then run EM if some are unknown. The objective is minus the smoothed log-likelihood."""
    weights, penalty = _hmm(problem, problem.counts, options.smoothing)
    if (problem.gold >= 0).all():
        yield penalty - float((problem.counts * weights).sum(dtype=np.float64)), weights
        return Stop.CONVERGED
    likelihood = Objective(problem, replace(options, gaussian_variance=np.inf), workers, generative=True)
    gradient = likelihood.space.vector()
    objectives: list[float] = []
    while not levelled_off(objectives, problem.tolerance(options)):
        objective = likelihood(likelihood.space.vector(weights), gradient) + penalty
        if objectives and objective >= objectives[-1]:
            break  # Only at a fixed point does EM fail to gain.
        objectives.append(objective)
        yield objective, weights
        weights, penalty = _hmm(problem, -gradient, options.smoothing)
    return Stop.CONVERGED
