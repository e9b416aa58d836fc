"""The interception paper's guidance: navigate until the whole team is within R_L, then close the ring."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from seacordon.control.guidance import Command
from seacordon.papers.interception.features import farthest_of_team, interception_radius
from seacordon.policies.learned_crab import CHOICES, CONDITIONS, LearnedCrab
from seacordon.policies.networks import MLP
from seacordon.policies.policy import AbstractPolicy, Actions
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.sensing.picture import Picture
from seacordon.storage.tensors import stored_as
from seacordon.world.batch import tree_where


class TwoStagePolicy(AbstractPolicy):
    """Memory is whether the boat is in the ring stage.

    A team stays in the navigation stage, waiting off its target, if it is too short for a ring, if the target is
    faster than the boats, or once the target is ringed.
    """

    kind: ClassVar = "two-stage"
    navigation: PpoPolicy = eqx.field(metadata=stored_as("navigation"))
    encirclement: PpoPolicy = eqx.field(metadata=stored_as("encirclement"))
    compensator: LearnedCrab = eqx.field(
        metadata=stored_as("compensator")
    )  # stored here, and used by the pipeline when `control.compensator` is "dqn"
    switch_at: Array = eqx.field(metadata=stored_as("switch_at"))  # in R_L
    back_at: Array = eqx.field(
        metadata=stored_as("back_at")
    )  # further out, so that noise does not flip the stage to and fro

    @classmethod
    def of(cls, encirclement: PpoPolicy, navigation: PpoPolicy, compensator: LearnedCrab) -> Self:
        return cls(navigation, encirclement, compensator, jnp.float32(1.0), jnp.float32(1.2))

    @classmethod
    def new(cls, key: Array, **design: Any) -> Self:
        keys = jax.random.split(key, 3)
        return cls.of(
            PpoPolicy.new(keys[0], **design["encirclement"]),
            PpoPolicy.new(keys[1], **design["navigation"]),
            LearnedCrab(MLP.new(keys[2], (CONDITIONS, *design["compensator"], CHOICES))),
        )

    def design(self) -> dict[str, Any]:
        return {
            "navigation": self.navigation.design(),
            "encirclement": self.encirclement.design(),
            "compensator": self.compensator.network.widths(),
        }

    def kind_of_action(self) -> Actions:
        return self.navigation.actions

    def first_memory(self, shape: tuple[int, ...]) -> Array:
        return jnp.zeros(shape, bool)

    def decide(self, memory: Array, picture: Picture) -> tuple[Array, Command]:
        goal, (_, navigating) = picture.setup.goal, self.navigation.decide(None, picture)
        if goal.gaps == "any":
            return memory, navigating
        able = picture.target.known & ~picture.target_ringed & (picture.formation().size() >= goal.min_boats)
        able &= picture.target.velocity.length() < picture.setup.hull.cruise_speed
        limit = interception_radius(goal) * jnp.where(memory, self.back_at, self.switch_at)
        ringing = able & (farthest_of_team(picture) < limit)
        return ringing, tree_where(ringing, self.encirclement.decide(None, picture)[1], navigating)

    def compensator_of_its_own(self) -> LearnedCrab:
        return self.compensator

    def is_ringing(self, memory: Any, picture: Picture) -> Array:
        return memory.memory if self.period_s else memory
