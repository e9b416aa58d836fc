"""How many boats a job needs: a sweep of fleet sizes against any conditions."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seacordon.errors import InputError
from seacordon.notebook import Shown
from seacordon.progress import progress_bar
from seacordon.scenario.controllers import Choice, name_of
from seacordon.scenario.load import Overrides, Source, flattened, load, parse_overrides
from seacordon.scenario.schema import MOST_BOATS
from seacordon.storage import claim, write_atomic
from seacordon.studies import advice, tables
from seacordon.studies.assumptions import assumptions, cruise_speed
from seacordon.studies.deciding import Decision, Rule
from seacordon.studies.evaluate import MOST_EPISODES, check_count
from seacordon.studies.ranges import whole_numbers
from seacordon.studies.sweep import OUTCOMES, Case, CaseMaker, Sweep
from seacordon.studies.workers import Scheduler, workers_at
from seacordon.world.noise import checked_seed

FORMAT = 1
MOST_CASES = 2000
HIGHEST_GOAL = 0.9999
CAUSES = {
    "breach": "an intruder got through",
    "timeout": "time ran out",
    "contact": "a boat touched a vessel or an obstacle",
    "aground": "a boat touched land or a no-go area",
}

Vary = Mapping[str, Sequence[Any]] | Iterable[str] | None  # {"targets.count": [1, 2]} or ["targets.count=1,2"]


@dataclass(frozen=True)
class Plan(Shown):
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

    def table(self) -> tables.Table:
        """A row for each case."""
        return tables.pandas().json_normalize(self.cases)

    def __repr__(self) -> str:
        return f"Plan({self.summary['answer']!r})"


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
    progress: bool = False,
) -> Plan:
    """The smallest of `boats` whose success is shown to reach `goal` under every combination of the `vary` values.

    `episodes` is the most for one case. Results are kept in `out`, where the same call takes them up again. `advise`
    adds approach bearings and stations, and is on when there is an `out`.
    """
    fleets, varied, seed = whole_numbers("boats", boats, 1, MOST_BOATS), _varied(vary), checked_seed(seed)
    if isinstance(goal, bool) or not isinstance(goal, int | float) or not 0 < goal <= HIGHEST_GOAL:
        raise InputError(
            f"the goal is a share of episodes above 0 and up to {HIGHEST_GOAL}, such as 0.95, not {goal!r}"
        )
    if episodes is not None:
        check_count("episodes", episodes, 1, MOST_EPISODES)
    changes = parse_overrides(overrides)
    for key in {"boats.count", *varied} & changes.keys() | {"boats.count"} & varied.keys():
        raise InputError(
            f"{key} is given twice: " + ("--boats sets it" if key == "boats.count" else "by --set and --vary")
        )
    if (cases := len(fleets) * int(np.prod([float(len(values)) for values in varied.values()]))) > MOST_CASES:
        raise InputError(f"that is {cases:,} cases, and the limit is {MOST_CASES:,}")
    conditions = [dict(zip(varied, values, strict=True)) for values in itertools.product(*varied.values())]
    rule = Rule.of(goal, cases, episodes)

    folder = None if out is None else Path(out)
    with claim(folder, "plan", resume=True) if folder else contextlib.nullcontext():
        make_case = CaseMaker(controller, fleets[-1])
        columns = [_column(scenario, changes | flattened(c), fleets, make_case, seed) for c in conditions]
        grid = [[entry if isinstance(entry, Case) else None for entry in row] for row in zip(*columns, strict=True)]
        decision = Decision(rule, grid)
        with workers_at(scheduler) as workers, progress_bar("planning", cases, progress) as update:
            if folder:
                _check_same_question(folder, rule, grid)

            def report(played: int) -> None:
                begun = sum(case.results["outcome"].any() for row in grid for case in row if case)
                update(int(begun * 0.9), f"{played:,} episodes")

            def successes(wanted: Mapping[Case, int]) -> dict[Case, np.ndarray]:
                sweep.play(wanted)
                return {case: case.successes(number) for case, number in wanted.items()}

            sweep = Sweep(workers, folder and folder / "cases", report)
            decision.settle(successes)
            summary = {"format": FORMAT, "controller": name_of(controller), "seed": seed, "goal": goal}
            findings = _Findings(decision, fleets, conditions, columns)
            summary |= findings.summary(name_of(controller), varied)
            if folder is not None if advise is None else advise:
                summary |= findings.advice(sweep, make_case)
        result = Plan(summary, controller, findings.hardest())
        if folder:
            write_atomic(folder / "plan.json", result.to_json() + "\n")
    return result


def _varied(vary: Vary) -> dict[str, list[Any]]:
    if vary is None or isinstance(vary, Mapping):
        pairs = [
            (key, [values] if isinstance(values, str | int | float) else list(values))
            for key, values in (vary or {}).items()
        ]
    else:
        pairs = [_parsed(text) for text in ([vary] if isinstance(vary, str) else vary)]
    varied: dict[str, list[Any]] = {}
    for key, values in pairs:
        plain = [value.tolist() if isinstance(value, np.generic | np.ndarray) else value for value in values]
        if key.lower() in varied or not plain:
            raise InputError(f"--vary {key} must be given once, with one value or more")
        varied[key.lower()] = [value for number, value in enumerate(plain) if value not in plain[:number]]
    return varied


def _parsed(text: str) -> tuple[str, list[Any]]:
    key, _, listed = (part.strip() for part in text.partition("="))
    values = [value.strip() for value in re.findall(r"""(?:"[^"]*"|\[(?:[^][]|\[[^]]*\])*\]|[^,])+""", listed)]
    if not key or not values or not all(values):
        raise InputError(f"--vary {text}: write KEY=A,B,C, such as targets.speed_m_s=1,1.5,2")
    parsed = [parse_overrides([f"value={value}"]) for value in values]
    if any(list(one) != ["value"] for one in parsed):
        raise InputError(f"--vary {text}: a value cannot be a table; vary its keys one by one")
    return key, [one["value"] for one in parsed]


