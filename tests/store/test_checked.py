"""The table of model files, and the checked way from another tool's weights to a `Model`."""

import subprocess
import sys

import numpy as np
import pytest

from crftag import Tagger
from crftag.base.errors import InputError
from crftag.base.model_files import WRITERS, check_not_model
from crftag.features.recipe import Recipe
from crftag.store import native
from crftag.store.checked import Impossible, checked_features, checked_topology, model_from_weights
from crftag.store.files import load_model, load_with_format, save_model
from tests.conftest import FIXTURES


def built(**changes):
    """Feature a favours the label X, and b favours Y."""
    topology = checked_topology(["X", "Y"], [0])
    parts = {
        "owners": np.array([1, 0, 1]),
        "sets": np.array([1, 0, 0]),
        "values": np.array([2.0, 3.0, -1.0]),
        "biases": np.zeros(topology.n_sets),
        "final": np.zeros(2),
    }
    features = checked_features(np.frombuffer(b"ab", np.uint8), np.array([1, 1]))
    return model_from_weights(topology, features, **parts | changes, recipe=Recipe(), read_from="toy")


def test_weights_in_any_order_make_a_model_that_tags_and_saves():
    model = native.decode(b"".join(native.encode(built())))
    assert model.feature_weights.tolist() == [3, -1, 2]
    assert Tagger(model).tag([["a"], ["b"]]) == ["X", "Y"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("owners", [1, 0, 2]),
        ("owners", [1, -1, 1]),
        ("owners", [1.0, 0.0, 1.0]),
        ("sets", [1, 0, 1]),
        ("sets", [1, 0, 2]),
        ("sets", [1, 0, -1]),
        ("values", [1.0, 1.0]),
        ("values", [1, 1, np.nan]),
        ("values", [1, 1, 1e300]),
        ("biases", [0.0]),
        ("final", [0, -np.inf]),
    ],
)
def test_impossible_weights_are_refused(name, values):
    with pytest.raises(Impossible):
        built(**{name: np.array(values)})


@pytest.mark.parametrize("format", WRITERS)
def test_every_kind_is_recognised_as_itself_and_is_not_data(tmp_path, format):
    save_model(
        load_model(FIXTURES / "peers/wapiti-defaults/model.wapiti") if format == "wapiti" else built(),
        tmp_path / "m",
        format,
    )
    assert load_with_format(tmp_path / "m")[1] == format
    raw = (tmp_path / "m").read_bytes()
    for start in raw, raw.decode("latin-1").encode():
        with pytest.raises(InputError, match="is a model"):
            check_not_model(start, "m")


def test_only_the_reader_that_is_needed_is_imported(clean_model):
    code = "import sys; from crftag.store.files import load_model; load_model(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, clean_model], text=True).split()
    assert "crftag.store.native" in modules
    assert not [name for name in modules if name.startswith(("crftag.store.mallet", "crftag.java"))]
