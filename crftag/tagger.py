"""The Python API: train, load and use a model."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from crftag.base.errors import OptionError
from crftag.base.files import StrPath
from crftag.crf.model import Model
from crftag.formats.layout import Column, LayoutOptions
from crftag.formats.lists import Token, as_lists, batches, rows_of
from crftag.ner.methods import RawTextMethods
from crftag.parallel.start import start_workers
from crftag.parallel.workers import Workers
from crftag.prediction.pipeline import Pipeline, Prediction
from crftag.prediction.sentence import SentenceTagger
from crftag.reading.data import Data, Labelled, Unlabelled
from crftag.store import native
from crftag.store.files import load_model, save_model
from crftag.training.progress import Listener

if TYPE_CHECKING:
    from crftag.evaluation.evaluator import Evaluation

Result = TypeVar("Result")
TokenSequence = Iterable[Token]


class Path(NamedTuple):
    """One labelling of a whole sequence.

    Attributes:
        labels: A label for each token.
        probability: The model's probability of exactly these labels.
    """

    labels: list[str]
    probability: float


class Tagger(RawTextMethods):
    """A trained model, from `train` or `load`.

    It never changes, so threads may share it; it can be pickled, and works after a fork.

    A sequence is a list of tokens, and a token is one of:

    - a string: the word, or a single feature;
    - a list of strings: its features or, for a model with a template, its columns without the label;
    - a dict: `{"w": "Oslo"}` is the feature `w:Oslo`, and a number or bool is its key's value.

    Every method raises `CrftagError` for input that it cannot use.
    """

    def __init__(self, model: Model) -> None:
        for array in (model.starts, model.sets, model.weights, model.conjunctions):
            array.flags.writeable = False
        self._pipeline = Pipeline(model)
        self._short_cut = SentenceTagger(self._pipeline.decoder)
        self._label_names = np.array(self.labels, object)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (b"".join(native.encode(self.model)),)

    def __repr__(self) -> str:
        return f"<Tagger: {len(self.labels)} labels, {len(self.model.features):,} features>"

    @property
    def model(self) -> Model:
        """The labels, features and weights."""
        return self._pipeline.model

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that the model can give."""
        return self._pipeline.labels

    @property
    def report(self) -> dict[str, Any]:
        """How the model was trained: its `options`, `objective`, `iterations`, `stop` and so on."""
        return {name: dict(value) if isinstance(value, dict) else value for name, value in self.model.origin.items()}

    def save(self, path: StrPath, format: str = "crftag") -> None:
        """Write the model to a file.

        Args:
            path: Where to. Only an empty file or another model is replaced, and it stays until the new one is whole.
            format: `"crftag"` or, if that tool can hold the model, `"mallet"`, `"mallet-2.1"`, `"crfsuite"` or
                `"wapiti"`.
        """
        save_model(self.model, path, format)

    def tag(self, sequence: TokenSequence) -> list[str]:
        """The likeliest labels for one sequence, one for each token."""
        tokens = sequence if type(sequence) is list else as_lists([sequence], "tokens")[0]
        numbers = self._short_cut.labels(tokens)
        if numbers is None:
            return self._labels([tokens])[0]
        names = self._pipeline.labels
        return [names[number] for number in numbers]

    def tag_batch(
        self, sequences: Iterable[TokenSequence], threads: int | None = None, client: Any = None
    ) -> list[list[str]]:
        """`tag` for each of many sequences. No result depends on the others.

        Args:
            sequences: The sequences.
            threads: How many to use. Default: every usable core.
            client: A Dask client or a scheduler's address, to work on that cluster.
        """
        return self._in_batches(Tagger._labels, sequences, threads, client)

    def tag_document(self, sequences: Iterable[TokenSequence]) -> list[list[str]]:
        """`tag` for the sequences of one document, in order. A model with context uses the earlier ones."""
        return self._as_document(Tagger._labels, sequences)

    def marginals(self, sequence: TokenSequence) -> list[dict[str, float]]:
        """For each token, every label's probability there."""
        return self._marginals(as_lists([sequence], "tokens"))[0]

    def marginals_batch(
        self, sequences: Iterable[TokenSequence], threads: int | None = None, client: Any = None
    ) -> list[list[dict[str, float]]]:
        """`marginals` for each of many sequences. The arguments are those of `tag_batch`."""
        return self._in_batches(Tagger._marginals, sequences, threads, client)

    def marginals_document(self, sequences: Iterable[TokenSequence]) -> list[list[dict[str, float]]]:
        """`marginals` for the sequences of one document, as `tag_document` sees them."""
        return self._as_document(Tagger._marginals, sequences)

    def n_best(self, sequence: TokenSequence, n: int) -> list[Path]:
        """The `n` likeliest paths, best first, or all of them if there are fewer. `n` is from 1 to 10,000."""
        found = self._predict(as_lists([sequence], "tokens"), n_best=n, probabilities=True)
        exists = found.paths.scores[0] > -np.inf
        labels = self._label_names[found.paths.labels[exists]].tolist()
        return list(map(Path, labels, found.probabilities[0, exists].tolist()))

    def evaluate(
        self,
        data: Data | Iterable[TokenSequence],
        labels: Iterable[Sequence[str]] | None = None,
        *,
        documents: Iterable[Hashable] | None = None,
        strict: bool | str = False,
        encoding: str = "utf-8",
        threads: int | None = None,
        format: str | None = None,
        token_column: Column | None = None,
        label_column: Column | None = None,
        sequence_column: Column | None = None,
        label_key: str | None = None,
    ) -> "Evaluation":
        """Score the model on labelled data.

        Args:
            data: A path or several, or sequences.
            labels: With sequences, a list of labels for each.
            documents: As for `train`.
            strict: Count only well-formed entities, by the gold labels' scheme or by a named one such as `"IOB2"`.
            encoding: That of the files.
            threads: How many to use. Default: every usable core.
            format, token_column, label_column, sequence_column, label_key: As for `train`, where the data is not laid
                out as the training data was.

        Returns:
            A result with `to_json()`, and with `scores.accuracy`, `.precision`, `.recall` and `.f1`.
        """
        from crftag.evaluation.evaluator import evaluate_model

        labelled = Labelled(_with_labels(data, labels, documents))
        options = LayoutOptions(format, token_column, label_column, sequence_column, label_key)
        with Workers(threads) as workers:
            return evaluate_model(self._pipeline, labelled, options, encoding, workers, strict=strict)

    def _predict(
        self, sequences: list[Any], first: int = 0, documents: list[int] | None = None, **settings: Any
    ) -> Prediction:
        rows = rows_of(sequences, self.model.recipe.layout, first=first, documents=documents)
        return self._pipeline.predict(rows, **settings)

    def _labels(self, sequences: list[Any], first: int = 0, documents: list[int] | None = None) -> list[list[str]]:
        found = self._predict(sequences, first, documents)
        return _by_sequence(self._label_names[found.labels].tolist(), found)

    def _marginals(
        self, sequences: list[Any], first: int = 0, documents: list[int] | None = None
    ) -> list[list[dict[str, float]]]:
        found = self._predict(sequences, first, documents, probabilities=True)
        labels = self.labels
        return _by_sequence([dict(zip(labels, row)) for row in found.marginals.tolist()], found)

    def _as_document(
        self, method: Callable[..., list[list[Result]]], sequences: Iterable[TokenSequence]
    ) -> list[list[Result]]:
        listed = as_lists(sequences, "tokens")
        filled = list(filter(None, listed))
        results = iter(method(self, filled, documents=[0] * len(filled)))
        return [next(results) if sequence else [] for sequence in listed]

    def _in_batches(
        self, method: Callable[..., list[Result]], sequences: Iterable[TokenSequence], threads: int | None, client: Any
    ) -> list[Result]:
        listed = as_lists(sequences, "tokens")
        jobs = [(listed[batch], batch.start) for batch in batches(listed)]
        with start_workers(threads, client) as workers:
            return list(chain.from_iterable(workers.process(_bound, (method, self), jobs)))


