"""The penalised negative log-likelihood and its gradient, summed over shards."""

import numpy as np

from crftag.crf.transition_layout import TransitionLayout
from crftag.kernels.arrays import Doubles, Floats
from crftag.kernels.crf.gradient import add_at
from crftag.kernels.descent import PIECE, add_prior
from crftag.optimise.space import Space
from crftag.parallel.workers import Workers
from crftag.training.options import Options
from crftag.training.problem import Problem
from crftag.training.shards import Shard, divide


class Objective:
    """A function for the optimisers, over a problem's `model.weights`.

    With `generative` it is minus the log of the sum over allowed paths, and its gradient minus their expected counts.
    """

    def __init__(self, problem: Problem, options: Options, workers: Workers, generative: bool = False) -> None:
        model, self._learnt, self._generative = problem.model, problem.learnt, generative
        self.space, self._workers = Space(len(model.weights), workers), workers
        self._plan = TransitionLayout(model.topology, model.sets)
        self._biases = slice(len(model.sets), len(model.sets) + model.topology.n_sets)
        chain = self._plan.chain(model.biases, model.final)
        self._shards = workers.keep(Shard, divide(problem, workers.most_parts), chain, model.starts, self._plan.columns)
        self._numbers = workers.call(Shard.weight_numbers, self._shards)
        self._centre = self.space.vector(model.weights) if options.centred_prior else np.zeros(0, np.float32)
        self._precision = self.space.vector(1 / options.gaussian_variance)

    def set_variance(self, variance: float) -> None:
        """Change the prior, keeping the compiled data."""
        self._precision = self.space.vector(1 / variance)

    def __call__(self, x: Floats, gradient: Floats) -> float:
        chain = self._plan.chain(x[self._biases], x[self._biases.stop : self.space.size])
        shares = self._workers.call(Shard.gradient, self._shards, chain, x, self._generative)
        counts = np.sum([share.counts for share in shares], axis=0)
        gradient[self._biases.start : self.space.size] = self._plan.gradient(counts) * self._learnt

        def add_up(sums: Doubles, first: int, stop: int) -> None:
            gradient[first * PIECE : min(stop * PIECE, self._biases.start)] = 0
            for numbers, share in zip(self._numbers, shares):
                add_at(gradient, numbers, share.gradient, first * PIECE, stop * PIECE)
            add_prior(x, self._centre, self._precision, gradient, sums, first, stop)

        return float(self.space.sums(1, add_up)[0] + sum(share.loss for share in shares))
