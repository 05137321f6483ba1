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
# Kinds of listed word.
ABBREVIATION, STARTER, CLITIC = range(1, 4)
# How a sentence so far ends.
_OPEN, _PERIOD, _EXCLAIMED, _ABBREVIATED, _CLOSED = range(5)

LONGEST_TOKEN = 1024  # In characters. A wider gap between two tokens ends a sentence.
LONG_SENTENCE = 1000  # In tokens. Past it a sentence ends at any punctuation, and at twice this it ends anyway.
LOOKAHEAD = 16  # The most characters read past the end of a longest token. So many spaces must follow the text.
LONGEST_HEADING = 40  # In characters.
KEY_LENGTH = 9

_LF, _CR, _JOINER = 0x0A, 0x0D, 0x200D
_DOT, _COMMA, _COLON, _SLASH, _HYPHEN, _AT, _HASH, _AMPERSAND, _UNDERSCORE, _STAR = map(ord, ".,:/-@#&_*")
_APOSTROPHE, _CURLY_APOSTROPHE, _QUOTE, _LESS, _GREATER, _BULLET = map(ord, "'’\"<>•")
_I, _N, _T, _W = map(ord, "Intw")
_CASE_BIT = 0x20


class Text(NamedTuple):
    codes: UInts
    kinds: Bytes
    keys: Longs  # The listed words, ascending, at 7 bits a character.
    key_kinds: Bytes
    starts_line: int


@inline
def _in_word(kind: int) -> bool:
    return MARK <= kind <= DIGIT


@inline
def _is_apostrophe(code: int) -> bool:
    return code == _APOSTROPHE or code == _CURLY_APOSTROPHE


@kernel
def _listed(text: Text, start: int, end: int) -> int:
    """The kind of a listed word, or 0."""
    if end - start > KEY_LENGTH:
        return 0
    key = 0
    for at in range(start, end):
        key = key * 128 + min(text.codes[at], 127)
    low, high = 0, len(text.keys) - 1
    while low < high:
        middle = (low + high) // 2
        if text.keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return text.key_kinds[low] if text.keys[low] == key else 0


@kernel
def _clitic_end(text: Text, at: int) -> int:
    """Where the clitic that starts here ends, or 0 if none does."""
    codes, kinds = text.codes, text.kinds
    if codes[at] | _CASE_BIT == _N and _is_apostrophe(codes[at + 1]) and codes[at + 2] | _CASE_BIT == _T:
        return 0 if _in_word(kinds[at + 3]) else at + 3
    if not _is_apostrophe(codes[at]):
        return 0
    end = at + 1
    while end < at + 4 and _in_word(kinds[end]):
        end += 1
    return end if _listed(text, at + 1, end) == CLITIC else 0


@inline
def _address_end(text: Text, at: int, limit: int) -> int:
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
def _joins(text: Text, part: int, at: int) -> bool:
    """Whether the punctuation at `at` holds the letters or digits from `part` to those after it."""
    code, kinds = text.codes[at], text.kinds
    first, after = kinds[part], kinds[at + 1]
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
def _word_end(text: Text, start: int, limit: int) -> int:
    codes, kinds = text.codes, text.kinds
    at = part = start
    dotted = True  # Whether it is made of one or two letters at a time, with periods between them.
    while True:
        while at < limit and _in_word(kinds[at]):
            at += 1
        if at >= limit or kinds[at] <= SPACE:
            return at
        web = at == start + 3 and codes[at] == _DOT and codes[start] == codes[start + 1] == codes[start + 2] == _W
        if web or (codes[at] == _COLON and codes[at + 1] == _SLASH and codes[at + 2] == _SLASH):
            return _address_end(text, at, limit)
        if _is_apostrophe(codes[at]) and _clitic_end(text, at - 1):
            return at - 1 if at - 1 > start else at + 2
        dotted = dotted and at - part <= 2 and kinds[part] != DIGIT and codes[at] == _DOT
        if not (_in_word(kinds[at + 1]) and _joins(text, part, at)):
            break
        at = part = at + 1
    if codes[at] != _DOT or (codes[at + 1] == _DOT and codes[at + 2] == _DOT):
        return at
    initial = at - part == 1 and kinds[part] == UPPER and codes[part] != _I
    return at + 1 if (dotted and (part > start or initial)) or _listed(text, start, at) == ABBREVIATION else at


