"""Anytime PSRO and Self-Play PSRO (McAleer et al. 2022)."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from psro_ro.algorithms.base import Algorithm, Stage
from psro_ro.algorithms.duel import duel
from psro_ro.algorithms.least_exploitable import LeastExploitable, novel_response
from psro_ro.algorithms.zero_sum import Chosen, check_zero_sum, choose, not_zero_sum
from psro_ro.games.base import Game
from psro_ro.goals import Block, Goal, S
from psro_ro.objectives import Objective, original
from psro_ro.oracles.base import Oracle
from psro_ro.solvers.base import Solver
from psro_ro.support.precision import is_constant_sum
from psro_ro.support.settings import PositiveCount, settings

ROUNDS = 100


@settings
class Anytime(Algorithm):
    """The target is each player's least exploitable mixture, against any opponent at all.

    With exact responses in a tree or table that is a linear program, and regret never rises.
    Otherwise the mixture minimises regret against a response while that is trained against it.

    Examples:
        >>> pennies = games.TableGame([[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]])
        >>> Run(pennies, algorithm=algorithms.Anytime()).finish().is_equilibrium
        True
    """

    rounds: Literal["auto"] | PositiveCount = "auto"
    """Updates of the mixture in an iteration. `auto` is the linear program if it can be, or 100."""

    name: ClassVar[str] = "anytime"
    deterministic = True

    def check(self, game: Game[Any], objectives: Sequence[Goal[Any]]) -> None:
        check_zero_sum(self.name, game, objectives)

    def solver(self, game: Game[Any], oracle: Oracle) -> Solver:
        return LeastExploitable() if self._is_exact(game, oracle) else Chosen()

    def goals(self, stage: Stage[S]) -> Sequence[Goal[S]]:
        return []

    def admit(self, stage: Stage[S], responses: Block[S]) -> Block[S]:
        if self._is_exact(stage.game, stage.oracle):
            return [[novel_response(stage, player)] for player in stage.players]
        return self._after_duels(stage, None)

    def _is_exact(self, game: Game[Any], oracle: Oracle) -> bool:
        payoff = Objective(original).goal(0, 1.0, game.lowest_payoffs, game.sequential)
        exact = self.rounds == "auto" and oracle.is_optimal(game, payoff)
        return exact and game.players == 2 and bool(game.constant_sum and game.sequence_form)

    def _after_duels(self, stage: Stage[S], step: float | None) -> Block[S]:
        if stage.game.constant_sum is None and not is_constant_sum(stage.empirical.payoffs):
            raise not_zero_sum(self.name)
        rounds = ROUNDS if self.rounds == "auto" else self.rounds
        duels = [duel(stage, player, rounds, step) for player in stage.players]
        joining = [
            [*duels[player].strategies[size:], duels[1 - player].response]
            for player, size in enumerate(stage.empirical.sizes)
        ]
        choose(stage, joining, [own.strategies for own in duels], [own.mixture for own in duels])
        return joining


@settings
class SelfPlayPSRO(Anytime):
    """Anytime PSRO, where the mixture also has a new strategy that trains against the response.

    That strategy's time average joins the population too.

    Examples:
        >>> pennies = games.TableGame([[[1, -1], [-1, 1]], [[-1, 1], [1, -1]]])
        >>> run = Run(pennies, algorithm=algorithms.SelfPlayPSRO(rounds=2), iterations=1)
        >>> run.finish().iteration
        1
    """

    step: Annotated[float, Field(gt=0, le=1, strict=True)] = 0.1
    """How far the new strategy moves towards the oracle's answer in a round, if it can be mixed."""

    name = "self_play_psro"
    deterministic = False

    def admit(self, stage: Stage[S], responses: Block[S]) -> Block[S]:
        return self._after_duels(stage, self.step)

    def _is_exact(self, game: Game[Any], oracle: Oracle) -> bool:
        return Anytime()._is_exact(game, oracle)
