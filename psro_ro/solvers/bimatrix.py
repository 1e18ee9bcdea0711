"""A Nash equilibrium of a two-player game: fast methods first, each answer judged by its regret."""

from collections.abc import Iterator

import numpy as np

from psro_ro.arrays import Floats, PayoffTensor
from psro_ro.errors import SolverError
from psro_ro.solvers.exact_pivoting import exact_lemke_howson
from psro_ro.solvers.pivoting import lemke_howson, minimax
from psro_ro.solvers.scaling import is_constant_sum, tidy

ACCURATE = 1e-12
"""The regret at which the search ends at once."""
ACCEPTABLE = 1e-9
"""The regret that will do once `PATIENCE` paths have ended no better."""
PATIENCE = 8


def bimatrix_nash(game: PayoffTensor) -> list[Floats]:
    """Both players' mixtures, for a normalised game."""
    best, least = [], np.inf
    for tried, weights in enumerate(_candidates(game)):
        mixtures, regret = refined(game, weights)
        if regret < least:
            best, least = mixtures, regret
        if least <= (ACCURATE if tried < PATIENCE else ACCEPTABLE):
            return best
    raise SolverError(f"mss: no Lemke-Howson path of this {game.shape[1:]} game ended in time")


def _candidates(game: PayoffTensor) -> Iterator[Floats]:
    if is_constant_sum(game) and (weights := minimax(game)) is not None:
        yield weights
    labels = sum(game.shape[1:])
    # Path lengths vary hugely with the label, so long paths are cut short, ever less strictly.
    for method, attempts in ((lemke_howson, 48), (exact_lemke_howson, 32)):
        for attempt in range(attempts):
            limit = int((labels + 20) * 1.2**attempt)
            if (weights := method(game, _label(attempt, game), limit)) is not None:
                yield weights


def _label(attempt: int, game: PayoffTensor) -> int:
    """The players take turns, each from the first strategy on."""
    index, player = divmod(attempt, 2)
    return int(player * game.shape[1] + index % game.shape[1 + player])


def refined(game: PayoffTensor, weights: Floats) -> tuple[list[Floats], float]:
    """The mixtures for `[label]` weights, rid of the pivots' rounding, and their summed regret."""
    mixtures = [weights[: game.shape[1]], weights[game.shape[1] :]]
    if not all(0 < own.sum() < np.inf for own in mixtures):
        return mixtures, np.inf
    x, y = mixtures = [tidy(own) for own in mixtures]
    regret = _regret(game, x, y)
    if regret <= ACCURATE / 100:
        return mixtures, regret
    polished = [_equalising(game[1].T, x, y), _equalising(game[0], y, x)]
    polished_regret = _regret(game, *polished)
    return (polished, polished_regret) if polished_regret < regret else (mixtures, regret)


def _regret(game: PayoffTensor, x: Floats, y: Floats) -> float:
    rows, columns = game[0] @ y, x @ game[1]
    return float(rows.max() - x @ rows + columns.max() - columns @ y)


def _equalising(payoffs: Floats, mixture: Floats, reply: Floats) -> Floats:
    """The nearest mixture on the same support that makes the owner of `payoffs` indifferent."""
    values, support = payoffs @ mixture, np.flatnonzero(mixture)
    tight = (reply > 0) | (values > values.max() - ACCURATE)
    system = 1 + payoffs[tight][:, support]
    error = values[tight] - values[tight].mean()
    corrected = mixture.copy()
    corrected[support] -= np.linalg.lstsq(system, error, rcond=1e-12)[0]
    return tidy(corrected) if corrected.sum() > 0.5 else mixture
