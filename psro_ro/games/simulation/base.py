"""What `SimulatedGame` and `RoleGame` share."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field

from psro_ro.games.roles.space_game import SpaceGame
from psro_ro.games.roles.spaces import Listed, Role, Space
from psro_ro.games.simulation.contrast import Deviations
from psro_ro.games.simulation.sampler import Sampler, Sampling
from psro_ro.goals import Block, Others
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.errors import InputError
from psro_ro.support.randomness import draw_seed, generator

Episodes: TypeAlias = Annotated[int, Field(ge=2, le=10**7, strict=True)]
Batched: TypeAlias = (
    Annotated[bool, Field(strict=True)] | Annotated[int, Field(ge=1, le=10**6, strict=True)]
)
Folder: TypeAlias = Annotated[str, Field(min_length=1)] | Path


class SimulatorGame(SpaceGame):
    """A game whose payoffs are means of a simulator's episodes."""

    sampled = True

    simulate: Callable[..., Any]
    episodes: int
    sampler: Sampler

    def _sample_from(
        self, simulate: Callable[..., Any], roles: Sequence[Role], episodes: int, how: Sampling
    ) -> None:
        self.simulate, self.episodes = simulate, episodes
        folder = how.folder and Path(how.folder).expanduser().absolute()
        self.sampler = Sampler(simulate, roles, replace(how, folder=folder))

    def with_sampling(self, **changes: Any) -> Self:
        """A copy with a sampler of its own, and these fields of `Sampling` changed."""
        game, how = copy.copy(self), replace(self.sampler.how, **changes)
        game._sample_from(self.simulate, self.sampler.roles, self.episodes, how)
        return game

    def for_run(self, seed: int) -> Self:
        game = self.with_sampling()
        sampler, makers = game.sampler, game.sampler.makers
        if sampler.how.folder:
            sampler.store.check()
        else:
            sampler.store = self.sampler.memory(seed, makers)
        return game

    def samples(
        self, profiles: Sequence[tuple[Any, ...]], seed: int, episodes: Sequence[int] | None = None
    ) -> list[Floats]:
        """`[episode, player]` for each profile: the first `episodes`, or all that its cell has."""
        cells = [self.sampler.cell(profile, seed) for profile in profiles]
        if episodes is None:
            episodes = [self.sampler.ledger.episodes(cell, self.episodes) for cell in cells]
        return self.sampler.samples(cells, episodes)

    def trials(self, others: Others[Any], own: Sequence[Any], seed: int, episodes: int) -> Floats:
        """`[own, episode, player]`: each meets the same opponents with the same random numbers."""
        lineups, times = self._lineups(others, episodes, seed)
        parts = []
        for number, ((before, after), count) in enumerate(
            zip(lineups, times.tolist(), strict=True)
        ):
            profiles = [(*before, strategy, *after) for strategy in own]
            stream = draw_seed(generator(seed, "trials", number))
            parts.append(self.sampler.trials(profiles, stream, count))
        return np.concatenate(parts, axis=1)

    @abstractmethod
    def deviations(
        self, others: Others[Any], answer: Block[Any], weights: Floats, valued: Floats
    ) -> Deviations:
        """From the profiles `answer` with `weights`. `valued` weighs the players' payoffs."""

    @abstractmethod
    def _lineups(
        self, others: Others[Any], draws: int, seed: int
    ) -> tuple[list[tuple[tuple[Any, ...], tuple[Any, ...]]], Ints]:
        """Drawn opponents, before and after the responder's seat, and how often each came up."""


def space_of(strategies: Any, key: str) -> Space:
    """For a `Box`, a list of any objects, or a dict of them by name."""
    if isinstance(strategies, Space):
        return strategies
    return Listed(*zip(*named(strategies, key), strict=True))


def named(strategies: Any, key: str) -> list[tuple[str, Any]]:
    if isinstance(strategies, str) or not hasattr(strategies, "__len__") or not len(strategies):
        raise InputError(f"{key}: give a list of strategies for each player, or a Box")
    if isinstance(strategies, Mapping):
        return [(str(name), strategy) for name, strategy in strategies.items()]
    return [(_name(strategy) or str(k), strategy) for k, strategy in enumerate(strategies)]


def _name(strategy: Any) -> str:
    """Empty if it has an address, which changes, or is one of our summaries, which may repeat."""
    name = getattr(strategy, "__name__", None) or str(strategy)
    return "" if " at 0x" in name or type(strategy).__module__.startswith("psro_ro.") else name
