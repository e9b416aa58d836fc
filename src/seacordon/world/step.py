"""One control step of the truth, and the rules that judge it."""

from dataclasses import replace
from typing import cast

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from seacordon.world import escort
from seacordon.world.asset import at_the_asset
from seacordon.world.batch import gather, once, reduce_all, reduce_any, tree_where
from seacordon.world.bodies import Aftermath, Targets
from seacordon.world.contact import Clearances, clearances_during
from seacordon.world.disturbance import Filter
from seacordon.world.formation import Formation
from seacordon.world.geometry import Number, Vec
from seacordon.world.grounding import can_ground, kept_afloat
from seacordon.world.hull import Forces, Hull, Inputs, Motion
from seacordon.world.neighbours import Teams
from seacordon.world.outside_autopilot import Helm, Order
from seacordon.world.rng import Padding
from seacordon.world.state import Physics, Surroundings, World

Given = Inputs | Order | Motion  # what moves the boats; for real ones, where they were seen at the end of the step


class TargetCommand(eqx.Module):
    velocity: Float[Vec, "target world"]  # that a point sails at, and that a hull's autopilot was asked for
    inputs: Inputs | None = None  # of a hull


class Forcing(eqx.Module):
    """All that moves a fleet's hulls through a step."""

    inputs: Inputs
    around: Surroundings


class Events(eqx.Module):
    """What happened in a step."""

    inputs: Inputs  # as applied: within the hull's limits, and zero for a lost boat
    formation: Formation  # at the end of the step, under the assignment that was held through it
    clearances: Clearances
    in_ring: Bool[Array, "target world"]
    newly_ringed: Bool[Array, "target world"]
    breached: Bool[Array, "target world"]
    target_forcing: Forcing | None  # None for points
    used_j: Float[Array, "boat world"] | None = None  # of each battery


def step(physics: Physics, world: World, given: Given, teams: Teams, command: TargetCommand) -> tuple[World, Events]:
    """Move everything by one control step, then judge what came of it."""
    around = world.surroundings(physics)
    helm, boats, inputs = _boats_sailed(physics, world, given, around)
    targets, forcing = _targets_sailed(physics, world, command)
    moved = _moved(physics, replace(world, helm=helm), boats, targets)

    formation = formation_of(moved, teams)
    in_ring = _in_ring(physics, moved, teams, formation)
    targets, inside = _hold_rings(physics, moved, in_ring), at_the_asset(physics, world, moved)
    events = Events(
        inputs=inputs,
        formation=formation,
        clearances=clearances_during(physics, world, moved, around.current),
        in_ring=in_ring,
        newly_ringed=targets.ringed() & ~world.targets.ringed(),
        breached=inside & world.at_large(physics),
        target_forcing=forcing,
        used_j=_energy_used(physics, world, inputs),
    )
    moved, late, done = replace(moved, targets=targets), moved.steps >= world.step_limit, reduce_all(targets.ringed())
    if physics.escort is not None:
        moved = escort.escorted(physics, world, moved, teams, inside)
        done &= late | escort.is_over(cast(Aftermath, moved.aftermath))
    outcome = world.outcome.after(
        breach=reduce_any(events.breached),
        ringed=done,
        contact=reduce_any(events.clearances.contact()),
        stop_at_contact=physics.stop_at_contact,
        late=late,
        in_port=_too_rough(physics, world),
    )
    moved = replace(moved, outcome=outcome, near=moved.find_near(physics))
    return _drained(physics, moved, events.used_j, teams), events


def _too_rough(physics: Physics, world: World) -> Array | None:
    """For the boats to have put to sea. That is judged once, where they start."""
    if physics.waves is None:
        return None
    sea = physics.waves.at(world.boats.position, world.time(physics), world.rng)
    return reduce_any((sea.height > physics.waves.highest_m) & world.working(physics)) & (world.steps == 0)


def _energy_used(physics: Physics, world: World, inputs: Inputs) -> Array | None:
    if physics.battery is None:
        return None
    power = physics.battery.power(physics.hull, inputs, world.boats.u)
    return jnp.where(world.working(physics), power * physics.step_s, 0.0)


def _drained(physics: Physics, world: World, used_j: Array | None, teams: Teams) -> World:
    if physics.battery is None or world.charge_j is None or used_j is None:
        return world
    idle = teams.target < 0 if world.aftermath is None else (teams.target < 0) & ~world.aftermath.tied
    charge_j = physics.battery.after(world.charge_j, used_j, idle)
    fails_at = jnp.where(charge_j > 0, world.fails_at, jnp.minimum(world.fails_at, world.time(physics)))
    return replace(world, charge_j=charge_j, fails_at=fails_at)


def _applied(hull: Hull, inputs: Inputs, powered: Array) -> Inputs:
    limited = hull.limit(inputs)
    return Inputs(jnp.where(powered, limited.thrust, 0.0), jnp.where(powered, limited.moment, 0.0))


