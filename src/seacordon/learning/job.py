"""All that defines one run of training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seacordon.learning.methods import Method, TrainSettings
from seacordon.policies.policy import AbstractPolicy
from seacordon.policies.weights import save_policy
from seacordon.scenario.schema import Scenario


@dataclass(frozen=True)
class Job:
    method: Method
    scenario: Scenario  # with the method's stages filled in
    settings: TrainSettings
    seed: int
    steps: int
    folder: Path
    made_by: dict[str, Any]
    period_s: float

    def policy(self, parts: Sequence[Any]) -> AbstractPolicy:
        """From each runner's own."""
        return replace(self.method.policy(parts), period_s=self.period_s)

    def save(self, path: Path, policy: AbstractPolicy, notes: dict[str, Any]) -> None:
        save_policy(path, policy, self.scenario.control.model_dump(exclude_none=True), self.made_by | notes)
