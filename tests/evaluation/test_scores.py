"""Scores against seqeval's and scikit-learn's."""

from itertools import pairwise

import numpy as np
import pytest
from seqeval import metrics
from seqeval import scheme as schemes
from sklearn.metrics import classification_report

from crftag.base.errors import OptionError
from crftag.evaluation import score
from crftag.evaluation.tally import Tally
from crftag.kernels.arrays import offsets_of

PREFIXES = {"IOB1": "IB", "IOB2": "IB", "IOE1": "IE", "IOE2": "IE", "IOBES": "IBES", "BILOU": "IBLU"}


def labellings(seed, labels):
    rng = np.random.default_rng(seed)
    starts = offsets_of(rng.integers(1, 9, 150))
    gold = rng.integers(len(labels), size=starts[-1], dtype=np.int32)
    return gold, np.where(rng.random(len(gold)) < 0.25, rng.permutation(gold), gold), starts


def named(numbers, starts, labels):
    return [[labels[k] for k in part] for part in np.split(numbers, starts[1:-1])]


def check(scores, report, micro):
    def figures(rates):
        return pytest.approx(dict(zip(["precision", "recall", "f1-score"], rates)))

    supports = {name: row.pop("support") for name, row in report.items()}
    assert report.pop(micro) == figures([scores.precision, scores.recall, scores.f1])
    assert report.pop("macro avg") == figures(scores.macro)
    assert report == {name: figures(counts.rates) for name, counts in scores.classes.items()}
    assert all(counts.support == supports[name] for name, counts in scores.classes.items())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("name", PREFIXES)
def test_entity_scores_equal_seqeval(name, strict, seed):
    labels = ["O"] + [
        f"{prefix}-{kind}" for kind in ["PER", "WORK-OF-ART", "X"][: seed + 1] for prefix in PREFIXES[name]
    ]
    gold, predicted, starts = labellings(seed, labels)
    theirs = labels if strict else [label.replace("L-", "E-").replace("U-", "S-") for label in labels]
    lists = named(gold, starts, theirs), named(predicted, starts, theirs)
    mode = {"mode": "strict", "scheme": getattr(schemes, name)} if strict else {}
    report = metrics.classification_report(*lists, output_dict=True, zero_division=0, **mode)
    del report["weighted avg"]
    scores = score(gold, predicted, starts, labels, strict=strict and name)
    check(scores, report, "micro avg")
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(*lists))
    assert scores.correct_sequences == sum(a == b for a, b in zip(*lists))
    assert scores.headline == scores.f1
    if strict and not name.endswith("1"):
        assert score(gold, predicted, starts, labels, strict=True).classes == scores.classes


@pytest.mark.parametrize(
    ("text", "name", "entities"),
    [
        ("I-A B-A O I-B", "IOB1", 3),
        ("I-A I-A O I-B", "IOB1", 2),
        ("B-A B-A O B-B I-B", "IOB2", 3),
        ("I-A E-A I-A O I-B", "IOE1", 3),
        ("I-A E-A E-A O E-B", "IOE2", 3),
        ("B-A L-A U-A", "IOBES", 2),
        ("B I B O", "IOB2", 2),
    ],
)
def test_strict_scoring_finds_the_scheme(text, name, entities):
    labels, gold = np.unique(text.split(), return_inverse=True)
    scores = score(gold, gold, np.array([0, len(gold)]), labels.tolist(), strict=True)
    assert (scores.scheme, scores.micro.support, scores.f1) == (name, entities, 1)


def test_plain_labels_are_scored_one_by_one():
    labels = ["NN", "VB", "IN", "O"]
    gold, predicted, starts = labellings(0, labels)
    report = classification_report(gold, predicted, target_names=labels, output_dict=True)
    scores = score(gold, predicted, starts, [*labels, "UNUSED"])
    assert scores.headline == scores.accuracy == pytest.approx(report.pop("accuracy"))
    del report["weighted avg"]
    report["micro avg"] = dict.fromkeys(["precision", "recall", "f1-score", "support"], scores.accuracy)
    check(scores, report, "micro avg")


@pytest.mark.parametrize("strict", [False, True])
def test_batches_add_up_as_labels_arrive(strict):
    labels = ["O", "B-A", "I-A", "B-B", "I-B"]
    first, second = labellings(0, labels[:3]), labellings(1, labels)
    tally = Tally(strict=strict)
    tally.add(*first, labels[:3])
    tally.add(*second, labels)
    whole = *map(np.concatenate, zip(first[:2], second[:2])), np.append(first[2], second[2][1:] + first[2][-1])
    assert tally.scores().to_json() == score(*whole, labels, strict=strict).to_json()


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    "sequences",
    [
        ["B B O", "B I O"],
        ["o o", "s-x s-x", "b-x e-x"],
        ["<a> <a>", "I-<a> <a>", "B-<a> I-<a>"],
        ["I-A I-A O", "I-A B-A", "O B-A"],
        ["B-A I-A", "B-A E-A S-A"],
        ["O O", "x x O", "B-A I-A", "B-B I-B"],
        ["B-A I-A O", "x x y z"],
        ["o x o", "O o x"],
    ],
)
def test_the_scheme_does_not_depend_on_where_batches_end(sequences, strict):
    flat = " ".join(sequences).split()
    labels = list(dict.fromkeys(flat))
    gold = np.array([labels.index(label) for label in flat], np.int32)
    predicted = np.minimum(gold, np.roll(gold, -1))
    starts = offsets_of(np.array([len(sequence.split()) for sequence in sequences]))

    def outcome(cuts):
        tally = Tally(strict=strict)
        for first, stop in pairwise(cuts):
            inner = starts[(first <= starts) & (starts <= stop)] - first
            tally.add(gold[first:stop], predicted[first:stop], inner, labels[: gold[:stop].max() + 1])
        try:
            return tally.scores().to_json()
        except OptionError as error:
            return str(error)

    assert outcome(starts) == outcome([0, len(gold)])
