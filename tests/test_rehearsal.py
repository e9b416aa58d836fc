"""Whole trials against the stand-in, in lock step, with all that the shore sends overheard."""

import json
import os

import numpy as np
import pytest

import seacordon
from seacordon import InputError
from seacordon.trials import mavlink
from seacordon.trials.conduct import Conduct
from seacordon.trials.engine import Engine
from seacordon.trials.rehearsal.staging import Rehearsal
from seacordon.trials.wires import Wire

pytestmark = pytest.mark.slow
SHORT = {"time_limit_s": 40}


@pytest.fixture
def rehearse(tmp_path, monkeypatch):
    """`rehearse.sent[boat]` has each message with its time, counted from the start."""
    write, begin, clocks, parser = Wire.write, Rehearsal.begin, [], mavlink.Codec(0, 0)

    def overheard(wire, data, peer):
        boats, began = clocks[0] if clocks else (None, None)
        for message in parser.messages(data, whole=True):
            run.kinds.add((message.get_type(), getattr(message, "command", None)))
            if boats and message.get_type() == "SET_POSITION_TARGET_LOCAL_NED":
                run.sent[boats.addresses.index(wire.address)].append((boats.now() - began, message))
        write(wire, data, peer)

    def run(controller="learned", **options):
        run.sent, run.kinds = [[], [], []], set()
        staged = {"rehearse": True, "speedup": 1000, "out": tmp_path / "out", "say": lambda _: None}
        return seacordon.live("cordon-3v1", controller, **staged | options)

    monkeypatch.setattr(Wire, "write", overheard)
    monkeypatch.setattr(Rehearsal, "begin", lambda boats: (clocks.append((boats, boats.now())), begin(boats)))
    return run


def is_stop(message):
    return (message.type_mask, message.coordinate_frame, message.vx, message.vy, message.yaw_rate) == (
        0x05E7,
        8,
        0,
        0,
        0,
    )


def test_a_cordon_is_made_with_long_delays_lost_packets_and_signing_as_predicted(rehearse, tmp_path):
    (tmp_path / "key").write_text("a long passphrase\n")
    trial = rehearse(seed=3, key=tmp_path / "key", overrides={"autopilot.delay_s": 0.8, "links.loss": 0.3})
    assert trial.success
    assert trial["predicted"]["success"]["value"] >= 0.95
    assert trial["time_s"] == pytest.approx(trial["predicted"]["twin"]["time_s"], rel=0.2)
    assert [boat["delay_s"] for boat in trial["boats"]] == pytest.approx([0.8] * 3, abs=0.1)

    asks = {"HEARTBEAT", "TIMESYNC", "PARAM_REQUEST_READ", "SET_POSITION_TARGET_LOCAL_NED"}
    assert rehearse.kinds == {
        ("COMMAND_LONG", 511),
        *((kind, None) for kind in asks),
    }  # so nothing arms, or sets a mode
    for sent in rehearse.sent:
        assert all(is_stop(one) or (one.type_mask, one.coordinate_frame, one.vy) == (0x09E7, 1, 0) for _, one in sent)
        assert all(is_stop(message) for _, message in sent[-10:])

    log = seacordon.load_log(tmp_path / "out" / "episodes.npz")
    assert not log["contact"].any() and log["in_ring"][0, -31:].all()
    assert json.loads((tmp_path / "out" / "trial.json").read_text())["success"] is True
    assert "Beside the prediction" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("kind", ["silent", "cut"])
def test_a_boat_that_falls_silent_is_stopped_and_given_room(rehearse, kind):
    trial = rehearse(seed=3, faults=[f"{kind}:2@110"])
    late = [(when, message) for when, message in rehearse.sent[1] if when > 110.3]
    assert late[0][0] < 111.5
    assert all(is_stop(message) for _, message in late)
    assert not trial.log["contact"].any()
    assert not trial.log["boat_active"][0, 113:, 1].any()
    assert "Boat 2 is silent" in trial["events"][1]["text"]


