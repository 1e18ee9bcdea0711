"""The meta-solvers beside their peers, on one thread: `python -m scripts.benchmarks.solvers`."""

import itertools
import warnings

import cvxpy as cp
import nashpy
import numpy as np
from nashpy.linalg import TableauLex
from quantecon import game_theory
from scipy.optimize import linprog
from threadpoolctl import threadpool_limits

from psro_ro import solvers
from scripts.benchmarks.common import print_table, run_sections, timed
from tests.solvers import families
from tests.solvers.reference import gains

GAMES = 20
PEER_PIVOTS = 2_000
"""Nashpy often overflows and then never ends, so its paths are cut off here, and count as wrong.
QuantEcon, whose pivots are far quicker, gets ten times as many."""
BLOCK = 5
"""Quick calls are timed so many times in a row."""


def mean_seconds(function, game):
    return np.mean([timed(function, game)[1] for _ in range(BLOCK)])


def clarabel_gini(matrix, welfare):
    joint = cp.Variable(matrix.shape[1], nonneg=True)
    constraints = [matrix @ joint <= 0, cp.sum(joint) == 1]
    cp.Problem(cp.Minimize(cp.sum_squares(joint)), constraints).solve(cp.CLARABEL)
    return joint.value


def highs_welfare(matrix, welfare):
    return linprog(-welfare, matrix, np.zeros(len(matrix)), np.ones((1, len(welfare))), [1]).x


def correlated_rows():
    for sizes in ((100, 100), (30, 30, 30)):
        game = next(families.games(families.generic, [sizes]))
        matrix, welfare = gains(game, "cce"), game.sum(axis=0).ravel()
        for solver, name, peer, objective in (
            (solvers.MGCCE(), "cvxpy, Clarabel", clarabel_gini, lambda x: x @ x),
            (solvers.MWCCE(), "dense HiGHS", highs_welfare, welfare.dot),
        ):
            ours, seconds = solver(game), mean_seconds(solver, game)
            theirs, peer_seconds = timed(peer, matrix, welfare)
            yield (
                f"{type(solver).__name__}, {label(sizes)}",
                name,
                f"{seconds:.4f}",
                f"{peer_seconds:.2f}",
                f"{peer_seconds / seconds:.0f}x",
                f"{abs(objective(ours.ravel()) / objective(theirs) - 1):.0e}",
            )


def quantecon_nash(game):
    players = [game_theory.Player(game[0]), game_theory.Player(game[1].T)]
    return np.outer(
        *game_theory.lemke_howson(game_theory.NormalFormGame(players), max_iter=10 * PEER_PIVOTS)
    )


def nashpy_nash(game):
    """Nashpy has no limit of its own, so its pivots are counted from outside."""
    tableau, pivots = TableauLex, itertools.count()
    pivot = tableau.pivot_and_drop_label

    def counted(self, column):
        if next(pivots) > PEER_PIVOTS:
            raise TimeoutError
        return pivot(self, column)

    tableau.pivot_and_drop_label = counted
    try:
        return np.outer(*nashpy.Game(*game).lemke_howson(initial_dropped_label=0))
    except (TimeoutError, ValueError):
        return None
    finally:
        tableau.pivot_and_drop_label = pivot


def is_wrong(game, joint):
    if joint is None or joint.shape != game.shape[1:] or not abs(joint.sum() - 1) < 1e-6:
        return True
    return not solvers.nash_conv(game, joint) <= 1e-8 * np.ptp(game)


def nash_rows():
    ours = solvers.Nash()
    for family in (
        families.generic,
        families.few_values,
        families.repeated,
        families.nearly_repeated,
    ):
        seconds, wrong = [], []
        for game in families.games(family, [(100, 100)], each=GAMES):
            joint, taken = timed(nashpy_nash, game)
            wrong.append(
                [is_wrong(game, each) for each in (ours(game), quantecon_nash(game), joint)]
            )
            seconds.append([mean_seconds(ours, game), mean_seconds(quantecon_nash, game), taken])
        seconds, wrong = np.array(seconds), np.array(wrong)
        means, ended = seconds.mean(axis=0), seconds[~wrong[:, 2]].sum(axis=0)
        yield (
            family.__name__.replace("_", " "),
            *(f"{1e3 * mean:.2f} ({n})" for mean, n in zip(means, wrong.sum(axis=0), strict=True)),
            f"{means[1] / means[0]:.1f}x",
            f"{means[2] / means[0]:.0f}x",
            f"{ended[2] / ended[0]:.0f}x",
        )


def growth_rows(cases):
    for name in ("Nash", "RRD", "AlphaRank", "MWCCE", "MGCCE", "MECCE", "MWCE", "MGCE"):
        solver, cells = getattr(solvers, name)(), [name]
        for family, sizes in cases:
            seconds = [timed(solver, game)[1] for game in families.games(family, [sizes], each=5)]
            cells.append(f"{1e3 * np.median(seconds):.1f}")
        yield cells


def label(sizes):
    return "x".join(map(str, sizes))


def nash():
    ratios = ["Over QuantEcon", "Over Nashpy", "Where Nashpy is right"]
    print_table(
        f"Nash on {GAMES} games of 100x100: mean milliseconds (wrong or cut off)",
        ["Payoffs", "Ours", "QuantEcon", "Nashpy", *ratios],
        nash_rows(),
    )


def correlated():
    print_table(
        "Coarse correlated equilibria of uniform random games: seconds",
        ["Work", "Peer", "Ours", "Theirs", "Ratio", "Objectives differ by"],
        correlated_rows(),
    )


def growth():
    shapes = [(25, 25), (14, 14, 14), (50, 50)]
    cases = list(itertools.product([families.generic, families.low_rank], shapes))
    print_table(
        "One solve with its check and no warm start: median milliseconds",
        ["Solver", *(f"{each.__name__.replace('_', ' ')} {label(n)}" for each, n in cases)],
        growth_rows(cases),
    )


def main():
    warnings.simplefilter("ignore", RuntimeWarning)
    with threadpool_limits(1):
        run_sections(__doc__, [nash, correlated, growth])


if __name__ == "__main__":
    main()
