"""This module passes a whole plan to a kernel as one number.

Numba unwraps every array of a tuple at every call, and a tracker's plans have a hundred. So a plan is written
once into a table of addresses, shapes and numbers, from which kernels read what they use.

A *plan* is a named tuple of a kernel's parameters, scratch space and result arrays.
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
    """The address of a plan's table, which a kernel turns back into the plan with `unpack`.

    A plan is a tuple of contiguous arrays, numbers, None and more plans. The arrays are shared and not
    copied, and this object keeps them alive.
    """

    plan: Plan
    table: Array
    """The int64 words, one for each of the plan's `entries`."""

    def __new__(cls, plan: Plan) -> "Packed[Plan]":
        table = np.array([_word(entry) for entry in entries(plan)], np.int64)
        self = super().__new__(cls, table.ctypes.data)
        vars(self).update(plan=plan, table=table, kind=_PackedType(numba.typeof(plan)))
        return self


def entries(plan: Any) -> Iterator[Any]:
    """Yield what each word of a `plan`'s table stands for: an array, a number or another packed plan.

    An array is followed by the lengths of its sides.
    """
    if isinstance(plan, tuple):
        for part in plan:
            yield from entries(part)
    elif plan is not None:
        yield from (plan, *plan.shape) if isinstance(plan, np.ndarray) else (plan,)


def _word(entry: Any) -> int:
    """Return an entry as a table's word: an array's address, a float's bits, or the integer itself."""
    if isinstance(entry, np.ndarray):
        assert entry.flags.c_contiguous, "a table holds no strides"
        return entry.ctypes.data
    return int(np.float64(entry).view(np.int64) if isinstance(entry, float) else entry)


class _PackedType(types.Type):  # type: ignore[misc]
    """The Numba type of a `Packed`, which carries its plan's type."""

    def __init__(self, plan: Any) -> None:
        self.plan = plan
        # The type's name is a short hash, because every compiled symbol repeats it.
        super().__init__(f"Packed{zlib.crc32(str(plan).encode())}")

    @property
    def key(self) -> Any:
        """The plan's type, by which Numba tells two packed types apart."""
        return self.plan


@register_model(_PackedType)
class _PackedModel(models.PrimitiveModel):  # type: ignore[misc]
    """The data model of a `Packed` in compiled code, which is one 64-bit integer."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD)


typeof_impl.register(Packed, lambda value, _: value.kind)
unbox(_PackedType)(lambda _, value, code: NativeValue(code.pyapi.long_as_longlong(value)))


def _write_reader(context: Any, function: Any, plan: Any) -> None:
    """Emit the body of an LLVM `function` that rebuilds a plan of the type `plan` from its table."""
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
    """Rebuild a plan from its table. This is `unpack` in compiled code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Written out at each use, a plan's thousands of instructions would fill a small board's memory.
        form = ir.FunctionType(context.get_value_type(packed.plan), [WORD])
        function = cgutils.get_or_insert_function(builder.module, form, packed.name)
        if function.is_declaration:
            _write_reader(context, function, packed.plan)
        return builder.call(function, arguments)

    return packed.plan(packed), generate


def unpack(packed: Packed[Plan]) -> Plan:
    """Return the plan that `packed` stands for.

    Unless Numba's JIT is disabled, this is replaced by an intrinsic that only kernels can call.
    """
    return packed.plan


if not numba.config.DISABLE_JIT:
    unpack = _unpack