def test_a_boat_that_does_not_hear_is_noticed(rehearse):
    trial = rehearse(faults=["deaf:3@20"], overrides=SHORT)
    assert trial["events"][1]["text"].startswith("Boat 3 does not answer")
    assert not trial.log["boat_active"][0, 26:, 2].any()


def test_a_boat_that_its_pilot_takes_is_sent_nothing_more(rehearse):
    trial = rehearse(faults=["piloted:1@20"], overrides=SHORT)
    assert 19 < rehearse.sent[0][-1][0] < 20.5 < 39 < rehearse.sent[1][-1][0]
    assert trial["events"][1]["text"] == "Boat 1 is in HOLD. It is left to its pilot."


def test_nothing_is_approached_until_it_is_chosen(rehearse, monkeypatch):
    ask = Conduct.ask
    monkeypatch.setattr(Conduct, "ask", lambda conduct, action, *key: action == "choose" or ask(conduct, action))
    trial = rehearse(overrides=SHORT)
    assert (trial.log["assignment"] == -1).all()
    assert max(message.vx for sent in rehearse.sent for _, message in sent) < 0.1


def test_boats_keep_inside_a_fence_that_their_target_is_outside(rehearse, tmp_path):
    ring = [[-20 + 0.002 * east, 50 + 0.0013 * north] for east, north in ((1, 1), (-1, 1), (-1, -1), (1, -1), (1, 1))]
    (tmp_path / "fence.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    trial = rehearse(fence=tmp_path / "fence.geojson", overrides={"time_limit_s": 100})
    assert trial["outcome"] == "timeout"
    assert 130 < np.abs(trial.log["boat_state"][..., :2]).max() < 143


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"speed_m_s": 1}, "boat 1 is capped at 1 m/s, and the targets make 2 m/s. Raise its WP_SPEED"),
        ({"turn_rate_deg_s": 2}, r"cannot do the job: .* with ATC_STR_RAT_MAX 120 \(now 2\)"),
    ],
)
def test_boats_whose_limits_cannot_do_the_job_are_refused(rehearse, tmp_path, limits, reason):
    with pytest.raises(InputError, match=reason):
        rehearse(overrides={f"autopilot.{key}": value for key, value in limits.items()})
    assert not any(rehearse.sent) and not (tmp_path / "out").exists()


def test_an_error_in_a_users_controller_stops_the_boats_and_keeps_the_log(rehearse, tmp_path):
    def failing(picture):
        if rehearse.sent[0] and picture.time > 2:
            raise ZeroDivisionError("the lab's own bug")
        return [float(picture.time < 9), 0.0]

    with pytest.raises(InputError, match="the lab's own bug"):
        rehearse(failing, overrides={"time_limit_s": 5, "goal.hold_s": 1})
    assert all(sent[0][1].vx >= 0 and not is_stop(sent[0][1]) and is_stop(sent[-1][1]) for sent in rehearse.sent)
    assert seacordon.load_log(tmp_path / "out" / "episodes.npz")["outcome"] == "stopped"


def test_an_order_that_is_not_finite_stops_the_boats(rehearse, monkeypatch):
    answer = Engine.answer
    monkeypatch.setattr(Engine, "answer", lambda *given: answer(*given) * (np.nan if rehearse.sent[0][20:] else 1))
    trial = rehearse(overrides=SHORT)
    assert trial["outcome"] == "stopped" and "not finite" in trial["verdict"]
    assert all(is_stop(message) for _, message in rehearse.sent[0][21:])


@pytest.mark.skipif("ARDUROVER" not in os.environ, reason="ARDUROVER does not name a build of ArduPilot's simulator")
def test_ardurover_itself_makes_the_cordon_with_signing(rehearse, tmp_path):
    (tmp_path / "key").write_text("a long passphrase\n")
    assert rehearse(seed=3, key=tmp_path / "key", ardurover=os.environ["ARDUROVER"]).success
