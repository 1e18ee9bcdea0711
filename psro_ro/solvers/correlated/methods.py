"""Which method solves a program over (C)CEs, and why. Every such decision is made here.

An optimum usually has few binding deviations, so the first method works on a few at a time: the
simplex method for a linear objective, and Newton's method for Gini or entropy. In a degenerate CE
thousands bind, and those methods crawl. The interior-point method takes some twenty steps however
many bind, but each involves them all. So it takes over once the first method has failed or has
cost as much, which at worst doubles the time. Costs are seconds by formulas fitted on one machine,
so that no clock sways a result. Where a table is too large for that method and the simplex method
crawls too, gradient steps first screen the profiles.

All of these work in float64, to a share of each player's payoff range. Where penalties or unequal
scales make that too coarse, the penalised strategies are dropped, or else decimals take over.
"""

import logging
from collections.abc import Iterator
from copy import copy
from decimal import Decimal
from functools import cached_property

import numpy as np

from psro_ro.solvers import scaling, warm_start
from psro_ro.solvers.base import Context
from psro_ro.solvers.bimatrix import bimatrix_nash
from psro_ro.solvers.correlated import column_generation, decimal_methods, screening
from psro_ro.solvers.correlated.deviations import GAP_TOLERANCE, Deviations, Optimum
from psro_ro.solvers.correlated.dual_gradient import dual_gradient
from psro_ro.solvers.correlated.dual_newton import Impurity, dual_newton
from psro_ro.solvers.correlated.duality import proved_best
from psro_ro.solvers.correlated.interior_point import Cost, InteriorPoint
from psro_ro.solvers.correlated.profile_system import ProfileSystem
from psro_ro.solvers.correlated.program import Program
from psro_ro.solvers.correlated.swap_system import SwapSystem
from psro_ro.solvers.decimals import CONFIRMING, as_decimals, in_decimals, negligible
from psro_ro.solvers.penalties import is_resolved, strategic, unpenalised
from psro_ro.support.arrays import Floats, Joint, product
from psro_ro.support.errors import LimitError, SolverError

NEWTON_SECONDS = SIMPLEX_SECONDS = 0.3
"""What a CE may spend on its first method before gradient steps are tried."""
LONG_SECONDS = 10.0
"""A wait that the user is told of, and the most for a method that may never converge."""
LEAST_INTERIOR_SECONDS = 5e-3
LEAST_FIRST_SECONDS = 1e-2
"""What the first method may always spend, as its answers are exact and a start for the next."""
MAX_INTERIOR_ENTRIES = 60_000_000
MAX_NEWTON_ROWS = 3000
MAX_WARM_MULTIPLIER = 1e6
"""Larger multipliers come of near-degeneracy, and are a worse start than none."""
INFEASIBLE = "epsilon is infeasible: the least feasible one used"


def optimum(program: Program, context: Context) -> Joint:
    """The program's answer. `context.method` names the method that gave it."""
    rough, is_met = _checked_in_floats(program, context, GAP_TOLERANCE)
    if not is_met and is_resolved(program.payoffs, rough):
        # A near miss: the stakes are a little smaller than the range.
        afresh = Context()
        rough, is_met = _checked_in_floats(program, afresh, GAP_TOLERANCE / 100)
        context.method = afresh.method
    if is_met and program.suits_floats(rough):
        return rough
    if (proved := proved_best(program, rough, context.memory)) is not None:
        return proved
    if not program.epsilon and (subgame := unpenalised(program.payoffs, coarse=program.coarse)):
        afresh = Context(flags=context.flags)
        joint, context.method = optimum(program.on(subgame), afresh), afresh.method
        return subgame.padded(joint)
    try:
        joint = _in_decimals(program, rough, CONFIRMING if is_met else 1.0, context.flags)
    except LimitError:
        if not is_met:
            raise
        context.flags.append("an equilibrium, but float64 cannot tell whether it is the best")
        return rough
    if is_met and not program.epsilon and not program.prefers(joint, rough):
        return rough
    context.method = "decimal arithmetic"
    return joint


