"""Judge the labels of a whole corpus. Labels that cannot be meant as labels are refused; odd ones are named."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, quote, warn
from crftag.containers.corpus import UNKNOWN, Corpus
from crftag.containers.spans import Scheme
from crftag.features.recipe import Recipe
from crftag.formats.table import LAST
from crftag.reading.checks import are_spans, label_first

# New labels keep coming if this many occur only once, and they are this share of the tokens. In text the share is
# 0.1 to 0.5; with the 472 tags of the Brown corpus it is under 0.05 from 500 tokens on.
_MANY_SINGLETONS = 25
_SINGLETON_SHARE = 0.1
_FEW_SINGLETONS = 5  # Enough, if they are most of the tokens and are spelt as features are.
_TOKENS_PER_LABEL = 4  # With fewer, as in a toy example, a label that occurs once is no news.
LEAST_SHARED = 0.1
"""The share of tokens whose label a model must know, for their column to hold labels at all."""
_LINES_NAMED = 5


def check_labels(corpus: Corpus, recipe: Recipe, first_words: Sequence[str], vouched_for: bool) -> None:
    """Check training data, given its first tokens. If the label column is `vouched_for`, nothing is refused."""
    counts = np.bincount(corpus.labels, minlength=len(corpus.label_names))
    name = ", ".join(corpus.file_names)
    layout = recipe.layout
    if layout.label_key and corpus.label_names == (recipe.default_label,):
        raise InputError(f"no token has a label under the key {layout.label_key!r}; give another `label_key`", name)
    if layout.rules.n_columns and corpus.label_names == ("_",):
        raise InputError(f"the label column, {layout.label_column}, is empty; give another `label_column`", name)
    open_ended = _keep_coming(dict(zip(corpus.label_names, counts.tolist())))
    if not (vouched_for or layout.mallet_splitting):
        _refuse_other_fields(corpus, recipe, first_words, open_ended)
    if open_ended:
        if not vouched_for:
            cause = f"has {len(counts):,} labels in {len(corpus.labels):,} lines"
            warn(InputError(f"{cause}; check that each line has its label", name))
    elif layout.label_column == LAST and are_spans(first_words) and not (vouched_for or are_spans(corpus.label_names)):
        warn(InputError("has span labels first on each line, but the last field is the label; if that is wrong, give"
                        ' `label_column=0`', name))  # fmt: skip
    else:
        # Mallet has no schemes.
        breaches = None if layout.mallet_splitting else _breaches(corpus, recipe.default_label)
        if doubt := breaches or _singletons(corpus, counts.tolist()):
            warn(doubt)


def _keep_coming(counts: dict[str, int]) -> bool:
    """Whether new labels keep coming, as words and features do. Span, numbered and upper-case names are labels."""
    families: Counter[str] = Counter()
    for name, count in counts.items():
        if name != name.upper() or not name.isascii() or "=" in name:
            families[re.sub(r"^[BIESLU]-.*|\d+", "", name)] += count
    n_singletons = sum(count == 1 for count in families.values())
    n_tokens = sum(counts.values())
    if n_singletons >= _FEW_SINGLETONS and 2 * n_singletons > n_tokens and all("=" in name for name in counts):
        return True
    many = n_singletons >= _MANY_SINGLETONS and n_singletons > _SINGLETON_SHARE * n_tokens
    return many or len(families) > limits.LABELS


def _refuse_other_fields(corpus: Corpus, recipe: Recipe, first_words: Sequence[str], open_ended: bool) -> None:
    """Refuse a label column that holds the words of a text, or features."""
    names = corpus.label_names
    file_name = ", ".join(corpus.file_names)
    vouch = "or give `labelled=True` if these are the labels"
    ends_sentences = any(re.search(r"\w[.!?]$", name) for name in names)
    if recipe.seen.prose and ends_sentences and 2 * len(names) > len(corpus.labels):
        cause = "is prose with no label column"
        raise InputError(f"{cause}; put one token and its label on each line, {vouch}", file_name)
    if not open_ended:
        return
    is_last = recipe.layout.label_column == LAST
    is_text = not {",", "."}.isdisjoint(names) or len(names) > limits.LABELS
    if not (is_text or all("=" in name for name in names) or (is_last and are_spans(first_words))):
        return
    n_first = len(set(first_words))
    n_last = len(np.unique(corpus.labels[: len(first_words)]))
    if is_last and (are_spans(first_words) or 1 < n_first < n_last / 2):
        error = label_first(file_name)
        raise InputError(f"{error.message}, {vouch}", file_name)
    where = "last" if is_last else "first"
    raise InputError(
        f"the label column seems to be missing: the {where} field has {len(names):,} values in"
        f" {len(corpus.labels):,} lines, such as {quote(names[-1])}; put a label {where} on each line, check `format`,"
        f" {vouch}",
        file_name,
    )


def _is_partial(label: str) -> bool:
    return label in ("?", UNKNOWN) or "|" in label


def _breaches(corpus: Corpus, outside: str) -> InputError | None:
    """The lines whose labels break the scheme of the rest, as a slip in editing does."""
    whole = [name for name in corpus.label_names if not _is_partial(name)]
    scheme = Scheme(whole, outside)
    if not scheme.has_roles:
        return None
    numbers = np.array([whole.index(name) if name in whole else -1 for name in corpus.label_names], np.int32)
    tokens = scheme.breaches(numbers[corpus.labels], corpus.tokens.sequence_starts)
    if not len(tokens):
        return None
    first = tokens[0]
    cause = f"{quote(corpus.label_names[corpus.labels[first]])} does not fit the labels beside it"
    if len(tokens) > 1:
        same_file = tokens[corpus.files[tokens] == corpus.files[first]]
        shown = [str(line) for line in corpus.lines[same_file[1:_LINES_NAMED]]]
        n_others = len(tokens) - 1 - len(shown)
        others = [*(f"line {line}" for line in shown), *([f"{n_others:,} more"] if n_others else [])]
        cause += f", nor do those on {', '.join(others)}"
    return corpus.error(f"{cause}; correct the data, since the model learns from it", first)


def _singletons(corpus: Corpus, counts: list[int]) -> InputError | None:
    """A line that has lost its label makes a label of its last feature, and so does a header."""
    names = corpus.label_names
    once = [label for label, count in enumerate(counts) if count == 1 and not _is_partial(names[label])]
    if not once or len(corpus.labels) < _TOKENS_PER_LABEL * len(names):
        return None
    token = int((corpus.labels == once[0]).argmax())
    others = f" (as do {len(once) - 1:,} more)" if len(once) > 1 else ""
    remedy = "check that this line has its label"
    if corpus.lines[token] == 1:
        remedy += ", and if it is a header, give `label_column` that name"
    return corpus.error(f"the label {quote(names[once[0]])} occurs only once{others}; {remedy}", token)


def check_held_out(corpus: Corpus, trained_labels: Collection[str]) -> None:
    """Refuse held-out data whose label column holds something else."""
    shared = np.array([name in trained_labels for name in corpus.label_names])[corpus.labels]
    if shared.mean() < LEAST_SHARED:
        token = int(shared.argmin())
        example = quote(corpus.label_names[corpus.labels[token]])
        cause = f"hardly any label is one of the training data's ({example} is not)"
        raise corpus.error(f"{cause}; `dev` needs the label column, laid out as in training", token)
