"""Raw text to tokens and sentences."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from crftag.base.errors import InputError, OptionError
from crftag.containers.characters import CharacterTable
from crftag.kernels.arrays import Bytes, Longs
from crftag.kernels.text import tokenize as kernel
from crftag.ner.names import SPLITS

_MODES = dict(zip(SPLITS, (kernel.AUTO, kernel.LINES, kernel.TOKENS, kernel.CHARACTERS), strict=True))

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

# The kind of a character is found from the character itself, or else from its category in Unicode.
_CHARACTERS = {
    kernel.NEWLINE: "\n\r\x85\u2028",
    kernel.BREAK: "\f\u2029" + END_OF_FILE,
    # The soft hyphen, the joiners and the skin tones of emoji.
    kernel.MARK: "\u00ad\u200c\u200d\u2060\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff",
    kernel.STOP: ".!?…‼؟۔।॥։።",
    kernel.WIDE_STOP: "。！？｡",
    kernel.CLOSER: "\"'",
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


_KINDS = CharacterTable(_kind, np.uint8)


def _key(word: str) -> int:
    key = 0
    for byte in word.encode("ascii"):
        key = key << kernel.KEY_BITS | byte
    return key


@cache
def _listed_words() -> tuple[Longs, Bytes]:
    """The keys of the listed words, ascending, and the kind of each."""
    lists = {
        kernel.ABBREVIATION: f"{_ABBREVIATIONS} {_ABBREVIATIONS.upper()} {_SMALL_ABBREVIATIONS}",
        kernel.STARTER: _STARTERS,
        kernel.CLITIC: f"{_CLITICS} {_CLITICS.upper()}",
    }
    listed = sorted((_key(word), kind) for kind, words in lists.items() for word in words.split())
    keys, kinds = zip(*listed)
    return np.array(keys, np.int64), np.array(kinds, np.uint8)


def split_mode(split: str) -> int:
    """The kernel's number for one of SPLITS."""
    if split not in SPLITS:
        raise OptionError(f"`split` must be one of {', '.join(SPLITS)}, not {split!r}")
    return _MODES[split]


def _trusted_size(kinds: Bytes) -> int:
    """The place before which a token that starts is whole: the last space, or far enough from the end if none is."""
    tail = max(0, len(kinds) - 2 * (kernel.LONGEST_TOKEN + kernel.LOOKAHEAD))
    return tail + int(np.flatnonzero(kinds[tail:] <= kernel.SPACE).max(initial=0))


def tokenize(text: str, split: str = "auto", starts_line: bool = True) -> Sentences:
    """The sentences that are whole whatever text comes next. If `text` ends with END_OF_FILE, that is all of them."""
    try:
        codes = np.frombuffer((text + " " * kernel.LOOKAHEAD).encode("utf-32-le"), np.uint32)
    except UnicodeEncodeError:
        raise InputError("the text holds a lone surrogate; decode it properly first") from None
    size = len(text)
    kinds = _KINDS.take(codes)
    starts, ends, sentence_starts = (np.empty(size + 1, np.int64) for _ in range(3))
    code_points = kernel.CodePoints(codes, kinds, *_listed_words(), starts_line)
    trusted = _trusted_size(kinds[:size])
    n_sentences = kernel.split(code_points, size, trusted, split_mode(split), starts, ends, sentence_starts)

    n_tokens = sentence_starts[n_sentences]
    rest = int(starts[n_tokens])
    if rest == size and text.endswith("\r"):  # The LF of a CRLF may be yet to come.
        rest -= 1
    last_end = ends[n_tokens - 1] if n_tokens else 0
    line_has_ended = bool((kinds[last_end:rest] <= kernel.BREAK).any())
    return Sentences(  # Copies, since the buffers are several times as long.
        starts=starts[:n_tokens].copy(),
        ends=ends[:n_tokens].copy(),
        sentence_starts=sentence_starts[: n_sentences + 1].copy(),
        rest=rest,
        rest_starts_line=line_has_ended or (starts_line and not n_tokens),
    )
