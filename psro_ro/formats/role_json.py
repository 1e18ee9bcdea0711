"""Reading the JSON of gameanalysis and EGTAOnline, in every layout of a profile."""

import json
import math
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

from psro_ro.formats.json_stream import Entries, read_payoffs_object
from psro_ro.formats.role_profiles import Group, Profiles
from psro_ro.formats.role_table import MAX_ROLE_PLAYERS, RoleTable
from psro_ro.formats.source import shown
from psro_ro.support.arrays import MAX_PAYOFF
from psro_ro.support.errors import InputError, LimitError

_TABLE_TYPES = ("game", "samplegame", "empty", "emptygame")
_LAYOUTS = (
    "{role: [[strategy, count, payoff]]}, an object with symmetry_groups, or one with players"
)


class RoleFileError(InputError):
    """A file that was read as a table by player has roles. Its object need not be parsed again."""

    def __init__(self, path: str | Path, content: dict[str, Any] | None = None) -> None:
        super().__init__(path)
        self.content = content or {}

    def __str__(self) -> str:
        return f"{self.args[0]}: is a role-symmetric game; read it with formats.read_role_table"


class _Fault(Exception):
    """What is wrong with a part of the file. The caller knows which part."""


def has_roles(content: dict[str, Any]) -> bool:
    """Whether a JSON object is meant as a role-symmetric game."""
    return "payoffs" not in content and bool({"roles", "profiles", "strategies"} & content.keys())


def read_role_table(path: str | Path) -> RoleTable:
    """The role-symmetric game in `path`, a JSON file of gameanalysis or EGTAOnline.

    A profile without payoffs counts as missing, and one that stands twice has both as samples.

    Examples:
        >>> from psro_ro.formats import read_role_table
        >>> read_role_table("roles.json").strategy_names
        [['dare', 'yield']]
    """
    return role_table(read_payoffs_object(path), str(path))


def role_table(content: dict[str, Any], source: str) -> RoleTable:
    """As `read_role_table`, for the file's object."""
    where, profiles = source, Profiles()
    try:
        reader = _Reader(content)
        if sum(reader.players) > MAX_ROLE_PLAYERS:
            raise LimitError(
                f"{source}: has more than {MAX_ROLE_PLAYERS:,} players, which is the limit"
            )
        entries = content.get("profiles", [])
        listed = entries if isinstance(entries, Entries) else _listed(entries, "profiles")
        for number, profile in enumerate(listed):
            where = f"{source}, profiles[{number}]"
            groups = reader.groups(profile)
            if groups[0].samples:
                profiles.add(groups)
    except _Fault as fault:
        raise InputError(f"{where}: {fault}") from None
    if not profiles:
        raise InputError(f"{source}: has no profile with payoffs")
    return profiles.table(list(reader.roles), reader.players, reader.names)


