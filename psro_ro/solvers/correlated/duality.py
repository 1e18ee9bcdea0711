"""Proofs by weak duality that a CCE found in float64 is the best, which spare a solve in decimals.

A profile's price is the sum of the deviations' gains there, each times a multiplier. Whatever the
multipliers, if none is negative, the mean price under a CCE is never positive.
"""

import numpy as np

from psro_ro.solvers.correlated.program import VALUE_MARGIN, Program
from psro_ro.solvers.penalties import NOTICED, are_comparable, strategic
from psro_ro.solvers.scaling import extent, tidy
from psro_ro.support.arrays import Arrays, Floats, Joint, PayoffTensor

MAX_GAINS = 10**7
"""Deviations with a multiplier, times profiles."""
TRACE = 1e-6
"""A weight that large multipliers may leave on a profile which should have none."""


def proved_best(program: Program, rough: Joint, memory: Arrays) -> Joint | None:
    """`rough`, perhaps without its traces, if it is an equilibrium to which none is preferred.

    The proof starts from the multipliers in `memory`, and trusts nothing about them.
    """
    if program.objective not in ("gini", "welfare") or not program.coarse or program.epsilon:
        return None
    if "multipliers" not in memory or len(memory["multipliers"]) * rough.size > MAX_GAINS:
        return None
    joint = next(filter(program.is_met, (rough, tidy(rough, TRACE))), None)
    if joint is None:
        return None
    proves = _has_most_welfare if program.objective == "welfare" else _has_most_impurity
    with np.errstate(all="ignore"):  # A bound that overflows fails its test.
        gains = _gains(program.payoffs, memory)
        return joint if proves(program, joint, gains, memory["multipliers"]) else None


def _gains(payoffs: PayoffTensor, memory: Arrays) -> Floats:
    """`[deviation, profile]`, in the units for which the multipliers were found."""
    ranges = extent(strategic(payoffs))[1]
    gains = np.empty((len(memory["multipliers"]), payoffs[0].size))
    for own, (player, _, played) in zip(gains, memory["rows"].T, strict=True):
        deviating = np.take(payoffs[player], [played], axis=player)
        own[:] = (deviating - payoffs[player]).ravel() / ranges[player]
    return gains


def _least_prices(gains: Floats, multipliers: Floats) -> Floats:
    """`[profile]`, less all that rounding can have added."""
    allowed = np.maximum(multipliers, 0)
    rounding = (len(gains) + 4) * np.finfo(float).eps * (allowed @ np.abs(gains))
    return np.asarray(allowed @ gains - rounding)


def _has_most_impurity(program: Program, joint: Joint, gains: Floats, multipliers: Floats) -> bool:
    """A CCE x has `1 <= x @ scores`, which bounds its value by Cauchy and Schwarz."""
    scores = np.maximum(1 - _least_prices(gains, multipliers), 0)
    bound = np.log(program.coefficients.ravel() @ scores**2)
    return bool(bound <= program.value(joint) + VALUE_MARGIN)


def _has_most_welfare(program: Program, joint: Joint, gains: Floats, multipliers: Floats) -> bool:
    """Whether no profile's lead in welfare is above its price by a share that would be noticed.

    Then the same holds for the mean under any CCE, which is what `has_more_welfare` asks.
    """
    if not are_comparable(program.payoffs):
        return False
    cells, weights = program.payoffs.reshape(len(program.payoffs), -1), joint.ravel()
    # From a cell of the game first, as those differences are exact where they are small.
    centred = cells - cells[:, [weights.argmax()]]
    centred -= (centred @ weights)[:, None]
    at_stake = np.abs(centred) + (np.abs(centred) @ weights)[:, None]
    leads = centred.sum(axis=0) + 1e-14 * at_stake.sum(axis=0)
    unit = extent(program.payoffs)[1].max() or 1.0
    leads, noticed = leads / unit, NOTICED * at_stake.min(axis=0) / unit
    excess = leads - _least_prices(gains, multipliers)
    if (excess <= noticed).all():
        return True
    if not (len(gains) and np.isfinite(excess).all()):
        return False
    # They were found for a rounded welfare, so they are fitted again where they only just do.
    tight = excess > -NOTICED
    correction = np.linalg.lstsq(gains[:, tight].T, excess[tight])[0]
    return bool((leads - _least_prices(gains, multipliers + correction) <= noticed).all())
