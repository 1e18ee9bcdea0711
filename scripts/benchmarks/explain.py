"""How long explaining a run takes: `python -m scripts.benchmarks.explain`."""

import tempfile
from pathlib import Path

from scripts.benchmarks.common import print_table, run_python

LEARNER = "oracle=ppo oracle.steps=20000 iterations=2"

RUNS = [
    "game=bargaining mss=nash ro=npro",
    "game=bargaining mss=uniform solution=uniform evaluate.every=20",
    "game=deal_or_no_deal mss=mwcce best=welfare best.iterations=10",
    "game=kuhn_poker settle=20",
    "game=leduc_poker game.players=3 mss=mgcce iterations=4",
    "game=openspiel game.name=phantom_ttt iterations=2",
    "game=travelers_dilemma ro=npro",
    "game=random_table game.players=3 game.strategies=100 mss=mwce",
    "game=congestion",
    "game=congestion game.players=100",
    f"game=attack_graph game.nodes=30 {LEARNER}",
    f"game=attack_graph game.nodes=500 {LEARNER}",
    f"game=pettingzoo game.env=pettingzoo.classic.rps_v2 game.episodes=32 {LEARNER}",
]


def measured(settings, folder):
    quiet = "wandb.mode=disabled", f"hydra.run.dir={folder}"
    run_python("-m", "psro_ro", *settings.split(), *quiet)
    # What a run does between these two files is to describe its solutions.
    ends = [(folder / name).stat().st_mtime for name in ("progress.png", "summary.json")]
    process = run_python("-m", "psro_ro.explain", folder)
    sizes = [sum(p.stat().st_size for p in folder.glob(n)) for n in ("behaviour.*", "explain.*")]
    figures = f"{process.seconds:.1f}", f"{process.gigabytes:.2f}", f"{ends[1] - ends[0]:.2f}"
    return f"`{settings}`", *figures, *(f"{size / 1e3:.0f}" for size in sizes)


def main():
    with tempfile.TemporaryDirectory() as home:
        print_table(
            "The whole explain command, and what a run spends on it when it ends",
            ["Run", "Seconds", "Peak GB", "Seconds in the run", "Stored kB", "Page kB"],
            (measured(settings, Path(home, str(k))) for k, settings in enumerate(RUNS)),
        )


if __name__ == "__main__":
    main()
