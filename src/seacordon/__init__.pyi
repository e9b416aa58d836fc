# Read at run time too, by lazy_loader. `as` marks a name as public for type checkers.

from . import adapters as adapters
from . import formats as formats
from .benchmarking.benchmark import benchmark as benchmark
from .deploy.export import export as export
from .episodes.log import load_log as load_log
from .errors import InputError as InputError
from .learning.make import make as make
from .papers.reproduce import reproduce as reproduce
from .planning.plan import plan as plan
from .plugins.views import BoatPicture as BoatPicture
from .plugins.views import BoatSetup as BoatSetup
from .plugins.views import BoatStep as BoatStep
from .plugins.views import FleetView as FleetView
from .plugins.views import TargetView as TargetView
from .report.results import page as page
from .report.results import save_figure as save_figure
from .studies.evaluate import evaluate as evaluate
from .studies.evaluate import run as run
from .studies.seeds import train_seeds as train_seeds
from .studies.train import train as train
from .sysid.fit import fit_hull as fit_hull
from .trials.trial import live as live
from .world.hull import Inputs as Inputs
