"""Raw text to tokens and sentences."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from crftag.base.errors import InputError, OptionError
from crftag.kernels.arrays import Bytes, Longs, UInts
from crftag.kernels.text import tokenize as tokens

SPLITS = {"auto": tokens.AUTO, "lines": tokens.LINES, "tokens": tokens.TOKENS, "characters": tokens.CHARACTERS}

END_OF_FILE = "\x1c"
"""ASCII's file separator, which ends a sentence however text is split."""

_ABBREVIATIONS = """
    Mr Mrs Ms Messrs Dr Prof Rev Fr Hon Jr Sr Sra Srta Dra Mme Mlle Esq Pres Gov Sen Sens Rep Reps Amb Supt Insp Det
    Gen Col Lt Maj Capt Cmdr Adm Brig Sgt Cpl Pvt Inc Corp Co Cos Ltd Bros Pty Assn Dept Univ Inst Mfg Intl
    St Ste Mt Ft Ave Blvd Rd Hwy Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec No Nos Vol Fig Sec Ch
    Ala Ariz Calif Colo Conn Fla Ga Ill Ind Kan Ky Md Mich Minn Neb Nev Okla Tenn Va Vt Wis Wyo
"""
_SMALL_ABBREVIATIONS = "etc vs v c ca cf al approx pp vol inc corp ltd mr mrs dr jr st"
_STARTERS = """
    The A An This That These Those There It Its He His She Her They Their We Our You I My But And So Yet If When While
    After Before Although However Meanwhile Then In On At As For By With From Since During What Who Why How Some Many
"""
_CLITICS = "s d m re ve ll"

_CHARACTERS = {
    tokens.NEWLINE: "\n\r\x85\u2028",
    tokens.BREAK: "\f\u2029" + END_OF_FILE,
    tokens.MARK: "\u00ad\u200c\u200d\u2060\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff",
    tokens.STOP: ".!?…‼؟۔।॥։።",
    tokens.WIDE_STOP: "。！？｡",
    tokens.CLOSER: "\"'",
}
_CATEGORIES = {
    tokens.SPACE: "Zs Cc Cf",
    tokens.MARK: "Mn Mc Me",
    tokens.UPPER: "Lu Lt",
    tokens.LOWER: "Ll",
    tokens.CASELESS: "Lo Lm Nl",
    tokens.DIGIT: "Nd",
    tokens.CLOSER: "Pe Pf",
}
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC")

_kinds = np.zeros(0x110000, np.uint8)
"""By code point, filled as characters are met. Threads can only write the same values."""


class Sentences(NamedTuple):
    """Token t is `text[starts[t]:ends[t]]`. The text from `rest` on belongs to a sentence that may go on."""

    starts: Longs
    ends: Longs
    sentence_starts: Longs
    rest: int
    rest_starts_line: bool


def _kind(character: str) -> int:
    for table, key in [(_CHARACTERS, character), (_CATEGORIES, unicodedata.category(character))]:
        for kind, members in table.items():
            if key in members:
                unspaced = kind == tokens.CASELESS and unicodedata.name(character, "").startswith(_UNSPACED)
                return tokens.IDEOGRAPH if unspaced else kind
    return tokens.OTHER


def _kinds_of(codes: UInts) -> Bytes:
    kinds = _kinds.take(codes)
    if kinds.all():
        return kinds
    for code in set(codes[kinds == 0].tolist()):
        _kinds[code] = _kind(chr(code))
    return _kinds.take(codes)


@cache
def _listed_words() -> tuple[Longs, Bytes]:
    lists = {
        tokens.ABBREVIATION: f"{_ABBREVIATIONS} {_ABBREVIATIONS.upper()} {_SMALL_ABBREVIATIONS}",
        tokens.STARTER: _STARTERS,
        tokens.CLITIC: f"{_CLITICS} {_CLITICS.upper()}",
    }
    keys, kinds = zip(
        *sorted(
            (sum(byte << 7 * place for place, byte in enumerate(word.encode()[::-1])), kind)
            for kind, words in lists.items()
            for word in words.split()
        )
    )
    return np.array(keys, np.int64), np.array(kinds, np.uint8)


def split_mode(split: str) -> int:
    if split not in SPLITS:
        raise OptionError(f"--split must be one of {', '.join(SPLITS)}, not {split!r}")
    return SPLITS[split]


def tokenize(text: str, split: str = "auto", starts_line: bool = True) -> Sentences:
    """The sentences that are whole whatever text comes next. If `text` ends with END_OF_FILE, that is all of them."""
    try:
        codes = np.frombuffer((text + " " * tokens.LOOKAHEAD).encode("utf-32-le"), np.uint32)
    except UnicodeEncodeError:
        raise InputError("the text holds a lone surrogate; decode it properly first") from None
    size, kinds = len(text), _kinds_of(codes)
    tail = max(0, size - 2 * (tokens.LONGEST_TOKEN + tokens.LOOKAHEAD))
    trusted = tail + int(np.flatnonzero(kinds[tail:size] <= tokens.SPACE).max(initial=0))
    starts, ends, sentence_starts = (np.empty(size + 1, np.int64) for _ in range(3))
    characters = tokens.Text(codes, kinds, *_listed_words(), starts_line)
    count = tokens.split(characters, size, trusted, split_mode(split), starts, ends, sentence_starts)
    n_tokens = sentence_starts[count]
    rest = int(starts[n_tokens])
    rest -= rest == size and text.endswith("\r")  # The LF of a CRLF may be yet to come.
    gap = kinds[ends[n_tokens - 1] if n_tokens else 0 : rest]
    starts_line = bool((gap <= tokens.BREAK).any()) or (starts_line and not n_tokens)
    whole = starts[:n_tokens].copy(), ends[:n_tokens].copy(), sentence_starts[: count + 1].copy()
    return Sentences(*whole, rest, starts_line)
