"""Projected replicator dynamics (PRD), whose many small steps are taken in leaps.

Where the dynamics are smooth, the end of a stretch and its mean are smooth in the step size. So
the stretch is crossed in 1, 2, ... `ORDER` long steps, and the results are extrapolated to the
step size that was asked for. A leap that is not sure is shortened, down to plain steps.
"""

import numpy as np

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.dynamics.replicator import (
    Counted,
    Dynamics,
    assess,
    centred,
    without_penalties,
)
from psro_ro.solvers.gaps import regrets
from psro_ro.support.arrays import Floats, Joint, PayoffTensor
from psro_ro.support.compiled import borrowing_kernel, inlined
from psro_ro.support.errors import InputError
from psro_ro.support.settings import Count, Positive, Probability, settings

OVERSHOOT = 2.0
"""The product of step and regret past which Euler's method is unstable."""
MAX_PLAIN_STEPS = 1000
"""So few are quick anyway, and are all taken."""
ORDER = 6
SHORTEST_LEAP = 28
"""In steps. A shorter one would cost about as much as they do."""
LEAP_ERROR = 1e-6
"""How far the last two extrapolations of a probability may differ, as a share of it."""


@settings
class PRD(Solver):
    """Projected replicator dynamics (Lanctot et al. 2017): the mean iterate, on raw payoffs.

    Examples:
        >>> dilemma = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]
        >>> solvers.PRD(steps=1000, step_size=0.1)(dilemma).round(1).tolist()
        [[0.0, 0.0], [0.0, 1.0]]
    """

    steps: Count = 100_000
    """The iterates that are averaged."""
    step_size: Positive = 1e-3
    """Of each update."""
    floor: Probability = 1e-6
    """The least probability that a strategy keeps."""

    deterministic = True
    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        self.check_floor(max(payoffs.shape[1:]))
        return without_penalties(self._mean_iterate, payoffs, context)

    def check_floor(self, most: int) -> None:
        """Refuse a floor that leaves no distribution over the `most` strategies of any player."""
        if self.floor * most > 1:
            raise InputError(f"mss.floor: {most} strategies cannot each have {self.floor:g}")

    def _mean_iterate(self, payoffs: PayoffTensor, context: Context) -> Joint:
        state = Dynamics.from_uniform(centred(payoffs))
        return state.joint(self.run(state, None, float(regrets(payoffs).max()), context))

    def run(
        self, state: Dynamics, counted: Counted | None, loss: float, context: Context
    ) -> Floats:
        """The sum of the iterates, end to end. `loss` is the greatest regret in any cell.

        It starts from `state`. `counted` has the payoffs of a role-symmetric game, else None.
        """
        if self.step_size * loss > OVERSHOOT:
            context.flags.append("prd's steps overshoot at these payoffs: lower mss.step_size")
        total = state.mixtures.copy()
        if self.steps <= MAX_PLAIN_STEPS:
            _steps(state, counted, self.step_size, self.steps, self.floor, total)
        else:
            table = np.zeros((ORDER + 1, 2, len(total)))
            _run(state, counted, self.step_size, self.steps, self.floor, total, table)
        return total


@borrowing_kernel
def _run(
    state: Dynamics,
    counted: Counted | None,
    step: float,
    steps: int,
    floor: float,
    total: Floats,
    table: Floats,
) -> None:
    """Adds every further iterate to `total`. `table` is room for `_leap`."""
    length, wait = SHORTEST_LEAP, 1
    while steps > 0:
        length = min(length, steps)
        if length < SHORTEST_LEAP:
            plain = min(wait * SHORTEST_LEAP, steps)
            _steps(state, counted, step, plain, floor, total)
            # Where leaps keep failing, they are tried less and less often.
            steps, length, wait = steps - plain, SHORTEST_LEAP, min(2 * wait, 32)
            continue
        error = _leap(state, counted, step, length, floor, table)
        if error <= LEAP_ERROR:
            for s in range(len(total)):
                total[s] += length * table[0, 1, s]
            steps, wait = steps - length, 1
        factor = 0.8 * (LEAP_ERROR / max(error, 1e-30)) ** (1 / ORDER)
        length = int(length * min(max(factor, 0.3), 2.0))


@borrowing_kernel
def _leap(
    state: Dynamics, counted: Counted | None, step: float, length: int, floor: float, table: Floats
) -> float:
    """The error of a leap over `length` steps, which is made only if that is small enough.

    Each of the first `ORDER` rows of `table` is `[end or mean, strategy]`; row 0 ends as the best.
    """
    mixtures, first, after = state.mixtures, table[ORDER, 0], table[ORDER, 1]
    _copy(mixtures, first)
    for row in range(ORDER):
        _copy(first, mixtures)
        table[row, 1, :] = 0.0
        _steps(state, counted, step * length / (row + 1), row + 1, floor, table[row, 1])
        for s in range(len(first)):
            table[row, 0, s], table[row, 1, s] = mixtures[s], table[row, 1, s] / (row + 1)
        # Neville's scheme, in the number of steps' reciprocal.
        for lower in range(row - 1, -1, -1):
            share = (1 / (row + 1) - 1 / length) / (1 / (lower + 1) - 1 / (row + 1))
            for part in range(2):
                for s in range(len(first)):
                    better = table[lower + 1, part, s]
                    table[lower, part, s] = better + share * (better - table[lower, part, s])
    error = 0.0
    for s in range(len(first)):
        end, mean = table[0, 0, s], table[0, 1, s]
        size = max(min(first[s], end), floor, 1e-300)
        error = max(error, abs(end - table[1, 0, s]) / size, abs(mean - table[1, 1, s]))
        mixtures[s] = max(end, floor)
    # No long step looks at the very end, where a strategy may have begun to leave the floor.
    _steps(state, counted, step, 1, floor, after)
    for s in range(len(first)):
        if table[0, 0, s] <= floor < mixtures[s]:
            error = np.inf
        mixtures[s] = max(table[0, 0, s], floor)
    if not error <= LEAP_ERROR:
        _copy(first, mixtures)
    return error


@borrowing_kernel
def _steps(
    state: Dynamics, counted: Counted | None, step: float, steps: int, floor: float, total: Floats
) -> None:
    """Adds every further iterate to `total`."""
    mixtures, starts = state.mixtures, state.starts
    for _ in range(steps):
        assess(state, counted)
        for s in range(len(mixtures)):
            mixtures[s] += step * mixtures[s] * state.advantages[s]
        for player in range(len(starts) - 1):
            _project(mixtures[starts[player] : starts[player + 1]], floor)
        for s in range(len(mixtures)):
            total[s] += mixtures[s]


@inlined
def _project(mixture: Floats, floor: float) -> None:
    """The nearest distribution with no entry under `floor` (Michelot 1986)."""
    shift, before = 0.0, len(mixture) + 1
    while True:
        # The free entries are those that stay above the floor once all are shifted.
        excess, free, least, most = 0.0, 0, np.inf, -np.inf
        for value in mixture:
            if value - shift > floor:
                excess, free, least = excess + (value - floor), free + 1, min(least, value)
            else:
                most = max(most, value)
        if free >= before or free == 0:
            break
        # Only the first shift can be too large, so that the free entries may grow in number.
        before = free if shift else len(mixture) + 1
        shift = (excess + len(mixture) * floor - 1) / free
        if most - shift <= floor <= least - shift:
            break
    for s in range(len(mixture)):
        mixture[s] = max(mixture[s] - shift, floor)


@borrowing_kernel
def _copy(source: Floats, target: Floats) -> None:
    for s in range(len(source)):
        target[s] = source[s]
