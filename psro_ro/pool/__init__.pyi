from .build import Pool as Pool
from .study import pool_game as pool_game
