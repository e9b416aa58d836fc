"""Line plots that the page draws itself (templates/plot.js), so that a quick report need not import matplotlib."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_POINTS = 1500


def packed(values: ArrayLike, dtype: str = "<f4") -> dict[str, str]:
    """An array, flattened, in the form that `unpack` in plot.js reads. Unlike JSON numbers, it can hold NaN."""
    return {"dtype": dtype, "base64": base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()}


def thinned(count: int, limit: int = MAX_POINTS) -> np.ndarray:
    """At most `limit` evenly spread indices below `count`, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, limit)).round().astype(int)


def line(name: str, x: np.ndarray, y: np.ndarray, colour: str, **options: Any) -> dict[str, Any]:
    """One line, broken at NaN. `options` are `dashed`, and `steps` to hold each value until the next."""
    kept = thinned(len(x))
    return {"name": name, "x": packed(x[kept]), "y": packed(y[kept]), "colour": colour, **options}


def plot(title: str, unit: str, x_label: str, lines: Sequence[dict[str, Any]], **options: Any) -> dict[str, Any]:
    """One plot. `options` are `band` and `limits`, each a low and a high y, and the `period` at which y wraps.

    A plot with a band and no limits has a square-root scale, on which a narrow band stays visible.
    """
    return {"title": title, "unit": unit, "xLabel": x_label, "lines": lines, **options}
