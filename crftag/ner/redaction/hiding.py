"""Choose what to hide. A miss is a leak, so this takes more than the entities of the best path.

A token is hidden if it is in one of those, if it is likely enough to be in an entity of a chosen type, or if it repeats
a name that was found anywhere in its document. docs/redaction.md gives the rules, and how the figures were chosen.
"""

import re
from typing import NamedTuple

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.spans import Spans
from crftag.containers.strings import pack, take, unpack
from crftag.features.folding import byte_set, holders
from crftag.features.wapiti_regex import compile_pattern
from crftag.kernels.arrays import Flags, Ints, Longs, offsets_of, ranges
from crftag.kernels.text.matching import PHRASE_WORDS
from crftag.ner.batches import Batch, passages_of
from crftag.ner.finder import Search
from crftag.ner.passages import Passage, PassageText
from crftag.ner.phrases import Phrases, keys_of, no_matches, plain_words

_SURE = 0.3  # A name at least this probable is carried. Less probable ones spread more mistakes than they mend.
_POSSIBLE = 0.02  # A word that may be an ordinary one is carried to where it is at least this likely to be a name.

_NOT_HIDDEN = -1
_JOINERS = byte_set("@#._-/")
_PIECE = re.compile(r"[^\W\d_]{3,}")  # Of an address or a compound. Shorter ones match by chance.
_ADDRESS = re.compile(r"[@#._/]")


class Hidden(NamedTuple):
    """Stretches of a batch's texts, in order."""

    texts: Longs  # Indexes into the batch.
    starts: Longs
    ends: Longs
    types: Ints  # Indexes into the finder's types.


class _Tokens(NamedTuple):
    """What is kept of a passage until its documents are known. Each array but the first is [token]."""

    sentence_starts: Longs
    texts: Ints
    starts: Longs  # In that text.
    ends: Longs
    words: Ints  # Without regard to case, numbered throughout the batch.
    types: Ints  # As which it is hidden, or _NOT_HIDDEN.
    starts_entity: Flags
    is_sure: Flags
    is_possible: Flags
    is_ruled: Flags  # A user's rule has the last word.
    is_word: Flags  # It has two letters or more.
    in_lower_case: Flags


def _runs(types: Ints, tokens: _Tokens) -> Spans:
    """The runs of one type, which also break between sentences and between the entities of the best path."""
    inside = types != _NOT_HIDDEN
    joined = np.zeros(len(types) + 1, bool)  # [t]: whether tokens t - 1 and t are in one run.
    joined[1:-1] = (types[:-1] == types[1:]) & ~tokens.starts_entity[1:]
    joined[tokens.sentence_starts] = False
    starts = np.flatnonzero(inside & ~joined[:-1])
    return Spans(starts, np.flatnonzero(inside & ~joined[1:]) + 1, types[starts])


