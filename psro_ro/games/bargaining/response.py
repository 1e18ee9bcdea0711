"""Exact responses to a mixture of strategies. Pools are independent, so each has a thread."""

from collections.abc import Hashable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from psro_ro.games.bargaining.automaton import MAX_NODES, Automaton, Int32s
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.extraction import Draft, best_move, start_draft
from psro_ro.games.bargaining.nodes import Library, Rooted
from psro_ro.games.bargaining.opponent import Indices, Opponent, Stakes, make_opponent
from psro_ro.games.bargaining.search import (
    ANY_OFFER,
    EFFORT,
    LEADER,
    Belief,
    Workspace,
    make_workspace,
    search,
)
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.games.base import Rules
from psro_ro.goals import Term
from psro_ro.support.arrays import Floats, Ints, digest
from psro_ro.support.compiled import borrowing_kernel, inlined, int64
from psro_ro.support.errors import LimitError
from psro_ro.support.threads import parallel_map

MAX_EFFORT = 2 * 10**8
"""Belief elements visited in one pool for one response: about ten seconds."""

MAX_WORK = 10**9
"""Pairs of types times offers times rounds; the default game has 8 million."""

MAX_LEVELS = 1000
"""Different sums that a player's share can be worth."""

LEAST_REWARD = -1e300
"""Of the scaled ones, which the kernels need finite."""

REMEMBERED = 4, 2
"""Values, and responses, for each player in each pool. A target often changes in few pools."""

MAX_REMEMBERED_MOVES = 2**17
"""Larger responses, as to a random strategy, would hold much memory and are seldom asked again."""

TOO_LARGE = "this bargaining game is too large for exact responses ({}): use oracle=dqn"


class Levels(NamedTuple):
    """One player's undiscounted payoffs, numbered, which keeps the table of rewards small."""

    amounts: Floats
    of_share: Indices
    """`[type, share]`."""
    of_disagreement: Indices
    """`[type]`."""


class Target(NamedTuple):
    """The opponents of all the terms of a goal, in one list."""

    player: int
    """The one who responds."""
    strategies: Rooted
    conduct: Ints
    """Of `strategies`."""
    weights: Floats
    """`[strategy]`, summing to 1 over all terms."""
    terms: Ints
    """`[strategy]`."""
    rewards: Floats
    """`[round, own level, term, other level]`, scaled."""
    centre: float
    unit: float
    """The goal's value is `centre` plus `unit` times the mean of `rewards`."""


Answer: TypeAlias = tuple[float, Automaton | None]


class Seat(NamedTuple):
    """What a response of one player in one pool needs, whatever its target."""

    chances: Floats
    """`[own type, other type]`."""
    own_levels: Indices
    other_levels: Indices
    """Both `[type, share]`, by the responder's share."""
    smaller_first: Ints
    """The offers, by how many units they keep."""
    answers: tuple[dict[Hashable, Answer], dict[Hashable, Answer]]
    """The latest that were only values, and the latest with a response, by their question."""


