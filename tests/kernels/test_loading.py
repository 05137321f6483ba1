"""Choosing the CPU level, and loading object code without LLVM."""

import ctypes
import sys

import llvmlite.binding as llvm
import pytest

from crftag.kernels.jit import elf, standalone, toolchain

x86_only = pytest.mark.skipif(not toolchain.IS_X86_64, reason="only x86-64 has levels")
elf_only = pytest.mark.skipif(sys.platform != "linux" or not toolchain.IS_X86_64, reason="LLVM loads the code here")

V2 = "cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2"
V3 = f"{V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
V4 = f"{V3} avx512f avx512bw avx512cd avx512dq avx512vl"

# A call of the C library, and a constant in another section.
EXP_PLUS_HALF = """
declare double @exp(double)
define double @NAME(double %x) nounwind {
  %power = call double @exp(double %x)
  %sum = fadd double %power, 0.5
  ret double %sum
}"""
SWAP = """
@kept = internal global double 7.0
define double @NAME(double %x) nounwind {
  %old = load double, ptr @kept
  store double %x, ptr @kept
  ret double %old
}"""


def emitted(text, name):
    machine = toolchain.target_machine(toolchain.cpu())
    return bytes(machine.emit_object(llvm.parse_assembly(text.replace("NAME", name))))


def call(address, x):
    return ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(address)(x)


@x86_only
@pytest.mark.parametrize(
    ("features", "level"),
    [
        ("", "x86-64"),
        (V2, "x86-64-v2"),
        (f"{V2} avx f16c", "x86-64-v2"),
        (V3, "x86-64-v3"),
        (f"{V3} avx512f avx512cd", "x86-64-v3"),
        (V4, "x86-64-v4"),
        (V4.replace("movbe", ""), "x86-64-v2"),
    ],
)
def test_a_level_needs_every_feature_of_its_own_and_of_those_below(monkeypatch, features, level):
    monkeypatch.delenv("NUMBA_CPU_NAME", raising=False)
    monkeypatch.setattr(toolchain, "_levels_by_numpy", lambda: None)
    monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: dict.fromkeys(features.split(), True))
    assert toolchain.cpu.__wrapped__() == level


@x86_only
def test_numpy_and_llvm_agree_on_this_cpu():
    assert toolchain._levels_by_numpy() in (None, toolchain._levels_by_llvm())


@elf_only
def test_constants_and_the_c_library_are_linked():
    assert call(elf.load(emitted(EXP_PLUS_HALF, "exp_plus_half"), "exp_plus_half"), 0) == 1.5


@elf_only
def test_what_the_loader_cannot_do_is_left_to_llvm():
    assert elf.load(emitted(EXP_PLUS_HALF.replace("@exp", "@in_no_library"), "unknown"), "unknown") is None
    code = emitted(SWAP, "swap")
    assert elf.load(code, "swap") is None
    address = standalone.link(code, "swap")
    assert [call(address, 1), call(address, 2)] == [7, 1]
