"""The simulator's own loop, for one world whose boats are real."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree

from seacordon.assembly.sensing import senses_of
from seacordon.assembly.task import Task, as_arrays
from seacordon.control.advice import deciding_part
from seacordon.control.controller import Controller
from seacordon.episodes.host_loop import can_be_compiled, obeying, plugins_view
from seacordon.episodes.recording import Progress, recorded_step
from seacordon.episodes.rollout import Played
from seacordon.episodes.simulator import first_memory, sim_observe, sim_reset
from seacordon.plugins.calling import raise_faults
from seacordon.plugins.guidance import Given, TracedMemory
from seacordon.plugins.plugin import plugins_in
from seacordon.programs import Program
from seacordon.runtime import FEWER_KERNELS
from seacordon.scenario.schema import Scenario
from seacordon.scenario.sensing_schema import SensorSettings
from seacordon.targets.behaviour import AbstractBehaviour
from seacordon.targets.pipeline import TargetPipeline
from seacordon.trials.senses import BOAT, TARGET, LiveSenses, News, columns, motion_of
from seacordon.world.batch import gather
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.outside_autopilot import REACTION_S
from seacordon.world.rng import Rng
from seacordon.world.spawn import Box
from seacordon.world.state import Physics, World


class Standing(NamedTuple):
    """How the trial stands at the start of a control step."""

    ended: Any
    sound: Any  # false once a user's controller has given a number that is not finite
    teams: Any
    targets: Any  # x, y, and the seconds for which its ring has stood
    discs: Any  # x, y and radius of each simulated obstacle


class _Decided(NamedTuple):
    state: Progress
    command: Any
    ringing: Array


class _Reported(AbstractBehaviour):
    def steer(self, memory: None, physics: Physics, world: World) -> tuple[None, Vec]:
        return None, world.targets.velocity


def starting_at(task: Task, boats: Any) -> Task:
    """With the boats where a table of `BOAT` has them."""
    boat, plan = columns(boats, BOAT), task.layout.boats
    region, heading = Box((boat["x"], boat["x"]), (boat["y"], boat["y"])), (boat["heading"], boat["heading"])
    plan = replace(plan, region=region, heading=heading, stations=None, round_targets=np.False_)
    return replace(task, layout=replace(task.layout, boats=plan))


def _live_task(task: Task, s: Scenario, real_targets: bool) -> Task:
    """What the simulator draws for a boat, its compass error, battery and failure, is now the boat's own."""
    assert task.physics.autopilot is not None
    tracked: Any = senses_of(s.model_copy(update={"sensors": s.sensors or SensorSettings()}), task.largest_team)
    task = replace(
        task,
        physics=replace(task.physics, autopilot=replace(task.physics.autopilot, compass_error=0.0), battery=None),
        layout=replace(task.layout, boats=replace(task.layout.boats, lost=np.int32(0))),
        senses=LiveSenses(tracked, real_targets),
    )
    if not real_targets:
        return task
    physics = replace(task.physics, target_hull=None, target_substeps=None)
    return replace(task, physics=physics, behaviour=_Reported(), target_pipeline=TargetPipeline((), None))


