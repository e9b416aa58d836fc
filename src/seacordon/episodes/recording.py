"""One step of an episode, with its tally and its row of the log."""

from __future__ import annotations

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.assembly.task import Task
from seacordon.episodes.simulator import SimState, sim_step
from seacordon.episodes.tally import Tally
from seacordon.world.batch import gather
from seacordon.world.hull import Motion
from seacordon.world.outside_autopilot import Order
from seacordon.world.step import Forcing, Given

Rows = dict[str, Any]  # arrays `[row, ..., episode]`


class Progress(eqx.Module):
    sim: SimState
    memory: Any  # the controller's
    tally: Tally
    teams_shown: Array  # in the row of a ring, the team that made it
    contact: Array

    @staticmethod
    def start(task: Task, sim: SimState) -> Progress:
        teams = sim.teams.target
        return Progress(sim, None, Tally.start(task.physics, sim.world), teams, jnp.zeros(teams.shape, bool))


def recorded_step(task: Task, state: Progress, given: Given, filtered: Array, ringing: Array) -> tuple[Progress, Rows]:
    """The row is that of the step's start."""
    physics, world = task.physics, state.sim.world
    sim, events = sim_step(task, state.sim, given)
    around, fixed = world.surroundings(physics), task.layout.obstacles.fixed
    discs = world.obstacles.position.x, world.obstacles.position.y, world.obstacles.radius
    row = {
        **_fleet_columns("boat", world.boats, Forcing(events.inputs, around)),
        "boat_wind": (around.wind.x, around.wind.y),
        "target_position": (world.targets.position.x, world.targets.position.y),
        "obstacles": tuple(column[:fixed] for column in discs),
        "assignment": state.teams_shown.astype(jnp.int16),
        "contact": state.contact,
        "filtered": filtered,
        "boat_active": world.working(physics),
        "target_present": world.present(physics),
        "in_ring": world.targets.ring_steps > 0,
        "boat_stage": ringing.astype(jnp.int8),
        "senses": task.senses.kept_for_log(state.sim.senses),
    }
    if len(world.obstacles.radius) > fixed:
        row["movers"] = tuple(column[fixed:] for column in discs)
    if isinstance(given, Order):
        row["boat_order"] = given.speed, given.heading
    if world.aftermath is not None:
        row["boat_tied"] = world.aftermath.tied
    if world.charge_j is not None:
        row["boat_charge"] = world.charge_j
    if ships := world.ships:
        row["ships"] = ships.heading.angle(), 2 * ships.half.x, 2 * ships.half.y, ships.vessel.astype(float)
    if world.targets.motion is not None and events.target_forcing is not None:
        row |= _fleet_columns("target", world.targets.motion, events.target_forcing)
    held = state.sim.teams.target
    shown = jnp.where(gather(events.newly_ringed, held) & (held >= 0), held, sim.teams.target)
    tally = state.tally.after(physics, state.sim, sim, events, filtered)
    return Progress(sim, state.memory, tally, shown, events.clearances.contact()), row


def _fleet_columns(side: str, fleet: Motion, forcing: Forcing) -> Rows:
    load, current = forcing.around.load, forcing.around.current
    return {
        f"{side}_state": (fleet.position.x, fleet.position.y, fleet.heading.angle(), fleet.u, fleet.v, fleet.r),
        f"{side}_input": (forcing.inputs.thrust, forcing.inputs.moment),
        f"{side}_load": (load.surge, load.sway, load.yaw),
        f"{side}_current": (current.x, current.y),
    }
