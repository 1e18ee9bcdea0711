"""Expected payoffs of all the profiles of a block, in one pass over the terminal nodes."""

import math

import numpy as np

from psro_ro.arrays import Floats, Ints
from psro_ro.compiled import inlined, kernel
from psro_ro.games.base import Block
from psro_ro.games.tree.layout import Terminals
from psro_ro.games.tree.plans import Plans, by_sequence
from psro_ro.games.tree.strategy import TreeStrategy


def expectations(terminals: Terminals, block: Block[TreeStrategy], values: Floats) -> Floats:
    """`[k, s1, ..., sn]`: each profile's mean of `[outcome, k]` values."""
    sizes = [len(own) for own in block]
    cells = np.zeros((math.prod(sizes), values.shape[1]))
    if len(cells):
        _add_terminals(terminals, by_sequence(block), np.array(values, float, order="C"), cells)
    return cells.T.reshape(values.shape[1], *sizes)


@kernel
def _add_terminals(terminals: Terminals, plans: Plans, values: Floats, cells: Floats) -> None:
    """Add each terminal node to just those profiles that reach it."""
    profiles, reaches = np.empty(len(cells), dtype=np.int64), np.empty(len(cells))
    for terminal in range(len(terminals.chance)):
        if not _is_reached(terminals.sequences, terminal, plans):
            continue
        profiles[0], reaches[0], count = 0, terminals.chance[terminal], 1
        for player in range(len(plans.sizes)):
            row = plans.first_rows[player] + terminals.sequences[terminal, player]
            count = _extend(profiles, reaches, count, plans, player, row)
        outcome = terminals.outcome[terminal]
        for i in range(count):
            profile, reach = profiles[i], reaches[i]
            for k in range(values.shape[1]):
                cells[profile, k] += reach * values[outcome, k]


@inlined
def _is_reached(sequences: Ints, terminal: int, plans: Plans) -> bool:
    for player in range(len(plans.sizes)):
        row = plans.first_rows[player] + sequences[terminal, player]
        if plans.starts[row] == plans.starts[row + 1]:
            return False
    return True


@inlined
def _extend(profiles: Ints, reaches: Floats, count: int, plans: Plans, side: int, row: int) -> int:
    """Pair the first `count` partial profiles with each strategy of `row`, in place."""
    start = plans.starts[row]
    width: int = plans.starts[row + 1] - start
    for i in range(count - 1, -1, -1):
        base, reach = profiles[i] * plans.sizes[side], reaches[i]
        for j in range(width):
            profiles[i * width + j] = base + plans.strategies[start + j]
            reaches[i * width + j] = reach * plans.weights[start + j]
    return count * width
