"""Features of what a word's earlier mentions looked like.

They follow the context aggregation of Ratinov and Roth, "Design Challenges and Misconceptions in Named Entity
Recognition" (2009). A token with no earlier mention has none, so a sentence by itself is nothing new to a model.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crftag.containers.corpus import NO_VALUES, without_repeats
from crftag.containers.printing import joined
from crftag.containers.strings import pack, take
from crftag.context.mentions import Mentions
from crftag.kernels.arrays import Flags, Ints, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings

_NO_WORD = -1


class _Uses(NamedTuple):
    """Each of `tokens` has a feature: `name`, and then its one of `words` if there are any."""

    name: str
    tokens: Ints
    words: Ints | None = None


def _of_case(mentions: Mentions) -> Iterator[_Uses]:
    """How the word was written before, which says most where its own capital says least."""
    starts_sequence = mentions.at_edge[:-1]
    by_choice = mentions.capitalised & ~mentions.in_capitals & ~starts_sequence
    now = {
        "first": mentions.capitalised & ~mentions.in_capitals & starts_sequence,
        "capitalised": by_choice,
        "capitals": mentions.in_capitals,
        "lower": mentions.in_lower_case,
    }
    earlier = {
        "lower": mentions.links(mentions.capitalised, mentions.in_lower_case).later,
        "capitalised": mentions.links(mentions.capitalised | mentions.in_lower_case, by_choice).later,
    }
    for was, tokens in earlier.items():
        for is_now, flags in now.items():
            yield _Uses(f"earlier-case:{was}/now-{is_now}", tokens[flags[tokens]])


def _of_surroundings(mentions: Mentions) -> Iterator[_Uses]:
    """The longer name that an earlier mention was part of, and the words on either side of that."""
    later, earlier = mentions.names
    firsts, lasts = mentions.runs(earlier)
    for name, neighbours, ends in (("before", mentions.before, firsts), ("after", mentions.after, lasts)):
        words = neighbours[ends]
        is_news = (words != _NO_WORD) & (words != neighbours[later])
        yield _Uses(f"earlier-{name}:", later[is_news], words[is_news])
    for name, ends in (("first", firsts), ("last", lasts)):
        is_other = ends != earlier
        yield _Uses(f"earlier-name-{name}:", later[is_other], mentions.words[ends[is_other]])
    places = {
        "alone": (firsts == lasts) & mentions.capitalised[earlier],
        "first": (firsts == earlier) & (earlier < lasts),
        "inside": (firsts < earlier) & (earlier < lasts),
        "last": (firsts < earlier) & (earlier == lasts),
    }
    for place, flags in places.items():
        yield _Uses(f"earlier-place:{place}", later[flags])


def mention_features(
    mentions: Mentions, first_sequence: int, number: Callable[[Strings], Ints], wanted: Flags | None = None
) -> Tokens:
    """The features of the sequences from `first_sequence` on, or of only their `wanted` tokens.

    `number` is given their names in the order of use.
    """
    sequence_starts = mentions.sequence_starts[first_sequence:]
    groups = [*_of_case(mentions), *_of_surroundings(mentions)]
    tokens = np.concatenate([uses.tokens for uses in groups]) - sequence_starts[0]
    kinds = np.arange(len(groups)).repeat([len(uses.tokens) for uses in groups])
    words = np.concatenate([np.full(len(u.tokens), _NO_WORD) if u.words is None else u.words for u in groups])
    order = np.argsort(tokens, kind="stable")[np.count_nonzero(tokens < 0) :]
    if wanted is not None:
        order = order[wanted[tokens[order]]]

    data, starts, ends = take(mentions.texts, words[order])
    endings = Strings(data, starts, np.where(words[order] == _NO_WORD, starts, ends))
    ids = number(joined(take(pack([uses.name for uses in groups]), kinds[order]), endings))
    counts = np.bincount(tokens[order], minlength=sequence_starts[-1] - sequence_starts[0])
    return without_repeats(Tokens(ids, NO_VALUES, offsets_of(counts), sequence_starts - sequence_starts[0]))
