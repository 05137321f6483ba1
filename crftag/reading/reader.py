"""Blocks of input to feature numbers, by a recipe."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, ModelError
from crftag.base.files import StrPath
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import NO_VALUES, Corpus, binary_tokens, join_tokens
from crftag.containers.strings import take, unpack
from crftag.features.recipe import Recipe
from crftag.formats import conll, conllu, crfsuite, mallet
from crftag.formats.rows import Rows, cut
from crftag.formats.source import Block, display_name, read_blocks
from crftag.formats.writers import with_columns
from crftag.kernels.arrays import Bytes, Ints, Longs
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text import scan
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.reading import checks
from crftag.reading.settings import fitted

if TYPE_CHECKING:
    from crftag.features.expander import Expander


def _expander(recipe: Recipe) -> "Expander | None":
    if not recipe.rules:
        return None
    from crftag.features.expander import Expander

    return Expander(recipe.rules, recipe.lexicons)


class Reader:
    """Applies a recipe. Threads may share it, except that with `grow` only one may encode.

    With `grow`, new features are added to `features`, and `recipe` takes note of the data: a model stores that one.
    `keep_tabs` is for SimpleTagger, which decides for a whole file whether its tabs separate fields.
    """

    def __init__(self, recipe: Recipe, features: Alphabet, grow: bool = False, keep_tabs: bool = False) -> None:
        self.recipe, self.features, self.grow = recipe, features, grow
        self._keep_tabs = keep_tabs
        self._given = recipe  # For `parse`, which may run ahead of `encode`.
        self._number: Callable[[Strings], Ints] = features.add if grow else features.find
        self._expander = _expander(recipe)
        self._warning = threading.Lock()  # Taken by the one warning, and never released.

    def parse(self, block: Block, labelled: bool) -> Rows:
        """A block's tokens. Unless `labelled`, its label column may be there or not."""
        recipe = self._given
        if block.first_line == 1:
            checks.check_start(block, recipe)
        if recipe.format == "crfsuite":
            rows = crfsuite.parse(block, labelled, self.features)
        elif recipe.format == "conllu":
            rows = conllu.parse(block, recipe.label_column)
        elif recipe.format == "conll":
            rows = self._columns(conll.parse(block), labelled)
        elif recipe.mallet_splitting:
            rows = mallet.parse(block, labelled, self._keep_tabs)
        else:
            rows = cut(block, scan.RUNS, labelled)
        only_words = not self.grow and recipe.needs_only_words and rows.widths.max(initial=0) == 1
        if recipe.format.startswith("conll") and recipe.token_column and not only_words:
            rows = replace(rows, token_field=recipe.field_of(recipe.token_column))
            self._require_field(rows, recipe.token_column, "--token-column names")
        if block.first_line == 1:
            checks.check_layout(rows, recipe, self.features)
        return rows

    def _columns(self, rows: Rows, labelled: bool) -> Rows:
        for t in np.flatnonzero(conll.ragged(rows))[:1]:
            if labelled or not checks.is_prose(rows):
                counts = f"the number of columns changes from {rows.widths[t - 1]} to {rows.widths[t]}"
                raise rows.error(f"{counts}; give every line the same, or --format mallet for lists of features", t)
        return conll.set_label_apart(rows, labelled, self._given.label_column, self._given.fewest_columns)

    def _require_field(self, rows: Rows, column: int, user: str) -> None:
        for t in np.flatnonzero(rows.widths <= self.recipe.field_of(column))[:1]:
            raise rows.error(f"{user} column {column}, which is missing or is the label; columns count from 0", t)

    def _take_note(self, rows: Rows) -> None:
        recipe, fewest, most = self.recipe, int(rows.widths.min()) + 1, int(rows.widths.max()) + 1
        if recipe.most_columns:
            fewest, most = min(fewest, recipe.fewest_columns), max(most, recipe.most_columns)
        else:
            recipe = replace(recipe, prose=rows.block is not None and checks.is_prose(rows))
            if recipe.feature_set:
                recipe = fitted(recipe, int(rows.widths[: rows.sequence_starts[1]].min()))
                self._expander = _expander(recipe)
        self.recipe = replace(recipe, fewest_columns=fewest, most_columns=most)

    def encode(self, rows: Rows) -> Tokens:
        """The features of the rows."""
        if self.grow and len(rows):
            self._take_note(rows)

        def column(number: int) -> Strings:
            if number == self.recipe.token_column:
                return rows.words
            self._require_field(rows, number, "the features need")
            return rows.field(self.recipe.field_of(number))

        tokens, n_made = self._tokens(rows, column)
        if not self.grow and rows.block and rows.block.first_line == 1 and not self.recipe.mallet_splitting:
            doubt = checks.doubt(rows, self.recipe, n_made, int(np.count_nonzero(tokens.ids >= 0)))
            if doubt and self._warning.acquire(blocking=False):
                checks.warn(doubt)
        return tokens

    def _tokens(self, rows: Rows, column: Callable[[int], Strings]) -> tuple[Tokens, int]:
        """The tokens, and how many features they would have if all were known."""
        recipe, parts, n_made = self.recipe, [], 0
        if recipe.fields_are_features:
            fields, starts = rows.fields, rows.token_starts
            if recipe.first_field_only:
                fields, starts = rows.words, np.arange(len(rows) + 1)
            ids = self._number(fields)
            if recipe.count_repeats or recipe.first_field_only or rows.values is not None:
                values = NO_VALUES if rows.values is None or recipe.first_field_only else rows.values
                parts.append(Tokens(ids, values, starts, rows.sequence_starts))
            else:
                parts.append(binary_tokens(ids, starts, rows.sequence_starts))
            n_made += len(ids)
        if self._expander:
            parts.append(self._expander(column, rows.sequence_starts, self.features, self.grow))
            n_made += len(rows) * len(recipe.rules)
        return (parts[0] if len(parts) == 1 else _side_by_side(*parts)), n_made

    def require_words(self) -> None:
        """Refuse a recipe whose features cannot be made from words alone."""
        if not self.recipe.needs_only_words:
            source = "the fields of its input" if self.recipe.fields_are_features else "columns besides the token"
            raise ModelError(
                f"the model's features come from {source}, which raw text lacks; use 'crftag tag' on such a file,"
                " or train with --format conll --features ner"
            )

    def encode_words(self, words: Strings, sequence_starts: Longs) -> Tokens:
        """The features of tokens that are nothing but their text."""
        places = np.arange(len(words.starts) + 1)
        rows = Rows("<words>", words, places, sequence_starts, take(words, slice(0)), words, places[1:])
        if self.grow and len(rows):
            self._take_note(rows)
        self.require_words()
        return self._tokens(rows, lambda _: words)[0]

    def annotate(self, rows: Rows, labels: Strings, *extra: Strings) -> Bytes:
        """The text that the rows came from, with these as last columns. In CoNLL-U the labels fill their own."""
        format = self.recipe.format
        return with_columns(rows, [labels, *extra], fill=format == "conllu", tabs=format == "crfsuite")


