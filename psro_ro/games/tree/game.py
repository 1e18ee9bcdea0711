"""A compiled tree as a game, with exact payoffs and exact responses."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psro_ro.games.base import Cells, Game, Init, Measure, Rules
from psro_ro.games.search import Findings, Question
from psro_ro.games.tree.cache import cached_tree
from psro_ro.games.tree.cells import expectations, in_sequence_order
from psro_ro.games.tree.convention import Convention
from psro_ro.games.tree.layout import Tree
from psro_ro.games.tree.naming import with_naming
from psro_ro.games.tree.origin import Origin
from psro_ro.games.tree.planner import planned_value
from psro_ro.games.tree.response import Moves, Responder
from psro_ro.games.tree.simulator import TreeSimulator
from psro_ro.games.tree.spiel import SpielGame, SpielPolicy, one_line_errors
from psro_ro.games.tree.strategy import TreeStrategy, independent_mixtures, tabular_policy
from psro_ro.games.tree.walk import compile_tree
from psro_ro.goals import Block, Goal, Others
from psro_ro.support.arrays import Arrays, Reward, digest
from psro_ro.support.display import brief, listed
from psro_ro.support.errors import InputError
from psro_ro.support.precision import is_constant_sum

if TYPE_CHECKING:
    from psro_ro.games.sequence_form import SequenceForm

MAX_NAMED_MOVES = 8
"""A pure strategy with more moves than this is shown by its number."""


class TreeGame(Game[TreeStrategy]):
    """A turn-based `game` of OpenSpiel, compiled here unless its `tree` is given.

    `openspiel_game` and `file_game` make one. Where a method takes `strategies` and a `joint`,
    they are the populations and a solution over them, in which players mix independently.

    Examples:
        >>> games.openspiel_game("kuhn_poker")
        <TreeGame: 2 players, kuhn_poker(), 6 + 6 information states, exact payoffs>
    """

    kind = "tree"
    tie_rules = ("random", "first", "random_cooperative", "random_careful")

    def __init__(self, game: Origin | SpielGame, tree: Tree | None = None) -> None:
        self.origin = Origin.of(game)
        self.tree = with_naming(tree or compile_tree(self.openspiel), self.origin)
        self.players = len(self.tree.states)
        self.lowest_payoffs = self.tree.outcomes.min(axis=0)
        self._terminals = in_sequence_order(self.tree.terminals)
        self._responders = [Responder(self.tree, player) for player in range(self.players)]
        self.constant_sum = is_constant_sum(self.tree.outcomes.T)
        if self.constant_sum and self.players == 2:
            self.tie_rules = ("random_careful", "random", "first", "random_cooperative")

    def _facts(self) -> list[str]:
        states = listed([f"{len(own):,}" for own in self.tree.states], " + ")
        return [brief(self.origin, 120), f"{states} information states"]

    @property
    def openspiel(self) -> SpielGame:
        """The `pyspiel.Game` that policies are for. Simultaneous moves are made in turn."""
        return self.origin.openspiel

    @property
    def player_names(self) -> list[str]:
        file = self.origin.file
        return file.player_names if file and self.origin.is_file else super().player_names

    @cached_property
    def first_best(self) -> float:  # type: ignore[override]
        return planned_value(self.tree.nodes, self.tree.outcomes.sum(axis=1))

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[TreeStrategy]]:
        if init == "default":
            return [[TreeStrategy.uniform(own)] for own in self.tree.states]
        if init == "random":
            return [[TreeStrategy.drawn(own, rng)] for own in self.tree.states]
        raise InputError("init: a game tree takes default (the uniform policy) or random")

    def payoffs(
        self, block: Block[TreeStrategy], seed: int = 0, measure: Measure | None = None
    ) -> Cells:
        outcomes = self.tree.outcomes
        values = outcomes if measure is None else measure(outcomes)
        return Cells(expectations(self._terminals, block, values))

    def best_response(
        self, others: Others[TreeStrategy], reward: Reward, rules: Rules
    ) -> TreeStrategy:
        moves = self._responders[others.player].best_moves(others, reward(self.tree.outcomes))
        return self._strategy_among(others.player, moves, rules)

    def best_response_to_terms(self, goal: Goal[TreeStrategy], rules: Rules) -> TreeStrategy:
        terms = [(others, reward(self.tree.outcomes)) for others, reward in goal.terms]
        moves = self._responders[goal.player].best_moves_for_sum(terms)
        return self._strategy_among(goal.player, moves, rules)

    def _strategy_among(self, player: int, moves: Moves, rules: Rules) -> TreeStrategy:
        if rules.ties == "random_cooperative":
            moves = self._convention.narrow(player, moves)
        if rules.ties == "random_careful":
            others = Others.of(player, self._uniform, np.ones((1,) * self.players))
            moves = self._responders[player].best_moves(
                others, self.tree.outcomes[:, player], moves
            )
        rng = None if rules.ties == "first" else rules.rng
        return self._responders[player].strategy(moves, rng)

    def best_value(self, others: Others[TreeStrategy], reward: Reward) -> float:
        return float(self._responders[others.player].values(others, reward(self.tree.outcomes))[0])

    @cached_property
    def sequence_form(self) -> "SequenceForm[TreeStrategy]":  # type: ignore[override]
        from psro_ro.games.tree.matrix import sequence_form

        return sequence_form(self.tree)

    @cached_property
    def _uniform(self) -> list[list[TreeStrategy]]:
        return [[TreeStrategy.uniform(own)] for own in self.tree.states]

    @cached_property
    def _convention(self) -> Convention:
        return Convention(self.tree, self._responders)

    def search_best(self, question: Question[TreeStrategy]) -> Findings[TreeStrategy]:
        return self._search(question)

    @cached_property
    def _search(self) -> Callable[[Question[TreeStrategy]], Findings[TreeStrategy]]:
        from psro_ro.games.tree.best.search import TreeSearch

        return TreeSearch(self.tree)

    def strategy(self, player: int, moves: Mapping[str, str | Mapping[str, float]]) -> TreeStrategy:
        """The strategy of `player` that makes `moves`, and is uniform everywhere else.

        Moves are given as `TreeStrategy.by_label` gives them, or as one action for a state.

        Examples:
            >>> game = games.openspiel_game("kuhn_poker")
            >>> game.strategy(0, {"2": "1", "0": {"0": 0.8, "1": 0.2}}).by_name()["0"]
            {'Pass': 0.8, 'Bet': 0.2}
        """
        return TreeStrategy.from_labels(self.tree.states[player], moves)

    def label(self, player: int, strategy: TreeStrategy) -> str | None:
        states = strategy.states
        if states.labels is None:
            return None
        if (strategy.plan == 1).all() and len(strategy.played) <= 1 + MAX_NAMED_MOVES:
            return "; ".join(str(strategy).split("\n"))
        uniform = np.array_equal(strategy.probabilities, TreeStrategy.uniform(states).probabilities)
        return "uniform" if uniform else None

    def mixed(self, strategies: Block[TreeStrategy], joint: ArrayLike) -> list[TreeStrategy]:
        """For each player, the one strategy that plays like their part of a solution.

        Examples:
            >>> result = Run(game := games.openspiel_game("kuhn_poker")).finish()
            >>> first, second = game.mixed(result.empirical.strategies, result.figures.joint)
            >>> second.by_name()["2b"]
            {'Pass': 0.0, 'Bet': 1.0}
        """
        mixtures = independent_mixtures(strategies, joint, self.players)
        return list(map(TreeStrategy.mixed, strategies, mixtures))

    def policy(self, strategies: Block[TreeStrategy], joint: ArrayLike) -> SpielPolicy:
        """One `pyspiel.TabularPolicy` for players who mix their `strategies` independently."""
        return tabular_policy(self.mixed(strategies, joint))

    def tensors(self, player: int) -> NDArray[np.float32] | None:
        """`[state, feature]`: the information state tensors of `player`, if the game has them."""
        # The tensor of a file's game is only the number of the state.
        if self.origin.file or not self.openspiel.get_type().provides_information_state_tensor:
            return None
        histories = self.tree.histories(self.tree.states[player].nodes)
        with one_line_errors(str(self.openspiel)):
            size = self.openspiel.information_state_tensor_size()
            tensors = np.empty((len(histories), size), dtype=np.float32)
            for tensor, history in zip(tensors, histories, strict=True):
                state = self.openspiel.new_initial_state()
                for action in history:
                    state.apply_action(action)
                tensor[:] = state.information_state_tensor(player)
        return tensors

    def simulator(self) -> TreeSimulator:
        return self._simulator

    @cached_property
    def _simulator(self) -> TreeSimulator:
        return TreeSimulator(self.tree, self.tensors)

    def key(self, player: int, strategy: TreeStrategy) -> Hashable:
        # What a strategy would do at states that its own moves avoid makes no difference.
        return strategy.played.tobytes(), strategy.plan.tobytes()

    def is_strategy(self, player: int, candidate: object) -> bool:
        return isinstance(candidate, TreeStrategy) and candidate.states is self.tree.states[player]

    def encode(self, player: int, strategy: TreeStrategy) -> Arrays:
        chosen = strategy.probabilities.astype(bool)
        pure = np.array_equal(chosen, strategy.probabilities)
        return {**strategy.attached, "probabilities": chosen if pure else strategy.probabilities}

    def decode(self, player: int, arrays: Arrays) -> TreeStrategy:
        attached, states = dict(arrays), self.tree.states[player]
        probabilities = attached.pop("probabilities", np.empty(0)).astype(float)
        if not (
            probabilities.shape == states.actions.shape
            and probabilities.min() >= 0
            and np.allclose(np.add.reduceat(probabilities, [0, *states.starts[:-1]]), 1)
        ):
            raise InputError(f"a stored strategy does not fit player {player} of {self.origin}")
        return TreeStrategy(states, probabilities, attached)

    def definition(self) -> Arrays:
        return self.origin.to_arrays() | {"digest": np.asarray(self.tree.digest())}

    @cached_property
    def fingerprint(self) -> str:
        # The tree's digest covers the parameters and any file.
        return digest(np.asarray(text) for text in (str(self.origin), self.tree.digest()))

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "TreeGame":
        origin = Origin.from_arrays(arrays)
        game = cls(origin, cached_tree(origin))
        if game.tree.digest() != str(arrays["digest"]):
            raise InputError(
                f"{arrays['game']} is no longer the game of this run: OpenSpiel, or a file that "
                "the game reads, has changed"
            )
        return game
