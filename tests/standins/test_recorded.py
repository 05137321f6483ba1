"""The stand-ins against recorded runs of CRF++ 0.59 and Wapiti 1.5.0. tests/fixtures/peers/README.md describes them."""

import json
import re

import pytest

import crftag as api
from tests.conftest import CORPORA, FIXTURES

CASES = sorted(path.parent for path in (FIXTURES / "peers").glob("*/case.json"))
PUBLISHED = sorted(path.parent for path in (CORPORA.parent / "peers" / "real").glob("*/case.json"))
NUMBER = re.compile(r"-?\d+\.\d{6}")


def case_in(folder):
    return json.loads((folder / "case.json").read_bytes())


def tagging(case):
    return ["wapiti", "label"] if case["tool"] == "wapiti" else ["crf_test"]


def assert_alike(found, path):
    expected = path.read_bytes().decode()
    assert NUMBER.sub("N", found) == NUMBER.sub("N", expected), path.name
    numbers = [list(map(float, NUMBER.findall(text))) for text in (found, expected)]
    assert numbers[0] == pytest.approx(numbers[1], abs=1e-4, rel=0), path.name


def printed(crftag, tmp_path, case, model, arguments, source):
    """What a run writes to a file, since captured output loses its CRs; and its messages."""
    out = tmp_path / "out"
    target = [out] if case["tool"] == "wapiti" else ["-o", out]
    result = crftag(*tagging(case), "-m", model, *arguments, source, *target)
    assert result.ok() == ""
    return out.read_bytes().decode(), result.err


@pytest.mark.parametrize("folder", CASES + PUBLISHED, ids=lambda folder: folder.name)
def test_the_tools_model_gives_the_tools_output(crftag, tmp_path, folder):
    case = case_in(folder)
    crftag("convert", "--to", "crftag", folder / case["model"], tmp_path / "native").ok()
    models = [folder / case[key] for key in ("model", "text_model") if key in case] + [tmp_path / "native"]
    if case["tool"] == "wapiti":
        crftag("convert", "--to", "wapiti", tmp_path / "native", tmp_path / "again").ok()
        models.append(tmp_path / "again")
    for model in models:
        for run in case["runs"]:
            out, err = printed(crftag, tmp_path, case, model, run["args"], folder / run["input"])
            assert_alike(out, folder / run["expected"])
            if "expected_stderr" in run:
                assert err == (folder / run["expected_stderr"]).read_bytes().decode()


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_training_ends_at_the_optimum_with_the_same_paths(crftag, tmp_path, monkeypatch, folder):
    case = case_in(folder)
    monkeypatch.chdir(folder)
    models = [tmp_path / "m"]
    if case["tool"] == "wapiti":
        log = crftag("wapiti", "train", *case["train_args"], "train.txt", models[0]).err
        objective = re.search(r"objective ([\d.]+)", log)[1]
        assert models[0].read_bytes().startswith(b"#mdl#2#")
    else:
        log = crftag("crf_learn", *case["train_args"], "template", "train.txt", models[0]).ok()
        objective = re.findall(r"^iter=\d+ terr=\S+ serr=\S+ act=\d+ obj=(\S+) diff=\S+$", log, re.MULTILINE)[-1]
        assert f"Number of features:  {case['num_weights']}\n" in log
        assert api.load(models[0]).labels == api.load(case["model"]).labels
        models.append(tmp_path / "m.txt")
    assert float(objective) == pytest.approx(case["optimum"], rel=1e-3)
    for model in models:
        assert_alike(printed(crftag, tmp_path, case, model, [], "test.txt")[0], folder / "expected-plain.stdout")


@pytest.mark.parametrize("name", ["crfpp-far-offsets", "wapiti-regex-fold", "wapiti-raw"])
def test_the_main_commands_take_the_tools_models(crftag, tmp_path, name):
    folder = FIXTURES / "peers" / name
    model = folder / case_in(folder)["model"]
    expected = [line.rpartition("\t")[2] for line in (folder / "expected-plain.stdout").read_text("utf-8").split("\n")]
    assert crftag("tag", "-m", model, folder / "test.txt").ok().split("\n") == expected
    assert "ccuracy" in crftag("eval", "-m", model, folder / "train.txt").ok()
    assert crftag("inspect", "-m", model).ok()
    assert crftag("explain", "-m", model, folder / "train.txt").ok()
    assert crftag("tag", "-m", model, "--pinned", folder / "train.txt").ok().split() == [
        line.split()[-1] for line in (folder / "train.txt").read_text("utf-8").split("\n") if line
    ]
    crftag("train", "--init", model, "-m", tmp_path / "m", folder / "train.txt").ok()
    assert api.load(tmp_path / "m").model.recipe.template == api.load(model).model.recipe.template
