"""A device for each core, and spreading worlds over devices."""

import functools
import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib import xla_client

from seacordon.errors import InputError
from seacordon.programs import Program, forget_programs

AXIS = "shard"
MOST_CPU_DEVICES = 16

# Compiling costs by the kernel, and each small sum that is lifted out of a loop becomes one, for no gain in speed.
FEWER_KERNELS = {"xla_disable_hlo_passes": "while-loop-invariant-code-motion"}
MAPPING_LIMIT = Path("/proc/sys/vm/max_map_count")
PROGRAM_MAPPINGS = 4_000  # of the largest


@functools.cache
def _first_process() -> int:
    return os.getpid()


def refuse_a_fork() -> None:
    """Before any use of a device. A fork has none of the threads of a JAX that has started, and would wait for ever."""
    if _first_process() != os.getpid():
        raise InputError(
            "this process was forked from one that had started JAX, and would hang. Start workers with spawn: "
            'multiprocessing.get_context("spawn"), or vector_kwargs={"context": "spawn"} in gymnasium.make_vec.'
        )


def shards_for(worlds: int, least_each: int) -> int:
    """The most devices that share `worlds` evenly with enough for each."""
    refuse_a_fork()
    fits = (n for n in range(len(devices()), 1, -1) if worlds % n == 0 and worlds // n >= least_each)
    return next(fits, 1)


@functools.cache
def devices() -> tuple[Any, ...]:
    """JAX's own, unless that is one CPU device only because the user has not said how many. Then one for each core."""
    own = tuple(jax.local_devices())
    chosen = jax.config.values["jax_num_cpu_devices"] > 0 or "platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if chosen or len(own) > 1 or own[0].platform != "cpu":
        return own
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return own if cores == 1 else _cpu_devices(min(cores, MOST_CPU_DEVICES))


@functools.cache
def episode_devices() -> tuple[Any, ...]:
    """Where episodes are played: every device, and never a single CPU device.

    XLA rounds a program for one device otherwise than the same program for several, and a close call could then end
    otherwise with the number of cores.
    """
    return _cpu_devices(2) if len(devices()) == 1 and devices()[0].platform == "cpu" else devices()


def _cpu_devices(count: int) -> tuple[Any, ...]:
    """Of a client that is ours alone, so that the user's JAX stays as it is."""
    client: Any = xla_client.make_cpu_client(num_devices=count)
    return tuple(client.local_devices())


def _mesh(shards: int) -> Mesh | None:
    """None where there are too few devices."""
    able = episode_devices() if shards == len(episode_devices()) else devices()
    return Mesh(np.array(able[:shards]), (AXIS,)) if shards <= len(able) else None


def per_shard(function: Callable[..., Any], shards: int) -> Callable[..., Any]:
    """`function(common, *local)` on a device for each shard. Arrays of `local` and of the result lead with the shard.

    With fewer devices than shards, as when a run resumes on a smaller machine, one device does them all.
    """

    def on_one(common: Any, *local: Any) -> Any:
        result = function(common, *jax.tree.map(lambda array: array[0], local))
        # Naming the dtype drops JAX's weak types, which would compile a second time when a result is fed back.
        return jax.tree.map(lambda array: jnp.asarray(array, jnp.result_type(array))[None], result)

    def spread(common: Any, *local: Any) -> Any:
        if (mesh := _mesh(shards)) is None:
            return jax.vmap(lambda *own: function(common, *own), axis_name=AXIS)(*local)
        if shards == 1:
            return on_one(common, *local)
        specs = PartitionSpec(), *[PartitionSpec(AXIS)] * len(local)
        mapped = jax.shard_map(on_one, mesh=mesh, in_specs=specs, out_specs=PartitionSpec(AXIS), check_vma=False)
        return mapped(common, *local)

    return spread


def program(function: Callable[..., Any], shards: int, name: str | None = None) -> Program:
    """`per_shard`, compiled, to be called from Python and not from within another program."""
    return Program(per_shard(function, shards), name and f"{name} {shards}", options=FEWER_KERNELS)


def placed[T](tree: T, shards: int, *, split: bool) -> T:
    """Arrays put where `per_shard` wants them: split by their first axis, or copied to each device."""
    if shards == 1 or (mesh := _mesh(shards)) is None:
        return jax.device_put(tree)
    return jax.device_put(tree, NamedSharding(mesh, PartitionSpec(AXIS) if split else PartitionSpec()))


def structure_of(tree: Any) -> Any:
    """Equal for pytrees that share a compiled program."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, tuple(getattr(leaf, "shape", ()) for leaf in leaves)


def unsharded[T](tree: T, axis: int = -1) -> T:
    """The result of a `per_shard` program in NumPy, with the shards joined along their world `axis`."""
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array), axis=axis), tree)


def first_axes_merged[T](tree: T) -> T:
    return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), tree)


def has_room_for(programs: int) -> bool:
    """Linux aborts a process that runs out of memory mappings, of which it usually allows 65,530."""
    if sys.platform != "linux" or not MAPPING_LIMIT.exists():
        return True
    return (
        int(MAPPING_LIMIT.read_text()) - Path("/proc/self/maps").read_bytes().count(b"\n")
        > (programs + 1) * PROGRAM_MAPPINGS
    )


def make_room_for_programs(programs: int = 2) -> None:
    """Drop the compiled programs if there is little room. Those that are needed again come back from the disk cache."""
    refuse_a_fork()
    if not has_room_for(programs):
        forget_programs()
        gc.collect()
