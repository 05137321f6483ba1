"""`crftag.pycrfsuite` and the estimator, against python-crfsuite itself."""

import pickle

import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks

from crftag import pycrfsuite
from crftag.sklearn import CRF
from tests.sample import GOLD, SAMPLE, read

real = pytest.importorskip("pycrfsuite")


def items(path):
    """Every shape of item, with names of every length around the hash's steps."""
    sequences, labels = read(path)
    own = [
        [{"w": t[0] * 3, "case": t[1], "near": t[2:], "size": len(t[0]) / 5, "é": True} for t in s] for s in sequences
    ]
    return [[{**item, "last": {"w": s[k - 1]["w"]}} for k, item in enumerate(s)] for s in own], labels


def trained(module, path, algorithm=None, **params):
    trainer = module.Trainer(algorithm, params, verbose=False)
    for xseq, yseq in zip(*items(SAMPLE)):
        trainer.append(xseq, yseq)
    trainer.train(str(path))
    return trainer


def opened(module, path):
    tagger = module.Tagger()
    tagger.open(str(path))
    return tagger


@pytest.mark.parametrize("writer", [real, pycrfsuite])
def test_both_read_the_file_of_either_alike(tmp_path, writer):
    trained(writer, tmp_path / "m", c1=0.01, c2=0.01)
    ours, theirs = opened(pycrfsuite, tmp_path / "m"), opened(real, tmp_path / "m")
    assert ours.labels() == theirs.labels()
    for xseq, yseq in [*zip(*items(GOLD)), (["case:LOWER", "é"], ["O", "O"]), ([["é", "é"], []], ["O", "O"])]:
        assert ours.tag(xseq) == theirs.tag(xseq) == ours.tag() == ours.tag(pycrfsuite.ItemSequence(xseq))
        assert ours.probability(yseq) == pytest.approx(theirs.probability(yseq), abs=1e-4)
        assert ours.marginal("O", 1) == pytest.approx(theirs.marginal("O", 1), abs=1e-4)
    found, expected = ours.info(), theirs.info()
    assert (found.header, found.labels, found.attributes) == (expected.header, expected.labels, expected.attributes)
    assert found.transitions == pytest.approx(expected.transitions, abs=2e-6)
    assert found.state_features == pytest.approx(expected.state_features, abs=2e-6)
    ours.dump(tmp_path / "ours")
    theirs.dump(str(tmp_path / "theirs"))
    dumps = [(tmp_path / name).read_text("utf-8").splitlines() for name in ("ours", "theirs")]
    assert sorted(line.rpartition(":")[0] for line in dumps[0]) == sorted(line.rpartition(":")[0] for line in dumps[1])


@pytest.mark.parametrize(
    "params", [{}, {"c1": "0.1", "c2": 0.01}, {"feature.possible_states": 1, "feature.possible_transitions": True}]
)
def test_training_reaches_crfsuites_objective(tmp_path, params):
    ours, theirs = (trained(module, tmp_path / "m", **params) for module in (pycrfsuite, real))
    assert ours.get_params() == theirs.get_params()
    assert ours.logparser.last_iteration["loss"] == pytest.approx(theirs.logparser.last_iteration["loss"], rel=1e-3)


@pytest.mark.parametrize("algorithm", ["l2sgd", "AP", "averaged-perceptron"])
def test_the_online_algorithms(tmp_path, algorithm):
    trainer = trained(pycrfsuite, tmp_path / "m", algorithm)
    assert trainer.get_params() == real.Trainer(algorithm).get_params()
    assert trainer.logparser.last_iteration["num"] < 200
    tagger = opened(real, tmp_path / "m")
    right = [a == b for xseq, yseq in zip(*items(GOLD)) for a, b in zip(tagger.tag(xseq), yseq)]
    assert sum(right) > 0.9 * len(right)


def test_a_held_out_group_is_scored_and_not_learnt(tmp_path, capsys):
    trainer = pycrfsuite.Trainer()
    item = {"w": "a"}
    trainer.append([item, {"w": "b"}], ["A", "B"])
    item["w"] = "c"  # What was appended is kept as it was.
    trainer.append([{"w": "a"}, item], ["A", "C"], group=1)
    trainer.append([], [])
    trainer.train(tmp_path / "m", holdout=1)
    assert "***** Iteration #1 *****\nLoss: " in capsys.readouterr().out
    last = trainer.logparser.last_iteration
    assert last["item_accuracy_float"] == 0.5 and last["scores"]["C"][:3] == (0, 0, 1)
    with pycrfsuite.Tagger().open_inmemory((tmp_path / "m").read_bytes()) as tagger:
        assert tagger.labels() == ["A", "B"] and list(tagger.info().attributes) == ["w:a", "w:b"]
    with pytest.raises(RuntimeError, match="not opened"):
        tagger.tag([["w:a"]])


