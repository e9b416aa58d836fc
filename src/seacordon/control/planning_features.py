"""What a boat needs to be quick as well as right: the goal's slack, its team's progress, and what lies in its way.

Lengths are in ring radii and speeds in cruise speeds. Vectors are given along the line of sight and to its left.
"""

import jax.numpy as jnp
from jax import Array

from seacordon.sensing.picture import Picture
from seacordon.world.formation import Formation
from seacordon.world.geometry import TURN, Vec, least, most, once, share_of_least, total, vec_total

SIZE = 35
FORESIGHT_RADII = 2.0  # how far ahead an encounter is foreseen, in the boat's own sailing
WAY_RADII = 8.0  # how far ahead an obstacle is steered round


def columns(picture: Picture, sight: Vec) -> list[Array | Vec]:
    formation, setup = once(picture.formation()), picture.setup
    return [
        *_goal(picture, formation),
        *_team(picture, formation, sight),
        *_next_encounter(picture, sight),
        *_in_the_way(picture),
        jnp.asarray(4 * setup.step_s * setup.hull.cruise_speed / setup.goal.radius),
        jnp.asarray(6 * setup.radius / setup.goal.radius),
        2 * picture.target.radius * picture.target.known / setup.goal.radius,
        jnp.tanh(picture.target.age * picture.target.known / 4),
    ]


def _squashed(offset: Vec) -> Vec:
    """The same direction, with a length that stays below 2."""
    return offset * (2 / (0.7 + offset.length()))


def _goal(picture: Picture, formation: Formation) -> list[Array | Vec]:
    goal, engaged = picture.setup.goal, picture.target.known
    still_to_hold = jnp.maximum(goal.hold_s - picture.ring_held_s * engaged, 0.0) * picture.setup.hull.cruise_speed
    return [
        jnp.tanh(4 * (goal.max_range - formation.range) / goal.radius) * engaged,
        jnp.tanh(4 * (formation.range - goal.min_range) / goal.radius) * engaged,
        jnp.asarray(goal.min_range / goal.radius),
        jnp.tanh(goal.gap_tolerance * (formation.size() if goal.gaps == "each" else 1.0)) * (goal.gaps != "any"),
        jnp.asarray(goal.gaps == "any"),
        jnp.tanh(still_to_hold / goal.radius),
        (picture.ring_held_s > 0) & engaged,
        (formation.size() < goal.min_boats) & engaged,
    ]


def _team(picture: Picture, formation: Formation, sight: Vec) -> list[Array | Vec]:
    radius, per_speed = picture.setup.goal.radius, 2 / picture.setup.hull.cruise_speed
    ranges, mates = once(formation.mate_offset.length()), picture.mates
    outward = formation.mate_offset / ranges
    place = Vec.at_angle(formation.turn_to_even()).from_frame(formation.outward)  # on the nearest even ring

    def mate(weights: Array, gap: Array) -> list[Array | Vec]:
        return [
            jnp.tanh(5 * (gap - TURN / formation.size())),
            _squashed(vec_total((mates.position - picture.own.position) * weights).in_frame(sight) / radius),
            vec_total((mates.velocity - picture.target.velocity).in_frame(outward) * weights) * per_speed,
        ]

    lead = (ranges - formation.range) / radius
    return [
        _squashed((place - formation.outward * (formation.range / radius)).in_frame(sight) * picture.target.known),
        jnp.tanh(most(jnp.where(formation.present, lead, 0.0)) / 2),
        jnp.tanh(least(jnp.where(formation.present, lead, 0.0)) / 2),
        *mate(share_of_least(formation.mate_angle, formation.present), formation.gap_ahead()),
        *mate(share_of_least(-formation.mate_angle, formation.present), formation.gap_behind()),
    ]


def _next_encounter(picture: Picture, sight: Vec) -> list[Array | Vec]:
    """The hazard that will come nearest if nothing turns: how near, where it is now, and the side it will pass on."""
    hazards, setup = picture.hazards, picture.setup
    radius, horizon = setup.goal.radius, FORESIGHT_RADII * setup.goal.radius / setup.hull.cruise_speed
    seconds, miss = picture.closest_approach(horizon)
    offset, miss = picture.own.position - hazards.position, once(miss)
    water = miss.length() - hazards.radius - setup.radius
    danger = once(jnp.clip(1 - 2 * water / radius, 0.0, 1.2) * (1 - seconds / horizon))
    worst = share_of_least(-danger, hazards.known) * danger
    return [
        2 * total(worst),
        vec_total(offset.unit() * worst).in_frame(sight) * 2,
        vec_total(miss * (worst / (miss.length() + setup.radius))).in_frame(sight) * 2,
        2 * total(worst * picture.hazard_is_boat),
    ]


def _in_the_way(picture: Picture) -> list[Array | Vec]:
    """The first still thing on the way to the intercept point: the turn that clears it, and how near it is."""
    hazards, setup = picture.hazards, picture.setup
    way = once((picture.intercept() - picture.own.position) * picture.target.known)
    at = once((hazards.position - picture.own.position).in_frame(way.unit()))
    overlap = hazards.radius + 4 * setup.radius - jnp.abs(at.y)
    nearness = 1 - (at.x - hazards.radius) / (WAY_RADII * setup.goal.radius)
    still = hazards.known & ~picture.hazard_is_boat & (hazards.velocity.length() < 0.1 * setup.hull.cruise_speed)
    blocks = still & (overlap > 0) & (nearness > 0) & (at.x > 0) & (at.x < way.length() - setup.goal.radius)
    first = share_of_least(-nearness, blocks)
    turn = total(first * jnp.where(at.y > 0, -overlap, overlap) / (jnp.abs(at.x) + setup.radius))
    return [
        jnp.tanh(3 * turn),
        total(first * jnp.minimum(nearness, 1.0)),
        total(first * jnp.tanh(overlap / setup.goal.radius)),
    ]
