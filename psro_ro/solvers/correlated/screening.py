"""The best CE of a large table whose optimum has thousands of profiles.

Such a basis is too large for the simplex method, and the whole table for the interior-point method.
Gradient steps cost a few matrix products each, and soon show which profiles the optimum may use.
The interior-point method goes on from there with a system of only so many profiles, chosen afresh
at each step, which is known as constraint reduction. Its prices prove the optimum.
"""

from collections.abc import Iterator

import numpy as np

from psro_ro.solvers.correlated.deviations import Deviations, Optimum, largest
from psro_ro.solvers.correlated.interior_point import InteriorPoint
from psro_ro.solvers.correlated.profile_system import ProfileSystem, Solve
from psro_ro.solvers.gaps import own_first
from psro_ro.solvers.scaling import NEGLIGIBLE
from psro_ro.support.arrays import Float32s, Floats

STEPS = 4000
STEPS_A_TEST = 20
"""The steps from one test for a restart to the next."""
SPARE = 1.2
"""The profiles in the interior-point method's system, for each that the gradient steps use."""
MAX_PROFILES = 7000
IMPROVEMENT = 1e-9
"""The most by which the prices' bound may exceed the answer."""
OBEYING = 0.7
"""The norm of each column for what obeying pays, where the payoffs' norm is 1."""


def screened(deviations: Deviations, values: Floats) -> Optimum | None:
    """The optimum for `[profile]` values of order 1, unless it needs too many profiles."""
    weights, multipliers = _rough_optimum(deviations, values)
    count = int(SPARE * np.count_nonzero(weights)) + 50
    if count > MAX_PROFILES or not 0 < weights.sum() < np.inf:
        return None
    method = InteriorPoint(deviations, _ReducedSystem(deviations, count))
    if not (found := method.finish(values, weights / weights.sum(), multipliers)):
        return None
    multipliers = method.multipliers * (method.multipliers > NEGLIGIBLE)
    if (values - deviations.prices(multipliers)).max() > values @ found.weights + IMPROVEMENT:
        return None
    return Optimum(found.weights, multipliers, "screened interior point")


class _ReducedSystem(ProfileSystem):
    """Only the profiles of greatest theta are in its matrix. The others barely move the prices."""

    def __init__(self, deviations: Deviations, count: int) -> None:
        super().__init__(deviations)
        self._count = count

    def factorised(self, theta: Floats, ridge: Floats) -> Solve:
        deviations, kept = self._deviations, largest(theta, 0.0, self._count)
        solve_kept, rest = (
            ProfileSystem(deviations.among(kept)).factorised(theta[kept], ridge),
            theta.copy(),
        )
        rest[kept] = 0

        def solve(target: Floats, offset: Floats) -> tuple[Floats, Floats]:
            part, dual = solve_kept(target[kept], offset + deviations.excess(rest * target))
            primal = rest * (target - deviations.prices(dual))
            primal[kept] = part
            return primal, dual

        return solve


