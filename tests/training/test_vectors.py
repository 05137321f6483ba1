"""Word vectors in a model, against a twin that gives each token the values as features of its own."""

import random
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import crftag as api
from crftag.base.errors import CrftagError
from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import flattened
from crftag.containers.strings import pack
from crftag.crf.decoder import Decoder
from crftag.crf.model import Model
from crftag.explain.select import explain_file
from crftag.features.featuriser import Featuriser
from crftag.formats.layout import LayoutOptions
from crftag.parallel.workers import Workers
from crftag.reading.collect import CorpusBuilder
from crftag.store.files import load_model
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.setup import make_problem
from crftag.vectors.names import PIECES
from crftag.vectors.pieces import PieceVectors
from tests import naive
from tests.conftest import INPUTS
from tests.readers import rows_in, whole_recipe, word_rows

SENTENCES = [["Lima", "is", "far"], ["é"], ["in", "Oslo", "in", "May"]]
RULES = [[PIECES, 0, 8, 2.0, False], [PIECES, -2, 3, 0.5, False], [PIECES, 1, 2, 1.0, True]]
COLUMNS = ["--format", "conll"]


def small_problem(folder, options, n_labels):
    labels = iter(np.arange(8) % n_labels)
    text = "\n".join("".join(f"{word} L{next(labels)}\n" for word in words) for words in SENTENCES)
    (folder / "data").write_text(text, "utf-8")
    (folder / "template").write_text("U:%s[-1,0]", "utf-8")
    recipe = replace(whole_recipe(template=folder / "template"), vector_rules=RULES)
    builder = CorpusBuilder(Featuriser(recipe, Alphabet(), True))
    for rows in rows_in(folder / "data", format="conll"):
        builder.add(rows)
    return make_problem(builder.corpus("the data"), recipe, options, Workers(1))


def as_own_features(problem):
    """Each sequence's tokens, as dicts from feature number to value."""
    tokens = flattened(problem.tokens)
    own = iter(np.split(tokens.ids, tokens.token_starts[1:-1]))
    sequences = []
    for words in SENTENCES:
        vectors = PieceVectors(8).of(pack(words))
        sequences.append([])
        for t in range(len(words)):
            values = []
            for _, step, n, scale, if_capitalised in RULES:
                applies = 0 <= t + step < len(words) and (words[t + step][0].isupper() or not if_capitalised)
                values += list(scale * vectors[t + step, [*range(n - 1), -1]]) if applies else [0] * n
            sequences[-1].append(dict.fromkeys(next(own), 1.0) | dict(zip(problem.model.vector_ids, values)))
    return sequences


@pytest.mark.parametrize(("orders", "n_labels"), [(None, 3), ((0, 1), 2), ((1,), 2)])
def test_gradient_equals_finite_differences(tmp_path, orders, n_labels):
    options = Options(gaussian_variance=np.inf, orders=orders, weights="sparse")
    problem = small_problem(tmp_path, options, n_labels)
    sequences = as_own_features(problem)
    paths = np.split(problem.gold, problem.tokens.sequence_starts[1:-1])

    def loss(weights):
        twin = naive.Twin(problem.model, weights)
        return sum(twin.log_z(tokens) - twin.score(tokens, path) for tokens, path in zip(sequences, paths))

    weights = np.random.default_rng(0).normal(size=len(problem.model.weights))
    objective = Objective(problem, options, Workers(1))
    gradient = objective.space.vector()
    assert_allclose(objective(objective.space.vector(weights), gradient), loss(weights), rtol=1e-5)
    moves = np.append(np.ones(len(problem.model.sets), bool), problem.learnt)
    assert_allclose(gradient[: len(weights)], naive.finite_differences(loss, weights) * moves, atol=1e-4)


@pytest.mark.parametrize(("orders", "n_labels"), [(None, 3), ((1,), 3), ((1,), 5)])
def test_marginals_equal_the_twin(tmp_path, orders, n_labels):
    problem = small_problem(tmp_path, Options(orders=orders), n_labels)
    weights = np.random.default_rng(0).normal(size=len(problem.model.weights)).astype(np.float32)
    model = replace(problem.model, weights=weights)
    twin = Model(model.topology, model.features, model.starts, model.sets, weights)
    expected = Decoder(twin).lattices(naive.tokens_of(as_own_features(problem))).posteriors().marginals
    assert_allclose(Decoder(model).lattices(problem.tokens).posteriors().marginals, expected, atol=1e-5)


@pytest.fixture
def two_kinds(tmp_path):
    """Words whose kind only their vectors tell: a file of those, training data, and data with other words."""
    rng = random.Random(0)
    kinds = {f"w{k}": rng.choice("AB") for k in range(400)}
    lines = [
        f"{word} {rng.gauss(1 if kind == 'A' else -1, 0.1):.3f} {rng.gauss(0, 0.5):.3f} {rng.gauss(0, 0.5):.3f}\n"
        for word, kind in kinds.items()
    ]
    (tmp_path / "vectors").write_text("".join(lines + lines[:1]), "utf-8")
    rows = [f"{word} {kind}\n" + ("" if k % 5 else "\n") for k, (word, kind) in enumerate(kinds.items(), 1)]
    (tmp_path / "train").write_text("".join(rows[:300]), "utf-8")
    (tmp_path / "unseen").write_text("".join(rows[300:]), "utf-8")
    return tmp_path


