"""The Python API: train, load and use a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from crftag.base.errors import OptionError
from crftag.base.files import StrPath
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.formats.lists import Token, as_lists, batches, rows_of
from crftag.parallel.start import start_workers
from crftag.parallel.workers import Workers
from crftag.prediction.pipeline import Prediction, predict
from crftag.prediction.sentence import SentenceTagger
from crftag.reading.labelled import Data, paths_of, rows_of_pair
from crftag.reading.reader import Reader
from crftag.store import native
from crftag.store.files import load_model, save_model
from crftag.training.progress import Listener
from crftag.training.run import Training

if TYPE_CHECKING:
    from crftag.evaluation.evaluator import Evaluation
    from crftag.ner.finder import Entity, Finder

Result = TypeVar("Result")
Tokens = Iterable[Token]


class Path(NamedTuple):
    labels: list[str]
    probability: float


class Tagger:
    """A trained model. It never changes, so threads may share it; it can be pickled, and works after a fork."""

    def __init__(self, model: Model) -> None:
        for array in (model.starts, model.sets, model.weights, model.conjunctions):
            array.flags.writeable = False
        self._model, self._decoder, self._reader = model, Decoder(model), Reader(model.recipe, model.features)
        self._names, self._single = np.array(model.labels, object), SentenceTagger(self._decoder)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (b"".join(native.encode(self._model)),)

    def __repr__(self) -> str:
        return f"<Tagger: {len(self.labels)} labels, {len(self._model.features):,} features>"

    @property
    def model(self) -> Model:
        """The labels, features and weights."""
        return self._model

    @property
    def labels(self) -> tuple[str, ...]:
        return self._model.labels

    @property
    def report(self) -> dict[str, Any]:
        """How the model was trained: its options, `objective`, `iterations`, `stop` and so on."""
        return {name: dict(value) if isinstance(value, dict) else value for name, value in self._model.origin.items()}

    def save(self, path: StrPath, format: str = "crftag") -> None:
        """Write the model as `crftag`, `mallet` or `mallet-2.1`. An old file stays until the new one is whole."""
        save_model(self._model, path, format)

    def _predict(self, sequences: list[Any], first: int = 0, **settings: Any) -> tuple[Prediction, Iterator[Any]]:
        rows = rows_of(sequences, first=first)
        if self._model.recipe.rules and self._model.recipe.needs_only_words and (rows.widths == 1).all():
            tokens = self._reader.encode_words(rows.fields, rows.sequence_starts)
        else:
            tokens = self._reader.encode(rows)
        return predict(self._decoder, rows, tokens, **settings), pairwise(rows.sequence_starts.tolist())

    def _labels(self, sequences: list[Any], first: int = 0) -> list[list[str]]:
        found, spans = self._predict(sequences, first)
        labels = self._names[found.labels].tolist()
        return [labels[start:stop] for start, stop in spans]

    def _marginals(self, sequences: list[Any], first: int = 0) -> list[list[dict[str, float]]]:
        found, spans = self._predict(sequences, first, probabilities=True)
        tokens = [dict(zip(self.labels, row)) for row in found.marginals.tolist()]
        return [tokens[start:stop] for start, stop in spans]

    def _batch(
        self, method: Callable[..., list[Result]], sequences: Iterable[Tokens], threads: int | None, client: Any
    ) -> list[Result]:
        listed = as_lists(sequences, "tokens")
        jobs = [(listed[batch], batch.start) for batch in batches(listed)]
        with start_workers(threads, client) as workers:
            return list(chain.from_iterable(workers.process(_bound, (method, self), jobs)))

    def tag(self, sequence: Tokens) -> list[str]:
        """The best labels for one sequence. A token is a word, a list of features or columns, or a dict."""
        listed = as_lists([sequence], "tokens")
        labels = self._single.labels(listed[0])
        return self._labels(listed)[0] if labels is None else list(self._names[labels])

    def tag_batch(self, sequences: Iterable[Tokens], threads: int | None = None, client: Any = None) -> list[list[str]]:
        """`tag` for many sequences, on all cores or on the cluster of a Dask `client`."""
        return self._batch(Tagger._labels, sequences, threads, client)

    def marginals(self, sequence: Tokens) -> list[dict[str, float]]:
        """Every label's probability at each token."""
        return self._marginals(as_lists([sequence], "tokens"))[0]

    def marginals_batch(
        self, sequences: Iterable[Tokens], threads: int | None = None, client: Any = None
    ) -> list[list[dict[str, float]]]:
        """`marginals` for many sequences."""
        return self._batch(Tagger._marginals, sequences, threads, client)

    def n_best(self, sequence: Tokens, n: int) -> list[Path]:
        """The `n` likeliest paths, best first, or all of them if there are fewer."""
        found, _ = self._predict(as_lists([sequence], "tokens"), n_best=n, probabilities=True)
        ranked = zip(self._names[found.paths.labels].tolist(), found.probabilities[0].tolist(), found.paths.scores[0])
        return [Path(labels, probability) for labels, probability, score in ranked if score > -np.inf]

    @cached_property
    def _finders(self) -> dict[str, "Finder"]:
        return {}

    def entities(self, text: str, split: str = "auto", min_confidence: float = 0.0) -> list["Entity"]:
        """The entities in raw text, with offsets such that `text[start:end]` is each one's text."""
        from crftag.ner.finder import Finder

        if not isinstance(text, str):
            raise OptionError(f"the text must be a string, not {type(text).__name__}")
        if split not in self._finders:
            self._finders[split] = Finder(self._model, split)
        return [entity for entity in self._finders[split].find(text) if entity.confidence >= min_confidence]

    def evaluate(
        self,
        data: Data | Iterable[Tokens],
        labels: Iterable[Sequence[str]] | None = None,
        *,
        strict: bool = False,
        encoding: str = "utf-8",
        threads: int | None = None,
    ) -> "Evaluation":
        """Score the model on labelled files, or on sequences and their labels."""
        from crftag.evaluation.evaluator import evaluate_files, evaluate_rows

        if labels is not None or (paths := paths_of(data)) is None:
            return evaluate_rows(self._model, rows_of_pair(data if labels is None else (data, labels)), strict=strict)
        with Workers(threads) as workers:
            return evaluate_files(self._model, paths, workers, encoding, strict=strict)