class _Saddle:
    """The program's matrix in float32, scaled so that gradient steps can be long.

    What obeying pays is a variable for each recommendation, since it would otherwise stand in all
    of its deviations and dominate the matrix. The primal vector is the weights, then those
    variables. The dual one has the deviations, the variables' equations, and the weights' sum.
    """

    def __init__(self, deviations: Deviations) -> None:
        self.shape, self.cells, self.rows = (
            deviations.shape,
            deviations.game[0].size,
            deviations.rows,
        )
        centred = [
            own_first(own - own.mean(p, keepdims=True), p) for p, own in enumerate(deviations.game)
        ]
        self.norms = [float(np.linalg.norm(own, 2)) or 1.0 for own in centred]
        self.payoffs = [
            np.array(own / norm, np.float32, order="C")
            for own, norm in zip(centred, self.norms, strict=True)
        ]
        self.total = 0.5 / self.cells**0.5
        """The scale of the weights' sum."""

    def _players(self) -> Iterator[tuple[int, Float32s, slice, slice]]:
        """Each one's axis, payoffs, deviations and recommendations."""
        row = told = 0
        for axis, (size, payoffs) in enumerate(zip(self.shape, self.payoffs, strict=True)):
            yield (
                axis,
                payoffs,
                slice(row, row := row + size * size),
                slice(told, told := told + size),
            )

    def times(self, primal: Float32s) -> Float32s:
        dual = np.empty(self.rows + sum(self.shape) + 1, np.float32)
        joint, obeying = primal[: self.cells].reshape(self.shape), primal[self.cells :]
        for axis, payoffs, rows, told in self._players():
            gains = np.matmul(
                own_first(joint, axis), payoffs.T, out=dual[rows].reshape(len(payoffs), -1)
            )
            gains -= OBEYING / len(payoffs) ** 0.5 * obeying[told, None]
            dual[self.rows :][told] = -gains.diagonal()
        dual[-1] = self.total * joint.sum()
        return dual

    def transposed_times(self, dual: Float32s) -> Float32s:
        primal = np.full(self.cells + sum(self.shape), self.total * dual[-1], np.float32)
        for axis, payoffs, rows, told in self._players():
            own = dual[rows].reshape(len(payoffs), -1) - np.diag(dual[self.rows :][told])
            view = primal[: self.cells].reshape(self.shape).swapaxes(0, axis)
            view += (own @ payoffs).reshape(view.shape)
            primal[self.cells :][told] = -OBEYING / len(payoffs) ** 0.5 * own.sum(axis=1)
        return primal

    def norm(self) -> float:
        """By the power method, which falls a little short."""
        vector = np.random.default_rng(0).random(self.cells + sum(self.shape), np.float32)
        for _ in range(40):
            vector = self.transposed_times(self.times(vector / np.linalg.norm(vector)))
        return float(np.linalg.norm(vector) ** 0.5)


def _rough_optimum(deviations: Deviations, values: Floats) -> tuple[Floats, Floats]:
    """`[profile]` weights and `[row]` multipliers, to about four digits.

    By primal-dual hybrid gradient steps, reflected and averaged with the last restart (Halpern).
    """
    saddle = _Saddle(deviations)
    cells, rows, length = saddle.cells, saddle.rows, 0.97 / saddle.norm()
    slopes = np.append(
        deviations.joint(values - values.mean()), np.zeros(sum(saddle.shape))
    ).astype(np.float32)
    allowed = (deviations.places().ravel() >= 0).astype(np.float32)
    first_x, first_y = x, y = (
        np.zeros_like(slopes),
        np.zeros(rows + sum(saddle.shape) + 1, np.float32),
    )
    balance = float(np.linalg.norm(slopes)) / saddle.total
    run, first_error, last_error = 0, np.inf, np.inf
    for step in range(STEPS):
        new_x = x + length / balance * (slopes - saddle.transposed_times(y))
        new_x[:cells] = np.maximum(new_x[:cells], 0) * allowed
        x_move = new_x - x
        excess = saddle.times(new_x + x_move)
        excess[-1] -= saddle.total
        new_y = y + length * balance * excess
        np.maximum(new_y[:rows], 0, out=new_y[:rows])
        y_move = new_y - y
        if run % STEPS_A_TEST == 0:
            error = float(balance * (x_move @ x_move) + y_move @ y_move / balance) ** 0.5
            first_error = error if run == 0 else first_error
            has_turned = last_error < error < 0.8 * first_error
            if run and (error < 0.2 * first_error or has_turned or run > 0.36 * step):
                x_way, y_way = np.linalg.norm(new_x - first_x), np.linalg.norm(new_y - first_y)
                balance = float(balance * y_way / x_way) ** 0.5 if x_way and y_way else balance
                first_x, first_y = x, y = new_x, new_y
                run, last_error = 0, np.inf
                continue
            last_error = error
        run += 1
        x = first_x + run / (run + 1) * (new_x + x_move - first_x)
        y = first_y + run / (run + 1) * (new_y + y_move - first_y)
    norms = np.repeat(saddle.norms, np.square(saddle.shape))
    return deviations.at_profiles(new_x[:cells].astype(float)), new_y[:rows] / norms
