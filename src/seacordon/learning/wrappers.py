"""Wrappers round an environment: repeating each action, and starting each world again when it ends."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Int

from seacordon.learning.env import AbstractEnv, Observation, Step, Terms
from seacordon.world.batch import reduce_sum, tree_where
from seacordon.world.outcome import Outcome
from seacordon.world.rng import Rng


class ActionRepeat(AbstractEnv):
    """An action lasts `repeats` steps of `env`, or until the episode ends, and earns the sum of their rewards."""

    env: AbstractEnv
    repeats: int = eqx.field(static=True)

    def reset(self, rng: Rng) -> Any:
        return self.env.reset(rng)

    def observe(self, state: Any) -> Array:
        return self.env.observe(state)

    def command(self, state: Any, actions: Array) -> Any:
        return self.env.command(state, actions)

    def outcome(self, state: Any) -> Outcome:
        return self.env.outcome(state)

    def clock(self, state: Any) -> tuple[Array, Array]:
        return self.env.clock(state)

    def steps_per_action(self) -> int:
        return self.repeats * self.env.steps_per_action()

    def advance(self, state: Any, command: Any) -> tuple[Any, Terms, Array]:
        def repeat(now: Any, _: None) -> tuple[Any, tuple[Terms, Array]]:
            after, terms, active = self.env.advance(now, command)
            ended = self.outcome(now).ended()
            earned = jax.tree.map(lambda term: jnp.where(ended, 0.0, term), terms)
            return tree_where(ended, now, after), (earned, active)

        if self.repeats == 1:
            return self.env.advance(state, command)
        state, (terms, active) = jax.lax.scan(repeat, state, length=self.repeats)
        return state, jax.tree.map(reduce_sum, terms), jax.tree.map(lambda each: each[0], active)


class AutoResetState(eqx.Module):
    env: Any
    rng: Rng  # from which each of a world's episodes forks its own
    episode: Int[Array, " world"]


class AutoReset(eqx.Module):
    """Each world starts its next episode in the step that ends one. This is what a learner collects from."""

    env: AbstractEnv

    def reset(
        self, seed: ArrayLike, worlds: Int[Array, " world"], episode: ArrayLike = 0
    ) -> tuple[AutoResetState, Observation]:
        """`worlds` numbers them across all devices, so that a world is the same in any batch."""
        state = self._start(Rng.of_episodes(seed, worlds, "training"), jnp.full_like(worlds, episode, int))
        return state, self.env.observation(state.env)

    def step(self, state: AutoResetState, actions: Array) -> tuple[AutoResetState, Step]:
        after, step = self.env.step(state.env, actions)
        state = self._restart(replace(state, env=after), step.terminated | step.truncated)
        return state, replace(step, observation=self.env.observation(state.env))

    def step_and_wait(self, state: AutoResetState, actions: Array) -> tuple[AutoResetState, Step]:
        """A world rests at its episode's last state, and spends the next step on starting again, for no reward."""
        waited = self.env.outcome(state.env).ended()
        after, step = self.env.step(state.env, actions)
        state = self._restart(replace(state, env=after), waited)
        step = jax.tree.map(lambda array: jnp.where(waited, jnp.zeros((), array.dtype), array.T).T, step)
        observation = self.env.observation(state.env)
        return state, replace(step, observation=observation, final_observation=observation)

    def restart(self, state: AutoResetState, chosen: Array) -> tuple[AutoResetState, Observation]:
        """The chosen worlds drop their episodes, and begin the next."""
        state = self._restart(state, chosen)
        return state, self.env.observation(state.env)

    def _start(self, rng: Rng, episode: Array) -> AutoResetState:
        return AutoResetState(self.env.reset(rng.fork(episode)), rng, episode)

    def _restart(self, state: AutoResetState, ended: Array) -> AutoResetState:
        """Only the worlds that ended, a few at a time, so that the others pay nothing."""
        worlds = len(ended)
        # A CPU pays for each world begun, and a GPU for each pass.
        batch = min(worlds, 8 if jax.default_backend() == "cpu" else max(worlds // 32, 64))

        def restart_some(carry: tuple[AutoResetState, Array]) -> tuple[AutoResetState, Array]:
            now, waiting = carry
            index = jnp.flatnonzero(waiting, size=batch, fill_value=worlds)
            rng, episode = jax.tree.map(lambda a: a.at[index].get(mode="clip"), (now.rng, now.episode))
            fresh = self._start(rng, episode + 1)
            now = jax.tree.map(lambda old, new: old.at[..., index].set(new, mode="drop"), now, fresh)
            return now, waiting.at[index].set(False, mode="drop")

        return jax.lax.while_loop(lambda carry: carry[1].any(), restart_some, (state, ended))[0]
