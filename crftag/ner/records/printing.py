"""What `ner` prints where it must hold each text whole: for records, for annotation tools, and to choose texts."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from crftag.base.errors import CrftagWarning, InputError
from crftag.crf.model import Model
from crftag.formats.folders import Report
from crftag.formats.source import text_codec
from crftag.ner.annotating import AnnotationPrinter, as_json_list
from crftag.ner.batches import Batch, passages_of_all
from crftag.ner.documents import read_documents
from crftag.ner.least_sure import Doubter, LeastSure
from crftag.ner.names import ANNOTATION_OUTPUTS
from crftag.ner.output import Printed
from crftag.ner.printing import Tool, print_passages
from crftag.ner.records import plain
from crftag.ner.records.reading import Fields, read_records
from crftag.ner.style import EntityStyle
from crftag.parallel.workers import Workers


def _batches(style: EntityStyle, paths: Iterable[str], encoding: str, skip: Report) -> Iterator[Batch]:
    if not style.text_fields:
        whole = plain.as_file if style.least_sure is None else plain.as_paragraphs
        cut = whole if style.split == "auto" else plain.as_lines
        yield from plain.plain_batches(read_documents(paths, encoding), cut, skip)
        return
    for path in paths:
        try:
            yield from (
                block.batch for block in read_records(path, Fields(style.text_fields, style.id_field), encoding)
            )
        except InputError as error:
            skip(error)


def print_texts(
    model: Model, style: EntityStyle, paths: Iterable[str], encoding: str, skip: Report, workers: Workers
) -> Iterator[Printed]:
    """What `ner` prints, in order. `skip` hears of each file that cannot be read."""

    def run(tool: Tool, jobs: Iterable[Any]) -> Iterator[Any]:
        return workers.process(type(tool), (model, style), jobs) if workers.remote else workers.stream(tool, jobs)

    text_codec(encoding)  # Refuses an unknown one before anything is printed.
    batches: Iterable[Batch] = _batches(style, paths, encoding, skip)
    if style.least_sure is not None:
        chosen = LeastSure(style.least_sure)
        for doubts, n_bytes in run(Doubter(model, style), batches):
            chosen.add(doubts)
            yield Printed(b"", n_bytes)
        batch = chosen.batch()
        if len(batch.texts) < style.least_sure and style.split == "auto" and not style.text_fields:
            cause = f"`least_sure` chooses among paragraphs, and the input has only {len(batch.texts):,}"
            warnings.warn(f'{cause}; if each line is a text, give `split="lines"`', CrftagWarning, stacklevel=2)
        batches = [batch]
    if style.output in ANNOTATION_OUTPUTS:
        printed = run(AnnotationPrinter(model, style), batches)
        yield from as_json_list(printed) if style.output == "label-studio" else printed
    else:
        yield from print_passages(model, style, lambda tool: run(tool, passages_of_all(batches, tool.search)))
