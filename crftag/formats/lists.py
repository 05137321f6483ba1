"""Sequences that a program holds as lists.

A token is a word, a list of features or columns, or a dict as python-crfsuite takes it: `{"w": "Paris"}` is the feature
`w:Paris`, a number or bool is its key's value, and nested dicts and lists are prefixed with their key.
"""

import marshal
import re
from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, compress
from typing import Any, NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, quote
from crftag.containers.strings import buffer, pack
from crftag.formats.layout import NO_COLUMN, Layout
from crftag.formats.rows import NO_STRINGS, Rows
from crftag.kernels.arrays import Flags, Floats, Longs
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.marshalled import NO_ROOM, VERSION, is_readable, read_tokens

Token = str | Iterable[str] | Mapping[str, Any]
NAME = "<lists>"

_BATCH_TOKENS = 4096  # Enough to hide the cost of a call, and few enough to share among threads.
_GROWTH = 4  # Marshalled bytes name a repeated string only once, so the text may be several times as long.


def _text(item: Any) -> str:
    if isinstance(item, (str, bytes)):
        return item if isinstance(item, str) else item.decode(errors="replace")
    raise InputError(f"a word, feature name or label must be a string, not {quote(repr(item))}")


def _labels(labels: list[Any], layout: Layout) -> Strings:
    texts = list(chain.from_iterable(labels))
    if set(map(type, texts)) - {str}:
        texts = list(map(_text, texts))
    if re.search("[\r\n]", "".join(texts)):
        raise InputError("a label holds a line break; strip it")
    if not all(texts) and layout.format != "crfsuite":  # CRFsuite takes an empty label, so its stand-ins must.
        raise InputError("a label is empty; give each token one, such as O outside the entities")
    return pack(texts)


