"""Tiny tasks whose answers are known."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from seacordon.learning.env import Step

WORLDS, BOATS, LENGTH = 5, 2, 3  # LENGTH is a probe's episode


class Probe(eqx.Module):
    """Each boat is shown a cue of ±1 in the first step only, and is paid `cue_pay` for repeating it in the last.

    Every step also pays `wage`. The clock is shown only if the end is a true one, and not a time-out.
    """

    cue_pay: float
    wage: float
    true_end: np.bool_

    def reset(self, seed, worlds):
        state = jnp.int32(0), jax.random.key(seed)
        return state, self.observe(*state)

    def cue(self, key):
        return jax.random.rademacher(key, (WORLDS, BOATS), float)

    def observe(self, clock, key):
        cue = self.cue(key) * (clock == 0) * self.cue_pay
        return jnp.stack([cue, 0 * cue + (clock == LENGTH - 1) * self.true_end], -1)

    def step(self, state, actions):
        clock, key = state
        ended = jnp.full(WORLDS, clock == LENGTH - 1)
        reward = self.wage + self.cue_pay * ended[:, None] * self.cue(key) * actions[..., 0]
        after = (clock + 1) % LENGTH, jax.lax.select(ended[0], jax.random.fold_in(key, 1), key)
        flags = ended & self.true_end, ended & ~self.true_end
        return after, Step(
            self.observe(*after), reward, reward == reward, *flags, self.observe(clock + 1, key), {}, None
        )


CUE, TIME_OUT, TRUE_END = Probe(1.0, 0.0, np.True_), Probe(0.0, 1.0, np.False_), Probe(0.0, 1.0, np.True_)
