"""Playing episodes with controllers: one to watch, or many to compare."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seacordon.assembly.controllers import Choice, assemble, name_of
from seacordon.episodes import metrics
from seacordon.episodes.arrays import Log
from seacordon.episodes.holds import Breakout, Holds
from seacordon.episodes.log import check_size, make_log, replay_command
from seacordon.episodes.rollout import joined, play
from seacordon.episodes.tally import Tally
from seacordon.episodes.verdict import verdict
from seacordon.errors import InputError, checked_integer
from seacordon.places.loading import notes_of
from seacordon.programs import own_settings
from seacordon.progress import progress_bar
from seacordon.report.commands import overrides_in
from seacordon.report.formatting import percent
from seacordon.report.pages import evaluation_page, run_page
from seacordon.report.results import Result
from seacordon.scenario.load import Loaded, Overrides, Source, load
from seacordon.studies import tables
from seacordon.studies.workers import Scheduler, workers_at
from seacordon.world.rng import checked_seed

MOST_EPISODES = 1_000_000
MOST_FAILURES_LISTED = 1000


@dataclass(frozen=True)
class Episode(Result):
    """One episode, with every row of it in `log`."""

    log: Log

    @property
    def success(self) -> bool:
        return bool(self.log["success"][0])

    @property
    def verdict(self) -> str:
        return str(self.log["verdict"][0])

    @property
    def time_s(self) -> float:
        return float(self.log["time"][-1])

    @property
    def enclosed(self) -> float | None:
        """The share of the targets' time at large spent in a ring, or None where the goal need not be held."""
        holds = Holds.of(self.log)
        return holds.enclosed() if holds else None

    @property
    def breakouts(self) -> list[Breakout] | None:
        """Each ring that broke before it had been held for long enough, or None where the goal need not be held."""
        holds = Holds.of(self.log)
        return holds.breakouts() if holds else None

    @property
    def summary(self) -> dict[str, Any]:
        """The JSON document."""
        log = self.log
        return {
            "format": 1,
            "scenario": str(log["name"]),
            "controller": str(log["controller"]),
            "seed": int(log["seed"]),
            "episode": int(log["episode"][0]),
            "success": self.success,
            "outcome": str(log["outcome"][0]),
            "verdict": self.verdict,
            "time_s": self.time_s,
            "ringed_at_s": [None if np.isnan(when) else when for when in log["ringed_at"][0].tolist()],
            "enclosed": self.enclosed,
            "breakouts": self.breakouts,
            "nearest_pass_m": next(
                (water for water in log.get("nearest_pass", np.empty(0)).tolist() if water >= 0), None
            ),
            "notes": log["notes"].tolist() if "notes" in log else [],
            "command": str(log["command"][0]),
        }

    def to_json(self) -> str:
        return json.dumps(self.summary, indent=2, allow_nan=False)

    def table(self) -> tables.DataFrame:
        """A row for each vessel at each time, as in `tracks.csv`."""
        return tables.of_tracks(self.log)

    def page(self) -> str:
        return run_page(self.log)

    def _log_to_draw(self) -> Log:
        return self.log

    def __repr__(self) -> str:
        return f"Episode({self.verdict!r})"


@dataclass(frozen=True)
class Evaluation(Result):
    """`summary` is the JSON document; `measures[controller][metric]` has one value for each episode."""

    scenario: Loaded
    choices: dict[str, Choice]
    summary: dict[str, Any]
    measures: dict[str, metrics.Measures]
    log: Log | None

    @property
    def controllers(self) -> dict[str, Any]:
        return dict(self.summary["controllers"])

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def to_json(self) -> str:
        return json.dumps(self.summary, indent=2, allow_nan=False)

    def table(self, *, episodes: bool = False) -> tables.DataFrame:
        """A row for each controller, with intervals and paired differences; or a row for each of its `episodes`."""
        return tables.of_episodes(self.measures) if episodes else tables.of_controllers(self.controllers)

    def replay(self, controller: str, episode: int) -> Episode:
        return run(self.scenario, self.choices[controller], seed=self.summary["seed"], episode=episode)

    def page(self, *, replays: bool = False) -> str:
        """With `replays`, an episode of each controller is played again: its first failure, or else the first."""
        logs = {}
        for name, found in self.controllers.items() if replays else ():
            episode = found["failures"][0]["episode"] if found["failures"] else 0
            title = f"{name}, episode {episode}" + (" (first failure)" if found["failures"] else "")
            logs[title] = self.replay(name, episode).log
        times: dict[str, Any] = {name: measured["time_s"] for name, measured in self.measures.items()}
        return evaluation_page(self.summary, logs, times)

    def _log_to_draw(self) -> Log | None:
        return self.log

    def __repr__(self) -> str:
        rates = ", ".join(f"{name} {percent(found['success']['value'])}" for name, found in self.controllers.items())
        return f"Evaluation({self.scenario.name}, {self.summary['episodes']} episodes, success: {rates})"


