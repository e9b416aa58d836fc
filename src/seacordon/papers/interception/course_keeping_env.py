"""Where the heading compensator learns: one boat in each world, holding a course through wind and current."""

from __future__ import annotations

import math
from dataclasses import replace

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float, Int

from seacordon.control.autopilot import Autopilot, LoadObserver
from seacordon.learning.env import AbstractEnv, Step, Terms
from seacordon.policies.learned_crab import SLOWEST, conditions, corrected
from seacordon.world.geometry import TURN, Number, Vec
from seacordon.world.hull import Hull, Motion
from seacordon.world.outcome import RUNNING, TIMEOUT, Outcome
from seacordon.world.rng import Rng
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


class PassageState(eqx.Module):
    rng: Rng
    actions: Int[Array, " world"]  # taken so far
    wanted: Vec
    motion: Motion
    observer: LoadObserver
    deviation: Float[Array, " world"]  # Eq 24


class CourseKeepingEnv(AbstractEnv):
    """Each episode has its own field, course and speed. It lasts a set time."""

    hull: Hull
    autopilot: Autopilot
    weather: AbstractWeather
    step_s: Number
    substeps: ArrayLike
    settling: int = eqx.field(static=True)  # control steps after each action, before its course is judged

    def reset(self, rng: Rng) -> PassageState:
        turn, share = rng.fork("passage").uniform((2,))
        course, rest = Vec.at_angle(TURN * turn), jnp.zeros_like(turn)
        wanted = course * (self.hull.cruise_speed * (SLOWEST + (1 - SLOWEST) * share))
        motion = self.hull.at_rest(Vec(rest, rest), course)
        return PassageState(rng, rest.astype(int), wanted, motion, self.autopilot.start(rest.shape), rest)

    def observe(self, state: PassageState) -> Array:
        return conditions(self.hull, self.autopilot, *self._weather(state), state.wanted)[None]

    def command(self, state: PassageState, actions: Array) -> Vec:
        return corrected(state.wanted, actions[0])

    def advance(self, state: PassageState, command: Vec) -> tuple[PassageState, Terms, Array]:
        hull, (wind, current) = self.hull, self._weather(state)

        def control_step(_: int, now: tuple[Motion, LoadObserver]) -> tuple[Motion, LoadObserver]:
            motion, observer = now
            inputs = self.autopilot.steer(observer, hull, self.step_s, motion, command)
            load = hull.wind_load(wind, current, motion.heading, motion.speed())
            moved = hull.integrate(motion, inputs, load, current, self.step_s, self.substeps)
            return moved, self.autopilot.remember(hull, self.step_s, motion, inputs)

        motion, observer = jax.lax.fori_loop(0, self.settling, control_step, (state.motion, state.observer))
        deviation = jnp.abs(motion.over_ground(current).in_frame(state.wanted).angle())
        reward = course_reward(state.deviation, deviation)[None]
        after = replace(state, actions=state.actions + 1, motion=motion, observer=observer, deviation=deviation)
        return after, {"course": reward}, jnp.ones_like(reward, bool)

    def outcome(self, state: PassageState) -> Outcome:
        over = state.actions >= EPISODE_ACTIONS
        return Outcome(jnp.where(over, TIMEOUT, RUNNING), jnp.zeros_like(over))

    def clock(self, state: PassageState) -> tuple[Array, Array]:
        return state.actions * self.settling * self.step_s, jnp.zeros_like(state.actions, bool)

    def steps_per_action(self) -> int:
        return self.settling

    def step(self, state: PassageState, actions: Array) -> tuple[PassageState, Step]:
        """For the training log, a passage succeeds if it ends within the gate."""
        state, step = super().step(state, actions)
        held = state.deviation < GATE
        return state, replace(step, ending=replace(step.ending, ringed=held, success=held))

    def _weather(self, state: PassageState) -> tuple[Vec, Vec]:
        return self.weather.at(state.motion.position, self.clock(state)[0], state.rng)
