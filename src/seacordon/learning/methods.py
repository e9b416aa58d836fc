"""What a training method is, and the two that belong to no paper. `registry.METHODS` lists them all."""

import abc
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from seacordon.assembly.controllers import assemble, with_stages
from seacordon.assembly.task import Task
from seacordon.control.advice import deciding_part
from seacordon.control.controller import Controller
from seacordon.errors import InputError
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.evasion import opposed, target_env
from seacordon.learning.factory import EnvSettings, boat_env
from seacordon.learning.mix import checksum, scenarios_in
from seacordon.learning.runner import RunnerSpec
from seacordon.learning.task_env import TaskEnv
from seacordon.policies.policy import USUAL_FEATURES, AbstractPolicy
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.scenario.dotted import flattened, nested
from seacordon.scenario.fields import Settings
from seacordon.scenario.schema import ControlSettings, Scenario
from seacordon.targets.learned import SHIPPED_EVADERS, Evaders, load_evader, shipped_evaders

VALIDATION_GRID = 100_000  # steps; every method's `log_every` divides it


class TrainSettings(Settings):
    """The `train.*` settings that every method has."""

    worlds: Annotated[int, Field(ge=1, le=65536)] = 64
    """Episodes played side by side."""
    rollout: Annotated[int, Field(ge=1, le=4096)] = 16
    """Actions in each world between updates."""
    shards: Annotated[int | None, Field(ge=1, le=256)] = None
    """Devices that share the worlds and average their gradients. Unset: as many as get 16 worlds or more each."""
    log_every: Annotated[int, Field(ge=1)] = 25_000
    """Steps between rows of `metrics.csv`."""
    validate_every: Annotated[int | None, Field(ge=0)] = None
    """Steps between validations, which choose the best weights; 0 is never. Unset: [by their
    cost](../guides/train.md#the-best-weights)."""
    validation_episodes: Annotated[int, Field(ge=1, le=100_000)] = 128
    """Episodes of each scenario in a validation."""
    hold_in_use: bool = True
    """If false, no period is stored, and the trained policy decides at every step whatever `env.hold_s` was."""
    env: EnvSettings = Field(default_factory=EnvSettings)
    """The environment. `seacordon.make` takes these as keywords."""

    def completed(self, scenario: Scenario, given: Collection[str], stored: Mapping[str, Any] | None) -> Self:
        """With whatever follows from the files that they name, or for a resumed run from its `stored` settings.

        `given` has the keys that the user set.
        """
        return self

    def resumed(self) -> Self:
        """Without what only a new run reads."""
        return self

    def scenarios(self, scenario: Scenario) -> list[Scenario]:
        """All that the policy is trained for, starting with the command's own."""
        return [scenario]

    def remembers(self) -> bool:
        """Whether the policy has a memory, which must run at the pace at which it learned."""
        return False

    def period_s(self, scenario: Scenario) -> float:
        """Between the trained policy's decisions; 0 is every step."""
        if not self.remembers():
            return self.env.hold_s if self.hold_in_use else 0.0
        step_s = min(each.step_s for each in self.scenarios(scenario))
        if not self.hold_in_use and self.env.hold(step_s) > 1:
            raise InputError("train.hold_in_use = false needs train.env.hold_s = 0: a memory must keep its pace")
        return max(self.env.hold_s, step_s) if self.hold_in_use else 0.0

    def recorded(self) -> dict[str, Any]:
        """What must not change on resuming."""
        return self.model_dump(mode="json")


class AbstractPpoTraining(TrainSettings):
    """What the methods that are PPO alone have in common."""

    BROUGHT: ClassVar[tuple[str, ...]] = ("env.features", "env.hold_s", "ppo.widths", "ppo.memory")  # by `start`

    mix: str | None = None
    """More scenarios, each with `worlds` worlds: `wide`, `wide-cordon`, `wide-skiff`, `general`, `skiff` or a
    [mix file](settings.md#mix-files)."""
    start: str | None = None
    """A PPO policy to go on from, such as `learned`. It brings its actions, features, widths, and any memory or
    period. `ppo.memory` can add a memory to one that has none. The critic starts afresh."""
    ppo: PpoSettings = Field(default_factory=PpoSettings)
    """Proximal policy optimisation."""

    @abc.abstractmethod
    def starting_policy(self, scenario: Scenario) -> PpoPolicy: ...

    @abc.abstractmethod
    def envs(self, scenario: Scenario) -> list[TaskEnv]:
        """One for each of `scenarios`."""

    def scenarios(self, scenario: Scenario) -> list[Scenario]:
        others = scenarios_in(self.mix) if self.mix else []
        return [scenario, *(with_stages(other, scenario.control) for other in others)]

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | ({"mix_checksum": checksum(self.mix)} if self.mix else {})

    def remembers(self) -> bool:
        return self.ppo.memory > 0

    def completed(self, scenario: Scenario, given: Collection[str], stored: Mapping[str, Any] | None) -> Self:
        if not self.start:
            return self
        own = flattened(self.model_dump(exclude_unset=True))
        if stored:  # what a name such as `learned` stands for may have changed since the run began
            brought = {key: value for key, value in flattened(stored).items() if key in self.BROUGHT}
        else:
            brought = {
                key: value
                for key, value in _design(self.starting_policy(scenario)).items()
                if key in self.BROUGHT and value
            }
        if "env.hold_s" in given:
            brought.pop("env.hold_s", None)
        for key in sorted(brought.keys() & set(given)):
            if own[key] != brought[key] and not stored:
                raise InputError(f"train.{key} is {own[key]}, but train.start = {self.start} has {brought[key]}")
            del brought[key]
        return self.model_validate(nested(own | brought))

    def resumed(self) -> Self:
        return self.model_copy(update={"start": None})

    def learner(self, scenario: Scenario, env: TaskEnv) -> Ppo:
        start = self.starting_policy(scenario) if self.start else None
        return Ppo(self.ppo, env.features, env.actions, self.shards or 1, start)


