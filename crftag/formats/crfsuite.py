"""CRFsuite's format: a label, then tab-separated attributes, each `name` or `name:value`."""

from dataclasses import replace

import numpy as np

from crftag.base import limits
from crftag.base.errors import quote
from crftag.containers.alphabet import Alphabet
from crftag.containers.strings import take, unpack
from crftag.formats.rows import Rows, cut_at_tabs, holding
from crftag.formats.source import Block
from crftag.kernels.text.crfsuite_values import split_values
from crftag.kernels.text.interning import Strings


def parse(block: Block, labelled: bool, features: Alphabet) -> Rows:
    """Unless `labelled`, a sequence is taken to have no label field if most of its first fields are `features`."""
    rows = cut_at_tabs(block)
    firsts = rows.token_starts[:-1]
    for t in np.flatnonzero((rows.widths == 1) & holding(rows.words, " "))[:1]:
        raise rows.error("has spaces where the crfsuite format has tabs; give --format mallet or conll", t)
    whole = Strings(block.data.copy(), rows.fields.starts, rows.fields.ends.copy())
    names, values = whole._replace(ends=np.empty_like(whole.ends)), np.empty(len(whole.ends), np.float32)
    split_values(whole, names.ends, values)
    kept = whole.ends > whole.starts
    if labelled:
        for t in np.flatnonzero(~kept[firsts])[:1]:
            raise rows.error("has no label; in the crfsuite format it is the first field", t)
        rows, kept[firsts] = replace(rows, labels=take(whole, firsts)), False
    else:
        known = np.bincount(rows.sequences, (features.find(take(names, firsts)) >= 0) & ~np.isnan(values[firsts]))
        kept[firsts] &= (2 * known > np.diff(rows.sequence_starts))[rows.sequences]
    for k in np.flatnonzero(kept & ~(np.abs(values) <= limits.VALUE))[:1]:
        raise rows.error(
            f"{quote(unpack(take(rows.fields, [k]))[0])} needs a number up to {limits.VALUE:g} after its colon;"
            " write \\: for a colon in a name",
            int(np.searchsorted(firsts, k, "right")) - 1,
        )
    return replace(rows, fields=names, values=values if (kept & (values != 1)).any() else None).keeping(kept)
