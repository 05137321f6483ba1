"""The Python API and the scikit-learn estimator."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import crftag as api
from crftag.containers.strings import unpack
from crftag.formats.layout import Layout
from crftag.formats.lists import rows_of
from crftag.sklearn import CRF
from tests.sample import GOLD, SAMPLE, read


@pytest.fixture(scope="module")
def tagger():
    return api.train(SAMPLE)


def test_lists_and_files_give_one_model_and_nothing_is_printed(tagger, capfd):
    sequences, labels = read(SAMPLE)
    listed = api.train(iter([[], *sequences]), ([], *labels))
    assert listed.model.weights.tobytes() == tagger.model.weights.tobytes()
    assert capfd.readouterr() == ("", "")


def test_a_batch_equals_single_calls_and_the_command(tagger, crftag, tmp_path):
    sequences = [*read(SAMPLE)[0] * 8, []]
    expected = [tagger.tag(sequence) for sequence in sequences]
    assert tagger.tag_batch(sequences) == expected
    assert tagger.tag_batch([]) == tagger.marginals([]) == []
    assert tagger.marginals_batch(sequences)[-2] == tagger.marginals(sequences[-2])
    tagger.save(tmp_path / "m")
    assert crftag("tag", "-m", tmp_path / "m", SAMPLE).ok().split() == [y for path in expected[:144] for y in path]


def test_n_best_and_marginals_agree(tagger):
    sequence = read(GOLD)[0][1][:3]
    paths = tagger.n_best(sequence, 1000)
    assert paths[0].labels == tagger.tag(sequence)
    assert_allclose(sum(path.probability for path in paths), 1, rtol=1e-5)
    second = sum(path.probability for path in paths if path.labels[1] == "B-PER")
    assert_allclose(tagger.marginals(sequence)[1]["B-PER"], second, rtol=1e-5)


def test_evaluate_takes_files_or_lists(tagger):
    assert tagger.evaluate(GOLD).to_json() == tagger.evaluate(*read(GOLD)).to_json()
    assert tagger.evaluate(GOLD).scores.f1 > 0.9


def test_words_train_a_model_for_raw_text():
    sequences, labels = read(SAMPLE)
    tagger = api.train([[token[0] for token in sequence] for sequence in sequences], labels, features="ner")
    assert tagger.tag(["She", "flew", "to", "Quito", "."]) == ["O", "O", "O", "B-LOC", "O"]
    assert [(e.start, e.text, e.label) for e in tagger.entities("She flew to Quito.")] == [(12, "Quito", "LOC")]
    assert tagger.entities("She flew to Quito.", min_confidence=1) == []
    assert tagger.tag([]) == []


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_model_survives_threads_pickling_and_a_fork(tagger):
    sequences = read(SAMPLE)[0] * 8
    expected = tagger.tag_batch(sequences)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, sequences)) == expected
    assert pickle.loads(pickle.dumps(tagger)).tag_batch(sequences) == expected
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(tagger.tag_batch, [sequences]).get(120) == expected
    with pytest.raises(ValueError, match="read-only"):
        tagger.model.weights[0] = 1


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda t: t.tag("raw text"), "entities"),
        (lambda t: t.tag_batch(["raw", "words"]), "entities"),
        (lambda t: t.tag([None]), "a token must be"),
        (lambda t: t.tag([{"x": None}]), "the feature 'x'"),
        (lambda t: t.tag([{"x": float("nan")}]), "not a number"),
        (lambda t: t.tag(["\ud800"]), "surrogate"),
        (lambda t: t.n_best(["a"], 0), "n_best"),
        (lambda t: t.entities("text"), "raw text"),
        (lambda _: api.train([["a"]], [["X", "Y"]]), "1 tokens and 2 labels"),
        (lambda _: api.train([["a"]], [[1]]), "must be a string"),
        (lambda _: api.train([["a"]], [["two\nlines"]]), "line break"),
        (lambda _: api.train([], []), "no sequences"),
        (lambda _: api.train([["a"]]), "their labels"),
        (lambda _: api.train(SAMPLE, colour=1), "no option 'colour'"),
        (lambda _: api.train(SAMPLE, threads=0), "threads"),
        (lambda _: api.load("absent"), "absent"),
    ],
)
def test_misuse_raises_the_packages_errors(tagger, call, phrase):
    with pytest.raises(api.CrftagError, match=phrase):
        call(tagger)


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [("sklearn", "sklearn", "sklearn"), ("parallel.dask_workers", "distributed", "dask")],
)
def test_importing_is_light_and_a_missing_extra_is_named(module, package, extra):
    program = f"import sys, crftag; assert 'numpy' not in sys.modules; sys.modules['{package}'] = None\n"
    done = subprocess.run([sys.executable, "-c", f"{program}import crftag.{module}"], capture_output=True, text=True)
    assert f"pip install '.[{extra}]'" in done.stderr


def test_feature_dicts_are_flattened_as_in_python_crfsuite():
    flat = {"w": "é", "on": True, "off": False, "n": 2.5}
    nested = {"a": {"b": "c", "d": {"e": np.float32(3)}}, "f": ["g", b"h"], "i": {"j"}}
    for tokens in ([flat], [flat, nested, ["k"], "l"]):
        rows = rows_of([tokens], Layout())
        pairs = [("w:é", 1), ("on", 1), ("off", 0), ("n", 2.5), ("a:b:c", 1), ("a:d:e", 3), ("f:g", 1), ("f:h", 1)]
        pairs += [("i:j", 1), ("k", 1), ("l", 1)]
        assert list(zip(unpack(rows.fields), rows.values)) == pairs[: 4 if len(tokens) == 1 else None]


def dicts(path):
    sequences, labels = read(path)
    return [[{"w": t[0], "case": t[1], "near": t[2:], "size": len(t[0]) / 5} for t in s] for s in sequences], labels


@pytest.mark.parametrize("settings", [{"c1": 0.01, "c2": 0.01}, {"algorithm": "l2sgd", "c2": 0.1}, {"algorithm": "ap"}])
def test_the_estimator_fits_predicts_and_pickles(settings):
    (x, y), crf = dicts(GOLD), clone(CRF(**settings)).fit(*dicts(SAMPLE))
    predicted = pickle.loads(pickle.dumps(crf)).predict(x)
    assert list(predicted) == [crf.predict_single(sequence) for sequence in x]
    assert crf.predict([x[0], x[0]]).shape == (2,)
    assert crf.score(x, y) == np.mean(np.concatenate(predicted) == np.concatenate(y)) > 0.9
    assert list(crf.predict_marginals(x)[0][0]) == crf.classes_
    assert crf.state_features_["case:LOWER", "O"] > 0
    assert crf.transition_features_["B-PER", "I-PER"] > 0
    assert ("O", "I-PER") not in crf.transition_features_


def test_the_estimators_switches():
    data = dicts(SAMPLE)
    everything = CRF(all_possible_states=True, all_possible_transitions=True, max_iterations=5).fit(*data)
    assert everything.transition_features_["O", "I-PER"] < 0
    assert everything.state_features_["case:LOWER", "B-PER"] < 0
    assert everything.tagger_.report["iterations"] == 5
    assert len(CRF(min_freq=5).fit(*data).attributes_) < len(everything.attributes_)
    with pytest.raises(NotFittedError):
        CRF().predict(data[0])
    with pytest.raises(ValueError, match="arow"):
        CRF(algorithm="arow").fit(*data)


def test_grid_search_in_two_processes():
    search = GridSearchCV(CRF(), {"c2": [1000, 0.1]}, cv=2, n_jobs=2).fit(*dicts(SAMPLE))
    assert search.best_params_ == {"c2": 0.1}
    assert search.best_score_ > 0.9
