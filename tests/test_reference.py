"""The manual's reference pages, which `scripts/reference.py` writes from the code."""

import inspect
import runpy
from pathlib import Path

import pytest

from seacordon.learning import evasion
from seacordon.policies.columns import Entry
from seacordon.registry import METHODS, REWARDS
from seacordon.scenario.fields import Settings

REFERENCE = runpy.run_path(str(Path(__file__).parents[1] / "scripts/reference.py"))


class Unexplained(Settings):
    depth_m: float = 1.0


def subclasses(model):
    for subclass in model.__subclasses__():
        yield subclass
        yield from subclasses(subclass)


@pytest.mark.parametrize("name", REFERENCE["PAGES"])
def test_a_page_is_current(name):
    written = (REFERENCE["FOLDER"] / name).read_text(encoding="utf-8")
    assert written == REFERENCE["text_of"](name), "run python scripts/reference.py"


def test_every_setting_has_a_meaning():
    trainings = {method.settings for method in METHODS.values()}  # imports the papers' settings too
    models = {model for model in subclasses(Settings) if model.__module__.startswith("seacordon.")}
    assert trainings < models
    for model in models:
        for name in model.model_fields:
            assert REFERENCE["meaning"](model, name).endswith(".")


def test_a_setting_without_a_meaning_is_named():
    with pytest.raises(SystemExit, match=r"Unexplained\.depth_m has no meaning"):
        REFERENCE["meaning"](Unexplained, "depth_m")


def test_every_reward_term_has_a_meaning():
    rewards = [(inspect.getmodule(reward), reward.default_weights) for reward in REWARDS.values()]
    for module, weights in [*rewards, (evasion, evasion.EvasionReward.default_weights)]:
        assert weights.keys() <= REFERENCE["term_meanings"](module).keys()


def test_a_preset_that_restores_the_usual_default_is_shown():
    field = METHODS["masac"].settings.model_fields["env"].annotation.model_fields["near_limit_s"]
    assert dict(REFERENCE["own_defaults"]("env.near_limit_s", field)) == {
        "self-play": 150,
        "masac": 40,
        "masac/printed": 0,
    }


@pytest.mark.parametrize(("scale", "base"), [("V", "first"), ("V/2", None)])
def test_a_set_is_another_in_a_new_frame_only_if_nothing_else_differs(scale, base):
    earlier = {"first": ([Entry(range(2), "velocity", "Velocity [V]; sight frame")], [])}
    entries = [Entry(range(2), "velocity", f"Velocity [{scale}]; body frame")]
    assert REFERENCE["derivation"](entries, earlier)[0] == base
