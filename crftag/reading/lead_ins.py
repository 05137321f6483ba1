"""Give each block of a file its lead-in."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from crftag.base.errors import InputError
from crftag.formats.blocks import Block
from crftag.formats.lead_in import lead_in_after
from crftag.formats.parsing import parse
from crftag.formats.rows import Rows
from crftag.kernels.text.scan import count_lines, last_break

_LINES_PER_TOKEN = 1.25  # At the first try, which allows for blank lines and some comments.


def _last_rows(block: Block, n_tokens: int) -> Rows:
    """The rows of the block's end, with more than `n_tokens`, or else all of them with their own lead-in."""
    n_lines = count_lines(block.data, block.size)
    size = int(block.size * _LINES_PER_TOKEN * n_tokens / max(n_lines, 1)) + 1
    ends_at_blank_lines = block.layout.rules.regroup is None
    while ends_at_blank_lines and size < block.size and (start := last_break(block.data, 0, block.size - size)):
        end = block.holding(block.data[start : block.size].tobytes())
        rows = parse(end._replace(first_line=block.first_line + n_lines - count_lines(end.data, end.size)))
        if len(rows) > n_tokens:
            return replace(rows, lead_in=None)
        size *= 2
    return parse(block)


def with_lead_ins(blocks: Iterable[Block], n_tokens: int) -> Iterator[Block]:
    """One file's blocks, each with the whole sequences among the `n_tokens` before it."""
    last = None
    for block in blocks:
        lead_in = None
        if last is not None:
            with suppress(InputError):  # Whoever parses that block reports it, in its turn.
                lead_in = lead_in_after(_last_rows(last, n_tokens), n_tokens)
        last = block._replace(lead_in=lead_in)
        yield last
