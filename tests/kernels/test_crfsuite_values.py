"""CRFsuite's `name:value` fields against Python's `float`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crftag.containers.strings import pack, unpack
from crftag.kernels.text.crfsuite_values import split_values

NUMBERS = ["2", "-1.5e3", "+.5", "5.", "1E-3", "0e999", "1" * 30, "0." + "3" * 30]


@pytest.mark.parametrize(
    ("field", "name", "value"),
    [
        ("a", "a", 1),
        ("a:", "a", 1),
        ("a\\:", "a:", 1),
        ("a\\\\:2", "a\\", 2),
        *((f"a:{text}", "a", float(text)) for text in NUMBERS),
        *((f"a:{text}", "a", np.nan) for text in ["b", "-", ".", "e3", "1e", "1e+", "1x", ":"]),
    ],
)
def test_a_field_is_split_at_its_colon(field, name, value):
    packed = pack([field])
    fields = packed._replace(data=packed.data.copy(), ends=packed.ends.copy())
    names = fields._replace(ends=np.empty(1, np.uint32))
    values = np.empty(1, np.float32)
    split_values(fields, names.ends, values)
    assert unpack(names) == [name]
    assert_allclose(values, [value], rtol=1e-6)
