"""An autopilot that is not ours, modelled on ArduPilot Rover in GUIDED: it takes a speed and a heading, late."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from seacordon.world.batch import once, reduce_sum
from seacordon.world.geometry import Number, Vec, wrap
from seacordon.world.hull import Forces, Hull, Inputs, Motion
from seacordon.world.rng import Padding, Rng

LONGEST_TICK_S = 0.1
SPEED_BANDWIDTH, TURN_BANDWIDTH = 1.5, 3.0  # that a tuning adds to the hull's own, 1/s
INTEGRAL_S = 3.0
MOST_ASYMMETRY = 10.0  # of thrust ahead over thrust astern, that its mixer allows for
REACTION_S = 0.1  # by which ArduRover lags these loops, on top of any delay of the link
STOPPED_M_S = 0.1  # below this, a boat that is told to stop cuts its throttle (ATC_STOP_SPEED)


class Order(eqx.Module):
    """Speed over ground along the bow [m/s], and a heading by the boat's own compass [rad, anticlockwise from east]."""

    speed: Float[Array, "..."]
    heading: Float[Array, "..."]


class Gains(NamedTuple):
    """Of a PI loop with feed-forward, from a speed or a rate of turn to a share of the greatest thrust or moment."""

    forward: Number
    proportional: Number
    integral: Number


def tuning(hull: Hull) -> tuple[Gains, Gains]:
    """Of the speed loop and of the turning loop, as an owner who had tuned the autopilot to this hull would have it."""

    def gains(damping: Number, inertia: Number, greatest: Number, bandwidth: float) -> Gains:
        proportional = inertia * bandwidth / greatest
        return Gains(damping / greatest, proportional, proportional / INTEGRAL_S)

    return (
        gains(hull.damping_u, hull.mass_u, hull.max_thrust, SPEED_BANDWIDTH),
        gains(hull.damping_r, hull.mass_r, hull.max_moment, TURN_BANDWIDTH),
    )


class Loop(eqx.Module):
    wanted: Float[Array, "boat world"]  # after the limits
    integral: Float[Array, "boat world"]  # a share of the greatest output

    def output(self, gains: Gains, measured: Array) -> Array:
        return gains.forward * self.wanted + gains.proportional * (self.wanted - measured) + self.integral

    def integrated(self, gains: Gains, measured: Array, unmet: Array, seconds: Number) -> Loop:
        """While some of the output is `unmet`, the integral may only shrink."""
        growth = gains.integral * (self.wanted - measured) * seconds
        may_change = (jnp.abs(unmet) < 1e-4) | (growth * self.integral < 0)
        return Loop(self.wanted, jnp.clip(self.integral + growth * may_change, -1.0, 1.0))


class Helm(eqx.Module):
    """What each boat's autopilot holds."""

    speed: Loop
    turn: Loop
    orders: Order  # of the last few steps, `[age, boat, world]`, newest first
    compass_error: Float[Array, "boat world"]  # rad, anticlockwise
    delay_s: Float[Array, " world"]


class Limits(eqx.Module):
    """In SI, with angles in radians. Each is a number or a column."""

    speed: Number
    acceleration: Number
    deceleration: Number
    turn_rate: Number
    turn_acceleration: Number
    lateral_acceleration: Number
    heading_gain: Number


