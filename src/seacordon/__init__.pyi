# Read at run time too, by lazy_loader. `as` marks a name as public for type checkers.

from . import adapters as adapters
from . import formats as formats
from .control.views import BoatPicture as BoatPicture
from .control.views import BoatSetup as BoatSetup
from .control.views import BoatStep as BoatStep
from .control.views import FleetView as FleetView
from .control.views import TargetView as TargetView
from .episodes.log import load_log as load_log
from .errors import InputError as InputError
from .learning.making import make as make
from .report.reproduce import reproduce as reproduce
from .report.showing import page as page
from .report.showing import save_figure as save_figure
from .studies.evaluate import evaluate as evaluate
from .studies.evaluate import run as run
from .studies.export import export as export
from .studies.fit_hull import fit_hull as fit_hull
from .studies.plan import plan as plan
from .studies.seeds import train_seeds as train_seeds
from .studies.train import train as train
from .world.hull import Inputs as Inputs
