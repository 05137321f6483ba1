"""`ner` on a cluster. A job names small files for the worker to read; other text is sent as it is."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from crftag.base.errors import InputError
from crftag.crf.model import Model
from crftag.formats.shared_files import SharedFile, shared_file
from crftag.ner.documents import Report, read_documents
from crftag.ner.output import EntityPrinter, EntityStyle, Printed
from crftag.ner.passages import Passage, make_passages
from crftag.parallel.workers import Workers

_JOB_BYTES = 1 << 22


class _FilePrinter:
    def __init__(self, model: Model, style: EntityStyle, encoding: str) -> None:
        self._print, self._split, self._encoding = EntityPrinter(model, style), style.split, encoding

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
    files = ((path, shared_file(path)) for path in paths)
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
    model: Model, style: EntityStyle, paths: Iterable[str], encoding: str, skip: Report, cluster: Workers
) -> Iterator[Printed]:
    """What `ner` prints between its head and tail, in order. `skip` hears of each file that cannot be read."""
    jobs = _groups(paths, style.split, encoding, skip)
    for printed, errors in cluster.process(_FilePrinter, (model, style, encoding), jobs):
        yield from printed
        for error in errors:
            skip(error)
