from .base import Game as Game
from .table import TableGame as TableGame
