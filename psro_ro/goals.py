"""What a response faces, and what it maximises."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from psro_ro.support.arrays import Floats, Ints, Payoffs, Reward, Values, cells_at, marginal
from psro_ro.support.display import counted, described

S = TypeVar("S")
"""The type of a game's strategies."""

Block: TypeAlias = Sequence[Sequence[S]]
"""Some strategies for each player. It stands for all their profiles."""

Over: TypeAlias = Literal["expected", "episode"]


@dataclass(frozen=True)
class Others(Generic[S]):
    """A distribution, possibly correlated, over the strategies of all players but one."""

    player: int
    """The player who faces it."""
    strategies: Block[S]
    """For each player; the entry of `player` is empty."""
    weights: Floats
    """`[s1, ..., sn]`, summing to 1. The axis of `player` has length 1."""

    def __repr__(self) -> str:
        return described(
            self,
            f"faced by player {self.player}",
            f"{counted(int(np.count_nonzero(self.weights)), 'profile')} in use",
        )

    @classmethod
    def of(cls, player: int, strategies: Block[S], weights: Floats) -> Self:
        """Normalise `weights` over the others, and leave out the strategies that have none."""
        weights = weights.sum(axis=player, keepdims=True)
        kept = [
            np.flatnonzero(marginal(weights, p)).tolist() if size > 1 else [0]
            for p, size in enumerate(weights.shape)
        ]
        support = [[] if p == player else [strategies[p][i] for i in k] for p, k in enumerate(kept)]
        return cls(player, support, cells_at(weights, kept) / weights.sum())

    def block(self, own: Sequence[S]) -> Block[S]:
        """The profiles in which `own` strategies meet these."""
        return [own if p == self.player else held for p, held in enumerate(self.strategies)]

    def average(self, cells: Floats) -> Floats:
        """`[..., s1, ..., sn]` cells of `block(own)` to `[..., own]` expectations."""
        lead = cells.ndim - self.weights.ndim
        others = [p for p in range(self.weights.ndim) if p != self.player]
        axes = ([lead + p for p in others], list(range(len(others))))
        return np.tensordot(cells, self.weights.squeeze(self.player), axes)

    def draw(self, count: int, rng: np.random.Generator) -> Ints:
        """`[count, player]` indices into `strategies`; the column of `player` is 0."""
        flat = rng.choice(self.weights.size, size=count, p=self.weights.ravel())
        return np.stack(np.unravel_index(flat, self.weights.shape), axis=-1)


@dataclass(frozen=True)
class Affine:
    """A reward that is known to be affine in the payoffs, so that their bounds bound it."""

    reward: Reward

    def __call__(self, payoffs: Payoffs) -> Values:
        return self.reward(payoffs)


class Term(NamedTuple, Generic[S]):
    """Some opponents, and what the outcomes against them are worth."""

    others: Others[S]
    reward: Reward


@dataclass(frozen=True)
class Goal(Generic[S]):
    """What one response maximises: the sum of its terms. An objective gives a single term."""

    terms: tuple[Term[S], ...]
    over: Over = "episode"
    """Whether rewards apply to expected payoffs, or to each episode's and are then averaged."""
    linear: bool = False
    """Whether the rewards are affine in the payoffs, which makes `over` immaterial."""

    def __repr__(self) -> str:
        over = "each episode" if self.over == "episode" else "expected payoffs"
        terms = counted(len(self.terms), "term")
        return described(
            self, f"player {self.player}", terms, f"over {over}", "linear" * self.linear
        )

    @classmethod
    def weighted(cls, others: Others[S], weights: Floats) -> Self:
        """The sum of the players' payoffs against `others`, with `weights` `[player]`."""
        return cls((Term(others, lambda payoffs: payoffs @ weights),), linear=True)

    @property
    def player(self) -> int:
        return self.terms[0].others.player

    @property
    def others(self) -> Others[S]:
        """Those of the only term."""
        (term,) = self.terms
        return term.others

    @property
    def reward(self) -> Reward:
        """That of the only term."""
        (term,) = self.terms
        return term.reward

    @property
    def per_episode(self) -> bool:
        """Whether maximising the mean of the rewards over episodes attains the goal."""
        return self.linear or self.over == "episode"

    def against(self, others: Others[S]) -> Self:
        """The same reward against other opponents."""
        return replace(self, terms=(Term(others, self.reward),))
