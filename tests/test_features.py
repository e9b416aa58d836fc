"""The tables that say what each feature means."""

import equinox as eqx
import golden
import jax
import numpy as np
import pytest

from seacordon.registry import FEATURES


def check_table(table, size):
    assert [index for entry in table for index in entry.indices] == list(range(size))
    assert len({entry.name for entry in table}) == len(table)
    for entry in table:
        assert entry.indices and entry.name.isidentifier()
        assert len(entry.meaning.splitlines()) == 1


@pytest.mark.parametrize("name", golden.BOATS_SETS)
def test_a_table_names_each_feature_once_whatever_the_picture(name):
    first, *others = (golden.pictures(scenario)[0] for scenario in golden.SCENARIOS)
    table = FEATURES[name].describe(eqx.filter_eval_shape(lambda: first))
    check_table(table, FEATURES[name].size)
    assert jax.eval_shape(lambda: FEATURES[name](first)).shape[-1] == FEATURES[name].size
    assert all(FEATURES[name].describe(picture) == table for picture in others)


@pytest.mark.parametrize("name", golden.TARGETS_SETS)
def test_an_evaders_table_names_each_feature_once(name):
    for each in golden.evaders_worlds("learned"):
        check_table(FEATURES[name].describe(golden.evaders_picture(*each)), FEATURES[name].size)


def test_a_map_is_one_row():
    table = FEATURES["maps-2"].describe(golden.pictures("guard-6v2")[0])
    assert [len(entry.indices) for entry in table] == [25, 25, 25, 25, 1, 1, 1]


@pytest.mark.parametrize(("name", "frame"), [("body-1", "body"), ("sight-1", "sight")])
def test_a_row_gives_the_place_the_scale_and_the_frame_of_its_values(name, frame):
    picture = golden.pictures("guard-6v2")[0]
    (entry,) = (entry for entry in FEATURES[name].describe(picture) if entry.name == "current")
    assert entry.meaning == f"Current [V/2]; {frame} frame"

    axis = picture.own.heading if frame == "body" else (picture.target.position - picture.own.position).unit()
    expected = (picture.current.in_frame(axis) / (picture.setup.hull.cruise_speed / 2)).stacked()
    found = np.asarray(FEATURES[name](picture))[..., entry.indices]
    np.testing.assert_allclose(found[picture.target.known], expected[picture.target.known], atol=1e-4)
