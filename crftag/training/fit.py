"""The one way in to training: set the problem up, run the chosen trainer and keep the weights to end with."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from crftag.base.errors import CrftagWarning, OptionError
from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Floats
from crftag.optimise.search import Steps
from crftag.optimise.stopping import Run, Stop
from crftag.parallel.workers import Workers
from crftag.training import induction
from crftag.training.continuing import is_retraining, remembering, tokens_behind
from crftag.training.options import Options
from crftag.training.precondition import Preconditioned
from crftag.training.problem import Problem
from crftag.training.progress import Listener, Progress
from crftag.training.setup import counted, make_problem, without_rare

_PATIENCE = 20  # Iterations without a better held-out score. A long run waits for half as many as the best one took.


class Hooks(NamedTuple):
    """Who hears of each iteration. A model that a hook is shown is valid only during the call."""

    progress: Listener | None = None
    judge: Callable[[Model], float] | None = None  # Gives a held-out score. The model that scores best is kept.
    watch: Callable[[Progress, Model], None] | None = None  # Not called in the rounds of feature induction.
    adjust: Callable[[Model], Model] | None = None  # Changes the last model, before pruning renumbers its features.


NO_HOOKS = Hooks()


@dataclass(frozen=True)
class Outcome:
    """The model that a run ended with, or the one that did best on held-out data, and the iteration that gave it."""

    model: Model
    chosen: Progress
    history: list[Progress]
    stop: Stop


def follow(steps: Steps, model_at: Callable[[Floats], Model], iterations: int, hooks: Hooks = NO_HOOKS) -> Outcome:
    """Draw steps until the trainer stops, `iterations` are done or the held-out score stops improving."""
    started = time.perf_counter()
    history: list[Progress] = []
    best: Progress | None = None
    run = Run(steps, iterations)
    for iteration, (objective, x) in enumerate(run):
        score = hooks.judge(model_at(x)) if hooks.judge and iteration > 0 else None
        step = Progress(iteration, objective, time.perf_counter() - started, score)
        history.append(step)
        if hooks.progress is not None:
            hooks.progress(step)
        if hooks.watch is not None:
            hooks.watch(step, model_at(x))
        if score is not None and (best is None or score >= (best.dev_score or 0)):
            best = step
            best_x = x.copy()
        if best and iteration - best.iteration >= max(_PATIENCE, best.iteration // 2):
            return Outcome(model_at(best_x), best, history, Stop.HELD_OUT)
    if hooks.judge and best is None:  # No step was taken, so the start is the result.
        history[-1] = history[-1]._replace(dev_score=hooks.judge(model_at(x)))
    return Outcome(model_at(best_x if best else x.copy()), best or history[-1], history, run.stop)


def _solve(problem: Problem, options: Options, workers: Workers, keep: Model | None, hooks: Hooks) -> Outcome:
    """Run the chosen trainer, under a prior that holds on to what the model `keep` knew."""
    variables = Preconditioned(problem, options)
    iterations = problem.iterations(options)
    train = resolve_name(options.trainer.steps)
    scaled = variables.problem
    if options.centred_prior:
        scaled = replace(scaled, prior=scaled.prior._replace(centre=scaled.model.weights))
    elif keep is not None:
        scaled = remembering(scaled, keep)
    elif variables.has_outliers and options.trainer.minimiser:
        # No one scale suits both a feature's outliers and its usual values, so fit the first and then the second.
        rough = follow(train(scaled, options, workers), variables.model_at, iterations // 2, Hooks(hooks.progress))
        iterations -= rough.chosen.iteration
        variables = Preconditioned(replace(problem, model=rough.model), options, past_outliers=True)
        scaled = variables.problem
    return follow(train(scaled, options, workers), variables.model_at, iterations, hooks)


def _pruned(model: Model, options: Options) -> Model:
    """Without the weights that the L1 penalty left at zero, and the features that have no weights."""
    if options.l1:
        return model.keeping(model.feature_weights != 0)
    if options.min_count > 1:
        return model.keeping(np.ones(len(model.sets), bool))
    return model


def _origin(problem: Problem, options: Options, outcome: Outcome, keep: Model | None) -> dict[str, Any]:
    """What a model records of its training."""
    origin: dict[str, Any] = {
        "options": options.in_force(),
        "sequences": len(problem.tokens.sequence_starts) - 1,
        "tokens": len(problem.gold),
        "iterations": outcome.history[-1].iteration,
        "objective": outcome.chosen.objective,
        "stop": outcome.stop.value,
    }
    if options.trainer.online:
        origin["options"]["iterations"] = problem.iterations(options)
    if keep is not None:
        origin["earlier_tokens"] = tokens_behind(keep)
    if outcome.chosen.dev_score is not None:
        origin |= {"dev_score": outcome.chosen.dev_score, "best_iteration": outcome.chosen.iteration}
    return origin


def fit(
    corpus: Corpus,
    recipe: Recipe,
    options: Options,
    workers: Workers,
    init: Model | None = None,
    hooks: Hooks = NO_HOOKS,
    forget: bool = False,
) -> tuple[Model, list[Progress]]:
    """A model of the corpus, and the history of its training.

    With `init`, the corpus's features must extend that model's, and what it knew is kept. With `forget` as well, its
    weights are only a place to start from, as in Mallet.
    """
    if options.centred_prior and init is None:
        raise OptionError("`centred_prior` needs the old weights; give `init`")
    corpus = counted(corpus)
    keep = init
    if init is not None and not options.centred_prior and (forget or is_retraining(corpus, init)):
        keep = None
    start = init
    if options.feature_induction:
        corpus = without_rare(corpus, options.min_count, init)  # Now, since an induced model lists every feature.
        brief = replace(options, iterations=induction.ITERATIONS, l1=0.0)
        for _ in range(induction.ROUNDS):
            problem = make_problem(corpus, recipe, brief, workers, start)
            rough = _solve(problem, brief, workers, keep, Hooks(hooks.progress)).model
            start = induction.induce(rough, problem, options, workers)
            if keep is not None:
                start = replace(start, weights=problem.model.weights)  # The prior is centred where training starts.
    problem = make_problem(corpus, recipe, options, workers, start)
    outcome = _solve(problem, options, workers, keep, hooks)
    if outcome.stop is Stop.STALLED:
        cause = "training stalled short of the optimum, so the model may be poor"
        remedy = "if one feature's values span many powers of ten, use their logarithms"
        warnings.warn(f"{cause}; {remedy}", CrftagWarning, stacklevel=1)
    model = replace(outcome.model, origin=_origin(problem, options, outcome, keep))
    if hooks.adjust is not None:
        model = hooks.adjust(model)
    return _pruned(model, options), outcome.history