def _checked_in_floats(program: Program, context: Context, tolerance: float) -> tuple[Joint, bool]:
    try:
        with np.errstate(all="ignore"):  # A method that overflows fails its check.
            joint, context.method = _in_floats(program, context, tolerance)
    except SolverError:
        return scaling.tidy(np.ones(program.coefficients.shape)), False
    if program.is_met(joint):
        return joint, True
    # Where nothing is at stake, even a trace of weight on a worse profile is too much.
    joint = scaling.tidy(joint, threshold=1e-9)
    return joint, program.is_met(joint)


def _in_floats(program: Program, context: Context, tolerance: float) -> tuple[Joint, str]:
    payoffs, objective, memory = strategic(program.payoffs), program.objective, context.memory
    game = scaling.normalised(payoffs, jointly=program.epsilon != 0)
    breaks_ties = objective == "welfare" and program.coefficients.any()
    constant_sum = objective == "welfare" and not breaks_ties and scaling.is_constant_sum(game)
    if constant_sum and scaling.is_constant_sum(scaling.normalised(program.payoffs)):
        # Every equilibrium pays each player the game's value, so Nash is as good as any.
        return product(bimatrix_nash(game)), "minimax"
    epsilon = min(
        program.epsilon and program.epsilon / (scaling.extent(payoffs)[1].max() or 1.0), 1.0
    )
    if epsilon < 0:
        least = column_generation.least_epsilon(Deviations(game, coarse=program.coarse))
        context.flags += [INFEASIBLE] * bool(-np.inf < epsilon < least)
        epsilon = max(epsilon, least)
    deviations = Deviations(game, coarse=program.coarse, epsilon=epsilon, tolerance=tolerance)
    values = coefficients = deviations.at_profiles(program.coefficients)
    if objective == "linear":  # A random objective has no use for a warm start.
        found = maximised(deviations, values)
        return deviations.joint(found.weights), found.method
    if objective == "welfare":
        values = deviations.at_profiles(scaling.scaled_welfare(program.payoffs))
    key = warm_start.fingerprint((objective, program.coarse, float(epsilon)), game, values)
    last = deviations.recall(memory)
    if last is not None and warm_start.is_unchanged(memory, key):
        found = last
    else:
        if objective == "welfare":
            found = maximised(deviations, values, last)
        else:
            prior = values if objective == "gini" else np.ones(len(values))
            problem = Impurity(deviations, prior / prior.sum(), entropy=objective == "entropy")
            ends = filter(None, _impurity_attempts(problem, last))
            attempts = (end._replace(weights=scaling.tidy(end.weights)) for end in ends)
            found = _first_within_tolerance(deviations, attempts)
        deviations.remember(memory, key, found)
    for weight in (1e-4, 1e-6, 1e-8) if breaks_ties else ():
        # A small enough share of the coefficients only breaks ties.
        tilted = maximised(deviations, values + weight * coefficients, found)
        if values @ (found.weights - tilted.weights) <= 1e-10:
            found = tilted
            break
    return deviations.joint(found.weights), found.method


def maximised(
    deviations: Deviations, values: Floats, guess: Optimum | None = None, seconds: float = np.inf
) -> Optimum:
    """The equilibrium with the greatest mean of `[profile]` values, which are of order 1.

    Raises `LimitError` once the simplex method has cost more than these estimated `seconds`.
    """
    return _first_within_tolerance(deviations, _linear_attempts(deviations, values, guess, seconds))


def _first_within_tolerance(deviations: Deviations, attempts: Iterator[Optimum | None]) -> Optimum:
    for found in attempts:
        if found is not None and deviations.gap(found.weights) <= deviations.tolerance:
            return found
    raise SolverError(f"mss: no method in float64 solved this {deviations.shape} game")


