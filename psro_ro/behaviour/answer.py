"""A phase's solution, with all that is known of it and of its game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from psro_ro.empirical.listed import ListedSolution
from psro_ro.empirical.solution import JointSolution, Solution
from psro_ro.formats.role_table import told_apart
from psro_ro.games.base import Game
from psro_ro.goals import Block
from psro_ro.solvers.concepts import CCE, CONCEPTS, Concept
from psro_ro.support.arrays import Arrays, Floats, Ints


class Support(NamedTuple):
    """The profiles that a solution uses, the heaviest first."""

    strategies: Block[Any]
    profiles: Ints
    """`[k, player]`: indices into `strategies`."""
    weights: Floats
    """`[k]`, summing to 1."""
    payoffs: Floats
    """`[k, player]`."""

    @classmethod
    def of(cls, solution: Solution[Any]) -> Self:
        weights = solution.weights.ravel()
        used = np.flatnonzero(weights > 0)
        used = used[np.argsort(-weights[used], kind="stable")]
        places = np.unravel_index(used, solution.weights.shape)
        listed = solution.arrays("own").get("own_profiles")
        profiles = np.stack(places, axis=-1) if listed is None else listed[used]
        payoffs = np.moveaxis(solution.cells, 0, -1)[places]
        return cls(solution.strategies, profiles, weights[used] / weights[used].sum(), payoffs)

    def profile(self, k: int) -> list[Any]:
        pairs = zip(self.strategies, self.profiles[k].tolist(), strict=True)
        return [own[index] for own, index in pairs]

    def mixture(self, player: int) -> dict[int, float]:
        """The probability of each strategy in use, by its index."""
        totals = np.bincount(self.profiles[:, player], self.weights)
        return {k: float(totals[k]) for k in np.flatnonzero(totals).tolist()}

    def drawn(self, uniform: Any) -> Any:
        """The places of the profiles that these draws from [0, 1) choose."""
        places = self.weights.cumsum().searchsorted(uniform, side="right")
        return np.minimum(places, len(self.weights) - 1)

    def deviating(self, player: int, strategy: Any) -> Self:
        """With `strategy` in the player's place in each profile. It has no payoffs."""
        strategies = [[strategy] if p == player else own for p, own in enumerate(self.strategies)]
        profiles = self.profiles * (np.arange(len(strategies)) != player)
        return self._replace(strategies=strategies, profiles=profiles, payoffs=self.payoffs[:0])


@dataclass(frozen=True)
class Answer:
    """What is described."""

    game: Game[Any]
    strategies: Block[Any]
    arrays: Arrays
    """Those of the phase's file, such as `empirical_game.npz`."""
    figures: Mapping[str, Any]
    """The phase's entry in `summary.json`."""
    is_whole: bool = True
    """Whether `game` can be played. From a run folder, a table has only its names."""
    may_search: bool = True
    """Whether exact responses may be computed for it."""
    cell_seed: int = 0
    regret_seed: int = 0
    """Of the episodes on which the run measured regret."""
    found: Sequence[Any] = ()
    """The deviations that the run's oracle found, where regret is only a floor."""

    @cached_property
    def solution(self) -> Solution[Any]:
        weights, cells = self.arrays["solution"], self.arrays["payoffs"]
        if self.game.roles:
            from psro_ro.empirical.roles import MixtureSolution

            game, payoffs = cast(Any, self.game), np.array(self.figures["payoffs"])
            return MixtureSolution(self.strategies, payoffs, weights, game)
        if (profiles := self.arrays.get("solution_profiles")) is None:
            return JointSolution(self.strategies, cells, weights)
        places = {tuple(own): k for k, own in enumerate(self.arrays["profiles"].tolist())}
        used = [places[tuple(own)] for own in profiles.tolist()]
        return ListedSolution(self.strategies, cells[:, used], weights, profiles)

    @property
    def is_listed(self) -> bool:
        """Whether the solution is a list of profiles, with no table of payoffs around it."""
        return "solution_profiles" in self.arrays

    @cached_property
    def support(self) -> Support:
        return Support.of(self.solution)

    @property
    def concept(self) -> Concept:
        """An answer that promises no equilibrium is judged by coarse deviations."""
        return CONCEPTS.get(self.figures["concept"], CCE)

    @property
    def is_sampled(self) -> bool:
        is_marked = "stderr" in self.arrays or self.kind == "estimate"
        return is_marked or (self.is_whole and self.game.sampled)

    @property
    def kind(self) -> str | None:
        """Of the regret that the run measured, if it did."""
        return cast(str | None, self.figures.get("regret_kind"))

    @cached_property
    def players(self) -> list[str]:
        """A name for each population."""
        return told_apart(self.game.player_names)

    def name(self, player: int, strategy: Any) -> str:
        """The game's own, or else `#` and the strategy's index in its population."""
        if (label := self.game.label(player, strategy)) is not None:
            return str(label)
        if self.game.lists_strategies:
            return str(strategy)
        index = next((k for k, s in enumerate(self.strategies[player]) if s is strategy), None)
        return "a new strategy" if index is None else f"#{index}"
