"""Baselines that ignore the payoffs."""

import numpy as np

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.scaling import one_hot
from psro_ro.support.arrays import Joint, PayoffTensor, product
from psro_ro.support.settings import settings


@settings
class Uniform(Solver):
    """Uniform over each population counted with repeats, which makes the loop fictitious play.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.Uniform()(chicken, repeats=[np.array([3, 1]), np.array([1, 1])]).tolist()
        [[0.375, 0.375], [0.125, 0.125]]
    """

    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        return product([counts / counts.sum() for counts in repeats])


@settings
class RandomJoint(Solver):
    """One pure profile, drawn uniformly.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> sorted(solvers.RandomJoint()(chicken).ravel().tolist())
        [0.0, 0.0, 0.0, 1.0]
    """

    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        size = payoffs[0].size
        return one_hot(size, context.rng.integers(size)).reshape(payoffs.shape[1:])


@settings
class Dirichlet(Solver):
    """A joint distribution drawn uniformly from the simplex over profiles.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.Dirichlet()(chicken).shape
        (2, 2)
    """

    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        return context.rng.dirichlet(np.ones(payoffs[0].size)).reshape(payoffs.shape[1:])
