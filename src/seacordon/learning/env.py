"""Many worlds as one pure environment, in which each world starts again as soon as it ends."""

from __future__ import annotations

import abc
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from seacordon.control.autopilot import Trim
from seacordon.control.calling import raise_faults
from seacordon.control.features import FEATURES
from seacordon.control.helm import Helm
from seacordon.control.policy import Actions, command_of
from seacordon.episodes.scene import Scene, advance, begin, look
from seacordon.errors import InputError
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.parts import Part
from seacordon.runtime import per_shard
from seacordon.scenario.task import Task
from seacordon.world.geometry import Number, choose, some, total
from seacordon.world.hull import Inputs
from seacordon.world.noise import Stream, checked_seed
from seacordon.world.step import Events, all_ringed

State = TypeVar("State")


class Ending(eqx.Module):
    """How each world stands, `[world]`. It is a verdict where the step is terminated or truncated."""

    ringed: Array
    success: Array
    time_s: Array
    counts: Array  # false for a start that was eased for training


class Step(eqx.Module):
    observation: Array  # [world, boat, feature]; the new episode's first where one ended
    reward: Array  # [world, boat]
    active: Array  # [world, boat]: the boats that acted in this step
    terminated: Array  # [world]: the episode came to its own end, so nothing follows
    truncated: Array  # [world]: the clock ran out, so bootstrap from `final_observation`
    final_observation: Array  # before any reset
    terms: dict[str, Array]  # the weighted parts of the reward
    ending: Ending


class AbstractArena(eqx.Module):
    """What the trainer collects from: worlds on one device. Every array of a state ends in the world axis."""

    @abc.abstractmethod
    def reset(self, seed: ArrayLike, lanes: Array) -> tuple[Any, Array]:
        """A state and `[world, boat, feature]` observations. `lanes` numbers the worlds across all devices."""

    @abc.abstractmethod
    def step(self, state: Any, actions: Array) -> tuple[Any, Step]: ...


ControlStep = Callable[[Any], tuple[Any, Events, dict[str, Array]]]


class AbstractTaskArena(AbstractArena):
    """Episodes of a task, in which an action lasts `hold` control steps. The agents are its boats or its targets.

    A state has a `scene`, whether it has `touched`, and the `lane` and `episode` that it began from.
    """

    task: Task
    weights: dict[str, Number]
    hold: int = eqx.field(static=True)
    stop_at_contact: bool = eqx.field(static=True, default=False, kw_only=True)
    restarts: bool = eqx.field(static=True, default=True, kw_only=True)
    near_steps: Number | None = eqx.field(default=None, kw_only=True)  # a shorter limit, for episodes that start near

    @abc.abstractmethod
    def _begin(self, lane: Stream, episode: Array) -> Any: ...

    @abc.abstractmethod
    def _observe(self, state: Any) -> Array: ...

    @abc.abstractmethod
    def _obey(self, state: Any, actions: Array) -> tuple[Array, ControlStep]:
        """The agents that act, and a control step under these actions with its reward's terms. All `[agent, world]`."""

    def reset(self, seed: ArrayLike, lanes: Array) -> tuple[Any, Array]:
        state = self._begin(Stream.of_episodes(seed, lanes, "training"), jnp.zeros_like(lanes, int))
        return state, self._observe(state)

    def step(self, state: Any, actions: Array) -> tuple[Any, Step]:
        physics, (active, obeying) = self.task.physics, self._obey(state, jnp.swapaxes(actions, 0, 1))
        eased, limit = self.task.layout.starts_near(state.scene.world.stream), physics.max_steps
        if self.near_steps is not None:
            limit = jnp.where(eased, jnp.minimum(self.near_steps, limit), limit)

        def control_step(carry: tuple[Any, Any, Array, Array], _: None) -> tuple[Any, None]:
            now, sums, terminated, truncated = carry
            after, events, terms = obeying(now)
            touched = now.touched | some(events.contact())
            over = all_ringed(after.scene.world) | events.breach | (touched & self.stop_at_contact)
            moved = (
                replace(after, touched=touched),
                {name: sums[name] + weight * terms[name] * active for name, weight in self.weights.items()},
                over,
                (after.scene.world.steps >= limit) & ~over,
            )
            return choose(terminated | truncated, carry, moved) if self.hold > 1 else moved, None

        running = jnp.zeros_like(state.touched)
        start = state, {name: jnp.zeros(active.shape) for name in self.weights}, running, running
        (state, terms, terminated, truncated), _ = (
            jax.lax.scan(control_step, start, length=self.hold) if self.hold > 1 else control_step(start, None)
        )
        world = state.scene.world
        ringed = all_ringed(world)
        fresh = _restarted(state, terminated | truncated, self._begin) if self.restarts else state
        return fresh, Step(
            observation=self._observe(fresh),
            reward=total(jnp.stack(list(terms.values()))).T,
            active=active.T,
            terminated=terminated,
            truncated=truncated,
            final_observation=self._observe(state),
            terms={name: term.T for name, term in terms.items()},
            ending=Ending(ringed, ringed & ~state.touched, world.time(physics), ~eased),
        )


