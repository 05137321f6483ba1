"""The trainers that follow the gradient of the whole data: L-BFGS and conjugate gradient."""

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.optimise.cg import conjugate_gradient
from crftag.optimise.lbfgs import lbfgs
from crftag.parallel.workers import Workers
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.problem import Problem, Steps, uses_of


def _scale(problem: Problem) -> Floats:
    """A guess at each weight's inverse curvature: those that the data uses often are stiffer.

    All of a feature's weights get the same scale, and it is far milder than the true one. Features overlap so much
    that a sharper scale stirs up directions in which only the prior has any slope.
    """
    model, (ids, values, *_) = problem.model, problem.tokens
    n_features = len(model.features)
    uses = np.bincount(ids + 1, np.square(values), n_features + 1)[1:] if len(values) else uses_of(ids, n_features)
    others = 3 * problem.counts[len(model.sets) :] + len(problem.gold) / 30
    stiffness = np.concatenate([np.repeat(uses + 3, np.diff(model.starts)), others], dtype=np.float32)
    return np.reciprocal(np.cbrt(stiffness))


def descend(objective: Objective, problem: Problem, options: Options, start: Floats) -> Steps:
    """Minimise from `start`."""
    scale = objective.space.vector(_scale(problem))
    if options.algorithm == "cg":
        return conjugate_gradient(objective, objective.space, start, scale)
    return lbfgs(objective, objective.space, start, scale, options.l1)


def batch_steps(problem: Problem, options: Options, workers: Workers) -> Steps:
    return descend(Objective(problem, options, workers), problem, options, problem.model.weights)