class Engine:
    """Guidance decides once in each control step. Its command goes through the later stages for every report."""

    def __init__(self, task: Task, controller: Controller, s: Scenario, seed: int, real_targets: bool) -> None:
        self._plugin: Any = None if can_be_compiled(task, controller) else deciding_part(controller.guidance)
        self._plugins, self._seed = plugins_in(task), np.uint32(seed)
        self._guidance, self._orders = controller.guidance, np.zeros((s.boats.count, 3), np.float32)
        controller = obeying(controller, Given()) if self._plugin else controller
        self._fixed = _Flat.of(jax.device_put(as_arrays((_live_task(task, s, real_targets), controller))))

    def begin(self, news: News) -> Standing:
        self._rows: list[np.ndarray] = []
        self._memories: dict[Any, Any] = {}
        return self._decide(_begin(self._fixed, news, self._seed), news)

    def advance(self, news: News, seen: np.ndarray) -> Standing:
        """To the next control step, at which the boats were `seen` as in a table of `BOAT`."""
        state, row = _advance(self._fixed, news, self._decided, seen, self._orders)
        standing = self._decide(state, news)
        self._rows.append(np.asarray(row))
        return standing

    def answer(self, news: News) -> np.ndarray:
        """Each boat's speed and heading."""
        orders = np.asarray(_answer(self._fixed, news, self._decided))
        filtered = np.maximum(orders[:, 2], self._orders[:, 2])
        self._orders = np.column_stack([orders[:, :2], filtered])
        return orders[:, :2]

    def played(self, news: News) -> Played:
        """All so far. The last row is the state that has been reached."""
        given = self._fixed, news, self._decided, news.boats[:, :6], self._orders
        table, rows = np.stack([*self._rows, _advance(*given)[1]]), []
        shapes, structure = jax.tree.flatten(jax.eval_shape(_unflattened(_stepped), *given)[1])
        for shape, part in zip(shapes, np.split(table, np.cumsum([s.size for s in shapes]), axis=1), strict=False):
            rows.append(part.reshape(len(table), *shape.shape).astype(shape.dtype))
        named = {name: row for name, row in jax.tree.unflatten(structure, rows).items() if row is not None}
        return Played(np.zeros(1, int), jax.device_get(self._decided.tree().state.tally), named)

    def _decide(self, state: _Flat, news: News) -> Standing:
        given = None
        if self._plugin is not None:
            view, keys, live, time = jax.device_get(_view(self._fixed, news, state, self._guidance))
            given = self._plugin.decide(self._memories, view, keys, live, lambda boat, _: _when(time[0], boat))
        self._decided, standing = _guide(self._fixed, news, state, given)
        raise_faults(self._plugins, standing)
        self._orders = np.zeros_like(self._orders)
        return Standing(*map(np.asarray, standing))


def _when(time: float, boat: int) -> str:
    return f"at {time:.1f} s, for boat {boat + 1}"


@jax.tree_util.register_pytree_node_class
class _Flat(NamedTuple("_Parts", [("leaves", Any), ("structure", Any)])):
    """A pytree that is kept flat between programs, since flattening a task takes longer than stepping it."""

    @staticmethod
    def of(tree: Any) -> _Flat:
        leaves, structure = jax.tree.flatten(tree)
        # Naming the dtype drops JAX's weak types, which would compile a second time when a result is fed back.
        return _Flat([jnp.asarray(leaf, jnp.result_type(leaf)) for leaf in leaves], _Held(structure))

    def tree(self) -> Any:
        return jax.tree.unflatten(self.structure.value, self.leaves)

    def tree_flatten(self) -> tuple[Any, Any]:
        return self.leaves, self.structure

    @staticmethod
    def tree_unflatten(structure: Any, leaves: Any) -> _Flat:
        return _Flat(leaves, structure)


class _Held:
    """A structure whose hash is found once."""

    def __init__(self, value: Any) -> None:
        self.value, self._hash = value, hash(value)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Held) and self.value == other.value


def _unflattened(function: Callable[..., Any]) -> Callable[..., Any]:
    def whole(fixed: _Flat, news: News, *rest: Any) -> Any:
        task, controller = fixed.tree()
        task = replace(task, senses=replace(task.senses, news=news))
        return function(task, controller, *(part.tree() if isinstance(part, _Flat) else part for part in rest))

    return whole


def _program(function: Callable[..., Any]) -> Any:
    """`function(task, controller, ...)`, called with both as one `_Flat` and then the news."""
    return Program(_unflattened(function), options=FEWER_KERNELS)


def _news(task: Task) -> News:
    senses: Any = task.senses
    return senses.news


def _delayed(task: Task, state: Progress) -> Progress:
    world: Any = state.sim.world
    helm = replace(world.helm, delay_s=jnp.full_like(world.helm.delay_s, _news(task).delay_s + REACTION_S))
    return replace(state, sim=replace(state.sim, world=replace(world, helm=helm)))


