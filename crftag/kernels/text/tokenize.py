"""Cut code points into tokens and sentences. docs/ner.md gives the rules.

A token depends only on the text from its first character up to the next space, and a sentence only on the text from
its first token on and on whether that starts a line. Text can therefore be cut before any sentence.
"""

from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel

# Kinds of character. Those up to SPACE separate tokens, and those from MARK to DIGIT make up words.
NEWLINE, BREAK, SPACE, MARK, UPPER, LOWER, CASELESS, DIGIT, IDEOGRAPH, STOP, WIDE_STOP, CLOSER, OTHER = range(1, 14)
# Ways to split.
AUTO, LINES, TOKENS, CHARACTERS = range(4)
# Kinds of listed word. A starter, such as The, begins a sentence even after an abbreviation.
UNLISTED, ABBREVIATION, STARTER, CLITIC = range(4)
# How a sentence so far ends: not yet; with a period; with !, ? or dots; with an abbreviation; with a wide stop.
_OPEN, _PERIOD, _EXCLAIMED, _ABBREVIATED, _CLOSED = range(5)

LONGEST_TOKEN = 1024  # In characters. A wider gap between two tokens ends a sentence.
LONG_SENTENCE = 1000  # In tokens. Past it a sentence ends at any punctuation, and at twice this it ends anyway.
LOOKAHEAD = 16  # The most characters read past the end of a longest token. So many spaces must follow the text.
LONGEST_HEADING = 40  # In characters. Hard-wrapped lines are longer.
KEY_BITS = 7  # A listed word is ASCII, and its key is one number with this many bits for each character.
_KEY_LENGTH = 9  # The characters that fit in an int64.
_LAST_ASCII = 127  # Stands for every later character too, and is in no listed word.
_LONGEST_CLITIC = 3  # With its apostrophe: 'll.

_LF, _CR, _JOINER = 0x0A, 0x0D, 0x200D
_DOT, _COMMA, _COLON, _SLASH, _HYPHEN, _AT, _HASH, _AMPERSAND, _UNDERSCORE, _STAR = map(ord, ".,:/-@#&_*")
_APOSTROPHE, _CURLY_APOSTROPHE, _QUOTE, _LESS, _GREATER, _BULLET = map(ord, "'’\"<>•")
_I, _N, _T, _W = map(ord, "Intw")
_CASE_BIT = 0x20  # Set in an ASCII letter, it gives the lower case.


class CodePoints(NamedTuple):
    """A text of `size` characters and then LOOKAHEAD spaces, with the listed words."""

    codes: UInts  # [size + LOOKAHEAD].
    kinds: Bytes  # [size + LOOKAHEAD]: the kind of each character.
    listed_keys: Longs  # [listed word], ascending.
    listed_kinds: Bytes  # [listed word].
    starts_line: int  # Whether the first character is at the start of a line.


@inline
def _in_word(kind: int) -> bool:
    return MARK <= kind <= DIGIT


@inline
def _is_apostrophe(code: int) -> bool:
    return code == _APOSTROPHE or code == _CURLY_APOSTROPHE


@kernel
def _listed(text: CodePoints, start: int, end: int) -> int:
    """The kind of listed word that these characters make, by binary search."""
    if end - start > _KEY_LENGTH:
        return UNLISTED
    key = 0
    for at in range(start, end):
        key = key * (1 << KEY_BITS) + min(text.codes[at], _LAST_ASCII)
    low = 0
    high = len(text.listed_keys) - 1
    while low < high:
        middle = (low + high) // 2
        if text.listed_keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return text.listed_kinds[low] if text.listed_keys[low] == key else UNLISTED


@kernel
def _clitic_end(text: CodePoints, at: int) -> int:
    """Where the clitic that starts here ends, or 0 if none does."""
    codes = text.codes
    kinds = text.kinds
    if codes[at] | _CASE_BIT == _N and _is_apostrophe(codes[at + 1]) and codes[at + 2] | _CASE_BIT == _T:  # n't
        return 0 if _in_word(kinds[at + 3]) else at + 3
    if not _is_apostrophe(codes[at]):
        return 0
    end = at + 1
    while end <= at + _LONGEST_CLITIC and _in_word(kinds[end]):
        end += 1
    return end if _listed(text, at + 1, end) == CLITIC else 0


