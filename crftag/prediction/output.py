"""Tag blocks of input, and write the results as labels, CoNLL columns or JSON Lines."""

from dataclasses import dataclass

import numpy as np

from crftag.base import limits
from crftag.base.errors import OptionError
from crftag.containers.printing import decimals, joined, json_strings, line_ends, listed, text_of
from crftag.containers.strings import pack, take
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.formats.rows import Rows, holding
from crftag.formats.source import BLOCK, Block
from crftag.kernels.arrays import Bytes, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.prediction.pipeline import Prediction, predict, read_pins
from crftag.reading.reader import Reader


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
        if self.output not in ("labels", "conll", "jsonl") or self.decode not in ("viterbi", "posterior"):
            raise OptionError("--output must be labels, conll or jsonl, and --decode must be viterbi or posterior")
        if self.n_best is not None:
            limits.require_n_best(self.n_best)
        if self.decode == "posterior" and (self.n_best or 1) > 1:
            raise OptionError("--n-best ranks whole paths, and --decode posterior picks single labels; drop one")

    def block_size(self, model: Model) -> int:
        """How much input to read at a time, so that memory stays flat however much is printed for each token."""
        n_labels = len(model.labels)
        items = (self.n_best or 1) + n_labels * self.marginals + n_labels // 16
        return min(BLOCK, max(1 << 11, 8 * BLOCK // items))


class BlockTagger:
    """Turns a block of input into its block of output. Threads may share it."""

    def __init__(self, model: Model, style: TagStyle) -> None:
        self._style, self._decoder, self._reader = style, Decoder(model), Reader(model.recipe, model.features)
        self._labels = pack(model.labels)
        if style.output == "jsonl":
            self._labels = json_strings(self._labels)

    def __call__(self, block: Block) -> Bytes:
        style = self._style
        rows = self._reader.parse(block, labelled=style.pinned)
        found = predict(
            self._decoder,
            rows,
            self._reader.encode(rows),
            n_best=style.n_best or 1,
            probabilities=style.confidence or style.marginals or style.output == "jsonl",
            posterior=style.decode == "posterior",
            pins=read_pins(rows, self._decoder.model.labels) if style.pinned else None,
        )
        return {"labels": self._lines, "conll": self._conll, "jsonl": self._jsonl}[style.output](rows, found)

    def _lines(self, rows: Rows, found: Prediction) -> Bytes:
        columns: list[Strings | str] = [take(self._labels, found.labels)]
        if len(found.paths.labels) > 1:
            columns.append(self._other_paths(rows, found, " ", missing=""))
        for column in self._figures(found, " ") + [rows.lines] * self._style.include_input:
            columns += [" ", column]
        return text_of(*columns, line_ends(rows.sequence_starts))

    def _conll(self, rows: Rows, found: Prediction) -> Bytes:
        gap = "\t" if holding(rows.lines, "\t").any() else " "
        columns = self._figures(found, gap)
        if len(found.paths.labels) > 1:
            others = self._other_paths(rows, found, gap, missing=gap + "_")
            columns.insert(0, others._replace(starts=others.starts + np.uint32(1)))
        return self._reader.annotate(rows, take(self._labels, found.labels), *columns)

    def _other_paths(self, rows: Rows, found: Prediction, gap: str, missing: str) -> Strings:
        """Each token's labels in the paths after the best, each after a gap."""
        names = pack([gap + label for label in self._decoder.model.labels] + [missing])
        exists = (found.paths.scores[:, 1:] > -np.inf)[rows.sequences]
        cells = np.where(exists, found.paths.labels[1:].T, -1)
        return listed(np.arange(len(rows) + 1) * cells.shape[1], "", take(names, cells.ravel()))

    def _figures(self, found: Prediction, gap: str) -> list[Strings]:
        figures = [decimals(found.confidences)] if self._style.confidence else []
        return [*figures, self._marginals(found, gap, "=")] if self._style.marginals else figures

    def _marginals(self, found: Prediction, separator: str, colon: str) -> Strings:
        n_tokens, n_labels = found.marginals.shape
        data, starts, ends = joined(self._labels, colon)
        keys = Strings(data, np.tile(starts, n_tokens), np.tile(ends, n_tokens))
        return listed(np.arange(n_tokens + 1) * n_labels, separator, keys, decimals(found.marginals))

    def _jsonl(self, rows: Rows, found: Prediction) -> Bytes:
        def array(name: str, *items: Strings | str) -> list[Strings | str]:
            return [f"{name}: [", listed(rows.sequence_starts, ", ", *items), "]"]

        style = self._style
        parts = array('{"tokens"', json_strings(rows.words)) + array(', "labels"', take(self._labels, found.labels))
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
        by_rank = listed(offsets_of(lengths), ", ", take(self._labels, labels.ravel()))
        sequences, ranks = np.nonzero(exists)
        arrays, probabilities = take(by_rank, ranks * len(scores) + sequences), decimals(found.probabilities[exists])
        parts = '{"labels": [', arrays, '], "probability": ', probabilities, "}"
        return listed(offsets_of(exists.sum(axis=1)), ", ", *parts)
