"""Building a pool a round at a time, so that it can be interrupted, continued and enlarged."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from psro_ro import oracles
from psro_ro.empirical.game import Growth
from psro_ro.empirical.tensor import TensorGame
from psro_ro.formats import Table, read_arrays, write_arrays, write_table
from psro_ro.games.attack_graph import AttackGraphGame
from psro_ro.games.attack_graph.policy import UNIFORM, Policy
from psro_ro.oracles.base import Request
from psro_ro.pool.tasks import draw_task
from psro_ro.support.arrays import Arrays, digest
from psro_ro.support.errors import InputError
from psro_ro.support.folders import locked, refuse_foreign
from psro_ro.support.randomness import draw_seed, generator
from psro_ro.support.settings import Count, PositiveCount, checked, settings
from psro_ro.support.threads import parallel_map, serial_blas

MARKER = "pool.npz"
PLAYERS = range(2)
MAX_ATTEMPTS = 12
"""Tasks tried for one strategy, while it plays like an earlier one. Many learn to do nothing."""


@settings
class Pool:
    """Each round trains a strategy for each player, and simulates the cells that they add.

    A round depends only on those before it, so a small pool is the start of every larger one.

    Examples:
        >>> from psro_ro.pool import Pool
        >>> Pool(games.attack_graph_game(nodes=6), steps=1000).oracle
        'dqn'
    """

    game: AttackGraphGame
    """Whose strategies are trained."""
    steps: PositiveCount = 300_000
    """The longest training."""
    oracle: Literal["dqn", "ppo"] = "dqn"
    """The learner."""
    seed: Count = 0
    """All random draws follow from it."""

    @checked
    def build(
        self, folder: Path, size: PositiveCount, report: Callable[[str], None] = lambda line: None
    ) -> TensorGame[Policy]:
        """Complete the rounds in `folder`, and write `table.npz` and `stderr.npz` there.

        `size` is the number of strategies of each player, and `report` is given lines of progress.
        """
        pool, names = TensorGame.empty(self.game), []
        seen: set[tuple[int, bytes]] = set()
        refuse_foreign(folder, MARKER, "the pool")
        with locked(folder, wait=report), serial_blas():
            self._claim(folder)
            for number in range(size):
                path = folder / "rounds" / f"{number:04}.npz"
                if not path.exists():
                    write_arrays(path, self._play_round(pool, seen))
                    report(f"{number + 1} of {size} strategies a player")
                pool, added = self._with_round(pool, path)
                names.append(added)
                seen |= {self._signature(own[-1]) for own in pool.strategies}
            assert pool.stderr is not None
            write_arrays(folder / "stderr.npz", {"stderr": pool.stderr})
            by_player = [list(own) for own in zip(*names, strict=True)]
            table = Table(pool.payoffs, by_player, self.game.player_names)
            write_table(table, folder / "table.npz")
        return pool

    def identity(self) -> dict[str, str]:
        """All that the strategies and cells depend on."""
        game = self.game
        rules = {"horizon": game.horizon, "discount": game.discount, "episodes": game.episodes}
        own = {"steps": self.steps, "oracle": self.oracle, "seed": self.seed}
        graph = {"graph": digest(game.graph, shapes=False)[:16]}
        return {key: str(value) for key, value in (graph | rules | own).items()}

    def _claim(self, folder: Path) -> None:
        """Mark a new folder as this pool's, or refuse one that holds another."""
        if not (folder / MARKER).exists():
            write_arrays(folder / MARKER, self.identity())
        stored = read_arrays(folder / MARKER)
        for key, value in self.identity().items():
            if str(stored.get(key)) != value:
                raise InputError(
                    f"{folder}: holds a pool with {key} {stored.get(key)}, not {value}; "
                    "repeat its settings, or name another folder"
                )
        (folder / "rounds").mkdir(exist_ok=True)

    def _signature(self, policy: Policy) -> tuple[int, bytes]:
        """Its payoffs against the uniform heuristic: equal for policies that play alike."""
        block = [[heuristics[UNIFORM]] for heuristics in self.game.heuristics]
        block[policy.player] = [policy]
        return policy.player, self.game.payoffs(block).mean.tobytes()

    def _play_round(self, pool: TensorGame[Policy], seen: set[tuple[int, bytes]]) -> Arrays:
        game, number = self.game, pool.sizes[0]
        learner = oracles.DQN(device="cpu") if self.oracle == "dqn" else oracles.PPO(device="cpu")

        def train(player: int) -> tuple[str, Policy]:
            rng = generator(self.seed, "pool", number, player)
            for _ in range(MAX_ATTEMPTS):
                task = draw_task(game, pool, player, self.steps, rng)
                policy = replace(learner, steps=task.steps).respond(game, Request(task.goal, rng))
                if self._signature(policy) not in seen:
                    break
            return task.name, policy

        names, policies = zip(*parallel_map(train, PLAYERS), strict=True)
        cell_seed = draw_seed(generator(self.seed, "cells"))
        growth = pool.simulate([[policy] for policy in policies], cell_seed)
        arrays = {"names": np.array(names), "cells": np.array([*growth.cells.values()])}
        for player, policy in enumerate(policies):
            arrays |= {f"{player}.{key}": part for key, part in game.encode(player, policy).items()}
        return arrays

    def _with_round(
        self, pool: TensorGame[Policy], path: Path
    ) -> tuple[TensorGame[Policy], list[str]]:
        arrays, size = read_arrays(path), pool.sizes[0] + 1
        if "cells" not in arrays or arrays["cells"].shape != (2, 2, 2 * size - 1):
            raise InputError(f"{path}: is not round {size - 1} of a pool; delete it to rebuild it")
        parts = [{k[2:]: a for k, a in arrays.items() if k.startswith(f"{p}.")} for p in PLAYERS]
        policies = [[self.game.decode(player, own)] for player, own in enumerate(parts)]
        cells = dict(zip(("payoffs", "stderr"), arrays["cells"], strict=True))
        growth = Growth(policies, [np.ones(size, dtype=np.int64)] * 2, cells)
        return pool.grown(growth), arrays["names"].tolist()
