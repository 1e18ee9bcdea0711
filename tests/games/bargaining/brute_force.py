"""Bargaining by plain recursion over histories, which only ever calls `act`."""

from collections import defaultdict
from itertools import product

import numpy as np


class PlainGame:
    def __init__(self, instances, disagreement, horizon, discount):
        self.horizon, self.discount = horizon, discount
        self.deals = [
            (tuple(pool), ((tuple(first), d0), (tuple(second), d1)))
            for pool, first, second in instances
            for d0, d1 in product(*disagreement)
        ]

    def ending(self, deal, offers, accepted):
        pool, types = deal
        if not accepted:
            return np.array([types[0][1], types[1][1]], dtype=float)
        proposer = (len(offers) - 1) % 2
        shares = {proposer: offers[-1], 1 - proposer: np.subtract(pool, offers[-1])}
        worth = [np.dot(types[p][0], shares[p]) for p in range(2)]
        return self.discount ** (len(offers) - 1) * np.array(worth, dtype=float)

    def outcomes(self, profile):
        results = []
        for deal in self.deals:
            offers = []
            while True:
                mover = len(offers) % 2
                move = profile[mover].act(deal[0], *deal[1][mover], offers)
                if move in ("accept", "reject"):
                    break
                offers.append(move)
            results.append(self.ending(deal, offers, move == "accept"))
        return np.array(results)

    def best_value(self, player, opponents, weights, reward):
        beliefs = defaultdict(list)
        for deal, (opponent, weight) in product(self.deals, zip(opponents, weights, strict=True)):
            beliefs[deal[0], deal[1][player]].append((deal, opponent, weight / len(self.deals)))
        return sum(self._value(player, belief, [], reward) for belief in beliefs.values())

    def _value(self, player, belief, offers, reward):
        def end(part, accepted):
            return sum(w * reward(self.ending(deal, offers, accepted)) for deal, _, w in part)

        def after(move, part):
            if move in ("accept", "reject"):
                return end(part, move == "accept")
            return self._value(player, part, [*offers, move], reward)

        pool = belief[0][0][0]
        if len(offers) % 2 == player:
            moves = ["reject"] if len(offers) == self.horizon else np.ndindex(*np.add(pool, 1))
            return max(after(move, belief) for move in [*moves, *["accept"] * bool(offers)])
        parts = defaultdict(list)
        for element in belief:
            deal, opponent, _ = element
            parts[opponent.act(pool, *deal[1][1 - player], offers)].append(element)
        return sum(after(move, part) for move, part in parts.items())

    def regret(self, populations, joint):
        cells = np.array(
            [[self.outcomes((a, b)).mean(0) for b in populations[1]] for a in populations[0]]
        )
        current = np.tensordot(joint, cells, 2)
        return sum(
            max(
                0,
                self.best_value(p, populations[1 - p], joint.sum(p), lambda u, p=p: u[p])
                - current[p],
            )
            for p in range(2)
        )
