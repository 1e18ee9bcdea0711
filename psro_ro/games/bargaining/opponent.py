"""A mixture of strategies in one pool as a single automaton, with bounds on what it concedes."""

from typing import NamedTuple

import numpy as np

from psro_ro.games.bargaining.automaton import (
    ACCEPT,
    OFFER_BITS,
    OFFER_MASK,
    Automaton,
    Int32s,
    last_round_first,
    node_of,
    offer_of,
)
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

LANES = 16
"""Rows over own types are padded to a multiple of this, which vector instructions take at once."""


class Opponent(NamedTuple):
    """The merged automata of one pool, and what deals with them are worth to the responder.

    A share is the responder's; the share after the last is no deal, paid in round `horizon`.
    """

    moves: Int32s
    kinds: Int32s
    """`[node]`: opponent types of one kind give the same rewards."""
    rewards: Floats
    """`[round, own level, other level]`."""
    own_levels: Int32s
    """`[own type, share]`."""
    other_levels: Int32s
    """`[kind, share]`."""
    informed: Floats
    """`[node, own type]`: the best that can be had from a node that is known."""
    first_offers: Ints
    """`[offer]`: the number of each offer that the opponent opens with."""
    first_bounds: Floats
    """`[first offer, own offer, own type]`: the weighted value, if the node were known next."""


class Stakes(NamedTuple):
    """The fields of `Opponent` that say what deals are worth."""

    rewards: Floats
    own_levels: Int32s
    other_levels: Int32s


def make_opponent(
    player: int, automaton: Automaton, kinds: Int32s, stakes: Stakes, chances: Floats, mix: Floats
) -> tuple[Opponent, Ints]:
    """Also gives its first node for each `[type, strategy]`, the shape of `automaton.openings`.

    `kinds` is `[node]`, `chances` is `[own type, other type]`, and `mix` is `[strategy]`.
    """
    moves, rounds, openings = automaton
    firsts, which = np.unique(openings.ravel(), return_inverse=True)
    which, offers = which.reshape(openings.shape), moves.shape[1]
    first_offers = np.cumsum(np.bincount(firsts & OFFER_MASK, minlength=offers) > 0) - 1
    lanes = -(-len(chances) // LANES) * LANES
    informed = np.empty((len(rounds), lanes))
    first_bounds = np.zeros((first_offers[-1] + 1, offers, lanes))
    roots = openings.astype(np.int64) >> OFFER_BITS
    if player == 1:
        # A further node answers the responder's silence with the first offer.
        roots = len(rounds) + which
        moves = np.concatenate([moves, firsts[:, None].repeat(offers, axis=1)])
        kinds = np.concatenate([kinds, kinds[firsts >> OFFER_BITS]])
    opponent = Opponent(moves, kinds, *stakes, informed, first_offers, first_bounds)
    deals = np.empty((len(stakes.rewards), offers + 1, stakes.rewards.shape[2], lanes))
    _tabulate(stakes.rewards, stakes.own_levels, deals)
    _inform(opponent, rounds, last_round_first(rounds), deals)
    weights, padded = np.zeros((len(firsts), lanes)), np.zeros((len(which), lanes))
    padded[:, : len(chances)] = chances.T
    _bound_first_offers(opponent, rounds, deals, firsts, which, padded, mix, weights)
    return opponent, roots


@borrowing_kernel
def _tabulate(rewards: Floats, own_levels: Int32s, deals: Floats) -> None:
    """Fill `deals` `[round, share, other level, own type]`. The padding repeats the last type."""
    rounds, shares, levels, lanes = deals.shape
    for round_ in range(rounds):
        for share in range(shares):
            for own in range(lanes):
                own_level = own_levels[min(own, len(own_levels) - 1), share]
                for level in range(levels):
                    deals[round_, share, level, own] = rewards[round_, own_level, level]


@inlined
def _ending(opponent: Opponent, node: int, round_: int, offer: int) -> tuple[int, int, int]:
    """The round, share and other level if the game ends with the node's reply to `offer`."""
    move, offers = opponent.moves[node, offer], opponent.moves.shape[1]
    share = offer
    if move >= 0:
        round_, share = round_ + 1, offers - 1 - offer_of(move)
    elif move != ACCEPT:
        round_, share = len(opponent.rewards) - 1, offers
    return int64(round_), int64(share), int64(opponent.other_levels[opponent.kinds[node], share])


@borrowing_kernel
def _inform(opponent: Opponent, rounds: Int32s, order: Ints, deals: Floats) -> None:
    """Fill `opponent.informed`, for all own types at once."""
    for node in order:
        best, known = opponent.informed[node], ACCEPT
        for own in range(len(best)):
            best[own] = -np.inf
        for offer in range(opponent.moves.shape[1]):
            move = opponent.moves[node, offer]
            if move == known != ACCEPT:
                continue
            known = known if move == ACCEPT else move
            ending = deals[_ending(opponent, node, rounds[node], offer)]
            going_on = opponent.informed[node_of(move)] if move >= 0 else ending
            for own in range(len(best)):
                best[own] = max(best[own], max(ending[own], going_on[own]))


@borrowing_kernel
def _bound_first_offers(
    opponent: Opponent,
    rounds: Int32s,
    deals: Floats,
    firsts: Int32s,
    which: Ints,
    chances: Floats,
    mixture: Floats,
    weights: Floats,
) -> None:
    """Fill `opponent.first_bounds`. The opening of `[type, strategy]` is `firsts[which]`."""
    for other in range(len(which)):
        for strategy in range(len(mixture)):
            weight, share = weights[which[other, strategy]], mixture[strategy]
            for own in range(len(weight)):
                weight[own] += chances[other, own] * share
    for first in range(len(firsts)):
        node, weight = node_of(firsts[first]), weights[first]
        bounds = opponent.first_bounds[opponent.first_offers[offer_of(firsts[first])]]
        for offer in range(len(bounds)):
            move = opponent.moves[node, offer]
            ending = deals[_ending(opponent, node, rounds[node], offer)]
            going_on = opponent.informed[node_of(move)] if move >= 0 else ending
            for own in range(len(weight)):
                bounds[offer, own] += weight[own] * max(ending[own], going_on[own])
