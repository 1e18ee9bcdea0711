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
    header = ["Welfare figures", "Iterations", "Loop seconds", "Memory / table"]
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


def many_players():
    """The slowest of a few seeds, as paths to a Nash equilibrium differ much in length."""

    def row(count, strategies):
        game = "game=random_table", f"game.players={count}", f"game.strategies={strategies}"
        cells = [f"{count} x {strategies}"]
        for mss, seeds in ("nash", 3), ("mgcce", 1), ("mgce", 1), ("prd", 1), ("alpharank", 1):
            settings = f"mss={mss}", "wandb.mode=disabled"
            if count == 30:  # The first row loads each solver's kernels.
                run_job("game=random_table", "game.players=3", "iterations=5", *settings)
            runs = [run_job(*game, *settings, f"game.seed={seed}") for seed in range(seeds)]
            cells.append(f"{max(process.seconds for _, process in runs):.1f}")
        return cells

    header = ["Players x strategies", "Nash (worst of 3)", "MGCCE", "MGCE", "PRD", "alpha-Rank"]
    rows = (row(*shape) for shape in [(30, 1), (10, 3), (16, 2)])
    print_table("Random tables of many players: seconds in the whole process", header, rows)


def opposed_ce():
    """Normal payoffs with a correlation of -0.8, whose best CE has thousands of profiles."""

    def row(side, path):
        first, second = np.random.default_rng(0).normal(size=(2, side, side))
        np.save(path, [first, -0.8 * first + 0.6 * second])
        settings = "game=file", f"game.path={path}", "mss=mwce", "best=welfare"
        summary, process = run_job(*settings, "wandb.mode=disabled")
        figures = f"{process.seconds:.1f}", f"{process.gigabytes:.2f}"
        return f"{side} x {side}", summary["best"]["is_optimal"], *figures

    with tempfile.TemporaryDirectory() as folder:
        header = ["Table", "Proved optimal", "Process seconds", "Peak GB"]
        rows = (row(side, Path(folder, "table.npy")) for side in (50, 100, 200))
        print_table("The best CE of opposed interests", header, rows)


if __name__ == "__main__":
    run_sections(__doc__, [double_oracle, players, many_players, opposed_ce])
