"""The loop around a controller: truth, senses, assignment and targets, advanced together."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from seacordon.control.assignment import upheaval
from seacordon.scenario.task import Task
from seacordon.sensing.picture import Picture
from seacordon.world import step as truth
from seacordon.world.hull import Inputs
from seacordon.world.neighbours import Teams
from seacordon.world.noise import Stream
from seacordon.world.state import World
from seacordon.world.step import Events


class Scene(eqx.Module):
    world: World
    teams: Teams
    senses: Any
    behaviour: Any
    orders: Array  # the latest assignment, which a boat out of touch has yet to hear


def begin(task: Task, stream: Stream) -> Scene:
    physics = task.physics
    world = task.layout.start(physics, stream)
    senses = task.senses.start(physics, world)
    nobody = jnp.full(world.boats.u.shape, -1)
    target = task.assignment.assign(task.senses.overview(senses, physics, world), nobody, world.steps == 0)
    return Scene(world, Teams.of(target, task.largest_team), senses, task.behaviour.start(physics, world), target)


def look(task: Task, scene: Scene) -> Picture:
    return task.senses.picture(scene.senses, task.physics, scene.world, scene.teams)


def advance(task: Task, scene: Scene, inputs: Inputs) -> tuple[Scene, Events]:
    physics = task.physics
    behaviour, target_velocity = task.behaviour.steer(scene.behaviour, physics, scene.world)
    world, events = truth.step(physics, scene.world, inputs, scene.teams, target_velocity)
    senses = task.senses.update(scene.senses, physics, world, scene.teams)
    overview = task.senses.overview(senses, physics, world)
    changed = upheaval(task.senses.overview(scene.senses, physics, scene.world), overview)
    target = orders = task.assignment.assign(overview, scene.orders, changed)
    if overview.in_touch is not None:
        target = jnp.where(overview.in_touch | ~overview.working, orders, scene.teams.target)
    return Scene(world, Teams.of(target, task.largest_team), senses, behaviour, orders), events
