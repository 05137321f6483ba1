"""Recorded runs of Mallet 2.0.8, and real models that other people trained with it."""

import hashlib
import json
import re

import numpy as np
import pytest

from crftag.formats.blocks import read_blocks
from crftag.formats.parsing import parse
from crftag.prediction.pipeline import Pipeline
from crftag.store.files import load_model, load_with_format
from tests.conftest import CORPORA, FIXTURES, needs_corpora

CASES = sorted(path.parent for path in (FIXTURES / "mallet").glob("*/case.json"))
each_case = pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)


def recorded(path):
    return path.read_bytes().decode()


def check_objective(objective, case):
    assert case["optimum"] * (1 - 1e-5) <= objective <= case["objective"]


def check_output(crftag, folder, case, model):
    tagged = crftag("simpletagger", "--model-file", model, *case["tag_args"], folder / "test.txt")
    assert tagged.ok() == recorded(folder / "expected.stdout")
    if "eval_args" in case:
        evaluated = crftag("simpletagger", "--model-file", model, *case["eval_args"], folder / "gold.txt")
        assert evaluated.ok() == ""
        assert evaluated.err == recorded(folder / "expected.eval")


def test_every_case_is_present():
    assert len(CASES) == 23


@each_case
def test_training_afresh(crftag, tmp_path, folder):
    case, model = json.loads(recorded(folder / "case.json")), tmp_path / "model"
    trained = crftag(
        "simpletagger", "--train", "true", "--model-file", model, *case["train_args"], folder / "train.txt"
    )
    assert trained.ok() == ""
    assert f"Number of weights = {case['num_weights']}\n" in trained.err
    check_objective(-float(re.findall(r"^getValue.* = (.*)", trained.err, re.MULTILINE)[-1]), case)
    if "train_indices" in case:
        assert trained.err.endswith(recorded(folder / "expected.eval"))
    assert load_with_format(model)[1] == "mallet"
    check_output(crftag, folder, case, model)


@each_case
def test_recorded_model_in_every_format(crftag, tmp_path, folder):
    case = json.loads(recorded(folder / "case.json"))
    for model in folder.glob("*.mallet"):
        check_output(crftag, folder, case, model)
    for format in ("crftag", "mallet-2.1", "mallet"):
        crftag("convert", "--to", format, model, model := tmp_path / format).ok()
        loaded, found = load_with_format(model)
        assert (found, loaded.n_weights) == (format, case["num_weights"])
        check_output(crftag, folder, case, model)


@pytest.mark.parametrize(
    "folder", [f for f in CASES if f.name not in ("messy-input", "training-proportion")], ids=lambda folder: folder.name
)
def test_train_with_orders_is_mallets_model(crftag, tmp_path, folder):
    case, model = json.loads(recorded(folder / "case.json")), tmp_path / "model"
    crftag("train", "-m", model, "--orders", "1", *case["train_args"], folder / "train.txt").ok()
    assert load_model(model).n_weights == case["num_weights"]
    check_objective(load_model(model).origin["objective"], case)
    check_output(crftag, folder, case, model)


def test_tag_decodes_a_mallet_model_exactly(crftag):
    folder = FIXTURES / "mallet" / "final-weight-rule"
    tagged = crftag("tag", "-m", folder / "model.mallet", folder / "test.txt").ok()
    assert tagged == recorded(folder / "exact-viterbi.stdout").replace(" \n", "\n")


@needs_corpora
def test_media_cloud_model_gives_its_recorded_labels_and_marginals(crftag):
    folder = CORPORA / "mallet-mediacloud"
    path, data = folder / "crf_extractor_model", folder / "test_input.txt"
    expected = [line.split() for line in recorded(folder / "test_output.txt").splitlines()]
    assert crftag("simpletagger", "--model-file", path, data).ok().split() == [row[0] for row in expected]
    model = load_model(path)
    (block,) = read_blocks(data)
    marginals = Pipeline(model).predict(parse(block), probabilities=True).marginals
    theirs = [dict(item.split("=") for item in row[1:]) for row in expected]
    np.testing.assert_allclose(marginals, [[float(row[y]) for y in model.labels] for row in theirs], rtol=0, atol=1e-4)


@needs_corpora
@pytest.mark.parametrize(
    ("name", "digest"), [("stest", "ce4b956eaaa1bfcb"), ("sample", "c7213a7671fd7191"), ("stest2", "8d44281909c266ea")]
)
def test_ies_model_prints_what_mallet_prints(crftag, name, digest):
    """Each digest starts the SHA-256 of Mallet 2.0.8's stdout."""
    folder = CORPORA / "mallet-ies"
    tagged = crftag("simpletagger", "--model-file", folder / "nouncrf", folder / name).ok()
    assert hashlib.sha256(tagged.encode()).hexdigest().startswith(digest)
