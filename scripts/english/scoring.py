"""Scores from raw text, counted alike for every system."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from conventions import TYPES, conventional
from documents import UNKNOWN, Document, Span

System = Callable[[Document], Iterable[Span]]


class Score(NamedTuple):
    right: int
    found: int
    gold: int

    @property
    def precision(self) -> float:
        return 100 * self.right / max(self.found, 1)

    @property
    def recall(self) -> float:
        return 100 * self.right / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 200 * self.right / max(self.found + self.gold, 1)


def given_capitals(system: System) -> System:
    """The system reading each text in capitals. A letter whose capital is two, as ß's is, stays, and so do offsets."""
    return lambda document: system(Document("".join(c.upper() if len(c.upper()) == 1 else c for c in document.text)))


def _comparable(document: Document, unknown: list[Span]) -> set[Span]:
    """A final period does not count, since corpora differ on whether it belongs to "Inc." or to the sentence."""
    return {
        Span(span.start, span.start + len(document.text[span.start : span.end].removesuffix(".")), span.type)
        for span in document.spans
        if not any(span.start < stretch.end and stretch.start < span.end for stretch in unknown)
    }


def score(system: System, documents: list[Document]) -> dict[str, Score]:
    """For "all" and each type. An entity is right if its first and last characters and its type are."""
    right: Counter[str] = Counter()
    found: Counter[str] = Counter()
    gold: Counter[str] = Counter()
    for document in documents:
        unknown = [span for span in document.spans if span.type == UNKNOWN]
        answer = Document(document.text, tuple(system(Document(document.text))))
        expected = _comparable(document, unknown)
        given = _comparable(conventional(answer), unknown)
        right.update(span.type for span in given & expected)
        found.update(span.type for span in given)
        gold.update(span.type for span in expected)
    overall = Score(right.total(), found.total(), gold.total())
    return {"all": overall} | {type_: Score(right[type_], found[type_], gold[type_]) for type_ in TYPES}


def print_scores(systems: dict[str, System], corpora: dict[str, list[Document]]) -> None:
    """As a Markdown table."""
    headings = ["Corpus", "System", "Precision", "Recall", "F1", *TYPES]
    print("|", " | ".join(headings), "|")
    print("|---" * len(headings) + "|")
    for corpus, documents in corpora.items():
        for name, system in systems.items():
            scores = score(system, documents)
            figures = [scores["all"].precision, scores["all"].recall, *(each.f1 for each in scores.values())]
            print("|", " | ".join([corpus, name, *(f"{figure:.1f}" for figure in figures)]), "|")
