"""A damaged file of CRFsuite's, CRF++'s or Wapiti's is refused in one line, or is safe to use."""

import random

import numpy as np
import pytest

from crftag.base.errors import CrftagError
from crftag.store import crfsuite
from crftag.store.files import decode_model
from crftag.tagger import Tagger, train
from tests.conftest import FIXTURES

pytestmark = pytest.mark.bounds_checked

FILES = [
    "crfsuite",
    "crfpp-bigram-macros/model.crfpp",
    "crfpp-bigram-macros/model.crfpp.txt",
    "wapiti-regex-fold/model.wapiti",
    "wapiti-raw/model.wapiti",
]


def whole(name):
    if name != "crfsuite":
        return (FIXTURES / "peers" / name).read_bytes()
    model = train([[["a", "é"], ["b"]]], [["X", "Y"]], end_weights=False, well_formed=False).model
    return b"".join(crfsuite.encode(model))


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_is_refused(name):
    data = whole(name)
    for size in [*range(60), *random.Random(0).sample(range(len(data)), 100), *range(len(data) - 30, len(data))]:
        with pytest.raises(CrftagError) as refusal:
            decode_model(data[:size])
        assert "\n" not in str(refusal.value)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_damage_is_refused_or_harmless(name):
    rng = random.Random(0)
    data = whole(name)
    n_refused = n_used = 0
    for _ in range(300):
        damaged = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(rng.choice([60, 400, len(data)]))
            replacement = rng.choice([b"", b"\0", b"\n", b"9", b"-", b"%", b"\xff\xff\xff\x7f", rng.randbytes(1)])
            damaged[at : at + rng.choice([len(replacement), 1])] = replacement
        try:
            tagger = Tagger(decode_model(bytes(damaged)))
            marginals = tagger.marginals([["a", "P", "n1"], ["b", "*c=Q", "n2"]])
        except CrftagError as error:
            assert "\n" not in str(error)
            n_refused += 1
        else:
            assert np.allclose([sum(row.values()) for row in marginals], 1, atol=1e-3)
            n_used += 1
    assert n_refused > 50 and n_used > 3
