"""Raw text to tokens and sentences."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crftag.base.errors import InputError, OptionError
from crftag.containers.characters import CharacterTable
from crftag.features import folding
from crftag.features.token_rules import HYPHEN_RULES, USUAL_ABBREVIATIONS, USUAL_RULES, TokenRules
from crftag.kernels.arrays import Bytes, Ints, Longs, UInts
from crftag.kernels.text import sentences
from crftag.kernels.text import tokenize as kernel
from crftag.ner import word_lists
from crftag.ner.names import SPLITS
from crftag.ner.repairs import Repairs, find_repairs, settled

_MODES = dict(zip(SPLITS, (kernel.AUTO, kernel.LINES, kernel.TOKENS, kernel.CHARACTERS), strict=True))
_HYPHENS = dict(zip(HYPHEN_RULES, (kernel.BETWEEN_NAMES, kernel.NEVER, kernel.ALWAYS), strict=True))

END_OF_FILE = "\x1c"
"""ASCII's file separator, which ends a sentence however text is split."""
END_OF_TEXT = "\n" + END_OF_FILE
"""Follows each of several texts that are tokenised together."""

_SUSPECT = 0x80  # Added to the kind of a character that may start a repair.
_CACHED_MODELS = 8

# The kind of a character is found from the character itself, or else from its category in Unicode.
_CHARACTERS = {
    kernel.NEWLINE: "\n\r\x85\u2028",
    kernel.BREAK: "\f\u2029" + END_OF_FILE,
    # The soft hyphen, the joiners and the skin tones of emoji.
    kernel.MARK: "\u00ad\u200c\u200d\u2060\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff",
    kernel.STOP: ".!?…‼؟۔।॥։።",
    kernel.WIDE_STOP: "。！？｡",
    kernel.CLOSER: '"',
    kernel.APOSTROPHE: folding.APOSTROPHES,
    kernel.HYPHEN: folding.HYPHENS,
    kernel.BULLET: "*•‣◦▪●·–—",
    kernel.BAR: "|¦│┃║｜",
    kernel.NOTE: "[¹²³⁰⁴⁵⁶⁷⁸⁹†‡",
}
_CATEGORIES = {
    kernel.SPACE: "Zs Cc Cf",
    kernel.MARK: "Mn Mc Me",
    kernel.UPPER: "Lu Lt",
    kernel.LOWER: "Ll",
    kernel.CASELESS: "Lo Lm Nl",
    kernel.DIGIT: "Nd",
    kernel.CLOSER: "Pe Pf",
}
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC")
"""How Unicode's names begin in the scripts whose characters are each a token."""


class Sentences(NamedTuple):
    """Token t is `text[starts[t]:ends[t]]`. The text from `rest` on belongs to a sentence that may go on."""

    starts: Longs
    ends: Longs
    sentence_starts: Longs
    rest: int
    rest_starts_line: bool


def _kind(character: str) -> int:
    for kind, characters in _CHARACTERS.items():
        if character in characters:
            return kind
    category = unicodedata.category(character)
    kind = next((kind for kind, categories in _CATEGORIES.items() if category in categories), kernel.OTHER)
    if kind == kernel.CASELESS and unicodedata.name(character, "").startswith(_UNSPACED):
        return kernel.IDEOGRAPH
    return kind


def _marked_kind(character: str) -> int:
    return _kind(character) + _SUSPECT if character in folding.REPAIR_STARTS else _kind(character)


_KINDS = CharacterTable(_marked_kind, np.uint8)


def _key(word: str) -> int:
    key = 0
    for character in word:
        key = (key * kernel.KEY_FACTOR + ord(character)) & kernel.KEY_MASK
    return key


def _in_any_case(words: str) -> list[str]:
    return f"{words} {words.title()} {words.upper()}".split()


@lru_cache(_CACHED_MODELS)
def _listed_words(rules: TokenRules) -> tuple[Longs, Ints]:
    """The keys of the listed words, ascending, and the lists that each is in."""
    lists = {
        kernel.ABBREVIATION: [*USUAL_ABBREVIATIONS, *rules.abbreviations.split()],
        kernel.BARE_ABBREVIATION: rules.bare_abbreviations.split(),
        kernel.PLAIN_WORD: rules.plain_words.split(),
        kernel.STARTER: f"{word_lists.STARTERS} {rules.starters}".split(),
        kernel.CLITIC: _in_any_case(word_lists.CLITICS),
        kernel.ELISION: _in_any_case(rules.elisions),
        kernel.MINOR_WORD: word_lists.MINOR_WORDS.split(),
        kernel.HEADING: word_lists.HEADINGS.split(),
        kernel.PREFIX: _in_any_case(word_lists.PREFIXES),
        kernel.SECOND_HALF: _in_any_case(folding.SECOND_HALVES),
        kernel.PARTY: f"{word_lists.PARTIES} {word_lists.PARTIES.upper()}".split(),
        kernel.MOSTLY_WORD: rules.mostly_words.split(),
        kernel.JOINING_MARK: rules.joining_marks.split(),
        kernel.SIGN: rules.signs.split(),
    }
    lists_of_key: dict[int, int] = {}
    for bit, words in lists.items():
        for key in map(_key, words):
            lists_of_key[key] = lists_of_key.get(key, 0) | bit
    keys = sorted(lists_of_key)
    return np.array(keys, np.int64), np.array([lists_of_key[key] for key in keys], np.int32)


