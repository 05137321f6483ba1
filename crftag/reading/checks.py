"""Notice input that is not what the command takes it for. What may be valid gets a warning; the rest is refused."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from crftag.base import limits
from crftag.base.errors import CrftagWarning, InputError, quote
from crftag.base.files import check_not_model
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.containers.strings import pack, take, unpack
from crftag.features.recipe import Recipe
from crftag.formats.conll import SPAN_LABEL
from crftag.formats.rows import Rows
from crftag.formats.source import Block
from crftag.kernels.text.interning import Strings

SAMPLE = 1000
"""The tokens at the start of the training data by which its first column is judged."""

_HEAD = 1 << 13
_RARE_LABELS = 400  # More than this, with new ones still coming, are a vocabulary.


def warn(problem: InputError) -> None:
    warnings.warn(str(problem), CrftagWarning, stacklevel=3)


def check_start(block: Block, recipe: Recipe) -> None:
    """Refuse a file whose first bytes show that it is something else."""
    head = block.data[: min(block.size, _HEAD)].tobytes()
    check_not_model(head, block.name)
    if head.startswith(b"\x1f\x8b"):
        raise InputError("is compressed; give it a name that ends in .gz, or unzip it", block.name)
    if recipe.format == "conllu" or recipe.token_column or recipe.mallet_splitting:
        return
    lines = head.decode("utf-8-sig", "replace").strip().splitlines()
    first = next((line for line in lines if not line.startswith("#")), "").split("\t")
    if len(first) == 10 and first[0].partition("-")[0] == "1" and (first[6].isdigit() or first[6] == "_"):
        raise InputError(f"is CoNLL-U, not the {recipe.format} format; give --format conllu", block.name)
    if recipe.format != "conll" and lines and lines[0].startswith(("# newdoc", "# sent_id =", "# text =")):
        raise InputError(f"has comments, which the {recipe.format} format has not; give --format conll", block.name, 1)


def _first(strings: Strings, count: int) -> list[str]:
    return unpack(take(strings, slice(count)))


def is_prose(rows: Rows) -> bool:
    """Whether the first lines read as running text: several words each, many in lower case, and punctuated."""
    data, starts, ends = take(rows.lines, slice(20))
    lines = [data[start:end][:400].tobytes().decode(errors="ignore").split() for start, end in zip(starts, ends)]
    words = [word for line in lines for word in line]
    lower = sum(word.strip(".,;:!?\"'()").isalpha() and word.islower() for word in words)
    others = [word for line in lines for word in line[1:] if "=" not in word and word != line[0].lower()]
    punctuated = any(word[-1] in ".,!?" for word in others)  # Not just in a token's lemma, or in a named feature.
    return len(words) >= 3 * len(lines) and lower >= 0.3 * len(words) and punctuated


def _are_spans(names: Sequence[str]) -> bool:
    return all(map(SPAN_LABEL.fullmatch, names)) and any(name != "O" for name in names)


def _label_first(name: str) -> InputError:
    return InputError(
        "the label seems to come first on each line, not last; give --format crfsuite, or --label-column 0", name
    )


def check_layout(rows: Rows, recipe: Recipe, features: Alphabet) -> None:
    """Refuse a file whose first lines are laid out in another way than the recipe says."""
    count = min(len(rows), 50)
    if count < 3 or recipe.format not in ("mallet", "conll") or recipe.mallet_splitting:
        return
    lines, words = [line.split() for line in _first(rows.lines, count)], _first(rows.words, count)
    if min(map(len, lines)) < 2:
        return
    if all(fields[0][0] == fields[-1][0] == fields[-1][-1] == '"' != fields[-1] for fields in lines):
        raise InputError("its columns are in quotes; save it again without quoting", rows.name)
    places = np.arange(count) - rows.sequence_starts[rows.sequences[:count]] + 1
    numbered = count > 5 and len(lines[0]) > 2 and words == [str(place) for place in places]
    if recipe.format == "conll" and (numbered or (recipe.token_column and _are_spans(words))):
        raise InputError(
            f"column {recipe.token_column} holds {'numbers' if numbered else 'labels'}, not tokens; give"
            " --token-column and --label-column, counted from 0",
            rows.name,
        )
    if recipe.fewest_columns:
        _check_like_training(lines, rows.name, recipe, features)


def _check_like_training(lines: list[list[str]], name: str, recipe: Recipe, features: Alphabet) -> None:
    firsts, widths = [fields[0] for fields in lines], {len(fields) for fields in lines}
    spans_last = [bool(SPAN_LABEL.fullmatch(fields[-1])) for fields in lines]
    spans_first = recipe.label_column < 0 and _are_spans(firsts) and not any(spans_last)
    if spans_first and (features.find(pack([first for first in firsts if first != "O"])) < 0).all():
        raise _label_first(name)
    narrow = len(widths) == 1 and max(widths) <= min(recipe.fewest_columns - 3, 4)
    if recipe.format == "mallet" and recipe.fields_are_features and narrow and all(spans_last):
        raise InputError(
            f"has {max(widths)} columns, but the model was trained on lines of {recipe.fewest_columns} fields or"
            " more; give it the same features, or train with --format conll --features ner",
            name,
        )
    wide = min(widths) > recipe.most_columns
    if recipe.format == "conll" and wide and all("=" in "".join(fields[1:]) for fields in lines):
        raise InputError("holds features, but the model reads columns; give those, or --format mallet", name)


def doubt(rows: Rows, recipe: Recipe, n_made: int, n_known: int) -> InputError | None:
    """Why the labels of a file's first rows may mean nothing, given how many of their features the model knows."""
    widths = rows.widths[:20]
    in_columns = len(widths) > 4 and widths.min() == widths.max()
    familiar = recipe.fields_are_features and n_known >= 0.8 * n_made and widths.max(initial=0) <= recipe.most_columns
    if not (recipe.prose or recipe.count_repeats or in_columns or familiar) and is_prose(rows):
        return InputError("looks like prose, but each line is read as one token; use 'crftag ner' for text", rows.name)
    if n_made >= 4 and n_known < 0.1 * n_made:
        return InputError(
            f"the model knows {n_known:,} of the first {n_made:,} features; check that they are made as in training",
            rows.name,
        )
    return None


