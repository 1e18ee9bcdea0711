"""What the loop asks of a variant of PSRO."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import numpy as np

from psro_ro.empirical.game import EmpiricalGame
from psro_ro.empirical.solution import Solution
from psro_ro.games.base import Game
from psro_ro.goals import Block, Goal, Others, S
from psro_ro.oracles.base import Oracle
from psro_ro.solvers.base import Solver
from psro_ro.support.arrays import Arrays, Floats
from psro_ro.support.display import described, with_arguments
from psro_ro.support.settings import settings


@dataclass(frozen=True)
class Stage(Generic[S]):
    """What an algorithm may know and do while the populations grow by one iteration.

    Examples:
        >>> class AgainstUniform(algorithms.Algorithm):
        ...     def goals(self, stage):
        ...         return [stage.goal(p, np.ones(stage.empirical.sizes)) for p in stage.players]
        >>> run = Run(games.travelers_dilemma(), algorithm=AgainstUniform(), iterations=1)
        >>> run.finish().empirical.sizes
        (2, 2)
    """

    empirical: EmpiricalGame[S]
    """Its `strategies` are the populations, and its `payoffs` are `[player, s1, ..., sn]`."""
    target: Solution[S]
    """The meta-solver's answer, with `weights` `[s1, ..., sn]` and expected `payoffs`."""
    objectives: Sequence[Goal[S]]
    """What `ro` asks of each player, with no opponents yet."""
    iteration: int
    """The number of the iteration that is being made, from 1."""
    rng: np.random.Generator
    """The only source of randomness that keeps a run repeatable."""
    memory: Arrays
    """Kept for the next iteration, and checkpointed. Replace its arrays; never write into them."""
    solver_memory: Arrays
    """The meta-solver's `context.memory`, through which the two can tell each other things."""
    seed: int
    """The seed of the run's cells, in a game that samples them."""
    oracle: Oracle
    """The run's."""
    respond: Callable[[Sequence[Goal[S]]], list[S]]
    """The oracle's response to each of some further goals. None joins unless it is admitted."""
    practice: Callable[[Goal[S], int], Callable[[Goal[S]], S]]
    """From a goal and a number of rounds to a response in the making, as in `Oracle.practice`."""
    solving: Callable[[], AbstractContextManager[None]]
    """Work inside it is timed as the solver's."""

    def __repr__(self) -> str:
        return described(self, f"iteration {self.iteration}", self.empirical)

    @property
    def game(self) -> Game[S]:
        """The full game."""
        return self.empirical.game

    @property
    def players(self) -> range:
        """The indices of the populations."""
        return range(len(self.empirical.sizes))

    def goal(self, player: int, weights: Floats | None = None) -> Goal[S]:
        """The objective of `player` against the target, or against `weights` `[s1, ..., sn]`."""
        if weights is None:
            return self.objectives[player].against(
                self.target.recommendations(player, False)[0].others
            )
        weights, sizes = np.asarray(weights, dtype=float), self.empirical.sizes
        faced = (*sizes[:player], 1, *sizes[player + 1 :])
        if weights.shape not in (sizes, faced) or not weights.min() >= 0 < weights.sum() < np.inf:
            raise ValueError(
                f"weights need the shape {sizes} or {faced}, some positive, none negative"
            )
        return self.objectives[player].against(
            Others.of(player, self.empirical.strategies, weights)
        )


class Algorithm:
    """Which responses are asked for, which strategies join, and what solves. Override any.

    Its methods are given the run's `game`, `oracle` and `objectives`, or the `stage` of an
    iteration.

    Examples:
        >>> class FirstPlayerOnly(algorithms.Algorithm):
        ...     def goals(self, stage):
        ...         return [stage.goal(0)]
        >>> Run(games.travelers_dilemma(), algorithm=FirstPlayerOnly()).finish().empirical.sizes
        (2, 1)
    """

    deterministic: ClassVar[bool] = False
    """Whether the same empirical game and target always get the same goals and admissions."""

    def __repr__(self) -> str:
        return with_arguments(self)

    def check(self, game: Game[Any], objectives: Sequence[Goal[Any]]) -> None:
        """Raise a `PsroError`, before any work is done, if it cannot serve these."""

    def solver(self, game: Game[Any], oracle: Oracle) -> Solver | None:
        """Its own meta-solver, which is then the default `solution` too; None leaves `mss`."""
        return None

    def goals(self, stage: Stage[S]) -> Sequence[Goal[S]]:
        """One for each response that is wanted: any number, for any players."""
        return [stage.goal(player) for player in stage.players]

    def admit(self, stage: Stage[S], responses: Block[S]) -> Block[S]:
        """The strategies that join each population, given each player's `responses`."""
        return responses


@settings
class PSRO(Algorithm):
    """Each player responds to the meta-solver's answer (Lanctot et al. 2017).

    Examples:
        >>> Run(games.travelers_dilemma(), algorithm=algorithms.PSRO()).finish().is_equilibrium
        True
    """

    deterministic = True
