"""This module generates the SIMD code that runs a network's steps.

It works on explicit vectors of float32s: one register of AVX2 or AVX-512, or two of NEON's. A step is a row
of numbers that says where to read and write, so the same machine code runs layers of any size. `schedule`
writes the rows. Nothing here checks bounds.

A *tile* is the group of output pixels and channels that are computed together in registers. A *term* is one
of the 24 values of a patch in Winograd's transformed domain.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, islice
from typing import Any, NamedTuple

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from edgegaze.kernels.support.intrinsics import BYTE, CACHE_LINE, INT, LONG, WORD, write_prefetch
from edgegaze.kernels.support.jit import Array, Floats, kernel

NARROWEST = 8
"""Float32s in the narrowest vector."""
WEIGHTS_AHEAD = 4096
"""Bytes by which weights are prefetched, since they leave the cache between a camera's frames. Raising it
asks for them earlier."""
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
WIDTH = 16 if "+avx512f" in _FEATURES else NARROWEST
"""Float32s in the widest vector that is used on this processor."""
FLOAT = ir.FloatType()


class Tile(NamedTuple):
    """The shape of a block of sums that stay in registers through a whole matrix product.

    Ten or more sums, which are pixels times vectors, keep two multipliers busy.
    """

    pixels: int
    """Output pixels that are computed together."""
    vectors: int
    """Vectors of output channels for each pixel."""
    has_half_weights: bool = False
    """Whether the weights are stored as float16. That halves what is fetched, and widening them costs little
    if the vector is long."""
    lanes: int = WIDTH
    """Float32s in a vector."""


TILES: tuple[Tile, ...] = (Tile(4, 3), Tile(6, 2), Tile(5, 2), Tile(4, 2), Tile(2, 4, True), Tile(2, 1, True))
if WIDTH > NARROWEST:
    TILES = (
        *(Tile(*shape, True) for shape in ((8, 1), (4, 3), (4, 2), (2, 4), (2, 3), (2, 1))),
        *(Tile(10, 1), Tile(8, 2), Tile(6, 2), Tile(2, 1, True, NARROWEST)),
    )
# A step's kind is its tile's number, or one of the two transforms of Winograd's F(2x4, 3x3), as given in
# Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
INPUT_TRANSFORM, OUTPUT_TRANSFORM = len(TILES), len(TILES) + 1


class Walk(NamedTuple):
    """An offset in memory, and the strides from it to the next pixel, row and repeat, all in bytes.

    The fields are integers in a schedule, and LLVM values while code is generated.
    """

    start: Any
    pixel: Any
    row: Any = 0
    repeat: Any = 0


class Step(NamedTuple):
    """One operation of a network, which is repeated with its source, weights and target moved on each time.

    A product computes, for each of its tile's pixels, bias + `rows` runs of `length` inputs @ weights.
    INPUT_TRANSFORM, Winograd's input transform, turns 4x6 pixels into 24 terms. OUTPUT_TRANSFORM, the output
    transform, turns 24 terms into 2x4 rectified pixels. Both take one vector of channels in each repeat.
    """

    kind: Any
    """An index into `TILES`, or `INPUT_TRANSFORM` or `OUTPUT_TRANSFORM`."""
    repeats: Any
    """How many times the operation is run, which must be at least once."""
    source: Walk
    """Where the inputs lie in the memory."""
    target: Walk
    """Where the outputs go in the memory."""
    bias: Any = 0
    """The bias's offset in the weights array, in bytes."""
    weights: Any = 0
    """The offset of the matrix in that array, in bytes."""
    weights_repeat: Any = 0
    """Bytes by which both offsets move on in each repeat."""
    rows: Any = 1
    """How many separate runs of inputs a product sums over: the filter's rows that lie inside the picture."""
    length: Any = 0
    """The number of consecutive float32 inputs in each run."""
    is_rectified: Any = False
    """Whether a ReLU follows a product."""


