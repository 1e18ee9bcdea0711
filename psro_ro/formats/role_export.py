"""Writing a role-symmetric game as the JSON of gameanalysis or EGTAOnline."""

import json
import logging
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from psro_ro.formats.atomic import atomic_write
from psro_ro.formats.role_table import RoleTable, told_apart
from psro_ro.support.errors import InputError

log = logging.getLogger(__name__)

Layout: TypeAlias = Literal["gameanalysis", "summary", "observations", "full"]
"""That of gameanalysis, or one of the three granularities of EGTAOnline."""


class _Group(NamedTuple):
    profile: int
    described: dict[str, Any]
    """Its id, role, strategy and count."""
    payoff: float
    samples: list[float]
    observations: float
    deviation: float | None


def write_role_table(table: RoleTable, path: str | Path, layout: Layout | None = None) -> None:
    """Write `table` atomically to the .json file `path`, with its samples if it has them.

    `layout` is `gameanalysis` by default, unless the table has only a summary of its samples.
    `summary` keeps their number, mean and standard deviation. `full` gives each player the mean
    payoff of their group in an observation.

    Examples:
        >>> from psro_ro.formats import read_role_table, write_role_table
        >>> write_role_table(read_role_table("roles.json"), "copy.json")
    """
    is_summary = table.samples is None and table.observations is not None
    layout = layout or ("summary" if is_summary else "gameanalysis")
    if layout not in get_args(Layout):
        raise InputError(f"layout: {layout!r} is not one of {', '.join(get_args(Layout))}")
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"{path}: a role-symmetric game is written as .json")
    if is_summary and layout != "summary":
        raise InputError(f"{path}: this game has means and no samples; use the layout summary")
    if table.stderr is not None and table.observations is None:
        log.warning("%s: holds means alone; the format has no place for standard errors.", path)
    roles, names = told_apart(table.role_names), list(map(told_apart, table.strategy_names))
    profiles = [list(own) for _, own in groupby(_groups(table, roles, names), lambda g: g.profile)]
    content: dict[str, Any]
    if layout == "gameanalysis":
        content = {
            "type": "game.1" if table.samples is None else "samplegame.1",
            "players": dict(zip(roles, table.players, strict=True)),
            "strategies": dict(zip(roles, names, strict=True)),
            "profiles": [_by_role(own, table.samples is not None) for own in profiles],
        }
    else:
        described = zip(roles, table.players, names, strict=True)
        content = {
            "roles": [{"name": name, "count": n, "strategies": own} for name, n, own in described],
            "profiles": [_by_symmetry_group(own, layout) for own in profiles],
        }
    with atomic_write(path) as file:
        file.write(json.dumps(content).encode() + b"\n")


def _groups(table: RoleTable, roles: list[str], names: list[list[str]]) -> Iterator[_Group]:
    strategies = [(role, name) for role, own in zip(roles, names, strict=True) for name in own]
    end = 0
    for number, (profile, strategy, count) in enumerate(table.groups.tolist()):
        role, name = strategies[strategy]
        payoff, observations, deviation = float(table.payoffs[number]), 1.0, None
        if table.observations is not None and table.stderr is not None:
            observations = float(table.observations[number])
            if observations > 1:
                deviation = float(table.stderr[number] * np.sqrt(observations))
        start, end = end, end + int(observations)
        samples = [payoff] if table.samples is None else table.samples[start:end].tolist()
        described = {"id": number, "role": role, "strategy": name, "count": count}
        yield _Group(profile, described, payoff, samples, observations, deviation)


def _by_role(groups: list[_Group], sampled: bool) -> dict[str, Any]:
    profile: dict[str, Any] = {}
    for group in groups:
        _, role, strategy, count = group.described.values()
        paid = group.samples if sampled else group.payoff
        profile.setdefault(role, []).append([strategy, count, paid])
    return profile


def _by_symmetry_group(groups: list[_Group], layout: Layout) -> dict[str, Any]:
    if layout == "summary":
        count = groups[0].observations
        summaries = [g.described | {"payoff": g.payoff, "payoff_sd": g.deviation} for g in groups]
        return {
            "id": groups[0].profile,
            "observations_count": int(count) if count.is_integer() else count,
            "symmetry_groups": summaries,
        }
    described, observations = [group.described for group in groups], []
    for payoffs in zip(*(group.samples for group in groups), strict=True):
        paid = list(zip(described, payoffs, strict=True))
        observations.append(
            {"symmetry_groups": [{"id": own["id"], "payoff": payoff} for own, payoff in paid]}
            if layout == "observations"
            else {"players": [{"sid": g["id"], "p": p} for g, p in paid for _ in range(g["count"])]}
        )
    return {"id": groups[0].profile, "symmetry_groups": described, "observations": observations}
