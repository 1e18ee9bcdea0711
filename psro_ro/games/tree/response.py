"""Exact responses to a joint distribution over the other players' strategies."""

from typing import NamedTuple

import numpy as np

from psro_ro.arrays import Floats, Ints
from psro_ro.compiled import kernel
from psro_ro.games.base import Others
from psro_ro.games.tree.layout import Terminals, Tree
from psro_ro.games.tree.plans import Plans, by_sequence
from psro_ro.games.tree.strategy import TreeStrategy

TIE = 1e-10
"""Actions tie when their values are this close, as a share of the largest reward."""


class Values(NamedTuple):
    """What a player can get against given others, weighted by chance and the others' play."""

    sequences: Floats
    """`[sequence]`: from playing it and the best moves after. Entry 0 is the best value."""
    tolerance: float


class Responder:
    """Works out values for one player."""

    def __init__(self, tree: Tree, player: int) -> None:
        self._states = tree.states[player]
        sequences, chance, outcome = tree.terminals
        own_last = np.column_stack([np.delete(sequences, player, axis=1), sequences[:, player]])
        order = np.lexsort(own_last.T[::-1])
        self._terminals = Terminals(
            np.ascontiguousarray(own_last[order]), chance[order], outcome[order]
        )

    def values(self, others: Others[TreeStrategy], rewards: Floats) -> Values:
        """`rewards` is `[outcome]`."""
        plans = by_sequence([own for p, own in enumerate(others.strategies) if p != others.player])
        values = np.zeros(len(self._states.actions))
        weights, rewards = others.weights.astype(float).ravel(), np.array(rewards, dtype=float)
        _add_terminals(self._terminals, plans, weights, rewards, values)
        _back_up(self._states.starts, self._states.parents, values)
        return Values(values, TIE * float(np.abs(rewards).max()))


@kernel
def _add_terminals(
    terminals: Terminals, plans: Plans, weights: Floats, rewards: Floats, values: Floats
) -> None:
    """Add each terminal node's reward, times the others' reach, to its own sequence.

    That reach is `weights` summed, one other player after another, over the strategies that play
    their sequence. Terminals are sorted by those sequences, so neighbours share partial sums.
    """
    sides, sequences = len(plans.sizes), terminals.sequences
    # Level `side` of `sums` is over the profiles of the sides from there on.
    levels, size = np.zeros(sides + 2, dtype=np.int64), len(weights)
    for side in range(sides + 1):
        levels[side + 1] = levels[side] + size
        size //= plans.sizes[side] if side < sides else 1
    sums = np.empty(levels[-1])
    for profile in range(len(weights)):
        sums[profile] = weights[profile]
    summed = np.full(sides + 1, -1)
    for terminal in range(len(sequences)):
        for side in range(sides):
            sequence = sequences[terminal, side]
            if sequence == summed[side]:
                continue
            row = plans.first_rows[side] + sequence
            if plans.starts[row] == plans.starts[row + 1]:
                break
            source, target = levels[side], levels[side + 1]
            _sum_row(plans, row, sums[source:target], sums[target : levels[side + 2]])
            summed[side], summed[side + 1] = sequence, -1
        else:
            reach = sums[-1] * terminals.chance[terminal]
            values[sequences[terminal, sides]] += reach * rewards[terminals.outcome[terminal]]


@kernel
def _sum_row(plans: Plans, row: int, source: Floats, target: Floats) -> None:
    """Sum `source` `[strategy, rest]` over the strategies of a row, into `target` `[rest]`."""
    for rest in range(len(target)):
        target[rest] = 0.0
    for entry in range(plans.starts[row], plans.starts[row + 1]):
        part, weight = source[plans.strategies[entry] * len(target) :], plans.weights[entry]
        for rest in range(len(target)):
            target[rest] += weight * part[rest]


@kernel
def _back_up(starts: Ints, parents: Ints, values: Floats) -> None:
    """From the last state to the first, add its best value to the sequence that leads to it."""
    for state in range(len(parents) - 1, -1, -1):
        best = values[starts[state]]
        for sequence in range(starts[state] + 1, starts[state + 1]):
            best = max(best, values[sequence])
        values[parents[state]] += best