def split_mode(split: str) -> int:
    """The kernel's number for one of SPLITS."""
    if split not in SPLITS:
        raise OptionError(f"`split` must be one of {', '.join(SPLITS)}, not {split!r}")
    return _MODES[split]


def _trusted_size(kinds: Bytes) -> int:
    """The place before which a token that starts is whole: the last space, or far enough from the end if none is."""
    tail = max(0, len(kinds) - 2 * (kernel.LONGEST_TOKEN + kernel.LOOKAHEAD))
    return tail + int(np.flatnonzero(kinds[tail:] <= kernel.SPACE).max(initial=0))


def _kinds_and_suspects(codes: UInts) -> tuple[Bytes, Longs]:
    """The kind of each character, and the places where a repair may start."""
    kinds = _KINDS.take(codes)
    suspects = np.flatnonzero(kinds >= _SUSPECT)
    kinds[suspects] -= _SUSPECT
    # Most are hyphens within a line, which are not worth a look from Python.
    harmless = (kinds[suspects] == kernel.HYPHEN) & (kinds[suspects + 1] > kernel.SPACE)
    return kinds, suspects[~harmless]


def _read(text: str, mode: int) -> tuple[UInts, Bytes, Repairs | None]:
    """The code points of the repaired text and of the spaces that the kernel needs after it, and their kinds."""
    try:
        codes = np.frombuffer((text + " " * kernel.LOOKAHEAD).encode("utf-32-le"), np.uint32)
    except UnicodeEncodeError:
        raise InputError("the text holds a lone surrogate; decode it properly first") from None
    kinds, suspects = _kinds_and_suspects(codes)
    repairs = find_repairs(text, suspects, mode == kernel.AUTO) if mode in (kernel.AUTO, kernel.LINES) else None
    if repairs is None:
        return codes, kinds, None
    codes = repairs.applied_to(codes)
    return codes, _kinds_and_suspects(codes)[0], repairs


def tokenize(text: str, split: str = "auto", starts_line: bool = True, rules: TokenRules = USUAL_RULES) -> Sentences:
    """The sentences that are whole whatever text comes next. If `text` ends with END_OF_FILE, that is all of them."""
    mode = split_mode(split)
    if mode == kernel.AUTO or (mode == kernel.LINES and not text.endswith(("\n", "\r"))):
        text = settled(text)
    codes, kinds, repairs = _read(text, mode)
    size = len(codes) - kernel.LOOKAHEAD
    starts, ends, sentence_starts = (np.empty(size + 1, np.int64) for _ in range(3))
    code_points = kernel.CodePoints(
        codes,
        kinds,
        *_listed_words(rules),
        ordinals=rules.ordinals,
        clitics=rules.clitics,
        hyphens=_HYPHENS[rules.hyphens],
        hashtags=rules.hashtags,
        runs_on=rules.runs_on,
    )
    trusted = _trusted_size(kinds[:size])
    n_sentences = sentences.split(code_points, size, trusted, mode, starts_line, starts, ends, sentence_starts)

    n_tokens = sentence_starts[n_sentences]
    starts = starts[: n_tokens + 1]  # The last is where the rest begins.
    ends = ends[:n_tokens]
    if starts[-1] == size and text.endswith("\r"):  # The LF of a CRLF may be yet to come.
        starts[-1] -= 1
    last_end = ends[-1] if n_tokens else 0
    line_has_ended = bool((kinds[last_end : starts[-1]] <= kernel.BREAK).any())
    if repairs is not None:
        starts = repairs.original(starts)
        ends = repairs.original(ends, are_ends=True)
    return Sentences(  # Copies, since the buffers are several times as long.
        starts=starts[:-1].copy(),
        ends=ends.copy(),
        sentence_starts=sentence_starts[: n_sentences + 1].copy(),
        rest=int(starts[-1]),
        rest_starts_line=line_has_ended or (starts_line and not n_tokens),
    )
