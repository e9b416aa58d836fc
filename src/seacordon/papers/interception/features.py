"""What the two stages of the interception paper see: vectors, or its grid maps laid round the boat.

Neither shows the weather, which is the compensator's.
"""

from collections.abc import Iterator
from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from seacordon.control.guidance import RING_STAGE_RADII
from seacordon.policies import columns as parts
from seacordon.policies.columns import Column, FeatureSet, Frame, body_frame, sight_frame
from seacordon.sensing.picture import Picture
from seacordon.world.batch import once, reduce_sum, tree_where
from seacordon.world.formation import Goal
from seacordon.world.geometry import Number, Vec, vec_sum

WAITING = 0.7  # the range at which a boat waits for its team, in interception radii
WATCHED = 0.5  # the clearance at which a hazard begins to show, in interception radii
FORESIGHT_S = 4.0
MAP_SIDE = 5
MAP_BLUR = 0.9  # in cells
MAP_GAIN = 2.5  # brings a map to the size of the other inputs
LATE_S = 0.3
LEGEND = (
    f"{parts.BOAT_NOTATION} L is the interception radius, 2.5 R for a ring. "
    "The waypoint is where the target will be when the boat can "
    f"first be {WAITING:g} L from it. A boat with no target is shown one at rest that far ahead. "
    f"A hazard's closeness is 1 - clearance / ({WATCHED:g} L), within 0 and 1.2."
)
MAPS_LEGEND = (
    f"{LEGEND} A map has {MAP_SIDE} rows, from back to front, of {MAP_SIDE} cells, from right to left. A mark d units "
    f"away lies {MAP_SIDE / 2:g} d / (1 + d) cells from the middle, as a Gaussian with a deviation of {MAP_BLUR:g} "
    f"cells and a height of {MAP_GAIN:g} times its strength. The map's mean is subtracted."
)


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
    return once(tree_where(picture.target.known, seen, (reached, reached * 0.0, reached)))


def _own(picture: Picture) -> Iterator[Column]:
    hull, own = picture.setup.hull, picture.own
    yield Column("surge", 2 * own.u / hull.cruise_speed - 1, "Speed ahead through the water [V/2], less 1")
    yield Column("sway", 2 * own.v / hull.cruise_speed, "Speed to port through the water [V/2]")
    yield Column("yaw_rate", own.r * hull.damping_r / hull.max_moment, "Rate of turn to port [W]")


def _hazards(picture: Picture, frame: Frame) -> Iterator[Column]:
    """The nearest hazard, all of them pooled, and the one that will come nearest in the next few seconds."""
    hazards, watched_m = picture.hazards, WATCHED * interception_radius(picture.setup.goal)
    per_speed = 2 / picture.setup.hull.cruise_speed
    clearance, away = picture.clearances()
    closeness = parts.closeness(picture, clearance, watched_m, 1.2)
    nearest = once(parts.of_nearest(picture, clearance, closeness))
    escape, crowd = vec_sum(away * nearest), vec_sum(away * closeness**3)
    velocity = vec_sum(hazards.velocity * nearest)
    yield Column("hazard_closeness", 2 * reduce_sum(nearest), "Twice the nearest hazard's closeness")
    yield frame.column("hazard_away", escape, 2, "Away from the nearest hazard, of length 2 closeness")
    yield frame.column("hazard_velocity", velocity, per_speed, "Its velocity over ground [V/2], times closeness")
    yield frame.column("hazards_away", crowd, 3, "Away from each hazard, of length 3 closeness³, summed")

    _, miss = picture.closest_approach(FORESIGHT_S)
    coming = once(miss.length() - hazards.radius - picture.setup.radius)
    worst = once(parts.of_nearest(picture, coming, parts.closeness(picture, coming, watched_m, 1.2) ** 2))
    meaning = f"Away from the hazard that will come nearest within {FORESIGHT_S:g} s, of length 2 closeness² then"
    yield frame.column("danger_away", vec_sum(away * worst), 2, meaning)
    yield frame.column("danger_miss", vec_sum(miss.unit() * worst), 2, "Away from it at its closest, of that length")


def approach(picture: Picture, frame: Frame) -> Iterator[Column]:
    """The facts of Eq 27-29."""
    (offset, velocity, ahead), unit = _goal_of(picture), interception_radius(picture.setup.goal)
    beyond = offset.length() / unit - WAITING
    bearing = ahead.in_frame(picture.own.heading).angle()
    yield from _own(picture)
    yield Column("range_error", jnp.tanh(3 * beyond), f"tanh of the range beyond {WAITING:g} L [L/3]")
    yield Column("range", jnp.tanh(offset.length() / unit / 3), "tanh of the range [3 L]")
    yield frame.column("course", ahead.unit(), 1, "Unit vector to the waypoint")
    yield Column("course_error", jnp.tanh(bearing * 2), "tanh of the waypoint's bearing to port of the bow [rad/2]")
    yield body_frame(picture).column("target_direction", offset.unit(), 1, "Unit vector to the target")
    yield frame.column("target_velocity", velocity, 2 / picture.setup.hull.cruise_speed, "Target's velocity [V/2]")
    yield from _hazards(picture, frame)


