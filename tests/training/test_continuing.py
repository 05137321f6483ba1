"""`init`: new data teaches a model, in any span scheme, and what the model knew stays."""

import gzip
from dataclasses import replace

import numpy as np
import pytest

import crftag as api
from tests.conftest import CORPORA, FIXTURES, needs_corpora
from tests.sample import GOLD, SAMPLE, read

TWO = FIXTURES / "training" / "two-sentences.conll"
TRAINERS = pytest.mark.parametrize("algorithm", ["lbfgs", "cg", "sgd", "perceptron"])
LESSONS = (
    [["She", "takes", "Zyrtec", "daily", "."], ["I", "met", "Paris", "at", "Goldman", "Sachs", "."]],
    [["O", "O", "B-DRUG", "O", "O"], ["O", "O", "B-PER", "O", "B-ORG", "I-ORG", "O"]],
)
LEARNT = [["O", "O", "S-DRUG", "O", "O"], ["O", "O", "S-PER", "O", "B-ORG", "E-ORG", "O"]]
HOLIDAY = [[["on", "LOWER"], ["Xmas", "HOLIDAY"], ["Eve", "HOLIDAY"]]], [["O", "B-DAY", "I-DAY"]]


@pytest.fixture(scope="module")
def english():
    return api.load()


@pytest.fixture(scope="module")
def sample():
    return api.train(SAMPLE)


@TRAINERS
def test_corrections_and_a_new_type_are_learnt(english, algorithm):
    taught = api.train(*LESSONS, init=english, algorithm=algorithm)
    assert taught.tag_batch(LESSONS[0]) == LEARNT
    assert taught.labels == (*english.labels, "S-DRUG")
    other = ["Angela", "Merkel", "flew", "to", "New", "York", "on", "Monday", "."]
    assert taught.tag(other) == english.tag(other)


@needs_corpora
@TRAINERS
def test_a_few_sentences_cost_the_english_model_nothing(english, algorithm):
    text = gzip.decompress((CORPORA / "uner-en-ewt" / "en_ewt-ud-dev.iob2.gz").read_bytes()).decode()
    blocks = [[line.split("\t") for line in part.splitlines() if line[0] != "#"] for part in text.strip().split("\n\n")]
    dev = [[[row[column] for row in block] for block in blocks] for column in (1, 2)]
    before = english.evaluate(*dev).scores.f1
    for data in (TWO, LESSONS):
        assert api.train(data, init=english, algorithm=algorithm).evaluate(*dev).scores.f1 > before - 0.005


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "sgd"}, {"algorithm": "perceptron"}, {"l1": 0.1}, {"feature_induction": True}, {"min_count": 2}],
)
def test_a_small_model_keeps_what_it_knew(sample, options):
    taught = api.train(HOLIDAY[0] * 2, HOLIDAY[1] * 2, init=sample, **options)
    assert taught.tag_batch(HOLIDAY[0]) == HOLIDAY[1]
    assert taught.evaluate(GOLD).scores.f1 > sample.evaluate(GOLD).scores.f1 - 0.005


def test_old_and_new_data_reach_the_optimum_of_training_afresh(sample):
    sequences, labels = read(SAMPLE)
    both = sequences + HOLIDAY[0], labels + HOLIDAY[1]
    afresh = api.train(*both).report["objective"]
    for old in (sample, api.train(*HOLIDAY, init=sample)):
        assert api.train(*both, init=old).report["objective"] == pytest.approx(afresh, rel=1e-4)


def test_a_second_lesson_does_not_pass_for_all_the_data():
    """The lessons have every feature and label, so only their size tells them from the old data."""
    sequences, labels = [[["a"], ["b"]]], [["X", "Y"]]
    model = api.train(sequences * 200, labels * 200)
    sure = model.marginals(sequences[0])[0]["X"]
    for _ in range(2):
        model = api.train(sequences, labels, init=model)
        assert model.marginals(sequences[0])[0]["X"] >= sure - 1e-6


SCHEMES = {
    "BIO": "B-PER I-PER B-PER O B-LOC",
    "IOB1": "I-PER I-PER B-PER O I-LOC",
    "BIOES": "B-PER E-PER S-PER O S-LOC",
    "BILOU": "B-PER L-PER U-PER O U-LOC",
    "suffixes": "PER-B PER-I PER-B O LOC-B",
}


@pytest.mark.parametrize("orders", [None, 1])
@pytest.mark.parametrize("old", SCHEMES)
def test_new_labels_are_written_as_the_model_writes_them(old, orders):
    def words(*names):
        return [[[name, f"place{k}"] for k, name in enumerate(names)]]

    model = api.train(words(*"abcde") * 3, [SCHEMES[old].split()] * 3, orders=orders)
    for labels in SCHEMES.values():
        data = words(*"vwxyz"), [labels.split()]
        taught = api.train(data, init=model, dev=data)
        assert taught.labels == model.labels
        assert taught.tag_batch(data[0]) == [SCHEMES[old].split()]
        assert taught.report["dev_score"] == 1


def test_partial_labels_are_converted(english):
    words = ["Qarth", "Vell", "hired", "Zub", "."]
    taught = api.train([words], [["B-LOC", "?", "O", "B-ORG|B-LOC", "O"]], init=english, partial=True)
    assert taught.labels == english.labels
    found = taught.tag(words)
    assert found[0] in ("B-LOC", "S-LOC") and found[3] in ("S-ORG", "S-LOC")


def test_labels_that_are_not_spans_are_left_alone():
    model = api.train([["the", "cat"]], [["DT", "NN"]])
    assert api.train([["big", "dog"]], [["JJ", "NN"]], init=model).labels == ("DT", "NN", "JJ")


@pytest.mark.parametrize("algorithm", ["lbfgs", "sgd"])
def test_a_centred_prior_has_the_same_variance_for_every_weight(sample, algorithm):
    sequences, labels = read(SAMPLE)
    wrong = [["O"] * len(labels[0])]
    taught = api.train(sequences[:1], wrong, init=sample, centred_prior=True, gaussian_variance=2, algorithm=algorithm)
    start = api.train(sequences[:1], wrong, init=sample, centred_prior=True, iterations=0).model
    unpenalised = api.Tagger(replace(taught.model, origin={}))
    loss = api.train(sequences[:1], wrong, init=unpenalised, centred_prior=True, iterations=0).report["objective"]
    penalty = np.square(taught.model.weights - start.weights).sum() / 4
    assert taught.report["objective"] == pytest.approx(loss + penalty, rel=1e-4)


def test_mallets_model_cannot_give_up_its_end_weights():
    with pytest.raises(api.CrftagError, match="leave out `end_weights`"):
        api.train(SAMPLE, init=api.train(SAMPLE, orders=0), end_weights=False)
