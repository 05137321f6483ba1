"""Converting to the files of CRFsuite and Wapiti, and what their readers refuse."""

import pickle
import re
import shlex

import pytest

import crftag as api
from tests.conftest import FIXTURES
from tests.sample import SAMPLE

PEERS = FIXTURES / "peers"
COLUMNS = PEERS / "crfpp-defaults"


def remedy_in(result):
    """The flags that a refusal says to train with."""
    result.refused("cannot hold this model")
    return shlex.split(result.err.partition("train it with ")[2])


@pytest.mark.parametrize(
    ("kind", "options", "data"),
    [
        ("crfsuite", [], SAMPLE),
        ("wapiti", ["--template", COLUMNS / "template"], COLUMNS / "train.txt"),
    ],
)
def test_a_refusal_names_the_options_that_avoid_it(crftag, tmp_path, kind, options, data):
    model, converted = tmp_path / "m", tmp_path / "converted"
    crftag("train", "-m", model, *options, data).ok()
    remedy = remedy_in(crftag("convert", "--to", kind, model, converted))
    assert not converted.exists()
    crftag("train", "-m", model, *options, *remedy, data).ok()
    crftag("convert", "--to", kind, model, converted).ok()
    sequences = [[line.split()[:-1] for line in part.splitlines()] for part in data.read_text("utf-8").split("\n\n")]
    for sequence in filter(None, sequences[:20]):
        before, after = (api.load(path).n_best(sequence, 1)[0] for path in (model, converted))
        assert after.labels == before.labels
        assert after.probability == pytest.approx(before.probability, abs=1e-4)


def test_every_obstacle_is_named_at_once(crftag, tmp_path):
    model = tmp_path / "m"
    options = ["-m", model, "--features", "ner", "--iterations", 3, COLUMNS / "train.txt"]
    crftag("train", "--vectors", "bundled", *options).ok()
    remedy = remedy_in(crftag("convert", "--to", "crfsuite", model, tmp_path / "converted"))
    assert {"--end-weights", "--vectors", "--context"} <= set(remedy)
    crftag("train", *remedy, *options).ok()
    result = crftag("convert", "--to", "crfsuite", model, tmp_path / "converted")
    assert result.status == 0 and "crftag features" in result.err


@pytest.mark.parametrize("name", ["crfpp-defaults", "crfpp-bigram-macros", "crfpp-l1-unicode"])
def test_a_model_of_crfpps_becomes_wapitis(crftag, tmp_path, name):
    crftag("convert", "--to", "wapiti", PEERS / name / "model.crfpp", tmp_path / "m").ok()
    out = crftag("crf_test", "-m", tmp_path / "m", PEERS / name / "test.txt").ok()
    assert out == (PEERS / name / "expected-plain.stdout").read_text("utf-8")


@pytest.mark.parametrize(
    ("kind", "model", "reason"),
    [
        ("wapiti", "crfpp-far-offsets/model.crfpp", "U02:%x[-8,1]"),
        ("crfsuite", "crfpp-bigram-macros/model.crfpp", "label pairs"),
    ],
)
def test_what_a_tool_would_read_differently_is_refused(crftag, tmp_path, kind, model, reason):
    crftag("convert", "--to", kind, PEERS / model, tmp_path / "m").refused(reason)


def test_a_pickle_is_named_and_never_loaded(crftag, tmp_path):
    (tmp_path / "m").write_bytes(pickle.dumps({"a": 1}))
    crftag("tag", "-m", tmp_path / "m", SAMPLE).refused("pickle")


@pytest.mark.parametrize("name", ["wapiti-defaults/model.wapiti", "crfpp-defaults/model.crfpp.txt"])
def test_a_text_model_may_have_windows_line_ends(tmp_path, name):
    (tmp_path / "m").write_bytes((PEERS / name).read_bytes().replace(b"\n", b"\r\n"))
    assert api.load(tmp_path / "m").model.weights.tolist() == api.load(PEERS / name).model.weights.tolist()


def test_wapitis_other_types(crftag, tmp_path):
    model, data = tmp_path / "m", tmp_path / "data"
    data.write_bytes(b"b\na\n")
    maxent = b"#mdl#0#2\n#rdr#0/0/1\n#qrk#2\n1:X,\n1:Y,\n#qrk#2\n2:ua,\n2:ub,\n0=1.5e+00\n3=0x1p+1\n"
    model.write_bytes(maxent)
    out = crftag("wapiti", "label", "-s", "-m", model, data).ok()
    assert out == "# 0 2.000000\nb\tY\tY/2.000000\n\n# 0 1.500000\na\tX\tX/1.500000\n\n"
    model.write_bytes(re.sub(b"^#mdl#0", b"#mdl#1", maxent))
    crftag("wapiti", "label", "-m", model, data).refused("MEMM")
