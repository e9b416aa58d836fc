"""From a built-in name or a TOML file, and overrides, to checked settings."""

import functools
import json
import os
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from seacordon.errors import InputError, unknown
from seacordon.scenario.fields import idle_settings, refuse_idle, validated
from seacordon.scenario.hulls import with_files_read
from seacordon.scenario.own import own_parts, refuse_code
from seacordon.scenario.place_schema import in_metres, with_paths
from seacordon.scenario.schema import Scenario

BUILTIN = Path(__file__).parent / "builtin"
LARGEST_FILE = 1_000_000  # bytes

Overrides = Mapping[str, Any] | Iterable[str] | None  # {"boats.count": 9}, {"boats": {"count": 9}} or ["boats.count=9"]


@dataclass(frozen=True)
class Loaded:
    """Checked settings, and how to ask for them again."""

    name: str
    overrides: Mapping[str, Any]
    settings: Scenario

    def arguments(self) -> str:
        """As they would be typed on a command line."""
        sets = [word for key, value in self.overrides.items() for word in ("--set", f"{key}={_as_toml(value)}")]
        return shlex.join([self.name, *sets])


Source = str | os.PathLike[str] | Loaded


def builtin_names() -> list[str]:
    return sorted(path.stem for path in BUILTIN.glob("*.toml"))


def load(source: Source, overrides: Overrides = None) -> Loaded:
    """Read a scenario with all that it extends, apply `overrides`, and check the result."""
    changes = parse_overrides(overrides)
    if isinstance(source, Loaded):
        return load(source.name, {**source.overrides, **changes}) if changes else source
    own = own_parts(changes)
    changes = {key: value for key, value in changes.items() if key not in own}
    layers = list(_layers(os.fspath(source), Path(), ()))
    placed = [located(data, path.parent) for path, data in layers]
    settings = validated(Scenario, in_metres(merged(*placed, located(nested(changes), Path()))))
    users_keys = [key for path, data in layers if path.parent != BUILTIN for key in flattened(data)]
    refuse_idle(settings, [*users_keys, *changes])
    return Loaded(os.fspath(source), changes | own, settings.with_own(own))


def as_toml(settings: Scenario) -> str:
    """A complete file to edit, without the settings that do not apply."""
    idle = {key for key, *_ in idle_settings(settings)}
    values = flattened(settings.model_dump(mode="json", exclude_none=True))
    return tomli_w.dumps(nested({key: value for key, value in values.items() if key not in idle and value != []}))


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Overrides as dotted keys. In `KEY=VALUE`, the value is TOML or a bare word."""
    if overrides is None or isinstance(overrides, Mapping):
        return flattened(overrides or {})
    changes: dict[str, Any] = {}
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise InputError(f"--set {text}: write KEY=VALUE, such as boats.count=9")
        try:
            changes |= flattened({key: tomllib.loads(f"value = {value}")["value"]})
        except tomllib.TOMLDecodeError:
            changes[key.lower()] = {"true": True, "false": False}.get(value.lower(), value)
    return changes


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


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file as nested tables with lower-case keys."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is over the limit of {LARGEST_FILE:,} bytes")
        return nested(flattened(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def located(data: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """One layer of settings, with the files that it names taken from its own folder."""
    flat = with_paths(flattened(data), folder)
    if "boats.hull" in flat:
        flat["boats.hull"] = with_files_read(flat["boats.hull"], folder, read_toml)
    return nested(flat)


def _layers(name: str, folder: Path, seen: tuple[Path, ...]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """The files that make up a scenario, the most basic first."""
    if name.lower() in builtin_names():
        path = BUILTIN / f"{name.lower()}.toml"
    elif (path := folder / name).exists() or path.suffix.lower() == ".toml":
        if path.resolve() in seen:
            raise InputError(f"{path} extends itself, through {' and '.join(link.name for link in seen)}")
    else:
        raise unknown("scenario", name, builtin_names())
    data = read_toml(path)
    if not data:
        raise InputError(f"{path} has no settings")
    refuse_code(path, flattened(data))
    if (parent := data.pop("extends", None)) is not None:
        if not isinstance(parent, str):
            raise InputError(f"{path}: extends must be the name of a built-in scenario or of a file")
        yield from _layers(parent, path.parent, (*seen, path.resolve()))
    yield path, data


def _as_toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {_as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    return json.dumps(value, default=str)
