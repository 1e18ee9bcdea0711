from .base import Game as Game
from .table import TableGame as TableGame
from .table import travelers_dilemma as travelers_dilemma
