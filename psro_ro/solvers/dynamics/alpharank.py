"""Alpha-Rank (Omidshafiei et al. 2019) at infinite alpha, in the limit of no noise.

One player at a time tries another strategy, and keeps it always if it pays more, half the time if
it pays the same, and with a vanishing chance if it pays less. The walk then stays in the sink
components of the graph of moves that lose nothing, and rare mistakes carry it from sink to sink.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.dynamics.moves import Lines, flow
from psro_ro.solvers.scaling import tidy
from psro_ro.support.arrays import Bools, Floats, Ints, Joint, PayoffTensor, product
from psro_ro.support.compiled import borrowing_kernel
from psro_ro.support.errors import LimitError, SolverError
from psro_ro.support.settings import settings

MAX_MOVES = 20_000_000
RESIDUAL = 1e-11
"""How far visits may be from balance, as a share of the inflow."""
MAX_JUMPS = 500
"""A walk that has not settled after so many is left to GMRES."""
JUMPS_A_TEST = 30
"""So is one whose progress over so many shows that it will not, as where sinks are hard to find."""


@settings
class AlphaRank(Solver):
    """The stationary distribution of multi-population alpha-Rank, with repeats as copies.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.AlphaRank()(chicken).round(2).tolist()
        [[0.0, 0.5], [0.5, 0.0]]
    """

    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        shape = payoffs.shape[1:]
        if payoffs[0].size * sum(shape) > MAX_MOVES:
            raise LimitError(
                f"mss: alpharank on a {shape} game is past the limit of {MAX_MOVES:,} moves "
                "between profiles; use mss=mgcce"
            )
        walk = _Walk(payoffs, repeats)
        labels, sinks = _sinks(walk.lines.graph())
        within = _within_sinks(walk, labels, sinks)
        if sinks > 1:
            within *= np.append(_stationary(_between_sinks(walk, labels, sinks, within)), 0)[labels]
        return tidy(within).reshape(shape)


def _sinks(graph: csr_array) -> tuple[Ints, int]:
    """Each state's closed component, and their number, which also labels all other states."""
    count, labels = connected_components(graph, connection="strong")
    origins = np.repeat(labels, np.diff(graph.indptr))
    closed = np.ones(count, dtype=bool)
    closed[origins[origins != labels[graph.indices]]] = False
    sinks = int(closed.sum())
    return np.where(closed, closed.cumsum() - 1, sinks)[labels], sinks


class _Walk:
    """The walk by moves that lose nothing."""

    def __init__(self, payoffs: PayoffTensor, repeats: Repeats) -> None:
        self.lines = Lines.of(payoffs, repeats)
        self.backwards = self.lines.reversed()
        # Between neighbours, the copies of one's strategy are as the copies of its whole profile.
        copies = product([own.astype(float) for own in repeats]).ravel()
        leaving = self.backwards.inflow(copies)
        self._holding = np.divide(copies, leaving, out=np.zeros(len(copies)), where=leaving > 0)

    def times(self, states: Bools, inflow: Floats) -> Floats:
        """`[profile]`: the time that an inflow spends in each of `states`, before it leaves."""
        holding, inflow = self._holding * states, inflow * states
        visits = inflow.copy()
        if not _settle(self.lines, holding, inflow, 1.0, visits, np.empty((2, len(visits)))):
            visits = self._solved(holding, inflow, visits, 0.0)
        return np.asarray(visits * holding)

    def stationary(self, labels: Ints, sinks: int) -> Floats:
        """`[profile]`: a multiple of each sink's own stationary distribution."""
        holding = self._holding * (labels < sinks)
        visits = (holding > 0) / np.bincount(labels)[labels]
        # Staying put now and then keeps the visits from going round in a cycle.
        scratch = np.empty((2, len(visits)))
        if not _settle(self.lines, holding, np.zeros_like(visits), 0.8, visits, scratch):
            for sink in np.unique(labels[holding > 0]).tolist():
                # An even leak that cancels an even inflow leaves the stationary distribution.
                own = labels == sink
                found = self._solved(holding * own, own / own.sum(), visits * own, 1 / own.sum())
                visits[own] = found[own]
        return np.where((labels < sinks) & (holding == 0), 1.0, visits * holding)

    def _solved(self, holding: Floats, inflow: Floats, guess: Floats, leak: float) -> Floats:
        """The visits, if each state loses `leak` of all visits."""
        from scipy.sparse.linalg import LinearOperator, gmres

        def balance(visits: Floats) -> Floats:
            arrivals = self.lines.inflow(visits * holding) - leak * visits.sum()
            return np.asarray(visits - arrivals * (holding > 0))

        system = LinearOperator((len(inflow),) * 2, balance, dtype=float)
        # A Krylov method leaves exact zeros where the inflow cannot get to.
        visits, failed = gmres(system, inflow, guess, rtol=1e-10, restart=200, maxiter=20)
        if failed:
            raise SolverError("mss: alpharank's Markov chain mixes too slowly to be solved")
        return np.asarray(np.abs(visits))


