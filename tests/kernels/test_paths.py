"""The same work by the fast, plain and interpreted paths, and object code for macOS."""

import json
import marshal
import os
import sys

import llvmlite.binding as llvm
import numpy as np
import pytest

from crftag.kernels.jit import self_check
from crftag.kernels.jit.definition import Definition
from crftag.kernels.text import marshalled
from tests.conftest import INPUTS, needs_fast_path, spawn


def objective(folder, env):
    spawn("train", "-m", folder / "m", "--report", folder / "report", INPUTS / "clean.train", env=env).ok()
    return json.loads((folder / "report").read_bytes())["objective"]


@pytest.mark.parametrize("variable", ["NUMBA_DISABLE_JIT", "CRFTAG_PLAIN_NUMBA"])
def test_training_and_tagging_agree_with_the_usual_path(tmp_path, clean_labels, variable):
    usual = objective(tmp_path, os.environ)
    env = os.environ | {variable: "1"}
    assert objective(tmp_path, env) == pytest.approx(usual, rel=1e-4)
    assert spawn("tag", "-m", tmp_path / "m", INPUTS / "clean.test", env=env).ok() == clean_labels


def test_interpreted_ner_agrees_with_the_usual_path():
    text = "Jim bought 300 shares of Acme Corp. in Zürich. He left Paris in 2006.".encode()
    usual = spawn("ner", "--output", "conll", stdin=text).ok()
    assert "Jim" in usual and "PER" in usual
    assert spawn("ner", "--output", "conll", stdin=text, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}).ok() == usual


@needs_fast_path
def test_the_self_check_passes():
    assert self_check.passes()


def fill(array) -> None:
    for k in range(len(array)):
        array[k] = -np.inf


@needs_fast_path
@pytest.mark.skipif(sys.platform == "win32", reason="LLVM for Windows writes no other platform's object files")
def test_a_kernel_that_fills_an_array_compiles_for_macos():
    """There LLVM may turn the loop into a call of memset_pattern16."""
    from crftag.kernels.jit import compiler

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = llvm.get_default_triple().split("-")[0]
    machine = llvm.Target.from_triple(f"{processor}-apple-macosx11.0").create_target_machine(opt=3)
    (code,) = compiler.object_codes(Definition(fill), (np.zeros(3, np.float32),), [], "fill", [machine])
    assert code.startswith(b"\xcf\xfa\xed\xfe")  # Mach-O.


def test_this_python_marshals_as_the_kernel_expects():
    assert marshalled.is_readable()


def test_another_marshal_format_is_noticed(monkeypatch):
    dumps = marshal.dumps
    changes = [
        lambda tokens, _: dumps(tokens, 1),  # Floats as text.
        lambda tokens, version: b"\0" + dumps(tokens, version),
        lambda tokens, version: dumps(tokens, version)[::-1],
        lambda tokens, version: dumps(tokens, version).replace(b"\xfd\xff\xff\xff", b"\xff\xff\xff\xfd"),
    ]
    for changed in changes:
        monkeypatch.setattr(marshal, "dumps", changed)
        assert not marshalled.is_readable.__wrapped__()