def _column(
    source: Source, changes: dict[str, Any], fleets: list[int], make_case: CaseMaker, seed: int
) -> list[Case | str]:
    """A case for each fleet or, for one that is too small to sail, the reason."""
    column: list[Case | str] = []
    for fleet in reversed(fleets):
        try:
            loaded = load(source, changes | {"boats.count": fleet})
        except InputError as error:
            if "boats.positions_m has" in str(error):
                raise InputError(f"{error}. To try fleets of several sizes, give boats.stations.") from None
            if not column:  # the largest fleet, so the fault is not that of too few boats
                raise
            column.append(str(error))
        else:
            column.append(make_case(loaded, seed))
    return column[::-1]


def _check_same_question(folder: Path, rule: Rule, grid: Sequence[Sequence[Case | None]]) -> None:
    """Another question would replace the answer that is there."""
    cases = [[case and case.fingerprint for case in row] for row in grid]
    question, path = json.dumps({"format": FORMAT, "goal": rule.goal, "cases": cases}) + "\n", folder / "question.json"
    if not path.exists():
        write_atomic(path, question)
    elif path.read_bytes() != question.encode():
        raise InputError(
            f"{folder} holds the plan for another question: the scenario, its files, the controller or an option "
            "differs. Choose another --out folder."
        )


def described(condition: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value if isinstance(value, str) else json.dumps(value, default=str)}"
        for key, value in condition.items()
    )


