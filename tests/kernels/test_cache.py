"""The object code cache: cold, warm, damaged, unwritable and filled by several processes at once."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from crftag.kernels.jit import lowering  # noqa: F401  (lowering teaches Numba the vector operations)
from crftag.kernels.text import scan

PROGRAM = """
import sys
import numpy as np
from crftag.cli.console import announce_compiling
from crftag.kernels.crf.scores import count_uses
announce_compiling()
uses = np.zeros(3, np.int32)
count_uses(np.array([2, 0, int(sys.argv[1])], np.int32), uses)
print(*uses, "numba" in sys.modules)
"""


def start(folder, feature=2, **settings):
    env = os.environ | {"CRFTAG_CACHE_DIR": str(folder)} | settings
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PROGRAM, str(feature)], env=env, **pipes)


def test_cold_together_then_warm_then_damaged(tmp_path):
    outputs = [process.communicate() for process in [start(tmp_path) for _ in range(3)]]
    assert all(out.startswith("1 0 2") for out, _ in outputs) and any("happens once" in err for _, err in outputs)
    assert start(tmp_path).communicate() == ("1 0 2 False\n", "")
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for damaged in (b"", whole[:200] + bytes(50) + whole[250:-1]):
        path.write_bytes(damaged)
        assert start(tmp_path).communicate()[0] == "1 0 2 True\n"
        assert start(tmp_path).communicate()[0] == "1 0 2 False\n"


def test_an_unwritable_cache_still_works(tmp_path):
    (tmp_path / "file").touch()
    out, err = start(tmp_path / "file" / "cache").communicate()
    assert out == "1 0 2 True\n" and "CRFTAG_CACHE_DIR" in err


def test_bounds_checks_and_the_cpu_are_part_of_the_key(tmp_path):
    start(tmp_path, NUMBA_BOUNDSCHECK="0").communicate()
    assert "IndexError" in start(tmp_path, 3, NUMBA_BOUNDSCHECK="1").communicate()[1]
    assert start(tmp_path, NUMBA_BOUNDSCHECK="0", NUMBA_CPU_NAME="generic").communicate()[0] == "1 0 2 True\n"


def test_a_kernel_is_an_ordinary_function_too():
    data = np.frombuffer(b"a\r\nb\rc\n" + bytes(128), np.uint8)
    assert scan.count_lines(data, 7) == numba.njit(scan.count_lines.function)(data, 7) == 3
    assert scan.count_below.function(data, 7, 11) == scan.count_below(data, 7, 11)
    with pytest.raises(TypeError, match="contiguous"):
        scan.count_lines(data[::2], 7)
