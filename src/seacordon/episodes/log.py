"""The episode log: every row of some episodes as NumPy arrays, and its files."""

import csv
import io
import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from seacordon.assembly.task import Task
from seacordon.assembly.watch import radars_of
from seacordon.episodes.arrays import Log, misfits
from seacordon.episodes.geojson import tracks_geojson
from seacordon.episodes.metrics import nearest_pass
from seacordon.episodes.rollout import Played, joined
from seacordon.episodes.verdict import verdict
from seacordon.errors import InputError
from seacordon.places.loading import site_of
from seacordon.programs import named_program, own_settings
from seacordon.scenario.load import Loaded
from seacordon.storage.atomic import replacing, write_atomic
from seacordon.storage.npz import DAMAGE, LARGEST_ARCHIVE, read_npz
from seacordon.world.bodies import NEVER
from seacordon.world.geometry import Vec
from seacordon.world.hull import Hull
from seacordon.world.rng import Rng
from seacordon.world.weather import AbstractWeather

FORMAT = 1
BYTES_PER_HULL_ROW, BYTES_PER_DISC_ROW = 70, 12
WEATHER_SAMPLES = 24  # along each side


def check_size(scenario: Loaded, episodes: int) -> None:
    s = scenario.settings
    hulls = s.boats.count + (0 if s.targets.hull is None else s.targets.count)
    size = episodes * (s.steps() + 1) * (hulls * BYTES_PER_HULL_ROW + s.obstacles.moving * BYTES_PER_DISC_ROW)
    if size > LARGEST_ARCHIVE:
        limit = LARGEST_ARCHIVE // 2**30
        raise InputError(f"a log of {episodes} episodes may take {size / 2**30:.0f} GiB; the limit is {limit} GiB")


def replay_command(scenario: Loaded, controller: str, seed: int, episode: int) -> str:
    return (
        f"seacordon run {scenario.arguments()} --controller {shlex.quote(controller)} --seed {seed} --episode {episode}"
    )


@own_settings()
def make_log(scenario: Loaded, task: Task, controller: str, seed: int, batches: Sequence[Played]) -> Log:
    """Rows after an episode's end repeat its last one. The batches give up their rows, so that none is held twice."""
    settings, tally = scenario.settings, joined([batch.tally for batch in batches])
    episodes = np.concatenate([batch.episodes for batch in batches])
    rows = np.asarray(tally.steps, int) + 1

    log = {
        name: _column(batches, name, 1 if name == "obstacles" else rows.max()) for name in list(batches[0].rows or {})
    }
    outcomes, sentences = zip(*(verdict(settings, tally, index) for index in range(len(episodes))), strict=True)
    ringed_at = np.asarray(tally.ringed_at, float).T
    if settings.place is not None:
        site = site_of(settings)
        log |= site.outlines | {"notes": np.array(site.notes, str)}
        if site.traffic is not None:
            log |= {"ship_names": np.array(site.ship_names, str), "nearest_pass": nearest_pass(tally)}
    if task.physics.target_hull is not None:
        log["target_hull_size"] = _sizes(task.physics.target_hull, settings.targets.count)
    if tally.aftermath is not None:
        log |= {"complies": np.asarray(tally.aftermath.complies).T, "fled": np.asarray(tally.aftermath.fled).T}
    if (radars := radars_of(settings)) is not None:
        log["radar"] = radars.outlines()
    if settings.has_weather() and len(episodes) == 1:
        log["weather"] = _weather(task, seed, episodes, log)
    return log | {
        "format": np.array(FORMAT),
        "time": np.round(np.arange(rows.max()) * settings.step_s, 6),
        "rows": rows,
        "obstacles": log["obstacles"][:, 0],
        "ringed_at": np.where(
            ringed_at < NEVER, np.round(np.round(ringed_at / settings.step_s) * settings.step_s, 6), np.nan
        ),
        "success": np.asarray(tally.outcome.success()),
        "breached": np.asarray(tally.breached).T,
        "scenario": np.array(json.dumps(settings.resolved())),
        "name": np.array(scenario.name),
        "controller": np.array(controller),
        "seed": np.array(seed),
        "episode": episodes,
        "outcome": np.array(outcomes),
        "verdict": np.array(sentences),
        "command": np.array([replay_command(scenario, controller, seed, number) for number in episodes]),
        "hull_size": _sizes(task.physics.hull, settings.boats.count),
    }


