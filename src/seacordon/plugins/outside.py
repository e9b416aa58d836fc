"""A policy that a user's own learner trained: a function of many agents' observations at once, one to a row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.control.guidance import AbstractGuidance, Command
from seacordon.errors import InputError
from seacordon.plugins import calling
from seacordon.plugins.calling import When
from seacordon.plugins.guidance import AbstractPluginGuidance, Given
from seacordon.plugins.plugin import AbstractPluginStage, Plugin, code_name
from seacordon.policies.columns import line_of_sight
from seacordon.policies.period import Held, steps_in
from seacordon.policies.policy import Actions, command_of
from seacordon.registry import FEATURES
from seacordon.sensing.picture import Picture, Setup
from seacordon.targets.evading import Evading
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng, example_rng
from seacordon.world.spawn import Layout
from seacordon.world.state import Physics


class Remembering:
    """`policy(memory, observations)` as a plugin. `first` is one row's memory as an episode begins."""

    def __init__(self, policy: Callable[..., Any], first: Any) -> None:
        self.act, self.__name__, self._first = policy, code_name(policy), first

    def init(self, key: Any, rows: Any) -> Any:
        first = calling.initial_memory(self._first, np)
        return jax.tree.map(lambda array: np.repeat(array[None], len(rows), axis=0), first)


@dataclass(frozen=True)
class RowPolicy:
    plugin: Plugin
    actions: Actions
    features: str
    team: bool  # a row is a whole world's agents, end to end
    period_s: float

    def rows(self, features: Any) -> Any:
        """From `[agent, world, feature]`, world by world."""
        agents, worlds, _ = features.shape
        return features.swapaxes(0, 1).reshape(worlds * (1 if self.team else agents), -1)

    def shown(self, rows: Any) -> Any:
        return rows if self.team else FEATURES[self.features].shaped(rows)

    def act(self, arrays: Any, memory: Any, rows: Any) -> tuple[Any, Any]:
        """The new memory, and a row of actions for each row. `arrays` is `np` or `jnp`."""
        kept, actions = self.plugin.act(memory, self.shown(rows))
        shape = len(rows), 2 * rows.shape[1] // FEATURES[self.features].size
        actions = calling.as_numbers(actions, shape, f"an action for each row, of shape {shape},", arrays)
        return calling.next_memory(kept, memory, arrays), arrays.clip(actions.astype(np.float32), -1.0, 1.0)


class OutsideBoats(AbstractPluginGuidance):
    """It runs in Python, between compiled steps that every such policy shares."""

    plugin: Plugin = eqx.field(static=True)
    policy: RowPolicy = eqx.field(static=True)

    def view(self, picture: Picture) -> Any:
        features = jnp.moveaxis(FEATURES[self.policy.features](picture), -1, 0)
        if not self.policy.period_s:
            return features
        sight, steps = line_of_sight(picture), steps_in(self.policy.period_s, picture.setup.step_s)
        return features, *jnp.broadcast_arrays(sight.x, sight.y, steps, features[0])[:3]

    def decide(self, memories: dict[Any, Any], view: Any, keys: np.ndarray, live: np.ndarray, when: When) -> Given:
        meaning = self.policy.actions
        if not self.policy.period_s:
            return Given(self._actions(memories, view, live, when), meaning)
        features, east, north, steps = view
        # A velocity is held over the ground, while the line of sight that it was given in turns.
        is_velocity = not meaning.endswith("thrust")
        frame = east + 1j * north if is_velocity else 1.0
        if memories.get("steps_left", 0) < 1:
            first, second = self._actions(memories, features, live, when)
            action = first + 1j * second
            if is_velocity:
                action /= np.maximum(np.abs(action), 1)
            memories.update(held=action * frame, steps_left=steps.max())
        memories["steps_left"] -= 1
        action = memories["held"] * np.conj(frame)
        return Given(np.stack([action.real, action.imag]), meaning)

    def _actions(self, memories: dict[Any, Any], view: np.ndarray, live: np.ndarray, when: When) -> np.ndarray:
        rows = self.policy.rows(np.moveaxis(view, 0, -1))
        chosen = live.any(axis=0) if self.policy.team else live.T.ravel()
        values = np.zeros((len(rows), 2 * live.size // len(rows)), np.float32)
        if chosen.any():
            with calling.blaming(self.plugin, when(*np.argwhere(live)[0])):
                if "rows" not in memories:
                    memories["rows"] = self.plugin.init(None, rows)
                before = jax.tree.map(lambda array: array[chosen], memories["rows"])
                kept, values[chosen] = self.policy.act(np, before, rows[chosen])
            for whole, own in zip(jax.tree.leaves(memories["rows"]), jax.tree.leaves(kept), strict=True):
                whole[chosen] = own
        return values.reshape(*live.T.shape, 2).T

    def act(self, memory: Any, picture: Picture) -> tuple[Any, Command]:
        raise InputError("a policy from `as_controller` runs in Python, and cannot be compiled")


class OutsideTargets(AbstractGuidance, AbstractPluginStage):
    """It is compiled with the engine if it is JAX, and is otherwise called back from the compiled step."""

    plugin: Plugin = eqx.field(static=True)
    policy: RowPolicy = eqx.field(static=True)

    def try_out(self, behaviour: Evading, physics: Physics, layout: Layout) -> None:
        """`behaviour` steers by this guidance."""
        if self.plugin.traced is None:
            rows = np.asarray(self.policy.rows(_first_features(self.policy.features, behaviour, physics, layout)))
            with calling.blaming(self.plugin, "at its first call"):
                calling.first_call(self.plugin, (None, rows), self.policy.shown(rows))

    def init(self, key: Rng, setup: Setup) -> Held:
        targets, worlds = key.low.shape
        memory = self.plugin.init(None, range(worlds * (1 if self.policy.team else targets)))
        held = Held.first(_by_world(memory, worlds), Vec, key.low.shape)
        return replace(held, steps_left=held.steps_left[:1])  # which then fits a team's one memory too

    def act(self, memory: Held, picture: Picture) -> tuple[Held, Command]:
        held = memory.after_step(lambda own: self._decide(own, picture), self.policy.period_s, picture.setup.step_s)
        return held, held.command

    def _decide(self, memory: Any, picture: Picture) -> tuple[Any, Command]:
        (targets, worlds), time = picture.time.shape, picture.time[0]
        rows = self.policy.rows(FEATURES[self.policy.features](picture))
        before = jax.tree.map(lambda array: array.T.reshape(len(rows), *array.T.shape[2:]), memory)
        like = before, jnp.zeros((len(rows), 2 * targets * worlds // len(rows)))
        kept, actions = calling.call_once(self.plugin, self.policy.act, (before, rows), like, time)
        actions = actions.reshape(worlds, targets, 2).swapaxes(0, 1)
        wrong = jnp.isnan(actions).any(axis=-1)
        calling.report_faults(self.plugin, wrong, time, calling.not_finite("an action"))
        return _by_world(kept, worlds), command_of("evasion", jnp.nan_to_num(actions), picture)


def _by_world(memory: Any, worlds: int) -> Any:
    """From arrays that lead with the row, to the engine's, which end in the world."""
    return jax.tree.map(lambda array: jnp.reshape(array, (worlds, -1, *array.shape[1:])).T, memory)


@eqx.filter_jit
def _first_features(features: str, behaviour: Evading, physics: Physics, layout: Layout) -> Array:
    world = layout.start(physics, example_rng())
    picture = behaviour.picture(world.targets.heading, physics, world)
    return FEATURES[features](behaviour.guidance.briefing((None, None), picture))
