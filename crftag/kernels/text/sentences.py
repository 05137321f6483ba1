"""Cut code points into tokens and sentences. docs/ner.md gives the rules.

A sentence depends only on the text from its first token on, on whether that starts a line, and on whether it starts a
cell. Text can therefore be cut before any sentence but the last cell of a row.
"""

from crftag.kernels.arrays import Longs
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.text.line_ends import ENDS, TAB, UNDECIDED, is_line_end, judge_line_end
from crftag.kernels.text.tokenize import (
    APOSTROPHE,
    AUTO,
    BAR,
    BARE_ABBREVIATION,
    BREAK,
    CLOSER,
    DIGIT,
    DOT,
    LINES,
    LONGEST_TOKEN,
    LOWER,
    MOSTLY_WORD,
    NOTE,
    SPACE,
    STARTER,
    STOP,
    UPPER,
    WIDE_STOP,
    CodePoints,
    in_word,
    lists_of,
    token_end,
)

# How a sentence so far ends: not yet; with a period; with !, ? or dots; with an abbreviation; with a wide stop; with a
# period and the mark of a footnote.
_OPEN, _PERIOD, _EXCLAIMED, _ABBREVIATED, _CLOSED, _NOTED = range(6)

LONG_SENTENCE = 1000  # In tokens. Past it a sentence ends at any punctuation, and at twice this it ends anyway.
_WIDE_GAP = 3  # So many spaces part two cells. Next to a word in lower case it takes more, as prose may be justified.
_ZERO_WIDTH_SPACE = 0x200B


@inline
def _ending(text: CodePoints, last_start: int, start: int, end: int, before: int) -> int:
    """How a sentence ends with this token. `before` is how it ended without it, or _OPEN after a space.

    `last_start` is that of the sentence's token before this one, or `start` if there is none.
    """
    kind = text.kinds[start]
    period = text.codes[end - 1] == DOT
    if kind < STOP and before == _OPEN:
        return _ABBREVIATED if period else _OPEN
    if CLOSER <= kind <= APOSTROPHE and not in_word(text.kinds[end - 1]):
        return before
    if kind == STOP:
        if not (period and end - start == 1):
            return _EXCLAIMED
        return _ABBREVIATED if lists_of(text, last_start, start) & BARE_ABBREVIATION else _PERIOD
    if kind == WIDE_STOP:
        return _CLOSED
    if (before == _PERIOD or before == _NOTED) and (kind == DIGIT or kind == NOTE):
        return _NOTED
    return _ABBREVIATED if period else _OPEN


@inline
def _starts_sentence(text: CodePoints, start: int, end: int, ending: int, gap: int) -> bool:
    """Whether this token begins a sentence, where the punctuation before it does not settle that."""
    kind = text.kinds[start]
    if ending == _ABBREVIATED:
        is_initial = end - start == 1 and text.codes[end] == DOT
        return lists_of(text, start, end) & STARTER != 0 and not is_initial
    if ending == _CLOSED:
        return not STOP <= kind <= APOSTROPHE
    if ending == _NOTED:
        return bool(kind == UPPER)
    return ending != _OPEN and (kind != LOWER if gap else kind == UPPER)


@inline
def _skip_space(text: CodePoints, at: int, size: int) -> tuple[int, int]:
    """Where the next token starts, and the line ends on the way there. A break counts as a blank line."""
    newlines = 0
    while at < size and text.kinds[at] <= SPACE:
        if text.kinds[at] == BREAK:
            newlines += 2
        elif is_line_end(text, at):
            newlines += 1
        at += 1
    return at, newlines


@inline
def _must_end(text: CodePoints, last_start: int, length: int, mode: int, gap: int, newlines: int) -> bool:
    """Whether a sentence of `length` tokens is over whatever its words: by its line ends, or by the limits."""
    most_newlines = 1 if mode == AUTO else 0  # Running text may be hard-wrapped.
    if newlines > most_newlines or gap > LONGEST_TOKEN or length >= 2 * LONG_SENTENCE:
        return True
    return bool(length >= LONG_SENTENCE and text.kinds[last_start] >= STOP)


@inline
def _is_over(ending: int, gap: int, newlines: int) -> bool:
    """Whether the punctuation and the space after it end a sentence, whatever comes next."""
    return gap > 0 and (ending == _PERIOD or ending == _CLOSED or (ending == _EXCLAIMED and newlines > 0))


@kernel
def _may_run_on(text: CodePoints, period: int, start: int, length: int, mode: int) -> bool:
    """Whether a sentence of `length` tokens ends in a word, a period and one space, which the next word may undo."""
    if not (mode <= LINES and 1 < length < LONG_SENTENCE and start == period + 2):
        return False
    is_spaced = text.kinds[period + 1] == SPACE and text.codes[period + 1] != TAB
    return bool(is_spaced and text.codes[period] == DOT and in_word(text.kinds[period - 1]))


