"""What the loop asks of an oracle."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, NamedTuple

import numpy as np

from psro_ro.games.base import Game
from psro_ro.goals import Block, Goal, Others, S
from psro_ro.support.display import described, with_arguments


class Training(NamedTuple):
    """One point of a learner's curve."""

    player: int
    fraction: float
    """How much of this response's training is done, from 0 to 1."""
    episodes: int
    value: float
    """The mean objective over recent episodes."""
    device: str | None = None
    """What it trains on: `cpu` or `cuda`."""


@dataclass(frozen=True)
class Request(Generic[S]):
    """One response to be found.

    Examples:
        >>> from psro_ro.goals import Goal, Others
        >>> highest_claim = Others.of(0, [[0], [0]], np.ones((1, 1)))
        >>> own_payoff = Goal.weighted(highest_claim, np.array([1, 0]))
        >>> request = oracles.Request(own_payoff, np.random.default_rng(0))
        >>> oracles.Exact().respond(games.travelers_dilemma(), request)
        1
    """

    goal: Goal[S]
    """What the response maximises, and against whom."""
    rng: np.random.Generator
    """The only source of randomness that keeps a run repeatable."""
    iteration: int = 1
    """The number of the iteration that the response joins."""
    population: Sequence[S] = ()
    """The responder's strategies so far, oldest first."""
    report: Callable[[Training], None] = field(default=lambda training: None)
    """For a learner to call as it goes, a few dozen times a response."""
    seed: int = 0
    """The seed of the run's cells, in a game that samples them."""
    populations: Block[S] = ()
    """Everyone's strategies so far."""

    def __repr__(self) -> str:
        return described(self, f"iteration {self.iteration}", self.goal)

    @property
    def others(self) -> Others[S]:
        """The distribution to face."""
        return self.goal.others


@dataclass(frozen=True)
class Several(Generic[S]):
    """What an oracle returns to have further strategies join the population beside its response.

    Examples:
        >>> class Eager(oracles.Oracle):
        ...     def respond(self, game, request):
        ...         return oracles.Several(4, further=[1, 2])
        >>> Run(games.travelers_dilemma(), oracle=Eager(), iterations=1).finish().empirical.sizes
        (4, 4)
    """

    response: S
    """The strategy that counts as the answer."""
    further: Sequence[S] = ()
    """The others that join."""

    @staticmethod
    def of(answer: "S | Several[S]") -> "Several[S]":
        """An oracle's `answer` in this form, whether or not it has further strategies."""
        return answer if isinstance(answer, Several) else Several(answer)


class Oracle(ABC):
    """Finds a strategy that maximises an objective against the others' strategies.

    Its methods are given the full `game`, and a `request` for each response. Subclasses write
    `respond`.

    Examples:
        >>> class Greedy(oracles.Oracle):
        ...     def respond(self, game, request):
        ...         own = game.all_strategies(request.goal.player)
        ...         return int(game.goal_values(request.goal, own).argmax())
        >>> Run(games.travelers_dilemma(), oracle=Greedy()).finish().figures.payoffs
        [2.0, 2.0]
    """

    takes_terms: ClassVar[bool] = False
    """Whether `respond` takes a goal of several linear terms. If not, it is asked for each."""

    def __repr__(self) -> str:
        return with_arguments(self)

    @abstractmethod
    def respond(self, game: Game[S], request: Request[S]) -> S:
        """The response, or `Several`. It depends on the arguments alone, so that runs resume."""

    def respond_to_all(self, game: Game[S], requests: Sequence[Request[S]]) -> list[S]:
        """One iteration's `requests`. They are independent, so an oracle may work side by side."""
        return [self.respond(game, request) for request in requests]

    def practice(self, game: Game[S], request: Request[S], rounds: int) -> Callable[[Goal[S]], S]:
        """A response in the making, to be called in each of `rounds` with that round's goal.

        Here each call is a whole response. A learner spreads one training over the rounds.
        """
        return lambda goal: self.respond(game, replace(request, goal=goal))

    def form_of(self, game: Game[S]) -> Game[S]:
        """The form of `game` that a run with this oracle plays."""
        return game

    def check(self, game: Game[Any]) -> None:  # noqa: B027
        """Raise a `PsroError`, before any work is done, if this oracle cannot serve `game`."""

    def is_optimal(self, game: Game[Any], goal: Goal[Any]) -> bool:
        """Whether responses are sure to maximise `goal`."""
        return False

    def is_deterministic(self, game: Game[Any]) -> bool:
        """Whether the same others and goal always get the same response."""
        return False
