"""CFR and others: `python -m scripts.benchmarks.algorithms [cfr] [convergence] [dynamics]`."""

import contextlib
import io
import os
import tempfile
from functools import partial

import pyspiel

from psro_ro import Evaluate, Run, algorithms, solvers
from psro_ro.games.tree import TreeGame, openspiel_game
from psro_ro.oracles import Exact
from psro_ro.support.threads import limit_threads
from scripts.benchmarks.common import print_table, run_sections, timed
from scripts.benchmarks.jpsro import SHERIFF, TRADE_COMM

GOOFSPIEL = "goofspiel(num_cards=5,imp_info=True,points_order=descending)"
GAMES = {"Leduc": "leduc_poker", "Liar's dice": "liars_dice", "Goofspiel": GOOFSPIEL}
LEVELS = 1e-3, 1e-4
PEER_SECONDS = float(os.environ.get("PEER_SECONDS", 15))
"""A peer that has not reached a level by then is compared at the level that it has."""


def liteefg(game):
    """One pass of its CFR+, and the NashConv of its average."""
    import LiteEFG
    from LiteEFG.baselines.CFRplus import graph

    with contextlib.redirect_stdout(io.StringIO()):
        solver, tree = graph(), LiteEFG.OpenSpielEnv(game, traverse_type="Enumerate")
    tree.set_graph(solver)

    def step():
        solver.update_graph(tree)
        tree.update_strategy(solver.current_strategy())

    return step, lambda: sum(tree.exploitability(solver.current_strategy(), "linear-avg-iterate"))


def openspiel(game):
    solver = pyspiel.CFRPlusSolver(game)
    return (
        solver.evaluate_and_update_policy,
        lambda: pyspiel.nash_conv(game, solver.average_policy()),
    )


def peer_curve(peer, game):
    """Pairs of the solver's seconds and NashConv, which is measured off the clock."""
    (step, nash_conv), seconds, curve = peer(game), 0.0, []
    while seconds < PEER_SECONDS and not (curve and curve[-1][1] <= LEVELS[-1]):
        due = min(1.1 * seconds + 0.02, PEER_SECONDS)
        while seconds < due:
            seconds += timed(step)[1]
        curve.append((seconds, nash_conv()))
    return curve


def own_seconds(game, level, update):
    """The solver's seconds, and all that the run spends but for measuring regret."""
    fresh, algorithm = TreeGame(game.origin, game.tree), algorithms.CFR(update=update)
    records = list(Run(fresh, algorithm=algorithm, iterations=500, until_regret=level))
    assert records[-1]["solution/regret"] < level
    # The solver's time is by the wall clock, which on a busy machine can pass the loop's CPU time.
    loop = records[-1]["seconds/cpu_total"]
    return min(sum(record["seconds/solve"] for record in records), loop), loop


def cfr_rows():
    for title, name in GAMES.items():
        game = openspiel_game(name)
        own_seconds(game, 1.0, "dcfr")
        curves = [peer_curve(peer, game.openspiel) for peer in (liteefg, openspiel)]
        best = min(regret for curve in curves for _, regret in curve)
        for level in dict.fromkeys(max(level, best) for level in LEVELS):
            peers = [next((s for s, regret in own if regret <= level), None) for own in curves]
            default, plus = (
                min(own_seconds(game, level, update) for _ in range(3))
                for update in ("dcfr", "cfr_plus")
            )
            ours = [*default, plus[0]]
            shown = [f"{own:.3g}" if own else f"over {PEER_SECONDS:g}" for own in ours + peers]
            yield title, f"{level:.2g}", *shown, f"{min(filter(None, peers)) / ours[0]:.0f}x"


def cfr():
    header = ["Game", "NashConv", "DCFR", "Its whole loop", "CFR+", "LiteEFG", "OpenSpiel"]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOME"], home = folder, os.environ["HOME"]  # LiteEFG writes its trees there
        try:
            print_table("Solvers' seconds to a NashConv", [*header, "Faster by"], cfr_rows())
        finally:
            os.environ["HOME"] = home


def convergence():
    def cell(name, ties):
        run = Run(openspiel_game(name), oracle=Exact(ties=ties), iterations=500, until_regret=1e-12)
        last = list(run)[-1]
        regret = 0 if last["solution/is_equilibrium"] else last["solution/regret"]
        return f"{regret:.2g} at {last['iteration']}"

    rules = "random_careful", "random", "first"
    rows = ([title, *map(partial(cell, name), rules)] for title, name in GAMES.items())
    print_table("Double oracle's NashConv, by iteration 500", ["Game", *rules], rows)


def dynamics():
    def cell(name, mss):
        game = openspiel_game(name)
        for iterations in 1, 20:  # the first loads the kernels
            quick = {"solution": mss, "evaluate": Evaluate(()), "iterations": iterations}
            records = list(Run(game, mss, oracle=Exact(ties="random"), **quick))
        return f"{sum(record['seconds/solve'] for record in records):.3f}"

    games = {"Three-player Kuhn": "kuhn_poker(players=3)", "Leduc": "leduc_poker"}
    games |= {"Trade Comm": TRADE_COMM, "Sheriff": SHERIFF}
    rows = (
        [title, *(cell(name, mss) for mss in (solvers.PRD(), solvers.AlphaRank()))]
        for title, name in games.items()
    )
    print_table("Seconds in the solver over 20 iterations", ["Game", "PRD", "alpha-Rank"], rows)


if __name__ == "__main__":
    limit_threads(1)
    run_sections(__doc__, [cfr, dynamics], slow=[convergence])
