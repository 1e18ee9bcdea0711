"""Seeded random payoff tables of the classes on which learning dynamics are studied."""

from typing import Literal

import numpy as np

from psro_ro.formats.table import check_players, check_sizes
from psro_ro.games.table import TableGame
from psro_ro.support.settings import Count, PositiveCount, checked


@checked
def random_table_game(
    structure: Literal["general", "zero_sum", "potential"] = "general",
    players: PositiveCount = 2,
    strategies: PositiveCount = 10,
    seed: Count = 0,
) -> TableGame:
    """A table with payoffs uniform in [0, 1].

    Args:
        structure: With `zero_sum`, the mean over players is taken off. In a `potential` game each
            gets a common draw, plus one that their own strategy cannot change.
        players: How many there are.
        strategies: For each player.
        seed: Of the table, which the run's own seed does not change.

    Examples:
        >>> games.random_table_game("zero_sum", players=3, strategies=4).table.shape
        (3, 4, 4, 4)
    """
    check_players(players, "game")
    sizes = [strategies] * players
    check_sizes(sizes, "game")
    rng = np.random.default_rng(seed)
    payoffs = rng.random((players, *sizes))
    if structure == "zero_sum":
        payoffs -= payoffs.mean(axis=0)
    elif structure == "potential":
        potential = rng.random(sizes)
        for player, own in enumerate(payoffs):
            own[...] = potential + own.take([0], axis=player)
    return TableGame(payoffs)
