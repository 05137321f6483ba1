"""Judge a file by its first lines. What is certainly wrong is refused; what is doubtful gets one warning."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from crftag.base.errors import InputError
from crftag.containers.corpus import flattened
from crftag.containers.spans import is_span_label
from crftag.containers.strings import take, unpack
from crftag.features.recipe import Recipe
from crftag.formats import conllu
from crftag.formats.blocks import Block
from crftag.formats.foreign import is_json
from crftag.formats.label_keys import entries_of
from crftag.formats.layout import LayoutOptions
from crftag.formats.rows import Rows, first_of
from crftag.formats.table import LAST
from crftag.kernels.text.interning import Strings
from crftag.reading.label_column import Known

SAMPLE = 50
"""The lines by which a file is judged: enough to show a pattern, and quick to look at in Python."""

_NUMBER = re.compile(r"\s*\d{1,3}(,\d{3})+(\.\d+)?\s*")  # Such as 1,000.
_PATTERN = 3  # The fewest lines that show anything.
_COUNTING = 4  # The fewest steps of one that are no accident.
_PROSE_WORDS = 3  # The fewest words on an average line of prose.
_PROSE_LOWER_CASE = 0.3  # The least share of its words in lower case. German, with its nouns, has about half.
_LINE_START = 400  # Characters that are enough to judge a line by.
_LONGEST_SAMPLE = 1 << 16  # Characters. No line of a head is longer, unless it is the only one.
_LEAST_KNOWN = 0.1  # Even text in another language shares more of its features with the training data.
_MOST_PLAIN_COLUMNS = 4  # As in CoNLL-2003. A line of ready-made features has more.


def are_spans(labels: Sequence[str]) -> bool:
    """Whether these are all span labels, and not just `O`."""
    return all(map(is_span_label, set(labels))) and any(label != "O" for label in labels)


def first_lines(head: Block) -> list[str]:
    """The first lines that are not blank. A huge one is cut short, since Python is slow to take it apart."""
    lines = islice(re.finditer("[^\r\n]+", head.text().lstrip("\ufeff")), SAMPLE)
    return [line[0][:_LONGEST_SAMPLE] for line in lines if not line[0].isspace()]


def check_format(head: Block, lines: list[str], options: LayoutOptions) -> None:
    """Refuse a file that is plainly in another format than the one it is read in."""
    layout = head.layout
    if is_json("\n".join(lines)):
        remedy = 'give `format="spans"` for annotations' if layout.labelled else "use 'crftag ner' for text in records"
        raise InputError(f"is JSON, not one token a line; {remedy}", head.name)
    if layout.format == "conllu" or layout.mallet_splitting or not lines:
        return
    first = next((line for line in lines if not line.startswith("#")), "").split("\t")
    is_conllu = len(first) == conllu.COLUMNS and re.fullmatch(r"1(-\d+)?", first[0])
    if is_conllu and re.fullmatch(r"\d+|_", first[conllu.HEAD]) and layout.token_column == 0:
        raise InputError(f'is CoNLL-U, not the {layout.format} format; give `format="conllu"`', head.name)
    if layout.format != "conll" and lines[0].startswith(("# newdoc", "# sent_id =", "# text =")):
        raise InputError(f'has comments, which the {layout.format} format has not; give `format="conll"`', head.name, 1)
    if layout.format != "csv" and (layout.labelled or options.format is None) and _is_table(head, lines):
        remedy = 'give `format="csv"`'
        if not layout.labelled:
            remedy += f', or `format="{layout.format}"` if each line is one token'
        raise InputError(f"has commas, semicolons or quotes around its columns; {remedy}", head.name)


def _is_table(head: Block, lines: list[str]) -> bool:
    """Whether the lines are as spreadsheets save them: with commas or semicolons but hardly a space, or all quoted."""
    if len(lines) < 2 or all(_NUMBER.fullmatch(line) for line in lines):
        return False
    if all(re.fullmatch(r'".*"\s+".*"', line.strip()) for line in lines):
        return True
    n_spaced = sum(len(line.split()) > 1 for line in lines)
    for separator in ",;":
        if 2 * sum(separator in line for line in lines) > len(lines) and (
            2 * n_spaced <= len(lines) or all(separator in line.split()[0] for line in lines)
        ):
            from crftag.formats.csv import fit_of

            return fit_of(head, separator).n_columns > 1 and all(separator in line for line in lines[1:])
    return False


def is_prose(lines: Sequence[str]) -> bool:
    """Whether some lines read as running text: several words each, many in lower case, and punctuated."""
    rows = [line[:_LINE_START].split() for line in lines]
    words = [word for row in rows for word in row]
    n_lower = sum(word.strip(".,;:!?\"'()").isalpha() and word.islower() for word in words)
    if len(words) < _PROSE_WORDS * len(rows) or n_lower < _PROSE_LOWER_CASE * len(words):
        return False
    in_columns = len(rows) > _COUNTING and len({len(row) for row in rows}) == 1
    # A token's lemma or a named feature may end in punctuation too.
    others = [word for row in rows for word in row[1:] if "=" not in word and word != row[0].lower()]
    return not in_columns and any(word[-1] in ".,!?" for word in others)


def check_columns(rows: Rows, recipe: Recipe, options: LayoutOptions) -> None:
    """Refuse a token or label column that plainly holds something else."""
    layout = rows.layout
    if layout.mallet_splitting or not len(rows):
        return
    if layout.labelled and not layout.label_key:
        _check_label_key(rows)
    reads_token = recipe.feature_set or layout.token_column in recipe.columns
    if options.token_column is not None or not (reads_token or (layout.rules.has_columns and not recipe.rules)):
        return
    words = unpack(take(rows.words, slice(SAMPLE)))
    remedy = f"`token_column`, counted from 0, or `token_column={layout.token_column}` if they are the tokens"
    if rows.widths.max() > 1 and _are_counting(words):
        raise rows.error(f"column {layout.token_column} holds numbers that count the tokens; give {remedy}", 0)
    if rows.widths.max() > 1 and layout.rules.is_table and _are_sequence_numbers(words):
        cause = f"column {layout.token_column} seems to number the sequences"
        raise rows.error(f"{cause}; give `sequence_column={layout.token_column}`, or else {remedy}", 0)
    if layout.token_column > 0 and len(words) >= _PATTERN and are_spans(words):
        raise rows.error(f"column {layout.token_column} holds labels, not tokens; give {remedy}", 0)
    if layout.rules.is_table and 2 * words.count("") > len(words):
        remedy = "give `token_column`, and `sequence_column` if this one numbers the sequences"
        raise rows.error(f"column {layout.token_column} is mostly empty; {remedy}", 0)


def other_width(rows: Rows) -> InputError | None:
    """The first of some labelled rows whose sequence has other columns than its file."""
    layout = rows.layout
    if layout.format != "conll" or not layout.n_columns:
        return None
    n_columns = rows.widths + 1  # With the label.
    if (token := first_of(n_columns != layout.n_columns)) is None:
        return None
    cause = f"this sequence has {n_columns[token]} columns, and the file's first lines have {layout.n_columns}"
    return rows.error(f"{cause}; check that its columns mean the same, and that it has its labels", token)


def _are_counting(words: Sequence[str]) -> bool:
    """Whether each is a number that is one more than the last, or starts again from 0 or 1."""
    if not all(re.fullmatch(r"[0-9]{1,18}", word) for word in words):
        return False
    steps = [(after == before + 1, after <= 1) for before, after in pairwise(map(int, words))]
    return all(up or again for up, again in steps) and sum(up for up, _ in steps) >= _COUNTING


def _are_sequence_numbers(words: Sequence[str]) -> bool:
    """Whether each is a number that is the last one or the next."""
    if len(words) <= _COUNTING or not all(re.fullmatch(r"[0-9]{1,18}", word) for word in words):
        return False
    return all(0 <= after - before <= 1 for before, after in pairwise(map(int, words)))


def _check_label_key(rows: Rows) -> None:
    """Refuse labels such as `name=B-PER`, of which only the value is meant."""
    values: dict[str, list[str]] = {}
    for label in dict.fromkeys(unpack(rows.labels)):
        for key, value in entries_of(label).items():
            values.setdefault(key, []).append(value)
    for key in values:
        if rows.layout.rules.has_columns and are_spans(values[key]):
            raise rows.error(f'the labels are values of the key {key!r}; give `label_key="{key}"`', 0)


def check_like_training(rows: Rows, lines: list[str], recipe: Recipe, known: Known) -> None:
    """Refuse input to a model that has columns for ready-made features or the reverse, or its labels first."""
    layout = rows.layout
    fields = [line.split() for line in lines]
    widths = {len(row) for row in fields}
    if layout.format not in ("mallet", "conll") or layout.mallet_splitting or not recipe.seen.fewest_columns:
        return
    if len(fields) < _PATTERN or min(widths) < 2:
        return
    firsts = take(rows.words, slice(SAMPLE))
    spans_last = [is_span_label(row[-1]) for row in fields]
    spans_first = layout.label_column == LAST and are_spans(unpack(firsts)) and not any(spans_last)
    if spans_first and known.are_labels(firsts).all() and not _token_was_label(firsts, recipe, known):
        raise label_first(rows.name)
    narrow = len(widths) == 1 and max(widths) <= min(recipe.seen.fewest_columns - _PATTERN, _MOST_PLAIN_COLUMNS)
    if layout.format == "mallet" and recipe.fields_are_features and narrow and all(spans_last):
        raise InputError(
            f"has {max(widths)} columns, but the model was trained on lines of {recipe.seen.fewest_columns} fields or"
            ' more; give it the same features, or train with `format="conll"` and `features="ner"`',
            rows.name,
        )
    wide = min(widths) > recipe.seen.most_columns
    if layout.format == "conll" and wide and all("=" in "".join(row[1:]) for row in fields):
        raise InputError('holds features, but the model reads columns; give those, or `format="mallet"`', rows.name)


def _token_was_label(firsts: Strings, recipe: Recipe, known: Known) -> bool:
    """Whether the training data may have had span labels in its first column, as another tagger's output."""
    if recipe.rules and not recipe.feature_set:
        return True
    spans = np.array([text != "O" for text in unpack(firsts)])
    return bool(known.are_features(firsts)[spans].any())


