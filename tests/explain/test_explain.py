"""`explain` against path enumeration, and `inspect` against the model."""

import json

import numpy as np
import pytest

from crftag.base.terminal import width
from crftag.explain import rivals
from crftag.store.files import save_model
from tests import naive
from tests.conftest import FIXTURES, INPUTS
from tests.toys import CASES, Toy


def explanations(crftag, *arguments):
    return {item["line"]: item for item in map(json.loads, crftag("explain", "--json", *arguments).ok().splitlines())}


@CASES
@pytest.mark.parametrize("labelled", [False, True])
def test_terms_add_up_to_the_gap_between_paths(crftag, tmp_path, orders, seed, labelled):
    toy = Toy(tmp_path, orders, seed)
    golds = [toy.rng.integers(3, size=len(sequence)) for sequence in toy.sequences]
    data = toy.write([toy.names(gold) for gold in golds] if labelled else None)
    lines = [[number for number, *_ in sequence] for sequence in naive.split(data.read_text("utf-8"))]
    found = explanations(crftag, "-m", toy.path, data, *(f"--line={line}" for part in lines for line in part))
    for sequence, gold, numbers in zip(toy.sequences, golds, lines):
        paths = toy.twin.paths(sequence)
        best = tuple(toy.model.labels.index(found[number]["chosen"]) for number in numbers)
        assert paths[best] == pytest.approx(max(paths.values()))
        for t, item in enumerate(map(found.get, numbers)):
            others = [path for path in paths if path[t] != best[t]]
            rivals = [path for path in others if item["gold"] == toy.model.labels[path[t]]] or others
            assert not labelled or item["gold"] == toy.model.labels[gold[t]]
            rival = max(rivals, key=paths.get, default=best)
            assert item["rival"] == (toy.model.labels[rival[t]] if rivals else None)
            assert item["gap"] == pytest.approx(paths[best] - paths[rival], abs=1e-5)
            assert item["gap"] == pytest.approx(sum(term["gap"] for term in item["terms"]))
            changed = {change["line"]: toy.model.labels.index(change["rival"]) for change in item["changes"]}
            assert paths[tuple(map(changed.get, numbers, best))] == pytest.approx(paths[rival])
    if labelled:
        wrong = {line: item for line, item in found.items() if item["gold"] != item["chosen"]}
        assert explanations(crftag, "-m", toy.path, data) == wrong != {}


@CASES
def test_a_window_of_a_long_sequence_gives_the_same_terms(crftag, tmp_path, monkeypatch, orders, seed):
    toy = Toy(tmp_path, orders, seed, lengths=[90])
    arguments = "-m", toy.path, toy.write(), "--line=1", "--line=45", "--line=90"
    whole = explanations(crftag, *arguments)
    monkeypatch.setattr(rivals, "REACH", 20)
    assert explanations(crftag, *arguments) == whole


def test_the_text_adds_up_and_names_an_unknown_gold_label(crftag, clean_model):
    out = crftag("explain", "-m", clean_model, "--top", 2, INPUTS / "unseen-label.test").ok()
    assert out.count("cannot give the gold label, B-DATE") == out.count("beats the runner-up") == 4
    *gaps, total = (float(line.split()[-1]) for line in out.split("\n\n")[2].splitlines()[1:])
    assert len(gaps) == 3
    assert sum(gaps) == pytest.approx(total, abs=0.002)


def test_explain_says_what_it_needs(crftag, clean_model):
    crftag("explain", "-m", clean_model, INPUTS / "clean.test").refused("clean.test", "--line")
    crftag("explain", "-m", clean_model, INPUTS / "clean.test", "--line", 999).refused("line 999", "no token")
    crftag("explain", "-m", clean_model, INPUTS / "empty.train").refused("no sequences")
    assert "no mistakes" in crftag("explain", "-m", clean_model, INPUTS / "labelled.test").err


@CASES
def test_the_dump_holds_every_weight(crftag, tmp_path, orders, seed):
    toy = Toy(tmp_path, orders, seed)
    found = {"feature": {}, "transition": {}, "final": {}}
    for line in crftag("inspect", "--dump", toy.path).ok().splitlines():
        kind, feature, labels, weight = line.split("\t")
        key = tuple(labels.split())
        found[kind][(int(feature[1:]), key) if feature else key] = float(weight)
    exists = dict(zip(toy.twin.final, toy.model.topology.states))
    assert found["feature"] == pytest.approx(toy.twin.weights, rel=1e-5)
    assert found["transition"] == pytest.approx({k: w for k, w in toy.twin.biases.items() if w}, rel=1e-5)
    assert found["final"] == pytest.approx({k: w for k, w in toy.twin.final.items() if exists[k]}, rel=1e-5)


@CASES
def test_inspect_shows_transitions_and_strongest_features(crftag, tmp_path, orders, seed):
    toy = Toy(tmp_path, orders, seed)
    sections = {
        part.splitlines()[0]: part.splitlines()[1:]
        for part in crftag("inspect", "--top=1", toy.path).ok().split("\n\n")
    }
    for line in next(lines for title, lines in sections.items() if title.startswith("Transition"))[1:]:
        *state, o, a, b, _ = line.split()
        expected = [toy.twin.step(tuple(state), {}, label) for label in range(3)]
        assert [-np.inf if cell == "." else float(cell) for cell in (o, a, b)] == pytest.approx(expected, abs=0.006)
    for label in {labels[-1] for _, labels in toy.twin.weights}:
        weight, feature = max((w, f) for (f, labels), w in toy.twin.weights.items() if labels[-1] == label)
        assert sections[f"Strongest features for {label}"][0].split()[:2] == [f"{weight:.3f}", f"f{feature}"]


@pytest.mark.parametrize(("orders", "n_labels"), [(None, 1), (None, 44), (None, 300), ((0, 1, 2), 20)])
def test_inspect_fits_80_columns(crftag, tmp_path, orders, n_labels):
    save_model(naive.random_model(np.random.default_rng(0), orders, n_labels), tmp_path / "m")
    assert max(map(width, crftag("inspect", tmp_path / "m").ok().splitlines())) <= 80


def test_inspect_says_where_a_model_came_from(crftag, clean_model):
    assert ["sequences", "33"] in map(str.split, crftag("inspect", clean_model).ok().splitlines())
    assert "read from  mallet" in crftag("inspect", FIXTURES / "mallet" / "orders-0-1-2" / "model.mallet").ok()


def test_no_control_character_is_printed(crftag, tmp_path):
    data, model = tmp_path / "data", tmp_path / "model"
    data.write_bytes("a\x1b\x9b B-\x1b\x9b\nb O\n\nb O\n".encode())
    crftag("train", "-q", "-m", model, data).ok()
    for command in (
        ["inspect"],
        ["inspect", "--dump"],
        ["explain", "--line=1", data],
        ["explain", "--line=1", "--json", data],
    ):
        out = crftag(*command, "-m", model).ok()
        assert not set("\x1b\x9b") & set(out)
        assert "\\x9b" in out or "\\u009b" in out


def test_a_top_that_has_no_effect_is_named(crftag, clean_model):
    assert "--top has no effect" in crftag("inspect", "--dump", "--top=3", clean_model).err
    assert (
        "--top has no effect" in crftag("explain", "--json", "--top=3", "-m", clean_model, INPUTS / "labelled.test").err
    )
    assert not crftag("inspect", "--dump", clean_model).err
