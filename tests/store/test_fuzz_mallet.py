"""Damaged, foreign and hostile Java streams."""

import random
import struct
import tracemalloc
import warnings

import numpy as np
import pytest

from crftag.base.errors import CrftagError, ModelError
from crftag.containers.corpus import NO_VALUES
from crftag.crf.decoder import Decoder
from crftag.java import stream as java
from crftag.java.reader import DEPTH, read_stream
from crftag.java.stream import JavaClass
from crftag.java.writer import Writer
from crftag.kernels.crf.scores import Tokens
from crftag.store import native
from crftag.store.mallet import classes
from crftag.store.mallet import reader as mallet_reader
from tests.conftest import FIXTURES

pytestmark = pytest.mark.bounds_checked

CASES = FIXTURES / "mallet"
TEST = CASES / "defaults" / "test.txt"


def model_bytes(case):
    return (CASES / case / "model.mallet").read_bytes()


def test_every_truncation_is_refused():
    data = model_bytes("orders-0")
    for size in [*range(4, len(data), 13), len(data) - 1]:
        with pytest.raises(ModelError, match="cut short"):
            mallet_reader.decode(data[:size])


@pytest.mark.parametrize("case", ["orders-0", "forbidden", "orders-1-2", "weights-dense"])
def test_damage_is_refused_or_leaves_a_valid_model(case):
    rng, refused = random.Random(case), 0
    for _ in range(250):
        data = bytearray(model_bytes(case))
        at = rng.randrange(4, len(data) // rng.choice([1, 2]))
        data[at : at + rng.choice([0, 1, 1, 1, 1, 4])] = rng.choice(
            [rng.randbytes(1), bytes([data[at] ^ 1]), bytes([rng.randrange(0x70, 0x7F)]), b"\x7f\xff\xff\xff", b""]
        )
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "this Mallet model")
                model = mallet_reader.decode(bytes(data))
        except CrftagError as error:
            assert "\n" not in str(error)
            refused += 1
            continue
        checked = native.decode(b"".join(native.encode(model)))
        n = len(checked.features)
        tokens = Tokens(np.arange(n, dtype=np.int32), NO_VALUES, np.array([0, 1, n]), np.array([0, 2]))
        assert np.isfinite(Decoder(checked).lattices(tokens).best().scores).all()
    assert 100 < refused < 250


def nested(depth):
    writer = Writer()
    for _ in range(depth):
        writer.begin(classes.CRF._replace(base=None))
    return writer.data + bytes([java.END]) * depth


def inside_a_crf(write):
    writer = Writer()
    writer.begin(classes.CRF)
    write(writer)
    return writer.data + bytes(100)


def test_nesting_is_not_bound_by_pythons_stack():
    record, depth = read_stream(bytes(nested(5000)), classes.omits_fields), 1
    while inner := record.parts[classes.CRF.name]:
        record, depth = inner[0], depth + 1
    assert depth == 5000


HOSTILE = {
    "deep": nested(DEPTH + 1),
    "doubles": inside_a_crf(lambda writer: writer.array(classes.DOUBLES, 2**31 - 1)),
    "objects": inside_a_crf(lambda writer: writer.array(classes.STRINGS, -1)),
    "string": inside_a_crf(lambda writer: writer.fields("BQ", java.LONG_STRING, 2**63)),
    "block": inside_a_crf(lambda writer: writer.fields("BI", java.LONG_BLOCK, 2**31)),
    "reference": inside_a_crf(lambda writer: writer.fields("BI", java.REFERENCE, 5)),
    "own base": java.MAGIC + b"sr\0\x11cc.mallet.fst.CRF" + struct.pack(">QBH", 1, 3, 0) + b"xq\0~\0\0",
    "endless bases": java.MAGIC + b"s" + (b"r\0\x11cc.mallet.fst.CRF" + struct.pack(">QBH", 1, 3, 0) + b"x") * 5000,
    "a string": java.MAGIC + b"t\0\2hi",
    "nothing": java.MAGIC,
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_streams_are_refused_in_little_memory(crftag, tmp_path, name):
    (tmp_path / "m").write_bytes(HOSTILE[name])
    tracemalloc.start()
    result = crftag("tag", "-m", tmp_path / "m", TEST)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.refused("damaged")
    assert peak < 64 << 20


def test_a_foreign_stream_is_named(crftag, tmp_path):
    writer = Writer()
    writer.begin(JavaClass("cc.mallet.types.InstanceList"))
    (tmp_path / "m").write_bytes(writer.data)
    assert crftag("tag", "-m", tmp_path / "m", TEST).refused("InstanceList", "not a Mallet CRF")
