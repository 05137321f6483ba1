"""Write tokens out again: as they were read with columns added, or as a Mallet file."""

from codecs import BOM_UTF8
from collections.abc import Sequence

import numpy as np

from crftag.containers.strings import interleave, pack, take
from crftag.formats.rows import Rows, holding
from crftag.kernels.arrays import Bytes, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings, place
from crftag.kernels.text.scan import LF, SPACE, trim

_SEPARATORS = pack([" ", "\t"])


def with_columns(rows: Rows, columns: Sequence[Strings], fill: bool = False, tabs: bool = False) -> Bytes:
    """The text of the rows' block with columns added to each token's line, and a blank line after the last.

    With `fill`, the first of them takes the place of the rows' labels instead. The separator is the line's own.
    """
    assert rows.block is not None
    data, size = rows.block.data, rows.block.size
    lines = Strings(data, rows.lines.starts.copy(), rows.lines.ends.copy())
    trim(lines)
    start = len(BOM_UTF8) * (data[: len(BOM_UTF8)].tobytes() == BOM_UTF8)
    resumes = np.concatenate([[start], lines.ends]).astype(np.uint32)
    pieces = [Strings(data, resumes[:-1], lines.ends)]
    if fill:
        pieces = [
            Strings(data, resumes[:-1], rows.labels.starts),
            columns[0],
            Strings(data, rows.labels.ends, lines.ends),
        ]
    separators = take(_SEPARATORS, (holding(rows.lines, "\t") | tabs).view(np.uint8))
    for column in columns[fill:]:
        pieces += [separators, column]
    rest = data[resumes[-1] : size]
    ending = rest.tobytes().lstrip(b" \t")
    unfinished = len(rows) and ending in (b"\n", b"\r\n", b"\r")
    return np.concatenate([interleave(pieces), rest, np.frombuffer(ending if unfinished else b"", np.uint8)])


def mallet_lines(tokens: Tokens, features: Strings, labels: Strings) -> Bytes:
    """A line for each token: its features, then its label if there are any. `_` stands for a space, or for nothing."""
    names, widths = take(features, tokens.ids), np.diff(tokens.token_starts)
    label_sizes = (labels.ends - labels.starts + 1) if len(labels.starts) else (widths == 0) * 2
    tails = label_sizes.astype(np.int64)
    tails[tokens.sequence_starts[1:] - 1] += 1
    name_places, tail_places = offsets_of(np.maximum(names.ends - names.starts, 1) + 1), offsets_of(tails)
    label_places = name_places[tokens.token_starts[1:]] + tail_places[:-1]
    positions = name_places[:-1] + tail_places[:-1].repeat(widths)
    out = np.zeros(name_places[-1] + tail_places[-1], np.uint8)
    gaps, line_ends = positions + np.diff(name_places) - 1, label_places + label_sizes - 1
    place(names, positions, out)
    if len(labels.starts):
        place(labels, label_places, out)
    out[out <= SPACE] = ord("_")
    out[gaps] = SPACE
    out[line_ends] = out[line_ends[tokens.sequence_starts[1:] - 1] + 1] = LF
    return out
