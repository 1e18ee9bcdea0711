"""What the command line, sweeps and wandb cost: `python -m scripts.benchmarks.interfaces`."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from psro_ro import load_run
from psro_ro.runs.checkpoints import read_checkpoints
from psro_ro.runs.folder import Journal
from scripts.benchmarks.common import print_table, run_python, run_sections, run_sweep

NO_WANDB = "wandb.mode=disabled"
STUDY = "experiment=bargaining_study"
TINY_STUDY = (STUDY, "game=travelers_dilemma", "iterations=10")


@contextmanager
def cores(count):
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(usual)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)


def answers():
    cases = {"--help": 0, "alpa=0.5": 1, "mss=nsah": 1, "alpha=2": 1, "game.horizon=0": 1}
    rows = []
    for word, status in cases.items():
        best = min(run_python("-m", "psro_ro", word, status=status).seconds for _ in range(2))
        rows.append([f"`{word}`", f"{best:.2f} s"])
    print_table("Help and bad settings", ["Command", "Time"], rows)


def checkpoints():
    """The main job's checkpoints are written a second time, alone."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        whole = run_python("-m", "psro_ro", "ro=npro", NO_WANDB, f"hydra.run.dir={first}").seconds
        game = load_run(first).game
        stored, journal = read_checkpoints(Path(first), game), Journal(Path(second), game)
        game.payoffs(stored[0].step.growth.strategies)  # a run has started numba by now, too
        start = time.perf_counter()
        for checkpoint in stored:
            journal.add(checkpoint)
        spent = time.perf_counter() - start
        size = sum(path.stat().st_size for path in Path(second).glob("checkpoints/*"))
    row = [f"{whole:.1f} s", f"{spent:.3f} s", f"{size / 1e6:.1f} MB", f"{spent / whole:.1%}"]
    header = ["Main job", "Checkpoints", "Their size", "Share"]
    print_table("Checkpoints", header, [row])


def first_progress():
    marks = {"Checking": "First line", "225 to run": "All jobs checked, and the bar shown"}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "psro_ro", STUDY, NO_WANDB, f"hydra.sweep.dir={folder}"]
        start = time.perf_counter()
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, text=True, **streams) as process:
            for mark, name in marks.items():
                next(line for line in process.stdout if line.startswith(mark))
                rows.append([name, f"{time.perf_counter() - start:.1f} s"])
            process.terminate()
    print_table("The start of the 225-job study", ["Moment", "Time"], rows)


def sweeps():
    """The study's 225 jobs on a tiny game, so that little but the overhead is left."""
    with cores(1):
        summaries, one = run_sweep(*TINY_STUDY, NO_WANDB)
    with cores(2):
        two = run_sweep(*TINY_STUDY, NO_WANDB)[1]
        few = run_sweep(*TINY_STUDY, NO_WANDB, "seed=0")[1]
    outside = (one.seconds - sum(summary["loop_seconds"] for summary in summaries)) / len(summaries)
    rows = [
        ["Outside the loop, a job, start-up included", f"{outside:.3f} s"],
        _speed_up(one, two),
        ["Peak memory, 15 and 225 jobs", f"{few.gigabytes:.3f}, {two.gigabytes:.3f} GB"],
    ]
    print_table("A sweep of 225 tiny jobs", ["Figure", "Measured"], rows)


def _speed_up(one, two):
    times = f"{one.seconds:.1f} s / {two.seconds:.1f} s = {one.seconds / two.seconds:.2f}x"
    return ["One core against two", times]


def wandb():
    def extra(seeds):
        settings = "game=travelers_dilemma", f"seed=range({seeds})", "hydra.launcher.n_jobs=1"
        offline, off = (
            min(run_sweep(*settings, mode)[1].seconds for _ in range(2))
            for mode in ("wandb.mode=offline", NO_WANDB)
        )
        return offline - off

    first, eleven = extra(1), extra(11)
    rows = [
        ["A process's first job", f"{first:.2f} s"],
        ["Each later job", f"{(eleven - first) / 10:.2f} s"],
    ]
    print_table("What wandb adds, offline", ["Job", "Time"], rows)


def real_sweep():
    """Two seeds of the study itself. Not among the usual sections, as it takes minutes."""
    processes = []
    for count in 1, 2:
        with cores(count):
            processes.append(run_sweep(STUDY, "seed=0,1", NO_WANDB)[1])
    print_table("30 jobs of the study", ["Figure", "Measured"], [_speed_up(*processes)])


def main():
    usual = [answers, checkpoints, first_progress, sweeps, wandb]
    run_sections(__doc__, usual, slow=[real_sweep])


if __name__ == "__main__":
    main()
