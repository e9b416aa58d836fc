"""From a velocity over ground to the speed and heading that an outside autopilot takes."""

import jax.numpy as jnp

from seacordon.sensing.picture import Picture
from seacordon.world.batch import tree_where
from seacordon.world.geometry import Number, Vec
from seacordon.world.hull import Inputs
from seacordon.world.outside_autopilot import Order

LONGEST_SLIP_S = 2.0
CREEPING = 0.05  # of the cruise speed; for less, the boat keeps its heading
STEERAGE = 0.3  # of the cruise speed; for less, it allows for only some of its set


def order_for(picture: Picture, wanted: Vec, aim: Number) -> Order:
    """Such an autopilot holds a heading and not a course, and does not slow for a turn, so both are done here.

    The set is the boat's sideways speed over ground, less the slip of its turn, -m u r / d. It takes in wind, current
    and compass error alike. Speed falls with the power `aim` of the cosine of the turn that is still to be made.
    A boat that can go astern does so while it faces away.
    """
    hull, own, size = picture.setup.hull, picture.own, wanted.length()
    slip = -own.u * own.r * jnp.minimum(hull.mass_u / hull.damping_v, LONGEST_SLIP_S)
    sideways = (own.heading.cross(picture.velocity()) - slip) * jnp.minimum(size / (STEERAGE * hull.cruise_speed), 1.0)
    through = wanted - own.heading.left() * jnp.clip(sideways, -size / 2, size / 2)
    bow = tree_where(size > CREEPING * hull.cruise_speed, through.unit(), own.heading)
    facing, speed = bow.dot(own.heading), wanted.dot(bow)
    reverses = hull.propellers is not None and hull.propellers.max_astern > 0
    share = jnp.where(facing > 0, (jnp.abs(facing) + 1e-6) ** aim, facing * reverses)
    return Order(speed * share, bow.angle())


def steady_velocity(picture: Picture, inputs: Inputs) -> Vec:
    """What thrust and moment would settle at, with the turn taken over one step."""
    hull, turn = picture.setup.hull, inputs.moment / picture.setup.hull.damping_r * picture.setup.step_s
    return Vec.at_angle(turn).from_frame(picture.own.heading) * (inputs.thrust / hull.damping_u)
