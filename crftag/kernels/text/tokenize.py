"""Find where a token ends. docs/ner.md gives the rules.

A token depends only on the text between the spaces around it. sentences.py may then join or split a period.
"""

from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.jit.decorators import inline, kernel

# Kinds of character. Those up to SPACE separate tokens, and those from MARK to DIGIT make up words.
NEWLINE, BREAK, SPACE, MARK, UPPER, LOWER, CASELESS, DIGIT, IDEOGRAPH = range(1, 10)
# Kinds of punctuation. A BAR parts the cells of a table, and a NOTE starts the mark of a footnote.
STOP, WIDE_STOP, CLOSER, APOSTROPHE, HYPHEN, BULLET, BAR, NOTE, OTHER = range(10, 19)
# Ways to split. Those up to LINES find tokens by the rules.
AUTO, LINES, TOKENS, CHARACTERS = range(4)
# Where a hyphen splits a word.
BETWEEN_NAMES, NEVER, ALWAYS = range(3)
# A bit for each list of words. features/token_rules.py and ner/word_lists.py say what they hold.
ABBREVIATION, BARE_ABBREVIATION, PLAIN_WORD, STARTER, CLITIC, ELISION = (1 << bit for bit in range(6))
MINOR_WORD, HEADING, PREFIX, SECOND_HALF, PARTY = (1 << bit for bit in range(6, 11))
MOSTLY_WORD, JOINING_MARK, SIGN = (1 << bit for bit in range(11, 14))

LONGEST_TOKEN = 1024  # In characters. A wider gap between two tokens ends a sentence.
LOOKAHEAD = 32  # The most characters read past the end of a longest token. So many spaces must follow the text.
KEY_FACTOR = 1_000_003  # A listed word's key is a polynomial hash of its code points, which never overflows an int64.
KEY_MASK = (1 << 42) - 1
LONGEST_LISTED = 24  # In characters.
_LONGEST_CLITIC = 3  # With its apostrophe: 'll.
_LONGEST_MAILBOX = 64  # The characters before the @ of an address, by RFC 5321.

_JOINER = 0x200D
DOT, HASH, AMPERSAND = map(ord, ".#&")
_COMMA, _COLON, _SLASH, _AT, _UNDERSCORE, _PLUS, _QUOTE, _LESS, _GREATER = map(ord, ',:/@_+"<>')
_I, _N, _T, _W = map(ord, "Intw")
_CASE_BIT = 0x20  # Set in an ASCII letter, it gives the lower case.


class CodePoints(NamedTuple):
    """A text of `size` characters and then LOOKAHEAD spaces, with the rules that depend on the model."""

    codes: UInts  # [size + LOOKAHEAD].
    kinds: Bytes  # [size + LOOKAHEAD]: the kind of each character.
    listed_keys: Longs  # [listed word], ascending.
    listed_bits: Ints  # [listed word]: the lists that it is in.
    ordinals: int  # Whether a short number keeps its period.
    clitics: int  # Whether they are split off.
    hyphens: int  # BETWEEN_NAMES, NEVER or ALWAYS.
    hashtags: int  # Whether they are one token.
    runs_on: int  # Whether any word keeps its period before a word in lower case.


@inline
def in_word(kind: int) -> bool:
    return MARK <= kind <= DIGIT


@kernel
def lists_of(text: CodePoints, start: int, end: int) -> int:
    """The lists that hold the word of these characters, by binary search."""
    if end - start > LONGEST_LISTED:
        return 0
    key = 0
    for at in range(start, end):
        key = (key * KEY_FACTOR + text.codes[at]) & KEY_MASK
    low = 0
    n_left = len(text.listed_keys)
    while n_left > 1:  # A choice of values, not of branches, which the processor could not foresee.
        half = n_left // 2
        low = low + half if text.listed_keys[low + half] <= key else low
        n_left -= half
    return text.listed_bits[low] if text.listed_keys[low] == key else 0


@inline
def letters_end(text: CodePoints, start: int) -> int:
    """Where the letters and digits from here end, or else a place too far on for a listed word."""
    at = start
    while at <= start + LONGEST_LISTED and in_word(text.kinds[at]):
        at += 1
    return at


