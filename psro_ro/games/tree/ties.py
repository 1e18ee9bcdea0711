"""Choosing among the actions that are best at each information state."""

import numpy as np

from psro_ro.arrays import Floats, Ints
from psro_ro.compiled import kernel
from psro_ro.games.base import Rules
from psro_ro.games.tree.layout import InformationStates
from psro_ro.games.tree.response import Values

TIE_RULES = ("random", "first")


def best_choices(states: InformationStates, values: Values, rules: Rules) -> Ints:
    """`[state]`: the position of a best action among the legal ones."""
    count = len(values.sequences)
    ranks = np.zeros(count) if rules.ties == "first" else rules.rng.random(count)
    return _lowest_ranked(states.starts, values.sequences, values.tolerance, ranks)


@kernel
def _lowest_ranked(starts: Ints, values: Floats, tolerance: float, ranks: Floats) -> Ints:
    choices = np.empty(len(starts) - 1, dtype=np.int64)
    for state in range(len(choices)):
        best, lowest = -np.inf, np.inf
        for sequence in range(starts[state], starts[state + 1]):
            best = max(best, values[sequence])
        for sequence in range(starts[state], starts[state + 1]):
            if values[sequence] >= best - tolerance and ranks[sequence] < lowest:
                choices[state], lowest = sequence - starts[state], ranks[sequence]
    return choices
