"""What a boat reads off its chart and its AIS receiver, as hazards like any other.

So the safety filter, and a policy that was trained in open water, keep off a shore that neither has ever met.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import jax
import jax.numpy as jnp

from seacordon.sensing.picture import Picture, Tracks
from seacordon.world.batch import argmin_weights, once, reduce_any
from seacordon.world.bodies import Bodies
from seacordon.world.geometry import Vec, cpa_time, vec_sum
from seacordon.world.raster import Outline
from seacordon.world.state import Physics, World

PROBE_M = 15.0  # how far from a boat the chart is searched for a second shore
ANOTHER_SHORE = 0.85  # the cosine of the least angle between two shores that count as different
LANE_S = 30.0  # the water that a ship will cross within this time is a hazard
LANE_RADII = 1.5  # its half-width, in the ship's radii, since ships turn
LANES = 2
UNDER_WAY_M_S = 1.0


def with_charted_hazards(picture: Picture, physics: Physics, world: World) -> Picture:
    place, found = physics.place, []
    assert place is not None
    if place.waters is not None:
        found.append(shores(place.waters.barred, picture.own.position))
    if place.traffic is not None:
        ships = jax.tree.map(lambda array: array[-len(place.traffic.present) :], world.obstacles)  # type: ignore[union-attr]
        found += _lanes(ships, picture.own.position)
    return with_hazards(picture, found) if found else picture


def with_hazards(picture: Picture, found: Sequence[Tracks]) -> Picture:
    known = picture.hazards.known
    rows = [len(known), *(len(tracks.known) for tracks in found)]

    def joined(*parts: jax.Array) -> jax.Array:
        return jnp.concatenate(
            [jnp.broadcast_to(a, (n, *picture.own.u.shape)) for a, n in zip(parts, rows, strict=True)]
        )

    is_boat = joined(picture.hazard_is_boat, *[jnp.array(False)] * len(found))
    return replace(picture, hazards=once(jax.tree.map(joined, picture.hazards, *found)), hazard_is_boat=is_boat)


def _still(position: Vec, radius: jax.Array, known: jax.Array) -> Tracks:
    return Tracks(position, Vec.zeros(known.shape), radius, known, jnp.zeros(known.shape))


def shores(barred: Outline, own: Vec) -> Tracks:
    """The nearest point of the shore, and of any other that faces it or lies across it, as in a channel or a corner."""
    distance, seaward = barred.gauge(own)
    sides = Vec(jnp.array([0.0, 1.0, 0.0, 0.0]), jnp.array([0.0, 0.0, 1.0, -1.0]))[:, None, None]
    probes = own + sides.from_frame(seaward) * PROBE_M
    depth, normal = barred.gauge(probes)
    points = probes - normal * depth
    different = (normal.dot(seaward) < ANOTHER_SHORE) & ((own - points).unit().dot(seaward) < ANOTHER_SHORE)
    known = different.at[0].set(True) & (distance > 0)  # aground, the shore would only push the boat inland
    return _still(points, jnp.asarray(barred.grid.cell()), known)


def _lanes(ships: Bodies, own: Vec) -> Iterator[Tracks]:
    """The nearest points of the water ahead of ships. Recorded traffic never gives way, and may be far faster."""
    start, ahead = ships.position[:, None], (ships.velocity * LANE_S)[:, None]
    points = start + ahead * cpa_time(start - own, ahead)
    under_way = jnp.broadcast_to((ships.velocity.length() > UNDER_WAY_M_S)[:, None], points.x.shape)
    distance = once((points - own).length())
    for _ in range(min(LANES, len(distance))):
        nearest = once(argmin_weights(distance, under_way))
        yield _still(
            vec_sum(points * nearest)[None], LANE_RADII * ships.radius.max(axis=0), reduce_any(under_way)[None]
        )
        under_way &= nearest == 0