def _with_real_targets(task: Task, state: Progress, ago_s: Any) -> Progress:
    """Placed so that in `ago_s` they sail to where they are reported."""
    if not isinstance(task.behaviour, _Reported):
        return state
    target, world = columns(_news(task).targets, TARGET), state.sim.world
    velocity = Vec(target["vx"], target["vy"])
    targets = replace(
        world.targets,
        position=Vec(target["x"], target["y"]) - velocity * (ago_s * ~world.targets.ringed()),
        velocity=velocity,
        arrives_at=jnp.where(target["known"] > 0, -task.physics.step_s, NEVER),
        ring_steps=world.targets.ring_steps * (target["new"] == 0),
    )
    world = replace(world, targets=targets)
    return replace(state, sim=replace(state.sim, world=replace(world, near=world.find_near(task.physics))))


@_program
def _begin(task: Task, controller: Controller, seed: Array) -> _Flat:
    task = starting_at(task, _news(task).boats)
    sim = sim_reset(task, Rng.of_episodes(seed, np.zeros(1), "evaluation"))
    state = replace(Progress.start(task, sim), memory=first_memory(task, controller, sim))
    return _Flat.of(_with_real_targets(task, state, 0.0))


@_program
def _view(task: Task, controller: Controller, state: Progress, guidance: Any) -> Any:
    return plugins_view((task, guidance), _delayed(task, state).sim, state.memory)


@_program
def _guide(task: Task, controller: Controller, state: Progress, given: Given | None) -> tuple[_Flat, Standing]:
    guidance = (controller if given is None else obeying(controller, given)).guidance
    picture, world = sim_observe(task, _delayed(task, state).sim), state.sim.world
    memory, command = guidance.act(state.memory[0], picture)
    decided = _Decided(replace(state, memory=(memory, state.memory[1])), command, guidance.is_ringing(memory, picture))

    traced = [one for one in jax.tree.leaves(memory, is_leaf=_is_traced) if _is_traced(one)]
    sound = jnp.all(jnp.array([jnp.all(one.failed_at == NEVER) for one in traced]))
    targets, discs, physics = world.targets, world.obstacles, task.physics
    at, held_s = targets.position, targets.ring_steps * physics.step_s
    shown = jnp.hstack([at.x, at.y, held_s])
    obstacles = jnp.hstack([discs.position.x, discs.position.y, discs.radius])
    return _Flat.of(decided), Standing(world.outcome.ended()[0], sound, state.sim.teams.target[:, 0], shown, obstacles)


def _is_traced(node: Any) -> bool:
    return isinstance(node, TracedMemory)


@_program
def _answer(task: Task, controller: Controller, decided: _Decided) -> Array:
    """A target that the operator has just let go of is left at once, and not at the next step."""
    sim = _delayed(task, decided.state).sim
    picture, own_target = sim_observe(task, sim), sim.teams.target
    target = columns(_news(task).targets, TARGET)
    wanted = gather((target["chosen"] > 0) & (target["new"] == 0), own_target) | (own_target < 0)
    picture = replace(picture, target=replace(picture.target, known=picture.target.known & wanted))
    order, filtered = controller.pipeline.order(picture, jax.tree.map(lambda part: part * wanted, decided.command))
    return jnp.hstack([order.speed, order.heading, filtered])


def _stepped(task: Task, controller: Controller, decided: _Decided, seen: Array, orders: Array) -> Any:
    physics, before = task.physics, decided.state.sim
    boats = motion_of(seen, before.world.boats, before.world.surroundings(physics).current)
    speed, heading, filtered = orders.T[..., None]
    state = _with_real_targets(task, decided.state, physics.step_s)
    state, row = recorded_step(task, state, boats, filtered > 0, decided.ringing)
    return state, row | {"boat_order": (speed, heading), "boat_active": before.senses.steered}


@_program
def _advance(task: Task, controller: Controller, decided: _Decided, seen: Array, orders: Array) -> tuple[_Flat, Array]:
    state, row = _stepped(task, controller, decided, seen, orders)
    return _Flat.of(state), ravel_pytree(row)[0]
