"""The policy that PPO trains."""

from typing import Any, ClassVar, Self

import equinox as eqx
import jax
from jax import Array

from seacordon.control.guidance import Command
from seacordon.policies.memory import Recall
from seacordon.policies.networks import MLP
from seacordon.policies.policy import AbstractPolicy, Actions, command_of, features_and_actions
from seacordon.registry import FEATURES
from seacordon.sensing.picture import Picture
from seacordon.storage.tensors import stored_as


class PpoPolicy(AbstractPolicy):
    """One network for all vessels of a side, from features to the action's mean. With a `recall`, each has a memory."""

    kind: ClassVar = "ppo"
    network: MLP = eqx.field(metadata=stored_as("network"))
    features: str = eqx.field(static=True)
    actions: Actions = eqx.field(static=True)
    recall: Recall | None = eqx.field(default=None, metadata=stored_as("recall"))

    @classmethod
    def new(cls, key: Array, **design: Any) -> Self:
        features, actions = features_and_actions(design)
        network, width = MLP.new(key, (FEATURES[features].size, *design["widths"], 2), 0.01), design.get("memory")
        return cls(
            network, features, actions, Recall.new(jax.random.fold_in(key, 1), network, width) if width else None
        )

    def design(self) -> dict[str, Any]:
        memory = {"memory": self.recall.width()} if self.recall else {}
        return {"features": self.features, "actions": self.actions, "widths": self.network.widths(), **memory}

    def first_memory(self, shape: tuple[int, ...]) -> Array | None:
        return self.recall.first_memory(shape) if self.recall else None

    def kind_of_action(self) -> Actions:
        return self.actions

    def action(self, memory: Any, features: Array) -> tuple[Any, Array]:
        return self.recall.act(self.network, memory, features) if self.recall else (None, self.network(features))

    def decide(self, memory: Any, picture: Picture) -> tuple[Any, Command]:
        memory, action = self.action(memory, FEATURES[self.features](picture))
        return memory, command_of(self.actions, action, picture)
