"""Jobs for a cluster, which name files for the workers to read. What has no such name is sent as it is."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from crftag import entity_output, tagging
from crftag.entity_output import Printed
from crftag.errors import ClusterError, InputError
from crftag.formats.source import STDIN, Block, read_blocks, text_codec
from crftag.kernels.arrays import Bytes
from crftag.kernels.strings import PADDING
from crftag.model import Model
from crftag.strings import buffer
from crftag.text.documents import Report, read_documents
from crftag.text.passages import Passage, make_passages
from crftag.workers import Workers

_JOB_BYTES = 1 << 22


class SharedFile(NamedTuple):
    """A file that the workers should see at the same path as the client."""

    name: str
    path: str
    size: int

    def located(self) -> str:
        if not (os.path.isfile(self.path) and os.path.getsize(self.path) == self.size):
            raise ClusterError("a worker does not see this file; share its folder, or pipe it to stdin", self.name)
        return self.path


class Extent(NamedTuple):
    file: SharedFile
    offset: int
    size: int
    first_line: int


def _shared(name: str) -> SharedFile | None:
    path = os.path.realpath(name)
    if name == STDIN or name.lower().endswith(".gz") or not os.path.isfile(path):
        return None
    return SharedFile(name, path, os.path.getsize(path))


def _extents(paths: Iterable[str], encoding: str, block_size: int) -> Iterator[Block | Extent]:
    """The client skims each file for sequence breaks and line numbers, which is far quicker than tagging it."""
    for path in paths:
        file, offset = _shared(path) if text_codec(encoding).name == "utf-8" else None, 0
        for block in read_blocks([path], encoding, block_size):
            yield Extent(file, offset, block.size, block.first_line) if file else block
            offset += block.size


class _ExtentTagger(tagging.BlockTagger):
    def __call__(self, job: Block | Extent) -> Bytes:
        if isinstance(job, Extent):
            with open(job.file.located(), "rb") as file:
                file.seek(job.offset)
                data = file.read(job.size).ljust(job.size, b"\n")  # The last line may lack its end.
            job = Block(job.file.name, job.first_line, buffer(data + bytes(PADDING)), job.size)
        return super().__call__(job)


def tag_files(
    model: Model, style: tagging.Style, paths: Iterable[str], encoding: str, cluster: Workers
) -> Iterator[Bytes]:
    """What `tag` prints, in order."""
    return cluster.process(_ExtentTagger, (model, style), _extents(paths, encoding, 4 * style.block_size(model)))


class _FilePrinter:
    def __init__(self, model: Model, style: entity_output.Style, encoding: str) -> None:
        self._print, self._split, self._encoding = entity_output.EntityPrinter(model, style), style.split, encoding

    def __call__(self, job: Passage | list[SharedFile]) -> tuple[list[Printed], list[InputError]]:
        if isinstance(job, Passage):
            return [self._print(job)], []
        errors, names = list[InputError](), {file.located(): file.name for file in job}
        found = read_documents([file.path for file in job], self._encoding)
        documents = (document._replace(name=file.name) for document, file in zip(found, job))
        printed = list(map(self._print, make_passages(documents, self._split, errors.append)))
        for error in errors:
            error.file = names.get(error.file or "")
        return printed, errors


def _groups(paths: Iterable[str], split: str, encoding: str, skip: Report) -> Iterator[Passage | list[SharedFile]]:
    """Small files in groups. A large one is cut between sentences by the client, so that the workers can share it."""
    files = ((path, _shared(path)) for path in paths)
    for small, run in groupby(files, lambda item: item[1] is not None and item[1].size <= _JOB_BYTES):
        if not small:
            yield from make_passages(read_documents([path for path, _ in run], encoding), split, skip)
            continue
        group, size = list[SharedFile](), 0
        for file in filter(None, (file for _, file in run)):
            if size >= _JOB_BYTES // 4:
                yield group
                group, size = [], 0
            group.append(file)
            size += file.size + 256  # Opening a file costs about as much as this much text.
        yield group


def print_entities(
    model: Model, style: entity_output.Style, paths: Iterable[str], encoding: str, skip: Report, cluster: Workers
) -> Iterator[Printed]:
    """What `ner` prints between its head and tail, in order. `skip` hears of each file that cannot be read."""
    jobs = _groups(paths, style.split, encoding, skip)
    for printed, errors in cluster.process(_FilePrinter, (model, style, encoding), jobs):
        yield from printed
        for error in errors:
            skip(error)
