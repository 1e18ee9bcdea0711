"""Self-play: each player responds to the others' latest strategies."""

from typing import Any

import numpy as np

from psro_ro.algorithms.base import Algorithm
from psro_ro.games.base import Game
from psro_ro.oracles.base import Oracle
from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.support.arrays import Joint, PayoffTensor
from psro_ro.support.settings import settings


@settings
class Latest(Solver):
    """The profile of the strategies that answered last."""

    approximates = "nash"
    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        assert context.latest is not None
        joint = np.zeros(payoffs.shape[1:])
        joint[tuple(context.latest)] = 1.0
        return joint


@settings
class SelfPlay(Algorithm):
    """Iterated response, which reports the latest profile. It cycles where the game does.

    Examples:
        >>> Run(games.travelers_dilemma(), algorithm=algorithms.SelfPlay()).finish().figures.payoffs
        [2.0, 2.0]
    """

    def solver(self, game: Game[Any], oracle: Oracle) -> Solver:
        return Latest()
