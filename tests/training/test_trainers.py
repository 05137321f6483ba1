"""Each trainer against its definition or an independent implementation."""

import itertools
import json
import random
import tracemalloc

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose
from sklearn.naive_bayes import MultinomialNB

import crftag as api
from crftag.features.conjunctions import conjoin
from tests import naive
from tests.conftest import FIXTURES, ROOT
from tests.sample import GOLD, SAMPLE, read

NOISY = FIXTURES / "mallet" / "defaults-six-labels" / "train.txt"


def objective(tagger, sequences, labels, variance=10.0):
    model, twin = tagger.model, naive.Twin(tagger.model)
    numbers = {name: k for k, name in enumerate(model.features.to_list())}
    total = float(np.square(model.weights, dtype=np.float64).sum()) / (2 * variance)
    for sequence, path in zip(sequences, labels):
        tokens = [{numbers[name]: 1 for name in token if name in numbers} for token in sequence]
        total += twin.log_z(tokens) - twin.score(tokens, [model.labels.index(label) for label in path])
    return total


@pytest.mark.parametrize("data", [NOISY, SAMPLE])
def test_lbfgs_and_cg_end_within_a_thousandth_of_one_optimum(data):
    optimum = api.train(data, tolerance=1e-9).report["objective"]
    assert_allclose(api.train(data, algorithm="cg", tolerance=1e-9).report["objective"], optimum, rtol=1e-5)
    for algorithm in ("lbfgs", "cg"):
        assert optimum * 0.99999 <= api.train(data, algorithm=algorithm).report["objective"] <= optimum * 1.001


@pytest.mark.parametrize("options", [{}, {"orders": 1}, {"algorithm": "sgd"}, {"algorithm": "sgd", "orders": "0,1"}])
def test_the_reported_objective_is_the_saved_models(options):
    tagger = api.train(SAMPLE, **options)
    assert_allclose(tagger.report["objective"], objective(tagger, *read(SAMPLE)), rtol=1e-5)


def test_sgd_nears_the_optimum():
    assert api.train(NOISY, algorithm="sgd").report["objective"] < 1.03 * api.train(NOISY).report["objective"]


@pytest.mark.parametrize("algorithm", ["sgd", "perceptron"])
@pytest.mark.parametrize("orders", [None, "0,1"])
def test_online_trainers_learn_and_repeat(algorithm, orders):
    first, again, other = (api.train(SAMPLE, algorithm=algorithm, orders=orders, seed=seed) for seed in (1, 1, 2))
    assert first.evaluate(GOLD).scores.accuracy > 0.88
    assert first.evaluate(SAMPLE).scores.accuracy > 0.99
    assert first.model.weights.tobytes() == again.model.weights.tobytes() != other.model.weights.tobytes()


def test_l1_reaches_its_optimum_and_drops_dead_features():
    sequences, labels = (part[:25] for part in read(NOISY))
    tagger = api.train(sequences, labels, l1=0.5, gaussian_variance=np.inf, tolerance=1e-9)
    model = tagger.model
    assert (model.feature_weights != 0).all() and (np.diff(model.starts) > 0).all()
    assert len(model.features) < len(api.train(sequences, labels).model.features)
    penalised = objective(tagger, sequences, labels, np.inf) + 0.5 * np.abs(model.weights).sum()
    assert_allclose(tagger.report["objective"], penalised, rtol=1e-5)
    for k, step in itertools.product(range(0, len(model.weights), 11), (-0.02, 0.02)):
        weights = model.weights.copy()
        weights[k] += step * (k < len(model.sets) or model.weights[k] != 0)
        moved = api.Tagger(type(model)(model.topology, model.features, model.starts, model.sets, weights))
        assert objective(moved, sequences, labels, np.inf) + 0.5 * np.abs(weights).sum() > penalised - 1e-3


def test_min_count_and_all_weights_choose_the_support():
    sequences, labels = [[["a", "b"], ["a", "c"], ["b"]]], [["X", "Y", "X"]]
    assert api.train(sequences, labels).model.n_weights == 4 + 4 + 2 + 2
    assert api.train(sequences, labels, min_count=2).model.features.to_list() == ["a", "b"]
    dense = api.train(sequences, labels, all_weights=True).model
    assert len(dense.sets) == 6
    assert dense.feature_weights[3] < 0  # b never occurs with Y.


