"""Decode with Mallet's ranking of paths, and write the result as SimpleTagger does."""

from collections.abc import Iterable, Iterator

import numpy as np

from crftag.base import limits
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus, even_ranges, sequence_range
from crftag.containers.printing import line_ends, listed
from crftag.containers.strings import interleave, pack, take
from crftag.crf.decoder import Decoder, Paths
from crftag.crf.model import Model
from crftag.formats.rows import Rows
from crftag.formats.source import Block
from crftag.kernels.arrays import Bytes, Ints, Longs
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.reading.reader import Reader
from crftag.store.mallet.writer import for_mallet_decoder

_NO_PATH = "the model allows no labels for the sequence that starts here; train it with fewer restrictions"
_TOKENS_PER_JOB = 8192


def _by_number(ids: Ints, token_starts: Longs, features: Alphabet) -> Strings:
    """Each token's distinct features in order of number, with a space after each."""
    n_tokens, base = len(token_starts) - 1, max(1, len(features))
    keys = np.sort(np.repeat(np.arange(n_tokens) * base, np.diff(token_starts)) + ids)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return listed(np.searchsorted(keys, np.arange(n_tokens + 1) * base), "", take(features.strings, keys % base), " ")


def tag(model: Model, blocks: Iterable[Block], n_best: int, include_input: bool, workers: Workers) -> Iterator[Bytes]:
    """SimpleTagger's output for each block. A sequence with fewer than `n_best` paths gets those that it has."""
    decoder, reader = Decoder(for_mallet_decoder(model)), Reader(model.recipe, model.features, keep_tabs=True)
    names = pack([*(label + " " for label in model.labels), ""])

    def answer(block: Block) -> tuple[Rows, list[Strings]]:
        rows = reader.parse(block, labelled=False)
        limits.require_memory(40 * n_best * len(rows), f"printing {n_best:,} paths", "lower --n-best")
        labels, scores = decoder.lattices(reader.encode(rows)).best(max(1, n_best), mallet_ranking=True)
        for s in np.flatnonzero(scores[:, 0] == -np.inf):
            raise rows.error(_NO_PATH, rows.sequence_starts[s])
        if (missing := scores == -np.inf).any():
            labels[np.repeat(missing.T, np.diff(rows.sequence_starts), axis=1)] = len(model.labels)
        return rows, [*(take(names, path) for path in labels[:n_best]), line_ends(rows.sequence_starts)]

    if not include_input:
        yield from workers.stream(lambda block: interleave(answer(block)[1]), blocks)
        return
    features = model.features.copy()  # Unseen features are numbered by first appearance, so in order, on one thread.
    for rows, columns in workers.stream(answer, blocks):
        inputs = _by_number(features.add(rows.fields), rows.token_starts, features)
        yield interleave([*columns[:-1], inputs, columns[-1]])


def predict(model: Model, corpus: Corpus, n_known: int, workers: Workers) -> Ints:
    """The best label of each token. Only the first `n_known` features of the corpus are the model's."""
    if not len(corpus):
        return np.zeros(0, np.int32)
    decoder, starts = Decoder(for_mallet_decoder(model)), corpus.tokens.sequence_starts

    def decode(part: tuple[int, int]) -> Paths:
        tokens = sequence_range(corpus.tokens, *part)
        known = np.where(tokens.ids < n_known, tokens.ids, np.int32(-1))
        paths = decoder.lattices(tokens._replace(ids=known)).best(mallet_ranking=True)
        for s in np.flatnonzero(paths.scores[:, 0] == -np.inf):
            raise corpus.error(_NO_PATH, starts[part[0] + s])
        return paths

    parts = workers.map(decode, even_ranges(starts, starts[-1] // _TOKENS_PER_JOB + 1))
    return np.concatenate([paths.labels[0] for paths in parts])


def viterbi_text(model: Model, corpus: Corpus, predicted: Ints, share: str) -> Bytes:
    """What `--viterbi-output` writes: a heading for each sequence, and each token's two labels and its features."""
    tokens = corpus.tokens
    heading = np.full(len(predicted), len(corpus))
    heading[tokens.sequence_starts[:-1]] = np.arange(len(corpus))
    headings = pack([*(f"Viterbi path for {share} instance #{s}\n" for s in range(len(corpus))), ""])
    return interleave(
        [
            take(headings, heading),
            take(pack([label + "/" for label in corpus.label_names]), corpus.labels),
            take(pack([label + "  " for label in model.labels]), predicted),
            _by_number(tokens.ids, tokens.token_starts, corpus.features),
            take(pack(["\n"]), np.zeros(len(predicted), np.intp)),
        ]
    )
