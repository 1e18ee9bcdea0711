"""The profiles of a role-symmetric game, gathered in flat arrays as a file lists them."""

import math
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from psro_ro.formats.role_table import RoleTable, observed
from psro_ro.support.arrays import Floats, Ints


class Group(NamedTuple):
    """The players of a profile who use one strategy."""

    strategy: int
    players: int
    samples: list[float]
    summary: tuple[float, float] | None = None
    """If `samples` holds only the mean of several: their number and standard deviation."""


class _Numbering:
    """Numbers lists of integers as they first appear. A dict of them would outweigh the table."""

    def __init__(self) -> None:
        self.items, self.starts = array("i"), array("q", [0])
        """List k is `items[starts[k] : starts[k + 1]]`."""
        self._slots = array("i", [-1]) * 8

    def __len__(self) -> int:
        return len(self.starts) - 1

    def number(self, key: "array[int]") -> int:
        if 2 * len(self) > len(self._slots):
            self._slots = array("i", [-1]) * (2 * len(self._slots))
            for number in range(len(self)):
                self._slots[self._slot(self._key(number))] = number
        if self._slots[slot := self._slot(key)] < 0:
            self._slots[slot] = len(self)
            self.items.extend(key)
            self.starts.append(len(self.items))
        return self._slots[slot]

    def _key(self, number: int) -> "array[int]":
        return self.items[self.starts[number] : self.starts[number + 1]]

    def _slot(self, key: "array[int]") -> int:
        """Its place in the hash table, or the free one that it would take."""
        slots = self._slots
        slot = hash(key.tobytes()) % len(slots)
        while slots[slot] >= 0 and self._key(slots[slot]) != key:
            slot = (slot + 1) % len(slots)
        return slot


class Profiles:
    """An entry is one mention of a profile, whose groups all have as many samples."""

    def __init__(self) -> None:
        self._numbers = _Numbering()
        """Of the profiles, each as its groups' strategies and counts."""
        self._entries = array("i")
        """Each entry's profile, and its samples for each group."""
        self._samples = array("d")
        self._summaries = array("d")
        """For the samples up to the last summary: its two figures, or else NaN."""

    def __bool__(self) -> bool:
        return bool(self._numbers)

    def add(self, groups: list[Group]) -> None:
        """A profile that was added before gains these samples."""
        key = array("i", [number for group in groups for number in group[:2]])
        self._entries.append(self._numbers.number(key))
        self._entries.append(len(groups[0].samples))
        for group in groups:
            if group.summary:
                self._summaries.extend([math.nan] * (2 * len(self._samples) - len(self._summaries)))
                self._summaries.extend(group.summary)
            self._samples.fromlist(group.samples)

    def table(self, roles: list[str], players: list[int], names: list[list[str]]) -> RoleTable:
        """The table of all that was added, which is used up."""
        groups, firsts = self._groups()
        table = RoleTable(roles, players, names, groups, np.frombuffer(self._samples))
        if self._summaries:
            counts, means, squares = self._moments(firsts)
            squares /= np.maximum(counts - 1, 1)
            squares /= counts
            return table._replace(payoffs=means, stderr=np.sqrt(squares), observations=counts)
        if len(self._samples) == len(groups):
            return table
        profiles, sizes = np.frombuffer(self._entries, np.intc).reshape(-1, 2).T
        totals = np.bincount(profiles, sizes).astype(int).repeat(np.diff(firsts))
        is_in_order = len(profiles) == len(firsts) - 1
        samples = table.payoffs if is_in_order else self._by_group(firsts, totals)
        return observed(table, samples, totals)

    def _groups(self) -> tuple[Ints, Ints]:
        """As in `RoleTable`, and `[profile + 1]`: each profile's first group."""
        pairs = np.frombuffer(self._numbers.items, np.intc).reshape(-1, 2)
        firsts, self._numbers = np.asarray(self._numbers.starts) // 2, _Numbering()
        groups = np.zeros((len(pairs), 3), dtype=np.int64)
        groups[:, 1:], groups[firsts[1:-1], 0] = pairs, 1
        del pairs
        groups[:, 0] = groups[:, 0].cumsum()
        return groups, firsts

    def _listed(self, firsts: Ints) -> Iterator[tuple[int, int, int]]:
        """Entry after entry, each group with where its samples start and end."""
        end, entries = 0, iter(self._entries)
        for profile, count in zip(entries, entries, strict=True):
            for group in range(firsts[profile], firsts[profile + 1]):
                yield group, end, (end := end + count)

    def _by_group(self, firsts: Ints, totals: Ints) -> Floats:
        """The samples, group after group."""
        given, places = self._samples, array("q", totals.cumsum() - totals)
        ordered = array("d", [0.0]) * len(given)
        for group, start, end in self._listed(firsts):
            place = places[group]
            places[group] += end - start
            ordered[place : places[group]] = given[start:end]
        return np.frombuffer(ordered)

    def _moments(self, firsts: Ints) -> tuple[Floats, Floats, Floats]:
        """`[group]`: the samples' number, their mean, and their squared distances from it."""
        counts, means, squares = (array("d", [0.0]) * firsts[-1] for _ in range(3))
        for group, start, end in self._listed(firsts):
            samples, summary = self._samples[start:end], self._summaries[2 * start : 2 * start + 2]
            count, mean = float(end - start), math.fsum(samples) / (end - start)
            if summary and not math.isnan(summary[0]):
                count, spread = summary[0], (summary[0] - 1) * summary[1] ** 2
            else:
                spread = math.fsum((sample - mean) ** 2 for sample in samples)
            if held := counts[group]:
                spread += (means[group] - mean) ** 2 * held * count / (held + count)
                mean = (held * means[group] + count * mean) / (held + count)
            counts[group], means[group] = held + count, mean
            squares[group] += spread
        del self._summaries[:]
        return np.frombuffer(counts), np.frombuffer(means), np.frombuffer(squares)