def _column(batches: Sequence[Played], name: str, length: int) -> np.ndarray:
    """`[episode, row, ...]`. It is filled an episode at a time, so that nothing but itself is as large."""
    taken = [(batch.rows or {}).pop(name) for batch in batches]

    def each_episode() -> Iterator[np.ndarray]:
        for batch, values in zip(batches, taken, strict=True):
            for index, steps in enumerate(np.asarray(batch.tally.steps, int)):
                rows = np.minimum(np.arange(length), steps)
                parts = [part[..., index][rows] for part in jax.tree.leaves(values)]
                yield np.stack(parts, axis=-1) if isinstance(values, tuple) else parts[0]

    first = next(each_episode())
    column = np.empty((sum(len(batch.episodes) for batch in batches), *first.shape), first.dtype)
    for number, episode in enumerate(each_episode()):
        column[number] = episode
    return column


def _sizes(hull: Hull, vessels: int) -> np.ndarray:
    return np.stack([np.broadcast_to(np.ravel(size), vessels) for size in (hull.length, hull.beam)], -1)


@named_program
def _first_weather(weather: AbstractWeather, at: Vec, seed: Any, episodes: Any) -> tuple[Vec, Vec]:
    return weather.at(at, jnp.zeros(1), Rng.of_episodes(seed, episodes, "evaluation"))


def _weather(task: Task, seed: int, episodes: np.ndarray, log: Log) -> np.ndarray:
    """The fields at the start, on a grid over everywhere that the episode went."""
    assert task.physics.weather is not None
    places = np.concatenate([log["boat_state"][..., :2].reshape(-1, 2), log["target_position"].reshape(-1, 2)])
    centre, side = (places.max(0) + places.min(0)) / 2, 1.2 * np.ptp(places, axis=0).max()
    offsets = np.linspace(-side / 2, side / 2, WEATHER_SAMPLES, dtype=np.float32)
    x, y = (grid.reshape(-1, 1) for grid in np.meshgrid(centre[0] + offsets, centre[1] + offsets))
    wind, current = jax.device_get(_first_weather(task.physics.weather, Vec(x, y), np.uint32(seed), episodes))
    return np.concatenate([x, y, wind.x, wind.y, current.x, current.y], axis=1)[None].astype(np.float32)


def save_log(path: Path, log: Log) -> None:
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **log)


def load_log(path: str | Path) -> Log:
    """Read a log written by `run` or `evaluate`."""
    try:
        log = read_npz(Path(path))
        if (version := int(log["format"].item())) <= FORMAT:
            _check_arrays(log)
    except DAMAGE as error:
        raise InputError(f"{path} is not a whole episode log: {error}") from None
    if version > FORMAT:
        raise InputError(f"{path} has log format {version}, from a newer seacordon; this one reads format {FORMAT}")
    return log


def _check_arrays(log: Log) -> None:
    if problem := next(misfits(log), None):
        raise ValueError(problem)
    if not (1 <= log["rows"].min() <= log["rows"].max() <= len(log["time"])):
        raise ValueError("its rows do not match its times")
    if not isinstance(json.loads(str(log["scenario"])), dict):
        raise ValueError("its scenario is not a table of settings")


def tracks_csv(log: Log) -> str:
    """The first episode, a line for each vessel at each time. Boats and targets are numbered from 1."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    state = ["x_m", "y_m", "heading_rad", "u_m_s", "v_m_s", "r_rad_s"]
    table.writerow(["time_s", "kind", "number", *state, "thrust_n", "moment_n_m", "target"])

    def cells(*names: str) -> list[list[list[float]]]:
        return np.concatenate([log[name][0] for name in names], axis=-1).astype(float).round(4).tolist()

    boats, hulls = cells("boat_state", "boat_input"), "target_state" in log and "target_input" in log
    targets = cells("target_state", "target_input") if hulls else cells("target_position")
    blanks = [""] * (1 if hulls else 7)
    for row, time in enumerate(log["time"][: log["rows"][0]].tolist()):
        teams = (log["assignment"][0, row] + 1).tolist()
        table.writerows([time, "boat", n + 1, *values, teams[n] or ""] for n, values in enumerate(boats[row]))
        table.writerows([time, "target", n + 1, *values, *blanks] for n, values in enumerate(targets[row]))
    return text.getvalue()


def save_episode(folder: Path, log: Log) -> None:
    """The log of one episode, with its tracks as a table and, at a place, as a map."""
    save_log(folder / "episodes.npz", log)
    write_atomic(folder / "tracks.csv", tracks_csv(log))
    if json.loads(str(log["scenario"]))["place"]:
        write_atomic(folder / "tracks.geojson", tracks_geojson(log))
