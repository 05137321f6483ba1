"""Collect labelled files or lists into a corpus."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from crftag.base import limits
from crftag.base.errors import InputError, warn
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import UNKNOWN, Corpus, join_tokens, side_by_side
from crftag.containers.strings import pack, take, unpack
from crftag.context.featurising import Featured, featurise, learning_features
from crftag.features.featuriser import Featuriser
from crftag.features.recipe import Recipe, Seen
from crftag.formats.layout import LayoutOptions
from crftag.formats.rows import Rows
from crftag.kernels.arrays import Floats, Ints, Longs
from crftag.kernels.crf.scores import Tokens
from crftag.parallel.workers import Workers
from crftag.reading import checks
from crftag.reading.data import Data, Labelled, Unlabelled, no_sequences, unlabelled_rows
from crftag.reading.label_checks import check_held_out, check_labels
from crftag.reading.label_column import Known
from crftag.reading.reader import Reader
from crftag.reading.settings import completed

if TYPE_CHECKING:
    from crftag.features.learn_token_rules import TokenSample

_FIRST_WORDS = 1000  # The tokens by which the first column is judged.
_PARTS_TO_JOIN = 64
_BYTES_PER_TOKEN = 32  # Besides its own features: its label, file, line, word and first feature.


class CorpusBuilder:
    """Takes labelled rows a block at a time, and keeps only their numbers."""

    def __init__(self, featuriser: Featuriser, grow: bool = False) -> None:
        self._featuriser = featuriser
        self._grow = grow
        self._context_names = Alphabet()  # They join the features last, so that no number depends on a block's size.
        self._context: dict[int, Tokens] = {}  # By part, if it has any.
        self.label_names = Alphabet()
        self._file_numbers: dict[str, int] = {}
        self._tokens: list[Tokens] = []
        self._labels: list[Ints] = []
        self._files: list[NDArray[np.unsignedinteger]] = []
        self._lines: list[NDArray[np.unsignedinteger]] = []
        self._weights: list[Floats] = []
        self._document_starts: list[Longs] = []
        self._n_sequences = 0
        self._n_bytes = 0
        self._n_joined = 0  # The parts that `_join_latest` is done with.

    def add(self, rows: Rows) -> None:
        self._document_starts.append(rows.document_breaks + self._n_sequences)
        if not len(rows):
            return
        n_sequences = len(rows.sequence_starts) - 1
        file_number = self._file_numbers.setdefault(rows.name, len(self._file_numbers))
        self._tokens.append(self._featuriser(rows))
        if window := self._featuriser.recipe.context_window:
            context = learning_features(rows, window, self._n_sequences, self._context_names.add)
            if len(context.ids):
                self._context[len(self._tokens) - 1] = context
        self._labels.append(self.label_names.add(rows.labels))
        self._files.append(np.full(len(rows), file_number, np.min_scalar_type(file_number)))
        self._lines.append(rows.line_numbers.astype(np.min_scalar_type(rows.line_numbers.max())))
        self._weights.append(
            np.ones(n_sequences, np.float32) if rows.sequence_weights is None else rows.sequence_weights
        )
        self._n_sequences += n_sequences
        self._n_bytes += self._tokens[-1].ids.nbytes + _BYTES_PER_TOKEN * len(rows)
        self._join_latest()
        job = f"joining the data up to {rows.name}"
        limits.require_memory(self._n_bytes, job, "use less data, or split long sequences")

    def _join_latest(self) -> None:
        """Make one part of many, so that they keep each of their words only once."""
        first = max(self._n_joined, max(self._context, default=-1) + 1)
        if len(self._tokens) - first >= _PARTS_TO_JOIN and len(self._tokens[-1].words.places):
            self._tokens[first:] = [join_tokens(self._tokens[first:])]
            self._n_joined = len(self._tokens)

    def _joined_tokens(self) -> Tokens:
        """The parts as one, which takes their place so that they are not held twice."""
        features = self._featuriser.features
        numbers = (features.add if self._grow else features.find)(self._context_names.strings)
        for part, context in self._context.items():
            self._tokens[part] = side_by_side(self._tokens[part], context._replace(ids=numbers[context.ids]))
        self._context.clear()
        self._tokens = [join_tokens(self._tokens)]
        self._n_joined = 1
        return self._tokens[0]

    def corpus(self, name: str) -> Corpus:
        """All that has been added so far."""
        if not self._tokens:
            raise no_sequences(name)
        weights = np.concatenate(self._weights)
        document_starts = np.unique(np.concatenate([[0], *self._document_starts]))
        return Corpus(
            tokens=self._joined_tokens(),
            features=self._featuriser.features,
            labels=np.concatenate(self._labels),
            label_names=tuple(self.label_names.to_list()),
            files=np.concatenate(self._files),
            file_names=tuple(self._file_numbers),
            lines=np.concatenate(self._lines),
            sequence_weights=None if (weights == 1).all() else weights,
            documents=np.searchsorted(document_starts, np.arange(self._n_sequences), "right") - 1,
        )


class CorpusReader:
    """Reads training data, and then held-out data with the same features.

    `recipe` is one from `make_recipe` or, with `old_labels`, a model's. After `read_training` it is the one for the new
    model to store. New features are added to `features`.
    """

    def __init__(
        self,
        recipe: Recipe,
        features: Alphabet,
        options: LayoutOptions,
        encoding: str,
        workers: Workers,
        old_labels: Iterable[str] = (),
    ) -> None:
        self.recipe = recipe
        self._features = features
        self._options = options
        self._encoding = encoding
        self._workers = workers
        self._labels = tuple(old_labels)
        options.applied_to(recipe.layout)  # Refuses bad options before any file is opened.

    def read_training(self, data: Data | Labelled, unlabelled: Unlabelled | None = None, check: bool = True) -> Corpus:
        """The training data, then any `unlabelled` data with the label UNKNOWN. `check` judges the labels of files."""
        labelled = data if isinstance(data, Labelled) else Labelled(data)
        parts = labelled.rows(self._reader(None), self._workers)
        first = next((rows for rows in parts if len(rows)), None)
        if first is None:
            raise no_sequences(labelled.name)
        first_words = unpack(take(first.words, slice(_FIRST_WORDS)))
        self._adopt_layout(first)
        featuriser = Featuriser(self.recipe, self._features, grow=True)
        builder = CorpusBuilder(featuriser, grow=True)
        sample = self._token_sample()
        widest = 0
        odd_sequence = None
        for rows in chain([first], parts):
            builder.add(rows)
            widest = max(widest, int(rows.widths.max(initial=0)))
            self._note_widths(rows)
            odd_sequence = odd_sequence or checks.other_width(rows)
            if sample and not rows.from_raw_text:
                sample.add(rows.words, rows.sequence_starts)
        del first, rows
        if sample:
            self.recipe = replace(self.recipe, splitting=sample.rules().settings())
        self._labels += tuple(builder.label_names.to_list())
        if labelled.paths and not (widest or self.recipe.layout.mallet_splitting):
            cause = "the label column is missing; put a space or tab and a label after each token"
            raise InputError(cause, labelled.name)
        if unlabelled is not None:
            for rows in unlabelled_rows(unlabelled, self._reader(self._known())):
                builder.add(replace(rows, labels=take(pack([UNKNOWN]), np.zeros(len(rows), np.intp))))
        corpus = builder.corpus(labelled.name)
        if check and odd_sequence:
            warn(odd_sequence)
        if check and labelled.has_label_column:
            vouched_for = bool(self._options.labelled or self._options.label_column is not None)
            check_labels(
                corpus, self.recipe, first_words, vouched_for or self.recipe.layout.rules.n_columns is not None
            )
        return corpus

    def read_held_out(self, data: Data | Labelled, keep: Callable[[Featured], None] | None = None) -> Corpus:
        """Labelled data with only the features that are known already. `keep` is given each part with its context."""
        labelled = data if isinstance(data, Labelled) else Labelled(data)
        known = self._known()
        builder = CorpusBuilder(known.featuriser)
        for rows in labelled.rows(self._reader(known), self._workers):
            builder.add(rows)
            if keep and len(rows):
                keep(featurise(known.featuriser, rows))
        corpus = builder.corpus(labelled.name)
        check_held_out(corpus, set(self._labels))
        return corpus

    def _token_sample(self) -> "TokenSample | None":
        """Only a new model that can read raw text learns how to split it."""
        recipe = self.recipe
        if self._labels or not (recipe.rules and recipe.columns <= {recipe.layout.token_column}):
            return None
        from crftag.features.learn_token_rules import TokenSample

        return TokenSample()

    def _known(self) -> Known:
        return Known(tuple(dict.fromkeys(self._labels)), Featuriser(self.recipe, self._features))

    def _reader(self, known: Known | None) -> Reader:
        return Reader(self.recipe, self._options, self._encoding, known)

    def _adopt_layout(self, first: Rows) -> None:
        """Make the recipe one for data that is laid out as these rows are."""
        recipe = self.recipe
        if self._labels or recipe.seen.most_columns:
            moved = recipe.for_layout(first.layout)
            self.recipe = moved if moved is recipe else replace(moved, seen=replace(recipe.seen, fewest_columns=0))
            return
        prose = checks.is_prose(unpack(take(first.lines, slice(checks.SAMPLE))))
        try:
            self.recipe = replace(completed(recipe, first.layout, first.first_width), seen=Seen(prose=prose))
        except InputError as error:
            error.file = first.name
            raise

    def _note_widths(self, rows: Rows) -> None:
        if not len(rows):
            return
        seen = self.recipe.seen
        fewest = int(rows.widths.min()) + 1
        most = int(rows.widths.max()) + 1
        seen = Seen(min(fewest, seen.fewest_columns or fewest), max(most, seen.most_columns), seen.prose)
        if seen != self.recipe.seen:
            self.recipe = replace(self.recipe, seen=seen)
