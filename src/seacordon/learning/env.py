"""The interface of a learning environment: a batch of worlds on one device, as pure functions."""

import abc
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Shaped

from seacordon.world.batch import reduce_sum
from seacordon.world.outcome import Outcome
from seacordon.world.rng import Rng

Terms = dict[str, Float[Array, "agent world"]]  # the weighted parts of a reward
Observation = Float[Array, "world agent feature"]


class Sides(NamedTuple):
    """Where both sides are agents, this stands for each array that has an agent axis."""

    boats: Any
    targets: Any


class Ending(eqx.Module):
    """How each episode stands. It is a verdict where the step is terminated or truncated."""

    ringed: Bool[Array, " world"]
    success: Bool[Array, " world"]
    time_s: Float[Array, " world"]
    counts: Bool[Array, " world"]  # false for a start that was eased for training


class Step(eqx.Module):
    observation: Observation  # under `AutoReset`, the new episode's first where one ended
    reward: Float[Array, "world agent"]
    active: Bool[Array, "world agent"]  # the agents that acted in this step
    terminated: Bool[Array, " world"]  # the episode came to its own end, so nothing follows
    truncated: Bool[Array, " world"]  # the clock ran out, so bootstrap from `final_observation`
    final_observation: Observation  # before any reset
    terms: dict[str, Float[Array, "world agent"]]
    ending: Ending


class AbstractEnv(eqx.Module):
    """It never resets by itself. Every array of a state ends in the world axis; a learner's arrays lead with it."""

    @abc.abstractmethod
    def reset(self, rng: Rng) -> Any:
        """The first state of the episodes that `rng` stands for."""

    @abc.abstractmethod
    def observe(self, state: Any) -> Float[Array, "agent world feature"]: ...

    @abc.abstractmethod
    def command(self, state: Any, actions: Shaped[Array, "agent world ..."]) -> Any:
        """What the actions mean in this state. A repeated action keeps that meaning."""

    @abc.abstractmethod
    def advance(self, state: Any, command: Any) -> tuple[Any, Terms, Bool[Array, "agent world"]]:
        """The next state, the reward's terms, and the agents that acted."""

    @abc.abstractmethod
    def outcome(self, state: Any) -> Outcome: ...

    @abc.abstractmethod
    def clock(self, state: Any) -> tuple[Array, Array]:
        """Each episode's time [s], and whether its start was eased."""

    def steps_per_action(self) -> int:
        """Control steps, which is what training counts."""
        return 1

    def observation(self, state: Any) -> Observation:
        return _swapped(self.observe(state))

    def step(self, state: Any, actions: Shaped[Array, "world agent ..."]) -> tuple[Any, Step]:
        state, terms, active = self.advance(state, self.command(state, _swapped(actions)))
        observation, outcome = self.observation(state), self.outcome(state)
        time_s, eased = self.clock(state)
        return state, Step(
            observation=observation,
            reward=_swapped(jax.tree.map(_total, terms, is_leaf=lambda node: isinstance(node, dict))),
            active=_swapped(active),
            terminated=outcome.terminated(),
            truncated=outcome.truncated(),
            final_observation=observation,
            terms=_swapped(terms),
            ending=Ending(outcome.ringed(), outcome.success(), time_s, ~eased),
        )


def _swapped(tree: Any) -> Any:
    """From `[agent, world]` to `[world, agent]`, or back."""
    return jax.tree.map(lambda array: jnp.swapaxes(array, 0, 1), tree)


def _total(terms: Terms) -> Array:
    return reduce_sum(jnp.stack(list(terms.values())))
