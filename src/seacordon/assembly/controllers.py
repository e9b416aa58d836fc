"""Controllers by name, fitted with the stages that a scenario asks for."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from seacordon.assembly import gains
from seacordon.assembly.autopilot import slowest_cruise_speed
from seacordon.assembly.build import build
from seacordon.assembly.place import giving_way_of, route_following_of
from seacordon.assembly.sensing import station_keeping_of, supervisors_of
from seacordon.assembly.task import Task
from seacordon.control.advice import Corrected
from seacordon.control.classical import Pursuit
from seacordon.control.compensation import CrabAngle
from seacordon.control.controller import Controller
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.pipeline import AbstractCompensator, Pipeline
from seacordon.errors import InputError, naming, unknown
from seacordon.plugins.guidance import PluginGuidance
from seacordon.plugins.outside import OutsideBoats
from seacordon.plugins.plugin import Plugin, code_name, is_code
from seacordon.policies.policy import AbstractPolicy, Actions
from seacordon.policies.weights import POLICY_FILE, SHIPPED, load_policy, weights_at
from seacordon.programs import own_settings
from seacordon.registry import CONTROLLERS
from seacordon.scenario.fields import validated
from seacordon.scenario.plugin_settings import BEHAVIOUR
from seacordon.scenario.schema import ControlSettings, Scenario
from seacordon.scenario.sensing_schema import SensorSettings
from seacordon.scenario.target_schema import TACTICS

CHASE_SHARE = 0.85  # of the boats' speed, above which a chase is long
DODGE_SHARE = 0.7  # likewise, above which a vessel that manoeuvres spoils an even ring
DODGING = (*TACTICS, "mixed", "learned", "league")
ROOMY_M, ROOMY_DEG = (20, 60), 45  # the greatest ranges and the least tolerance that the stretched fleet trained on
LATE_S = 2.0


class Acting(Protocol):
    def act(self, memory: Any, picture: Any) -> tuple[Any, Any]: ...


Choice = str | os.PathLike[str] | Acting | Callable[..., Any]


@dataclass(frozen=True)
class ControllerSpec:
    """Guidance, and the stages that it comes with. A scenario's `[control]` table overrides them."""

    guidance: Callable[[Scenario], AbstractGuidance]
    stages: ControlSettings


PLAIN = ControlSettings(safety=True, compensator="crab")
SLOTS = ControllerSpec(gains.slots, PLAIN)
PURSUIT = ControllerSpec(lambda _: Pursuit(), PLAIN)


def name_of(choice: Choice) -> str:
    return os.fspath(choice) if isinstance(choice, os.PathLike) else code_name(choice)


def check_choice(choice: Choice) -> None:
    """Refuse what is no controller in any scenario."""
    _spec(choice)


@own_settings()
def assemble(scenario: Scenario, choice: Choice) -> tuple[Task, Controller]:
    """The task as this controller meets it, and the controller."""
    spec = _spec(choice)
    scenario = with_stages(scenario, spec.stages)
    guidance = spec.guidance(scenario)
    if isinstance(guidance, AbstractPolicy):
        guidance = fitted(guidance, guidance.kind_of_action(), scenario)
    if isinstance(guidance, OutsideBoats):
        guidance = fitted(guidance, guidance.policy.actions, scenario)
    return build(scenario), Controller(guidance, pipeline_of(scenario, guidance))


def fitted(guidance: AbstractGuidance, actions: Actions, scenario: Scenario) -> AbstractGuidance:
    """With the adviser that this kind of action needs."""
    if not actions.endswith("correction"):
        return guidance
    return Corrected(gains.slots(scenario), guidance, np.bool_(actions == "full-correction"))


def with_stages(scenario: Scenario, stages: ControlSettings) -> Scenario:
    """The scenario with `stages` wherever it leaves the choice open."""
    control = stages.model_copy(update=scenario.control.model_dump(exclude_none=True))
    return scenario.model_copy(update={"control": control})


def pipeline_of(scenario: Scenario, guidance: AbstractGuidance | None = None) -> Pipeline:
    safety = gains.safety_filter(scenario) if scenario.control.safety else None
    stages = station_keeping_of, route_following_of, supervisors_of, giving_way_of
    supervisors = tuple(supervisor for stage in stages for supervisor in stage(scenario))
    if scenario.autopilot is not None:
        return Pipeline(safety, None, gains.autopilot(scenario), supervisors, outside=True)
    return Pipeline(safety, _compensator(scenario, guidance), gains.autopilot(scenario), supervisors)


def _compensator(scenario: Scenario, guidance: AbstractGuidance | None) -> AbstractCompensator | None:
    """The DQN is the guidance's own if it has one, and otherwise the shipped one."""
    if scenario.has_weather() and scenario.control.compensator == "dqn":
        own = guidance and guidance.compensator_of_its_own()
        return own or _shipped("two-stage").guidance(scenario).compensator_of_its_own()
    return CrabAngle() if scenario.drifts() and scenario.control.compensator == "crab" else None


