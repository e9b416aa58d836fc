"""The training methods: their settings, and the runners that each is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

import jax
from pydantic import Field

from seacordon.control import learned_evader
from seacordon.control.controller import Controller
from seacordon.control.features import FEATURES
from seacordon.control.policy import FeedForwardPolicy
from seacordon.control.two_stage import TwoStagePolicy
from seacordon.control.weights import Stored
from seacordon.errors import InputError
from seacordon.learning.ddpg import Ddpg, DdpgSettings
from seacordon.learning.dqn import Dqn, DqnSettings
from seacordon.learning.drills import DrillSettings, NavigationSettings, drills
from seacordon.learning.evasion import evasion_trial, target_env
from seacordon.learning.making import EnvSettings, boat_env
from seacordon.learning.mix import checksum, scenarios_in
from seacordon.learning.ppo import Ppo, PpoSettings
from seacordon.learning.runner import RunnerSpec
from seacordon.learning.sac import Sac, SacSettings
from seacordon.learning.wrappers import ActionRepeat
from seacordon.scenario.controllers import assemble, with_stages
from seacordon.scenario.fields import Table
from seacordon.scenario.schema import Control, Scenario
from seacordon.scenario.task import Task


class TrainSettings(Table):
    """The `train.*` settings that every method has."""

    worlds: Annotated[int, Field(ge=1, le=65536)] = 64
    rollout: Annotated[int, Field(ge=1, le=4096)] = 16  # actions in each world between updates
    shards: Annotated[int | None, Field(ge=1, le=256)] = None  # by default one for each core or GPU
    log_every: Annotated[int, Field(ge=1)] = 25_000  # steps
    validate_every: Annotated[int, Field(ge=0)] = 0  # steps; 0 for never
    validation_episodes: Annotated[int, Field(ge=1, le=100_000)] = 128
    env: EnvSettings = Field(default_factory=EnvSettings)

    def completed(self, scenario: Scenario) -> Self:
        """With whatever follows from the files that they name."""
        return self

    def recorded(self) -> dict[str, Any]:
        """What must not change on resuming."""
        return self.model_dump(mode="json")


class PpoTraining(TrainSettings):
    mix: str | None = None  # more scenarios to train on, with `worlds` worlds for each
    start: str | None = None  # a trained policy to go on from
    ppo: PpoSettings = Field(default_factory=PpoSettings)

    def starting_policy(self, scenario: Scenario) -> FeedForwardPolicy:
        policy = assemble(scenario, self.start or "")[1].guidance
        if not isinstance(policy, FeedForwardPolicy):
            raise InputError(f"train.start = {self.start} is not a policy that PPO trained")
        return policy

    def completed(self, scenario: Scenario) -> Self:
        if not self.start:
            return self
        design = self.starting_policy(scenario).design()
        widths = self.ppo.widths if "widths" in self.ppo.model_fields_set else None
        for key, value in {
            "env.features": self.env.features,
            "env.actions": self.env.actions,
            "ppo.widths": widths,
        }.items():
            if value not in (None, own := design[key.partition(".")[2]]):
                raise InputError(f"train.{key} is {value}, but train.start = {self.start} has {own}")
        env = self.env.model_copy(update={"features": design["features"]})
        return self.model_copy(update={"env": env, "ppo": self.ppo.model_copy(update={"widths": design["widths"]})})

    def recorded(self) -> dict[str, Any]:
        return super().recorded() | ({"mix_checksum": checksum(self.mix)} if self.mix else {})


class MasacTraining(TrainSettings):
    sac: SacSettings = Field(default_factory=SacSettings)


class TwoStageTraining(TrainSettings):
    """`env`, `rollout` and `ppo` are the ring stage's."""

    ppo: PpoSettings = Field(default_factory=PpoSettings)
    navigation: NavigationSettings = Field(default_factory=NavigationSettings)
    ddpg: DdpgSettings = Field(default_factory=DdpgSettings)
    dqn: DqnSettings = Field(default_factory=DqnSettings)
    drills: DrillSettings = Field(default_factory=DrillSettings)


class EvaderTraining(TrainSettings):
    against: str = "learned"  # the boats' controller
    ppo: PpoSettings = Field(default_factory=PpoSettings)


@dataclass(frozen=True)
class Method:
    settings: type[TrainSettings]
    defaults: Mapping[str, Any]  # dotted `train.*` keys, without the prefix
    steps: int
    stages: Control  # that the policy comes with, in training and after it
    runners: Callable[[Scenario, Any], Sequence[RunnerSpec]]
    policy: Callable[[Sequence[Any]], Stored] = lambda policies: policies[0]
    trial: Callable[[Scenario, Any, Any], tuple[Task, Controller]] = lambda scene, _, policy: assemble(scene, policy)
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # named sets of keys, over the defaults


def _ppo(scenario: Scenario, settings: PpoTraining) -> list[RunnerSpec]:
    first = boat_env(scenario, settings.env)
    others = [with_stages(other, scenario.control) for other in (scenarios_in(settings.mix) if settings.mix else ())]
    envs = [ActionRepeat(first, settings.env.hold(scenario.step_s))]
    envs += [ActionRepeat(boat_env(s, settings.env, first.reward), settings.env.hold(s.step_s)) for s in others]
    actor = settings.starting_policy(scenario).network if settings.start else None
    learner = Ppo(settings.ppo, first.features, first.actions, settings.shards or 1, actor)
    return [RunnerSpec("", envs, learner, settings.worlds, settings.rollout)]


