"""How many boats a job needs: a sweep of fleet sizes against any conditions."""

from __future__ import annotations

import contextlib
import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seacordon.assembly.controllers import Choice
from seacordon.errors import InputError, checked_integer
from seacordon.planning.conditions import Vary, varied_values
from seacordon.planning.option import Option
from seacordon.planning.question import Question
from seacordon.planning.search import search
from seacordon.planning.sequential_test import SequentialTest
from seacordon.planning.summary import FORMAT, summary_of
from seacordon.planning.sweep import Case, CaseMaker, Sweep
from seacordon.programs import own_settings
from seacordon.progress import progress_bar
from seacordon.report.results import Result
from seacordon.scenario.load import Overrides, Source, load, parse_overrides
from seacordon.scenario.schema import MOST_BOATS
from seacordon.storage.atomic import write_atomic
from seacordon.storage.cache import FOLDER, ResultCache
from seacordon.storage.folders import locked_folder
from seacordon.studies import tables
from seacordon.studies.evaluate import MOST_EPISODES
from seacordon.studies.ranges import whole_numbers
from seacordon.studies.workers import Scheduler, workers_at
from seacordon.world.rng import checked_seed

ANSWER_FILE = "plan.json"
MOST_CASES = 2000
HIGHEST_GOAL = 0.9999
OPTIONS = 3  # that are judged at most: the stations as set, better ones, and the other controller


@dataclass(frozen=True)
class Plan(Result):
    """`summary` is the JSON document. `hardest` holds the worst case of the answer, and of the fleet below it."""

    summary: dict[str, Any]
    controller: Choice
    hardest: list[Case]

    @property
    def fleet(self) -> int | None:
        return self.summary["fleet"]

    @property
    def cases(self) -> list[dict[str, Any]]:
        return self.summary["cases"]

    def __getitem__(self, key: str) -> Any:
        return self.summary[key]

    def to_json(self) -> str:
        return json.dumps(self.summary, indent=2, allow_nan=False)

    def table(self) -> tables.DataFrame:
        """A row for each case."""
        return tables.pandas().json_normalize(self.cases)

    def page(self, *, replays: bool = False) -> str:
        """With `replays`, a failure of each cause is played again and shown."""
        from seacordon.planning.page import failure_replays, plan_page

        return plan_page(self.summary, self.hardest, failure_replays(self.hardest, self.controller) if replays else ())

    def __repr__(self) -> str:
        return f"Plan({self.summary['answer']!r})"


@own_settings()
def plan(
    scenario: Source,
    boats: str | int | Iterable[int],
    vary: Vary = None,
    goal: float = 0.95,
    controller: Choice = "learned",
    seed: int = 0,
    *,
    episodes: int | None = None,
    overrides: Overrides = None,
    scheduler: Scheduler = None,
    out: str | os.PathLike[str] | None = None,
    advise: bool | None = None,
    keep_stations: bool = False,
    progress: bool = False,
) -> Plan:
    """The smallest of `boats` whose success is shown to reach `goal` under every combination of the `vary` values.

    Unless the scenario says otherwise, the fleet must make a cordon round every tactic and shipped evader.
    `episodes` is the most for one case. Results are kept in `out`, where the same call takes them up again. `advise`
    adds approach bearings, and is on when there is an `out`. The stations are moved where that saves boats, unless
    `keep_stations`.
    """
    fleets, varied, seed = whole_numbers("boats", boats, 1, MOST_BOATS), varied_values(vary), checked_seed(seed)
    if isinstance(goal, bool) or not isinstance(goal, int | float) or not 0 < goal <= HIGHEST_GOAL:
        raise InputError(
            f"the goal is a share of episodes above 0 and up to {HIGHEST_GOAL}, such as 0.95, not {goal!r}"
        )
    if episodes is not None:
        episodes = checked_integer("episodes", episodes, 1, MOST_EPISODES)
    changes = parse_overrides(overrides)
    for key in {"boats.count", *varied} & changes.keys() | {"boats.count"} & varied.keys():
        raise InputError(
            f"{key} is given twice: " + ("--boats sets it" if key == "boats.count" else "by --set and --vary")
        )
    if (cases := len(fleets) * math.prod(map(len, varied.values()))) > MOST_CASES:
        raise InputError(f"that is {cases:,} cases, and the limit is {MOST_CASES:,}")
    with _advice_on_fixed_starts(scenario, changes, fleets[-1]):
        question = Question.of(scenario, changes, varied, fleets[-1])
        largest = question.scenarios(fleets[-1])
        if largest[0].settings.boats.start == "fixed":
            question.scenarios(fleets[0])
    rule = SequentialTest.of(goal, OPTIONS * len(fleets) * len(largest), episodes)

    with locked(out) as folder:
        maker = CaseMaker(controller, largest)
        with workers_at(scheduler) as workers, progress_bar("planning", None, progress) as update:
            if folder:
                _check_same_question(
                    folder, [goal, fleets, keep_stations, *(Case(s, maker, seed).fingerprint for s in largest)]
                )
            cache = ResultCache(folder) if folder else None
            sweep = Sweep(workers, cache, lambda played: update(played, f"{played:,} episodes"))
            found = search(
                Option(question, fleets, maker, rule, sweep, seed), not (keep_stations or "boats.stations" in varied)
            )
            summary = summary_of(found, bearings=folder is not None if advise is None else advise)
        best = found.option
        result = Plan(summary, best.maker.controller, best.hardest(best.held() or best.everything))
        if folder:
            write_atomic(folder / ANSWER_FILE, result.to_json() + "\n")
    return result


def locked(out: str | os.PathLike[str] | None) -> contextlib.AbstractContextManager[Path | None]:
    return contextlib.nullcontext() if out is None else locked_folder(Path(out), "plan", resume=True)


@contextlib.contextmanager
def _advice_on_fixed_starts(source: Source, changes: dict[str, Any], largest: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if _has_fixed_starts(source, changes, largest):
            raise InputError(f"{error}. To try fleets of several sizes, give boats.stations.") from None
        raise


def _has_fixed_starts(source: Source, changes: dict[str, Any], largest: int) -> bool:
    """Such a scenario loads with only one size of fleet, which may be its own or the largest asked for."""
    for size in ({}, {"boats.count": largest}):
        with contextlib.suppress(InputError):
            return load(source, changes | size).settings.boats.start == "fixed"
    return False


def _check_same_question(folder: Path, marks: list[Any]) -> None:
    """Another question would replace the work that is there, if there is any yet."""
    question, path = json.dumps({"format": FORMAT, "question": marks}) + "\n", folder / "question.json"
    if not path.exists() or not any((folder / name).exists() for name in (FOLDER, ANSWER_FILE)):
        write_atomic(path, question)
    elif path.read_bytes() != question.encode():
        raise InputError(
            f"{folder} holds the plan for another question: the scenario, its files, the controller, an option or "
            "the release of seacordon differs. Choose another --out folder."
        )