def _sailed(hull: Hull, substeps: ArrayLike, fleet: Motion, forcing: Forcing, step_s: Number) -> Motion:
    """After a step, with each vessel's move in place of its position."""
    from_origin = replace(fleet, position=Vec.zeros(fleet.u.shape))
    return hull.integrate(from_origin, forcing.inputs, forcing.around.load, forcing.around.current, step_s, substeps)


def _boats_sailed(
    physics: Physics, world: World, given: Given, around: Surroundings
) -> tuple[Helm | None, Motion, Inputs]:
    """With each boat's move in place of its position, and the inputs as applied."""
    hull, boats, powered = physics.hull, world.boats, world.working(physics)
    if isinstance(given, Inputs):
        inputs = _applied(hull, given, powered)
        return world.helm, _sailed(hull, physics.substeps, boats, Forcing(inputs, around), physics.step_s), inputs
    if isinstance(given, Motion):
        unknown = jnp.zeros_like(boats.u)
        return world.helm, replace(given, position=given.position - boats.position), Inputs(unknown, unknown)
    assert physics.autopilot is not None and world.helm is not None
    from_origin = replace(boats, position=Vec.zeros(boats.u.shape))
    return physics.autopilot.sail(
        world.helm, hull, from_origin, given, around.load, around.current, powered, physics.step_s
    )


def _targets_sailed(physics: Physics, world: World, command: TargetCommand) -> tuple[Targets, Forcing | None]:
    """The same for the targets. Once ringed, a point stops and a hull drifts, unless they are escorted."""
    targets, hull, step_s, under_way = world.targets, physics.target_hull, physics.step_s, world.under_way(physics)
    wanted, before, substeps = command.velocity * under_way, targets.motion, physics.target_substeps
    targets = replace(targets, heading=tree_where(wanted.length() > 1e-4, wanted.unit(), targets.heading))
    if hull is None or before is None or substeps is None or command.inputs is None:
        return replace(targets, position=wanted * step_s, velocity=wanted), None

    around, inputs = world.target_surroundings(physics), _applied(hull, command.inputs, under_way)

    if can_ground(physics, world) and hull.water is not None:  # pinned in a current, it meets far more drag abeam
        substeps = 2 * jnp.asarray(substeps)

    def sail(load: Forces) -> Motion:
        return _sailed(hull, substeps, before, Forcing(inputs, replace(around, load=load)), step_s)

    load = around.load
    motion, load = kept_afloat(physics, world, sail, load) if can_ground(physics, world) else (sail(load), load)
    forcing = Forcing(inputs, replace(around, load=load))
    present = world.present(physics)
    motion = tree_where(present, motion, replace(before, position=Vec.zeros(present.shape)))
    velocity = motion.over_ground(around.current) * present
    return replace(targets, position=motion.position, velocity=velocity, motion=motion), forcing


def _moved(physics: Physics, world: World, boats: Motion, targets: Targets) -> World:
    """`boats` and `targets` hold their moves."""
    positions = world.boats.position, world.targets.position, world.obstacles.position
    moves = boats.position, targets.position, world.obstacles.velocity * physics.step_s
    (boats_at, targets_at, obstacles_at), unrounded = _added(positions, moves, world.unrounded)

    def disturbed(state: Filter | None, name: str, padding: Padding | None = None) -> Filter | None:
        if physics.disturbance is None or state is None:
            return None
        return physics.disturbance.step(state, world.rng.fork(name, world.steps), padding)

    targets = replace(
        targets,
        position=targets_at,
        motion=targets.motion and replace(targets.motion, position=targets_at),
        disturbance=disturbed(targets.disturbance, "target disturbance"),
    )
    moved = replace(
        world,
        steps=world.steps + 1,
        boats=replace(boats, position=boats_at),
        targets=targets,
        obstacles=replace(world.obstacles, position=obstacles_at),
        disturbance=disturbed(world.disturbance, "disturbance", physics.padding),
        unrounded=unrounded,
    )
    return moved.with_traffic(physics)


def _added[T](positions: T, moves: T, unrounded: T | None) -> tuple[T, T | None]:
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
    return physics.goal.met(*sums) & world.present(physics)


def _hold_rings(physics: Physics, world: World, in_ring: Array) -> Targets:
    ring_steps = jnp.where(in_ring, world.targets.ring_steps + 1, 0)
    held = in_ring & ((ring_steps - 1) * physics.step_s >= physics.goal.hold_s - 1e-4)
    ringed_at = jnp.where(held & ~world.targets.ringed(), world.time(physics), world.targets.ringed_at)
    stops = physics.target_hull is None and physics.escort is None
    velocity = world.targets.velocity * ~held if stops else world.targets.velocity
    return replace(world.targets, velocity=velocity, ring_steps=ring_steps, ringed_at=ringed_at)
