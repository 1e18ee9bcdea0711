"""The meta-solvers that give, or start from, a Nash equilibrium."""

from typing import ClassVar, Literal

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.concepts import CONCEPTS, ConceptName
from psro_ro.solvers.nash.first import refined_nash, rough_nash
from psro_ro.solvers.nash.max_welfare import best_nash
from psro_ro.support.arrays import Joint, PayoffTensor, marginal, product
from psro_ro.support.errors import InputError
from psro_ro.support.settings import Probability, settings


@settings
class Nash(Solver):
    """A Nash equilibrium: by an LP if zero-sum, Lemke-Howson if bimatrix, else path following.

    `max_welfare` searches for the equilibrium of greatest welfare, and flags an answer that it has
    not proved best.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.Nash(select="max_welfare")(chicken).round(2).tolist()
        [[0.11, 0.22], [0.22, 0.44]]
    """

    select: Literal["first", "max_welfare"] = "first"
    """Which equilibrium: the `first` that is found, or that of `max_welfare`."""

    concept: ClassVar[ConceptName] = "nash"
    deterministic = True
    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        judged = CONCEPTS[self.concept].judged(payoffs)
        if self.select == "first":
            return rough_nash(judged)
        return best_nash(judged, context.flags)

    def repaired(self, payoffs: PayoffTensor, joint: Joint, context: Context) -> Joint:
        return refined_nash(CONCEPTS[self.concept].judged(payoffs), joint)


@settings
class Berge(Nash):
    """A Berge equilibrium: Nash of the game with the two players' payoffs swapped.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.Berge()(chicken).tolist()
        [[0.0, 0.0], [0.0, 1.0]]
    """

    concept = "berge"

    def check(self, players: int) -> None:
        if players != 2:
            raise InputError(f"berge is defined for two players, and this game has {players}")


@settings
class NashUniform(Solver):
    """Each player mixes a Nash strategy with the uniform one, counted with repeats.

    Examples:
        >>> dilemma = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]
        >>> solvers.NashUniform(uniform_weight=0.2)(dilemma).round(2).tolist()
        [[0.01, 0.09], [0.09, 0.81]]
    """

    uniform_weight: Probability = 0.5
    """The share of the uniform strategy."""

    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        nash, weight = Nash()(payoffs, repeats, context), self.uniform_weight
        return product(
            [
                (1 - weight) * marginal(nash, player) + weight * counts / counts.sum()
                for player, counts in enumerate(repeats)
            ]
        )
