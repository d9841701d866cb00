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
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

Plan = TypeVar("Plan")
WORD = ir.IntType(64)


class Packed(int, Generic[Plan]):
    """The address of a plan's table. A plan is a tuple of contiguous arrays, numbers, None and more plans."""

    plan: Plan

    def __new__(cls, plan: Plan) -> "Packed[Plan]":
        table = np.array(list(_words(plan)), np.int64)
        self = super().__new__(cls, table.ctypes.data)
        vars(self).update(plan=plan, table=table, kind=_PackedType(numba.typeof(plan)))
        return self


def _words(value: Any) -> Iterator[int]:
    if isinstance(value, tuple):
        for part in value:
            yield from _words(part)
    elif isinstance(value, np.ndarray):
        assert value.flags.c_contiguous, "a table holds no strides"
        yield from (value.ctypes.data, *value.shape)
    elif value is not None:
        yield int(np.float64(value).view(np.int64) if isinstance(value, float) else value)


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


@intrinsic  # type: ignore[untyped-decorator]
def _unpack(typing_context: Any, packed: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, places = builder.inttoptr(arguments[0], WORD.as_pointer()), count()

        def word() -> Any:
            return builder.load(builder.gep(table, [WORD(next(places))]))

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(part) for part in kind])
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder)
                data, shape = builder.inttoptr(word(), array.data.type), [word() for _ in range(kind.ndim)]
                strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
                for side in shape[:0:-1]:
                    strides.insert(0, builder.mul(side, strides[0]))
                context.populate_array(
                    array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
                )
                return array._getvalue()
            if kind == types.none:
                return context.get_dummy_value()
            if kind == types.float64:
                return builder.bitcast(word(), ir.DoubleType())
            return builder.trunc(word(), context.get_value_type(kind))

        return read(packed.plan)

    return packed.plan(packed), generate


def unpack(packed: Packed[Plan]) -> Plan:
    return packed.plan


if not numba.config.DISABLE_JIT:
    unpack = _unpack
