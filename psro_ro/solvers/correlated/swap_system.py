"""The linear system of an interior-point step over the constraints of a CE.

A player's gains depend on the others only through the row space of that player's payoff matrix. In
a game tree its rank is bounded by the number of sequences, however large the population grows. So
each recommendation needs only that many equations, rather than one for each deviation.
"""

from collections.abc import Callable
from itertools import accumulate, combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_factor, lapack

from psro_ro.solvers.gaps import own_first
from psro_ro.support.arrays import Floats, PayoffTensor

ROUNDING = 1e-14
"""The share by which diagonals grow, so that rounding leaves the matrices positive definite."""


class _Player(NamedTuple):
    axis: int
    rows: slice
    """Where the player's deviations lie among all."""
    coordinates: Floats
    """`[strategy, rank]`: the payoffs in the basis."""
    basis: Floats
    """`[rank, the others' profile]`."""


class _Block(NamedTuple):
    """One player's equations, transformed so that their own part of the system is the identity."""

    frame: Floats
    """`[recommendation, deviation, rank]`: orthonormal columns that span the scaled gains."""
    whitening: Floats
    """`[recommendation, rank, rank]`."""
    cells: Floats
    """`[s1, ..., sn, rank]`: each profile's entries in the equations of its recommendation."""


class SwapSystem:
    """Solves (A diag(theta) A' + diag(ridge)) y = b for the matrix A of `Deviations`."""

    def __init__(self, game: PayoffTensor) -> None:
        self.shape, self.players, first_row = game.shape[1:], [], 0
        for axis, size in enumerate(self.shape):
            payoffs = own_first(game[axis], axis)
            left, values, right = np.linalg.svd(payoffs - payoffs[0], full_matrices=False)
            rank = max(1, int(np.count_nonzero(values > 1e-12)))
            rows = slice(first_row, first_row := first_row + size * size)
            self.players.append(_Player(axis, rows, left[:, :rank] * values[:rank], right[:rank]))
        # The player with most equations comes first, and is eliminated.
        self.players.sort(key=lambda player: -player.coordinates.size)
        self.starts = [0, *accumulate(player.coordinates.size for player in self.players)]
        size, kept = self.starts[-1], self.starts[-1] - self.starts[1]
        self.entries = size * kept + game[0].size * sum(len(own.basis) for own in self.players)
        """The numbers that a factorisation holds."""
        self.operations: float = kept * kept * (size - 2 * kept / 3) + 1000 * self.entries + 3e7
        """Its cost, in the operations of a matrix product that take as long."""

    def factorised(self, theta: Floats, ridge: Floats) -> Callable[[Floats], Floats]:
        """The map from b to y, for `[s1, ..., sn]` theta and `[row]` ridge."""
        scales, roots = ridge**-0.5, np.sqrt(theta)
        blocks = [self._block(player, scales, roots) for player in self.players]
        coupled = self._coupled(blocks)

        def solve(target: Floats) -> Floats:
            scaled, parts = scales * target, []
            for player, (frame, whitening, _) in zip(self.players, blocks, strict=True):
                own = scaled[player.rows].reshape(len(frame), -1, 1)
                along = frame.mT @ own
                parts.append((whitening @ along).ravel())
                # Projected twice, as the first time may cancel nearly all.
                own -= frame @ along
                own -= frame @ (frame.mT @ own)
            answer = coupled(np.concatenate(parts))
            for player, block, start in zip(self.players, blocks, self.starts, strict=False):
                part = answer[start : start + player.coordinates.size].reshape(
                    len(block.frame), 1, -1
                )
                scaled[player.rows] += (part @ block.whitening @ block.frame.mT).ravel()
            return np.asarray(scales * scaled)

        return solve

    def _block(self, player: _Player, scales: Floats, roots: Floats) -> _Block:
        axis, rows, coordinates, basis = player
        (count, rank), roots = coordinates.shape, roots.swapaxes(0, axis)
        gains = coordinates - coordinates[:, None]
        frame, triangle = np.linalg.qr(scales[rows].reshape(count, count, 1) * gains)
        equations = triangle @ basis * roots.reshape(count, 1, -1)
        gram = equations @ equations.mT * (1 + ROUNDING * np.eye(rank)) + np.eye(rank)
        whitening = np.linalg.inv(np.linalg.cholesky(gram))
        cells = (equations.mT @ whitening.mT).reshape(*roots.shape, rank)
        return _Block(frame, whitening, cells.swapaxes(0, axis))

    def _coupled(self, blocks: list[_Block]) -> Callable[[Floats], Floats]:
        """The solver of all blocks together, through the Schur complement of the first."""
        starts, first = self.starts, self.starts[1]
        if len(blocks) == 1:
            return lambda target: target
        upper = np.zeros((starts[-1], starts[-1] - first))
        for p, q in combinations(range(len(blocks)), 2):
            # Two players' recommendations share only the profiles that hold both.
            axes = self.players[p].axis, self.players[q].axis
            m, n = self.shape[axes[0]], self.shape[axes[1]]
            left, right = (
                np.moveaxis(cells, axes, (0, 1)).reshape(m, n, -1, cells.shape[-1])
                for cells in (blocks[p].cells, blocks[q].cells)
            )
            part = upper[starts[p] : starts[p + 1], starts[q] - first : starts[q + 1] - first]
            np.matmul(left.mT, right, out=part.reshape(m, -1, n, right.shape[-1]).swapaxes(1, 2))
        cross, rest = upper[:first], upper[first:]
        np.fill_diagonal(rest, 1 + ROUNDING)
        schur = blas.dsyrk(-1.0, cross.T, beta=1.0, c=rest.T, lower=1, overwrite_c=1)
        factor, _ = cho_factor(schur, lower=True, overwrite_a=True, check_finite=False)

        def solve(target: Floats) -> Floats:
            tail = lapack.dpotrs(factor, target[first:] - target[:first] @ cross, lower=1)[0]
            return np.concatenate([target[:first] - cross @ tail, tail])

        return solve
