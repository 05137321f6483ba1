"""Link tokens to earlier mentions of the same word, within a window."""

from typing import NamedTuple

import numpy as np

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
def link(stream: Stream, seers: Longs, seen: Longs, most: int, latest: Ints, previous: Ints, links: Links) -> int:
    """Write `links` from each of `seers` to the `most` nearest mentions among `seen`. Returns how many.

    Both are tokens, ascending. `latest[word]` must be -1 throughout. It and `previous[token]` are scratch, for a chain
    of each word's mentions.
    """
    words, sequence_starts, starts_document, window = stream
    n_links = n_chained = n_done = 0
    oldest = 0  # The first sequence in the window.
    for s in range(len(sequence_starts) - 1):
        first = sequence_starts[s]
        if starts_document[s]:
            oldest = s
        while n_done < len(seers) and seers[np.uint64(n_done)] < sequence_starts[s + 1]:
            t = seers[np.uint64(n_done)]
            n_done += 1
            while n_chained < len(seen) and seen[np.uint64(n_chained)] < max(first, t - NEAR):
                token = np.uint64(seen[np.uint64(n_chained)])
                previous[token] = latest[np.uint32(words[token])]
                latest[np.uint32(words[token])] = token
                n_chained += 1
            mention = signed(latest[np.uint32(words[np.uint64(t)])])
            if mention < max(t - window, 0):
                continue
            while oldest < s and sequence_starts[oldest] < t - window:
                oldest += 1
            horizon = max(sequence_starts[oldest], t - window)
            full = n_links + most
            while mention >= horizon and n_links < full:
                links.later[n_links] = t
                links.earlier[n_links] = mention
                n_links += 1
                mention = signed(previous[mention])
    return n_links
