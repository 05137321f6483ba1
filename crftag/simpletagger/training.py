"""Train as SimpleTagger does: with its log, its reports after each iteration and its model file."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from crftag.base.errors import CrftagWarning, ModelError
from crftag.base.files import replacing
from crftag.base.output_kinds import VITERBI_OUTPUT
from crftag.containers.corpus import Corpus
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.parallel.workers import Workers
from crftag.simpletagger.evaluators import Evaluator, compare
from crftag.simpletagger.output import predict, viterbi_text
from crftag.store.files import save_model
from crftag.training.fit import Hooks, fit
from crftag.training.options import Options
from crftag.training.progress import Progress

_VITERBI_EVERY = 10


@dataclass
class Session:
    """Labelled data, and what to report on it."""

    shares: Mapping[str, Corpus]  # Under the names "Training" and "Testing".
    n_known: int  # How many features the shares have in common with the model. Test data may have more.
    evaluator: Evaluator | None
    viterbi_output: bool
    log: Callable[[str], None]
    workers: Workers
    _size: int = 0
    _iteration: int = 0

    def _write_paths(self, model: Model) -> None:
        for share, corpus in self.shares.items():
            predicted = predict(model, corpus, self.n_known, self.workers)
            with replacing(f"{share.lower()}{self._iteration}.viterbi", VITERBI_OUTPUT) as file:
                file.write(viterbi_text(model, corpus, predicted, share.lower()).data)

    def _report(self, model: Model, objective: float) -> None:
        if not self._size:
            self._size = model.n_weights
            self.log(f"Labels: {' '.join(model.labels)}\nNumber of weights = {self._size}")
        self.log(f"getValue() (loglikelihood, optimizable by label likelihood) = {-objective!r}")
        if self.evaluator:
            self.log(f"Evaluator iteration={self._iteration} cost=NA (not Optimizable.ByValue)")
            for share, corpus in self.shares.items():
                comparison = compare(corpus, predict(model, corpus, self.n_known, self.workers), model.labels)
                self.log("\n".join(self.evaluator(comparison, share)))
        if self.viterbi_output and self._iteration and self._iteration % _VITERBI_EVERY == 0:
            self._write_paths(model)

    def train(self, recipe: Recipe, options: Options, old: Model | None) -> Model:
        """Fit the "Training" share. As in Mallet, the first step does not count as an iteration."""

        def watch(step: Progress, model: Model) -> None:
            if step.iteration > 1:
                self._iteration = step.iteration - 1
                self._report(model, step.objective)

        for share, corpus in self.shares.items():
            self.log(f"{share} on {len(corpus)} instances")
        if options.iterations:
            options = replace(options, iterations=options.iterations + 1)
        model, _ = fit(self.shares["Training"], recipe, options, self.workers, old, Hooks(watch=watch), forget=True)
        if not self._iteration:
            self._report(model, model.origin["objective"])
        return model


def save(model: Model, path: str, format: str) -> None:
    """Write a model in `format`, or in crftag's own, with a notice, if Mallet cannot represent it."""
    try:
        save_model(model, path, format)
    except ModelError as error:
        save_model(model, path)
        notice = f"{path} is in crftag's format, which Java code cannot load. {error}"
        warnings.warn(notice, CrftagWarning, stacklevel=1)
