"""Carry the names that were found in a document to their other mentions in it, before and after."""

import re
from typing import NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import pack, take, unpack
from crftag.features.folding import byte_set, holders
from crftag.kernels.arrays import Flags, Ints, Longs, offsets_of, ranges
from crftag.kernels.text.matching import PHRASE_WORDS
from crftag.ner.phrases import Phrases, keys_of, no_matches
from crftag.ner.redaction.tokens import NOT_HIDDEN, Judged

_JOINERS = byte_set("@#._-/")
_PIECE = re.compile(r"[^\W\d_]{3,}")  # Of an address or a compound. Shorter ones match by chance.
_ADDRESS = re.compile(r"[@#._/]")
_NAME_LENGTHS = range(4, 25)  # Of a name that is looked for at either end of a longer run of letters.


class _SureNames(NamedTuple):
    """The first three are [name]. The rest are [word], for the words of each name in turn."""

    lengths: Longs
    documents: Longs
    types: Ints
    words: Ints
    is_telling: Flags  # It could stand for the name by itself, as `van` in lower case among capitals could not.
    in_lower_case: Flags


class _Repeats(NamedTuple):
    """Tokens that have a telling word of a name of their document."""

    tokens: Longs
    keys: Longs  # Indexes into the keys of `Names`.


class Names:
    """The names of each document of a batch, both whole and word by word."""

    def __init__(self, passages: list[Judged], words: Alphabet, n_fields: int) -> None:
        self._n_fields = n_fields
        names = _SureNames(*map(np.concatenate, zip(*map(self._sure_names, passages))))
        self._is_name_word = np.zeros(len(words), bool)
        self._is_name_word[names.words] = True
        self._compounds = _Compounds(words, self._is_name_word)

        bounds = offsets_of(names.lengths)
        longer = np.flatnonzero((names.lengths > 1) & (names.lengths <= PHRASE_WORDS))
        self._whole = Phrases(
            names.words, bounds[longer], bounds[longer + 1], names.types[longer], names.documents[longer]
        )

        keys = keys_of(names.documents.repeat(names.lengths), names.words)
        self._keys, first_uses = np.unique(keys[names.is_telling], return_index=True)
        """Each telling word with its document. The next two have an item for each."""
        self._types = names.types.repeat(names.lengths)[names.is_telling][first_uses]
        self._is_ordinary = np.zeros(len(self._keys), bool)  # The document has it in lower case, and not as a name.
        for passage in passages:
            lower = np.flatnonzero(passage.in_lower_case & self._is_name_word[passage.words])
            self._is_ordinary[self._repeats(passage, lower, passage.words[lower]).keys] = True
        self._is_ordinary &= ~np.isin(self._keys, keys[names.is_telling & names.in_lower_case])

    def _documents(self, passage: Judged) -> Longs:
        return passage.texts.astype(np.int64) // self._n_fields

    def _sure_names(self, passage: Judged) -> _SureNames:
        starts, stops, types = passage.runs(np.where(passage.is_sure, passage.types, NOT_HIDDEN))
        lengths = stops - starts
        tokens = ranges(starts, lengths)
        capitals_before = np.append(0, np.cumsum(passage.is_word & ~passage.in_lower_case))
        has_capital = np.repeat(capitals_before[stops] > capitals_before[starts], lengths)
        in_lower_case = passage.in_lower_case[tokens]
        is_telling = passage.is_word[tokens] & ~(in_lower_case & has_capital)
        documents = self._documents(passage)[starts]
        return _SureNames(lengths, documents, types, passage.words[tokens], is_telling, in_lower_case)

    def _repeats(self, passage: Judged, tokens: Longs, words: Ints) -> _Repeats:
        """Those of `tokens` whose one of `words` is a telling one."""
        keys = keys_of(self._documents(passage)[tokens], words)
        numbers = np.searchsorted(self._keys, keys)
        is_known = numbers < len(self._keys)
        is_known[is_known] = self._keys[numbers[is_known]] == keys[is_known]
        return _Repeats(tokens[is_known], numbers[is_known])

    def carried(self, passage: Judged) -> Ints:
        """For each token, the type of the name that it repeats, or NOT_HIDDEN."""
        types = np.full(len(passage.words), NOT_HIDDEN, np.int32)
        within = self._repeats(passage, *self._compounds.pieces(passage))
        is_name = ~self._is_ordinary[within.keys]
        types[within.tokens[is_name]] = self._types[within.keys[is_name]]

        may_repeat = self._is_name_word[passage.words]
        alone = self._repeats(passage, np.flatnonzero(may_repeat), passage.words[may_repeat])
        is_name = ~self._is_ordinary[alone.keys] | passage.is_possible[alone.tokens]
        types[alone.tokens[is_name]] = self._types[alone.keys[is_name]]

        whole = no_matches(len(types))
        name_words = np.where(may_repeat, passage.words, -1)
        self._whole.match(name_words, passage.sentence_starts, whole, self._documents(passage))
        starts = np.flatnonzero(whole.stops)
        lengths = whole.stops[starts] - starts
        types[ranges(starts, lengths)] = whole.rules[starts].repeat(lengths)
        return types


def _pieces_of(compound: str) -> list[str]:
    """Its runs of letters and, in an address such as `mkeller@example.org` or `@annaberg`, their starts and ends."""
    pieces = _PIECE.findall(compound)
    if "@" not in compound:
        return pieces
    cuts = [(piece, length) for piece in pieces for length in _NAME_LENGTHS if length < len(piece)]
    return [*pieces, *(piece[:length] for piece, length in cuts), *(piece[-length:] for piece, length in cuts)]


class _Compounds:
    """The words that have a word of a name within them, as `Keller-Hale` and `maria.keller@example.org` do."""

    def __init__(self, words: Alphabet, is_name_word: Flags) -> None:
        compounds = holders(words.strings, _JOINERS)
        texts = unpack(take(words.strings, compounds))
        pieces = list(map(_pieces_of, texts))
        numbers = words.find(pack([piece for found in pieces for piece in found]))
        owners = compounds.repeat(np.fromiter(map(len, pieces), np.int64, len(pieces)))
        is_kept = np.append(is_name_word, False)[numbers]
        self._pieces = numbers[is_kept]
        self._piece_starts = offsets_of(np.bincount(owners[is_kept], minlength=len(words)))
        self._is_address = np.zeros(len(words), bool)
        self._is_address[compounds] = [_ADDRESS.search(text) is not None for text in texts]

    def pieces(self, passage: Judged) -> tuple[Longs, Ints]:
        """The token and the word of each such piece, except in a compound such as `white-collar`."""
        starts = self._piece_starts[passage.words]
        counts = self._piece_starts[passage.words + 1] - starts
        counts[passage.in_lower_case & ~self._is_address[passage.words]] = 0
        return np.arange(len(counts)).repeat(counts), self._pieces[ranges(starts, counts)]
