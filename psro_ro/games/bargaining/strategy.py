"""A pure bargaining strategy: an automaton for every pool."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from psro_ro.games.bargaining.automaton import (
    ACCEPT,
    OFFER_BITS,
    OFFER_MASK,
    REJECT,
    Automaton,
    Int32s,
    node_of,
    offer_of,
    pack_all,
)
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.nodes import Placement, Rooted, alone
from psro_ro.support.arrays import Arrays, Bools, Floats, Ints, digest
from psro_ro.support.compiled import borrowing_kernel, inlined
from psro_ro.support.errors import InputError

RANDOM_ACCEPTANCE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class BargainingStrategy:
    """What one player does after any history, for each of their private types."""

    deals: Deals
    player: int
    placement: Placement
    attachments: Arrays = field(default_factory=dict)
    """Stored with the strategy, such as the network that it was made from."""

    @classmethod
    def of(cls, deals: Deals, player: int, pools: Sequence[Automaton]) -> Self:
        """From an automaton for each pool."""
        return cls(deals, player, alone(deals, player, pools))

    @classmethod
    def reactive(cls, deals: Deals, player: int, first_offers: Ints, replies: Ints) -> Self:
        """The strategy that looks only at the round and the standing offer.

        `replies[type, turn, offer]` is a counter-offer or `ACCEPT`; its turns are the rounds
        `range(1 - player, horizon, 2)`. In the last round a counter-offer means refusal. The
        second player's `first_offers[type]` are ignored.
        """
        listened = np.arange(1 - player, deals.horizon + 1, 2)
        pools = []
        for pool, count in enumerate(deals.offer_counts):
            own = deals.types[player].of(pool)
            chosen = replies[own, :, :count]
            nodes = np.arange(len(chosen) * len(listened)).reshape(len(chosen), -1)
            moves = np.full((*nodes.shape, count), REJECT)
            moves[:, :-1] = pack_all(chosen[:, : len(listened) - 1], nodes[:, 1:, None])
            moves[:, : chosen.shape[1]][chosen == ACCEPT] = ACCEPT
            openings = pack_all(count - 1 if player else first_offers[own], nodes[:, 0])
            parts = moves.reshape(-1, count), np.tile(listened, len(chosen)), openings
            pools.append(Automaton(*(part.astype(np.int32) for part in parts)))
        return cls.of(deals, player, pools)

    @classmethod
    def random(cls, deals: Deals, player: int, rng: np.random.Generator) -> Self:
        """For each type and round, a random offer and a random tenth of offers to accept."""
        counts = deals.offer_counts[deals.types[player].pool]
        turns = len(range(1 - player, deals.horizon, 2))
        offers = rng.integers(counts[:, None], size=(len(counts), turns + 1))
        accepted = rng.random((len(counts), turns, counts.max())) < RANDOM_ACCEPTANCE
        replies = np.where(accepted, ACCEPT, offers[:, 1:, None])
        return cls.reactive(deals, player, offers[:, 0], replies)

    def automaton(self, pool: int) -> Automaton:
        """The one smallest automaton that plays alike, so equal strategies give equal arrays."""
        return self.placement.now.automaton(pool)

    @cached_property
    def key(self) -> str:
        """Equal for strategies that play alike."""
        digests, offers = self.placement.now.conduct().T
        return digest([digests, offers.astype(np.int32)])

    def __repr__(self) -> str:
        nodes = sum(len(automaton.rounds) for automaton in self.placement.now.automata())
        return f"<bargaining strategy of player {self.player}, {nodes:,} nodes>"

    def act(
        self,
        pool: Sequence[int],
        values: Sequence[int],
        disagreement: float = 0.0,
        offers: Sequence[Sequence[int]] = (),
    ) -> Literal["accept", "reject"] | tuple[int, ...]:
        """The move after `offers`: every offer so far, each the quantities its proposer keeps.

        Only the other player's offers are looked at, and one that it would have accepted is
        passed over. `"reject"` is the refusal of the last offer.
        """
        own, horizon = self._type(pool, values, disagreement), self.deals.horizon
        if len(offers) % 2 != self.player or len(offers) > horizon:
            raise InputError(f"offers: player {self.player} has no move after {len(offers)} offers")
        indices = [_offer_index(pool, offer) for offer in offers]
        where = self.deals.types[self.player].pool[own]
        table, openings = self.placement.now
        standing = reply = int(openings[own])
        for offer in indices[1 - self.player :: 2]:
            reply = int(table.moves[table.starts[where] + (standing >> OFFER_BITS), offer])
            standing = reply if reply >= 0 else standing
        if reply == ACCEPT:
            return "accept"
        if len(offers) == horizon:
            return "reject"
        return tuple(self.deals.shares[where, standing & OFFER_MASK].tolist())

    def _type(self, pool: Sequence[int], values: Sequence[int], disagreement: float) -> int:
        own = self._type_indices.get((tuple(pool), tuple(values), disagreement))
        if own is None:
            raise InputError(
                f"player {self.player} is never dealt the pool {tuple(pool)} with values "
                f"{tuple(values)} and disagreement value {disagreement}"
            )
        return own

    @cached_property
    def _type_indices(self) -> dict[tuple[tuple[int, ...], tuple[int, ...], float], int]:
        types = self.deals.types[self.player]
        pools, values = self.deals.pools[types.pool].tolist(), types.values.tolist()
        keys = zip(map(tuple, pools), map(tuple, values), types.disagreement.tolist(), strict=True)
        return {key: index for index, key in enumerate(keys)}


def _offer_index(pool: Sequence[int], offer: Sequence[int]) -> int:
    try:
        return int(np.ravel_multi_index(tuple(offer), np.add(pool, 1)))
    except (TypeError, ValueError):
        raise InputError(f"offers: {offer!r} is not a part of the pool {tuple(pool)}") from None


def play(first: BargainingStrategy, second: BargainingStrategy) -> Floats:
    """`[deal, player]`: what each deal pays when the two meet."""
    return next(play_in_turn([(first, second)]))


def play_in_turn(profiles: Iterable[Sequence[BargainingStrategy]]) -> Iterator[Floats]:
    """`play` for each profile, in one array that the next overwrites.

    A deal is played again only if one of its types plays otherwise than in the profile before.
    """
    before: list[Rooted] = []
    for profile in profiles:
        deals, now = profile[0].deals, [own.placement.now for own in profile]
        if not before:
            payoffs, discounts = np.empty((len(deals.pairs), 2)), deals.discounts
            plays = np.empty((np.diff(deals.starts).max(), 5), dtype=np.int32)
        sides = []
        for player, ((table, openings), types) in enumerate(zip(now, deals.types, strict=True)):
            comparable = before and before[player].table is table
            changed = openings != (before[player].openings if comparable else REJECT)
            automaton = table.moves, openings, table.starts
            sides.append((*automaton, changed, types.worth, types.disagreement))
        chance = deals.starts, deals.pairs, deals.offer_counts
        _play(sides[0], sides[1], *chance, discounts, plays, payoffs)
        before = now
        yield payoffs


DEAL, STANDING, BEFORE, TURN, GOING_ON = range(5)
"""Of a play: its last two moves, and the turn answered last. The last column lists plays."""

Side = tuple[Int32s, Int32s, Ints, Bools, Floats, Floats]


@borrowing_kernel
def _play(
    first: Side,
    second: Side,
    starts: Ints,
    pairs: Ints,
    offer_counts: Ints,
    discounts: Floats,
    plays: Int32s,
    payoffs: Floats,
) -> None:
    """A pool's deals go round by round together, so that none waits for a branch or for memory.

    `plays` is room for `[deal of the pool, field]`.
    """
    moves_0, openings_0, nodes_0, changed_0, worth_0, disagreement_0 = first
    moves_1, openings_1, nodes_1, changed_1, worth_1, disagreement_1 = second
    for pool in range(len(offer_counts)):
        count = 0
        for deal in range(starts[pool], starts[pool + 1]):
            i, j = np.uint32(pairs[deal, 0]), np.uint32(pairs[deal, 1])
            plays[count, DEAL], plays[count, GOING_ON] = deal, count
            plays[count, STANDING], plays[count, BEFORE] = openings_0[i], openings_1[j]
            count += changed_0[i] | changed_1[j]
        playing = count
        for turn in range(len(discounts)):
            moves = moves_0[nodes_0[pool] :] if turn % 2 else moves_1[nodes_1[pool] :]
            playing = _answer(moves, plays, playing, turn)
        for k in range(count):
            deal, turn, offer = plays[k, DEAL], plays[k, TURN], offer_of(plays[k, BEFORE])
            i, j = np.uint32(pairs[deal, 0]), np.uint32(pairs[deal, 1])
            rest = offer_counts[pool] - 1 - offer
            share_0, share_1 = (rest, offer) if turn & 1 else (offer, rest)
            payoffs[deal, 0] = discounts[turn] * worth_0[i, share_0]
            payoffs[deal, 1] = discounts[turn] * worth_1[j, share_1]
            if plays[k, STANDING] == REJECT:
                payoffs[deal, 0], payoffs[deal, 1] = disagreement_0[i], disagreement_1[j]


@inlined
def _answer(moves: Int32s, plays: Int32s, playing: int, turn: int) -> int:
    """Reply to each standing offer. Gives how many plays go on."""
    going_on = np.uint64(0)
    for k in range(playing):
        play = np.uint32(plays[k, GOING_ON])
        standing = plays[play, STANDING]
        reply = moves[np.uint32(node_of(plays[play, BEFORE])), offer_of(standing)]
        plays[play, STANDING], plays[play, BEFORE], plays[play, TURN] = reply, standing, turn
        plays[going_on, GOING_ON] = play
        going_on += np.uint64(reply >= 0)
    return int(np.int64(going_on))
