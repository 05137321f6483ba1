"""The corpora that people labelled, as documents with PER, ORG, LOC and unknown spans."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from conventions import conventional
from documents import (
    UNKNOWN,
    Document,
    Span,
    files,
    from_sentences,
    from_text,
    from_words,
    outermost,
    read,
    read_json_lines,
    spans_of,
)
from gum import read_gum

HELD_OUT = ("wikigold", "btc-news", "uner-en-ewt-dev", "gum-news")
"""The corpora on which models are compared."""
TEST = "uner-en-ewt-test"

_CAPITALISED_RUN = re.compile(r"\b[A-ZÀ-Þ][\w&.'’-]*(?: (?:(?:of|for|and|the|de|&) )*[A-ZÀ-Þ][\w&.'’-]*)*")
_OPENERS = re.compile(r"The|An?|In|On|At|As|By|For|It|Its|He|His|She|Her|They|Their|This|These|There|After|When|We|I")
_PARTIES_TO_A_CONTRACT = re.compile(r"(?i)(borrower|lender)s?")

Rows = list[list[str]]


def _sentences_of_rows(text: str) -> Iterator[Rows]:
    for block in re.split(r"\n\s*\n", text):
        if rows := [row for row in map(str.split, block.split("\n")) if len(row) > 1]:
            yield rows


def _sentence(rows: Rows, *, split_hyphens: bool = False) -> Document:
    """From rows with the word first and the label last."""
    return from_words([row[0] for row in rows], spans_of([row[-1] for row in rows]), split_hyphens=split_hyphens)


def _with_capitals_unknown(document: Document) -> Document:
    """For partial labels: capitalised words outside every span may be names that were not labelled."""
    edges = [0, *(edge for span in document.spans for edge in (span.start, span.end)), len(document.text)]
    unknown = [
        Span(*run.span(), UNKNOWN)
        for start, end in zip(edges[::2], edges[1::2])
        for run in _CAPITALISED_RUN.finditer(document.text, start, end)
        if not _OPENERS.fullmatch(run[0])
    ]
    return document._replace(spans=outermost([*document.spans, *unknown]))


def _marked_documents(path: Path) -> Iterator[Document]:
    for document in re.split(r"(?m)^-DOCSTART-.*", read(path)):
        if document.strip():
            yield from_sentences(map(_sentence, _sentences_of_rows(document)))


def _lone_sentences(path: Path) -> Iterator[Document]:
    return map(_sentence, _sentences_of_rows(read(path)))


def _tweets(path: Path) -> Iterator[Document]:
    """Handles go, since the corpora disagree on them. The "@" may be a word of its own."""
    for rows in _sentences_of_rows(read(path)):
        if kept := [row for before, row in pairwise([[""], *rows]) if row[0][0] != "@" and before[0] != "@"]:
            yield _sentence(kept)


def _sec_filings(path: Path) -> Iterator[Document]:
    for text, spans in _marked_documents(path):
        names = (span for span in spans if not _PARTIES_TO_A_CONTRACT.fullmatch(text, span.start, span.end))
        yield Document(text, tuple(names))


def _universal(path: Path) -> Iterator[Document]:
    for document in read(path).split("# newdoc")[1:]:
        sentences = []
        for text, lines in re.findall(r"^# text = (.*)\n((?:.+\n?)+)", document, re.MULTILINE):
            rows = [line.split("\t") for line in lines.split("\n") if line[:1].isdigit()]
            sentences.append(from_text(text, [row[1] for row in rows], spans_of([row[2] for row in rows])))
        yield from_sentences(sentences)


def _docred(path: Path) -> Iterator[Document]:
    for document in json.loads(read(path)):
        mentions: list[list[Span]] = [[] for _ in document["sents"]]
        for entity in document["vertexSet"]:
            for mention in entity:
                mentions[mention["sent_id"]].append(Span(*mention["pos"], mention["type"]))
        yield from_sentences(
            from_words([word.strip() for word in words], outermost(spans), split_hyphens=True)
            for words, spans in zip(document["sents"], mentions)
        )


def _few_nerd(path: Path) -> Iterator[Document]:
    """Each file labels only some of the fine types. A building may be a place or an organisation."""
    for rows in _sentences_of_rows(read(path)):
        text, spans = _sentence(rows)
        if "& amp;" in text:  # The labels break at this damaged character reference.
            continue
        coarse = (span._replace(type=span.type.split("_")[0].replace("building", UNKNOWN)) for span in spans)
        yield _with_capitals_unknown(Document(text, tuple(coarse)))


def _re3d(path: Path) -> Iterator[Document]:
    """Mentions are whole phrases, named or not, so only those that are just a run of capitalised words are kept."""
    mentions = read_json_lines(path.with_name("entities.json.gz"))
    for document in read_json_lines(path):
        text = document["text"]
        spans = [
            Span(mention["begin"], mention["end"], mention["type"].lower())
            for mention in mentions
            if mention["documentId"] == document["_id"]
            and mention["type"] in ("Organisation", "Location")  # A person's span includes any title.
            and text[mention["begin"] : mention["end"]] == mention["value"]
            and _CAPITALISED_RUN.fullmatch(mention["value"].removeprefix("the "))
        ]
        yield _with_capitals_unknown(Document(text, outermost(spans)))


def meantime_articles(folder: Path) -> Iterator[Document]:
    """Without their labels, which cover whole phrases ("Airbus parent EADS") in the first few sentences."""
    for article in read_json_lines(folder / "english/meantime/conll.jsonl.gz"):
        yield from_sentences(from_words([row[0] for row in rows]) for rows in _sentences_of_rows(article["text"]))


LABELLED: dict[str, tuple[str, Callable[[Path], Iterable[Document]]]] = {
    "uner-en-ewt-train": ("english/uner-en-ewt-train-early/*.iob2.gz", _universal),
    "uner-en-ewt-dev": ("uner-en-ewt/*-dev.iob2.gz", _universal),
    TEST: ("uner-en-ewt/*-test.iob2.gz", _universal),
    "wikigold": ("wikigold/*.conll*", _marked_documents),
    "re-docred": ("re-docred/*.json*", _docred),
    "crossner": ("crossner/*/*.txt*", _lone_sentences),
    "few-nerd": ("english/few-nerd-inter-parts/*.txt.gz", _few_nerd),
    "btc-news": ("btc/g.conll*", _tweets),
    "btc": ("btc/[abefh].conll*", _tweets),
    "wnut17": ("wnut17/[ew]*", _tweets),
    "sec-filings": ("sec-filings/FIN*", _sec_filings),
    "gum-news": ("english/gum-open/news.conllu.gz", read_gum),
    "gum": ("english/gum-open/[!n]*.conllu.gz", read_gum),
    "re3d": ("english/re3d/*/documents.json.gz", _re3d),
}
"""Each corpus's files, and the reader of one file."""


def read_labelled(folder: Path, name: str) -> list[Document]:
    pattern, reader = LABELLED[name]
    return [conventional(document) for path in files(folder, pattern) for document in reader(path)]
