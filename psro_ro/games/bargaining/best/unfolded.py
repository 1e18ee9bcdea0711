"""A small bargaining game as a game tree, whose methods can prove an optimum."""

from dataclasses import replace
from itertools import product

import numpy as np

from psro_ro.games.bargaining.automaton import ACCEPT, REJECT, Automaton, pack_all
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.games.search import Candidate, Findings, Question
from psro_ro.games.tree.best.search import TreeSearch
from psro_ro.games.tree.layout import CHANCE, TERMINAL
from psro_ro.games.tree.listing import Listing, laid_out
from psro_ro.games.tree.strategy import TreeStrategy
from psro_ro.support.arrays import Ints

NEGLIGIBLE = 1e-13
"""What is left of a probability after it has been shared out."""

History = tuple[int, ...]


class Unfolded:
    """`Game.search_best` by way of the tree."""

    def __init__(self, deals: Deals) -> None:
        self.deals = deals
        self.states: list[dict[tuple[int, History], int]] = [{}, {}]
        """For each player, the number of each type and history."""
        self._nodes: list[tuple[int, int, int]] = []
        self._outcomes: dict[tuple[float, float], int] = {}
        count = len(deals.pairs)
        if count > 1:
            self._nodes.append((CHANCE, 0, count))
        for first, second in deals.pairs.tolist():
            self._list((first, second), ())
        mover, index, children = np.array(self._nodes, dtype=np.int32).T.copy()
        actions = np.concatenate([[-1], *map(np.arange, children)], dtype=np.int32)
        chances = np.ones(len(actions))
        chances[1 : 1 + count] = deals.probabilities
        self.tree = laid_out(
            Listing(mover, index, children, actions, chances),
            np.array(list(self._outcomes)),
            [list(map(str, own)) for own in self.states],
        )
        self._search = TreeSearch(self.tree)

    def __call__(self, question: Question[BargainingStrategy]) -> Findings[BargainingStrategy]:
        found = self._search(replace(question, best=None, restricted=None, prices=()))  # type: ignore[arg-type]
        candidates = [self._folded(candidate) for candidate in found.candidates]
        return replace(found, candidates=candidates, profiles=(), deviations=())  # type: ignore[arg-type, return-value]

    def _moves(self, player: int, own: int, history: History) -> list[int]:
        offers = self.deals.offer_counts[self.deals.types[player].pool[own]]
        going_on = range(offers) if len(history) < self.deals.horizon else [REJECT]
        return [*going_on, *[ACCEPT] * bool(history)]

    def _list(self, pair: tuple[int, int], history: History) -> None:
        """The node after these offers, and all under it."""
        player = len(history) % 2
        states, moves = self.states[player], self._moves(player, pair[player], history)
        state = states.setdefault((pair[player], history), len(states))
        self._nodes.append((player, state, len(moves)))
        for move in moves:
            if move >= 0:
                self._list(pair, (*history, move))
                continue
            first, second = (self._paid(p, pair[p], history, move) for p in range(2))
            outcome = self._outcomes.setdefault((first, second), len(self._outcomes))
            self._nodes.append((TERMINAL, outcome, 0))

    def _paid(self, player: int, own: int, history: History, answer: int) -> float:
        types, round_ = self.deals.types[player], len(history) - 1
        if answer == REJECT:
            return float(types.disagreement[own])
        rest = self.deals.offer_counts[types.pool[own]] - 1 - history[-1]
        share = history[-1] if round_ % 2 == player else rest
        return float(self.deals.discounts[round_] * types.worth[own, share])

    def _folded(self, candidate: Candidate[TreeStrategy]) -> Candidate[BargainingStrategy]:
        mixtures = [
            [self._mixture(player, strategy) for strategy in own]
            for player, own in enumerate(candidate.strategies)
        ]
        profiles, weights = [], []
        for (i, j), weight in zip(candidate.profiles, candidate.weights, strict=True):
            for (first, p), (second, q) in product(mixtures[0][i], mixtures[1][j]):
                profiles.append([first, second])
                weights.append(weight * p * q)
        return Candidate.listed(profiles, np.array(weights) / sum(weights))

    def _mixture(
        self, player: int, strategy: TreeStrategy
    ) -> list[tuple[BargainingStrategy, float]]:
        """Pure strategies that together play like it (Kuhn's theorem): one draw is read everywhere.

        Each sequence has a stretch of the draw's range, within its parent's.
        """
        states = self.tree.states[player]
        plan = np.zeros(len(states.actions))
        plan[strategy.played] = strategy.plan
        ends = plan.copy()
        for parent, start, stop in zip(
            states.parents, states.starts, states.starts[1:], strict=False
        ):
            ends[start:stop] = ends[parent] - plan[parent] + plan[start:stop].cumsum()
        cuts = np.unique(np.append(ends, 0.0))
        return [
            (self._pure(player, np.add.reduceat(ends < draw, states.starts[:-1])), width)
            for draw, width in zip((cuts[:-1] + cuts[1:]) / 2, np.diff(cuts), strict=True)
            if width > NEGLIGIBLE
        ]

    def _pure(self, player: int, choices: Ints) -> BargainingStrategy:
        """From the place of its move at each state that it can reach."""
        pools = range(len(self.deals.pools))
        automata = [self._automaton(player, pool, choices) for pool in pools]
        return BargainingStrategy.of(self.deals, player, automata)

    def _automaton(self, player: int, pool: int, choices: Ints) -> Automaton:
        offers, rows, rounds = self.deals.offer_counts[pool], list[list[int]](), list[int]()

        def move(own: int, history: History) -> int:
            if len(history) > self.deals.horizon:
                return REJECT
            chosen = self._moves(player, own, history)[choices[self.states[player][own, history]]]
            return chosen if chosen < 0 else listening(own, chosen, (*history, chosen))

        def listening(own: int, offer: int, history: History) -> int:
            row = [move(own, (*history, heard)) for heard in range(offers)]
            rows.append(row)
            rounds.append(len(history))
            return int(pack_all(offer, len(rows) - 1))

        types = range(*self.deals.types[player].starts[pool : pool + 2])
        openings = [listening(own, offers - 1, ()) if player else move(own, ()) for own in types]
        return Automaton(*(np.array(a, np.int32) for a in (rows, rounds, openings)))
