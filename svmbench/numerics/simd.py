"""SIMD vectors of WIDTH or SPAN floats for compiled loops, which LLVM maps onto the processor's registers.

Each operation is defined by a function that emits its LLVM IR; compiled code calls it without the `builder` argument.
A loaded vector has the element type of its array, float64 or float32, so numba compiles a loop once for each type.
A float passed for a vector is converted and broadcast to every lane. Arrays are C-ordered and indexed as if flat,
without bounds checks.
"""

import operator
from collections.abc import Callable
from fractions import Fraction
from math import factorial
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model
from numpy.polynomial.chebyshev import cheb2poly
from numpy.typing import DTypeLike

from .arrays import Array
from .jit import allow_compiled_calls, compile_loop

# Six accumulators and one operand must fit the registers: 28 of AVX-512's or Neon's 32, 14 of AVX2's 16.
_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
# A span is eight registers on x86: enough independent accumulators to saturate the FMA units.
WIDTH, SPAN = (32, 64) if "+avx512f" in _FEATURES else (8, 32)

TAG_COUNT = 8192  # the number of indices that fit in the low bits of a tagged value
MASKED = -1  # the tag of a lane that a maximum must ignore
MIN_EXPONENT = -500.0  # prevents subnormal products of exp2's results, which are slow
MIN_FLOAT32_EXPONENT = -60.0

_DOUBLE, _INT64, _INT32 = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_LN2 = Fraction("0.693147180559945309417232121458176568")


def _compute_exp2_coefficients(degree: int) -> list[float]:
    """The coefficients of 2^f on [−½, ½], lowest first: its Taylor series, reduced by Chebyshev economization."""
    series = [_LN2**k / factorial(k) for k in range(degree + 7)]
    while len(series) > degree + 1:
        chebyshev = [int(c) * 2**k for k, c in enumerate(cheb2poly([0] * (len(series) - 1) + [1]))]
        series = [c - t * series[-1] / chebyshev[-1] for c, t in zip(series[:-1], chebyshev, strict=False)]
    return [float(c) for c in series]


_EXP2_COEFFICIENTS, _FLOAT32_EXP2_COEFFICIENTS = _compute_exp2_coefficients(10), _compute_exp2_coefficients(5)


@allow_compiled_calls
def allocate_aligned(row_count: int, column_count: int, dtype: DTypeLike = np.float64) -> Array:
    """An uninitialised matrix that starts on a cache line."""
    memory = np.empty(row_count * column_count + 15, dtype)
    start = _get_cache_line_offset(memory)
    return memory[start : start + row_count * column_count].reshape(row_count, column_count)


@compile_loop
def _get_cache_line_offset(memory: Array) -> int:
    """The index of the first element that starts a cache line. Compiled, since `ndarray.ctypes` is slow."""
    return -np.int64(memory.ctypes.data) % 64 // memory.itemsize  # type: ignore[return-value]


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int, dtype: Any = types.float64) -> None:
        super().__init__(f"vector{lanes}x{dtype}")
        self.lanes, self.dtype = lanes, dtype
        self.element_type = {types.float64: _DOUBLE, types.float32: ir.FloatType(), types.int64: _INT64}[dtype]


register_model(Vector)(
    lambda manager, numba_type: models.PrimitiveModel(
        manager, numba_type, ir.VectorType(numba_type.element_type, numba_type.lanes)
    )
)


def _find_vector_type(*argument_types: Any) -> Vector | None:
    return next((numba_type for numba_type in argument_types if isinstance(numba_type, Vector)), None)


def _register_operation(
    key: Any, emit: Callable[..., Any], get_return_type: Callable[..., Any], *patterns: tuple[Any, ...]
) -> None:
    """Register typing and lowering for the callable `key`, for the argument types that match one of `patterns`."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, argument_types: Any, _: Any) -> Any:
            return_type = get_return_type(*argument_types)
            return None if return_type is None else return_type(*argument_types)

    def lower_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _find_vector_type(*signature.args, signature.return_type) or Vector(WIDTH)

        def lower_argument(numba_type: Any, value: Any) -> Any:
            if isinstance(numba_type, types.Array):
                return context.make_array(numba_type)(context, builder, value).data
            if isinstance(numba_type, types.Integer):
                return context.cast(builder, value, numba_type, types.int64)
            if isinstance(numba_type, types.Float):
                return _emit_broadcast(builder, context.cast(builder, value, numba_type, vector.dtype), vector.lanes)
            return value

        value = emit(builder, *map(lower_argument, signature.args, values, strict=True))
        return context.get_dummy_value() if signature.return_type == types.none else value

    Template.key = key
    infer_global(key, types.Function(Template))
    for pattern in patterns:
        lower_builtin(key, *pattern)(lower_call)


def _define_operation(result: Any = _find_vector_type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an emitter callable from compiled code. `result` is the return type, or a function of the argument types."""

    def decorate(emit: Callable[..., Any]) -> Callable[..., Any]:
        get_return_type = (lambda *_: result) if isinstance(result, types.Type) else result
        _register_operation(emit, emit, get_return_type, (types.VarArg(types.Any),))
        return emit

    return decorate


