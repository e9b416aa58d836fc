"""Any settings at all are either refused by name, or run to a finite result from a clear start.

`pytest tests/test_schema_properties.py --hypothesis-profile thorough` tries more, and compiles every context.
"""

import json
import runpy
from pathlib import Path
from typing import Literal, get_args, get_origin

import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

pytest.importorskip("xarray", reason="needs the geo extra")

import seacordon
from seacordon.assembly.controllers import assemble
from seacordon.scenario.dotted import flattened
from seacordon.scenario.fields import Only
from seacordon.scenario.hulls import HULLS
from seacordon.scenario.load import load
from seacordon.scenario.schema import Scenario

EXAMPLES = settings().max_examples
ROOT = Path(__file__).parents[1]
HARBOUR = ROOT / "examples" / "harbour"
NOON = "2024-06-01T12:00:00Z"
PLACE = {"origin": {"lon": -20, "lat": 50}, "start": NOON, "reach_m": 1200, "current": HARBOUR / "tide.nc"}

# Between them, every setting has an effect. The first two are programs that other tests compile too.
CONTEXTS = {
    "open water": ("encircle-6v2", {}),
    "guard": ("guard-6v2", {}),
    "feints, unseen, with no centre": (
        "guard-6v2",
        {
            "boats": {"hull": ["otter", "patrol"], "lost": 1, "stations": [[0, 50], [0, -50]]},
            "targets": {"behaviour": "feint", "sectors_deg": [[350, 70]]},
            "obstacles": {"moving": 2},
            "sensors": {"range_m": 200, "dropout": 0.2},
            "links": {"centre": False, "range_m": 300, "loss": 0.2},
        },
    ),
    "escapes from a crowd": (
        "guard-6v2",
        {
            "boats": {"count": 26, "start": "scatter", "hull": HULLS["otter"]},
            "targets": {"behaviour": "escape-random", "each": [{"speed_m_s": 1}]},
            "control": {"assignment": "threat", "compensator": "dqn", "slow_down": True},
        },
    ),
    "learned evaders, to be reached": (
        "encircle-6v2",
        {
            "boats": {"count": 2, "start": "fixed", "positions_m": [[0, 0], [9, 0]], "hull": HULLS["rib"]},
            "targets": {"count": 1, "behaviour": "learned", "start": "fixed", "positions_m": [[0, 90]]},
            "goal": {"kind": "reach"},
        },
    ),
    "a cordon": ("cordon-6v2", {}),
    "an outside autopilot": ("cordon-3v1", {"autopilot": {"delay_s": 0.5}}),
    "targets with twin propellers": ("cordon-6v2", {"targets": {"hull": HULLS["otter"]}}),
    "targets by four figures": ("cordon-6v2", {"targets": {"hull": HULLS["rib"], "behaviour": "surge"}}),
    "a standing watch": (
        "cordon-6v2",
        {
            "targets": {"craft": {"length_m": 5, "mass_kg": 110, "speed_m_s": 2, "turn_rate_deg_s": 20}},
            "sensors": {"radars": {"position": [0, 0], "range_m": 900}},
            "energy": {"battery_kwh": 4, "charge_kw": 1},
            "escort": {"comply": 0.5},
            "waves": {"height_m": 0.3},
        },
    ),
    "a recorded vessel": (
        "ring-3v1",
        {
            "asset": False,
            "time_limit_s": 60,
            "targets": {"behaviour": "track", "vessels": ["FERRY"]},
            "place": PLACE | {"traffic": HARBOUR / "ais.csv"},
        },
    ),
}
PLAYED = list(CONTEXTS) if EXAMPLES > 40 else list(CONTEXTS)[:2]
# These take seconds to read at each value, or a file that the examples lack. The tests of places try them.
CHARTED = {f"place.{name}" for name in ("chart", "no_go", "zone", "offing_m", "wind", "wind_start", "wind_scale")}
CHARTED |= {"place.chart_untagged", "place.tide_m", "place.waves", "place.waves_start"}

NUMBERS = [0, 1, 2, 3, 7, 17, 1e-9, 0.01, 0.3, 2.5, 40.0, 100, 900.0, 1e5, -20, 50]
NONSENSE = [1e30, float("nan"), "", "x", True, {}, [], [[]], [1, 2, 3]]
OTHERS = [[0, 9], [-1e5, 1e5], [[0, 0]], [[0, 90]], [[0, 0], [9, 0]], NOON, *HULLS]


