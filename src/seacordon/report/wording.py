"""Numbers and settings as people read them."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seacordon.scenario.dotted import flattened


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    """At least `digits` significant digits, less trailing zeros, with thousands separated and a true minus sign."""
    if not math.isfinite(value):
        return "unknown"
    decimals = min(max(digits - 1 - math.floor(math.log10(abs(value))), 0), 6) if value else 0
    text = f"{abs(value):,.{decimals}f}"
    text = text.rstrip("0").rstrip(".") if decimals else text
    if text == "0":
        return text
    return f"\N{MINUS SIGN}{text}" if value < 0 else f"+{text}" if signed else text


def points(share: float, signed: bool = False) -> str:
    """A share, or a difference of shares, in percentage points."""
    return number(100 * share, signed, digits=2 if abs(share) < 0.1 else 3)


def percent(share: float) -> str:
    """A share as a percentage that never rounds up to 100%."""
    return f"{min(100 * share, 99.99):.2f}%" if 0.9991 < share < 1 else f"{points(share)}%"


def counted(count: int, noun: str) -> str:
    """Such as "1 boat" and "1,000 boats"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cell(value: object) -> str:
    """A table's cell: a float rounded, None or NaN as a dash, and the rest as it is."""
    if isinstance(value, float | np.floating):
        return number(float(value)) if math.isfinite(value) else cell(None)
    return "\N{EN DASH}" if value is None else str(value)


def settings_lines(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Dotted keys, as `--set` takes them, with their values. Unset ones are left out."""
    for key, value in flattened(settings).items():
        if value not in (None, {}):
            yield key, value if isinstance(value, str) else json.dumps(value, default=str)
