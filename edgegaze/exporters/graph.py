"""This module is a small builder with which an ONNX graph is written much as NumPy code is.

Two packages do this already, but spox starts at opset 17, which old runtimes lack, and onnxscript would
install SymPy on a Pi.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from edgegaze import __version__
from edgegaze.arrays import Array


def _arithmetic(operator: str, *, is_reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    """Return an operator method that adds a node of `operator`, with the operands swapped if reflected."""

    def apply(tensor: "Tensor", other: Any) -> "Tensor":
        return tensor.graph(operator, *((other, tensor) if is_reflected else (tensor, other)))

    return apply


def _logic(operator: str) -> Callable[["Tensor", Any], "BoolTensor"]:
    """Return an operator method that adds a node of `operator`, whose result is boolean."""

    def apply(tensor: "Tensor", other: Any) -> "BoolTensor":
        return BoolTensor(tensor.graph, tensor.graph(operator, tensor, other).name)

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Arithmetic on it adds nodes."""

    graph: "Graph"
    name: str

    __array_ufunc__ = None  # An array on the left leaves the operation to the tensor.
    __iter__ = None
    __add__, __radd__ = _arithmetic("Add"), _arithmetic("Add", is_reflected=True)
    __sub__, __rsub__ = _arithmetic("Sub"), _arithmetic("Sub", is_reflected=True)
    __mul__, __rmul__ = _arithmetic("Mul"), _arithmetic("Mul", is_reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("Div"), _arithmetic("Div", is_reflected=True)
    __matmul__, __rmatmul__ = _arithmetic("MatMul"), _arithmetic("MatMul", is_reflected=True)
    __pow__ = _arithmetic("Pow")
    __gt__, __lt__ = _logic("Greater"), _logic("Less")

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no value while its graph is being written")

    def __neg__(self) -> "Tensor":
        return self.graph("Neg", self)

    def __abs__(self) -> "Tensor":
        return self.graph("Abs", self)

    def __getitem__(self, indices: ArrayLike) -> "Tensor":
        return self.take(indices, axis=0)

    def take(self, indices: ArrayLike, axis: int) -> "Tensor":
        """Return the entries at the constant `indices` along `axis`, as `numpy.take` does."""
        return self.graph("Gather", self, self.graph.constant(indices, np.int64), axis=axis)

    def reshape(self, *shape: int) -> "Tensor":
        """Return this tensor with another `shape`, in which one size may be -1."""
        return self.graph("Reshape", self, self.graph.constant(shape, np.int64))

    def cast(self, dtype: type = np.float32) -> "Tensor":
        """Return this tensor converted to the NumPy type `dtype`."""
        return self.graph("Cast", self, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def mean(self, *axes: int) -> "Tensor":
        """Return the mean over `axes`, which are kept with size 1."""
        return self.graph("ReduceMean", self, axes=axes)

    def sum(self) -> "Tensor":
        """Return the sum of all entries, as a scalar."""
        return self.graph("ReduceSum", self, keepdims=0)

    def length(self) -> "Tensor":
        """Return the Euclidean norm along the last axis, which is dropped."""
        return self.graph("ReduceL2", self, axes=[-1], keepdims=0)

    def angle(self) -> "Tensor":
        """Return the angle of a vector (x, y) in radians, by the half-angle formula: ONNX has no arctan2."""
        return 2 * self.graph("Atan", self[1] / (self.length() + self[0]))

    def clamp(self, low: "Operand", high: "Operand") -> "Tensor":
        """Return this tensor limited to the range from `low` to `high`. NaN becomes `low`."""
        return self.graph("Min", self.graph("Where", self > low, self, low), high)


class BoolTensor(Tensor):
    """A boolean tensor, such as the result of a comparison. It supports `&`, `|` and `~`."""

    __and__, __or__ = _logic("And"), _logic("Or")

    def __invert__(self) -> "BoolTensor":
        return BoolTensor(self.graph, self.graph("Not", self).name)


Operand = Tensor | ArrayLike
"""An input of a node. Anything but a tensor becomes a float32 constant."""


class Graph:
    """An ONNX graph under construction. Calling it adds a node, and `model` finishes it."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: dict[Any, TensorProto] = {}
        self._inputs: list[Any] = []
        self._numbers = count()

    def __call__(self, operator: str, *operands: Operand, name: str = "", **attributes: Any) -> Tensor:
        """Add a node of the ONNX `operator` with these operands and attributes, and return its output.

        `name` names both the node and its output. By default one is generated.
        """
        name = name or f"{operator.lower()}_{next(self._numbers)}"
        self._nodes.append(helper.make_node(operator, self._names(operands), [name], name, **attributes))
        return Tensor(self, name)

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> Tensor:
        """Declare an input of a `name` and a `dtype`, and return it. A string in `shape` is a free size."""
        self._inputs.append(_described(name, shape, dtype))
        return Tensor(self, name)

    def constant(self, values: ArrayLike, dtype: type = np.float32, name: str = "") -> Tensor:
        """Return a constant tensor of `values` as `dtype`. Equal constants are stored once.

        A constant that has an input's `name` is that input's default.
        """
        array: Array = np.asarray(values, dtype)
        key = name, dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, name or f"constant_{len(self._constants)}")
        return Tensor(self, self._constants[key].name)

    def join(self, *parts: Operand) -> Tensor:
        """Return one vector of all `parts`, each flattened."""
        flat = (part.reshape(-1) if isinstance(part, Tensor) else np.ravel(part) for part in parts)
        return self("Concat", *flat, axis=0)

    def repeat(
        self,
        most: int,
        step: Callable[..., tuple[Tensor, Sequence[Tensor]]],
        *state: tuple[Operand, Sequence[int]],
    ) -> list[Tensor]:
        """Add a loop, and return its final state.

        most:  the most iterations. The first always runs.
        step:  called once, to build the loop's body. It takes the state's tensors, and returns whether to go
               on and the next state.
        state: for each float32 variable, its first value and its shape
        """
        outer, self._nodes, loop = self._nodes, [], f"loop_{next(self._numbers)}"
        given = [_described(f"{loop}_number", (), np.int64), _described(f"{loop}_runs", (), np.bool_)]
        given += [_described(f"{loop}_in_{at}", shape) for at, (_, shape) in enumerate(state)]
        values = (Tensor(self, entry.name) for entry in given[2:])
        goes_on, following = step(*values)
        results = [_described(goes_on.reshape().name, (), np.bool_)]
        results += [
            _described(value.reshape(*shape).name, shape)
            for value, (_, shape) in zip(following, state, strict=True)
        ]
        body, self._nodes = helper.make_graph(self._nodes, loop, given, results), outer
        first = self.constant(most, np.int64), self.constant(True, np.bool_), *(value for value, _ in state)
        names = [f"{loop}_out_{at}" for at in range(len(state))]
        self._nodes.append(helper.make_node("Loop", self._names(first), names, loop, body=body))
        return [Tensor(self, name) for name in names]

    def model(
        self,
        outputs: Mapping[str, tuple[Tensor, Sequence[int | str]]],
        opset: int,
        about: Mapping[str, str],
        summary: str,
    ) -> ModelProto:
        """Return the finished ONNX model.

        outputs: each float32 output's tensor and shape, by name
        opset:   the version of the ONNX operator set
        about:   the metadata
        summary: the model's doc string
        """
        results = [
            _described(self("Identity", tensor, name=name).name, shape)
            for name, (tensor, shape) in outputs.items()
        ]
        opsets = [helper.make_opsetid("", opset)]
        proto = helper.make_model(
            helper.make_graph(self._nodes, "edgegaze", self._inputs, results, list(self._constants.values())),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),  # Left alone, onnx writes its newest.
            producer_name="edgegaze",
            producer_version=__version__,
            doc_string=summary,
        )
        helper.set_model_props(proto, dict(about))
        return proto

    def _names(self, operands: Sequence[Operand]) -> list[str]:
        """Return the operands' names in the graph, adding constants for those that are not tensors."""
        return [(value if isinstance(value, Tensor) else self.constant(value)).name for value in operands]


def _described(name: str, shape: Sequence[int | str], dtype: type = np.float32) -> Any:
    """Return ONNX's declaration of a value's name, shape and type."""
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), list(shape))
