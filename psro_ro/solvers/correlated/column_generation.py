"""The (C)CE that maximises a linear objective.

An optimal basis has few profiles and few binding deviations, so HiGHS is given a small part of the
program. Deviations that its answer violates and profiles that would improve it are added, until
there are none.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from psro_ro.solvers.correlated.deviations import GAP_TOLERANCE, Basis, Deviations, Optimum, largest
from psro_ro.solvers.highs import basis_of, new_program, solved, start_from
from psro_ro.solvers.scaling import NEGLIGIBLE, tidy
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.errors import SolverError

MAX_WHOLE_ENTRIES = 6_000
"""A program with no more entries than this is solved whole."""
MAX_WARM_WHOLE_ENTRIES = 9_000
"""The same for a CE with the last game's basis to start from, which spares most of the pivots."""
SLACK_COST = 1e3
"""Slack in the constraints keeps every partial program feasible."""
VIOLATION = 1e-12
IMPROVEMENT = 1e-10
"""The least excess for which a row is added, and the least reduced cost for a profile."""

Stop: TypeAlias = Callable[[int, int], bool]
"""Whether to give up, after a round of so many pivots on so many entries."""


def vertex(
    deviations: Deviations,
    values: Floats,
    guess: Optimum | None,
    stop: Stop | None = None,
    primal: bool = False,
    allowed: float = 0.0,
) -> Optimum | None:
    """The optimum for `[profile]` values, unless HiGHS fails or is stopped.

    Each deviation may gain the `allowed` slack.
    """
    program = _Program(deviations, values, guess, stop, primal)
    with suppress(SolverError):
        found, slack = program.solve(values, SLACK_COST, allowed, np.inf)
        if slack > allowed + VIOLATION:
            # Some multiplier outweighs the cost: find a feasible part, then allow no more slack.
            _, slack = program.solve(0 * values, SLACK_COST, allowed, np.inf)
            found, _ = program.solve(values, 0.0, slack, slack)
        return found._replace(method="simplex with slack") if allowed else found
    return None


def least_epsilon(deviations: Deviations) -> float:
    """The least bound that a distribution can put on every gain: 0 or below."""
    rows, nothing = deviations.every_row(), np.zeros(deviations.profiles)
    # A deviation that dominates gains at least 0, whatever is played.
    if not len(rows) or deviations.profiles < deviations.game[0].size:
        return 0.0
    found, _ = _Program(deviations, nothing).solve(nothing, 1.0, -2, np.inf)
    least = float(deviations.excess(found.weights)[rows].max())
    return least if least < -IMPROVEMENT else 0.0


