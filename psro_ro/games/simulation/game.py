"""A game that is known through a user's simulator of whole profiles."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.games.base import Cells, Init, Measure
from psro_ro.games.roles.spaces import SPACES, Role, Space
from psro_ro.games.simulation.base import Batched, Episodes, Folder, SimulatorGame, named, space_of
from psro_ro.games.simulation.contrast import Contrast, Deviations
from psro_ro.games.simulation.sampler import Sampling
from psro_ro.games.table import FiniteGame
from psro_ro.goals import Block, Others
from psro_ro.support.arrays import Arrays, Floats, Ints
from psro_ro.support.display import listed
from psro_ro.support.errors import InputError
from psro_ro.support.randomness import generator
from psro_ro.support.settings import Positive, PositiveCount, checked, per_player


class SimulatedGame(SimulatorGame, FiniteGame):  # type: ignore[misc]
    """A simulator of players who each have strategies of their own.

    Args:
        simulate: `simulate(profile, rng)` plays one episode, and gives each player's payoff. A
            profile is a tuple with a strategy for each player.
        strategies: For each player a list of any objects, a dict of them by name, or a `Box`.
        episodes: How often a profile is simulated, when it is first needed.
        lowest_payoffs: Only NPRO needs it, and only if payoffs can be negative.
        batched: Whether `simulate(profile, rng, episodes)` gives `[episode, player]`. A number
            fixes the episodes of each call.
        timeout: The seconds that one call may take.
        version: A name for the simulator and its strategies, in place of their digests.
        samples: The folder of a store that runs share.
        samples_budget: With `until_regret`, sample adaptively, up to so many episodes in all.
        player_names: By default `player 0` and so on.

    Examples:
        >>> strategies = [[0, 1], games.Box(0, 1)]
        >>> games.SimulatedGame(lambda bids, rng: rng.normal(bids), strategies).players
        2
    """

    @checked
    def __init__(
        self,
        simulate: Callable[..., ArrayLike],
        strategies: Sequence[Any],
        episodes: Episodes = 100,
        lowest_payoffs: float | list[float] = 0.0,
        player_names: Sequence[str] | None = None,
        *,
        batched: Batched = False,
        timeout: Positive | None = None,
        version: str | None = None,
        samples: Folder | None = None,
        samples_budget: PositiveCount | None = None,
    ) -> None:
        if not strategies or (player_names is not None and len(player_names) != len(strategies)):
            raise InputError("game.strategies: give a list of strategies for each player")
        listed = [[] if isinstance(s, Space) else named(s, "game.strategies") for s in strategies]
        FiniteGame.__init__(self, [[name for name, _ in own] for own in listed], player_names)
        SimulatorGame.__init__(self, [space_of(own, "game.strategies") for own in strategies])
        self.strategies = [[strategy for _, strategy in own] for own in listed]
        """The user's own objects, by the indices that stand for them in a run."""
        lowest = per_player(lowest_payoffs, self.players, "game.lowest_payoffs")
        self.lowest_payoffs = np.array(lowest)
        if not self.lists_strategies:
            self.kind = "boxes"  # type: ignore[misc]
        roles = [
            Role(name, 1, own) for name, own in zip(self.player_names, self.spaces, strict=True)
        ]
        how = Sampling(batched, timeout, version, samples, samples_budget)
        self._sample_from(simulate, roles, episodes, how)

    def _facts(self) -> list[str]:
        return [
            listed([own.extent for own in self.spaces], " x "),
            f"{self.episodes:,} episodes a cell",
        ]

    @cached_property
    def fingerprint(self) -> str:
        return f"{super().fingerprint}-{self.episodes}"

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[Any]]:
        kind = FiniteGame if self.lists_strategies else SimulatorGame
        return kind.first_strategies(self, init, rng)

    def definition(self) -> Arrays:
        if self.lists_strategies:
            return super().definition()
        spaces = [[space.kind, space.describe()] for space in self.spaces]
        return {"spaces": np.asarray(json.dumps([spaces, self.player_names]).encode())}

    @classmethod
    def from_definition(cls, arrays: Arrays) -> FiniteGame:
        if "spaces" not in arrays:
            return super().from_definition(arrays)
        described, names = json.loads(arrays["spaces"].item())
        spaces = [SPACES[kind].from_description(own) for kind, own in described]
        return SimulatedGame(_absent, spaces, player_names=names)

    def payoffs(self, block: Block[Any], seed: int = 0, measure: Measure | None = None) -> Cells:
        cells, shape = self.samples(list(product(*block)), seed), (-1, *map(len, block))
        if all(len(cell) == len(cells[0]) for cell in cells):
            samples = np.stack(cells, axis=1)
            samples = samples if measure is None else measure(samples)
            return Cells.sampled(samples.swapaxes(1, 2).reshape(len(samples), *shape))
        each = [Cells.sampled(cell if measure is None else measure(cell)) for cell in cells]
        means, errors = np.array([(cell.mean, cell.stderr) for cell in each]).transpose(1, 2, 0)
        return Cells(means.reshape(shape), errors=errors.reshape(shape))

    def deviations(
        self, others: Others[Any], answer: Block[Any], weights: Floats, valued: Floats
    ) -> Deviations:
        player, followed, contrasts = others.player, _weighted(answer, weights), []
        for strategy in self.all_strategies(player):
            cells = {profile: -weight for profile, weight in followed.items()}
            for profile, weight in followed.items():
                deviated = (*profile[:player], strategy, *profile[player + 1 :])
                cells[deviated] = cells.get(deviated, 0.0) + weight
            contrasts.append(Contrast(strategy, {p: w * valued for p, w in cells.items() if w}))
        return Deviations(player, 1, contrasts)

    def _lineups(
        self, others: Others[Any], draws: int, seed: int
    ) -> tuple[list[tuple[tuple[Any, ...], tuple[Any, ...]]], Ints]:
        drawn, times = np.unique(
            others.draw(draws, generator(seed, "opponents")), axis=0, return_counts=True
        )
        block, player = others.block([None]), others.player
        profiles = [
            tuple(own[k] for own, k in zip(block, row, strict=True)) for row in drawn.tolist()
        ]
        return [(profile[:player], profile[player + 1 :]) for profile in profiles], times


def _weighted(block: Block[Any], weights: Floats) -> dict[tuple[Any, ...], float]:
    """The profiles that have weight."""
    return {
        tuple(own[k] for own, k in zip(block, place, strict=True)): float(weights[*place])
        for place in np.argwhere(weights).tolist()
    }


def _absent(*arguments: Any) -> Any:
    raise InputError("a run folder does not hold the simulator: use load_run(folder, game=game)")
