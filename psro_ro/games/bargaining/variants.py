"""The two families of bargaining games: drawn by a rule, or listed as instances."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from psro_ro.formats.instances import read_instances
from psro_ro.games.bargaining.deals import MAX_DEALS, MAX_OFFERS, check_size
from psro_ro.games.bargaining.game import BargainingGame
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.errors import InputError
from psro_ro.support.settings import checked

Horizon: TypeAlias = Annotated[int, Field(ge=1, le=1000, strict=True)]
Discount: TypeAlias = Annotated[float, Field(gt=0, le=1, strict=True)]
Units: TypeAlias = Annotated[int, Field(ge=1, lt=MAX_OFFERS, strict=True)]
Amount: TypeAlias = Annotated[float, Field(ge=-1e12, le=1e12, strict=True)]
Draws: TypeAlias = Annotated[tuple[Amount, ...], Field(min_length=1)]


@checked
def bargaining_game(
    horizon: Horizon = 10,
    discount: Discount = 0.9,
    disagreement: tuple[Draws, Draws] = ((1, 3), (2, 4)),
    item_types: Annotated[int, Field(ge=1, le=12, strict=True)] = 3,
    min_units: Units = 5,
    max_units: Units = 7,
    total_value: Annotated[int, Field(ge=1, le=10**6, strict=True)] = 10,
    instances: str | Path | None = None,
) -> BargainingGame:
    """A reconstruction of the game of Wang and Wellman 2024, section 5.1.

    The pool is uniform over those with at least one unit of each item type. Each player's values
    are uniform over those that price it at `total_value`; a pool that none do is left out.

    Args:
        horizon: The most offers.
        discount: What is left of a deal's worth after each further round.
        disagreement: Each player's equally likely payoffs for no deal.
        item_types: The kinds of items.
        min_units: The fewest units in a pool.
        max_units: The most units in a pool.
        total_value: What the whole pool is worth to each player.
        instances: A file of pools and values, in place of the four settings above.

    Examples:
        >>> round(games.bargaining_game(horizon=3).first_best, 2)
        14.93
    """
    if instances is not None:
        return deal_or_no_deal(horizon, discount, disagreement, instances)
    listed, probabilities = _drawn(item_types, min_units, max_units, total_value)
    return BargainingGame(listed, probabilities, disagreement, horizon, discount)


@checked
def deal_or_no_deal(
    horizon: Horizon = 9,
    discount: Discount = 0.95,
    disagreement: tuple[Draws, Draws] = ((0,), (0,)),
    instances: str | Path | None = None,
) -> BargainingGame:
    """Bargaining over equally likely instances from a file.

    Args:
        horizon: The most offers.
        discount: What is left of a deal's worth after each further round.
        disagreement: Each player's equally likely payoffs for no deal.
        instances: The file. By default they are those of OpenSpiel's `bargaining`.

    Examples:
        >>> games.deal_or_no_deal(horizon=4).deals.horizon
        4
    """
    listed = _openspiel_instances() if instances is None else read_instances(instances)
    probabilities = np.full(len(listed), 1 / len(listed))
    return BargainingGame(listed, probabilities, disagreement, horizon, discount)


def _openspiel_instances() -> Ints:
    import pyspiel

    listed = pyspiel.load_game("bargaining").all_instances()
    return np.array([[instance.pool, *instance.values] for instance in listed])


def _drawn(item_types: int, min_units: int, max_units: int, total: int) -> tuple[Ints, Floats]:
    blocks, count = [], 0
    for number, pool in enumerate(_pools(item_types, min_units, max_units)):
        check_size("pools", number, MAX_DEALS // 1000)
        check_size("offers in a pool", math.prod(units + 1 for units in pool), MAX_OFFERS)
        values = _pricings(pool, total)
        count += len(values) ** 2
        check_size("deals", count, MAX_DEALS)
        if len(values):
            rows = np.broadcast_arrays(np.array(pool), values[:, None], values[None, :])
            blocks.append(np.stack(rows, axis=2).reshape(-1, 3, item_types))
    if not blocks:
        raise InputError(
            f"game.min_units, game.max_units: no pool of {min_units} to {max_units} units of "
            f"{item_types} item types can be priced at game.total_value={total}"
        )
    chances = [np.full(len(block), 1 / (len(block) * len(blocks))) for block in blocks]
    return np.concatenate(blocks), np.concatenate(chances)


def _pools(item_types: int, fewest: int, most: int) -> Iterator[tuple[int, ...]]:
    if fewest > most:
        return
    if item_types == 1:
        yield from ((units,) for units in range(max(fewest, 1), most + 1))
        return
    for units in range(1, most - item_types + 2):
        yield from ((units, *rest) for rest in _pools(item_types - 1, fewest - units, most - units))


def _pricings(pool: tuple[int, ...], total: int) -> Ints:
    """`[pricing, item]`: the whole-number values under which `pool` is worth `total`."""
    values, left = np.empty((1, 0), dtype=np.int64), np.array([total])
    for units in pool[:-1]:
        choices = left // units + 1
        check_size("ways to price a pool", choices.sum(), MAX_DEALS)
        rows = np.repeat(np.arange(len(left)), choices)
        chosen = np.arange(len(rows)) - (np.cumsum(choices) - choices)[rows]
        values, left = np.column_stack([values[rows], chosen]), left[rows] - units * chosen
    exact = left % pool[-1] == 0
    return np.column_stack([values[exact], left[exact] // pool[-1]])
