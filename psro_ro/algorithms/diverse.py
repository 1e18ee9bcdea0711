"""Diverse PSRO: a response maximises its objective plus a bonus for being unlike the population.

A strategy is known by its row: what it gets against each profile of the others' populations.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from psro_ro.algorithms.base import Algorithm, Stage
from psro_ro.games.base import Game
from psro_ro.goals import Block, Goal, S
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import InputError
from psro_ro.support.precision import GAIN_TOLERANCE
from psro_ro.support.settings import NonNegative, settings


@settings
class Diverse(Algorithm):
    """On tables, the bonus is the gain in expected cardinality (Perez-Nieves et al. 2021).

    Elsewhere it is the distance of the response's row from all that mixtures of the population
    match or beat. Plain distance from their hull would also reward being worse.
    A strategy that is already held has no bonus, so it is chosen only if it is a best response.

    Examples:
        >>> run = Run(games.travelers_dilemma(), algorithm=algorithms.Diverse(weight=0.2))
        >>> run.finish().figures.payoffs
        [2.0, 2.0]
    """

    weight: NonNegative = 0.5
    """Of the bonus. It does not depend on the payoffs' unit."""

    deterministic = True

    def check(self, game: Game[Any], objectives: Sequence[Goal[Any]]) -> None:
        if not all(objective.linear for objective in objectives):
            raise InputError("algorithm: diverse needs a linear objective; use ro=original or swro")

    def goals(self, stage: Stage[S]) -> Sequence[Goal[S]]:
        return [] if _lists_rows(stage) else super().goals(stage)

    def admit(self, stage: Stage[S], responses: Block[S]) -> Block[S]:
        if _lists_rows(stage):
            return [[self._best_listed(stage, player)] for player in stage.players]
        rows = [_rows(stage, player, own[-1:])[0] for player, own in enumerate(responses)]
        hulls = [_held_rows(stage, player) for player in stage.players]
        goals = [self._outward(stage, p, beyond(hulls[p], rows[p])) for p in stage.players]
        found = [list(own) for own in responses]
        for goal, pushed in zip(
            wanted := [*filter(None, goals)], stage.respond(wanted), strict=True
        ):
            player = goal.player
            both = np.stack([rows[player], _rows(stage, player, [pushed])[0]])
            distances = [_size(beyond(hulls[player], row)) for row in both]
            plain, diverse = both @ _faced(stage, player) + self.weight * np.array(distances)
            if diverse > plain:
                found[player][-1] = pushed
        return found

    def _best_listed(self, stage: Stage[S], player: int) -> S:
        listed = stage.game.all_strategies(player)
        rows, held = _rows(stage, player, listed), _held_rows(stage, player)
        # The paper's payoffs lie between -1 and 1.
        middle, radius = (rows.max() + rows.min()) / 2, np.ptp(rows) / 2 or 1.0
        rows, held = (rows - middle) / radius, (held - middle) / radius
        new = [not stage.empirical.holds(player, strategy) for strategy in listed]
        bonuses = np.where(new, cardinality_gains(held, rows), 0.0)
        return listed[int(np.argmax(rows @ _faced(stage, player) + self.weight * bonuses))]

    def _outward(self, stage: Stage[S], player: int, direction: Floats) -> Goal[S] | None:
        """The objective, with the distance replaced by its tangent; None where that is flat.

        Distance is convex, so a best response to this goal can only raise the true sum.
        """
        if not direction.any() or not self.weight:
            return None
        slopes = self.weight * direction / (len(direction) * _size(direction))
        shape = [1 if p == player else size for p, size in enumerate(stage.empirical.sizes)]
        return stage.goal(player, (_faced(stage, player) + slopes).reshape(shape))


def cardinality_gains(held: Floats, rows: Floats) -> Floats:
    """How much each of `rows` would add to `trace(I - inv(I + held @ held.T))`.

    That is the expected size of a draw from the determinantal point process of the rows.
    """
    _, values, axes = np.linalg.svd(held, full_matrices=False)
    along, squares = (rows @ axes.T) ** 2, (rows**2).sum(axis=1)
    across, shrunk = np.maximum(squares - along.sum(axis=1), 0.0), 1 / (1 + values**2)
    return np.asarray((across + along @ shrunk**2) / (1 + across + along @ shrunk))


def beyond(held: Floats, row: Floats) -> Floats:
    """Where and by how much `row` beats the mixture of `held` rows that it beats least."""
    offsets = row - held
    scale = float(np.abs(offsets).max())
    if (offsets.max(axis=1) <= GAIN_TOLERANCE * scale).any():
        return np.zeros_like(row)

    # The weights that minimise this are a multiple of the nearest mixture's.
    def loss(weights: Floats) -> tuple[float, Floats]:
        excess, missing = np.maximum(weights @ offsets / scale, 0.0), 1 - weights.sum()
        return excess @ excess + missing**2, 2 * (offsets @ excess / scale - missing)

    first, bounds = np.full(len(held), 1 / len(held)), [(0.0, None)] * len(held)
    weights = minimize(loss, first, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-14).x
    return np.asarray(np.maximum(weights @ offsets / weights.sum(), 0.0))


def _size(difference: Floats) -> float:
    """The root of the mean square, which does not grow with the others' populations."""
    return float(np.sqrt(np.mean(difference**2)))


def _lists_rows(stage: Stage[S]) -> bool:
    """Whether to try every strategy, as the exact oracle would."""
    return stage.game.lists_strategies and stage.oracle.is_optimal(stage.game, stage.objectives[0])


def _faced(stage: Stage[S], player: int) -> Floats:
    """The target's weight on each entry of a row."""
    return np.asarray(stage.target.weights.sum(axis=player)).ravel()


def _held_rows(stage: Stage[S], player: int) -> Floats:
    return _as_rows(stage, player, stage.empirical.payoffs)


def _rows(stage: Stage[S], player: int, own: Sequence[S]) -> Floats:
    block: list[Sequence[S]] = list(stage.empirical.strategies)
    block[player] = own
    return _as_rows(stage, player, stage.game.payoffs(block, stage.seed).mean)


def _as_rows(stage: Stage[S], player: int, cells: Floats) -> Floats:
    values = np.moveaxis(stage.objectives[player].reward(np.moveaxis(cells, 0, -1)), player, 0)
    return values.reshape(len(values), -1)