def _from_bytes(data: bytes) -> Tagger:
    return Tagger(native.decode(data))


def _bound(method: Callable[..., Result], tagger: Tagger) -> Callable[[tuple[Any, ...]], Result]:
    return lambda job: method(tagger, *job)


def load(path: StrPath | None = None) -> Tagger:
    """The model in a crftag or Mallet file. Without a path, the bundled English model for PER, ORG and LOC."""
    if path is not None:
        return Tagger(load_model(path))
    from crftag.ner.finder import bundled_model

    return Tagger(bundled_model())


def train(
    data: Data | Iterable[Tokens],
    labels: Iterable[Sequence[str]] | None = None,
    *,
    init: Tagger | StrPath | None = None,
    dev: Data | None = None,
    unlabelled: StrPath | Iterable[StrPath] | None = None,
    progress: Listener | None = None,
    threads: int | None = None,
    client: Any = None,
    **options: Any,
) -> Tagger:
    """Train on labelled files, or on sequences and their labels.

    `options` are those of `crftag train`, such as `gaussian_variance=1` or `features="ner"`. `progress` hears of each
    iteration. `client` is a Dask client or a scheduler's address.
    """
    old = init.model if isinstance(init, Tagger) else None if init is None else load_model(init)
    source: Any = data if labels is None else (data, labels)
    with start_workers(threads, client) as workers:
        training = Training(workers, old, **options)
        return Tagger(training.fit(training.read(source, unlabelled), dev, progress)[0])
