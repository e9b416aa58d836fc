"""Playing whole episodes in batches.

One compiled program serves `run` and `evaluate`, and episode k always has the same place in a batch of the same
width. So an episode repeats to the last bit, whatever else is played with it, and a failure can be replayed.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from jax import Array

from seacordon.assembly.task import Task, as_arrays
from seacordon.control.controller import Controller
from seacordon.episodes.host_loop import Assembled, HostLoop
from seacordon.episodes.recording import Progress, Rows, recorded_step
from seacordon.episodes.simulator import SimState, first_memory, sim_observe, sim_reset
from seacordon.episodes.tally import Tally
from seacordon.programs import named_program
from seacordon.runtime import episode_devices, make_room_for_programs, placed, program, unsharded
from seacordon.sensing.senses import AbstractSenses
from seacordon.world.rng import Rng, Use

BLOCK_STEPS = 25
BOATS_PER_BATCH = 512


@dataclass(frozen=True)
class Played:
    """Some episodes, on the last axis of every array."""

    episodes: np.ndarray
    tally: Tally
    rows: Rows | None


def worlds_per_device(task: Task) -> int:
    """Worlds in one device's batch: enough to fill the vector lanes, few enough to stay in the cache."""
    return 2 ** int(np.log2(np.clip(BOATS_PER_BATCH // task.layout.boats.number, 1, 64)))


def _start(given: tuple[Task, Array], episodes: Array, use: Use) -> Progress:
    """Without a controller's memory, so that all controllers share this program."""
    task, seed = given
    return Progress.start(task, sim_reset(task, Rng.of_episodes(seed, episodes, use)))


def _first_memory(assembled: Assembled, sim: SimState) -> Any:
    return first_memory(*assembled, sim)


def _step(task: Task, controller: Controller, state: Progress) -> tuple[Progress, Rows]:
    picture = sim_observe(task, state.sim)
    memory, given, filtered = controller.act(state.memory, picture)
    ringing = controller.guidance.is_ringing(memory[0], picture)
    return recorded_step(task, replace(state, memory=memory), given, filtered, ringing)


def _block(assembled: Assembled, state: Progress) -> tuple[Progress, Rows]:
    return jax.lax.scan(lambda now, _: _step(*assembled, now), state, length=BLOCK_STEPS)


@named_program
def _sensed(senses: AbstractSenses, kept: Any) -> Rows:
    return jax.vmap(jax.vmap(senses.logged))(kept)  # over shards and rows


@functools.cache
def _compiled(shards: int, use: Use) -> list[Callable[..., Any]]:
    named: dict[str, Any] = {
        f"start {use}": functools.partial(_start, use=use),
        "first memory": _first_memory,
        "block": _block,
    }
    return [program(function, shards, name) for name, function in named.items()]


def play(
    task: Task,
    controller: Controller,
    seed: int,
    episodes: Sequence[int] | np.ndarray,
    *,
    record: bool = False,
    use: Use = "evaluation",
) -> Iterator[Played]:
    """Play the numbered episodes a batch at a time, so that memory does not grow with their number."""
    make_room_for_programs()
    shards = len(episode_devices())
    start, remember, block = _compiled(shards, use)
    on_devices, assembled = placed(as_arrays(task), shards, split=False), None
    numbers, width = np.asarray(episodes), shards * worlds_per_device(task)
    for wanted in np.split(numbers, np.flatnonzero(np.diff(numbers // width)) + 1):
        indices = wanted % width
        batch = (wanted[0] - indices[0] + np.arange(width)).astype(np.uint32)
        state = start((on_devices, np.uint32(seed)), batch.reshape(shards, -1))
        host = HostLoop(on_devices, controller, state, batch, np.isin(batch, wanted), _step)
        assembled = assembled or (on_devices, placed(as_arrays(host.controller), shards, split=False))
        state = replace(state, memory=remember(assembled, state.sim))
        blocks: list[Rows] = []

        while True:
            state, block_rows = host.advance(block, assembled, state, BLOCK_STEPS)
            if record:
                if (kept := block_rows.pop("senses")) is not None:
                    block_rows |= _sensed(on_devices.senses, kept)
                fixed = block_rows.pop("obstacles")
                first = (
                    {}
                    if blocks
                    else jax.tree.map(lambda rows: rows[:1].copy(), _of_worlds({"obstacles": fixed}, indices))
                )
                blocks.append(_of_worlds(block_rows, indices) | first)
            if _of_worlds(state.tally.outcome, indices).ended().all():
                tally = _of_worlds(state.tally, indices)
                if not record or tally.steps.max() < len(blocks) * BLOCK_STEPS:  # the final state is a row too
                    break
        yield Played(wanted, tally, _end_to_end(blocks) if record else None)


def _end_to_end(blocks: list[Rows]) -> Rows:
    """It empties the blocks as it goes, so that no row is held twice. Fixed obstacles have only their first row."""
    return {
        name: jax.tree.map(
            lambda *parts: np.concatenate(parts), *(block.pop(name) for block in blocks if name in block)
        )
        for name in list(blocks[0])
    }


def _of_worlds(tree: Any, indices: np.ndarray) -> Any:
    return jax.tree.map(lambda array: array[..., indices], unsharded(tree))


def joined(tallies: Sequence[Tally]) -> Tally:
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1), *tallies)
