"""Hold a problem to the model that CRFsuite, CRF++ and Wapiti have, so that their files can hold the result."""

from dataclasses import replace

import numpy as np

from crftag.kernels.arrays import offsets_of
from crftag.training.problem import Problem


def as_plain_chain(problem: Problem) -> Problem:
    """The default model's problem without start and end weights. A tool's template has biases only if it says so."""
    model = problem.model
    first_start = model.topology.n_sets - len(model.labels)  # The start's sets come last, and then the final weights.
    learnt = problem.learnt.copy()
    learnt[first_start:] = False
    if model.recipe.dialect:
        from crftag.features.dialects import bias_rule  # Here, since most runs have no template to pay for.

        if bias_rule(model.recipe.rules) is None:
            learnt[:] = False
    kept = np.append(model.sets < first_start, np.ones(len(learnt), bool))
    weights = model.weights[kept]
    weights[len(weights) - len(learnt) + first_start :] = 0
    if not kept.all():
        of_features = kept[: len(model.sets)]
        starts = offsets_of(np.bincount(model.owners[of_features], minlength=len(model.features)))
        model = replace(model, starts=starts, sets=model.sets[of_features])
    return replace(problem, model=replace(model, weights=weights), counts=problem.counts[kept], learnt=learnt)