def test_appended_sequences_train_as_a_list_of_them_does():
    X, y = items(SAMPLE)
    X, y = [*X, [[], ["a"]], [[]], [["b", "b"]]], [*y, ["O", "O"], ["O"], ["O"]]
    trainer = pycrfsuite.Trainer(params={"max_iterations": 3}, verbose=False)
    for xseq, yseq in zip(X, y):
        trainer.append(xseq, yseq)
    trainer.train("")
    assert (
        trainer.logparser.last_iteration["loss"] == CRF(max_iterations=3).fit(X, y).training_log_.last_iteration["loss"]
    )


def test_a_model_with_no_weights_is_written(tmp_path):
    trained(pycrfsuite, tmp_path / "m", c1=1e6)
    assert opened(pycrfsuite, tmp_path / "m").tag([["a"]]) == opened(real, tmp_path / "m").tag([["a"]])


def test_item_sequences_are_flattened_alike():
    xseq = [{"a": 0.1, "b": {"c": ["d", "e"], "f": False}, "g": "h", "i": {"j"}}, ["k"], "lm"]
    assert pycrfsuite.ItemSequence(xseq).items() == real.ItemSequence(xseq).items()


def test_misuse_raises_what_python_crfsuite_does(tmp_path):
    for algorithm in "pa", "arow":
        with pytest.raises(ValueError, match=f"'{algorithm}'"):
            pycrfsuite.Trainer(algorithm)
    with pytest.raises(ValueError, match="c1"):
        pycrfsuite.Trainer("ap", {"c1": 1})
    with pytest.raises(ValueError, match="differ"):
        pycrfsuite.Trainer().append([["a"]], [])
    with pytest.raises(FileNotFoundError):
        pycrfsuite.Tagger().open(tmp_path / "absent")
    with pytest.raises(ValueError, match="not a model"):
        pycrfsuite.Tagger().open(SAMPLE)


def test_the_estimator_describes_the_file_that_it_writes(tmp_path):
    X, y = items(SAMPLE)
    wrapped = [module.ItemSequence(xseq) for module, xseq in zip([real, pycrfsuite] * len(X), X)]
    crf = CRF(c1=0.1, num_memories=3, model_filename=str(tmp_path / "m")).fit(wrapped, y, *items(GOLD))
    info = opened(real, tmp_path / "m").info()
    assert (crf.size_, crf.num_attributes_) == (int(info.header["size"]), len(info.attributes))
    assert crf.attributes_ == list(info.attributes)
    assert crf.transition_features_ == pytest.approx(info.transitions, abs=1e-6)
    assert pickle.loads(pickle.dumps(crf)).training_log_.last_iteration["item_accuracy_float"] > 0.8
    assert list(clone(crf).predict(wrapped)) == list(crf.predict(X))
    assert crf.score([X[0]], [["unseen"] * len(X[0])]) == 0


@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "estimator_tags_renamed",
        "valid_tag_types",
        "no_attributes_set_in_init",
        "do_not_raise_errors_in_init_or_set_params",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
        "mixin_order",
        "estimators_unfitted",
    ],
)
def test_the_checks_of_scikit_learn_that_fit_no_matrix(check):
    getattr(estimator_checks, f"check_{check}")("CRF", CRF())


def test_a_trainer_may_train_again_and_take_more_sequences(tmp_path):
    trainer = pycrfsuite.Trainer(params={"c2": 0.01}, verbose=False)
    trainer.append([{"a": 1}, {"b": 1}], ["X", "Y"])
    for name in ("first", "second"):
        trainer.train(str(tmp_path / name))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    trainer.append([{"c": 1}], ["Z"])
    trainer.train(str(tmp_path / "third"))
    tagger = opened(pycrfsuite, tmp_path / "third")
    assert tagger.tag([{"a": 1}, {"b": 1}]) + tagger.tag([{"c": 1}]) == ["X", "Y", "Z"]


def test_an_empty_label_is_taken_as_crfsuite_takes_it():
    assert CRF(c2=0.01).fit([[{"a": 1}, {"b": 1}]], [["", "X"]]).predict_single([{"a": 1}]) == [""]
