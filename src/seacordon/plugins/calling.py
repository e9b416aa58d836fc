"""The one way in which users' code is called. It is written for one boat, target or fleet, and serves a whole batch.

Its first call is made from Python, with real values. Code that answers with JAX arrays, and can be traced, is from then
on compiled with the engine. Any other is called from Python, once for each live element of the batch.

Arrays end in the batch's axes, as everywhere in the engine. The user's code sees them without those.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.errors import InputError
from seacordon.plugins.plugin import Plugin, UnfitError
from seacordon.world.rng import Rng

PIECE = 24_000  # elements; JAX copies up to 100 KiB at once
When = Callable[..., str]  # a moment in words, from an element's index in the batch


def first_call(plugin: Plugin, start: tuple[Any, Any] | None, view: Any) -> tuple[Any, Any, Any]:
    """Decides `plugin.traced`, and returns the memory before and after, and the answer. `start` is for `init`.

    Tracing alone would not tell: it would freeze `np.random`, and hand tracers to code that keeps its arguments.
    """

    def call(start: Any, view: Any) -> tuple[Any, Any, Any]:
        memory = None if start is None else plugin.init(*start)
        return memory, *plugin.act(memory, view)

    def is_jax(result: tuple[Any, Any, Any]) -> bool:
        return any(isinstance(leaf, Array) for leaf in jax.tree.leaves(result[-1]))

    def can_be_traced() -> bool:
        results = []
        with contextlib.suppress(Exception):
            jax.eval_shape(lambda *tracers: results.append(call(*tracers)), start, view)
        return any(map(is_jax, results))

    try:
        result = call(start, view)
    except Exception:
        plugin.traced = can_be_traced()  # JAX code may use what NumPy's arrays lack, such as `.at`
        if not plugin.traced:
            raise
        return None, None, None
    plugin.traced = is_jax(result) and can_be_traced()
    return result


def try_out(plugin: Plugin, start: tuple[Any, Any] | None, view: Any, live: Array) -> Any:
    """`first_call` on the first live element of a batch. It returns the memory that `init` gave."""
    with blaming(plugin, "at its first call"):
        memory = first_call(plugin, *_first_live((start, view), live))[0]
        return None if plugin.traced else memory


def _first_live(tree: Any, live: Array) -> Any:
    chosen = np.asarray(live)
    return next(one_by_one(tree, chosen if chosen.any() else ~chosen))


def compiled_before(plugin: Plugin, start: tuple[Any, Any] | None, view: Any, live: Array) -> Plugin:
    """After `try_out`: the plugin whose compiled programs serve for this one.

    JAX code must trace to the same program, since the user may have changed what it reads. Python code is called
    afresh at every step, so only the shape of its memory matters.
    """

    def call(start: Any, view: Any) -> list[Any]:
        results = plugin.act(None if start is None else plugin.init(*start), view)
        return [leaf for leaf in jax.tree.leaves(results) if isinstance(leaf, Array | np.ndarray | np.number | Real)]

    if plugin.traced:
        return plugin.twin(jax.jit(call).lower(*_first_live((start, view), live)).as_text())
    return plugin.twin(repr(jax.tree.map(lambda array: (array.shape, array.dtype), plugin.memory_like)))


@contextlib.contextmanager
def blaming(plugin: Plugin, when: str, errors: type[Exception] = Exception) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise plugin.blame(error, when)  # noqa: B904  (blame sets the cause)


def traced(plugin: Plugin, function: Callable[..., Any], arguments: tuple[Any, ...], axes: int) -> Any:
    """`function(jnp, *arguments)` over the last `axes` of its arguments."""
    batched: Any = functools.partial(function, jnp)
    for _ in range(axes):
        batched = jax.vmap(batched, -1, -1)
    with blaming(plugin, "at its first call", UnfitError):
        return batched(*arguments)


def in_python(
    plugin: Plugin, function: Callable[..., Any], arguments: tuple[Any, ...], live: np.ndarray, when: When
) -> Iterator[tuple[Any, Any]]:
    """Each live index, with `function(index, *arguments)` for that element."""
    indices = map(tuple, np.argwhere(live).tolist())
    for index, *own in zip(indices, *(one_by_one(tree, live) for tree in arguments), strict=True):
        try:
            result = function(index, *own)
        except Exception as error:
            raise plugin.blame(error, when(*index))  # noqa: B904
        yield index, result


def call(
    plugin: Plugin, function: Callable[..., Any], arguments: tuple[Any, ...], like: Any, live: Array, time: Array | None
) -> Any:
    """`function(arrays, *arguments)` over the axes of `live`, from within compiled code.

    One call's result is shaped as `like` is. Compiled code cannot raise, so the first failure is left in
    `plugin.fault`.
    """
    if plugin.traced:
        return traced(plugin, function, arguments, live.ndim)
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((*leaf.shape, *live.shape), leaf.dtype), like)

    def on_host(arguments: Any, live: Any, time: Any) -> Any:
        results = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        columns, when = jax.tree.leaves(results), functools.partial(_when, plugin, time)
        asked = np.asarray(live) & (plugin.fault is None)
        try:
            for index, result in in_python(plugin, lambda _, *own: function(np, *own), arguments, asked, when):
                for column, value in zip(columns, jax.tree.leaves(result), strict=True):
                    column[..., *index] = value
        except InputError as fault:
            plugin.fault = fault
        return results

    return _called_back(on_host, shapes, arguments, live, time)


def call_once(plugin: Plugin, function: Callable[..., Any], arguments: tuple[Any, ...], like: Any, time: Array) -> Any:
    """As `call`, for code that takes a whole batch."""
    if plugin.traced:
        return traced(plugin, function, arguments, 0)
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), like)

    def on_host(arguments: Any, time: Any) -> Any:
        if plugin.fault is None:
            try:
                return function(np, *arguments)
            except Exception as error:
                plugin.fault = plugin.blame(error, f"at {time.max():.1f} s")
        return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)

    return _called_back(on_host, shapes, arguments, time)


def _called_back(function: Callable[..., Any], shapes: Any, *arguments: Any) -> Any:
    """`function(*arguments)` on NumPy arrays, from within compiled code.

    JAX hands a large array over through its pool of threads. With a callback waiting on each core, that never ends.
    """
    leaves, structure = jax.tree.flatten(arguments)
    forms = [jnp.shape(leaf) for leaf in leaves]

    def on_host(pieces: list[list[Any]]) -> Any:
        whole = [np.concatenate([*map(np.asarray, own)]).reshape(form) for own, form in zip(pieces, forms, strict=True)]
        return function(*jax.tree.unflatten(structure, whole))

    pieces = [jnp.split(jnp.ravel(leaf), [*range(PIECE, jnp.size(leaf), PIECE)]) for leaf in leaves]
    return jax.pure_callback(on_host, shapes, pieces, vmap_method="sequential")


def report_faults(plugin: Plugin, wrong: Array, time: Array | None, problem: str) -> None:
    """Leave the first element that is `wrong` in `plugin.fault`. It costs nothing while none is."""

    def note(wrong: Any, time: Any) -> None:
        if plugin.fault is None and np.any(wrong):
            plugin.fault = plugin.blame(UnfitError(problem), _when(plugin, time, *np.argwhere(np.asarray(wrong))[0]))

    jax.lax.cond(wrong.any(), lambda: jax.debug.callback(note, wrong, time), lambda: None)


def not_finite(what: str) -> str:
    return f"returned {what} that is NaN or infinite"


def _when(plugin: Plugin, time: Any, *index: int) -> str:
    if time is None:
        return "when the boats were to be assigned"
    vessel = "boat" if plugin.role == "reward" else "target"
    return f"at {np.asarray(time)[index[-1]]:.1f} s, for {vessel} {index[0] + 1}"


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


def keys_of(rng: Rng) -> Array:
    """Two `uint32` words, which serve both as a JAX key and as a NumPy seed."""
    return jnp.stack(jnp.broadcast_arrays(rng.high, rng.low))


def one_by_one(tree: Any, chosen: np.ndarray) -> Iterator[Any]:
    """The tree as each chosen element of the batch sees it, in the order of `np.argwhere(chosen)`."""
    if isinstance(tree, tuple) and hasattr(tree, "_fields") and tree:  # views are many, and this is five times quicker
        return map(type(tree), *(one_by_one(field, chosen) for field in tree))
    leaves, structure = jax.tree.flatten(tree)
    rows = [np.moveaxis(np.asarray(leaf)[..., chosen], -1, 0) for leaf in leaves]
    if jax.tree_util.treedef_is_leaf(structure) and rows:
        return iter(rows[0])
    return (jax.tree.unflatten(structure, [row[index] for row in rows]) for index in range(chosen.sum()))


def initial_memory(memory: Any, arrays: Any) -> Any:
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


def raise_faults(plugins: tuple[Plugin, ...], results: Any) -> None:
    """Raise what the plugins met while `results` were computed."""
    if plugins:
        jax.block_until_ready(results)
        jax.effects_barrier()
    for plugin in plugins:
        fault, plugin.fault = plugin.fault, None
        if fault is not None:
            raise fault