@inline
def _address_end(text: CodePoints, at: int, limit: int) -> int:
    """Where a URL ends: before a space, a quote or an angle bracket, less the punctuation that comes last."""
    end = at
    while at < limit and text.kinds[at] > SPACE and text.kinds[at] != IDEOGRAPH and text.kinds[at] != WIDE_STOP:
        code = text.codes[at]
        if code == _QUOTE or code == _LESS or code == _GREATER:
            break
        at += 1
        if _in_word(text.kinds[at - 1]) or code == _SLASH:
            end = at
    return end


@inline
def _joins(text: CodePoints, part: int, at: int) -> bool:
    """Whether the punctuation at `at` holds the letters or digits from `part` to those after it."""
    kinds = text.kinds
    code = text.codes[at]
    first = kinds[part]
    after = kinds[at + 1]
    if code == _COMMA or code == _COLON or code == _SLASH:
        return bool(kinds[at - 1] == DIGIT and after == DIGIT)
    lower_word_follows = kinds[at + 2] == LOWER and kinds[at + 3] == LOWER
    if code == _HYPHEN:  # Not in London-based or anti-Castro, but in Jong-un and al-Assad.
        if first == UPPER and after == LOWER:
            return at - part < 2 or not lower_word_follows
        return not (first == LOWER and after == UPPER and at - part > 2)
    if code == _DOT:  # Not where a space is missing before a capitalised word.
        return not (after == UPPER and lower_word_follows)
    if _is_apostrophe(code):
        return _clitic_end(text, at) == 0
    return bool(code == _AT or code == _AMPERSAND or code == _UNDERSCORE)


@kernel
def _word_end(text: CodePoints, start: int, limit: int) -> int:
    """Where the word, number, address or abbreviation that starts here ends."""
    codes = text.codes
    kinds = text.kinds
    at = start
    part = start  # Where the letters or digits since the last punctuation start.
    dotted = True  # Whether it is made of one or two letters at a time, with periods between them: U.S, Ph.D.
    while True:
        while at < limit and _in_word(kinds[at]):
            at += 1
        if at >= limit or kinds[at] <= SPACE:
            return at
        www = at == start + 3 and codes[at] == _DOT and codes[start] == codes[start + 1] == codes[start + 2] == _W
        if www or (codes[at] == _COLON and codes[at + 1] == _SLASH and codes[at + 2] == _SLASH):
            return _address_end(text, at, limit)
        if _is_apostrophe(codes[at]) and _clitic_end(text, at - 1):  # The n of n't is no part of the word before.
            return at - 1 if at - 1 > start else at + 2
        dotted = dotted and at - part <= 2 and kinds[part] != DIGIT and codes[at] == _DOT
        if not (_in_word(kinds[at + 1]) and _joins(text, part, at)):
            break
        at += 1
        part = at
    if codes[at] != _DOT or (codes[at + 1] == _DOT and codes[at + 2] == _DOT):  # No period, or an ellipsis.
        return at
    initial = at - part == 1 and kinds[part] == UPPER and codes[part] != _I  # "I." mostly ends a sentence.
    keeps_period = (dotted and (part > start or initial)) or _listed(text, start, at) == ABBREVIATION
    return at + 1 if keeps_period else at


@inline
def _token_end(text: CodePoints, start: int, mode: int) -> int:
    codes = text.codes
    kinds = text.kinds
    limit = start + LONGEST_TOKEN
    code = codes[start]
    at = start + 1
    if mode == TOKENS:
        while at < limit and kinds[at] > SPACE:
            at += 1
        return at
    if mode != CHARACTERS and kinds[start] != IDEOGRAPH:
        tagged = (code == _AT or code == _HASH) and UPPER <= kinds[at] <= CASELESS  # @name or #topic.
        if tagged or _in_word(kinds[start]):
            return _word_end(text, at if tagged else start, limit)
        if _is_apostrophe(code) and _clitic_end(text, start):
            return _clitic_end(text, start)
        while at < limit and codes[at] == code:  # Repeated punctuation is one token.
            at += 1
    # A character keeps its combining marks, and an emoji those that are joined to it.
    while at < limit and (kinds[at] == MARK or (codes[at - 1] == _JOINER and kinds[at] == OTHER)):
        at += 1
    return at


