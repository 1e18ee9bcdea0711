"""The empirical game as a tensor with a cell for every profile of the populations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from psro_ro.empirical.game import EmpiricalGame, Growth
from psro_ro.empirical.solution import JointSolution
from psro_ro.games.base import Game
from psro_ro.goals import Block, S
from psro_ro.solvers.base import Context, Solver
from psro_ro.support.arrays import MAX_PAYOFF, Arrays, Floats, PayoffTensor
from psro_ro.support.errors import LimitError, PluginError
from psro_ro.support.plugins import blame, name_of
from psro_ro.support.precision import greatest_welfare

MAX_PAYOFFS = 60_000_000
"""Entries of the tensor: 480 MB, of which a solver may need a few copies."""


@dataclass(frozen=True, repr=False)
class TensorGame(EmpiricalGame[S]):
    """`payoffs` is `[player, s1, ..., sn]`."""

    stderr: PayoffTensor | None

    @classmethod
    def empty(cls, game: Game[S]) -> Self:
        payoffs = np.empty((game.players, *[0] * game.players))
        return cls(
            game, *cls.no_populations(game.players), payoffs, payoffs if game.sampled else None
        )

    def simulate(self, found: Block[S], seed: int) -> Growth[S]:
        game, (new, repeats) = self.game, self.sort(found)
        sizes = [len(counts) for counts in repeats]
        if not fits(sizes):
            raise LimitError(
                f"an empirical game of {' x '.join(map(str, sizes))} strategies is past the limit "
                f"of {MAX_PAYOFFS:,} payoffs: use fewer iterations or players"
            )
        grown = [held + added for held, added in zip(self.strategies, new, strict=True)]
        means, errors = [np.empty((game.players, 0))], [np.empty((game.players, 0))]
        for slab in _slabs(self.sizes, sizes):
            block = [own[part] for own, part in zip(grown, slab, strict=True)]
            with blame(game):
                cells = game.payoffs(block, seed)
            check_cells(game, cells.mean, (game.players, *map(len, block)))
            means.append(cells.mean.reshape(game.players, -1))
            if game.sampled:
                errors.append(cells.stderr.reshape(game.players, -1))
        stderr = {"stderr": np.hstack(errors)} if game.sampled else {}
        return Growth(new, repeats, {"payoffs": np.hstack(means), **stderr})

    def grown(self, growth: Growth[S]) -> Self:
        sizes, stderr = [len(counts) for counts in growth.repeats], None
        if self.stderr is not None and "stderr" in growth.cells:
            stderr = _extended(self.stderr, sizes, growth.cells["stderr"])
        payoffs = _extended(self.payoffs, sizes, growth.cells["payoffs"])
        return replace(super().grown(growth), payoffs=payoffs, stderr=stderr)

    def revised(self, seed: int) -> Self:
        cells = self.game.payoffs(self.strategies, seed)
        return replace(self, payoffs=cells.mean, stderr=cells.stderr)

    def solve(self, solver: Solver, context: Context, seed: int) -> JointSolution[S]:
        def deviation_payoffs(player: int) -> Floats:
            block: list[Sequence[S]] = list(self.strategies)
            block[player] = self.game.all_strategies(player)
            return np.asarray(self.game.payoffs(block, seed).mean[player])

        if self.game.lists_strategies:
            context.deviation_payoffs = deviation_payoffs
        joint = solver(self.payoffs, self.repeats, context)
        return JointSolution(self.strategies, self.payoffs, joint)

    def greatest_welfare(self) -> float:
        return greatest_welfare(self.payoffs)

    def arrays(self) -> Arrays:
        stderr = {} if self.stderr is None else {"stderr": self.stderr}
        return {"payoffs": self.payoffs, **stderr, **super().arrays()}


def fits(sizes: Sequence[int]) -> bool:
    """Whether an empirical game may have populations of these sizes."""
    return len(sizes) * math.prod(sizes) <= MAX_PAYOFFS


def _extended(tensor: PayoffTensor, sizes: Sequence[int], cells: Floats) -> PayoffTensor:
    """`tensor` enlarged to `sizes` with new `cells` `[player, cell]`, slab after slab."""
    larger = np.empty((len(tensor), *sizes))
    larger[tuple(slice(size) for size in tensor.shape)] = tensor
    start = 0
    for slab in _slabs(tensor.shape[1:], sizes):
        view = larger[(slice(None), *slab)]
        view[...] = cells[:, start : start + view[0].size].reshape(view.shape)
        start += view[0].size
    return larger


def _slabs(old: Sequence[int], new: Sequence[int]) -> Iterator[list[slice]]:
    """The missing cells as disjoint blocks, by the first player whose strategy is new."""
    for player in range(len(old)):
        slab = [slice(0, size) for size in (*old[:player], *new[player:])]
        slab[player] = slice(old[player], new[player])
        if all(part.stop > part.start for part in slab):
            yield slab


def check_cells(game: Game[S], mean: Floats, shape: tuple[int, ...]) -> None:
    """Refuse payoffs that a game should not have given."""
    if np.shape(mean) == shape and MAX_PAYOFF < np.abs(mean).max() < np.inf:
        raise LimitError(f"game: its payoffs must be smaller in size than {MAX_PAYOFF:g}")
    if np.shape(mean) != shape or not np.isfinite(mean).all():
        raise PluginError(
            f"{name_of(game)}.payoffs must give finite numbers of shape {shape}, "
            f"and gave shape {np.shape(mean)}"
        )