for _operator, _emit in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
):
    _register_operation(_operator, _emit, _find_vector_type, (Vector, types.Any), (types.Float, Vector))


def _emit_shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(lanes))(list(lanes)))


def _emit_broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    first_lane = builder.insert_element(ir.VectorType(scalar.type, lanes)(ir.Undefined), scalar, _INT32(0))
    return _emit_shuffle(builder, first_lane, first_lane, [0] * lanes)


def _emit_vector_pointer(builder: Any, array: Any, i: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(array, [i]), ir.VectorType(array.type.pointee, lanes).as_pointer())


def _emit_load(builder: Any, array: Any, i: Any, lanes: int) -> Any:
    return builder.load(_emit_vector_pointer(builder, array, i, lanes), align=4)


def _emit_conversion(builder: Any, v: Any, element_type: Any) -> Any:
    if v.type.element == element_type:
        return v
    convert = builder.fpext if element_type == _DOUBLE else builder.fptrunc
    return convert(v, ir.VectorType(element_type, v.type.count))


def _emit_intrinsic_call(builder: Any, name: str, *vectors: Any) -> Any:
    vector_type = vectors[0].type
    function_type, name = (
        ir.FunctionType(vector_type, [vector_type] * len(vectors)),
        f"llvm.{name}.v{vector_type.count}{vector_type.element.intrinsic_name}",
    )
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), vectors)


def _emit_integer_bitcast(builder: Any, v: Any) -> Any:
    return builder.bitcast(v, ir.VectorType(_INT64 if v.type.element == _DOUBLE else _INT32, v.type.count))