def _linear_attempts(
    deviations: Deviations, values: Floats, guess: Optimum | None, seconds: float
) -> Iterator[Optimum | None]:
    best = scaling.one_hot(len(values), values.argmax())
    if deviations.excess(best).max() <= column_generation.VIOLATION:
        yield Optimum(best, np.zeros(deviations.rows), "best profile")
    costs = _Costs(deviations, guess, seconds)
    screens = bool(np.ptp(values))
    stop = costs.stops_before_screening if screens else costs.stops_simplex
    yield column_generation.vertex(deviations, values, guess, stop)
    if screens and costs.prefers_screening():
        yield screening.screened(deviations, values)
        yield column_generation.vertex(deviations, values, guess, costs.stops_simplex)
    if not np.ptp(values):
        # All are optimal, and a vertex has far fewer profiles than the middle of them.
        values = np.random.default_rng(0).random(len(values))
    yield from costs.interior_points(lambda weights: (-values, 0.0))
    # Nearly repeated strategies can defeat both, yet not the slower primal simplex with scaling.
    yield column_generation.vertex(deviations, values, guess, primal=True)
    # Last, a little slack gives the feasible set an interior.
    yield column_generation.vertex(deviations, values, guess, allowed=deviations.slack(0.3))


def _impurity_attempts(problem: Impurity, last: Optimum | None) -> Iterator[Optimum | None]:
    deviations, costs = problem.deviations, _Costs(problem.deviations, last)
    start = cold = np.zeros(deviations.rows)
    if last and last.multipliers is not None and last.multipliers.max() < MAX_WARM_MULTIPLIER:
        start = last.multipliers
    yield dual_newton(problem, start, costs.stops_first_newton)
    if not deviations.coarse and costs.interior_seconds > NEWTON_SECONDS:
        # Gradient steps are cheap however many deviations bind, and often enough.
        step_seconds = 1e-4 + 1.5e-10 * deviations.game[0].size * sum(deviations.shape)
        seconds = min(costs.interior_seconds / 4, LONG_SECONDS)
        yield dual_gradient(problem, start, int(seconds / step_seconds))
    # A CE that defeats Newton's method has large multipliers, which are slow to reach from below.
    yield from costs.interior_points(problem.cost, 1.0 if deviations.coarse else 100.0)
    # With no rival left, Newton's method gets longer, and a little slack to bound its multipliers.
    relaxed, costs.spent = copy(deviations), 0.0
    relaxed.epsilon += deviations.slack(0.1)
    if found := dual_newton(problem._replace(deviations=relaxed), cold, costs.refuses_newton):
        yield found._replace(method="Newton with slack")


