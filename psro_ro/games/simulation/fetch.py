"""Getting samples from a store, and drawing those that it lacks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby

import numpy as np

from psro_ro.games.simulation.draw import Call, Cell, Draw
from psro_ro.games.simulation.store import Row, Store
from psro_ro.support.arrays import Floats
from psro_ro.support.workers.work import Work


class Order:
    """A cell's first `episodes`, or the rest of their last call too, of which some are `held`."""

    def __init__(self, cell: Cell, held: Floats, episodes: int, draw: Draw) -> None:
        self.cell, self.start = cell, len(held)
        *_, (_, stop) = draw.spans(episodes - 1, episodes)
        self.payoffs = np.full((stop, held.shape[1]), np.nan)
        """`[episode, player]`, with NaN for what has not come."""
        self.payoffs[: len(held)] = held
        self.missing = stop - len(held)

    def fill(self, first: int, payoffs: Floats) -> None:
        part = self.payoffs[first : first + len(payoffs)]
        self.missing -= int(np.isnan(part[:, 0]).sum())
        part[:] = payoffs[: len(part)]


class Fetch:
    """Fills orders. A profile that another run is drawing is put off, and then waited for."""

    def __init__(self, store: Store, draw: Draw, work: Work[Call, Floats]) -> None:
        self._store, self._draw, self._work = store, draw, work
        self._claimed: dict[str, Order] = {}

    def __call__(self, orders: Sequence[Order]) -> None:
        """All are of one stream."""
        try:
            while orders := [order for order in orders if self.read(order).missing]:
                with closing(self._work.results(self._calls(orders))) as arrivals:
                    for arrived in arrivals:
                        self._keep(arrived)
        finally:
            for name in list(self._claimed):
                self._release(name)

    def read(self, order: Order) -> Order:
        """Fill in what the store has."""
        stop, players = order.payoffs.shape
        if order.missing:
            for first, flat in self._store.read(
                order.cell.stream, order.cell.name, order.start, stop
            ):
                order.fill(first, flat.reshape(-1, players))
        return order

    def _calls(self, orders: Sequence[Order]) -> Iterator[Call]:
        # Only a run that holds no claim waits for one, so no two can wait for each other.
        free = (order for order in orders if self._claim(order, wait=False))
        first = next(free, None)
        if first is None:
            self._claim(first := orders[0], wait=True)
        for part in [first], free:
            for order in part:
                if not self.read(order).missing:  # another run may have drawn it meanwhile
                    self._release(order.cell.name)
                for start, end in self._draw.spans(order.start, len(order.payoffs)):
                    if np.isnan(order.payoffs[start:end, 0]).any():
                        yield Call(order.cell, start, end - start)

    def _claim(self, order: Order, wait: bool) -> bool:
        if claimed := self._store.claim(order.cell.stream, order.cell.name, wait):
            self._claimed[order.cell.name] = order
        return claimed

    def _release(self, name: str) -> None:
        self._store.release(self._claimed.pop(name).cell.stream, name)

    def _keep(self, arrived: list[tuple[Call, Floats]]) -> None:
        rows = list(_rows(arrived))
        self._store.add(rows)
        for row in rows:
            order = self._claimed[row.profile]
            order.fill(row.first, row.payoffs)
            if not order.missing:
                self._release(row.profile)


def _rows(arrived: list[tuple[Call, Floats]]) -> Iterator[Row]:
    """Consecutive episodes share a row."""
    starts = np.cumsum([0, *(call.episodes for call, _ in arrived)]).tolist()
    runs = [
        (call.cell.name, call.first - start)
        for (call, _), start in zip(arrived, starts, strict=False)
    ]
    for _, places in groupby(range(len(arrived)), runs.__getitem__):
        calls, payoffs = zip(*map(arrived.__getitem__, places), strict=True)
        yield Row(calls[0].cell.stream, calls[0].cell.name, calls[0].first, np.concatenate(payoffs))
