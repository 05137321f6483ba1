"""Link tokens to earlier mentions of the same word, within a window."""

from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Ints, Longs
from crftag.kernels.jit.decorators import kernel
from crftag.kernels.simd import signed

NEAR = 64
"""A token does not see this many before it in its own sequence, so a sentence by itself has no context to work out."""


class Stream(NamedTuple):
    """Tokens in the order in which they were written."""

    words: Ints  # [token]: the number of its word.
    sequence_starts: Longs  # [sequence + 1]
    starts_document: Bytes  # [sequence]
    window: int  # In tokens. Of earlier sequences, a token sees only those that lie wholly within it.


class Links(NamedTuple):
    """Token `later[k]` sees the mention `earlier[k]`. They are in order of `later`, and then nearest first."""

    later: Ints
    earlier: Ints


@kernel
def link(stream: Stream, sees: Bytes, is_seen: Bytes, most: int, latest: Ints, previous: Ints, links: Links) -> int:
    """Write `links` from each token that `sees` to the `most` nearest mentions that are seen. Returns how many.

    `latest[word]` must be -1 throughout. It and `previous[token]` are scratch, for a chain of each word's mentions.
    """
    words, sequence_starts, starts_document, window = stream
    n_links = 0
    n_chained = 0
    oldest = 0  # The first sequence in the window.
    for s in range(len(sequence_starts) - 1):
        first = sequence_starts[s]
        if starts_document[s]:
            oldest = s
        for t in range(first, sequence_starts[s + 1]):
            if not sees[t]:
                continue
            while oldest < s and sequence_starts[oldest] < t - window:
                oldest += 1
            while n_chained < max(first, t - NEAR):
                if is_seen[n_chained]:
                    previous[n_chained] = latest[words[n_chained]]
                    latest[words[n_chained]] = n_chained
                n_chained += 1
            horizon = max(sequence_starts[oldest], t - window)
            full = n_links + most
            mention = signed(latest[words[t]])
            while mention >= horizon and n_links < full:
                links.later[n_links] = t
                links.earlier[n_links] = mention
                n_links += 1
                mention = signed(previous[mention])
    return n_links
