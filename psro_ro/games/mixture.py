"""Mixed strategies of a table, which some algorithms add to a population beside the pure ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from psro_ro.support.arrays import Floats, Ints, PayoffTensor
from psro_ro.support.display import described

MAX_NAMED_PARTS = 4


@dataclass(frozen=True, eq=False)
class Mixture:
    """A member of a population that draws one of the table's strategies afresh for each play.

    Examples:
        >>> games.Mixture(np.array([0.25, 0.75])).label(["dare", "yield"])
        '0.75 yield + 0.25 dare'
    """

    weights: Floats
    """`[strategy]`, summing to 1."""

    def __repr__(self) -> str:
        return described(self, self.label([f"#{k}" for k in range(len(self.weights))]))

    def label(self, names: Sequence[str]) -> str:
        """Its heaviest parts, by the table's `names` for them."""
        used = np.argsort(-self.weights, kind="stable")[: np.count_nonzero(self.weights)]
        parts = [f"{self.weights[k]:.3g} {names[k]}" for k in used[:MAX_NAMED_PARTS]]
        rest = len(used) - len(parts)
        return " + ".join(parts + [f"{rest:,} more"] * (rest > 0))


def weights_of(strategy: Any, count: int) -> Floats:
    """`[count]`, for a mixture or an index."""
    return strategy.weights if isinstance(strategy, Mixture) else np.eye(1, count, strategy)[0]


def mixing(weights: Floats) -> Any:
    """The mixture with these weights, or the index if it is pure."""
    used = np.flatnonzero(weights)
    return int(used[0]) if len(used) == 1 else Mixture(weights / weights.sum())


def has_mixtures(strategies: Sequence[Any]) -> bool:
    return not isinstance(strategies, range) and Mixture in map(type, strategies)


def spread(strategies: Sequence[Any], count: int) -> tuple[Sequence[int], Floats | None]:
    """The indices in use, and their weights `[strategy, index]` unless all strategies are pure."""
    if not has_mixtures(strategies):
        return strategies, None
    weights = np.array([weights_of(strategy, count) for strategy in strategies])
    used = np.flatnonzero(weights.any(axis=0))
    return used.tolist(), weights[:, used]


def drawn_indices(strategies: Sequence[Any], positions: Ints, rng: np.random.Generator) -> Ints:
    """What is played by the strategy at each of `positions`."""
    indices = np.take(listed_indices(strategies), positions)
    for position in np.unique(positions[indices < 0]).tolist():
        weights, chosen = strategies[position].weights, positions == position
        indices[chosen] = rng.choice(len(weights), chosen.sum(), p=weights)
    return indices


def listed_indices(strategies: Sequence[Any]) -> Ints:
    """With -1 for each mixture."""
    return np.array([-1 if isinstance(own, Mixture) else own for own in strategies])


def mixed_cells(cells: PayoffTensor, weights: Sequence[Floats | None]) -> PayoffTensor:
    """`[k, s1, ..., sn]` cells of the indices that `spread` gave, as those of the strategies."""
    for axis, own in enumerate(weights, 1):
        if own is not None:
            cells = np.moveaxis(np.tensordot(own, cells, (1, axis)), 0, axis)
    return cells
