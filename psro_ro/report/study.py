"""A study as tidy tables: its runs, their curves, and means over seeds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from psro_ro.report.grouping import Method, Section, group
from psro_ro.report.jobs import FINISHED, STATUSES, Job, Row, find_jobs
from psro_ro.report.markup import one_line
from psro_ro.report.metrics import (
    AT_LEAST,
    NO_GAIN,
    Mean,
    curve_of,
    difference_of,
    kind_of,
    mean_of,
    metrics_of,
    qualifier,
)
from psro_ro.support.display import counted, described, html_table

_MEASURE = ("metric", "concept", "kind", "qualifier")


class Study:
    """The runs under some `folders`, as pandas tables. `load_study` is the usual way to get one.

    Each table has the columns `game` and `method`, and the settings that vary.

    Examples:
        >>> from psro_ro.report import load_study
        >>> load_study("outputs").runs[["method", "seed", "solution/welfare"]]
          method  seed  solution/welfare
        0   Nash     0               4.0
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = list(folders)
        self.jobs, self.commands = find_jobs(folders)
        self.sections = group(job for job in self.jobs if job.settings)

    def __repr__(self) -> str:
        games, methods = len(self.sections), sum(len(each.methods) for each in self.sections)
        return described(self, counted(games, "game"), counted(methods, "method"), self.tally())

    def _repr_html_(self) -> str:
        rows = [[s.name, method.name, len(method.finished)] for s, method, _ in self._methods()]
        return html_table(f"Study: {self.tally()}", ["game", "method", "finished seeds"], rows)

    def tally(self) -> str:
        """Such as `8 runs: 6 finished, 1 failed, 1 not started`."""
        counts = Counter("finished" if job.status in FINISHED else job.status for job in self.jobs)
        parts = [f"{counts[each]:,} {each}" for each in ("finished", *STATUSES) if counts[each]]
        return f"{len(self.jobs):,} run{'s' * (len(self.jobs) > 1)}: {', '.join(parts)}"

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each job, whatever its status. Only finished ones have figures."""
        rows = [
            names | _identity(job) | _error(job) | job.facts | _qualified(job, job.metrics)
            for _, method, names in self._methods()
            for job in method.jobs
        ]
        apart = [job for job in self.jobs if not job.settings or job.status == "duplicate"]
        table = self._table(rows + [_identity(job) | _error(job) for job in apart], [])
        return table.astype({"seed": "Int64"})

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each run and iteration. `carried` marks those after a run's early end."""
        rows = []
        for section, method, names in self._methods():
            for job in method.jobs:
                head = names | _identity(job) | {"phase": None, "iteration": 0, "carried": False}
                settling = [record for record in job.records if record["phase"] != "steer"]
                records = job.steered(section.longest_run) + settling
                rows += [head | _qualified(job, record) for record in records]
        return self._table(rows, ["run", "seed", "status", "phase", "iteration", "carried"])

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each method and metric, over the finished seeds."""
        rows = [
            row | mean._asdict()
            for _, method, row in self._measures()
            if (mean := mean_of(method, row["metric"]))
        ]
        return self._table(rows, [*_MEASURE, *Mean._fields])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """As `means`, of each seed's difference from `baseline`, the original objective."""
        rows = [
            row | {"baseline": method.baseline.name} | mean._asdict()
            for _, method, row in self._measures()
            if method.baseline and (mean := difference_of(method, row["metric"]))
        ]
        return self._table(rows, [*_MEASURE, "baseline", *Mean._fields])

    @cached_property
    def mean_curves(self) -> pd.DataFrame:
        """As `means`, for each steered iteration."""
        rows = []
        for section, method, row in self._measures():
            if curve := curve_of(method, row["metric"], section.longest_run):
                for iteration, value, half, low in zip(*curve[1:], strict=True):
                    mean = Mean(curve.n, value, half, qualifier(method, row["metric"], value), low)
                    rows.append(row | {"iteration": iteration} | mean._asdict())
        return self._table(rows, [*_MEASURE, "iteration", *Mean._fields])

    def _measures(self) -> Iterator[tuple[Section, Method, Row]]:
        """The start of a row for each method and metric."""
        for section, method, names in self._methods():
            for metric in metrics_of([method]):
                part, _, name = metric.partition("/")
                concept = name if part == "welfare" else method.concept
                measure = {"metric": metric, "concept": concept, "kind": kind_of(method, metric)}
                yield section, method, names | measure

    def _methods(self) -> Iterator[tuple[Section, Method, Row]]:
        for section in self.sections:
            for method in section.methods:
                names = {"game": section.name, "method": method.name}
                yield section, method, section.choices | method.choices | names

    def _table(self, rows: list[Row], columns: list[str]) -> pd.DataFrame:
        """With the settings first, and `columns` even if there are no rows."""
        table = pd.DataFrame(rows)
        settings = [key for _, _, names in self._methods() for key in names]
        first = ["game", "method", *settings, *columns]
        return table.reindex(columns=list(dict.fromkeys([*first, *table.columns])))


def _qualified(job: Job, values: Row) -> Row:
    """`values`, and a column beside each regret that a learner found."""
    floors = filter(job.is_floor, values)
    return values | {f"{key}_qualifier": AT_LEAST if values[key] > 0 else NO_GAIN for key in floors}


def _identity(job: Job) -> Row:
    return {"run": one_line(job.folder), "seed": job.settings.get("seed"), "status": job.status}


def _error(job: Job) -> Row:
    return {"error": job.error and one_line(job.error)}


def load_study(folder: str | Path, *others: str | Path) -> Study:
    """The runs in or under `folder` and any `others`, finished or not.

    Examples:
        >>> from psro_ro.report import load_study
        >>> load_study("outputs")
        <Study: 1 game, 1 method, 1 run: 1 finished>
    """
    return Study([Path(each) for each in (folder, *others)])
