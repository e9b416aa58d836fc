"""The environment in which the boats are the agents."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import LoadObserver
from seacordon.control.guidance import Command
from seacordon.control.pipeline import Pipeline
from seacordon.episodes.simulator import SimState, sim_observe, sim_reset, sim_step
from seacordon.learning.env import AbstractTaskEnv, Terms
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.policies.policy import Actions, command_of
from seacordon.registry import FEATURES
from seacordon.world.hull import Inputs
from seacordon.world.rng import Rng


class BoatEnvState(eqx.Module):
    sim: SimState
    observer: LoadObserver
    inputs: Inputs  # of the last step


class BoatEnv(AbstractTaskEnv):
    pipeline: Pipeline
    reward: AbstractReward
    actions: Actions = eqx.field(static=True)
    features: str = eqx.field(static=True)

    def reset(self, rng: Rng) -> BoatEnvState:
        sim = sim_reset(self.task, rng)
        rest = jnp.zeros_like(sim.world.boats.u)
        return BoatEnvState(sim, self.pipeline.autopilot.start(rest.shape), Inputs(rest, rest))

    def observe(self, state: BoatEnvState) -> Array:
        return FEATURES[self.features](sim_observe(self.task, state.sim))

    def command(self, state: BoatEnvState, actions: Array) -> Command:
        return command_of(self.actions, actions, sim_observe(self.task, state.sim))

    def advance(self, state: BoatEnvState, command: Command) -> tuple[BoatEnvState, Terms, Array]:
        physics = self.task.physics
        observer, inputs, filtered = self.pipeline(state.observer, sim_observe(self.task, state.sim), command)
        sim, events = sim_step(self.task, state.sim, inputs)
        terms = self.reward.terms(Transition(physics, state.sim, sim, events, state.inputs, filtered))
        active = state.sim.world.working(physics)
        return BoatEnvState(sim, observer, events.inputs), self.weighted(terms, active), active
