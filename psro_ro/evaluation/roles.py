"""Regret in a role-symmetric game: a role's best gain counts once for each of its players."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from psro_ro.empirical.roles import MixtureSolution
from psro_ro.evaluation.confidence import UPPER_LEVEL, error_of_best
from psro_ro.evaluation.regret import Regret, deviation_goals
from psro_ro.games.roles.base import Gains, SymmetricGame
from psro_ro.goals import Goal
from psro_ro.solvers.concepts import NASH

REDUCED = "regret: that of the reduced game, as the data lacks the full game's profiles"

Respond = Callable[[Sequence[Goal[Any]]], list[Any]]


def role_regret(
    game: SymmetricGame, solution: MixtureSolution, seed: int, respond: Respond, flags: list[str]
) -> Regret:
    """By every strategy, or else by those that `respond` finds; on the episodes of `seed`."""
    cases, goals = zip(*deviation_goals(solution, NASH), strict=True)
    tried: list[Sequence[Any]]
    if game.lists_strategies:
        tried = [game.all_strategies(goal.player) for goal in goals]
    else:
        found = zip(respond(goals), cases, strict=True)
        tried = [list(dict.fromkeys([response, *case.own])) for response, case in found]
    roles = [game.gains(goal.others, own, seed) for goal, own in zip(goals, tried, strict=True)]

    def summed(figures: Callable[[Gains], Any]) -> float:
        return float(np.dot(game.role_players, [figures(gains) for gains in roles]))

    value = summed(lambda gains: np.nanmax(gains.values, initial=0))
    is_whole = not any(np.isnan(gains.values).any() for gains in roles)
    is_reduced, is_floor = any(gains.is_reduced for gains in roles), not game.lists_strategies
    if is_reduced and REDUCED not in flags:
        flags.append(REDUCED)
    if game.sampled:
        stderr = float(np.hypot.reduce(np.multiply(game.role_players, list(map(_error, roles)))))
        upper = summed(_upper) if is_whole and not (is_reduced or is_floor) else None
        return Regret(value, "estimate", stderr, upper, is_floor)
    if is_reduced or not is_whole:
        return Regret(value, "estimate" if is_reduced else "lower_bound")
    return Regret(value, "exact", is_zero=all((own.values <= own.allowed).all() for own in roles))


def _error(gains: Gains) -> float:
    assert gains.errors is not None
    return error_of_best(gains.values, gains.errors)


def _upper(gains: Gains) -> float:
    """As in `listed_regret`, the bound has to hold only for the truly best deviation."""
    from scipy.special import stdtrit

    margins = gains.margins
    if margins is None:
        assert gains.errors is not None
        margins = stdtrit(gains.degrees_of_freedom, UPPER_LEVEL) * gains.errors
    return float((gains.values + margins).max(initial=0))
