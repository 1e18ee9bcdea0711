"""Pure strategies of one pool as automata whose nodes are shared.

A node listens to the offer of one round, and holds a move for each offer that may come: `ACCEPT`,
`REJECT` when the horizon allows no more, or a counter-offer packed with the node that listens
next. The node after the last offer has round `horizon`, and only rejects. Each private type starts
with a packed move; for the second player that is a silent demand for the whole pool.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from psro_ro.support.arrays import Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

Int32s: TypeAlias = NDArray[np.int32]

ACCEPT, REJECT = -1, -2
OFFER_BITS = 12
OFFER_MASK = (1 << OFFER_BITS) - 1
MAX_NODES = 2 ** (31 - OFFER_BITS)


class Automaton(NamedTuple):
    moves: Int32s
    """`[node, offer]`."""
    rounds: Int32s
    """`[node]`."""
    openings: Int32s
    """`[type]`."""


def pack_all(offers: Any, nodes: Any) -> Any:
    """A move, or an array of them."""
    return nodes << OFFER_BITS | offers


pack: Callable[[int, int], int] = inlined(pack_all)


@inlined
def offer_of(move: int) -> int:
    return move & OFFER_MASK


@inlined
def node_of(move: int) -> int:
    return move >> OFFER_BITS


@inlined
def is_another_refusal(move: int, known: int) -> bool:
    """Neither `ACCEPT` nor `known`, by one test, since nothing predicts which offers are taken."""
    return bool(min(np.uint32(move - ACCEPT), np.uint32(move - known)))


@inlined
def unless_accepted(move: int, number: int) -> int:
    """`ACCEPT` if `move` is, and else `number`, without a branch."""
    return number | -int64(move == ACCEPT)


@inlined
def scramble(number: int) -> int:
    """A 64-bit hash in which every bit of `number` counts."""
    number *= 0x2545F4914F6CDD1D
    number = (number ^ (number >> 32 & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    return number ^ (number >> 29 & 0x7FFFFFFFF)


def last_round_first(rounds: Int32s) -> Ints:
    """The nodes in an order in which each comes after all those that it leads to."""
    return (-rounds).astype(np.int16).argsort(kind="stable")


def reachable(
    automaton: Automaton, offers: int, kinds: Ints | None = None
) -> tuple[Automaton, Int32s]:
    """A copy of what the openings lead to, and for each node the opening that first met it.

    Nodes are numbered by their place alone, and keep their first `offers` moves. Openings of
    different `kinds`, which must be sorted, get copies of their own.
    """
    size, openings = len(automaton.rounds), np.array(automaton.openings, dtype=np.int32)
    kinds = np.zeros(len(openings), dtype=np.int64) if kinds is None else kinds
    capacity = size + size // 2
    while True:
        moves, starting = np.empty((capacity, offers), dtype=np.int32), openings.copy()
        sources, finders = np.empty((2, capacity), dtype=np.int32)
        copies = np.full(size, -1, dtype=np.int32)
        count = _copy_reachable(automaton.moves, starting, kinds, copies, moves, sources, finders)
        if count >= 0:
            rounds = automaton.rounds.take(sources[:count])
            return Automaton(moves[:count], rounds, starting), finders[:count]
        capacity *= 4


@borrowing_kernel
def _copy_reachable(
    original: Int32s,
    openings: Int32s,
    kinds: Ints,
    copies: Int32s,
    moves: Int32s,
    sources: Int32s,
    finders: Int32s,
) -> int:
    """Breadth first under each opening, which is renamed. Gives the count, or -1 if out of room."""
    count = done = first_of_kind = 0
    for k in range(len(openings)):
        if kinds[k] != kinds[k - 1]:
            first_of_kind = count
        root = node_of(openings[k])
        if copies[root] < first_of_kind:
            if count == len(sources):
                return -1
            copies[root], sources[count] = count, root
            count += 1
        openings[k] = pack(offer_of(openings[k]), copies[root])
        while done < count:
            row, copy = original[sources[done]], moves[done]
            known = renamed = ACCEPT
            for offer in range(len(copy)):
                if is_another_refusal(row[offer], known):
                    known = renamed = row[offer]
                    if known >= 0:
                        child = node_of(known)
                        if copies[child] < first_of_kind:
                            if count == len(sources):
                                return -1
                            copies[child], sources[count] = count, child
                            count += 1
                        renamed = pack(offer_of(known), copies[child])
                copy[offer] = unless_accepted(row[offer], renamed)
            finders[done] = k
            done += 1
    return count
