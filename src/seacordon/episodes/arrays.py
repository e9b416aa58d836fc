"""The arrays of an episode log, with their types and shapes."""

from collections.abc import Iterator, Mapping

import numpy as np

Log = dict[str, np.ndarray]

# NumPy's letter for the type, then the axes: E episodes, T rows, N boats, M targets. A dot is any length.
REQUIRED = {
    "time": "f T",
    "rows": "i E",
    "boat_state": "f ETN6",
    "boat_input": "f ETN2",
    "boat_load": "f ETN3",
    "boat_current": "f ETN2",
    "boat_wind": "f ETN2",
    "boat_active": "b ETN",
    "boat_stage": "i ETN",
    "filtered": "b ETN",
    "contact": "b ETN",
    "assignment": "i ETN",
    "target_position": "f ETM2",
    "target_present": "b ETM",
    "obstacles": "f E.3",
    "ringed_at": "f EM",
    "success": "b E",
    "episode": "i E",
    **dict.fromkeys(("outcome", "verdict", "command"), "U E"),
    "hull_size": "f N2",
    "seed": "i",
    **dict.fromkeys(("scenario", "name", "controller"), "U"),
}
OPTIONAL = {
    "breached": "b EM",
    "in_ring": "b ETM",
    "target_state": "f ETM6",
    "target_input": "f ETM2",
    "target_load": "f ETM3",
    "target_current": "f ETM2",
    "target_hull_size": "f M2",
    **dict.fromkeys(("complies", "fled"), "b EM"),
    "boat_order": "f ETN2",
    "boat_tied": "b ETN",
    "boat_charge": "f ETN",
    "movers": "f ET.3",
    "ships": "f ET.4",
    "nearest_pass": "f E",
    **dict.fromkeys(("ship_names", "notes"), "U ."),
    "prediction": "f ETM5",
    "weather": "f E.6",
    **dict.fromkeys(("shoal", "land", "no_go", "zone", "radar", "fence"), "f .2"),
}


def axes(name: str) -> str:
    return (REQUIRED | OPTIONAL).get(name, "")[2:]


def misfits(log: Mapping[str, np.ndarray]) -> Iterator[str]:
    """How these arrays differ from a log's."""
    yield from (f"it has no {name}" for name in REQUIRED if name not in log)
    sizes = {digit: int(digit) for digit in "23456"}
    for name, form in (REQUIRED | OPTIONAL).items():
        if (array := log.get(name)) is not None:
            pairs = zip(axes(name), array.shape, strict=False)
            fits = all(axis == "." or sizes.setdefault(axis, size) == size > 0 for axis, size in pairs)
            if not (fits and array.ndim == len(axes(name)) and array.dtype.kind.replace("u", "i") == form[0]):
                yield f"its {name} is {array.dtype}{list(array.shape)}"