@inline
def _token_end(text: Text, start: int, mode: int) -> int:
    codes, kinds, limit = text.codes, text.kinds, start + LONGEST_TOKEN
    code, at = codes[start], start + 1
    if mode == TOKENS:
        while at < limit and kinds[at] > SPACE:
            at += 1
        return at
    if mode != CHARACTERS and kinds[start] != IDEOGRAPH:
        tagged = (code == _AT or code == _HASH) and UPPER <= kinds[at] <= CASELESS
        if tagged or _in_word(kinds[start]):
            return _word_end(text, start + tagged, limit)
        if _is_apostrophe(code) and _clitic_end(text, start):
            return _clitic_end(text, start)
        while at < limit and codes[at] == code:
            at += 1
    while at < limit and (kinds[at] == MARK or (codes[at - 1] == _JOINER and kinds[at] == OTHER)):
        at += 1
    return at


@inline
def _ending(text: Text, start: int, end: int, before: int) -> int:
    """How a sentence ends with this token. `before` is how it ended without it, or _OPEN after a space."""
    kind, period = text.kinds[start], text.codes[end - 1] == _DOT
    if kind == CLOSER and not _in_word(text.kinds[end - 1]):
        return before
    if kind == STOP:
        return _PERIOD if period and end - start == 1 else _EXCLAIMED
    return _CLOSED if kind == WIDE_STOP else _ABBREVIATED if period else _OPEN


@inline
def _starts_sentence(text: Text, start: int, end: int, ending: int, gap: int, newlines: int) -> bool:
    """Whether this token begins a sentence, where the space before it does not settle that."""
    kind, code = text.kinds[start], text.codes[start]
    if newlines and text.kinds[start + 1] == SPACE and (code == _HYPHEN or code == _STAR or code == _BULLET):
        return True
    if ending == _ABBREVIATED:
        return _listed(text, start, end) == STARTER
    if ending == _CLOSED:
        return not STOP <= kind <= CLOSER
    return ending != _OPEN and (kind != LOWER if gap else kind == UPPER)


@kernel
def split(text: Text, size: int, trusted: int, mode: int, starts: Longs, ends: Longs, sentence_starts: Longs) -> int:
    """Write the tokens that start before `trusted`, and return how many sentences are known to be whole.

    `sentence_starts` gets each one's first token, and one more item. `starts` for that item is where the rest begins.
    """
    at = n_tokens = first = n_sentences = sentence_starts[0] = 0
    ending = _OPEN
    heading = False  # Whether the sentence so far is the start of one line, and has no word in lower case.
    while True:
        previous, newlines = at, 0
        while at < size and text.kinds[at] <= SPACE:
            if text.kinds[at] == BREAK:
                newlines += 2
            elif text.kinds[at] == NEWLINE and not (at > 0 and text.codes[at] == _LF and text.codes[at - 1] == _CR):
                newlines += 1
            at += 1
        gap, length, starts[n_tokens] = at - previous, n_tokens - first, at
        end = _token_end(text, at, mode) if at < trusted else at
        if length:
            over = newlines > (mode == AUTO) or gap > LONGEST_TOKEN or length >= 2 * LONG_SENTENCE
            over = over or (length >= LONG_SENTENCE and text.kinds[starts[n_tokens - 1]] >= STOP)
            if mode == AUTO and not over and (ending != _OPEN or newlines):
                over = gap > 0 and (ending == _PERIOD or ending == _CLOSED or (ending == _EXCLAIMED and newlines > 0))
                over = over or (end > at and _starts_sentence(text, at, end, ending, gap, newlines))
                over = over or (end > at and heading and newlines > 0 and text.kinds[at] != LOWER)
            if over:
                n_sentences += 1
                sentence_starts[n_sentences] = first = n_tokens
                ending = _OPEN
        if end == at:
            return n_sentences
        if n_tokens == first:
            heading = newlines > 0 or (n_tokens == 0 and text.starts_line != 0)
        elif newlines:
            heading = False
        heading = heading and text.kinds[at] != LOWER and end - starts[first] < LONGEST_HEADING
        ending = _ending(text, at, end, _OPEN if gap else ending)
        ends[n_tokens] = at = end
        n_tokens += 1
