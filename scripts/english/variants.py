"""Altered copies of labelled text, which teach what the corpora have too little of."""

import re
from collections.abc import Callable
from pathlib import Path
from random import Random

from gazetteer import places
from names import read_names, without_legal_form
from tokens import OUTSIDE, Sentence, Story, Token, chunks, labels_of, type_of, words_of

from crftag.ner.word_lists import PARTIES

_COUNTRIES = [party for party in PARTIES.split() if party not in ("EU", "UN", "NATO", "ASEAN")]
_MINOR_WORDS = "a an the and but or of in on at to by for as with from 's n't"
_HEADLINE_OMITS = frozenset(["a", "an", "the", "has", "have", "had", "was", "were", "is", "are", "been"])
_CLAUSE_ENDS = frozenset(".,;:(")
_HEADLINE_TOKENS = range(4, 15)
_LEGAL_FORMS = "Inc Inc Inc. Corp Corp Corp. Co Co. Ltd Ltd. Plc PLC AG SA NV LLC Group Corporation"
_INSTITUTIONS = ("universities", "us-agencies", "us-agency-acronyms", "government-bodies", "parties", "teams")
_ORDINARY_NAME = re.compile(r"[A-Z][A-Za-z&'. -]{1,45}")
_MOST_SWAPPED_SENTENCES = 5  # Of a story, so that a few long ones do not use up the budget.


def _respelt(story: Story, spell: Callable[[Token], str]) -> Story:
    return [[Token(spell(token), token.label) for token in sentence] for sentence in story]


def in_capitals(story: Story) -> Story:
    return _respelt(story, lambda token: token.word.upper())


def in_lower_case(story: Story) -> Story:
    return _respelt(story, lambda token: token.word.lower())


def with_names_in_capitals(story: Story) -> Story:
    """As in contracts, credits and datelines."""
    named = [sentence for sentence in story if any(token.label != OUTSIDE for token in sentence)]
    return _respelt(named, lambda token: token.word if token.label == OUTSIDE else token.word.upper())


def _in_title_case(token: Token) -> str:
    return token.word if token.word in _MINOR_WORDS.split() else token.word[0].upper() + token.word[1:]


def as_headlines(story: Story) -> Story:
    """The first clause of each sentence, where that is short, without articles and in title case."""
    headlines = []
    for sentence in story:
        headline = []
        for token in sentence:
            if token.label == OUTSIDE and token.word in _CLAUSE_ENDS:
                break
            if token.label != OUTSIDE or token.word.lower() not in _HEADLINE_OMITS:
                headline.append(token)
        if len(headline) in _HEADLINE_TOKENS:
            headlines.append(headline)
    return _respelt(headlines, _in_title_case)


def as_cell(story: Story) -> Story:
    """The story's last name by itself, as in a list or a table."""
    names = [chunk for sentence in story for chunk in chunks(sentence) if chunk[-1].label.startswith(("E-", "S-"))]
    return names[-1:]


def with_pairs(story: Story, random: Random) -> Story:
    """The first sentence in which a place qualifies a noun, with two countries instead: the Peru-Chile border."""
    for sentence in story:
        for at, (before, token, after) in enumerate(zip(sentence, sentence[1:], sentence[2:]), 1):
            if before.word.lower() in ("the", "a") and token.label == "S-LOC" and after.word.islower():
                first, second = (Token(country, token.label) for country in random.sample(_COUNTRIES, 2))
                return [[*sentence[:at], first, Token("-", OUTSIDE), second, *sentence[at + 1 :]]]
    return []


class Swapper:
    """Puts listed organisations in the place of a story's own. Business news is what the corpora lack most."""

    def __init__(self, folder: Path, random: Random) -> None:
        def ordinary(source: str) -> list[str]:
            return list(filter(_ORDINARY_NAME.fullmatch, read_names(folder, source)))

        self._random = random
        self._listed = [without_legal_form(name) for name in ordinary("listed-companies")]
        self._well_known = [without_legal_form(name) for name in ordinary("well-known-companies")]
        self._surnames = ordinary("family-names") + ordinary("more-family-names")
        self._towns = [town for town in places() if town.isascii() and town.isalpha()]
        self._clubs = ordinary("football-clubs")
        self._institutions = [ordinary(source) for source in _INSTITUTIONS]
        self._trades = [name.partition(" ")[2] for name in self._listed if " " in name]

    def _company(self) -> list[str]:
        """Its name at first mention, and later ones. Many are made up, or the gazetteer would know every one."""
        choice = self._random.choice
        listed = choice(self._listed)
        stem = choice([listed.split()[0], listed.split()[0], choice(self._surnames), choice(self._towns)])
        made_up = f"{stem} {choice(self._trades)}"
        name = choice([choice(self._well_known), choice(self._well_known), listed, made_up, made_up])
        in_full = f"{name} {choice(_LEGAL_FORMS.split())}"
        is_one_word_enough = name == made_up or self._random.random() < 0.3
        short = name.split()[0] if is_one_word_enough else name
        return [choice([name, in_full, in_full]), short]

    def _mentions(self, follows_the: bool) -> list[str]:
        if follows_the:
            return [self._random.choice(self._random.choice(self._institutions)).removeprefix("The ")]
        return [self._random.choice(self._clubs)] if self._random.random() < 0.1 else self._company()

    def __call__(self, story: Story) -> Story:
        """The first sentences that name an organisation. One that recurs has the same stand-in throughout."""
        stand_ins: dict[str, list[str]] = {}
        named = [sentence for sentence in story if any(type_of(token.label) == "ORG" for token in sentence)]
        swapped = []
        for sentence in named[:_MOST_SWAPPED_SENTENCES]:
            new: Sentence = []
            for chunk in chunks(sentence):
                if type_of(chunk[0].label) != "ORG":
                    new += chunk
                    continue
                if chunk[0].word in stand_ins:
                    name = stand_ins[chunk[0].word][-1]
                else:
                    stand_ins[chunk[0].word] = self._mentions(bool(new) and new[-1].word.lower() == "the")
                    name = stand_ins[chunk[0].word][0]
                words = words_of(name)
                new += map(Token, words, labels_of("ORG", len(words)))
            swapped.append(new)
        return swapped
