"""How bargaining ends under weighted profiles, summed exactly over all deals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psro_ro.games.bargaining.automaton import ACCEPT, OFFER_BITS, OFFER_MASK
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.goals import Block
from psro_ro.support.arrays import Floats, Ints

BATCH_PLAYS = 2**18
"""Pairs of a profile and a deal that are played together."""

NO_DEAL = NO_OFFER = -1


class Losses(NamedTuple):
    """They sum to first-best welfare less welfare."""

    no_deal: float
    wrong_split: float
    delay: float
    wrong_deal: float
    """By agreeing where the disagreement values beat every split."""


class Tally:
    """Sums over plays, each weighted by its probability.

    `profiles` `[k, player]` are indices into `strategies`, and `weights` `[k]` sum to 1.
    """

    def __init__(
        self, deals: Deals, strategies: Block[BargainingStrategy], profiles: Ints, weights: Floats
    ) -> None:
        self.deals = deals
        self.agreed = np.zeros(deals.horizon)
        """`[round]`: the probability of a deal on that offer."""
        self.worth, self.units, self.from_deals, self.from_no_deal = np.zeros((4, 2))
        """`[player]`: the undiscounted value, and the share of the pool's units, got in deals; and
        the two parts of the payoff."""
        self.first_offers = [np.zeros(own.worth.shape) for own in deals.types]
        """For each player, `[type, offer]`: the probability that it is their first."""
        self.accepted = [np.zeros(len(own.pool)) for own in deals.types]
        """For each player, `[type]`: that of a deal on their first offer."""
        self._losses = np.zeros(len(Losses._fields))
        profiles, merged = np.unique(profiles, axis=0, return_inverse=True)
        weights = np.bincount(merged.ravel(), weights).astype(float)
        for pool in range(len(deals.pools)):
            sides = [_Side(own, profiles[:, p], pool) for p, own in enumerate(strategies)]
            dealt = np.arange(deals.starts[pool], deals.starts[pool + 1])
            for start in range(0, len(weights) * len(dealt), BATCH_PLAYS):
                stop = min(start + BATCH_PLAYS, len(weights) * len(dealt))
                rows, deal = np.divmod(np.arange(start, stop), len(dealt))
                chances = weights[rows] * deals.probabilities[dealt[deal]]
                self._add(pool, sides, rows, deals.pairs[dealt[deal]].T, chances)

    @property
    def losses(self) -> Losses:
        return Losses(*self._losses.tolist())

    def _add(
        self, pool: int, sides: Sequence["_Side"], rows: Ints, types: Ints, chances: Floats
    ) -> None:
        deals = self.deals
        rounds, shares, firsts = _endings(deals, pool, sides, rows, types)
        is_deal, discounts = rounds != NO_DEAL, deals.discounts[rounds]
        agreed, apart = chances * is_deal, chances * ~is_deal
        self.agreed += np.bincount(rounds[is_deal], chances[is_deal], deals.horizon)
        units = deals.shares[pool].sum(axis=1) / max(deals.pools[pool].sum(), 1)
        split, outside = np.zeros((2, len(rows)))
        for player, (own, kind) in enumerate(zip(deals.types, types, strict=True)):
            worth, fallback = own.worth[kind, shares[player]], own.disagreement[kind]
            split, outside = split + worth, outside + fallback
            self.worth[player] += (agreed * worth).sum()
            self.units[player] += (agreed * units[shares[player]]).sum()
            self.from_deals[player] += (agreed * worth * discounts).sum()
            self.from_no_deal[player] += (apart * fallback).sum()
            offered = firsts[player] != NO_OFFER
            places = kind[offered], firsts[player][offered]
            np.add.at(self.first_offers[player], places, chances[offered])
            self.accepted[player] += np.bincount(kind, chances * (rounds == player), len(own.pool))
        values = (own.values[kind] for own, kind in zip(deals.types, types, strict=True))
        best_split = np.maximum(*values) @ deals.pools[pool]
        best = np.maximum(best_split, outside)
        self._losses += [
            (apart * (best - outside)).sum(),
            (agreed * (best_split - split)).sum(),
            (agreed * split * (1 - discounts)).sum(),
            (agreed * (best - best_split)).sum(),
        ]


class _Side:
    """One player's automata of a pool, end to end."""

    def __init__(self, strategies: Sequence[BargainingStrategy], chosen: Ints, pool: int) -> None:
        used, self.members = np.unique(chosen, return_inverse=True)
        automata = [strategies[k].automaton(pool) for k in used.tolist()]
        self.moves = np.concatenate([own.moves for own in automata])
        self.openings = np.stack([own.openings for own in automata])
        self.bases = np.cumsum([0, *(len(own.moves) for own in automata)])


def _endings(
    deals: Deals, pool: int, sides: Sequence[_Side], rows: Ints, types: Ints
) -> tuple[Ints, Ints, Ints]:
    """Each play's round of agreement; and `[player, play]`, the share got and the first offer."""
    members = [side.members[rows] for side in sides]
    moves = [
        side.openings[members[p], types[p] - deals.types[p].starts[pool]]
        for p, side in enumerate(sides)
    ]
    rounds, playing = np.full(len(rows), NO_DEAL), np.arange(len(rows))
    shares, firsts = np.zeros((2, len(rows)), dtype=np.int64), np.full((2, len(rows)), NO_OFFER)
    for turn in range(deals.horizon):
        proposer, listener = turn % 2, 1 - turn % 2
        offers, side = moves[proposer][playing] & OFFER_MASK, sides[listener]
        if turn < 2:
            firsts[turn, playing] = offers
        nodes = side.bases[members[listener][playing]] + (moves[listener][playing] >> OFFER_BITS)
        moves[listener][playing] = replies = side.moves[nodes, offers]
        ended, kept = playing[replies == ACCEPT], offers[replies == ACCEPT]
        rounds[ended], shares[proposer, ended] = turn, kept
        shares[listener, ended] = deals.offer_counts[pool] - 1 - kept
        if not len(playing := playing[replies >= 0]):
            break
    return rounds, shares, firsts
