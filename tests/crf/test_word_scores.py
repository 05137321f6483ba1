"""Scoring each word once, against scoring each token's own features."""

import random
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.containers.alphabet import Alphabet
from crftag.containers.corpus import flattened
from crftag.crf.decoder import Decoder
from crftag.features.featuriser import Featuriser
from crftag.parallel.workers import Workers
from crftag.reading.collect import CorpusBuilder
from crftag.training.fit import fit
from crftag.training.objective import Objective
from crftag.training.options import Options
from crftag.training.setup import make_problem
from tests.readers import rows_in, whole_recipe

TEMPLATE = """
Uword:%x[0,0]
Uend:%M[0,0,".?$"]
Ubefore:%X[-1,0]
Unear:%X[-3,0]
Unear:%X[-1,0]
Unear:%X[2,0]
Uclash:%x[1,0]
Uclash:%X[1,0]
Upair:%s[0,0]/%X[1,0]
Utag:%x[0,1]
"""
WORDS = ["a", "A", "ab", "Ab", "é", "b", "7", "地"]


def write_data(folder, n_labels=3, n_sequences=40, rules=""):
    rng = random.Random(0)

    def row():
        word = rng.choice(WORDS) + rng.choice(["", "", "", str(rng.randrange(30))])
        return f"{word} {rng.choice('NV')} L{rng.randrange(n_labels)}\n"

    text = "\n".join("".join(row() for _ in range(rng.randint(1, 9))) for _ in range(n_sequences))
    (folder / "data").write_text(text, "utf-8")
    (folder / "template").write_text(TEMPLATE + rules, "utf-8")
    return whole_recipe(template=folder / "template")


def read(folder, recipe, by_word=True, block_size=1 << 20):
    builder = CorpusBuilder(Featuriser(recipe, Alphabet(), True, by_word))
    for rows in rows_in(folder / "data", block_size=block_size, format="conll", token_column=0):
        builder.add(rows)
    return builder.corpus("the data")


def loss_and_gradient(problem, options, weights):
    objective = Objective(problem, options, Workers(1))
    gradient = objective.space.vector()
    return objective(objective.space.vector(weights), gradient), gradient[: len(weights)]


def test_only_rules_that_read_one_word_and_clash_with_no_other_leave_the_tokens(tmp_path):
    tokens = read(tmp_path, write_data(tmp_path)).tokens
    assert tokens.words.steps.tolist() == [0, 0, -1, -3, -1, 2]
    assert np.diff(tokens.token_starts).max() == 4


@pytest.mark.parametrize(
    ("n_labels", "rules", "settings"),
    [
        (3, "", {}),
        (12, "", {"min_count": 3}),
        (35, "", {"weights": "dense"}),
        (3, "", {"orders": (0, 1, 2)}),
        (12, "", {"orders": 1}),
        (3, "Bword:%x[0,0]", {}),
    ],
)
def test_scores_and_gradient_equal_the_per_token_twin(tmp_path, n_labels, rules, settings):
    recipe = write_data(tmp_path, n_labels, rules=rules)
    options = Options.of(**settings)
    copies = np.linspace(0.5, 2, 40, dtype=np.float32)
    corpora = [replace(read(tmp_path, recipe, by_word), sequence_weights=copies) for by_word in (True, False)]
    ours, twin = (make_problem(corpus, recipe, options, Workers(1)) for corpus in corpora)
    assert ours.model.sets.tolist() == twin.model.sets.tolist()
    assert_allclose(ours.counts, twin.counts, rtol=1e-5)
    assert_allclose(ours.feature_uses(), twin.feature_uses())

    weights = np.random.default_rng(0).normal(size=len(twin.model.weights)).astype(np.float32)
    for found, expected in zip(loss_and_gradient(ours, options, weights), loss_and_gradient(twin, options, weights)):
        assert_allclose(found, expected, rtol=1e-5, atol=1e-3)
    decoder = Decoder(replace(twin.model, weights=weights))
    expected = decoder.lattices(twin.tokens).posteriors().marginals
    assert_allclose(decoder.lattices(ours.tokens).posteriors().marginals, expected, atol=1e-4)


def test_a_selection_keeps_its_words(tmp_path):
    corpus = read(tmp_path, write_data(tmp_path))
    chosen = np.array([31, 2, 2, 17])
    expected = replace(corpus, tokens=flattened(corpus.tokens)).select(chosen).tokens
    assert flattened(corpus.select(chosen).tokens).ids.tolist() == expected.ids.tolist()


def test_training_does_not_depend_on_blocks_or_threads(tmp_path):
    recipe = write_data(tmp_path, n_sequences=2000)
    models = [
        fit(read(tmp_path, recipe, block_size=size), recipe, Options(iterations=3), Workers(threads))[0]
        for size, threads in [(1 << 20, 1), (3000, 2)]
    ]
    assert models[0].weights.tobytes() == models[1].weights.tobytes()
