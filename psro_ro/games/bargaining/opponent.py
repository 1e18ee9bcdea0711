"""A mixture of strategies in one pool as a single automaton, with bounds on what it concedes."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from psro_ro.games.bargaining.automaton import (
    ACCEPT,
    OFFER_BITS,
    OFFER_MASK,
    Automaton,
    Int32s,
    is_another_refusal,
    last_round_first,
    node_of,
    offer_of,
)
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.compiled import borrowing_kernel, inlined, int64

Indices: TypeAlias = NDArray[np.uint32]
"""Unsigned, which spares a kernel the test for an index from the end."""

LANES = 8
"""Rows over own types are padded to a multiple of this, which vector instructions take at once."""


class Opponent(NamedTuple):
    """The merged automata of one pool, and what deals with them are worth to the responder.

    A share is the responder's; the share after the last is no deal, paid in round `horizon`.
    """

    moves: Int32s
    kinds: Indices
    """`[node]`: opponent types of one kind give the same rewards."""
    rewards: Floats
    """`[round, own level, other level]`."""
    own_levels: Indices
    """`[own type, share]`."""
    other_levels: Indices
    """`[kind, share]`."""
    informed: Floats
    """`[node, own type]`: the best that can be had from a node that is known. After the nodes
    come the rewards of deals, in the rows that `_deal_row` names."""
    first_offers: Ints
    """`[offer]`: the number of each offer that the opponent opens with."""
    first_bounds: Floats
    """`[first offer, own offer, own type]`: the weighted value, if the node were known next."""


class Stakes(NamedTuple):
    """The fields of `Opponent` that say what deals are worth."""

    rewards: Floats
    own_levels: Indices
    other_levels: Indices


class Mixture(NamedTuple):
    """How the opponent opens, and how likely each own type holds that."""

    round: int
    """Of the responder's first offer."""
    firsts: Int32s
    """The distinct openings."""
    which: Ints
    """`[other type, strategy]`: indices into `firsts`."""
    chances: Floats
    """`[other type, own type]`."""
    shares: Floats
    """`[strategy]`."""
    weights: Floats
    """`[first, own type]`: zeros, to be filled."""


