"""The penalised negative log-likelihood and its gradient, summed over shards."""

import numpy as np

from crftag.crf.arc_layout import MOST_ARCS, ArcLayout
from crftag.crf.transition_layout import TransitionLayout
from crftag.kernels.arrays import Doubles, Floats, clear
from crftag.kernels.crf.gradient import add_at
from crftag.kernels.descent import PIECE, add_prior
from crftag.optimise.space import Space
from crftag.parallel.workers import Workers
from crftag.training.options import Options
from crftag.training.parts import divide
from crftag.training.problem import Problem
from crftag.training.shards import KeptShard, shape_of
from crftag.training.support import BYTES_PER_WEIGHT

_BYTES_TO_COMPILE = 500  # For each token of a shard, while that is going on.
_SPARE_FACTOR = 1.5  # Shards leave room for this many times the least that the weights need.


class Objective:
    """A function for the optimisers, over a problem's `model.weights`. It leaves each weight's L1 penalty to them.

    With `generative` it is minus the log of the sum over allowed paths, and its gradient minus their expected counts.
    """

    def __init__(self, problem: Problem, options: Options, workers: Workers, generative: bool = False) -> None:
        model = problem.model
        self.space = Space(len(model.weights), workers)
        self._workers = workers
        self._generative = generative
        self._learnt = problem.learnt
        self._prior = prior = problem.prior
        self._l1 = options.l1
        self._centre = np.zeros(0, np.float32) if prior.centre is None else self.space.vector(prior.centre)
        self.set_variance(options.gaussian_variance)
        self._biases = slice(len(model.sets), len(model.sets) + model.topology.n_sets)
        self._layout = TransitionLayout(model.topology, model.sets)
        shape = shape_of(model, self._layout)
        self._arcs = None
        if not generative:
            may_score = problem.learnt[: model.topology.n_sets] | (model.biases != 0)
            arcs = ArcLayout(model.topology, self._layout, may_score)
            if arcs.n_arcs <= MOST_ARCS:
                self._arcs = arcs
                shape = shape._replace(graph=arcs.graph(shape.chain))
        stretches = divide(problem, workers.most_parts)
        reserve = int(_SPARE_FACTOR * BYTES_PER_WEIGHT * len(model.weights))
        reserve += _BYTES_TO_COMPILE * len(problem.gold) // len(stretches) * min(workers.threads, len(stretches))
        # Nothing would be saved on a cluster's worker, which must hold its part of the data either way.
        self._shards = workers.keep(KeptShard, stretches, shape, 0 if workers.remote else reserve)
        self._numbers = workers.call(KeptShard.weight_numbers, self._shards)

    def set_variance(self, variance: float) -> None:
        """Change the prior, keeping the compiled data."""
        self.precision = self.space.vector(self._prior.stiffness / variance)

    def __call__(self, x: Floats, gradient: Floats) -> float:
        chain = self._layout.chain(x[self._biases], x[self._biases.stop : self.space.size])
        graph = self._arcs.graph(chain) if self._arcs else None
        shares = self._workers.call(KeptShard.gradient, self._shards, chain, x, graph, self._generative)
        counts = np.sum([share.counts for share in shares], axis=0)
        gradient[self._biases.start : self.space.size] = self._layout.gradient(counts) * self._learnt

        def add_shares_and_prior(sums: Doubles, first: int, stop: int) -> None:
            clear(gradient[first * PIECE : min(stop * PIECE, self._biases.start)])
            for numbers, share in zip(self._numbers, shares):
                add_at(gradient, numbers, share.gradient, first * PIECE, stop * PIECE)
            add_prior(x, self._centre, self.precision, gradient, sums, first, stop)

        penalty = float(self.space.sums(1, add_shares_and_prior)[0])
        if self._l1 and self._prior.mixed_l1:
            penalty += self._prior.mixed_l1(x, gradient, self._l1)
        return penalty + sum(share.loss for share in shares)
