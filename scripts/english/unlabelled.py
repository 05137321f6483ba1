"""Running text for the teacher to label. Its labels are kept by a hash of the text, so a change here can lose them."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from documents import Document, files, from_paragraphs, from_sentences, from_words, read, read_json_lines

_STORY_SENTENCES = range(5, 17)  # Most stories in the Groningen Meaning Bank have 4 to 8 sentences.
_NEARBY_SENTENCES = 3
_SHORT_WORDS = range(50, 600)  # Many short documents show more names than a few long ones.
_LONGEST_NEWS = 1500  # Words. Longer articles on Wikinews are interviews.
_SHORTEST_EVENT = 8  # Words. Shorter items are the headings of topics.
_LINK_TARGET = r"\((?:[^()\"]|\([^()]*\)|\"(?:[^\"\\]|\\.)*\")*\)"
_CITATION = re.compile(rf"\[\([^\]]*\]{_LINK_TARGET}")
_LINK = re.compile(rf"\[([^\]]*)\]{_LINK_TARGET}")
_REPRINT = re.compile(r"(?i)icymi|in case you missed|op-ed|in.the.news")


def _is_short(document: Document) -> bool:
    return len(document.text.split()) in _SHORT_WORDS


def _without_html(text: str) -> list[str]:
    """Its paragraphs."""
    broken = re.sub(r"</?(p|br)\b[^<>]*>", "\n", text)
    return html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", "", broken)).split("\n")


def _gmb(path: Path) -> Iterator[Document]:
    """The file does not mark where stories end, so it is cut where neighbouring sentences share the fewest words."""
    lines = read(path).strip().split("\n")
    topics = [set(re.findall(r"\b(?:[A-Z]\w{3}|[a-z]{6})", line)) for line in lines]

    def shared_across(cut: int) -> int:
        before = set().union(*topics[cut - _NEARBY_SENTENCES : cut])
        after = set().union(*topics[cut : cut + _NEARBY_SENTENCES])
        return len(before & after)

    start = 0
    while start < len(lines):
        end = min((start + length for length in _STORY_SENTENCES), key=shared_across)
        yield from_sentences(from_words(line.split()) for line in lines[start:end])
        start = end


def _wikinews(path: Path) -> Iterator[Document]:
    csv.field_size_limit(2**24)
    for article in csv.DictReader(io.StringIO(read(path))):
        if len(article["text"].split()) <= _LONGEST_NEWS:
            yield from_paragraphs([article["title"], *article["text"].split("\n")])


def _plain_articles(path: Path) -> Iterator[Document]:
    for article in read_json_lines(path):
        yield from_paragraphs(article["text"].removeprefix("\ufeff").split("\n"))


def _qamr(path: Path) -> Iterator[Document]:
    """The sentences drawn from each Wikinews article, in their order. An id is set:site:article:paragraph:sentence."""
    articles: dict[str, dict[tuple[int, int], str]] = {}
    for line in read(path).strip().split("\n"):
        identifier, sentence = line.split("\t")
        if ":wikinews:" in identifier:
            *_, article, paragraph, number = identifier.split(":")
            articles.setdefault(article, {})[int(paragraph), int(number)] = sentence
    for sentences in articles.values():
        yield from_sentences(from_words(sentences[place].split()) for place in sorted(sentences))


def _current_events(path: Path) -> Iterator[Document]:
    """A day's items, without markup and sources. Some items are filed under several days."""
    seen = set()
    for day in read_json_lines(path):
        events = []
        for item in re.findall(r"(?m)^ *\* (.*)", day["text"]):
            event = re.sub(r"[*\\]", "", _LINK.sub(r"\1", _CITATION.sub("", item))).strip()
            is_sentence = len(event.split()) >= _SHORTEST_EVENT and event.endswith((".", '"'))
            if is_sentence and "http" not in event and event not in seen:
                seen.add(event)
                events.append(event)
        if events:
            yield from_paragraphs(events)


def _congress(path: Path) -> Iterator[Document]:
    """Releases that may reprint a publisher's article are left out, as they are not in the public domain."""
    for release in read_json_lines(path):
        text = release["text"] or ""
        title = release["title"] or ""
        if _REPRINT.search(f"{title} {release['url']}") or "Reuters" in text or "(AP)" in text:
            continue
        if _is_short(document := from_paragraphs([title, *text.split("\n")])):
            yield document


def _wikipedia(path: Path) -> Iterator[Document]:
    for article in re.findall(r"(?s)<doc [^\n]*\n(.*?)</doc>", read(path)):
        if _is_short(document := from_paragraphs(_without_html(html.unescape(article)))):
            yield document


def _gap(path: Path) -> Iterator[Document]:
    """Passages in which an asterisk stands for a lost letter are left out."""
    for passage in csv.DictReader(io.StringIO(read(path)), delimiter="\t", quoting=csv.QUOTE_NONE):
        if "*" not in passage["Text"]:
            yield from_paragraphs([re.sub("``|''", '"', passage["Text"])])


def _factbook(path: Path) -> Iterator[Document]:
    for country in read_json_lines(path):
        if background := json.loads(country["text"]).get("Introduction", {}).get("Background"):
            yield from_paragraphs(_without_html(background["text"]))


class Source(NamedTuple):
    pattern: str
    reader: Callable[[Path], Iterable[Document]]
    share: int  # Of the teacher's time, in percent, for as long as the source lasts.


UNLABELLED = {
    "gmb": Source("english/gmb-text/*.gz", _gmb, 32),
    "current-events": Source("english/wikipedia-current-events/*.gz", _current_events, 16),
    "wikinews": Source("english/wikinews-2019-2020/*.gz", _wikinews, 11),
    "qamr": Source("english/qamr-sentences/*.gz", _qamr, 5),
    "geovirus": Source("english/wikinews-geovirus-text/*.gz", _plain_articles, 3),
    "onestop": Source("english/onestop-english/*.gz", _plain_articles, 7),
    "congress": Source("english/congress-press/*.gz", _congress, 4),
    "wikipedia": Source("english/wikipedia-articles/*.gz", _wikipedia, 19),
    "gap": Source("english/gap/*.gz", _gap, 2),
    "factbook": Source("english/factbook/*.gz", _factbook, 1),
}


def read_unlabelled(folder: Path, name: str) -> list[Document]:
    source = UNLABELLED[name]
    return [document for path in files(folder, source.pattern) for document in source.reader(path)]
