"""Responses in a box of parameters, by CMA-ES (Hansen 2016) on common random numbers."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from psro_ro.games.base import Game
from psro_ro.games.simulation.box import Box, Point
from psro_ro.games.table import first_best_index
from psro_ro.goals import Goal, S
from psro_ro.oracles.base import Oracle, Request
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import InputError
from psro_ro.support.randomness import draw_seed
from psro_ro.support.settings import PositiveCount, Probability, settings

SWEPT = 0.15
"""The share of the candidates that are spread over the whole box first."""
FINAL_ROUNDS = 5
"""The finalists are compared on so many times a candidate's episodes."""
REMEMBERED = 8
"""The latest strategies of the population are candidates too."""


@settings
class Search(Oracle):
    """A black-box search. It finds a good response, which need not be the best one.

    Examples:
        >>> def simulate(profile, rng):
        ...     return [-abs(profile[0] - 0.3)]
        >>> game = games.SimulatedGame(simulate, [games.Box(0, 1)], episodes=2)
        >>> run = Run(game, oracle=oracles.Search(candidates=20), iterations=1)
        >>> round(run.finish().empirical.strategies[0][-1][0], 1)
        0.3
    """

    candidates: Literal["auto"] | Annotated[int, Field(ge=20, le=10**6, strict=True)] = "auto"
    """Tried for each response; `auto` is 100, and 100 more for each parameter."""
    episodes: Literal["auto"] | PositiveCount = "auto"
    """For each candidate; `auto` is the game's."""
    resolution: Probability = 0.0005
    """A response this close to a held strategy, as a share of each side of the box, repeats it."""

    def check(self, game: Game[Any]) -> None:
        if game.sampler is None or game.lists_strategies:
            raise InputError(
                "oracle: search needs a simulator with a Box of strategies; "
                "for a list of them use oracle=exact"
            )

    def respond(self, game: Game[S], request: Request[S]) -> Any:
        goal, space = request.goal, game.sampler.roles[request.goal.player].space
        if space.listed:  # the box is another player's
            return space.all()[first_best_index(game.goal_values(goal, space.all(), request.seed))]
        episodes = game.episodes if self.episodes == "auto" else self.episodes  # type: ignore[attr-defined]
        judge = _Judge(game, goal, request.rng, episodes)
        held: list[Any] = list(request.population)
        playing: list[Any] = [s for others, _ in goal.terms for s in others.strategies[goal.player]]
        incumbent, *found = self._searched(space, judge, [*held[-REMEMBERED:], *playing])
        return self._chosen(space, judge, found, incumbent, held)

    def _searched(self, box: Box, judge: "_Judge", known: list[Point]) -> list[Any]:
        """The best of the `known` strategies, if any, and then the search's own finalists."""
        from cmaes import CMA

        size, rng = len(box.low), judge.rng
        budget = 100 * (size + 1) if self.candidates == "auto" else self.candidates
        count = round(SWEPT * budget)
        # A Latin hypercube, since CMA-ES alone would climb the nearest hill.
        strata = rng.permuted(np.tile(np.arange(count), (size, 1)), axis=1).T
        swept = [*known, *map(box.point, (strata + rng.random(strata.shape)) / count)]
        values = judge.values(swept)
        start = swept[values.argmax()]
        step = min(0.3, count ** (-1 / size))
        population = 8 + int(3 * np.log(size))
        search = CMA(
            box.shares(start), step, seed=draw_seed(rng) % 2**32, population_size=population
        )
        means = [box.shares(start)]
        for _ in range((budget - count) // population):
            asked = np.array([search.ask() for _ in range(population)])
            points = list(map(box.point, inside := asked.clip(0, 1)))
            if np.ptp(inside, axis=0).max() < self.resolution / 2 or len(set(points)) == 1:
                break
            # Only ranks count. Points outside are played at the edge, and come after those on it.
            order = np.lexsort((np.abs(asked - inside).sum(axis=1), -judge.values(points)))
            search.tell([(asked[k], float(rank)) for rank, k in enumerate(order)])
            means.append(search.mean.clip(0, 1))
        # Where noise has kept the mean wandering, its average is the better guess.
        finalists = means[-1], np.mean(means[len(means) // 2 :], axis=0)
        incumbent = known[values[: len(known)].argmax()] if known else None
        return [incumbent, *map(box.point, finalists), start]

    def _chosen(
        self, box: Box, judge: "_Judge", found: list[Point], incumbent: Any, held: list[Point]
    ) -> Point:
        """The best finalist, unless it is a near-repeat, or no better than a held strategy."""

        def distance(first: Point, second: Point) -> float:
            return float(np.abs(box.shares(first) - box.shares(second)).max())

        rivals = []
        if held:
            nearest = [min(held, key=lambda own: distance(own, point)) for point in found]
            pairs = zip(found, nearest, strict=True)
            found = [point for point, own in pairs if distance(point, own) > self.resolution]
            rivals = list(dict.fromkeys([incumbent, *nearest]))
        tried = [*rivals, *dict.fromkeys(found)]
        values = np.array([judge.values(tried) for _ in range(FINAL_ROUNDS)])
        best = int(values.mean(axis=0).argmax())
        if rivals and best >= len(rivals):
            rival = int(values[:, : len(rivals)].mean(axis=0).argmax())
            gains = values[:, best] - values[:, rival]
            best = best if gains.mean() > gains.std(ddof=1) / np.sqrt(len(gains)) else rival
        return tried[best]


class _Judge:
    """Each call compares its candidates on new random numbers, the same for all of them."""

    def __init__(self, game: Any, goal: Goal[Any], rng: np.random.Generator, episodes: int) -> None:
        self._game, self._goal, self.rng, self._episodes = game, goal, rng, episodes

    def values(self, candidates: Sequence[Point]) -> Floats:
        total = np.zeros(len(candidates))
        for others, reward in self._goal.terms:
            payoffs = self._game.trials(others, candidates, draw_seed(self.rng), self._episodes)
            per_episode = self._goal.per_episode
            total += reward(payoffs).mean(axis=1) if per_episode else reward(payoffs.mean(axis=1))
        return total
