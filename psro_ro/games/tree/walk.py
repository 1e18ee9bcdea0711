"""The one walk through an OpenSpiel game that turns it into arrays."""

import logging
from array import array

import numpy as np
import pyspiel

from psro_ro.formats.efg import MAX_NODES
from psro_ro.games.tree.layout import CHANCE, TERMINAL, Tree
from psro_ro.games.tree.listing import Listing, NotCompilable, laid_out
from psro_ro.games.tree.spiel import (
    SpielGame,
    SpielState,
    check_chances,
    check_returns,
    one_line_errors,
)
from psro_ro.support.errors import InputError

MAX_TEXT = 400_000_000
"""Characters in all of one player's information state strings."""

_STATES_PER_LEVEL = 400
"""Sampled when estimating a tree's size."""
_ESTIMATE_MARGIN = 1.25
"""Room for that estimate's error. The walk itself enforces the limit."""
_ANNOUNCED_NODES = 200_000
_FIRST_RECALL_CHECK = 8000
"""After so many nodes, and again each time that they have grown eightfold."""

logger = logging.getLogger(__name__)


class TooLarge(NotCompilable):
    """The reason is the game's size."""


def compile_tree(game: SpielGame) -> Tree:
    """The arrays of a turn-based game. Raises `NotCompilable` with the reason if it has none."""
    kind = game.get_type()
    if kind.dynamics != pyspiel.GameType.Dynamics.SEQUENTIAL:
        raise NotCompilable("the game is not turn-based: see pyspiel.convert_to_turn_based")
    if kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC:
        raise NotCompilable("the game samples its chance moves instead of listing them")
    if not kind.provides_information_state_string:
        raise NotCompilable("the game has no information states")
    with one_line_errors(str(game)):
        size = estimated_nodes(game, enough=_ESTIMATE_MARGIN * MAX_NODES)
    if size > _ESTIMATE_MARGIN * MAX_NODES:
        raise _too_many_nodes()
    if size > _ANNOUNCED_NODES:
        logger.warning("Compiling the tree of %s, about %.1f million nodes.", game, size / 1e6)
    with one_line_errors(str(game)):
        return _Walk(game).tree()


def estimated_nodes(game: SpielGame, enough: float) -> float:
    """An unbiased estimate, from a sample of each level. It stops once it is past `enough`."""
    rng = np.random.default_rng(0)
    level, width, total = [game.new_initial_state()], 1.0, 1.0
    while level and total <= enough:
        actions = [state.legal_actions() for state in level]
        ends = np.cumsum([len(legal) for legal in actions])
        width *= ends[-1] / len(level)
        total += width
        drawn = rng.choice(ends[-1], min(ends[-1], _STATES_PER_LEVEL), replace=False)
        parents = np.searchsorted(ends, drawn, side="right")
        from_last = drawn - ends[parents]
        level = [level[i].child(actions[i][k]) for i, k in zip(parents, from_last, strict=True)]
    return total


def _too_many_nodes() -> TooLarge:
    return TooLarge(f"the game has more than the {MAX_NODES:,} nodes that can be compiled")


class _Walk:
    """Lists the nodes depth first."""

    def __init__(self, game: SpielGame) -> None:
        self.game, players = game, game.num_players()
        self.states: list[dict[str, tuple[int, int, int]]] = [{} for _ in range(players)]
        """For each player and state: its index, and where `action` has its legal actions."""
        self.characters = [0] * players
        self.outcomes: dict[tuple[float, ...], int] = {}
        self.listed, self.action, self.probability = array("i"), array("i", [-1]), array("d", [1])
        self.stack: list[SpielState] = [game.new_initial_state()]

    def tree(self) -> Tree:
        next_check = _FIRST_RECALL_CHECK
        while self.stack:
            self._visit(self.stack.pop())
            if len(self.action) > next_check:
                self._laid_out()  # which finds imperfect recall early
                next_check *= 8
        tree = self._laid_out()
        if not np.isfinite(tree.outcomes).all():
            raise InputError(f"{self.game}: has payoffs that are not finite")
        return tree

    def _laid_out(self) -> Tree:
        mover, index, children = np.array(self.listed).reshape(-1, 3).T.copy()
        listing = Listing(mover, index, children, np.array(self.action), np.array(self.probability))
        return laid_out(listing, np.array(list(self.outcomes)), list(map(list, self.states)))

    def _visit(self, state: SpielState) -> None:
        # Not every game's `current_player` reports the end.
        if state.is_terminal():
            if (outcome := self.outcomes.get(payoffs := tuple(state.returns()))) is None:
                check_returns(state, payoffs)
                outcome = self.outcomes[payoffs] = len(self.outcomes)
            self.listed.extend((TERMINAL, outcome, 0))
            return
        mover = int(state.current_player())
        if mover == CHANCE:
            outcomes = state.chance_outcomes()
            legal, probabilities = [action for action, _ in outcomes], [p for _, p in outcomes]
            check_chances(state, probabilities)
            index = 0
        else:
            legal = state.legal_actions()
            index = self._state_index(mover, state.information_state_string(mover), legal)
            probabilities = [1.0] * len(legal)
        if not legal:
            raise InputError(f"{self.game}: has no legal action after the moves {state.history()}")
        if len(self.action) + len(legal) > MAX_NODES:
            raise _too_many_nodes()
        self.listed.extend((mover, index, len(legal)))
        self.action.extend(legal)
        self.probability.extend(probabilities)
        self.stack.extend(map(state.child, legal[:0:-1]))
        state.apply_action(legal[0])  # the first child takes over the state, which saves a copy
        self.stack.append(state)

    def _state_index(self, player: int, name: str, legal: list[int]) -> int:
        """The index of an information state, checked against its earlier nodes."""
        own = self.states[player]
        if name not in own:
            own[name] = len(own), len(self.action), len(self.action) + len(legal)
            self.characters[player] += len(name)
            if self.characters[player] > MAX_TEXT:
                raise TooLarge(f"the game has over {MAX_TEXT:,} characters of information states")
            return len(own) - 1
        index, start, stop = own[name]
        if self.action[start:stop].tolist() != legal:
            # Imperfect recall, here or earlier, is the likelier cause.
            self.listed.extend((player, index, 0))
            self._laid_out()
            raise NotCompilable(
                f"the game gives player {player} different legal actions within the "
                f"information state {name!r:.60}"
            )
        return index
