"""Reading ArduPilot's .BIN and .tlog."""

import numpy as np
import pytest

pytest.importorskip("pymavlink")
pytest.importorskip("pyproj")

from ardupilot_logs import BLUEBOAT, bin_log, bin_message, northwards, tlog, wired

from seacordon.errors import InputError
from seacordon.formats.sea_trial import read_sea_trials

WHOLE = {"BIN": bin_log(northwards()), "tlog": tlog(northwards())}


@pytest.fixture
def read(tmp_path):
    def runs(data, name="log", **options):
        (tmp_path / name).write_bytes(data)
        return read_sea_trials([tmp_path / name], **options)

    return runs


@pytest.mark.parametrize(
    "data",
    [
        *WHOLE.values(),
        bin_log(northwards(), without=["POS"]),
        tlog(northwards(), mavlink1=True),
        tlog(northwards(first_s=4290)),  # the pulses' clock wraps at 4,295 s
        bin_log(northwards((0, 2000, 0, 1250)), wired(2, 73, 0, 1000, 1500, 2000) | wired(4, 74, 1, 1000, 1500, 1900)),
    ],
    ids=["BIN", "tlog", "GPS alone", "MAVLink 1", "late", "other wiring"],
)
def test_the_parameters_turn_pulses_into_port_and_starboard_throttles(data, read):
    (trial,) = read(data)
    assert trial.time == pytest.approx(np.arange(20) / 2)
    assert trial.pose == pytest.approx(np.array([[0, n / 2, np.pi / 2] for n in range(20)]), abs=0.01)
    assert trial.commands == pytest.approx(np.tile([1.0, 0.5], (20, 1)))


@pytest.mark.parametrize("kind", WHOLE)
def test_a_log_that_is_cut_short_or_damaged_gives_what_is_left_quietly(kind, read, capfd):
    data = WHOLE[kind]
    (trial,) = read(data[:-400] + b"\xa3\x95\xfd\x00" * 9 + data[-390:-7])
    assert 17 <= len(trial.time) < 20
    assert trial.pose[:, 1] == pytest.approx(trial.time, abs=0.01)
    assert capfd.readouterr() == ("", "")


def test_an_output_without_pulses_is_stopped(read):
    assert not read(bin_log(northwards((0, 0, 0, 0))))[0].commands.any()


def test_what_came_before_a_change_of_wiring_is_left_out(read):
    (trial,) = read(WHOLE["BIN"] + bin_message("PARM", 55_000_000, b"SERVO3_REVERSED", 0))
    assert trial.commands.tolist() == [[-1.0, 0.5]] * 10


def test_a_restart_begins_another_run(read):
    runs = read(tlog(northwards() + northwards(count=12, first_s=5)))
    assert [len(run.time) for run in runs] == [20, 12]


def test_one_boat_of_several_is_chosen_by_its_system_number(read):
    data = WHOLE["tlog"] + tlog(northwards(count=8), vehicle=7)
    with pytest.raises(InputError, match=r"the boats 1, 7\. Choose one with --boat"):
        read(data)
    assert len(read(data, boat="7")[0].time) == 8


def test_without_parameters_the_two_outputs_that_move_are_the_motors(read):
    rows = northwards((1500, 1200, 1500, 0), count=2) + northwards((1700, 1200, 1800, 0), first_s=51)
    (trial,) = read(tlog(rows, {}))
    assert trial.commands[-1].tolist() == [200, 300]
    assert "Outputs 1 and 3" in trial.notes[0]


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.BIN", bin_log(northwards(), wired(1, 26) | wired(3, 70)), r"throttle \(output 3\) and steering"),
        ("a.BIN", bin_log(northwards(), without=["RCOU"]), "no RCOU messages"),
        ("a.BIN", bin_log([(*row[:1], 0, 0, *row[3:]) for row in northwards()], BLUEBOAT), "have a position"),
        ("a.BIN", WHOLE["BIN"][:300], "cut short"),
        ("a.tlog", tlog(northwards(), {}), "not two: none"),
        ("a.tlog", b"", "found no run"),
    ],
    ids=["rudder", "no pulses", "no fix", "only a head", "no motors", "empty"],
)
def test_an_unusable_log_is_refused_with_the_reason(name, data, reason, read):
    with pytest.raises(InputError, match=f"{name}: .*{reason}"):
        read(data, name)
