"""Regret in a sampled game that lists its strategies, with an upper confidence bound."""

import numpy as np

from psro_ro.empirical.solution import Recommendation, Solution
from psro_ro.evaluation.regret import Regret, deviation_goals
from psro_ro.games.base import Game, as_measure
from psro_ro.goals import Goal
from psro_ro.solvers.concepts import Concept
from psro_ro.solvers.gaps import own_first
from psro_ro.support.arrays import Floats, marginal

UPPER_LEVEL = 0.975
"""Of the normal bound behind `Regret.upper`. Skewed noise uses up the margin over 95%."""


def listed_regret(game: Game[int], solution: Solution[int], concept: Concept, seed: int) -> Regret:
    """By every strategy, on the episodes of `seed`.

    The upper bound has to hold only for each truly best deviation, which the samples do not
    choose, so it needs no correction for the number of strategies.
    """
    value = variance = upper = 0.0
    for case, goal in deviation_goals(solution, concept):
        gains, errors, margins = sampled_gains(game, case, goal, seed)
        value += max(0.0, gains.max())
        upper += max(0.0, (gains + margins).max())
        variance += error_of_best(gains, errors) ** 2
    return Regret(float(value), "estimate", float(np.sqrt(variance)), float(upper))


def error_of_best(gains: Floats, errors: Floats) -> float:
    """The standard error of the greatest gain that is uncertain, and not missing.

    Keeping to a pure answer gains nothing for certain, which says nothing of the other deviations.
    """
    return float(errors[np.where((errors > 0) & ~np.isnan(gains), gains, -np.inf).argmax()])


def sampled_gains(
    game: Game[int], case: Recommendation[int], goal: Goal[int], seed: int
) -> tuple[Floats, Floats, Floats]:
    """`[deviation]`: the weighted gain, its standard error and its margin of error."""
    from scipy.special import stdtrit

    others, player = case.others, goal.player
    cells = game.payoffs(others.block(game.all_strategies(player)), seed)
    if cells.samples is not None:
        deviated = others.average(goal.reward(np.moveaxis(cells.samples, 1, -1)))
        followed = case.answer.replayed(game, seed, as_measure(goal.reward))
        episodes = case.probability * deviated - followed
        errors = episodes.std(axis=0, ddof=1) / np.sqrt(len(episodes))
        errors[errors < 1e-12 * np.abs(followed).max()] = 0.0
        return episodes.mean(axis=0), errors, stdtrit(len(episodes) - 1, UPPER_LEVEL) * errors

    # The cells of a data set are independent. These matrices are `[own, the others' profile]`.
    assert cells.margins is not None
    mean, errors, margins = (
        own_first(goal.reward(np.moveaxis(each, 0, -1)), player)
        for each in (cells.mean, cells.stderr, cells.margins)
    )
    weights, answer = case.answer.weights, np.zeros_like(mean)
    kept = [marginal(weights, p) > (-1 if p == player else 0) for p in range(weights.ndim)]
    answer[list(case.own)] = own_first(weights[np.ix_(*kept)], player)
    facing = answer.sum(axis=0)

    def summed(errors: Floats, power: int) -> Floats:
        """The sum over cells of (weight in the gain x error) to a power."""
        terms = (answer * errors) ** power
        own = (np.abs(facing - answer) * errors) ** power
        return np.asarray(np.maximum(terms.sum() - terms.sum(axis=1), 0) + own.sum(axis=1))

    return mean @ facing - np.vdot(mean, answer), np.sqrt(summed(errors, 2)), summed(margins, 1)
