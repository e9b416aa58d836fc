"""`--method self-play`: both sides learn at once, each against a league of the other's past selves.

The boats meet the scripted tactics too. An opponent is only arrays in an environment, so the league compiles once.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import equinox as eqx
import jax
import numpy as np
from pydantic import Field

from seacordon.assembly.build import build
from seacordon.assembly.targets import EVADERS, evading, tactics_of
from seacordon.assembly.task import Task, as_arrays
from seacordon.control.controller import Controller
from seacordon.errors import InputError
from seacordon.learning.algorithms.ppo import Ppo, PpoSettings
from seacordon.learning.evasion import target_env, with_targets
from seacordon.learning.job import Job
from seacordon.learning.league_table import LEAGUE_FOLDER, LeagueTable, member_file, read_league, write_league
from seacordon.learning.methods import PPO, EvaderTraining, Method, PpoTraining
from seacordon.learning.run_directory import Row
from seacordon.learning.runner import Runner, RunnerSpec
from seacordon.learning.validation import AbstractCoach, trial
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import BEST_FILE, TARGETS_FILE, load_weights, made_by, save_policy
from seacordon.scenario.fields import Real, Settings
from seacordon.scenario.schema import Scenario
from seacordon.scenario.target_schema import TACTICS
from seacordon.storage.atomic import write_atomic
from seacordon.targets.evading import Evading, Mixed
from seacordon.targets.learned import Evaders, advised

T = TypeVar("T")
EVADER_SEATS = 3  # the newest evader and two past ones, since each seat costs a network at every step
SEATS_OF_BOATS = ("newest", "past")


class LeagueSettings(Settings):
    size: Annotated[int, Field(ge=2, le=64)] = 6
    """Trained members that each side keeps. The weakest leaves when a new one joins."""
    worlds: Annotated[int | None, Field(ge=1, le=65536)] = None
    """Worlds in which each side plays the league. Unset: `train.worlds`, which each scenario of a mix has."""


class TargetsTraining(Settings):
    start: str | None = None
    """An evader's folder to go on from, or `learned`. It brings its features, widths and any memory."""
    weights: dict[str, Real] = {}
    """Changes to the weights of the evader's reward."""
    ppo: PpoSettings = Field(default_factory=PpoSettings)
    """The targets' learner."""


class SelfPlayTraining(PpoTraining):
    """Both sides, in a league. `env`, `ppo`, `start` and `mix` are the boats'. Each validation ends a round."""

    league: LeagueSettings = Field(default_factory=LeagueSettings)
    """Who meets whom."""
    targets: TargetsTraining = Field(default_factory=TargetsTraining)
    """How the targets learn. They share `env.hold_s` and `env.near_starts` with the boats."""

    def of_targets(self, scenario: Scenario) -> EvaderTraining:
        env = {"hold_s": self.env.hold_s, "near_starts": self.env.near_starts, "weights": self.targets.weights}
        common = {"shards": self.shards, "hold_in_use": self.hold_in_use, "env": env}
        own = {"start": self.targets.start, "ppo": self.targets.ppo.model_dump(exclude_unset=True)}
        return EvaderTraining.model_validate(common | own).completed(scenario, ["env.hold_s"], None)


def scripted_in(scenario: Scenario) -> list[str]:
    """The league's scripted members: those of `targets.pool`. It trains evaders of its own in place of `learned`."""
    return [name for name in dict.fromkeys(scenario.targets.pool) if name != "learned"]


def league_targets(scenario: Scenario, odds: Mapping[str, float], seats: Sequence[tuple[PpoPolicy, float]]) -> Evading:
    """Targets that draw among scripted behaviours and seated evaders, by their odds. Any odds give one structure."""
    tactics = np.array([odds.get(name, 0.0) for name in TACTICS], np.float32)
    evaders = np.array([chance for _, chance in seats], np.float32)
    members = (
        replace(tactics_of(scenario), odds=tactics + 1e-9),
        EVADERS["gap"](scenario),
        advised(Evaders(tuple(policy for policy, _ in seats), evaders + 1e-9), scenario.ring().radius()),
    )
    shares = np.array([tactics.sum(), odds.get("gap", 0.0), evaders.sum()], np.float32)
    return as_arrays(evading(Mixed(members, shares), scenario.targets))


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
    own, *others = settings.envs(with_targets(scenario, behaviour="gap"))
    boats, evading_settings = settings.learner(scenario, own), settings.of_targets(scenario)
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


