"""The kernel cache and the choice of path: cold, warm, damaged, unwritable, stale, and filled by several at once."""

import os
import subprocess
import sys
import time
from collections import namedtuple

import numpy as np
import pytest

from crftag.kernels.jit import cache, standalone, toolchain
from crftag.kernels.text import scan
from crftag.parallel.workers import usable_cores
from tests.conftest import ROOT, needs_fast_path
from tests.kernels.sources import copy_with_warm_up

# `count_lines` is a kernel that calls another, `_equal`, and so `simd`.
PROGRAM = """
import sys
import numpy as np
from crftag.cli.console import announce_compiling
from crftag.kernels.text.scan import count_lines
{prelude}
announce_compiling()
lines = count_lines(np.frombuffer(b"a\\nb\\n" + bytes(128), np.uint8), {size})
paths = [name for name in ("compiler", "plain") if f"crftag.kernels.jit.{{name}}" in sys.modules]
print(lines, *paths or ["numba" in sys.modules])
"""
COMPILED = "2 compiler\n"
LOADED_WITHOUT_NUMBA = "2 False\n"
PLAIN = "2 plain\n"
UNKNOWN_NUMBA = "from crftag.kernels.jit import toolchain; toolchain.numba_version = lambda: '9.0.0'"

needs_cores = pytest.mark.skipif(usable_cores() == 1, reason="one core compiles each kernel when it is called")


