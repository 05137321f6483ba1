"""Files as blocks that carry their layout, which is settled once for each file from its first lines."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from itertools import chain

from crftag.base.errors import InputError, OptionError, warn
from crftag.base.files import StrPath
from crftag.containers.strings import unpack
from crftag.features.recipe import Recipe
from crftag.formats.blocks import BLOCK, Block, read_blocks
from crftag.formats.layout import Layout, LayoutOptions
from crftag.formats.parsing import parse, without_header
from crftag.formats.rows import Rows
from crftag.formats.table import LAST
from crftag.reading import checks
from crftag.reading.label_column import Known, discarding_labels, has_labels
from crftag.reading.lead_ins import with_lead_ins

HEAD = 1 << 15
"""The bytes at the start of a file that settle its layout: hundreds of lines, yet a millisecond's work."""


class Labels(Enum):
    """What a job needs of the label column."""

    REQUIRED = auto()
    IF_PRESENT = auto()
    UNWANTED = auto()
    GOLD_AND_PREDICTED = auto()  # A tagger's output, from whose rows the caller takes the last fields.


class Reader:
    """Reads files for a recipe, on one thread. `formats.parsing.parse` then turns each block into rows, on any.

    With `known`, the input is a model's, and is also judged by what that knows. A reader that is `prompt` settles
    the layout of a pipe by what has arrived, so that the writer gets its answer.
    """

    def __init__(
        self,
        recipe: Recipe,
        options: LayoutOptions,
        encoding: str = "utf-8",
        known: Known | None = None,
        prompt: bool = False,
    ) -> None:
        self._recipe = recipe
        self._options = options
        self._encoding = encoding
        self._known = known
        self._prompt = prompt
        self._trained = recipe.layout
        self._warned = False
        options.applied_to(recipe.layout)  # Refuses bad options before any file is opened.

    def blocks(self, paths: Iterable[StrPath], labels: Labels, block_size: int = BLOCK) -> Iterator[Block]:
        """Each file in turn, as whole sequences."""
        if labels is Labels.REQUIRED and self._options.labelled is False:
            raise OptionError("this needs the labels; leave out `labelled=False`")
        for path in paths:
            blocks = self._file(path, labels, block_size)
            n_tokens = self._recipe.lead_in_tokens
            yield from with_lead_ins(blocks, n_tokens) if n_tokens else blocks

    def layout_of_lists(self) -> Layout:
        """The layout of sequences that a program holds, whose tokens are rows without the label."""
        options = self._options
        if options.named_columns or options.sequence_column is not None or options.label_key:
            raise OptionError("lists have no header, sequence column or label key; give only the columns' numbers")
        return options.applied_to(self._trained)

    def _file(self, path: StrPath, labels: Labels, block_size: int) -> Iterator[Block]:
        expected = replace(
            self._options.applied_to(self._trained),
            labelled=labels is Labels.REQUIRED,
            holds_predictions=labels is Labels.GOLD_AND_PREDICTED,
            missing_label=self._recipe.default_label,
        )
        regroup = expected.rules.regroup
        # Each block pays for its distinct words' vectors and for its lead-in, so fewer blocks are quicker.
        long = bool(self._recipe.vector_rules or self._recipe.context_window)
        blocks = read_blocks(path, self._encoding, block_size, at_any_line=regroup is not None, long=long)
        while opening := self._opening(blocks):
            whole = opening[0].holding(b"".join(block.to_bytes() for block in opening))._replace(layout=expected)
            layout, has_tokens = self._settle(_head_of(whole), labels)
            if not has_tokens:
                layout, has_tokens = self._settle(whole, labels)
            settled = (block._replace(layout=layout) for block in chain(opening, blocks if has_tokens else ()))
            del whole, opening  # They may be one huge sequence.
            yield from regroup(settled) if regroup else settled

    def _opening(self, blocks: Iterator[Block]) -> list[Block]:
        """Enough blocks to hold a head, unless the file ends or a pipe's writer may be waiting."""
        opening = []
        size = 0
        for block in blocks:
            opening.append(block)
            size += block.size
            if size >= HEAD or (block.urgent and self._prompt):
                break
        return opening

    def _settle(self, head: Block, labels: Labels) -> tuple[Layout, bool]:
        """A file's layout, and whether its head has any token to go by."""
        recipe = self._recipe
        lines = checks.first_lines(head)
        checks.check_format(head, lines, self._options)
        rows = self._cut(head, lines, labels)
        if not len(rows):
            return rows.layout, False
        layout = rows.layout
        if layout.rules.has_columns and not layout.rules.n_columns:
            from crftag.formats.headers import with_header  # Here, so that other formats start without it.

            layout = with_header(rows, self._options, self._trained)
            if layout.header:
                rows = without_header(layout.rules.cut(head._replace(layout=layout)))
        if labels is Labels.GOLD_AND_PREDICTED:
            return layout, True
        layout = self._with_labels(replace(rows, layout=layout), labels)
        self._check_rows(head._replace(layout=layout), lines)
        if not recipe.seen.most_columns and self._known is None and self._trained is recipe.layout:
            self._trained = layout.stored()  # Further training files are taken to be like the first.
        return layout, True

    def _cut(self, head: Block, lines: list[str], labels: Labels) -> Rows:
        """The head's token rows, with all their fields."""
        layout = replace(head.layout, labelled=False, n_columns=self._recipe.seen.most_columns)
        if layout.rules.settle:
            layout = layout.rules.settle(head._replace(layout=layout))
        try:
            return layout.rules.cut(head._replace(layout=layout))
        except InputError:
            if labels is Labels.REQUIRED or layout.format != "conll" or not checks.is_prose(lines):
                raise
        layout = replace(layout, format="mallet")  # Prose has no columns. It gets a warning, and labels all the same.
        return layout.rules.cut(head._replace(layout=layout))

    def _with_labels(self, rows: Rows, labels: Labels) -> Layout:
        layout = rows.layout
        recipe = replace(self._recipe, layout=self._trained)
        if labels is Labels.REQUIRED:
            if layout.header and recipe.layout.header and not has_labels(rows, recipe, None):
                name = recipe.layout.name_of(recipe.layout.label_column)
                raise InputError(f"has no label column named {name!r}; add it, or give `label_column`", rows.name)
            return replace(layout, labelled=True)
        present = self._options.labelled
        if present is False:
            return layout
        if present is None and self._known is None and labels is Labels.UNWANTED and layout.label_column == LAST:
            # Without a model, little tells a last label from a last feature. But no built-in set reads span labels.
            present = bool(recipe.feature_set) and checks.are_spans(unpack(rows.field(LAST)))
        if present is None:
            present = has_labels(rows, recipe, self._known)
        if present and labels is Labels.IF_PRESENT:
            return replace(layout, labelled=True)
        if not present and 0 <= layout.label_column < layout.sequence_column:
            raise InputError("lacks the label column, so the others have moved; give the file a header", rows.name)
        return discarding_labels(layout, present, recipe, self._known)

    def _check_rows(self, head: Block, lines: list[str]) -> None:
        rows = parse(head)
        if self._known:
            checks.check_like_training(rows, lines, self._recipe, self._known)
        checks.check_columns(rows, self._recipe, self._options)
        if self._known and not self._warned:
            doubt = checks.doubt_about_input(rows, lines, self._recipe, self._known)
            if doubt:
                self._warned = True
                warn(doubt)


def _head_of(block: Block) -> Block:
    """The whole lines in a block's first HEAD bytes, or all of it if it has none."""
    start = block.data[: min(block.size, HEAD)].tobytes()
    end = max(start.rfind(b"\n"), start.rfind(b"\r")) + 1
    return block.holding(start[:end]) if end else block
