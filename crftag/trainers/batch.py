"""The trainers that follow the gradient of the whole data: L-BFGS and conjugate gradient."""

import numpy as np

from crftag.kernels.arrays import Floats
from crftag.optimise.cg import conjugate_gradient
from crftag.optimise.lbfgs import lbfgs
from crftag.options import Options
from crftag.trainers.objective import Objective
from crftag.trainers.problem import Problem, Steps
from crftag.workers import Workers


def descend(objective: Objective, problem: Problem, options: Options, start: Floats) -> Steps:
    """Minimise from `start`. Weights that the data uses often are stiffer, so they get smaller first steps."""
    scale = objective.space.vector(np.maximum(np.abs(problem.counts), 1) ** np.float32(-0.3))
    if options.algorithm == "cg":
        return conjugate_gradient(objective, objective.space, start, scale)
    return lbfgs(objective, objective.space, start, scale, options.l1)


def batch_steps(problem: Problem, options: Options, workers: Workers) -> Steps:
    return descend(Objective(problem, options, workers), problem, options, problem.model.weights)
