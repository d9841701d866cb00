"""This module passes a whole plan to a kernel as one number.

Numba unwraps every array of a tuple at every call, and a tracker's plans have a hundred. So a plan is written
once into a table of addresses, shapes and numbers. Kernels hand on only the table's address, and read a field
from the table where they use it, which also keeps their code small and quick to compile.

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
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from edgegaze.kernels.support.intrinsics import array_at
from edgegaze.kernels.support.jit import Array

Plan = TypeVar("Plan")
WORD = ir.IntType(64)


class Packed(int, Generic[Plan]):
    """The address of a plan's table, whose fields a kernel reads through `unpack`.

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


def _words(kind: Any) -> int:
    """Return the number of words that a value of the Numba type `kind` takes in a table."""
    if isinstance(kind, types.BaseTuple):
        return sum(map(_words, kind))
    return 1 + kind.ndim if isinstance(kind, types.Array) else int(kind != types.none)


def _field_type(packed: _PackedType, name: str) -> Any:
    """Return the Numba type that kernels see for a plan's field `name`.

    A field that holds further plans is large, so it stays packed: it is the address of its part of the table.
    """
    kind = packed.plan[packed.plan.fields.index(name)]
    is_nested = isinstance(kind, types.NamedTuple) and any(
        isinstance(part, types.NamedTuple) for part in kind
    )
    return _PackedType(kind) if is_nested else kind


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    """Tells Numba that a packed plan has the fields of its named tuple."""

    key = _PackedType

    def generic_resolve(self, packed: _PackedType, name: str) -> Any:
        """Return the type of the field `name`, or None if the plan has no such field."""
        return _field_type(packed, name) if name in packed.plan.fields else None


@lower_getattr_generic(_PackedType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, packed: _PackedType, address: Any, name: str) -> Any:
    """Emit the loads of a plan's field `name`, from the table at `address`, and return the field's value."""
    start = sum(map(_words, packed.plan.types[: packed.plan.fields.index(name)]))
    table, places = builder.inttoptr(address, WORD.as_pointer()), count(start)
    kind = _field_type(packed, name)
    if kind != packed.plan[packed.plan.fields.index(name)]:
        return builder.add(address, WORD(8 * start))

    def word() -> Any:
        value = builder.load(builder.gep(table, [WORD(next(places))]))
        # Unless LLVM knows that no store changes the table, it reloads in each pass and vectorises no loop.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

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

    return read(kind)


@intrinsic  # type: ignore[untyped-decorator]
def _unpack(typing_context: Any, packed: Any) -> Any:
    """Return `packed` itself, whose fields compiled code can read. This is `unpack` in compiled code."""
    return packed(packed), lambda context, builder, signature, arguments: arguments[0]


def unpack(packed: Packed[Plan]) -> Plan:
    """Return the plan that `packed` stands for, so that type checkers and plain Python see its fields.

    Unless Numba's JIT is disabled, this is replaced by an intrinsic that only kernels can call.
    """
    return packed.plan


if not numba.config.DISABLE_JIT:
    unpack = _unpack
