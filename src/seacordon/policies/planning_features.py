"""What a boat needs to be quick as well as right: the goal's slack, its team's progress, and what lies in its way."""

from collections.abc import Iterator

import jax.numpy as jnp

from seacordon.policies.columns import Column, Frame, adjacent_mates
from seacordon.sensing.picture import Picture
from seacordon.world.batch import argmin_weights, once, reduce_max, reduce_min, reduce_sum
from seacordon.world.formation import Formation
from seacordon.world.geometry import Vec, vec_sum

SIZE = 35
FORESIGHT_RADII = 2.0  # how far ahead an encounter is foreseen, in the boat's own sailing
WAY_RADII = 8.0  # how far ahead an obstacle is steered round
LEGEND = (
    "A squashed vector of length d has length 2d / (0.7 + d). A hazard's danger is 1 - 2 clearance / R at its closest "
    f"approach, within 0 and 1.2, times a factor that falls from 1 if that is now to 0 at {FORESIGHT_RADII:g} R / V. "
    "The lane runs towards the intercept point, and is 4 of the boat's radii wide on each side."
)


def columns(picture: Picture, sight: Frame) -> Iterator[Column]:
    formation, setup, target = once(picture.formation()), picture.setup, picture.target
    yield from _goal(picture, formation)
    yield from _team(picture, formation, sight.axis)
    yield from _next_encounter(picture, sight)
    yield from _in_the_way(picture)
    stride = 4 * setup.step_s * setup.hull.cruise_speed / setup.goal.radius
    yield Column("stride", jnp.asarray(stride), "Distance sailed in a step at V [R/4]")
    yield Column("own_radius", jnp.asarray(6 * setup.radius / setup.goal.radius), "Radius of the contact disc [R/6]")
    yield Column("target_radius", 2 * target.radius * target.known / setup.goal.radius, "Target's radius [R/2]")
    yield Column("target_age", jnp.tanh(target.age * target.known / 4), "tanh of the age of the target's track [4 s]")


def _squashed(offset: Vec) -> Vec:
    """The same direction, with a length that stays below 2."""
    return offset * (2 / (0.7 + offset.length()))


def _goal(picture: Picture, formation: Formation) -> Iterator[Column]:
    goal, engaged = picture.setup.goal, picture.target.known
    outer = jnp.tanh(4 * (goal.max_range - formation.range) / goal.radius) * engaged
    inner = jnp.tanh(4 * (formation.range - goal.min_range) / goal.radius) * engaged
    yield Column("outer_slack", outer, "tanh of the goal's greatest range less the boat's [R/4]")
    yield Column("inner_slack", inner, "tanh of the boat's range less the goal's least [R/4]")
    yield Column("min_range", jnp.asarray(goal.min_range / goal.radius), "Goal's least range [R]")

    tolerance = jnp.tanh(goal.gap_tolerance * (formation.size() if goal.gaps == "each" else 1.0)) * (goal.gaps != "any")
    yield Column("gap_tolerance", tolerance, "tanh of the tolerance, summed over the gaps [rad]; 0 if any will do")
    yield Column("any_gaps", jnp.asarray(goal.gaps == "any"), "1 if any gaps will do")

    still_to_hold = jnp.maximum(goal.hold_s - picture.ring_held_s * engaged, 0.0) * picture.setup.hull.cruise_speed
    yield Column("still_to_hold", jnp.tanh(still_to_hold / goal.radius), "tanh of the hold still to do [R/V]")
    yield Column("holding", (picture.ring_held_s > 0) & engaged, "1 while the ring is being held")
    yield Column("too_few", (formation.size() < goal.min_boats) & engaged, "1 if the team is too small for a ring")


