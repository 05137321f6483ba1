"""Tell a line end that only wraps prose from one that ends a headline, an item of a list or a row of a table."""

from crftag.kernels.arrays import Longs
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.text.tokenize import (
    ABBREVIATION,
    AMPERSAND,
    BAR,
    BREAK,
    BULLET,
    DIGIT,
    HASH,
    HEADING,
    HYPHEN,
    LOWER,
    MINOR_WORD,
    NEWLINE,
    SPACE,
    STARTER,
    STOP,
    UPPER,
    WIDE_STOP,
    CodePoints,
    in_word,
    letters_end,
    lists_of,
)

WRAPS, ENDS, UNDECIDED = range(3)  # What a line end does. It is undecided if that depends on text yet to come.
TAB, LF, CR = map(ord, "\t\n\r")

_NARROWEST_WRAP = 30  # In characters. Prose is seldom wrapped outside these widths.
_WIDEST_WRAP = 160
_LIST_LINES = 4  # So many more lines with no sign of prose make a list.
_CAPITALS_LIST_LINES = 10  # Prose in capitals has fewer signs.
_COMMA = ord(",")
_RAGGED = 4  # A wrapped line and the next word may fall short of the next line by one part in so many.


@inline
def is_line_end(text: CodePoints, at: int) -> bool:
    """The LF of a CRLF is not one."""
    return bool(text.kinds[at] == NEWLINE and not (at > 0 and text.codes[at] == LF and text.codes[at - 1] == CR))


@inline
def _is_full_stop(text: CodePoints, line_start: int, at: int) -> bool:
    """Whether this character seems to end a sentence, and not an initial, an abbreviation or an item's number."""
    kinds = text.kinds
    if kinds[at] != STOP or in_word(kinds[at + 1]):
        return bool(kinds[at] == WIDE_STOP)
    word = at
    while word > line_start and in_word(kinds[word - 1]):
        word -= 1
    if kinds[word] == DIGIT:
        return word > line_start or at - word > 2
    return at - word != 1 and not lists_of(text, word, at) & ABBREVIATION


@kernel
def _clause_end(text: CodePoints, start: int, size: int) -> int:
    """The first line end, full stop, tab or bar after `start`, but no further on than any wrapped line goes."""
    at = start + 1
    while at < min(size, start + _WIDEST_WRAP):
        if text.kinds[at] <= BREAK or text.kinds[at] == BAR or text.codes[at] == TAB or _is_full_stop(text, start, at):
            break
        at += 1
    return at


@kernel
def _by_lines_ahead(text: CodePoints, start: int, size: int, n_lines: int) -> int:
    """Prose soon has a full stop, or a line that starts in lower case. A list or a table has neither."""
    kinds = text.kinds
    for _ in range(n_lines):
        at = _clause_end(text, start, size)
        if at >= size:
            return UNDECIDED
        if STOP <= kinds[at] <= WIDE_STOP:
            return WRAPS
        if kinds[at] != NEWLINE:
            return ENDS
        n_line_ends = 0
        start = at
        while start < size and kinds[start] <= SPACE:
            if is_line_end(text, start):
                n_line_ends += 1
            if n_line_ends > 1 or kinds[start] == BREAK or start - at > _WIDEST_WRAP:
                return ENDS
            start += 1
        if start >= size:
            return UNDECIDED
        if kinds[start] == LOWER:
            return WRAPS
    return ENDS


@inline
def _has_lower_case(text: CodePoints, start: int, end: int) -> bool:
    at = start
    while at < end and text.kinds[at] != LOWER:
        at += 1
    return at < end


@inline
def _is_title(text: CodePoints, starts: Longs, ends: Longs, first: int, stop: int) -> bool:
    """Whether only minor words among these tokens are in lower case."""
    t = first
    while t < stop and (text.kinds[starts[t]] != LOWER or lists_of(text, starts[t], ends[t]) & MINOR_WORD):
        t += 1
    return t == stop


