"""The sheets of several solutions as one table, with shared rows, digits and scales."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from psro_ro.behaviour import words
from psro_ro.behaviour.sheets import Behaviour, Cell, Figure, Sheet

DIGITS = 4
"""Of the largest figure of a column, which also has a decimal unless it is in the millions."""

UNKNOWN = "-"

Key = tuple[str, ...]


class Entry(NamedTuple):
    text: str
    is_number: bool = True
    bar: float | None = None
    """Its length, from 0 to 1."""


class Line(NamedTuple):
    key: Key
    entries: list[Entry]
    """For each label in turn, one for each column."""


class Grid(NamedTuple):
    title: str
    labels: list[str]
    keys: tuple[str, ...]
    columns: list[str]
    """Empty where each entry is a sentence."""
    lines: list[Line]
    further: list[Line]
    """Those that are not shown at first sight."""
    notes: list[str]


def grids(behaviours: Mapping[str, Behaviour]) -> list[Grid]:
    """One for each kind of sheet that any of them has. They are given by their labels."""
    places: dict[tuple[str, ...], float] = {}
    sheets: dict[tuple[str, ...], dict[str, Sheet]] = {}
    for label, behaviour in behaviours.items():
        place = 0.0
        for sheet in behaviour.sheets:
            kind = (sheet.title, *sheet.keys, *sheet.columns)
            place = places.setdefault(kind, place + 1 / 16 if sheets else 0)
            sheets.setdefault(kind, {})[label] = sheet
    merged = (_merged(sheets[kind]) for kind in sorted(sheets, key=places.__getitem__))
    return [grid for grid in merged if grid.lines]


def _merged(sheets: Mapping[str, Sheet]) -> Grid:
    first = next(iter(sheets.values()))
    width = len(first.columns) or 1
    ranks: dict[Key, int] = {}
    for sheet in sheets.values():
        for row in sheet.rows:
            ranks[row.key] = min(row.rank, ranks.get(row.key, row.rank))
    groups = {group: k for k, group in enumerate(dict.fromkeys(key[:-1] for key in ranks))}
    keys = sorted(ranks, key=lambda key: (groups[key[:-1]], ranks[key]))
    listed = [{row.key: row.cells for row in sheet.rows} for sheet in sheets.values()]
    absent: list[Sequence[Cell]] = [sheet.absent or [None] * width for sheet in sheets.values()]
    cells = {
        key: [own.get(key, none) for own, none in zip(listed, absent, strict=True)] for key in keys
    }
    shown = [key for key in keys if not first.columns or ranks[key] < first.shown]
    scales = [_scale([own[k] for key in shown for own in cells[key]]) for k in range(width)]

    def line(key: Key) -> Line:
        entries = [
            _entry(cell, scales[k], k == first.bar)
            for own in cells[key]
            for k, cell in enumerate(own)
        ]
        return Line(key, entries)

    further = [line(key) for key in keys if first.columns and ranks[key] >= first.shown]
    lines = list(map(line, shown))
    return Grid(first.title, [*sheets], first.keys, first.columns, lines, further, _notes(sheets))


def _notes(sheets: Mapping[str, Sheet]) -> list[str]:
    """Each sentence once, and with its labels if it does not hold for all."""
    holders: dict[str, list[str]] = {}
    for label, sheet in sheets.items():
        for sentence in filter(None, sheet.note.replace(". ", ".\0").split("\0")):
            holders.setdefault(sentence, []).append(label)
    return [
        text if len(labels) >= len(sheets) else f"{text.removesuffix('.')} ({', '.join(labels)})."
        for text, labels in holders.items()
    ]


def _scale(cells: Sequence[Cell]) -> float:
    sizes = [abs(own.value) for own in cells if isinstance(own, Figure) and not own.is_share]
    return max(sizes, default=0.0)


def _entry(cell: Cell, scale: float, has_bar: bool) -> Entry:
    if not isinstance(cell, Figure):
        return Entry(UNKNOWN) if cell is None else Entry(cell, is_number=False)
    length = cell.value if cell.is_share else cell.value / (scale or 1)
    bar = min(max(length, 0.0), 1.0) if has_bar else None
    if cell.is_share:
        text = words.percent(cell.value)
        return Entry(text + f" ± {100 * (cell.error or 0):.1f}" * bool(cell.error), bar=bar)
    if cell.error:
        text = words.estimate(cell.value, cell.error)
    else:
        decimals = max(words.decimals(scale, DIGITS), int(scale < 1e6))
        is_small = abs(cell.value) < 10.0 ** (1 - decimals)
        text = f"{cell.value + 0.0:.2g}" if is_small else words.fixed(cell.value, decimals)
    return Entry("at least " * cell.is_floor + text, bar=bar)
