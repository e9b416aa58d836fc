"""What the two stages of the interception paper see: vectors, or its grid maps laid round the boat.

Lengths are in interception radii and speeds in cruise speeds. Neither shows the weather, which is the compensator's.
"""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from seacordon.control.guidance import RING_STAGE_RADII
from seacordon.sensing.picture import Picture
from seacordon.world.formation import Goal
from seacordon.world.geometry import TURN, Number, Vec, choose, most, once, share_of_least, total, vec_total

WAITING = 0.7  # the range at which a boat waits for its team
LOOKOUT = 0.5  # the clearance at which a hazard begins to show
FORESIGHT_S = 4.0
MAP_SIDE = 5
MAP_BLUR = 0.9  # in cells
MAP_GAIN = 2.5  # brings a map to the size of the other inputs
MAPS_SIZE = 4 * MAP_SIDE**2 + 3
LATE_S = 0.3


def interception_radius(goal: Goal) -> Number:
    """R_L [m]."""
    return goal.max_range if goal.gaps == "any" else RING_STAGE_RADII * goal.radius


def waypoint(picture: Picture) -> Vec:
    """From the boat to where the target will be when the boat can first be at the waiting range from it [m]."""
    setup = picture.setup
    waiting = replace(setup, goal=replace(setup.goal, radius=WAITING * interception_radius(setup.goal)))
    return replace(picture, setup=waiting).intercept() - picture.own.position


def is_fixed(picture: Picture) -> Array:
    """The hazards that count as obstacles. Whatever moves counts as a boat."""
    return ~picture.hazard_is_boat & (picture.hazards.velocity.length() < 1e-3)


def _goal_of(picture: Picture) -> tuple[Vec, Vec, Vec]:
    """The target's offset and velocity, and the waypoint. A boat with no target is shown one that it has reached."""
    reached = picture.own.heading * (WAITING * interception_radius(picture.setup.goal))
    seen = picture.target.position - picture.own.position, picture.target.velocity, waypoint(picture)
    return once(choose(picture.target.known, seen, (reached, reached * 0.0, reached)))


def _own(picture: Picture) -> list[Array | Vec]:
    hull, own = picture.setup.hull, picture.own
    return [2 * own.u / hull.cruise_speed - 1, 2 * own.v / hull.cruise_speed, own.r * hull.damping_r / hull.max_moment]


def _hazards(picture: Picture, frame: Vec) -> list[Array | Vec]:
    """The nearest hazard, all of them pooled, and the one that will come nearest in the next few seconds."""
    hazards, lookout = picture.hazards, LOOKOUT * interception_radius(picture.setup.goal)
    clearance, away = picture.clearances()
    _, soonest = picture.closest_approach(FORESIGHT_S)
    coming = once(soonest.length() - hazards.radius - picture.setup.radius)

    def closeness(water: Array) -> Array:
        return jnp.where(hazards.known, jnp.clip(1 - water / lookout, 0.0, 1.2), 0.0)

    near = closeness(clearance)
    nearest, worst = once(
        (
            share_of_least(clearance, hazards.known) * near,
            share_of_least(coming, hazards.known) * closeness(coming) ** 2,
        )
    )
    return [
        2 * total(nearest),
        vec_total(away * nearest).in_frame(frame) * 2,
        vec_total(hazards.velocity * nearest).in_frame(frame) * (2 / picture.setup.hull.cruise_speed),
        vec_total(away * near**3).in_frame(frame) * 3,
        vec_total(away * worst).in_frame(frame) * 2,
        vec_total(soonest.unit() * worst).in_frame(frame) * 2,
    ]


def approach(picture: Picture, frame: Vec) -> list[Array | Vec]:
    """The facts of Eq 27-29, along `frame` and to its left."""
    (offset, velocity, ahead), unit = _goal_of(picture), interception_radius(picture.setup.goal)
    course = ahead.unit().in_frame(frame)
    return [
        *_own(picture),
        jnp.tanh(3 * (offset.length() / unit - WAITING)),
        jnp.tanh(offset.length() / unit / 3),
        course,
        jnp.tanh(ahead.in_frame(picture.own.heading).angle() * 2),
        offset.unit().in_frame(picture.own.heading),
        velocity.in_frame(frame) * (2 / picture.setup.hull.cruise_speed),
        *_hazards(picture, frame),
    ]


