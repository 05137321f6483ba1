"""The links between mentions, against their definition."""

import random
from dataclasses import replace

import numpy as np
import pytest

from crftag.context.mentions import Mentions, has_context
from crftag.formats.layout import Layout
from crftag.formats.lists import rows_of
from crftag.kernels.text.mentions import NEAR


@pytest.mark.parametrize("seed", range(20))
def test_links_are_the_nearest_mentions_in_sight(seed):
    rng = random.Random(seed)
    lengths = rng.choices([1, 3, 10, NEAR + 1, NEAR + 2, 150], k=rng.randint(1, 8))
    sequences = [rng.choices(["a", "A", "b", "B", "c"], k=length) for length in lengths]
    documents = sorted(rng.choices(range(3), k=len(lengths)))
    rows = rows_of(sequences, Layout(), documents=documents)
    window = rng.choice([5, 70, 200])
    words = [word for sequence in sequences for word in sequence]
    sees, is_seen = np.random.default_rng(seed).random((2, len(words))) < 0.7

    def in_sight(t, u):
        ours, theirs = rows.sequences[[t, u]]
        if ours == theirs:
            return NEAR < t - u <= window
        return documents[ours] == documents[theirs] and t - rows.sequence_starts[theirs] <= window

    expected = []
    for t in np.flatnonzero(sees):
        same = [u for u in reversed(range(t)) if is_seen[u] and words[u].lower() == words[t].lower()]
        expected += [(t, u) for u in same if in_sight(t, u)][:3]
    assert list(zip(*Mentions(rows, window).links(sees, is_seen, 3))) == expected
    assert has_context(rows) or not expected


def test_a_lone_character_must_share_a_neighbour():
    rows = rows_of([list("在北京"), list("东北"), list("北京好")], Layout(), documents=[0, 0, 0])
    assert list(zip(*Mentions(rows, 100).names)) == [(5, 1), (6, 2)]


def test_a_sentence_by_itself_has_no_context_to_work_out():
    rows = rows_of([["Oslo"] * NEAR], Layout())
    assert not has_context(rows)
    assert not has_context(rows_of([["Oslo"], [], ["Oslo"], []], Layout()))
    assert has_context(replace(rows, lead_in=rows))
