"""Handing a whole plan to a kernel as one number.

Numba unwraps every array of a tuple at every call, and a tracker's plans have a hundred. So a plan is written
once into a table of addresses, shapes and numbers, from which kernels read what they use.
"""

import zlib
from collections.abc import Iterator
from itertools import count
from typing import Any, Generic, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from edgegaze.kernels.support.intrinsics import array_at
from edgegaze.kernels.support.jit import Array

Plan = TypeVar("Plan")
WORD = ir.IntType(64)


class Packed(int, Generic[Plan]):
    """The address of a plan's table. A plan is a tuple of contiguous arrays, numbers, None and more plans."""

    plan: Plan
    table: Array

    def __new__(cls, plan: Plan) -> "Packed[Plan]":
        table = np.array([_word(entry) for entry in entries(plan)], np.int64)
        self = super().__new__(cls, table.ctypes.data)
        vars(self).update(plan=plan, table=table, kind=_PackedType(numba.typeof(plan)))
        return self


def entries(plan: Any) -> Iterator[Any]:
    """What each word of a plan's table stands for: an array, a number or another packed plan."""
    if isinstance(plan, tuple):
        for part in plan:
            yield from entries(part)
    elif plan is not None:
        yield from (plan, *plan.shape) if isinstance(plan, np.ndarray) else (plan,)


def _word(entry: Any) -> int:
    if isinstance(entry, np.ndarray):
        assert entry.flags.c_contiguous, "a table holds no strides"
        return entry.ctypes.data
    return int(np.float64(entry).view(np.int64) if isinstance(entry, float) else entry)


class _PackedType(types.Type):  # type: ignore[misc]
    def __init__(self, plan: Any) -> None:
        self.plan = plan
        super().__init__(f"Packed{zlib.crc32(str(plan).encode())}")  # Every symbol repeats the name.

    @property
    def key(self) -> Any:
        return self.plan


@register_model(_PackedType)
class _PackedModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD)


typeof_impl.register(Packed, lambda value, _: value.kind)
unbox(_PackedType)(lambda _, value, code: NativeValue(code.pyapi.long_as_longlong(value)))


def _write_reader(context: Any, function: Any, plan: Any) -> None:
    builder, places = ir.IRBuilder(function.append_basic_block()), count()
    table = builder.inttoptr(function.args[0], WORD.as_pointer())

    def word() -> Any:
        return builder.load(builder.gep(table, [WORD(next(places))]))

    def read(kind: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [read(part) for part in kind])
        if isinstance(kind, types.Array):
            return array_at(context, builder, kind, word(), [word() for _ in range(kind.ndim)])
        if kind == types.none:
            return context.get_dummy_value()
        if kind == types.float64:
            return builder.bitcast(word(), ir.DoubleType())
        return builder.trunc(word(), context.get_value_type(kind))

    builder.ret(read(plan))
    function.linkage = "internal"
    function.attributes.add("alwaysinline")


@intrinsic  # type: ignore[untyped-decorator]
def _unpack(typing_context: Any, packed: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Written out at each use, a plan's thousands of instructions would fill a small board's memory.
        form = ir.FunctionType(context.get_value_type(packed.plan), [WORD])
        function = cgutils.get_or_insert_function(builder.module, form, packed.name)
        if function.is_declaration:
            _write_reader(context, function, packed.plan)
        return builder.call(function, arguments)

    return packed.plan(packed), generate


def unpack(packed: Packed[Plan]) -> Plan:
    return packed.plan


if not numba.config.DISABLE_JIT:
    unpack = _unpack
