"""The linear system of an interior-point step over a CE's constraints, with a row for each profile.

Two players have about twice as many deviations as profiles, and dominance may leave fewer profiles
still. This system is then smaller than `SwapSystem`, and far simpler to form.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import blas, lapack

from psro_ro.solvers.correlated.deviations import Deviations
from psro_ro.solvers.correlated.swap_system import ROUNDING
from psro_ro.solvers.gaps import own_first
from psro_ro.support.arrays import Floats, Ints

Solve: TypeAlias = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From `[profile]` c and `[row]` b to the x and y with x / theta + A'y = c and ridge y - Ax = b."""


class _Player(NamedTuple):
    rows: slice
    """Where the player's deviations lie among all."""
    gains: Floats
    """`[recommendation, deviation, case]`. A recommendation's cases are its profiles, padded."""
    pairs: Ints
    """`[recommendation * case * case]`: where it lies in the flat matrix."""


class ProfileSystem:
    """Solves by the matrix diag(1 / theta) + A' diag(1 / ridge) A, for the A of `Deviations`."""

    def __init__(self, deviations: Deviations) -> None:
        self._deviations, size, cells = deviations, deviations.profiles, deviations.game[0].size
        blocks = sum(cells * (count + 2 * cells // count) for count in deviations.shape)
        self.entries = size * size + blocks
        """The numbers that a factorisation holds."""
        self.operations: float = size**3 / 3 + 100 * self.entries
        """Its cost, as in `SwapSystem`."""

    @cached_property
    def _players(self) -> list[_Player]:
        deviations, size = self._deviations, self._deviations.profiles
        # The cells that are no profile share a last place, which is thrown away.
        numbers = deviations.places()
        starts, players = accumulate((n * n for n in deviations.shape), initial=0), []
        for axis, rows in enumerate(pairwise(starts)):
            payoffs, own = own_first(deviations.game[axis], axis), own_first(numbers, axis)
            cases = np.argsort(own < 0, axis=1, kind="stable")[:, : (own >= 0).sum(axis=1).max()]
            own, paid = np.take_along_axis(own, cases, 1), payoffs[:, cases].swapaxes(0, 1)
            gains = np.subtract(paid, np.take_along_axis(payoffs, cases, 1)[:, None], order="C")
            first, second = own[:, :, None], own[:, None]
            pairs = np.where((first < 0) | (second < 0), size * size, first * size + second)
            players.append(_Player(slice(*rows), gains, pairs.ravel()))
        return players

    def factorised(self, theta: Floats, ridge: Floats) -> Solve:
        deviations, size = self._deviations, len(theta)
        flat = np.zeros(size * size + 1)
        for rows, gains, pairs in self._players:
            products = (gains / ridge[rows].reshape(len(gains), -1, 1)).mT @ gains
            np.add.at(flat, pairs, products.ravel())
        diagonal = flat[: size * size : size + 1]
        diagonal += ROUNDING * diagonal + 1 / theta
        factor, failed = lapack.dpotrf(flat[:-1].reshape(size, size).T, 1, 0, 1)
        if failed:
            raise np.linalg.LinAlgError

        def solve(target: Floats, offset: Floats) -> tuple[Floats, Floats]:
            half = blas.dtrsv(factor, target - deviations.prices(offset / ridge), lower=1)
            primal = blas.dtrsv(factor, half, lower=1, trans=1)
            return primal, (deviations.excess(primal) + offset) / ridge

        return solve
