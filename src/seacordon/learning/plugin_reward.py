"""A user's reward, written for one boat's step."""

from __future__ import annotations

from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from seacordon.assembly.task import Task
from seacordon.episodes.simulator import sim_reset, sim_step
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.plugins import calling
from seacordon.plugins.plugin import AbstractPluginStage, Plugin, plugins_in
from seacordon.plugins.views import BoatStep, boat_picture, spread
from seacordon.programs import named_program
from seacordon.sensing.senses import ExactSenses
from seacordon.world.batch import reduce_any
from seacordon.world.hull import Inputs
from seacordon.world.rng import example_rng


class PluginReward(AbstractReward, AbstractPluginStage):
    plugin: Plugin = eqx.field(static=True)
    default_weights: ClassVar = {"own": 1.0}

    @staticmethod
    def tried(plugin: Plugin, task: Task) -> PluginReward:
        step = _first_step(task)
        calling.raise_faults(plugins_in(task), step)
        calling.try_out(plugin, None, step, jnp.ones_like(step.thrust, bool))
        return PluginReward(plugin)

    def terms(self, transition: Transition) -> dict[str, Array]:
        def reward(arrays: Any, step: BoatStep) -> Any:
            return calling.as_numbers(self.plugin.act(None, step)[1], (), "one number", arrays).astype(np.float32)

        physics, world = transition.physics, transition.before.world
        live, time = world.working(physics), world.time(physics)
        rewards = calling.call(self.plugin, reward, (_boat_step(transition),), np.float32(0), live, time)
        calling.report_faults(self.plugin, live & ~jnp.isfinite(rewards), time, calling.not_finite("a reward"))
        return {"own": jnp.where(live, rewards, 0.0)}


def _boat_step(transition: Transition) -> BoatStep:
    events, teams = transition.events, transition.before.teams
    before, after = (
        boat_picture(ExactSenses().picture(None, transition.physics, sim.world, teams))
        for sim in (transition.before, transition.after)
    )
    happened = events.inputs.thrust, events.inputs.moment, events.clearances.least(), transition.filtered
    rings = transition.of_own_target(events.in_ring), transition.of_own_target(events.newly_ringed)
    return BoatStep(before, after, *spread(teams.target.shape, *happened, *rings, reduce_any(events.breached)))


@named_program
def _first_step(task: Task) -> BoatStep:
    """The first step of an episode in which the boats lie idle."""
    before = sim_reset(task, example_rng())
    rest = jnp.zeros_like(before.world.boats.u)
    after, events = sim_step(task, before, Inputs(rest, rest))
    return _boat_step(Transition(task.physics, before, after, events, Inputs(rest, rest), rest > 0))
