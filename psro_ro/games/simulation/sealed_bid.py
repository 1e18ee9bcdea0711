"""A first-price auction, whose symmetric equilibrium is to bid (n - 1) / n of one's value.

An episode draws a bidder's values from equal intervals and computes the chance of winning, so it
is unbiased and far less noisy than one played auction.
"""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from psro_ro.games.roles.simulated import RoleGame
from psro_ro.games.simulation.base import Episodes
from psro_ro.games.simulation.box import Box
from psro_ro.support.arrays import Floats
from psro_ro.support.settings import PositiveCount, Probability, checked

VALUES_PER_PLAYER = 10
"""A bidder wins about once in `players` auctions, so the noise would grow with their number."""


@checked
def sealed_bid_game(
    players: Annotated[int, Field(ge=2, le=1000, strict=True)] = 3,
    shares: Annotated[list[Probability], Field(min_length=1)] | None = None,
    values: Annotated[int, Field(ge=1, le=10**5, strict=True)] | None = None,
    episodes: Episodes = 20,
    reduce: PositiveCount | None = None,
    max_profiles: PositiveCount = 1000,
) -> RoleGame:
    """Values are uniform from 0 to 1. A strategy is the share of one's value that one bids.

    Any share may be bid, unless `shares` lists them. An episode averages over so many `values`.
    There are so many `players`; `episodes`, `reduce` and `max_profiles` are as in `RoleGame`.

    Examples:
        >>> games.sealed_bid_game(players=12).player_names
        ['bidders']
    """
    simulate = partial(surplus, values=values or VALUES_PER_PLAYER * players)
    roles = {"bidders": (players, shares or Box(0, 1))}
    return RoleGame(simulate, roles, episodes, 0.0, reduce, max_profiles, batched=True)


def surplus(
    profile: tuple[float, ...], rng: np.random.Generator, episodes: int, values: int
) -> Floats:
    """`[episode, player]`: unbiased estimates of what each bidder keeps of their value.

    A bidder's value is drawn once from each of `values` equal intervals. The chance that its bid
    is the highest is computed, not drawn, as it is too small to be seen among many bidders.
    """
    shares, groups, counts = np.unique(profile, return_inverse=True, return_counts=True)
    payoffs = np.empty((episodes, len(shares)))
    for rows in np.array_split(payoffs, 1 + episodes * values // 2**20):
        value = (np.arange(1, values + 1) - rng.random((len(rows), values))) / values
        log_value = np.log(value)
        for own, share in enumerate(shares):
            if share == 0:  # it wins only a tie of all
                rows[:, own] = value.mean(axis=1) * (len(shares) == 1) / len(profile)
                continue
            log_chance = np.zeros_like(value)
            for other in np.flatnonzero(shares):
                rivals = counts[other] - (other == own)
                log_chance += rivals * np.minimum(log_value + np.log(share / shares[other]), 0)
            rows[:, own] = (1 - share) * (value * np.exp(log_chance)).mean(axis=1)
    return payoffs[:, groups]
