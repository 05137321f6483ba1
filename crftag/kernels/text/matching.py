"""Match regular expressions within words, and lexicon phrases across them."""

from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel

PHRASE_WORDS = 32
ALONE, FIRST, INSIDE, LAST = range(4)  # A word's place in a phrase.


class Pattern(NamedTuple):
    """A row of items that each match one character. In a mask, bit 1 is the last item and bit 0 the pattern's end."""

    by_kind: Longs  # For each kind of character, the items that take all of that kind.
    literals: Longs  # Pairs of a code point and the items that take it.
    repeated: int  # Items followed by `*`.
    optional: int  # Items followed by `*` or `?`.
    size: int
    at_start: int
    at_end: int


class Trie(NamedTuple):
    """Phrases as a tree. Node w is the phrase of word w alone; the nodes after those are the edges, in order."""

    edge_starts: Longs  # Each node's first edge.
    edge_words: Ints  # Ascending within each node.
    entries: Ints  # For each node, the number of its classes, or 0 if no entry ends there.


@inline
def _skipping(live: int, optional: int) -> int:
    """Add each optional item that comes just before a live one. The carry of a sum runs through a row of them."""
    seeds = (live << 1) & optional
    return live | ((((optional + seeds) ^ optional) | seeds) & optional)


@kernel
def match(pattern: Pattern, codes: UInts, kinds: Bytes, starts: Longs, masks: Longs, spans: Longs) -> None:
    """Write the first match in word w as the characters `spans[0, w]` to `spans[1, w]`, or -1 to -1.

    As in Wapiti, `*` takes as little as it can and `?` as much. A backward pass notes in `masks[0]` the items from
    which the rest can match at each character, and in `masks[1]` those that do so by taking it. Time is linear.
    """
    repeated, optional, whole = pattern.repeated, pattern.optional, 1 << pattern.size
    for w in range(len(starts) - 1):
        first, at = starts[w], starts[w + 1]
        if pattern.at_start and not pattern.at_end and not repeated:
            at = min(at, first + pattern.size)
        live = masks[0, at] = _skipping(1, optional)
        masks[1, at] = 0
        begin = at if live & whole else -1
        while at > first and live:
            at -= 1
            takers = pattern.by_kind[kinds[at]]
            for k in range(0, len(pattern.literals), 2):
                takers |= pattern.literals[k + 1] * (pattern.literals[k] == codes[at])
            takers &= ((live << 1) & ~repeated) | (live & repeated)
            live = _skipping(takers | (1 - pattern.at_end), optional)
            masks[0, at], masks[1, at] = live, takers
            begin = at if live & whole else begin
        if pattern.at_start and begin != first:
            begin = -1
        end, item = begin, whole
        while begin >= 0 and item > 1:
            if item & repeated and not masks[0, end] & (item >> 1):
                end += 1
            else:
                end += (masks[1, end] & item & ~repeated) != 0
                item >>= 1
        spans[0, w], spans[1, w] = begin, end


@inline
def _child(trie: Trie, node: int, word: int) -> int:
    low, high = trie.edge_starts[node], trie.edge_starts[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if trie.edge_words[middle] == word:
            return int(len(trie.entries) - len(trie.edge_words) + middle)
        if trie.edge_words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return -1


@kernel
def find_phrases(trie: Trie, spellings: Ints, words: Ints, sequence_starts: Longs, found: Ints) -> None:
    """Mark the longest phrases from left to right, as `4 * entry + place`, and other tokens as 0.

    Token t is the trie's word `spellings[k, words[t]]` in its k-th spelling, or -1. Earlier spellings win ties.
    """
    for s in range(len(sequence_starts) - 1):
        t, stop = sequence_starts[s], sequence_starts[s + 1]
        while t < stop:
            entry = length = 0
            for k in range(len(spellings)):
                node, taken = int(spellings[k, words[t]]), 1
                while node >= 0:
                    if trie.entries[node] and taken > length:
                        entry, length = trie.entries[node], taken
                    if t + taken == stop or taken == PHRASE_WORDS:
                        break
                    node = _child(trie, node, spellings[k, words[t + taken]])
                    taken += 1
            found[t] = 4 * entry + (FIRST if length > 1 else ALONE)
            for i in range(1, length):
                found[t + i] = 4 * entry + (INSIDE if i < length - 1 else LAST)
            t += max(length, 1)
