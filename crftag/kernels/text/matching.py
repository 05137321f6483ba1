r"""Match regular expressions within words, and lexicon phrases across them.

Expressions run by the bit-parallel Shift-And algorithm, extended to optional and repeated characters (Navarro and
Raffinot, 2002, "Flexible Pattern Matching in Strings", chapter 4). Here it reads each word backwards. An expression is
a list of items that each match one character, and a set of items is a mask, with bit 0 for the expression's end. An
item is live at a character if the expression from that item on matches there. For `\u.*s$` on "Cats":

    item    \u  .*  s   end
    bit     3   2   1   0

    at      C     a     t     s     the end
    live    1100  0100  0100  0110  0001

The first item is live at "C", so a match starts there. A forward walk along the live items then finds its end.
"""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed

PHRASE_WORDS = 32
"""The most words in a phrase, which bounds the work at each token."""
N_PLACES = 4
ALONE, FIRST, INSIDE, LAST = range(N_PLACES)  # A word's place in a phrase.

_END = 1  # The mask of an expression's end.


class Pattern(NamedTuple):
    """A compiled expression. The last item has bit 1, and the first has bit `size`."""

    by_kind: Longs  # [kind of character]: the items that take all of that kind.
    literals: Longs  # [literal]: the code point of an item that takes just one.
    literal_items: Longs  # [literal]: that item.
    repeated: int  # Items followed by `*`.
    optional: int  # Items followed by `*` or `?`.
    size: int  # The number of items.
    at_start: int  # Whether it starts with `^`.
    at_end: int  # Whether it ends with `$`.


class Spellings(NamedTuple):
    """Some words, end to end."""

    code_points: UInts  # [character]
    kinds: Bytes  # [character]
    starts: Longs  # [word + 1]: each one's first character, then the number of characters.


class Matches(NamedTuple):
    """The first match in each word, as positions among all the characters; both are -1 where there is none."""

    starts: Longs  # [word]
    ends: Longs  # [word]


class Trie(NamedTuple):
    """Phrases as a tree. Node w is the phrase of word w alone; the nodes after those are the edges' ends, in order."""

    edge_starts: Longs  # [node + 1]: each one's first edge, then the number of edges.
    edge_words: Ints  # [edge]: the word that it adds. Ascending within each node.
    entries: Ints  # [node]: which combination of classes its phrase has, or 0 if it only begins longer ones.


@inline
def _with_skipped(live: int, optional: int) -> int:
    """Add each optional item that comes just before a live one. The carry of a sum runs through a chain of them."""
    seeds = (live << 1) & optional
    return live | ((((optional + seeds) ^ optional) | seeds) & optional)


@inline
def _match_start(pattern: Pattern, words: Spellings, w: int, live_at: Longs, takers_at: Longs) -> int:
    """Read word w backwards, writing `live_at` and `takers_at`. Returns where its first match starts, or -1."""
    first_item = 1 << pattern.size
    fresh = 0 if pattern.at_end else _END  # Without `$`, a match may end at any character.
    first = signed(words.starts[w])
    at = signed(words.starts[w + 1])
    if pattern.at_start and not pattern.at_end and not pattern.repeated:
        at = min(at, first + pattern.size)  # A prefix cannot reach further.
    live = _with_skipped(_END, pattern.optional)
    live_at[at] = live
    takers_at[at] = 0
    start = at if live & first_item else -1
    while at > first and live:
        at -= 1
        takers = pattern.by_kind[words.kinds[at]]
        for k in range(len(pattern.literals)):
            takers |= pattern.literal_items[k] if pattern.literals[k] == words.code_points[at] else 0
        takers &= ((live << 1) & ~pattern.repeated) | (live & pattern.repeated)
        live = _with_skipped(takers | fresh, pattern.optional)
        live_at[at] = live
        takers_at[at] = takers
        start = at if live & first_item else start
    return -1 if pattern.at_start and start != first else start


@inline
def _match_end(pattern: Pattern, at: int, live_at: Longs, takers_at: Longs) -> int:
    """Where the match that starts `at` ends. As in Wapiti, `*` takes as little as it can and `?` as much."""
    item = 1 << pattern.size
    while item != _END:
        next_item = item >> 1
        if item & pattern.repeated and not live_at[at] & next_item:
            at += 1
        else:
            at += 1 if takers_at[at] & item & ~pattern.repeated else 0
            item = next_item
    return at


@kernel
def match(pattern: Pattern, words: Spellings, live_at: Longs, takers_at: Longs, found: Matches) -> None:
    """Write the first match in each word, in time linear in its length.

    `live_at` and `takers_at` are scratch, [character + 1]: the live items, and those that are so by taking it.
    """
    for w in range(len(words.starts) - 1):
        start = _match_start(pattern, words, w, live_at, takers_at)
        found.starts[w] = start
        found.ends[w] = _match_end(pattern, start, live_at, takers_at) if start >= 0 else -1


@inline
def _child(trie: Trie, node: int, word: int) -> int:
    """The node of this phrase with one more word, or -1, by a binary search with no branch for the CPU to guess."""
    n_words = len(trie.entries) - len(trie.edge_words)
    edge = trie.edge_starts[np.uint64(node)]
    count = trie.edge_starts[np.uint64(node + 1)] - edge
    if (word < 0) | (count == 0):
        return -1
    while count > 1:
        half = count >> 1
        edge += half * (trie.edge_words[np.uint64(edge + half)] <= word)
        count -= half
    return signed(n_words + edge) if trie.edge_words[np.uint64(edge)] == word else -1


@kernel
def find_phrases(trie: Trie, spellings: Ints, words: Ints, sequence_starts: Longs, found: Ints) -> None:
    """Mark the longest phrases from left to right, as `found[token] = N_PLACES * entry + place`, and other tokens as 0.

    Token t is the trie's word `spellings[k, words[t]]` in its k-th spelling, or -1. Earlier spellings win ties.
    """
    for s in range(len(sequence_starts) - 1):
        t, stop = sequence_starts[s], sequence_starts[s + 1]
        while t < stop:
            entry = length = 0
            for k in range(len(spellings)):
                node = signed(spellings[k, words[t]])
                n_taken = 1
                while node >= 0:
                    if trie.entries[node] and n_taken > length:
                        entry = trie.entries[node]
                        length = n_taken
                    if t + n_taken == stop or n_taken == PHRASE_WORDS:
                        break
                    node = _child(trie, node, spellings[k, words[t + n_taken]])
                    n_taken += 1
            found[t] = N_PLACES * entry + (FIRST if length > 1 else ALONE)
            for i in range(1, length):
                found[t + i] = N_PLACES * entry + (INSIDE if i < length - 1 else LAST)
            t += max(length, 1)