def _evader(scenario: Scenario, settings: EvaderTraining) -> list[RunnerSpec]:
    env = ActionRepeat(target_env(scenario, settings.against, settings.env), settings.env.hold(scenario.step_s))
    learner = Ppo(settings.ppo, learned_evader.FEATURES, "velocity", settings.shards or 1)
    return [RunnerSpec("", [env], learner, settings.worlds, settings.rollout)]


def _masac(scenario: Scenario, settings: MasacTraining) -> list[RunnerSpec]:
    env, hold, sac = boat_env(scenario, settings.env), settings.env.hold(scenario.step_s), settings.sac
    if sac.recurrent and hold > 1:
        raise InputError("train.env.hold_s needs train.sac.recurrent = false: an LSTM must run at the pace it learned")
    shards, least = settings.shards or 1, max(settings.rollout, sac.window)
    sampling = sac.sampling(settings.worlds, shards)
    if sampling.slots < least:
        raise InputError(f"train.sac.capacity must be at least {least * settings.worlds}, for a rollout or a window")
    learner = Sac(sac, sampling, shards, env.features, env.actions)
    observation = jax.ShapeDtypeStruct(
        (settings.worlds // shards, scenario.boats.count, FEATURES[env.features].size), "f4"
    )
    jax.eval_shape(
        learner.init, jax.random.key(0), observation
    )  # refuses too large a replay before anything is written
    return [RunnerSpec("", [ActionRepeat(env, hold)], learner, settings.worlds, settings.rollout)]


def _two_stage(scenario: Scenario, s: TwoStageTraining) -> list[RunnerSpec]:
    (ring, approach, drift), shards = drills(scenario, s.drills, s.env, s.navigation), s.shards or 1
    hold = s.env.hold(scenario.step_s)
    ppo = Ppo(s.ppo, ring.features, ring.actions, shards)
    ddpg = Ddpg(s.ddpg, s.ddpg.sampling(s.worlds, shards), shards, approach.features, approach.actions)
    dqn = Dqn(s.dqn, s.dqn.sampling(s.worlds, shards), shards)
    return [
        RunnerSpec("", [ActionRepeat(ring, hold)], ppo, s.worlds, s.rollout),
        RunnerSpec("navigation", [ActionRepeat(approach, hold)], ddpg, s.worlds, s.ddpg.rollout),
        RunnerSpec("compensator", [drift], dqn, s.worlds, s.dqn.rollout),
    ]


# Table 1 and Algorithm 2 of the encirclement paper, which updates once for each episode of 1,000 steps.
PRINTED_MASAC = {
    "worlds": 40,
    "rollout": 25,
    "env.actions": "thrust",
    "env.features": "positions-1",
    "env.reward": "stage-printed",
    "env.near_starts": 0.0,
    "env.near_limit_s": 0.0,
    "sac.shared": False,
    "sac.discount": 0.99,
    "sac.trace": 0.0,
    "sac.windows": 32,
    "sac.updates": 1,
    "sac.capacity": 1_000_000,
    "sac.critic_rate": 3e-4,
    "sac.actor_rate": 2e-4,
    "sac.temperature_rate": 5e-4,
    "sac.half_rate_after": 0,
    "sac.soft_update": 2e-4,
    "sac.averaging": 1.0,
    "sac.start_temperature": 1.0,
}

METHODS = {
    "ppo": Method(
        settings=PpoTraining,
        defaults={"env.actions": "velocity", "env.hold_s": 1.0, "env.near_starts": 0.25},
        steps=1_000_000,
        stages=Control(safety=True, compensator="crab"),
        runners=_ppo,
    ),
    "evader": Method(
        settings=EvaderTraining,
        defaults={"worlds": 128, "rollout": 32, "env.hold_s": 1.0, "ppo.discount": 0.98, "ppo.trace": 0.9},
        steps=1_000_000,
        stages=Control(),
        runners=_evader,
        policy=lambda policies: learned_evader.EvaderPolicy(policies[0].network),
        trial=lambda scenario, settings, policy: evasion_trial(scenario, settings.against, policy),
    ),
    "masac": Method(
        settings=MasacTraining,
        defaults={
            "env.actions": "gentle-thrust",
            "env.features": "steering-1",
            "env.reward": "stage",
            "env.near_starts": 0.85,
            "env.near_limit_s": 40.0,
        },
        steps=2_000_000,
        stages=Control(safety=False, compensator="none"),
        runners=_masac,
        presets={"printed": PRINTED_MASAC},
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
        steps=3_500_000,
        stages=Control(safety=False, compensator="dqn", assignment="threat", predictor=True, slow_down=True),
        runners=_two_stage,
        policy=lambda parts: TwoStagePolicy.of(*parts),
        presets={
            "maps": {"env.features": "maps-2", "navigation.features": "maps-2"},
            "velocity": {
                "env.actions": "velocity",
                "env.hold_s": 1.0,
                # With the paper's weights, a hull that is slow to stop learns to keep its distance from everything.
                "navigation.weights.distance": 0.2,
                "navigation.weights.boats": 0.08,
                "navigation.weights.obstacles": 0.08,
                "navigation.weights.contact": 1.0,
            },
        },
    ),
}
