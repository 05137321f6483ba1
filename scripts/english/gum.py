"""Names from the GUM corpus, which marks whole noun phrases, named or not, nested in each other."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from documents import UNKNOWN, Document, Span, from_sentences, from_text, outermost, read

_NAMED_TYPES = ("person", "organization", "place")
_BRACKET = re.compile(r"\((?P<opened>\d+)-(?P<type>\w+)[^()]*(?P<single>\))?|(?P<closed>\d+)\)")
_TITLE = re.compile(r"(?i)president|minister|\w*secretary|senator|governor|mayor|chief|chairman|director|professor|mp")
_WITHIN_NAME = ("flat", "compound", "amod", "nummod")
"""The relations by which a capitalised word belongs to the name that it depends on."""
_TRAILING = ("nmod", "conj", "nmod:poss")
"""The relations of words that may be part of a name (Bank of England) or not (Smith of Leeds)."""


class _Word(NamedTuple):
    text: str
    is_proper: bool
    head: int  # The position of the word that it depends on, or -1.
    relation: str
    brackets: str


def _words(sentence: str) -> list[_Word]:
    words = []
    for line in re.findall(r"^\d+\t.*", sentence, re.MULTILINE):
        _, text, _, _, tag, _, head, relation, _, notes = line.split("\t")
        brackets = "".join(re.findall(r"(?:^|\|)Entity=([^|]*)", notes))
        words.append(_Word(text, tag.startswith("NNP"), int(head) - 1, relation, brackets))
    return words


def _mentions(words: list[_Word]) -> Iterator[Span]:
    unclosed: dict[str, list[Span]] = {}
    for position, word in enumerate(words):
        for bracket in _BRACKET.finditer(word.brackets):
            if bracket["single"]:
                yield Span(position, position + 1, bracket["type"])
            elif bracket["opened"]:
                unclosed.setdefault(bracket["opened"], []).append(Span(position, position, bracket["type"]))
            elif unclosed.get(bracket["closed"]):
                yield unclosed[bracket["closed"]].pop()._replace(end=position + 1)


def _person(words: list[_Word], head: int, mention: Span) -> Span | None:
    """The run of proper nouns at the head. In "creator Mark Zuckerberg", the name is joined flat to a role."""
    run = [head, *(at for at in range(head, mention.end) if words[at].head == head and words[at].relation == "flat")]
    name = [at for at in run if words[at].is_proper]
    if not name:
        return None
    start = min(name)
    end = max(name) + 1
    has_article = words[mention.start].relation == "det" and len(run) == 1  # "the Queen"
    has_title = any(_TITLE.fullmatch(word.text) for word in words[start:end])
    is_cut = end < mention.end and (words[end].text == "-" or words[end].is_proper)
    is_joined = start > mention.start and words[start - 1].relation == "compound" and words[start - 1].is_proper
    return Span(start, end, UNKNOWN if has_article or has_title or is_cut or is_joined else mention.type)


def _name(words: list[_Word], mention: Span) -> Span | None:
    """The name at the head of a mention, if there is one. It is unknown where the tree does not settle its extent."""
    inside = range(mention.start, mention.end)
    head = next(at for at in inside if words[at].head not in inside)
    if mention.type == "person":
        return _person(words, head, mention)
    if not words[head].is_proper:
        return None
    core = [head]
    extras = []
    for parent in core:  # The list grows as the tree is walked.
        for at in inside:
            if words[at].head != parent or not (words[at].is_proper or words[at].text[0].isupper()):
                continue
            if words[at].relation in _WITHIN_NAME:
                core.append(at)
            elif words[at].relation in _TRAILING:
                extras.append(at)
    if not extras or mention.type not in _NAMED_TYPES:
        return Span(min(core), max(core) + 1, mention.type)
    is_of_name = max(core) == head and extras == [mention.end - 1] and words[head + 1].text in ("of", "for")
    return Span(min(core + extras), mention.end, mention.type if is_of_name else UNKNOWN)


def _sentence(block: str) -> Document:
    words = _words(block)
    names = [name for mention in _mentions(words) if (name := _name(words, mention))]
    times = [mention for mention in _mentions(words) if mention.type == "time"]
    typed = {at for span in names + times for at in range(span.start, span.end)}
    untyped = [Span(at, at + 1, UNKNOWN) for at, word in enumerate(words) if word.is_proper and at not in typed]
    text = re.search(r"^# text = (.*)", block, re.MULTILINE)[1]
    return from_text(text, [word.text for word in words], outermost(names + untyped))


def read_gum(path: Path) -> Iterator[Document]:
    for document in read(path).split("# newdoc")[1:]:
        yield from_sentences(map(_sentence, document.strip().split("\n\n")))