@own_settings()
def run(
    scenario: Source, controller: Choice = "learned", *, seed: int = 0, episode: int = 0, overrides: Overrides = None
) -> Episode:
    """Play one episode: exactly the one that `evaluate` plays under this seed and number."""
    loaded, seed = load(scenario, overrides), checked_seed(seed)
    episode = checked_integer("episode", episode, 0, MOST_EPISODES - 1)
    check_size(loaded, 1)
    task, chain = assemble(loaded.settings, controller)
    return Episode(
        make_log(loaded, task, name_of(controller), seed, list(play(task, chain, seed, [episode], record=True)))
    )


@own_settings()
def evaluate(
    scenario: Source,
    controllers: Choice | Sequence[Choice] = "learned",
    episodes: int = 1000,
    seed: int = 0,
    *,
    overrides: Overrides = None,
    log: bool = False,
    scheduler: Scheduler = None,
    progress: bool = False,
) -> Evaluation:
    """Play the same episodes with each controller. Those after the first are also compared with it, pair by pair."""
    loaded, seed = load(scenario, overrides), checked_seed(seed)
    episodes = checked_integer("episodes", episodes, 1, MOST_EPISODES)
    choices = named(controllers)
    if log and len(choices) > 1:
        raise InputError(f"a log holds the episodes of one controller, but {len(choices)} were given")
    if log:
        check_size(loaded, episodes)
    assembled = {name: assemble(loaded.settings, choice) for name, choice in choices.items()}

    measured: dict[str, metrics.Measures] = {}
    found: dict[str, dict[str, Any]] = {}
    kept = None
    with workers_at(scheduler) as workers, progress_bar("playing", episodes * len(choices), progress) as update:
        for number, (name, (task, chain)) in enumerate(assembled.items()):
            batches, done = [], number * episodes
            for batch in workers.play(task, chain, seed, episodes, log):
                batches.append(batch)
                update(done := done + len(batch.episodes), name)
            batches.sort(key=lambda batch: batch.episodes[0])
            tally = joined([batch.tally for batch in batches])
            measured[name] = metrics.measures(loaded.settings, tally, chain.pipeline.safety is not None)
            failures = _failures(loaded, name_of(choices[name]), seed, tally)  # `name` may be numbered, as "slots (2)"
            found[name] = {**metrics.summary(measured[name]), "failures": failures}
            if number > 0:
                found[name]["difference"] = metrics.difference(measured[name], next(iter(measured.values())))
            if log:
                kept = make_log(loaded, task, name, seed, batches)
    summary = {"format": 1, "scenario": loaded.name, "episodes": episodes, "seed": seed, "controllers": found}
    about = {
        "overrides": overrides_in(loaded.arguments()),
        "notes": notes_of(loaded.settings),
        "settings": loaded.settings.resolved(),
    }
    return Evaluation(loaded, choices, summary | about, measured, kept)


def named(controllers: Choice | Sequence[Choice]) -> dict[str, Choice]:
    listed: list[Any] = list(controllers) if isinstance(controllers, list | tuple) else [controllers]
    if not listed:
        raise InputError("give at least one controller")
    choices: dict[str, Any] = {}
    for choice in listed:
        name = name_of(choice)
        choices[name if name not in choices else f"{name} ({len(choices) + 1})"] = choice
    return choices


def _failures(scenario: Loaded, controller: str, seed: int, tally: Tally) -> list[dict[str, Any]]:
    failures = []
    for episode in np.flatnonzero(~np.asarray(tally.outcome.success()))[:MOST_FAILURES_LISTED].tolist():
        outcome, sentence = verdict(scenario.settings, tally, episode)
        command = replay_command(scenario, controller, seed, episode)
        failures.append({"episode": episode, "outcome": outcome, "verdict": sentence, "command": command})
    return failures
