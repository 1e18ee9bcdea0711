"""The best (C)CE by a primal-dual interior-point method (Mehrotra 1992, Gondzio 1996)."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from psro_ro.solvers.correlated.deviations import Deviations, Optimum
from psro_ro.solvers.correlated.profile_system import ProfileSystem, Solve
from psro_ro.solvers.correlated.swap_system import SwapSystem
from psro_ro.solvers.scaling import tidy
from psro_ro.support.arrays import Floats

Cost: TypeAlias = Callable[[Floats], tuple[Floats, Floats | float]]
"""The `[profile]` slopes and curvatures, at given weights, of what is minimised."""

TARGET_ERROR = 1e-11
NEAR_OPTIMAL = 1e-7
MAX_STEPS, MAX_WARM_STEPS = 200, 60
WARM_DUALITY = 2e-4
"""The duality gap to which a warm start is moved back, so that it is well inside."""
CORRECTORS = 3
PATIENCE = 8
DUAL_PROXIMAL = 1e-14
PRIMAL_PROXIMAL = 1e-5
"""These two bound the condition of a step's system, as proximal terms on either side."""
PROFILE_DUAL_PROXIMAL = 1e-12
"""`ProfileSystem` divides by that term to get the multipliers, and so needs a larger one."""


class _Point(NamedTuple):
    """Each of `primal` times the same of `dual` is 0 at the optimum."""

    pairs: Floats
    """`[2, profile + row]`: `primal` and `dual`."""
    level: float
    """The multiplier that makes the weights sum to 1."""

    @property
    def primal(self) -> Floats:
        """The profiles' weights, then the deviations' slacks."""
        return self.pairs[0]  # type: ignore[no-any-return]

    @property
    def dual(self) -> Floats:
        """The profiles' reduced costs, then the deviations' multipliers."""
        return self.pairs[1]  # type: ignore[no-any-return]

    def products_after(self, step: "_Point", length: float) -> Floats:
        primal, dual = self.pairs + length * step.pairs
        return np.asarray(primal * dual)

    def max_length(self, step: "_Point") -> float:
        """How much of `step` keeps it positive, up to a little more than all."""
        return 1 / max(-float((step.pairs / self.pairs).min()), 0.99)


