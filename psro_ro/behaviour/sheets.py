"""The data that describes a solution's play. A run folder can hold it as JSON."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

MAX_ROWS = 100
"""Of one group of a sheet. More are kept than shown, so that another run finds its rows there."""


@dataclass(frozen=True)
class Figure:
    """A number with all that qualifies it."""

    value: float
    error: float | None = None
    """The standard error of an estimate."""
    is_floor: bool = False
    is_share: bool = False
    """Whether it is a probability or a fraction, and not a payoff."""


Cell: TypeAlias = Figure | str | None


@dataclass(frozen=True)
class Row:
    key: tuple[str, ...]
    """Rows of two solutions with one key are set side by side. Of two parts, the first groups."""
    cells: list[Cell]
    rank: int = 0
    """Its place in its group."""


@dataclass(frozen=True)
class Sheet:
    """A small table. One without `columns` has a sentence in each row."""

    title: str
    keys: tuple[str, ...]
    """The headings of the parts of a key."""
    columns: list[str]
    rows: list[Row]
    note: str = ""
    shown: int = 12
    """The ranks below this are shown at first sight."""
    bar: int | None = None
    """The column that is also drawn as bars."""
    absent: list[Cell] | None = None
    """The cells of any row that is not listed, where those are known."""


@dataclass(frozen=True)
class Traffic:
    """An attack graph, with the share of steps in which each part is attacked or defended."""

    ids: list[int]
    is_goal: list[bool]
    attacked: list[float]
    defended: list[float]
    """These four are by node, and the next three by edge."""
    sources: list[int]
    targets: list[int]
    used: list[float]


@dataclass(frozen=True)
class Behaviour:
    """All that is said of one solution."""

    sheets: list[Sheet]
    is_estimate: bool = False
    """Whether payoffs are sampled or approximated."""
    traffic: Traffic | None = None
    missing: list[str] = field(default_factory=list)
    """What would need the game itself, which was not at hand."""


def figure(value: float, error: float | None = None, is_floor: bool = False) -> Figure | None:
    """None for NaN, which stands for what is not known."""
    known = None if error is None or math.isnan(error) else float(error)
    return None if math.isnan(value) else Figure(float(value), known, is_floor)


def share(part: float, whole: float = 1.0, error: float | None = None) -> Figure | None:
    """None for a share of nothing."""
    known = None if error is None else float(error)
    return Figure(float(part / whole), known, is_share=True) if whole else None


def ranked(rows: Iterable[tuple[Sequence[str], list[Cell]]]) -> list[Row]:
    """Keys and cells as rows, ranked in the order given."""
    return [Row(tuple(key), cells, rank) for rank, (key, cells) in enumerate(rows)]


def sentences(title: str, rows: Iterable[tuple[str, str]], note: str = "") -> Sheet:
    return Sheet(title, ("",), [], ranked(([key], [text]) for key, text in rows), note)
