"""Cut and join the words of tokens. `kernels.crf.words` describes them."""

from collections.abc import Sequence

import numpy as np

from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import interleave, take
from crftag.kernels.arrays import Ints, Longs, offsets_of, ranges
from crftag.kernels.crf.words import NO_WORDS, Words
from crftag.kernels.runs import picked
from crftag.kernels.text.expand import OUTSIDE
from crftag.kernels.text.interning import PADDING, Strings


def renumbered(numbers: Ints, n_kept: int = 0) -> tuple[Ints, Ints]:
    """The distinct numbers, and the place of each number among them. Unlike `np.unique`, it does not sort.

    The numbers under `n_kept` count as present, and so are their own places.
    """
    present = np.zeros(max(numbers.max() + 1, n_kept), bool)
    present[:n_kept] = True
    present[numbers] = True
    distinct = np.flatnonzero(present).astype(np.int32)
    places = np.empty(len(present), np.int32)
    places[distinct] = np.arange(len(distinct))
    return distinct, picked(places, numbers)


def after_outside(numbers: Ints | Longs) -> Ints:
    """The numbers of the places outside a sequence, and then these, moved up to follow them."""
    return np.concatenate([np.arange(OUTSIDE), numbers + OUTSIDE], dtype=np.int32)


def _copied(strings: Strings) -> Strings:
    """The strings in a buffer of their own, so that a cluster is sent no others."""
    offsets = offsets_of(strings.ends - strings.starts).astype(np.uint32)
    return Strings(np.append(interleave([strings]), np.zeros(PADDING, np.uint8)), offsets[:-1], offsets[1:])


def words_of_runs(words: Words, firsts: Longs, lengths: Longs) -> Words:
    """Only the words of some runs of tokens, each within one sequence, and those within the margin of them."""
    if not (len(words.places) and lengths.any()):
        return NO_WORDS
    firsts = firsts[lengths > 0]
    lengths = lengths[lengths > 0]
    spans = lengths + 2 * words.margin
    track = words.track[ranges(words.places[firsts].astype(np.int64) - words.margin, spans)]
    used, track = renumbered(track, OUTSIDE)
    return words._replace(
        places=ranges(offsets_of(spans)[:-1] + words.margin, lengths).astype(np.uint32),
        track=track,
        texts=_copied(take(words.texts, used[OUTSIDE:] - OUTSIDE)),
        features=words.features[used],
    )


def have_same_rules(one: Words, other: Words) -> bool:
    return np.array_equal(one.kinds, other.kinds) and np.array_equal(one.steps, other.steps)


def join_words(parts: Sequence[Words]) -> Words:
    """The words of consecutive runs of tokens, each distinct one once. The parts have the same rules."""
    parts = [part for part in parts if len(part.places)]
    if not parts:
        return NO_WORDS
    texts = Alphabet()
    numbers = [after_outside(texts.add(part.texts)) for part in parts]
    features = np.full((OUTSIDE + len(texts), parts[0].features.shape[1]), -1, np.int32)
    for part, new in zip(parts, numbers):
        features[new] = np.maximum(features[new], part.features)  # A part may lack a feature that it does not use.
    shifts = offsets_of(np.array([len(part.track) for part in parts])).astype(np.uint32)
    return parts[0]._replace(
        places=np.concatenate([part.places + shift for part, shift in zip(parts, shifts)]),
        track=np.concatenate([new[part.track] for part, new in zip(parts, numbers)]),
        texts=texts.strings,
        features=features,
    )
