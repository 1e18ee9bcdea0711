"""The loop on payoff tables: `python -m scripts.benchmarks.tables [SECTION ...]`."""

import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks.common import print_table, run_job, run_sections


def double_oracle():
    """Memory is the process's peak, less that of the same run on a tiny table."""
    matrix, runs = np.random.default_rng(0).random((2000, 2000)), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.npy")
        settings = ["game=file", f"game.path={path}", "iterations=100", "wandb.mode=disabled"]
        for side, more in (20, []), (20, []), (2000, []), (2000, ["evaluate.concepts=[]"]):
            np.save(path, [matrix[:side, :side], -matrix[:side, :side]])
            runs.append(run_job(*settings, *more))
    rows = [
        (
            title,
            summary["iterations"],
            f"{summary['loop_seconds']:.2f}",
            f"{(process.gigabytes - runs[1][1].gigabytes) * 1e9 / (2 * matrix.nbytes):.2f}",
        )
        for title, (summary, process) in zip(["All five", "None"], runs[2:], strict=True)
    ]
    header = ["Welfare figures", "Iterations", "Loop seconds (target 2)", "Memory / table (2)"]
    print_table("Double oracle on a random zero-sum 2,000 x 2,000 table", header, rows)


def players():
    def row(count):
        settings = ["game=kuhn_poker", f"game.players={count}", "mss=mgcce", "iterations=10"]
        run_job(*settings, "iterations=1", "wandb.mode=disabled")
        summary, process = run_job(*settings, "wandb.mode=disabled")
        cells = np.prod(summary["population_sizes"])
        return count, f"{cells:,}", f"{summary['loop_seconds']:.2f}", f"{process.gigabytes:.2f}"

    header = ["Players", "Cells", "Loop seconds", "Peak GB"]
    print_table("Growth with players: 10 iterations of Kuhn poker", header, map(row, range(2, 7)))


if __name__ == "__main__":
    run_sections(__doc__, [double_oracle, players])
