"""Inference in networks against enumeration, published answers and the tagger's lattice."""

import itertools
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.base import limits
from crftag.base.errors import InputError, LimitError, ModelError
from crftag.crf.decoder import Decoder
from crftag.markov import eliminate, graph, propagate, uai
from crftag.markov.network import Feature, Network
from crftag.store.files import load_model
from tests import naive
from tests.conftest import CORPORA, ROOT, needs_corpora
from tests.markov import networks

SETTINGS = pytest.mark.parametrize("settings", [{}, {"zeros": 0.2}, {"scale": 400}, {"scale": 0, "zeros": 0.3}])


def check_against_enumeration(network, evidence, ask):
    scores = networks.scores(network, evidence)
    if scores.max() == -np.inf:
        for query in "marginals", "log_partition", "most_probable":
            with pytest.raises(InputError, match="impossible"):
                ask(query)
        return
    joint = networks.joint(network, evidence)
    assert_allclose(ask("log_partition"), np.logaddexp.reduce(scores, axis=None), atol=1e-7)
    assert_allclose(scores[tuple(ask("most_probable"))], scores.max(), atol=1e-7)
    expected = [networks.margin(joint, [variable]).ravel() for variable in range(joint.ndim)]
    assert_allclose(np.concatenate(ask("marginals")), np.concatenate(expected), atol=1e-7)


@SETTINGS
def test_elimination_equals_enumeration(settings):
    rng = np.random.default_rng(0)
    for _ in range(100):
        network = networks.random_network(rng, **settings)
        evidence = networks.random_evidence(rng, network)
        check_against_enumeration(network, evidence, lambda q, n=network, e=evidence: getattr(eliminate, q)(n, e))


@SETTINGS
def test_belief_propagation_is_exact_on_trees(settings):
    rng = np.random.default_rng(1)
    for _ in range(100):
        network = networks.random_forest(rng, **settings)
        evidence = networks.random_evidence(rng, network)

        def ask(query, network=network, evidence=evidence):
            estimate = getattr(propagate, query)(network, evidence, iterations=3)
            assert estimate.converged
            return estimate.value

        check_against_enumeration(network, evidence, ask)


def test_belief_propagation_never_rules_out_what_is_possible():
    rng = np.random.default_rng(2)
    for _ in range(200):
        network = networks.random_network(rng, zeros=0.2)
        if networks.scores(network).max() > -np.inf:
            assert_allclose([marginal.sum() for marginal in propagate.marginals(network).value], 1)


def test_a_long_chain_does_not_overflow():
    pairs = np.random.default_rng(0).permutation(np.column_stack([np.arange(999), np.arange(1, 1000)]))
    network = Network.from_tables([2] * 1000, [(pairs, [[3e200, 1e200], [1e200, 3e200]])])
    expected = np.log(2) + 999 * np.log(4e200)
    assert_allclose([eliminate.log_partition(network), propagate.log_partition(network).value], expected)


def grid(side):
    cells = np.arange(side * side).reshape(side, side)
    pairs = [np.column_stack([lines[:-1].ravel(), lines[1:].ravel()]) for lines in (cells, cells.T)]
    return Network.from_tables([2] * side**2, [(np.vstack(pairs), [[1.2, 1], [1, 1.2]]), ([0], [1, 3])])


def test_a_table_past_the_memory_limit_points_to_belief_propagation(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 1 << 30)
    with pytest.raises(LimitError, match=r"table of at least [\d,]+ entries.*method=.bp."):
        eliminate.marginals(grid(40))
    assert propagate.marginals(grid(40)).converged


def test_belief_propagation_is_close_on_a_weakly_coupled_grid():
    assert_allclose(propagate.marginals(grid(5)).value, eliminate.marginals(grid(5)), atol=1e-3)
    assert not propagate.marginals(grid(5), iterations=2).converged


def test_min_fill_always_takes_a_variable_that_adds_the_fewest_edges():
    rng = np.random.default_rng(3)
    for _ in range(20):
        scopes = [rng.permutation(15)[:2].tolist() for _ in range(35)]
        edges, left = set(map(frozenset, scopes)), set(range(15))
        for variable, others in graph.min_fill(range(15), scopes):
            near = {v: {u for u in left if {u, v} in edges} for v in left}
            fill = {v: set(map(frozenset, itertools.combinations(near[v], 2))) - edges for v in left}
            assert (others, len(fill[variable])) == (near[variable], min(map(len, fill.values())))
            edges |= fill[variable]
            left.remove(variable)
        assert not left