def cordon(picture: Picture, frame: Vec) -> list[Array | Vec]:
    """The facts of Eq 27, 28 and 38: the target as detected, and how the team stands round it."""
    (offset, velocity, _), formation = _goal_of(picture), once(picture.formation())
    radius, per_speed = picture.setup.goal.radius, 2 / picture.setup.hull.cruise_speed
    sight, size, turn = offset.unit(), formation.size(), once(formation.turn_to_even())
    place = (offset - Vec.at_angle(turn).from_frame(sight) * radius) / radius  # to its own on the nearest even ring

    def mate(weights: Array, gap: Array) -> list[Array | Vec]:
        going_round = formation.mate_offset.unit().cross(picture.mates.velocity - velocity) * per_speed
        beyond = formation.mate_offset.length() / radius - 1
        return [jnp.tanh(gap - TURN / size), jnp.tanh(total(beyond * weights)), total(going_round * weights)]

    return [
        *_own(picture),
        jnp.tanh(2 * (offset.length() / radius - 1)),
        sight.in_frame(picture.own.heading),
        velocity.in_frame(frame) * per_speed,
        velocity.in_frame(sight) * per_speed,
        place.in_frame(frame) * (2 / (0.5 + place.length())),
        turn,
        jnp.tanh(4 * turn),
        formation.resultant().in_frame(sight) * (2 / size),
        *mate(once(share_of_least(formation.mate_angle, formation.present)), formation.gap_ahead()),
        *mate(once(share_of_least(-formation.mate_angle, formation.present)), formation.gap_behind()),
        6 / size - 1.5,
        *_hazards(picture, frame),
    ]


def maps(picture: Picture) -> list[Array | Vec]:
    """Eq 27-29 and 38 as four local maps, then the boat's own speeds.

    Obstacles and the target, predicted and detected, are mapped round the boat and turn with it. Teammates are mapped
    round the target, one step ahead, as this boat faces it; a mark is fainter if the news is late.
    """
    own, mates, hazards, setup = picture.own, picture.mates, picture.hazards, picture.setup
    (offset, velocity, ahead), (clearance, away) = _goal_of(picture), picture.clearances()
    reach, lookout = setup.goal.radius, LOOKOUT * interception_radius(setup.goal)
    next_places = mates.position + (mates.velocity - velocity) * setup.step_s - own.position - offset
    near = jnp.clip(1 - clearance / lookout, 0.0, 1.0) * hazards.known
    edges = -away * (jnp.maximum(clearance, 0.0) + 2 * setup.radius)
    return [
        *_drawn(next_places.in_frame(offset.unit()) / reach, mates.known * jnp.where(mates.age > LATE_S, 0.75, 1.0)),
        *_drawn(edges.in_frame(own.heading) / (lookout / 3), near**2 * jnp.where(is_fixed(picture), 2.0, 1.5)),
        *_drawn((ahead + velocity * FORESIGHT_S).in_frame(own.heading)[None] / reach, jnp.array(1.0)),
        *_drawn(offset.in_frame(own.heading)[None] / reach, jnp.array(1.0)),
        *_own(picture),
    ]


def _drawn(marks: Vec, strength: Array) -> list[Array]:
    """A map's cells. They grow with distance, so that all marks fall on it, and one of length 1 lies half-way out.

    Marks are blurred over neighbouring cells: a coarse map then still says where a mark is, and what is learned of
    one cell carries over to the next.
    """
    half = MAP_SIDE // 2
    at = once(marks * ((half + 0.5) / (1 + marks.length())))
    lines = jnp.arange(-half, half + 1).reshape(-1, *[1] * at.x.ndim)
    along, across = once(tuple(jnp.exp(-0.5 * ((part - lines) / MAP_BLUR) ** 2) for part in (at.x, at.y)))
    cells = total(jnp.moveaxis(along[:, None] * across * strength, 2, 0)).reshape(MAP_SIDE**2, *at.x.shape[1:])
    return list(MAP_GAIN * (cells - cells.mean(axis=0)))


def farthest_of_team(picture: Picture) -> Array:
    """From the target [m]."""
    formation = picture.formation()
    return jnp.maximum(formation.range, most(jnp.where(formation.present, formation.mate_offset.length(), 0.0)))
