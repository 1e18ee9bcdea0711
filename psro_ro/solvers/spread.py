"""(C)CEs that spread their weight: maximum Gini impurity (Marris et al. 2021), or entropy."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from psro_ro.arrays import Joint, PayoffTensor, product
from psro_ro.errors import SolverError
from psro_ro.settings import settings
from psro_ro.solvers.base import Concept, Context, Repeats, Solver
from psro_ro.solvers.column_generation import least_epsilon
from psro_ro.solvers.deviations import ACCEPTABLE, Deviations, Optimum
from psro_ro.solvers.dual_newton import Spread, dual_newton
from psro_ro.solvers.interior_point import InteriorPoint
from psro_ro.solvers.scaling import extent, normalised, tidy
from psro_ro.solvers.warm_start import fingerprint, recall, remember, same_answer

LARGEST_GUESS = 1e6
"""Larger multipliers come of near-degeneracy, and are a worse start than none."""


def _attempts(problem: Spread, context: Context) -> Iterator[Optimum | None]:
    last = recall(context.memory, problem.deviations)
    interior = InteriorPoint(problem.deviations, last)
    start = cold = np.zeros(problem.deviations.rows)
    if last is not None and last.multipliers is not None and last.multipliers.max() < LARGEST_GUESS:
        start = last.multipliers
    yield dual_newton(problem, start, interior.is_cheaper)
    yield interior.solve(problem.cost, problem.epsilon)
    yield dual_newton(problem, cold)
    # A little slack gives the feasible set an interior, and so bounds the multipliers.
    for share in (0.1, 0.8):
        slack = share * ACCEPTABLE / problem.deviations.cases
        yield dual_newton(problem._replace(epsilon=problem.epsilon + slack), cold)


def _spread(solver: Solver, problem: Spread, context: Context) -> Joint:
    deviations = problem.deviations
    mark = fingerprint((solver, problem.epsilon), deviations.game, problem.prior)
    if (joint := same_answer(context.memory, mark)) is not None:
        return joint
    for found in _attempts(problem, context):
        if found is None:
            continue
        weights = tidy(found.weights)
        if deviations.gap(weights, problem.epsilon) <= ACCEPTABLE:
            remember(context.memory, mark, deviations, found._replace(weights=weights))
            return deviations.joint(weights)
    raise SolverError(f"mss: no method of {type(solver).__name__} solved a {deviations.shape} game")


@settings
class MGCCE(Solver):
    """The coarse correlated equilibrium with the least sum of probability^2 / repeats.

    `epsilon` bounds what each deviation may gain, in payoff units. It may be negative; `least`,
    or a number below it, stands for the least bound that any distribution meets.
    """

    epsilon: Annotated[float, Field(strict=True)] | Literal["least"] = 0.0

    concept: ClassVar[Concept] = "cce"
    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        game = normalised(payoffs, jointly=self.epsilon != 0)
        epsilon = self._scaled_epsilon(payoffs, game, context) if self.epsilon else 0.0
        deviations = self._deviations(game, relaxed=epsilon != 0)
        prior = tidy(
            deviations.at_profiles(product([own.astype(float) for own in repeats])), dust=0
        )
        return _spread(self, Spread(deviations, epsilon, prior, entropy=False), context)

    def _deviations(self, game: PayoffTensor, *, relaxed: bool) -> Deviations:
        return Deviations(game, coarse=self.concept == "cce", relaxed=relaxed)

    def _scaled_epsilon(self, payoffs: PayoffTensor, game: PayoffTensor, context: Context) -> float:
        unit = float(extent(payoffs)[1].max()) or 1.0
        wanted = -np.inf if self.epsilon == "least" else min(self.epsilon / unit, 1.0)
        if wanted >= 0:
            return wanted
        deviations = self._deviations(game, relaxed=False)
        # A deviation that dominates gains at least 0, whatever is played.
        least = 0.0 if deviations.profiles < game[0].size else least_epsilon(deviations)
        if self.epsilon != "least" and wanted < least:
            context.flags.append("epsilon is infeasible: the least feasible one used")
        return max(wanted, least)

    def violation(self, payoffs: PayoffTensor, joint: Joint) -> float:
        if self.epsilon == "least" or self.epsilon <= 0:
            return super().violation(payoffs, joint)
        return self._deviations(payoffs.copy(), relaxed=True).gap(joint.ravel(), self.epsilon)


@settings
class MGCE(MGCCE):
    """As `MGCCE`, for correlated equilibria. `epsilon` bounds probability-weighted gains."""

    concept = "ce"


@settings
class MECCE(Solver):
    """The coarse correlated equilibrium of maximum entropy."""

    concept: ClassVar[Concept] = "cce"
    deterministic = True
    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        game = normalised(payoffs)
        deviations = Deviations(game, coarse=self.concept == "cce")
        prior = np.full(deviations.profiles, 1 / deviations.profiles)
        return _spread(self, Spread(deviations, 0.0, prior, entropy=True), context)


@settings
class MECE(MECCE):
    """The correlated equilibrium of maximum entropy."""

    concept = "ce"