class InteriorPoint:
    """Minimises a separable convex cost over the distributions that meet `deviations`."""

    def __init__(self, deviations: Deviations, system: ProfileSystem | SwapSystem | None) -> None:
        """`system` is the game's system for a CE, and None for a CCE."""
        self.deviations, self._system = copy(deviations), system
        by_profile = isinstance(system, ProfileSystem)
        self._proximal = PROFILE_DUAL_PROXIMAL if by_profile else DUAL_PROXIMAL
        # Epsilon moves to the right-hand side, which keeps the matrix sparse.
        self._constraints, self.deviations.epsilon = deviations, 0.0
        # A row too small to matter is left unscaled, and so barely enforced.
        sizes, least = deviations.magnitudes(), deviations.tolerance / (4 * len(deviations.shape))
        self._scales = np.where(sizes > least, sizes, 1.0)
        self.multipliers = np.zeros(deviations.rows)
        """`[row]`: those of the last answer. All are positive, so they are no warm start."""

    def solve(self, cost: Cost, dual: float) -> Optimum | None:
        """The optimum, or one in the midst of many. `dual` is the multipliers' first size."""
        n = self.deviations.profiles
        scales = np.concatenate([np.ones(n), 5 * self._scales])
        return self._followed(cost, _Point(np.array([scales / n, dual / scales]), 0.0), MAX_STEPS)

    def finish(self, values: Floats, weights: Floats, multipliers: Floats) -> Optimum | None:
        """The greatest mean of `[profile]` values, from weights and multipliers that are near."""
        scores = values - self.deviations.prices(multipliers)
        level = float(scores @ weights)
        primal = np.append(weights, np.maximum(-self._constraints.excess(weights), 0))
        dual = np.append(np.maximum(level - scores, 0), multipliers)
        # Each pair keeps its difference, in units that make both alike, and all get one product.
        unit = dual[dual > 0].mean() / primal[primal > 0].mean()
        lead, product = unit * primal - dual, unit * WARM_DUALITY / len(primal)
        larger = (np.abs(lead) + np.sqrt(lead**2 + 4 * product)) / 2
        pairs = np.where([lead > 0, lead <= 0], larger, product / larger) / [[unit], [1]]
        return self._followed(lambda _: (-values, 0.0), _Point(pairs, -level), MAX_WARM_STEPS)

    def _followed(self, cost: Cost, point: _Point, steps: int) -> Optimum | None:
        deviations, n = self.deviations, self.deviations.profiles
        bounds = np.zeros(deviations.rows)
        bounds[deviations.every_row()] = self._constraints.epsilon
        best, least, stalled = None, np.inf, 0
        for _ in range(steps):
            weights, multipliers = point.primal[:n], point.dual[n:]
            slopes, curvatures = cost(weights)
            residual = slopes + deviations.prices(multipliers) - point.dual[:n] - point.level
            duality = float(point.primal @ point.dual + np.abs(residual) @ weights)
            if duality <= NEAR_OPTIMAL:
                answer = tidy(weights * (weights > 1e-3 * point.dual[:n]))
                gap = self._constraints.gap(answer)
                error = max(gap, duality)
                stalled = 0 if error < least / 2 or best is None else stalled + 1
                if gap <= deviations.tolerance and error < least:
                    best, least = Optimum(answer, None, "interior point"), error
                    self.multipliers = multipliers
                exhausted = stalled >= PATIENCE or point.primal @ point.dual < 1e-20
                if least <= TARGET_ERROR or exhausted:
                    break
            try:
                point = _advanced(point, self._newton(point, residual, curvatures, bounds))
            except np.linalg.LinAlgError:
                break
        return best

    def _newton(
        self, point: _Point, residual: Floats, curvatures: Floats | float, bounds: Floats
    ) -> Callable[[Floats], _Point]:
        """Maps a wanted change in primal times dual to the step that also meets the equations."""
        deviations, n = self.deviations, self.deviations.profiles
        weights, slacks, multipliers = point.primal[:n], point.primal[n:], point.dual[n:]
        # The diagonal matrices of the normal equations, as in `SwapSystem`.
        theta = 1 / (curvatures + point.dual[:n] / weights + PRIMAL_PROXIMAL)
        ridge = slacks / multipliers + self._proximal * theta.max() * self._scales**2
        solve = self._factorised(theta, ridge)
        excess = deviations.excess(weights) + slacks - bounds
        level_weights, level_multipliers = solve(np.ones(n), np.zeros(len(slacks)))

        shortfall, level_total = 1 - weights.sum(), level_weights.sum()
        # Each pair is a variable of the system, and another that follows from it.
        solved, following = np.append(weights, multipliers), np.append(point.dual[:n], slacks)
        ratios, offsets = following / solved, np.append(-residual, excess)

        def step(change: Floats) -> _Point:
            wanted = change / solved
            targets = wanted + offsets
            primal, dual = solve(targets[:n], targets[n:])
            level = (shortfall - primal.sum()) / level_total
            pairs = np.empty(point.pairs.shape)
            pairs[0, :n] = primal = primal + level * level_weights
            pairs[1, n:] = dual = dual + level * level_multipliers
            pairs[1, :n] = wanted[:n] - ratios[:n] * primal
            pairs[0, n:] = wanted[n:] - ratios[n:] * dual
            return _Point(pairs, level)

        return step

    def _factorised(self, theta: Floats, ridge: Floats) -> Solve:
        deviations, system = self.deviations, self._system
        if isinstance(system, ProfileSystem):
            return system.factorised(theta, ridge)
        if system is not None:
            multipliers = system.factorised(deviations.joint(theta), ridge)
        else:
            gram = deviations.gram(deviations.every_row(), theta)
            multipliers = partial(np.linalg.solve, gram + np.diag(ridge + 1e-14 * gram.diagonal()))

        def solve(target: Floats, offset: Floats) -> tuple[Floats, Floats]:
            dual = multipliers(deviations.excess(theta * target) + offset)
            return theta * (target - deviations.prices(dual)), dual

        return solve


def _advanced(point: _Point, newton: Callable[[Floats], _Point]) -> _Point:
    """A predictor, a corrector, and further ones that even out the products."""
    products = point.primal * point.dual
    step = newton(-products)
    length = min(1.0, point.max_length(step))
    total = products.sum()
    target = (point.products_after(step, length).sum() / total) ** 2 * total / len(products)
    change = target - products - length * step.primal * step.dual
    step = newton(change)
    length = point.max_length(step)
    for _ in range(CORRECTORS if length < 0.9 else 0):
        reached = point.products_after(step, min(1.0, 1.3 * length + 0.15))
        even = np.minimum(np.maximum(reached, target / 10), 10 * target)
        change += np.maximum(even - reached, -10 * target)
        centred = newton(change)
        if (longer := point.max_length(centred)) < 1.01 * length:
            break
        step, length = centred, longer
    length = min(1.0, 0.995 * length)
    return _Point(point.pairs + length * step.pairs, point.level + length * step.level)
