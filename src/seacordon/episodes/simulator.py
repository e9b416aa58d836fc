"""The loop around a controller: truth, senses, assignment and targets, advanced together."""

from dataclasses import replace
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Int

from seacordon.assembly.task import Task
from seacordon.assignment.base import needs_reassignment
from seacordon.control.autopilot import LoadObserver
from seacordon.control.controller import Controller, Memory
from seacordon.sensing.charted_hazards import with_charted_hazards, with_hazards
from seacordon.sensing.picture import Overview, Picture
from seacordon.sensing.remote import remote
from seacordon.sensing.senses import setup_of
from seacordon.world.batch import gather
from seacordon.world.neighbours import Teams
from seacordon.world.rng import Rng, example_rng
from seacordon.world.state import World
from seacordon.world.step import Events, Given, step


class SimState(eqx.Module):
    world: World
    teams: Teams
    senses: Any
    behaviour: Any
    target_observer: LoadObserver | None
    orders: Int[Array, "boat world"]  # the latest assignment, which a boat out of touch has yet to hear


def sim_reset(task: Task, rng: Rng) -> SimState:
    physics = task.physics
    world = task.layout.start(physics, rng)
    senses = task.senses.start(physics, world)
    nobody = jnp.full(world.boats.u.shape, -1)
    target = task.assignment.assign(task.senses.overview(senses, physics, world), nobody, world.steps == 0)
    behaviour, observer = task.behaviour.start(physics, world), task.target_pipeline.start(world)
    return SimState(world, Teams.of(target, task.largest_team), senses, behaviour, observer, target)


def controller_rng(sim: SimState) -> Rng:
    """One for each boat and episode."""
    return sim.world.rng.fork("controller").for_each(sim.teams.target.shape)


def first_memory(task: Task, controller: Controller, sim: SimState) -> Memory:
    """What a controller remembers as an episode begins."""
    return controller.init(controller_rng(sim), setup_of(task.physics))


def sim_observe(task: Task, sim: SimState) -> Picture:
    picture = task.senses.picture(sim.senses, task.physics, sim.world, sim.teams)
    if task.physics.place is not None:
        picture = with_charted_hazards(picture, task.physics, sim.world)
    if task.fence is not None:
        picture = with_hazards(picture, [task.fence.hazards(picture.own.position)])
    return picture if sim.world.helm is None else remote(picture, sim.world.helm)


def picture_shapes(task: Task) -> Picture:
    """The shapes of one world's picture, found without computing it."""
    return jax.eval_shape(lambda task: sim_observe(task, sim_reset(task, example_rng())), task)


def sim_step(task: Task, sim: SimState, given: Given) -> tuple[SimState, Events]:
    physics = task.physics
    behaviour, wanted = task.behaviour.steer(sim.behaviour, physics, sim.world)
    observer, command = task.target_pipeline(sim.target_observer, physics, sim.world, wanted)
    world, events = step(physics, sim.world, given, sim.teams, command)
    senses = task.senses.update(sim.senses, physics, world, sim.teams)
    overview = _overview(task, senses, world)
    changed = needs_reassignment(_overview(task, sim.senses, sim.world), overview)
    target = orders = task.assignment.assign(overview, sim.orders, changed)
    if overview.in_touch is not None:
        target = jnp.where(overview.in_touch | ~overview.working, orders, sim.teams.target)
    if (aftermath := world.aftermath) is not None:
        target, orders = (jnp.where(gather(overview.ringed, each), -1, each) for each in (target, orders))
        target = jnp.where(aftermath.tied, aftermath.escorting, target)
    return SimState(world, Teams.of(target, task.largest_team), senses, behaviour, observer, orders), events


def _overview(task: Task, senses: Any, world: World) -> Overview:
    """Boats that an escort ties up are not to be had."""
    overview = task.senses.overview(senses, task.physics, world)
    return overview if world.aftermath is None else replace(overview, working=overview.working & ~world.aftermath.tied)
