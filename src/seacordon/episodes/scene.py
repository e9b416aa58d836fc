"""The loop around a controller: truth, senses, assignment and targets, advanced together."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.control.assignment import upheaval
from seacordon.control.controller import Controller, Memory
from seacordon.scenario.task import Task
from seacordon.sensing.chart import with_place
from seacordon.sensing.picture import Picture
from seacordon.sensing.senses import setup_of
from seacordon.world import step as truth
from seacordon.world.hull import Inputs
from seacordon.world.neighbours import Teams, numbered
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


def first_memory(task: Task, controller: Controller, scene: Scene) -> Memory:
    """What a controller remembers as an episode begins."""
    shape = scene.teams.target.shape
    key = jax.tree.map(lambda a: jnp.broadcast_to(a, shape), scene.world.stream.fork("controller", numbered(shape[0])))
    return controller.init(key, setup_of(task.physics))


def look(task: Task, scene: Scene) -> Picture:
    picture = task.senses.picture(scene.senses, task.physics, scene.world, scene.teams)
    return picture if task.physics.place is None else with_place(picture, task.physics, scene.world)


def picture_shapes(task: Task) -> Picture:
    """The shapes of one world's picture, found without computing it."""
    return jax.eval_shape(lambda task: look(task, begin(task, Stream(*jnp.zeros((2, 1), jnp.uint32)))), task)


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
