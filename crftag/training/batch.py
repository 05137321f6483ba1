"""The trainers that follow the gradient of the whole data: L-BFGS and conjugate gradient."""

from pkgutil import resolve_name

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.optimise.search import Minimiser, Steps, Task
from crftag.parallel.workers import Workers
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.problem import Problem

_EXTRA_USES = 3  # Added to each feature's uses, so that the rarest are not given wild steps.
_USES_PER_COUNT = 3  # A weight is also used where its transition is likely but wrong.
_TOKENS_PER_BIAS_USE = 30  # The same, for a transition that the data lacks.
_LIKELY_SETS = 9  # About as many weights of a feature as one token can have any doubt about.
_PRIOR_SHARE = 0.25  # Of a weight's precision. Only a strong prior overrules the uses.


def _uses(problem: Problem) -> Floats:
    """How much the data uses each weight, which bounds the likelihood's curvature there."""
    model = problem.model
    features = np.repeat(problem.feature_uses() + _EXTRA_USES, np.diff(model.starts))
    others = _USES_PER_COUNT * problem.counts[len(model.sets) :] + problem.n_tokens / _TOKENS_PER_BIAS_USE
    return np.concatenate([features, others], dtype=np.float32)


def _own_uses(problem: Problem, uses: Floats) -> Floats:
    """`uses`, but a feature with weights for many pairs of labels shares its uses among them by their counts."""
    model = problem.model
    if model.topology.orders == (0,) or len(problem.tokens.values):
        return uses
    n_weights = np.diff(model.starts)
    shares = np.repeat(_LIKELY_SETS / np.maximum(n_weights, 1), n_weights)
    own = uses.copy()
    of_features = own[: len(model.sets)]
    bound = _USES_PER_COUNT * problem.counts[: len(model.sets)] + _EXTRA_USES + shares * of_features
    np.minimum(of_features, bound, out=of_features, casting="same_kind")
    return own


def descend(objective: Objective, problem: Problem, options: Options, start: Floats) -> Steps:
    """Minimise from `start`, with the minimiser of the chosen trainer."""
    space = objective.space
    uses = _uses(problem)
    precision = objective.precision[: space.size]
    # The cube root is far milder than the true curvature. Features overlap so much that a sharper scale stirs up
    # directions in which only the prior has any slope.
    scale = np.reciprocal(np.maximum(np.cbrt(_own_uses(problem, uses)), _PRIOR_SHARE * precision))
    task = Task(
        function=objective,
        space=space,
        scale=space.vector(scale),
        curvature=space.vector(uses + precision),
        tolerance=problem.tolerance(options),
        l1=space.vector(options.l1 * problem.prior.l1_shares) if options.l1 else None,
    )
    assert options.trainer.minimiser is not None
    minimise: Minimiser = resolve_name(options.trainer.minimiser)
    return minimise(task, start)


def batch_steps(problem: Problem, options: Options, workers: Workers) -> Steps:
    return descend(Objective(problem, options, workers), problem, options, problem.model.weights)