def _spec(choice: Choice) -> ControllerSpec:
    if is_code(choice):
        return _of_plugin(Plugin("controller", choice))
    if not isinstance(choice, str | os.PathLike):
        raise InputError(
            "a controller is a name, a training folder, a function or an object with `act`, "
            f"not {type(choice).__name__}"
        )
    name = os.fspath(choice)
    shipped = [path.stem for path in SHIPPED.glob("*.safetensors") if "." not in path.stem]
    if isinstance(choice, str) and name.lower() in (*CONTROLLERS, *shipped):
        if (Path(name) / POLICY_FILE).exists():
            raise InputError(
                f"{name} is both a built-in controller and a training folder here. "
                f"Write ./{name} for the folder, or rename it."
            )
        return CONTROLLERS.get(name.lower()) or _shipped(name.lower())
    if Path(name).is_dir() and not weights_at(Path(name)).exists():
        raise InputError(f"{name} is not a training folder: it has no {POLICY_FILE}")
    if Path(name).exists():
        return _stored(weights_at(Path(name)))
    raise unknown("controller", name, [*CONTROLLERS, *shipped])


def _of_plugin(plugin: Plugin) -> ControllerSpec:
    guidance = plugin.code if isinstance(plugin.code, AbstractGuidance) else PluginGuidance(plugin)
    stages = PLAIN.model_dump(exclude_none=True) | dict(getattr(plugin.code, "stages", {}))
    return ControllerSpec(lambda _: guidance, validated(ControlSettings, stages, "stages."))


def _stored(path: Path) -> ControllerSpec:
    guidance, stages = load_policy(path)
    with naming(path):
        return ControllerSpec(lambda _: guidance, validated(ControlSettings, stages, "stages."))


def _shipped(name: str) -> ControllerSpec:
    general = _stored(SHIPPED / f"{name}.safetensors")

    def guidance(scenario: Scenario) -> AbstractGuidance:
        specialists = [path for kind in _kinds(scenario) if (path := SHIPPED / f"{name}.{kind}.safetensors").exists()]
        return load_policy(specialists[0])[0] if specialists else general.guidance(scenario)

    return replace(general, guidance=guidance)


def _kinds(scenario: Scenario) -> Iterator[str]:
    """Of specialist that would suit the scenario, the best first."""
    if isinstance(hull := scenario.boats.hull, str):
        yield hull
    yield from _stretches(scenario)
    if scenario.goal.encloses():
        yield "cordon"
    elif scenario.goal.kind == "ring" and _flees_fast(scenario):
        yield "chase"


def _stretches(scenario: Scenario) -> Iterator[str]:
    """How patrol boats that guard an asset with a roomy ring are too few, slow or ill informed for `slots`."""
    boats, targets, goal, links = scenario.boats, scenario.targets, scenario.goal, scenario.links
    if boats.hull != "patrol" or scenario.asset is None or not _is_roomy(scenario):
        return
    pace, encloses = min(targets.speed_m_s) / slowest_cruise_speed(scenario), goal.encloses()
    if boats.count < goal.min_boats * targets.count or (encloses and _rings_on_late_news(scenario)):
        yield "stretched"
    if encloses and links is not None and not links.centre:
        yield "centreless"
    if encloses and pace > 1:
        yield "outpaced"
    dodges = targets.hull is not None and targets.behaviour in DODGING and pace > DODGE_SHARE
    if not encloses and goal.hold_s > 0 and dodges:
        yield "dodged"


def _is_roomy(scenario: Scenario) -> bool:
    """Enough for a correction that does not fade."""
    goal = scenario.goal
    if goal.kind != "ring" or goal.min_range_m > 0 or scenario.targets.length_m > goal.max_range_m / 2:
        return False
    any_gaps = goal.encloses() or (goal.gap_rule == "sum" and goal.gap_tolerance_deg >= ROOMY_DEG)
    return any_gaps and ROOMY_M[0] <= goal.max_range_m <= ROOMY_M[1]


def _rings_on_late_news(scenario: Scenario) -> bool:
    sensors, links = scenario.sensors or SensorSettings(), scenario.links
    sees = (sensors.range_m or sensors.lookout_m) > scenario.ring().radius()
    return not sees and links is not None and links.delay_s[1] >= LATE_S


def _flees_fast(scenario: Scenario) -> bool:
    """Herding pays against such a target, and costs against one that weaves or makes for an asset."""
    targets = scenario.targets
    if scenario.asset or scenario.plugin(BEHAVIOUR) or targets.behaviour not in ("gap", "potential"):
        return False
    return min(targets.speed_m_s) > CHASE_SHARE * slowest_cruise_speed(scenario)