@pytest.mark.parametrize("orders", [None, "1", "1,2"])
def test_init_keeps_the_old_weights_and_learns_a_new_type(orders):
    sequences, labels = read(SAMPLE)
    old = api.train(sequences, labels, orders=orders)
    new = [[["on", "LOWER"], ["Xmas", "HOLIDAY"], ["Eve", "HOLIDAY"]]] * 5, [["O", "B-DAY", "I-DAY"]] * 5
    unmoved = naive.Twin(api.train(*new, init=old, iterations=0).model)
    for part in ("weights", "biases", "final"):
        assert getattr(naive.Twin(old.model), part).items() <= getattr(unmoved, part).items()
    both = api.train(sequences + new[0], labels + new[1], init=old)
    assert both.tag(new[0][0]) == new[1][0]
    assert len(old.model.features) == len(both.model.features) - 3


def test_init_converges_sooner_and_a_centred_prior_remembers():
    sequences, labels = read(NOISY)
    scratch = api.train(sequences, labels).report
    warm = api.train(sequences, labels, init=api.train(sequences[:-6], labels[:-6])).report
    assert warm["iterations"] < 0.9 * scratch["iterations"]
    assert_allclose(warm["objective"], scratch["objective"], rtol=1e-3)
    old, new = api.train(SAMPLE), ([[["it", "LOWER"], ["Zed", "CAPITAL"]]], [["O", "B-PER"]])
    assert api.train(*new, init=old, centred_prior=True).evaluate(GOLD).scores.f1 > 0.9


@pytest.mark.parametrize("orders", [None, "0,1"])
def test_partial_labels_beat_guessing_outside(orders):
    rng, (sequences, labels) = random.Random(0), read(SAMPLE)
    hidden = [[rng.choice([label, label, "?", f"{label}|O"]) for label in path] for path in labels]
    guessed = [["O" if label == "?" or "|" in label else label for label in path] for path in hidden]
    partial = api.train(sequences, hidden, partial=True, orders=orders)
    assert sorted(partial.labels) == sorted({label for path in labels for label in path})
    assert partial.evaluate(GOLD).scores.f1 > api.train(sequences, guessed).evaluate(GOLD).scores.f1 + 0.2
    assert "?" in api.train(sequences, hidden).labels


def test_partial_labels_take_no_memory_for_transitions_that_they_rule_out():
    labels = [[f"L{k % 40}", "L1|L2", f"L{k % 7}", f"L{k % 11}"] for k in range(1000)]
    sequences = [[["word"]] * 4] * len(labels)

    def train(count):
        return api.train(sequences[:count], labels[:count], partial=True, orders=2, weights="sparse", iterations=0)

    train(2)  # Compiles the kernels.
    tracemalloc.start()
    train(len(labels))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2000 * 40**3 / 2  # Half a byte for each transition of the two tokens after each choice.


def hmm_tables(tagger):
    model, n = tagger.model, len(tagger.labels)
    moves = np.exp(model.biases[n:].reshape(n + 1, n).astype(np.float64))
    return moves[-1], moves[:-1], np.exp(model.feature_weights.reshape(-1, n) + model.biases[:n]).T.astype(np.float64)


def test_hmm_counts_with_add_one_and_guesses_open_labels_for_new_words():
    sequences = [[["the", "ignored"], [noun], ["ran"]] for noun in ("cat", "dog", "fox")]
    tagger = api.train(sequences, [["D", "N", "V"]] * 3, algorithm="hmm")
    start, moves, emissions = hmm_tables(tagger)
    assert_allclose(start, [4 / 6, 1 / 6, 1 / 6], rtol=1e-5)
    assert_allclose(moves[0], [1 / 6, 4 / 6, 1 / 6], rtol=1e-5)
    assert_allclose(emissions[1], [1 / 8, 2 / 8, 1 / 8, 2 / 8, 2 / 8], rtol=1e-5)
    assert tagger.tag(["the", "yak", "ran"]) == ["D", "N", "V"]
    assert_allclose(np.exp(tagger.model.biases[:3]), [1 / 5, 4 / 5, 1 / 5], rtol=1e-5)


