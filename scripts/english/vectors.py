"""What the model knows of words before training: a short vector for each.

Small networks read public word vectors and guess how a word is labelled. That gives a linear model the use of 400
dimensions, and of their interactions, at the price of 40 bytes a word.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from documents import UNKNOWN
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier
from tokens import OUTSIDE, Sentence, type_of

from crftag.containers.strings import pack
from crftag.vectors.pieces import PieceVectors

# These three fill the room that the model's file has.
_COMMON_WORDS = 55_000
_RARE_NAMES = 120_000
_COMPONENTS = 14

N_DIMENSIONS = 13 + 3 * 4 + _COMPONENTS + 1
"""Odds of each label, three sets of odds of each type, meaning, and whether the word is known."""

_WORD = re.compile(r"[A-Za-zÀ-ž][A-Za-zÀ-ž.&'-]{0,15}")
_FOLDS = 4
_DAMPING = 0.75  # A word that is seen n times weighs n ** (1 - this), since it is rare words that need guessing.
_LEAST_ODDS = 0.01  # Smaller probabilities are all alike.


class Words(NamedTuple):
    """Words in lower case, commonest first."""

    texts: list[str]
    meanings: np.ndarray  # [word, dimension]: spaCy's vector at unit length, or zeros.
    inputs: np.ndarray  # [word, dimension]: the meaning, the rarity of each case and the spelling, scaled alike.


class Odds(NamedTuple):
    answers: list[str]
    table: np.ndarray  # [word, answer]

    def of_type(self, type_: str) -> np.ndarray:
        return self.table[:, [type_of(answer) == type_ for answer in self.answers]].sum(axis=1)

    def of_words(self, kept: np.ndarray) -> "Odds":
        return self._replace(table=self.table[kept])

    def logarithms(self) -> np.ndarray:
        logarithms = np.log(self.table + _LEAST_ODDS)
        return logarithms - logarithms.mean(axis=1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _spacy_vectors() -> tuple[Mapping[str, int], np.ndarray]:
    """The row of each word, commonest first, and the rows."""
    import spacy

    vocabulary = spacy.load("en_core_web_lg").vocab
    return {vocabulary.strings[key]: row for key, row in vocabulary.vectors.key2row.items()}, vocabulary.vectors.data


def _known_words() -> Words:
    rows, vectors = _spacy_vectors()
    spellings: dict[str, str] = {}
    for word in filter(_WORD.fullmatch, rows):
        spellings.setdefault(word.lower(), word)
    texts = list(spellings)
    meanings = _unit(vectors[[rows[word] for word in spellings.values()]])
    ranks = {word: rank for rank, word in enumerate(rows)}
    cases = (str.lower, str.capitalize, str.upper)
    rarity = np.log([[ranks.get(case(word), 2 * len(ranks)) + 10 for case in cases] for word in texts])
    spelling = PieceVectors(96).of(pack([word.capitalize() for word in texts]))
    return Words(texts, meanings, np.hstack([8 * meanings, (rarity - 11) / 2, 4 * spelling], dtype=np.float32))


def _guess(words: Words, examples: Iterable[tuple[str, str]], hidden: int, epochs: int) -> Odds:
    """The odds of each answer for every word, given examples of a word and its answer.

    A word's odds come from networks that never saw that word. The CRF therefore learns how far to trust them for new
    words, which is where they matter.
    """
    numbering = {word: number for number, word in enumerate(words.texts)}
    seen = Counter((numbering.get(word.lower()), answer) for word, answer in examples if answer != UNKNOWN)
    numbers, answers, counts = map(np.array, zip(*((*pair, n) for pair, n in seen.items() if pair[0] is not None)))
    totals = np.bincount(numbers, counts, len(words.texts))
    weights = (counts / totals[numbers] ** _DAMPING).astype(np.float32)
    folds = np.array([zlib.crc32(word.encode()) % _FOLDS for word in words.texts])
    table = np.zeros((len(folds), len(set(answers))), np.float32)
    for fold in range(_FOLDS):
        used = folds[numbers] != fold
        network = MLPClassifier((hidden,), alpha=0.3, batch_size=300, max_iter=epochs, random_state=fold)
        network.fit(words.inputs[numbers[used]], answers[used], weights[used])
        shares = np.where(totals == 0, 1 / _FOLDS, folds == fold)
        table += network.predict_proba(words.inputs) * shares[:, None]
    return Odds(list(network.classes_), table)


def write_vectors(sentences: list[Sentence], path: Path) -> None:
    """In word2vec's binary form."""
    words = _known_words()
    tokens = [token for sentence in sentences for token in sentence]
    roles = _guess(words, (token for token in tokens if token.word[0].isupper()), hidden=256, epochs=10)
    rare_names = np.argsort(roles.of_type(OUTSIDE)[_COMMON_WORDS:], kind="stable")[:_RARE_NAMES]
    kept = np.append(np.arange(_COMMON_WORDS), _COMMON_WORDS + np.sort(rare_names))
    roles = roles.of_words(kept)
    words = Words([words.texts[word] for word in kept], words.meanings[kept], words.inputs[kept])

    pairs = [pair for sentence in sentences for pair in pairwise(sentence)]
    questions = [
        ((token.word, type_of(token.label)) for token in tokens),
        ((first.word, type_of(second.label)) for first, second in pairs if second.word[0].isupper()),
        ((second.word, type_of(first.label)) for first, second in pairs if first.word[0].isupper()),
    ]
    types = [_guess(words, examples, hidden=64, epochs=6) for examples in questions]

    components = PCA(_COMPONENTS, svd_solver="covariance_eigh").fit_transform(words.meanings)
    guesses = [odds.logarithms() for odds in (roles, *types)]
    table = np.hstack([*guesses, 4 * _unit(components)], dtype="<f4")
    entries = (word.encode() + b" " + row.tobytes() + b"\n" for word, row in zip(words.texts, table))
    path.write_bytes(b"%d %d\n" % table.shape + b"".join(entries))