class OutsideAutopilot(eqx.Module):
    limits: Limits
    delay_s: tuple[Number, Number]
    compass_error: Number  # a standard deviation, rad
    ticks: ArrayLike  # of its loops in one control step
    depth: int = eqx.field(static=True)  # steps of orders that may be in force

    def start(self, rng: Rng, boats: Motion, padding: Padding | None) -> Helm:
        error = rng.fork("compass").normal((len(boats.u),), padding=padding) * self.compass_error
        rest = jnp.zeros_like(boats.u)
        lie_still = Order(rest, boats.heading.angle() + error)
        orders = jax.tree.map(lambda now: jnp.broadcast_to(now, (self.depth, *now.shape)), lie_still)
        delay_s = rng.fork("delay").uniform((), *self.delay_s) + REACTION_S
        return Helm(Loop(rest, rest), Loop(rest, rest), orders, error, delay_s)

    def tick(
        self, helm: Helm, hull: Hull, own: Motion, current: Vec, order: Order, seconds: Number
    ) -> tuple[Helm, Inputs]:
        """One pass of both loops, as in ArduPilot's `AR_AttitudeControl`.

        A heading error e asks for a rate of turn of k e, at most √(2 a |e|) for the angular acceleration a. That is
        slewed, then capped by the greatest rate, and by the lateral acceleration over the speed. Speed is slewed.
        """
        limits, (speed_gains, turn_gains) = self.limits, tuning(hull)
        ahead = own.u + current.dot(own.heading)

        error = wrap(order.heading - own.heading.angle() - helm.compass_error)
        rate = _within(limits.heading_gain * error, jnp.sqrt(2 * limits.turn_acceleration * jnp.abs(error)))
        rate = helm.turn.wanted + _within(rate - helm.turn.wanted, limits.turn_acceleration * seconds)
        fastest = jnp.minimum(limits.turn_rate, limits.lateral_acceleration / (jnp.abs(ahead) + 1e-3))
        turn = replace(helm.turn, wanted=once(_within(rate, fastest)))

        ordered, before = _within(order.speed, limits.speed), helm.speed.wanted
        change = jnp.where(jnp.abs(ordered) < jnp.abs(before), limits.deceleration, limits.acceleration) * seconds
        wanted = before + _within(ordered - before, change)
        running = (jnp.abs(wanted) > 1e-6) | (jnp.abs(ahead) > STOPPED_M_S)
        speed = Loop(wanted, helm.speed.integral * running)

        thrust, moment = speed.output(speed_gains, ahead) * running, turn.output(turn_gains, own.r)
        inputs = _mixed(hull, Inputs(thrust * hull.max_thrust, moment * hull.max_moment))
        speed = speed.integrated(speed_gains, ahead, thrust - inputs.thrust / hull.max_thrust, seconds)
        turn = turn.integrated(turn_gains, own.r, moment - inputs.moment / hull.max_moment, seconds)
        return replace(helm, speed=speed, turn=turn), inputs

    def sail(
        self,
        helm: Helm,
        hull: Hull,
        boats: Motion,
        order: Order,
        load: Forces,
        current: Vec,
        powered: Array,
        step_s: Number,
    ) -> tuple[Helm, Motion, Inputs]:
        """Through a control step, at whose start `order` is sent. The inputs are the step's means."""
        orders = jax.tree.map(lambda new, old: jnp.concatenate([new[None], old[:-1]]), order, helm.orders)
        seconds, ages = step_s / jnp.asarray(self.ticks), jnp.arange(self.depth)[:, None, None]

        def one_tick(tick: Array, so_far: tuple[Helm, Motion, Inputs]) -> tuple[Helm, Motion, Inputs]:
            now, motion, mean = so_far
            age = jnp.clip(jnp.ceil((now.delay_s - (tick + 0.5) * seconds) / step_s), 0, self.depth - 1)
            in_force = jax.tree.map(lambda sent: reduce_sum(jnp.where(ages == age, sent, 0.0)), now.orders)
            now, inputs = self.tick(now, hull, motion, current, in_force, seconds)
            inputs = jax.tree.map(lambda value: value * powered, inputs)
            mean = jax.tree.map(lambda total, value: total + value / self.ticks, mean, inputs)
            return now, hull.integrate(motion, inputs, load, current, seconds, 1), mean

        rest = jnp.zeros_like(boats.u)
        return jax.lax.fori_loop(0, self.ticks, one_tick, (replace(helm, orders=orders), boats, Inputs(rest, rest)))


def _mixed(hull: Hull, asked: Inputs) -> Inputs:
    """Where twin propellers cannot give both, thrust and moment give way in proportion (MOT_STR_THR_MIX 0.5)."""
    if (propellers := hull.propellers) is None:
        return hull.limit(asked)
    astern = jnp.maximum(propellers.max_astern, hull.max_thrust / MOST_ASYMMETRY)
    thrust = jnp.clip(asked.thrust, -astern, hull.max_thrust)
    moment = _within(asked.moment, jnp.minimum(hull.max_moment, propellers.arm * (jnp.maximum(thrust, 0.0) + astern)))
    used = jnp.abs(moment) / propellers.arm
    excess = jnp.maximum(jnp.maximum((thrust + used) / hull.max_thrust, (used - thrust) / astern), 1.0)
    return hull.limit(Inputs(thrust, jnp.where(propellers.twin > 0, moment / excess, asked.moment)))


def _within(value: Array, limit: Number) -> Array:
    return jnp.clip(value, -limit, limit)
