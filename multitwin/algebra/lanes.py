# mypy: disable-error-code="no-untyped-call, untyped-decorator, misc, attr-defined"
"""A value of 32 or 64 floats that compiled code keeps in vector registers.

LLVM splits it into whatever registers the processor has. Every lane goes through the same
operations, so a row's result does not depend on which rows stand beside it.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin as implement
from numba.extending import models, register_model, type_callable

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32
LANES = _REGISTER_BYTES
"""Four registers, in float32."""
STRIP_BYTES = 2 * _REGISTER_BYTES
"""A strip is a part of the lanes, for a loop that must keep several values in registers."""
LARGEST_EXPONENT: dict[type, float] = {np.float32: 100.0, np.float64: 900.0}
"""`half_to_the` stops here, well before products with its result become slow subnormal numbers."""
# numba lets LLVM reorder any operation that has no flags of its own.
_IN_ORDER = ["contract"]
# Its stub would have callers pass the typing context too.
intrinsic: Any = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: Any, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Lanes) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _call(builder: Any, name: str, *operands: Any) -> Any:
    vector = operands[0].type
    kind = ir.FunctionType(vector, [vector] * len(operands))
    suffix = f"v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _constant(vector: Any, value: float) -> Any:
    return ir.Constant(vector, [value] * LANES)


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = _address(context, builder, signature, arguments, signature.return_type)
    return builder.load(address, align=4)


def _strip(dtype: Any) -> Lanes:
    return Lanes(dtype, 8 * STRIP_BYTES // dtype.bitwidth)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The entries that begin at `array[index]`, one a lane."""
    return Lanes(array.dtype)(array, index), _emit_load


@intrinsic
def load_strip(_: Any, array: Any, index: Any) -> Any:
    return _strip(array.dtype)(array, index), _emit_load


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Overwrite the entries that begin at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, lanes)
        builder.store(arguments[2], address, align=4)

    return (types.void(array, index, lanes), emit) if lanes.dtype == array.dtype else None


@intrinsic
def spread(_: Any, value: Any, like: Any) -> Any:
    """One number in every lane of the strip `like`, or of lanes in that array's precision."""
    lanes = like if isinstance(like, Lanes) else Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
        number = context.cast(builder, arguments[0], value, like.dtype)
        first = builder.insert_element(empty, number, ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), lanes.width)(None)
        return builder.shuffle_vector(first, empty, everywhere)

    return lanes(value, like), emit


@intrinsic
def widen(_: Any, lanes: Any) -> Any:
    """The same values in float64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.float64)(lanes), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, found by folding them in half again and again."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], LANES
        while width := width // 2:
            masks = (list(range(first, first + width)) for first in (0, width))
            kind = ir.VectorType(ir.IntType(32), width)
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, kind(m)) for m in masks))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return lanes.dtype(lanes), emit


@intrinsic
def magnitude(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, arguments: _call(builder, "fabs", *arguments)


@intrinsic
def square(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, x: builder.fmul(x[0], x[0], flags=_IN_ORDER)


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    return lanes(lanes), lambda _, builder, __, arguments: _call(builder, "sqrt", *arguments)


@intrinsic
def half_to_the(_: Any, lanes: Any) -> Any:
    """`2^−x` for x ≥ 0, to within rounding. Any x past `LARGEST_EXPONENT` counts as that.

    With x = k − r, an integer k and |r| ≤ ½, that is a polynomial in r times a power of two.
    """
    single = lanes.dtype == types.float32
    bits, mantissa, degree = (32, 23, 6) if single else (64, 52, 12)
    largest = LARGEST_EXPONENT[np.float32 if single else np.float64]
    taylor = [math.log(2) ** k / math.factorial(k) for k in range(degree + 3)]
    # Dropping Chebyshev terms, not Taylor's, spreads the error evenly over the interval.
    series = np.polynomial.Polynomial(taylor).convert([-0.5, 0.5], np.polynomial.Chebyshev)
    coefficients = series.truncate(degree + 1).convert(kind=np.polynomial.Polynomial).coef

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, vector = arguments[0], arguments[0].type
        integers = ir.VectorType(ir.IntType(bits), LANES)
        cap = _constant(vector, largest)
        x = builder.select(builder.fcmp_ordered("<", x, cap), x, cap)
        # Adding this rounds to an integer, and leaves that integer in the low bits.
        rounder = _constant(vector, 1.5 * 2.0**mantissa)
        shifted = builder.fadd(x, rounder, flags=_IN_ORDER)
        remainder = builder.fsub(
            builder.fsub(shifted, rounder, flags=_IN_ORDER), x, flags=_IN_ORDER
        )
        power = _constant(vector, float(coefficients[-1]))
        for coefficient in coefficients[-2::-1]:
            power = _call(
                builder, "fmuladd", power, remainder, _constant(vector, float(coefficient))
            )
        exponent = builder.shl(builder.bitcast(shifted, integers), _constant(integers, mantissa))
        return builder.bitcast(builder.sub(builder.bitcast(power, integers), exponent), vector)

    return lanes(lanes), emit


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def _type(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Lanes) and left == right else None

    @implement(operation, Lanes, Lanes)
    def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=_IN_ORDER)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