class Hider:
    """Hides a token whose probability of being in an entity is at least `threshold`. Threads may share it."""

    def __init__(self, search: Search, threshold: float) -> None:
        self._search = search
        self._threshold = threshold
        scheme = search.finder.scheme
        type_of = scheme.type_of
        chosen = np.flatnonzero(search.chosen[: len(scheme.types)])
        self._model_types = np.append(chosen, _NOT_HIDDEN).astype(np.int32)  # The last has no label, so never wins.
        self._labels_of_types = (type_of[:, None] == np.append(chosen, len(type_of))).astype(np.float32)
        self._in_entity = (type_of >= 0).astype(np.float32)

    def __call__(self, batch: Batch) -> Hidden:
        words = Alphabet()
        passages = passages_of(batch, self._search)
        searched = [self._tokens(first, passage, words) for first, passage in passages if len(passage.sentences.starts)]
        if not searched:
            return Hidden(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int32))
        names = _Names(searched, words, batch.n_fields)
        columns = []
        for tokens in searched:
            carried = np.where(tokens.is_ruled, _NOT_HIDDEN, names.carried(tokens))
            starts, stops, types = _runs(np.where(tokens.types == _NOT_HIDDEN, carried, tokens.types), tokens)
            columns.append((tokens.texts[starts], tokens.starts[starts], tokens.ends[stops - 1], types))
        return Hidden(*map(np.concatenate, zip(*columns)))

    def _tokens(self, first_text: int, passage: Passage, words: Alphabet) -> _Tokens:
        text = PassageText(passage)
        found = self._search(passage, text, marginals=True)
        starts, ends, sentence_starts, *_ = passage.sentences
        marginals = found.marginals
        by_type = marginals @ self._labels_of_types
        if (unruled := self._search.finder.unruled) and found.is_ruled.any():  # A pin must not expose its neighbours.
            marginals = unruled.search(passage, text, marginals=True).marginals
            by_type = np.maximum(by_type, marginals @ self._labels_of_types)
        probabilities = by_type.sum(axis=1)
        types = np.where(probabilities >= self._threshold, self._model_types[by_type.argmax(axis=1)], _NOT_HIDDEN)
        types[found.is_ruled] = _NOT_HIDDEN

        firsts = found.spans.starts
        lengths = found.spans.stops - firsts
        types[ranges(firsts, lengths)] = np.repeat(found.types, lengths)
        in_entity = np.zeros(len(starts), bool)
        in_entity[ranges(firsts, lengths)] = True
        starts_entity = np.zeros(len(starts), bool)
        starts_entity[firsts] = True
        starts_entity[1:] &= in_entity[:-1]  # A doubtful word before a name joins it.

        vocabulary = plain_words(text.cut(starts, ends))

        def holds(pattern: str) -> Flags:
            return (vocabulary.search(compile_pattern(pattern)).starts >= 0).take(vocabulary.numbers)

        parts, offsets, _ = text.locate(starts)
        return _Tokens(
            sentence_starts=sentence_starts,
            texts=(first_text + parts).astype(np.int32),
            starts=offsets,
            ends=offsets + ends - starts,
            words=words.add(vocabulary.words(lower=True)).take(vocabulary.numbers),
            types=types,
            starts_entity=starts_entity,
            is_sure=np.isin(types, self._model_types[:-1]) & (in_entity | (probabilities >= _SURE)),
            is_possible=marginals @ self._in_entity >= _POSSIBLE,
            is_ruled=found.is_ruled,
            is_word=holds(r"\a.*\a"),
            in_lower_case=holds(r"\l") & ~holds(r"\u"),
        )


