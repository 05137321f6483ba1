"""Which sentences the model is trained on."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import variants
from documents import UNKNOWN
from tokens import OUTSIDE, Sentence, Story, type_of

_DULL_SHARE = 0.3  # Of the sentences with no name and no capital but the first, which teach little.
_SPARSE_CORPUS = "re3d"
_MOST_UNKNOWN = 2  # Tokens in a sentence of that corpus, whose labels leave much out.
_EARLY_STORIES = 150
_LONGEST_EARLY_STORY = 8  # Sentences.


def _is_dull(sentence: Sentence) -> bool:
    has_capital = any(token.word[0].isupper() and token.word != "I" for token in sentence[1:])
    return not has_capital and all(token.label == OUTSIDE for token in sentence)


def _teaches_organisations(sentence: Sentence) -> bool:
    types = [type_of(token.label) for token in sentence]
    return "ORG" in types and types.count(UNKNOWN) <= _MOST_UNKNOWN


def _chosen(corpora: dict[str, list[Story]], random: Random) -> Iterator[Story]:
    for name, stories in corpora.items():
        for story in stories:
            if name == _SPARSE_CORPUS:
                kept = list(filter(_teaches_organisations, story))
            else:
                kept = [sentence for sentence in story if not _is_dull(sentence) or random.random() < _DULL_SHARE]
            if kept:
                yield kept


def _copies(stories: list[Story], alter: Callable[[Story], Story], n_tokens: int, random: Random) -> Iterator[Story]:
    """Altered copies of stories drawn at random, up to that many tokens."""
    for story in random.sample(stories, len(stories)):
        if copy := alter(story):
            yield copy
            n_tokens -= sum(map(len, copy))
            if n_tokens <= 0:
                return


def _shortens_a_name(story: Story) -> bool:
    """Whether an organisation is later called by its first word."""
    first_words = set()
    for word, label in (token for sentence in story for token in sentence):
        if label == "S-ORG" and word in first_words:
            return True
        if label == "B-ORG":
            first_words.add(word)
    return False


def _with_short_forms_first(stories: list[Story]) -> list[Story]:
    """Only a corpus's first sentences teach the features of context, and few stories would show them a short form."""
    is_early = [len(story) <= _LONGEST_EARLY_STORY and _shortens_a_name(story) for story in stories]
    early = set(np.flatnonzero(is_early)[:_EARLY_STORIES].tolist())
    return [stories[number] for number in sorted(range(len(stories)), key=lambda number: number not in early)]


def mixture(corpora: dict[str, list[Story]], folder: Path) -> list[Story]:
    """The stories without most of their dull sentences, and altered copies of some."""
    random = Random(0)
    stories = list(_chosen(corpora, random))
    budgets: list[tuple[Callable[[Story], Story], int]] = [
        (variants.Swapper(folder, random), 280_000),
        (variants.in_capitals, 320_000),
        (variants.in_lower_case, 90_000),
        (variants.with_names_in_capitals, 40_000),
        (variants.as_headlines, 70_000),
        (partial(variants.with_pairs, random=random), 20_000),
        (variants.as_cell, 10_000),
    ]
    stories += [copy for alter, n_tokens in budgets for copy in _copies(stories, alter, n_tokens, random)]
    random.shuffle(stories)
    return _with_short_forms_first(stories)