@pytest.mark.parametrize("bayesian", [False, True])
def test_independence_and_blankets_agree_with_the_distribution(bayesian):
    rng = np.random.default_rng(4)
    for _ in range(60):
        network = networks.random_bayesian(rng)
        if not bayesian:
            network = networks.with_random_tables(rng, network.sizes, network.scopes)
        joint = networks.joint(network)

        def holds(a, b, given, joint=joint):
            both, first, second, neither = (networks.margin(joint, [*given, *x]) for x in ([a, b], [a], [b], []))
            return np.allclose(both * neither, first * second, rtol=1e-10, atol=0)

        a, b, *rest = rng.permutation(5).tolist()
        for count in range(4):
            assert graph.independent(network, [a], [b], rest[:count]) == holds(a, b, rest[:count])
        assert graph.blanket(network, a) == [v for v in range(5) if v != a and not holds(a, v, {*range(5)} - {a, v})]


def test_features_and_tables_convert_both_ways():
    features = [Feature((0, 1), (1, 2), 0.5), Feature((0, 1), (1, 2), 0.25), Feature((0, 1), (0, 0), -np.inf)]
    assert_allclose(Network.from_features([2, 3], features).table(0), [[0, 1, 1], [1, 1, np.exp(0.75)]])
    rng = np.random.default_rng(5)
    for _ in range(30):
        network = networks.random_network(rng, zeros=0.1)
        assert_allclose(
            networks.scores(Network.from_features(network.sizes, network.features())), networks.scores(network)
        )


@pytest.mark.parametrize("factor", [([2], [1, 1]), ([0, 0], np.ones((2, 2))), ([1], [1, 1]), ([0], [1, -1])])
def test_tables_that_do_not_fit_are_refused(factor):
    with pytest.raises(ModelError):
        Network.from_tables([2, 3], [factor])


def test_a_trained_chain_unrolled_gives_the_lattices_answers(clean_model):
    model = load_model(clean_model)
    twin, labels, rng = naive.Twin(model), model.labels, np.random.default_rng(6)
    (sequence,) = naive.random_sequences(rng, [12], len(model.features))
    sequence = [dict.fromkeys(rng.choice(list(token), 2).tolist(), 1.0) for token in sequence]
    numbers = range(len(labels))
    factors = [
        ([0], [twin.step(twin.start, sequence[0], k) for k in numbers]),
        ([11], [twin.final[x,] for x in labels]),
    ]
    for t in range(1, 12):
        factors.append(([t - 1, t], [[twin.step((x,), sequence[t], k) for k in numbers] for x in labels]))
    network = Network.from_tables([len(labels)] * 12, factors, log=True)
    lattices = Decoder(model).lattices(naive.tokens_of([sequence]))
    assert_allclose(eliminate.marginals(network), lattices.posteriors().marginals, atol=1e-5)
    assert_allclose(eliminate.log_partition(network), lattices.posteriors().log_z[0], atol=1e-4)
    assert eliminate.most_probable(network).tolist() == lattices.best().labels[0].tolist()


@needs_corpora
@pytest.mark.parametrize("answer", sorted(CORPORA.glob("uai-*/*.uai.[MP]*R")), ids=lambda path: path.name)
def test_published_answers(crftag, answer):
    model, task = answer.with_suffix(""), answer.suffix[1:]
    evidence = answer.with_name(f"grid3x3-{task}.uai.evid") if "3x3" in answer.name else f"{model}.evid"
    query, tolerance = ("marginals", 1e-4) if task == "MAR" else ("partition", 1e-3)
    heading, *printed = crftag("network", query, model, "--evidence", evidence).ok().split()
    expected = answer.read_text("utf-8").split()[1 + (answer.parent.name == "uai-bnpp") :]
    assert heading == task
    assert_allclose(np.array(printed, float), np.array(expected, float), atol=tolerance, rtol=0)


@needs_corpora
def test_a_file_that_lists_each_child_first():
    network = uai.read_network(CORPORA / "uai-bnpp" / "asia.uai")
    assert_allclose(eliminate.marginals(network)[7][0], 0.436, atol=1e-3)
    assert graph.independent(network, [1], [3])
    assert not graph.independent(network, [1], [3], [6])


def test_segmentation_beats_thresholding(tmp_path):
    script = [sys.executable, ROOT / "scripts" / "segment.py", tmp_path / "out.png"]
    printed = subprocess.run(script, capture_output=True, text=True, check=True).stdout
    thresholding, network = map(float, re.findall(r"([\d.]+)%", printed))
    assert network < thresholding / 3
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
