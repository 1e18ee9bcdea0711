"""Exact bargaining: `python -m scripts.benchmarks.bargaining [SECTION ...]`.

With no section it runs all but `study`, which takes about eight minutes.
"""

import tempfile
import time

from scripts.benchmarks.common import print_table, run_job, run_python, run_sections
from scripts.benchmarks.openspiel_dqn import PeerDQN

MAIN = ["game=bargaining", "mss=nash", "ro=npro"]
PEER_EPISODES = 3000


def row(title, settings, target=""):
    summary, process = run_job(*settings)
    figures = f"{process.seconds:.1f}", f"{summary['loop_seconds']:.1f}", f"{process.gigabytes:.2f}"
    return title, *figures, target


HEADER = ["Run", "Process seconds", "Loop seconds", "Peak GB", "Target"]


def jobs():
    run_job(*MAIN, "iterations=2")
    cases = [
        ("The main job", MAIN, "10 s, 1 GB"),
        ("With `wandb.mode=disabled`", [*MAIN, "wandb.mode=disabled"], ""),
        ("With `settle=150`", [*MAIN, "settle=150"], "60 s"),
        ("With `mss=uniform`", [*MAIN, "mss=uniform"], ""),
        ("`experiment=best_equilibrium`", ["experiment=best_equilibrium"], "a few minutes"),
    ]
    print_table("Single runs", HEADER, (row(*case) for case in cases))


def peer():
    settings = ["game=deal_or_no_deal", "mss=nash"]
    run_job(*settings, "iterations=2")
    ours = run_job(*settings)[1].seconds
    learner = PeerDQN()
    start = time.perf_counter()
    for _ in range(PEER_EPISODES):
        learner.train()
    scaled = (time.perf_counter() - start) / PEER_EPISODES * 40 * 10_000
    header = ["OpenSpiel's DQN, scaled (estimate)", "Our process", "Ratio", "Target"]
    figures = f"{scaled:.0f} s", f"{ours:.1f} s", f"{scaled / ours:.0f}x", "100x"
    print_table("40 responses in deal_or_no_deal", header, [figures])


def growth():
    sizes = [
        "game.horizon=5",
        "game.horizon=20",
        "game.horizon=40",
        "game.max_units=9",
        "game.max_units=12",
        "game.item_types=4",
        "game.total_value=20",
        "mss=uniform iterations=10",
        "mss=uniform iterations=20",
        "mss=uniform iterations=40",
    ]
    rows = (
        row(f"`{size}`", [*MAIN, "seed=7", "wandb.mode=disabled", *size.split()])[:-1]
        for size in sizes
    )
    print_table("Growth from the main job, on another seed", HEADER[:-1], rows)


def sweep(title, seeds, target):
    with tempfile.TemporaryDirectory() as folder:
        preset = "experiment=bargaining_study", f"seed=range({seeds})", f"hydra.sweep.dir={folder}"
        process = run_python("-m", "psro_ro", *preset)
    figures = 15 * seeds, f"{process.seconds / 60:.1f}", target
    print_table(title, ["Runs", "Minutes", "Target"], [figures])


def combinations():
    sweep("One seed of the 15 combinations", 1, 4)


def study():
    sweep("The whole study", 15, 30)


if __name__ == "__main__":
    run_sections(__doc__, [jobs, peer, growth, combinations], [study])
