"""What both compiled paths tell Numba: the types of arguments, and LLVM instructions for the operations in `simd`.

It uses Numba's low-level extension interface, and is imported only to compile or by the plain path.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, register_model

from crftag.kernels import simd
from crftag.kernels.arrays import LANES

OPTIONS: dict[str, Any] = {"error_model": "numpy"}
"""No fastmath: forbidden transitions score -inf, and sums must not depend on how the compiler orders them."""

_FLOAT = ir.FloatType()
_BYTE = ir.IntType(8)
_HALF = ir.IntType(16)
_INT = ir.IntType(32)
_WORD = ir.IntType(64)
_NOTHING = _WORD(0)
_WIDEST_LANES = 16  # The floats in an AVX-512 register.
_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
_EXP_DEGREE = 6  # Within ln 2 / 2 of zero, the next term is about as small as float32's rounding.

_Emitter = Callable[..., Any]


def type_of(argument: Any) -> Any:
    """The Numba type of an argument from Python. Read-only arrays and narrow numbers get no types of their own."""
    if isinstance(argument, np.ndarray):
        return types.Array(numba.from_dtype(argument.dtype), argument.ndim, "C")
    if isinstance(argument, tuple):
        return types.BaseTuple.from_types([type_of(item) for item in argument], type(argument))
    return types.float64 if isinstance(argument, (float, np.floating)) else types.int64


class VectorType(types.Type):  # type: ignore[misc]
    """A row of LLVM vectors: LLVM takes a single vector apart lane by lane unless its size is a power of two."""

    def __init__(self, lanes: int) -> None:
        part = _WIDEST_LANES if lanes % _WIDEST_LANES == 0 else LANES
        self.llvm = ir.ArrayType(ir.VectorType(_FLOAT, part), lanes // part)
        super().__init__(f"float32x{lanes}")


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call an LLVM intrinsic."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INT, lanes)(None))


class _Site:
    """One call being lowered."""

    def __init__(self, context: Any, builder: Any, call_signature: Any, values: Any) -> None:
        self.context = context
        self.builder = builder
        self.kinds = call_signature.args  # The arguments' Numba types.
        self.values = values
        self.result = context.get_value_type(call_signature.return_type)  # An LLVM type.

    def scalar(self, position: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[position], self.kinds[position], kind)

    def parts(self, position: int) -> list[Any]:
        """An argument's LLVM vectors. A scalar is repeated to the result's size."""
        if isinstance(self.kinds[position], VectorType):
            return list(cgutils.unpack_tuple(self.builder, self.values[position]))
        count: int = self.result.count
        return [_splat(self.builder, self.scalar(position, types.float32), self.result.element.count)] * count

    def lanewise(self, emit: _Emitter) -> Any:
        arguments = zip(*map(self.parts, range(len(self.values))))
        return cgutils.pack_array(self.builder, [emit(self.builder, *parts) for parts in arguments])

    def addresses(self, vector: Any) -> list[Any]:
        """Where each part of a `vector` type sits, from `array[index]` on."""
        first = self.pointer(0, vector.element, vector.count * vector.element.count)
        return [self.builder.gep(first, [_WORD(part)]) for part in range(vector.count)]

    def pointer(self, position: int, kind: Any, items: int, skip: Any = _NOTHING) -> Any:
        """The address of `array[index + skip]`, from arguments `position` and the next, where `items` are accessed."""
        array = self.context.make_array(self.kinds[position])(self.context, self.builder, self.values[position])
        index = self.builder.add(self.scalar(position + 1, types.int64), skip)
        if self.context.enable_boundscheck and items:
            for end in (index, self.builder.add(index, _WORD(items - 1))):
                cgutils.do_boundscheck(self.context, self.builder, end, array.nitems)
        return self.builder.bitcast(self.builder.gep(array.data, [index]), kind.as_pointer())

    def read_bytes(self, position: int, count: int) -> Any:
        return self.builder.load(self.pointer(position, ir.VectorType(_BYTE, count), count), align=1)


def _lowers(function: Any, result: Any, *patterns: tuple[Any, ...]) -> Callable[[_Emitter], _Emitter]:
    """Register `emit(site, builder)` for `function`. `result` is a type, or a function of the argument types."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        prefer_literal = function is simd.zeros

        def generic(self, args: Any, _: Any) -> Any:
            kind = result if isinstance(result, types.Type) else result(*args)
            return None if kind is None else signature(kind, *args)

    def register(emit: _Emitter) -> _Emitter:
        def lower(context: Any, builder: Any, call_signature: Any, values: Any) -> Any:
            value = emit(_Site(context, builder, call_signature, values), builder)
            return context.get_dummy_value() if call_signature.return_type == types.none else value

        infer_global(function)(Template)
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lower)
        return emit

    return register


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _lower_operator(function: Any, instruction: _Emitter) -> None:
    operands = [(VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)]
    _lowers(function, _vector_among, *operands)(lambda site, _: site.lanewise(instruction))