def _design(policy: PpoPolicy) -> dict[str, Any]:
    """As settings. It has 0 for a memory or a period that it lacks."""
    ppo = {"ppo.widths": policy.network.widths(), "ppo.memory": policy.recall.width() if policy.recall else 0}
    return {"env.features": policy.features, "env.actions": policy.actions, "env.hold_s": policy.period_s, **ppo}


class PpoTraining(AbstractPpoTraining):
    """One actor for all boats, with a central critic."""

    BROUGHT = (*AbstractPpoTraining.BROUGHT, "env.actions")

    def starting_policy(self, scenario: Scenario) -> PpoPolicy:
        policy = deciding_part(assemble(scenario, self.start or "")[1].guidance)
        if not isinstance(policy, PpoPolicy):
            raise InputError(f"train.start = {self.start} is not a policy that PPO trained")
        return policy

    def envs(self, scenario: Scenario) -> list[TaskEnv]:
        first, others = boat_env(scenario, self.env), self.scenarios(scenario)[1:]
        return [first, *(boat_env(other, self.env, first.reward) for other in others)]


class EvaderTraining(AbstractPpoTraining):
    """Trains the targets. Of `env`, only `features`, `hold_s`, `near_starts`, `near_limit_s` and `weights` apply."""

    against: str = "learned"
    """The boats' controller."""

    def starting_policy(self, scenario: Scenario) -> PpoPolicy:
        return evader_named(self.start or "", "train.start")

    def envs(self, scenario: Scenario) -> list[TaskEnv]:
        for name in sorted(
            self.env.model_fields_set - {"features", "hold_s", "near_starts", "near_limit_s", "weights"}
        ):
            raise InputError(f"train.env.{name} would have no effect: it applies only when the boats are trained")
        return [target_env(each, self.against, self.env) for each in self.scenarios(scenario)]

    def completed(self, scenario: Scenario, given: Collection[str], stored: Mapping[str, Any] | None) -> Self:
        settings = super().completed(scenario, given, stored)
        usual = stored["env"]["features"] if stored else USUAL_FEATURES["evasion"]
        env = settings.env.model_copy(update={"features": settings.env.features or usual})
        return settings.model_copy(update={"env": env})


def evader_named(name: str, setting: str) -> PpoPolicy:
    return load_evader(shipped_evaders(name)[0] if name in SHIPPED_EVADERS else Path(name), setting)


@dataclass(frozen=True)
class Method:
    settings: type[TrainSettings]
    defaults: Mapping[str, Any]  # dotted `train.*` keys, without the prefix
    steps: int
    stages: ControlSettings  # that the policy comes with, in training and after it
    runners: Callable[[Scenario, Any], Sequence[RunnerSpec]]
    policy: Callable[[Sequence[Any]], AbstractPolicy] = lambda policies: policies[0]
    trial: Callable[[Scenario, Any, Any], tuple[Task, Controller]] = lambda sim, _, policy: assemble(sim, policy)
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # named sets of keys, over the defaults
    coach: Callable[..., Any] | None = None  # an `AbstractCoach`, if not `BestWeights`
    for_targets: bool = False  # so the less the boats succeed, the better
    validation_ratio: float = 3.0  # steps trained for each that a validation can play, so that it takes a tenth

    def validate_every(self, scenario: Scenario, settings: TrainSettings) -> int:
        """The default. It does not depend on the length of the run, so that a run can be extended."""
        steps = settings.validation_episodes * sum(s.time_limit() / s.step_s for s in settings.scenarios(scenario))
        return math.ceil(self.validation_ratio * round(steps) / VALIDATION_GRID) * VALIDATION_GRID


def _ppo(scenario: Scenario, settings: AbstractPpoTraining) -> list[RunnerSpec]:
    envs = settings.envs(scenario)
    repeated = [settings.env.repeated(env) for env in envs]
    return [RunnerSpec("", repeated, settings.learner(scenario, envs[0]), settings.worlds, settings.rollout)]


PPO = Method(
    settings=PpoTraining,
    defaults={"env.actions": "velocity", "env.hold_s": 1.0, "env.near_starts": 0.25},
    steps=1_000_000,
    stages=ControlSettings(safety=True, compensator="crab"),
    runners=_ppo,
)
EVADER = Method(
    settings=EvaderTraining,
    defaults={
        "worlds": 128,
        "rollout": 32,
        "env.hold_s": 1.0,
        "env.near_starts": 0.6,
        "ppo.discount": 0.98,
        "ppo.trace": 0.9,
    },
    steps=1_000_000,
    stages=ControlSettings(),
    runners=_ppo,
    trial=lambda scenario, settings, policy: opposed(scenario, settings.against, Evaders((policy,), np.ones(1))),
    for_targets=True,
    validation_ratio=7.0,
)
