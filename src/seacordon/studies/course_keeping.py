"""The interception paper's Figure 8: one boat makes for a point 500 m off, with each kind of compensation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax import Array

from seacordon.assembly.build import build
from seacordon.assembly.task import Task
from seacordon.control.autopilot import Autopilot
from seacordon.control.compensation import CrabAngle
from seacordon.control.controller import Controller
from seacordon.control.guidance import AbstractGuidance, Command
from seacordon.control.pipeline import AbstractCompensator, Pipeline
from seacordon.episodes.arrays import Log
from seacordon.episodes.log import make_log
from seacordon.episodes.rollout import play
from seacordon.policies.learned_crab import LearnedCrab, best_choice, corrected
from seacordon.programs import named_program
from seacordon.scenario.load import load
from seacordon.sensing.picture import Picture
from seacordon.studies.ablation import OneCompensator
from seacordon.world.geometry import Number, Vec
from seacordon.world.hull import Hull

SPEED_M_S = 2.0
UNDER_WAY = 5  # rows that are left out while the boat gathers way
SAMPLES = 20  # states of each passage in which the DQN is compared with the best choice
COMPENSATIONS = ("none", "dqn", "best step", "crab")
WEATHERS: dict[str, dict[str, Any]] = {
    "strong": {"weather.wind_m_s": 8, "weather.current_m_s": [0, 1]},
    "default": {},
    "calm": {"weather.wind_m_s": 0, "weather.current_m_s": 0},
}
_PASSAGE = {
    "boats": {"count": 1, "start": "fixed", "positions_m": [[0, 0]], "heading_deg": 60},
    "targets": {"count": 1, "speed_m_s": 0, "bearing_deg": 60},
    "goal": {"kind": "reach", "max_range_m": 20},
    "obstacles.count": 0,
    "asset": False,
    "sensors": False,
    "links": False,
}


class Homing(AbstractGuidance):
    speed: Number = SPEED_M_S

    def act(self, memory: None, picture: Picture) -> tuple[None, Vec]:
        return None, (picture.target.position - picture.own.position).unit() * self.speed


class BestStep(AbstractCompensator):
    """Always the best of the DQN's 21 angles."""

    def __call__(self, picture: Picture, command: Command, autopilot: Autopilot) -> Command:
        assert isinstance(command, Vec)
        return corrected(command, best_choice(picture.setup.hull, autopilot, picture.wind, picture.current, command))


@dataclass(frozen=True)
class Passages:
    """One value for each passage, and the first passage row by row."""

    cross_track_m: np.ndarray  # RMS distance from the straight line
    course_deg: np.ndarray  # RMS of Eq 24: the course over ground, less the commanded one
    heading_deg: np.ndarray  # the standard deviation of the bow's direction, less the commanded one
    best_share: np.ndarray  # of the states met, in which the DQN's choice is the best of the 21
    first: Mapping[str, np.ndarray]  # along_m, across_m, course_deg, heading_deg


def course_keeping(dqn: LearnedCrab, passages: int, seed: int = 0) -> dict[tuple[str, str], Passages]:
    """By weather and compensation. Every compensation meets the same fields, which training never saw."""
    found = {}
    for weather, changes in WEATHERS.items():
        scenario = load("guard-6v2", _PASSAGE | changes)
        task = build(scenario.settings)
        for number, name in enumerate(COMPENSATIONS[:1] if weather == "calm" else COMPENSATIONS):
            pipeline = Pipeline(compensator=OneCompensator((dqn, BestStep(), CrabAngle()), number))
            batches = list(play(task, Controller(Homing(), pipeline), seed, range(passages), record=True))
            found[weather, name] = _measured(make_log(scenario, task, name, seed, batches), task, dqn)
    return found


def _measured(log: Log, task: Task, dqn: LearnedCrab) -> Passages:
    def as_complex(pairs: np.ndarray) -> np.ndarray:
        return pairs[:, :, 0, 0].astype(float) + 1j * pairs[:, :, 0, 1]

    place, end = as_complex(log["boat_state"]), as_complex(log["target_position"])
    place, wanted, moves = place[:, :-1], (end - place)[:, :-1], np.diff(place)
    row = np.arange(place.shape[1])
    counted = (row >= UNDER_WAY) & (row < log["rows"][:, None] - 1)
    on_line = place * np.exp(-1j * np.angle(end[:, :1]))
    course = np.angle(moves / wanted, deg=True)
    heading = np.angle(np.exp(1j * log["boat_state"][:, :-1, 0, 2]) / wanted, deg=True)
    sampled = np.linspace(UNDER_WAY, log["rows"] - 2, SAMPLES, axis=1).astype(int)
    states = as_complex(log["boat_wind"]), as_complex(log["boat_current"]), SPEED_M_S * wanted / np.abs(wanted)
    agrees = _agrees(dqn, task.physics.hull, *(np.take_along_axis(state, sampled, axis=1) for state in states))
    shown = {"along_m": on_line.real, "across_m": on_line.imag, "course_deg": course, "heading_deg": heading}
    return Passages(
        cross_track_m=np.sqrt(np.mean(on_line.imag**2, axis=1, where=counted)),
        course_deg=np.sqrt(np.mean(course**2, axis=1, where=counted)),
        heading_deg=np.std(heading, axis=1, where=counted),
        best_share=np.asarray(agrees).mean(axis=1),
        first={name: values[0, counted[0]] for name, values in shown.items()},
    )


@named_program
def _agrees(dqn: LearnedCrab, hull: Hull, *wind_current_wanted: Array) -> Array:
    state: Any = hull, Autopilot(), *(Vec(vector.real, vector.imag) for vector in wind_current_wanted)
    return dqn.choice(*state) == best_choice(*state)
