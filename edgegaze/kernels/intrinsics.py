"""Operations on raw addresses that Numba's language cannot express. None checks bounds."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
BYTE, WORD, INT, LONG = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def _pointer(builder: Any, address: Any, pointee: Any) -> Any:
    return builder.inttoptr(address, pointee.as_pointer())


def _row_summer(pixels: int) -> Any:
    """f(source, stride, count, target): add `count` rows of `LANES` bytes, `pixels` columns to a uint16.

    A loop over a face's short rows would spend most of its time in the compiler's scalar remainder.
    """
    words = ir.VectorType(WORD, LANES // pixels)

    def widened(builder: Any, address: Any) -> Any:
        if pixels == 1:
            row = builder.load(_pointer(builder, address, ir.VectorType(BYTE, LANES)), align=1)
            return builder.zext(row, words)
        pairs = builder.load(_pointer(builder, address, words), align=1)
        low, high = (ir.Constant(words, [value] * words.count) for value in (255, 8))
        return builder.add(builder.and_(pairs, low), builder.lshr(pairs, high))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, stride, count, target = arguments
        total = cgutils.alloca_once_value(builder, ir.Constant(words, None))
        with cgutils.for_range(builder, count) as loop:
            row = widened(builder, builder.add(source, builder.mul(loop.index, stride)))
            builder.store(builder.add(builder.load(total), row), total)
        builder.store(builder.load(total), _pointer(builder, target, words), align=2)

    def typer(typing_context: Any, source: Any, stride: Any, count: Any, target: Any) -> Any:
        return types.void(types.int64, types.int64, types.int64, types.int64), generate

    return intrinsic(typer)


sum_singles, sum_pairs = _row_summer(1), _row_summer(2)


@intrinsic  # type: ignore[untyped-decorator]
def copy_pair(typing_context: Any, source: Any, target: Any) -> Any:
    """Copy two adjacent float32s, from one address to another, in one move."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (_pointer(builder, address, LONG) for address in arguments)
        builder.store(builder.load(source, align=4), target, align=4)

    return types.void(types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start loading an address into the cache. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        form = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), INT, INT, INT])
        hint = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(hint, [_pointer(builder, arguments[0], BYTE), INT(0), INT(3), INT(1)])

    return types.void(types.int64), generate
