"""Replicator dynamics, and their regularisation by an early stop (RRD)."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.gaps import regrets
from psro_ro.solvers.penalties import unpenalised
from psro_ro.solvers.scaling import tidy
from psro_ro.support.arrays import Floats, Ints, Joint, PayoffTensor, product
from psro_ro.support.compiled import borrowing_kernel, inlined
from psro_ro.support.settings import Count, NonNegative, Positive, settings

MAX_OFFSET = 1000
"""The range of all payoffs sets RRD's step, unless it is this many times the greatest regret."""
NEGLIGIBLE = 1e-30
FLOOR = 1e-250
"""Keeps probabilities clear of subnormal numbers, which are many times slower."""


class Dynamics(NamedTuple):
    """All players' strategies lie end to end, player p's from `starts[p]` to `starts[p + 1]`."""

    payoffs: Floats
    """`[player, the others' profile * own strategy]`."""
    starts: Ints
    mixtures: Floats
    advantages: Floats
    """Each strategy's value less that of its owner's mixture."""
    chances: Floats
    """Room for the probabilities of the others' profiles."""

    @classmethod
    def from_uniform(cls, payoffs: PayoffTensor) -> "Dynamics":
        sizes = payoffs.shape[1:]
        mixtures = np.concatenate([np.full(size, 1 / size) for size in sizes])
        return cls(
            np.stack([np.moveaxis(own, p, -1).ravel() for p, own in enumerate(payoffs)]),
            np.cumsum([0, *sizes]),
            mixtures,
            np.empty_like(mixtures),
            np.empty(payoffs[0].size // min(sizes)),
        )

    def joint(self, mixtures: Floats) -> Joint:
        return product([tidy(own) for own in np.split(mixtures, self.starts[1:-1])])


class Counted(NamedTuple):
    """For a role-symmetric game: the players of `Dynamics` are roles, and profiles are counts."""

    players: Ints
    rows: Ints
    """Role r faces the lineups from `rows[r]` to `rows[r + 1]`."""
    counts: Floats
    """`[lineup, strategy]`."""
    log_orders: Floats
    logs: Floats
    """Room for those of the mixtures."""


@borrowing_kernel
def _chances_of_counts(state: Dynamics, counted: Counted, role: int) -> int:
    first, logs = counted.rows[role], counted.logs
    for s in range(len(logs)):
        logs[s] = np.log(max(state.mixtures[s], FLOOR))
    for k in range(counted.rows[role + 1] - first):
        log_chance = counted.log_orders[first + k]
        for s in range(len(logs)):
            log_chance += counted.counts[first + k, s] * logs[s]
        state.chances[k] = np.exp(log_chance) if log_chance > np.log(NEGLIGIBLE) else 0.0
    return int(counted.rows[role + 1] - first)


@inlined
def _add_rows(payoffs: Floats, chances: Floats, values: Floats) -> None:
    """Add `chances @ payoffs`, four rows at a time, since rows are too short to pay for a loop."""
    # Unsigned indices spare the test for negative ones, which prevents vectorising.
    size, whole = np.uint64(len(values)), len(chances) // 4 * 4
    for k in range(0, whole, 4):
        a, b, c, d = chances[k], chances[k + 1], chances[k + 2], chances[k + 3]
        if a + b + c + d > NEGLIGIBLE:
            first = np.uint64(k) * size
            second, third, fourth = first + size, first + size + size, first + size + size + size
            for s in range(size):
                front = a * payoffs[first + s] + b * payoffs[second + s]
                values[s] += front + (c * payoffs[third + s] + d * payoffs[fourth + s])
    for k in range(whole, len(chances)):
        chance, first = chances[k], np.uint64(k) * size
        for s in range(size):
            values[s] += chance * payoffs[first + s]


@borrowing_kernel
def assess(state: Dynamics, counted: Counted | None) -> float:
    """Fill in the advantages. Returns the summed regret. Numba drops the branches not taken."""
    payoffs, starts, mixtures, advantages, chances = state
    regret = 0.0
    for player in range(len(payoffs)):
        chances[0], profiles, alike = 1.0, 1, 1
        if counted is not None:
            profiles, alike = _chances_of_counts(state, counted, player), counted.players[player]
        for other in range(len(payoffs) - 1 if counted is None else -1, -1, -1):
            if other != player:
                for s in range(starts[other + 1] - starts[other] - 1, -1, -1):
                    chance = mixtures[starts[other] + s]
                    chance = chance if chance > NEGLIGIBLE else 0.0
                    for k in range(profiles):
                        chances[s * profiles + k] = chance * chances[k]
                profiles *= starts[other + 1] - starts[other]
        values = advantages[starts[player] : starts[player + 1]]
        size = len(values)
        for s in range(size):
            values[s] = 0.0
        _add_rows(payoffs[player], chances[:profiles], values)
        mean, best = 0.0, -np.inf
        for s in range(size):
            mean += mixtures[starts[player] + s] * values[s]
            best = max(best, values[s])
        for s in range(size):
            values[s] -= mean
        regret += alike * (best - mean)
    return regret


@borrowing_kernel
def _regularised(
    state: Dynamics,
    counted: Counted | None,
    step: float,
    steps: int,
    threshold: float,
    best: Floats,
) -> float:
    """Leaves the iterate of least regret in `best`, and returns that regret."""
    mixtures, least = state.mixtures, np.inf
    for _ in range(steps + 1):
        regret = assess(state, counted)
        if regret < least:
            least = regret
            for s in range(len(best)):
                best[s] = mixtures[s]
        if regret < threshold:
            break
        for s in range(len(mixtures)):
            mixtures[s] = max(mixtures[s] * (1 + step * state.advantages[s]), FLOOR)
    return least


def centred(payoffs: PayoffTensor) -> PayoffTensor:
    """A game with the same dynamics, less any large terms that no player's own choice affects."""
    losses = regrets(payoffs)
    return payoffs - payoffs.min() if np.ptp(payoffs) <= MAX_OFFSET * losses.max() else -losses


def without_penalties(
    dynamics: Callable[[PayoffTensor, Context], Joint], payoffs: PayoffTensor, context: Context
) -> Joint:
    """Prohibitive strategies die out at once, and steps small enough for them move nothing else."""
    if subgame := unpenalised(payoffs):
        return subgame.padded(without_penalties(dynamics, subgame.of(payoffs), context))
    return dynamics(payoffs, context)


@settings
class RRD(Solver):
    """Regularised replicator dynamics (Wang and Wellman 2023).

    From uniform, on payoffs scaled to a range of 1, until summed regret in payoff units is below
    the threshold. If it never is, the answer is the iterate of least regret, with a flag.

    Examples:
        >>> dilemma = np.array([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
        >>> solvers.nash_conv(dilemma, solvers.RRD(regret_threshold=0.1)(dilemma)) < 0.1
        True
    """

    regret_threshold: NonNegative = 0.2
    """The summed regret below which it stops, in payoff units."""
    step_size: Annotated[Positive, Field(le=1)] = 0.01
    """Of each update."""
    max_steps: Count = 100_000
    """The most updates."""

    deterministic = True
    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        return without_penalties(self._iterate, payoffs, context)

    def _iterate(self, payoffs: PayoffTensor, context: Context) -> Joint:
        game = centred(payoffs)
        unit = float(np.ptp(game)) or 1.0
        state = Dynamics.from_uniform(game / unit)
        return state.joint(self.run(state, None, unit, context))

    def run(
        self, state: Dynamics, counted: Counted | None, unit: float, context: Context
    ) -> Floats:
        """The mixtures, end to end. `unit` is what the payoffs of `state` were divided by.

        `counted` has the payoffs of a role-symmetric game, else None.
        """
        best, threshold = state.mixtures.copy(), self.regret_threshold / unit
        least = _regularised(state, counted, self.step_size, self.max_steps, threshold, best)
        if least >= threshold:
            context.flags.append("rrd missed its regret threshold: least-regret iterate used")
        return best
