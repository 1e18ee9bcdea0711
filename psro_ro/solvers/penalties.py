"""Games whose payoffs differ so widely in size that methods in float64 miss the small ones."""

from typing import Any, NamedTuple

import numpy as np

from psro_ro.solvers.gaps import own_first, regrets
from psro_ro.support.arrays import Floats, Joint, PayoffTensor
from psro_ro.support.precision import allowed_gain, stake

SMALL_STAKE = 1e-4
RESOLUTION = 1e-6
"""Methods in float64 are trusted with payoff differences down to this share of the range."""
NOTICED = 1e-9
"""The share of a player's stake by which welfare must be greater to count as more."""
PENALTY = 1e3
"""A loss this many times any other is a penalty."""
PROHIBITIVE = 1e7
"""A loss this many times any other is too large for a CCE to bear noticeably often."""


class Subgame(NamedTuple):
    """Some of each player's strategies."""

    shape: tuple[int, ...]
    """That of the whole game."""
    kept: tuple[Any, ...]

    def of(self, cells: Floats) -> Floats:
        """The part of `[..., s1, ..., sn]` that it keeps."""
        return np.ascontiguousarray(cells[..., *self.kept])

    def padded(self, joint: Joint) -> Joint:
        """Its joint distribution as one of the whole game."""
        whole = np.zeros(self.shape)
        whole[self.kept] = joint
        return whole


def strategic(payoffs: PayoffTensor) -> PayoffTensor:
    """A game with the same gains, less any huge terms that a player's own choice leaves alone."""
    game = payoffs
    for player, own in enumerate(payoffs):
        best, worst = own.max(axis=player, keepdims=True), own.min(axis=player, keepdims=True)
        if 0 < (best - worst).max() < SMALL_STAKE * (best.max() - worst.min()):
            game = game.copy()
            game[player] -= best
    return game


def is_resolved(payoffs: PayoffTensor, joint: Joint) -> bool:
    """Whether methods that work in units of each player's range can see what matters at `joint`.

    They cannot if a player has little at stake, and payoffs that differ lie very near each other.
    """
    likeliest = joint.argmax()
    for own in payoffs:
        centre = float(own.flat[likeliest])
        distances = np.abs(own - centre)
        span = distances.max()
        if np.vdot(joint, distances) < SMALL_STAKE * span:
            distinct = distances[distances > allowed_gain(0.0, centre)]
            if distinct.min(initial=np.inf) < RESOLUTION * span:
                return False
    return True


def are_comparable(payoffs: PayoffTensor) -> bool:
    """Whether each player's payoffs are visible in the sum of them all."""
    ranges = np.ptp(payoffs.reshape(len(payoffs), -1), axis=1)
    return bool((ranges[ranges > 0] >= SMALL_STAKE * ranges.max()).all())


def has_more_welfare(payoffs: PayoffTensor, new: Joint, old: Joint) -> bool:
    """Whether `new` has more welfare than `old`, by as much as any one player would notice."""
    gain, noticed = 0.0, np.inf
    for own in payoffs:
        mean = float(np.vdot(own, old))
        change, at_stake = float(np.vdot(own - mean, new - old)), stake(own, new + old, mean)
        # The rounding of one player's large payoffs must not outweigh another's gain.
        if abs(change) > 1e-14 * at_stake:
            gain, noticed = gain + change, min(noticed, NOTICED * at_stake)
    return gain > noticed


def unpenalised(payoffs: PayoffTensor, *, coarse: bool = False) -> Subgame | None:
    """The game without the strategies that always lose far more than any other.

    None if there are none. They are dominated, yet a CCE may play them rarely. So if `coarse`, they
    go only where that is too rare to notice, and could neither deter nor enrich the others.
    """
    ratio, losses, kept = PROHIBITIVE if coarse else PENALTY, regrets(payoffs), []
    for player, own in enumerate(losses):
        least, most = own_first(own, player).min(axis=1), own_first(own, player).max(axis=1)
        order = least.argsort()
        worst = np.maximum.accumulate(most[order])[:-1]
        splits = np.flatnonzero((worst > 0) & (least[order][1:] / ratio > worst))
        kept.append(np.sort(order[: splits[-1] + 1] if len(splits) else order))
    if tuple(map(len, kept)) == payoffs.shape[1:]:
        return None
    subgame = Subgame(payoffs.shape[1:], np.ix_(*kept))
    if coarse:
        rest = subgame.of(payoffs).reshape(len(payoffs), -1)
        ranges = np.ptp(rest, axis=1)
        surplus = sum(own - top for own, top in zip(payoffs, rest.max(axis=1), strict=True))
        threats = [np.take(own, kept[p], axis=p).max() for p, own in enumerate(losses)]
        if np.max(surplus) > 10 * ranges.max() or (threats > 10 * ranges).any():
            return None
    return subgame
