"""Games whose strategies have names that say what they are: tables and simulators."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.narrator import Narrator
from psro_ro.behaviour.sheets import MAX_ROWS, Cell, Row, Sheet, figure, ranked, share
from psro_ro.formats.role_table import told_apart
from psro_ro.games.mixture import Mixture

SHOWN_IN_USE, SHOWN_UNUSED = 8, 4


class TableNarrator(Narrator):
    lists_gains = True

    def weights(self, player: int) -> dict[Any, float]:
        """Of each pure strategy in use."""
        support, weights = self.answer.support, defaultdict[Hashable, float](float)
        for index, weight in support.mixture(player).items():
            if isinstance(strategy := support.strategies[player][index], Mixture):
                for pure in np.flatnonzero(strategy.weights).tolist():
                    weights[pure] += weight * strategy.weights[pure]
            else:
                weights[strategy] += weight
        return weights

    def mixtures(self) -> list[Sheet]:
        rows = [row for player in range(len(self.players)) for row in self._strategies(player)]
        whose = "the others'" if self.answer.concept.altruistic else "their"
        note = f"If one player alone always plays a strategy, {whose} payoff rises by its gain."
        if any(each.is_floor for own in self.deviations for each in own):
            note += " Not every strategy was tried."
        sizes = [len(self.weights(player)) for player in range(len(self.players))]
        if max(sizes) > SHOWN_IN_USE:
            note += f" The mixtures have {words.listing([f'{n:,}' for n in sizes])} strategies."
        title, columns = "Mixtures, and each strategy's gain", ["played", "gain"]
        note, shown = f"{note} {self.correlation()}".strip(), SHOWN_IN_USE + SHOWN_UNUSED
        absent: list[Cell] | None = [share(0), None] if max(sizes) <= MAX_ROWS else None
        sheets = [Sheet(title, ("", "strategy"), columns, rows, note, shown, 0, absent)]
        is_disobeyed = any(case.gain for own in self.deviations for case in own)
        if self.answer.concept.per_recommendation and is_disobeyed:
            sheets.append(self._recommendations())
        return sheets

    def _strategies(self, player: int) -> Iterator[Row]:
        """Those in use by their weight, and then the others by their gain."""
        weights, cases = self.weights(player), self.deviations[player]
        gains: dict[Any, Cell] = {}
        if cases and all(case.tried == cases[0].tried for case in cases):
            values = np.sum([case.gains for case in cases], axis=0)
            errors = [case.errors for case in cases if case.errors is not None]
            spread = np.linalg.norm(errors, axis=0) if errors else np.full(len(values), np.nan)
            for k in np.argsort(-values, kind="stable").tolist():
                strategy = cases[0].tried[k]
                is_wanted = len(gains) < MAX_ROWS or strategy in weights
                if is_wanted and not isinstance(strategy, Mixture):
                    gains[strategy] = figure(values[k], spread[k])
        used = sorted(weights, key=lambda strategy: -weights[strategy])[:MAX_ROWS]
        unused = [strategy for strategy in gains if strategy not in weights]
        order = [
            *used[:SHOWN_IN_USE],
            *unused[:SHOWN_UNUSED],
            *used[SHOWN_IN_USE:],
            *unused[SHOWN_UNUSED:],
        ]
        shown = min(len(used), SHOWN_IN_USE) + SHOWN_UNUSED
        ranks = {s: k + MAX_ROWS * (k >= shown) for k, s in enumerate(order)}
        names = told_apart([words.brief(self.answer.name(player, s)) for s in order])
        for strategy, name in zip(order, names, strict=True):
            cells = [share(weights.get(strategy, 0.0)), gains.get(strategy)]
            yield Row((self.players[player], name), cells, ranks[strategy])

    def _recommendations(self) -> Sheet:
        rows: list[Row] = []
        for player, cases in enumerate(self.deviations):
            ordered = sorted(cases, key=lambda own: (-own.gain, -own.case.probability))[:MAX_ROWS]
            told = told_apart([self.answer.name(player, own.case.own[0]) for own in ordered])
            entries: list[tuple[list[str], list[Cell]]] = []
            for own, name in zip(ordered, told, strict=True):
                reply = self.answer.name(player, own.tried[own.best]) if own.gain else "obey"
                cells: list[Cell] = [words.brief(reply), figure(own.gain, own.error, own.is_floor)]
                entries.append(([self.players[player], words.brief(name)], cells))
            rows += ranked(entries)
        note = "Each gain is weighted by how often the recommendation is made."
        title = "The best reply to each recommendation"
        return Sheet(title, ("", "told"), ["best reply", "gain"], rows, note, SHOWN_IN_USE)