def _team(picture: Picture, formation: Formation, sight: Vec) -> Iterator[Column]:
    radius, per_speed = picture.setup.goal.radius, 2 / picture.setup.hull.cruise_speed
    ranges, mates = once(formation.mate_offset.length()), picture.mates
    place = Vec.at_angle(formation.turn_to_even()).from_frame(formation.outward)
    to_place = (place - formation.outward * (formation.range / radius)).in_frame(sight) * picture.target.known
    yield Column("place", _squashed(to_place), "To its place on the nearest even ring [R], squashed; sight frame")

    lead = jnp.where(formation.present, (ranges - formation.range) / radius, 0.0)
    for name, extreme in (("greatest", reduce_max(lead)), ("least", reduce_min(lead))):
        meaning = f"tanh of the {name} of the mates' ranges less the boat's [2 R]; an empty entry counts as 0"
        yield Column(f"{name}_lead", jnp.tanh(extreme / 2), meaning)

    polar = (mates.velocity - picture.target.velocity).in_frame(formation.mate_offset / ranges)
    for side, weights, gap_error in adjacent_mates(formation):
        gap = jnp.tanh(5 * gap_error)
        offset = vec_sum((mates.position - picture.own.position) * weights).in_frame(sight) / radius
        slip = vec_sum(polar * weights) * per_speed
        yield Column(f"{side}_gap_fine", gap, f"tanh of the gap to the mate {side}, less an even share [rad/5]")
        yield Column(f"{side}_offset", _squashed(offset), "Mate's offset from the boat [R], squashed; sight frame")
        yield Column(f"{side}_slip", slip, "Mate's velocity less the target's [V/2]; outward and anticlockwise")


def _next_encounter(picture: Picture, sight: Frame) -> Iterator[Column]:
    """The hazard that will come nearest if nothing turns: how near, where it is now, and the side it will pass on."""
    hazards, setup = picture.hazards, picture.setup
    radius, horizon = setup.goal.radius, FORESIGHT_RADII * setup.goal.radius / setup.hull.cruise_speed
    seconds, miss = picture.closest_approach(horizon)
    offset, miss = picture.own.position - hazards.position, once(miss)
    water = miss.length() - hazards.radius - setup.radius
    danger = once(jnp.clip(1 - 2 * water / radius, 0.0, 1.2) * (1 - seconds / horizon))
    worst = argmin_weights(-danger, hazards.known) * danger
    away, passing = vec_sum(offset.unit() * worst), vec_sum(miss * (worst / (miss.length() + setup.radius)))
    yield Column("danger", 2 * reduce_sum(worst), "Twice the danger of the most dangerous hazard")
    yield sight.column("danger_away", away, 2, "Away from that hazard now, of length 2 danger")
    yield sight.column(
        "danger_miss", passing, 2, "Away from it at its closest, d off, of length 2 danger d / (d + the boat's radius)"
    )
    yield Column(
        "danger_is_boat", 2 * reduce_sum(worst * picture.hazard_is_boat), "Twice its danger if it is a boat, or 0"
    )


def _in_the_way(picture: Picture) -> Iterator[Column]:
    """The first still thing on the way to the intercept point: the turn that clears it, and how near it is."""
    hazards, setup = picture.hazards, picture.setup
    way = once((picture.intercept() - picture.own.position) * picture.target.known)
    at = once((hazards.position - picture.own.position).in_frame(way.unit()))
    overlap = hazards.radius + 4 * setup.radius - jnp.abs(at.y)
    nearness = 1 - (at.x - hazards.radius) / (WAY_RADII * setup.goal.radius)
    still = hazards.known & ~picture.hazard_is_boat & (hazards.velocity.length() < 0.1 * setup.hull.cruise_speed)
    blocks = still & (overlap > 0) & (nearness > 0) & (at.x > 0) & (at.x < way.length() - setup.goal.radius)
    first = argmin_weights(-nearness, blocks)
    turn = reduce_sum(first * jnp.where(at.y > 0, -overlap, overlap) / (jnp.abs(at.x) + setup.radius))
    near, depth = (
        reduce_sum(first * jnp.minimum(nearness, 1.0)),
        reduce_sum(first * jnp.tanh(overlap / setup.goal.radius)),
    )
    yield Column("detour", jnp.tanh(3 * turn), "tanh of 3 times the leftward slope past the lane's next obstacle")
    yield Column("obstacle_nearness", near, f"1 less the distance to its edge [{WAY_RADII:g} R], at most 1; 0 if none")
    yield Column("obstacle_overlap", depth, "tanh of how far it reaches into the lane [R]")
