"""A game's tables, as the page shows them and as CSV and LaTeX."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from psro_ro.report.captions import floor_note, heading
from psro_ro.report.grouping import Method, Section, proper_name, rounding
from psro_ro.report.jobs import STATUSES
from psro_ro.report.latex import escaped, tabular, typeset
from psro_ro.report.metrics import AT_LEAST, NO_GAIN, Mean, difference_of, mean_of, metrics_of
from psro_ro.support.digits import scientific, to_interval

_PARTS = {
    "welfare": "Social welfare (SW) in the final empirical game, by solution concept",
    "solution": "The solution on each run's last population, and its regret in the full game",
    "settled": "The solution after settling with own-payoff responses, beside the steered one",
    "best": (
        "The search for the best equilibrium, beside the steered and settled solutions. Its value "
        "is that of its goal, and no equilibrium is better than the bound"
    ),
}
_COUNTS = {
    "settled": {"Proved equilibria": "settled_is_equilibrium"},
    "best": {"Proved equilibria": "best_is_equilibrium", "Proved optimal": "best_is_optimal"},
}
_STATISTICS = {
    "": "mean ± 95% interval over seeds",
    "-difference": "paired difference from ro=original ± 95% interval",
}


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    headings: list[str]
    rows: list[list[str | int | Mean | None]]
    scale: float = 1.0
    """The size of the game's payoffs, which sets the decimals of a mean with no interval."""

    def cells(self) -> list[list[str]]:
        are_counts = [name.endswith("iterations") for name in self.headings]
        return [list(map(self._shown, row, are_counts)) for row in self.rows]

    def csv(self) -> bytes:
        """Each mean is followed by half of its interval, and a floor by its words."""
        columns: dict[str, list[Any]] = {}
        for name, cells in zip(self.headings, zip(*self.rows, strict=True), strict=True):
            if any(isinstance(cell, Mean) for cell in cells):
                words = list(map(self._floor_words, cells))
                for title, part in (name, "mean"), (f"{name} ci95", "ci95"):
                    values = [self._clean(getattr(cell, part, math.nan)) for cell in cells]
                    columns[title] = np.where(np.equal(words, NO_GAIN), math.nan, values).tolist()
                columns |= {f"{name} qualifier": words} if any(words) else {}
            else:
                columns[name] = list(cells)
        return as_csv(pd.DataFrame(columns), "%.15g")

    def latex(self) -> bytes:
        rows = [
            [
                (typeset if isinstance(cell, Mean) else escaped)(shown)
                for cell, shown in zip(*pair, strict=True)
            ]
            for pair in zip(self.rows, self.cells(), strict=True)
        ]
        return tabular(self.caption, self.headings, rows).encode()

    def _shown(self, cell: str | int | Mean | None, is_count: bool) -> str:
        """To the digits that its interval leaves meaningful, if it has one."""
        if not isinstance(cell, Mean):
            return "" if cell is None else str(cell)
        if (words := self._floor_words(cell)) == NO_GAIN:
            return words
        mean, half = self._clean(cell.mean), self._clean(cell.ci95)
        if half > 0:
            numbers = " ± ".join(to_interval(mean, half))
        else:
            numbers = (f"{mean:.0f}" if is_count else self._alone(mean)) + " ± 0" * (half == 0)
        return f"{words} {numbers}".lstrip()

    def _alone(self, value: float) -> str:
        """To four digits of the payoffs, and two at least. Only rounding is shown as zero."""
        decimals = max(2 * (abs(value) < 100), 3 - math.floor(math.log10(self.scale)))
        is_tiny = value and not round(value, decimals)
        return scientific(value) if is_tiny else f"{value:z.{decimals}f}"

    def _floor_words(self, cell: str | int | Mean | None) -> str:
        if not isinstance(cell, Mean) or cell.qualifier not in (AT_LEAST, NO_GAIN):
            return ""
        return AT_LEAST if self._clean(cell.mean) > 0 else NO_GAIN

    def _clean(self, value: float) -> float:
        return 0.0 if abs(value) <= rounding(self.scale) else value


