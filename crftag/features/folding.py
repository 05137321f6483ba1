"""The plain form of a word, without what only typesetting or markup put into it.

There are two steps. A *repair* changes where tokens begin and end, so the tokenizer makes it too: it reads a character
reference, drops an invisible character, or mends a word that a line end broke. Then look-alikes become plain letters.
"""

import re
import unicodedata
from functools import cache, lru_cache

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take
from crftag.kernels.arrays import Bytes, Longs
from crftag.kernels.text.grammar import find_holders
from crftag.kernels.text.interning import Strings, place

JOINERS = "\u200c\u200d"
ZERO_WIDTH_SPACE = "\u200b"
SOFT_HYPHEN = "\u00ad"
INVISIBLE = (
    f"{SOFT_HYPHEN}{ZERO_WIDTH_SPACE}{JOINERS}\u034f\u061c\u200e\u200f\u2060\ufeff"
    "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
)
HYPHENS = "-\u2010\u2011"
APOSTROPHES = "'’‘ʼ´`′＇"
SECOND_HALVES = """
    based led owned backed born run style speaking controlled held made built bound listed registered funded sponsored
    brokered linked related occupied ruled administered supported allied affiliated area era wide like old year
"""
"""Words that follow a real hyphen, as in London-based."""

_LONGEST_RUN = 16  # So many invisible characters count as a space, so that no run of them makes an endless token.
_LAST_CYRILLIC = "\u052f"  # In later scripts, and in emoji, a joiner is part of the spelling.
_PARAGRAPH_END = "\u2029"
_BLOCK_TAGS = "p|br|hr|div|li|ul|ol|dt|dd|table|tr|td|th|h[1-6]|title|blockquote"
_INLINE_TAGS = "a|b|i|u|em|strong|span|sup|sub"
_REPAIRABLE = rf"""(?x)
    (?P<reference> &\#?\w{{2,8}}; )
  | (?P<block> </?(?:{_BLOCK_TAGS})(?:\ ?/)?> )
  | (?P<inline> </?(?:{_INLINE_TAGS})> | \x1b\[[\d;]{{0,20}}m )  # Or a terminal's colour code.
  | (?P<broken> (?<=[^\W\d]) [{HYPHENS}{SOFT_HYPHEN}] \ ? (?:\r\n?|\n) [\ \t]{{0,40}} (?=(?P<after>[^\W\d]{{1,16}})) )
  | (?P<invisible> [{INVISIBLE}]{{1,{_LONGEST_RUN}}} )
"""
REPAIR_STARTS = f"&<\x1b{HYPHENS}{INVISIBLE}"

_LIGATURES = range(0xFB00, 0xFB07)
_FULL_WIDTH = [*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B)]  # Digits and Latin letters.
_MATHEMATICAL = range(0x1D400, 0x1D6A4)  # Latin letters, which serve as bold and italic in social media.
_CACHED_WORDS = 1 << 14


@cache
def repairable() -> re.Pattern[str]:
    """Matches what `repaired` may change. It is compiled only for a text that may need it."""
    return re.compile(_REPAIRABLE)


def repaired(found: re.Match[str]) -> str:
    """What a match of `repairable` stands for: one character, none, or else itself."""
    if found["reference"]:
        return _referred_to(found[0])
    if found["block"]:
        return _PARAGRAPH_END
    if found["inline"]:
        return ZERO_WIDTH_SPACE
    before = found.string[max(found.start() - 1, 0) : found.start()]
    if found["broken"]:
        return "" if found[0][0] == SOFT_HYPHEN or _is_one_word(before, found["after"]) else "-"
    return _visible(found[0], before, found.string[found.end() : found.end() + 1])


def _referred_to(reference: str) -> str:
    import html  # Here, since its table takes a millisecond to load.

    character = html.unescape(reference)
    if len(character) != 1:
        return reference
    if character in INVISIBLE:
        return ""
    return " " if character.isspace() else character


def _is_one_word(letter_before: str, after: str) -> bool:
    """Whether a hyphen at a line end is only there to break a word: Wil-son and WIL-SON, but not Jean-Luc."""
    if after.lower() in SECOND_HALVES.split():
        return False
    return after[0].islower() or (letter_before.isupper() and after.isupper())


def _visible(run: str, before: str, after: str) -> str:
    if len(run) == _LONGEST_RUN:
        return " "
    if ZERO_WIDTH_SPACE in run and not after.islower():
        return ZERO_WIDTH_SPACE
    if run in JOINERS and before > _LAST_CYRILLIC and not before.isspace():
        return run
    return ""


@cache
def _look_alikes(unfolded: str) -> dict[int, str]:
    plain = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*_LIGATURES, *_FULL_WIDTH, *_MATHEMATICAL)}
    for alike in (APOSTROPHES, HYPHENS, '"“”'):
        plain |= dict.fromkeys(map(ord, alike), alike[0])
    return {code: text for code, text in plain.items() if chr(code) not in unfolded}


@lru_cache(_CACHED_WORDS)
def fold(word: str, unfolded: str = "") -> str:
    """A word's plain form, which is never empty, nor longer in UTF-8. The `unfolded` characters stay as they are."""

    def repair(found: re.Match[str]) -> str:
        stays = not found["broken"] and found[0][0] in unfolded
        return found[0] if stays else repaired(found)

    plain = repairable().sub(repair, word).translate(_look_alikes(unfolded))
    return plain if plain.strip() else word


def byte_set(characters: str) -> Bytes:
    """[byte]: whether one of these characters starts with it in UTF-8."""
    flags = np.zeros(256, np.uint8)
    flags[[character.encode()[0] for character in characters]] = 1
    return flags


def holders(words: Strings, wanted: Bytes) -> Longs:
    """Which words hold a byte of a `byte_set`. They must lie in order in their buffer."""
    found = np.empty(len(words.starts), np.int64)
    return found[: find_holders(words, wanted, found)]


LINE_ENDS = byte_set("\r\n")
_FOLDABLE = byte_set(f"&\r\n{INVISIBLE}{APOSTROPHES[1:]}{chr(_LIGATURES[0])}{chr(_MATHEMATICAL[0])}")


def folded(words: Strings, unfolded: str = "", only: Bytes = _FOLDABLE) -> Strings:
    """`fold` for the words that hold a byte of `only`. They must lie in order in their buffer, and so do the new."""
    chosen = holders(words, only)
    if not len(chosen):
        return words
    distinct = Alphabet()
    numbers = distinct.add(take(words, chosen))
    plain = take(pack([fold(word, unfolded) for word in distinct.to_list()]), numbers)
    data = words.data.copy()
    positions = words.starts[chosen].astype(np.int64)
    place(plain, positions, data)
    ends = words.ends.copy()
    ends[chosen] = positions
    return Strings(data, words.starts, ends)
