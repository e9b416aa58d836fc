"""Calling code that was written for one boat, target or fleet on a whole batch, whether it is JAX or NumPy.

Arrays end in the batch's axes, as everywhere in the engine. The user's code sees them without those.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.parts import Part, UnfitError
from seacordon.world.noise import Stream


def keys_of(stream: Stream) -> Array:
    """Two `uint32` words, which serve both as a JAX key and as a NumPy seed."""
    return jnp.stack(jnp.broadcast_arrays(stream.high, stream.low))


def made_up(arguments: Any, axes: int) -> Any:
    """Plausible NumPy values in the shapes that one call would be given."""
    random = np.random.default_rng(0)
    return jax.tree.map(lambda a: np.asarray(random.uniform(1, 2, a.shape[:-axes])).astype(a.dtype)[()], arguments)


def is_jax(function: Callable[..., Any], example: Any) -> bool:
    """Whether the function answers NumPy arguments with JAX arrays, and can be compiled.

    Tracing alone would not tell: it would freeze `np.random` and hand tracers to code that keeps its arguments.
    """
    answers: list[Any] = []
    with contextlib.suppress(Exception), np.errstate(all="ignore"):  # a real error comes again, with real values
        jax.eval_shape(lambda: answers.extend(jax.tree.leaves(function(*example))))
        if any(isinstance(answer, Array) for answer in answers):
            jax.eval_shape(lambda *traced: answers.extend([function(*traced)]), *example)
            return True
    return False


def vmapped(function: Callable[..., Any], axes: int) -> Callable[..., Any]:
    return function if axes == 0 else jax.vmap(vmapped(function, axes - 1), -1, -1)


def one_by_one(tree: Any, chosen: np.ndarray) -> Iterator[Any]:
    """The tree as each chosen element of the batch sees it, in the order of `np.argwhere(chosen)`."""
    if isinstance(tree, tuple) and hasattr(tree, "_fields") and tree:  # views are many, and this is five times quicker
        return map(type(tree), *(one_by_one(field, chosen) for field in tree))
    leaves, structure = jax.tree.flatten(tree)
    rows = [np.moveaxis(np.asarray(leaf)[..., chosen], -1, 0) for leaf in leaves]
    if jax.tree_util.treedef_is_leaf(structure) and rows:
        return iter(rows[0])
    return (jax.tree.unflatten(structure, [row[index] for row in rows]) for index in range(chosen.sum()))


def as_numbers(value: Any, shape: tuple[int, ...] | None, wanted: str, arrays: Any) -> Any:
    """`value` as an array of `arrays`, which is `np` or `jnp`."""
    try:
        array = arrays.asarray(value)
    except (TypeError, ValueError):
        array = None
    if array is None or array.dtype.kind not in "biuf":
        raise UnfitError(f"returned {type(value).__name__}, where {wanted} is expected")
    if shape is not None and array.shape != shape:
        raise UnfitError(f"returned shape {array.shape}, where {wanted} is expected")
    return array


def first_memory(memory: Any, arrays: Any) -> Any:
    """Python's own numbers become floats, since a count that starts at 0 seldom stays whole."""

    def leaf(value: Any) -> Any:
        array = as_numbers(float(value) if type(value) is int else value, None, "a memory of numbers", arrays)
        return array.astype(jax.dtypes.canonicalize_dtype(array.dtype))

    return jax.tree.map(leaf, memory)


def next_memory(memory: Any, before: Any, arrays: Any) -> Any:
    def leaf(value: Any, old: Any) -> Any:
        array = as_numbers(value, old.shape, f"the memory's first shape {old.shape}", arrays)
        if not np.can_cast(array.dtype, old.dtype, "same_kind"):
            raise UnfitError(f"returned a memory of {array.dtype}, but `init` began it as {old.dtype}")
        return array.astype(old.dtype)

    structure: Any = jax.tree.structure(memory)
    if structure != jax.tree.structure(before):
        raise UnfitError("returned a memory that is not built as the one from `init` is")
    return jax.tree.map(leaf, memory, before)


def call_each(
    part: Part, function: Callable[..., Any], arguments: Any, like: Any, live: Array, time: Array | None, compiled: bool
) -> Any:
    """`function(arrays, *arguments)` over the axes of `live`, with results shaped as `like` is for one call.

    Code that is not `compiled` is called back in Python, only where `live`; its first failure is left in `part.fault`.
    """
    if compiled:
        try:
            return vmapped(lambda *own: function(jnp, *own), live.ndim)(*arguments)
        except UnfitError as error:
            raise part.blame(error, "at its first call") from None
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((*leaf.shape, *live.shape), leaf.dtype), like)

    def in_python(arguments: Any, live: Any, time: Any) -> Any:
        live, results = np.asarray(live), jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        columns = jax.tree.leaves(results)
        for index, *own in zip(np.argwhere(live), *(one_by_one(tree, live) for tree in arguments), strict=True):
            if part.fault is not None:
                break
            try:
                for column, value in zip(columns, jax.tree.leaves(function(np, *own)), strict=True):
                    column[..., *index] = value
            except Exception as error:
                part.fault = part.blame(error, _when(part, index, time))
        return results

    return jax.pure_callback(in_python, shapes, arguments, live, time, vmap_method="sequential")


def report_faults(part: Part, wrong: Array, time: Array | None, problem: str) -> None:
    """Leave the first element that is `wrong` in `part.fault`. It costs nothing while none is."""

    def note(wrong: Any, time: Any) -> None:
        if part.fault is None and np.any(wrong):
            part.fault = part.blame(UnfitError(problem), _when(part, np.argwhere(np.asarray(wrong))[0], time))

    jax.lax.cond(wrong.any(), lambda: jax.debug.callback(note, wrong, time), lambda: None)


def _when(part: Part, index: np.ndarray, time: Any) -> str:
    if time is None:
        return "when the boats were to be assigned"
    vessel = "boat" if part.role == "reward" else "target"
    return f"at {np.asarray(time)[index[-1]]:.1f} s, for {vessel} {index[0] + 1}"


def parts_in(tree: Any) -> tuple[Part, ...]:
    """The users' parts among the stages in a tree."""
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: hasattr(node, "part"))
    return tuple(node.part for node in nodes if hasattr(node, "part"))


def raise_faults(parts: tuple[Part, ...], results: Any) -> None:
    """Raise what the parts met while `results` were computed."""
    if parts:
        jax.block_until_ready(results)
        jax.effects_barrier()
    for part in parts:
        fault, part.fault = part.fault, None
        if fault is not None:
            raise fault
