"""Best paths, marginals and span probabilities under a model."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from crftag.base import limits
from crftag.containers.corpus import NO_VALUES, small_parts
from crftag.crf.masks import no_masks
from crftag.crf.model import Model
from crftag.crf.transition_layout import TransitionLayout, make_scratch
from crftag.crf.weight_layout import make_design, place_all
from crftag.crf.word_scores import VectorMatrix, WordFeatures, WordScorer, by_word
from crftag.features.conjunctions import conjoin
from crftag.kernels.arrays import Doubles, Floats, Ints, Longs, aligned
from crftag.kernels.crf import decode
from crftag.kernels.crf.chain import Masks
from crftag.kernels.crf.scores import Tokens
from crftag.kernels.crf.sums_in_logs import LIKELY
from crftag.kernels.crf.viterbi import PathScratch
from crftag.kernels.crf.words import NO_ROWS, WordRows, Words
from crftag.parallel.workers import Workers

if TYPE_CHECKING:
    from crftag.crf.word_memory import WordMemory

Answer = TypeVar("Answer")

_BYTES_PER_PATH_LABEL = 12  # Its number, and at most one float64 score, as where sequences have one token.
_MOST_LIKELY = round(1 / LIKELY)  # A token's posteriors sum to 1.
_MOST_KEPT_CHANNELS = 32  # With more, kept scores would be most of a block's memory.
_MANY_WORDS = 2000  # Distinct ones. For fewer, remembering their scores costs about as much as it saves.


class Paths(NamedTuple):
    labels: Ints  # [rank, token]
    scores: Doubles  # [sequence, rank]; -inf where the sequence has no such path.


class Posteriors(NamedTuple):
    marginals: Floats  # [token, label]
    log_z: Doubles  # [sequence]; -inf where no path exists.


def shortlist(n: int, mallet_ranking: bool = False) -> PathScratch:
    """Scratch for finding the `n` best paths."""
    ranks, scores, finals, caps = np.empty((4, n))
    parents, forks, states = np.empty((3, n), np.int64)
    return PathScratch(mallet_ranking, ranks, scores, finals, caps, parents, forks, states)


class Decoder:
    """A model laid out for inference. Threads may share it."""

    def __init__(self, model: Model, per_transition: bool = False) -> None:
        self.model = model
        transitions = TransitionLayout(model.topology, model.sets, per_transition)
        self.layout, self.weights = place_all(
            model.starts, transitions.channels, transitions.n_channels, model.feature_weights
        )
        self.chain = transitions.chain(model.biases, model.final)
        self.free = no_masks(len(model.labels))
        self._memory: WordMemory | None = None
        vectors = model.recipe.vectors
        self._vector_matrix = VectorMatrix(vectors, model.vector_ids, self.layout) if vectors else None

    def lattices(self, tokens: Tokens) -> "Lattices":
        return Lattices(self, tokens)

    def over(self, tokens: Tokens, workers: Workers, question: Callable[["Lattices"], Answer]) -> list[Answer]:
        """Ask `question` of a whole corpus, in parts that suit a thread's cache.

        The answers are in the order of the sequences, and there is at least one, so they are ready to concatenate.
        """
        return workers.map(lambda part: question(self.lattices(part)), small_parts(tokens))

    def word_rows(self, words: Words, features: WordFeatures) -> WordRows:
        """The rows of scores of some words, which have these features. Those that need vectors are remembered."""
        if features.vectors is None or len(words.features) < _MANY_WORDS:
            return WordRows(features.reads, self._table(features), NO_VALUES)
        from crftag.crf.word_memory import WordMemory  # Here, since a short run has no use for it.

        def score(new: Words) -> Floats:
            return self._table(WordFeatures(new, features.width, features.vectors))

        memory = self._memory
        positions = memory.positions(words, score) if memory else None
        if memory is None or positions is None:  # Start afresh. Lattices that read the old table keep it alive.
            memory = WordMemory(words, features.n_slots * features.width)
            positions = memory.positions(words, score)
            assert positions is not None
            self._memory = memory
        return WordRows(features.reads_at(positions, memory.spare), memory.table, NO_VALUES)

    def _table(self, features: WordFeatures) -> Floats:
        scorer = WordScorer(features, self.layout, self._vector_matrix)
        return scorer.score(self.weights, aligned(scorer.size)).scores


def _with_known_words(tokens: Tokens, n_features: int) -> Tokens:
    """The tokens, less the features of their words that were numbered after a model's."""
    features = tokens.words.features
    if not features.size or features.max() < n_features:
        return tokens
    return tokens._replace(words=tokens.words._replace(features=np.where(features < n_features, features, -1)))


