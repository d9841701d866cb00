"""This module provides operations on raw addresses that Numba's language cannot express.

None checks bounds. Numba supplies an intrinsic's first parameter, `typing_context`, so callers leave it out.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
"""Pixels that the row-summing intrinsics read at once. `_luma_by_avx2` is written out for this value."""
CACHE_LINE = 64
"""Bytes in one line of the processor's cache."""
LUMA = (3735, 19235, 9798)
"""The fixed-point weights of blue, green and red in a grey level, as OpenCV has them."""
LUMA_BITS = 15
"""The fractional bits of those weights."""
BYTE, WORD, INT, LONG = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def _pointer(builder: Any, address: Any, pointee: Any) -> Any:
    """Emit a cast of an integer address to a pointer to `pointee`."""
    return builder.inttoptr(address, pointee.as_pointer())


def array_at(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any], row: Any = None) -> Any:
    """Emit an array that views memory which it does not own, and return its LLVM value.

    context, builder: Numba's target context and LLVM's instruction builder
    kind:             the array's Numba type
    address, shape:   the first item's address and the sides' lengths, as LLVM integers
    row:              the stride in bytes of a 2-D array's rows, if they are padded
    """
    array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    strides = [LONG(context.get_abi_sizeof(item))]
    for side in shape[:0:-1]:
        strides.insert(0, row or builder.mul(side, strides[0]))
    data = _pointer(builder, address, item)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _viewer(item: Any) -> Any:
    """Return an intrinsic f(address, shape) that views memory as an array of the type `item`.

    Numba's `carray` would need its runtime.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = cgutils.unpack_tuple(builder, arguments[1])
        return array_at(context, builder, signature.return_type, arguments[0], shape)

    def typer(typing_context: Any, address: Any, shape: Any) -> Any:
        sides = types.UniTuple(types.int64, len(shape))
        return types.Array(item, len(shape), "C")(types.int64, sides), generate

    return intrinsic(typer)


floats_at, ints_at, words_at = _viewer(types.float32), _viewer(types.int32), _viewer(types.int64)
bytes_at = _viewer(types.uint8)


@intrinsic  # type: ignore[untyped-decorator]
def frame_at(typing_context: Any, address: Any, shape: Any, stride: Any) -> Any:
    """View the bytes at `address` as a read-only grey frame, of the type of `vision.images.any_layout`.

    `shape` is its height and width in pixels, and `stride` is the bytes from one row to the next.
    """
    kind = types.Array(types.uint8, 2, "A", readonly=True)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, shape, stride = arguments
        return array_at(context, builder, kind, address, cgutils.unpack_tuple(builder, shape), stride)

    return kind(types.int64, types.UniTuple(types.int64, 2), types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def flat(typing_context: Any, array: Any) -> Any:
    """Return a one-dimensional view of a contiguous `array`.

    `reshape` would call a helper of Numba's, which the exported C library lacks.
    """
    kind = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(array)(context, builder, arguments[0])
        return array_at(context, builder, kind, builder.ptrtoint(given.data, LONG), [given.nitems])

    return (kind(array), generate) if array.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def address_of(typing_context: Any, array: Any) -> Any:
    """Return the address of an `array` as a signed integer.

    Numba's own is unsigned, and turns into a float when a signed integer is added to it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, arguments[0]).data, LONG)

    return types.int64(array), generate


@intrinsic  # type: ignore[untyped-decorator]
def variable(typing_context: Any, number: Any) -> Any:
    """Return an integer constant as a plain int64.

    Without this, a kernel would be compiled once more for each constant that it is passed.
    """
    return types.int64(types.int64), lambda context, builder, signature, arguments: arguments[0]


