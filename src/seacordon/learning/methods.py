"""The training methods: their settings, and the courses that each is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from seacordon.control.policy import AbstractPolicy
from seacordon.learning.env import AbstractArena
from seacordon.learning.learner import AbstractLearner
from seacordon.learning.making import EnvSettings, arena_of
from seacordon.learning.ppo import Ppo, PpoSettings
from seacordon.scenario.fields import Table
from seacordon.scenario.schema import Control, Scenario


class TrainSettings(Table):
    """The `train.*` settings that every method has."""

    worlds: Annotated[int, Field(ge=1, le=65536)] = 64
    rollout: Annotated[int, Field(ge=1, le=4096)] = 16  # actions in each world between updates
    shards: Annotated[int | None, Field(ge=1, le=256)] = None  # by default one for each core or GPU
    log_every: Annotated[int, Field(ge=1)] = 25_000  # steps
    validate_every: Annotated[int, Field(ge=0)] = 0  # steps; 0 for never
    validation_episodes: Annotated[int, Field(ge=1, le=100_000)] = 128
    env: EnvSettings = Field(default_factory=EnvSettings)


class PpoTraining(TrainSettings):
    ppo: PpoSettings = Field(default_factory=PpoSettings)


@dataclass(frozen=True)
class Course:
    """One learner in one arena. A method's courses take turns, each for one rollout of `worlds` by `rollout` actions."""

    name: str  # prefixes its metrics; empty for the course whose success rate is shown
    arena: AbstractArena
    learner: AbstractLearner
    worlds: int
    rollout: int
    steps_per_action: int = 1


@dataclass(frozen=True)
class Method:
    settings: type[TrainSettings]
    defaults: Mapping[str, Any]  # dotted `train.*` keys, without the prefix
    steps: int
    stages: Control  # that the policy comes with, in training and after it
    courses: Callable[[Scenario, Any], Sequence[Course]]
    policy: Callable[[Sequence[AbstractPolicy]], AbstractPolicy] = lambda policies: policies[0]
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # named sets of keys, over the defaults


def _ppo(scenario: Scenario, settings: PpoTraining) -> list[Course]:
    arena = arena_of(scenario, settings.env)
    learner = Ppo(settings.ppo, arena.features, arena.actions)
    return [Course("", arena, learner, settings.worlds, settings.rollout, arena.hold)]


METHODS = {
    "ppo": Method(
        settings=PpoTraining,
        defaults={"env.actions": "velocity", "env.hold_s": 1.0, "env.near_starts": 0.25},
        steps=1_000_000,
        stages=Control(safety=True, compensator="crab"),
        courses=_ppo,
    ),
}
