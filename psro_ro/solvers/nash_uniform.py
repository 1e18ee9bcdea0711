"""Nash with uniform exploration."""

from psro_ro.arrays import Joint, PayoffTensor, marginal, product
from psro_ro.settings import Probability, settings
from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.nash import Nash


@settings
class NashUniform(Solver):
    """Each player mixes a Nash strategy with the uniform one, counted with repeats."""

    uniform_weight: Probability = 0.5

    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        nash, weight = Nash()(payoffs, repeats, context), self.uniform_weight
        return product(
            [
                (1 - weight) * marginal(nash, player) + weight * counts / counts.sum()
                for player, counts in enumerate(repeats)
            ]
        )
