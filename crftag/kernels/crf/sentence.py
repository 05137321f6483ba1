"""Tag one short sequence in a single call, with scratch that outlives it."""

import math
from typing import NamedTuple

from crftag.kernels.arrays import Bytes, Doubles, Floats, Ints, Longs, UInts
from crftag.kernels.crf.decode import Batch, decode
from crftag.kernels.crf.scores import Tokens, WeightLayout, count_entries, fill_design
from crftag.kernels.crf.viterbi import PathScratch
from crftag.kernels.jit.decorators import kernel
from crftag.kernels.text.interning import Strings, Table, intern
from crftag.kernels.text.marshalled import read_tokens
from crftag.kernels.text.scan import drop_repeats


class SentenceScratch(NamedTuple):
    """Scratch for the steps from bytes to labels."""

    shared: UInts
    text: Bytes
    offsets: UInts
    values: Floats
    ids: Ints
    starts: Longs
    kept_starts: Longs
    seen: Longs  # Empty if repeated features count each time.
    pending: UInts
    labels: Ints
    scores: Doubles


@kernel
def tag_marshalled(
    table: Table,
    layout: WeightLayout,
    batch: Batch,
    best: PathScratch,
    desk: SentenceScratch,
    most: float,
    data: Bytes,
    n: int,
) -> int:
    """Write the labels of `n` marshalled tokens. Returns 0 if they do not fit, have a value past `most` or no path."""
    starts = desk.starts[: n + 1]
    weighted = read_tokens(data, desk.shared, desk.text, desk.offsets, desk.values, starts)
    if weighted < 0:
        return 0
    count = starts[n]
    for k in range(count):
        if not abs(desk.values[k]) <= most:
            return 0
    intern(table, -1, Strings(desk.text, desk.offsets[:count], desk.offsets[1 : count + 1]), desk.ids[:count])
    if len(desk.seen) and not weighted:
        size = 1024
        while size < 2 * count:
            size *= 2
        seen = desk.seen[:size]
        for k in range(len(seen)):
            seen[k] = 0
        drop_repeats(desk.ids, starts, seen, desk.kept_starts)
        starts = desk.kept_starts[: n + 1]
    ids = desk.ids[: starts[n]]
    if count_entries(layout, ids) + 2 > len(batch.design.entry_weights):
        return 0
    batch.sequence_starts[1], desk.scores[0, 0] = n, -math.inf
    fill_design(layout, Tokens(ids, desk.values, starts, batch.sequence_starts), batch.design, desk.pending)
    decode(batch, best, desk.labels, desk.scores)
    return int(desk.scores[0, 0] > -math.inf)