def _by_sequence(items: list[Result], found: Prediction) -> list[list[Result]]:
    return [items[start:stop] for start, stop in pairwise(found.tokens.sequence_starts.tolist())]


def _with_labels(data: Any, labels: Iterable[Sequence[str]] | None, documents: Iterable[Hashable] | None) -> Any:
    if documents is None:
        return data if labels is None else (data, labels)
    if labels is None:
        raise OptionError("`documents` goes with sequences and their `labels`; in a file, -DOCSTART- starts a document")
    return data, labels, documents


def _from_bytes(data: bytes) -> Tagger:
    """Pickles name this function, so it must keep its name and its module."""
    return Tagger(native.decode(data))


def _bound(method: Callable[..., Result], tagger: Tagger) -> Callable[[tuple[Any, ...]], Result]:
    return lambda job: method(tagger, *job)


def load(path: StrPath | None = None) -> Tagger:
    """Open a model. No code in the file is run, and the file may be replaced while the model is in use.

    Args:
        path: A file of crftag's, Mallet's, CRFsuite's, Wapiti's or CRF++'s. Default: the bundled English model.
    """
    if path is not None:
        return Tagger(load_model(path))
    from crftag.ner.finder import bundled_model

    return Tagger(bundled_model())


def train(
    data: Data | Iterable[TokenSequence],
    labels: Iterable[Sequence[str]] | None = None,
    *,
    documents: Iterable[Hashable] | None = None,
    init: Tagger | StrPath | None = None,
    dev: Data | None = None,
    unlabelled: Unlabelled | None = None,
    progress: Listener | None = None,
    threads: int | None = None,
    client: Any = None,
    **options: Any,
) -> Tagger:
    """Train a model.

    Args:
        data: A labelled file or several, or sequences. `Tagger` says what a sequence is.
        labels: With sequences, a list of labels for each.
        documents: With sequences, a number or name for each. Neighbours with the same one are a document, from which
            context is learnt. Default: the sequences are unrelated.
        init: A model, or its path, to continue from.
        dev: Held-out files, or a tuple of sequences, labels and perhaps documents. The weights that score best on them
            are kept.
        unlabelled: Files or sequences without labels, from which `algorithm="hmm"` also learns.
        progress: Called with a `Progress` after each iteration.
        threads: How many to use. Default: every usable core. The model is the same for any number.
        client: A Dask client or a scheduler's address, to train on that cluster.
        **options: How the data is laid out (`format`, `token_column`, `label_column`, `sequence_column`, `label_key`,
            `labelled`, `encoding`); its features (`features`, `template`, `lexicon`, and `normalise=False` to keep
            accents as they are typed); `vectors`, `context`, `bioes` and `balance`; and the trainer's options,
            such as `algorithm` and `gaussian_variance`. Each means what `crftag train --help` says of it.

    Raises:
        CrftagError: For an unknown or misplaced option, or data that cannot be used.
    """
    from crftag.training.run import Training

    old = None
    if init is not None:
        old = init.model if isinstance(init, Tagger) else load_model(init)
    with start_workers(threads, client) as workers:
        training = Training(workers, old, **options)
        model, _ = training.fit(training.read(_with_labels(data, labels, documents), unlabelled), dev, progress)
    return Tagger(model)
