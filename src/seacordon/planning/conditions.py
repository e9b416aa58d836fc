"""The conditions that a plan covers, as people type and read them."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from seacordon.errors import InputError
from seacordon.scenario.load import parse_overrides

Vary = Mapping[str, Sequence[Any]] | Iterable[str] | None  # {"targets.count": [1, 2]} or ["targets.count=1,2"]


def varied_values(vary: Vary) -> dict[str, list[Any]]:
    """For each key, its values without repeats."""
    if vary is None or isinstance(vary, Mapping):
        pairs = [
            (key, [values] if isinstance(values, str | int | float) else list(values))
            for key, values in (vary or {}).items()
        ]
    else:
        pairs = [_parsed(text) for text in ([vary] if isinstance(vary, str) else vary)]
    varied: dict[str, list[Any]] = {}
    for key, values in pairs:
        plain = [value.tolist() if isinstance(value, np.generic | np.ndarray) else value for value in values]
        if key.lower() in varied or not plain:
            raise InputError(f"--vary {key} must be given once, with one value or more")
        varied[key.lower()] = [value for number, value in enumerate(plain) if value not in plain[:number]]
    return varied


def _parsed(text: str) -> tuple[str, list[Any]]:
    key, _, listed = (part.strip() for part in text.partition("="))
    values = [value.strip() for value in re.findall(r"""(?:"[^"]*"|\[(?:[^][]|\[[^]]*\])*\]|[^,])+""", listed)]
    if not key or not values or not all(values):
        raise InputError(f"--vary {text}: write KEY=A,B,C, such as targets.speed_m_s=1,1.5,2")
    parsed = [parse_overrides([f"value={value}"]) for value in values]
    if any(list(one) != ["value"] for one in parsed):
        raise InputError(f"--vary {text}: a value cannot be a table; vary its keys one by one")
    return key, [one["value"] for one in parsed]


def combinations(varied: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(varied, values, strict=True)) for values in itertools.product(*varied.values())]


def described(condition: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value if isinstance(value, str) else json.dumps(value, default=str)}"
        for key, value in condition.items()
    )
