"""Playing whole episodes in batches.

One compiled program serves `run` and `evaluate`, and episode k always rides in the same lane of a batch of the same
width. So an episode repeats to the last bit, whatever else is played with it, and a failure can be replayed.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control.controller import Controller
from seacordon.episodes.hosting import Host
from seacordon.episodes.scene import Scene, advance, begin, first_memory, look
from seacordon.episodes.tally import Tally
from seacordon.runtime import episode_devices, placed, program
from seacordon.scenario.task import Task, as_arrays
from seacordon.sensing.senses import AbstractSenses
from seacordon.world.neighbours import rows
from seacordon.world.noise import Stream, Use

BLOCK_STEPS = 25
BOATS_PER_BATCH = 512

Rows = dict[str, Any]  # arrays `[row, ..., episode]`


class _Play(eqx.Module):
    scene: Scene
    memory: Any
    tally: Tally
    teams_shown: Array  # in the row of a ring, the team that made it
    contact: Array


@dataclass(frozen=True)
class Played:
    """Some episodes, on the last axis of every array."""

    episodes: np.ndarray
    tally: Tally
    rows: Rows | None


def lanes_for(task: Task) -> int:
    """Worlds in one device's batch: enough to fill the vector lanes, few enough to stay in the cache."""
    return 2 ** int(np.log2(np.clip(BOATS_PER_BATCH // task.layout.boats.number, 1, 64)))


def _start(given: tuple[Task, Array], episodes: Array, use: Use) -> _Play:
    """Without a controller's memory, so that all controllers share this program."""
    task, seed = given
    scene = begin(task, Stream.of_episodes(seed, episodes, use))
    teams = scene.teams.target
    return _Play(scene, None, Tally.start(task.physics, scene.world), teams, jnp.zeros(teams.shape, bool))


def _first_memory(stages: tuple[Task, Controller], scene: Scene) -> Any:
    return first_memory(*stages, scene)


def _step(task: Task, controller: Controller, play: _Play) -> tuple[_Play, Rows]:
    physics, world = task.physics, play.scene.world
    picture = look(task, play.scene)
    memory, inputs, filtered = controller.act(play.memory, picture)
    scene, events = advance(task, play.scene, inputs)
    boats, around, obstacles = world.boats, world.surroundings(physics), world.obstacles
    row = {
        "boat_state": (boats.position.x, boats.position.y, boats.heading.angle(), boats.u, boats.v, boats.r),
        "boat_input": (events.inputs.thrust, events.inputs.moment),
        "boat_load": (around.load.surge, around.load.sway, around.load.yaw),
        "boat_current": (around.current.x, around.current.y),
        "boat_wind": (around.wind.x, around.wind.y),
        "target_position": (world.targets.position.x, world.targets.position.y),
        "discs": (obstacles.position.x, obstacles.position.y, obstacles.radius),
        "assignment": play.teams_shown.astype(jnp.int16),
        "contact": play.contact,
        "filtered": filtered,
        "boat_active": world.working(physics),
        "target_present": world.arrived(physics),
        "boat_stage": controller.guidance.is_ringing(memory[0], picture).astype(jnp.int8),
        "senses": task.senses.kept_for_log(play.scene.senses),
    }
    held = play.scene.teams.target
    shown = jnp.where(rows(events.newly_ringed, held) & (held >= 0), held, scene.teams.target)
    tally = play.tally.after(physics, play.scene, scene, events, filtered)
    return _Play(scene, memory, tally, shown, events.clearances.contact()), row


def _block(stages: tuple[Task, Controller], play: _Play) -> tuple[_Play, Rows]:
    return jax.lax.scan(lambda now, _: _step(*stages, now), play, length=BLOCK_STEPS)


@jax.jit
def _sensed(senses: AbstractSenses, kept: Any) -> Rows:
    return jax.vmap(jax.vmap(senses.logged))(kept)  # over shards and rows


@functools.cache
def _compiled(shards: int, use: Use) -> list[Callable[..., Any]]:
    return [program(function, shards) for function in (functools.partial(_start, use=use), _first_memory, _block)]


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
    shards = len(episode_devices())
    start, remember, block = _compiled(shards, use)
    host = Host(task, controller, _step, BLOCK_STEPS)
    stages = placed(as_arrays((task, host.controller)), shards, split=False)
    numbers, width = np.asarray(episodes), shards * lanes_for(task)
    for wanted in np.split(numbers, np.flatnonzero(np.diff(numbers // width)) + 1):
        lanes = wanted % width
        batch = (wanted[0] - lanes[0] + np.arange(width)).astype(np.uint32)
        state = start((stages[0], np.uint32(seed)), batch.reshape(shards, -1))
        state = replace(state, memory=remember(stages, state.scene))
        blocks: list[Rows] = []
        attended = host.attending(block, batch, lanes)
        while True:
            state, block_rows = attended(stages, state)
            if record:
                if (kept := block_rows.pop("senses")) is not None:
                    block_rows |= _sensed(stages[0].senses, kept)
                blocks.append(_of_lanes(block_rows, lanes))
            if _of_lanes(state.tally.outcome, lanes).ended().all():
                tally = _of_lanes(state.tally, lanes)
                if not record or tally.steps.max() < len(blocks) * BLOCK_STEPS:  # the final state is a row too
                    break
        yield Played(wanted, tally, jax.tree.map(lambda *parts: np.concatenate(parts), *blocks) if record else None)


def _of_lanes(tree: Any, lanes: np.ndarray) -> Any:
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array), axis=-1)[..., lanes], tree)


def joined(tallies: Sequence[Tally]) -> Tally:
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1), *tallies)
