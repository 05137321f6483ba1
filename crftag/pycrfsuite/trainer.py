"""python-crfsuite's `Trainer`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from crftag.base.errors import CrftagError as CRFSuiteError
from crftag.base.files import StrPath, check_target, file_name
from crftag.base.output_kinds import MODEL
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import buffer
from crftag.features.featuriser import Featuriser
from crftag.formats.lists import rows_of
from crftag.formats.rows import Rows
from crftag.kernels.arrays import offsets_of
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.pycrfsuite import parameters
from crftag.pycrfsuite.items import UsageError, tokens_of
from crftag.reading.collect import CorpusBuilder
from crftag.store.crfsuite import RECIPE
from crftag.store.files import save_model

if TYPE_CHECKING:
    from crftag.pycrfsuite.log import Iteration, TrainingLog

__all__ = ["BaseTrainer", "CRFSuiteError", "Trainer"]

_BATCH = 128  # Sequences. Each part of a corpus has a fixed cost, which is more than that of one sequence.
_LINES = {
    "loss": "Loss: {:f}",
    "feature_norm": "Feature norm: {:f}",
    "active_features": "Active features: {}",
    "time": "Seconds required for this iteration: {:.3f}",
    "item_accuracy_float": "Item accuracy: {:.4f}",
    "instance_accuracy_float": "Instance accuracy: {:.4f}",
}


def _end_to_end(parts: list[Strings]) -> Strings:
    """The strings of parts that `rows_of` made, in each of which they are consecutive from the start of the data."""
    used = [part.data.data[: part.ends[-1]] for part in parts if len(part.ends)]
    lengths = np.concatenate([part.ends for part in parts]) - np.concatenate([part.starts for part in parts])
    offsets = offsets_of(lengths).astype(np.uint32)
    return Strings(buffer(b"".join(used)), offsets[:-1], offsets[1:])


def _joined(sequences: list[Rows]) -> Rows:
    """The rows of several lone sequences as one."""
    values = None
    if any(rows.values is not None for rows in sequences):
        values = np.concatenate(
            [np.ones(rows.token_starts[-1], np.float32) if rows.values is None else rows.values for rows in sequences]
        )
    return replace(
        sequences[0],
        fields=_end_to_end([rows.fields for rows in sequences]),
        labels=_end_to_end([rows.labels for rows in sequences]),
        token_starts=offsets_of(np.concatenate([rows.widths for rows in sequences])),
        sequence_starts=offsets_of(np.array(list(map(len, sequences)))),
        line_numbers=np.concatenate([rows.line_numbers for rows in sequences]),
        document_lines=np.concatenate([rows.document_lines for rows in sequences]),
        values=values,
    )


class BaseTrainer:
    """Collects labelled sequences, and trains a model that it writes as CRFsuite's file.

    Args:
        algorithm: `"lbfgs"`, which is the default, `"l2sgd"` or `"ap"`.
        params: CRFsuite's parameters, such as `{"c1": 0.1, "max_iterations": 50}`.
        verbose: Print each iteration.
    """

    logparser: "TrainingLog | None" = None

    def __new__(cls, *_: Any, **__: Any) -> "BaseTrainer":
        """As in python-crfsuite, a subclass need not call `__init__`."""
        self = super().__new__(cls)
        self.verbose = False
        BaseTrainer.select(self, "lbfgs")
        BaseTrainer.clear(self)
        return self

    def __init__(
        self, algorithm: str | None = None, params: Mapping[str, Any] | None = None, verbose: bool = True
    ) -> None:
        if algorithm is not None:
            self.select(algorithm)
        self.set_params(params or {})
        self.verbose = verbose

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the algorithm, with its default parameters."""
        if type != "crf1d":
            raise UsageError(f"the only type of model is 'crf1d', not {type!r}")
        self._algorithm = parameters.algorithm_named(algorithm)
        self._given: dict[str, Any] = {}

    def params(self) -> list[str]:
        """The names of the algorithm's parameters."""
        return list(parameters.ALGORITHMS[self._algorithm].parameters)

    def set(self, name: str, value: Any) -> None:
        self._given[name] = parameters.checked(self._algorithm, name, value)

    def get(self, name: str) -> Any:
        return self._given.get(name, parameters.parameter_named(self._algorithm, name).default)

    def set_params(self, params: Mapping[str, Any]) -> None:
        for name, value in params.items():
            self.set(name, value)

    def get_params(self) -> dict[str, Any]:
        return {name: self.get(name) for name in self.params()}

    def help(self, name: str) -> str:
        return parameters.parameter_named(self._algorithm, name).help

    def clear(self) -> None:
        """Forget the sequences."""
        self._builder = CorpusBuilder(Featuriser(RECIPE, Alphabet(), grow=True))
        self._groups: list[int] = []  # [sequence]
        self._waiting: list[Rows] = []  # Sequences that the builder does not have yet.

    def append(self, xseq: Any, yseq: Iterable[str], group: int = 0) -> None:
        """Add a sequence and its labels. `train` can hold out one `group`."""
        tokens = tokens_of(xseq)
        labels = list(yseq)
        if len(tokens) != len(labels):
            raise UsageError(f"The numbers of items and labels differ: |x| = {len(tokens)}, |y| = {len(labels)}")
        if not tokens:
            return
        rows = rows_of([tokens], RECIPE.layout, [labels], len(self._groups))
        self._groups.append(group)
        self._waiting.append(rows)
        if len(self._waiting) == _BATCH:
            self._collect()

    def _collect(self) -> None:
        if self._waiting:
            self._builder.add(_joined(self._waiting))
            self._waiting = []

    def train(self, model: StrPath, holdout: int = -1) -> None:
        """Train, and write the file `model` unless its name is empty. The group `holdout` is only scored."""
        from crftag.pycrfsuite.log import TrainingLog  # Here, since most programs only tag.
        from crftag.training.fit import Hooks, fit
        from crftag.training.options import Options

        name = file_name(model) or None
        check_target(name, MODEL)
        options = Options.of(**parameters.options_of(self._algorithm, self._given))
        is_held = (np.array(self._groups) == holdout) & (holdout >= 0)
        if is_held.all():
            raise UsageError("there is nothing to train on; append sequences outside the held-out group")
        self._collect()
        corpus = self._builder.corpus("the data")
        held_out = None
        if is_held.any():
            held_out = corpus.select(is_held)
            corpus = corpus.select(~is_held)
        self.logparser = log = TrainingLog()
        self._tell("start", f"Training on {len(corpus)} sequences with {self._algorithm}\n\n")
        with Workers(None) as workers:
            hooks = Hooks(watch=log.watcher(held_out, workers, self._tell_iteration))
            trained, _ = fit(corpus, RECIPE, options, workers, hooks=hooks)
        self._tell("optimization_end", f"Total seconds required for training: {log.training_seconds:.3f}\n\n")
        if name:
            save_model(trained, name, "crfsuite")
        self._tell("end", f"Number of active features: {np.count_nonzero(trained.weights)}\n\n")

    def message(self, message: str) -> None:
        """Receives the log, a line at a time."""
        if self.verbose:
            print(message, end="")

    def _tell_iteration(self, info: "Iteration") -> None:
        lines = [f"{line.format(info[key])}\n" for key, line in _LINES.items() if key in info]
        self._tell("iteration", f"***** Iteration #{info['num']} *****\n{''.join(lines)}\n", info)

    def _tell(self, event: str, log: str, *details: Any) -> None:
        for line in log.splitlines(keepends=True):
            self.message(line)


class Trainer(BaseTrainer):
    """A `BaseTrainer` that, if `verbose`, gives each part of its log to a method that a subclass may replace."""

    def _tell(self, event: str, log: str, *details: Any) -> None:
        super()._tell(event, log)
        if self.verbose:
            getattr(self, f"on_{event}")(log, *details)

    def message(self, message: str) -> None:
        """Receives the log, a line at a time, and leaves the printing to the other methods."""

    def on_start(self, log: str) -> None:
        print(log, end="")

    def on_iteration(self, log: str, info: "Iteration") -> None:
        print(log, end="")

    def on_optimization_end(self, log: str) -> None:
        print(log, end="")

    def on_end(self, log: str) -> None:
        print(log, end="")
