"""The payoffs of a role-symmetric game by strategy counts, for the profiles that are known."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from psro_ro.formats.table import Table, shown_profile
from psro_ro.support.arrays import Arrays, Bools, Floats, Ints
from psro_ro.support.display import by_sizes, counted, described, listed
from psro_ro.support.errors import InputError

MAX_ROLE_PLAYERS = 10_000
"""In all roles together."""
_BATCH = 2**14
"""The samples that are summed at a time, so that no copy of them all is made."""


class RoleTable(NamedTuple):
    """A row for each group: the players of one profile who use one strategy.

    Strategies are numbered through all roles. With `stderr` the payoffs are estimated means.
    `role_names`, `players` and `strategy_names` have an entry for each role.

    Examples:
        >>> from psro_ro.formats import read_role_table
        >>> read_role_table("roles.json").players
        [2]
    """

    role_names: list[str]
    players: list[int]
    strategy_names: list[list[str]]
    groups: Ints
    """`[group, 3]`: the profile, the strategy and the count, ascending. Profiles count from 0."""
    payoffs: Floats
    """`[group]`: of each of its players."""
    stderr: Floats | None = None
    observations: Floats | None = None
    """`[group]`: how many samples its profile has."""
    samples: Floats | None = None
    """The mean payoff of a group in each observation, group after group."""

    def __repr__(self) -> str:
        roles = [
            f"{count} {name}" for count, name in zip(self.players, self.role_names, strict=True)
        ]
        sizes = by_sizes([len(own) for own in self.strategy_names])
        return described(self, listed(roles), sizes, counted(len(self.firsts), "profile"))

    @property
    def owners(self) -> Ints:
        """`[strategy]`: its role."""
        return np.repeat(np.arange(len(self.players)), list(map(len, self.strategy_names)))

    @property
    def firsts(self) -> Ints:
        """`[profile]`: its first group."""
        return np.flatnonzero(np.diff(self.groups[:, 0], prepend=-1))

    @property
    def welfare(self) -> Floats:
        """`[profile]`."""
        return np.bincount(self.groups[:, 0], self.groups[:, 2] * self.payoffs).astype(float)

    def dense(self, values: Floats | Ints, elsewhere: float = np.nan) -> Floats:
        """`[group]` `values` as `[profile, strategy]`, with `elsewhere` where nobody plays."""
        array = np.full((len(self.firsts), len(self.owners)), elsewhere)
        array[self.groups[:, 0], self.groups[:, 1]] = values
        return array

    def restricted(self, strategies: Sequence[Sequence[int]]) -> "RoleTable":
        """The profiles of some `strategies` of each role, which are numbered as they are listed."""
        starts = np.cumsum([0, *map(len, self.strategy_names)])
        chosen = np.concatenate([starts[r] + np.array(own) for r, own in enumerate(strategies)])
        numbers = np.full(starts[-1], -1)
        numbers[chosen] = np.arange(len(chosen))
        profile, strategy = self.groups[:, 0], numbers[self.groups[:, 1]]
        is_kept: Bools = np.bincount(profile, strategy < 0) == 0
        rows = np.flatnonzero(is_kept[profile])
        rows = rows[np.lexsort((strategy[rows], profile[rows]))]
        renumbered = (is_kept.cumsum() - 1)[profile[rows]]
        samples = None
        if self.samples is not None and self.observations is not None:
            sizes = self.observations.astype(int)
            shifts = sizes.cumsum()[rows] - sizes[rows].cumsum()
            samples = self.samples[np.arange(sizes[rows].sum()) + np.repeat(shifts, sizes[rows])]
        return RoleTable(
            self.role_names,
            self.players,
            [[self.strategy_names[r][s] for s in own] for r, own in enumerate(strategies)],
            np.column_stack([renumbered, strategy[rows], self.groups[rows, 2]]),
            self.payoffs[rows],
            None if self.stderr is None else self.stderr[rows],
            None if self.observations is None else self.observations[rows],
            samples,
        )

    def arrays(self) -> Arrays:
        """The table as a run folder stores it."""
        arrays = zip(self._fields[3:], self[3:], strict=True)
        names = np.asarray(json.dumps(self[:3]).encode())
        return {"roles": names, **{name: np.asarray(a) for name, a in arrays if a is not None}}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "RoleTable":
        """The table from what `arrays` gave."""
        roles, players, names = json.loads(arrays["roles"].item())
        return cls(roles, players, names, **{k: arrays[k] for k in cls._fields[3:] if k in arrays})


def grouped(profiles: Ints) -> tuple[Ints, Ints]:
    """The groups of `[profile, player]` strategies, and `[profile, player]` each player's group."""
    size = profiles.max(initial=0) + 1
    keys = np.arange(len(profiles))[:, None] * size + profiles
    distinct, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.column_stack([*np.divmod(distinct, size), counts]), places.reshape(profiles.shape)