def label_first(name: str) -> InputError:
    remedy = 'give `format="crfsuite"` if tabs separate its features, or `label_column=0` for columns'
    return InputError(f"the label seems to come first on each line, not last; {remedy}", name)


def doubt_about_input(rows: Rows, lines: list[str], recipe: Recipe, known: Known) -> InputError | None:
    """Why the labels that a model gives to a file may mean nothing."""
    n_made = known.featuriser.count_features(rows)
    n_known = int(np.count_nonzero(flattened(known.featuriser(rows)).ids >= 0))
    as_in_training = 2 * n_known > n_made and rows.widths.max(initial=0) <= recipe.seen.most_columns
    familiar = recipe.seen.prose or recipe.count_repeats or (recipe.fields_are_features and as_in_training)
    if not familiar and is_prose(lines):
        return InputError("looks like prose, but each line is read as one token; use 'crftag ner' for text", rows.name)
    if recipe.vector_rules and not recipe.rules and recipe.seen.most_columns <= _MOST_PLAIN_COLUMNS:
        return None  # The words may all be new, which is what vectors are for.
    if n_made > _PATTERN and n_known < _LEAST_KNOWN * n_made and not rows.layout.mallet_splitting:
        cause = f"the model knows {n_known:,} of the first {n_made:,} features"
        return InputError(f"{cause}; check that they are made as in training", rows.name)
    return None
