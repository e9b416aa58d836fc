"""Reading, checking and printing scenarios."""

import jax
import numpy as np
import pytest

from seacordon import InputError
from seacordon.assembly.build import build
from seacordon.scenario.load import as_toml, builtin_names, load


@pytest.mark.parametrize("name", builtin_names())
def test_a_printed_builtin_reads_back_the_same(name, tmp_path):
    (path := tmp_path / "copy.toml").write_text(as_toml(load(name).settings))
    assert as_toml(load(path).settings) == path.read_text()


def test_extends_then_overrides(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "encircle-6v2"\n[boats]\ncount = 9\nbox_m = 80\n')
    (tmp_path / "mine.toml").write_text('\ufeffextends = "base.toml"\r\n[Boats]\r\nCount = 8\r\n')
    settings = load(tmp_path / "mine.toml", ["targets.behaviour=Straight", "targets.speed_m_s=[1, 2]"]).settings
    assert (settings.boats.count, settings.boats.box_m, settings.time_limit_s) == (8, 80, 200)
    assert (settings.targets.behaviour, settings.targets.speed_m_s) == ("straight", (1, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("boats.cuont=6", "Did you mean 'boats.count'"),
        ("boat.count=6", "Did you mean 'boats'"),
        ("targets.behaviour=potental", "Did you mean 'potential'"),
        ("boats.hull=skif", "Did you mean 'skiff'"),
        ("boats.count=2", "too few boats"),
        ("boats.lost=4", "too few boats"),
        ("boats.count=6.5", "boats.count = 6.5"),
        ("boats.count=true", "boats.count = true"),
        ("boats.count=1001", "less than or equal to 1000"),
        ("boats.count=200", "enlarge boats.box_m"),
        ("boats=3", "should be a table"),
        ("targets.speed_m_s=-1", "targets.speed_m_s"),
        ("targets.speed_m_s=nan", "finite"),
        ("targets.speed_m_s=[2, 1]", "lowest, highest"),
        ("goal.min_range_m=20", "must be below goal.max_range_m"),
        ("goal.hold_s=200", "must be below time_limit_s"),
        ("time_limit_s=0.1", "time_limit_s"),
        ("boats.range_m=[40, 50]", "no effect: it applies only when boats.start is annulus"),
        ("obstacles.radius_m=5", "no effect"),
        ("train.env.reward=operator:neg", "applies only to training"),
        ("targets.speed-m-s=1", "'targets.speed-m-s'. Did you mean 'targets.speed_m_s'"),
        ("place.chart=~nobody-here/x", "cannot be the name of a file"),
        ("place.start=0001-01-01T00:00:00+09:00", "1900 to 2200"),
        ("format=2", "reads scenario format 1"),
        ("boats.count", "KEY=VALUE"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        load("encircle-6v2", [change])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no settings"),
        (b"[boats\n", "not valid TOML.*line 1"),
        (b'extends = "bad.toml"', "extends itself"),
        (b'extends = "gaurd-6v2"', "Did you mean 'guard-6v2'"),
        (b'extends = "missing.toml"', "cannot read"),
        ("step_s = 1".encode("utf-16"), "UTF-8"),
        ("step_s =\N{NO-BREAK SPACE}1".encode(), r"line 1.*step_s =.xa01"),
        (b"step_s = " + b"9" * 5000, "not valid TOML"),
        (b"a." * 400_000 + b"a = 1", "over 50 parts"),
        (b"boats.count = 0", r"bad\.toml: boats\.count = 0"),
        (b"#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "bad.toml")


def test_a_later_layer_may_set_aside_what_an_earlier_one_used(tmp_path):
    (path := tmp_path / "base.toml").write_text('extends = "guard-6v2"\nboats.range_m = [40, 90]')
    assert load(path, ["boats.start=box"]).settings.boats.start == "box"
    path.write_text('extends = "encircle-6v2"\nboats.range_m = [40, 90]')
    assert load(path, ["boats.start=annulus"]).settings.boats.range_m == (40, 90)
    with pytest.raises(InputError, match=r"base\.toml: boats\.range_m would have no effect"):
        load(path, ["boats.count=7"])


def test_a_setting_that_every_target_overrides_is_refused():
    with pytest.raises(InputError, match=r"targets\.each"):
        load("guard-waves", ["targets.speed_m_s=3"])


def numbers_in(settings, prefix=""):
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from numbers_in(value, f"{prefix}{key}.")
        elif isinstance(value, float) or (isinstance(value, list) and value and isinstance(value[0], float)):
            yield prefix + key, value


@pytest.mark.parametrize("name", ["encircle-6v2", "guard-6v2"])
def test_every_number_takes_effect_or_is_refused(name):
    def leaves(overrides=None):
        return jax.tree.leaves(build(load(name, overrides).settings))

    usual, changed = leaves(), 0
    for key, value in numbers_in(load(name).settings.resolved()):
        try:
            new = leaves({key: (np.array(value) * 1.02 + 0.01).tolist()})
        except InputError:
            continue
        changed += 1
        assert len(new) != len(usual) or any(not np.array_equal(a, b) for a, b in zip(new, usual, strict=True)), key
    assert changed > 15
