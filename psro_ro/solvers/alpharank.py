"""Alpha-Rank (Omidshafiei et al. 2019) at infinite alpha, in the limit of no noise.

One player at a time tries another strategy, and keeps it always if it pays more, half the time if
it pays the same, and with a vanishing chance if it pays less. The walk then stays in the sink
components of the graph of moves that lose nothing, and rare mistakes carry it from sink to sink.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import gmres

from psro_ro.arrays import Floats, Ints, Joint, PayoffTensor
from psro_ro.errors import LimitError, SolverError
from psro_ro.settings import settings
from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.scaling import normalised, tidy

TIE = 1e-10
MAX_MOVES = 20_000_000
MAX_SINKS = 1000


@settings
class AlphaRank(Solver):
    """The stationary distribution of multi-population alpha-Rank, with repeats as copies."""

    deterministic = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        shape = payoffs.shape[1:]
        if payoffs[0].size * sum(shape) > MAX_MOVES:
            raise LimitError(
                f"mss: alpharank on a {shape} game is past the limit of {MAX_MOVES:,} moves "
                "between profiles; use mss=mgcce"
            )
        moves, mistakes = _rates(normalised(payoffs), repeats)
        sinks = _sinks(moves)
        if len(sinks) > MAX_SINKS:
            raise LimitError(f"mss: alpharank takes at most {MAX_SINKS:,} sinks; use mss=mgcce")
        within = _within_sinks(moves, sinks)
        if len(sinks) > 1:
            shares = _stationary(_between_sinks(moves, mistakes, sinks, within, len(shape)))
            for sink, share in zip(sinks, shares, strict=True):
                within[sink] *= share
        return tidy(within).reshape(shape)


def _rates(game: PayoffTensor, repeats: Repeats) -> tuple[csr_array, csr_array]:
    """`[from, to]`: the rates of the moves that lose nothing, and of the others per unit noise."""
    count = game[0].size
    profiles = np.arange(count, dtype=np.int32).reshape(game.shape[1:])
    moves, mistakes = csr_array((count, count)), csr_array((count, count))
    for player, copies in enumerate(repeats):
        own, index = (np.moveaxis(cells, player, -1) for cells in (game[player], profiles))
        gains = own[..., None, :] - own[..., None]
        tries = copies * (1 - np.eye(len(copies)))
        moves += _sparse(tries * np.where(gains > TIE, 1.0, 0.5) * (gains >= -TIE), index)
        mistakes += _sparse(tries * (gains < -TIE), index)
    return moves, mistakes


def _sparse(rates: Floats, index: Ints) -> csr_array:
    """`[..., from, to]` rates among the `[..., own]` profiles of `index`, as one matrix."""
    used = rates > 0
    origins, targets = np.broadcast_arrays(index[..., None], index[..., None, :])
    return csr_array((rates[used], (origins[used], targets[used])), shape=(index.size, index.size))


def _sinks(moves: csr_array) -> list[Ints]:
    """The states of each strongly connected component that cannot be left."""
    count, labels = connected_components(moves, connection="strong")
    origins, targets = (labels[ends] for ends in moves.nonzero())
    closed = np.setdiff1d(np.arange(count), origins[origins != targets])
    return [np.flatnonzero(labels == label) for label in closed]


def _passage(moves: csr_array, states: Ints) -> Callable[[Floats], Floats]:
    """Maps a `[profile]` inflow to the time that it spends in each of `states` before it leaves."""
    holding = 1 / moves.sum(axis=1)[states]
    jumps = moves[states][:, states] * holding[:, None]
    system = csr_array(eye_array(len(states)) - jumps.T)

    def stays(inflow: Floats) -> Floats:
        times = np.zeros(len(inflow))
        if inflow[states].any():
            # A Krylov method leaves exact zeros where the inflow cannot get to.
            visits, failed = gmres(system, inflow[states], rtol=1e-10, restart=200, maxiter=50)
            if failed:
                raise SolverError("mss: alpharank's Markov chain mixes too slowly to be solved")
            times[states] = np.abs(visits) * holding
        return times

    return stays


def _within_sinks(moves: csr_array, sinks: list[Ints]) -> Floats:
    """`[profile]`: each sink's own stationary distribution, by excursions from its first state."""
    firsts = np.zeros(moves.shape[0])
    firsts[[sink[0] for sink in sinks]] = 1
    others = np.concatenate([sink[1:] for sink in sinks])
    within = firsts + _passage(moves, others)(firsts @ moves)
    for sink in sinks:
        within[sink] /= within[sink].sum()
    return within


def _between_sinks(
    moves: csr_array, mistakes: csr_array, sinks: list[Ints], within: Floats, players: int
) -> Floats:
    """`[from, to]`: the rates between sinks, at a noise so small that it stands for the limit."""
    noise = 10.0 ** -min(30, 280 / players)
    rates = np.zeros((len(sinks), len(sinks)))
    labels = np.full(len(within), len(sinks))
    for label, sink in enumerate(sinks):
        labels[sink] = label
    outside = _passage(moves, np.flatnonzero(labels == len(sinks)))
    for origin in range(len(sinks)):
        stays = within * (labels == origin)
        # Any profile can be reached by one mistake of each player, so more never matter.
        for order in range(players):
            inflow = stays @ mistakes
            stays = outside(inflow)
            arrivals = np.bincount(labels, inflow + stays @ moves)
            rates[origin] += noise**order * arrivals[: len(sinks)]
    return rates + noise**players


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
