"""One control step of the truth, and the rules that judge it."""

from dataclasses import replace

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.world.formation import Formation
from seacordon.world.geometry import FAR, Vec, choose, every, least, once, some
from seacordon.world.hull import Inputs
from seacordon.world.neighbours import Teams, rows
from seacordon.world.state import Physics, Surroundings, Targets, World


class Events(eqx.Module):
    """What happened in a step."""

    inputs: Inputs  # as applied: within the hull's limits, and zero for a lost boat
    formation: Formation  # at the end of the step, under the assignment that was held through it
    boat_clearance: Array  # each boat's least clearance during the step, m; below zero is contact
    target_clearance: Array
    obstacle_clearance: Array
    in_ring: Array  # per target
    newly_ringed: Array
    breach: Array
    aground: Array | None = None  # per boat, at a place; a shore also counts among the obstacles

    def clearance(self) -> Array:
        return jnp.minimum(jnp.minimum(self.boat_clearance, self.target_clearance), self.obstacle_clearance)

    def contact(self) -> Array:
        return self.clearance() < 0


def step(physics: Physics, world: World, inputs: Inputs, teams: Teams, target_velocity: Vec) -> tuple[World, Events]:
    """Advance by one control step. Ending the episode belongs to the caller."""
    around, working = world.surroundings(physics), world.working(physics)
    limited = physics.hull.limit(inputs)
    inputs = Inputs(jnp.where(working, limited.thrust, 0.0), jnp.where(working, limited.moment, 0.0))
    velocity = target_velocity * world.at_large(physics)
    moved = replace(
        world,
        steps=world.steps + 1,
        boats=physics.hull.sail(world.boats, inputs, around.load, around.current, physics.step_s, physics.substeps),
        targets=replace(
            world.targets,
            position=world.targets.position + velocity * physics.step_s,
            velocity=velocity,
            heading=choose(velocity.length() > 1e-4, velocity.unit(), world.targets.heading),
        ),
        obstacles=replace(
            world.obstacles, position=world.obstacles.position + world.obstacles.velocity * physics.step_s
        ),
    )
    if physics.disturbance is not None and world.disturbance is not None:
        stream = world.stream.fork("disturbance", world.steps)
        moved = replace(moved, disturbance=physics.disturbance.step(world.disturbance, stream, physics.padding))
    if physics.place is not None:
        moved = physics.place.with_traffic(physics, moved)

    formation = formation_of(moved, teams)
    in_ring = _in_ring(physics, moved, teams, formation)
    targets = _hold_rings(physics, moved, in_ring)
    clearances = _clearances(physics, world, moved, around)
    from_boats, from_targets, from_obstacles = (once(jnp.where(working, water, FAR)) for water in clearances)
    events = Events(
        inputs,
        formation,
        from_boats,
        from_targets,
        from_obstacles,
        in_ring,
        targets.ringed() & ~world.targets.ringed(),
        _breach(physics, world, moved),
    )
    if physics.place is not None:
        shore = physics.place.shore_clearance(physics, world, moved, around.current)
        breach = events.breach | physics.place.zone_entered(physics, world, moved)
        nearest = jnp.minimum(events.obstacle_clearance, shore)
        events = replace(events, obstacle_clearance=nearest, breach=breach, aground=shore < 0)
    return replace(moved, targets=targets, near=moved.find_near(physics)), events


def formation_of(world: World, teams: Teams) -> Formation:
    boats = world.boats.position
    return Formation.round(rows(world.targets.position, teams.target), boats, teams.members.pick(boats), teams.mates())


def all_ringed(world: World) -> Array:
    return every(world.targets.ringed())


def _in_ring(physics: Physics, world: World, teams: Teams, formation: Formation) -> Array:
    out_of_place = physics.goal.out_of_place(formation) | ~world.working(physics)
    per_boat = jnp.ones_like(formation.range), out_of_place, formation.gap_error()
    sums = (teams.per_target(values, len(world.targets.speed)) for values in per_boat)
    return physics.goal.met(*sums) & world.arrived(physics)


def _hold_rings(physics: Physics, world: World, in_ring: Array) -> Targets:
    ring_steps = jnp.where(in_ring, world.targets.ring_steps + 1, 0)
    held = in_ring & ((ring_steps - 1) * physics.step_s >= physics.goal.hold_s - 1e-4)
    ringed_at = jnp.where(held & ~world.targets.ringed(), world.time(physics), world.targets.ringed_at)
    velocity = world.targets.velocity * ~held
    return replace(world.targets, velocity=velocity, ring_steps=ring_steps, ringed_at=ringed_at)


def _closest_share(start: Vec, move: Vec) -> Array:
    """How far along a straight move the point comes nearest to the origin, from 0 to 1."""
    return jnp.clip(-start.dot(move) / (move.dot(move) + 1e-12), 0.0, 1.0)


def _clearances(physics: Physics, before: World, after: World, around: Surroundings) -> tuple[Array, Array, Array]:
    """Each boat's least clearance from boats, targets and obstacles at any moment of the step."""
    boats, targets, near = len(before.boats.u), len(before.targets.speed), before.near
    bodies = before.bodies(physics)
    move = after.bodies(physics).position - bodies.position
    # A boat that changes velocity bows away from its chord by this much at half-way.
    own_bow = (before.boats.over_ground(around.current) - after.boats.over_ground(around.current)) * (
        physics.step_s / 8
    )
    straight = ((0, len(bodies.radius) - boats), (0, 0))
    bows = once(Vec(jnp.pad(own_bow.x, straight), jnp.pad(own_bow.y, straight)))
    bow = near.pick(bows) - bows[:boats]

    start, closing = near.pick(bodies.position) - before.boats.position, near.pick(move) - move[:boats]
    share = _closest_share(start, closing)
    on_chord = start + closing * share
    on_curve = on_chord + bow * (4 * share * (1 - share))
    distance = jnp.sqrt(jnp.minimum(on_chord.dot(on_chord), on_curve.dot(on_curve)) + 1e-12)
    real = near.others(boats) & near.pick(bodies.present)
    clearance = jnp.where(real, distance - near.pick(bodies.radius) - physics.boat_radius, FAR)

    def among(first: int, last: int) -> Array:
        if near.index is None:
            return least(clearance[first:last])
        return least(jnp.where((near.index >= first) & (near.index < last), clearance, FAR))

    return among(0, boats), among(boats, boats + targets), among(boats + targets, len(bodies.radius))


def _breach(physics: Physics, before: World, after: World) -> Array:
    if physics.breach_m is None:
        return jnp.zeros_like(before.steps, bool)
    start, move = before.targets.position, after.targets.position - before.targets.position
    return some(((start + move * _closest_share(start, move)).length() < physics.breach_m) & before.at_large(physics))
