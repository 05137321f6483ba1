"""What earlier mentions add to a token's scores."""

import numpy as np
import pytest

from crftag.containers.spans import Scheme
from crftag.context.votes import count_votes
from crftag.kernels.text.mentions import Links

LABELS = ("O", "B-ORG", "I-ORG", "B-LOC")


def votes_for_token_200(*earlier_labels, following="O"):
    """Its mentions are every other token from the first, and each is followed by `following`."""
    labels = np.array([LABELS.index(label) for own in earlier_labels for label in (own, following)], np.int32)
    earlier = np.arange(0, len(labels), 2, dtype=np.int32)
    links = Links(np.full_like(earlier, 200), earlier)
    return count_votes(links, labels, Scheme(LABELS, "O"), 6.0)


def test_a_mention_votes_for_every_label_of_its_type():
    tokens, scores = votes_for_token_200("B-ORG")
    assert tokens.tolist() == [200]
    assert scores[0] == pytest.approx([0, 2, 2, 0])


def test_the_start_of_a_longer_name_counts_for_more():
    assert votes_for_token_200("B-ORG", following="I-ORG").scores[0] == pytest.approx([0, 3, 3, 0])
    assert votes_for_token_200("B-ORG", following="B-ORG").scores[0] == pytest.approx([0, 2, 2, 0])


def test_a_mention_outside_every_entity_has_no_vote():
    assert votes_for_token_200("B-ORG", "O", "O").scores.tolist() == votes_for_token_200("B-ORG").scores.tolist()
    assert votes_for_token_200("O").scores.shape == (0, len(LABELS))
