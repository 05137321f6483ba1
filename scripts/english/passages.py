"""The stretches of a document that the teacher reads at one time."""

import re
from collections.abc import Callable, Iterator

from documents import Span

_SHORT_FORMS = "Mrs?|Ms|Dr|Prof|Rev|St|Mt|Ft|Gen|Col|Lt|Sgt|Capt|Gov|Sens?|Reps?|Jr|Inc|Corp|Co|Ltd|Bros|No|vs?|[A-Z]"
_BOUNDARY = re.compile(rf"\b(?:{_SHORT_FORMS})\.|(?P<end>[.!?][\"'”’)]* +(?=[\"'“‘(]*[A-Z])|$)")


def _sentences(paragraph: str) -> Iterator[slice]:
    """In doubt, text is not split. crftag's own splitter is not used, so that a change to it changes no label."""
    start = 0
    for boundary in _BOUNDARY.finditer(paragraph):
        if boundary["end"] is not None:
            yield slice(start, boundary.end())
            start = boundary.end()


def _passages(paragraph: str, size: int, is_wanted: Callable[[str], bool]) -> list[slice]:
    passages: list[slice] = []
    for sentence in _sentences(paragraph):
        if not is_wanted(paragraph[sentence]):
            continue
        if passages and passages[-1].stop == sentence.start and sentence.stop - passages[-1].start <= size:
            passages[-1] = slice(passages[-1].start, sentence.stop)
        else:
            passages.append(sentence)
    return passages


def find_by_passage(
    find: Callable[[str], Iterator[Span]], text: str, size: int, is_wanted: Callable[[str], bool] = bool
) -> Iterator[Span]:
    """Apply `find` to the wanted sentences, joining neighbours in a paragraph up to `size` characters."""
    for paragraph in re.finditer(".+", text):
        for passage in _passages(paragraph[0], size, is_wanted):
            for span in find(paragraph[0][passage]):
                yield span.shifted(paragraph.start() + passage.start)
