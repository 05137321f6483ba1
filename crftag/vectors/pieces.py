"""A vector for any word in about 100 languages, from the bundled table of multilingual BERT's word pieces."""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from crftag.base.errors import OptionError
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take, unpack
from crftag.kernels.arrays import LANES, Bytes, Floats
from crftag.kernels.text.interning import Strings
from crftag.kernels.text.wordpiece import COMPOSES, FOLDS, LOWER, UPPER, Pieces, mean_pieces
from crftag.vectors import piece_file
from crftag.vectors.names import PIECES

PATH = Path(__file__).parent.parent / "models" / f"{PIECES}.pieces"
MOST_DIMENSIONS = 96

_LONGEST_RESPELT = 1000  # In bytes. No word is longer, and NFC takes quadratic time on a long run of accents.
_PLAIN_PUNCTUATION = dict.fromkeys("‘’‛`´", "'") | dict.fromkeys("“”‟", '"') | dict.fromkeys("‐‑‒–—―", "-")


def folded(character: str) -> str:
    """The plain spelling of a character. An invisible one has none."""
    if unicodedata.category(character) in ("Cc", "Cf") and not character.isspace():
        return ""
    return _PLAIN_PUNCTUATION.get(character) or unicodedata.normalize("NFKC", character)


@cache
def _bundled() -> Pieces:
    parts = piece_file.mapped(PATH)
    heads = Alphabet.from_arrays(parts.head_text, parts.head_lengths.astype(np.uint32))
    tails = Alphabet.from_arrays(parts.tail_text, parts.tail_lengths.astype(np.uint32))
    return Pieces(
        heads=heads.table,
        tails=tails.table,
        n_heads=len(heads),
        longest=int(max(parts.head_lengths.max(), parts.tail_lengths.max())),
        codes=parts.codes.reshape(len(heads) + len(tails) + 1, MOST_DIMENSIONS // 2),
        traits=parts.traits,
    )


class PieceVectors:
    """`WordVectors`: the mean of a word's pieces at unit length, then 1 / pieces.

    The table's components are in order of importance, and the first `n_dimensions - 1` are used.
    """

    def __init__(self, n_dimensions: int = 64) -> None:
        if type(n_dimensions) is not int or n_dimensions not in range(LANES, MOST_DIMENSIONS + 1, LANES):
            raise OptionError(f"piece vectors have {LANES}, {2 * LANES}, ... or {MOST_DIMENSIONS} dimensions")
        self.n_dimensions = n_dimensions

    def of(self, words: Strings) -> Floats:
        vectors, traits = self._as_spelt(words)
        is_short = words.ends - words.starts <= _LONGEST_RESPELT

        odd = np.flatnonzero(is_short & (traits & (COMPOSES | FOLDS) != 0))
        if len(odd):
            vectors[odd], traits[odd] = self._as_spelt(pack(list(map(_plain, unpack(take(words, odd))))))

        # BERT has few pieces in capitals, so such a word takes the case that cuts it into the fewest.
        in_capitals = traits & (UPPER | LOWER) == UPPER
        shattered = np.flatnonzero(is_short & in_capitals & (vectors[:, -1] < 1))
        if len(shattered):
            texts = list(map(_plain, unpack(take(words, shattered))))
            for recase in (str.title, str.lower):
                recased, _ = self._as_spelt(pack(list(map(recase, texts))))
                has_fewer = recased[:, -1] > vectors[shattered, -1]
                vectors[shattered[has_fewer]] = recased[has_fewer]
        return vectors

    def _as_spelt(self, words: Strings) -> tuple[Floats, Bytes]:
        """The words' vectors, and the traits of their characters."""
        vectors = np.zeros((len(words.starts), self.n_dimensions), np.float32)
        traits = np.empty(len(words.starts), np.uint8)
        mean_pieces(_bundled(), words, vectors, traits)
        return vectors, traits


@lru_cache(maxsize=1 << 14)  # Room for the characters of any one language.
def _known_spelling(character: str) -> str:
    traits = _bundled().traits
    return folded(character) if traits[min(ord(character), len(traits) - 1)] & FOLDS else character


def _plain(word: str) -> str:
    """A word in NFC, and with the characters that no piece has in their plain spelling."""
    if word.isascii() and word.isalnum():
        return word
    composed = unicodedata.normalize("NFC", word)
    return unicodedata.normalize("NFC", "".join(map(_known_spelling, composed)))