def test_em_never_gets_worse_and_agrees_with_hmmlearn(tmp_path):
    rng = np.random.default_rng(0)
    symbols = [[0, 1, 2], *(rng.choice(3, 8, p=rng.dirichlet(np.ones(3))).tolist() for _ in range(20))]
    sequences = [[f"s{symbol}" for symbol in sequence] for sequence in symbols]
    old = api.train(sequences[:1], [["X", "Y", "Y"]], algorithm="hmm")
    (tmp_path / "more").write_text("\n\n".join(map("\n".join, sequences[1:])), "utf-8")
    steps = []
    api.train(sequences[:1], [["X", "Y", "Y"]], algorithm="hmm", unlabelled=tmp_path / "more", progress=steps.append)
    assert len(steps) > 5 and all(a.objective > b.objective for a, b in itertools.pairwise(steps))
    peer = CategoricalHMM(2, n_features=3, n_iter=4, tol=-np.inf, init_params="")
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (t / t.sum(-1, keepdims=True) for t in hmm_tables(old))
    # The labelled sequence and the smoothing add fixed counts, which hmmlearn takes as a prior of one more.
    peer.startprob_prior, peer.transmat_prior = 2 + np.array([1, 0]), 2 + np.array([[0, 1], [0, 1]])
    peer.emissionprob_prior = 2 + np.array([[1, 0, 0], [0, 1, 1]])
    peer.fit(np.concatenate(symbols[1:])[:, None], [8] * 20)
    labels = [["X", "Y", "Y"]] + [["?"] * 8] * 20
    tagger = api.train(sequences, labels, algorithm="hmm", partial=True, iterations=4)
    for ours, theirs in zip(hmm_tables(tagger), (peer.startprob_, peer.transmat_, peer.emissionprob_)):
        assert_allclose(ours, theirs, atol=1e-5)


def test_naive_bayes_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    counts, classes = rng.poisson(1.5, (30, 8)), np.arange(30) % 4 % 3
    documents = [[f"w{k}" for k in np.repeat(np.arange(8), row)] for row in counts]
    tagger = api.train([documents], [list(map(str, classes))], algorithm="naive-bayes", smoothing=0.5)
    peer = MultinomialNB(alpha=0.5, class_prior=(np.bincount(classes) + 0.5) / 31.5).fit(counts, classes)
    assert_allclose([list(row.values()) for row in tagger.marginals(documents)], peer.predict_proba(counts), atol=1e-5)


def test_naive_bayes_gives_six_sevenths():
    documents = [["win", "puck", "team"] * 5, ["win", "speech", "vote"] * 5]
    tagger = api.train([documents], [["sports", "politics"]], algorithm="naive-bayes")
    assert_allclose(tagger.marginals([["speech", "win", "unseen"]])[0]["politics"], 6 / 7, rtol=1e-5)


@pytest.mark.parametrize("options", [("--algorithm", "naive-bayes"), ("--orders", "0")])
def test_documents_one_to_a_line(crftag, tmp_path, options):
    assert crftag("train", "-q", "-m", tmp_path / "m", *options, ROOT / "data/topics.train") == (0, "", "")
    assert crftag("tag", "-m", tmp_path / "m", ROOT / "data/topics.test") == (0, "sports\npolitics\npolitics\n\n", "")


@pytest.mark.parametrize("options", [{}, {"orders": 1}, {"l1": 0.1}, {"min_count": 2}])
def test_induction_solves_xor(tmp_path, options):
    rng = random.Random(0)
    bits = [[(rng.randrange(2), rng.randrange(2)) for _ in range(5)] for _ in range(60)]
    sequences = [[[f"noise{rng.randrange(9)}", f"a={a}", f"b={b}"] for a, b in row] for row in bits]
    labels = [[str(a ^ b) for a, b in row] for row in bits]
    assert api.train(sequences[:40], labels[:40]).evaluate(sequences[40:], labels[40:]).scores.accuracy < 0.8
    api.train(sequences[:40], labels[:40], feature_induction=True, **options).save(tmp_path / "m")
    assert api.load(tmp_path / "m").tag_batch(sequences[40:]) == labels[40:]


@pytest.mark.parametrize("weights", ["sparse", "dense"])
def test_min_count_holds_under_induction(weights):
    sequences, labels = [[["a", "b"], ["a", "once"], ["b"]]], [["X", "Y", "X"]]
    model = api.train(sequences, labels, min_count=2, feature_induction=True, weights=weights).model
    assert [name for name in model.features.to_list() if "once" in name] == []
    assert {"a", "b"} <= set(model.features.to_list())


