"""Words' vectors as features: each dimension, at each step from the token, is a real-valued feature with a name.

Tokens never list these features. `crf.word_scores` multiplies each distinct word's vector by their weights.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crftag.containers.strings import pack
from crftag.features.vocabulary import Vocabulary
from crftag.features.wapiti_regex import compile_pattern
from crftag.kernels.arrays import Flags, Floats, Longs, UInts, offsets_of, padded
from crftag.kernels.text.interning import Strings
from crftag.vectors import pieces
from crftag.vectors.interface import WordVectors
from crftag.vectors.names import PIECES

OWN = "own"
"""The source that is the table in the model. The other is `PIECES`."""

# Far beyond any use, and low enough that a model file cannot make memory grow or scores overflow.
_MOST_RULES = 64
_FURTHEST_STEP = 8
_LARGEST_SCALE = 100.0


class VectorRule(NamedTuple):
    """Gives each token the vector of the word `step` places from it, times `scale`."""

    source: str
    step: int
    n_dimensions: int  # The vector's first components, and its last number.
    scale: float
    if_capitalised: bool = False  # Any other word gives zeros.

    def is_possible(self) -> bool:
        return (
            [type(item) for item in self] == [str, int, int, float, bool]
            and self.source in (OWN, PIECES)
            and abs(self.step) <= _FURTHEST_STEP
            and self.n_dimensions > 1
            and 0 < self.scale <= _LARGEST_SCALE
        )

    def names(self) -> list[str]:
        case = " capitalised" if self.if_capitalised else ""
        dimensions = [*range(self.n_dimensions - 1), "known"]
        return [f"{term_name(self.step)} {self.source}{case} {dimension}" for dimension in dimensions]


def term_name(step: int) -> str:
    """What people are shown for all the vectors at a step."""
    return f"vector[{step:+}]" if step else "vector[0]"


class WordValues(NamedTuple):
    """What the rules read of some distinct words."""

    vectors: Floats  # [word, dimension]: those of each source, side by side.
    capitalised: Flags  # [word]


def _source(name: str, n_dimensions: int, table: Mapping[str, NDArray[Any]]) -> WordVectors:
    if name != OWN:
        return pieces.PieceVectors(padded(n_dimensions))
    from crftag.vectors.table import WordTable

    return WordTable.from_arrays(table)


class VectorFeatures:
    """The features of some rules, in the rules' order. `table` has the arrays of a `WordTable`, if a rule reads one.

    Both may come from anyone. Raises ValueError or a CrftagError if they are not possible.
    """

    def __init__(self, rules: Sequence[Sequence[Any]], table: Mapping[str, NDArray[Any]]) -> None:
        self.rules = [VectorRule(*rule) for rule in rules]
        if len(rules) > _MOST_RULES or not all(rule.is_possible() for rule in self.rules):
            raise ValueError("impossible word vectors")
        self._sources: list[WordVectors] = []
        spans = {}  # By source: its dimensions among those of all.
        self.n_dimensions = 0
        for name in dict.fromkeys(rule.source for rule in self.rules):
            needed = max(rule.n_dimensions for rule in self.rules if rule.source == name)
            source = _source(name, needed, table)
            if source.n_dimensions < needed:
                raise ValueError("impossible word vectors")
            self._sources.append(source)
            spans[name] = np.arange(source.n_dimensions, dtype=np.uint32) + np.uint32(self.n_dimensions)
            self.n_dimensions += source.n_dimensions
        self.dimensions: list[UInts] = [  # [rule][its feature]
            np.append(spans[rule.source][: rule.n_dimensions - 1], spans[rule.source][-1]) for rule in self.rules
        ]
        sizes = np.array([rule.n_dimensions for rule in self.rules])
        self.starts: Longs = offsets_of(sizes)  # [rule + 1]: each one's first feature.
        self.steps: Longs = np.repeat([rule.step for rule in self.rules], sizes)  # [feature]
        self.scales: Floats = np.repeat([rule.scale for rule in self.rules], sizes).astype(np.float32)  # [feature]

    @cached_property
    def names(self) -> Strings:
        return pack([name for rule in self.rules for name in rule.names()])

    def of(self, words: Strings) -> WordValues:
        """The words must be distinct."""
        parts = [source.of(words) for source in self._sources]
        capitalised = np.zeros(len(words.starts), bool)
        if any(rule.if_capitalised for rule in self.rules):
            capitalised = Vocabulary(words).search(compile_pattern(r"^\u")).starts >= 0
        return WordValues(parts[0] if len(parts) == 1 else np.hstack(parts), capitalised)

    def features(self, values: WordValues) -> Floats:
        """[word, feature]: the value that the word gives it."""
        capitalised = values.vectors * values.capitalised[:, None]
        tables = (capitalised if rule.if_capitalised else values.vectors for rule in self.rules)
        unscaled: Floats = np.hstack([table[:, own] for table, own in zip(tables, self.dimensions)])
        return unscaled * self.scales

    def sums(self, values: WordValues, amounts: Floats) -> Floats:
        """[feature]: its value before scaling, summed over the words that give it, `amounts[word]` times each."""
        of_all = np.einsum("w,wd->d", amounts, values.vectors)  # Unlike BLAS, this rounds alike on any threads.
        of_capitalised = np.einsum("w,wd->d", amounts * values.capitalised, values.vectors)
        return np.concatenate(
            [(of_capitalised if rule.if_capitalised else of_all)[own] for rule, own in zip(self.rules, self.dimensions)]
        )