@intrinsic  # type: ignore[untyped-decorator]
def call_at(typing_context: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at an `address` with a tuple of `arguments`, and return its result.

    It must have been compiled for exactly those types, and return an integer.
    """
    signature = types.int64, tuple(arguments)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function = _pointer(builder, values[0], context.call_conv.get_function_type(*signature))
        given = cgutils.unpack_tuple(builder, values[1])
        return context.call_conv.call_function(builder, function, *signature, given)[1]

    return types.int64(types.int64, arguments), generate


def _luma(builder: Any, address: Any) -> Any:
    """Emit the conversion of `LANES` BGR pixels at `address` to as many grey bytes."""
    colours = builder.load(_pointer(builder, address, ir.VectorType(BYTE, 3 * LANES)), align=1)
    whole = ir.VectorType(INT, LANES)
    total = whole(1 << LUMA_BITS - 1)
    for channel, weight in enumerate(LUMA):
        levels = builder.shuffle_vector(colours, colours, whole(list(range(channel, 3 * LANES, 3))))
        total = builder.add(total, builder.mul(builder.zext(levels, whole), whole(weight)))
    return builder.trunc(builder.lshr(total, whole(LUMA_BITS)), ir.VectorType(BYTE, LANES))


def _luma_by_avx2(builder: Any, address: Any) -> Any:
    """Emit the same as `_luma`, in a third of the instructions that LLVM finds by itself."""
    half, register = ir.VectorType(BYTE, 16), ir.VectorType(BYTE, 32)
    words, whole = ir.VectorType(WORD, 16), ir.VectorType(INT, 8)
    form = ir.FunctionType(whole, [words, words])
    add_products = cgutils.get_or_insert_function(builder.module, form, "llvm.x86.avx2.pmadd.wd")

    def shuffled(first: Any, second: Any, order: Iterable[int]) -> Any:
        places = list(order)
        return builder.shuffle_vector(first, second, ir.VectorType(INT, len(places))(places))

    def eight(start: int) -> Any:
        # Bytes cannot cross between a register's halves, so each half is loaded with four whole pixels.
        halves = (
            builder.load(_pointer(builder, builder.add(address, LONG(at)), half), align=1)
            for at in (start, start + 8)
        )
        colours, total = shuffled(next(halves), next(halves), range(32)), whole(1 << LUMA_BITS - 1)
        for channels, weights in (((0, 1), LUMA[:2]), ((2, 2), (LUMA[2], 0))):
            order = [
                at
                for pixel in (0, 3, 6, 9, 20, 23, 26, 29)
                for c in channels
                for at in (pixel + c, 32 + pixel)
            ]
            pairs = builder.bitcast(shuffled(colours, register(None), order), words)
            total = builder.add(total, builder.call(add_products, [pairs, words([*weights] * 8)]))
        return builder.lshr(total, whole(LUMA_BITS))

    first, second = (shuffled(eight(start), eight(start + 24), range(16)) for start in (0, 48))
    return builder.trunc(shuffled(first, second, range(LANES)), register)


def _row_summer(pixels: int, *, is_colour: bool = False) -> Any:
    """Return an intrinsic f(source, stride, count, target) that adds up `count` rows of `LANES` pixels.

    Each run of `pixels` columns is summed into one uint16. A plain loop over a face's short rows would spend
    most of its time in the compiler's scalar remainder.
    """
    words = ir.VectorType(WORD, LANES // pixels)

    def widened(context: Any, builder: Any, address: Any) -> Any:
        if is_colour:
            row = (_luma_by_avx2 if "+avx2" in context.codegen().magic_tuple()[2] else _luma)(
                builder, address
            )
        else:
            row = builder.load(_pointer(builder, address, ir.VectorType(BYTE, LANES)), align=1)
        if pixels == 1:
            return builder.zext(row, words)
        pairs = builder.bitcast(row, words)
        low, high = (ir.Constant(words, [value] * words.count) for value in (255, 8))
        return builder.add(builder.and_(pairs, low), builder.lshr(pairs, high))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, stride, count, target = arguments
        total = cgutils.alloca_once_value(builder, ir.Constant(words, None))
        with cgutils.for_range(builder, count) as loop:
            row = widened(context, builder, builder.add(source, builder.mul(loop.index, stride)))
            builder.store(builder.add(builder.load(total), row), total)
        builder.store(builder.load(total), _pointer(builder, target, words), align=2)

    def typer(typing_context: Any, source: Any, stride: Any, count: Any, target: Any) -> Any:
        return types.void(types.int64, types.int64, types.int64, types.int64), generate

    return intrinsic(typer)


sum_singles, sum_pairs = _row_summer(1), _row_summer(2)
sum_colour_singles, sum_colour_pairs = _row_summer(1, is_colour=True), _row_summer(2, is_colour=True)


@intrinsic  # type: ignore[untyped-decorator]
def copy_pair(typing_context: Any, source: Any, target: Any) -> Any:
    """Copy two adjacent float32s, from one address to another, in one move."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (_pointer(builder, address, LONG) for address in arguments)
        builder.store(builder.load(source, align=4), target, align=4)

    return types.void(types.int64, types.int64), generate


def write_prefetch(builder: Any, pointer: Any) -> None:
    """Emit, with an LLVM `builder`, a hint to prefetch the byte at `pointer` for reading."""
    form = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer(), INT, INT, INT])
    hint = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
    builder.call(hint, [pointer, INT(0), INT(3), INT(1)])


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start loading an address into the cache. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        write_prefetch(builder, _pointer(builder, arguments[0], BYTE))

    return types.void(types.int64), generate
