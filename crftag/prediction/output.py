"""What `tag` prints: labels, the input with its labels, or JSON Lines."""

from dataclasses import dataclass

import numpy as np

from crftag.base import limits
from crftag.base.errors import OptionError
from crftag.containers.printing import decimals, joined, json_strings, line_ends, listed, text_of
from crftag.containers.strings import pack, take
from crftag.crf.model import Model
from crftag.formats.blocks import BLOCK, Block
from crftag.formats.parsing import parse
from crftag.formats.rows import Rows, holding
from crftag.kernels.arrays import Bytes, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.prediction.names import DECODINGS, OUTPUTS
from crftag.prediction.pipeline import Pipeline, Prediction

_SMALLEST_BLOCK = 1 << 11
_ITEMS_IN_FULL_BLOCK = 8  # A token may have this many paths and probabilities before blocks must shrink.
_LABELS_PER_ITEM = 16  # The lattice's memory for this many labels is about that of one printed item.


@dataclass(frozen=True)
class TagStyle:
    """What `tag` prints. The fields are its options."""

    output: str = "labels"
    confidence: bool = False
    marginals: bool = False
    n_best: int | None = None
    decode: str = "viterbi"
    pinned: bool = False
    include_input: bool = False

    def __post_init__(self) -> None:
        if self.output not in OUTPUTS:
            raise OptionError(f"`output` must be one of {', '.join(OUTPUTS)}, not {self.output!r}")
        if self.decode not in DECODINGS:
            raise OptionError(f"`decode` must be one of {', '.join(DECODINGS)}, not {self.decode!r}")
        if self.n_best is not None:
            limits.require_n_best(self.n_best)
        if self.decode == "posterior" and (self.n_best or 1) > 1:
            raise OptionError('`n_best` ranks whole paths, and `decode="posterior"` picks single labels; drop one')

    def block_size(self, model: Model) -> int:
        """How much input to read at a time, so that memory stays flat however much is printed for each token."""
        n_labels = len(model.labels)
        n_items = (self.n_best or 1) + n_labels // _LABELS_PER_ITEM
        if self.marginals:
            n_items += n_labels
        return min(BLOCK, max(_SMALLEST_BLOCK, _ITEMS_IN_FULL_BLOCK * BLOCK // n_items))


class BlockTagger:
    """Turns a block of input into its block of output. Threads may share it."""

    def __init__(self, model: Model, style: TagStyle) -> None:
        self._style = style
        self._pipeline = Pipeline(model)
        labels = pack(self._pipeline.labels)
        self._labels = json_strings(labels) if style.output == "jsonl" else labels
        self._print = {"labels": self._lines, "conll": self._annotated, "jsonl": self._json_lines}[style.output]

    def __call__(self, block: Block) -> Bytes:
        style = self._style
        rows = parse(block)
        found = self._pipeline.predict(
            rows,
            n_best=style.n_best or 1,
            probabilities=style.confidence or style.marginals or style.output == "jsonl",
            posterior=style.decode == "posterior",
            pinned=style.pinned,
        )
        return self._print(rows, found)

    def _lines(self, rows: Rows, found: Prediction) -> Bytes:
        parts: list[Strings | str] = [take(self._labels, found.labels)]
        if len(found.paths.labels) > 1:
            parts.append(self._other_paths(rows, found, " ", missing=""))
        for figures in self._figures(found, " ").values():
            parts += [" ", figures]
        if self._style.include_input:
            parts += [" ", rows.lines]
        return text_of(*parts, line_ends(rows.sequence_starts))

    def _annotated(self, rows: Rows, found: Prediction) -> Bytes:
        gap = "\t" if holding(rows.lines, "\t").any() else " "
        added = {"predicted": take(self._labels, found.labels)}
        if len(found.paths.labels) > 1:
            others = self._other_paths(rows, found, gap, missing=gap + "_")
            added["other_paths"] = others._replace(starts=others.starts + np.uint32(len(gap)))
        return rows.layout.rules.annotate(rows, added | self._figures(found, gap))

    def _other_paths(self, rows: Rows, found: Prediction, gap: str, missing: str) -> Strings:
        """Each token's labels in the paths after the best, each after a gap."""
        names = pack([*(gap + label for label in self._pipeline.labels), missing])
        exists = (found.paths.scores[:, 1:] > -np.inf)[rows.sequences]
        labels = np.where(exists, found.paths.labels[1:].T, -1)  # [token, rank - 1]
        return listed(np.arange(len(rows) + 1) * labels.shape[1], "", take(names, labels.ravel()))

    def _figures(self, found: Prediction, gap: str) -> dict[str, Strings]:
        figures = {}
        if self._style.confidence:
            figures["confidence"] = decimals(found.confidences)
        if self._style.marginals:
            figures["marginals"] = self._marginals(found, gap, "=")
        return figures

    def _marginals(self, found: Prediction, separator: str, colon: str) -> Strings:
        n_tokens, n_labels = found.marginals.shape
        data, starts, ends = joined(self._labels, colon)
        keys = Strings(data, np.tile(starts, n_tokens), np.tile(ends, n_tokens))
        return listed(np.arange(n_tokens + 1) * n_labels, separator, keys, decimals(found.marginals))

    def _json_lines(self, rows: Rows, found: Prediction) -> Bytes:
        def array(name: str, *items: Strings | str) -> list[Strings | str]:
            return [f"{name}: [", listed(rows.sequence_starts, ", ", *items), "]"]

        style = self._style
        parts = array('{"tokens"', json_strings(rows.words))
        parts += array(', "labels"', take(self._labels, found.labels))
        parts += [', "probability": ', decimals(found.probabilities[:, 0])]
        parts += array(', "confidences"', decimals(found.confidences))
        if style.marginals:
            parts += array(', "marginals"', "{", self._marginals(found, ", ", ": "), "}")
        if style.n_best:
            parts += [', "paths": [', self._json_paths(rows, found), "]"]
        if style.include_input:
            parts += array(', "input"', json_strings(rows.lines))
        return text_of(*parts, "}\n")

    def _json_paths(self, rows: Rows, found: Prediction) -> Strings:
        labels, scores = found.paths
        exists = scores > -np.inf
        exists[:, 0] = True  # Posterior labels may make a path of probability 0.
        lengths = np.tile(np.diff(rows.sequence_starts), len(labels))
        by_rank = listed(offsets_of(lengths), ", ", take(self._labels, labels.ravel()))  # [rank, sequence], flat.
        sequences, ranks = np.nonzero(exists)
        arrays = take(by_rank, ranks * len(scores) + sequences)
        probabilities = decimals(found.probabilities[exists])
        parts = '{"labels": [', arrays, '], "probability": ', probabilities, "}"
        return listed(offsets_of(exists.sum(axis=1)), ", ", *parts)
