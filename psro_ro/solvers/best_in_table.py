"""The equilibrium of a table with the greatest weighted sum of payoffs, and a bound on that sum."""

from contextlib import suppress

import numpy as np

from psro_ro.solvers.base import Context
from psro_ro.solvers.concepts import Concept
from psro_ro.solvers.correlated.deviations import GAP_TOLERANCE, Deviations, largest
from psro_ro.solvers.correlated.methods import maximised, optimum
from psro_ro.solvers.correlated.program import Program
from psro_ro.solvers.nash import branching
from psro_ro.solvers.nash.max_welfare import branch_and_bound
from psro_ro.solvers.nash.solvers import Nash
from psro_ro.solvers.penalties import SMALL_STAKE, strategic, unpenalised
from psro_ro.solvers.scaling import extent, is_constant_sum, normalised, one_hot, usual_difference
from psro_ro.support.arrays import Floats, Joint, PayoffTensor, expected_payoffs
from psro_ro.support.errors import SolverError
from psro_ro.support.precision import PAYOFF_ROUNDING

QUICK_PROFILES = 150
"""Of a two-player game whose branch and bound costs next to nothing."""
MAX_EXACT = 10_000
"""The profiles of a table for which more digits than float64's may be affordable."""
MAX_SECONDS = 15.0
"""Of one linear program, by the solvers' formula for its work and not by a clock."""


def best_correlated(
    payoffs: PayoffTensor, concept: Concept, weights: Floats
) -> tuple[Joint, float]:
    """The best CCE or CE. The bound is the dual's: the most that any profile is worth, priced."""
    coarse = not concept.per_recommendation
    subgame = unpenalised(payoffs, coarse=coarse)
    # A CCE may play a penalised strategy very rarely, which matters unless welfare is the goal.
    if subgame and (not coarse or weights.min() == weights.max() > 0):
        joint, bound = best_correlated(subgame.of(payoffs), concept, weights)
        return subgame.padded(joint), bound
    game, values = normalised(strategic(payoffs)), np.tensordot(weights, payoffs, 1)
    if _has_one_scale(payoffs) and is_constant_sum(game):
        # Every equilibrium pays each player the game's value.
        joint = Nash()(payoffs)
        return joint, float(np.vdot(joint, values))
    top, unit = values.max(), np.ptp(values) or 1.0
    program = Program(payoffs, concept, "linear", (values - top) / unit)
    most, size = 0.0, np.inf
    with suppress(SolverError):
        joint, most = _in_floats(program, game)
        if values.size > MAX_EXACT or (program.is_met(joint) and program.suits_floats(joint)):
            return joint, float(top + unit * most)
        size = float(np.vdot(joint, np.abs(values))) or size

    # More digits are needed, and values in units of those that an answer meets.
    context, usual = Context(), min(usual_difference(values) or unit, size)
    joint = optimum(program._replace(coefficients=(values - np.median(values)) / usual), context)
    return joint, float(top + unit * most if context.flags or subgame else np.vdot(joint, values))


def _in_floats(program: Program, game: PayoffTensor) -> tuple[Joint, float]:
    """The best CE of a large table has hundreds of tiny weights, so the tolerance is a fine one."""
    deviations = Deviations(game, coarse=program.coarse, tolerance=GAP_TOLERANCE / 100)
    values = deviations.at_profiles(program.coefficients)
    found, prices, *_ = maximised(deviations, values, seconds=MAX_SECONDS)
    if prices is None:  # An interior-point method gives none, and ends this near the optimum.
        return deviations.joint(found), float(values @ found) + GAP_TOLERANCE
    prices = np.maximum(prices, 0)
    rounding = PAYOFF_ROUNDING * (1 + prices.sum())
    return deviations.joint(found), float((values - deviations.prices(prices)).max() + rounding)


def pure_equilibria(payoffs: PayoffTensor, weights: Floats, count: int) -> list[Joint]:
    """The best few."""
    stable = np.ones(payoffs.shape[1:], dtype=bool)
    for player, own in enumerate(payoffs):
        stable &= own == own.max(axis=player, keepdims=True)
    values = np.where(stable, np.tensordot(weights, payoffs, 1), -np.inf).ravel()
    return [one_hot(stable.size, k).reshape(stable.shape) for k in largest(values, -np.inf, count)]


def some_nash(payoffs: PayoffTensor, weights: Floats) -> Joint:
    """A good Nash equilibrium, quickly: the best, if there are two players and few strategies."""
    found = pure_equilibria(payoffs, weights, 1)
    if len(payoffs) == 2 and 1 < payoffs[0].size <= QUICK_PROFILES:
        found += [joint for joint in best_bimatrix_nash(payoffs, weights)[:1] if joint is not None]
    return max(found or [Nash()(payoffs)], key=lambda own: weights @ expected_payoffs(payoffs, own))


def best_bimatrix_nash(
    payoffs: PayoffTensor, weights: Floats, floor: Floats | None = None, least: float = -np.inf
) -> tuple[Joint | None, float]:
    """By branch and bound, with a bound which is infinite where it cannot be trusted.

    It looks only at equilibria that pay each player their `floor`, and whose sum is above `least`.
    """
    if subgame := unpenalised(payoffs):
        joint, bound = best_bimatrix_nash(subgame.of(payoffs), weights, floor, least)
        return None if joint is None else subgame.padded(joint), bound
    game, (lows, spans, _) = normalised(payoffs), extent(payoffs)
    spans = np.where(game.any(axis=(1, 2)), spans, 0.0)
    origin, unit = weights @ lows, np.abs(weights * spans).max() or 1.0
    floor = lows if floor is None else np.maximum(floor, lows)
    if (floor > lows + spans).any():
        return None, least
    shares, low = (floor - lows) / np.where(spans, spans, 1), float((least - origin) / unit)
    slopes, joint, most = weights * spans / unit, None, None
    if max(game.shape[1:]) <= branching.MAX_STRATEGIES:
        joint, most = branching.best_by_branching(game, slopes, low, shares)
    if most is None:  # HiGHS is hundreds of times slower, but copes with nearly equal strategies.
        joint, most = branch_and_bound(game, slopes, low, floor=shares, margin=branching.MARGIN)
    return joint, float(origin + unit * most) if _has_one_scale(payoffs) else np.inf


def _has_one_scale(payoffs: PayoffTensor) -> bool:
    """Whether a tolerance on each player's range is small beside what their choices change."""
    are_visible = (usual_difference(own) >= SMALL_STAKE * np.ptp(own) for own in payoffs)
    return all(are_visible) and strategic(payoffs) is payoffs
