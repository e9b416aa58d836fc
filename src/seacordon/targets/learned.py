"""Targets steered by policies, each of which corrects a run for the widest opening."""

from pathlib import Path
from typing import Any

import jax
from jax import Array
from jax.typing import ArrayLike

from seacordon.control.advice import Advised
from seacordon.control.guidance import AbstractGuidance, Command
from seacordon.errors import InputError
from seacordon.policies.period import Held
from seacordon.policies.policy import command_of
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import SHIPPED, TARGETS_FILE, load_weights, weights_at
from seacordon.registry import FEATURES
from seacordon.sensing.picture import Picture, Setup
from seacordon.targets.evading import chosen, drawn_by_odds
from seacordon.targets.gap import Gap
from seacordon.world.batch import FAR
from seacordon.world.geometry import Vec
from seacordon.world.rng import Rng

SHIPPED_EVADERS = ("learned", "league")
SIGHT_RADII = 12.0


class Evaders(AbstractGuidance):
    """Each episode draws one of the policies, for all of its targets. They share the work of finding features."""

    policies: tuple[PpoPolicy, ...]
    odds: ArrayLike

    def init(self, key: Rng, setup: Setup) -> tuple[Array, Held]:
        shape, first_target = key.low.shape, jax.tree.map(lambda words: words[:1], key)
        memories = [policy.first_memory(shape) for policy in self.policies]
        return drawn_by_odds(self.odds, first_target.fork("evader")), Held.first(memories, Vec, shape)

    def act(self, memory: tuple[Array, Held], picture: Picture) -> tuple[Any, Command]:
        number, held = memory

        def decide(memories: list[Any]) -> tuple[list[Any], Command]:
            features = {name: FEATURES[name](picture) for name in sorted({p.features for p in self.policies})}
            acted = [p.action(own, features[p.features]) for p, own in zip(self.policies, memories, strict=True)]
            action = chosen([action for _, action in acted], number[..., None])
            return [own for own, _ in acted], command_of("evasion", action, picture)

        held = held.after_step(decide, chosen([p.period_s for p in self.policies], number), picture.setup.step_s)
        return (number, held), held.command


def advised(guidance: AbstractGuidance, ring_radius_m: float) -> Advised:
    return Advised(Gap(SIGHT_RADII * ring_radius_m, FAR), guidance)


def shipped_evaders(name: str) -> list[Path]:
    return sorted(SHIPPED.glob(f"targets.{name}*.safetensors"))


def load_evader(path: Path, setting: str = "targets.policy") -> PpoPolicy:
    """From a training folder, or from its weights file."""
    file = path / TARGETS_FILE if (path / TARGETS_FILE).exists() else weights_at(path)
    if not file.exists():
        raise InputError(f"{setting}: there is no {file}")
    policy = load_weights(file)[0]
    if not isinstance(policy, PpoPolicy) or policy.actions != "evasion":
        raise InputError(f"{setting}: {path} steers boats, not targets. Train one with --method evader.")
    return policy
