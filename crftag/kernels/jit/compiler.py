"""Compile a kernel with Numba into object code that stands alone. Imported only when the cache has none."""

import platform
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import intrinsic

from crftag.kernels.jit import lowering
from crftag.kernels.jit.cache import target_machine

# No fastmath: forbidden transitions score -inf, and sums must not depend on how the compiler orders them.
OPTIONS = {
    "nopython": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

_WORD = ir.IntType(64)
_C_LIBRARY = {"exp", "expf", "log", "logf", "log2", "log10", "log1p", "pow", "powf", "sqrt", "sqrtf"}
_FLUSH_DENORMALS = 0x8040


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM code, only ever linked into others. Optimising and emitting each would triple the work."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _compiled(function: Callable[..., Any], inlined: bool, kinds: tuple[Any, ...]) -> Any:
    typing, target, flags = cpu_target.typing_context, cpu_target.target_context, Flags()
    cpu_target.options.parse_as_flags(flags, OPTIONS | {"forceinline": inlined})
    flags.no_compile = True
    library = _Unfinished(target.codegen(), function.__name__)
    compiled = compile_extra(typing, target, function, kinds, None, flags, {}, library)
    target.insert_user_function(function, compiled.fndesc, [library])
    return compiled


@cache
def callee(function: Callable[..., Any], inlined: bool) -> Any:
    """The Numba type of a kernel. It is compiled once for all ints, not for each constant and width."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, args: Any, _: Any) -> Any:
            plain = [types.unliteral(argument) for argument in args]
            kinds = tuple(types.int64 if isinstance(t, types.Integer) and t != types.uint64 else t for t in plain)
            return _compiled(function, inlined, kinds).signature

    return types.Function(Template)


def _type_of(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return types.Array(numba.from_dtype(argument.dtype), argument.ndim, "C")
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in argument], type(argument))
    return types.float64 if isinstance(argument, (float, np.floating)) else types.int64


def _unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """Rebuild one argument from the words that `jit.Kernel` packed. An array's word is its PyArrayObject."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_unpack(context, builder, item, words) for item in kind])
    word = next(words)
    if not isinstance(kind, types.Array):
        return builder.bitcast(word, context.get_value_type(kind))
    fields = builder.add(word, _WORD(object.__basicsize__))  # data, nd, dimensions
    dimensions = _word_at(builder, fields, 2)
    shape = [_word_at(builder, dimensions, axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(_word_at(builder, fields, 0), array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _word_at(builder: Any, address: Any, index: int) -> Any:
    return builder.load(builder.inttoptr(builder.add(address, _WORD(8 * index)), _WORD.as_pointer()))


def _float_control(builder: Any, action: str, slot: Any) -> None:
    if platform.machine() in ("x86_64", "AMD64"):
        lowering.call(builder, f"llvm.x86.sse.{action}mxcsr", ir.VoidType(), builder.bitcast(slot, cgutils.voidptr_t))


def _entry(kernel: Any, kind: Any, has_result: bool) -> Any:
    """A function of one address that unpacks the arguments and calls the kernel, with denormals flushed to zero."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        words = (_word_at(builder, arguments[0], index) for index in count())
        values = [_unpack(context, builder, item, words) for item in kind]
        compiled = _compiled(kernel.function, kernel.inlined, tuple(kind))
        signature = compiled.signature
        context.add_linking_libs([compiled.library])
        saved, flushing = (cgutils.alloca_once_value(builder, cgutils.int32_t(0)) for _ in range(2))
        _float_control(builder, "st", saved)
        builder.store(builder.or_(builder.load(saved), cgutils.int32_t(_FLUSH_DENORMALS)), flushing)
        _float_control(builder, "ld", flushing)
        status, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, values)
        _float_control(builder, "ld", saved)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return context.cast(builder, result, signature.return_type, types.float64) if has_result else ir.DoubleType()(0)

    run = intrinsic(lambda _, address: (types.float64(address), generate))
    return _compiled(lambda address: run(address), False, (types.int64,))


def object_code(kernel: Any, arguments: tuple[Any, ...], has_result: bool, symbol: str) -> bytes:
    """Object code whose one public function, `symbol`, is `status(double *result, void **error, words)`."""
    with global_compiler_lock:
        entry = _entry(kernel, types.Tuple([_type_of(argument) for argument in arguments]), has_result)
        entry.library.finalize()
        module = llvm.parse_assembly(entry.library.get_llvm_str())
    module.get_function(entry.fndesc.mangled_name).name = symbol
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name != symbol and not value.name.startswith("llvm."):
            value.linkage = "internal"
    machine = target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.loop_unrolling = True, False  # Most loops are a few vectors long.
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    needed = {value.name for value in [*module.functions, *module.global_variables] if value.is_declaration}
    if foreign := {name for name in needed - _C_LIBRARY if not name.startswith("llvm.")}:
        raise TypeError(f"kernel {kernel.__name__} needs Numba's runtime for {sorted(foreign)}")
    return bytes(machine.emit_object(module))