@pytest.mark.parametrize("valued", [False, True])
def test_conjoin_equals_its_twin(valued):
    rng = np.random.default_rng(0)
    sequences = naive.random_sequences(rng, [30, 1], valued=valued)
    rules = np.array([(4, 1, 6), (12, 12, 7), (13, 3, 8), (13, 8, 9), (17, 6, 10)], np.int32)
    twins = [[dict(token) for token in sequence] for sequence in sequences]
    for sequence, twin in zip(sequences, twins):
        for t, window in enumerate(zip([{}, *sequence], sequence, [*sequence[1:], {}])):
            terms = {3 * f + place: value for place, token in enumerate(window) for f, value in token.items()}
            twin[t] |= {c: np.prod([terms[k] for k in {a, b}]) for a, b, c in rules.tolist() if {a, b} <= set(terms)}
    found = conjoin(naive.tokens_of(sequences), rules)
    values = found.values if valued else np.ones(len(found.ids))
    for t, twin in enumerate(itertools.chain(*twins)):
        span = slice(*found.token_starts[t : t + 2])
        assert dict(zip(found.ids[span].tolist(), values[span])) == pytest.approx(twin)


def test_templates_put_features_on_labels_or_on_pairs(tmp_path):
    (tmp_path / "t").write_text("U0:%x[0,0]\nB1:%x[0,0]\n*2:%x[0,0]\nB\n", "utf-8")
    model = api.train([["a", "b"]], [["X", "Y"]], template=tmp_path / "t").model
    found = {(model.features[f], model.topology.set_labels(k)) for f, k in zip(model.owners, model.sets)}
    assert {item for item in found if item[0].endswith("b")} == {
        ("U0:b", ("Y",)),
        ("B1:b", ("X", "Y")),
        ("*2:b", ("Y",)),
        ("*2:b", ("X", "Y")),
    }


def test_dev_keeps_the_best_weights(crftag, tmp_path):
    dev = FIXTURES / "mallet" / "test-seg" / "gold.txt"
    options = ("--gaussian-variance", 1000, "--tolerance", 0, "--report", tmp_path / "r", "--dev", dev)
    assert "held-out score stopped improving" in crftag("train", "-m", tmp_path / "m", *options, NOISY).err
    report = json.loads((tmp_path / "r").read_text("utf-8"))
    best = max(step["dev_score"] for step in report["history"][1:])
    assert report["dev_score"] == best == api.load(tmp_path / "m").evaluate(dev).scores.f1
    assert report["best_iteration"] < report["iterations"]


def test_tune_equals_training_each_fold_and_saves_the_winner(crftag, tmp_path):
    table = crftag("tune", "-m", tmp_path / "m", "--folds", 3, "--gaussian-variance", "10,0.001", SAMPLE).ok()
    _, strong, weak = (line.split() for line in table.splitlines())
    assert (strong[0], weak[0], weak[-1]) == ("0.001", "10", "best")
    (sequences, labels), scores = (np.array(part, object) for part in read(SAMPLE)), []
    for fold in range(3):
        held = np.random.default_rng(0).permutation(len(labels)) % 3 == fold
        scores.append(api.train(sequences[~held], labels[~held]).evaluate(sequences[held], labels[held]).scores.f1)
    assert_allclose([float(weak[1]), float(weak[2])], [100 * np.mean(scores), 100 * np.std(scores, ddof=1)], atol=0.3)
    assert api.load(tmp_path / "m").model.weights.tobytes() == api.train(SAMPLE).model.weights.tobytes()


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("--algorithm perceptron --gaussian-variance 1", "--gaussian-variance does not apply"),
        ("--algorithm cg --l1 1", "--l1 does not apply"),
        ("--smoothing 1", "--smoothing does not apply"),
        ("--algorithm hmm --orders 1", "--orders does not apply"),
        ("--algorithm naive-bayes --fully-connected false", "--fully-connected does not apply"),
        ("--algorithm hmm --features ner", "reads only the token"),
        ("--unlabelled x", "it is for hmm"),
        ("--centred-prior", "--init"),
        ("--gaussian-variance nan", "--gaussian-variance must be"),
        ("--gaussian-variance 0", "--gaussian-variance must be"),
        ("--iterations -1", "--iterations must be"),
        ("--orders 2,1", "ascending"),
        ("--orders 9", "lower --orders"),
        ("--allowed nothing", "no sequence is left"),
    ],
)
def test_bad_options_are_refused(crftag, tmp_path, arguments, phrase):
    assert crftag("train", "-m", tmp_path / "m", *arguments.split(), SAMPLE).refused(phrase)
    assert not list(tmp_path.iterdir())


def test_a_trainer_that_takes_no_step_is_scored_on_held_out_data():
    data = [["on", "Monday"], ["at", "noon"]], [["O", "B-DAY"], ["O", "O"]]
    assert api.train(data, algorithm="hmm", dev=data).report["dev_score"] == 1