def section_tables(section: Section) -> Iterator[Table]:
    methods = [method for method in section.methods if method.finished]
    metrics = metrics_of(methods)
    for part, caption in _PARTS.items():
        shown = [metric for metric in metrics if metric.startswith(f"{part}/")]
        if part == "settled" and shown:
            beside = ["solution/welfare", "settled/welfare", "solution/regret", "settled/regret"]
            shown = [*beside, "settled/regret_upper", "settled/payoff_gap", "settled/iterations"]
        if part == "best" and shown:
            shown = ["solution/welfare", "settled/welfare", "best/welfare", "best/regret"]
            shown += [
                "best/regret_upper",
                *["best/value"] * _has_other_goals(methods),
                "best/bound",
            ]
        for suffix, words in _STATISTICS.items():
            headings, rows = _means(section, methods, part, shown, is_difference=bool(suffix))
            if rows:
                said = f"{caption}: {words}.{floor_note(methods, shown)}"
                yield Table(part + suffix, said, headings, rows, section.scale)
    yield _statuses(section)


def _means(
    section: Section, methods: list[Method], part: str, metrics: list[str], is_difference: bool
) -> tuple[list[str], list[list[Any]]]:
    """The headings and rows of one table."""
    statistic = difference_of if is_difference else _mean_cell
    own = [metric for metric in metrics if metric.startswith(part)]
    methods = [each for each in methods if any(statistic(each, metric) for metric in own)]
    means = [[statistic(method, metric) for method in methods] for metric in metrics]
    columns: list[tuple[str, list[Any]]] = [
        ("Method", [method.name for method in methods]),
        ("Seeds", [_seeds(row) for row in zip(*means, strict=True)]),
    ]
    if part == "best":
        columns.append(("Goal", [method.finished[0].facts["best_goal"] for method in methods]))
    if part != "welfare":
        columns.append(("Solution", [method.solver for method in methods]))
    if part != "welfare" and len({method.concept for method in methods}) > 1:
        columns.append(("Concept", [proper_name(method.concept) for method in methods]))
    columns += [
        (heading(metric, methods, section.players, is_difference), column)
        for metric, column in zip(metrics, means, strict=True)
        if any(column)
    ]
    for name, fact in {} if is_difference else _COUNTS.get(part, {}).items():
        columns.append((name, [sum(job.facts[fact] for job in m.finished) for m in methods]))
    rows = zip(*(cells for _, cells in columns), strict=True)
    return [name for name, _ in columns], [list(row) for row in rows]


def _has_other_goals(methods: list[Method]) -> bool:
    """Whether the value of some search is not its welfare."""
    goals = {job.facts.get("best_goal") for method in methods for job in method.finished}
    return not goals <= {None, "welfare", "frontier", "worst"}


def _mean_cell(method: Method, metric: str) -> Mean | None:
    """The regret of proved equilibria is zero, whatever trace their solver left."""
    mean = mean_of(method, metric)
    part, _, name = metric.partition("/")
    are_proved = all(job.facts.get(f"{part}_is_equilibrium") for job in method.finished)
    return Mean(mean.n, 0.0, 0 * mean.ci95) if mean and name == "regret" and are_proved else mean


def _seeds(means: Sequence[Mean | None]) -> int | str:
    counts = [mean.n for mean in means if mean]
    return counts[0] if len(set(counts)) == 1 else f"{min(counts)} to {max(counts)}"


def _statuses(section: Section) -> Table:
    seeds = len({job.settings["seed"] for job in section.jobs})
    counts = [
        Counter(job.status for job in method.jobs) + Counter(missing=seeds - len(method.jobs))
        for method in section.methods
    ]
    seen = [status for status in (*STATUSES, "missing") if any(each[status] for each in counts)]
    return Table(
        "status",
        "How the runs ended. A seed is missing if only other methods have started it.",
        ["Method", *map(str.capitalize, seen)],
        [
            [method.name, *(each[status] for status in seen)]
            for method, each in zip(section.methods, counts, strict=True)
        ],
    )


def as_csv(table: pd.DataFrame, float_format: str | None = None) -> bytes:
    words = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{str(name): words[name].map(_not_a_formula) for name in words})
    return safe.to_csv(index=False, float_format=float_format, lineterminator="\n").encode()


def _not_a_formula(cell: Any) -> Any:
    """A spreadsheet would evaluate text that starts with one of these."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell
