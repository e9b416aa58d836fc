"""Limit-cycle guidance, the interception paper's baseline. The paper gives only its name, so the laws are rebuilt.

Both fields have one stable cycle: the ring, with equal gaps, turning slowly in the frame of the target. Lengths are in
ring radii R and speeds in cruise speeds V, so rates are in V/R.
"""

import jax.numpy as jnp
from jax import Array

from seacordon.assembly.controllers import PLAIN, ControllerSpec
from seacordon.assembly.gains import Tunings
from seacordon.control.guidance import AbstractGuidance
from seacordon.sensing.picture import Picture
from seacordon.world.batch import once
from seacordon.world.geometry import Number, Vec, speed_along, vec_sum


class LimitCycle(AbstractGuidance):
    """The Hopf oscillator: radial speed `attraction` r (1 - r²) at range r."""

    attraction: Number = 0.333
    orbit: Number = 0.133  # the ring's own rate of turn
    spreading: Number = 0.667  # more of it for each radian that the boat is behind the middle of its neighbours
    lead: Number = 0.5  # the cycle's centre lies this share of the way to the intercept point
    speed: Number = 1.0
    avoidance: Number = 1.0  # the push from a hazard that it touches
    reach: Number = 0.5  # the clearance at which that push begins

    def act(self, memory: None, picture: Picture) -> tuple[None, Vec]:
        distance, outward, rate = _phase(picture, self.lead, self.orbit, self.spreading)
        field = Vec(self.attraction * distance * (1 - distance**2), distance * rate).from_frame(outward)
        cruise = picture.setup.hull.cruise_speed
        wanted = (picture.target.velocity + field * cruise).capped(self.speed * cruise)
        return None, _avoiding(picture, wanted, self.avoidance, self.reach).capped(self.speed * cruise)


class BoundedLimitCycle(AbstractGuidance):
    """A field that saturates with range, scaled down so that the target's velocity is always matched in full."""

    attraction: Number = 1.5
    width: Number = 1.0  # the range error at which the pull saturates
    orbit: Number = 0.133
    spreading: Number = 0.333
    lead: Number = 0.1
    speed: Number = 1.0
    avoidance: Number = 1.0
    reach: Number = 0.5

    def act(self, memory: None, picture: Picture) -> tuple[None, Vec]:
        distance, outward, rate = _phase(picture, self.lead, self.orbit, self.spreading)
        radial = -self.attraction * jnp.tanh((distance - 1) / self.width)
        field = once(Vec(radial, jnp.minimum(distance, 1.0) * rate).from_frame(outward))
        cruise, carried = picture.setup.hull.cruise_speed, picture.target.velocity
        wanted = carried + (field * cruise).capped(speed_along(field.unit(), carried, self.speed * cruise))
        return None, _avoiding(picture, wanted, self.avoidance, self.reach).capped(self.speed * cruise)


def _phase(picture: Picture, lead: Number, orbit: Number, spreading: Number) -> tuple[Array, Vec, Array]:
    """Range and direction from the cycle's centre, and the wanted rate of turn round it."""
    formation, target = picture.formation(), picture.target.position
    offset = once(picture.own.position - target - (picture.intercept() - target) * lead)
    rate = once(orbit + spreading * (formation.gap_ahead() - formation.gap_behind()) / 2)
    return offset.length() / picture.setup.goal.radius, offset.unit(), rate


def _avoiding(picture: Picture, wanted: Vec, strength: Number, reach: Number) -> Vec:
    clearance, away = picture.clearances()
    push = jnp.maximum(1 - clearance / (reach * picture.setup.goal.radius), 0.0) * picture.hazards.known
    return once(wanted * picture.target.known + vec_sum(away * push) * (strength * picture.setup.hull.cruise_speed))


LIMIT_CYCLE = ControllerSpec(
    Tunings(
        sliding=LimitCycle(
            attraction=0.52, orbit=0.027, spreading=0.62, lead=1.12, speed=2.47, avoidance=0.19, reach=0.11
        ),
        damped=LimitCycle(
            attraction=1.16, orbit=0.079, spreading=1.96, lead=1.14, speed=3.86, avoidance=1.1, reach=0.84
        ),
    ),
    PLAIN,
)
BOUNDED_LIMIT_CYCLE = ControllerSpec(
    Tunings(
        sliding=BoundedLimitCycle(
            attraction=7.09,
            width=4.83,
            orbit=0.055,
            spreading=0.52,
            lead=0.081,
            speed=1.39,
            avoidance=0.66,
            reach=0.085,
        ),
        damped=BoundedLimitCycle(
            attraction=2.64, width=0.63, orbit=0.059, spreading=0.43, lead=0.085, speed=1.43, avoidance=0.93, reach=1.08
        ),
    ),
    PLAIN,
)
