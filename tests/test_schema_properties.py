"""Any settings at all are either refused by name, or build a task of finite numbers."""

import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import seacordon
from seacordon.scenario.load import builtin_names, flattened, load
from seacordon.scenario.task import build

EVERYTHING = load("guard-6v2", {"disturbance": True}).settings.model_dump(mode="json")
KEYS = sorted({*flattened(EVERYTHING), *EVERYTHING} - {"place", "targets.policy"})
WORDS = [
    "otter",
    "rib",
    "box",
    "near",
    "scatter",
    "fixed",
    "line",
    "gap",
    "dash",
    "escape-random",
    "reach",
    "threat",
    "",
]
NUMBERS = st.sampled_from([-1, 0, 1, 2, 3, 7, 17, 1e-9, 0.3, 2.5, 40.0, 900.0, 1e5, 1e30, float("nan")])
VALUES = st.one_of(
    NUMBERS, NUMBERS, st.lists(NUMBERS, max_size=3), st.sampled_from([*WORDS, True, False, {}, [[0, 9]]])
)


@settings(max_examples=1500)
@given(st.sampled_from(builtin_names()), st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_settings_are_refused_with_a_key_or_build(name, changes):
    try:
        task = build(load(name, changes).settings)
    except seacordon.InputError as error:
        assert any(key.split(".")[-1] in str(error) for key in KEYS)
    else:
        assert not any(np.isnan(leaf).any() for leaf in jax.tree.leaves(task))


# These change no array's shape, so that every example shares one compiled program.
TUNABLE = [
    "step_s",
    "boats.contact_m",
    "boats.box_m",
    "boats.spacing_m",
    "boats.heading_deg",
    "boats.lost",
    "targets.speed_m_s",
    "targets.arrival_s",
    "targets.length_m",
    "targets.push_m_s",
    "targets.alert_m",
    "targets.idle_m_s",
    "goal.min_range_m",
    "goal.max_range_m",
    "goal.gap_tolerance_deg",
    "goal.hold_s",
    "disturbance.strength",
    "disturbance.alpha_per_s",
]


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(TUNABLE), NUMBERS, min_size=1, max_size=3))
def test_what_is_not_refused_plays_to_a_finite_end_from_a_clear_start(changes):
    try:
        episode = seacordon.run("encircle-6v2", "slots", overrides=changes | {"time_limit_s": 10})
    except seacordon.InputError:
        return
    assert all(np.isfinite(episode.log[name]).all() for name in ("boat_state", "boat_input", "target_position"))
    starts = episode.log["boat_state"][0, 0, :, :2]
    assert (np.linalg.norm(starts[:, None] - starts, axis=-1) + 1e9 * np.eye(6)).min() > changes.get(
        "boats.contact_m", 2
    )
