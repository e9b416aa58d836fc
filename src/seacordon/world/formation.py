"""How a team stands round its target, and whether that is a ring."""

from __future__ import annotations

from typing import Literal

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float

from seacordon.world.batch import FAR, count, once, reduce_any, reduce_max, reduce_min, reduce_sum
from seacordon.world.geometry import TURN, Number, Vec, vec_sum

ANGLE_ERROR = 1e-5  # of a computed gap, rad
STRAINED = 0.2  # the slack, in ring radii, over which strain rises


class Formation(eqx.Module):
    """A team as one boat sees it. Mates count only where `present`."""

    range: Float[Array, "boat world"]
    outward: Float[Vec, "boat world"]  # the unit vector from the target to this boat
    present: Bool[Array, "mate boat world"]
    mate_offset: Float[Vec, "mate boat world"]  # from the target
    mate_angle: Float[Array, "mate boat world"]  # anticlockwise from this boat round the target, in [0, 2π)

    @staticmethod
    def round(target: Vec, own: Vec, mates: Vec, present: Array) -> Formation:
        target = once(target)
        offset, mate_offset = own - target, mates - target
        angle = mate_offset.in_frame(offset).angle()
        return Formation(
            offset.length(), offset.unit(), present, mate_offset, once(jnp.where(angle < 0, angle + TURN, angle))
        )

    def size(self) -> Array:
        return 1 + count(self.present)

    def farthest_mate(self) -> Array:
        """Its range from the target, or 0 with no mates [m]."""
        return reduce_max(jnp.where(self.present, self.mate_offset.length(), 0.0))

    def gap_ahead(self) -> Array:
        return reduce_min(jnp.where(self.present, self.mate_angle, TURN))

    def gap_behind(self) -> Array:
        return TURN - reduce_max(jnp.where(self.present, self.mate_angle, 0.0))

    def open_behind(self) -> Array:
        """Whether the gap behind is half a turn or more."""
        # Rounding can put two boats on one bearing each just behind the other, which would hide that gap.
        behind = (self.mate_angle > TURN / 2 + ANGLE_ERROR) & (self.mate_angle < TURN - ANGLE_ERROR)
        return ~reduce_any(self.present & behind)

    def gap_error(self) -> Array:
        """How far the gap ahead is from an even share of the circle [rad]."""
        return jnp.abs(self.gap_ahead() - TURN / self.size())

    def turn_to_even(self) -> Array:
        """The anticlockwise move that evens the ring with the least squared turning by the team [rad]."""
        return reduce_sum(jnp.where(self.present, self.mate_angle - TURN / 2, 0.0)) / self.size()

    def resultant(self) -> Vec:
        """The sum of the team's unit bearing vectors: zero for an even ring."""
        return self.outward + vec_sum(self.mate_offset.unit() * self.present)


class Goal(eqx.Module):
    """What counts as a ring. Distances are in metres from the target's centre, angles in radians.

    `gaps` is "each" for Eq 3 of the encirclement paper (every adjacent gap within the tolerance of 2π/K), "sum" for
    Eq 1 of the interception paper (the errors' sum within it), "enclose" when every gap need only be under π, so that
    the target is inside its team, and "any" when the team need only get there.
    """

    min_range: Number
    max_range: Number
    radius: Number  # where controllers aim to be
    gap_tolerance: Number
    hold_s: Number
    min_boats: int = eqx.field(static=True)
    gaps: Literal["each", "sum", "enclose", "any"] = eqx.field(static=True)

    def out_of_place(self, formation: Formation) -> Array:
        misplaced = (formation.range < self.min_range) | (formation.range > self.max_range)
        if self.gaps == "enclose":
            return misplaced | formation.open_behind()
        return misplaced | (formation.gap_error() > self.gap_tolerance) if self.gaps == "each" else misplaced

    def own_tolerance(self, formation: Formation) -> Number:
        """Of one boat's gap [rad]. Under "sum", each boat has an equal share."""
        return self.gap_tolerance / (formation.size() if self.gaps == "sum" else 1.0)

    def gap_slack(self, formation: Formation) -> Array:
        """How much wider or more uneven a boat's gaps could be [rad]."""
        if self.gaps == "enclose":
            return TURN / 2 - jnp.maximum(formation.gap_ahead(), formation.gap_behind())
        if self.gaps == "any":
            return jnp.full_like(formation.range, TURN)
        return self.own_tolerance(formation) - formation.gap_error()

    def range_slack(self, distance: Array) -> Array:
        """How far inside the band a range is, from the nearer edge [m]."""
        inner = jnp.where(self.min_range > 0, distance - self.min_range, FAR)
        return jnp.minimum(self.max_range - distance, inner)

    def strain(self, formation: Formation) -> Array:
        """For each boat: near 0 with room to spare, 0.5 at the goal's edge, and towards 1 beyond it."""
        slack = jnp.minimum(self.range_slack(formation.range) / self.radius, self.gap_slack(formation) / 2)
        return 0.5 - 0.5 * slack / jnp.sqrt(slack**2 + STRAINED**2)

    def met(self, size: Array, out_of_place: Array, gap_error: Array) -> Array:
        """From each team's size, its count of boats out of place, and its summed gap error."""
        placed = (size >= self.min_boats) & (out_of_place == 0)
        return placed & (gap_error < self.gap_tolerance) if self.gaps == "sum" else placed
