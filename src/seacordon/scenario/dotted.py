"""Settings as nested tables, and as dotted keys such as `boats.count`. Keys are not case-sensitive."""

import functools
from collections.abc import Mapping
from typing import Any


def flattened(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in data.items():
        key = prefix + str(name).lower()
        flat |= flattened(value, key + ".") if isinstance(value, Mapping) and value else {key: value}
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    paths = ((reversed(key.split(".")), value) for key, value in flat.items())
    return merged(*(functools.reduce(lambda inner, name: {name: inner}, names, value) for names, value in paths))


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win, table by table."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
            result[key] = merged(result[key], value) if both_tables else value
    return result
