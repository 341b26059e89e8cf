"""A maximum and an arg-max that compiled loops can vectorise.

The bits of floats ≥ 0, read as integers, are in the order of the floats, and those of a negative
float are below zero. With an index in place of the last bits, their maximum holds that index.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types


def _bits_of(_: Any, number: Any) -> Any:
    """A float's bits, as an integer of the same width."""
    integer = types.Integer.from_bitwidth(number.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(integer))

    return integer(number), emit


def _ranked(_: Any, merit: Any, kept: Any, flipped: Any) -> Any:
    """`bits_of(merit) & kept ^ flipped`, which numba's own operators would widen to 64 bits."""
    integer = types.Integer.from_bitwidth(merit.bitwidth)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        keep, flip = (
            context.cast(builder, arguments[at], signature.args[at], integer) for at in (1, 2)
        )
        bits = builder.bitcast(arguments[0], context.get_value_type(integer))
        return builder.xor(builder.and_(bits, keep), flip)

    return integer(merit, kept, flipped), emit


def _larger(_: Any, left: Any, right: Any) -> Any:
    """`max` in float64. LLVM vectorises neither that nor a comparison as a reduction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * 2)
        function = builder.module.declare_intrinsic("llvm.maxnum.f64", fnty=kind)
        return builder.call(function, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), emit


larger: Any = extending.intrinsic(_larger)
bits_of: Any = extending.intrinsic(_bits_of)
ranked: Any = extending.intrinsic(_ranked)
