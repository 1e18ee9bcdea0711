"""Strategies that are points in a box of parameters."""

from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.games.roles.spaces import Space
from psro_ro.support.arrays import Arrays, Floats
from psro_ro.support.display import counted, listed
from psro_ro.support.errors import InputError

Point: TypeAlias = tuple[float, ...]

MAX_PARAMETERS = 1000
PLACES = 5
"""Points are rounded to so many digits of each side's length, so that their names are short."""


class Box(Space):
    """Every strategy with parameters between `low` and `high`, in place of a list of strategies.

    With two numbers, a simulator is given a strategy as a float; with lists, as an array. In a run
    a strategy is a tuple of its parameters. The first one is the centre.

    Examples:
        >>> games.Box([0, 0], [1, 10]).label((0.25, 3.0))
        '0.25, 3'
    """

    kind = "box"

    def __init__(self, low: ArrayLike, high: ArrayLike) -> None:
        try:
            bounds = np.array(np.broadcast_arrays(low, high), dtype=float)
        except (TypeError, ValueError):
            bounds = np.empty((2, 0))
        if bounds.ndim > 2 or not 0 < bounds[0].size <= MAX_PARAMETERS:
            raise InputError(
                "Box: give low and high as numbers, or as two equally long lists of up to "
                f"{MAX_PARAMETERS:,} numbers"
            )
        self.is_scalar = bounds.ndim == 1
        self.low, self.high = bounds.reshape(2, -1)
        if not (np.abs(bounds).max() < 1e300 and (self.low < self.high).all()):
            raise InputError(f"Box: needs finite bounds with low < high, not {low!r} and {high!r}")
        self._places = (PLACES - np.floor(np.log10(self.high - self.low))).astype(int).tolist()

    def __repr__(self) -> str:
        ends = (listed(end.tolist()) for end in (self.low, self.high))
        return f"Box({', '.join(end if self.is_scalar else f'[{end}]' for end in ends)})"

    @property
    def extent(self) -> str:
        return f"a box of {counted(len(self.low), 'parameter')}"

    def point(self, shares: Floats) -> Point:
        """The strategy that lies these `shares` of the way from `low` to `high`."""
        exact = (self.low + shares * (self.high - self.low)).tolist()
        rounded = np.clip(list(map(round, exact, self._places)), self.low, self.high)
        return tuple((rounded + 0.0).tolist())

    def shares(self, strategy: Point) -> Floats:
        """How far `strategy` lies from `low` to `high`: the inverse of `point`."""
        return np.asarray((strategy - self.low) / (self.high - self.low))

    def first(self, choice: Any, rng: np.random.Generator) -> list[Point]:
        if choice == "all":
            raise InputError("init: a Box has no list of all its strategies")
        if isinstance(choice, list):
            return list(map(self._given, choice))
        size = len(self.low)
        return [self.point(rng.random(size) if choice == "random" else np.full(size, 0.5))]

    def _given(self, name: Any) -> Point:
        try:
            strategy = tuple(float(part) + 0.0 for part in str(name).split(","))
        except ValueError:
            strategy = ()
        if not self.holds(strategy):
            centre = self.label(self.point(np.full(len(self.low), 0.5)))
            raise InputError(f"init: {name!r} is no point of its Box; write one as '{centre}'")
        return strategy

    def holds(self, candidate: object) -> bool:
        return (
            isinstance(candidate, tuple)
            and len(candidate) == len(self.low)
            and all(isinstance(value, int | float) for value in candidate)
            and bool((self.low <= candidate).all() and (candidate <= self.high).all())
        )

    def label(self, strategy: Point) -> str:
        return ", ".join(repr(float(value)).removesuffix(".0") for value in strategy)

    def played(self, strategy: Point) -> float | Floats:
        return float(strategy[0]) if self.is_scalar else np.array(strategy, dtype=float)

    def encode(self, strategy: Point) -> Arrays:
        return {"parameters": np.array(strategy, dtype=float)}

    def decode(self, arrays: Arrays) -> Point:
        return tuple(arrays["parameters"].tolist())

    def describe(self) -> Any:
        bounds = np.array([self.low, self.high])
        return (bounds[:, 0] if self.is_scalar else bounds).tolist()

    @classmethod
    def from_description(cls, description: Any) -> Self:
        return cls(*description)
