"""Tag files, on this machine's threads or on a cluster."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crftag.containers.strings import buffer
from crftag.crf.model import Model
from crftag.formats.blocks import Block
from crftag.formats.layout import LayoutOptions
from crftag.formats.shared_files import SharedFile, shared_file
from crftag.formats.source import names_utf8
from crftag.kernels.arrays import Bytes
from crftag.parallel.workers import Workers
from crftag.prediction.output import BlockTagger, TagStyle
from crftag.prediction.pipeline import reader_for
from crftag.reading.reader import Labels

_CLUSTER_BLOCKS = 4  # A job on a cluster costs more to start, so it is this many blocks.


class _Extent(NamedTuple):
    """A block that a cluster's worker reads from the file for itself."""

    file: SharedFile
    offset: int
    block: Block  # Without its data.

    def read(self) -> Block:
        with open(self.file.located(), "rb") as file:
            file.seek(self.offset)
            return self.block.holding(file.read(self.block.size).ljust(self.block.size, b"\n"))  # With a last line end.


class _JobTagger(BlockTagger):
    def __call__(self, job: Block | _Extent) -> Bytes:
        return super().__call__(job.read() if isinstance(job, _Extent) else job)


def tag_files(
    model: Model, style: TagStyle, paths: Iterable[str], options: LayoutOptions, encoding: str, workers: Workers
) -> Iterator[Bytes]:
    """What `tag` prints, in order. For a cluster, the client only skims each file, which is quick."""
    reader = reader_for(model, options, encoding, prompt=True)
    labels = Labels.REQUIRED if style.pinned else Labels.UNWANTED
    block_size = style.block_size(model) * (_CLUSTER_BLOCKS if workers.remote else 1)

    def jobs() -> Iterator[Block | _Extent]:
        for path in paths:
            file = shared_file(path) if workers.remote and names_utf8(encoding) else None
            offset = 0
            for block in reader.blocks([path], labels, block_size):
                yield _Extent(file, offset, block._replace(data=buffer(b""))) if file else block
                offset += block.size

    return workers.process(_JobTagger, (model, style), jobs())
