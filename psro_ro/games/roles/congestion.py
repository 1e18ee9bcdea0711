"""A congestion game with three symmetric equilibria, whatever the number of players."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from psro_ro.games.roles.simulated import RoleGame
from psro_ro.games.simulation.base import Episodes
from psro_ro.support.arrays import Floats
from psro_ro.support.settings import NonNegative, PositiveCount, checked

ROUTES = {"highway": 0, "side_road": 1, "train": 2}
ALONE = np.array([6.0, 5.0, 2.0])
"""What each route pays a commuter who has it to themselves."""
CROWDING = np.array([-4.0, -4.0, 5.0])
"""What is added when all the others take it too. Roads jam, and fuller trains run more often."""


@checked
def congestion_game(
    players: Annotated[int, Field(ge=2, strict=True)] = 6,
    noise: NonNegative = 0.1,
    episodes: Episodes = 100,
    reduce: PositiveCount | None = None,
    max_profiles: PositiveCount = 1000,
) -> RoleGame:
    """Commuters choose a route, whose payoff is linear in the share of the others who take it.

    The symmetric equilibria are (5/8, 3/8, 0), which pays each 3.5; (3/8, 1/8, 1/2), which pays
    4.5; and the train alone, which pays 7. Each payoff is off by up to `noise`, uniformly.
    There are so many `players`; `episodes`, `reduce` and `max_profiles` are as in `RoleGame`.

    Examples:
        >>> games.congestion_game(players=20)
        <RoleGame: 20 players, 20 commuters with 3 strategies, sampled payoffs>
    """
    lowest = float(np.minimum(ALONE, ALONE + CROWDING).min() - noise)
    roles = {"commuters": (players, ROUTES)}
    simulate = partial(commute, noise=noise)
    game = RoleGame(simulate, roles, episodes, lowest, reduce, max_profiles, batched=True)
    game.costly = False
    return game


def commute(
    profile: tuple[int, ...], rng: np.random.Generator, episodes: int, noise: float
) -> Floats:
    """`[episode, player]`."""
    routes = np.array(profile)
    shares = (np.bincount(routes)[routes] - 1) / (len(routes) - 1)
    errors = rng.uniform(-noise, noise, (episodes, len(routes)))
    return np.asarray(ALONE[routes] + CROWDING[routes] * shares + errors)
