"""What AIS's numbers mean, by ITU-R M.585 and M.1371."""

import re
from typing import NamedTuple

import numpy as np

LONGEST_M, WIDEST_M = 500.0, 130.0
SLENDERNESS = 5.0  # length over beam, for a vessel that gives no beam

_KINDS = {
    **dict.fromkeys((31, 32, 52), "tug"),
    **{30: "fishing", 33: "dredger", 35: "military", 36: "sailing", 37: "pleasure"},
    **{50: "pilot", 51: "search and rescue", 53: "port tender", 55: "law enforcement"},
    **{
        code: kind
        for tens, kind in ((4, "high-speed"), (6, "passenger"), (7, "cargo"), (8, "tanker"))
        for code in range(10 * tens, 10 * tens + 10)
    },
}


class Size(NamedTuple):
    """A vessel's hull, and where its middle lies from the antenna whose position is reported [m]."""

    length: float
    beam: float
    ahead: float = 0.0
    to_port: float = 0.0


def size_of(length: float, beam: float, bow: float, stern: float, port: float, starboard: float) -> Size | None:
    """From the distances of the antenna from each side, or else the whole. 0 and NaN are not known."""
    length, beam, bow, stern, port, starboard = np.nan_to_num([length, beam, bow, stern, port, starboard]).tolist()
    length, beam = bow + stern or length, port + starboard or beam
    if not (0 < length <= LONGEST_M and 0 <= beam <= WIDEST_M and min(bow, stern, port, starboard) >= 0):
        return None
    placed = bow > 0 or port > 0  # with neither, AIS gives the size and not the antenna's place
    return Size(length, beam or length / SLENDERNESS, placed * (bow - stern) / 2, placed * (port - starboard) / 2)


def size_in(message: object) -> Size | None:
    """Of a message as pyais decodes it."""
    return size_of(0, 0, *(getattr(message, f"to_{side}", None) or 0 for side in ("bow", "stern", "port", "starboard")))


def kind_of(stated: str) -> str | None:
    """In words, from AIS's code or from words."""
    return _KINDS.get(int(code[1])) if (code := re.fullmatch(r"(\d+)([.,]0*)?", stated.strip())) else stated.lower()


def is_no_vessel(mmsi: str) -> bool:
    """Distress beacons, such as a man overboard's, and rescue aircraft."""
    return bool(re.fullmatch(r"(97[024]|111)\d{6}", mmsi))
