from . import games as games
from . import objectives as objectives
from . import oracles as oracles
from . import solvers as solvers
from .errors import PsroError as PsroError
from .evaluation import Evaluate as Evaluate
from .objectives import Objective as Objective
from .psro import Run as Run
