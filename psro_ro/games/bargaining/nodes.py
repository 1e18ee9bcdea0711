"""Tables that hold each distinct node once, however many strategies have it.

One response is much like the one before. Sharing their nodes saves the memory, and makes a mixture
of them a single small automaton. Where a node lies depends on what came before, so no result may.
"""

import threading
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from psro_ro.games.bargaining.automaton import (
    ACCEPT,
    MAX_NODES,
    OFFER_BITS,
    OFFER_MASK,
    Automaton,
    Int32s,
    is_another_refusal,
    last_round_first,
    node_of,
    offer_of,
    pack,
    pack_all,
    reachable,
    scramble,
    unless_accepted,
)
from psro_ro.games.bargaining.deals import Deals
from psro_ro.support.arrays import Ints
from psro_ro.support.compiled import borrowing_kernel


class NodeTable:
    """One player's nodes, pool after pool, with room for more. A node never changes."""

    def __init__(self, deals: Deals, player: int, capacities: Ints) -> None:
        self.deals, self.player, self._capacities = deals, player, capacities
        self.starts: Ints = np.append(0, np.cumsum(capacities + 1))
        """`[pool + 1]`: where each pool's nodes begin. Their numbers start again there."""
        self.moves = np.empty((self.starts[-1], deals.shares.shape[1]), dtype=np.int32)
        self.rounds = np.empty(self.starts[-1], dtype=np.int32)
        self.digests = np.empty(self.starts[-1], dtype=np.int64)
        """`[node]`: a hash of how it plays, the same in any table. Checkpoints rely on it."""
        self._counts = np.zeros_like(capacities)
        self._slots = [np.full(2 << int(c).bit_length(), -1, dtype=np.int32) for c in capacities]

    def has_room(self, automata: Sequence[Automaton]) -> bool:
        return bool((self._counts + _sizes(automata) <= self._capacities).all())

    def enter(self, pool: int, automaton: Automaton) -> Int32s:
        """Add the nodes that are new, and give the openings as they are numbered here."""
        moves, rounds, openings = (np.ascontiguousarray(part, np.int32) for part in automaton)
        own, numbers = slice(*self.starts[pool : pool + 2]), np.zeros(len(rounds), dtype=np.int32)
        table = self.moves[own], self.rounds[own], self.digests[own], self._slots[pool]
        order, count = last_round_first(rounds), self._counts[pool]
        self._counts[pool] = _enter(moves, rounds, order, numbers, *table, count)
        return np.asarray(pack_all(openings & OFFER_MASK, numbers[openings >> OFFER_BITS]))

    def enter_all(self, automata: Sequence[Automaton]) -> "Rooted":
        return Rooted(self, np.concatenate([self.enter(*each) for each in enumerate(automata)]))

    def under(
        self, pool: int, openings: Int32s, kinds: Ints | None = None
    ) -> tuple[Automaton, Int32s]:
        """As `reachable`: the one smallest automaton that plays as these openings do."""
        own = slice(self.starts[pool], self.starts[pool] + self._counts[pool])
        whole = Automaton(self.moves[own], self.rounds[own], openings)
        return reachable(whole, self.deals.offer_counts[pool], kinds)


class Rooted(NamedTuple):
    """One strategy or several in a table."""

    table: NodeTable
    openings: Int32s
    """`[..., type]`."""

    def automaton(self, pool: int) -> Automaton:
        """With the openings of one strategy after another."""
        own = self.table.deals.types[self.table.player].of(pool)
        return self.table.under(pool, self.openings[..., own].ravel())[0]

    def conduct(self) -> Ints:
        """`[..., type, 2]`: equal for openings that play alike, in any table."""
        table, openings = self
        pools = table.deals.types[table.player].pool
        roots = table.starts[pools] + (openings >> OFFER_BITS)
        return np.stack([table.digests[roots], openings & OFFER_MASK], axis=-1)

    def automata(self) -> list[Automaton]:
        return [self.automaton(pool) for pool in range(len(self.table.deals.pools))]


class Placement:
    """Where a strategy's nodes are now. A `Library` may move them."""

    def __init__(self, now: Rooted) -> None:
        self.now = now

    def __reduce__(self) -> tuple[Any, ...]:
        return alone, (self.now.table.deals, self.now.table.player, self.now.automata())


