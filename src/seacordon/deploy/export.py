"""Exporting one boat's controller, from its picture to its thrust and moment, as an ONNX file."""

import os
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from seacordon.assembly.controllers import Choice, assemble, name_of
from seacordon.assembly.task import as_arrays
from seacordon.control.advice import deciding_part
from seacordon.control.controller import Controller
from seacordon.deploy.onboard import INPUTS, OUTPUTS, OnboardController
from seacordon.episodes.host_loop import can_be_compiled
from seacordon.episodes.simulator import picture_shapes
from seacordon.errors import InputError, checked_integer, require
from seacordon.learning.run_directory import SETTINGS_FILE, read_settings
from seacordon.plugins.plugin import is_code
from seacordon.plugins.views import boat_picture
from seacordon.policies.period import steps_in
from seacordon.policies.recurrent import Actor
from seacordon.programs import own_settings
from seacordon.scenario.checks import checked_scenario
from seacordon.scenario.dotted import flattened, merged, nested
from seacordon.scenario.load import Overrides, Source, load, located, parse_overrides
from seacordon.scenario.plugin_settings import ROLES
from seacordon.scenario.schema import Scenario
from seacordon.sensing.picture import LONGEST_LEAD_S
from seacordon.sensing.senses import setup_of
from seacordon.storage.atomic import check_new_file, write_atomic

FORMAT = 1
MOST_ROWS = 64
USUAL_SCENARIO = {"two-stage": "guard-6v2"}


@own_settings()
def export(
    controller: Choice,
    onnx: str | os.PathLike[str],
    *,
    scenario: Source | None = None,
    overrides: Overrides = None,
    boat: int = 1,
    mates: int | None = None,
    hazards: int | None = None,
) -> dict[str, str]:
    """Write the file and return its metadata. The hull, the ring, the control step and the stages are the scenario's.

    `boat` counts from 1, and matters where boats differ. `mates` and `hazards` are the rows that the graph takes.
    """
    require("onnx", "export", "onnx")
    from onnx import helper

    from seacordon.deploy.onnx_translation import to_onnx

    check_new_file(path := Path(onnx))
    where, settings = _scenario_for(controller, scenario, overrides)
    onboard = onboard_controller(settings, controller, boat, mates, hazards)
    try:
        model = to_onnx(onboard.decide, onboard.inputs(), INPUTS | OUTPUTS)
    except InputError as error:
        raise InputError(f"cannot export {name_of(controller)}: {error}") from None
    metadata = {"format": str(FORMAT), "controller": name_of(controller), "scenario": where, **_described(onboard)}
    model.producer_name, model.producer_version = "seacordon", version("seacordon")
    helper.set_model_props(model, metadata)
    write_atomic(path, model.SerializeToString())
    return metadata


def _scenario_for(controller: Choice, scenario: Source | None, overrides: Overrides) -> tuple[str, Scenario]:
    """By default, the one that the policy was trained in."""
    folder = Path(controller) if isinstance(controller, str | os.PathLike) else None
    if scenario is None and folder is not None and (stored := read_settings(folder)):
        trained = flattened(stored["scenario"])
        kept = {key: value for key, value in trained.items() if not (key in ROLES and is_code(value))}
        settings = checked_scenario(merged(nested(kept), located(nested(parse_overrides(overrides)), Path())))
        return f"as in {folder / SETTINGS_FILE}", settings
    loaded = load(scenario or USUAL_SCENARIO.get(name_of(controller).lower(), "encircle-6v2"), overrides)
    return loaded.arguments(), loaded.settings


def onboard_controller(
    scenario: Scenario, choice: Choice, boat: int, mates: int | None, hazards: int | None
) -> OnboardController:
    boats = scenario.boats.count
    boat = checked_integer("boat", boat, 1, boats)
    for name, rows in {"mates": mates, "hazards": hazards}.items():
        checked_integer(name, 1 if rows is None else rows, 1, MOST_ROWS)
    if scenario.searches():
        raise InputError("the search pattern belongs to the fleet and cannot be exported: set control.search=false")
    if scenario.place is not None and scenario.place.chart:
        raise InputError("the way round land cannot be exported: use a scenario in open water, with the same hull")
    task, controller = as_arrays(assemble(scenario, choice))
    if not can_be_compiled(task, controller):
        raise InputError(f"cannot export {name_of(choice)}: only a controller written in JAX can be")
    seen = jax.eval_shape(boat_picture, picture_shapes(task))
    return OnboardController(
        _of_boat(controller, boat - 1),
        jax.tree.map(lambda leaf: np.broadcast_to(leaf, (boats, 1))[boat - 1, 0], setup_of(task.physics)),
        LONGEST_LEAD_S * bool(getattr(task.senses, "predicts", True)),
        mates or len(seen.mates.known),
        hazards or len(seen.hazards.known),
    )


def _of_boat(controller: Controller, boat: int) -> Controller:
    """Where each boat has an actor of its own, only this boat's."""

    def own(node: Any) -> Any:
        return jax.tree.map(lambda copies: copies[boat % len(copies)][None], node) if isinstance(node, Actor) else node

    return replace(controller, guidance=jax.tree.map(own, controller.guidance, is_leaf=lambda n: isinstance(n, Actor)))


def _described(onboard: OnboardController) -> dict[str, str]:
    pipeline, setup = onboard.controller.pipeline, onboard.setup
    period_s = getattr(deciding_part(onboard.controller.guidance), "period_s", 0.0)
    optional = {
        "slowing near late news": pipeline.supervisors,
        "safety filter": pipeline.safety,
        "drift compensation": pipeline.compensator,
    }
    stages = ["guidance", *(name for name, stage in optional.items() if stage), "autopilot and hull limits"]
    supplied = ["the assignment of targets", "its own state and its tracks", "thruster allocation"]
    return {
        "step_s": f"{setup.step_s:g}",
        "rate_hz": f"{1 / setup.step_s:g}",
        "period_s": f"{max(steps_in(period_s, setup.step_s), 1) * setup.step_s:g}",
        "units": "SI: m, s, rad, N and N m",
        "frames": "world: x east, y north; body: u ahead, v to port; turning is positive anticlockwise",
        "includes": ", ".join(stages),
        "boat_supplies": ", ".join(supplied + ["collision avoidance"] * (pipeline.safety is None)),
        "max_thrust_n": f"{setup.hull.max_thrust:g}",
        "max_moment_n_m": f"{setup.hull.max_moment:g}",
        "cruise_speed_m_s": f"{setup.hull.cruise_speed:g}",
        "boat_radius_m": f"{setup.radius:g}",
        "ring_radius_m": f"{setup.goal.radius:g}",
    }
