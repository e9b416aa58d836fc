"""The environment in which the targets are the agents, and a fixed controller sails the boats."""

from __future__ import annotations

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.assembly.controllers import assemble
from seacordon.assembly.task import Task, as_arrays
from seacordon.control.controller import Controller, Memory
from seacordon.episodes.host_loop import can_be_compiled
from seacordon.episodes.simulator import SimState, first_memory, sim_observe, sim_reset, sim_step
from seacordon.errors import InputError, unknown
from seacordon.learning.env import AbstractTaskEnv, Terms
from seacordon.learning.factory import EnvSettings
from seacordon.scenario.schema import Scenario
from seacordon.targets.gap import AbstractEvader, EvaderLimits, Gap
from seacordon.targets.learned import EvaderPolicy, LearnedEvader, evader_features, velocity_of
from seacordon.targets.observation import TargetObservation
from seacordon.world.batch import reduce_any
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng
from seacordon.world.state import Physics, World
from seacordon.world.step import Events

WEIGHTS = {
    "free": 0.1,  # Pays for each second at large.
    "disorder": 0.05,  # Pays, per second at large, for its pursuers' errors of range and gap.
    "ringed": 1.0,  # Costs once, when ringed.
    "progress": 0.1,  # Pays for each second of sailing saved on the way to an asset.
    "breach": 15.0,  # Pays every target once, at a breach. It must outweigh staying free for ever.
    "contact": 5.0,  # Costs each second that one of its pursuers touches a target, whoever caused it.
}


class _Ordered(AbstractEvader):
    """Sails as the learner asks, within the limits of every evader."""

    limits: EvaderLimits
    velocity: Vec

    def intend(self, physics: Physics, world: World, nearby: TargetObservation, heading: Vec) -> tuple[Vec, Array]:
        return self.velocity.unit(), self.velocity.length()


class TargetEnvState(eqx.Module):
    sim: SimState
    memory: Memory  # the boats' controller's


class TargetEnv(AbstractTaskEnv):
    """Its outcomes are the boats', so success falls as the targets learn."""

    controller: Controller
    limits: EvaderLimits

    def reset(self, rng: Rng) -> TargetEnvState:
        sim = sim_reset(self.task, rng)
        return TargetEnvState(sim, first_memory(self.task, self.controller, sim))

    def observe(self, state: TargetEnvState) -> Array:
        return self._frame_and_features(state)[1]

    def command(self, state: TargetEnvState, actions: Array) -> Vec:
        return velocity_of(actions, self._frame_and_features(state)[0], state.sim.world)

    def advance(self, state: TargetEnvState, command: Vec) -> tuple[TargetEnvState, Terms, Array]:
        task = replace(self.task, behaviour=_Ordered(self.limits, command))
        memory, inputs, _ = self.controller.act(state.memory, sim_observe(task, state.sim))
        sim, events = sim_step(task, state.sim, inputs)
        active = state.sim.world.arrived(task.physics)  # a ringed target stays, so that the critic learns its cost
        terms = _terms(task.physics, state.sim, sim, events)
        return TargetEnvState(sim, memory), self.weighted(terms, active), active

    def _frame_and_features(self, state: TargetEnvState) -> tuple[Vec, Array]:
        physics, world = self.task.physics, state.sim.world
        return evader_features(self.limits, physics, world, TargetObservation.of(physics, world), state.sim.behaviour)


def _terms(physics: Physics, before: SimState, after: SimState, events: Events) -> dict[str, Array]:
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
        "breach": reduce_any(events.breached) * jnp.ones_like(free),
        "contact": -physics.step_s * of_team(events.clearances.targets < 0),
    }


def _opposed(scenario: Scenario, against: str) -> tuple[Task, Controller, EvaderLimits]:
    if scenario.targets.behaviour == "track":
        raise InputError("an evader cannot be trained on recorded tracks: set targets.behaviour=learned")
    evading = scenario.model_copy(update={"targets": scenario.targets.model_copy(update={"behaviour": "gap"})})
    task, controller = assemble(evading, against)
    if not isinstance(task.behaviour, Gap):
        raise InputError("an evader cannot be trained with a targets.behaviour of your own, which it would replace")
    if not can_be_compiled(task, controller):
        raise InputError(f"train.against = {against} runs in Python; an evader can be trained only against JAX")
    return task, controller, task.behaviour.limits


def target_env(scenario: Scenario, against: str, env: EnvSettings) -> TargetEnv:
    for name in sorted(env.model_fields_set - {"hold_s", "near_starts", "weights"}):
        raise InputError(f"train.env.{name} would have no effect: it applies only when the boats are trained")
    for term in env.weights.keys() - WEIGHTS.keys():
        raise unknown("term of the evader's reward", term, WEIGHTS)
    task, controller, limits = _opposed(scenario, against)
    return as_arrays(TargetEnv(env.applied(task), {**WEIGHTS, **env.weights}, controller, limits))


def evasion_trial(scenario: Scenario, against: str, policy: EvaderPolicy) -> tuple[Task, Controller]:
    """The boats against this evader, for validation."""
    task, controller, limits = _opposed(scenario, against)
    return replace(task, behaviour=LearnedEvader(limits, (policy,))), controller
