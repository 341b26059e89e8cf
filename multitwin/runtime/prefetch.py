"""A hint for compiled loops that visit memory in an order the processor cannot foresee."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Begin to fetch `array[index]` into the cache. An index out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        for_reading, keep_close, is_data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        operands = builder.bitcast(address, cgutils.voidptr_t), for_reading, keep_close, is_data
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), operands)

    return types.void(array, index), emit


prefetch: Any = extending.intrinsic(_prefetch)
