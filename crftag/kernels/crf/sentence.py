"""Tag one short sequence in a single call, with scratch that outlives it."""

import math
from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Doubles, Floats, Ints, Longs, UInts
from crftag.kernels.crf.decode import Batch, decode
from crftag.kernels.crf.scores import Tokens, WeightLayout, count_entries, fill_design
from crftag.kernels.crf.viterbi import PathScratch
from crftag.kernels.crf.words import Words
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import signed
from crftag.kernels.text.interning import LOOK_UP, Strings, Table, intern
from crftag.kernels.text.marshalled import read_tokens
from crftag.kernels.text.scan import drop_repeats

FIRST_COMBINING_BYTE = 0xCC
"""UTF-8 whose bytes are all lower has no character from U+0300 on, so its accents are composed already."""

_SMALLEST_TABLE = 1024


class SentenceScratch(NamedTuple):
    """Scratch for the steps from marshalled bytes to labels, each as large as the longest sentence needs."""

    shared: UInts  # [byte], for `read_tokens`.
    text: Bytes  # The fields' names, end to end.
    offsets: UInts  # [field + 1] into `text`.
    values: Floats  # [field]
    ids: Ints  # [field]: feature numbers.
    token_starts: Longs  # [token + 1] into the fields.
    kept_starts: Longs  # The same, once repeats are dropped.
    seen: Longs  # [2 * field], for `drop_repeats`. Empty if repeated features count each time.
    pending: UInts  # [2 * field + 4], for `fill_design`.
    labels: Ints  # [1, token]: the result.
    scores: Doubles  # [1, 1]: its score.
    no_words: Words


class SentenceRules(NamedTuple):
    """What makes a sentence unusual, so that the usual path must deal with it."""

    largest_value: float
    normalise: int  # 1 if a field's accents may need composing.


@inline
def _is_usual(scratch: SentenceScratch, n_fields: int, rules: SentenceRules) -> bool:
    usual = True
    for k in range(n_fields):
        usual &= abs(scratch.values[k]) <= rules.largest_value
    if rules.normalise:
        for k in range(n_fields):
            if scratch.ids[k] < 0:
                for at in range(signed(scratch.offsets[k]), signed(scratch.offsets[k + 1])):
                    usual &= scratch.text[at] < FIRST_COMBINING_BYTE
    return usual


@kernel
def tag_marshalled(
    features: Table,
    layout: WeightLayout,
    batch: Batch,
    best: PathScratch,
    scratch: SentenceScratch,
    rules: SentenceRules,
    data: Bytes,
) -> int:
    """Write the best labels of some marshalled tokens to `scratch.labels`, by the kernels of the usual path.

    `batch.sequence_starts[1]` says how many there are. Returns 1, or 0 if the sentence is unusual, too large for the
    scratch or has no path.
    """
    n_tokens = batch.sequence_starts[1]
    token_starts = scratch.token_starts[: n_tokens + 1]
    if read_tokens(data, scratch.shared, scratch.text, scratch.offsets, scratch.values, token_starts) < 0:
        return 0
    n_fields = token_starts[n_tokens]
    names = Strings(scratch.text, scratch.offsets[:n_fields], scratch.offsets[1 : n_fields + 1])
    intern(features, LOOK_UP, names, scratch.ids[:n_fields])
    if not _is_usual(scratch, n_fields, rules):
        return 0
    if len(scratch.seen):
        size = _SMALLEST_TABLE
        while size < 2 * n_fields:
            size *= 2
        for slot in range(size):
            scratch.seen[slot] = 0
        drop_repeats(scratch.ids, scratch.values, token_starts, scratch.seen[:size], scratch.kept_starts)
        token_starts = scratch.kept_starts[: n_tokens + 1]
    ids = scratch.ids[: token_starts[n_tokens]]
    if count_entries(layout, ids) + 2 > len(batch.design.entry_weights):
        return 0
    scratch.scores[0, 0] = -math.inf
    tokens = Tokens(ids, scratch.values, token_starts, batch.sequence_starts, scratch.no_words)
    fill_design(layout, tokens, batch.design, scratch.pending)
    decode(batch, best, scratch.labels, scratch.scores)
    return int(scratch.scores[0, 0] > -math.inf)
