"""`--method self-play`: both sides learn at once, each against a league of the other's past selves.

The boats meet the scripted tactics too. An opponent is only arrays in an environment, so the league compiles once.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

import jax
from pydantic import Field

from seacordon.errors import InputError
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.evasion import target_env, with_evaders
from seacordon.learning.factory import EnvSettings
from seacordon.learning.job import Job
from seacordon.learning.league import EVADER_SEATS, League, league_targets
from seacordon.learning.methods import PPO, EvaderTraining, Method, PpoTraining
from seacordon.learning.runner import Runner, RunnerSpec
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.scenario.fields import Real, Settings
from seacordon.scenario.schema import Scenario

SEATS_OF_BOATS = ("newest", "past")


class LeagueSettings(Settings):
    size: Annotated[int, Field(ge=2, le=64)] = 6
    """Trained members that each side keeps. The weakest leaves when a new one joins."""
    lifetime: Annotated[int, Field(ge=0)] = 6
    """Rounds after which the targets' learner starts again from nothing; 0 is never. Its past selves stay."""
    worlds: Annotated[int | None, Field(ge=1, le=65536)] = None
    """Worlds in which each side plays the league. Unset: `train.worlds`, which each scenario of a mix has."""


class TargetsTraining(Settings):
    start: str | None = None
    """An evader's folder to go on from, `learned` or `league`. It brings its features, widths and any memory."""
    features: str | None = None
    """What a target observes. Unset: `evader-2`."""
    weights: dict[str, Real] = {}
    """Changes to the weights of the evader's reward."""
    ppo: PpoSettings = Field(default_factory=PpoSettings)
    """The targets' learner."""


class SelfPlayTraining(PpoTraining):
    """Both sides, in a league. `env`, `ppo`, `start` and `mix` are the boats'. Each validation ends a round."""

    league: LeagueSettings = Field(default_factory=LeagueSettings)
    """Who meets whom."""
    targets: TargetsTraining = Field(default_factory=TargetsTraining)
    """How the targets learn. They share `env.hold_s` and the near starts with the boats."""

    def of_targets(self) -> EvaderTraining:
        own, env = self.targets, self.env.model_dump(include={"hold_s", "near_starts", "near_limit_s"})
        env |= {"features": own.features, "weights": own.weights}
        return EvaderTraining(
            shards=self.shards, hold_in_use=self.hold_in_use, env=EnvSettings(**env), start=own.start, ppo=own.ppo
        )

    def completed(self, scenario: Scenario, given: Collection[str], stored: Mapping[str, Any] | None) -> Self:
        boats = super().completed(scenario, given, stored)
        own = {key.removeprefix("targets.") for key in given if key.startswith("targets.")}
        own |= {"env.hold_s", *["env.features"] * ("features" in own)}
        earlier = stored and {"env": {"features": stored["targets"]["features"]}, "ppo": stored["targets"]["ppo"]}
        found = boats.of_targets().completed(scenario, own, earlier)
        targets = self.targets.model_copy(update={"features": found.env.features, "ppo": found.ppo})
        return boats.model_copy(update={"targets": targets})

    def resumed(self) -> Self:
        return super().resumed().model_copy(update={"targets": self.targets.model_copy(update={"start": None})})


def _blank(learner: Ppo, period_s: float) -> PpoPolicy:
    """Shaped as the policies that the learner will give."""
    design = {"widths": learner.settings.widths, "memory": learner.settings.memory}
    policy = PpoPolicy.new(jax.random.key(0), features=learner.features, actions=learner.actions, **design)
    return replace(policy, period_s=period_s)


def _runners(scenario: Scenario, settings: SelfPlayTraining) -> list[RunnerSpec]:
    """Every seat holds a blank until the league fills it."""
    worlds, shards = settings.league.worlds or settings.worlds, settings.shards or 1
    if not settings.validate_every:
        raise InputError("train.validate_every cannot be 0 for self-play, since each validation ends a round")
    if worlds % shards:
        raise InputError(f"train.league.worlds = {worlds} must be a multiple of train.shards = {shards}")
    own, *others = settings.envs(with_evaders(scenario))
    boats, evading_settings = settings.learner(scenario, own), settings.of_targets()
    against = target_env(scenario, _blank(boats, settings.period_s(scenario)), evading_settings.env)
    targets = evading_settings.learner(scenario, against)
    seats = [(_blank(targets, evading_settings.period_s(scenario)), 1.0)] * EVADER_SEATS
    own = replace(own, task=replace(own.task, behaviour=league_targets(scenario, {}, seats)))
    boats_envs, targets_envs = (
        [settings.env.repeated(env) for env in each] for each in ([own, *others], [against] * 2)
    )
    each_seat = max(worlds // (2 * shards), 1) * shards
    return [
        RunnerSpec("", boats_envs, boats, settings.worlds, settings.rollout, first_worlds=worlds),
        RunnerSpec("targets", targets_envs, targets, each_seat, settings.rollout, labels=SEATS_OF_BOATS),
    ]


def _league(job: Job, runners: Sequence[Runner]) -> League:
    settings = job.settings
    assert isinstance(settings, SelfPlayTraining)
    league = settings.league
    return League(job, runners, league.size, league.lifetime, settings.of_targets().period_s(job.scenario))


SELF_PLAY = Method(
    settings=SelfPlayTraining,
    defaults={
        "worlds": 128,
        "rollout": 32,
        "log_every": 100_000,
        "validate_every": 1_000_000,
        "env.actions": "correction",
        "env.hold_s": 1.0,
        "env.near_starts": 0.5,
        "env.near_limit_s": 150.0,
        "env.reward": "holding",
        "ppo.discount": 0.97,
        "ppo.epochs": 2,
        "ppo.learning_rate": 0.001,
        "ppo.half_rate_after": 1000,
        "ppo.entropy": 0.01,
        "ppo.action_cost": 0.05,
        "ppo.start_std": 0.25,
        "targets.ppo.discount": 0.98,
        "targets.ppo.trace": 0.9,
        "targets.ppo.entropy": 0.02,
        "targets.ppo.half_rate_after": 1000,
    },
    steps=20_000_000,
    stages=PPO.stages,
    runners=_runners,
    coach=_league,
)