class EnvState(eqx.Module):
    scene: Scene
    trim: Trim
    inputs: Inputs
    touched: Array
    lane: Stream  # from which each of this world's episodes takes its stream
    episode: Array


class Arena(AbstractTaskArena):
    """The boats are the agents."""

    helm: Helm
    reward: AbstractReward
    actions: Actions = eqx.field(static=True)
    features: str = eqx.field(static=True)

    def _obey(self, state: EnvState, actions: Array) -> tuple[Array, ControlStep]:
        physics, command = self.task.physics, command_of(self.actions, actions, look(self.task, state.scene))

        def control_step(now: EnvState) -> tuple[EnvState, Events, dict[str, Array]]:
            trim, inputs, filtered = self.helm(now.trim, look(self.task, now.scene), command)
            scene, events = advance(self.task, now.scene, inputs)
            terms = self.reward.terms(Transition(physics, now.scene, scene, events, now.inputs, filtered))
            return replace(now, scene=scene, trim=trim, inputs=events.inputs), events, terms

        return state.scene.world.working(physics), control_step

    def _begin(self, lane: Stream, episode: Array) -> EnvState:
        scene = begin(self.task, lane.fork(episode))
        rest = jnp.zeros_like(scene.world.boats.u)
        return EnvState(scene, self.helm.autopilot.start(rest.shape), Inputs(rest, rest), episode < 0, lane, episode)

    def _observe(self, state: EnvState) -> Array:
        return jnp.swapaxes(FEATURES[self.features](look(self.task, state.scene)), 0, 1)


def _restarted(state: State, ended: Array, begin_anew: Callable[[Stream, Array], State]) -> State:
    """Begin anew only in the worlds that ended, a few at a time, so that the others pay nothing."""
    worlds = len(ended)
    # A CPU pays for each world begun, and a GPU for each pass.
    batch = min(worlds, 8 if jax.default_backend() == "cpu" else max(worlds // 32, 64))

    def restart_some(carry: tuple[Any, Array]) -> tuple[Any, Array]:
        now, waiting = carry
        index = jnp.flatnonzero(waiting, size=batch, fill_value=worlds)
        lane, episode = jax.tree.map(lambda a: a.at[index].get(mode="clip"), (now.lane, now.episode))
        fresh = begin_anew(lane, episode + 1)
        now = jax.tree.map(lambda old, new: old.at[..., index].set(new, mode="drop"), now, fresh)
        return now, waiting.at[index].set(False, mode="drop")

    return jax.lax.while_loop(lambda carry: carry[1].any(), restart_some, (state, ended))[0]


class Env(eqx.Module):
    """What `seacordon.make` returns. `reset` and `step` are pure, and spread the worlds over every core or GPU."""

    arena: Arena
    worlds: int = eqx.field(static=True)
    boats: int = eqx.field(static=True)
    features: int = eqx.field(static=True)
    shards: int = eqx.field(static=True)
    parts: tuple[Part, ...] = eqx.field(static=True, default=())  # the user's own code in the arena

    __getattribute__ = object.__getattribute__  # Equinox's would walk every array to bind a method, at each call

    def reset(self, seed: int | Array = 0) -> tuple[EnvState, Array]:
        """The state, and observations `(worlds, boats, features)`. World w is the same for any number of worlds."""
        return _reset(self, seed if isinstance(seed, Array) else np.uint32(checked_seed(seed)))

    def step(self, state: EnvState, actions: ArrayLike) -> tuple[EnvState, Step]:
        """`actions` is `(worlds, boats, 2)`, in [-1, 1]."""
        if np.shape(actions) != (self.worlds, self.boats, 2):
            raise InputError(
                f"actions must have shape (worlds, boats, 2) = {(self.worlds, self.boats, 2)}, not {np.shape(actions)}"
            )
        stepped = _step(self, state, jnp.asarray(actions, jnp.float32))
        raise_faults(self.parts, stepped)
        return stepped


def _all_worlds(tree: Any) -> Any:
    return jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), tree)


@jax.jit
def _reset(env: Env, seed: Array) -> tuple[EnvState, Array]:
    reset = per_shard(lambda common, lanes: common[0].reset(common[1], lanes), env.shards)
    state, observation = reset((env.arena, seed), jnp.arange(env.worlds).reshape(env.shards, -1))
    return state, _all_worlds(observation)


@jax.jit
def _step(env: Env, state: EnvState, actions: Array) -> tuple[EnvState, Step]:
    state, step = per_shard(Arena.step, env.shards)(env.arena, state, actions.reshape(env.shards, -1, env.boats, 2))
    return state, _all_worlds(step)
