"""Where the heading compensator learns: one boat in each world, holding a course through wind and current."""

from __future__ import annotations

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from seacordon.control.autopilot import Autopilot, Trim
from seacordon.control.heading import SLOWEST, conditions, corrected
from seacordon.learning.env import AbstractArena, Ending, Step
from seacordon.world.geometry import TURN, Number, Vec, choose
from seacordon.world.hull import Hull, Motion
from seacordon.world.noise import Stream
from seacordon.world.weather import AbstractWeather

GATE = math.radians(5)
UNCHANGED = math.radians(0.1)
EPISODE_ACTIONS = 130


def course_reward(before: Array, after: Array) -> Array:
    """Eq 26 of the interception paper, from the course deviation before and after an action [rad].

    The printed form tests the change twice, so that its first row never holds. Here the gate is on the deviation.
    """
    small = after < GATE
    return jnp.where(after - before <= UNCHANGED, jnp.where(small, 1.0, 0.5), jnp.where(small, -0.5, -1.0))


class Passage(eqx.Module):
    """Arrays over worlds."""

    lane: Stream
    episode: Array
    actions: Array
    wanted: Vec
    motion: Motion
    trim: Trim
    deviation: Array  # Eq 24


class DriftArena(AbstractArena):
    """Each episode has its own field, course and speed. It counts as a success if it ends within the gate."""

    hull: Hull
    autopilot: Autopilot
    weather: AbstractWeather
    step_s: Number
    substeps: ArrayLike
    hold: int = eqx.field(static=True)  # control steps for each action, enough for the boat to settle on its heading

    def reset(self, seed: ArrayLike, lanes: Array) -> tuple[Passage, Array]:
        state = self._begin(Stream.of_episodes(seed, lanes, "training"), jnp.zeros_like(lanes, int))
        return state, self._observe(state)

    def step(self, state: Passage, actions: Array) -> tuple[Passage, Step]:
        hull, (wind, current), asked = self.hull, self._weather(state), corrected(state.wanted, actions[:, 0])

        def control_step(_: int, now: tuple[Motion, Trim]) -> tuple[Motion, Trim]:
            motion, trim = now
            inputs = self.autopilot.steer(trim, hull, self.step_s, motion, asked)
            moved = hull.sail(motion, inputs, hull.wind_load(wind, motion.heading), current, self.step_s, self.substeps)
            return moved, self.autopilot.remember(hull, self.step_s, motion, inputs)

        motion, trim = jax.lax.fori_loop(0, self.hold, control_step, (state.motion, state.trim))
        deviation = jnp.abs(motion.over_ground(current).in_frame(state.wanted).angle())
        reward = course_reward(state.deviation, deviation)[:, None]
        after = Passage(state.lane, state.episode, state.actions + 1, state.wanted, motion, trim, deviation)
        over = after.actions >= EPISODE_ACTIONS
        fresh = choose(over, self._begin(state.lane, state.episode + 1), after)
        return fresh, Step(
            observation=self._observe(fresh),
            reward=reward,
            active=jnp.ones_like(reward, bool),
            terminated=jnp.zeros_like(over),
            truncated=over,
            final_observation=self._observe(after),
            terms={"course": reward},
            ending=Ending(deviation < GATE, deviation < GATE, self._time(after), over),
        )

    def _begin(self, lane: Stream, episode: Array) -> Passage:
        turn, share = lane.fork(episode, "passage").uniform((2,))
        course, rest = Vec.at_angle(TURN * turn), jnp.zeros_like(turn)
        wanted = course * (self.hull.cruise_speed * (SLOWEST + (1 - SLOWEST) * share))
        motion = self.hull.at_rest(Vec(rest, rest), course)
        return Passage(lane, episode, 0 * episode, wanted, motion, self.autopilot.start(rest.shape), rest)

    def _time(self, state: Passage) -> Array:
        return state.actions * self.hold * self.step_s

    def _weather(self, state: Passage) -> tuple[Vec, Vec]:
        return self.weather.at(state.motion.position, self._time(state), state.lane.fork(state.episode))

    def _observe(self, state: Passage) -> Array:
        return conditions(self.hull, self.autopilot, *self._weather(state), state.wanted)[:, None]
