"""Files as CRF++ and Wapiti read them: any bytes, cut at white space, with no header and nothing guessed."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from crftag.base.errors import InputError, warn
from crftag.containers.raw_bytes import as_text, is_utf8, texts_of
from crftag.formats.blocks import BLOCK, Block, read_blocks
from crftag.formats.rows import Rows, cut_lines, first_of
from crftag.kernels.text.scan import RUNS

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class _RawBlock(Block):
    def check_text(self) -> None:
        """Any encoding serves in which a space and a line end are as in ASCII."""
        start = self.data[: min(self.size, 4)].tobytes()
        if self.first_line == 1 and (b"\0" in start or start.startswith(_UTF16_MARKS)):
            raise InputError("is UTF-16 or binary; save it as UTF-8", self.name, 1)


def read_lines(path: str) -> list[str]:
    """The lines of a template."""
    blocks = [_RawBlock(*block) for block in read_blocks(path)]
    for block in blocks:
        block.check_text()
    data = b"".join(block.to_bytes() for block in blocks).removeprefix(codecs.BOM_UTF8)
    return list(map(as_text, data.splitlines()))


class Reading(NamedTuple):
    """How a tool reads its data."""

    labelled: bool = False  # The last field is set apart as the label.
    indent_breaks: bool = False  # A line that starts with a space or tab is as a blank one.
    expect_utf8: bool = False  # Other bytes get a warning.
    block_size: int = BLOCK

    def rows(self, paths: Iterable[str]) -> Iterator[Rows]:
        """The rows of each block that has any. Each kind of warning is given once for a file."""
        for path in paths:
            expect_utf8 = self.expect_utf8
            has_dropped = False
            for block in read_blocks(path, block_size=self.block_size):
                if expect_utf8 and not is_utf8(block.to_bytes()):
                    warn(InputError("is not UTF-8, as the model is, so some words will be unknown", block.name))
                    expect_utf8 = False
                rows = cut_lines(_RawBlock(*block), RUNS)
                indented = rows.field(0).starts > rows.lines.starts
                if self.indent_breaks and (token := first_of(indented)) is not None:
                    if not has_dropped:
                        warn(rows.error("as in CRF++, each indented line is left out and ends its sequence", token))
                    has_dropped = True
                    rows = rows.break_before(indented).keep_rows(~indented)
                if len(rows):
                    yield _with_labels(rows) if self.labelled else rows


def _with_labels(rows: Rows) -> Rows:
    return replace(rows, labels=texts_of(rows.field(-1))).drop_fields(rows.token_starts[1:] - 1)


def for_features(rows: Rows, fields_are_features: bool) -> Rows:
    """The rows as a model's recipe takes them. A template's features are made text once they are whole."""
    if fields_are_features:
        return replace(rows, fields=texts_of(rows.fields))
    if (token := first_of(rows.widths == 0)) is not None:
        raise rows.error("has one field, which is read as its label; give each line its columns and a label", token)
    return rows
