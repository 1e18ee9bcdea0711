"""What players gain by deviating within an empirical game, in payoff units."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from psro_ro.support.arrays import Floats, Joint, PayoffTensor, marginal, product

Cell = TypeVar("Cell", bound=np.generic)


def own_first(cells: NDArray[Cell], player: int) -> NDArray[Cell]:
    """`[s1, ..., sn]` as a matrix `[own strategy, the others' profile]`."""
    return cells.swapaxes(0, player).reshape(cells.shape[player], -1)


def own_rows(cells: NDArray[Cell], player: int) -> NDArray[Cell]:
    """As `own_first`, in the one memory layout that kernels are compiled for."""
    return np.ascontiguousarray(own_first(cells, player))


def coarse_gains(payoffs: Floats, joint: Floats) -> Floats:
    """`[d]`: the gain from always playing d. Both arguments are laid out by `own_first`."""
    return np.asarray(payoffs @ joint.sum(axis=0) - np.einsum("ij,ij", payoffs, joint))


def swap_gains(payoffs: Floats, joint: Floats) -> Floats:
    """`[r, d]`: the gain from playing d when told r, weighted by the probability of r."""
    values = joint @ payoffs.T
    return np.asarray(values - values.diagonal()[:, None])


def cce_gap(payoffs: PayoffTensor, joint: Joint) -> float:
    """The sum over players of the best gain from ignoring the recommendation, or 0.

    `joint` `[s1, ..., sn]` is a distribution over the profiles of `payoffs`.

    Examples:
        >>> chicken = np.array([[[0, 7], [2, 6]], [[0, 2], [7, 6]]])
        >>> solvers.cce_gap(chicken, np.array([[0, 0.5], [0.5, 0]]))
        0.0
    """
    return sum(
        max(0.0, float(coarse_gains(own_first(own, p), own_first(joint, p)).max()))
        for p, own in enumerate(payoffs)
    )


def ce_gap(payoffs: PayoffTensor, joint: Joint) -> float:
    """The sum over players and recommendations of the best probability-weighted gain.

    `joint` `[s1, ..., sn]` is a distribution over the profiles of `payoffs`.

    Examples:
        >>> chicken = np.array([[[0, 7], [2, 6]], [[0, 2], [7, 6]]])
        >>> solvers.ce_gap(chicken, np.array([[0, 0], [0, 1.0]]))
        2.0
    """
    return sum(
        float(swap_gains(own_first(own, p), own_first(joint, p)).max(axis=1).sum())
        for p, own in enumerate(payoffs)
    )


def regrets(payoffs: PayoffTensor) -> PayoffTensor:
    """What a best response gains at each profile. Negated, it has the game's equilibria."""
    return np.array([own.max(axis=p, keepdims=True) - own for p, own in enumerate(payoffs)])


def independent(joint: Joint) -> Joint:
    """The product of the marginals."""
    return product([marginal(joint, player) for player in range(joint.ndim)])


def nash_conv(payoffs: PayoffTensor, joint: Joint) -> float:
    """The summed regret of players who draw from their marginals independently.

    `joint` `[s1, ..., sn]` is a distribution over the profiles of `payoffs`.

    Examples:
        >>> chicken = np.array([[[0, 7], [2, 6]], [[0, 2], [7, 6]]])
        >>> solvers.nash_conv(chicken, np.array([[0, 0.5], [0.5, 0]]))
        0.5
    """
    return cce_gap(payoffs, independent(joint))