class League(AbstractCoach):
    """At the end of each round both learners join it, play every member of the other side, and get new opponents.

    All that it knows is in files that are named by their round, so it resumes from whichever the checkpoint is in.
    """

    def __init__(self, job: Job, runners: Sequence[Runner]) -> None:
        assert isinstance(job.settings, SelfPlayTraining)
        self._job, self._settings, self._runners = job, job.settings, runners
        self._evader_period_s = job.settings.of_targets(job.scenario).period_s(job.scenario)
        self._table = LeagueTable([], scripted_in(job.scenario), [], {})
        self._members: dict[tuple[str, str], Any] = {}

    def begin(self, parts: Sequence[Any], steps: int) -> None:
        if steps:
            self._table = read_league(self._job.folder, self._round(steps))
            self._seat(self._round(steps))
        else:
            self.offer_scheduled(parts, steps)

    def offer_scheduled(self, parts: Sequence[Any], steps: int) -> Row:
        job, round_ = self._job, self._round(steps)
        name = str(round_)
        (job.folder / LEAGUE_FOLDER).mkdir(exist_ok=True)
        job.save(member_file(job.folder, "boats", name), job.policy(parts), {"steps": steps})
        evader = replace(parts[1], period_s=self._evader_period_s)
        save_policy(member_file(job.folder, "targets", name), evader, {}, job.made_by | {"steps": steps})
        self._table = self._table.joined(name, self._match).trimmed(self._settings.league.size)
        write_league(job.folder, round_, self._table)
        self._seat(round_)
        return self._table.scores(name)

    def offer_last(self, parts: Sequence[Any], steps: int) -> None:
        """Weights from the middle of a round have played no matches."""

    def _round(self, steps: int) -> int:
        return steps // (self._settings.validate_every or 1)

    def _member(self, side: str, name: str) -> PpoPolicy:
        if (side, name) not in self._members:
            self._members[side, name] = load_weights(member_file(self._job.folder, side, name))[0]
        return self._members[side, name]

    def _match(self, boats: str, targets: str) -> float:
        scenario = self._job.scenario
        task, controller = self._assembled
        trained = targets.isdecimal()
        seats = [(self._member("targets", targets if trained else boats), float(trained))]
        task = replace(task, behaviour=league_targets(scenario, {targets: 1.0}, seats))
        controller = self._steered(controller, boats)
        return float(np.mean(trial(scenario, task, controller, self._settings.validation_episodes)["success"]))

    @functools.cached_property
    def _assembled(self) -> tuple[Task, Controller]:
        """As in `evaluate`, with no eased starts."""
        env: Any = self._runners[1].spec.envs[0]
        return build(with_targets(self._job.scenario, behaviour="gap")), env.env.controller

    def _steered(self, tree: T, boats: str) -> T:
        """`tree` with these boats in place of its policy."""

        def is_policy(node: Any) -> bool:
            return isinstance(node, PpoPolicy)

        member = self._member("boats", boats)
        return jax.tree.map(lambda node: member if is_policy(node) else node, tree, is_leaf=is_policy)

    def _seat(self, round_: int) -> None:
        """Give each learner its opponents for the next round, and keep the best of each side."""
        table, random = self._table, np.random.default_rng([self._job.seed, round_])

        def drawn(odds: dict[str, float]) -> str:
            return str(random.choice(list(odds), p=np.divide(list(odds.values()), sum(odds.values()))))

        odds, newest = table.odds_of_targets(), table.evaders[-1]
        past = {name: odds[name] for name in table.evaders[:-1]} or {newest: odds[newest]}
        each = sum(past.values()) / (EVADER_SEATS - 1)
        seats = [(newest, odds[newest]), *((drawn(past), each) for _ in range(EVADER_SEATS - 1))]
        behaviour = league_targets(self._job.scenario, odds, [(self._member("targets", n), o) for n, o in seats])

        boats, targets = self._runners
        own, *others = boats.spec.envs
        boats.renumber([eqx.tree_at(lambda env: env.env.task.behaviour, own, behaviour), *others])
        opponents = table.boats[-1], drawn(table.odds_of_boats())
        targets.renumber([self._steered(targets.spec.envs[0], name) for name in opponents])
        if round_:
            self._keep_best()

    def _keep_best(self) -> None:
        job, table = self._job, self._table
        best = table.best_boats()
        notes = made_by(member_file(job.folder, "boats", best)) | {"validation": table.scores(best)}
        job.save(
            job.folder / BEST_FILE,
            self._member("boats", best),
            {"steps": notes["steps"], "validation": notes["validation"]},
        )
        write_atomic(job.folder / TARGETS_FILE, member_file(job.folder, "targets", table.best_evader()).read_bytes())


SELF_PLAY = Method(
    settings=SelfPlayTraining,
    defaults={
        "worlds": 128,
        "rollout": 32,
        "log_every": 100_000,
        "validate_every": 1_000_000,
        "env.actions": "correction",
        "env.hold_s": 1.0,
        "env.near_starts": 0.6,
        "env.weights": {
            "progress": 0.1,
            "range": 0.0,
            "spread": 0.0,
            "evenness": 0.0,
            "time": 0.1,
            "ring": 0.0,
            "hold": 0.1,
            "strain": 0.3,
            "near_miss": 1.0,
            "contact": 10.0,
            "filtered": 0.0,
            "breach": 10.0,
        },
        "ppo.discount": 0.97,
        "ppo.epochs": 2,
        "ppo.learning_rate": 0.001,
        "ppo.half_rate_after": 1000,
        "ppo.entropy": 0.003,
        "ppo.start_std": 0.25,
        "targets.ppo.discount": 0.98,
        "targets.ppo.trace": 0.9,
        "targets.ppo.half_rate_after": 1000,
    },
    steps=20_000_000,
    stages=PPO.stages,
    runners=_runners,
    coach=League,
)
