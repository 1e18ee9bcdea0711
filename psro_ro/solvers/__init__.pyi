from .base import Context as Context
from .base import Solver as Solver
