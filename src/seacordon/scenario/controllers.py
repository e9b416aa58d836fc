"""Controllers by name, fitted with the stages that a scenario asks for."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from seacordon.control.classical import Pursuit
from seacordon.control.compensation import CrabAngle
from seacordon.control.controller import Controller
from seacordon.control.guidance import AbstractGuidance
from seacordon.control.helm import AbstractCompensator, Helm
from seacordon.control.own_guidance import OwnGuidance
from seacordon.control.two_stage import TwoStagePolicy
from seacordon.control.weights import POLICY_FILE, SHIPPED, load_policy
from seacordon.errors import InputError, naming, unknown
from seacordon.parts import Part, code_name, is_code
from seacordon.scenario import gains
from seacordon.scenario.fields import validated
from seacordon.scenario.placing import pilotage_of
from seacordon.scenario.schema import Control, Scenario
from seacordon.scenario.sensing import rules_of
from seacordon.scenario.task import Task, build


class Acting(Protocol):
    def act(self, memory: Any, picture: Any) -> tuple[Any, Any]: ...


Choice = str | os.PathLike[str] | Acting | Callable[..., Any]


@dataclass(frozen=True)
class Recipe:
    """Guidance, and the stages that it comes with. A scenario's `[control]` table overrides them."""

    guidance: Callable[[Scenario], AbstractGuidance]
    stages: Control


PLAIN = Control(safety=True, compensator="crab")
BUILTIN = {
    "slots": Recipe(gains.SLOTS, PLAIN),
    "pursuit": Recipe(lambda _: Pursuit(), PLAIN),
    "limit-cycle": Recipe(gains.LIMIT_CYCLE, PLAIN),
    "limit-cycle-bounded": Recipe(gains.BOUNDED_LIMIT_CYCLE, PLAIN),
}


def name_of(choice: Choice) -> str:
    return os.fspath(choice) if isinstance(choice, os.PathLike) else code_name(choice)


def assemble(scenario: Scenario, choice: Choice) -> tuple[Task, Controller]:
    """The task as this controller meets it, and the controller."""
    recipe = _recipe(choice)
    scenario = with_stages(scenario, recipe.stages)
    guidance = recipe.guidance(scenario)
    return build(scenario), Controller(guidance, helm_of(scenario, guidance))


def with_stages(scenario: Scenario, stages: Control) -> Scenario:
    """The scenario with `stages` wherever it leaves the choice open."""
    control = stages.model_copy(update=scenario.control.model_dump(exclude_none=True))
    return scenario.model_copy(update={"control": control})


def helm_of(scenario: Scenario, guidance: AbstractGuidance | None = None) -> Helm:
    safety = gains.safety_filter(scenario) if scenario.control.safety else None
    return Helm(safety, _compensator(scenario, guidance), rules=(*pilotage_of(scenario), *rules_of(scenario)))


def _compensator(scenario: Scenario, guidance: AbstractGuidance | None) -> AbstractCompensator | None:
    """The DQN is the guidance's own if it has one, and otherwise the shipped one."""
    if scenario.has_weather() and scenario.control.compensator == "dqn":
        owner = guidance if isinstance(guidance, TwoStagePolicy) else _shipped("two-stage").guidance(scenario)
        assert isinstance(owner, TwoStagePolicy)
        return owner.compensator
    return CrabAngle() if scenario.has_weather() and scenario.control.compensator == "crab" else None


def _recipe(choice: Choice) -> Recipe:
    if is_code(choice):
        return _own(Part("controller", choice))
    if not isinstance(choice, str | os.PathLike):
        raise InputError(
            "a controller is a name, a training folder, a function or an object with `act`, "
            f"not {type(choice).__name__}"
        )
    name = os.fspath(choice)
    shipped = [path.stem for path in SHIPPED.glob("*.safetensors") if "." not in path.stem]
    if isinstance(choice, str) and name.lower() in (*BUILTIN, *shipped):
        if (Path(name) / POLICY_FILE).exists():
            raise InputError(
                f"{name} is both a built-in controller and a training folder here. "
                f"Write ./{name} for the folder, or rename it."
            )
        return BUILTIN.get(name.lower()) or _shipped(name.lower())
    if Path(name).is_dir() and not (Path(name) / POLICY_FILE).exists():
        raise InputError(f"{name} is not a training folder: it has no {POLICY_FILE}")
    if Path(name).exists():
        return _stored(Path(name) / POLICY_FILE if Path(name).is_dir() else Path(name))
    raise unknown("controller", name, [*BUILTIN, *shipped])


def _own(part: Part) -> Recipe:
    guidance = part.code if isinstance(part.code, AbstractGuidance) else OwnGuidance(part)
    stages = PLAIN.model_dump(exclude_none=True) | dict(getattr(part.code, "stages", {}))
    return Recipe(lambda _: guidance, validated(Control, stages, "stages."))


def _stored(path: Path) -> Recipe:
    guidance, stages = load_policy(path)
    with naming(path):
        return Recipe(lambda _: guidance, validated(Control, stages, "stages."))


def _shipped(name: str) -> Recipe:
    general = _stored(SHIPPED / f"{name}.safetensors")

    def guidance(scenario: Scenario) -> AbstractGuidance:
        hull = scenario.boats.hull
        specialist = SHIPPED / f"{name}.{hull if isinstance(hull, str) else 'own'}.safetensors"
        return load_policy(specialist)[0] if specialist.exists() else general.guidance(scenario)

    return replace(general, guidance=guidance)
