"""The lattice against path enumeration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag import CrftagError
from crftag.crf.decoder import Decoder
from crftag.crf.masks import make_masks
from crftag.parallel.workers import Workers
from tests import naive

CASES = pytest.mark.parametrize(
    ("orders", "scale", "seed"), [(o, s, k) for o in naive.SHAPES for s in (1, 12, 300) for k in range(2)]
)


def setting(orders, scale, seed):
    rng = np.random.default_rng([seed, scale])
    model = naive.random_model(rng, orders, scale=scale, restricted=seed % 2)
    sequences = naive.random_sequences(rng, [1, 4, 2, 5], valued=seed % 2)
    tokens = naive.tokens_of(sequences)
    spans = [slice(*tokens.sequence_starts[s : s + 2]) for s in range(len(sequences))]
    return rng, naive.Twin(model), list(zip(sequences, spans)), Decoder(model).lattices(tokens)


@CASES
@pytest.mark.parametrize("masked", [False, True])
def test_sums_and_best_paths_equal_enumeration(orders, scale, seed, masked):
    rng, twin, sequences, lattices = setting(orders, scale, seed)
    allowed = rng.random((12, 3)) > 0.4 * masked
    masks = make_masks(allowed, np.arange(12, dtype=np.int32)) if masked else None
    posteriors, best, slack = lattices.posteriors(masks), lattices.best(30, masks), 1e-5 * scale
    for s, (sequence, span) in enumerate(sequences):
        paths = twin.paths(sequence, allowed[span])
        expected = sorted(paths.values(), reverse=True)[:30]
        assert_allclose(best.scores[s], expected + [-np.inf] * (30 - len(expected)), atol=slack)
        found = [tuple(best.labels[k, span]) for k in range(len(expected))]
        assert len(set(found)) == len(found)
        assert_allclose([paths[path] for path in found], expected, atol=slack)
        assert_allclose(posteriors.log_z[s], np.logaddexp.reduce([-np.inf, *paths.values()]), atol=slack)
        if paths:
            assert_allclose(posteriors.marginals[span], naive.marginals(paths, 3), atol=slack)
    assert (lattices.best(1, masks).scores[:, 0] == best.scores[:, 0]).all()


@CASES
def test_window_probabilities_equal_enumeration(orders, scale, seed):
    rng, twin, sequences, lattices = setting(orders, scale, seed)
    firsts, starts, allowed, expected = [], [0], [], []
    for sequence, span in sequences:
        paths = naive.probabilities(twin.paths(sequence))
        for first in range(len(sequence)):
            window = rng.random((rng.integers(1, len(sequence) - first + 1), 3)) > 0.3
            expected.append(sum(p for path, p in paths.items() if all(w[y] for w, y in zip(window, path[first:]))))
            firsts.append(span.start + first)
            allowed.extend(window)
            starts.append(len(allowed))
    masks = make_masks(np.array(allowed), np.arange(len(allowed), dtype=np.int32))
    assert_allclose(
        lattices.window_probabilities(np.array(firsts), np.array(starts), masks), expected, atol=1e-5 * scale
    )


@pytest.mark.parametrize("seed", range(5))
def test_mallet_ranking_follows_its_rule(seed):
    _, twin, sequences, lattices = setting((1,), 1, seed)
    best = lattices.best(4, mallet_ranking=True)
    for sequence, span in sequences:
        paths = twin.paths(sequence)
        caps = {last: max(score for path, score in paths.items() if path[-1] == last) for *_, last in paths}
        bare = {path: twin.score(sequence, path, final=False) for path in paths}
        expected = sorted(paths, key=lambda path: (min(bare[path], caps[path[-1]]), bare[path]), reverse=True)[:4]
        assert [tuple(labels) for labels in best.labels[: len(expected), span]] == expected


@pytest.mark.parametrize(
    ("orders", "n_labels"), [(None, n) for n in (1, 8, 9, 17, 33, 48, 61)] + [((1,), 9), ((2,), 9)]
)
def test_every_vector_width(orders, n_labels):
    rng = np.random.default_rng(n_labels)
    model, (sequence,) = naive.random_model(rng, orders, n_labels), naive.random_sequences(rng, [4])
    twin, lattices = naive.Twin(model), Decoder(model).lattices(naive.tokens_of([sequence]))
    posteriors = lattices.posteriors()
    assert_allclose(posteriors.log_z[0], twin.log_z(sequence), atol=1e-4)
    assert_allclose(twin.score(sequence, lattices.best().labels[0]), twin.log_z(sequence, add=max), atol=1e-4)
    last_first = np.ones((4, n_labels), bool)
    last_first[0, :-1] = False
    assert_allclose(
        posteriors.marginals[0, -1], np.exp(twin.log_z(sequence, last_first) - twin.log_z(sequence)), atol=1e-5
    )


@pytest.mark.parametrize(("orders", "scale"), [(None, 1), ((1,), 200)])
def test_a_sequence_of_100000_tokens(orders, scale):
    rng = np.random.default_rng(0)
    model = naive.random_model(rng, orders, n_labels=2, scale=scale)
    sequence = naive.random_sequences(rng, [1000])[0] * 100
    twin, lattices = naive.Twin(model), Decoder(model).lattices(naive.tokens_of([sequence]))
    posteriors = lattices.posteriors()
    assert_allclose(posteriors.log_z[0], twin.log_z(sequence), rtol=1e-6)
    assert_allclose(posteriors.marginals.sum(axis=1), 1, atol=5e-6)
    assert_allclose(twin.score(sequence, lattices.best().labels[0]), twin.log_z(sequence, add=max), rtol=1e-9)


def test_an_empty_sequence_has_one_empty_path():
    rng = np.random.default_rng(0)
    lattices = Decoder(naive.random_model(rng, None)).lattices(naive.tokens_of([[]]))
    assert lattices.best(2).scores.tolist() == [[0, -np.inf]]
    assert lattices.posteriors().log_z.tolist() == [0]


def test_a_corpus_in_parts_gets_the_answers_of_the_whole():
    rng = np.random.default_rng(0)
    decoder = Decoder(naive.random_model(rng, None))
    tokens = naive.tokens_of(naive.random_sequences(rng, [3, 90, 7]) * 200)
    with Workers(2) as workers:
        parts = decoder.over(tokens, workers, lambda lattices: lattices.best().labels[0])
    assert len(parts) > 1
    assert (np.concatenate(parts) == decoder.lattices(tokens).best().labels[0]).all()


@pytest.mark.parametrize("n", [0, -1, 10_001, 2.5, True, "2", None])
def test_the_number_of_paths_is_a_whole_number_within_the_limit(n):
    lattices = Decoder(naive.random_model(np.random.default_rng(0), None)).lattices(naive.tokens_of([[]]))
    with pytest.raises(CrftagError, match="`n_best`"):
        lattices.best(n)


@pytest.mark.parametrize("scale", [0.3, 3])
@pytest.mark.parametrize("restricted", [False, True])
def test_skipping_hopeless_sources_changes_no_path(scale, restricted):
    rng = np.random.default_rng(5)
    model = naive.random_model(rng, None, n_labels=43, scale=4)
    model.biases[:] *= scale / 4
    if restricted:
        model.topology.connected[5:9, 20:30] = False
    tokens = naive.tokens_of(naive.random_sequences(rng, [1, 2, 9, 30]))
    masks = make_masks(rng.random((42, 43)) < 0.8, np.arange(42, dtype=np.int32))
    decoder = Decoder(model)
    assert len(decoder.chain.floors)
    skipping = decoder.lattices(tokens).best(20, masks)
    decoder.chain = decoder.chain._replace(floors=decoder.chain.floors[:0])
    for found, expected in zip(skipping, decoder.lattices(tokens).best(20, masks)):
        assert (found == expected).all()
