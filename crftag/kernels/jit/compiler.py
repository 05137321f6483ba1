"""Compile a kernel into object code that stands alone. Imported only when the cache has none.

This is the one module that uses Numba's private parts: its compiler, its code libraries and its calling convention.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from graphlib import TopologicalSorter
from itertools import count
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Flags, compile_extra
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import intrinsic

from crftag.kernels.jit import lowering, toolchain
from crftag.kernels.jit.definition import Arguments, Definition

_NO_RUNTIME = {"nopython": True, "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_WORD = ir.IntType(64)
_DATA_FIELD, _SHAPE_FIELD = 0, 2  # Words of NumPy's C struct, after the header of a Python object.

C_LIBRARY = {*toolchain.C_MATHS, "memset_pattern16"}
"""The functions that object code may call. On macOS, LLVM fills arrays with the last."""

_FLUSH_DENORMALS = 0x8040
"""The flush-to-zero and denormals-are-zero bits of x86's MXCSR. Arithmetic on denormals is many times slower."""


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM code, only ever linked into others. Optimising and emitting each would triple the work."""

    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.callees: list[Any] = []

    def add_linking_library(self, library: Any) -> None:
        """Only note it, for `_linked`. Numba would copy its code into every caller, at every depth."""
        self.callees.append(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _compiled(function: Callable[..., Any], inlined: bool, kinds: tuple[Any, ...]) -> Any:
    target = cpu_target.target_context
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, lowering.OPTIONS | _NO_RUNTIME | {"forceinline": inlined})
    flags.no_compile = True
    library = _Unfinished(target.codegen(), function.__name__)
    compiled = compile_extra(cpu_target.typing_context, target, function, kinds, None, flags, {}, library)
    target.insert_user_function(function, compiled.fndesc, [library])
    return compiled


def _widened(kind: Any) -> Any:
    """A callee is compiled once for all ints but uint64, not for each constant and width."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.Integer) and kind != types.uint64:
        return types.int64
    return kind


@cache
def _allow_calls_to(kernel: Definition) -> None:
    """Give a kernel the type by which Numba knows it where another one calls it."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(kernel.function)

        def generic(self, args: Any, _: Any) -> Any:
            return _compiled(kernel.function, kernel.inlined, tuple(map(_widened, args))).signature

    kernel._numba_type_ = types.Function(Template)  # type: ignore[attr-defined]


def _unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """Rebuild one argument from the words of `flatten`. An array's word is the address of its Python object."""
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_unpack(context, builder, item, words) for item in kind])
    word = next(words)
    if not isinstance(kind, types.Array):
        return builder.bitcast(word, context.get_value_type(kind))
    fields = builder.add(word, _WORD(object.__basicsize__))
    dimensions = _word_at(builder, fields, _SHAPE_FIELD)
    shape = [_word_at(builder, dimensions, axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(_word_at(builder, fields, _DATA_FIELD), array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _word_at(builder: Any, address: Any, index: int) -> Any:
    return builder.load(builder.inttoptr(builder.add(address, _WORD(8 * index)), _WORD.as_pointer()))


def _float_control(builder: Any, action: str, slot: Any) -> None:
    """Store ("st") x86's floating-point control register in `slot`, or load ("ld") it from there."""
    if toolchain.IS_X86_64:
        lowering.call(builder, f"llvm.x86.sse.{action}mxcsr", ir.VoidType(), builder.bitcast(slot, cgutils.voidptr_t))


def _entry(kernel: Definition, kind: Any) -> Any:
    """A function of one address that unpacks the arguments and calls the kernel, with denormals flushed to zero."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        words = (_word_at(builder, arguments[0], index) for index in count())
        values = [_unpack(context, builder, item, words) for item in kind]
        compiled = _compiled(kernel.function, kernel.inlined, tuple(kind))
        signature = compiled.signature
        context.add_linking_libs([compiled.library])
        saved = cgutils.alloca_once_value(builder, cgutils.int32_t(0))
        flushing = cgutils.alloca_once_value(builder, cgutils.int32_t(0))
        _float_control(builder, "st", saved)
        builder.store(builder.or_(builder.load(saved), cgutils.int32_t(_FLUSH_DENORMALS)), flushing)
        _float_control(builder, "ld", flushing)
        status, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, values)
        _float_control(builder, "ld", saved)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        if kernel.result_type is None:
            return ir.DoubleType()(0)
        return context.cast(builder, result, signature.return_type, types.float64)

    run = intrinsic(lambda _, address: (types.float64(address), generate))
    return _compiled(lambda address: run(address), False, (types.int64,))


def _linked(entry: _Unfinished) -> Any:
    """A module with a function and all that it calls."""
    callees: dict[Any, list[Any]] = {}
    unseen = [entry]
    while unseen:
        library = unseen.pop()
        if library not in callees:
            callees[library] = library.callees if isinstance(library, _Unfinished) else []
            unseen += callees[library]
    module = llvm.parse_assembly(entry.get_llvm_str())
    # Callers come first, as LLVM leaves out a function that nothing calls yet.
    _, *libraries = reversed(list(TopologicalSorter(callees).static_order()))
    for library in libraries:
        module.link_in(library._get_module_for_linking(), preserve=True)
    return module


def _optimise(module: Any, symbol: str, machine: Any) -> None:
    """Optimise a whole module for `machine`, as a program that is entered only at `symbol`."""
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name != symbol and not value.name.startswith("llvm."):
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    tuning.loop_unrolling = False  # Most loops are a few vectors long.
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)


def object_codes(
    kernel: Definition, arguments: Arguments, callees: Iterable[Definition], symbol: str, machines: Sequence[Any]
) -> list[bytes]:
    """For each machine, object code with one public function, `status symbol(double *result, void **exception, words)`.

    Choosing instructions is a tenth of the work. The rest is done once, with the first machine in mind.
    """
    for callee in list(callees):
        _allow_calls_to(callee)
    with global_compiler_lock:
        entry = _entry(kernel, types.Tuple([lowering.type_of(argument) for argument in arguments]))
        entry.library.finalize()
        module = _linked(entry.library)
    module.get_function(entry.fndesc.mangled_name).name = symbol
    _optimise(module, symbol, machines[0])
    needed = {value.name for value in [*module.functions, *module.global_variables] if value.is_declaration}
    if foreign := {name for name in needed - C_LIBRARY if not name.startswith("llvm.")}:
        raise TypeError(f"kernel {kernel.function.__name__} needs Numba's runtime for {sorted(foreign)}")
    return [bytes(machine.emit_object(module.clone())) for machine in machines]  # Emitting changes a module.
