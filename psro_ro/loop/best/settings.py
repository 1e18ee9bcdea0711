"""What a user asks of the search."""

from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np
from pydantic import StrictBool

from psro_ro.solvers.base import Solver
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import InputError
from psro_ro.support.settings import PositiveCount, settings

if TYPE_CHECKING:
    from psro_ro.evaluation.criteria import Criterion

BestGoal: TypeAlias = Literal[
    "none", "welfare", "weighted", "egalitarian", "nash_product", "worst", "frontier"
]


@settings
class Best:
    """Which equilibrium to search the full game for.

    A `goal` applies to expected payoffs. `worst` is the least welfare, and `frontier` is `welfare`
    with all the undominated pairs of payoffs that two players can have in equilibrium.

    Examples:
        >>> stag_hunt = games.TableGame([[[3, 3], [0, 4]], [[3, 0], [3, 4]]])
        >>> run = Run(stag_hunt, best=Best("welfare"))
        >>> run.finish().figures.payoffs, run.best.figures.payoffs
        ([3.0, 3.0], [4.0, 4.0])
    """

    goal: BestGoal = "welfare"
    weights: list[float] | None = None
    """For `weighted`: one for each player, of any signs."""
    iterations: Literal["auto"] | PositiveCount = "auto"
    """The most that the search may take. `auto` is 200, or 20 with an oracle that is not exact."""
    game_search: StrictBool = True
    """Whether to use the game's own methods, where it has any, beside priced responses."""
    menus: StrictBool = True
    """In bargaining, whether those methods include menus of offers."""

    def criterion(self, solution: Solver, baseline: Floats) -> "Criterion":
        """The goal as a function of payoffs. Raises `InputError` if it makes no sense here.

        `solution` is the run's solver, and a Nash product measures gains from `baseline`.
        """
        from psro_ro.evaluation.criteria import Egalitarian, Linear, NashProduct

        players = len(baseline)
        if solution.concept not in ("nash", "cce", "ce"):
            raise InputError(
                f"best: needs a solution that is a Nash, CCE or CE equilibrium, which "
                f"{type(solution).__name__} is not; use solution=nash, mwcce or mwce"
            )
        if self.goal == "frontier" and players != 2:
            raise InputError(f"best: frontier is for two players, and this game has {players}")
        if self.goal == "weighted":
            if self.weights is None or len(self.weights) != players or not any(self.weights):
                raise InputError(
                    f"best.weights: give one for each of the {players} players, not all of them 0"
                )
            size = max(map(abs, self.weights))
            return Linear(np.array(self.weights) / size, size)
        if self.weights is not None:
            raise InputError("best.weights: has no effect without best=weighted")
        if self.goal in ("egalitarian", "nash_product"):
            return Egalitarian() if self.goal == "egalitarian" else NashProduct(baseline)
        sign = -1.0 if self.goal == "worst" else 1.0
        return Linear(np.full(players, sign), sign)
