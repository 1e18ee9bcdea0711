"""Entropy-smoothed responses on tables (Wang and Wellman 2024, Theorem 1)."""

from typing import Any

import numpy as np

from psro_ro.games.base import Game
from psro_ro.goals import S
from psro_ro.oracles.base import Oracle, Request
from psro_ro.support.errors import InputError
from psro_ro.support.settings import NonNegative, Positive, settings


@settings
class Smoothed(Oracle):
    """A draw from the mixture that maximises the objective plus temperature times entropy.

    That mixture is the softmax of the strategies' values. Drawing from it keeps the population
    pure, and its noise is a perturbation that generalised weakened fictitious play allows.

    Examples:
        >>> cold = oracles.Smoothed(temperature=0.01)
        >>> run = Run(games.travelers_dilemma(), oracle=cold, iterations=1)
        >>> run.finish().empirical.strategies
        [[0, 1], [0, 1]]
    """

    temperature: Positive = 1.0
    """At the first iteration, in units of the objective."""
    decay: NonNegative = 0.5
    """Iteration n has `temperature / n**decay`, which vanishes unless `decay` is 0."""

    takes_terms = True

    def check(self, game: Game[Any]) -> None:
        if not game.lists_strategies:
            raise InputError("oracle: smoothed responses need a finite list of strategies")

    def respond(self, game: Game[S], request: Request[S]) -> S:
        listed = game.all_strategies(request.goal.player)
        values = game.goal_values(request.goal, listed, request.seed)
        temperature = self.temperature * request.iteration**-self.decay
        # The greatest of values with Gumbel noise is a draw from their softmax.
        return listed[int(np.argmax(values + request.rng.gumbel(0, temperature, len(values))))]