def make_opponent(
    player: int, automaton: Automaton, kinds: Indices, stakes: Stakes, chances: Floats, mix: Floats
) -> tuple[Opponent, Ints]:
    """Also gives its first node for each `[type, strategy]`, the shape of `automaton.openings`.

    `kinds` is `[node]`, `chances` is `[own type, other type]`, and `mix` is `[strategy]`.
    """
    moves, rounds, openings = automaton
    firsts, which = np.unique(openings.ravel(), return_inverse=True)
    which, offers = which.reshape(openings.shape), moves.shape[1]
    first_offers = np.cumsum(np.bincount(firsts & OFFER_MASK, minlength=offers) > 0) - 1
    lanes = -(-len(chances) // LANES) * LANES
    deals = len(stakes.rewards) * (offers + 1) * stakes.rewards.shape[2]
    values = np.empty((len(rounds) + deals, lanes))
    first_bounds = np.zeros((first_offers[-1] + 1, offers, lanes))
    roots = openings.astype(np.int64) >> OFFER_BITS
    if player == 1:
        # A further node answers the responder's silence with the first offer.
        roots = len(rounds) + which
        moves = np.concatenate([moves, firsts[:, None].repeat(offers, axis=1)])
        kinds = np.concatenate([kinds, kinds[firsts >> OFFER_BITS]])
    opponent = Opponent(moves, kinds, *stakes, values, first_offers, first_bounds)
    weights = np.zeros((len(firsts), lanes))
    rows, met = np.empty(2 * offers + 4, dtype=np.uint32), np.full(stakes.rewards.shape[2], -1)
    mixture = Mixture(player, firsts, which, np.ascontiguousarray(chances.T), mix, weights)
    _bound(opponent, mixture, rounds, last_round_first(rounds), rows, met)
    return opponent, roots


@borrowing_kernel
def _bound(
    opponent: Opponent, mixture: Mixture, rounds: Int32s, order: Ints, rows: Indices, met: Ints
) -> None:
    _tabulate(opponent, met)
    _inform(opponent, rounds, order, rows)
    _bound_first_offers(opponent, mixture)


@inlined
def _deal_row(opponent: Opponent, round_: int, share: int, level: int) -> int:
    shares, levels = opponent.own_levels.shape[1], opponent.rewards.shape[2]
    return int(len(opponent.informed) - 1 - (round_ * shares + share) * levels - level)


@inlined
def _refusal_rows(opponent: Opponent, node: int, round_: int, move: int) -> tuple[int, int]:
    """Those of accepting the node's counter-offer and of going on; or twice that of no deal."""
    offers, levels = opponent.moves.shape[1], opponent.other_levels[opponent.kinds[node]]
    if move < 0:
        no_deal = _deal_row(opponent, len(opponent.rewards) - 1, offers, levels[offers])
        return no_deal, no_deal
    share = offers - 1 - offer_of(move)
    return _deal_row(opponent, round_ + 1, share, levels[share]), node_of(move)


@inlined
def _tabulate(opponent: Opponent, met: Ints) -> None:
    """Fill the rows of the deals that can be made. `met[level]` is the last share that had it."""
    rewards, own_levels, values = opponent.rewards, opponent.own_levels, opponent.informed
    no_deal, horizon = own_levels.shape[1] - 1, len(rewards) - 1
    for share in range(no_deal + 1):
        for kind in range(len(opponent.other_levels)):
            level = opponent.other_levels[kind, share]
            if met[level] == share:
                continue
            met[level] = share
            for round_ in range(horizon * (share == no_deal), horizon + (share == no_deal)):
                row, worth = values[_deal_row(opponent, round_, share, level)], rewards[round_]
                for own in range(len(own_levels)):
                    row[own] = worth[own_levels[own, share], level]
                for padding in range(len(own_levels), len(row)):
                    row[padding] = 0.0


@inlined
def _inform(opponent: Opponent, rounds: Int32s, order: Ints, rows: Indices) -> None:
    """Fill `opponent.informed`: a node's row is the greatest of the `rows` that it may lead to."""
    values = opponent.informed
    for node in order:
        moves, levels = opponent.moves[node], opponent.other_levels[opponent.kinds[node]]
        round_, known, count = int64(rounds[node]), ACCEPT, 0
        for offer in range(len(moves)):
            if is_another_refusal(moves[offer], known):
                known = moves[offer]
                rows[count], rows[count + 1] = _refusal_rows(opponent, node, round_, known)
                count += 2
            rows[count] = _deal_row(opponent, round_, offer, levels[offer])
            count += moves[offer] == ACCEPT
        rows[count] = rows[count + 1] = rows[count + 2] = rows[0]
        best = values[node]
        for own in range(len(best)):
            best[own] = -np.inf
        for k in range(0, count, 4):
            a, b = values[rows[k]], values[rows[k + 1]]
            c, d = values[rows[k + 2]], values[rows[k + 3]]
            for own in range(len(best)):
                # Adding zero keeps the store from becoming a masked one, which is far slower.
                best[own] = max(best[own], max(max(a[own], b[own]), max(c[own], d[own]))) + 0.0


@inlined
def _bound_first_offers(opponent: Opponent, mixture: Mixture) -> None:
    """Fill `opponent.first_bounds`."""
    round_, firsts, which, chances, shares, weights = mixture
    for other in range(len(which)):
        for strategy in range(len(shares)):
            weight, share = weights[which[other, strategy]], shares[strategy]
            for own in range(chances.shape[1]):
                weight[own] += chances[other, own] * share
    for first in range(len(firsts)):
        node, weight = node_of(firsts[first]), weights[first]
        moves, levels = opponent.moves[node], opponent.other_levels[opponent.kinds[node]]
        bounds = opponent.first_bounds[opponent.first_offers[offer_of(firsts[first])]]
        for offer in range(len(bounds)):
            ending = going_on = _deal_row(opponent, round_, offer, levels[offer])
            if moves[offer] != ACCEPT:
                ending, going_on = _refusal_rows(opponent, node, round_, moves[offer])
            a, b = opponent.informed[ending], opponent.informed[going_on]
            for own in range(len(weight)):
                bounds[offer, own] += weight[own] * max(a[own], b[own])