@dataclass(frozen=True)
class _Findings:
    """A settled decision, as JSON and in words."""

    decision: Decision[Case]
    fleets: list[int]
    conditions: list[dict[str, Any]]
    columns: list[list[Case | str]]

    def summary(self, controller: str, varied: dict[str, list[Any]]) -> dict[str, Any]:
        rows = [self._row(row, column) for row in range(len(self.fleets)) for column in range(len(self.conditions))]
        each = [{"settings": c, "fleet": self._fleet([number])} for number, c in enumerate(self.conditions)]
        typical = self.hardest()[0]
        summary = {
            "scenario": typical.scenario.name,
            "fleet": self._fleet(range(len(self.conditions))),
            "answer": self._answer(),
            "reasons": self._reasons(),
            "boats": self.fleets,
            "vary": varied,
            "conditions": each,
            "cases": rows,
            "episodes": sum(row["episodes"] for row in rows),
            "looks": self.decision.rule.looks,
            "assumptions": list(assumptions(typical.scenario.settings, typical.task, controller, varied)),
        }
        return json.loads(json.dumps(summary, default=str))

    def advice(self, sweep: Sweep, make_case: CaseMaker) -> dict[str, Any]:
        hardest = self.hardest()
        labels = [json.loads(json.dumps(self._label(case), default=str)) for case in hardest]
        approaches = [
            label | {"sectors": advice.approaches(sweep, case)} for label, case in zip(labels, hardest, strict=True)
        ]
        stationed = advice.can_be_stationed(hardest[0])
        stations = labels[0] | advice.best_stations(sweep, hardest[0], make_case) if stationed else None
        return {"approaches": approaches, "stations": stations}

    def hardest(self) -> list[Case]:
        """The worst cases of the answer and of the fleet below it or, with no answer, of the largest fleet."""
        answer = self.decision.smallest(range(len(self.conditions)))
        rows = [len(self.fleets) - 1] if answer is None else [answer, answer - 1][: answer + 1]
        played = ([case for case in self.decision.grid[row] if case] for row in rows)
        return [min(cases, key=self._badness) for cases in played if cases]

    def _badness(self, case: Case) -> tuple[float, float]:
        found = self.decision.findings[case]
        return found.success["value"], float(case.results["standoff_m"][: found.episodes].mean())

    def _label(self, case: Case) -> dict[str, Any]:
        column = next(number for number, column in enumerate(self.columns) if case in column)
        return {"boats": case.scenario.settings.boats.count, "settings": self.conditions[column]}

    def _fleet(self, conditions: Sequence[int]) -> int | None:
        row = self.decision.smallest(conditions)
        return None if row is None else self.fleets[row]

    def _row(self, row: int, column: int) -> dict[str, Any]:
        case, label = self.columns[column][row], {"boats": self.fleets[row], "settings": self.conditions[column]}
        if isinstance(case, str):
            return label | {"status": "impossible", "episodes": 0, "success": None, "failures": {}, "reason": case}
        found = self.decision.findings[case]
        counts = np.bincount(case.results["outcome"][: found.episodes], minlength=len(OUTCOMES))
        failures = {cause: int(counts[OUTCOMES.index(cause)]) for cause in CAUSES}
        return label | {
            "status": found.status,
            "episodes": found.episodes,
            "success": found.success,
            "failures": failures,
        }

    def _answer(self) -> str:
        fleet, goal = self._fleet(range(len(self.conditions))), f"{100 * self.decision.rule.goal:g}%"
        every = " in every case" if len(self.conditions) > 1 else ""
        if fleet is not None:
            boats = "1 boat is" if fleet == 1 else f"{fleet} boats are"
            return f"{boats} the fewest shown to succeed in at least {goal} of episodes{every}."
        sizes = f"{self.fleets[0]} to {self.fleets[-1]}" if len(self.fleets) > 1 else self.fleets[0]
        return f"No fleet of {sizes} boats is shown to succeed in {goal} of episodes{every}."

    def _reasons(self) -> list[str]:
        reasons = [self._explained(case) for case in self.hardest()]
        if len(self.fleets) > 1 and self._fleet(range(len(self.conditions))) == self.fleets[0]:
            reasons.append("No smaller fleet was tried.")
        return reasons

    def _explained(self, case: Case) -> str:
        found, label, settings = self.decision.findings[case], self._label(case), case.scenario.settings
        results, success = case.results[: found.episodes], found.success
        when = f" at worst ({described(label['settings'])})" if label["settings"] else ""
        text = (
            f"{label['boats']} boats succeed{when} in {success['value']:.1%} of {found.episodes:,} episodes "
            f"({success['low']:.1%} to {success['high']:.1%})."
        )
        if found.status == "meets":
            return text
        if failures := [(np.sum(results["outcome"] == OUTCOMES.index(c)), words) for c, words in CAUSES.items()]:
            count, words = max(failures)
            text += f" In {count} of the {sum(n for n, _ in failures)} failures, {words}." if count else ""
        if cramped := results["cramped"].sum():
            text += f" In {cramped}, the shore left little or no room for a ring."
        fastest = max(high for _, high in settings.targets.spans("speed_m_s"))
        if settings.targets.behaviour != "track" and fastest >= 0.8 * (cruise := cruise_speed(case.task)):
            text += f" Boats of {cruise:.1f} m/s have little or no speed in hand on a target of {fastest:g} m/s."
        if found.status == "unsettled" and found.episodes == self.decision.rule.looks[-1]:
            text += " That is too near the goal to tell; more --episodes may settle it."
        return text
