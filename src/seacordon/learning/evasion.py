"""The targets as learners: their reward, and their side of a task."""

from dataclasses import replace
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

from seacordon.assembly.controllers import Choice, assemble
from seacordon.assembly.targets import evading_by
from seacordon.assembly.task import Task, as_arrays
from seacordon.control.controller import Controller
from seacordon.control.guidance import AbstractGuidance, Ordered
from seacordon.episodes.host_loop import can_be_compiled
from seacordon.errors import InputError
from seacordon.learning.factory import EnvSettings
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.learning.task_env import TaskEnv, TwoSidedEnv
from seacordon.policies.policy import features_for
from seacordon.scenario.plugin_settings import BEHAVIOUR
from seacordon.scenario.schema import Scenario
from seacordon.world.batch import reduce_any

CHALLENGED_RANGES = 3.0  # a boat within this many of the goal's greatest range challenges a target


class EvasionReward(AbstractReward):
    """Pays a target for staying free, and for straining and breaking the ring. Its terms are `[target, world]`."""

    default_weights: ClassVar = {
        "free": 0.1,  # Pays for each second at large.
        "disorder": 0.0,  # Pays, per second at large, for its pursuers' errors of range and gap.
        "strain": 0.2,  # Pays, per second at large, as its pursuers near or pass the goal's limits.
        "hold": 0.1,  # Costs each second in a ring, and pays it all back at a break-out.
        "ringed": 1.0,  # Costs once, when ringed.
        "progress": 0.1,  # Pays for each second of sailing saved on the way to an asset, while no boat is near.
        "breach": 15.0,  # Pays every target once, at a breach. It must outweigh staying free for ever.
        "contact": 5.0,  # Costs each second that one of its pursuers touches a target, whoever caused it.
    }

    def terms(self, transition: Transition) -> dict[str, Array]:
        physics, before, events = transition.physics, transition.before, transition.events
        targets, formation, goal = transition.after.world.targets, events.formation, physics.goal
        free = physics.step_s * transition.after.world.at_large(physics)

        def of_team(values: Array) -> Array:
            return before.teams.per_target(values, len(free))

        size = of_team(jnp.ones_like(formation.range))

        def team_mean(values: Array) -> Array:
            return jnp.where(size > 0, of_team(values) / jnp.maximum(size, 1), 1.0)

        error = formation.gap_error() + jnp.abs(formation.range / goal.radius - 1)
        nearer = before.world.targets.position.length() - targets.position.length()
        unchallenged = of_team(formation.range < CHALLENGED_RANGES * goal.max_range) == 0
        return {
            "free": free,
            "disorder": free * jnp.tanh(2 * team_mean(error)),
            "strain": free * jnp.tanh(2 * team_mean(goal.strain(formation))),
            "hold": -transition.hold_gained(),
            "ringed": -1.0 * events.newly_ringed,
            "progress": nearer / jnp.maximum(targets.speed, 0.1) * unchallenged * (physics.breach_m is not None),
            "breach": reduce_any(events.breached) * jnp.ones_like(free),
            "contact": -physics.step_s * of_team(events.clearances.targets < 0),
        }


def with_evaders(scenario: Scenario) -> Scenario:
    """The scenario with targets that evade, whose guidance training is about to replace."""
    if scenario.targets.behaviour == "track":
        raise InputError("an evader cannot be trained on recorded tracks: set targets.behaviour=learned")
    if scenario.plugin(BEHAVIOUR):
        raise InputError("an evader cannot be trained with a targets.behaviour of your own, which it would replace")
    return scenario.model_copy(update={"targets": scenario.targets.model_copy(update={"behaviour": "gap"})})


def opposed(scenario: Scenario, boats: Choice, targets: AbstractGuidance) -> tuple[Task, Controller]:
    """These boats against targets whose actions are an evader's."""
    task, controller = assemble(with_evaders(scenario), boats)
    if not can_be_compiled(task, controller):
        raise InputError(f"train.against = {boats} runs in Python; an evader can be trained only against JAX")
    return replace(task, behaviour=evading_by(targets, scenario)), controller


def target_env(scenario: Scenario, against: Choice, env: EnvSettings) -> TaskEnv:
    task, controller = opposed(scenario, against, Ordered())
    reward, weights, features = _as_learners(env)
    return as_arrays(TaskEnv(env.applied(task), controller, reward, weights, "evasion", features))


def two_sided_env(boats: TaskEnv, scenario: Scenario, targets: EnvSettings) -> TwoSidedEnv:
    """`boats` is an environment of `with_evaders(scenario)`."""
    task = replace(boats.task, behaviour=evading_by(Ordered(), scenario))
    return as_arrays(TwoSidedEnv(replace(boats, task=task), *_as_learners(targets)))


def _as_learners(targets: EnvSettings) -> tuple[EvasionReward, dict[str, Any], str]:
    """The targets' reward, its weights, and their features."""
    reward, features = EvasionReward(), features_for("evasion", targets.features)
    return reward, targets.weights_of(reward, "evader's"), features
