"""Training one policy on several scenarios at once."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from pydantic import Field

from seacordon.errors import InputError, unknown
from seacordon.learning.env import AbstractArena, Arena, Step
from seacordon.scenario.fields import Table, validated
from seacordon.scenario.load import builtin_names, flattened, load, read_toml
from seacordon.scenario.own import refuse_code
from seacordon.scenario.schema import Scenario

MIXES = Path(__file__).parent / "mixes"
_LANE_BITS = 22  # each scenario numbers its worlds apart from the others'


class Family(Table):
    """A scenario with some settings changed, and variants of that."""

    scenario: str
    set: dict[str, Any] = {}
    variants: Annotated[list[dict[str, Any]], Field(min_length=1)] = [{}]


class MixFile(Table):
    format: Literal[1] = 1
    family: Annotated[list[Family], Field(min_length=1)]


def scenarios_in(mix: str) -> list[Scenario]:
    """`mix` is a built-in name or a TOML file."""
    known = [path.stem for path in MIXES.glob("*.toml")]
    if mix not in known and not mix.lower().endswith(".toml"):
        raise unknown("train.mix", mix, known)
    path = MIXES / f"{mix}.toml" if mix in known else Path(mix)
    scenarios = []
    for family in validated(MixFile, read_toml(path)).family:
        source = family.scenario if family.scenario in builtin_names() else path.parent / family.scenario
        for changes in (family.set, *family.variants):
            refuse_code(path, flattened(changes))
        base = load(source, family.set)
        scenarios += [load(base, variant).settings for variant in family.variants]
    if len(scenarios) > 200:
        raise InputError(f"{path} has {len(scenarios)} scenarios; the limit is 200")
    return scenarios


class MixedArena(AbstractArena):
    """Arenas side by side. Fleets differ in size, so each boat is shown to the learner as a world of its own.

    Arenas that differ only in their numbers are stacked, and share one compiled step.
    """

    stacks: tuple[Arena, ...]

    @staticmethod
    def of(arenas: Sequence[Arena]) -> MixedArena:
        alike: dict[Any, list[Arena]] = {}
        for arena in arenas:
            leaves, structure = jax.tree.flatten(arena)
            alike.setdefault((structure, *map(np.shape, leaves)), []).append(arena)
        return MixedArena(tuple(jax.tree.map(lambda *leaves: np.stack(leaves), *group) for group in alike.values()))

    def reset(self, seed: ArrayLike, lanes: Array) -> tuple[Any, Array]:
        states, observations, numbers = [], [], itertools.count()
        for stack in self.stacks:
            offsets = jnp.array([next(numbers) << _LANE_BITS for _ in range(len(stack.task.physics.step_s))])  # type: ignore[arg-type]
            state, observation = jax.lax.map(lambda pair: pair[0].reset(seed, lanes + pair[1]), (stack, offsets))
            states.append(state)
            observations.append(_by_boat(observation))
        return states, jnp.concatenate(observations)

    def step(self, state: Any, actions: Array) -> tuple[Any, Step]:
        states, steps, first = [], [], 0
        for stack, before in zip(self.stacks, state, strict=True):
            arenas, boats, worlds = before.scene.teams.target.shape
            own = actions[first : (first := first + arenas * worlds * boats)].reshape(arenas, worlds, boats, 2)
            after, step = jax.lax.map(lambda parts: Arena.step(*parts), (stack, before, own))
            states.append(after)
            steps.append(_boats_as_worlds(step, boats))
        return states, jax.tree.map(lambda *parts: jnp.concatenate(parts), *steps)


def _by_boat(array: Array) -> Array:
    return array.reshape(-1, 1, *array.shape[3:])


def _boats_as_worlds(step: Step, boats: int) -> Step:
    flat = jax.tree.map(lambda array: _by_boat(array) if array.ndim > 2 else jnp.repeat(array.ravel(), boats), step)
    first_boat = jnp.arange(len(flat.terminated)) % boats == 0  # so that an episode counts once
    return replace(flat, ending=replace(flat.ending, counts=flat.ending.counts & first_boat))
