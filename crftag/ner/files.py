"""Find the entities in files, on this machine's threads or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from crftag.base.errors import InputError
from crftag.crf.model import Model
from crftag.features.recipe import Recipe
from crftag.formats.folders import Report
from crftag.formats.shared_files import SharedFile, shared_file
from crftag.ner.documents import read_documents
from crftag.ner.names import ANNOTATION_OUTPUTS
from crftag.ner.output import Printed
from crftag.ner.passages import Passage, passages_for
from crftag.ner.printing import Tool, print_passages
from crftag.ner.style import EntityStyle
from crftag.parallel.workers import Workers

_SMALL_FILE = 1 << 22  # A worker reads one of up to this many bytes for itself. The client cuts up a larger one.
_GROUP_BYTES = 1 << 20
_OPENING_BYTES = 256  # Opening a file costs about as much as this much text.


class _Answer(NamedTuple):
    results: list[Any]  # One for each passage.
    errors: list[InputError]  # One for each file that could not be read.


class _ClusterTool:
    """Takes a passage, or a group of small files to read."""

    def __init__(self, make: Callable[..., Tool], model: Model, style: EntityStyle, encoding: str) -> None:
        self._tool = make(model, style)
        self._split = style.split
        self._encoding = encoding
        self._recipe = model.recipe

    def __call__(self, job: Passage | list[SharedFile]) -> _Answer:
        if isinstance(job, Passage):
            return _Answer([self._tool(job)], [])
        names = {file.located(): file.name for file in job}
        found = read_documents([file.path for file in job], self._encoding)
        documents = (document._replace(name=file.name) for document, file in zip(found, job))
        errors: list[InputError] = []
        results = list(map(self._tool, passages_for(self._recipe, documents, self._split, errors.append)))
        for error in errors:
            error.file = names.get(error.file or "")
        return _Answer(results, errors)


def _groups(files: Iterable[SharedFile]) -> Iterator[list[SharedFile]]:
    group: list[SharedFile] = []
    size = 0
    for file in files:
        if size >= _GROUP_BYTES:
            yield group
            group = []
            size = 0
        group.append(file)
        size += file.size + _OPENING_BYTES
    yield group


def _cluster_jobs(
    paths: Iterable[str], split: str, encoding: str, skip: Report, recipe: Recipe
) -> Iterator[Passage | list[SharedFile]]:
    def small_file(path: str) -> SharedFile | None:
        file = shared_file(path)
        return file if file and file.size <= _SMALL_FILE else None

    files = ((path, small_file(path)) for path in paths)
    for are_small, run in groupby(files, lambda pair: pair[1] is not None):
        if are_small:
            yield from _groups(file for _, file in run if file)
        else:
            documents = read_documents([path for path, _ in run], encoding)
            yield from passages_for(recipe, documents, split, skip)


def print_entities(
    model: Model, style: EntityStyle, paths: Iterable[str], encoding: str, skip: Report, workers: Workers
) -> Iterator[Printed]:
    """What `ner` prints, in order. `skip` hears of each file that cannot be read."""
    if style.text_fields or style.least_sure is not None or style.output in ANNOTATION_OUTPUTS:
        from crftag.ner.records.printing import print_texts

        return print_texts(model, style, paths, encoding, skip, workers)

    def on_threads(tool: Tool) -> Iterator[Any]:
        return workers.stream(tool, passages_for(model.recipe, read_documents(paths, encoding), style.split, skip))

    def on_cluster(tool: Tool) -> Iterator[Any]:
        jobs = _cluster_jobs(paths, style.split, encoding, skip, model.recipe)
        for answer in workers.process(_ClusterTool, (type(tool), model, style, encoding), jobs):
            yield from answer.results
            for error in answer.errors:
                skip(error)

    return print_passages(model, style, on_cluster if workers.remote else on_threads)