class Responder:
    """The exact oracle of one game."""

    def __init__(self, deals: Deals) -> None:
        self.deals = deals
        self.libraries = Library(deals, 0), Library(deals, 1)
        """Of each player's responses, and of the strategies that were responded to."""
        self._seats: dict[tuple[int, int], Seat] = {}

    @cached_property
    def _levels(self) -> list[Levels]:
        levels = []
        for types in self.deals.types:
            sums = np.column_stack([types.worth, types.disagreement])
            amounts = np.unique(sums)
            numbers = np.searchsorted(amounts, sums).astype(np.uint32)
            levels.append(Levels(amounts, numbers[:, :-1], numbers[:, -1]))
        return levels

    @cached_property
    def _work(self) -> Floats:
        """`[pool]`."""
        first, second = (np.diff(types.starts).astype(float) for types in self.deals.types)
        return np.asarray(first * second * self.deals.offer_counts * self.deals.horizon)

    def why_too_large(self) -> str | None:
        if self._work.sum() > MAX_WORK:
            size = f"{self._work.sum():.1e}, past {MAX_WORK:.0e}"
            return TOO_LARGE.format(f"type pairs x offers x horizon is {size}")
        if (count := max(len(levels.amounts) for levels in self._levels)) > MAX_LEVELS:
            return TOO_LARGE.format(f"shares have {count:,} different values, past {MAX_LEVELS:,}")
        return None

    def value(self, terms: Sequence[Term[BargainingStrategy]]) -> float:
        target = self._target(terms)
        return target.centre + target.unit * sum(value for value, _ in self._solve(target, None))

    def respond(
        self, terms: Sequence[Term[BargainingStrategy]], rules: Rules
    ) -> BargainingStrategy:
        target = self._target(terms)
        pools = [pool for _, pool in self._solve(target, rules) if pool]
        placement = self.libraries[target.player].add(pools)
        return BargainingStrategy(self.deals, target.player, placement)

    def _target(self, terms: Sequence[Term[BargainingStrategy]]) -> Target:
        """A sum of terms is one response to a mixture whose members bring their own rewards.

        The unit is the best reward's lead over a typical deal, and a large offset is taken away.
        So neither that nor a penalty that a best response avoids affects the tolerances.
        """
        player, (first, second) = terms[0].others.player, (own.amounts for own in self._levels)
        discounts = np.append(self.deals.discounts, 1.0)
        amounts = np.stack(np.meshgrid(first, second, indexing="ij"), axis=-1)
        table = np.array([[reward(d * amounts) for d in discounts] for _, reward in terms])
        deals = table[:, :-1, first >= 0][..., second >= 0]
        centres = np.median(deals.reshape(len(terms), -1), axis=1)[:, None, None, None]
        leads = table - centres
        unit = float(leads.max() or (-leads[leads < 0].max() if leads.any() else 1.0))
        centres *= np.abs(centres) > 10 * unit
        table = np.maximum(table - centres, LEAST_REWARD * min(unit, 1.0)) / unit
        table = table.transpose((1, 3, 0, 2) if player else (1, 2, 0, 3))
        if (table == table[..., :1]).all():
            table = table[..., :1]  # the opponent's types then differ only in how they play
        faced = [others.strategies[1 - player] for others, _ in terms]
        placements = [strategy.placement for own in faced for strategy in own]
        if (together := self.libraries[1 - player].gather(placements)) is None:
            raise _too_many_nodes()
        return Target(
            player,
            together,
            together.conduct(),
            np.concatenate([others.weights.ravel() for others, _ in terms]) / len(terms),
            np.repeat(np.arange(len(terms)), list(map(len, faced))),
            np.ascontiguousarray(table),
            float(centres.sum()),
            unit * len(terms),
        )

    def _solve(self, target: Target, rules: Rules | None) -> list[Answer]:
        """Pool by pool, but for those in which the same was asked a short while ago."""
        manner = rules and (rules.ties, rules.options.get("off_path"))
        asked = digest([target.rewards, target.weights, target.terms]), manner
        seats = [self._seat(pool, target.player) for pool in range(len(self._work))]
        types, questions, answers = self.deals.types[1 - target.player], [], {}
        for pool, seat in enumerate(seats):
            questions.append((asked, target.conduct[:, types.of(pool)].tobytes()))
            if known := seat.answers[rules is not None].pop(questions[pool], None):
                answers[pool] = known
        largest_first = np.argsort(-self._work, kind="stable").tolist()
        left = [pool for pool in largest_first if pool not in answers]
        solve = partial(self._solve_pool, target, rules)
        answers |= zip(left, (parallel_map if len(left) > 1 else map)(solve, left), strict=True)
        for pool, seat in enumerate(seats):
            latest = seat.answers[rules is not None]
            if (
                response := answers[pool][1]
            ) is None or response.moves.size <= MAX_REMEMBERED_MOVES:
                latest[questions[pool]] = answers[pool]
            for oldest in list(latest)[: -REMEMBERED[rules is not None]]:
                latest.pop(oldest, None)
        return [answers[pool] for pool in range(len(seats))]

    def _solve_pool(self, target: Target, rules: Rules | None, pool: int) -> Answer:
        seat = self._seat(pool, target.player)
        opponent, roots = self._opponent(pool, seat, target)
        elements = min(roots.size, len(opponent.moves))
        work = make_workspace(opponent, elements, MAX_EFFORT)
        draft = self._draft(seat, opponent, elements, rules)
        start_draft(draft)
        values = np.empty(len(seat.chances))
        openings = np.empty(0 if rules is None else len(values), dtype=np.int32)
        mixture = roots, seat.chances, target.weights
        _respond(opponent, work, draft, target.player, *mixture, values, openings)
        if work.state[EFFORT] < 0 or draft.size[0] > len(draft.rounds):
            raise LimitError(TOO_LARGE.format("the search against this target outgrew its limit"))
        if rules is None:
            return float(values.sum()), None
        used = slice(draft.size[0])
        return float(values.sum()), Automaton(
            draft.moves[used].copy(), draft.rounds[used].copy(), openings
        )

    def _opponent(self, pool: int, seat: Seat, target: Target) -> tuple[Opponent, Ints]:
        """The strategies as one automaton, and its first node for each `[type, strategy]`."""
        table, (*_, terms, levels) = target.strategies.table, target.rewards.shape
        openings = target.strategies.openings[:, self.deals.types[table.player].of(pool)].T
        other_levels = seat.other_levels if levels > 1 else 0 * seat.other_levels[:1]
        # A kind is a type within a term, whose levels follow those of the term before.
        firsts_of_types = np.arange(len(openings)) * (terms if levels > 1 else 0)
        kinds = (firsts_of_types[:, None] + target.terms).ravel()
        if terms == 1:
            (moves, rounds, firsts), finders = table.under(pool, openings.ravel(), kinds)
        else:
            shifts = levels * np.arange(terms, dtype=np.uint32)[:, None]
            other_levels = (other_levels[:, None] + shifts).reshape(-1, other_levels.shape[1])
            order = kinds.argsort(kind="stable")
            kinds = kinds[order]
            (moves, rounds, firsts), finders = table.under(pool, openings.ravel()[order], kinds)
            firsts = firsts[order.argsort()]
        if len(rounds) > MAX_NODES:
            raise _too_many_nodes()
        rewards = target.rewards.reshape(*target.rewards.shape[:2], -1)
        return make_opponent(
            target.player,
            Automaton(moves, rounds, firsts.reshape(openings.shape)),
            kinds.astype(np.uint32).take(finders),
            Stakes(rewards, seat.own_levels, other_levels),
            seat.chances,
            target.weights,
        )

    def _seat(self, pool: int, player: int) -> Seat:
        if (pool, player) not in self._seats:
            shares, tables = np.arange(self.deals.offer_counts[pool]), []
            for whose, order in (player, shares), (1 - player, shares[::-1]):
                levels, types = self._levels[whose], self.deals.types[whose].of(pool)
                columns = [levels.of_share[types, order], levels.of_disagreement[types]]
                tables.append(np.ascontiguousarray(np.column_stack(columns)))
            by_units = np.argsort(self.deals.shares[pool, shares].sum(axis=1), kind="stable")
            chances = self.deals.pool_probabilities(pool, player)
            self._seats[pool, player] = Seat(chances, tables[0], tables[1], by_units, ({}, {}))
        return self._seats[pool, player]

    def _draft(self, seat: Seat, opponent: Opponent, elements: int, rules: Rules | None) -> Draft:
        offers, horizon = opponent.moves.shape[1], self.deals.horizon
        nodes = horizon + 1
        if rules is not None:  # memory that is never written costs nothing
            nodes = min(MAX_NODES, nodes + len(opponent.own_levels) * elements * (horizon + 1))
        firm = rules is not None and rules.options.get("off_path") == "firm"
        # Between players who care only for each other, it is giving everything that deters.
        mirrored = firm and bool((opponent.rewards == opponent.rewards[:, :1]).all())
        step = 1 if (rules is not None and rules.ties == "smaller") != mirrored else -1
        return Draft(
            np.empty((nodes, offers), dtype=np.int32),
            np.empty(nodes, dtype=np.int32),
            np.zeros(1, dtype=np.int64),
            seat.smaller_first[::step].copy(),
            not firm,
            0 if mirrored else offers - 1,
            horizon,
            np.empty(len(opponent.other_levels), dtype=np.uint32),
            np.zeros(len(opponent.other_levels)),
            np.empty(offers),
        )