def parts(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from parts(argument)


def values_by_key(model, prefix=""):
    """For every setting: its names, its limits and some values that any setting might be given."""
    for name, field in model.model_fields.items():
        inside = [part for annotation in (field.annotation, *field.metadata) for part in parts(annotation)]
        names = [word for part in inside if get_origin(part) is Literal for word in get_args(part)]
        limits = [getattr(part, end) for part in inside for end in ("ge", "le") if hasattr(part, end)]
        yield prefix + name, [*names, False] if names or bool in inside else [*limits, *NUMBERS, *OTHERS, False]
        for table in (part for part in inside if isinstance(part, type) and issubclass(part, BaseModel)):
            yield from values_by_key(table, f"{prefix}{name}.")


def conditional_defaults(model, prefix=""):
    for name, field in model.model_fields.items():
        if any(isinstance(mark, Only) for mark in field.metadata):
            yield prefix + name, field.get_default(call_default_factory=True)
        for table in (
            part for part in parts(field.annotation) if isinstance(part, type) and issubclass(part, BaseModel)
        ):
            yield from conditional_defaults(table, f"{prefix}{name}.")


CONDITIONAL = dict(conditional_defaults(Scenario))
VALUES = {key: values for key, values in values_by_key(Scenario) if key not in CHARTED}
NAMES = {name for key in VALUES for name in (key, key.rpartition(".")[2]) if "." in name or "_" in name}


def overrides(context, changes):
    own = {key.removeprefix("targets.each."): value for key, value in changes.items() if "targets.each." in key}
    others = {key: value for key, value in changes.items() if "targets.each." not in key}
    return flattened(CONTEXTS[context][1]) | others | ({"targets.each": [own]} if own else {})


def assembled(context, changes):
    """None if refused, which must be by the name of a setting or of a file."""
    try:
        stages = assemble(load(CONTEXTS[context][0], overrides(context, changes)).settings, "slots")
    except seacordon.InputError as error:
        named = any(name in str(error) for name in (*NAMES, str(HARBOUR), str(Path.cwd())))
        assert named or str(error).startswith(tuple(Scenario.model_fields)), error
        return None
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(stages))
    return stages


def structure(stages):
    leaves, tree = jax.tree.flatten(stages)
    return tree, [np.shape(leaf) for leaf in leaves]


def changes_among(keys, least, most):
    pairs = st.sampled_from(keys).flatmap(lambda key: st.tuples(st.just(key), st.sampled_from(VALUES[key])))
    return st.lists(pairs, min_size=least, max_size=most).map(dict)


@pytest.mark.slow
def test_every_setting_refuses_nonsense_and_accepts_something():
    files = {"targets.policy", "targets.vessels", "place.current", "place.traffic", "place.traffic_columns"}
    tables, never = {key.rpartition(".")[0] for key in VALUES}, []
    for key, values in VALUES.items():
        tried = [] if key in tables | files else [*values, True]
        if key in CONDITIONAL:  # its default is accepted even where it has no effect
            tried = [value for value in tried if CONDITIONAL[key] not in (value, (value, value))]
        homes = (name for name in CONTEXTS if any(assembled(name, {key: value}) for value in tried))
        if (home := next(homes, None)) is None:
            never.append(key)
        for value in NONSENSE:
            assembled(home or "a recorded vessel", {key: value})
    unused = {f"{side}.hull.drive.max_moment_n_m" for side in ("boats", "targets")}  # the Otter has twin propellers
    assert set(never) - tables - files == unused, "no value was accepted: add one of CONTEXTS in which it has an effect"


@settings(max_examples=15 * EXAMPLES)
@given(st.sampled_from(list(CONTEXTS)), changes_among(list(VALUES), 1, 3))
def test_settings_together_are_refused_by_name_or_build(context, changes):
    assembled(context, changes)


@pytest.mark.parametrize("context", [name for name in CONTEXTS if name not in PLAYED])
@pytest.mark.slow
def test_a_step_of_each_structure_keeps_its_shapes(context):
    runpy.run_path(str(ROOT / "scripts" / "pairs.py"))["trace_step"](*assembled(context, {}))


@pytest.mark.parametrize("context", PLAYED)
@pytest.mark.slow
def test_what_is_not_refused_plays_to_a_finite_end_from_a_clear_start(context):
    usual = structure(assembled(context, {}))

    def shares_the_program(changes):
        return (stages := assembled(context, changes)) is not None and structure(stages) == usual

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(changes_among([key for key in VALUES if key != "time_limit_s" and ".hull." not in key], 25, 25))
    def play(proposed):
        changes = {"time_limit_s": 60 if "place" in CONTEXTS[context][1] else 20}
        for key, value in proposed.items():
            changes |= {key: value} if shares_the_program(changes | {key: value}) else {}
        log = seacordon.run(CONTEXTS[context][0], "slots", overrides=overrides(context, changes)).log
        assert all(np.isfinite(log[name]).all() for name in ("boat_state", "boat_input", "target_position"))
        assert "nan" not in str(log["verdict"])
        scenario = json.loads(str(log["scenario"]))
        boats, targets = log["boat_state"][0, 0, :, :2], log["target_position"][0, 0]
        apart = np.linalg.norm(boats[:, None] - boats, axis=-1) + 1e9 * np.eye(len(boats))
        assert apart.min() > scenario["boats"]["contact_m"]
        assert np.linalg.norm(boats[:, None] - targets, axis=-1).min() > 0.99 * scenario["goal"]["max_range_m"]
        for x, y, radius in log["obstacles"][0]:
            assert np.linalg.norm(boats - (x, y), axis=-1).min() > radius

    play()
