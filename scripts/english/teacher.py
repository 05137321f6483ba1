"""Model-labelled documents: which ones the teacher reads, in what order, and what is made of its answers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from conventions import TYPES, conventional
from documents import UNKNOWN, Document, Span
from labelled import HELD_OUT, TEST, meantime_articles, read_labelled
from passages import find_by_passage
from saved_labels import add_labels, load_labels
from unlabelled import UNLABELLED, read_unlabelled

SAVED = Path(__file__).parent / "teacher-labels.tsv.xz"
PASSAGE_SIZE = 600
"""Characters that the teacher reads at once: about four sentences, which cost no more together than apart."""

_COPIED_WORDS = 10  # A run of this many words in common shows that two texts have one source.
_ORDINARY_RATIO = 3  # An ordinary word is this many times commoner in lower case than with a capital in mid-sentence.


def _runs(document: Document) -> Iterator[tuple[str, ...]]:
    words = re.findall(r"[a-z]+", document.text.lower())
    return zip(*(words[skip:] for skip in range(_COPIED_WORDS)))


def overlap_test(folder: Path) -> Callable[[Document], bool]:
    """A function that tells whether a document shares text with any that models are compared on."""
    documents = [document for name in (*HELD_OUT, TEST) for document in read_labelled(folder, name)]
    held_out = {run for document in [*documents, *meantime_articles(folder)] for run in _runs(document)}
    return lambda document: not held_out.isdisjoint(_runs(document))


def _name_test(documents: Iterable[Document]) -> Callable[[str], bool]:
    """A function that tells whether a sentence has any capital besides that of "I" or an ordinary first word."""
    counts: Counter[str] = Counter()
    for document in documents:
        counts.update(re.findall(r"(?<=[a-z,] )[A-Za-z]+", document.text))

    def may_hold_name(sentence: str) -> bool:
        first, *others = re.findall(r"\w+", sentence) or [""]
        is_ordinary = counts[first.lower()] > _ORDINARY_RATIO * counts[first]
        return not is_ordinary or any(word != "I" and word != word.lower() for word in others)

    return may_hold_name


def _mixed(sources: dict[str, list[Document]]) -> list[Document]:
    """In an order in which any beginning has each source's share of the text, drawn from all over that source."""
    timetable = []
    for name, documents in sources.items():
        size = 0
        for document in sorted(documents, key=lambda document: document.key):
            size += len(document.text)
            timetable.append((size / UNLABELLED[name].share, document))
    return [document for _, document in sorted(timetable)]


def teach(folder: Path, find: Callable[[str], Iterator[Span]], path: Path) -> None:
    """Add the labels that `find` gives to the file at `path`, until it is stopped or the text runs out."""
    documents = _mixed({name: read_unlabelled(folder, name) for name in UNLABELLED})
    overlaps = overlap_test(folder)
    may_hold_name = _name_test(documents)
    allowed = (document for document in documents if not overlaps(document))
    add_labels(path, allowed, lambda text: find_by_passage(find, text, PASSAGE_SIZE, may_hold_name))


def _trusted(document: Document, least_probability: float) -> Document:
    """Doubtful spans become unknown. So does MISC before a hyphen: to the teacher, "London-based" holds no place."""
    spans = []
    for span in document.spans:
        hides_name = span.type not in TYPES and "-" in document.text[span.start : span.end + 1]
        is_doubtful = span.probability < least_probability or hides_name
        spans.append(span._replace(type=UNKNOWN) if is_doubtful else span)
    return conventional(document._replace(spans=tuple(spans)))


def read_model_labelled(folder: Path, path: Path = SAVED, least_probability: float = 0.7) -> dict[str, list[Document]]:
    """By source, the documents that the file at `path` has labels for."""
    labels = load_labels(path)
    sources = {}
    for name in UNLABELLED:
        texts = {document.key: document.text for document in read_unlabelled(folder, name)}
        labelled = (Document(text, labels[key]) for key, text in texts.items() if key in labels)
        sources[name] = [_trusted(document, least_probability) for document in labelled]
    if lost := len(labels) - len({document.key for documents in sources.values() for document in documents}):
        raise SystemExit(f"{path} has labels for {lost} documents that were not found; a corpus or its reader changed")
    return sources