def _seem_open_ended(names: Sequence[str], counts: Sequence[int]) -> bool:
    """Whether new labels keep coming, as words and features do. Numbered and upper-case names count as labels."""
    families: dict[str, int] = {}
    for name, count in zip(names, counts):
        if name != name.upper() or not name.isascii() or "=" in name:
            family = re.sub(r"^[BIESLU]-.*|\d+", "", name)
            families[family] = families.get(family, 0) + count
    once, n_tokens = sum(count == 1 for count in families.values()), sum(counts)
    if once >= 5 and 2 * once > n_tokens and all("=" in name for name in names):
        return True
    return (once >= 25 and 10 * once > n_tokens) or len(families) > limits.LABELS


def _named_alike(names: Sequence[str]) -> bool:
    """Whether the names are in one style, as a set of labels is. The words of a text mix cases and punctuation."""
    plain = [name for name in names if name != "O"]
    return all(re.fullmatch(r"[^\W\d][\w:/-]*", name) for name in plain) and len({n[0].isupper() for n in plain}) == 1


def check_labels(corpus: Corpus, recipe: Recipe, words: Sequence[str], widest: int) -> None:
    """Refuse labels that are not labels. `words` are the first tokens, and `widest` the most fields that any has."""
    if recipe.mallet_splitting:
        return
    names, name, n_tokens = corpus.label_names, ", ".join(corpus.file_names), len(corpus.labels)
    if not widest:
        raise InputError("the label column is missing; put a space or tab and a label after each token", name)
    if recipe.format == "conllu" and names == ("_",):
        raise InputError(f"the label column, {recipe.label_column}, is empty; give another --label-column", name)
    if recipe.format != "crfsuite" and recipe.label_column >= 0:
        return
    open_ended = _seem_open_ended(names, np.bincount(corpus.labels).tolist())
    if recipe.prose and len(names) > 0.8 * n_tokens and any(re.search(r"\w[.!?]$", n) for n in names):
        raise InputError("is prose with no label column; put one token and its label on each line", name)
    if open_ended and not _are_spans(words) and _named_alike(names) and len(names) <= min(_RARE_LABELS, 0.8 * n_tokens):
        warn(InputError(f"has {len(names):,} labels in {n_tokens:,} lines; check that each line has its label", name))
        return
    n_first, n_last = len(set(words)), len(set(corpus.labels[: len(words)].tolist()))
    first_fits = (_are_spans(words) and n_last >= n_first) or (open_ended and 1 < n_first < n_last / 2)
    if first_fits and recipe.format != "crfsuite" and not _are_spans(names):
        raise _label_first(name)
    if open_ended:
        where = "first" if recipe.format == "crfsuite" else "last"
        raise InputError(
            f"the label column seems to be missing: the {where} field has {len(names):,} values in"
            f" {n_tokens:,} lines, such as {quote(names[-1])}; put a label {where} on each line, or check"
            " --format",
            name,
        )


def warn_of_rare_labels(corpus: Corpus) -> None:
    """A line that has lost its label makes a label of its last feature."""
    counts = np.bincount(corpus.labels)
    if _seem_open_ended(corpus.label_names, counts.tolist()):  # Then one rare label is no news.
        return
    once = np.flatnonzero(counts == 1).tolist()
    once = [label for label in once if "|" not in corpus.label_names[label] and corpus.label_names[label] != "?"]
    if once and len(corpus.labels) >= 4 * len(corpus.label_names):
        token = (corpus.labels == once[0]).argmax()
        others = f" (as do {len(once) - 1:,} more)" * (len(once) > 1)
        name = quote(corpus.label_names[once[0]])
        warn(corpus.error(f"the label {name} occurs only once{others}; check that this line has its label", token))
