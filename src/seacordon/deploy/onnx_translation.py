"""A JAX function as an ONNX model, by translating its jaxpr, so that nothing is written a second time for export."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import Literal
from onnx import helper

from seacordon.deploy.onnx_graph import Graph, Tensor, Value, element_type, stored
from seacordon.errors import InputError
from seacordon.world.geometry import arctan_series

OPSET, IR_VERSION = 18, 8
_SAME = "abs acos add asin atan ceil cos div erf exp floor log max min mul neg pow sign sin sqrt sub tan tanh"
_EACH = {name: name.capitalize() for name in _SAME.split()} | {"logistic": "Sigmoid", "round": "Round"}
_LOGIC = {"and": "And", "or": "Or", "xor": "Xor", "not": "Not"}
_COMPARE = {"eq": "Equal", "lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual"}
_REDUCE = {"sum": "Sum", "prod": "Prod", "max": "Max", "min": "Min", "or": "Max", "and": "Min"}
_IDENTITIES = ("copy", "copy_p", "optimization_barrier", "stop_gradient")
# For each operation that only moves elements, how many of its operands are moved. The others are indices.
_MOVES = dict.fromkeys(("concatenate", "pad", "rev", "slice", "split", "stack", "tile", "transpose", "unstack"), None)
_MOVES_BY_INDEX = {"dynamic_slice": 1, "dynamic_update_slice": 2, "gather": 1}
_SCATTERS = {"scatter": None} | {f"scatter-{name}": name.capitalize() for name in ("add", "sub", "mul", "min", "max")}
_RUNNING = {"cumprod": "Mul", "cummin": "Min", "cummax": "Max"}


def to_onnx(
    function: Callable[[dict[str, Any]], Mapping[str, Any]], inputs: Mapping[str, Any], notes: Mapping[str, str]
) -> onnx.ModelProto:
    """`inputs` gives each argument's shape and type, and `notes` a line on each input and output."""
    with jax.disable_jit():  # which unrolls every loop of a fixed count
        traced, outputs = jax.make_jaxpr(function, return_shape=True)(dict(inputs))
    graph = Graph()
    given = [graph.tensor(name, like.shape, like.dtype, like.shape) for name, like in sorted(inputs.items())]
    results = dict(zip(sorted(outputs), _translated(graph, traced, given), strict=True))
    last = [
        helper.make_node("Identity", [graph.shaped(graph.full(results[name], like.shape), like.shape)], [name])
        for name, like in outputs.items()
    ]

    def declared(arrays: Mapping[str, Any]) -> list[onnx.ValueInfoProto]:
        return [
            helper.make_tensor_value_info(name, element_type(arrays[name].dtype), arrays[name].shape, note)
            for name, note in notes.items()
            if name in arrays
        ]

    nodes, constants = graph.needed_for(last)
    whole = helper.make_graph(nodes, "seacordon", declared(inputs), declared(outputs), constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    onnx.checker.check_model(model, full_check=True)
    return model


def _translated(graph: Graph, traced: Any, arguments: Sequence[Value]) -> list[Value]:
    jaxpr, constants = getattr(traced, "jaxpr", traced), map(np.asarray, getattr(traced, "consts", ()))
    known = dict(zip((*jaxpr.constvars, *jaxpr.invars), (*constants, *arguments), strict=True))

    def read(variable: Any) -> Value:
        form = variable.aval
        return np.asarray(variable.val, form.dtype) if isinstance(variable, Literal) else known[variable]

    wanted, equations = set(map(id, jaxpr.outvars)), []
    for equation in reversed(jaxpr.eqns):
        if any(id(variable) in wanted for variable in equation.outvars):
            equations.append(equation)
            wanted.update(map(id, equation.invars))
    for equation in reversed(equations):
        known |= zip(equation.outvars, _results(graph, equation, [*map(read, equation.invars)]), strict=True)
    return [*map(read, jaxpr.outvars)]


def _results(graph: Graph, equation: Any, values: list[Value]) -> Sequence[Value]:
    name, params = equation.primitive.name, equation.params

    def evaluated(*arrays: Any) -> list[np.ndarray]:
        found = equation.primitive.bind(*arrays, **params)
        return [*map(np.asarray, found if equation.primitive.multiple_results else [found])]

    def full(count: int | None) -> list[Value]:
        return [graph.full(value, own.aval.shape) for value, own in zip(values[:count], equation.invars, strict=False)]

    if name in _IDENTITIES:
        return values
    if name not in ("scan", "while") and (inner := params.get("jaxpr", params.get("call_jaxpr"))) is not None:
        if getattr(inner, "jaxpr", inner).debug_info.func_name == arctan_series.fun.__name__ and isinstance(
            values[0], Tensor
        ):
            return [graph.each("Atan", *values)]
        return _translated(graph, inner, values)
    if not any(isinstance(value, Tensor) for value in values):
        return evaluated(*values)
    if name == "cond":
        branches = [_translated(graph, branch, values[1:]) for branch in params["branches"]]
        return [_select(graph, values[0], *cases) for cases in zip(*branches, strict=True)]
    if name in _MOVES:
        return graph.moved(evaluated, *full(None))
    if (moved := _MOVES_BY_INDEX.get(name)) and not any(isinstance(value, Tensor) for value in values[moved:]):
        params = params | ({"fill_value": 0} if name == "gather" else {})
        return graph.moved(lambda *numbered: evaluated(*numbered, *values[moved:]), *full(moved))
    if name in _SCATTERS and not isinstance(values[1], Tensor):
        return [_scattered(graph, equation, *full(None))]
    if name in _RUNNING:
        return [_running(graph, _RUNNING[name], full(None)[0], params["axis"], params["reverse"])]
    result = equation.outvars[0].aval
    found = _elementwise(graph, name, params, values, result.dtype)
    return [found if found is not None else _reshaping(graph, name, params, values[0], lambda: full(None), result)]


def _elementwise(graph: Graph, name: str, params: Any, values: list[Value], dtype: np.dtype) -> Value | None:
    first, each = values[0], graph.each
    one = np.ones((), first.dtype)
    if name in _COMPARE or name == "ne":
        compared = each(_COMPARE.get(name, "Equal"), *values, dtype=bool)
        return each("Not", compared) if name == "ne" else compared
    if dtype.kind == "b" and name in _LOGIC:
        return each(_LOGIC[name], *values)
    if name in _EACH and dtype.kind != "b":
        return each(_EACH[name], *(graph.cast(value, dtype) for value in values))
    match name:
        case "convert_element_type":
            return graph.cast(first, dtype)
        case "select_n":
            return _select(graph, *values)
        case "clamp":
            return each("Min", each("Max", values[1], first), values[2])
        case "square" | "integer_pow":
            power = params.get("y", 2)
            product = functools.reduce(functools.partial(each, "Mul"), [first] * abs(power) or [one])
            return product if power >= 0 else each("Div", one, product)
        case "rsqrt":
            return each("Reciprocal", each("Sqrt", first))
        case "log1p":
            return each("Log", each("Add", first, one))
        case "expm1":
            return each("Sub", each("Exp", first), one)
        case "rem":
            return each("Mod", *values, fmod=1)
        case "is_finite":
            return each("Less", each("Abs", first), one * np.inf, dtype=bool)
        case "atan2":
            return _arctan2(graph, *values)
    return None


def _arctan2(graph: Graph, y: Value, x: Value) -> Value:
    each, one, zero = graph.each, np.ones((), y.dtype), np.zeros((), y.dtype)

    def negative(value: Value) -> Value:
        """Its sign bit, which the reciprocal shows even for a zero."""
        return each("Less", each("Add", value, each("Reciprocal", value)), zero, dtype=bool)

    flat = each("And", *(each("Equal", value, zero, dtype=bool) for value in (y, x)))
    near = each("Atan", each("Div", y, each("Where", flat, one, x)))
    half = each("Where", negative(y), one * -math.pi, one * math.pi)
    return each("Where", negative(x), each("Add", near, half), near)


def _scattered(graph: Graph, equation: Any, operand: Value, indices: Any, updates: Value) -> Value:
    """`.at[...]` with fixed indices. Each pass applies one update to every element that still has one waiting."""
    size, count, params = math.prod(operand.shape), math.prod(updates.shape), equation.params
    options = {"dimension_numbers": params["dimension_numbers"], "mode": params["mode"]}
    waiting, operation = np.arange(count, dtype=np.int32).reshape(updates.shape), _SCATTERS[equation.primitive.name]
    none = np.full(operand.shape, -1, np.int32)
    while (last := np.asarray(jax.lax.scatter_max(none, indices, waiting, **options))).max() >= 0:
        picks = np.where(last < 0, np.arange(size).reshape(operand.shape), size + last)
        (placed,) = graph.moved(lambda *_, picks=picks: [picks], operand, updates)
        if operation is None:
            return placed
        operand = graph.full(_select(graph, last >= 0, operand, graph.each(operation, operand, placed)), operand.shape)
        waiting = np.where(np.isin(waiting, last), -1, waiting)
    return operand


def _running(graph: Graph, operation: str, value: Value, axis: int, reverse: bool) -> Value:
    """A running product, least or greatest, by doubling the reach at each pass."""
    length, reach = value.shape[axis], 1
    along = np.arange(length).reshape([-1 if own == axis else 1 for own in range(len(value.shape))])
    while reach < length:
        (earlier,) = graph.moved(lambda index, by=reach: [np.roll(index, -by if reverse else by, axis)], value)
        has_earlier = along < length - reach if reverse else along >= reach
        value = graph.full(_select(graph, has_earlier, value, graph.each(operation, value, earlier)), value.shape)
        reach *= 2
    return value


def _select(graph: Graph, which: Value, *cases: Value) -> Value:
    if not isinstance(which, Tensor) and which.min() == which.max():
        return cases[int(which.flat[0])]
    if cases[0].dtype == bool:  # ONNX Runtime has no Where for these
        return graph.cast(_select(graph, which, *(graph.cast(case, np.float32) for case in cases)), bool)
    chosen = cases[0]
    for number, case in enumerate(cases[1:], 1):
        it_is = which if which.dtype == bool else graph.each("Equal", which, np.array(number, which.dtype), dtype=bool)
        chosen = graph.each("Where", it_is, case, chosen)
    return chosen


def _reshaping(graph: Graph, name: str, params: Any, first: Value, full: Callable[[], list[Any]], result: Any) -> Value:
    """The operations whose result has another shape than their operands."""
    if name == "broadcast_in_dim" and isinstance(first, Tensor):
        sizes = dict(zip(reversed(params["broadcast_dimensions"]), reversed(first.shape), strict=False))
        return replace(first, shape=tuple(sizes.get(axis, 1) for axis in range(result.ndim)))
    if name in ("reshape", "squeeze") and (name == "squeeze" or params["dimensions"] is None):
        whole = full()[0]
        return graph.tensor(whole.name, stored(whole.shape), whole.dtype, result.shape)
    if name.removeprefix("reduce_") in _REDUCE and name.startswith("reduce_"):
        numbers = graph.cast(full()[0], np.float32 if first.dtype == bool else first.dtype)
        operation = "Reduce" + _REDUCE[name.removeprefix("reduce_")]
        return graph.cast(graph.reduce(operation, numbers, params["axes"]), result.dtype)
    if name in ("argmax", "argmin"):
        operand = graph.cast(full()[0], np.float32)
        whole = graph.shaped(operand, operand.shape)
        found = graph.node(f"Arg{name[3:].capitalize()}", whole, axis=params["axes"][0], keepdims=0)
        return graph.cast(graph.tensor(found, result.shape, np.int64, result.shape), result.dtype)
    if name == "cumsum":
        axis = graph.constant(params["axis"], np.int64)
        sums = graph.node("CumSum", graph.shaped(full()[0], result.shape), axis, reverse=int(params["reverse"]))
        return graph.tensor(sums, result.shape, result.dtype, result.shape)
    if name == "dot_general":
        return _product(graph, [graph.cast(value, result.dtype) for value in full()], params, result)
    raise InputError(f"it uses the JAX operation `{name}` in a way that has no ONNX form here")


def _product(graph: Graph, operands: list[Value], params: Any, result: Any) -> Value:
    """Each side is arranged as `[batch, rows, columns]`, without the axes that ONNX can do without."""
    names, sizes = [], []
    for side, (value, summed, batch) in enumerate(zip(operands, *params["dimension_numbers"], strict=True)):
        free = [axis for axis in range(len(value.shape)) if axis not in (*summed, *batch)]
        groups = (batch, summed, free) if side else (batch, free, summed)
        order, shape = [axis for group in groups for axis in group], value.shape
        if isinstance(value, Tensor):
            (value,) = graph.moved(lambda index, order=order: [index.transpose(order)], value)
        else:
            value = value.transpose(order)
        sizes.append(tuple(math.prod(shape[axis] for axis in group) for group in groups))
        vector = sizes[0][:2] == (1, 1)
        names.append(graph.shaped(value, sizes[side][2 - side :] if vector else sizes[side]))
    held = (sizes[1][2],) if vector else (*sizes[0][:2], sizes[1][2])
    return graph.tensor(graph.node("MatMul", *names), held, result.dtype, result.shape)