def alone(deals: Deals, player: int, automata: Sequence[Automaton]) -> Placement:
    """An automaton for each pool, in a table of their own."""
    return Placement(NodeTable(deals, player, _sizes(automata)).enter_all(automata))


class Library:
    """The table that one player's strategies share. A full one is replaced by its live nodes."""

    def __init__(self, deals: Deals, player: int) -> None:
        self._deals, self._player, self._lock = deals, player, threading.Lock()
        self._table = NodeTable(deals, player, np.zeros(len(deals.pools), dtype=np.int64))
        self._openings: WeakKeyDictionary[Placement, Int32s] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._deals, self._player)

    def add(self, automata: Sequence[Automaton]) -> Placement:
        """Of a new strategy, from an automaton for each pool."""
        with self._lock:
            self._make_room(automata, ())
            placement = Placement(self._table.enter_all(automata))
            self._openings[placement] = placement.now.openings
            return placement

    def gather(self, placements: Sequence[Placement]) -> Rooted | None:
        """These strategies in one table, or None if a pool would have too many nodes."""
        with self._lock:
            for placement in placements:
                if placement not in self._openings:
                    automata = placement.now.automata()
                    if not self._make_room(automata, placements):
                        return None
                    self._settle(placement, self._table.enter_all(automata).openings)
            return self._together(placements)

    def _together(self, placements: Sequence[Placement]) -> Rooted:
        openings = np.array([self._openings[each] for each in placements], dtype=np.int32)
        return Rooted(self._table, openings.reshape(-1, len(self._deals.types[self._player].pool)))

    def _settle(self, placement: Placement, openings: Int32s) -> None:
        self._openings[placement], placement.now = openings, Rooted(self._table, openings)

    def _make_room(self, automata: Sequence[Automaton], needed: Collection[Placement]) -> bool:
        """If not all can stay, those that are not `needed` are left in the old table."""
        if self._table.has_room(automata):
            return True
        live, coming = list(self._openings), _sizes(automata)
        for kept in live, [each for each in live if each in needed]:
            held = self._together(kept).automata()
            if (_sizes(held) + coming).max() <= MAX_NODES:
                capacities = np.minimum(2 * (_sizes(held) + coming), MAX_NODES)
                self._table = NodeTable(self._deals, self._player, capacities)
                self._openings.clear()
                pools = (self._table.enter(*each) for each in enumerate(held))
                moved = np.hstack([own.reshape(len(kept) or 1, -1) for own in pools])
                for placement, openings in zip(kept, moved, strict=False):
                    self._settle(placement, openings)
                return True
        return False


def _sizes(automata: Sequence[Automaton]) -> Ints:
    return np.array([len(automaton.rounds) for automaton in automata])


@borrowing_kernel
def _enter(
    moves: Int32s,
    rounds: Int32s,
    order: Ints,
    numbers: Int32s,
    held_moves: Int32s,
    held_rounds: Int32s,
    digests: Ints,
    slots: Int32s,
    count: int,
) -> int:
    """Fill `numbers`, and give the new count. Each node is written past the end, then looked up."""
    offers, mask = moves.shape[1], len(slots) - 1
    for node in order:
        row, copy, digest = moves[node], held_moves[count], scramble(rounds[node] + 1)
        known = renamed = conduct = ACCEPT
        for offer in range(offers):
            if is_another_refusal(row[offer], known):
                known = renamed = conduct = row[offer]
                if known >= 0:
                    child = numbers[node_of(known)]
                    renamed, conduct = (
                        pack(offer_of(known), child),
                        digests[child] + offer_of(known),
                    )
            copy[offer] = unless_accepted(row[offer], renamed)
            digest += scramble(unless_accepted(row[offer], conduct) + (offer << 32))
        slot = digest & mask
        while slots[slot] >= 0:
            other = slots[slot]
            if digests[other] == digest:
                difference = held_rounds[other] ^ rounds[node]
                for offer in range(offers):
                    difference |= held_moves[other, offer] ^ copy[offer]
                if difference == 0:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            slots[slot], held_rounds[count], digests[count] = count, rounds[node], digest
            count += 1
        numbers[node] = slots[slot]
    return count