_lower_operator(operator.add, ir.IRBuilder.fadd)
_lower_operator(operator.iadd, ir.IRBuilder.fadd)
_lower_operator(operator.sub, ir.IRBuilder.fsub)
_lower_operator(operator.isub, ir.IRBuilder.fsub)
_lower_operator(operator.mul, ir.IRBuilder.fmul)
_lower_operator(operator.imul, ir.IRBuilder.fmul)
_lower_operator(operator.truediv, ir.IRBuilder.fdiv)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{a.type.count}f32", a.type, a, b, c)


def _reduce(builder: Any, parts: list[Any], combine: _Emitter) -> Any:
    """Combine halves until one lane is left: a fixed order, and the quickest."""
    vector = reduce(combine, parts)
    while (half := vector.type.count // 2) > 0:
        halves = [ir.VectorType(_INT, half)(list(range(start, start + half))) for start in (0, half)]
        vector = combine(*(builder.shuffle_vector(vector, vector, lanes) for lanes in halves))
    return builder.extract_element(vector, _INT(0))


_lowers(simd.zeros, lambda lanes=None: VectorType(lanes.literal_value if lanes else LANES))(
    lambda site, _: site.result(None)
)
_lowers(simd.load, lambda _, __, like=None: like or VectorType(LANES))(
    lambda site, builder: cgutils.pack_array(builder, [builder.load(at, align=4) for at in site.addresses(site.result)])
)
_lowers(simd.fma, _vector_among)(lambda site, _: site.lanewise(_fma))
_lowers(simd.maximum, _vector_among)(lambda site, _: site.lanewise(_larger))
_lowers(simd.total, types.float32)(lambda site, builder: _reduce(builder, site.parts(0), builder.fadd))
_lowers(simd.largest, types.float32)(
    lambda site, builder: _reduce(builder, site.parts(0), lambda a, b: _larger(builder, a, b))
)
_lowers(simd.signed, types.int64)(lambda site, _: site.scalar(0, types.int64))
_lowers(simd.load_word, types.uint64)(lambda site, builder: builder.bitcast(site.read_bytes(0, 8), _WORD))
_lowers(simd.lowest_bit, types.int64)(lambda site, builder: builder.cttz(site.values[0], cgutils.false_bit))
_lowers(simd.count_bits, types.int64)(lambda site, builder: builder.ctpop(site.values[0]))


@_lowers(simd.store, types.none)
def _store(site: _Site, builder: Any) -> None:
    for part, address in zip(site.parts(2), site.addresses(site.values[2].type)):
        builder.store(part, address, align=4)


# Three rounds of shuffles, each of rows 2k and 2k + 1 of an order. AVX has an instruction for each shuffle.
_TRANSPOSING_ROUNDS = (
    ((0, 1, 2, 3, 4, 5, 6, 7), (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
    ((0, 2, 1, 3, 4, 6, 5, 7), (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
    ((0, 4, 1, 5, 2, 6, 3, 7), (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
)
_TRANSPOSED_ORDER = (0, 2, 4, 6, 1, 3, 5, 7)


@_lowers(simd.transpose, types.none)
def _transpose(site: _Site, builder: Any) -> None:
    def row_addresses(position: int) -> list[Any]:
        pitch = site.scalar(position + 2, types.int64)
        skips = (builder.mul(pitch, _WORD(row)) for row in range(LANES))
        return [site.pointer(position, ir.VectorType(_FLOAT, LANES), LANES, skip) for skip in skips]

    rows = [builder.load(at, align=4) for at in row_addresses(0)]
    for order, *masks in _TRANSPOSING_ROUNDS:
        rows = [
            builder.shuffle_vector(rows[one], rows[other], ir.VectorType(_INT, LANES)(list(mask)))
            for one, other in zip(order[::2], order[1::2])
            for mask in masks
        ]
    for row, at in zip(_TRANSPOSED_ORDER, row_addresses(3)):
        builder.store(rows[row], at, align=4)


def _halves(site: _Site) -> tuple[Any, list[Any]]:
    """The integer type of a part of argument 2, and where its parts sit as 16-bit numbers."""
    parts = site.values[2].type.count
    lanes = site.values[2].type.element.count
    return ir.VectorType(_INT, lanes), site.addresses(ir.ArrayType(ir.VectorType(_HALF, lanes), parts))


@_lowers(simd.load_halves, _vector_among)
def _load_halves(site: _Site, builder: Any) -> Any:
    ints, addresses = _halves(site)
    bits = [builder.shl(builder.zext(builder.load(at, align=2), ints), ints([16] * ints.count)) for at in addresses]
    return cgutils.pack_array(builder, [builder.bitcast(part, site.result.element) for part in bits])


@_lowers(simd.store_halves, types.none)
def _store_halves(site: _Site, builder: Any) -> None:
    ints, addresses = _halves(site)
    for part, at in zip(site.parts(2), addresses):
        rounded = builder.add(builder.bitcast(part, ints), ints([0x8000] * ints.count))
        upper = builder.lshr(rounded, ints([16] * ints.count))
        builder.store(builder.trunc(upper, ir.VectorType(_HALF, ints.count)), at, align=2)


def _exp(builder: Any, vector: Any) -> Any:
    """exp(x) = 2^n exp(r) with n the integer nearest x / ln 2, and exp(r) by its Taylor series."""
    floats = vector.type
    ints = ir.VectorType(_INT, floats.count)

    def constant(value: float, kind: Any = floats) -> Any:
        return kind([value] * kind.count)

    x = _larger(builder, vector, constant(simd.EXP_FLOOR))
    # Adding this leaves n plus the bias, which is the exponent field of 2^n, in the lowest bits.
    rounder = constant(1.5 * 2**_MANTISSA_BITS + _EXPONENT_BIAS)
    biased = _fma(builder, x, constant(1 / math.log(2)), rounder)
    n = builder.fsub(biased, rounder)
    coarse = 355 / 512  # ln 2 to few enough bits that n times it is exact.
    r = _fma(builder, n, constant(coarse - math.log(2)), _fma(builder, n, constant(-coarse), x))
    series = constant(1 / math.factorial(_EXP_DEGREE))
    for power in reversed(range(_EXP_DEGREE)):
        series = _fma(builder, series, r, constant(1 / math.factorial(power)))
    scale = builder.bitcast(builder.shl(builder.bitcast(biased, ints), constant(_MANTISSA_BITS, ints)), floats)
    possible = builder.fcmp_ordered(">", vector, constant(-math.inf))
    return builder.select(possible, builder.fmul(series, scale), floats(None))


_lowers(simd.exp, _vector_among)(lambda site, _: site.lanewise(_exp))


@_lowers(simd.prefetch, types.none)
def _prefetch(site: _Site, builder: Any) -> None:
    to_read, into_nearest_cache, as_data = _INT(0), _INT(3), _INT(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), site.pointer(0, _BYTE, 0), to_read, into_nearest_cache, as_data)


@_lowers(simd.copy_32, types.none)
def _copy_32(site: _Site, builder: Any) -> None:
    value = site.read_bytes(2, 32)
    builder.store(value, site.pointer(0, value.type, 32), align=1)


@_lowers(simd.bytes_below, types.uint64)
def _bytes_below(site: _Site, builder: Any) -> Any:
    bound = _splat(builder, site.scalar(2, types.uint8), 64)
    return builder.bitcast(builder.icmp_unsigned("<", site.read_bytes(0, 64), bound), _WORD)


@_lowers(simd.lanes_from, types.uint64)
def _lanes_from(site: _Site, builder: Any) -> Any:
    (vector,) = site.parts(0)
    reached = builder.fcmp_ordered(">=", vector, _splat(builder, site.scalar(1, types.float32), LANES))
    return builder.zext(builder.bitcast(reached, _BYTE), _WORD)


@_lowers(simd.differing_bytes, types.uint64)
def _differing_bytes(site: _Site, builder: Any) -> Any:
    differ = builder.icmp_unsigned("!=", site.read_bytes(0, 32), site.read_bytes(2, 32))
    return builder.zext(builder.bitcast(differ, _INT), _WORD)


@_lowers(simd.fold, types.uint64)
def _fold(site: _Site, builder: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(value, wide) for value in site.values))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)
