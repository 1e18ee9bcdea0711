"""The best equilibrium that a run folder holds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from psro_ro.loop.shown import facts_of, phases_table
from psro_ro.support.arrays import Arrays, Floats, Ints
from psro_ro.support.display import counted, described


class StoredBest:
    """Weighted profiles. Their indices go on from the run's other populations.

    Args:
        summary: The entry `best` of `summary.json`.
        arrays: The stored answer. `load_run(folder).best` supplies all three arguments.
        strategy: Gives a strategy by player and index.

    Examples:
        >>> best = load_run("outputs/run").best
        >>> best.weights.tolist(), best.summary["is_optimal"]
        ([1.0], True)
    """

    def __init__(
        self, summary: dict[str, Any], arrays: Arrays, strategy: Callable[[int, int], Any]
    ) -> None:
        self.summary = summary
        """The entry `best` of `summary.json`."""
        self.profiles: Ints = arrays["solution_profiles"]
        """`[k, player]`: indices for `strategy`."""
        self.weights: Floats = arrays["solution"]
        """`[k]`: the probability of each profile."""
        self.strategy = strategy
        """`strategy(player, index)` can be played. For a table it is an index into the table."""

    def __repr__(self) -> str:
        return described(self, counted(len(self.weights), "profile"), *facts_of(self.summary))

    def _repr_html_(self) -> str:
        caption = f"StoredBest: {counted(len(self.weights), 'profile')}"
        return phases_table(caption, {"best": self.summary})

    @property
    def frontier(self) -> Floats | None:
        """`[point, player]`, with `best=frontier`."""
        points = self.summary["frontier"]
        return None if points is None else np.array(points).reshape(-1, 2)
