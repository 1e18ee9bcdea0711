"""Games and random strategies for the tests of trees."""

from functools import cache
from pathlib import Path

import numpy as np
import yaml

from psro_ro.games.tree import TreeStrategy, openspiel_game

CONF = Path(__file__).parents[3] / "conf"

game_named = cache(openspiel_game)


@cache
def shipped(name, **overrides):
    """The game of a file in conf/game."""
    settings = yaml.safe_load((CONF / "game" / f"{name}.yaml").read_text())
    assert settings.pop("_target_") == "psro_ro.games.openspiel_game"
    return openspiel_game(**settings | overrides)


def random_block(game, rng, pure=1, mixed=1):
    """Pure and fully mixed strategies for each player."""
    return [
        [TreeStrategy.drawn(own, rng) for _ in range(pure)]
        + [TreeStrategy.proportional(own, rng.random(len(own.actions))) for _ in range(mixed)]
        for own in game.tree.states
    ]


def random_joint(block, rng):
    sizes = [len(own) for own in block]
    return rng.dirichlet(np.ones(np.prod(sizes))).reshape(sizes)


def efg_file(path, *nodes):
    """A two-player game in Gambit's format."""
    path.write_text("\n".join(['EFG 2 R "game" { "A" "B" }', '""', *nodes, ""]))
    return {"filename": str(path)}