def start(folder, prelude="", size=4, source=ROOT, **settings):
    usual = {"CRFTAG_PLAIN_NUMBA": "0", "NUMBA_DISABLE_JIT": "0", "CRFTAG_COMPILE_ON_DEMAND": "1"}
    env = os.environ | usual | {"CRFTAG_CACHE_DIR": str(folder)} | settings
    command = [sys.executable, "-c", PROGRAM.format(prelude=prelude, size=size)]
    return subprocess.Popen(command, cwd=source, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(*arguments, **settings):
    return start(*arguments, **settings).communicate()


@pytest.fixture
def source(tmp_path):
    return copy_with_warm_up(tmp_path / "copy")


@needs_fast_path
def test_cold_together_then_warm_then_damaged(tmp_path):
    outputs = [process.communicate() for process in [start(tmp_path) for _ in range(3)]]
    assert {out for out, _ in outputs} <= {COMPILED, LOADED_WITHOUT_NUMBA}
    assert any("happens once" in err for _, err in outputs)
    assert run(tmp_path) == (LOADED_WITHOUT_NUMBA, "")
    (path,) = tmp_path.glob("count_lines*")
    whole = path.read_bytes()
    for damaged in (b"", whole[:200] + bytes(50) + whole[250:-1]):
        path.write_bytes(damaged)
        assert run(tmp_path)[0] == COMPILED
        assert run(tmp_path)[0] == LOADED_WITHOUT_NUMBA


@pytest.mark.parametrize("plain", "01")
def test_an_unwritable_cache_still_works(tmp_path, plain):
    (tmp_path / "file").touch()
    out, err = run(tmp_path / "file" / "cache", CRFTAG_PLAIN_NUMBA=plain)
    assert out.startswith("2 ")
    assert "CRFTAG_CACHE_DIR" in err


@needs_fast_path
def test_bounds_checks_and_the_cpu_are_part_of_the_key(tmp_path):
    run(tmp_path, NUMBA_BOUNDSCHECK="0")
    assert "IndexError" in run(tmp_path, size=129, NUMBA_BOUNDSCHECK="1")[1]
    assert (
        run(tmp_path, NUMBA_BOUNDSCHECK="0", NUMBA_CPU_NAME="x86-64" if toolchain.IS_X86_64 else "cortex-a53")[0]
        == COMPILED
    )


@pytest.mark.parametrize("plain", "01")
def test_editing_what_a_kernel_calls_in_another_file_takes_effect(tmp_path, source, plain):
    settings = {"source": source, "CRFTAG_PLAIN_NUMBA": plain}
    assert run(tmp_path / "cache", **settings)[0].startswith("2 ")
    lowering = source / "crftag" / "kernels" / "jit" / "lowering.py"
    lowering.write_bytes(lowering.read_bytes().replace(b"builder.ctpop(site.values[0])", b"_WORD(21)"))
    assert run(tmp_path / "cache", **settings)[0].startswith("21 ")


def test_the_key_follows_every_module_but_not_line_ends(source):
    kernels = source / "crftag" / "kernels"
    digests = [cache.source_digest(kernels)]
    for path in kernels.rglob("*.py"):
        path.write_bytes(b"\r\n".join(path.read_bytes().splitlines()) + b"\r\n")
    assert cache.source_digest(kernels) == digests[0]
    for path in kernels.rglob("*.py"):
        path.write_bytes(path.read_bytes() + b"#")
        digests.append(cache.source_digest(kernels))
    assert len(set(digests)) == len(digests) > 20


def test_only_our_own_long_unused_entries_are_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("CRFTAG_CACHE_DIR", str(tmp_path))
    unused, used, recent, plain = (f"kernel_{digit * 24}" for digit in "0123")
    for name in (unused, used):
        cache.write_object(name, "cpu", b"code")
    (tmp_path / f"{plain}.numba" / "inner").mkdir(parents=True)
    (tmp_path / "users_own.o").touch()
    long_ago = time.time() - 2 * cache.UNUSED_SECONDS
    for path in tmp_path.iterdir():
        os.utime(path, (long_ago, long_ago))
    cache.write_object(recent, "cpu", b"code")
    assert cache.read_object(used, "cpu") == b"code"
    cache.prepare_to_compile()
    assert {path.name.partition(".")[0] for path in tmp_path.iterdir()} == {used, recent, "users_own"}


@pytest.mark.parametrize(
    ("version", "checked"), [("0.62.1", True), ("0.68.1", True), ("0.68.0rc1", False), ("0.680.0", False), ("9", False)]
)
def test_only_releases_of_a_checked_series_are_trusted(monkeypatch, version, checked):
    monkeypatch.setattr(toolchain, "numba_version", lambda: version)
    assert standalone.numba_is_checked() == checked


def test_an_unknown_numba_takes_the_plain_path_which_caches(tmp_path):
    out, err = run(tmp_path, UNKNOWN_NUMBA)
    assert out == PLAIN
    assert "happens once" in err
    out, err = run(tmp_path, UNKNOWN_NUMBA, NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in out and "data saved" not in out and out.endswith(PLAIN)
    assert err == ""


@needs_fast_path
@pytest.mark.parametrize("change", ["del compiler.compile_extra", "compiler._SHAPE_FIELD = 3"], ids=["fails", "errs"])
def test_a_failed_self_check_takes_the_plain_path(tmp_path, change):
    assert run(tmp_path, f"from crftag.kernels.jit import compiler; {change}")[0] == "2 compiler plain\n"
    assert not list(tmp_path.glob("count_lines*.o"))


@needs_fast_path
@needs_cores
def test_the_first_miss_has_other_processes_compile_the_everyday_kernels(tmp_path, source):
    out, err = run(tmp_path / "cache", source=source, CRFTAG_COMPILE_ON_DEMAND="0")
    assert out == LOADED_WITHOUT_NUMBA
    assert err.count("happens once") == 1
    assert len(list(tmp_path.glob("cache/count_below*.o"))) == 1


@needs_fast_path
@needs_cores
def test_a_failed_warm_up_does_not_stop_the_run_and_is_not_tried_again(tmp_path):
    tried = tmp_path / "tried"
    source = copy_with_warm_up(tmp_path / "copy", f"open({str(tried)!r}, 'wb').close(); 1 / 0")
    assert run(tmp_path / "cache", source=source, CRFTAG_COMPILE_ON_DEMAND="0")[0] == COMPILED
    tried.unlink()
    next(tmp_path.glob("cache/count_lines*")).unlink()
    assert run(tmp_path / "cache", source=source, CRFTAG_COMPILE_ON_DEMAND="0")[0] == COMPILED
    assert not tried.exists()


@needs_fast_path
def test_a_prepared_cache_serves_every_level_and_an_unknown_numba(tmp_path, source):
    env = os.environ | {"CRFTAG_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-m", "crftag", "compile"], cwd=source, env=env, check=True)
    levels = {path.name.split(".")[1] for path in tmp_path.glob("cache/count_lines*.o")}
    assert levels == set(toolchain.LEVELS)
    for cpu in ("", min(levels)):
        assert run(tmp_path / "cache", UNKNOWN_NUMBA, source=source, NUMBA_CPU_NAME=cpu) == (LOADED_WITHOUT_NUMBA, "")


@needs_fast_path
def test_compile_refuses_a_cache_that_it_cannot_write(crftag, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CRFTAG_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert crftag("compile").refused("CRFTAG_CACHE_DIR")


def test_the_order_of_a_tuples_fields_is_part_of_the_key():
    kinds = [namedtuple("Pair", fields) for fields in ("a b", "b a")]
    assert len({cache.entry_name(scan.count_lines, (kind, "q", "q")) for kind in kinds}) == 2


def test_a_strided_array_is_refused():
    with pytest.raises(TypeError, match="contiguous"):
        scan.count_lines(np.zeros(256, np.uint8)[::2], 7)
