"""Controllers by name, fitted with the stages that a scenario asks for."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from seacordon.control.classical import Pursuit, Slots
from seacordon.control.compensation import CrabAngle
from seacordon.control.controller import Controller
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.helm import AbstractCompensator, Helm
from seacordon.control.safety import SafetyFilter
from seacordon.control.weights import POLICY_FILE, SHIPPED, load_policy
from seacordon.errors import InputError, unknown
from seacordon.scenario.schema import Control, Scenario
from seacordon.scenario.task import Task, build

Choice = str | os.PathLike[str] | AbstractGuidance


@dataclass(frozen=True)
class Recipe:
    """Guidance, and the stages that it comes with. A scenario's `[control]` table overrides them."""

    guidance: Callable[[Scenario], AbstractGuidance]
    stages: Control


PLAIN = Control(safety=True, compensator="crab")
BUILTIN = {
    "slots": Recipe(lambda _: Slots(), PLAIN),
    "pursuit": Recipe(lambda _: Pursuit(), PLAIN),
}


def name_of(choice: Choice) -> str:
    return type(choice).__name__ if isinstance(choice, AbstractGuidance) else os.fspath(choice)


def assemble(scenario: Scenario, choice: Choice) -> tuple[Task, Controller]:
    """The task as this controller meets it, and the controller."""
    recipe = _recipe(choice)
    scenario = with_stages(scenario, recipe.stages)
    return build(scenario), Controller(recipe.guidance(scenario), helm_of(scenario))


def with_stages(scenario: Scenario, stages: Control) -> Scenario:
    """The scenario with `stages` wherever it leaves the choice open."""
    control = stages.model_copy(update=scenario.control.model_dump(exclude_none=True))
    return scenario.model_copy(update={"control": control})


def helm_of(scenario: Scenario) -> Helm:
    return Helm(SafetyFilter() if scenario.control.safety else None, _compensator(scenario))


def _compensator(scenario: Scenario) -> AbstractCompensator | None:
    return CrabAngle() if scenario.weather is not None and scenario.control.compensator == "crab" else None


def _recipe(choice: Choice) -> Recipe:
    if isinstance(choice, AbstractGuidance):
        return Recipe(lambda _: choice, PLAIN)
    if not isinstance(choice, str | os.PathLike):
        raise InputError(f"a controller is a name, a training folder or guidance, not {type(choice).__name__}")
    name = os.fspath(choice)
    if isinstance(choice, str) and name.lower() in BUILTIN:
        return BUILTIN[name.lower()]
    shipped = [path.stem for path in SHIPPED.glob("*.safetensors") if "." not in path.stem]
    if isinstance(choice, str) and name.lower() in shipped:
        return _shipped(name.lower())
    if Path(name).is_dir() and not (Path(name) / POLICY_FILE).exists():
        raise InputError(f"{name} is not a training folder: it has no {POLICY_FILE}")
    if Path(name).exists():
        return _stored(Path(name) / POLICY_FILE if Path(name).is_dir() else Path(name))
    raise unknown("controller", name, [*BUILTIN, *shipped])


def _stored(path: Path) -> Recipe:
    guidance, stages = load_policy(path)
    return Recipe(lambda _: guidance, Control.model_validate(stages))


def _shipped(name: str) -> Recipe:
    general = _stored(SHIPPED / f"{name}.safetensors")

    def guidance(scenario: Scenario) -> AbstractGuidance:
        specialist = SHIPPED / f"{name}.{scenario.boats.hull}.safetensors"
        return load_policy(specialist)[0] if specialist.exists() else general.guidance(scenario)

    return replace(general, guidance=guidance)
