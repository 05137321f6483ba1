"""crftag's model file: round trips, and refusal of damaged and impossible ones."""

import json
import struct

import numpy as np
import pytest

from crftag.base.errors import ModelError
from crftag.store import native
from tests import naive
from tests.conftest import FIXTURES, INPUTS
from tests.store.model_bytes import encoded, sealed


def rewritten(data, change):
    """A file with a right checksum, after `change(header, arrays)`."""
    size = struct.unpack_from("<I", data, 12)[0]
    header = json.loads(data[16 : 16 + size])
    arrays = {name: array.copy() for name, array in native._arrays(data, 16 + size, header["arrays"]).items()}
    change(header, arrays)
    header["arrays"] = [[name, array.dtype.str, len(array)] for name, array in arrays.items()]
    text = json.dumps(header).encode()
    pieces = [data[:12] + struct.pack("<I", len(text)), text, *(array.tobytes() for array in arrays.values())]
    return sealed(b"".join(piece + bytes(-len(piece) % 8) for piece in pieces))


@pytest.mark.parametrize("orders", naive.SHAPES)
def test_round_trip(orders):
    model = naive.random_model(np.random.default_rng(0), orders, restricted=True)
    loaded = native.decode(encoded(model))
    assert vars(naive.Twin(loaded)) | {"topology": 0} == vars(naive.Twin(model)) | {"topology": 0}
    assert (loaded.topology.allowed == model.topology.allowed).all()
    assert encoded(loaded) == encoded(model)


def test_every_truncation_and_every_changed_byte_is_refused():
    data = encoded(naive.random_model(np.random.default_rng(0), None))
    for k in range(len(data)):
        for damaged in (data[:k], data[:k] + bytes([data[k] ^ 1 << k % 8]) + data[k + 1 :], data + bytes(k + 1)):
            with pytest.raises(ModelError):
                native.decode(damaged)


@pytest.mark.parametrize(
    "change",
    [
        lambda h, a: a["sets"].fill(7),
        lambda h, a: a["sets"].fill(0),
        lambda h, a: a["weight_counts"].fill(3),
        lambda h, a: a["feature_lengths"].fill(9),
        lambda h, a: a["feature_text"].fill(65),
        lambda h, a: a["feature_text"].put(0, 255),
        lambda h, a: a["weights"].put(0, np.nan),
        lambda h, a: a.update(weights=a["weights"][1:]),
        lambda h, a: a.update(sets=a["sets"].astype(np.int8)),
        lambda h, a: a.update(conjunctions=np.array([1, 0, 99], np.uint8)),
        lambda h, a: a.pop("connected"),
        lambda h, a: h.update(labels=["O", "O", "A"]),
        lambda h, a: h.update(labels=[]),
        lambda h, a: h.update(orders=[10**9], start_label=0),
        lambda h, a: h.update(start_label=3),
        lambda h, a: h.update(recipe={"format": "other"}),
        lambda h, a: h.update(origin=[]),
    ],
)
def test_impossible_contents_are_refused_despite_a_right_checksum(change):
    data = encoded(naive.random_model(np.random.default_rng(0), None))
    assert native.decode(rewritten(data, lambda *_: None)).labels == ("O", "A", "B")
    with pytest.raises(ModelError, match="invalid"):
        native.decode(rewritten(data, change))


def test_a_newer_version_says_so(crftag, clean_model, tmp_path):
    data = clean_model.read_bytes()
    for newer in (sealed(data[:8] + b"\3" + data[9:-4]), data[:8] + b"\3" + data[9:]):
        (tmp_path / "m").write_bytes(newer)
        assert crftag("tag", "-m", tmp_path / "m", INPUTS / "clean.test").refused("version 3", "upgrade")


@pytest.mark.parametrize("name", ["plain", "recipe"])
def test_format_version_1_still_opens(crftag, name):
    folder = FIXTURES / "version-1"
    printed = crftag("tag", "-m", folder / f"{name}.crf", "--confidence", folder / f"{name}.test").ok().split()
    expected = (folder / f"{name}.expected").read_text("utf-8").split()
    assert printed[::2] == expected[::2]
    np.testing.assert_allclose(np.array(printed[1::2], float), np.array(expected[1::2], float), atol=1e-4)