class _Reader:
    """The roles of one file, by which its profiles are read."""

    def __init__(self, content: dict[str, Any]) -> None:
        kind = str(content.get("type", "game")).partition(".")[0]
        if kind not in _TABLE_TYPES and "profiles" not in content:
            raise _Fault(
                f"is a game of type {shown(kind)}, which lists no profiles; in gameanalysis, "
                "save paygame.game_copy(game) instead"
            )
        self.roles: dict[str, dict[str, int]] = {}
        self.players: list[int] = []
        self.owners: list[int] = []
        for name, players, strategies in _roles(content):
            if not isinstance(name, str) or name in self.roles:
                raise _Fault(f"each role needs a name of its own, and one is {_shown(name)}")
            names = _listed(strategies, f"the strategies of role {shown(name)}")
            if not names or {type(own) for own in names} != {str} or len(set(names)) < len(names):
                raise _Fault(f"role {shown(name)} needs a list of strategy names, each once")
            self.roles[name] = {own: k for k, own in enumerate(names, len(self.owners))}
            self.owners += [len(self.players)] * len(names)
            self.players.append(_count(players, f"the number of players of role {shown(name)}", 1))
        if not self.roles:
            raise _Fault("has no role")
        self.names = [list(own) for own in self.roles.values()]

    def groups(self, profile: Any) -> list[Group]:
        """In the order of the strategies. All have as many samples, which may be none."""
        if not isinstance(profile, dict):
            raise _Fault(f"a profile is {_LAYOUTS}")
        if "symmetry_groups" in profile:
            groups = self._of_symmetry_groups(profile)
        elif "players" in profile and not self._lists_a_role(profile["players"]):
            groups = self._of_players(profile["players"])
        else:
            groups = self._of_roles(profile)
        groups = sorted(group for group in groups if group.players)
        totals, before = [0] * len(self.players), -1
        for strategy, players, samples, _ in groups:
            totals[self.owners[strategy]] += players
            if strategy == before:
                raise _Fault(f"lists {self._named(strategy)} twice")
            if len(samples) != len(groups[0].samples):
                raise _Fault(
                    f"has {len(groups[0].samples)} payoffs for {self._named(groups[0].strategy)}, "
                    f"but {len(samples)} for {self._named(strategy)}"
                )
            before = strategy
        if totals != self.players:
            role = next(r for r, total in enumerate(totals) if total != self.players[r])
            raise _Fault(
                f"the counts of role {shown(list(self.roles)[role])} add up to {totals[role]}, "
                f"but it has {self.players[role]} players"
            )
        return groups

    def _lists_a_role(self, entries: Any) -> bool:
        """A role may itself be called `players`."""
        is_objects = isinstance(entries, list) and entries and isinstance(entries[0], dict)
        return "players" in self.roles and not is_objects

    def _of_roles(self, profile: dict[str, Any]) -> list[Group]:
        groups = []
        for role, entries in profile.items():
            if type(entries) is not list:
                raise _Fault(f"a profile is {_LAYOUTS}")
            for entry in entries:
                if type(entry) is not list or len(entry) != 3:
                    raise _Fault(f"{_shown(entry)} is not [strategy, count, payoff]")
                strategy, count = self._strategy(role, entry[0]), _count(entry[1], "a count")
                given = entry[2] if type(entry[2]) is list else entry[2:]
                groups.append(Group(strategy, count, list(map(_payoff, given)) if count else []))
        return groups

    def _of_players(self, players: Any) -> list[Group]:
        """One observation, as a simulator prints it."""
        payoffs: dict[int, list[float]] = {}
        for player in _listed(players, "players"):
            role, strategy, payoff = _fields(player, "role", "strategy", "payoff")
            payoffs.setdefault(self._strategy(role, strategy), []).append(_payoff(payoff))
        return [Group(k, len(own), [math.fsum(own) / len(own)]) for k, own in payoffs.items()]

    def _of_symmetry_groups(self, profile: dict[str, Any]) -> list[Group]:
        entries, groups = _listed(profile["symmetry_groups"], "symmetry_groups"), []
        for entry in entries:
            role, strategy, count = _fields(entry, "role", "strategy", "count")
            groups.append(Group(self._strategy(role, strategy), _count(count, "a count"), []))
        if profile.get("observations"):
            ids = [_shown(*_fields(entry, "id")) for entry in entries]
            if len(set(ids)) < len(ids):
                raise _Fault("two symmetry groups have the same id")
            for observation in _listed(profile["observations"], "observations"):
                self._observe(observation, dict(zip(ids, groups, strict=True)))
            return groups
        count = profile.get("observations_count", profile.get("sample_count"))
        if count == 0 or all(entry.get("payoff") is None for entry in entries):
            return groups
        summarised = []
        for entry, group in zip(entries, groups, strict=True):
            if group.players:
                mean, deviation, summary = (
                    _payoff(entry.get("payoff")),
                    entry.get("payoff_sd"),
                    None,
                )
                if deviation is not None and count is not None:
                    number = _payoff(count, "observations_count")
                    summary = (number, _payoff(deviation, "payoff_sd")) if number > 1 else None
                summarised.append(group._replace(samples=[mean], summary=summary))
        return summarised

    def _observe(self, observation: Any, groups: dict[str, Group]) -> None:
        """Add its sample to each of `groups`, which are by id."""
        by_group = isinstance(observation, dict) and "symmetry_groups" in observation
        key, *fields = ("symmetry_groups", "id", "payoff") if by_group else ("players", "sid", "p")
        payoffs: dict[str, list[float]] = {name: [] for name in groups}
        for entry in _listed(_fields(observation, key)[0], key):
            name, payoff = _fields(entry, *fields)
            if (own := payoffs.get(_shown(name))) is None:
                raise _Fault(f"an observation has {fields[0]} {_shown(name)}, and no group does")
            own.append(_payoff(payoff))
        for group, own in zip(groups.values(), payoffs.values(), strict=True):
            if group.players:
                if len(own) != (wanted := 1 if by_group else group.players):
                    named = self._named(group.strategy)
                    raise _Fault(f"an observation has {len(own)} payoffs for {named}, not {wanted}")
                group.samples.append(math.fsum(own) / len(own))

    def _strategy(self, role: Any, strategy: Any) -> int:
        try:
            return self.roles[role][strategy]
        except (KeyError, TypeError):
            if isinstance(role, str) and role in self.roles:
                raise _Fault(f"{_shown(strategy)} is no strategy of role {shown(role)}") from None
            roles = shown(", ".join(self.roles))
            raise _Fault(f"{_shown(role)} is no role; the roles are {roles}") from None

    def _named(self, strategy: int) -> str:
        role = self.owners[strategy]
        start = [0, *accumulate(map(len, self.names))][role]
        return (
            f"{shown(self.names[role][strategy - start])} of role {shown(list(self.roles)[role])}"
        )


def _roles(content: dict[str, Any]) -> Iterator[list[Any]]:
    """Each role's name, players and strategies."""
    if "roles" in content:
        for role in _listed(content["roles"], "roles"):
            yield _fields(role, "name", "count", "strategies")
        return
    players, strategies = content.get("players"), content.get("strategies")
    if not isinstance(players, dict) or not isinstance(strategies, dict):
        raise _Fault("needs a list of roles, or players and strategies that are objects by role")
    for name in players.keys() ^ strategies.keys():
        raise _Fault(f"role {shown(name)} must stand in both players and strategies")
    yield from ([name, players[name], own] for name, own in strategies.items())


def _listed(entries: Any, what: str) -> list[Any]:
    if not isinstance(entries, list):
        raise _Fault(f"{what} must be a list")
    return entries


def _fields(entry: Any, *keys: str) -> list[Any]:
    try:
        return [entry[key] for key in keys]
    except (KeyError, TypeError):
        raise _Fault(f"{_shown(entry)} is not an object with {', '.join(keys)}") from None


def _count(value: Any, what: str, least: int = 0) -> int:
    if type(value) is float and value.is_integer():
        value = int(value)
    if type(value) is not int or value < least:
        raise _Fault(f"{what} is {_shown(value)}, not a whole number from {least} up")
    return value


def _payoff(value: Any, what: str = "a payoff") -> float:
    if type(value) not in (float, int) or not -MAX_PAYOFF <= value <= MAX_PAYOFF:
        raise _Fault(f"{what} is {_shown(value)}, not a finite number below {MAX_PAYOFF:g} in size")
    return float(value)


def _shown(value: Any) -> str:
    """A piece of JSON for a message."""
    if type(value) is int and abs(value) < 10**18:
        return str(value)
    return shown(value) if isinstance(value, str) else shown(json.dumps(value))[1:-1]