def cordon(picture: Picture, frame: Frame) -> Iterator[Column]:
    """The facts of Eq 27, 28 and 38: the target as detected, and how the team stands round it."""
    (offset, velocity, _), formation = _goal_of(picture), once(picture.formation())
    radius, per_speed = picture.setup.goal.radius, 2 / picture.setup.hull.cruise_speed
    sight, size, turn = Frame("sight", offset.unit()), formation.size(), once(formation.turn_to_even())
    place = (offset - Vec.at_angle(turn).from_frame(sight.axis) * radius) / radius
    squash = 2 / (0.5 + place.length())
    yield from _own(picture)
    yield Column("range_error", jnp.tanh(2 * (offset.length() / radius - 1)), "tanh of the range beyond the ring [R/2]")
    yield body_frame(picture).column("target_direction", sight.axis, 1, "Unit vector to the target")
    yield frame.column("target_velocity", velocity, per_speed, "Target's velocity [V/2]")
    yield sight.column("target_velocity_sight", velocity, per_speed, "Target's velocity [V/2]")
    yield frame.column("place", place, squash, "To its place on the even ring, d [R] off, of length 2d / (0.5 + d)")
    yield from parts.turn_to_even(turn)
    yield sight.column("imbalance", formation.resultant(), 2 / size, "Twice the mean unit vector from target to team")

    beyond = formation.mate_offset.length() / radius - 1
    circling = formation.mate_offset.unit().cross(picture.mates.velocity - velocity) * per_speed
    for side, weights, gap_error in parts.adjacent_mates(formation):
        mate = once(weights)
        gap, error = jnp.tanh(gap_error), jnp.tanh(reduce_sum(beyond * mate))
        yield Column(f"{side}_gap", gap, f"tanh of the gap to the mate {side}, less an even share [rad]")
        yield Column(f"{side}_range_error", error, "tanh of the mate's range beyond the ring [R]")
        yield Column(
            f"{side}_circling", reduce_sum(circling * mate), "Mate's speed anticlockwise round the target [V/2]"
        )
    yield Column("team_size", 6 / size - 1.5, "6 / boats in the team - 1.5")
    yield from _hazards(picture, frame)


def maps(picture: Picture) -> Iterator[Column]:
    """Eq 27-29 and 38 as four local maps, then the boat's own speeds."""
    own, mates, hazards, setup = picture.own, picture.mates, picture.hazards, picture.setup
    (offset, velocity, ahead), (clearance, away) = _goal_of(picture), picture.clearances()
    reach, watched_m = setup.goal.radius, WATCHED * interception_radius(setup.goal)

    next_places = mates.position + (mates.velocity - velocity) * setup.step_s - own.position - offset
    fresh = mates.known * jnp.where(mates.age > LATE_S, 0.75, 1.0)
    yield Column(
        "mates_map",
        _drawn(next_places.in_frame(offset.unit()) / reach, fresh),
        f"Mates round the target a step from now [R], of strength 1, or 0.75 if over {LATE_S:g} s old; sight frame",
    )

    near = jnp.clip(1 - clearance / watched_m, 0.0, 1.0) * hazards.known
    edges = -away * (jnp.maximum(clearance, 0.0) + 2 * setup.radius)
    yield Column(
        "hazards_map",
        _drawn(edges.in_frame(own.heading) / (watched_m / 3), near**2 * jnp.where(is_fixed(picture), 2.0, 1.5)),
        f"Hazards round the boat, at their clearance plus its diameter [L/{3 / WATCHED:g}], "
        "of strength closeness² (at most 1) times 2 if fixed, or else 1.5; body frame",
    )

    def lone(mark: Vec) -> list[Array]:
        return _drawn(mark.in_frame(own.heading)[None] / reach, jnp.array(1.0))

    meaning = f"The target {FORESIGHT_S:g} s past the waypoint, from the boat [R], of strength 1; body frame"
    yield Column("predicted_map", lone(ahead + velocity * FORESIGHT_S), meaning)
    yield Column("target_map", lone(offset), "The target as detected, from the boat [R], of strength 1; body frame")
    yield from _own(picture)


def _drawn(marks: Vec, strength: Array) -> list[Array]:
    """A map's cells. They grow with distance, so that all marks fall on it, and one of length 1 lies half-way out.

    Marks are blurred over neighbouring cells: a coarse map then still says where a mark is, and what is learned of
    one cell carries over to the next.
    """
    half = MAP_SIDE // 2
    at = once(marks * ((half + 0.5) / (1 + marks.length())))
    lines = jnp.arange(-half, half + 1).reshape(-1, *[1] * at.x.ndim)
    along, across = once(tuple(jnp.exp(-0.5 * ((part - lines) / MAP_BLUR) ** 2) for part in (at.x, at.y)))
    cells = reduce_sum(jnp.moveaxis(along[:, None] * across * strength, 2, 0)).reshape(MAP_SIDE**2, *at.x.shape[1:])
    return list(MAP_GAIN * (cells - cells.mean(axis=0)))


def farthest_of_team(picture: Picture) -> Array:
    """From the target [m]."""
    formation = picture.formation()
    return jnp.maximum(formation.range, formation.farthest_mate())


APPROACH_1 = FeatureSet(23, lambda picture: approach(picture, body_frame(picture)), LEGEND)
APPROACH_SIGHT_1 = FeatureSet(23, lambda picture: approach(picture, sight_frame(picture)), LEGEND)
CORDON_1 = FeatureSet(34, lambda picture: cordon(picture, body_frame(picture)), LEGEND)
CORDON_SIGHT_1 = FeatureSet(34, lambda picture: cordon(picture, sight_frame(picture)), LEGEND)
MAPS_2 = FeatureSet(4 * MAP_SIDE**2 + 3, maps, MAPS_LEGEND)