class _Names:
    """The names that were found in each document of a batch, both whole and word by word."""

    def __init__(self, searched: list[_Tokens], words: Alphabet, n_fields: int) -> None:
        self._n_fields = n_fields
        found = [self._found_in(tokens) for tokens in searched]
        name_words, lengths, documents, types, is_telling, in_lower_case = map(np.concatenate, zip(*found))

        stops = np.cumsum(lengths)
        is_phrase = (lengths > 1) & (lengths <= PHRASE_WORDS)
        starts = (stops - lengths)[is_phrase]
        self._phrases = Phrases(name_words, starts, stops[is_phrase], types[is_phrase], documents[is_phrase])

        self._is_name_word = np.zeros(len(words), bool)
        self._is_name_word[name_words] = True
        keys = keys_of(documents.repeat(lengths), name_words)
        self._keys, first_uses = np.unique(keys[is_telling], return_index=True)
        """Each word that tells of a name, with its document."""
        self._types = types.repeat(lengths)[is_telling][first_uses]
        self._named_in_lower_case = np.isin(self._keys, keys[is_telling & in_lower_case])
        self._is_ordinary = np.zeros(len(self._keys), bool)
        for tokens in searched:
            lower = np.flatnonzero(tokens.in_lower_case & self._is_name_word[tokens.words])
            self._is_ordinary[self._look_up(tokens, lower, tokens.words[lower])[1]] = True
        self._is_ordinary &= ~self._named_in_lower_case
        self._compounds = _Compounds(words, self._is_name_word)

    def _found_in(self, tokens: _Tokens) -> tuple[Ints, Longs, Longs, Ints, Flags, Flags]:
        """The words of the sure names; each name's length, document and type; and two flags for each word.

        A word tells of a name by itself unless it is in lower case among capitals, as `van` and `of` are.
        """
        starts, stops, types = _runs(np.where(tokens.is_sure, tokens.types, _NOT_HIDDEN), tokens)
        lengths = stops - starts
        members = ranges(starts, lengths)
        capitals_before = np.append(0, np.cumsum(tokens.is_word & ~tokens.in_lower_case))
        has_capital = np.repeat(capitals_before[stops] > capitals_before[starts], lengths)
        in_lower_case = tokens.in_lower_case[members]
        is_telling = tokens.is_word[members] & ~(in_lower_case & has_capital)
        return tokens.words[members], lengths, self._documents(tokens)[starts], types, is_telling, in_lower_case

    def _documents(self, tokens: _Tokens) -> Longs:
        return tokens.texts.astype(np.int64) // self._n_fields

    def _look_up(self, tokens: _Tokens, places: Longs, words: Ints) -> tuple[Longs, Longs]:
        """The places whose word tells of a name in their document, and the index of that in `_keys`."""
        keys = keys_of(self._documents(tokens)[places], words)
        numbers = np.searchsorted(self._keys, keys)
        is_known = np.append(self._keys, -1)[numbers] == keys
        return places[is_known], numbers[is_known]

    def carried(self, tokens: _Tokens) -> Ints:
        """For each token, the type of the name that it repeats, or _NOT_HIDDEN."""
        types = np.full(len(tokens.words), _NOT_HIDDEN, np.int32)
        places, numbers = self._look_up(tokens, *self._compounds.pieces(tokens))
        types[places[~self._is_ordinary[numbers]]] = self._types[numbers[~self._is_ordinary[numbers]]]

        may_repeat = self._is_name_word[tokens.words]
        places, numbers = self._look_up(tokens, np.flatnonzero(may_repeat), tokens.words[may_repeat])
        repeats = ~self._is_ordinary[numbers] | tokens.is_possible[places]
        types[places[repeats]] = self._types[numbers[repeats]]

        longest = no_matches(len(types))
        self._phrases.match(
            np.where(may_repeat, tokens.words, -1), tokens.sentence_starts, longest, self._documents(tokens)
        )
        starts = np.flatnonzero(longest.stops)
        lengths = longest.stops[starts] - starts
        types[ranges(starts, lengths)] = longest.rules[starts].repeat(lengths)
        return types


class _Compounds:
    """The words that have a word of a name within them, as `Keller-Hale` and `maria.keller@example.org` do."""

    def __init__(self, words: Alphabet, is_name_word: Flags) -> None:
        compounds = holders(words.strings, _JOINERS)
        texts = unpack(take(words.strings, compounds))
        pieces = [_PIECE.findall(text) for text in texts]
        numbers = words.find(pack([piece for found in pieces for piece in found]))
        owners = compounds.repeat(np.fromiter(map(len, pieces), np.int64, len(pieces)))
        is_kept = np.append(is_name_word, False)[numbers]
        self._pieces = numbers[is_kept]
        self._piece_starts = offsets_of(np.bincount(owners[is_kept], minlength=len(words)))
        self._is_address = np.zeros(len(words), bool)
        self._is_address[compounds] = [_ADDRESS.search(text) is not None for text in texts]

    def pieces(self, tokens: _Tokens) -> tuple[Longs, Ints]:
        """The place and the word of each such piece, except in a compound such as `white-collar`."""
        starts = self._piece_starts[tokens.words]
        counts = self._piece_starts[tokens.words + 1] - starts
        counts[tokens.in_lower_case & ~self._is_address[tokens.words]] = 0
        return np.arange(len(counts)).repeat(counts), self._pieces[ranges(starts, counts)]
