"""Writes run folders that later versions must open: `python -m tests.runs.store`.

Those of a released format are never written again, so it only adds the ones that are missing.
"""

from pathlib import Path

import numpy as np

from psro_ro import games
from tests.runs.jobs import BARGAINING, LEARNER, QUICK, TABLE, config, run

STORED = Path(__file__).parent / "stored" / "format-1"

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

LATER_KINDS = {
    "pettingzoo": (
        *("game=pettingzoo", "game.env=pettingzoo.classic.rps_v2", "game.params={max_cycles:3}"),
        *("game.episodes=8", "iterations=1", *LEARNER, *QUICK),
    ),
    "roles": ("game=congestion", "game.players=3", "game.episodes=4", "iterations=1", *QUICK),
    "boxes": (
        *(*TABLE, "game._target_=tests.runs.store.quantities"),
        *("oracle=search", "iterations=1"),
    ),
    "searched_openspiel": (
        *("game=openspiel", "game.name=phantom_ttt", "oracle.ties=first", "iterations=1", *QUICK),
    ),
}
"""Those that came after the format's release. They stand beside its folder, which is closed."""
LATER = STORED.with_name(f"{STORED.name}-later")

SECOND_KINDS = {"bargaining": KINDS["bargaining"]}
"""Those that format 2 stores in another way."""
SECOND = STORED.with_name("format-2")


def quantities(**travelers_settings):
    """Cournot's duopoly, as a plug-in whose strategies are a `Box`."""
    return games.SimulatedGame(_profits, [games.Box(0, 1)] * 2, episodes=4)


def _profits(profile, rng):
    sold = np.ravel(profile)
    return sold * (1 - sold.sum())


if __name__ == "__main__":
    for parent, kinds in (STORED, KINDS), (LATER, LATER_KINDS), (SECOND, SECOND_KINDS):
        for kind, overrides in kinds.items():
            if not (parent / kind).exists():
                run(config(*overrides), parent / kind)
                for name in "progress.png", ".lock", "run.log":
                    (parent / kind / name).unlink(missing_ok=True)
