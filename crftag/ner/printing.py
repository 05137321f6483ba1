"""The outputs that are made from passages, wherever those come from."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from crftag.crf.model import Model
from crftag.ner.finder import Search
from crftag.ner.output import EntityPrinter, Printed
from crftag.ner.style import EntityStyle


class Tool(Protocol):
    """Does one job at a time. A cluster's worker makes its own, of the same class, from a model and a style."""

    search: Search

    def __call__(self, job: Any, /) -> Any: ...


def print_passages(model: Model, style: EntityStyle, run: Callable[[Tool], Iterator[Any]]) -> Iterator[Printed]:
    """What `ner` prints. `run` applies a tool to each passage of the input, in order."""
    if style.output == "index":
        from crftag.ner.index import MentionLister, print_index

        yield from print_index(run(MentionLister(model, style)))
        return
    printer = EntityPrinter(model, style)
    yield Printed(printer.head, 0)
    yield from run(printer)
    yield Printed(printer.tail, 0)
