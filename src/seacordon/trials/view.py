"""What the operator's page shows, as plain data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seacordon.places.loading import site_of
from seacordon.report.areas import AREAS, rings
from seacordon.scenario.schema import Scenario
from seacordon.trials.engine import Standing
from seacordon.trials.feeds import Contact
from seacordon.trials.geofence import Geofence
from seacordon.trials.reckoning import reckoned
from seacordon.trials.selection import Selection
from seacordon.trials.senses import BOAT
from seacordon.trials.vehicles import Vehicle


def scene(s: Scenario, geofence: Geofence) -> dict[str, Any]:
    """What stays the same on the map."""
    outlines = site_of(s).outlines if s.place else {}
    return {
        "fence": [ring.round(1).tolist() for ring in geofence.rings()],
        "areas": [
            {"fill": area["fill"], "rings": [ring.astype(float).round(1).tolist() for ring in rings(outlines[name])]}
            for name, area in AREAS.items()
            if name in outlines
        ],
        "ring_m": s.ring().max_range_m,
        "breach_m": s.asset and s.asset.breach_m,
    }


def boat(vehicle: Vehicle, row: np.ndarray, target: str | None, now: float) -> dict[str, Any]:
    return dict(zip(BOAT, row.tolist(), strict=True)) | {
        "link": str(vehicle.station.link.wire.address),
        "silent_s": vehicle.age(now),
        "delay_s": vehicle.delay_s,
        "mode": vehicle.mode_name() + ("" if vehicle.armed else ", not armed"),
        "battery": vehicle.battery,
        "trouble": vehicle.trouble(now),
        "target": target,
    }


def vessels(
    selection: Selection, others: Mapping[str, Contact], standing: Standing, now: float
) -> list[dict[str, Any]]:
    """The simulated targets, and every real vessel that is heard."""
    targets = standing.targets.tolist()
    held = dict(zip(selection.chosen, (held_s for *_, held_s in targets), strict=True))
    listed: list[Any] = [(key, key, *at[:2], 0.0) for key, at in zip(selection.simulated, targets, strict=False)]
    listed += [(key, one.label, *reckoned(one, now)[1:3], one.length_m / 2) for key, one in others.items()]
    return [
        {"key": key, "label": label, "x": x, "y": y, "radius": radius, "held_s": held.get(key)}
        | {"choosable": None in held and (selection.real or key in selection.simulated)}
        for key, label, x, y, radius in listed
    ]
