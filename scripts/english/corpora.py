"""The open corpora as sentences of raw text, labelled with PER, ORG and LOC by one convention."""

import gzip
import json
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from crftag.ner.tokenizer import END_OF_FILE, tokenize

Span = tuple[int, int, str]

_SYNONYMS = {
    "PER": "PER person politician writer scientist researcher musicalartist",
    "ORG": "ORG organisation politicalparty university band corporation group",
    "LOC": "LOC location country",
}
_TYPES = {name: kind for kind, names in _SYNONYMS.items() for name in names.split()}
_ADJECTIVES = """
    Afghan African Albanian American Angolan Arab Argentine Armenian Asian Australian Austrian Bangladeshi Barbadian
    Belgian Brazilian British Bulgarian Cambodian Canadian Catalan Catholic Chilean Chinese Christian Colombian Cornish
    Croatian Cuban Czech Danish Dutch Ecuadorian Egyptian English Estonian European Filipino Finnish Flemish French
    Georgian German Ghanaian Greek Guinean Hindu Hungarian Icelandic Indian Indonesian Iranian Iraqi Irish Islamic
    Israeli Italian Jamaican Japanese Jew Jewish Kenyan Korean Kurdish Lebanese Libyan Malaysian Mexican Muslim Nazi
    Nepalese Nigerian Norwegian Ottoman Pakistani Palestinian Panamanian Paraguayan Parisian Persian Peruvian Philippine
    Polish Portuguese Protestant Prussian Roman Romanian Russian Saudi Scandinavian Scottish Serbian Sicilian
    Singaporean Soviet Spanish Swedish Swiss Syrian Taiwanese Thai Tibetan Tunisian Turkish Ugandan Ukrainian
    Venetian Venezuelan Victorian Vietnamese Welsh Zambian
"""
_QUALIFIERS = "North|South|East|West|Native|Latin|Roman|African|Anglo"
_NOT_NAMES = re.compile(rf"(?i)(?!Philippines)(({_QUALIFIERS})[ -])?({'|'.join(_ADJECTIVES.split())})s?")
"""What some corpora label and Universal NER does not: nationalities and religions."""
_LEAD_INS = (
    re.compile(r"(the )?"),
    re.compile(r"((Mrs?|Ms|Dr|Prof|Professor|Sir|President|Senator|Sen|Rep|Gov|Gen|Lt|Col|Rev|PM)\.? (?=[A-Z]))*"),
)
"""What is left out at the start of a name, and of a person's name."""


class Sentence(NamedTuple):
    text: str
    entities: list[Span]  # In characters.