def _too_many_nodes() -> LimitError:
    return LimitError(TOO_LARGE.format(f"the target has over {MAX_NODES:,} nodes in a pool"))


@borrowing_kernel
def _respond(
    opponent: Opponent,
    work: Workspace,
    draft: Draft,
    player: int,
    roots: Ints,
    chances: Floats,
    mixture: Floats,
    values: Floats,
    openings: Int32s,
) -> None:
    """Fill `values` for each own type, and `openings` with its response unless that is empty."""
    zero = size = int64(0)
    whole_pool = opponent.moves.shape[1] - 1
    for own in range(len(values)):
        alike = own > 0
        for other in range(len(roots)):
            alike &= chances[own, other] == chances[own - 1, other]
        if not alike:
            work.state[LEADER] = own
            size = _lay_out(work, roots, chances[own], mixture)
        belief = Belief(own, -player, whole_pool, zero, zero, size)
        values[own] = search(opponent, work, belief, -np.inf, whole_pool if player else ANY_OFFER)
        if len(openings):
            openings[own] = best_move(opponent, work, draft, belief, values[own])


@inlined
def _lay_out(work: Workspace, roots: Ints, chances: Floats, mixture: Floats) -> int:
    """Write the first belief into row 0, and give its size."""
    size = 0
    for other in range(len(roots)):
        for strategy in range(len(mixture)):
            node, weight = roots[other, strategy], chances[other] * mixture[strategy]
            position = work.position_of[node]
            if position < size and work.nodes[0, position] == node:
                work.weights[0, position] += weight
            elif weight > 0:
                work.nodes[0, size], work.weights[0, size] = node, weight
                work.position_of[node] = size
                size += 1
    return size
