"""The table on which the attack-graph study runs."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from psro_ro import games
from psro_ro.games.base import Game
from psro_ro.support.cache import cache_folder, is_writable, report_uncached, scratch_folder
from psro_ro.support.settings import Count, PositiveCount, checked

MAX_SIZE = 1000
EPISODES = 256
"""Of each cell of a pool's table."""

_VERSION = 1
"""Raised whenever the same settings come to give another pool, so that cached ones are not used."""


@checked
def pool_game(
    path: str | Path | None = None,
    size: Annotated[int, Field(ge=1, le=MAX_SIZE, strict=True)] = 40,
    steps: PositiveCount = 150_000,
    seed: Count = 0,
) -> Game[Any]:
    """The table in `path` or, with none, that of a pool on the default graph, built once.

    That pool has `size` strategies for each player; `steps` and `seed` are as in `Pool`.

    Examples:
        >>> from psro_ro.pool import pool_game
        >>> np.savez("table.npz", payoffs=np.zeros((2, 3, 3)))
        >>> pool_game("table.npz").players
        2
    """
    if path:
        return games.file_game(path)
    folder = cache_folder() / "pools" / f"v{_VERSION}-size{size}-steps{steps}-seed{seed}"
    if not (os.path.exists(folder / "table.npz") or is_writable(folder)):  # noqa: PTH110 (never raises)
        report_uncached("Pools", f"{folder} cannot be written")
        folder = scratch_folder() / folder.name
    if not (folder / "table.npz").exists():
        from psro_ro.pool.build import Pool

        builder = Pool(games.attack_graph_game(episodes=EPISODES), steps, seed=seed)
        _say(f"building it once, in {folder}")
        builder.build(folder, size, _say)
    return games.file_game(folder / "table.npz")


def _say(line: str) -> None:
    print(f"Attack-graph pool: {line}", file=sys.stderr, flush=True)
