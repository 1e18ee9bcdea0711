"""Each pool as a game of its own, for the searches for equilibria."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from psro_ro.games.bargaining.automaton import OFFER_MASK, REJECT, Automaton, pack_all
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.support.arrays import Floats, Ints, digest


class Pool:
    """The game of one pool. A split is the first player's share, whoever proposed it."""

    def __init__(self, deals: Deals) -> None:
        self.deals, self.horizon, self.splits = deals, deals.horizon, int(deals.offer_counts[0])
        first, second = deals.types
        self.chances = deals.pool_probabilities(0, 0)
        """`[first type, second type]`."""
        self.worth = first.worth, second.worth[:, ::-1]
        """For each player, `[type, split]`, undiscounted."""
        self.apart = first.disagreement, second.disagreement
        """For each player, `[type]`: the payoff of no deal."""
        self.scale = max(float(np.abs(part).max()) for part in (*self.worth, *self.apart)) or 1.0

    def marginal(self, player: int) -> Floats:
        """`[type]`."""
        return np.asarray(self.chances.sum(axis=1 - player))

    def gains(self, player: int, round_: int) -> Floats:
        """`[type, split]`: what a deal in that round brings, over no deal."""
        worth = self.deals.discount**round_ * self.worth[player]
        return np.asarray(worth - self.apart[player][:, None])

    @cached_property
    def refusals(self) -> Ints:
        """`[round]`: the move that refuses that round's offer, and never agrees afterwards."""
        rounds = np.arange(self.horizon + 1)
        return np.where(rounds + 1 < self.horizon, pack_all(self.splits - 1, rounds + 2), REJECT)

    def automaton(self, moves: Ints, rounds: Ints, openings: Ints) -> Automaton:
        """These nodes, numbered from `horizon + 1`, after those that `refusals` lead to."""
        never = self.refusals[:, None].repeat(self.splits, axis=1)
        parts = np.vstack([never, moves]), np.append(np.arange(len(never)), rounds), openings
        return Automaton(*(part.astype(np.int32) for part in parts))


class Order(NamedTuple):
    """A pool's offers and types, as they would be listed if its items were sorted by quantity."""

    offers: Ints
    types: tuple[Ints, Ints]


class DistinctPools:
    """A game's pools. Those that differ only in the order of their items count as one."""

    def __init__(self, deals: Deals) -> None:
        self.deals = deals
        keys, self._orders = zip(*(_sorted(deals, p) for p in range(len(deals.pools))), strict=True)
        _, self._originals, self._copies = np.unique(keys, return_index=True, return_inverse=True)
        self.pools = [Pool(deals.only(pool)) for pool in self._originals]
        chances = np.add.reduceat(deals.probabilities, deals.starts[:-1])
        self.probabilities: Floats = np.bincount(self._copies, chances).astype(float)
        """`[distinct pool]`, with those of its copies."""

    def restricted(self, strategy: BargainingStrategy, pool: int) -> BargainingStrategy:
        """What a strategy does in one of `pools`."""
        automaton = strategy.automaton(self._originals[pool])
        return BargainingStrategy.of(self.pools[pool].deals, strategy.player, [automaton])

    def strategy(self, player: int, automata: Sequence[Automaton]) -> BargainingStrategy:
        """From an automaton for each of `pools`."""
        parts = []
        for pool, copied in enumerate(self._copies):
            part, original = automata[copied], self._originals[copied]
            if pool != original:
                part = _renamed(part, player, self._orders[original], self._orders[pool])
            parts.append(part)
        return BargainingStrategy.of(self.deals, player, parts)


def _sorted(deals: Deals, pool: int) -> tuple[str, Order]:
    """A digest of the pool's game with its items sorted, and that order."""
    items = np.argsort(deals.pools[pool], kind="stable")
    offers = np.lexsort(deals.shares[pool, : deals.offer_counts[pool]].T[items[::-1]])
    tables = [
        np.column_stack([own.values[own.of(pool)][:, items], own.disagreement[own.of(pool)]])
        for own in deals.types
    ]
    first, second = (np.lexsort(table.T) for table in tables)
    chances = deals.pool_probabilities(pool, 0)[np.ix_(first, second)]
    key = digest([deals.pools[pool, items], tables[0][first], tables[1][second], chances])
    return key, Order(offers, (first, second))


def _renamed(automaton: Automaton, player: int, source: Order, target: Order) -> Automaton:
    offers = target.offers[np.argsort(source.offers)]
    moves, openings = (
        np.where(part < 0, part, part & ~OFFER_MASK | offers[part.clip(0) & OFFER_MASK])
        for part in (automaton.moves, automaton.openings)
    )
    types = source.types[player][np.argsort(target.types[player])]
    parts = moves[:, np.argsort(offers)], automaton.rounds, openings[types]
    return Automaton(*(part.astype(np.int32) for part in parts))
