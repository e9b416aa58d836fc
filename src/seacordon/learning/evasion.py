"""The arena in which the targets are the agents, and a fixed controller sails the boats."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from seacordon.control.controller import Controller, Memory
from seacordon.control.evaders import AbstractEvader, Gap, Seamanship
from seacordon.control.learned_evader import EvaderPolicy, LearnedEvader, observe, velocity_of
from seacordon.control.lookout import Lookout
from seacordon.episodes.scene import Scene, advance, begin, first_memory, look
from seacordon.errors import InputError, unknown
from seacordon.learning.env import AbstractArena, Ending, Step, restarted
from seacordon.learning.making import EnvSettings
from seacordon.scenario.controllers import assemble
from seacordon.scenario.schema import Scenario
from seacordon.scenario.task import Task, as_arrays
from seacordon.world.geometry import Number, Vec, choose, some
from seacordon.world.noise import Stream
from seacordon.world.state import Physics, World
from seacordon.world.step import Events, all_ringed

# A breach must be worth more than staying free for ever. Contact never pays, whoever caused it.
WEIGHTS = {"free": 0.1, "disorder": 0.05, "ringed": 1.0, "progress": 0.1, "breach": 15.0, "contact": 5.0}


class _Ordered(AbstractEvader):
    """Sails as the learner asks, within the limits of every evader."""

    seamanship: Seamanship
    velocity: Vec

    def intend(self, physics: Physics, world: World, lookout: Lookout, heading: Vec) -> tuple[Vec, Array]:
        return self.velocity.unit(), self.velocity.length()


class EvasionState(eqx.Module):
    scene: Scene
    memory: Memory
    touched: Array
    lane: Stream
    episode: Array


class EvasionArena(AbstractArena):
    """Its endings are the boats' verdicts, so success falls as the targets learn."""

    task: Task
    controller: Controller
    seamanship: Seamanship
    weights: dict[str, Number]
    hold: int = eqx.field(static=True)

    def reset(self, seed: ArrayLike, lanes: Array) -> tuple[EvasionState, Array]:
        state = self._begin(Stream.of_episodes(seed, lanes, "training"), jnp.zeros_like(lanes, int))
        return state, self._observe(state)[1]

    def step(self, state: EvasionState, actions: Array) -> tuple[EvasionState, Step]:
        physics = self.task.physics
        active = state.scene.world.arrived(physics)  # a ringed target stays, so that the critic learns what that costs
        velocity = velocity_of(jnp.swapaxes(actions, 0, 1), self._observe(state)[0], state.scene.world)
        task = replace(self.task, behaviour=_Ordered(self.seamanship, velocity))

        def control_step(_: int, carry: tuple[EvasionState, Any, Array, Array]) -> Any:
            now, sums, terminated, truncated = carry
            memory, inputs, _filtered = self.controller.act(now.memory, look(task, now.scene))
            scene, events = advance(task, now.scene, inputs)
            terms = _terms(physics, now.scene, scene, events)
            over = all_ringed(scene.world) | events.breach
            moved = (
                replace(now, scene=scene, memory=memory, touched=now.touched | some(events.contact())),
                {name: sums[name] + weight * terms[name] for name, weight in self.weights.items()},
                over,
                (scene.world.steps >= physics.max_steps) & ~over,
            )
            return choose(terminated | truncated, carry, moved) if self.hold > 1 else moved

        running = jnp.zeros_like(state.touched)
        start = state, {name: jnp.zeros(active.shape) for name in self.weights}, running, running
        state, terms, terminated, truncated = jax.lax.fori_loop(0, self.hold, control_step, start)
        world = state.scene.world
        ringed, eased = all_ringed(world), self.task.layout.starts_near(world.stream)
        fresh = restarted(state, terminated | truncated, self._begin)
        return fresh, Step(
            observation=self._observe(fresh)[1],
            reward=sum(terms.values(), jnp.zeros(active.shape)).T,
            active=active.T,
            terminated=terminated,
            truncated=truncated,
            final_observation=self._observe(state)[1],
            terms={name: term.T for name, term in terms.items()},
            ending=Ending(ringed, ringed & ~state.touched, world.time(physics), ~eased),
        )

    def _begin(self, lane: Stream, episode: Array) -> EvasionState:
        scene = begin(self.task, lane.fork(episode))
        return EvasionState(scene, first_memory(self.task, self.controller, scene), episode < 0, lane, episode)

    def _observe(self, state: EvasionState) -> tuple[Vec, Array]:
        physics, world = self.task.physics, state.scene.world
        frame, features = observe(self.seamanship, physics, world, Lookout.of(physics, world), state.scene.behaviour)
        return frame, jnp.swapaxes(features, 0, 1)


def _terms(physics: Physics, before: Scene, after: Scene, events: Events) -> dict[str, Array]:
    """Each `[target, world]`."""
    targets, formation = after.world.targets, events.formation
    free = physics.step_s * after.world.at_large(physics)

    def of_team(values: Array) -> Array:
        return before.teams.per_target(values, len(free))

    error = formation.gap_error() + jnp.abs(formation.range / physics.goal.radius - 1)
    size = of_team(jnp.ones_like(error))
    nearer = before.world.targets.position.length() - targets.position.length()
    return {
        "free": free,
        "disorder": free * jnp.where(size > 0, jnp.tanh(2 * of_team(error) / jnp.maximum(size, 1)), 1.0),
        "ringed": -1.0 * events.newly_ringed,
        "progress": nearer / jnp.maximum(targets.speed, 0.1) * (physics.breach_m is not None),
        "breach": events.breach * jnp.ones_like(free),
        "contact": -physics.step_s * of_team(events.target_clearance < 0),
    }


def _opposed(scenario: Scenario, against: str) -> tuple[Task, Controller, Seamanship]:
    if scenario.targets.behaviour == "track":
        raise InputError("an evader cannot be trained on recorded tracks: set targets.behaviour=learned")
    evading = scenario.model_copy(update={"targets": scenario.targets.model_copy(update={"behaviour": "gap"})})
    task, controller = assemble(evading, against)
    if not isinstance(task.behaviour, Gap):
        raise InputError("an evader is trained in open water, with no [place] and no targets.behaviour of your own")
    return task, controller, task.behaviour.seamanship


def evasion_arena(scenario: Scenario, against: str, env: EnvSettings) -> EvasionArena:
    for name in sorted(env.model_fields_set - {"hold_s", "near_starts", "weights"}):
        raise InputError(f"train.env.{name} would have no effect: it applies only when the boats are trained")
    for term in env.weights.keys() - WEIGHTS.keys():
        raise unknown("term of the evader's reward", term, WEIGHTS)
    task, controller, seamanship = _opposed(scenario, against)
    task = replace(task, layout=replace(task.layout, near_share=env.near_starts))
    hold = max(round(env.hold_s / scenario.step_s), 1)
    return as_arrays(EvasionArena(task, controller, seamanship, {**WEIGHTS, **env.weights}, hold))


def evasion_trial(scenario: Scenario, against: str, policy: EvaderPolicy) -> tuple[Task, Controller]:
    """The boats against this evader, for validation."""
    task, controller, seamanship = _opposed(scenario, against)
    return replace(task, behaviour=LearnedEvader(seamanship, (policy,))), controller
