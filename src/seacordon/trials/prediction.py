"""What the simulator expects of a trial."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seacordon.assembly.controllers import Choice, assemble, name_of
from seacordon.assembly.task import Task
from seacordon.control.controller import Controller
from seacordon.episodes import metrics
from seacordon.episodes.arrays import Log
from seacordon.episodes.log import make_log
from seacordon.episodes.rollout import joined, play
from seacordon.errors import InputError
from seacordon.report.formatting import listed, percent
from seacordon.scenario.load import Loaded, load
from seacordon.sensing.fence import Fence
from seacordon.trials.engine import starting_at
from seacordon.trials.preflight import PARAMETERS, tighter_than_usual

EPISODES = 128
MOST_CONTACT = 0.1
DOUBTFUL, HELD_BACK = 0.75, 0.25  # shares of success: below which limits are suspect, and that they may cost


@dataclass(frozen=True)
class Predictor:
    """Episodes from the boats' own starts, inside the fence. The first meets the same draws as the trial."""

    choice: Choice
    seed: int
    fence: Fence

    def assembled(self, scenario: Loaded) -> tuple[Task, Controller]:
        task, controller = assemble(scenario.settings, self.choice)
        return replace(task, fence=self.fence), controller

    def summary(self, scenario: Loaded, starts: np.ndarray) -> dict[str, Any]:
        task, controller = self.assembled(scenario)
        batches = play(starting_at(task, starts), controller, self.seed, range(EPISODES))
        found = metrics.summary(metrics.measures(scenario.settings, joined([one.tally for one in batches]), True))
        return {"episodes": EPISODES} | {key: found[key] for key in ("success", "contact", "time_s")}

    def first_episode(self, scenario: Loaded, starts: np.ndarray) -> Log:
        task, controller = self.assembled(scenario)
        played = list(play(starting_at(task, starts), controller, self.seed, [0], record=True))
        return make_log(scenario, task, name_of(self.choice), self.seed, played)

    def checked(self, scenario: Loaded, starts: np.ndarray) -> dict[str, Any]:
        """The summary, unless the boats' own limits would make them fail, or they would be likely to touch."""
        found = self.summary(scenario, starts)
        if found["success"]["value"] < DOUBTFUL:
            self._blame_limits(scenario, starts, found["success"]["value"])
        if (contact := found["contact"]["value"]) > MOST_CONTACT:
            raise InputError(
                f"{percent(contact)} of simulated episodes have contact, and the limit is {percent(MOST_CONTACT)}. "
                "Move the boats apart and clear of hazards, widen the ring, or choose another controller."
            )
        return found

    def _blame_limits(self, scenario: Loaded, starts: np.ndarray, success: float) -> None:
        if not (usual := tighter_than_usual(scenario.settings)):
            return
        eased = load(scenario, {f"autopilot.{name}": value for name, value in usual.items()})
        if (could := self.summary(eased, starts)["success"]["value"]) - success < HELD_BACK:
            return
        own = scenario.settings.autopilot
        changes = [f"{PARAMETERS[name][0]} {value:.3g} (now {getattr(own, name):g})" for name, value in usual.items()]
        raise InputError(
            f"the boats' limits cannot do the job: {percent(success)} of simulated episodes succeed with them, and "
            f"{percent(could)} with {listed(changes)}"
        )
