"""Match users' regular expressions over whole tokens, in time linear in the text.

The automaton is Glushkov's: it has a state for each *position*, which is a place in an expression that takes one
character. The text is read once, backwards. Each live position remembers the farthest token at which a match through it
can stop, so the longest match from every token is known without trying any token twice.
"""

from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Ints, Longs
from crftag.kernels.jit.decorators import inline, kernel


class Positions(NamedTuple):
    atoms: Ints  # [position]: the set of characters that it takes.
    opened_rules: Ints  # [position]: the rule whose match it can start, or -1.
    earlier_starts: Longs  # [position + 1]: its run of `earlier`.
    earlier: Ints  # The positions that may come just before each one.


class Characters(NamedTuple):
    """A text, as numbers of its distinct characters."""

    numbers: Ints  # [character of the text]
    taken: Bytes  # [distinct character, atom]: whether the atom takes it.
    closer_starts: Longs  # [distinct character + 1]: its run of `closers`.
    closers: Ints  # The positions that take each one and can end a match.


class Live(NamedTuple):
    """Scratch, with a row for the character in hand and one for that after it."""

    positions: Ints  # [2, position]: a list of the live ones.
    stops: Longs  # [2, position]: the farthest stop through it, or 0 if it is not live.


class Longest(NamedTuple):
    """The longest match that starts at each token."""

    stops: Longs  # [token]: the token after it, or 0 if there is none.
    rules: Ints  # [token]: the last rule to make it.


@inline
def _revive(live: Live, row: int, n_live: int, position: int, stop: int) -> int:
    """Make a position live, and return how many are."""
    if live.stops[row, position] == 0:
        live.positions[row, n_live] = position
        n_live += 1
    live.stops[row, position] = max(live.stops[row, position], stop)
    return n_live


@inline
def _step_back(positions: Positions, text: Characters, character: int, live: Live, row: int, n_after: int) -> int:
    """Fill `row` from the other row, which is cleared, and return how many positions are live."""
    n_live = 0
    for k in range(n_after):
        after = live.positions[1 - row, k]
        for edge in range(positions.earlier_starts[after], positions.earlier_starts[after + 1]):
            position = positions.earlier[edge]
            if text.taken[character, positions.atoms[position]]:
                n_live = _revive(live, row, n_live, position, live.stops[1 - row, after])
        live.stops[1 - row, after] = 0
    return n_live


@inline
def _keep_longest(positions: Positions, live: Live, row: int, n_live: int, token: int, found: Longest) -> None:
    for k in range(n_live):
        position = live.positions[row, k]
        rule = positions.opened_rules[position]
        stop = live.stops[row, position]
        if rule >= 0 and (stop > found.stops[token] or (stop == found.stops[token] and rule > found.rules[token])):
            found.stops[token] = stop
            found.rules[token] = rule


@kernel
def match_patterns(
    positions: Positions,
    text: Characters,
    starts: Longs,
    ends: Longs,
    sentence_starts: Longs,
    live: Live,
    found: Longest,
) -> None:
    """Improve `found` with the matches that lie within a sentence. Token t runs from `starts[t]` to `ends[t]`.

    `live.stops` must be zeros, and is left so.
    """
    row = 0
    for sentence in range(len(sentence_starts) - 1):
        first = sentence_starts[sentence]
        n_live = 0
        for token in range(sentence_starts[sentence + 1] - 1, first - 1, -1):
            last = ends[token] - 1
            space_start = ends[token - 1] if token > first else starts[token]
            for at in range(last, space_start - 1, -1):
                if n_live == 0 and at < last:
                    break
                row = 1 - row
                character = text.numbers[at]
                n_live = _step_back(positions, text, character, live, row, n_live)
                if at == last:
                    for k in range(text.closer_starts[character], text.closer_starts[character + 1]):
                        n_live = _revive(live, row, n_live, text.closers[k], token + 1)
                if at == starts[token]:
                    _keep_longest(positions, live, row, n_live, token, found)
        for k in range(n_live):
            live.stops[row, live.positions[row, k]] = 0
