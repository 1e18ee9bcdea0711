"""Where play goes in a compiled tree under weighted profiles, exactly."""

from functools import cached_property

import numpy as np

from psro_ro.games.tree.layout import TERMINAL, InformationStates, Tree
from psro_ro.games.tree.strategy import TreeStrategy
from psro_ro.goals import Block
from psro_ro.support.arrays import Floats, Ints


def terminal_reach(
    tree: Tree,
    strategies: Block[TreeStrategy],
    profiles: Ints,
    weights: Floats,
    without: int | None = None,
) -> Floats:
    """`[terminal]`: its probability, or what chance and all players `without` one make of it.

    `profiles` `[k, player]` are indices into `strategies`, and have the `weights` `[k]`.
    """
    sequences, reach = tree.terminals.sequences, np.zeros(len(tree.terminals.chance))

    def plan(player: int, members: Ints, shares: Floats) -> Floats:
        dense, totals = np.zeros(len(tree.states[player].actions)), np.bincount(members, shares)
        for k in np.flatnonzero(totals).tolist():
            dense[strategies[player][k].played] += totals[k] * strategies[player][k].plan
        return dense

    def add(players: list[int], rows: Ints, terminals: Ints, chances: Floats) -> None:
        """A pure strategy rules out most terminal nodes, so each player leaves fewer."""
        members, total = profiles[rows], weights[rows].sum()
        shares = [np.bincount(members[:, p], weights[rows])[members[:, p]] for p in players]
        product = total * np.prod(np.divide(shares, total), axis=0)
        if len(players) < 2 or np.abs(product - weights[rows]).sum() <= 1e-14 * total:
            for player in players:
                own = plan(player, members[:, player], weights[rows] / total)
                chances = chances * own[sequences[terminals, player]]
            reach[terminals] += total * chances
            return
        player, faced = players[0], sequences[terminals, players[0]]
        for k in np.unique(members[:, player]):
            own = plan(player, k[None], np.ones(1))[faced]
            kept, part = np.flatnonzero(own), rows[members[:, player] == k]
            add(players[1:], part, terminals[kept], chances[kept] * own[kept])

    players = [player for player in range(len(tree.states)) if player != without]
    possible = np.arange(len(reach))
    for player in players:
        is_played = plan(player, profiles[:, player], weights) > 0
        possible = possible[is_played[sequences[possible, player]]]
    add(players, np.arange(len(weights)), possible, tree.terminals.chance[possible])
    return reach


class Forest:
    """Items that each have a parent, but for item 0."""

    def __init__(self, parents: Ints) -> None:
        self.parents = parents
        depths, above = (np.arange(len(parents)) > 0).astype(np.int64), parents
        while above.any():  # each pass doubles the steps that `above` has taken
            depths, above = depths + depths[above], above[above]
        order = np.argsort(depths, kind="stable")
        self._levels = np.split(order, np.bincount(depths).cumsum()[:-1])[:0:-1]

    @classmethod
    def of_sequences(cls, states: InformationStates) -> "Forest":
        return cls(np.append(0, np.repeat(states.parents, np.diff(states.starts))))

    def sums(self, values: Floats, shares: Floats | None = None) -> Floats:
        """Each item's value, and its `shares` of the sums of its children."""
        sums = values.astype(float)
        for level in self._levels:
            passed = sums[level] if shares is None else sums[level] * shares[level]
            np.add.at(sums, self.parents[level], passed)
        return sums


def sequence_sums(tree: Tree, player: int, values: Floats, shares: Floats | None = None) -> Floats:
    """`[sequence]`: the sum of `[terminal]` values below each, or that under a policy."""
    states = tree.states[player]
    own = np.bincount(tree.terminals.sequences[:, player], values, len(states.actions))
    return Forest.of_sequences(states).sums(own.astype(float), shares)


def state_sums(states: InformationStates, values: Floats) -> Floats:
    """`[state]`, of `[sequence]` values."""
    return np.add.reduceat(values, states.starts[:-1]) if len(states) else values[:0]


class Paths:
    """The nodes from the root to a node."""

    def __init__(self, tree: Tree) -> None:
        self._nodes = nodes = tree.nodes
        order = np.argsort(nodes.first_child, kind="stable")
        self._parents = np.append(0, np.repeat(order, nodes.children[order]))

    def to_node(self, node: int) -> list[int]:
        path = [node]
        while path[-1]:
            path.append(int(self._parents[path[-1]]))
        return path[::-1]

    def to_terminal(self, terminal: int) -> list[int]:
        """Terminal nodes are numbered depth first."""
        nodes, path = self._nodes, [0]
        while count := nodes.children[path[-1]]:
            first = int(nodes.first_child[path[-1]])
            below = self._leaves[first : first + count]
            child = int(below.cumsum().searchsorted(terminal, side="right"))
            terminal -= int(below[:child].sum())
            path.append(first + child)
        return path

    @cached_property
    def _leaves(self) -> Floats:
        return Forest(self._parents).sums((self._nodes.mover == TERMINAL).astype(float))