def accuracy(model_file, folder):
    return api.load(model_file).evaluate(folder / "unseen").scores.accuracy


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--algorithm", "sgd", "--iterations", 5],
        ["--algorithm", "perceptron", "--iterations", 5],
        ["--l1", 1],
        ["--min-count", 2],
        ["--feature-induction", "--iterations", 20],
        ["--features", "pos", "--gaussian-variance", 1],
    ],
)
def test_own_vectors_label_unseen_words_without_their_file(crftag, two_kinds, options):
    model = two_kinds / "model"
    crftag("train", "-m", model, *COLUMNS, "--vectors", two_kinds / "vectors", *options, two_kinds / "train").ok()
    (two_kinds / "vectors").unlink()
    assert accuracy(model, two_kinds) >= 0.95
    assert load_model(model).origin["vectors_repeated"] == 1


def test_tuning_and_continuing_keep_the_vectors(crftag, two_kinds):
    model = two_kinds / "model"
    vectors = ["--vectors", two_kinds / "vectors"]
    crftag(
        "tune", "-m", model, *COLUMNS, *vectors, "--folds", 2, "--gaussian-variance", "1,9", two_kinds / "train"
    ).ok()
    (two_kinds / "lesson").write_text("w1 C\n\nnew C\n", "utf-8")
    crftag("train", "-m", model, "--init", model, two_kinds / "lesson").ok()
    assert accuracy(model, two_kinds) >= 0.95
    assert crftag("train", "-m", model, "--init", model, *vectors, two_kinds / "lesson").refused("--vectors")


def test_the_model_is_the_same_on_any_threads():
    rng = random.Random(0)
    words = [[rng.choice("aB") + str(rng.randrange(999)) for _ in range(9)] for _ in range(1000)]
    labels = [[word[0] for word in sentence] for sentence in words]
    one, two = (api.train(words, labels, features="pos", iterations=2, threads=n) for n in (1, 2))
    assert one.model.weights.tobytes() == two.model.weights.tobytes()


@pytest.mark.parametrize(
    ("settings", "has_vectors"),
    [
        ({"features": "pos"}, True),
        ({"vectors": "bundled"}, True),
        ({}, False),
        ({"features": "pos", "vectors": "none"}, False),
        ({"features": "pos", "orders": 1}, False),
        ({"features": "pos", "algorithm": "naive-bayes"}, False),
    ],
)
def test_who_gets_the_bundled_vectors_and_so_format_version_2(tmp_path, settings, has_vectors):
    tagger = api.train([["a", "b"]], [["X", "Y"]], **settings)
    assert bool(tagger.model.recipe.vectors) == has_vectors
    assert tagger.tag(["a", "b"]) == ["X", "Y"]
    tagger.save(tmp_path / "model")
    is_newer = has_vectors or tagger.model.recipe.splitting  # Version 1 has no learnt rules for raw text either.
    assert (tmp_path / "model").read_bytes()[8] == (2 if is_newer else 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"vectors": ["none", "bundled"]}, "conflicts"),
        ({"vectors": ["a", "b"]}, "only one file"),
        ({"vectors": 3}, "must be a path"),
        ({"vectors": "bundled", "algorithm": "hmm"}, "counts features"),
    ],
)
def test_impossible_vectors_are_refused(settings, cause):
    with pytest.raises(CrftagError, match=cause):
        api.train([["a", "b"]], [["X", "Y"]], **settings)


@pytest.mark.parametrize(
    ("settings", "variance", "tolerance"),
    [({}, 3, 0.01), ({"gaussian_variance": 10, "l1": 0.1}, 10, None), ({"vectors": "none"}, 10, None)],
)
def test_the_ner_set_changes_only_defaults(settings, variance, tolerance):
    options = api.train([["a", "b"]], [["X", "Y"]], features="ner", **settings).model.origin["options"]
    assert (options["gaussian_variance"], options["tolerance"]) == (variance, tolerance)


def test_a_file_of_other_words_is_refused_and_never_overwritten(crftag, two_kinds):
    options = [*COLUMNS, "--vectors", two_kinds / "vectors", INPUTS / "clean.train"]
    assert crftag("train", "-m", two_kinds / "model", *options).refused("none of the training data's words")
    assert crftag("train", "-m", two_kinds / "vectors", *options).refused()


def test_explaining_and_exporting(crftag, two_kinds):
    path = two_kinds / "model"
    crftag("train", "-m", path, *COLUMNS, "--features", "pos", "--iterations", 5, two_kinds / "train").ok()
    (two_kinds / "one").write_text("w1\nw2\nw3\n", "utf-8")
    (found,) = explain_file(load_model(path), two_kinds / "one", LayoutOptions(), [2])
    names = {term.name for term in found.terms if term.kind == "vector" and term.line == 2}
    assert names == {"vector[-1]:w1", "vector[0]:w2", "vector[+1]:w3"}

    model = load_model(path)
    rows = word_rows(["w1", "w2", "w3"], [0, 3])
    paths = Decoder(model).lattices(Featuriser(model.recipe, model.features)(rows)).best(8)
    rival = np.flatnonzero(paths.labels[:, 1] != paths.labels[0, 1])[0]
    assert found.gap == pytest.approx(paths.scores[0, 0] - paths.scores[0, rival], abs=1e-4)

    described = crftag("inspect", "-m", path).ok()
    assert described.count("vector[0]") == 1
    assert crftag("convert", "--to", "mallet", path, two_kinds / "mallet").refused("--vectors none")
