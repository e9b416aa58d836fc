"""What users' own code is shown: one boat, one target or one fleet, as plain arrays.

Units are SI. A vector is `[east, north]`, and an angle is in radians anticlockwise from east.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from seacordon.sensing.picture import Picture, Setup, Tracks
from seacordon.world.geometry import Vec

Numbers = Any  # a JAX array where the user's code is compiled, and otherwise a NumPy one


class BoatSetup(NamedTuple):
    """What a boat knows before it sails."""

    step_s: Numbers
    radius: Numbers  # of its contact disc
    cruise_speed: Numbers
    max_thrust: Numbers
    max_moment: Numbers
    ring_radius: Numbers  # where to aim, between the next two
    min_range: Numbers
    max_range: Numbers
    min_boats: Numbers


class OwnState(NamedTuple):
    position: Numbers
    velocity: Numbers  # over ground
    heading: Numbers
    bow: Numbers  # the heading as a unit vector
    u: Numbers  # through the water, ahead
    v: Numbers  # to port
    r: Numbers


class TrackView(NamedTuple):
    """One thing, or a row for each of several. The other fields mean nothing where `known` is false."""

    position: Numbers
    velocity: Numbers
    radius: Numbers
    known: Numbers
    age: Numbers


class BoatPicture(NamedTuple):
    """All that one boat knows."""

    setup: BoatSetup
    time: Numbers
    own: OwnState
    wind: Numbers
    current: Numbers
    target: TrackView
    target_ringed: Numbers
    target_veer: Numbers  # how far its predicted course turns from its present one
    intercept: Numbers  # where it should be when this boat can first reach its ring
    ring_held_s: Numbers
    mates: TrackView  # the other boats with this target
    hazards: TrackView  # the nearest boats, targets and obstacles
    hazard_is_boat: Numbers


class TargetView(NamedTuple):
    """The truth, for one target."""

    time: Numbers
    position: Numbers
    velocity: Numbers
    top_speed: Numbers
    boat_position: Numbers  # a row for each boat
    boat_velocity: Numbers
    boat_working: Numbers
    course: Numbers  # a unit vector: the shortest way by water to the asset or, with none, its last direction
    shore_distance: Numbers  # 1e9 where there is no chart
    toward_shore: Numbers  # a unit vector, or zero likewise
    zone_distance: Numbers  # to the guarded zone; 1e9 where there is none
    toward_zone: Numbers


class FleetView(NamedTuple):
    """What the centre knows when it assigns targets: a row for each boat, or for each target."""

    boat_position: Numbers
    boat_working: Numbers
    boat_target: Numbers  # as it stands; -1 for none
    target_position: Numbers
    target_velocity: Numbers
    target_at_large: Numbers
    target_ringed: Numbers


class BoatStep(NamedTuple):
    """One control step of one boat, with exact pictures, for a reward."""

    before: BoatPicture
    after: BoatPicture
    thrust: Numbers
    moment: Numbers
    clearance: Numbers  # the least during the step; below zero is contact
    filtered: Numbers  # the safety filter stepped in
    in_ring: Numbers  # its team stands in a ring
    ringed: Numbers  # its target was ringed in this step
    breach: Numbers


def spread(batch: tuple[int, ...], *items: Any) -> list[Array]:
    """Items broadcast together as arrays that end in the `batch` axes. A vector's two parts come just before those."""
    shape = jnp.broadcast_shapes(batch, *map(jnp.shape, jax.tree.leaves(items)))
    full = jax.tree.map(lambda array: jnp.broadcast_to(array, shape), items)
    return [jnp.stack([item.x, item.y], -1 - len(batch)) if isinstance(item, Vec) else item for item in full]


def boat_setup(setup: Setup, batch: tuple[int, ...]) -> BoatSetup:
    hull, goal = setup.hull, setup.goal
    limits = hull.cruise_speed, hull.max_thrust, hull.max_moment
    ring = goal.radius, goal.min_range, goal.max_range, goal.min_boats
    return BoatSetup(*spread(batch, setup.step_s, setup.radius, *limits, *ring))


def boat_picture(picture: Picture) -> BoatPicture:
    own, batch = picture.own, picture.own.u.shape
    speeds = own.u, own.v, own.r

    def known(tracks: Tracks) -> TrackView:
        return TrackView(*spread(batch, tracks.position, tracks.velocity, tracks.radius, tracks.known, tracks.age))

    hazards = known(picture.hazards)
    time, wind, current, ringed, held = spread(
        batch, picture.time, picture.wind, picture.current, picture.target_ringed, picture.ring_held_s
    )
    veer, intercept = spread(batch, picture.target_veer, picture.intercept())
    return BoatPicture(
        setup=boat_setup(picture.setup, batch),
        time=time,
        own=OwnState(*spread(batch, own.position, picture.velocity(), own.heading.angle(), own.heading, *speeds)),
        wind=wind,
        current=current,
        target=known(picture.target),
        target_ringed=ringed,
        target_veer=veer,
        intercept=intercept,
        ring_held_s=held,
        mates=known(picture.mates),
        hazards=hazards,
        hazard_is_boat=jnp.broadcast_to(picture.hazard_is_boat, hazards.known.shape),
    )