def observed(table: RoleTable, samples: Floats, observations: Ints) -> RoleTable:
    """`table` with these samples, and their means and standard errors."""
    means, squares = np.empty((2, len(observations)))
    starts = np.append(0, observations.cumsum())
    cuts = np.unique(np.append(starts.searchsorted(range(0, len(samples), _BATCH)), len(means)))
    for first, last in pairwise(cuts):
        counts, own = observations[first:last], samples[starts[first] : starts[last]]
        owners = np.repeat(np.arange(len(counts)), counts)
        means[first:last] = mean = np.bincount(owners, own) / counts
        squares[first:last] = np.bincount(owners, np.square(own - mean[owners]))
    stderr = np.sqrt(squares / np.maximum(observations - 1, 1) / observations)
    return table._replace(
        payoffs=means, stderr=stderr, observations=observations.astype(float), samples=samples
    )


def own_roles(table: Table) -> RoleTable:
    """A table by player, with each player as a role."""
    players, sizes = len(table.payoffs), table.payoffs.shape[1:]
    profiles = np.indices(sizes).reshape(players, -1).T + np.cumsum([0, *sizes[:-1]])
    payoffs, stderr = (
        None if each is None else each.reshape(players, -1).T.ravel()
        for each in (table.payoffs, table.stderr)
    )
    assert payoffs is not None
    names = table.player_names, [1] * players, table.strategy_names
    return RoleTable(*names, grouped(profiles)[0], payoffs, stderr)


def as_one_role(table: Table, source: str, averaged: bool) -> RoleTable:
    """A symmetric table as a game of one role. If `averaged`, chance seats the players."""
    names, players = table.strategy_names[0], len(table.payoffs)
    if any(len(own) != len(names) for own in table.strategy_names):
        sizes = " x ".join(map(str, table.payoffs.shape[1:]))
        raise InputError(f"{source}: game.one_population needs a symmetric table, not {sizes}")
    seats = np.indices(table.payoffs.shape[1:]).reshape(players, -1)
    strategies = np.array(
        [_matched(own, names)[seat] for own, seat in zip(table.strategy_names, seats, strict=True)]
    )
    ordered = np.ravel_multi_index(tuple(np.sort(strategies, axis=0)), table.payoffs.shape[1:])
    distinct, profile = np.unique(ordered, return_inverse=True)
    groups, _ = grouped(np.column_stack(np.unravel_index(distinct, table.payoffs.shape[1:])))
    keys = groups[:, 0] * len(names) + groups[:, 1]
    group = np.searchsorted(keys, profile * len(names) + strategies).ravel()

    def mean(cells: Floats) -> Floats:
        return np.asarray(np.bincount(group, cells.ravel()) / np.bincount(group))

    payoffs, given = mean(table.payoffs), table.payoffs.ravel()
    differs = ~np.isclose(payoffs[group], given, rtol=1e-12, atol=0)
    if differs.any() and not averaged:
        player, *cell = map(int, np.unravel_index(differs.argmax(), table.payoffs.shape))
        raise InputError(
            f"{source}: game.one_population needs a symmetric table, but at "
            f"{shown_profile(table.strategy_names, cell)} the payoff of "
            f"{table.player_names[player]} changes when the players change seats"
        )
    stderr = None if table.stderr is None else mean(table.stderr)
    return RoleTable(["players"], [players], [told_apart(names)], groups, payoffs, stderr)


def _matched(own: Sequence[str], names: Sequence[str]) -> Ints:
    """Where each of `own` stands in `names`: by name if they have the same, else by position."""
    places = {name.casefold(): place for place, name in enumerate(names)}
    folded = [name.casefold() for name in own]
    is_named = len(places) == len(names) and places.keys() == set(folded)
    return np.array([places[name] for name in folded]) if is_named else np.arange(len(own))


def told_apart(names: Sequence[str], numbers: Iterable[int] | None = None) -> list[str]:
    """Distinct names: an empty or repeated one is followed by `#` and its number.

    By default that is its place from 0. It is added again while the result is another's name.
    """
    kept = {name for name, count in Counter(names).items() if name and count == 1}
    distinct = []
    for name, number in zip(names, numbers or range(len(names)), strict=False):
        if name not in kept:
            name += f"#{number}"
            while name in kept:
                name += f"#{number}"
        distinct.append(name)
    return distinct
