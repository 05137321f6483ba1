"""The three forward-backward passes against each other, and which of them a sequence needs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.crf.decoder import Decoder
from crftag.crf.transition_layout import make_scratch
from crftag.crf.weight_layout import make_design
from crftag.kernels.crf.chain import UNMASKED, set_scores
from crftag.kernels.crf.scores import add_up
from crftag.kernels.crf.sums_float64 import sum_in_float64
from crftag.kernels.crf.sums_in_logs import sum_in_logs
from tests import naive


def results(sums, decoder, sequence):
    """log Z, the marginals of labels and of transitions, and the counts, by one pass."""
    n = len(sequence)
    work = make_scratch(decoder.chain, n)
    add_up(make_design(decoder.layout, naive.tokens_of([sequence])), decoder.weights, 0, n, work.scores)
    set_scores(decoder.chain, work, n, decoder.free, UNMASKED)
    return sums(decoder.chain, work, n, 0.5), work.marginals, work.edge_marginals, work.counts


def check_float64_equals_logs(model, sequence, per_transition=False):
    decoder = Decoder(model, per_transition)
    found, expected = (results(sums, decoder, sequence) for sums in (sum_in_float64, sum_in_logs))
    assert not np.isnan(found[0]), "the sequence would fall back to logs"
    for ours, theirs in zip(found, expected):
        assert_allclose(ours, theirs, rtol=1e-5, atol=5e-5)


@pytest.mark.parametrize("orders", naive.SHAPES)
@pytest.mark.parametrize("scale", [1, 12, 40])
@pytest.mark.parametrize("n_labels", [3, 5])
def test_float64_copes_with_large_weights(orders, scale, n_labels):
    rng = np.random.default_rng([scale, n_labels])
    model = naive.random_model(rng, orders, n_labels, scale=scale, restricted=n_labels == 5)
    for sequence in naive.random_sequences(rng, [1, 2, 7]):
        check_float64_equals_logs(model, sequence)


@pytest.mark.parametrize("per_transition", [False, True])
@pytest.mark.parametrize("gap", [35, 100, 200])
def test_a_sure_label_behind_an_unlikely_transition_needs_no_logs(gap, per_transition):
    """Training ends up here on data that its features separate: O after O scores far below the best transition."""
    rng = np.random.default_rng(0)
    model = naive.random_model(rng, None, n_labels=13, n_features=12)
    feature = np.flatnonzero(np.diff(model.starts) == 13)[0]
    model.feature_weights[model.starts[feature]] = 2 * gap
    model.biases[model.topology.sets[1, 0]] = -gap
    check_float64_equals_logs(model, [{feature: 1.0}] * 70, per_transition)