@kernel
def _clitic_end(text: CodePoints, at: int) -> int:
    """Where the clitic that starts here ends, or 0 if none does."""
    codes = text.codes
    kinds = text.kinds
    if not text.clitics:
        return 0
    if codes[at] | _CASE_BIT == _N and kinds[at + 1] == APOSTROPHE and codes[at + 2] | _CASE_BIT == _T:  # n't
        return 0 if in_word(kinds[at + 3]) else at + 3
    if kinds[at] != APOSTROPHE:
        return 0
    end = at + 1
    while end <= at + _LONGEST_CLITIC and in_word(kinds[end]):
        end += 1
    return end if lists_of(text, at + 1, end) & CLITIC else 0


@kernel
def _mail_end(text: CodePoints, start: int, limit: int) -> int:
    """Where the email address that starts here ends, or 0 if none does."""
    codes = text.codes
    kinds = text.kinds
    at = start
    while at < min(limit, start + _LONGEST_MAILBOX) and (
        in_word(kinds[at]) or kinds[at] == HYPHEN or codes[at] == DOT or codes[at] == _UNDERSCORE or codes[at] == _PLUS
    ):
        at += 1
    if codes[at] != _AT:
        return 0
    end = 0
    at += 1
    while at < limit and (in_word(kinds[at]) or kinds[at] == HYPHEN or (codes[at] == DOT and end == at)):
        at += 1
        if in_word(kinds[at - 1]):
            end = at
    return end


@inline
def _address_end(text: CodePoints, at: int, limit: int) -> int:
    """Where a URL ends: before a space, a quote or an angle bracket, less the punctuation that comes last."""
    end = at
    while at < limit and text.kinds[at] > SPACE and text.kinds[at] != IDEOGRAPH and text.kinds[at] != WIDE_STOP:
        code = text.codes[at]
        if code == _QUOTE or code == _LESS or code == _GREATER:
            break
        at += 1
        if in_word(text.kinds[at - 1]) or code == _SLASH:
            end = at
    return end


@kernel
def _hyphen_joins(text: CodePoints, part: int, at: int) -> bool:
    """Whether the hyphen at `at` holds the letters or digits from `part` to those after it."""
    kinds = text.kinds
    first = kinds[part]
    after = kinds[at + 1]
    if text.hyphens == NEVER or (first == DIGIT and after == DIGIT):
        return True
    if text.hyphens == ALWAYS:
        return False
    lower_word_follows = kinds[at + 2] == LOWER and kinds[at + 3] == LOWER
    if first == UPPER and after == LOWER:  # Not in London-based, but in Jong-un and X-ray.
        return at - part < 2 or not lower_word_follows
    if after != UPPER or first == DIGIT:
        return True
    left = lists_of(text, part, at)
    right = lists_of(text, at + 1, letters_end(text, at + 1))
    if left & (PREFIX | PARTY) or right & (SECOND_HALF | PARTY):  # ex-Google, China-Japan, LONDON-BASED.
        return False
    if first != UPPER:  # Not in ultra-Orthodox, but in al-Assad.
        return first != LOWER or at - part <= 2
    acronym_and_name = at - part > 1 and kinds[at - 1] == UPPER and lower_word_follows
    name_and_acronym = kinds[at - 1] == LOWER and kinds[at + 2] == UPPER
    return not (acronym_and_name or name_and_acronym)


@inline
def _period_joins(text: CodePoints, part: int, at: int) -> bool:
    """It does not where a space is missing before a sentence, or before the number of a footnote."""
    kinds = text.kinds
    is_word = at - part > 2 or (at - part == 2 and kinds[at + 1] == DIGIT)
    if kinds[at + 1] == DIGIT:
        return kinds[at - 1] == DIGIT or not is_word
    if kinds[at + 1] != UPPER:
        return True
    if is_word and kinds[at - 1] != UPPER:
        return False
    return not (kinds[at + 2] == LOWER and (kinds[at + 3] == LOWER or at - part > 1))


