"""Compiled programs that work whatever the user's JAX settings are, change none of them, and are kept on disk."""

from __future__ import annotations

import contextlib
import copyreg
import functools
import hashlib
import io
import math
import os
import pickle
import pkgutil
import platform
import types
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import equinox
import jax
import jaxlib
import numpy as np
from jax._src.config import persistent_cache_min_compile_time_secs
from jax._src.core import trace_state_clean
from jax.experimental import serialize_executable

from seacordon.program_store import ProgramStore

_OWN_SETTINGS: dict[Any, Any] = {
    jax.numpy_rank_promotion: "allow",
    jax.numpy_dtype_promotion: "standard",
    jax.debug_nans: False,  # rows that do not count may hold anything
    jax.debug_infs: False,
    jax.disable_jit: False,
    jax.transfer_guard: "allow",
    jax.default_prng_impl: "threefry2x32",
    jax.threefry_partitionable: True,
    # Our programs stay out of JAX's own cache: one that came back from there could not be stored again.
    persistent_cache_min_compile_time_secs: math.inf,
}
# It compiles a sixth sooner than the default, and runs as fast.
_ON_A_CPU = {"xla_backend_optimization_level": 1}
_EVERY: weakref.WeakSet[Program] = weakref.WeakSet()


# JAX tells this object by its identity, which pickling would lose. A stored program's results would then match nothing.
if (_layout := getattr(jax.core.ShapedArray((), np.float32), "layout", None)) is not None:
    copyreg.pickle(type(_layout), lambda _: (pkgutil.resolve_name, ("jax._src.core:AutoLayout",)))


@contextlib.contextmanager
def own_settings(*, double: bool = False) -> Iterator[None]:
    """For this thread, and only meanwhile. It decorates every function by which a user sets JAX to work."""
    with contextlib.ExitStack() as stack:
        for setting, value in (_OWN_SETTINGS | {jax.enable_x64: double}).items():
            stack.enter_context(setting(value))
        yield


