from . import task as task
from .analysis.comparison import compare as compare
from .analysis.forced import forced_effect as forced_effect
from .analysis.power import power_curve as power_curve
from .analysis.power import sample_size as sample_size
from .analysis.recovery import recover as recover
from .assignment import assign as assign
from .data.exclusion import exclude as exclude
from .data.read import read_design as read_design
from .data.read import read_trials as read_trials
from .design import generate_design as generate_design
from .errors import YnatError as YnatError
from .inference.fit import Fit as Fit
from .inference.fit import fit as fit
from .inference.population.fit import fit_population as fit_population
from .inference.population.result import Population as Population
from .model import Memory as Memory
from .model import Model as Model
from .models import MODELS as MODELS
from .priors import Beta as Beta
from .priors import Gamma as Gamma
from .priors import LogitNormal as LogitNormal
from .priors import LogNormal as LogNormal
from .priors import Normal as Normal
from .simulation import is_simulated as is_simulated
from .simulation import simulate as simulate

__version__: str
