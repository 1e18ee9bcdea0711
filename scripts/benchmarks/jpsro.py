"""JPSRO on game trees: `python -m scripts.benchmarks.jpsro [loops] [large] [ties]`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SHERIFF = (
    "sheriff(item_penalty=1.0,item_value=5.0,max_bribe=2,max_items=10,num_rounds=2,"
    "sheriff_penalty=1.0)"
)
TRADE_COMM = "trade_comm(num_items=3)"


class Case(NamedTuple):
    """Trained with maximum Gini, and by default evaluated at maximum welfare."""

    title: str
    game: str
    concept: str
    iterations: int
    target: str = ""
    solution: str = "mw"


LOOPS = [
    Case("Three-player Kuhn", "kuhn_poker(players=3)", "cce", 13, "100x"),
    Case("Leduc", "leduc_poker", "cce", 20, "50x"),
    Case("Trade Comm", TRADE_COMM, "cce", 15, "20x"),
    Case("Sheriff", SHERIFF, "cce", 25, "20x"),
    Case("Sheriff", SHERIFF, "ce", 15, "20x"),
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


def run_process(*arguments):
    """The output, seconds and peak gigabytes (on Linux) of a Python process."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(errors.read())
        return output.read(), seconds, usage.ru_maxrss / 1e6


def run_ours(case):
    """The summary, seconds and peak gigabytes of the command, with only the peer's evaluation."""
    with tempfile.TemporaryDirectory() as folder:
        _, seconds, memory = run_process(
            *("-m", "psro_ro", "game=openspiel", f'game.name="{case.game}"'),
            *(
                f"mss=mg{case.concept}",
                f"solution={case.solution}{case.concept}",
                "evaluate.concepts=[]",
            ),
            *(f"iterations={case.iterations}", "wandb.mode=disabled", f"hydra.run.dir={folder}"),
        )
        return json.loads(Path(folder, "summary.json").read_text()), seconds, memory


def warm_up(case):
    """Fill the caches of kernels and trees."""
    run_ours(case._replace(iterations=min(case.iterations, 5)))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles):
    print()
    print_row("Game", "Concept", "Iterations", *titles)
    print_row(*["---"] * (3 + len(titles)))


def label(case):
    return case.title, case.concept.upper(), case.iterations


def loops(cases):
    print_header("OpenSpiel's loop", "Our loop", "Ratio", "Target", "Its process", "Our process")
    for case in cases:
        warm_up(case)
        summary, seconds, _ = run_ours(case)
        output, peer_seconds, _ = run_process(
            "-c", PEER, case.game, case.concept, str(case.iterations)
        )
        peer, ours = float(output.split()[-1]), summary["loop_seconds"]
        times = f"{peer:.1f} s", f"{ours:.3f} s", f"{peer / ours:.0f}x", case.target
        print_row(*label(case), *times, f"{peer_seconds:.1f} s", f"{seconds:.1f} s")


def large(cases):
    print_header("Strategies", "Loop", "Process", "Memory (target 4 GB)", "Gap (exact)")
    for case in cases:
        warm_up(case)
        summary, seconds, memory = run_ours(case)
        sizes = " x ".join(map(str, summary["population_sizes"]))
        times = f"{summary['loop_seconds']:.1f} s", f"{seconds:.1f} s"
        gap = summary["solution"]["regret"]
        print_row(*label(case), sizes, *times, f"{memory:.2f} GB", f"{gap:.2g}")


def ties(cases, seeds=15):
    """The last iteration's welfare under each tie rule, and the seeds that have the best found."""
    # Imported here, since a child process's peak memory starts from this one's.
    import numpy as np

    from psro_ro import Evaluate, Run, solvers
    from psro_ro.games.tree import TreeGame, openspiel_game
    from psro_ro.oracles.exact import Exact

    def welfare(game, case, rule, seed):
        mss, solution = (getattr(solvers, kind + case.concept.upper())() for kind in ("MG", "MW"))
        evaluate = Evaluate(concepts=(), regret=False, every=case.iterations)
        settings = {"solution": solution, "iterations": case.iterations, "evaluate": evaluate}
        run = Run(game, mss, oracle=Exact(ties=rule), seed=seed, **settings)
        return sum(run.finish().figures.payoffs)

    print_header("Best found", *(f"`{rule}`" for rule in TreeGame.tie_rules))
    for case in cases:
        game = openspiel_game(case.game)
        found = np.array(
            [[welfare(game, case, rule, seed) for seed in range(seeds)] for rule in game.tie_rules]
        )
        cells = [f"{row.mean():.4f} ({(row > found.max() - 1e-6).sum()}/{seeds})" for row in found]
        print_row(*label(case), f"{found.max():.4f}", *cells)


def main():
    parts = {"loops": (loops, LOOPS), "large": (large, LARGE), "ties": (ties, TIES)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["loops", "large"], help="default: loops large")
    parser.add_argument("--iterations", type=int, help="in place of each case's, for a quick look")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    for name, (measure, cases) in parts.items():
        if name in options.parts:
            measure([c._replace(iterations=options.iterations or c.iterations) for c in cases])


if __name__ == "__main__":
    main()
