"""Features of what a word's earlier mentions looked like.

A token with no earlier mention has none, so a sentence by itself is nothing new to a model. None of them names a word:
features of the words around earlier mentions gain little in documents, and cost more than that outside them.
"""

from collections.abc import Callable

import numpy as np

from crftag.containers.corpus import NO_VALUES
from crftag.containers.strings import pack, take
from crftag.context.mentions import Mentions
from crftag.kernels.arrays import Flags, Ints, offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.text.interning import Strings

_Uses = dict[str, Ints]
"""The tokens that have each feature. They may repeat."""


def _of_case(mentions: Mentions) -> _Uses:
    """How the word was written before, which says most where its own capital says least."""
    starts_sequence = mentions.at_edge[:-1]
    in_title_case = mentions.capitalised & ~mentions.in_capitals
    by_choice = in_title_case & ~starts_sequence
    now = {
        "first": in_title_case & starts_sequence,
        "capitalised": by_choice,
        "capitals": mentions.in_capitals,
        "lower": mentions.in_lower_case,
    }
    earlier = {
        "lower": mentions.links(mentions.capitalised, mentions.in_lower_case).later,
        "capitalised": mentions.links(mentions.capitalised | mentions.in_lower_case, by_choice).later,
    }
    return {
        f"earlier-case:{was}/now-{is_now}": tokens[flags[tokens]]
        for was, tokens in earlier.items()
        for is_now, flags in now.items()
    }


def _of_place(mentions: Mentions) -> _Uses:
    """Where an earlier mention stood in a run of capitalised words. A surname was last, and a town alone."""
    later, earlier = (tokens[mentions.capitalised[mentions.names.earlier]] for tokens in mentions.names)
    joined = np.zeros(len(mentions.at_edge), bool)  # [t]: whether tokens t - 1 and t are in one run.
    joined[1:-1] = mentions.capitalised[:-1] & mentions.capitalised[1:] & ~mentions.at_edge[1:-1]
    follows = joined[earlier]
    goes_on = joined[earlier + 1]
    return {
        "earlier-place:alone": later[~follows & ~goes_on],
        "earlier-place:first": later[~follows & goes_on],
        "earlier-place:inside": later[follows & goes_on],
        "earlier-place:last": later[follows & ~goes_on],
    }


def mention_features(
    mentions: Mentions, first_sequence: int, number: Callable[[Strings], Ints], wanted: Flags | None = None
) -> Tokens:
    """The features of the sequences from `first_sequence` on, or of only their `wanted` tokens.

    `number` is given their names in the order of first use.
    """
    sequence_starts = mentions.sequence_starts[first_sequence:]
    uses = _of_case(mentions) | _of_place(mentions)
    keys = np.concatenate([users.astype(np.int64) * len(uses) + kind for kind, users in enumerate(uses.values())])
    keys = np.sort(keys) - sequence_starts[0] * len(uses)
    keys = keys[keys >= 0]
    tokens, kinds = np.divmod(keys[np.diff(keys, prepend=-1) != 0], len(uses))
    if wanted is not None:
        kinds = kinds[wanted[tokens]]
        tokens = tokens[wanted[tokens]]
    ids = number(take(pack(list(uses)), kinds))
    counts = np.bincount(tokens, minlength=sequence_starts[-1] - sequence_starts[0])
    return Tokens(ids, NO_VALUES, offsets_of(counts), sequence_starts - sequence_starts[0])
