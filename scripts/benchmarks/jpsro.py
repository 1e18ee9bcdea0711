"""JPSRO on game trees: `python -m scripts.benchmarks.jpsro [SECTION ...]`."""

from typing import NamedTuple

import numpy as np

from psro_ro import Evaluate, Run, solvers
from psro_ro.games.tree import openspiel_game
from psro_ro.oracles.exact import Exact
from scripts.benchmarks.common import print_table, run_job, run_python, run_sections

SEEDS = 15
TIE_RULES = "random", "first", "random_cooperative"


def sheriff(items, bribe, rounds):
    sizes = f"max_bribe={bribe},max_items={items},num_rounds={rounds}"
    return f"sheriff(item_penalty=1.0,item_value=5.0,{sizes},sheriff_penalty=1.0)"


SHERIFF = sheriff(10, 2, 2)
TRADE_COMM = "trade_comm(num_items=3)"


class Case(NamedTuple):
    """Trained with maximum Gini, and by default evaluated at maximum welfare."""

    title: str
    game: str
    concept: str
    iterations: int
    solution: str = "mw"


LOOPS = [
    Case("Three-player Kuhn", "kuhn_poker(players=3)", "cce", 13),
    Case("Leduc", "leduc_poker", "cce", 20),
    Case("Trade Comm", TRADE_COMM, "cce", 15),
    Case("Sheriff", SHERIFF, "cce", 25),
    Case("Sheriff", SHERIFF, "ce", 15),
]
CORRELATED = [
    Case("Sheriff (5, 3, 2)", sheriff(5, 3, 2), "ce", 25),
    Case("Sheriff (4, 2, 3)", sheriff(4, 2, 3), "ce", 25),
    Case("Trade Comm", TRADE_COMM, "ce", 20),
    Case("Three-player Kuhn", "kuhn_poker(players=3)", "ce", 12),
    Case("Leduc", "leduc_poker", "ce", 15),
]
# Every profile of a poker has the same welfare, so the gap is that of the maximum-Gini answer.
LARGE = [
    Case("Four-player Kuhn", "kuhn_poker(players=4)", "cce", 30, solution="mg"),
    Case("Three-player Leduc", "leduc_poker(players=3)", "cce", 60, solution="mg"),
    Case("Leduc", "leduc_poker", "cce", 200, solution="mg"),
]
TIES = [
    Case("Trade Comm", TRADE_COMM, "cce", 100),
    Case("Trade Comm", TRADE_COMM, "ce", 30),
    Case("Trade Comm, 5 items", "trade_comm(num_items=5)", "cce", 100),
    Case("Tiny Hanabi", "tiny_hanabi", "cce", 30),
    Case("Sheriff", SHERIFF, "cce", 100),
    Case("Sheriff", SHERIFF, "ce", 15),
]

PEER = """
import sys, time, pyspiel
from open_spiel.python.algorithms import jpsro

name, concept, iterations = sys.argv[1:]
game, start = pyspiel.load_game(name), time.perf_counter()
jpsro.run_loop(
    game,
    name,
    iterations=int(iterations) - 1,  # it counts from 0
    target_equilibrium=concept,
    train_meta_solver="mg" + concept,
    eval_meta_solver="mw" + concept,
)
print(time.perf_counter() - start)
"""


def run_ours(case):
    """The summary and process of the command, with only the peer's evaluation and warm caches."""
    settings = (
        *("game=openspiel", f'game.name="{case.game}"'),
        *(f"mss=mg{case.concept}", f"solution={case.solution}{case.concept}"),
        *("evaluate.concepts=[]", "wandb.mode=disabled"),
    )
    run_job(*settings, f"iterations={min(case.iterations, 10)}")
    return run_job(*settings, f"iterations={case.iterations}")


def print_cases(title, header, cases, measure):
    rows = ((case.title, case.concept.upper(), case.iterations, *measure(case)) for case in cases)
    print_table(title, ["Game", "Concept", "Iterations", *header], rows)


def loop_cells(case):
    summary, process = run_ours(case)
    peer_process = run_python("-c", PEER, case.game, case.concept, str(case.iterations))
    peer, ours = float(peer_process.output.split()[-1]), summary["loop_seconds"]
    times = f"{peer:.1f} s", f"{ours:.3f} s", f"{peer / ours:.0f}x"
    return *times, f"{peer_process.seconds:.1f} s", f"{process.seconds:.1f} s"


def large_cells(case):
    summary, process = run_ours(case)
    sizes = " x ".join(map(str, summary["population_sizes"]))
    times = f"{summary['loop_seconds']:.2f} s", f"{process.seconds:.1f} s"
    return sizes, *times, f"{process.gigabytes:.2f} GB", f"{summary['solution']['regret']:.2g}"


def welfare(game, case, rule, seed):
    mss, solution = (getattr(solvers, kind + case.concept.upper())() for kind in ("MG", "MW"))
    evaluate = Evaluate(concepts=(), regret=False, every=case.iterations)
    settings = {"solution": solution, "iterations": case.iterations, "evaluate": evaluate}
    run = Run(game, mss, oracle=Exact(ties=rule), seed=seed, **settings)
    return sum(run.finish().figures.payoffs)


def tie_cells(case):
    game = openspiel_game(case.game)
    found = np.array(
        [[welfare(game, case, rule, seed) for seed in range(SEEDS)] for rule in TIE_RULES]
    )
    cells = [f"{row.mean():.4f} ({(row > found.max() - 1e-6).sum()}/{SEEDS})" for row in found]
    return f"{found.max():.4f}", *cells


def loops():
    header = ["OpenSpiel's loop", "Our loop", "Ratio", "Its process", "Our process"]
    print_cases("Beside OpenSpiel's JPSRO", header, LOOPS, loop_cells)


def large():
    header = ["Strategies", "Loop", "Process", "Memory", "Gap (exact)"]
    print_cases("Large games", header, LARGE, large_cells)


def correlated():
    header = ["Strategies", "Loop", "Process", "Memory", "Gap (exact)"]
    print_cases("JPSRO(CE) on other games", header, CORRELATED, large_cells)


def ties():
    title = "The last iteration's mean welfare by tie rule (seeds that have the best found)"
    header = ["Best found", *(f"`{rule}`" for rule in TIE_RULES)]
    print_cases(title, header, TIES, tie_cells)


def main():
    run_sections(__doc__, [loops, correlated, large], slow=[ties])


if __name__ == "__main__":
    main()