@inline
def _ending(text: CodePoints, start: int, end: int, before: int) -> int:
    """How a sentence ends with this token. `before` is how it ended without it, or _OPEN after a space."""
    kind = text.kinds[start]
    period = text.codes[end - 1] == _DOT
    if kind == CLOSER and not _in_word(text.kinds[end - 1]):
        return before
    if kind == STOP:
        return _PERIOD if period and end - start == 1 else _EXCLAIMED
    if kind == WIDE_STOP:
        return _CLOSED
    return _ABBREVIATED if period else _OPEN


@inline
def _starts_sentence(text: CodePoints, start: int, end: int, ending: int, gap: int, newlines: int) -> bool:
    """Whether this token begins a sentence, where the space before it does not settle that."""
    kind = text.kinds[start]
    code = text.codes[start]
    if newlines and text.kinds[start + 1] == SPACE and (code == _HYPHEN or code == _STAR or code == _BULLET):
        return True  # An item of a list.
    if ending == _ABBREVIATED:
        return _listed(text, start, end) == STARTER
    if ending == _CLOSED:
        return not STOP <= kind <= CLOSER
    return ending != _OPEN and (kind != LOWER if gap else kind == UPPER)


@inline
def _skip_space(text: CodePoints, at: int, size: int) -> tuple[int, int]:
    """Where the next token starts, and the line ends on the way there. A break counts as a blank line."""
    newlines = 0
    while at < size and text.kinds[at] <= SPACE:
        if text.kinds[at] == BREAK:
            newlines += 2
        elif text.kinds[at] == NEWLINE and not (at > 0 and text.codes[at] == _LF and text.codes[at - 1] == _CR):
            newlines += 1
        at += 1
    return at, newlines


@inline
def _must_end(text: CodePoints, last_token_start: int, length: int, mode: int, gap: int, newlines: int) -> bool:
    """Whether a sentence of `length` tokens is over whatever its words: by its line ends, or by the limits."""
    most_newlines = 1 if mode == AUTO else 0  # Running text may be hard-wrapped.
    if newlines > most_newlines or gap > LONGEST_TOKEN or length >= 2 * LONG_SENTENCE:
        return True
    return bool(length >= LONG_SENTENCE and text.kinds[last_token_start] >= STOP)


@inline
def _ends_running_text(
    text: CodePoints, start: int, end: int, ending: int, heading: bool, gap: int, newlines: int
) -> bool:
    """Whether a sentence is over before this token. `end` is `start` if the token is not known yet."""
    if ending == _OPEN and not newlines:
        return False
    if gap > 0 and (ending == _PERIOD or ending == _CLOSED or (ending == _EXCLAIMED and newlines > 0)):
        return True
    if end == start:
        return False
    if _starts_sentence(text, start, end, ending, gap, newlines):
        return True
    return bool(heading and newlines > 0 and text.kinds[start] != LOWER)


@kernel
def split(
    text: CodePoints, size: int, trusted: int, mode: int, starts: Longs, ends: Longs, sentence_starts: Longs
) -> int:
    """Write the tokens that start before `trusted`, and return how many sentences are known to be whole.

    The three arrays, of `size + 1` items each, are written. `sentence_starts` gets each whole sentence's first token,
    and one more item. `starts` for that item is where the rest begins.
    """
    at = 0
    n_tokens = 0
    n_sentences = 0
    first = 0  # The first token of the sentence so far.
    sentence_starts[0] = 0
    ending = _OPEN
    heading = False  # Whether the sentence so far is the start of one line, and has no word in lower case.
    while True:
        start, newlines = _skip_space(text, at, size)
        gap = start - at
        starts[n_tokens] = start
        end = _token_end(text, start, mode) if start < trusted else start
        if n_tokens > first and (
            _must_end(text, starts[n_tokens - 1], n_tokens - first, mode, gap, newlines)
            or (mode == AUTO and _ends_running_text(text, start, end, ending, heading, gap, newlines))
        ):
            n_sentences += 1
            first = n_tokens
            sentence_starts[n_sentences] = first
            ending = _OPEN
        if end == start:
            return n_sentences
        if n_tokens == first:
            heading = newlines > 0 or (n_tokens == 0 and text.starts_line != 0)
        elif newlines:
            heading = False
        heading = heading and text.kinds[start] != LOWER and end - starts[first] < LONGEST_HEADING
        ending = _ending(text, start, end, _OPEN if gap else ending)
        ends[n_tokens] = end
        n_tokens += 1
        at = end