def read(path: Path) -> str:
    return (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode().replace("\r\n", "\n")


def spans_of(labels: list[str]) -> list[Span]:
    spans: list[Span] = []
    for t, label in enumerate(labels):
        if label.startswith("I-") and spans and spans[-1][1:] == (t, label[2:]):
            spans[-1] = (spans[-1][0], t + 1, label[2:])
        elif label != "O":
            spans.append((t, t + 1, label[2:]))
    return spans


def _in_characters(text: str, words: list[str], spans: list[Span]) -> list[Span]:
    ends = list(accumulate(words, lambda end, word: text.index(word, end) + len(word), initial=0))[1:]
    return [(ends[first] - len(words[first]), ends[stop - 1], kind) for first, stop, kind in spans]


def from_words(text: str, words: list[str], spans: list[Span]) -> Sentence:
    """A sentence from spans of the words that make up `text`, brought to the conventions of Universal NER."""
    return Sentence(
        text,
        [
            (_LEAD_INS[_TYPES[kind] == "PER"].match(text, start, end).end(), end, _TYPES[kind])
            for start, end, kind in _in_characters(text, words, spans)
            if kind in _TYPES and not _NOT_NAMES.fullmatch(text, start, end)
        ],
    )


def _running_text(words: list[str]) -> str:
    """Corpora split periods and hyphens in their own ways. Closing them up leaves it to our tokenizer."""
    text = re.sub(r" \.(?= |$)", ".", re.sub(r"(?<=\w) - (?=\w)", "-", " ".join(words)))
    return re.sub(r"(?<=\bU\.) (?=[SKN]\.)", "", text)


def _columns(paths: list[Path]) -> Iterator[Sentence]:
    """Token first and label last. Twitter handles go, since the corpora disagree on them."""
    for path in sorted(paths):
        for block in re.split(r"\n\s*\n", read(path)):
            rows = [row for row in map(str.split, block.split("\n")) if len(row) > 1 and row[0] != "-DOCSTART-"]
            rows = [row for row, before in zip(rows, [[""], *rows]) if row[0][0] != "@" and before[0] != "@"]
            if words := [row[0] for row in rows]:
                yield from_words(_running_text(words), words, spans_of([row[-1] for row in rows]))


def _docred(folder: Path) -> Iterator[Sentence]:
    for path in sorted(folder.glob("*.json*")):
        for document in json.loads(read(path)):
            mentions = {(m["sent_id"], *m["pos"], m["type"]) for entity in document["vertexSet"] for m in entity}
            for number, words in enumerate(document["sents"]):
                spans: list[Span] = []
                for _, start, end, kind in sorted(
                    (m for m in mentions if m[0] == number), key=lambda m: (m[1], -m[2], m)
                ):
                    if not spans or start >= spans[-1][1]:  # Of nested mentions, the outer one.
                        spans.append((start, end, kind))
                words = [word.strip() for word in words]
                yield from_words(_running_text(words), words, spans)


def universal(path: Path) -> list[Sentence]:
    """A Universal NER file, with its original spacing and its labels untouched."""
    sentences = []
    for text, lines in re.findall(r"^# text = (.*)\n((?:.+\n?)+)", read(path), re.MULTILINE):
        rows = [line.split("\t") for line in lines.split("\n") if line[:1].isdigit()]
        spans = _in_characters(text, [row[1] for row in rows], spans_of([row[2] for row in rows]))
        sentences.append(Sentence(text, spans))
    return sentences


def read_corpora(folder: Path) -> dict[str, list[Sentence]]:
    """Everything that may be trained on. The test split of the English Web Treebank is not among it."""
    corpora = {
        "uner-en-ewt": universal(folder / "uner-en-ewt/en_ewt-ud-dev.iob2.gz"),
        "re-docred": _docred(folder / "re-docred"),
        "crossner": _columns([*folder.glob("crossner/*/*.txt*")]),
        "wikigold": _columns([*folder.glob("wikigold/*.conll*")]),
        "btc-news": _columns([*folder.glob("btc/g.conll*")]),
        "btc": _columns([*folder.glob("btc/[abefh].conll*")]),
        "wnut17": _columns([*folder.glob("wnut17/[ew]*")]),
    }
    return {name: list(sentences) for name, sentences in corpora.items()}


def with_curly_quotes(sentence: Sentence) -> Sentence:
    return sentence._replace(text=re.sub('"([^"]*)"', r"“\1”", sentence.text).replace("'", "’"))


def labelled_tokens(sentence: Sentence) -> list[tuple[str, str]]:
    """The tokens that `crftag ner` makes of a sentence, with BIOES labels."""
    starts, ends, *_ = tokenize(sentence.text + END_OF_FILE, "lines")
    labels, free = ["O"] * len(starts), 0
    for start, end, kind in sentence.entities:
        first, stop = max(free, ends.searchsorted(start, "right")), starts.searchsorted(end)
        if first < stop:
            roles = "S" if stop - first == 1 else "B" + "I" * (stop - first - 2) + "E"
            labels[first:stop], free = [f"{role}-{kind}" for role in roles], stop
    return [(sentence.text[start:end], label) for start, end, label in zip(starts, ends, labels)]
