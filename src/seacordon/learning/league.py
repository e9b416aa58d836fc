"""The league of self-play: its members' files, their matches, and whom each learner meets next."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import equinox as eqx
import numpy as np

from seacordon.assembly.build import build
from seacordon.assembly.targets import EVADERS, evading, tactics_of
from seacordon.assembly.task import Task, as_arrays
from seacordon.control.controller import Controller
from seacordon.control.guidance import with_guidance
from seacordon.learning.evasion import with_evaders
from seacordon.learning.job import Job
from seacordon.learning.league_table import LEAGUE_FOLDER, LeagueTable, member_file, read_league, write_league
from seacordon.learning.run_directory import Row
from seacordon.learning.runner import Runner, RunnerState
from seacordon.learning.validation import AbstractCoach, trial
from seacordon.policies.ppo_policy import PpoPolicy
from seacordon.policies.weights import BEST_FILE, TARGETS_FILE, load_weights, made_by, save_policy
from seacordon.scenario.schema import Scenario
from seacordon.scenario.target_schema import TACTICS
from seacordon.storage.atomic import write_atomic
from seacordon.targets.evading import Evading, Mixed
from seacordon.targets.learned import SHIPPED_EVADERS, Evaders, advised

EVADER_SEATS = 3  # the newest evader and two past ones, since each seat costs a network at every step


def scripted_in(scenario: Scenario) -> list[str]:
    """The league's scripted members: those of `targets.pool`, without the shipped evaders."""
    return [name for name in dict.fromkeys(scenario.targets.pool) if name not in SHIPPED_EVADERS]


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


class League(AbstractCoach):
    """At the end of each round both learners join it, play every member of the other side, and get new opponents.

    All that it knows is in files that are named by their round, so it resumes from whichever the checkpoint is in.
    """

    def __init__(self, job: Job, runners: Sequence[Runner], size: int, lifetime: int, evader_period_s: float) -> None:
        self._job, self._runners, self._evader_period_s = job, runners, evader_period_s
        self._size, self._lifetime = size, lifetime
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
        self._table = self._table.joined(name, self._match).trimmed(self._size)
        write_league(job.folder, round_, self._table)
        self._seat(round_)
        return self._table.scores(name)

    def carried_on(self, states: list[RunnerState], steps: int) -> list[RunnerState]:
        """An evader that learns for long keeps to one way of winning. A new one finds what the boats now neglect."""
        round_ = self._round(steps)
        if not self._lifetime or round_ % self._lifetime:
            return states
        return [states[0], self._runners[1].afresh(states[1], round_)]

    def offer_last(self, parts: Sequence[Any], steps: int) -> None:
        """Weights from the middle of a round have played no matches."""

    def _round(self, steps: int) -> int:
        return steps // (self._job.settings.validate_every or 1)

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
        controller = with_guidance(controller, self._member("boats", boats))
        return float(np.mean(trial(scenario, task, controller, self._job.settings.validation_episodes)["success"]))

    @functools.cached_property
    def _assembled(self) -> tuple[Task, Controller]:
        """As in `evaluate`, with no eased starts."""
        env: Any = self._runners[1].spec.envs[0]
        return build(with_evaders(self._job.scenario)), env.env.controller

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
        targets.renumber([with_guidance(targets.spec.envs[0], self._member("boats", name)) for name in opponents])
        if round_:
            self._keep_best()

    def _keep_best(self) -> None:
        job, table = self._job, self._table
        best = table.best_boats()
        notes = {"steps": made_by(member_file(job.folder, "boats", best))["steps"], "validation": table.scores(best)}
        job.save(job.folder / BEST_FILE, self._member("boats", best), notes)
        write_atomic(job.folder / TARGETS_FILE, member_file(job.folder, "targets", table.best_evader()).read_bytes())
