"""`tag` on a cluster. A job names its part of a file for the worker to read; a part of a pipe is sent as it is."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crftag.containers.strings import buffer
from crftag.crf.model import Model
from crftag.formats.shared_files import SharedFile, shared_file
from crftag.formats.source import Block, read_blocks, text_codec
from crftag.kernels.arrays import Bytes
from crftag.kernels.text.interning import PADDING
from crftag.parallel.workers import Workers
from crftag.prediction.output import BlockTagger, TagStyle


class Extent(NamedTuple):
    file: SharedFile
    offset: int
    size: int
    first_line: int


def _extents(paths: Iterable[str], encoding: str, block_size: int) -> Iterator[Block | Extent]:
    """The client skims each file for sequence breaks and line numbers, which is far quicker than tagging it."""
    for path in paths:
        file, offset = shared_file(path) if text_codec(encoding).name == "utf-8" else None, 0
        for block in read_blocks([path], encoding, block_size):
            yield Extent(file, offset, block.size, block.first_line) if file else block
            offset += block.size


class _ExtentTagger(BlockTagger):
    def __call__(self, job: Block | Extent) -> Bytes:
        if isinstance(job, Extent):
            with open(job.file.located(), "rb") as file:
                file.seek(job.offset)
                data = file.read(job.size).ljust(job.size, b"\n")  # The last line may lack its end.
            job = Block(job.file.name, job.first_line, buffer(data + bytes(PADDING)), job.size)
        return super().__call__(job)


def tag_files(model: Model, style: TagStyle, paths: Iterable[str], encoding: str, cluster: Workers) -> Iterator[Bytes]:
    """What `tag` prints, in order."""
    return cluster.process(_ExtentTagger, (model, style), _extents(paths, encoding, 4 * style.block_size(model)))
