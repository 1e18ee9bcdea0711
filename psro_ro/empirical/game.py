"""What the loop asks of an empirical game: populations, and the payoffs known among them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self

import numpy as np

from psro_ro.empirical.solution import Solution
from psro_ro.games.base import Game
from psro_ro.games.mixture import listed_indices
from psro_ro.goals import Block, S
from psro_ro.solvers.base import Context, Solver
from psro_ro.support.arrays import Arrays, Floats, Ints
from psro_ro.support.display import by_sizes, described


class Growth(NamedTuple, Generic[S]):
    """All that one iteration adds to an empirical game."""

    strategies: list[list[S]]
    """The new strategies of each population."""
    repeats: list[Ints]
    """The counts of all strategies, old and new."""
    cells: Arrays
    """The new payoffs, laid out as the empirical game likes."""


@dataclass(frozen=True)
class EmpiricalGame(ABC, Generic[S]):
    """A restricted game with true payoffs. Growing it gives a new one."""

    game: Game[S]
    strategies: list[list[S]]
    repeats: list[Ints]
    positions: list[dict[Hashable, int]]
    """For each population, where the strategy with each key stands."""
    latest: tuple[int, ...]
    """For each population, where the strategy that answered last stands, be it new or a repeat."""
    payoffs: Floats
    """The cells, laid out as each kind of empirical game says."""

    def __repr__(self) -> str:
        return described(self, by_sizes(self.sizes), f"of {self.game!r}")

    @staticmethod
    def no_populations(count: int) -> tuple[list[list[Any]], list[Ints], list[Any], tuple[()]]:
        """The four fields after `game`, before anything has joined."""
        return [[]] * count, [np.empty(0, dtype=np.int64)] * count, [{}] * count, ()

    @abstractmethod
    def simulate(self, found: Block[S], seed: int) -> Growth[S]:
        """Count the repeats among `found`, and get the payoffs of the missing cells only."""

    @abstractmethod
    def solve(self, solver: Solver, context: Context, seed: int) -> Solution[S]:
        """The answer of `solver`. `seed` is that of the cells."""

    @abstractmethod
    def greatest_welfare(self) -> float:
        """Of any profile whose payoffs are known."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.strategies))

    def holds(self, player: int, strategy: S) -> bool:
        return self.game.key(player, strategy) in self.positions[player]

    def sort(self, found: Block[S]) -> tuple[list[list[S]], list[Ints]]:
        """The new strategies among `found`, and the repeat counts once it has joined."""
        new: list[list[S]] = [[] for _ in found]
        repeats = [counts.tolist() for counts in self.repeats]
        for player, (own, counts) in enumerate(zip(found, repeats, strict=True)):
            positions = dict(self.positions[player])
            for strategy in own:
                position = positions.setdefault(self.game.key(player, strategy), len(counts))
                if position == len(counts):
                    new[player].append(strategy)
                    counts.append(0)
                counts[position] += 1
        return new, [np.array(counts, dtype=np.int64) for counts in repeats]

    def grown(self, growth: Growth[S]) -> Self:
        """With the populations of `growth`. A subclass adds its cells."""
        strategies = [a + b for a, b in zip(self.strategies, growth.strategies, strict=True)]
        positions = [
            self.positions[p] | {self.game.key(p, s): i for i, s in enumerate(new, self.sizes[p])}
            for p, new in enumerate(growth.strategies)
        ]
        latest = tuple(
            len(now) - 1 if len(now) > len(before) else self._repeated(player, now - before)
            for player, (before, now) in enumerate(zip(self.repeats, growth.repeats, strict=True))
        )
        return replace(
            self, strategies=strategies, repeats=growth.repeats, positions=positions, latest=latest
        )

    def revised(self, seed: int) -> Self:
        """With every cell read again, for a simulator whose cells can gain samples."""
        raise NotImplementedError

    def _repeated(self, player: int, counts: Ints) -> int:
        return int(counts.argmax()) if counts.any() or not self.latest else self.latest[player]

    def arrays(self) -> Arrays:
        """What a run folder keeps of it, beside the checkpoints."""
        arrays: Arrays = {f"repeats_{p}": counts for p, counts in enumerate(self.repeats)}
        if self.game.lists_strategies:
            arrays |= {
                f"strategies_{p}": listed_indices(own) for p, own in enumerate(self.strategies)
            }
        return arrays
