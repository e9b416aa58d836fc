"""Fitting a hull to a log, and reading such logs."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import seacordon
from seacordon.cli.app import main
from seacordon.errors import InputError
from seacordon.formats.sea_trial import read_sea_trials
from seacordon.scenario.load import load
from seacordon.sysid.page import hull_fit_page

pytest.importorskip("pandas")

DATA = Path(__file__).parents[2] / "shared" / "data"
needs_samples = pytest.mark.skipif(not DATA.is_dir(), reason="the sample files are not beside this checkout")


@pytest.fixture(scope="module")
def trials():
    return runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "fit_hull.py"))


@pytest.mark.slow
def test_ten_noisy_minutes_give_a_hull_that_predicts_unseen_manoeuvres(trials, tmp_path):
    trials["write_log"](tmp_path / "log.csv", 7, 0.5, 1.0, shafts=True)
    # As real logs do, it has a stray fix, and goes on after the boat is tied up.
    rows = [line.split(",") for line in (tmp_path / "log.csv").read_text().splitlines()]
    rows[1][1] = rows[700][1] = "9999999"
    rows += [[str(600 + n), *rows[-1][1:4], "0", "0"] for n in range(900)]
    (tmp_path / "log.csv").write_text("\n".join(map(",".join, rows)))
    fit = seacordon.fit_hull(tmp_path / "log.csv", mass_kg=85.5 / 1.05, length_m=2)
    (tmp_path / "hull.toml").write_text(fit.toml())
    hull = load("guard-6v2", {"boats.hull": tmp_path / "hull.toml"}).settings.boats.hull
    assert trials["error_on_unseen"](hull, shafts=True) < 0.02
    assert fit.error() < 0.05
    assert hull.top_speed() == pytest.approx(3.0864, rel=0.03)
    assert fit.current == pytest.approx((0.2, -0.1), abs=0.02)
    assert "damping.surge" not in fit.undetermined()
    assert f"{fit.error():.1%} of the distance sailed" in hull_fit_page(fit, "log.csv")


@pytest.mark.slow
def test_a_straight_run_does_not_determine_turning(trials, tmp_path):
    random = np.random.default_rng(0)
    shafts = np.repeat(random.uniform(20, 100, 75), 40)[:, None] * np.ones(2)
    track = trials["from_rest"](trials["forces"](shafts.astype(np.float32)))
    pose = np.column_stack([track.position.x, track.position.y, track.heading.angle()])
    rows = np.column_stack([np.arange(3000) * 0.2, pose + random.normal(0, [0.3, 0.3, 0.02], (3000, 3)), shafts])
    np.savetxt(tmp_path / "log.csv", rows, "%.3f", ",", header="time,x,y,heading_rad,port,starboard", comments="")
    unknown = set(seacordon.fit_hull(tmp_path / "log.csv", mass_kg=80).undetermined())
    assert {"mass.yaw_kg_m2", "damping.yaw", "quadratic.yaw", "damping.sway", "drive.twin_arm_m"} <= unknown
    assert not {"damping.surge", "drive.max_thrust_n"} & unknown


CLEAN = "time_s,x_m,y_m,heading_deg,thrust_n,moment_n_m\n0,0,0,90,1500,0\n0.5,1.5,0,90,1500,-2.5\n1,3,0,90,900,0\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Trial 3\n\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1,5", "1,500").upper() + ";;;;;\n",
        "time;x;y;heading;thrust;moment\n0;1.200;0;90;1.500;0\n0,5;1.201,5;0;90;1.500;-2,5\n1;1.203;0;90;900;0\n",
        "time\tx\ty\theading\tthrust\tmoment\n0\t1.200\t0\t90\t1500\t0\n0,5\t1.201,5\t0\t90\t1500\t-2,5\n"
        "1\t1.203\t0\t90\t900\t0\n",
        "time;x;y;heading;thrust;moment\n0;1,200.0;0;90.000;1,500.0;0\n0.5;1,201.5;0;90.000;1,500;\N{MINUS SIGN}2.5\n"
        "1;1,203.0;0;90.000;900;0\n",
        "date;time;lon;lat;heading;thrust;moment\n14.03.2024;10:00:00;10;0;90;1 500;0\n"
        "14.03.2024;10:00:00,5;10,000013475;0;90;1'500;-2,5\n14.03.2024;10:00:01;10,00002695;0;90;900;0\n",
        "time;x;y;heading;thrust;moment\n1710417600;0;0;90;1500;0\n1710417600,5;1,5;0;90;1500;-2,5\n"
        "1710417601;3;0;90;900;0\n",
        "Number,time,x,y,heading,thrust,moment\n1,45457.25,0,0,90,1500,0\n2,45457.250005787,1.5,0,90,1500,-2.5\n"
        "3,45457.250011574,3,0,90,900,0\n",
        "t (ms),East,North,Yaw (rad),Thrust [kN],Moment\n1000,13,7,0,0.9,0\n0,10,7,0,1.5,0\n500,11.5,7,0,1.5,-2.5\n",
        "time,x,y,hdg,thrust,moment\n23:59:59.5,0,0,90,1500,0\n00:00:00,1.5,0,90,,-2.5\n00:00:00.5,3,0,90,900,0\n",
        "time_s,kind,number,x_m,y_m,heading_rad,thrust_n,moment_n_m\n0,boat,1,0,0,0,1500,0\n0,target,1,9,9,,,\n"
        "0.5,boat,1,1.5,0,0,1500,-2.5\n1,boat,1,3,0,0,900,0\n",
        "timestamp,lon,lat,heading,thrust,moment\n2024-05-01T10:00:00Z,10,0,90,1500,0\n"
        "2024-05-01T10:00:00.5Z,10.000013475,0,90,1500,-2.5\n2024-05-01T10:00:01Z,10.00002695,0,90,900,0\n",
    ],
)
def test_a_log_reads_alike_however_it_is_saved(text, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    (trial,) = read_sea_trials([tmp_path / "log.csv"])
    assert trial.time == pytest.approx([0, 0.5, 1], abs=1e-6)
    assert trial.pose == pytest.approx(np.array([[0, 0, 0], [1.5, 0, 0], [3, 0, 0]]), abs=1e-3)
    assert trial.commands.tolist() == [[1500, 0], [1500, -2.5], [900, 0]]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CLEAN, "A fit needs 30 s"),
        (CLEAN.replace("moment_n_m", "rudder"), "no column for moment"),
        (CLEAN.replace("thrust_n", "thrust (%)"), "is not one of n, kn"),
        (CLEAN.replace("0.5,", "0,"), "time of another row"),
        (CLEAN.replace(",90,", ",225,"), "does not go where"),
        (CLEAN.replace("1500", '"1,500"'), "'1,500' could mark thousands or decimals"),
        (CLEAN.replace("1500", "1.500").replace("900", '"900,5"'), "'1.500' could mark thousands or decimals"),
        ("boat,time,x,y,heading,port,starboard\na,0,0,0,0,1,1\nb,0,0,0,0,1,1\n", "Choose one with --boat"),
    ],
)
def test_an_unusable_log_is_refused_with_the_reason(text, reason, tmp_path):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=reason):
        seacordon.fit_hull(tmp_path / "log.csv")


def test_pulse_widths_and_microseconds_since_boot_read_as_the_plain_log(tmp_path):
    def read(title, scale, start, pulse):
        rows = [f"{start + scale * n},0,{n},0,{pulse(n / 10)},{pulse(-n / 20)}" for n in range(9)]
        (tmp_path / "log.csv").write_text("\n".join([f"{title},x_m,y_m,heading_deg,left,right", *rows]))
        return read_sea_trials([tmp_path / "log.csv"])[0]

    plain, raw = read("time_s", 1, 0, float), read("time_us", 10**6, 9 * 10**8, lambda share: 1500 + 400 * share)
    np.testing.assert_allclose(raw.time, plain.time, atol=1e-6)
    np.testing.assert_allclose(raw.commands / 400, plain.commands, atol=1e-9)


@pytest.mark.parametrize(("step", "unit"), [(100, "milliseconds"), (1e5, "microseconds"), (1e8, "nanoseconds")])
def test_time_since_boot_needs_no_unit(step, unit, tmp_path):
    rows = [f"{(9000 + n) * step:.0f},0,{n / 5},0,1,1" for n in range(50)]
    (tmp_path / "log.csv").write_text("\n".join(["timestamp,x,y,heading,left,right", *rows]))
    (trial,) = read_sea_trials([tmp_path / "log.csv"])
    assert trial.time == pytest.approx(np.arange(50) / 10)
    assert unit in " ".join(trial.notes)


def test_rows_that_are_seconds_apart_are_not_taken_for_milliseconds(tmp_path):
    rows = [f"{10 * n},0,{20 * n},0,1,1" for n in range(50)]
    (tmp_path / "log.csv").write_text("\n".join(["time,x,y,heading,left,right", *rows]))
    with pytest.raises(InputError, match="a row every 10 s"):
        seacordon.fit_hull(tmp_path / "log.csv")


def write_run(path, seed, current=(0.0, 0.0), logged=lambda port, starboard: (port, starboard)):
    """45 s of a linear hull that makes 2.5 m/s, with rests at both ends. Its pulses stop at 1,480 µs."""
    random = np.random.default_rng(seed)
    held = np.vstack([[0, 0], [1, 1], random.uniform(-0.4, 1, (6, 2)), [0, 0]]).round(2)
    throttles = np.repeat(held, 10, axis=0)
    place, heading, speed, slip, turn, poses = 0j, random.uniform(0, 6), 0.0, 0.0, 0.0, []
    for port, starboard in throttles * np.abs(throttles):
        poses.append([place.real, place.imag, heading])
        for _ in range(50):
            speed += 0.01 * ((1.25 * (port + starboard) - speed) / 1.5 + slip * turn)
            slip -= 0.01 * (speed * turn + 2 * slip)
            turn += 0.01 * (0.4 * (starboard - port) - turn) / 0.6
            heading += 0.01 * turn
            place += 0.01 * (complex(speed, slip) * np.exp(1j * heading) + complex(*current))
    poses += random.normal(0, [0.05, 0.05, 0.01], (90, 3))
    rows = np.column_stack([7e5 + 500 * np.arange(90), poses, 1480 + 400 * np.column_stack(logged(*throttles.T))])
    np.savetxt(path, rows, "%.3f", ",", header="uptime,x,y,yaw,pwm_left,pwm_right", comments="")
    return path


@pytest.mark.slow
def test_short_runs_are_pooled_whatever_their_wiring_and_each_has_its_own_current(tmp_path):
    currents = [(0.15, 0.0), (-0.1, 0.1), (0.0, -0.15), (0.0, 0.0)]
    logs = [write_run(tmp_path / f"{n}.csv", n, c, lambda port, stbd: (-stbd, port)) for n, c in enumerate(currents)]
    fit = seacordon.fit_hull(logs, length_m=1.5, mass_kg=25)
    assert fit.hull.top_speed() == pytest.approx(2.5, rel=0.02)
    assert fit.model == "linear"
    assert np.array([run.current for run in fit.runs]) == pytest.approx(np.array(currents), abs=0.04)
    assert fit.miss() < 0.25 * fit.reckoning_miss()
    for inferred in ("milliseconds", "stop at 1480 µs", "logged as port drives the boat astern", "are swapped"):
        assert inferred in " ".join(fit.notes)


@pytest.mark.slow
def test_a_fit_that_is_no_better_than_dead_reckoning_writes_no_hull(tmp_path, capsys, monkeypatch):
    # The throttles swing widely, and the boat sails on at one speed, as if it were towed.
    throttles = np.repeat(np.random.default_rng(0).uniform(0.3, 1, (18, 2)), 10, axis=0)
    rows = [f"{n / 2},0,{n},0,{port:.2f},{starboard:.2f}" for n, (port, starboard) in enumerate(throttles)]
    (tmp_path / "log.csv").write_text("\n".join(["time,x,y,heading,left,right", *rows]))
    monkeypatch.setattr("sys.argv", ["seacordon", "fit-hull", f"{tmp_path}/log.csv", "--out", f"{tmp_path}/out"])
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 2
    assert "no better than dead reckoning" in capsys.readouterr().err
    assert not (tmp_path / "out" / "hull.toml").exists()


@pytest.mark.slow
def test_commands_that_are_not_this_runs_give_no_hull(tmp_path):
    def of_another_time(port, starboard):
        return port[::-1], starboard[::-1]

    with pytest.raises(InputError, match=r"there is no hull|does not follow"):
        seacordon.fit_hull([write_run(tmp_path / f"{n}.csv", n, logged=of_another_time) for n in range(4)])


def test_a_throttle_and_a_rudder_are_not_taken_for_twin_screws(tmp_path):
    def mixed(port, starboard):
        return (port + starboard) / 2, (starboard - port) / 2

    with pytest.raises(InputError, match="like a throttle and a rudder"):
        seacordon.fit_hull([write_run(tmp_path / f"{n}.csv", n, logged=mixed) for n in range(3)])


def test_runs_that_cannot_be_pooled_are_refused(tmp_path):
    log = write_run(tmp_path / "pulses.csv", 0)
    (tmp_path / "forces.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="hold the same run"):
        seacordon.fit_hull([log, log])
    with pytest.raises(InputError, match="share no scale"):
        seacordon.fit_hull([log, tmp_path / "forces.csv"])


@needs_samples
@pytest.mark.slow
def test_real_blueboat_runs_give_a_hull_that_halves_the_miss_of_dead_reckoning():
    fit = seacordon.fit_hull(sorted((DATA / "blueboat").glob("*.csv")), length_m=1.2, mass_kg=20)
    assert len(fit.runs) == 8
    assert fit.held_out.whole_runs
    assert fit.miss() < 0.5 * fit.reckoning_miss()
    assert fit.hull.top_speed() == pytest.approx(3.05, rel=0.05)


@needs_samples
@pytest.mark.slow
def test_ardurovers_own_log_gives_its_top_speed():
    pytest.importorskip("pymavlink")
    assert seacordon.fit_hull(DATA / "ardurover_trial.BIN").hull.top_speed() == pytest.approx(3.2, rel=0.02)
