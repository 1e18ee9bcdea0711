"""Response to the rectified Nash equilibrium (Balduzzi et al. 2019)."""

from collections.abc import Sequence

import numpy as np

from psro_ro.algorithms.base import Algorithm, Stage
from psro_ro.goals import Goal, Others, S
from psro_ro.support.precision import allowed_gain, stake
from psro_ro.support.settings import settings


@settings
class Rectified(Algorithm):
    """Each strategy in use gets a response to the part of the target that it beats or ties.

    To beat or tie is to get at least the strategy's mean payoff against the target. At a Nash
    equilibrium of a symmetric zero-sum game that is 0, as in the paper.

    Examples:
        >>> run = Run(games.travelers_dilemma(), algorithm=algorithms.Rectified())
        >>> run.finish().figures.payoffs
        [2.0, 2.0]
    """

    deterministic = True

    def goals(self, stage: Stage[S]) -> Sequence[Goal[S]]:
        goals = []
        for player in stage.players:
            seen = set()
            for case in stage.target.recommendations(player, separately=True):
                payoffs, weights = case.answer.cells[player], case.answer.weights / case.probability
                mean = float(np.vdot(payoffs, weights))
                beaten = payoffs >= mean - allowed_gain(stake(payoffs, weights, mean), mean)
                weights = np.where(beaten, weights, 0.0)
                # Responses start afresh, so the same opponents would only repeat the work.
                if (key := weights.round(12).tobytes()) not in seen:
                    seen.add(key)
                    others = Others.of(player, case.answer.strategies, weights)
                    goals.append(stage.objectives[player].against(others))
        return goals