class Lattices:
    """Questions about some sequences, for one thread. With `masks`, only the paths that obey them exist."""

    def __init__(self, decoder: Decoder, tokens: Tokens) -> None:
        self._decoder = decoder
        model = decoder.model
        tokens = conjoin(_with_known_words(tokens, len(model.starts) - 1), model.conjunctions)
        tokens, words = by_word(tokens, decoder.layout.width, model.recipe.vectors)
        self._design = make_design(decoder.layout, tokens)
        self._words = decoder.word_rows(tokens.words, words) if words else NO_ROWS
        self._kept_scores = NO_VALUES
        self._starts = tokens.sequence_starts
        self._n_sequences = len(self._starts) - 1
        self._n_tokens = len(tokens.token_starts) - 1
        self._longest = int((self._starts[1:] - self._starts[:-1]).max(initial=0))

    def keep_scores(self) -> None:
        """Add up the scores now, once for all the questions to come, unless a token has many."""
        width = self._design.width
        if width <= _MOST_KEPT_CHANNELS:
            scores = np.empty(self._n_tokens * width, np.float32)
            decode.add_up_all(self._batch(None, sums=False), scores)
            self._kept_scores = scores

    def drop_first(self, n_sequences: int) -> None:
        """Forget some leading sequences. The others are numbered afresh, and so are their tokens."""
        n_tokens = int(self._starts[n_sequences])
        design = self._design
        self._design = design._replace(
            row_starts=design.row_starts[n_tokens:], entry_starts=design.entry_starts[n_tokens:]
        )
        reads = self._words.reads
        reads = reads._replace(places=reads.places[n_tokens:], repeats=reads.repeats[n_tokens:])
        self._words = self._words._replace(reads=reads)
        self._kept_scores = self._kept_scores[n_tokens * design.width :]
        self._starts = self._starts[n_sequences:] - n_tokens
        self._n_sequences -= n_sequences
        self._n_tokens -= n_tokens

    def _batch(self, masks: Masks | None, sums: bool = True) -> decode.Batch:
        decoder = self._decoder
        work = make_scratch(decoder.chain, self._longest, sums)
        masks = masks or decoder.free
        return decode.Batch(
            decoder.chain, work, self._design, decoder.weights, masks, self._starts, self._words, self._kept_scores
        )

    def best(self, n: int = 1, masks: Masks | None = None, mallet_ranking: bool = False) -> Paths:
        """The `n` best distinct paths of each sequence, exactly, or as Mallet's decoder ranks them."""
        limits.require_n_best(n)
        limits.require_memory(_BYTES_PER_PATH_LABEL * n * self._n_tokens, f"finding {n:,} paths", "lower `n_best`")
        paths = Paths(np.zeros((n, self._n_tokens), np.int32), np.full((self._n_sequences, n), -np.inf))
        decode.decode(self._batch(masks, sums=False), shortlist(n, mallet_ranking), *paths)
        return paths

    def posteriors(self, masks: Masks | None = None) -> Posteriors:
        """Each label's probability at each token, and each sequence's log Z."""
        batch = self._batch(masks)
        result = Posteriors(np.empty((self._n_tokens, batch.chain.n_labels), np.float32), np.empty(self._n_sequences))
        decode.posteriors(batch, *result)
        return result

    def window_probabilities(self, firsts: Longs, starts: Longs, windows: Masks) -> Doubles:
        """For each window w, the probability that the tokens from `firsts[w]` on obey its run of `windows.choices`.

        That run is `starts[w]` up to `starts[w + 1]`. `firsts` ascends, and no window may leave its sequence.
        """
        probabilities = np.empty(len(firsts))
        decode.windows(self._batch(None), firsts, starts, windows, probabilities)
        return probabilities

    def likely_transitions(self) -> Ints:
        """For each token, the transitions with a posterior of at least LIKELY, then -1. Needs `per_transition`."""
        cells = np.full((self._n_tokens, _MOST_LIKELY), -1, np.int32)
        decode.likely_cells(self._batch(None), cells)
        return cells
