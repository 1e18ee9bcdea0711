"""A game that is too large to compile, with exact payoffs and responses for pure strategies."""

from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np
import pydantic

from psro_ro.games.base import Cells, Init, Measure, NotExact, Rules
from psro_ro.games.tree.listing import NotCompilable
from psro_ro.games.tree.origin import Origin
from psro_ro.games.tree.players import ListedStrategy, Strategy
from psro_ro.games.tree.searched.field import MAX_STRANGERS, Field
from psro_ro.games.tree.searched.losses import Losses
from psro_ro.games.tree.searched.searcher import Searcher
from psro_ro.games.tree.searched.survey import Survey, survey
from psro_ro.games.tree.spiel import SpielGame
from psro_ro.games.tree.uncompiled import UncompiledGame
from psro_ro.goals import Block, Others
from psro_ro.support.arrays import Arrays, Floats, Ints, Reward
from psro_ro.support.errors import InputError

Budget: TypeAlias = Annotated[int, pydantic.Field(ge=1, le=10**12, strict=True)]
"""The steps of one search. A step is one node, met by one group of profiles."""

DEFAULT_BUDGET = 10_000_000

MAX_CELL_NODES = 1_000_000
"""With the default budget or less, a game whose cells are thought larger is refused at once."""

PRUNING = 4
"""Cuts are hoped to make the tree of the strangers at least so many times smaller."""


class SearchedGame(UncompiledGame):
    """An OpenSpiel `game` that is too large to compile, and is searched in place.

    A search visits only what the others' pure strategies reach, in at most `budget` steps.
    `openspiel_game(name).exact_form()` makes one, and so does a run with the exact oracle.

    Examples:
        >>> import pyspiel
        >>> games.SearchedGame(pyspiel.load_game("tic_tac_toe"), budget=100_000)
        <SearchedGame: 2 players, tic_tac_toe(), exact payoffs>
    """

    kind = "searched_openspiel"
    tie_rules = ("careful", "first")

    def __init__(self, game: Origin | SpielGame, budget: int = DEFAULT_BUDGET) -> None:
        super().__init__(game)
        self.budget = budget

    @cached_property
    def searcher(self) -> Searcher:
        """What finds its responses."""
        return Searcher(self.openspiel)

    @cached_property
    def survey(self) -> Survey:
        """Estimates of the tree's size."""
        return survey(self.openspiel, self.view)

    @cached_property
    def obstacle(self) -> str | None:
        """Why this game cannot be searched either, if it cannot."""
        try:
            nodes = self.survey.cell_nodes
        except NotCompilable as cause:
            return str(cause)
        if nodes > MAX_CELL_NODES * max(1, self.budget / DEFAULT_BUDGET):
            return f"chance gives one cell about {nodes:.1e} nodes, too many for game.search_budget"
        return None

    def why_not_exact(self) -> str | None:
        return self.obstacle and f"oracle: this game has no exact responses: {self.obstacle}"

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[Strategy]]:
        if init == "default":
            return [[ListedStrategy()] for _ in range(self.players)]
        if init == "random":
            return [[ListedStrategy.drawn(rng)] for _ in range(self.players)]
        raise InputError("init: this game takes default (the first legal action) or random")

    def payoffs(
        self, block: Block[Strategy], seed: int = 0, measure: Measure | None = None
    ) -> Cells:
        sizes = [len(own) for own in block]
        profiles = np.indices(sizes, dtype=np.int32).reshape(len(sizes), -1).T
        (cells,) = self.listed_payoffs(block, profiles, seed, measure)
        return Cells(cells.reshape(len(cells), *sizes))

    def listed_payoffs(
        self,
        strategies: Block[Strategy],
        profiles: Ints,
        seed: int = 0,
        measure: Measure | None = None,
    ) -> Floats:
        for own, used in zip(strategies, profiles.T, strict=True):
            self._check([own[k] for k in np.unique(used).tolist()])
        measure = measure or (lambda payoffs: payoffs)
        columns = measure(self.survey.outcomes[:1]).shape[-1]
        # A small budget is for short responses, and a cell has nothing to fall back on.
        budget = max(self.budget, DEFAULT_BUDGET)
        return self.searcher.cells(strategies, profiles, measure, columns, budget).T[None]

    def best_response(self, others: Others[Strategy], reward: Reward, rules: Rules) -> Strategy:
        """Past the budget it is the best that a narrower search finds, and says so."""
        player, respond = others.player, self.searcher.response
        field, losses = self._task(others, reward)
        strangers = int(min(MAX_STRANGERS, PRUNING * self.budget / self.survey.response_nodes))
        if rules.ties != "first" and strangers:
            wider = field.widened(player, rules.populations, strangers)
            if (moves := respond(player, wider, losses, self.budget, tier=1)) is not None:
                return ListedStrategy(moves)
        if (moves := respond(player, field, losses, self.budget)) is not None:
            return ListedStrategy(moves)
        # This one follows its first move at every state to the end, whatever that takes.
        cap = 2 * max(self.budget, DEFAULT_BUDGET)
        moves = respond(player, field, losses, cap, effort=self.budget)
        if moves is None:
            raise self._past_budget()
        return ListedStrategy(moves, is_cut_short=True)

    def best_value(self, others: Others[Strategy], reward: Reward) -> float:
        moves = self.searcher.response(others.player, *self._task(others, reward), self.budget)
        if moves is None:
            raise self._past_budget()
        return self.mean_reward(others, ListedStrategy(moves), reward)

    def shortfall(self, strategy: Strategy) -> str | None:
        is_short = isinstance(strategy, ListedStrategy) and strategy.is_cut_short
        return "not exact, as its search passed game.search_budget" if is_short else None

    def is_strategy(self, player: int, candidate: object) -> bool:
        return isinstance(candidate, Strategy) and candidate.is_pure

    def definition(self) -> Arrays:
        return self.origin.to_arrays() | {"budget": np.asarray(self.budget)}

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "SearchedGame":
        return cls(Origin.from_arrays(arrays), int(arrays["budget"]))

    def _task(self, others: Others[Strategy], reward: Reward) -> tuple[Field, Losses]:
        self._check([strategy for own in others.strategies for strategy in own])
        return Field.of(others), Losses.of(reward, self.openspiel, self.survey.outcomes)

    def _check(self, strategies: list[Strategy]) -> None:
        if reason := self.why_not_exact():
            raise NotExact(reason)
        if not all(strategy.is_pure for strategy in strategies):
            raise NotExact("the uniform policy is in use, and a search needs pure strategies")
        if self.survey.leaks and any(strategy.network for strategy in strategies):
            raise NotExact("this game's tensors show a network more than its information states")

    def _past_budget(self) -> NotExact:
        return NotExact(
            f"game.search_budget: a search needs over {self.budget:,} steps, or more memory than "
            "it may use"
        )
