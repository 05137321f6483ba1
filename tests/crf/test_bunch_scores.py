"""Bunches of features, against sets. `test_bundles` checks the gradients that they give."""

from collections import Counter

import numpy as np
import pytest

from crftag.containers.corpus import NO_VALUES
from crftag.crf.bunch_scores import bunch_features
from crftag.kernels.arrays import offsets_of
from crftag.kernels.crf.scores import Tokens
from crftag.training.problem import uses_of

pytestmark = pytest.mark.bounds_checked

N_FEATURES = 200


def listed(tokens):
    return [own.tolist() for own in np.split(tokens.ids, tokens.token_starts[1:-1])]


@pytest.mark.parametrize("seed", range(12))
def test_bunches_stand_for_exactly_the_features_that_they_replace(seed):
    """Tokens have a few bunches that may overlap, unknown features, repeats, and sometimes more than 64 in all."""
    rng = np.random.default_rng(seed)
    kinds = [rng.integers(-1, N_FEATURES, rng.integers(1, 10 if seed % 2 else 30)).tolist() for _ in range(12)]
    original = [[f for k in rng.integers(0, 12, rng.integers(0, 5)) for f in kinds[k]] for _ in range(300)]
    if seed % 3:
        original = [list(dict.fromkeys(own)) for own in original]
    ids = np.array([f for own in original for f in own], np.int32)
    tokens = Tokens(ids, NO_VALUES, offsets_of(np.array(list(map(len, original)))), np.array([0, len(original)]))

    bunched = bunch_features(tokens, uses_of(ids, N_FEATURES), 3 * np.arange(N_FEATURES + 1), 8)
    members = dict(zip(N_FEATURES + np.flatnonzero(bunched.is_used), listed(bunched.bunches)))
    for before, after in zip(original, listed(bunched.tokens), strict=True):
        assert Counter(f for item in after for f in members.get(item, [item])) == Counter(f for f in before if f >= 0)
    assert len(bunched.tokens.ids) < 0.9 * np.sum(ids >= 0)
    real = np.append(bunched.tokens.ids[bunched.tokens.ids < N_FEATURES], bunched.bunches.ids)
    assert (bunched.uses == np.bincount(real, minlength=N_FEATURES)).all()
