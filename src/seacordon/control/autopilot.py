"""From a wanted velocity to thrust and moment, with gains derived from the hull."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.world.geometry import Number, Vec
from seacordon.world.hull import Hull, Inputs, Motion


class LoadObserver(eqx.Module):
    """The last step, kept to estimate the sideways load."""

    momentum: Vec  # that the boat would now have, had nothing outside pushed it
    started: Array


def munk_gain(hull: Hull) -> Array:
    """The Munk moment is this times p² sin 2β, for momentum p at an angle β to the bow [1/kg]."""
    return jnp.maximum(hull.mass_v - hull.mass_u, 1e-6) / (2 * hull.mass_u * hull.mass_v)


def momentum_of(hull: Hull, motion: Motion) -> Vec:
    """In the body frame."""
    return Vec(hull.mass_u * motion.u, hull.mass_v * motion.v)


class Autopilot(eqx.Module):
    """Points the bow along the force that would bring the boat's momentum to the wanted one.

    A hull with little sway damping slides like a hovercraft, and at speed its Munk moment beats its rudder once the
    bow is a few degrees off its momentum. So the bow is kept within the angle that the rudder can hold, and the Munk
    moment expected over the coming step is cancelled.
    """

    response: Number = 0.72  # how quickly momentum errors are removed, 1/s
    authority: Number = 0.58  # the share of the rudder that may go to holding the bow off the momentum
    turn_gain: Number = 0.65  # the share of a heading error removed in one planned turn
    turn_damping: Number = 0.82
    foresight: Number = 0.66  # how far into the step the Munk moment is taken
    aim: Number = 8.0  # thrust falls with this power of the cosine of the pointing error
    patience: Number = 6.0  # a turn is planned over the step and this many of the propellers' lags
    steadiness: Number = 0.4  # but over this share of the yaw's time constant at least, or a fine step would overshoot

    def start(self, shape: tuple[int, ...]) -> LoadObserver:
        return LoadObserver(Vec.zeros(shape), jnp.zeros(shape, bool))

    def response_of(self, hull: Hull) -> Array:
        return jnp.minimum(self.response, hull.agility)

    def surge_gain(self, hull: Hull) -> Number:
        """Force per unit of commanded speed [N s/m]."""
        return self.response_of(hull) * hull.mass_u + hull.damping_u

    def slides(self, hull: Hull) -> Array:
        """The share of sideways momentum that outlasts the response time, and so has to be steered away."""
        return jnp.exp(-hull.damping_v / (hull.mass_v * self.response_of(hull)))

    def steer(self, observer: LoadObserver, hull: Hull, step_s: Number, own: Motion, wanted: Vec) -> Inputs:
        """`wanted` is a velocity through the water [m/s]."""
        momentum, slides = momentum_of(hull, own), self.slides(hull)
        size = momentum.length()
        gain = self.response_of(hull) * hull.mass_u + hull.surge_damping(wanted.length())
        force = wanted.in_frame(own.heading) * gain - Vec(momentum.x, slides * momentum.y) * self.response_of(hull)

        # The bow may leave the momentum only as far as the rudder can hold it.
        held = self.authority * hull.max_moment / (munk_gain(hull) * size**2 * slides)
        limit = Vec(jnp.sqrt(jnp.maximum(1 - held**2, 1e-6)), held).angle() / 2
        slip, off = momentum.angle(), force.in_frame(momentum).angle()
        too_fast = (held < self.authority) & (momentum.x > jnp.abs(momentum.y))  # slower, it can swing right round
        error = jnp.where(too_fast, slip + jnp.clip(off, -limit, limit), force.angle())

        along = jnp.maximum(force.x / force.length(), 0.0)
        thrust = jnp.clip(force.x * (along + 1e-6) ** self.aim, 0.0, hull.max_thrust)

        push = (
            (momentum.from_frame(own.heading) - observer.momentum).in_frame(own.heading).y * observer.started / step_s
        )
        turning = push * slides * too_fast / size  # how fast the sideways load swings the momentum
        ahead = self.foresight * step_s
        v = own.v + slides * ahead * (push - momentum.x * own.r) / hull.mass_v
        u = own.u + slides * ahead * (thrust + momentum.y * own.r - hull.damping_u * own.u) / hull.mass_u
        munk = (hull.mass_v - hull.mass_u) * u * v
        if hull.water is not None:  # sway settles within the step, and the coupling steadies the turn
            settling = 1 - jnp.exp(-ahead * hull.damping_v / hull.mass_v)
            v = own.v + settling * (-momentum.x * own.r / hull.damping_v - own.v)
            munk = u * ((hull.mass_v - hull.mass_u) * v + hull.water.mass_vr * own.r)

        # Choose the yaw rate wanted at the end of the step, then the moment that reaches it.
        horizon = step_s if hull.propellers is None else step_s + self.patience * hull.propellers.lag_s
        horizon = jnp.maximum(horizon, self.steadiness * hull.mass_r / hull.damping_r)
        rate = turning + self.turn_gain * error / horizon
        damping = hull.yaw_damping(rate)
        decay = jnp.exp(-damping * horizon / hull.mass_r)
        moment = munk + damping * (rate + self.turn_damping * decay * (rate - own.r) / (1 - decay))
        if (propellers := hull.propellers) is not None:
            astern = jnp.maximum(-force.x / force.length(), 0.0)
            thrust += jnp.clip(force.x * (astern + 1e-6) ** self.aim, -propellers.max_astern, 0.0)
            # Twin propellers give their greatest moment only while driving ahead, which a turn must not force.
            spare = propellers.arm * (propellers.max_astern + jnp.maximum(thrust, 0.0))
            spare = jnp.where(propellers.twin * propellers.max_astern > 0, spare, hull.max_moment)
            moment = jnp.clip(moment, -spare, spare)
        return hull.limit(Inputs(thrust, moment))

    def remember(self, hull: Hull, step_s: Number, own: Motion, inputs: Inputs) -> LoadObserver:
        own_force = Vec(inputs.thrust - hull.surge_damping(own.u) * own.u, -hull.damping_v * own.v)
        mid_step = (own.heading + own.heading.left() * (own.r * step_s / 2)).unit()
        expected = momentum_of(hull, own).from_frame(own.heading) + own_force.from_frame(mid_step) * step_s
        return LoadObserver(expected, jnp.ones_like(own.u, bool))