def _emit_reduction(builder: Any, combine: Callable[..., Any], v: Any) -> Any:
    while (half := v.type.count // 2) >= 1:
        v = combine(
            builder, _emit_shuffle(builder, v, v, range(half)), _emit_shuffle(builder, v, v, range(half, 2 * half))
        )
    return builder.extract_element(v, _INT32(0))


@_define_operation(lambda array, _: array.dtype)
def load_scalar(builder: Any, array: Any, i: Any) -> Any:
    """One element, without the test for a negative index."""
    return builder.load(builder.gep(array, [i]))


@_define_operation(Vector(WIDTH))
def broadcast_scalar(builder: Any, x: Any) -> Any:
    return x


@_define_operation(Vector(SPAN))
def broadcast_span(builder: Any, x: Any) -> Any:
    return x


@_define_operation()
def broadcast_like(builder: Any, v: Any, x: Any) -> Any:
    """x in every lane of a vector of the same type as v."""
    return x


@_define_operation(lambda array, _: Vector(WIDTH, array.dtype))
def load_vector(builder: Any, array: Any, i: Any) -> Any:
    return _emit_load(builder, array, i, WIDTH)


@_define_operation(Vector(WIDTH))
def load_as_float64(builder: Any, array: Any, i: Any) -> Any:
    return _emit_conversion(builder, _emit_load(builder, array, i, WIDTH), _DOUBLE)


@_define_operation(lambda array, _: Vector(SPAN, array.dtype))
def load_span(builder: Any, array: Any, i: Any) -> Any:
    return _emit_load(builder, array, i, SPAN)


@_define_operation(types.none)
def store_vector(builder: Any, array: Any, i: Any, v: Any) -> None:
    """Store v, converted to the element type of `array`."""
    pointer = _emit_vector_pointer(builder, array, i, v.type.count)
    builder.store(_emit_conversion(builder, v, array.type.pointee), pointer, align=4)


@_define_operation(types.none)
def prefetch_element(builder: Any, array: Any, i: Any) -> None:
    """Prefetch the cache line of array[i]. An index out of bounds is safe."""
    address = builder.bitcast(builder.gep(array, [i]), cgutils.voidptr_t)
    function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
    builder.call(function, [address, _INT32(1), _INT32(2), _INT32(1)])  # write access, moderate locality, data cache


@_define_operation()
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once where the processor can."""
    return _emit_intrinsic_call(builder, "fmuladd", a, b, c)


@_define_operation()
def abs_vector(builder: Any, v: Any) -> Any:
    return _emit_intrinsic_call(builder, "fabs", v)


@_define_operation()
def max_vectors(builder: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; b where a is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_define_operation()
def min_vectors(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_define_operation(lambda v: v.dtype)
def sum_lanes(builder: Any, v: Any) -> Any:
    """The sum of the lanes, as a balanced tree."""
    return _emit_reduction(builder, ir.IRBuilder.fadd, v)


@_define_operation(lambda a, _: a.dtype)
def dot_spans(builder: Any, a: Any, b: Any) -> Any:
    """The inner product of two spans."""
    vector_pairs = [[_emit_shuffle(builder, v, v, range(k, k + WIDTH)) for v in (a, b)] for k in range(0, SPAN, WIDTH)]
    sums = builder.fmul(*vector_pairs[0])
    for pair in vector_pairs[1:]:
        sums = fma(builder, *pair, sums)
    return sum_lanes(builder, sums)


@_define_operation(lambda v: v.dtype)
def max_lanes(builder: Any, v: Any) -> Any:
    return _emit_reduction(builder, max_vectors, v)


@_define_operation()
def tag_lanes(builder: Any, v: Any, tags: Any) -> Any:
    """v with its lowest bits replaced by the integers `tags`, so that a maximum also yields its index.

    A lane whose tag is MASKED becomes NaN.
    """
    bits = _emit_integer_bitcast(builder, v)
    return builder.bitcast(builder.or_(builder.and_(bits, bits.type(-TAG_COUNT)), tags), v.type)


@_define_operation(types.int64)
def get_max_tag(builder: Any, v: Any) -> Any:
    return builder.and_(builder.bitcast(max_lanes(builder, v), _INT64), _INT64(TAG_COUNT - 1))


@_define_operation()
def approximate_power_ratio(builder: Any, a: Any, b: Any) -> Any:
    """a / (2^767.25 b^¾) to within 12%, since a float's bits are nearly its logarithm; not positive if a is not."""
    bits = _emit_integer_bitcast(builder, b)
    return builder.bitcast(
        builder.add(builder.sub(_emit_integer_bitcast(builder, a), bits), builder.lshr(bits, bits.type(2))), a.type
    )


@_define_operation()
def exp2(builder: Any, x: Any) -> Any:
    """2^max(x, MIN_EXPONENT) for x ≤ 0, with a relative error under 5 U.

    x splits exactly into an integer and f in [−½, ½]. The polynomial, with its coefficients as rounded,
    is within 2.9 U of 2^f, relatively, and Horner's rule costs under 2.1 U even if it is not fused.
    In float32 the limit is MIN_FLOAT32_EXPONENT, and the relative error is under 5 · 2⁻²⁴.
    """
    vector_type = x.type
    min_exponent, mantissa_bits, coefficients = (
        (MIN_EXPONENT, 52, _EXP2_COEFFICIENTS)
        if vector_type.element == _DOUBLE
        else (MIN_FLOAT32_EXPONENT, 23, _FLOAT32_EXP2_COEFFICIENTS)
    )
    x = max_vectors(builder, x, vector_type(min_exponent))
    rounding_constant = vector_type(1.5 * 2**mantissa_bits)  # adding this leaves the nearest integer in the low bits
    shifted_integer = builder.fadd(x, rounding_constant)
    f = builder.fsub(x, builder.fsub(shifted_integer, rounding_constant))
    series = vector_type(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        series = fma(builder, series, f, vector_type(coefficient))
    bits = _emit_integer_bitcast(builder, series)
    return builder.bitcast(
        builder.add(bits, builder.shl(_emit_integer_bitcast(builder, shifted_integer), bits.type(mantissa_bits))),
        vector_type,
    )


@_define_operation(types.none)
def transpose_block(builder: Any, source: Any, i: Any, stride: Any, out: Any, starts: Any, k: Any, offset: Any) -> None:
    """out[starts[k + c] + offset + r] = source[i + r·stride + c], for r and c below 8."""
    rows = [_emit_load(builder, source, builder.add(i, builder.mul(stride, _INT64(r))), 8) for r in range(8)]
    for bit in 1, 2, 4:
        low = [c - bit + 8 if c & bit else c for c in range(8)]
        high = [c + bit for c in low]
        rows = [_emit_shuffle(builder, rows[r & ~bit], rows[r | bit], high if r & bit else low) for r in range(8)]
    for c, column in enumerate(rows):
        start = builder.add(load_scalar(builder, starts, builder.add(k, _INT64(c))), offset)
        store_vector(builder, out, start, column)