def _side_by_side(left: Tokens, right: Tokens) -> Tokens:
    """Each token with the features that it has in both. Those on the right have no values."""
    places = left.token_starts[1:].repeat(np.diff(right.token_starts))
    values = np.insert(left.values, places, 1) if len(left.values) else NO_VALUES
    ids = np.insert(left.ids, places, right.ids)
    return Tokens(ids, values, left.token_starts + right.token_starts, left.sequence_starts)


def gather(parts: Iterable[Rows], reader: Reader) -> Corpus:
    """One corpus from labelled rows."""
    label_names, names = Alphabet(), dict[str, int]()
    tokens, labels, files, lines, size = [], [], [], [], 0
    for rows in parts:
        tokens.append(reader.encode(rows))
        labels.append(label_names.add(rows.labels))
        files.append(np.full(len(rows), names.setdefault(rows.name, len(names)), np.int32))
        lines.append(rows.line_numbers.copy())
        size += tokens[-1].ids.nbytes + 32 * len(rows)
        limits.require_memory(3 * size, f"the data up to {rows.name}", "use less data, or split long sequences")
    if not sum(map(len, labels)):
        raise InputError("has no sequences; give one token a line, with its label")
    return Corpus(
        tokens=join_tokens(tokens),
        features=reader.features,
        labels=np.concatenate(labels),
        label_names=tuple(label_names.to_list()),
        files=np.concatenate(files),
        file_names=tuple(names),
        lines=np.concatenate(lines),
    )


def read_corpus(
    paths: Sequence[StrPath], reader: Reader, encoding: str, workers: Workers, more: Iterable[Rows] = ()
) -> Corpus:
    """The labelled sequences of some files, then `more`. Labels that cannot be meant as labels are refused."""
    words, widest = list[str](), 0

    def watched(parts: Iterable[Rows]) -> Iterator[Rows]:
        nonlocal widest
        for rows in parts:
            if len(words) < checks.SAMPLE:
                words.extend(unpack(take(rows.words, slice(checks.SAMPLE - len(words)))))
            widest = max(widest, int(rows.widths.max(initial=0)))
            yield rows

    try:
        parts = workers.stream(lambda block: reader.parse(block, True), read_blocks(paths, encoding))
        corpus = gather(chain(watched(parts), more), reader)
    except InputError as error:
        error.file = error.file or ", ".join(map(display_name, paths))
        raise
    checks.check_labels(corpus, reader.recipe, words, widest)
    if reader.grow and not reader.recipe.mallet_splitting:
        checks.warn_of_rare_labels(corpus)
    return corpus
