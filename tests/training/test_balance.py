"""`balance` adds to the entities' scores only what held-out data shows to help."""

import random

import numpy as np
import pytest

import crftag as api
from crftag.base.errors import OptionError


def names_in_doubt(seed, count=150):
    """After "by", four words in ten are names, and no word comes twice. So F1 is best if all are taken for names."""
    rng = random.Random(seed)
    sequences = [[["by"], [f"word{seed}.{number}", "after-by"]] for number in range(count)]
    return sequences, [["O", "B-NAME" if rng.random() < 0.4 else "O"] for _ in sequences]


@pytest.mark.parametrize("options", [{}, {"dev": names_in_doubt(2)}, {"l1": 0.01, "min_count": 2}])
def test_a_shy_model_is_made_bolder(options):
    plain = api.train(names_in_doubt(0), **options)
    bold = api.train(names_in_doubt(0), balance=True, **options)
    assert plain.evaluate(names_in_doubt(1)).scores.recall == 0
    assert bold.evaluate(names_in_doubt(1)).scores.f1 > 0.5
    word = [["unseen"]]
    odds = [np.log(p["B-NAME"] / p["O"]) for (p,) in (plain.marginals(word), bold.marginals(word))]
    assert odds[1] - odds[0] == pytest.approx(bold.report["boost"], abs=1e-3)


def test_a_model_with_nothing_to_gain_is_left_alone():
    data = [["by", "Anna"]] * 40, [["O", "B-NAME"]] * 40
    assert np.array_equal(api.train(data, balance=True).model.weights, api.train(data).model.weights)


def test_conflicts_are_refused():
    with pytest.raises(OptionError, match="conflicts with `partial`"):
        api.train(names_in_doubt(0), balance=True, partial=True)
    with pytest.raises(OptionError, match="conflicts with `end_weights=False`"):
        api.train(names_in_doubt(0), balance=True, end_weights=False)


@pytest.mark.parametrize("pruning", [{"l1": 0.01}, {"min_count": 2}])
def test_held_out_data_is_scored_in_the_numbering_that_it_was_read_in(pruning):
    bold = api.train(names_in_doubt(0), dev=names_in_doubt(2), balance=True, **pruning)
    assert bold.report["dev_score"] == pytest.approx(bold.evaluate(names_in_doubt(2)).scores.f1)
    assert bold.report["dev_score"] > 0.5


def test_retraining_balances_again():
    bold = api.train(names_in_doubt(0), balance=True)
    again = api.train(names_in_doubt(0), init=bold, balance=True)
    assert again.report["boost"] == bold.report["boost"]
