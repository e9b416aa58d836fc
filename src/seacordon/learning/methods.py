"""The training methods: their settings, and the courses that each is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field

from seacordon.control.policy import AbstractPolicy
from seacordon.control.two_stage import TwoStagePolicy
from seacordon.errors import InputError
from seacordon.learning.ddpg import Ddpg, DdpgSettings
from seacordon.learning.dqn import Dqn, DqnSettings
from seacordon.learning.drills import DrillSettings, NavigationSettings, drills
from seacordon.learning.env import AbstractArena
from seacordon.learning.learner import AbstractLearner
from seacordon.learning.making import EnvSettings, arena_of
from seacordon.learning.mix import MixedArena, scenarios_in
from seacordon.scenario.controllers import with_stages
from seacordon.learning.ppo import Ppo, PpoSettings
from seacordon.learning.sac import Sac, SacSettings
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
    mix: str | None = None  # more scenarios to train on, with `worlds` worlds for each
    ppo: PpoSettings = Field(default_factory=PpoSettings)


class MasacTraining(TrainSettings):
    sac: SacSettings = Field(default_factory=SacSettings)


class TwoStageTraining(TrainSettings):
    """`env`, `rollout` and `ppo` are the ring stage's."""

    ppo: PpoSettings = Field(default_factory=PpoSettings)
    navigation: NavigationSettings = Field(default_factory=NavigationSettings)
    ddpg: DdpgSettings = Field(default_factory=DdpgSettings)
    dqn: DqnSettings = Field(default_factory=DqnSettings)
    drills: DrillSettings = Field(default_factory=DrillSettings)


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
    policy: Callable[[Sequence[Any]], AbstractPolicy] = lambda policies: policies[0]
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # named sets of keys, over the defaults


def _ppo(scenario: Scenario, settings: PpoTraining) -> list[Course]:
    others = [with_stages(other, scenario.control) for other in scenarios_in(settings.mix)] if settings.mix else []
    arenas = [arena_of(each, settings.env) for each in (scenario, *others)]
    learner = Ppo(settings.ppo, arenas[0].features, arenas[0].actions)
    arena = MixedArena.of(arenas) if others else arenas[0]
    return [Course("", arena, learner, settings.worlds, settings.rollout, sum(each.hold for each in arenas))]


def _masac(scenario: Scenario, settings: MasacTraining) -> list[Course]:
    arena, sac = arena_of(scenario, settings.env), settings.sac
    if sac.recurrent and arena.hold > 1:
        raise InputError("train.env.hold_s needs train.sac.recurrent = false: an LSTM must run at the pace it learned")
    slots, least = sac.capacity // settings.worlds, max(settings.rollout, sac.window)
    if slots < least:
        raise InputError(f"train.sac.capacity must be at least {least * settings.worlds}, to hold a rollout and a window")
    learner = Sac(sac, arena.features, arena.actions, slots, -(-sac.windows // (settings.shards or 1)))
    return [Course("", arena, learner, settings.worlds, settings.rollout, arena.hold)]


def _two_stage(scenario: Scenario, s: TwoStageTraining) -> list[Course]:
    (ring, approach, drift), shards = drills(scenario, s.drills, s.env, s.navigation), s.shards or 1
    ddpg = Ddpg(s.ddpg, shards, approach.features, approach.actions)
    return [
        Course("", ring, Ppo(s.ppo, ring.features, ring.actions), s.worlds, s.rollout, ring.hold),
        Course("navigation", approach, ddpg, s.worlds, s.ddpg.rollout, approach.hold),
        Course("compensator", drift, Dqn(s.dqn, shards), s.worlds, s.dqn.rollout, drift.hold),
    ]


METHODS = {
    "ppo": Method(
        settings=PpoTraining,
        defaults={"env.actions": "velocity", "env.hold_s": 1.0, "env.near_starts": 0.25},
        steps=1_000_000,
        stages=Control(safety=True, compensator="crab"),
        courses=_ppo,
    ),
    "masac": Method(
        settings=MasacTraining,
        defaults={
            "env.actions": "gentle-thrust",
            "env.features": "steering-1",
            "env.reward": "stage",
            "env.near_starts": 0.5,
        },
        steps=2_000_000,
        stages=Control(safety=False, compensator="none"),
        courses=_masac,
    ),
    "two-stage": Method(
        settings=TwoStageTraining,
        defaults={
            "rollout": 32,
            "log_every": 100_000,
            "env.reward": "cordon",
            "env.near_starts": 0.4,
            "env.stop_at_contact": True,
            "ppo.discount": 0.98,
            "ppo.entropy": 0.003,
        },
        steps=3_000_000,
        stages=Control(safety=False, compensator="dqn", assignment="threat", predictor=True, slow_down=True),
        courses=_two_stage,
        policy=lambda parts: TwoStagePolicy.of(*parts),
        presets={
            "maps": {"env.features": "maps-1", "navigation.features": "maps-1"},
            "velocity": {"env.actions": "velocity", "env.hold_s": 1.0},
        },
    ),
}