class _Code:
    """A helper that emits LLVM vector instructions. An address is a pointer to bytes.

    `can_widen` says whether the processor converts float16 to float32 itself, and `lanes` is the number of
    float32s in a vector.
    """

    def __init__(self, builder: Any, can_widen: bool, lanes: int = WIDTH) -> None:
        self.builder, self.can_widen = builder, can_widen
        self.lanes, self.vector = lanes, ir.VectorType(FLOAT, lanes)

    def at(self, address: Any, stride: Any, times: Any = 1) -> Any:
        """Emit address + stride * times, where the stride is in bytes."""
        stride, times = (LONG(value) if isinstance(value, int) else value for value in (stride, times))
        return self.builder.gep(address, [self.builder.mul(stride, times)])

    def load(self, address: Any, kind: Any = None) -> Any:
        """Emit a load of one vector, or of one value of the LLVM type `kind`."""
        return self.builder.load(self.builder.bitcast(address, (kind or self.vector).as_pointer()), align=4)

    def store(self, value: Any, address: Any) -> None:
        """Emit a store of one vector."""
        self.builder.store(value, self.builder.bitcast(address, self.vector.as_pointer()), align=4)

    def load_half(self, address: Any) -> Any:
        """Emit a load of one vector of float16s, widened to float32s."""
        builder, whole = self.builder, ir.VectorType(INT, self.lanes)
        if self.can_widen:
            return builder.fpext(self.load(address, ir.VectorType(ir.HalfType(), self.lanes)), self.vector)
        # Move the sign, exponent and fraction to their places, then correct the exponent's bias.
        bits = builder.shl(
            builder.sext(self.load(address, ir.VectorType(WORD, self.lanes)), whole), whole(13)
        )
        return builder.fmul(
            builder.bitcast(builder.and_(bits, whole(~0x70000000)), self.vector), self.vector(2.0**112)
        )

    def broadcast(self, address: Any) -> Any:
        """Emit a load of one float32 into every lane of a vector."""
        one = self.builder.insert_element(self.vector(None), self.load(address, FLOAT), INT(0))
        return self.builder.shuffle_vector(one, one, ir.VectorType(INT, self.lanes)(None))

    def _call(self, name: str, *operands: Any) -> Any:
        """Emit a call of the LLVM intrinsic `name` on vectors."""
        form = ir.FunctionType(self.vector, [self.vector] * len(operands))
        function = cgutils.get_or_insert_function(self.builder.module, form, f"llvm.{name}.v{self.lanes}f32")
        return self.builder.call(function, operands, fastmath=("nnan", "nsz"))

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        """Emit a * b + c on vectors. `a` may be a Python float."""
        return self._call("fmuladd", self.vector(a) if isinstance(a, float) else a, b, c)

    def rectified(self, value: Any) -> Any:
        """Emit the ReLU of a vector."""
        return self._call("maxnum", value, self.vector(None))

    @contextmanager
    def loop(self, passes: Any) -> Iterator[Any]:
        """Emit a loop of one or more `passes` around the body of a `with`, and yield its index.

        It is not unrolled, which would cost compile time and gain nothing.
        """
        builder, module = self.builder, self.builder.module
        before, body = builder.block, builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index = builder.phi(LONG)
        yield index
        following, after = builder.add(index, LONG(1)), builder.append_basic_block()
        index.add_incoming(LONG(0), before)
        index.add_incoming(following, builder.block)
        # A loop's settings are a node that begins with itself.
        setting = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        node = module.add_metadata([ir.MetaDataString(module, body.name), setting])
        node.operands = (node, setting)
        back = builder.cbranch(builder.icmp_signed("!=", following, passes), body, after)
        back.set_metadata("llvm.loop", node)
        builder.position_at_end(after)


def _product(code: _Code, step: Step, tile: Tile) -> None:
    """Emit one repeat of a step's matrix product, for one shape of tile."""
    builder, code = code.builder, _Code(code.builder, code.can_widen, tile.lanes)
    load, size = (code.load_half, 2 * tile.lanes) if tile.has_half_weights else (code.load, 4 * tile.lanes)
    biases = [load(code.at(step.bias, size, vector)) for vector in range(tile.vectors)]
    sums = [[cgutils.alloca_once_value(builder, bias) for bias in biases] for _ in range(tile.pixels)]
    panel = cgutils.alloca_once_value(builder, step.weights)
    with code.loop(step.rows) as row, code.loop(step.length) as k:
        source, line = code.at(code.at(step.source.start, step.source.row, row), 4, k), builder.load(panel)
        builder.store(code.at(line, size, tile.vectors), panel)
        for ahead in range(WEIGHTS_AHEAD, WEIGHTS_AHEAD + size * tile.vectors, CACHE_LINE):
            write_prefetch(builder, code.at(line, ahead))
        weights = [load(code.at(line, size, vector)) for vector in range(tile.vectors)]
        for pixel, totals in enumerate(sums):
            value = code.broadcast(code.at(source, step.source.pixel, pixel))
            for weight, total in zip(weights, totals, strict=True):
                builder.store(code.multiply_add(value, weight, builder.load(total)), total)
    with builder.if_then(builder.icmp_signed("!=", step.is_rectified, LONG(0))):
        for total in (total for totals in sums for total in totals):
            builder.store(code.rectified(builder.load(total)), total)
    for pixel, totals in enumerate(sums):
        target = code.at(step.target.start, step.target.pixel, pixel)
        for vector, total in enumerate(totals):
            code.store(builder.load(total), code.at(target, 4 * tile.lanes, vector))


def _load_six(code: _Code, step: Step, row: int) -> list[Any]:
    """Emit loads of one vector from each of six pixels in a row of the step's source."""
    start = code.at(step.source.start, step.source.row, row)
    return [code.load(code.at(start, step.source.pixel, column)) for column in range(6)]


