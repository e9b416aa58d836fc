"""A safety filter: control barriers on a boat's command."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.control.autopilot import momentum_of, munk_gain
from seacordon.sensing.picture import Picture
from seacordon.world.batch import argmin_weights, once, reduce_max, reduce_sum, tree_where
from seacordon.world.geometry import Number, Vec, vec_sum
from seacordon.world.hull import Inputs

PROJECTIONS = 4
WEDGE = 0.05  # the squared sine of the narrowest angle between two barriers whose corner is sought


class SafetyFilter(eqx.Module):
    """Changes a velocity as little as it can so that the boat could still stop short of every hazard.

    For a hazard at clearance c and closing at speed s, the barrier is h = c - margin - T s - s²/(2a). The delay T is
    the time to swing the bow round plus, above the momentum at which the hull answers its rudder, the time to coast
    down to it. Each barrier bounds the command by a half-plane, and the command is projected on the worst in turn.
    A projection that would undo the last slides along that barrier instead, to the corner where the two meet.
    """

    margin: Number = 2.5  # in the boat's own radii
    margin_growth: Number = 0.9  # more of them for each second of coasting
    turning: Number = 0.0  # the share that is counted of what a target gains while the boat turns to give way
    swing: Number = 1.2  # delay, in times needed for a half turn
    coasting: Number = 1.9  # the share of the coasting time that counts
    braking: Number = 0.35  # the share of full thrust that is counted on
    urgency: Number = 1.15  # how much harder to brake once the barrier is crossed
    swerve: Number = 0.5  # the share of the speed taken away that is turned into going round
    outrun: Number = 0.75  # a hazard that comes on at this share of the cruise speed is sidestepped
    warning_s: Number = 10.0
    berth: Number = 7.0  # given to such a hazard, in the boat's own radii

    def __call__(self, picture: Picture, wanted: Vec) -> tuple[Vec, Array]:
        """The safe velocity, and whether it differs from the wanted one."""
        hull, hazards = picture.setup.hull, picture.hazards
        clearance, away = picture.clearances()
        answering = jnp.sqrt(hull.max_moment / munk_gain(hull))
        excess = jnp.maximum(momentum_of(hull, picture.own).length() / answering, 1.0)
        coast_s = hull.mass_u / hull.damping_u * jnp.log(excess)
        half_turn_s = jnp.pi * hull.damping_r / hull.max_moment
        drift_s = jnp.minimum(half_turn_s, hull.mass_u / hull.damping_u)  # a well-damped hull stops without turning
        delay = self.swing * (drift_s + picture.setup.step_s) + self.coasting * coast_s + hazards.age
        braking = self.braking * hull.max_thrust / hull.mass_u

        room = clearance - picture.setup.radius * (self.margin + self.margin_growth * coast_s)
        facing = jnp.maximum(-away.dot(picture.own.heading), 0.0) * ~picture.hazard_is_boat
        room -= self.turning * facing * jnp.maximum(away.dot(hazards.velocity), 0.0) * half_turn_s
        allowed = 2 * room / (delay + jnp.sqrt(delay**2 + 2 * jnp.maximum(room, 0.0) / braking))
        closing = -away.dot(picture.velocity() - hazards.velocity)
        floor = away.dot(hazards.velocity) - allowed + self.urgency * jnp.maximum(closing - allowed, 0.0)

        # There is no backing away from what comes on faster than the boat can sail: steer out of its collision cone.
        passing = away.cross(picture.velocity() - hazards.velocity + wanted * 0.05)  # the side it would pass on anyway
        reach = hazards.radius + picture.setup.radius
        outruns = away.dot(hazards.velocity) > self.outrun * hull.cruise_speed
        outruns &= ~picture.hazard_is_boat & (clearance < self.warning_s * (closing + hull.cruise_speed))
        sine = jnp.minimum((reach + self.berth * picture.setup.radius) / (clearance + reach), 0.95)
        edge = Vec(sine, jnp.where(passing >= 0, 1.0, -1.0) * jnp.sqrt(1 - sine**2)).from_frame(away)
        away, floor = once(tree_where(outruns, (edge, edge.dot(hazards.velocity)), (away, floor)))
        floor = jnp.where(hazards.known, jnp.minimum(floor, hull.cruise_speed), -1e3)  # away · command >= floor

        def project(attempt: Array, so_far: tuple[Vec, Vec]) -> tuple[Vec, Vec]:
            command, last = so_far
            shortfall = floor - away.dot(command)
            worst = argmin_weights(-shortfall, shortfall > 0)
            normal, needed = vec_sum(away * worst), reduce_sum(shortfall * worst)
            side = jnp.where(reduce_sum(worst * passing) >= 0, 1.0, -1.0)
            round_it = reduce_sum(worst * ~(picture.hazard_is_boat | outruns)) * side * self.swerve * (attempt == 0)
            opposed = jnp.minimum(normal.dot(last), 0.0)
            along_last = (normal - last * opposed) / jnp.maximum(1 - opposed**2, WEDGE)
            return (command + (along_last + normal.left() * round_it) * needed).capped(fastest), normal

        fastest = jnp.maximum(wanted.length(), hull.cruise_speed)
        safe, _ = jax.lax.fori_loop(0, PROJECTIONS, project, (wanted, Vec.zeros(wanted.x.shape)))
        return safe, reduce_max(floor - away.dot(wanted)) > 0


def implied_velocity(picture: Picture, inputs: Inputs, seconds: Number) -> Vec:
    """Where held inputs would take the boat's velocity, so that they can be filtered as one."""
    hull, own = picture.setup.hull, picture.own
    settled = inputs.thrust / hull.damping_u
    change = (settled - own.u) * (1 - jnp.exp(-seconds * hull.damping_u / hull.mass_u))
    return picture.velocity() + own.heading * change
