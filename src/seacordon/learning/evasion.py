"""The environment in which the targets are the agents, and a fixed controller sails the boats."""

from __future__ import annotations

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.controller import Controller, Memory
from seacordon.control.evaders import AbstractEvader, Gap, Seamanship
from seacordon.control.learned_evader import EvaderPolicy, LearnedEvader, observe, velocity_of
from seacordon.control.lookout import Lookout
from seacordon.episodes.scene import Scene, advance, begin, first_memory, look
from seacordon.errors import InputError, unknown
from seacordon.learning.env import AbstractTaskEnv, Terms
from seacordon.learning.making import EnvSettings
from seacordon.scenario.controllers import assemble
from seacordon.scenario.schema import Scenario
from seacordon.scenario.task import Task, as_arrays
from seacordon.world.geometry import Vec, some
from seacordon.world.noise import Stream
from seacordon.world.state import Physics, World
from seacordon.world.step import Events

# A breach must be worth more than staying free for ever. Contact never pays, whoever caused it.
WEIGHTS = {"free": 0.1, "disorder": 0.05, "ringed": 1.0, "progress": 0.1, "breach": 15.0, "contact": 5.0}


class _Ordered(AbstractEvader):
    """Sails as the learner asks, within the limits of every evader."""

    seamanship: Seamanship
    velocity: Vec

    def intend(self, physics: Physics, world: World, lookout: Lookout, heading: Vec) -> tuple[Vec, Array]:
        return self.velocity.unit(), self.velocity.length()


class TargetEnvState(eqx.Module):
    scene: Scene
    memory: Memory  # the boats' controller's


class TargetEnv(AbstractTaskEnv):
    """Its outcomes are the boats', so success falls as the targets learn."""

    controller: Controller
    seamanship: Seamanship

    def reset(self, stream: Stream) -> TargetEnvState:
        scene = begin(self.task, stream)
        return TargetEnvState(scene, first_memory(self.task, self.controller, scene))

    def observe(self, state: TargetEnvState) -> Array:
        return self._frame_and_features(state)[1]

    def command(self, state: TargetEnvState, actions: Array) -> Vec:
        return velocity_of(actions, self._frame_and_features(state)[0], state.scene.world)

    def advance(self, state: TargetEnvState, command: Vec) -> tuple[TargetEnvState, Terms, Array]:
        task = replace(self.task, behaviour=_Ordered(self.seamanship, command))
        memory, inputs, _ = self.controller.act(state.memory, look(task, state.scene))
        scene, events = advance(task, state.scene, inputs)
        active = state.scene.world.arrived(task.physics)  # a ringed target stays, so that the critic learns its cost
        terms = _terms(task.physics, state.scene, scene, events)
        return TargetEnvState(scene, memory), self.weighted(terms, active), active

    def _frame_and_features(self, state: TargetEnvState) -> tuple[Vec, Array]:
        physics, world = self.task.physics, state.scene.world
        return observe(self.seamanship, physics, world, Lookout.of(physics, world), state.scene.behaviour)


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
        "breach": some(events.breached) * jnp.ones_like(free),
        "contact": -physics.step_s * of_team(events.clearances.targets < 0),
    }


def _opposed(scenario: Scenario, against: str) -> tuple[Task, Controller, Seamanship]:
    if scenario.targets.behaviour == "track":
        raise InputError("an evader cannot be trained on recorded tracks: set targets.behaviour=learned")
    evading = scenario.model_copy(update={"targets": scenario.targets.model_copy(update={"behaviour": "gap"})})
    task, controller = assemble(evading, against)
    if not isinstance(task.behaviour, Gap):
        raise InputError("an evader is trained in open water, with no [place] and no targets.behaviour of your own")
    return task, controller, task.behaviour.seamanship


def target_env(scenario: Scenario, against: str, env: EnvSettings) -> TargetEnv:
    for name in sorted(env.model_fields_set - {"hold_s", "near_starts", "weights"}):
        raise InputError(f"train.env.{name} would have no effect: it applies only when the boats are trained")
    for term in env.weights.keys() - WEIGHTS.keys():
        raise unknown("term of the evader's reward", term, WEIGHTS)
    task, controller, seamanship = _opposed(scenario, against)
    return as_arrays(TargetEnv(env.applied(task), {**WEIGHTS, **env.weights}, controller, seamanship))


def evasion_trial(scenario: Scenario, against: str, policy: EvaderPolicy) -> tuple[Task, Controller]:
    """The boats against this evader, for validation."""
    task, controller, seamanship = _opposed(scenario, against)
    return replace(task, behaviour=LearnedEvader(seamanship, (policy,))), controller
