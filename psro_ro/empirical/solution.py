"""A solver's answer: a distribution over profiles, and what each player knows under it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

import numpy as np

from psro_ro.games.base import Game, Measure
from psro_ro.goals import Block, Others, S
from psro_ro.support.arrays import Arrays, Floats, Joint, PayoffTensor, expected_payoffs, marginal
from psro_ro.support.display import by_sizes, described
from psro_ro.support.precision import expected_welfare


class Recommendation(NamedTuple, Generic[S]):
    """What a player knows when deciding whether to deviate."""

    probability: float
    others: Others[S]
    own: Sequence[S]
    """What the player may have been told to play."""
    answer: "Solution[S]"
    """The profiles of this case, whose weights sum to `probability`."""


@dataclass(frozen=True)
class Solution(ABC, Generic[S]):
    """Weighted profiles, with their payoffs. Each kind has its own way to list the profiles."""

    strategies: Block[S]
    cells: Floats
    """`[player, ...]`: the payoffs of each profile."""
    weights: Floats
    """`[...]`."""

    def __repr__(self) -> str:
        sizes = by_sizes([len(own) for own in self.strategies])
        return described(self, f"a support of {np.count_nonzero(self.weights):,}", f"among {sizes}")

    @abstractmethod
    def recommendations(self, player: int, separately: bool) -> list[Recommendation[S]]:
        """One case for a coarse deviation, or `separately` one for each strategy in use."""

    @abstractmethod
    def replayed(self, game: Game[S], seed: int, measure: Measure) -> Floats:
        """`[episode, k]`: the weighted sum of `measure`. Exact payoffs make one episode."""

    def rescored(self, game: Game[S]) -> "Solution[S]":
        """The profiles in use, with their payoffs in another form of the game."""
        raise NotImplementedError

    @property
    def seats(self) -> Sequence[int]:
        """For each population, the first player who draws from it."""
        return range(len(self.cells))

    @property
    def payoffs(self) -> Floats:
        return expected_payoffs(self.cells, self.weights)

    @property
    def welfare(self) -> float:
        return expected_welfare(self.cells, self.weights)

    def described(self) -> dict[str, Any]:
        """What a summary says of it, beside its figures."""
        return {}

    def arrays(self, name: str) -> Arrays:
        """What a run folder keeps of it."""
        return {name: self.weights}


class JointSolution(Solution[S]):
    """A weight for every profile of the strategies."""

    cells: PayoffTensor
    weights: Joint

    def recommendations(self, player: int, separately: bool) -> list[Recommendation[S]]:
        if not separately:
            others = Others.of(player, self.strategies, self.weights)
            return [Recommendation(1.0, others, self.strategies[player], self)]
        cases, probabilities = [], marginal(self.weights, player)
        for own in np.flatnonzero(probabilities).tolist():
            part = (*[slice(None)] * player, slice(own, own + 1))
            held = [*self.strategies]
            held[player] = held[player][own : own + 1]
            answer = JointSolution(held, self.cells[:, *part], self.weights[part])
            others = Others.of(player, held, answer.weights)
            cases.append(Recommendation(float(probabilities[own]), others, held[player], answer))
        return cases

    def replayed(self, game: Game[S], seed: int, measure: Measure) -> Floats:
        block, weights = self._support()
        return np.tensordot(game.payoffs(block, seed, measure).episodes, weights, weights.ndim)

    def rescored(self, game: Game[S]) -> "JointSolution[S]":
        block, weights = self._support()
        return JointSolution(block, game.payoffs(block).mean, weights)

    def _support(self) -> tuple[Block[S], Joint]:
        used = [np.flatnonzero(marginal(self.weights, p)) for p in range(self.weights.ndim)]
        block = [
            [own[int(k)] for k in kept] for own, kept in zip(self.strategies, used, strict=True)
        ]
        return block, self.weights[np.ix_(*used)]
