"""Tag blocks of input, and write the labels as text."""

from dataclasses import dataclass

import numpy as np

from crftag.formats.source import Block
from crftag.inference import Decoder
from crftag.kernels.arrays import Bytes
from crftag.masks import dead_end
from crftag.model import Model
from crftag.reading import Reader
from crftag.strings import interleave, pack, take

_LINE_ENDS = pack(["\n", "\n\n"])


@dataclass(frozen=True)
class Style:
    """What `tag` prints."""

    include_input: bool = False


class BlockTagger:
    """Turns a block of input into its block of output. Threads may share it."""

    def __init__(self, model: Model, style: Style) -> None:
        self._style, self._decoder, self._reader = style, Decoder(model), Reader(model.recipe, model.features)
        self._labels = pack([label + " " * style.include_input for label in model.labels])

    def __call__(self, block: Block) -> Bytes:
        rows = self._reader.parse(block, labelled=False)
        paths = self._decoder.lattices(self._reader.encode(rows)).best()
        for s in np.flatnonzero(paths.scores[:, 0] == -np.inf):
            first, stop = rows.sequence_starts[s : s + 2]
            topology = self._decoder.model.topology
            token = dead_end(topology, np.ones((1, topology.n_labels), bool), np.zeros(stop - first, np.int32))
            raise rows.error("the model's restrictions allow no label here; train it with fewer", first + token)
        last = np.zeros(len(rows), np.intp)
        last[rows.sequence_starts[1:] - 1] = 1
        typed = [rows.lines] * self._style.include_input
        return interleave([take(self._labels, paths.labels[0]), *typed, take(_LINE_ENDS, last)])
