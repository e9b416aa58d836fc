"""The average of a target's next few predicted states: section 2.3 of the interception paper."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.tracker import HEADING, SPEED, TURN_RATE, Tracker, TrackEstimate
from seacordon.world.batch import reduce_sum
from seacordon.world.geometry import Vec

STEP_S = 1.0
RESPONSE_S = 10.0
SAFE_M = 5.0
MANOEUVRING_RAD_S = 0.02
MOST_STEPS = 40


class Prediction(eqx.Module):
    position: Vec
    covariance: Array  # of the position, `[2, 2, target, world]`


def horizon(estimate: TrackEstimate) -> Array:
    """Eq 13: how many steps are averaged."""
    steps = jnp.ceil(jnp.abs(estimate.mean[SPEED]) * RESPONSE_S / SAFE_M)
    manoeuvring = jnp.abs(estimate.mean[TURN_RATE]) > MANOEUVRING_RAD_S
    return jnp.clip(jnp.where(manoeuvring, 2 * steps, steps), 1, MOST_STEPS)


def veer(estimate: TrackEstimate) -> Array:
    """The averaged state's heading less the present one [rad]."""
    return estimate.mean[TURN_RATE] * STEP_S * (horizon(estimate) + 1) / 2


def averaged(tracker: Tracker, estimate: TrackEstimate, steps: Array) -> Prediction:
    """Algorithm 1. The errors of the steps share their past, so their cross terms count, which the paper omits.

    Going back from the last step, `slope` is how the average position changes with that step's state.
    """
    mean, longest = estimate.mean, steps.max().astype(int)
    noise = jnp.square(tracker.process_noise) * STEP_S

    def back(done: Array, sums: tuple[Vec, Vec, Vec, Array]) -> tuple[Vec, Vec, Vec, Array]:
        *later, covariance = sums
        step = longest - 1 - done
        share = jnp.maximum(steps - step, 0.0) / steps  # of the averaged states that come after this step
        slope = _slope(share, *later)
        covariance += reduce_sum(slope[:, :, None] * slope[:, None] * noise[:, None, None])
        by_heading, by_turn_rate, by_speed = later
        along = Vec.at_angle(mean[HEADING] + mean[TURN_RATE] * step * STEP_S) * (share * STEP_S)
        return by_heading + along.left() * mean[SPEED], by_turn_rate + by_heading * STEP_S, by_speed + along, covariance

    none = Vec.zeros(steps.shape)
    *parts, from_noise = jax.lax.fori_loop(0, longest, back, (none, none, none, jnp.zeros((2, 2, *steps.shape))))
    slope = _slope(jnp.ones_like(steps), *parts)
    spread = reduce_sum(estimate.covariance[:, :, None] * slope[:, None])
    position = estimate.position() + parts[-1] * mean[SPEED]
    return Prediction(position, from_noise + reduce_sum(slope[:, :, None] * spread[:, None]))


def _slope(by_position: Array, *by_others: Vec) -> Array:
    """`[state, 2, target, world]`."""
    zero = jnp.zeros_like(by_position)
    parts = Vec(by_position, zero), Vec(zero, by_position), *by_others
    return jnp.stack([jnp.stack([part.x, part.y]) for part in parts])
