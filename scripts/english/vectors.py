"""Word classes from public word vectors."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable

import numpy as np
import spacy
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier
from transformers import AutoModel, AutoTokenizer

PIECE_MODEL = "google-bert/bert-base-multilingual-cased"
COMMON_WORDS = 70_000
RARE_NAMES = 170_000
TYPES = ("PER", "ORG", "LOC")

_WORD = re.compile(r"[A-Za-zÀ-ž][A-Za-zÀ-ž.&'-]{0,15}")
_FOLDS = 4


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _kmeans(points: np.ndarray, size: int) -> MiniBatchKMeans:
    return MiniBatchKMeans(size, init="random", batch_size=8192, max_iter=8, n_init=1, random_state=0).fit(points)


class Vectors:
    """Words in lower case, commonest first: those of spaCy's `en_core_web_lg`, then names that only BERT has."""

    def __init__(self) -> None:
        vocabulary, tokenizer = spacy.load("en_core_web_lg").vocab, AutoTokenizer.from_pretrained(PIECE_MODEL)
        rows = {vocabulary.strings[key]: row for key, row in vocabulary.vectors.key2row.items()}
        spellings: dict[str, str] = {}
        for word in filter(_WORD.fullmatch, [*rows, *filter(str.istitle, sorted(tokenizer.get_vocab()))]):
            spellings.setdefault(word.lower(), word)
        self.words = list(spellings)
        known = np.array([word in rows for word in spellings.values()])
        self.meanings = _unit(vocabulary.vectors.data[[rows.get(word, 0) for word in spellings.values()]])
        self.meanings[~known] = 0

        ranks, cases = {word: rank for rank, word in enumerate(rows)}, (str.lower, str.capitalize, str.upper)
        rarity = np.log([[ranks.get(case(word), 2 * len(ranks)) + 10 for case in cases] for word in self.words])
        table = AutoModel.from_pretrained(PIECE_MODEL).get_input_embeddings().weight.detach().numpy()
        table = _unit(PCA(200, svd_solver="covariance_eigh").fit_transform(table))
        pieces = tokenizer([word.capitalize() for word in self.words], add_special_tokens=False)["input_ids"]
        spelt = np.array([np.append(6 * table[ids].mean(axis=0), 1 / len(ids)) for ids in pieces], np.float32)
        self.inputs = np.hstack([8 * self.meanings, (rarity - 11) / 2, spelt], dtype=np.float32)
        """All that is known of each word, with the parts scaled alike."""


def _label_odds(vectors: Vectors, tokens: Iterable[tuple[str, str]]) -> tuple[list[str], np.ndarray]:
    """The labels, and [word, label]: the probability of each for the word when it has a capital.

    A word's figures come from networks that never saw that word. The CRF therefore learns how far to trust them for
    new words, which is where they matter.
    """
    numbering = {word: number for number, word in enumerate(vectors.words)}
    seen = Counter((numbering.get(word.lower()), label) for word, label in tokens if word[0].isupper())
    numbers, labels, counts = map(np.array, zip(*((*pair, n) for pair, n in seen.items() if pair[0] is not None)))
    weights = counts / np.bincount(numbers, counts)[numbers] ** 0.75
    folds = np.array([zlib.crc32(word.encode()) % _FOLDS for word in vectors.words])
    unseen = np.bincount(numbers, minlength=len(folds)) == 0
    odds = np.zeros((len(folds), len(set(labels))))
    for fold in range(_FOLDS):
        used = folds[numbers] != fold
        network = MLPClassifier((256,), alpha=0.4, max_iter=10, random_state=fold)
        network.fit(vectors.inputs[numbers[used]], labels[used], weights[used])
        odds += network.predict_proba(vectors.inputs) * np.where(unseen, 1 / _FOLDS, folds == fold)[:, None]
    return list(network.classes_), odds


def _likeliest_types(labels: list[str], odds: np.ndarray) -> str:
    """Such as P3L1, for a word that is mostly a person and sometimes a place."""
    shares = [sum(p for label, p in zip(labels, odds) if label.endswith(kind)) for kind in TYPES]
    steps = np.digitize(shares, [0.2, 0.4, 0.6, 0.8])
    return "".join(f"{kind[0]}{step}" for kind, step in zip(TYPES, steps) if step) or "none"


def word_classes(vectors: Vectors, tokens: Iterable[tuple[str, str]]) -> list[tuple[str, ...]]:
    """Lexicon entries: a word, a small and a large cluster of meaning, a cluster of likely labels, and likely types."""
    labels, odds = _label_odds(vectors, tokens)
    is_name = odds[COMMON_WORDS:, labels.index("O")] < 0.45
    kept = np.append(np.arange(COMMON_WORDS), COMMON_WORDS + np.flatnonzero(is_name)[:RARE_NAMES])
    small, roles = _kmeans(vectors.meanings[kept], 1200), _kmeans(np.sqrt(odds[kept]), 160)
    large = KMeans(160, random_state=0).fit_predict(small.cluster_centers_)
    types = [_likeliest_types(labels, centre**2) for centre in roles.cluster_centers_]
    return [
        (vectors.words[word], str(cluster), str(large[cluster]), str(role), types[role])
        for word, cluster, role in zip(kept, small.labels_, roles.labels_)
    ]
