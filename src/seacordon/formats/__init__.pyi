# Read at run time too, by lazy_loader. `as` marks a name as public for type checkers.

from .chart import Chart as Chart
from .chart import read_chart as read_chart
from .forecast import Field as Field
from .forecast import Forecast as Forecast
from .forecast import read_forecast as read_forecast
from .geodesy import LocalFrame as LocalFrame
from .tracks import Track as Track
from .tracks import Traffic as Traffic
from .tracks import read_tracks as read_tracks
