"""What earlier mentions add to a token's scores."""

import numpy as np
import pytest

from crftag.containers.spans import Scheme
from crftag.context.votes import count_votes
from crftag.kernels.text.mentions import Links

LABELS = ("O", "B-ORG", "I-ORG", "B-LOC")


def votes_for_token_200(*earlier_labels):
    """Its mentions are the first tokens of the text."""
    labels = np.array([LABELS.index(label) for label in earlier_labels], np.int32)
    links = Links(np.full(len(labels), 200, np.int32), np.arange(len(labels), dtype=np.int32))
    return count_votes(links, labels, Scheme(LABELS, "O"), 6.0)


def test_a_mention_votes_for_every_label_of_its_type():
    tokens, scores = votes_for_token_200("B-ORG")
    assert tokens.tolist() == [200]
    assert scores[0] == pytest.approx([0, 2, 2, 0])


def test_a_mention_outside_every_entity_has_no_vote():
    assert votes_for_token_200("B-ORG", "O", "O").scores.tolist() == votes_for_token_200("B-ORG").scores.tolist()
    assert votes_for_token_200("O").scores.shape == (0, len(LABELS))