def _store_row(code: _Code, step: Step, row: int, values: list[Any]) -> None:
    """Emit stores of one vector to each pixel in a row of the step's target."""
    start = code.at(step.target.start, step.target.row, row)
    for column, value in enumerate(values):
        code.store(value, code.at(start, step.target.pixel, column))


def _input_transform(code: _Code, step: Step) -> None:
    """Emit Winograd's input transform, from 4x6 pixels to 24 terms."""
    add, subtract, fma = code.builder.fadd, code.builder.fsub, code.multiply_add
    for row, (join, upper, lower) in enumerate(
        [(subtract, 0, 2), (add, 1, 2), (subtract, 2, 1), (subtract, 1, 3)]
    ):
        a, b, c, d, e, f = map(join, _load_six(code, step, upper), _load_six(code, step, lower))
        even, odd, near, far = fma(-4.0, c, e), fma(-4.0, b, d), subtract(e, c), subtract(d, b)
        first, last = fma(4.0, subtract(a, c), near), fma(-4.0, far, subtract(f, d))
        middle = [add(even, odd), subtract(even, odd), fma(2.0, far, near), fma(-2.0, far, near)]
        _store_row(code, step, row, [first, *middle, last])


def _output_transform(code: _Code, step: Step) -> None:
    """Emit Winograd's output transform and a ReLU, from 24 terms to 2x4 pixels."""
    add, subtract, fma = code.builder.fadd, code.builder.fsub, code.multiply_add

    def across(row: int) -> list[Any]:
        """Emit the horizontal transform of one row of six terms, and return its four values."""
        a, b, c, d, e, f = _load_six(code, step, row)
        near, far, odd, wide = add(b, c), add(d, e), subtract(b, c), subtract(d, e)
        return [add(add(a, near), far), fma(2.0, wide, odd), fma(4.0, far, near), add(fma(8.0, wide, odd), f)]

    second, third = across(1), across(2)
    for row, (join, outer) in enumerate([(add, 0), (subtract, 3)]):
        values = map(join, map(join, second, third), across(outer))
        _store_row(code, step, row, [code.rectified(value) for value in values])


def _read_step(code: _Code, address: Any) -> Step:
    """Emit loads of the int32 fields at `address`, and return them as a `Step` of LLVM values."""
    numbers = (code.builder.sext(code.load(code.at(address, 4, at), INT), LONG) for at in count())

    def take(amount: int) -> list[Any]:
        """Emit loads of the next `amount` fields, and return them."""
        return list(islice(numbers, amount))

    kind, repeats = take(2)
    source, target = (Walk(*take(len(Walk._fields))) for _ in range(2))
    return Step(kind, repeats, source, target, *take(len(Step._field_defaults)))


@intrinsic  # type: ignore[untyped-decorator]
def _take_step(typing_context: Any, step: Any, weights: Any, memory: Any) -> Any:
    """Run one step, given the addresses of its int32 fields, of the weights and of the memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit a switch on the step's kind, in which each case loops over the step's repeats."""
        triple, _, features = context.codegen().magic_tuple()
        code = _Code(builder, can_widen="+f16c" in features or triple.startswith(("aarch64", "arm64")))
        fields, weights, memory = (builder.inttoptr(address, BYTE.as_pointer()) for address in arguments)
        end = builder.append_basic_block()
        choice = builder.switch(code.load(fields, INT), end)
        for kind in range(OUTPUT_TRANSFORM + 1):
            choice.add_case(INT(kind), case := builder.append_basic_block())
            builder.position_at_end(case)
            step = _read_step(code, fields)
            with code.loop(step.repeats) as repeat:
                panel = code.at(weights, step.weights_repeat, repeat)
                source, target = (
                    walk._replace(start=code.at(code.at(memory, walk.start), walk.repeat, repeat))
                    for walk in (step.source, step.target)
                )
                moved = step._replace(
                    source=source,
                    target=target,
                    bias=code.at(panel, step.bias),
                    weights=code.at(panel, step.weights),
                )
                if kind < len(TILES):
                    _product(code, moved, TILES[kind])
                else:
                    (_input_transform if kind == INPUT_TRANSFORM else _output_transform)(code, moved)
            builder.branch(end)
        builder.position_at_end(end)

    return types.void(types.int64, types.int64, types.int64), generate


@kernel
def run_steps(steps: Array, weights: Array, memory: Floats) -> None:
    """Run a network, by taking its steps in order.

    steps:   from `schedule.table`, with one `Step` in each row
    weights: from `Schedule.weights`
    memory:  from `Schedule.memory`. It holds the inputs, and receives the outputs.
    """
    for number in range(len(steps)):
        _take_step(steps[number].ctypes.data, weights.ctypes.data, memory.ctypes.data)
