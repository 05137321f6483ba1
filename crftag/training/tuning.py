"""Choose the prior's variance by cross-validation."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np

from crftag.base.errors import CrftagWarning, InputError, OptionError
from crftag.containers.corpus import Corpus
from crftag.features.recipe import Recipe
from crftag.optimise.stopping import Run
from crftag.parallel.workers import Workers
from crftag.training.batch import descend
from crftag.training.heldout import held_out_score
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.precondition import Preconditioned
from crftag.training.setup import counted, make_problem
from crftag.training.trainers import names_of


class Trial(NamedTuple):
    """One variance's held-out score in each fold."""

    variance: float
    scores: list[float]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def spread(self) -> float:
        return stdev(self.scores)


def cross_validate(
    corpus: Corpus,
    recipe: Recipe,
    options: Options,
    variances: Sequence[float],
    folds: int,
    workers: Workers,
    progress: Callable[[], object] | None = None,
) -> list[Trial]:
    """A trial for each variance, smallest first. Each fold is compiled once, and each fit starts from the last."""
    if options.trainer.minimiser is None:
        raise OptionError(f"tuning needs an `algorithm` among {names_of(lambda trainer: trainer.minimiser)}")
    corpus = counted(corpus)
    if not 2 <= folds <= len(corpus):
        cause = f"{folds} folds need as many sequences, and it has {len(corpus):,}; lower `folds` or add blank lines"
        raise InputError(cause, ", ".join(corpus.file_names))
    fold_of = np.random.default_rng(options.seed).permutation(len(corpus)) % folds
    trials = [Trial(variance, []) for variance in sorted(set(variances))]
    for fold in range(folds):
        with warnings.catch_warnings(action="ignore" if fold else "default", category=CrftagWarning):
            problem = make_problem(corpus.select(fold_of != fold), recipe, options, workers)
        variables = Preconditioned(problem, replace(options, gaussian_variance=trials[-1].variance))
        objective = Objective(variables.problem, options, workers)
        held_out = corpus.select(fold_of == fold)
        x = variables.problem.model.weights
        for trial in trials:
            setting = replace(options, gaussian_variance=trial.variance)
            objective.set_variance(trial.variance)
            steps = descend(objective, variables.problem, setting, x)
            *_, (_, x) = Run(steps, problem.iterations(setting))
            trial.scores.append(held_out_score(held_out, workers, variables.model_at(x)))
            if progress:
                progress()
    return trials