@kernel
def _runs_on(text: CodePoints, sentence: int, word: int, start: int) -> bool:
    """Whether the word from `word` is taken for an abbreviation, since lower case follows its period at `start`.

    That shows nothing if the sentence began in lower case too.
    """
    return bool(text.kinds[start] == LOWER and text.kinds[sentence] != LOWER and start - word <= LONGEST_TOKEN)


@kernel
def _sheds_period(text: CodePoints, start: int, end: int, mode: int) -> bool:
    """Whether a sentence's last token is an ordinary word and a full stop, though it could be an abbreviation."""
    return mode <= LINES and text.codes[end - 1] == DOT and lists_of(text, start, end - 1) & MOSTLY_WORD != 0


@inline
def _parts_cells(text: CodePoints, last_start: int, last_end: int, start: int) -> bool:
    """Whether two tokens of one line are in different cells. A bar is a cell of its own."""
    kinds = text.kinds
    if kinds[start] == BAR or kinds[last_start] == BAR:
        return True
    if start - last_end <= 1:
        return start > last_end and text.codes[last_end] == TAB
    width = 0
    for at in range(last_end, start):
        if text.codes[at] == TAB:
            return True
        if text.codes[at] != _ZERO_WIDTH_SPACE:
            width += 1
    return width > _WIDE_GAP or (width == _WIDE_GAP and kinds[start] != LOWER and kinds[last_start] != LOWER)


@kernel
def split(
    text: CodePoints,
    size: int,
    trusted: int,
    mode: int,
    starts_line: int,
    starts: Longs,
    ends: Longs,
    sentence_starts: Longs,
) -> int:
    """Write the tokens that start before `trusted`, and return how many sentences the text may be cut after.

    The three arrays, of `size + 1` items each, are written. `sentence_starts` gets each whole sentence's first token,
    and one more item. `starts` for that item is where the rest begins.
    """
    at = 0
    n_tokens = 0
    n_sentences = 0
    sentence_starts[0] = 0
    # Of the sentence so far: its first token, how it ends, whether it has passed a line end, and whether it began a
    # cell other than a row's first. From here on, `starts_line` is whether it began a line.
    first = 0
    ending = _OPEN
    wrapped = 0
    in_cell = False
    while True:
        start, newlines = _skip_space(text, at, size)
        gap = start - at
        known = start < trusted
        end = token_end(text, start, mode) if known else start
        if (
            text.runs_on
            and ending == _PERIOD
            and _may_run_on(text, starts[n_tokens - 1], start, n_tokens - first, mode)
        ):
            if not known:
                ending = _OPEN  # So that the sentence waits for the next word.
            elif _runs_on(text, starts[first], starts[n_tokens - 2], start):
                ending = _OPEN
                n_tokens -= 1
                ends[n_tokens - 1] = at
        starts[n_tokens] = start
        ends[n_tokens] = end
        last_start = starts[n_tokens - 1] if n_tokens > first else start
        over = False
        new_cell = False
        if n_tokens > first:
            over = _must_end(text, last_start, n_tokens - first, mode, gap, newlines)
            if mode == AUTO and not over:
                over = _is_over(ending, gap, newlines) or (in_cell and newlines > 0)
            if mode == AUTO and known and not over:
                new_cell = newlines == 0 and _parts_cells(text, last_start, at, start)
                over = new_cell or (ending != _OPEN and _starts_sentence(text, start, end, ending, gap))
                if newlines and not over:
                    verdict = judge_line_end(text, trusted + 1, starts, ends, first, n_tokens, starts_line, wrapped)
                    over = verdict == ENDS
                    known = verdict != UNDECIDED
                    wrapped = 1
        if over and ending == _ABBREVIATED and _sheds_period(text, last_start, at, mode):
            ends[n_tokens - 1] = at - 1
            starts[n_tokens] = at - 1
            ends[n_tokens] = at
            n_tokens += 1
            starts[n_tokens] = start
            ends[n_tokens] = end
        if over:
            n_sentences += 1
            first = n_tokens
            sentence_starts[n_sentences] = first
            last_start = start
            ending = _OPEN
            wrapped = 0
            in_cell = new_cell
            starts_line = 0
        if not known:
            return n_sentences - 1 if in_cell else n_sentences
        if n_tokens == first and newlines:
            starts_line = 1
        ending = _ending(text, last_start, start, end, _OPEN if gap else ending)
        n_tokens += 1
        at = end
