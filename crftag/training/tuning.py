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
from crftag.parallel.workers import Workers
from crftag.training.batch import descend
from crftag.training.fit import run
from crftag.training.heldout import held_out_score
from crftag.training.objective import Objective
from crftag.training.options import BATCH, Options
from crftag.training.problem import make_problem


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
    if options.algorithm not in BATCH:
        raise OptionError(f"tuning needs --algorithm {' or '.join(BATCH)}")
    if not 2 <= folds <= len(corpus):
        cause = f"{folds} folds need as many sequences, and it has {len(corpus):,}; lower --folds or add blank lines"
        raise InputError(cause, ", ".join(corpus.file_names))
    fold_of = np.random.default_rng(options.seed).permutation(len(corpus)) % folds
    trials = [Trial(variance, []) for variance in sorted(set(variances))]
    for fold in range(folds):
        with warnings.catch_warnings(action="ignore" if fold else "default", category=CrftagWarning):
            problem = make_problem(corpus.select(fold_of != fold), recipe, options, workers)
        held_out, objective, model = corpus.select(fold_of == fold), Objective(problem, options, workers), problem.model
        for trial in trials:
            setting = replace(options, gaussian_variance=trial.variance)
            objective.set_variance(trial.variance)
            outcome = run(descend(objective, problem, setting, model.weights), problem, setting, None)
            model = replace(model, weights=outcome.weights)
            trial.scores.append(held_out_score(held_out, workers, model))
            if progress:
                progress()
    return trials
