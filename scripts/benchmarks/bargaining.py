"""Exact bargaining: `python -m scripts.benchmarks.bargaining [SECTION ...]`."""

import json
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

from scripts.benchmarks.common import print_table, run_job, run_python, run_sections
from scripts.benchmarks.openspiel_dqn import PeerDQN

MAIN = ["game=bargaining", "mss=nash", "ro=npro"]
PEER_EPISODES = 3000


HEADER = ["Run", "Process seconds", "Loop seconds", "Peak GB", "MB on disk"]


def megabytes(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1e6


def row(title, settings):
    with tempfile.TemporaryDirectory() as folder:
        process = run_python("-m", "psro_ro", *settings, f"hydra.run.dir={folder}")
        loop = json.loads(Path(folder, "summary.json").read_text())["loop_seconds"]
        sizes = f"{process.gigabytes:.2f}", f"{megabytes(folder):.1f}"
    return title, f"{process.seconds:.1f}", f"{loop:.1f}", *sizes


def jobs():
    run_job(*MAIN, "iterations=2")
    cases = [
        ("The main job", MAIN),
        ("With `wandb.mode=disabled`", [*MAIN, "wandb.mode=disabled"]),
        ("With `settle=150`", [*MAIN, "settle=150"]),
        ("With `mss=uniform`", [*MAIN, "mss=uniform"]),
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
    header = ["OpenSpiel's DQN, scaled (estimate)", "Our process", "Ratio"]
    figures = f"{scaled:.0f} s", f"{ours:.1f} s", f"{scaled / ours:.0f}x"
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
        row(f"`{size}`", [*MAIN, "seed=7", "wandb.mode=disabled", *size.split()]) for size in sizes
    )
    print_table("Growth from the main job, on another seed", HEADER, rows)


def long_runs():
    """Responses to ever larger mixtures, with every figure evaluated at every iteration."""
    run_job(*MAIN, "iterations=2")
    cases = ["mss=uniform iterations=200", "mss=uniform iterations=100 seed=7 ro=swro"]
    print_table("Long runs", HEADER, (row(f"`{case}`", [*MAIN, *case.split()]) for case in cases))


def first_run():
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        os.environ["XDG_CACHE_HOME"] = cache  # which is read too
        first, second = (run_job(*MAIN)[1].seconds for _ in range(2))
    figures = [f"{seconds:.1f}" for seconds in (first, second, first - second)]
    header = ["First run, seconds", "Second run", "Compiling"]
    print_table("The main job with no compiled kernels", header, [figures])


def study():
    """With STUDY_FOLDER set, the runs are kept there, for a report."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = os.environ.get("STUDY_FOLDER", temporary)
        preset = "experiment=bargaining_study", f"hydra.sweep.dir={folder}"
        process = run_python("-m", "psro_ro", *preset)
        figures = (
            f"{process.seconds / 60:.1f}",
            f"{megabytes(folder):.0f}",
            f"{process.gigabytes:.2f}",
        )
    print_table("The 225-run study", ["Minutes", "MB on disk", "Peak GB"], [figures])


if __name__ == "__main__":
    run_sections(__doc__, [jobs, first_run, peer, growth, long_runs, study])