def named_values(item: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """A token's features, each with its value."""
    if isinstance(item, (str, bytes)):
        yield prefix + _text(item), 1.0
    elif isinstance(item, Mapping):
        for key, value in item.items():
            yield from named_values(value, f"{prefix}{_text(key)}:")
    elif isinstance(item, Iterable):
        yield from ((prefix + _text(name), 1.0) for name in item)
    elif prefix and hasattr(item, "__float__"):
        yield prefix[:-1], float(item)
    else:
        what = f"the feature {quote(prefix[:-1])} must be a string, number," if prefix else "a token must be a string,"
        raise InputError(f"{what} list or dict, not {quote(repr(item))}")


def _starts(runs: Sequence[Any]) -> Longs:
    return np.array([0, *accumulate(map(len, runs))], np.int64)


def marshalled(tokens: list[Any]) -> bytes | None:
    """The tokens as `kernels.marshalled` reads them, unless they hold objects of other than the built-in types."""
    if not is_readable():
        return None
    try:
        return marshal.dumps(tokens, VERSION)
    except ValueError:
        return None


class _Fields(NamedTuple):
    names: Strings
    token_starts: Longs
    values: Floats | None  # None if all are 1.


def _flat_fields(tokens: list[Any]) -> _Fields | None:
    """`_fields` in a tenth of the time, if the tokens have the usual shapes."""
    if (given := marshalled(tokens)) is None:
        return None
    data = buffer(given)
    shared, offsets = np.empty((2, len(data)), np.uint32)
    values = np.empty(len(data), np.float32)
    starts = np.empty(len(tokens) + 1, np.int64)
    room = len(data)
    n_valued = NO_ROOM
    while n_valued == NO_ROOM and (room := _GROWTH * room) < limits.FEATURE_BYTES:
        text = np.empty(room, np.uint8)
        n_valued = read_tokens(data, shared, text, offsets, values, starts)
    if n_valued < 0:
        return None
    count = int(starts[-1])
    names = Strings(text, offsets[:count], offsets[1 : count + 1])
    return _Fields(names, starts, values[:count].copy() if n_valued else None)


def _fields(tokens: list[Any]) -> _Fields:
    pairs = [list(named_values(token)) for token in tokens]
    flat = list(chain.from_iterable(pairs))
    values = np.frombuffer(array("f", [value for _, value in flat]), np.float32)
    return _Fields(pack([name for name, _ in flat]), _starts(pairs), None if (values == 1).all() else values)


def as_lists(sequences: Iterable[Any], what: str) -> list[Any]:
    """The sequences, each with a length. A string is refused, since it would be read a character at a time."""
    if isinstance(sequences, Iterable) and not isinstance(sequences, (str, Mapping)):
        listed = list(sequences)
        if all(type(s) is list or (isinstance(s, Iterable) and not isinstance(s, (str, Mapping))) for s in listed):
            return [sequence if type(sequence) is list else list(sequence) for sequence in listed]
    raise InputError(f"a sequence must be a list of {what}; for raw text, use Tagger.entities")


def _starts_document(documents: list[Any]) -> Flags:
    return np.array([number == 0 or name != documents[number - 1] for number, name in enumerate(documents)], bool)


def _check_widths(token_starts: Longs, layout: Layout) -> None:
    """Where the word is not a token's first field, only a whole row or a bare word shows which field it is."""
    n_columns = layout.rules.n_columns or len(layout.header)
    place = layout.field_of(layout.token_column)
    if not (n_columns and place):
        return
    n_fields = n_columns - (1 if layout.sequence_column == NO_COLUMN else 2)
    widths = np.diff(token_starts)
    if ((widths > 1) & (widths < n_fields)).any():
        raise InputError(f"a token must be a word, or its {n_fields} columns with the word at index {place}")


def rows_of(
    sequences: list[Any],
    layout: Layout,
    labels: list[Any] | None = None,
    first: int = 0,
    documents: list[Any] | None = None,
) -> Rows:
    """The rows of `as_lists` sequences. In messages, line n is sequence n, from `first` + 1.

    Neighbours with equal `documents`, of which none may be empty, are one document. By default each is its own.
    """
    sequence_starts = _starts(sequences)
    tokens = list(chain.from_iterable(sequences))
    fields, token_starts, values = _flat_fields(tokens) or _fields(tokens)
    numbers = np.arange(first + 1, first + len(sequences) + 1)
    if values is not None and not np.abs(values).max(initial=0) <= limits.VALUE:
        raise InputError(f"a feature's value is not a number within {limits.VALUE:g} of zero; scale it or leave it out")
    _check_widths(token_starts, layout)
    return Rows(
        name=NAME,
        layout=layout,
        fields=fields,
        token_starts=token_starts,
        sequence_starts=sequence_starts,
        labels=NO_STRINGS if labels is None else _labels(labels, layout),
        line_numbers=numbers.repeat(np.diff(sequence_starts)),
        document_lines=numbers if documents is None else numbers[_starts_document(documents)],
        values=values,
    )


def batches(sequences: list[Any], documents: list[Any] | None = None) -> list[slice]:
    """Runs of sequences of about equal size, which hold whole documents."""
    cuts = [0]
    size = 0
    for number, sequence in enumerate(sequences):
        if size >= _BATCH_TOKENS and (documents is None or documents[number] != documents[number - 1]):
            cuts.append(number)
            size = 0
        size += len(sequence)
    return list(map(slice, cuts, [*cuts[1:], len(sequences)]))


def _document_names(documents: Iterable[Any], n_sequences: int) -> list[Any]:
    names = list(documents) if isinstance(documents, Iterable) and not isinstance(documents, str) else []
    if len(names) != n_sequences or not all(isinstance(name, Hashable) for name in names):
        raise InputError(f"`documents` must have a number or name for each of the {n_sequences:,} sequences")
    return names


def check_labels_match(sequences: list[Any], labels: list[Any]) -> None:
    """Refuse labels that are not one for each token."""
    if len(sequences) != len(labels):
        raise InputError(
            f"there are {len(sequences):,} sequences and {len(labels):,} lists of labels; give one for each"
        )
    for number, (tokens, path) in enumerate(zip(sequences, labels)):
        if len(tokens) != len(path):
            raise InputError(f"sequence {number} has {len(tokens)} tokens and {len(path)} labels; give one for each")


def labelled_rows(
    sequences: Iterable[Any], labels: Iterable[Any], layout: Layout, documents: Iterable[Any] | None = None
) -> Iterator[Rows]:
    """The rows of labelled sequences, a batch at a time. Empty sequences are left out."""
    sequences = as_lists(sequences, "tokens")
    labels = as_lists(labels, "labels")
    check_labels_match(sequences, labels)
    names = None if documents is None else _document_names(documents, len(sequences))
    for batch in batches(sequences, names):
        filled = list(filter(None, sequences[batch]))
        their_names = None if names is None else list(compress(names[batch], sequences[batch]))
        yield rows_of(filled, layout, list(filter(None, labels[batch])), batch.start, their_names)