@inline
def _opens_like_prose(text: CodePoints, starts: Longs, ends: Longs, first: int, stop: int) -> bool:
    """Whether these tokens start with a word like The, or have a comma. Headlines seldom do."""
    t = first
    while t < stop and text.codes[starts[t]] != _COMMA:
        t += 1
    return t < stop or lists_of(text, starts[first], ends[first]) & STARTER != 0


@inline
def _repeats(text: CodePoints, starts: Longs, ends: Longs, first: int, stop: int) -> bool:
    """Whether token `stop` is among those from `first` that are before the last, as a story repeats its headline."""
    length = ends[stop] - starts[stop]
    for t in range(first, stop - 1):
        same = 0
        while same < length and text.codes[starts[t] + same] == text.codes[starts[stop] + same]:
            same += 1
        if same == length == ends[t] - starts[t]:
            return True
    return False


@inline
def _is_wrapped_name(text: CodePoints, start: int, end: int, next_start: int, next_end: int) -> bool:
    """Whether a line of one word goes with the next line's first, as in "Margaret", "Wilson said"."""
    kinds = text.kinds
    if kinds[end - 1] != LOWER or lists_of(text, start, end) & HEADING or kinds[next_start] != UPPER:
        return False
    verb = next_end + 1
    if kinds[next_end] != SPACE or kinds[verb] != LOWER:
        return False
    return not lists_of(text, verb, letters_end(text, verb)) & MINOR_WORD


@kernel
def _is_headline(text: CodePoints, starts: Longs, ends: Longs, first: int, stop: int, clause_end: int) -> bool:
    """Whether the tokens from `first`, which fill a line, stand alone. The next line is known up to `clause_end`."""
    start = starts[first]
    end = ends[stop - 1]
    next_start = starts[stop]
    if text.codes[start] == HASH or (ends[stop] - next_start > 1 and lists_of(text, next_start, ends[stop]) & STARTER):
        return True
    if stop - first == 1 and _is_wrapped_name(text, start, end, next_start, ends[stop]):
        return False
    width = clause_end - next_start
    if end - start + 1 + ends[stop] - next_start < width - width // _RAGGED:  # The next word would have fitted.
        return True
    if not _has_lower_case(text, start, end):  # All the text may be in capitals.
        return _has_lower_case(text, next_start, clause_end)
    if text.kinds[next_start] == UPPER and _repeats(text, starts, ends, first, stop):
        return True
    is_full = (
        text.kinds[clause_end] == NEWLINE and width >= _NARROWEST_WRAP and abs(end - start - width) <= width // _RAGGED
    )
    if is_full and _opens_like_prose(text, starts, ends, first, stop):
        return False
    return _is_title(text, starts, ends, first, stop)


@kernel
def judge_line_end(
    text: CodePoints, size: int, starts: Longs, ends: Longs, first: int, stop: int, starts_line: int, wrapped: int
) -> int:
    """What the line end before token `stop` does to the sentence that began at token `first`.

    The text is known up to `size`.
    `starts_line` is whether the sentence began at the start of a line, and `wrapped` whether it has passed a line end.
    """
    kinds = text.kinds
    start = starts[stop]
    last = starts[stop - 1]
    if HYPHEN <= kinds[start] <= BULLET and kinds[start + 1] == SPACE:
        return ENDS
    if kinds[start] == LOWER or text.codes[last] == AMPERSAND or lists_of(text, last, ends[stop - 1]) & MINOR_WORD:
        return WRAPS
    length = ends[stop - 1] - starts[first]
    if wrapped and (length > _WIDEST_WRAP or _has_lower_case(text, starts[first], last)):
        return WRAPS
    if length > _WIDEST_WRAP:
        return ENDS
    clause_end = _clause_end(text, start, size)
    if clause_end >= size:
        return UNDECIDED
    if starts_line and _is_headline(text, starts, ends, first, stop, clause_end):
        return ENDS
    in_capitals = not _has_lower_case(text, starts[first], clause_end)
    return _by_lines_ahead(text, start, size, _CAPITALS_LIST_LINES if in_capitals else _LIST_LINES)
