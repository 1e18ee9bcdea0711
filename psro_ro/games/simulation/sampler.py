"""One run's samples of a simulator."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from psro_ro.formats.role_table import told_apart
from psro_ro.games.roles.spaces import Role
from psro_ro.games.simulation.draw import Call, Cell, Draw
from psro_ro.games.simulation.fetch import Fetch, Order
from psro_ro.games.simulation.identity import digest_of
from psro_ro.games.simulation.ledger import Ledger, OutOfSamplesError
from psro_ro.games.simulation.program import Program, seated
from psro_ro.games.simulation.store import Store
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import LimitError
from psro_ro.support.plugins import name_of
from psro_ro.support.workers.work import Work

MAX_HELD = 2**25
"""The payoffs that are kept at hand, beside the store."""
MAX_REQUESTED = 2**29
"""The payoffs of one request: 4 GB."""

_drifted: dict[str, str] = {}
"""A simulator that counts or caches changes its own digest as it runs, and is still the same."""


@dataclass(frozen=True)
class Sampling:
    """How a game's samples are drawn and kept. `SimulatedGame` describes these."""

    batched: bool | int = False
    timeout: float | None = None
    version: str | None = None
    folder: str | Path | None = None
    budget: int | None = None


class Sampler:
    """An episode depends on its stream, its profile's name and its index, and on nothing else."""

    def __init__(self, simulate: Callable[..., Any], roles: Sequence[Role], how: Sampling) -> None:
        self.simulate, self.roles, self.how = simulate, roles, how
        self.ledger, self._players = Ledger(), sum(role.players for role in roles)
        seats = [role for role in roles for _ in range(role.players)]
        if isinstance(simulate, Program):
            self._draw = Draw(
                simulate, simulate.name, [partial(seated, r) for r in seats], how.batched
            )
        else:
            self._draw = Draw(
                simulate, name_of(simulate), [r.space.played for r in seats], how.batched
            )
        self._names: dict[tuple[Any, ...], tuple[str, int]] = {}
        self._held: dict[tuple[int, str], Floats] = {}
        self._held_size = 0
        self._memory: tuple[object, Store] | None = None
        self._may_draw = True

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has no store open. The simulator is left to last, as it may hold its game."""
        return object.__new__, (Sampler,), (self.simulate, self.roles, self.how)

    def __setstate__(self, state: Any) -> None:
        Sampler.__init__(self, *state)

    @cached_property
    def makers(self) -> dict[str, str]:
        """A version of all that decides what a profile's name pays."""
        return {part: _drifted.get(own, own) for part, own in self._versions().items()}

    def _versions(self) -> dict[str, str]:
        simulate, batched = self.simulate, self.how.batched
        versions = {
            "set of players": ", ".join(f"{players} x {name}" for name, players, _ in self.roles),
            "batching": "rising" if batched is True else f"by {int(batched) or 1}",
        }
        if self.how.version is not None:
            return versions | {"simulator": self.how.version}
        version = simulate.version() if isinstance(simulate, Program) else digest_of(simulate)
        versions["simulator"] = version
        for name, _, space in self.roles:
            for strategy in space.all() if space.listed else ():
                part = f"strategy {space.label(strategy)} of {name}"
                versions[part] = digest_of(space.played(strategy))
        return versions

    @cached_property
    def store(self) -> Store:
        folder = Path(self.how.folder) if self.how.folder else None
        return Store(folder, self.makers if folder else {}, shared=folder is not None)

    def keep_in(self, folder: Path) -> None:
        """The place of the run's own store, unless it shares one."""
        if self.how.folder is None:
            self.store = Store(folder, self.makers, shared=False)

    def memory(self, seed: int, makers: dict[str, str]) -> Store:
        """For a run without a folder. The next one has it too, if it would draw the same."""
        if self._memory is None or self._memory[0] != (seed, makers):
            self._memory = (seed, makers), Store(None, {}, shared=False)
        return self._memory[1]

    def __enter__(self) -> None:
        """For as long as a run iterates. Afterwards its samples can still be read."""

    def __exit__(self, failure: object, *details: object) -> None:
        self.store.close()
        # An abandoned run may end long after the user has changed the simulator.
        if failure is not GeneratorExit and not isinstance(self.simulate, Program):
            now = self._versions()
            _drifted.update({now[p]: own for p, own in self.makers.items() if now[p] != own})

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Inside, samples that the store lacks raise `OutOfSamplesError`, and are not drawn."""
        self._may_draw = False
        try:
            yield
        finally:
            self._may_draw = True
            self.store.close()

    def cell(self, profile: tuple[Any, ...], stream: int) -> Cell:
        if profile not in self._names:
            self._names[profile] = self._named(profile)
        return Cell(stream, profile, *self._names[profile])

    def _named(self, profile: tuple[Any, ...]) -> tuple[str, int]:
        seats, assignment = iter(profile), {}
        names = told_apart([role.name for role in self.roles])
        for role, (_, players, space) in zip(names, self.roles, strict=True):
            counts = Counter(next(seats) for _ in range(players))
            assignment[role] = {space.label(own): count for own, count in counts.items()}
        name = json.dumps(assignment, ensure_ascii=False)
        # The order of a list of strategies decides that of the seats, and so the samples.
        salt = hashlib.sha256(name.encode(errors="replace")).digest()
        return name, int.from_bytes(salt[:8]) >> 1

    def samples(self, cells: Sequence[Cell], episodes: Sequence[int]) -> list[Floats]:
        """`[episode, player]`: the first so many of each cell, which are all of one stream."""
        found, wanted = {}, dict[str, tuple[Cell, int]]()
        for cell, count in zip(cells, episodes, strict=True):
            held = found[cell.name] = self._held.get((cell.stream, cell.name), self._none)
            if count > max(len(held), wanted.get(cell.name, (cell, 0))[1]):
                wanted[cell.name] = cell, count
        if sum(count for _, count in wanted.values()) * self._players > MAX_REQUESTED:
            raise LimitError(
                f"game.episodes: {len(wanted):,} profiles would need more than the limit of "
                f"{MAX_REQUESTED:,} payoffs at once; use fewer episodes"
            )
        if self.ledger.is_capped:
            cost = sum(self.cost(cell, count) for cell, count in wanted.values())
            if cost and self.ledger.total + cost > (self.how.budget or math.inf):
                raise OutOfSamplesError("game.samples_budget is used up")
        orders = [
            Order(cell, found[cell.name], count, self._draw) for cell, count in wanted.values()
        ]
        if orders:
            fetch = Fetch(self.store, self._draw, self._work)
            if self._may_draw:
                fetch(orders)
            elif any(fetch.read(order).missing for order in orders):
                raise OutOfSamplesError("the store lacks these samples")
        for order in orders:
            found[order.cell.name] = self._hold(order)
        return [found[cell.name][:count] for cell, count in zip(cells, episodes, strict=True)]

    def trials(self, profiles: Sequence[tuple[Any, ...]], stream: int, episodes: int) -> Floats:
        """`[profile, episode, player]`, with the same random numbers for every profile."""
        cells = [Cell(stream, profile, self._named(profile)[0], 0) for profile in profiles]
        return np.array(self.samples(cells, [episodes] * len(cells)))

    def _hold(self, order: Order) -> Floats:
        order.payoffs.flags.writeable = False
        if order.cell.salt:  # trials are not read twice
            if self._held_size > MAX_HELD:
                self._held, self._held_size = {}, 0
            self._held[order.cell.stream, order.cell.name] = order.payoffs
            self._held_size += order.payoffs[order.start :].size
            self.ledger.note(order.cell, len(order.payoffs))
        return order.payoffs

    def cost(self, cell: Cell, episodes: int) -> int:
        """The samples that reading so many would add to the ledger."""
        *_, (_, end) = self._draw.spans(episodes - 1, episodes)
        return self.ledger.unread(cell, end)

    @cached_property
    def _none(self) -> Floats:
        return np.empty((0, self._players))

    @cached_property
    def _work(self) -> Work[Call, Floats]:
        isolated = isinstance(self.simulate, Program)
        return Work(self._draw, self._draw.describe, timeout=self.how.timeout, isolated=isolated)
