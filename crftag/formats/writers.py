"""Write tokens out again: as they were read with fields added, or as a Mallet file."""

from codecs import BOM_UTF8
from collections.abc import Mapping

import numpy as np

from crftag.containers.printing import text_of
from crftag.containers.strings import pack, take
from crftag.formats.rows import Rows, holding
from crftag.kernels.arrays import Bytes, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings, place
from crftag.kernels.text.scan import LF, SPACE, trim

_SEPARATORS = pack([" ", "\t"])
_LINE_ENDS = (b"\n", b"\r\n", b"\r")


def append_fields(
    rows: Rows,
    added: Mapping[str, Strings],
    replacing: tuple[Strings, Strings] | None = None,
    separator: str | None = None,
) -> Bytes:
    """The text of the rows' block with fields added to each token's line, and a blank line after the last.

    By default the separator is a tab in a line that has one, and else a space. `replacing` is a field of each row,
    as it lies in the block, and its new text.
    """
    assert rows.block is not None
    data = rows.block.data
    lines = Strings(data, rows.lines.starts.copy(), rows.lines.ends.copy())
    trim(lines)
    start = len(BOM_UTF8) if data[: len(BOM_UTF8)].tobytes() == BOM_UTF8 else 0
    resumes = np.concatenate([[start], lines.ends]).astype(np.uint32)  # Where the text goes on after each addition.
    pieces: list[Strings | str] = [Strings(data, resumes[:-1], lines.ends)]
    if replacing:
        old, new = replacing
        pieces = [Strings(data, resumes[:-1], old.starts), new, Strings(data, old.ends, lines.ends)]
    separators = separator or take(_SEPARATORS, holding(rows.lines, "\t").view(np.uint8))
    for fields in added.values():
        pieces += [separators, fields]
    rest = data[resumes[-1] : rows.block.size].tobytes()
    if len(rows) and (ending := rest.lstrip(b" \t")) in _LINE_ENDS:
        rest += ending
    text = np.concatenate([text_of(*pieces), np.frombuffer(rest, np.uint8)])
    return _with_names(text, rows, list(added)) if rows.layout.header_line else text


def _with_names(text: Bytes, rows: Rows, names: list[str]) -> Bytes:
    """Output whose header lines name the added fields too."""
    header = " ".join(rows.layout.header).encode().split()
    separator = rows.layout.separator.encode() or b" "
    lines = text.tobytes().splitlines(keepends=True)
    for number, line in enumerate(lines):
        typed = line.rstrip()
        if typed.split() == header:
            lines[number] = separator.join([typed, *(name.encode() for name in names)]) + line[len(typed) :]
    return np.frombuffer(b"".join(lines), np.uint8)


def mallet_lines(tokens: Tokens, features: Strings, labels: Strings) -> Bytes:
    """A line for each token: its features, then its label if there are any. `_` stands for a space, or for nothing."""
    names = take(features, tokens.ids)
    widths = np.diff(tokens.token_starts)
    last_tokens = tokens.sequence_starts[1:] - 1

    # A line is its names, each with a space, then a tail: the label, or `_` if there is nothing else, and line ends.
    label_sizes = labels.ends - labels.starts + 1 if len(labels.starts) else np.where(widths == 0, 2, 0)
    tail_sizes = label_sizes.astype(np.int64)
    tail_sizes[last_tokens] += 1
    names_before = offsets_of(np.maximum(names.ends - names.starts, 1) + 1)
    tails_before = offsets_of(tail_sizes)
    name_places = names_before[:-1] + tails_before[:-1].repeat(widths)
    label_places = names_before[tokens.token_starts[1:]] + tails_before[:-1]
    spaces = name_places + np.diff(names_before) - 1
    line_ends = label_places + label_sizes - 1

    out = np.zeros(names_before[-1] + tails_before[-1], np.uint8)
    place(names, name_places, out)
    if len(labels.starts):
        place(labels, label_places, out)
    out[out <= SPACE] = ord("_")
    out[spaces] = SPACE
    out[line_ends] = LF
    out[line_ends[last_tokens] + 1] = LF
    return out
