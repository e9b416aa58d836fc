"""One control step of the truth, and the rules that judge it."""

from dataclasses import replace
from typing import TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool

from seacordon.world.asset import breaches_during
from seacordon.world.batch import gather, once, reduce_all, reduce_any, tree_where
from seacordon.world.bodies import Targets
from seacordon.world.contact import Clearances, clearances_during
from seacordon.world.formation import Formation
from seacordon.world.geometry import Vec
from seacordon.world.hull import Inputs
from seacordon.world.neighbours import Teams
from seacordon.world.state import Physics, Surroundings, World

T = TypeVar("T")


class Events(eqx.Module):
    """What happened in a step."""

    inputs: Inputs  # as applied: within the hull's limits, and zero for a lost boat
    formation: Formation  # at the end of the step, under the assignment that was held through it
    clearances: Clearances
    in_ring: Bool[Array, "target world"]
    newly_ringed: Bool[Array, "target world"]
    breached: Bool[Array, "target world"]


def step(physics: Physics, world: World, inputs: Inputs, teams: Teams, target_velocity: Vec) -> tuple[World, Events]:
    """Move everything by one control step, then judge what came of it."""
    around, working = world.surroundings(physics), world.working(physics)
    limited = physics.hull.limit(inputs)
    inputs = Inputs(jnp.where(working, limited.thrust, 0.0), jnp.where(working, limited.moment, 0.0))
    moved = _moved(physics, world, around, inputs, target_velocity * world.at_large(physics))

    formation = formation_of(moved, teams)
    in_ring = _in_ring(physics, moved, teams, formation)
    targets = _hold_rings(physics, moved, in_ring)
    events = Events(
        inputs=inputs,
        formation=formation,
        clearances=clearances_during(physics, world, moved, around.current),
        in_ring=in_ring,
        newly_ringed=targets.ringed() & ~world.targets.ringed(),
        breached=breaches_during(physics, world, moved),
    )
    outcome = world.outcome.after(
        breach=reduce_any(events.breached),
        ringed=reduce_all(targets.ringed()),
        contact=reduce_any(events.clearances.contact()),
        stop_at_contact=physics.stop_at_contact,
        late=moved.steps >= world.step_limit,
    )
    return replace(moved, targets=targets, outcome=outcome, near=moved.find_near(physics)), events


def _moved(physics: Physics, world: World, around: Surroundings, inputs: Inputs, target_velocity: Vec) -> World:
    step_s, boats, targets, obstacles = physics.step_s, world.boats, world.targets, world.obstacles
    from_origin = replace(boats, position=Vec.zeros(boats.u.shape))
    sailed = physics.hull.integrate(from_origin, inputs, around.load, around.current, step_s, physics.substeps)
    positions = boats.position, targets.position, obstacles.position
    moves = sailed.position, target_velocity * step_s, obstacles.velocity * step_s
    (boats_at, targets_at, obstacles_at), unrounded = _added(positions, moves, world.unrounded)

    heading = tree_where(target_velocity.length() > 1e-4, target_velocity.unit(), targets.heading)
    disturbance = world.disturbance
    if physics.disturbance is not None and disturbance is not None:
        disturbance = physics.disturbance.step(disturbance, world.rng.fork("disturbance", world.steps), physics.padding)
    moved = replace(
        world,
        steps=world.steps + 1,
        boats=replace(sailed, position=boats_at),
        targets=replace(targets, position=targets_at, velocity=target_velocity, heading=heading),
        obstacles=replace(obstacles, position=obstacles_at),
        disturbance=disturbance,
        unrounded=unrounded,
    )
    return moved.with_traffic(physics)


def _added(positions: T, moves: T, unrounded: T | None) -> tuple[T, T | None]:
    """Positions after their moves. With `unrounded`, what rounding drops goes into the next move (Kahan 1965)."""
    if unrounded is None:
        return jax.tree.map(jnp.add, positions, moves), None
    moves = once(jax.tree.map(jnp.add, moves, unrounded))
    after = once(jax.tree.map(jnp.add, positions, moves))
    return after, jax.tree.map(lambda move, new, old: move - (new - old), moves, after, positions)


def formation_of(world: World, teams: Teams) -> Formation:
    boats = world.boats.position
    return Formation.round(
        gather(world.targets.position, teams.target), boats, teams.members.pick(boats), teams.mates()
    )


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
