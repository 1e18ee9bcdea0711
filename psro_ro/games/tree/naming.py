"""What a strategy needs of its game to be shown: its actions' names, and which states matter."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from psro_ro.formats.role_table import told_apart
from psro_ro.games.tree.layout import CHANCE, Tree
from psro_ro.games.tree.origin import Origin
from psro_ro.support.arrays import Floats, Ints


def with_naming(tree: Tree, origin: Origin) -> Tree:
    """`tree`, with information states that can name their actions."""
    states = (
        own if own.naming else replace(own, naming=TreeNaming(tree, origin, player))
        for player, own in enumerate(tree.states)
    )
    return replace(tree, states=tuple(states))


class TreeNaming:
    """For one player. Nothing is computed until a strategy is shown."""

    def __init__(self, tree: Tree, origin: Origin, player: int) -> None:
        self._tree, self._origin, self.player = tree, origin, player

    def actions(self, states: Ints) -> list[list[str]]:
        own = self._tree.states[self.player]
        if own.labels is not None:
            labels = list(own.labels.values())
            return [labels[state] for state in states]
        return [self._actions_after(past) for past in self._tree.histories(own.nodes[states])]

    def _actions_after(self, history: list[int]) -> list[str]:
        state = self._origin.openspiel.new_initial_state()
        for action in history:
            state.apply_action(action)
        legal = state.legal_actions()
        try:
            return told_apart([state.action_to_string(self.player, action) for action in legal])
        except RuntimeError:  # a game written in Python need not name its actions
            return list(map(str, legal))

    @cached_property
    def exposure(self) -> Floats:
        nodes, total = self._tree.nodes, np.zeros(len(self._tree.states[self.player]))
        level, reach = np.zeros(1, np.int64), np.ones(1)
        while len(level):
            movers, counts = nodes.mover[level], nodes.children[level]
            is_own = movers == self.player
            np.add.at(total, nodes.index[level[is_own]], reach[is_own])
            reach = reach / np.where(is_own | (movers == CHANCE), 1, np.maximum(counts, 1))
            offsets = nodes.first_child[level] - (counts.cumsum() - counts)
            level = np.repeat(offsets, counts) + np.arange(counts.sum())
            reach = np.repeat(reach, counts) * nodes.probability[level]
        return total
