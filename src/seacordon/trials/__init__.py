"""Running a scenario's controller on real boats, from the shore."""

from seacordon.errors import require

require("live", "steering real boats", "pymavlink", "serial", "pandas", "pyais", "pyogrio", "pyproj", "shapely")
