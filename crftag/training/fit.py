"""The one way in to training: pose the problem, run the chosen trainer and decide when to stop."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crftag.base.errors import OptionError
from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Floats
from crftag.optimise.stopping import converged
from crftag.parallel.workers import Workers
from crftag.training import induction
from crftag.training.batch import batch_steps
from crftag.training.counts import hmm_steps, naive_bayes_steps
from crftag.training.online import passes, perceptron_steps, sgd_steps
from crftag.training.options import Options
from crftag.training.problem import Problem, Steps, make_problem, without_rare
from crftag.training.progress import Listener, Progress, default_tolerance

TRAINERS: dict[str, Callable[[Problem, Options, Workers], Steps]] = {
    "lbfgs": batch_steps,
    "cg": batch_steps,
    "sgd": sgd_steps,
    "perceptron": perceptron_steps,
    "hmm": hmm_steps,
    "naive-bayes": naive_bayes_steps,
}

Judge = Callable[[Model], float | None]
"""Sees the model after each iteration, whose weights are valid during the call. It may return a held-out score."""

_ITERATIONS = 1000
_PATIENCE = 20


@dataclass(frozen=True)
class Outcome:
    """The weights that a run ended with, or those that did best on held-out data."""

    weights: Floats
    chosen: Progress
    history: list[Progress]
    stop: str


def run(
    steps: Steps, problem: Problem, options: Options, progress: Listener | None, judge: Judge | None = None
) -> Outcome:
    """Draw steps until one of the stopping rules is met."""
    started, history, objectives = time.perf_counter(), list[Progress](), list[float]()
    shape, stop, best, best_weights = problem.model, "converged", None, None
    tolerance = options.tolerance
    if tolerance is None:
        tolerance = default_tolerance(
            len(problem.gold), options.gaussian_variance, shape.topology.start_label is not None
        )
    for iteration, (objective, x) in enumerate(steps):
        weights = x[: len(shape.weights)]
        score = judge(replace(shape, weights=weights)) if judge and iteration else None
        history.append(Progress(iteration, objective, time.perf_counter() - started, score))
        objectives.append(objective)
        if progress:
            progress(history[-1])
        if score is not None and (best is None or score >= (best.dev_score or 0)):
            best, best_weights = history[-1], weights.copy()
        if options.uses("tolerance") and converged(objectives, tolerance):
            break
        if best and iteration - best.iteration >= max(_PATIENCE, best.iteration // 2):
            stop = "held-out score stopped improving"
            break
        if iteration >= (_ITERATIONS if options.iterations is None else options.iterations):
            stop = "iteration limit"
            break
    return Outcome(weights.copy() if best_weights is None else best_weights, best or history[-1], history, stop)


def _induced(
    corpus: Corpus, recipe: Recipe, options: Options, workers: Workers, model: Model | None, progress: Listener | None
) -> Model | None:
    """A roughly trained model that holds the induced conjunctions."""
    brief = replace(options, feature_induction=False, iterations=induction.ITERATIONS, l1=0.0)
    for _ in range(induction.ROUNDS):
        problem = make_problem(corpus, recipe, brief, workers, model)
        outcome = run(batch_steps(problem, brief, workers), problem, brief, progress)
        model = induction.induce(replace(problem.model, weights=outcome.weights), problem, options, workers)
    return model


def fit(
    corpus: Corpus,
    recipe: Recipe,
    options: Options,
    workers: Workers,
    init: Model | None = None,
    progress: Listener | None = None,
    judge: Judge | None = None,
) -> tuple[Model, list[Progress]]:
    """A model of the corpus, and the history of its training. With `init`, the corpus's features extend its own."""
    if options.centred_prior and init is None:
        raise OptionError("--centred-prior needs the old weights; give --init")
    if options.feature_induction:
        corpus = without_rare(corpus, options.min_count, init)  # Now, since an induced model lists every feature.
        init = _induced(corpus, recipe, options, workers, init, progress)
    problem = make_problem(corpus, recipe, options, workers, init)
    if options.iterations is None and options.algorithm in ("sgd", "perceptron"):
        options = replace(options, iterations=passes(problem))
    outcome = run(TRAINERS[options.algorithm](problem, options, workers), problem, options, progress, judge)
    model = replace(problem.model, weights=outcome.weights)
    if options.l1:
        model = model.keeping(model.feature_weights != 0)
    elif options.min_count > 1:
        model = model.keeping(np.ones(len(model.sets), bool))
    origin: dict[str, Any] = {
        "options": options.in_force(),
        "sequences": len(problem.tokens.sequence_starts) - 1,
        "tokens": len(problem.gold),
        "iterations": outcome.history[-1].iteration,
        "objective": outcome.chosen.objective,
        "stop": outcome.stop,
    }
    if outcome.chosen.dev_score is not None:
        origin |= {"dev_score": outcome.chosen.dev_score, "best_iteration": outcome.chosen.iteration}
    return replace(model, origin=origin), outcome.history