class Program:
    """`jax.jit` of a function whose arguments are all pytrees of arrays.

    A stored program is found by its traced text. With a `name`, which says that the function closes over nothing
    that the name does not tell, the command line finds it without tracing.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str | None = None,
        *,
        double: bool = False,
        donate: int | None = None,
        options: dict[str, Any] | None = None,  # for the CPU's compiler
    ) -> None:
        self._function, self._name, self._donate, self._options = function, name, donate, options
        self._double, self._nested, self._loaded = double, jax.jit(function), dict[Any, Any]()
        _EVERY.add(self)

    def __call__(self, *arguments: Any) -> Any:
        if not trace_state_clean():  # within another program, such as a user's own
            with own_settings(double=self._double):
                return self._nested(*arguments)
        leaves, structure = jax.tree.flatten(arguments)
        forms = tuple(map(_form, leaves))
        if (compiled := self._loaded.get((structure, forms))) is None:
            with own_settings(double=self._double):
                compiled = self._loaded[structure, forms] = self._found(structure, leaves)
        with own_settings(double=self._double) if self._double or _is_unusual() else contextlib.nullcontext():
            return compiled(*leaves)

    def forget(self) -> None:
        self._loaded.clear()

    def _found(self, structure: Any, leaves: list[Any]) -> Any:
        if not jax.config.values["jax_enable_compilation_cache"]:
            return self._lowered(structure, leaves).compile()
        store, devices = ProgramStore(jax.config.values["jax_compilation_cache_dir"]), _devices_of(leaves)
        setting = (
            f"{_machine()} {devices} {devices[0].device_kind} {_ON_A_CPU} {self._options} {os.environ.get('XLA_FLAGS')}"
        )

        def loaded(key: str, results: Any) -> Any:
            given, stored = jax.tree.structure(((0,) * len(leaves), {})), store.get(key)
            return stored and serialize_executable.deserialize_and_load(
                stored, given, results, devices[0].client, devices
            )

        shortcut = self._shortcut(structure, leaves, setting)
        if shortcut and (pointer := store.get(shortcut)):
            key, results = pickle.loads(pointer)
            if compiled := loaded(key, jax.tree.structure(results)):
                return compiled
        lowered = self._lowered(structure, leaves)
        if "callback" in (text := lowered.as_text()):  # to Python code of this process
            return lowered.compile()
        constants = jax.device_get(list(lowered._lowering.const_args))  # of which the text has only the shapes
        key = _digest(f"{setting} {text}".encode() + b"".join(np.asarray(one).tobytes() for one in constants))
        if not (compiled := loaded(key, lowered.out_tree)):
            compiled = lowered.compile()
            if any(one.device_set != set(devices) for one in jax.tree.leaves(compiled.output_shardings)):
                return compiled  # the arguments do not tell on which devices to load it
            store.put(key, serialize_executable.serialize(compiled)[0])
        if shortcut:
            store.put(shortcut, pickle.dumps((key, lowered.out_tree.unflatten([0] * lowered.out_tree.num_leaves))))
        return compiled

    def _lowered(self, structure: Any, leaves: list[Any]) -> Any:
        """Unused arguments are kept, so that the text says all about how it is called."""

        def flat(*given: Any) -> Any:
            return self._function(*jax.tree.unflatten(structure, given))

        options = (_ON_A_CPU | (self._options or {})) if jax.default_backend() == "cpu" else None
        owners = [number for number, own in enumerate(structure.children()) for _ in range(own.num_leaves)]
        donated = [place for place, owner in enumerate(owners) if owner == self._donate]
        return jax.jit(flat, donate_argnums=donated, keep_unused=True, compiler_options=options).lower(*leaves)

    def _shortcut(self, structure: Any, leaves: list[Any], setting: str) -> str | None:
        """None where the program may hold code that the stamp of our source does not cover."""
        if self._name is None or not ProgramStore.trusts_the_source:
            return None
        pickler = _OnlyOurCode(pickled := io.BytesIO())
        pickler.fast = True  # or which objects happen to be shared would show in the bytes
        try:
            pickler.dump(structure)
        except pickle.PicklingError:
            return None
        return _digest(
            f"{self._name} {setting} {_source_stamp()} {list(map(_form, leaves))}".encode() + pickled.getvalue()
        )


def named_program(function: Callable[..., Any]) -> Program:
    """For a function at the top of a module."""
    return Program(function, f"{function.__module__}.{function.__qualname__}")


def forget_programs() -> None:
    for program in list(_EVERY):
        program.forget()
    jax.clear_caches()


class _OnlyOurCode(pickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, type | types.FunctionType):
            package = (item.__module__ or "").partition(".")[0]
            if package not in ("seacordon", "jax", "jaxlib", "equinox", "builtins") or item.__name__ == "Plugin":
                raise pickle.PicklingError(item)
        return NotImplemented


def _is_unusual() -> bool:
    """Whether a setting is in force that would change how a compiled program is called."""
    c: Any = jax.config
    return bool(c.jax_enable_x64 or c.jax_debug_nans or c.jax_debug_infs or c.jax_transfer_guard_host_to_device)


def _form(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray | np.generic):
        return leaf.shape, leaf.dtype
    return (leaf.aval, leaf.sharding) if isinstance(leaf, jax.Array) else type(leaf)


def _devices_of(leaves: list[Any]) -> list[Any]:
    """Those of the arguments that are spread most widely, or the default one."""
    spread = (leaf.devices() for leaf in leaves if isinstance(leaf, jax.Array) and leaf.committed)
    return sorted(max(spread, key=len, default=jax.device_put(0).devices()), key=lambda device: device.id)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@functools.cache
def _machine() -> str:
    """A home folder may be shared by unlike processors."""
    described = Path("/proc/cpuinfo")
    lines = described.read_text().splitlines() if described.exists() else []
    features = next((line for line in lines if line.startswith(("flags", "Features"))), platform.processor())
    return f"{jax.__version__} {jaxlib.version.__version__} {platform.python_version()} {features}"


@functools.cache
def _source_stamp() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest(f"{equinox.__version__} {np.__version__}".encode() + b"".join(path.read_bytes() for path in sources))
