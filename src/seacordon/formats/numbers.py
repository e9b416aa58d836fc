"""Numbers as people and spreadsheets write them, with either decimal mark."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from seacordon.errors import InputError

_GROUPED = {".": r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?", ",": r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"}
_DEGREES_MINUTES = re.compile(r"(-?\d{1,3}(?:\.\d+)?)(?:[°\s]+(\d\d?(?:\.\d+)?)(?:['\s]+(\d\d?(?:\.\d+)?))?)?[°'\"\s]*")
_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "\N{PRIME}": "'", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})


def has_decimal_commas(separator: str, columns: Iterable[pd.Series]) -> bool:
    """Spreadsheets separate with semicolons where the decimal mark is a comma. A value like 1,234.5 belies that."""
    if separator != ";":
        return False
    with_commas = (cells[cells.str.contains(",", na=False)] for cells in columns)
    return any(len(cells) and not cells.str.contains(r",\d{3}\.").any() for cells in with_commas)


def read_numbers(cells: pd.Series, *, decimal_commas: bool) -> pd.Series:
    """NaN where there is no usable number. `decimal_commas` settles 1,500 and 1.500 if the column cannot."""
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    if decimal_commas or values.count() < cells.count():
        values = _spelt_numbers(cells.dropna(), decimal_commas).reindex(cells.index)
    return values.where(values.abs() < 1e20)


def _spelt_numbers(cells: pd.Series, decimal_commas: bool) -> pd.Series:
    text = cells.map(_plain).astype(str).str.replace(r"[\s'°]", "", regex=True)
    thousands = _thousands_mark(text, decimal_commas)
    has_both = text.str.contains(r"\..*,|,.*\.")
    for mark, pattern in _GROUPED.items():
        grouped = text.str.fullmatch(pattern) & (has_both | (mark == thousands))
        text = text.mask(grouped, text.str.replace(mark, ""))
    return pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)


def _thousands_mark(text: pd.Series, decimal_commas: bool) -> str | None:
    """A mark groups thousands only if it could do so everywhere in the column."""
    points, commas = (text[text.str.contains(rf"\d[{mark}]|[{mark}]\d")] for mark in ".,")
    commas_could = commas.str.fullmatch(_GROUPED[","]).all()
    if len(points) and points.str.fullmatch(_GROUPED["."]).all():
        if decimal_commas or points.str.contains(",").any():
            return "."
        if not commas_could:
            raise InputError(
                f"the point in {points.iloc[0]!r} could mark thousands or decimals, since the column has decimal "
                "commas. Use one decimal mark, and none for thousands."
            )
    if len(commas) and commas_could:
        if len(points) or commas.str.count(",").max() > 1:
            return ","
        if not decimal_commas:
            raise InputError(f"the comma in {commas.iloc[0]!r} could mark thousands or decimals. Use a decimal point.")
    return None


def read_degrees(cells: pd.Series) -> pd.Series:
    """Longitudes or latitudes. They never reach a thousand, so either mark is a decimal one."""
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    spelt = values.isna() & cells.notna()
    values[spelt] = np.array([_spelt_degrees(text) for text in cells[spelt]], float)
    return values


def _spelt_degrees(text: str) -> float:
    """Degrees with a decimal comma, a hemisphere, or minutes and seconds: `-74,07`, `74.07 W`, `74°04'12"W`."""
    text = _plain(text).replace(",", ".").strip().upper()
    match = _DEGREES_MINUTES.fullmatch(text.strip("NSEW+ "))
    if not match:
        return np.nan
    size = sum(abs(float(part or 0)) / 60**place for place, part in enumerate(match.groups()))
    return -size if set(text) & set("-SW") else size


def _plain(text: str) -> str:
    """With a keyboard's digits, spaces and signs in place of typographic ones."""
    return unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_SIGNS)
