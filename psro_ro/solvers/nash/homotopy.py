"""A Nash equilibrium for any number of players, by following a logarithmic-barrier path.

Each player adds t * sum(w log x) to their payoff. For large t that game has one equilibrium, near
w. For almost every w, a smooth path of such equilibria leads from there to t = 0 (compare Harsanyi
1975), and summed regret along it is at most t a player. Degenerate games need no special care.
"""

from collections.abc import Iterator
from itertools import accumulate, count, islice

import numpy as np

from psro_ro.solvers.gaps import regrets
from psro_ro.solvers.multilinear import all_slopes, summed_regret
from psro_ro.solvers.scaling import one_hot, tidy
from psro_ro.support.arrays import Floats, PayoffTensor
from psro_ro.support.errors import SolverError

ATTEMPTS = 40
FIRST_PATH_STEPS = 500
"""The most on the first path. The second may take twice as many, and so on."""
TARGET_REGRET = 1e-13
MAX_REGRET = 2e-9
"""The summed regret at which a path ends at once, and the most that its end may have."""
LAST_BARRIER = 1e-12
ROUGH_STEP, FINE_STEP, RELATIVE_STEP = 3e-2, 1e-4, 1e-6
"""The Newton step after which a point is near enough to the path: to go on from, to read an
equilibrium from, and for either on a path of `late_points`. Its error is about the square."""
LEAST_ROUGH_BARRIER = 1e-5
"""Below it, the path of a degenerate game is too ill-conditioned for rough steps."""


def traced_nash(game: PayoffTensor) -> list[Floats]:
    """The players' mixtures, for a normalised game."""
    ends = path_ends(game)
    if len(game) > 1 and game[0].size > 1 and (mixtures := next(ends)):
        return mixtures
    # Paths can be exponentially long in games that unravel to a pure equilibrium.
    summed = regrets(game).sum(axis=0)
    if summed.min() <= MAX_REGRET:
        profile = np.unravel_index(summed.argmin(), summed.shape)
        return [one_hot(size, own) for size, own in zip(summed.shape, profile, strict=True)]
    if mixtures := next(filter(None, islice(ends, ATTEMPTS)), None):
        return mixtures
    raise SolverError("mss: every path to a Nash equilibrium was lost; try mss=mwcce")


def path_ends(game: PayoffTensor) -> Iterator[list[Floats] | None]:
    """The ends of a fixed sequence of paths, the first from near uniform; None for a lost one."""
    for attempt in count():
        with np.errstate(all="ignore"):
            end = _Path(game, attempt).end()
        yield end


def late_points(game: PayoffTensor, attempt: int) -> Iterator[list[Floats]]:
    """Ever better candidates along one path, which goes on until it is lost.

    For a game of negated `regrets`, in which even the smallest keep all of their digits.
    """
    for x, barrier, weights in _Path(game, attempt, relative=True).checkpoints():
        for kept in (x * (x * x > barrier * weights), x * (x > 1e3 * barrier), x):
            yield [own / own.sum() for own in _by_player(game, kept)]


