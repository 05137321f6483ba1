"""The systems that a crftag model is compared with. Their answers are saved, so scoring needs neither of them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from documents import Document, Span
from passages import find_by_passage
from saved_labels import add_labels, load_labels
from scoring import System
from teacher import PASSAGE_SIZE

Find = Callable[[str], Iterable[Span]]


def _bert(work: Path) -> Find:
    from bert import Bert

    bert = Bert(work, quantised=False)
    return lambda text: find_by_passage(bert.find, text, PASSAGE_SIZE)


def _spacy(_work: Path) -> Find:
    import spacy

    pipeline = spacy.load("en_core_web_lg", enable=["ner"])
    return lambda text: [Span(entity.start_char, entity.end_char, entity.label_) for entity in pipeline(text).ents]


BASELINES = {"bert": _bert, "spacy": _spacy}


def run_baseline(name: str, documents: Iterable[Document], work: Path) -> None:
    add_labels(work / f"{name}.tsv", documents, BASELINES[name](work))


def saved_baseline(name: str, work: Path) -> System:
    path = work / f"{name}.tsv"
    labels = load_labels(path) if path.exists() else {}

    def answer(document: Document) -> Iterable[Span]:
        if document.key not in labels:
            raise SystemExit(f"{path} lacks some of these documents; run the command: baseline {name}")
        return labels[document.key]

    return answer
