"""The report as one HTML page that needs no other file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from psro_ro.report.canvas import Picture
from psro_ro.report.grouping import (
    Section,
    Value,
    parent_choice,
    proper_name,
    rank,
    setting_value,
)
from psro_ro.report.jobs import FINISHED, Job
from psro_ro.report.markup import render
from psro_ro.report.study import Study
from psro_ro.report.tables import Table


class Chapter(NamedTuple):
    """What is shown of one game."""

    section: Section
    prefix: str
    """The start of its files' names."""
    pictures: list[Picture]
    tables: list[Table]


def render_page(study: Study, chapters: Sequence[Chapter], overview: Picture | None) -> bytes:
    left_out = [job for job in study.jobs if job.status not in FINISHED]
    return render(
        "psro_ro.report",
        "page.html",
        {"settings": _settings, "reading": _reading},
        study=study,
        title=", ".join(folder.resolve().name for folder in study.folders),
        chapters=chapters,
        overview=overview,
        left_out=sorted(left_out, key=lambda job: job.status != "failed"),
        versions=_versions(study.jobs),
    )


def _reading(section: Section) -> list[str]:
    """What the solutions are, and which of their figures are exact."""
    lines = []
    for facts in (job.facts for job in section.jobs if job.facts):
        kind = facts["regret_kind"] or "not computed"
        regret = "at least what was found" if facts["regret_is_floor"] else kind
        solver = proper_name(facts["solver"])
        lines.append(f"Solution: {solver}. Payoffs: {facts['payoff_kind']}. Regret: {regret}.")
    return list(dict.fromkeys(lines))


def _settings(section: Section) -> list[tuple[str, str]]:
    """Every value of every setting. One that follows from a choice is given by choice."""
    keys = sorted({key for job in section.jobs for key in job.settings})
    parents = {key: parent_choice(key, keys) for key in keys}
    seen: dict[str, dict[Value, set[Value]]] = {key: defaultdict(set) for key in keys}
    for job in section.jobs:
        for key, value in job.settings.items():
            seen[key][job.settings.get(parents[key], "")].add(setting_value(value))
    rows = []
    for key, by_choice in seen.items():
        lists = {choice: _listed(values) for choice, values in by_choice.items()}
        choices = set().union(*seen[parents[key]].values()) if parents[key] else {""}
        if len(set(lists.values())) == 1 and choices == lists.keys():
            rows.append((key, lists.popitem()[1]))
        else:
            rows += [(f"{key} ({choice})", values) for choice, values in lists.items()]
    return rows


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(map(str, sorted(values, key=rank)))


def _versions(jobs: Sequence[Job]) -> dict[str, str]:
    """With the number of runs of each, where a study was run on several."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        for package, version in job.manifest.get("versions", {}).items():
            counts[package][version] += 1
    return {
        package: ", ".join(
            f"{each} ({n} runs)" if len(seen) > 1 else each for each, n in seen.items()
        )
        for package, seen in counts.items()
    }
