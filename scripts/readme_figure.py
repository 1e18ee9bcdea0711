"""Draw the README's picture from two runs in bargaining, which take about a minute.

    python scripts/readme_figure.py [FOLDER]

The runs are kept in FOLDER, by default outputs/readme, and are not repeated.
"""

import math
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from psro_ro import load_run

ROOT = Path(__file__).parents[1]
RUNS = {"nash": "mss=nash ro=npro settle=150 best=welfare", "cce": "mss=mwcce best=welfare"}
STEERED, SETTLED, BEST, GREY = "#0072B2", "#D55E00", "#007A5A", "0.35"
MAX_REGRET = 0.62


def finished(folder, settings):
    command = [sys.executable, "-m", "psro_ro", "game=bargaining", *settings.split()]
    subprocess.run([*command, "wandb.mode=disabled", f"hydra.run.dir={folder}"], check=True)
    return load_run(folder)


def path(run, phase, key):
    """The regret and welfare of each iteration."""
    records = [record for record in run.records if record["phase"] == phase]
    return [(record[f"{key}/regret"], record[f"{key}/welfare"]) for record in records]


def longest_shown_step(points):
    shown = [point for point in points if point[0] < MAX_REGRET]
    return max(pairwise(shown), key=lambda step: math.dist(*step))


def label(axes, text, point, offset, color, **style):
    axes.annotate(text, point, offset, textcoords="offset points", color=color, **style)


def draw_paths(axes, run):
    steered = path(run, "steer", "solution")
    settled = [steered[-1], *path(run, "settle", "settled")]
    for points, color in (settled, SETTLED), (steered, STEERED):
        axes.plot(*zip(*points, strict=True), ".-", color=color, linewidth=1.2, markersize=5)
        axes.plot(*points[-1], "o", color=color, markersize=10)
        start, end = longest_shown_step(points)
        arrow = {"arrowstyle": "-|>", "color": color, "linewidth": 0, "mutation_scale": 18}
        axes.annotate("", np.mean([start, end], axis=0), start, arrowprops=arrow)
    regret, welfare = steered[-1]
    text = f"The main job ends at {welfare:.2f}, with regret {regret:.2f}"
    label(axes, text, steered[-1], (6, 9), STEERED, weight="bold")
    first = next(k for k, point in enumerate(steered) if point[0] < MAX_REGRET)
    label(axes, f"iteration {first}", steered[first], (-4, -13), STEERED, ha="right")
    text = f"Settling reaches an\nequilibrium at {settled[-1][1]:.2f}"
    label(axes, text, settled[-1], (4, 11), SETTLED, weight="bold")


def draw_best(axes, runs):
    for name, run in runs.items():
        best = run.summary["best"]
        if not best["is_equilibrium"]:
            sys.exit(f"{run.folder}: its best answer is not verified")
        point = best["regret"], best["welfare"]
        axes.plot(*point, "*", color=BEST, markersize=17)
        concept = {"nash": "Nash equilibrium", "cce": "CCE"}[name]
        text = f"Best verified {concept}: {point[1]:.2f}"
        label(axes, text, point, (12, -4), BEST, weight="bold")
    bound = runs["cce"].summary["best"]["bound"]
    axes.axhline(bound, color=GREY, linestyle="--", linewidth=1)
    label(axes, f"Proved: no equilibrium exceeds {bound:.3f}", (0, bound), (12, 5), GREY)


def main():
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "outputs/readme"
    runs = {name: finished(folder / name, settings) for name, settings in RUNS.items()}
    figure = Figure(figsize=(7.2, 3.9), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="0.85", linewidth=1)
    draw_paths(axes, runs["nash"])
    draw_best(axes, runs)
    axes.set(xlim=(-0.02, MAX_REGRET), ylim=(12.8, 14.62), ylabel="Welfare in bargaining")
    axes.set_xlabel("Exact regret in the full game (0 is an equilibrium)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/figures/main-job.png", metadata={"Software": None})


if __name__ == "__main__":
    main()
