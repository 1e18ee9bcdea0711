"""Saying how many points lie on top of one another."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from psro_ro.support.arrays import Floats

_TIMES = "\N{MULTIPLICATION SIGN}"

_SAME_PLACE = 0.0002
"""As a share of the panel's sides. A wider one would cover a dense cloud of points with counts."""

_LABEL = np.array([0.13, 0.08])
"""The room that a count takes, likewise."""


def count_coinciding(axes: Axes, points: ArrayLike) -> None:
    """Write the count beside `points` `[point, 2]` that coincide, once the axes have their limits.

    Where the counts would cover each other, the greater ones are written.
    """
    data = np.reshape(points, (-1, 2))
    places = (axes.transScale + axes.transLimits).transform(data)
    taken: list[Floats] = []
    for first, count in sorted(_piles(places), key=lambda pile: -pile[1]):
        inward = np.where(places[first] < 0.85, 1, -1)
        for side in inward * np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]]):
            middle = places[first] + side * 0.6 * _LABEL
            is_free = all((np.abs(middle - other) > _LABEL).any() for other in taken)
            if is_free and (np.abs(middle - 0.5) < 0.5).all():
                taken.append(middle)
                _write(axes, count, data[first], side)
                break


def count_note(figure: Figure) -> str:
    """The sentence that explains the counts of `figure`, if it has any."""
    has_counts = any(axes.texts for axes in figure.axes)
    return f" {_TIMES}n marks n points that coincide." * has_counts


def _piles(places: Floats) -> Iterator[tuple[int, int]]:
    """The first of each set of points that coincide, and their number."""
    tree, counted = KDTree(places), set[int]()
    for first, place in enumerate(places):
        if first not in counted:
            pile = set(tree.query_ball_point(place, _SAME_PLACE)) - counted
            counted |= pile
            if len(pile) > 1:
                yield first, len(pile)


def _write(axes: Axes, count: int, point: Floats, side: Floats) -> None:
    axes.annotate(
        f"{_TIMES}{count}",
        tuple(point),
        tuple(2.5 * side),
        textcoords="offset points",
        ha="left" if side[0] > 0 else "right",
        va="bottom" if side[1] > 0 else "top",
        fontsize=7,
        color="0.2",
        bbox={"boxstyle": "square,pad=0", "fc": "white", "alpha": 0.7, "lw": 0},
        in_layout=False,
    )
