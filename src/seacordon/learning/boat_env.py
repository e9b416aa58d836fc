"""The environment in which the boats are the agents."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import Trim
from seacordon.control.features import FEATURES
from seacordon.control.guidance import Command
from seacordon.control.helm import Helm
from seacordon.control.policy import Actions, command_of
from seacordon.episodes.scene import Scene, advance, begin, look
from seacordon.learning.env import AbstractTaskEnv, Terms
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.world.hull import Inputs
from seacordon.world.noise import Stream


class BoatEnvState(eqx.Module):
    scene: Scene
    trim: Trim
    inputs: Inputs  # of the last step


class BoatEnv(AbstractTaskEnv):
    helm: Helm
    reward: AbstractReward
    actions: Actions = eqx.field(static=True)
    features: str = eqx.field(static=True)

    def reset(self, stream: Stream) -> BoatEnvState:
        scene = begin(self.task, stream)
        rest = jnp.zeros_like(scene.world.boats.u)
        return BoatEnvState(scene, self.helm.autopilot.start(rest.shape), Inputs(rest, rest))

    def observe(self, state: BoatEnvState) -> Array:
        return FEATURES[self.features](look(self.task, state.scene))

    def command(self, state: BoatEnvState, actions: Array) -> Command:
        return command_of(self.actions, actions, look(self.task, state.scene))

    def advance(self, state: BoatEnvState, command: Command) -> tuple[BoatEnvState, Terms, Array]:
        physics = self.task.physics
        trim, inputs, filtered = self.helm(state.trim, look(self.task, state.scene), command)
        scene, events = advance(self.task, state.scene, inputs)
        terms = self.reward.terms(Transition(physics, state.scene, scene, events, state.inputs, filtered))
        active = state.scene.world.working(physics)
        return BoatEnvState(scene, trim, events.inputs), self.weighted(terms, active), active
