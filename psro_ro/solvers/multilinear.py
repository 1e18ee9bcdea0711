"""Payoffs against independent mixtures, and their derivatives."""

from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from psro_ro.support.arrays import Floats, Ints, PayoffTensor

FEW_PLAYERS = 4
"""The slopes of so few are quickest pair by pair."""


def averaged(cells: Floats, mixtures: list[Floats], keep: tuple[int, ...]) -> Floats:
    """`[s1, ..., sn]` averaged over all players but those in `keep`, whose axes stay in order."""
    sizes = cells.shape
    tail = 1
    for player in reversed(range(len(mixtures))):
        if player in keep:
            tail *= sizes[player]
        elif tail == 1:
            cells = cells.reshape(-1, sizes[player]) @ mixtures[player]
        else:
            cells = mixtures[player] @ cells.reshape(-1, sizes[player], tail)
    return cells.reshape([sizes[player] for player in sorted(keep)])


def slopes(cells: Floats, mixtures: list[Floats], player: int) -> Floats:
    """`[own strategy, everyone's strategies]`: how each own value moves with the mixtures."""
    blocks = []
    for other, mixture in enumerate(mixtures):
        if other == player:
            blocks.append(np.zeros((cells.shape[player], len(mixture))))
        else:
            pair = averaged(cells, mixtures, (player, other))
            blocks.append(pair if player < other else pair.T)
    return np.hstack(blocks)


def all_slopes(game: PayoffTensor, mixtures: list[Floats]) -> Floats:
    """`[everyone's strategies, everyone's strategies]`: the players' `slopes`, stacked.

    Pair by pair, n players' payoffs would be read n times. Split in two halves, they are read
    twice: each half plays a small game against the other's mixtures, which gives its own pairs.
    """
    if len(game) <= FEW_PLAYERS:
        return np.vstack([slopes(own, mixtures, player) for player, own in enumerate(game)])
    half, sizes = len(game) // 2, game.shape[1:]
    (front, by_front), (back, by_back) = _chances(mixtures[:half]), _chances(mixtures[half:])
    cells, starts = game.reshape(len(game), len(front), len(back)), [0, *accumulate(sizes)]
    middle, matrix = starts[half], np.empty((starts[-1], starts[-1]))
    small = []
    for player, (start, end) in enumerate(pairwise(starts)):
        if player < half:
            small.append(cells[player] @ back)
            matrix[start:end, middle:] = by_front[start:end] @ cells[player] @ by_back.T
        else:
            small.append(front @ cells[player])
            against = cells[player] @ by_back[start - middle : end - middle].T
            matrix[start:end, :middle] = (by_front @ against).T
    for players, part in (slice(half), slice(middle)), (slice(half, None), slice(middle, None)):
        among = np.array(small[players]).reshape(-1, *sizes[players])
        matrix[part, part] = all_slopes(among, mixtures[players])
    return matrix


def _chances(mixtures: list[Floats]) -> tuple[Floats, Floats]:
    """The `[profile]` probabilities, and their derivatives `[everyone's strategies, profile]`."""
    played = _played(tuple(map(len, mixtures)))
    factors = np.concatenate(mixtures)[played]
    # Each player's factor is left out, not divided out, as it may be 0.
    others = np.ones(factors.shape)
    np.cumprod(factors[:-1], axis=0, out=others[1:])
    others[:-1] *= np.cumprod(factors[:0:-1], axis=0)[::-1]
    derivatives = np.zeros((played[-1, -1] + 1, played.shape[1]))
    derivatives[played, np.arange(played.shape[1])] = others
    return others[0] * factors[0], derivatives


@lru_cache(maxsize=32)
def _played(sizes: tuple[int, ...]) -> Ints:
    """`[player, profile]`: the strategy, numbered through all players."""
    own: Ints = np.indices(sizes).reshape(len(sizes), -1)
    own += np.cumsum([0, *sizes[:-1]])[:, None]
    return own


def summed_regret(game: PayoffTensor, mixtures: list[Floats]) -> float:
    values = [averaged(own, mixtures, (player,)) for player, own in enumerate(game)]
    return sum(float(own.max() - own @ x) for own, x in zip(values, mixtures, strict=True))
