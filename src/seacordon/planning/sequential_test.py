"""Deciding which cases meet a goal, with episodes spent only where the answer is in doubt.

A case is looked at only after 64, 128, 256... episodes. Each look takes an exact (Clopper and Pearson) interval, and
the 5% of error is split evenly over every look that any case could have. So all the intervals hold together with 95%
confidence, whichever cases were played on and whenever they stopped (Bonferroni's inequality).
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np

from seacordon.episodes import statistics
from seacordon.episodes.statistics import Estimate
from seacordon.errors import InputError

C = TypeVar("C", bound=Hashable)
FIRST_LOOK = 64
USUAL_MOST = 2048

GoalStatus = Literal["meets", "fails", "unsettled"]


@dataclass(frozen=True)
class Finding:
    episodes: int
    success: Estimate
    status: GoalStatus


@dataclass(frozen=True)
class SequentialTest:
    goal: float
    looks: tuple[int, ...]
    tail: float

    @staticmethod
    def of(goal: float, cases: int, most: int | None) -> SequentialTest:
        """By default a case may take 2,048 episodes, or four times the fewest that could show the goal met."""
        limit = most or USUAL_MOST
        while True:
            doublings = range(math.ceil(math.log2(max(limit / FIRST_LOOK, 1))))
            looks = (*(FIRST_LOOK * 2**n for n in doublings), limit)
            tail = statistics.TAIL / (cases * len(looks))
            fewest = math.ceil(math.log(tail) / math.log(goal))
            if most is not None and most < fewest:
                raise InputError(
                    f"{most} episodes cannot show a goal of {goal:g}, even if all succeed: a case needs {fewest}"
                )
            if most is not None or limit >= 4 * fewest:
                return SequentialTest(goal, looks, tail)
            limit *= 2

    def judge(self, successes: np.ndarray) -> Finding:
        success = statistics.share(successes, self.tail)
        low, high = success["low"] or 0.0, success["high"] or 0.0
        return Finding(
            len(successes), success, "meets" if low >= self.goal else "fails" if high < self.goal else "unsettled"
        )


class Decision(Generic[C]):
    """`grid[fleet][condition]` is a case, with fleets in rising order, or None where the fleet cannot sail at all.

    No fleet is assumed to do better than a smaller one: more boats are also more to run into.
    """

    def __init__(self, rule: SequentialTest, grid: Sequence[Sequence[C | None]]) -> None:
        self.rule, self.grid = rule, grid
        self.findings: dict[C, Finding] = {}

    def settle(self, successes: Callable[[Mapping[C, int]], Mapping[C, np.ndarray]]) -> None:
        """`successes` plays the first so many episodes of some cases."""
        wanted = {case: self.rule.looks[0] for row in self.grid for case in row if case is not None}
        while wanted:
            self.findings |= {case: self.rule.judge(flags) for case, flags in successes(wanted).items()}
            conditions = range(len(self.grid[0]))
            questions = [list(conditions), *([condition] for condition in conditions)]
            doubtful = [case for question in questions for case in self._candidate(question)[1]]
            wanted = {
                case: self.rule.looks[self.rule.looks.index(self.findings[case].episodes) + 1] for case in doubtful
            }

    def smallest(self, conditions: Sequence[int]) -> int | None:
        """Once settled, the first row that meets the goal in all of these conditions."""
        return self._candidate(conditions)[0]

    def _candidate(self, conditions: Sequence[int]) -> tuple[int | None, list[C]]:
        """The first row that is not ruled out, and its cases that are still in doubt."""
        for number, row in enumerate(self.grid):
            cases = [case for condition in conditions if (case := row[condition]) is not None]
            if len(cases) == len(conditions) and not any(map(self._ruled_out, cases)):
                return number, [case for case in cases if self.findings[case].status == "unsettled"]
        return None, []

    def _ruled_out(self, case: C) -> bool:
        found = self.findings[case]
        return found.status == "fails" or (found.status == "unsettled" and found.episodes == self.rule.looks[-1])