class _Path:
    """Its points are (log x, each player's level v, log t), with value(x) + t w / x = t + v.

    So the levels stay bounded as t grows, and the long first stretch takes only a few steps.
    """

    def __init__(self, game: PayoffTensor, attempt: int, relative: bool = False) -> None:
        rng, concentration = np.random.default_rng(attempt), 1.0 if attempt else 100.0
        weights = [rng.dirichlet(np.full(size, concentration)) for size in game.shape[1:]]
        self.game, self.weights, self.size = game, np.concatenate(weights), sum(game.shape[1:])
        self.steps, self.relative = FIRST_PATH_STEPS * (attempt + 1), relative
        self.owners = _owners(game)
        self.rough, self.fine = (RELATIVE_STEP,) * 2 if relative else (ROUGH_STEP, FINE_STEP)

    def checkpoints(self) -> Iterator[tuple[Floats, float, Floats]]:
        """The x, t and w at each tenfold fall of t."""
        next_barrier = 1e-3
        for point, tangent in self._points(self.steps):
            if np.exp(point[-1]) <= next_barrier:
                point = (self._corrected(point, tangent, self.fine) or [point])[0]
                next_barrier = (barrier := np.exp(point[-1])) / 10
                yield np.exp(point[: self.size]), barrier, self.weights

    def end(self) -> list[Floats] | None:
        best, least = None, MAX_REGRET
        for x, barrier, _ in self.checkpoints():
            # A strategy is in the support if its probability exceeds its loss, t w / x.
            likely = _by_player(self.game, x * (x * x > barrier * self.weights))
            interior = [tidy(own) for own in _by_player(self.game, x)]
            for mixtures in (indifferent(self.game, likely), interior):
                regret = summed_regret(self.game, mixtures)
                if regret < least:
                    best, least = mixtures, regret
            if least <= TARGET_REGRET or barrier < LAST_BARRIER:
                break
        return best

    def _linearised(self, point: Floats, tangent: Floats) -> tuple[Floats, Floats]:
        """The equations' errors and Jacobian; a last equation keeps steps normal to `tangent`."""
        n = self.size
        x = np.exp(point[:n])
        values, matrix = _values(self.game, x)
        barrier = np.exp(point[-1])
        losses = barrier * self.weights / x
        jacobian = np.zeros((len(point), len(point)))
        jacobian[:n, :n] = matrix * x - np.diag(losses)
        jacobian[:n, n:-1] = -self.owners
        jacobian[:n, -1] = losses - barrier
        jacobian[n:-1, :n] = self.owners.T * x
        jacobian[-1] = tangent
        levels = barrier + self.owners @ point[n:-1]
        errors = [values + losses - levels, x @ self.owners - 1, [0.0]]
        if not self.relative:
            return np.concatenate(errors), jacobian
        sizes = np.concatenate([losses - values, np.ones(len(point) - n)])
        return np.concatenate(errors) / sizes, jacobian / sizes[:, None]

    def _corrected(
        self, point: Floats, tangent: Floats, last_step: float
    ) -> tuple[Floats, Floats, int] | None:
        """Newton's method back to the path: the point, its tangent and its orientation."""
        along = np.zeros(len(point))
        along[-1] = 1
        allowed = 0.5
        for _ in range(8):
            errors, jacobian = self._linearised(point, tangent)
            try:
                step, ahead = np.linalg.solve(jacobian, np.column_stack([errors, along])).T
            except np.linalg.LinAlgError:
                return None
            length = np.abs(step).max()
            if not length <= allowed:
                return None
            point, allowed = point - step, length / 2
            if length < last_step or np.abs(errors).max() < 1e-15:
                return point, ahead / np.linalg.norm(ahead), int(np.linalg.slogdet(jacobian)[0])
        return None

    def _points(self, steps: int) -> Iterator[tuple[Floats, Floats]]:
        """Points and their tangents, by steps in arc length, which pass where t turns back."""
        barrier = 10.0 * len(self.game)
        levels = (_values(self.game, self.weights)[0] * self.weights) @ self.owners
        point = np.concatenate([np.log(self.weights), levels, [np.log(barrier)]])
        start = self._corrected(point, -np.eye(len(point))[-1], self.fine)
        if start is None:
            return
        point, tangent, orientation = start
        stride, bend = 1.0, np.zeros(len(point))
        for _ in range(steps):
            predicted = point + stride * (tangent + stride / 2 * bend)
            last_step = self.rough if point[-1] > np.log(LEAST_ROUGH_BARRIER) else self.fine
            found = self._corrected(predicted, tangent, last_step)
            # A sharp turn or a change of orientation betrays a jump to another branch.
            if found is not None and found[2] == orientation and found[1] @ tangent > 0.9:
                bend = (found[1] - tangent) / stride
                point, tangent, _ = found
                stride = min(1.3 * stride, 10.0)
                yield point, tangent
            else:
                stride /= 2.5
            if stride < 1e-7 or point[-1] > np.log(2 * barrier):
                return


def indifferent(game: PayoffTensor, mixtures: list[Floats]) -> list[Floats]:
    """Newton's method for indifference within the supports. It need not end at an equilibrium."""
    x, levels = np.concatenate(mixtures), np.zeros(len(game))
    support = np.flatnonzero(x)
    owners, corner = _owners(game)[support], np.zeros((len(game), len(game)))
    for _ in range(8):
        values, matrix = _values(game, x)
        errors = np.concatenate([values[support] - owners @ levels, x[support] @ owners - 1])
        if not 1e-15 < np.abs(errors).max() < 1e3:
            break
        jacobian = np.block([[matrix[support][:, support], -owners], [owners.T, corner]])
        step = np.linalg.lstsq(jacobian, errors, rcond=1e-10)[0]
        x[support] -= step[: len(owners)]
        levels -= step[len(owners) :]
    found = _by_player(game, x)
    if all(own.sum() > 0.5 for own in found):
        return [tidy(own) for own in found]
    return [np.full(len(own), 1 / len(own)) for own in found]


def _owners(game: PayoffTensor) -> Floats:
    """`[everyone's strategies, player]`: 1 where the strategy is the player's."""
    return np.repeat(np.eye(len(game)), game.shape[1:], axis=0)


def _by_player(game: PayoffTensor, x: Floats) -> list[Floats]:
    ends = accumulate(game.shape[1:])
    return [x[end - size : end] for size, end in zip(game.shape[1:], ends, strict=True)]


def _values(game: PayoffTensor, x: Floats) -> tuple[Floats, Floats]:
    """Every strategy's value, and its derivatives by x."""
    matrix = all_slopes(game, _by_player(game, x))
    return matrix @ x / (len(game) - 1), matrix