class _Costs:
    """The estimated seconds spent on one program, against those of the interior-point method."""

    def __init__(self, deviations: Deviations, last: Optimum | None, most: float = np.inf) -> None:
        self._most = most
        self.deviations, self.spent, self._announced = deviations, 0.0, deviations.coarse
        # Where the last game had no use for a method with multipliers, this one may have none.
        is_doubtful = last is not None and last.multipliers is None
        self._patience = 0.2 if is_doubtful else 1.0
        self._head_start = LEAST_FIRST_SECONDS if is_doubtful else 0.0

    @cached_property
    def _systems(self) -> list[ProfileSystem | SwapSystem]:
        """Those of a CE that fit, the quickest first."""
        if self.deviations.coarse:
            return []
        both: list[ProfileSystem | SwapSystem]
        both = [ProfileSystem(self.deviations), SwapSystem(self.deviations.game)]
        fitting = (system for system in both if system.entries <= MAX_INTERIOR_ENTRIES)
        return sorted(fitting, key=lambda system: system.operations)

    @property
    def interior_seconds(self) -> float:
        """Infinite where it should never take over from a method that is still working."""
        operations = self._systems[0].operations if self._systems else np.inf
        return LEAST_INTERIOR_SECONDS + operations / 6e9

    def interior_points(self, cost: Cost, multiplier: float = 1.0) -> Iterator[Optimum | None]:
        """`SwapSystem` loses less to rounding, so it has the last word."""
        if self.deviations.coarse:
            yield InteriorPoint(self.deviations, None).solve(cost, multiplier)
        for system in self._systems:
            self._announce(self.interior_seconds)
            yield InteriorPoint(self.deviations, system).solve(cost, multiplier)
            if isinstance(system, SwapSystem):
                return

    def stops_simplex(self, pivots: int, entries: int) -> bool:
        self.spent += 2e-4 + (pivots + 20) * (5e-6 + 2e-9 * entries)
        if self.spent > self._most:
            raise LimitError(f"this {self.deviations.shape} game takes too long to solve")
        return self._interior_is_cheaper()

    @property
    def _screening_seconds(self) -> float:
        """Of its gradient steps. The rest takes about twice as long."""
        products: int = self.deviations.game[0].size * sum(self.deviations.shape)
        return screening.STEPS * (8e-5 + 6e-11 * products)

    def stops_before_screening(self, pivots: int, entries: int) -> bool:
        if self.stops_simplex(pivots, entries):
            return True
        allowed = max(SIMPLEX_SECONDS, self._screening_seconds / 5)
        return self.spent > allowed and self.prefers_screening()

    def prefers_screening(self) -> bool:
        """Whether it is affordable, and quicker than the interior-point method on all profiles."""
        if self.deviations.coarse or self.deviations.epsilon:
            return False
        return self._screening_seconds < min(self._most, self.interior_seconds / 3)

    def stops_first_newton(self, rows: int) -> bool:
        if self.deviations.coarse:
            return self.refuses_newton(rows)
        return self._after_newton_step(rows) > NEWTON_SECONDS or self._interior_is_cheaper()

    def refuses_newton(self, rows: int) -> bool:
        if self._after_newton_step(rows) > (1e300 if self.deviations.coarse else LONG_SECONDS):
            raise LimitError(
                f"mss: this {self.deviations.shape} game has too many binding constraints to "
                f"solve in good time; use {'mwcce' if self.deviations.coarse else 'mgcce'}"
            )
        return False

    def _after_newton_step(self, rows: int) -> float:
        self.spent += 3e-4 + 4e-10 * rows**3 if rows <= MAX_NEWTON_ROWS else np.inf
        return self.spent

    def _interior_is_cheaper(self) -> bool:
        self._announce(self.spent)
        seconds = self._head_start + self.spent / self._patience
        return seconds > LEAST_FIRST_SECONDS and seconds > self.interior_seconds

    def _announce(self, seconds: float) -> None:
        if LONG_SECONDS < seconds < np.inf and not self._announced:
            self._announced = True
            message = "The CE of this %s game may take minutes. A CCE solver is far quicker."
            logging.getLogger(__name__).info(message, self.deviations.shape)


def _in_decimals(program: Program, guess: Joint, budget: float, flags: list[str]) -> Joint:
    with in_decimals(program.payoffs, budget) as game:
        deviations = decimal_methods.DecimalDeviations(game, coarse=program.coarse)
        if program.objective in ("linear", "welfare"):
            values = as_decimals(program.coefficients)
            if program.objective == "welfare":
                values = game.welfare() + values * max(game.ranges) * negligible(0.3)
            return decimal_methods.vertex(deviations, values.ravel(), guess)
        wanted = Decimal(program.epsilon)
        least = decimal_methods.least_epsilon(deviations, guess) if wanted < 0 else wanted
        flags[:] = [flag for flag in flags if flag != INFEASIBLE]
        flags += [INFEASIBLE] * (wanted.is_finite() and wanted < least)
        deviations.epsilon = max(wanted, least)
        return decimal_methods.newton(deviations, program)
