"""Episodes of a task, a control step at a time, with either side as the agents."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.assembly.task import Task
from seacordon.control.controller import Controller, Memory
from seacordon.control.guidance import Command, Ordered, with_guidance
from seacordon.episodes.simulator import SimState, first_memory, sim_observe, sim_reset, sim_step
from seacordon.learning.env import AbstractEnv, Terms
from seacordon.learning.rewards import AbstractReward, Transition
from seacordon.policies.policy import Actions, command_of
from seacordon.registry import FEATURES
from seacordon.sensing.picture import Picture
from seacordon.targets.evading import Evading
from seacordon.world.geometry import Number
from seacordon.world.hull import Inputs
from seacordon.world.outcome import Outcome
from seacordon.world.rng import Rng
from seacordon.world.state import World


class TaskEnvState(eqx.Module):
    sim: SimState
    memory: Memory  # the boats' controller's
    inputs: Inputs  # the boats', of the last step


class TaskEnv(AbstractEnv):
    """The agents' guidance is an `Ordered`: in the controller for boats, and in the task's behaviour for targets.

    The other side's weights are arrays like any other, so a new opponent compiles nothing. Outcomes are the boats'.
    """

    task: Task
    controller: Controller
    reward: AbstractReward
    weights: dict[str, Number]
    actions: Actions = eqx.field(static=True)  # "evasion" makes the targets the agents
    features: str = eqx.field(static=True)

    def reset(self, rng: Rng) -> TaskEnvState:
        sim = sim_reset(self.task, rng)
        rest = jnp.zeros_like(sim.world.boats.u)
        return TaskEnvState(sim, first_memory(self.task, self.controller, sim), Inputs(rest, rest))

    def observe(self, state: TaskEnvState) -> Array:
        return FEATURES[self.features](self.picture(state))

    def command(self, state: TaskEnvState, actions: Array) -> Command:
        return command_of(self.actions, actions, self.picture(state))

    def advance(self, state: TaskEnvState, command: Command) -> tuple[TaskEnvState, Terms, Array]:
        task, controller = with_guidance((self.task, self.controller), Ordered(command))
        memory, inputs, filtered = controller.act(state.memory, sim_observe(task, state.sim))
        sim, events = sim_step(task, state.sim, inputs)
        terms = self.reward.terms(Transition(task.physics, state.sim, sim, events, state.inputs, filtered))
        # A ringed target stays an agent, so that the critic learns what that costs.
        active = (World.arrived if self.actions == "evasion" else World.working)(state.sim.world, task.physics)
        weighted = {name: weight * terms[name] * active for name, weight in self.weights.items()}
        return TaskEnvState(sim, memory, events.inputs), weighted, active

    def outcome(self, state: TaskEnvState) -> Outcome:
        return state.sim.world.outcome

    def clock(self, state: TaskEnvState) -> tuple[Array, Array]:
        world = state.sim.world
        return world.time(self.task.physics), self.task.layout.starts_near(world.rng)

    def picture(self, state: TaskEnvState) -> Picture:
        if self.actions != "evasion":
            return self.controller.guidance.briefing(state.memory[0], sim_observe(self.task, state.sim))
        behaviour, (steered, memory) = self.task.behaviour, state.sim.behaviour
        assert isinstance(behaviour, Evading)
        return behaviour.guidance.briefing(memory, behaviour.picture(steered, self.task.physics, state.sim.world))
