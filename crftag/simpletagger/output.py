"""Decode with Mallet's ranking of paths, and write the result as SimpleTagger does."""

from collections.abc import Iterator

import numpy as np

from crftag.base import limits
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import Corpus
from crftag.containers.printing import line_ends, listed
from crftag.containers.strings import interleave, pack, take
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.formats.blocks import Block
from crftag.formats.layout import LayoutOptions
from crftag.formats.parsing import parse
from crftag.formats.rows import Rows, first_of
from crftag.kernels.arrays import Bytes, Ints, Longs
from crftag.kernels.text.interning import Strings
from crftag.parallel.workers import Workers
from crftag.prediction.pipeline import Pipeline, reader_for
from crftag.reading.reader import Labels
from crftag.store.mallet.writer import for_mallet_decoder

_BYTES_PER_LABEL = 40  # Its number, its place among the strings, and its text.


def _by_number(ids: Ints, token_starts: Longs, features: Alphabet) -> Strings:
    """Each token's distinct features in order of number, with a space after each."""
    n_tokens = len(token_starts) - 1
    base = max(1, len(features))  # A key is `token * base + feature`.
    keys = np.sort(np.repeat(np.arange(n_tokens) * base, np.diff(token_starts)) + ids)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return listed(np.searchsorted(keys, np.arange(n_tokens + 1) * base), "", take(features.strings, keys % base), " ")


def tag(model: Model, path: str, encoding: str, n_best: int, include_input: bool, workers: Workers) -> Iterator[Bytes]:
    """SimpleTagger's output for a file. A sequence with fewer than `n_best` paths gets those that it has."""
    pipeline = Pipeline(for_mallet_decoder(model))
    # Mallet uses every field.
    options = LayoutOptions(labelled=False if model.recipe.layout.mallet_splitting else None)
    blocks = reader_for(model, options, encoding, prompt=True).blocks([path], Labels.UNWANTED)
    names = pack([*(label + " " for label in pipeline.labels), ""])

    def answer(block: Block) -> tuple[Rows, list[Strings]]:
        rows = parse(block)
        limits.require_memory(_BYTES_PER_LABEL * n_best * len(rows), f"printing {n_best:,} paths", "lower --n-best")
        labels, scores = pipeline.predict(rows, max(1, n_best), mallet_ranking=True).paths
        if (missing := scores == -np.inf).any():
            labels[np.repeat(missing.T, np.diff(rows.sequence_starts), axis=1)] = len(pipeline.labels)
        return rows, [take(names, path) for path in labels[:n_best]]

    def lines(rows: Rows, parts: list[Strings]) -> Bytes:
        return interleave([*parts, line_ends(rows.sequence_starts)])

    if not include_input:
        yield from workers.stream(lambda block: lines(*answer(block)), blocks)
        return
    features = model.features.copy()  # Unseen features are numbered by first appearance, so in order, on one thread.
    for rows, parts in workers.stream(answer, blocks):
        yield lines(rows, [*parts, _by_number(features.add(rows.fields), rows.token_starts, features)])


def predict(model: Model, corpus: Corpus, n_known: int, workers: Workers) -> Ints:
    """The best label of each token. Only the first `n_known` features of the corpus are the model's."""
    if not len(corpus):
        return np.zeros(0, np.int32)
    tokens = corpus.tokens._replace(ids=np.where(corpus.tokens.ids < n_known, corpus.tokens.ids, np.int32(-1)))
    parts = Decoder(for_mallet_decoder(model)).over(tokens, workers, lambda part: part.best(mallet_ranking=True))
    best_scores = np.concatenate([paths.scores[:, 0] for paths in parts])
    if (sequence := first_of(best_scores == -np.inf)) is not None:
        cause = "the model allows no labels for the sequence that starts here; train it with fewer restrictions"
        raise corpus.error(cause, tokens.sequence_starts[sequence])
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