class _Program:
    """Column 0 is the slack, and row 0 makes the probabilities sum to `total`."""

    def __init__(
        self,
        deviations: Deviations,
        values: Floats,
        guess: Optimum | None = None,
        stop: Stop | None = None,
        primal: bool = False,
    ) -> None:
        options = {"simplex_strategy": 4, "simplex_scale_strategy": 2} if primal else {}
        self.deviations, self.stop, self.highs = deviations, stop, new_program(**options)
        self.method = "primal simplex" if primal else "simplex"
        # HiGHS allows no finer tolerance, so a finer one is had by making the weights larger.
        self.total = (GAP_TOLERANCE / deviations.tolerance) ** 2
        self.highs.addRow(self.total, self.total, 0, [], [])
        self.highs.addCol(0.0, 0.0, 0.0, 0, [], [])
        self.rows = self.profiles = np.empty(0, dtype=np.int64)
        self.batch = 10 + sum(deviations.shape) // 2
        self.max_rows = 10 * self.batch
        basis = guess.basis if guess else None
        most = MAX_WARM_WHOLE_ENTRIES if basis else MAX_WHOLE_ENTRIES
        self.is_whole = sum(deviations.shape) * deviations.profiles <= most
        if self.is_whole:
            rows, profiles = deviations.every_row(), np.arange(deviations.profiles)
        elif guess is None or guess.multipliers is None:
            rows, profiles = self.rows, largest(values, -np.inf, self.batch)
        else:
            rows = np.flatnonzero(guess.multipliers)
            scores = values - deviations.prices(guess.multipliers)
            profiles = np.union1d(
                np.flatnonzero(guess.weights), largest(scores, -np.inf, self.batch)
            )
        self._add_rows(rows)
        self._add_profiles(profiles, values)
        if basis and self.is_whole:
            start_from(
                self.highs, basis.profiles + 1, np.append(0, rows.searchsorted(basis.rows) + 1)
            )

    def _basis(self) -> Basis | None:
        """Only a whole CE has use for one: a CCE takes few pivots, and a part soon outgrows it."""
        if self.deviations.coarse or not self.is_whole:
            return None
        is_basic, is_tight = basis_of(self.highs)
        return Basis(self.profiles[is_basic[1:]], self.rows[is_tight[1:]])

    def _add_rows(self, rows: Ints) -> None:
        count, held = len(rows), self.deviations.columns(rows, self.profiles)
        # The slack's column, then the profiles', regrouped by row.
        owners = np.concatenate([np.arange(count), held.rows])
        columns = np.repeat(np.arange(len(self.profiles) + 1), [count, *np.diff(held.starts)])
        values = np.concatenate([np.full(count, -1.0), held.values])
        order = owners.argsort(kind="stable")
        starts = owners[order].searchsorted(np.arange(count))
        bounds = np.full(count, -np.inf), np.zeros(count)
        self.highs.addRows(count, *bounds, len(order), starts, columns[order], values[order])
        self.rows = np.concatenate([self.rows, rows])

    def _add_profiles(self, profiles: Ints, values: Floats) -> None:
        count, order = len(profiles), self.rows.argsort()
        starts, rows, entries = self.deviations.columns(self.rows[order], profiles)
        rows = np.insert(order[rows] + 1, starts[:-1], 0)
        entries = np.insert(entries, starts[:-1], 1.0)
        starts = starts[:-1] + np.arange(count)
        bounds = np.zeros(count), np.full(count, np.inf)
        self.highs.addCols(count, -values[profiles], *bounds, len(rows), starts, rows, entries)
        self.profiles = np.concatenate([self.profiles, profiles])

    def _drop_slack_rows(self, activities: Floats) -> None:
        """Ever more rarely, so that the search cannot cycle."""
        if len(self.rows) > self.max_rows:
            slack = np.flatnonzero(activities < -1e-6)
            self.highs.deleteRows(len(slack), slack + 1)
            self.rows = np.delete(self.rows, slack)
            self.max_rows = max(self.max_rows + 20, 3 * len(self.rows) // 2)

    def solve(self, values: Floats, cost: float, low: float, high: float) -> tuple[Optimum, float]:
        """Maximise values less `cost` times the slack, which lies from `low` to `high`."""
        deviations, highs = self.deviations, self.highs
        costs = np.concatenate([[cost], -values[self.profiles]])
        highs.changeColsCost(len(costs), np.arange(len(costs)), costs)
        highs.changeColBounds(0, low * self.total, high * self.total)
        while True:
            if solved(highs) != "kOptimal":
                raise SolverError("mss: HiGHS found no optimum")
            solution = highs.getSolution()
            primal, dual = np.array(solution.col_value) / self.total, np.array(solution.row_dual)
            weights, multipliers = np.zeros(deviations.profiles), np.zeros(deviations.rows)
            weights[self.profiles], multipliers[self.rows] = primal[1:], -dual[1:]
            excess = deviations.excess(weights, primal[0])
            excess[self.rows] = 0
            rows = deviations.worst(
                excess, VIOLATION / self.total, self.batch + len(self.rows) // 4
            )
            scores = values - deviations.prices(multipliers) + dual[0]
            scores[self.profiles] = 0
            profiles = largest(scores, IMPROVEMENT, self.batch + len(self.rows) // 4)
            if not len(rows) and not len(profiles):
                weights = tidy(weights, NEGLIGIBLE / self.total)
                return Optimum(weights, multipliers, self.method, self._basis()), float(primal[0])
            if self.stop and self.stop(highs.getInfo().simplex_iteration_count, highs.getNumNz()):
                raise SolverError("mss: the simplex method was stopped")
            self._drop_slack_rows(np.array(solution.row_value[1:]) / self.total)
            if len(rows):
                self._add_rows(rows)
            if len(profiles):
                self._add_profiles(profiles, values)