@inline
def _joins(text: CodePoints, part: int, at: int) -> bool:
    """Whether the punctuation at `at` holds the letters or digits from `part` to those after it."""
    kinds = text.kinds
    code = text.codes[at]
    if (code == _COMMA or code == _COLON or code == _SLASH) and kinds[at - 1] == DIGIT and kinds[at + 1] == DIGIT:
        return True
    if kinds[at] == HYPHEN:
        return _hyphen_joins(text, part, at)
    if code == DOT:
        return _period_joins(text, part, at)
    if kinds[at] == APOSTROPHE:
        return _clitic_end(text, at) == 0
    return bool(code == _AT or code == AMPERSAND or code == _UNDERSCORE or lists_of(text, at, at + 1) & JOINING_MARK)


@inline
def _keeps_period(text: CodePoints, start: int, part: int, at: int, dotted: bool) -> bool:
    """Whether the period at `at` belongs to the word from `start`, whose last letters or digits start at `part`."""
    lists = lists_of(text, start, at)
    if lists & (BARE_ABBREVIATION | PLAIN_WORD):
        return False
    if text.ordinals and at - start <= 2 and text.kinds[start] == DIGIT:
        return True
    initial = at - part == 1 and text.kinds[part] == UPPER and text.codes[part] != _I  # "I." mostly ends a sentence.
    return (dotted and (part > start or initial)) or lists & ABBREVIATION != 0


@kernel
def _punctuated_end(text: CodePoints, start: int, at: int, limit: int) -> int:
    """Where a word, number, address or abbreviation ends. Its first letters or digits meet punctuation at `at`."""
    codes = text.codes
    kinds = text.kinds
    part = start  # Where the letters or digits since the last punctuation start.
    dotted = True  # Whether it is made of one or two letters at a time, with periods between them: U.S, Ph.D.
    if in_word(kinds[at + 1]):
        if kinds[at] == APOSTROPHE and lists_of(text, start, at) & ELISION:
            return at + 1
        mail_end = _mail_end(text, start, limit)
        if mail_end:
            return mail_end
    while at < limit and kinds[at] > SPACE:
        www = at == start + 3 and codes[at] == DOT and codes[start] == codes[start + 1] == codes[start + 2] == _W
        if www or (codes[at] == _COLON and codes[at + 1] == _SLASH and codes[at + 2] == _SLASH):
            return _address_end(text, at, limit) if kinds[at + 1] > SPACE else at
        if kinds[at] == APOSTROPHE and _clitic_end(text, at - 1):  # The n of n't is no part of the word before.
            return at - 1 if at - 1 > start else at + 2
        dotted = dotted and at - part <= 2 and kinds[part] != DIGIT and codes[at] == DOT
        if not (in_word(kinds[at + 1]) and _joins(text, part, at)):
            is_period = codes[at] == DOT and not (codes[at + 1] == DOT and codes[at + 2] == DOT)
            return at + 1 if is_period and _keeps_period(text, start, part, at, dotted) else at
        at += 1
        part = at
        while at < limit and in_word(kinds[at]):
            at += 1
    return at


@inline
def _word_end(text: CodePoints, start: int, limit: int) -> int:
    at = start
    while at < limit and in_word(text.kinds[at]):
        at += 1
    if at >= limit or text.kinds[at] <= SPACE:
        return at
    return _punctuated_end(text, start, at, limit)


@kernel
def _is_sign(text: CodePoints, at: int) -> bool:
    """Whether this character belongs to the digit after it, as in -3 or '92."""
    follows_word = at > 0 and in_word(text.kinds[at - 1])
    return not follows_word and lists_of(text, at, at + 1) & SIGN != 0


@inline
def token_end(text: CodePoints, start: int, mode: int) -> int:
    """Where the token that starts here ends."""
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
        if in_word(kinds[start]):
            return _word_end(text, start, limit)
        is_tag = code == _AT or (code == HASH and text.hashtags != 0)  # @name or #topic.
        tagged = is_tag and UPPER <= kinds[at] <= CASELESS
        if tagged or (kinds[at] == DIGIT and _is_sign(text, start)):
            return _word_end(text, at, limit)
        if kinds[start] == APOSTROPHE and _clitic_end(text, start):
            return _clitic_end(text, start)
        while at < limit and codes[at] == code:  # Repeated punctuation is one token.
            at += 1
    # A character keeps its combining marks, and an emoji those that are joined to it.
    while at < limit and (kinds[at] == MARK or (codes[at - 1] == _JOINER and kinds[at] >= HYPHEN)):
        at += 1
    return at
