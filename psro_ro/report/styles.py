"""Telling methods apart: one setting gives the colour, and the others the panel or marker."""

import itertools
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from psro_ro.report.captions import solver_of
from psro_ro.report.grouping import Choices, Method, Value, proper_name, rank, title

# Okabe and Ito's colours for colour-blind readers, with a wine in place of their pale yellow.
PALETTE = ("#333333", "#0072B2", "#D55E00", "#009E73", "#56B4E9", "#E69F00", "#CC79A7", "#661100")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))
MARKERS = (*"os^DvP*X<>pd", (4, 1, 0), (3, 1, 0), (6, 1, 0))  # the last are stars

POINT: dict[str, Any] = {"marker": "o", "linestyle": ""}
HOLLOW: dict[str, Any] = {"markerfacecolor": "white", "markeredgewidth": 0.8, "linestyle": ""}

PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "solution": ("Steered", {}),
    "settled": ("Settled", HOLLOW),
    "best": ("Best", {"marker": "*", "markersize": 9, "mew": 0, "linestyle": ""}),
}
"""A run's solutions: what each is called, and how its point differs from its method's."""

_OBJECTIVES = ("original", "npro", "swro", "sero", "moro", "npro_literal", "bero")
"""Each keeps its colour in every report."""


class Styles:
    """The look of each of `methods`, which is the same in all of a game's figures.

    A hue is a value of the setting that colour stands for. A family is the methods that differ
    only in that setting.
    """

    def __init__(self, methods: Sequence[Method]) -> None:
        self._key = _colour_key(methods)
        values = {method.choices.get(self._key) for method in methods}
        self._hues = sorted(values, key=lambda value: (-1, 0, "") if value is None else rank(value))
        usual = _OBJECTIVES if self._key == "ro" else ()
        self._slots: dict[Value | None, int] = {
            hue: usual.index(hue) for hue in self._hues if hue in usual
        }
        taken = set(self._slots.values())
        free = (slot for slot in itertools.count(1 if usual else 0) if slot not in taken)
        self._slots |= {hue: next(free) for hue in self._hues if hue not in usual}
        self._families = list(dict.fromkeys(map(self.family, methods)))

    def family(self, method: Method) -> str:
        """The method's name without the setting that its colour stands for."""
        rest = {key: value for key, value in method.choices.items() if key != self._key}
        if self._key == "algorithm" and rest["mss"] == "nash":  # which many do not use
            del rest["mss"]
        return title(rest)

    def panel_title(self, members: Sequence[Method], everyone: Sequence[Method]) -> str:
        """A family's name, which says that a solver in it grew the population.

        The solver of the solution is added where `everyone` does not share one.
        """
        method = members[-1]
        name, grower = self.family(method), proper_name(method.choices["mss"])
        names_grower = self._key != "mss" and name.startswith(grower)
        lines = [wrapped("Meta-solver: " * names_grower + name, 30)]
        if not solver_of(everyone) and (solver := solver_of(members)):
            lines.append(wrapped(f"Solution: {solver}", 30))
        return "\n".join(filter(None, lines))

    def colour(self, method: Method) -> str:
        return self._colour(method.choices.get(self._key))

    def dashes(self, method: Method) -> Any:
        """Follows the colour, for lines in a panel of one family."""
        return DASHES[0] if self._is_graded else DASHES[self._hue(method) % len(DASHES)]

    def family_dashes(self, method: Method) -> Any:
        return DASHES[self._families.index(self.family(method)) % len(DASHES)]

    def marker(self, method: Method) -> Any:
        """Follows the family; if there is only one, the colour."""
        several = len(self._families) > 1
        index = self._families.index(self.family(method)) if several else self._hue(method)
        return MARKERS[index % len(MARKERS)]

    def point(self, method: Method) -> dict[str, Any]:
        return {"color": self.colour(method), "marker": self.marker(method)}

    def panels(self, methods: Sequence[Method]) -> dict[str, list[Method]]:
        """Each family, with the original objective beside it even if that is of another."""
        baselines = {method.baseline for method in methods}
        panels: dict[str, list[Method]] = {}
        for method in methods:
            panels.setdefault(self.family(method), []).append(method)
        for members in panels.values():
            absent = [each.baseline for each in members if each.baseline not in members]
            members[:0] = dict.fromkeys(each for each in absent if each and each in methods)
        return {name: members for name, members in panels.items() if set(members) - baselines}

    def line_legend(self, methods: Sequence[Method]) -> list[Line2D]:
        return [
            Line2D([], [], color=self.colour(each), linestyle=self.dashes(each), label=label)
            for label, each in self._by_hue(methods).items()
        ]

    def point_legend(self, methods: Sequence[Method], lines: bool = False) -> list[Line2D]:
        if len(self._families) == 1:
            return [
                Line2D([], [], linestyle="", label=label, **self.point(each))
                for label, each in self._by_hue(methods).items()
            ]
        colours = [
            Line2D([], [], color=self.colour(each), linewidth=5, label=label)
            for label, each in self._by_hue(methods).items()
        ]
        markers = []
        for name, each in {self.family(method): method for method in methods}.items():
            look = {"marker": self.marker(each), "ls": self.family_dashes(each) if lines else ""}
            markers.append(Line2D([], [], color="0.45", label=wrapped(name), **look))
        return colours + markers

    @property
    def _is_graded(self) -> bool:
        """Many numbers are easier to follow along a scale of lightness."""
        return len(self._hues) > 4 and not any(isinstance(hue, str) for hue in self._hues)

    def _hue(self, method: Method) -> int:
        return self._slots[method.choices.get(self._key)]

    def _colour(self, hue: Value | None) -> str:
        if hue is None or not self._is_graded:
            return PALETTE[self._slots[hue] % len(PALETTE)]
        numbers = [each for each in self._hues if each is not None]
        shade = np.linspace(0.15, 0.9, len(numbers))[numbers.index(hue)]
        return to_hex(colormaps["viridis"](shade))

    def _by_hue(self, methods: Sequence[Method]) -> dict[str, Method]:
        return {self._hue_name(each.choices): each for each in sorted(methods, key=self._hue)}

    def _hue_name(self, choices: Choices) -> str:
        if self._key in ("algorithm", "mss", "ro"):
            return wrapped(proper_name(choices[self._key]))
        if self._key in choices:
            return wrapped(title({self._key: choices[self._key]}))
        return "Original" if choices["ro"] == "original" else f"no {self._key}"


def part_legend(metrics: Sequence[str]) -> list[Line2D]:
    """For each of `PARTS` that is among `metrics`."""
    return [
        Line2D([], [], color="0.45", label=name, **POINT | look)
        for part, (name, look) in PARTS.items()
        if f"{part}/welfare" in metrics
    ]


def _colour_key(methods: Sequence[Method]) -> str:
    """The objective, which is what a study compares, unless it is fixed or alpha varies more."""
    counts = {
        key: len({method.choices.get(key) for method in methods})
        for key in dict.fromkeys(key for method in methods for key in method.choices)
    }
    if counts["ro"] > 1:
        return "alpha" if counts.get("alpha", 0) > counts["ro"] + 1 else "ro"
    return max(counts, key=counts.__getitem__)


def wrapped(label: str, width: int = 36) -> str:
    joined = label.replace("at least", "at\N{NO-BREAK SPACE}least")
    lines = textwrap.fill(joined, width, max_lines=3, placeholder="…", break_on_hyphens=False)
    return lines.replace("\N{NO-BREAK SPACE}", " ")
