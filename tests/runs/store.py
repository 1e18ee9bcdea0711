"""Writes run folders that later versions must open: `python -m tests.runs.store`.

Those of a released format are never written again, so it only adds the ones that are missing.
"""

from pathlib import Path

from psro_ro.runs.layout import FORMAT_VERSION
from tests.runs.jobs import BARGAINING, LEARNER, QUICK, TABLE, config, run

STORED = Path(__file__).parent / "stored" / f"format-{FORMAT_VERSION}"

KINDS = {
    "table": (*TABLE, "iterations=1", "settle=1"),
    "bargaining": (*BARGAINING, "ro=npro", "iterations=1"),
    "tree": ("game=kuhn_poker", "game.players=3", "mss=mgcce", "iterations=1", *QUICK),
    "sampled_openspiel": (
        *("game=openspiel", "game.name=connect_four", "game.episodes=8", "oracle=dqn"),
        *("iterations=1", *LEARNER, *QUICK),
    ),
    "attack_graph": (
        *("game=attack_graph", "game.nodes=8", "game.episodes=8", "oracle=ppo"),
        *("iterations=1", *LEARNER, *QUICK),
    ),
}

if __name__ == "__main__":
    for kind, overrides in KINDS.items():
        if not (STORED / kind).exists():
            run(config(*overrides), STORED / kind)
            for name in "progress.png", ".lock", "run.log":
                (STORED / kind / name).unlink(missing_ok=True)