@borrowing_kernel
def _settle(
    lines: Lines, holding: Floats, inflow: Floats, pace: float, visits: Floats, scratch: Floats
) -> bool:
    """Jump until `visits` balance their arrivals and the inflow, among the states that hold."""
    times, arrivals, total = scratch[0], scratch[1], visits.sum()
    before = np.inf
    for jump in range(1, MAX_JUMPS + 1):
        for state in range(len(visits)):
            times[state] = visits[state] * holding[state]
        flow(lines, times, 0.5, arrivals)
        residual = 0.0
        for state in range(len(visits)):
            change = inflow[state] + arrivals[state] - visits[state] if holding[state] else 0.0
            visits[state] += pace * change
            residual += abs(change)
        if residual <= RESIDUAL * total:
            return True
        if jump % JUMPS_A_TEST == 0:
            tests_left = (MAX_JUMPS - jump) / JUMPS_A_TEST
            if residual * (residual / before) ** tests_left > RESIDUAL * total:
                break
            before = residual
    return False


def _within_sinks(walk: _Walk, labels: Ints, sinks: int) -> Floats:
    """`[profile]`: each sink's own stationary distribution."""
    times = walk.stationary(labels, sinks)
    return np.asarray(times / np.append(np.bincount(labels, times)[:sinks], 1.0)[labels])


def _between_sinks(walk: _Walk, labels: Ints, sinks: int, within: Floats) -> Floats:
    """`[from, to]`: the rates between sinks, at a noise so small that it stands for the limit."""
    players, rates = len(walk.lines.sizes), np.zeros((sinks, sinks))
    noise = 10.0 ** -min(30, 280 / players)
    times = [within * (labels == origin) for origin in range(sinks)]
    # One mistake of each player reaches any profile, so longer runs of mistakes never matter.
    for order in range(players):
        for origin, spent in enumerate(times):
            inflow = walk.backwards.inflow(spent, at_ties=0.0)
            spent[:] = walk.times(labels == sinks, inflow)
            arrivals = np.bincount(labels, inflow + walk.lines.inflow(spent))
            rates[origin] += noise**order * arrivals[:sinks]
        if order == 0 and (rates.all() or _sinks(csr_array(rates))[1] == 1):
            break
    return np.asarray(rates + noise**players)


def _stationary(rates: Floats) -> Floats:
    """By state reduction (Grassmann, Taksar and Heyman 1985), which never subtracts."""
    for last in range(len(rates) - 1, 0, -1):
        rates[:last, last] /= rates[last, :last].sum()
        rates[:last, :last] += np.outer(rates[:last, last], rates[last, :last])
    shares = np.ones(len(rates))
    for last in range(1, len(rates)):
        shares[last] = shares[:last] @ rates[:last, last]
        shares[: last + 1] /= shares[: last + 1].sum()
    return shares
