"""Games whose strategies have names that say what they are: tables, simulators and roles."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.narrator import PLAYS, Narrator
from psro_ro.behaviour.sheets import MAX_ROWS, Cell, Row, Sheet, figure, ranked, sentences, share
from psro_ro.empirical.roles import MixtureSolution
from psro_ro.formats.role_table import RoleTable, told_apart
from psro_ro.games.mixture import Mixture
from psro_ro.games.roles.base import SymmetricGame
from psro_ro.games.simulation.ledger import OutOfSamplesError
from psro_ro.support.arrays import Floats, Ints

SHOWN_IN_USE, SHOWN_UNUSED = 8, 4
ROLE_DRAWS = 200
"""Profiles that are drawn, to find the likeliest."""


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
        title, columns = "Mixtures, and each strategy's gain", ["played", "gain"]
        note, shown = f"{note} {self.correlation()}".strip(), SHOWN_IN_USE + SHOWN_UNUSED
        is_whole = all(len(self.weights(p)) <= MAX_ROWS for p in range(len(self.players)))
        absent: list[Cell] | None = [share(0), None] if is_whole else None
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


class RoleNarrator(TableNarrator):
    """Each population is a role, whose players draw from its mixture independently."""

    @cached_property
    def _table(self) -> RoleTable:
        """The profiles in use, from the samples; or else those that the phase's file has."""
        game, answer = cast(SymmetricGame, self.game), self.answer
        if answer.is_whole and game.sampler and not answer.figures.get("approximation"):
            (case,) = answer.solution.recommendations(0, False)
            rows = game.profiles(game.opponents(case.others, answer.cell_seed), case.own)
            profiles = list(dict.fromkeys(chain(*rows)))
            with suppress(OutOfSamplesError), game.sampler.reading():
                return game.table(answer.strategies, profiles, answer.cell_seed)
        return RoleTable.from_arrays(answer.arrays)

    @property
    def _mixtures(self) -> list[Any]:
        return cast(MixtureSolution, self.answer.solution).mixtures

    def weights(self, player: int) -> dict[Any, float]:
        pairs = zip(self.answer.strategies[player], self._mixtures[player].tolist(), strict=True)
        return {strategy: weight for strategy, weight in pairs if weight > 0}

    def correlation(self) -> str:
        return ""

    def basis(self) -> str:
        sizes = words.listing([f"{role.players:,} x {role.name}" for role in self.game.roles])
        note = f"Figures are for one player of a role; the run's regret sums over {sizes}. "
        if how := self.answer.figures.get("approximation"):
            return f"{note}Payoffs are approximate: {how}."
        return note + super().basis()

    def payoff(self, player: int) -> Cell:
        table, error = self._table, None
        if table.stderr is not None and len(table.groups):
            profile, strategy, count = table.groups.T
            chances = self._chances(*table.groups.T)
            if abs(chances.sum() - 1) < 1e-6:
                own = (table.owners[strategy] == player) * count / table.players[player]
                error = float((chances[profile] * own) @ table.stderr)
        return figure(self.answer.solution.payoffs[self.game.seats[player]], error)

    def _chances(self, profile: Ints, strategy: Ints, count: Ints) -> Floats:
        """`[profile]`, from its groups: a product of multinomial probabilities."""
        orders = sum(math.lgamma(role.players + 1) for role in self.game.roles)
        factorials = np.append(0, np.log(np.arange(1, count.max() + 1)).cumsum())
        with np.errstate(divide="ignore"):
            terms = count * np.log(self.answer.solution.weights[strategy]) - factorials[count]
        return np.asarray(np.exp(orders + np.bincount(profile, terms)))

    def plays(self) -> Sheet:
        rng, roles = self.rng("example plays"), zip(self.game.roles, self._mixtures, strict=True)
        drawn = np.hstack([rng.multinomial(r.players, p / p.sum(), ROLE_DRAWS) for r, p in roles])
        counts = np.array(list(Counter(map(tuple, drawn.tolist()))))
        chances = self._chances(*np.nonzero(counts), counts[counts > 0])
        rows = [
            (f"play {place}", f"{words.percent(chances[k])} of plays: {self._told(counts[k])}")
            for place, k in enumerate(np.argsort(-chances, kind="stable")[:PLAYS].tolist(), 1)
        ]
        note = "Payoffs are estimates." * self.answer.is_sampled
        return sentences("Likely plays", rows, note)

    def _told(self, counts: Ints) -> str:
        table, used = self._table, np.flatnonzero(counts)
        profile, strategy, count = table.groups.T
        fitting = np.bincount(profile, counts[strategy] == count) == len(used)
        paid = table.payoffs[fitting[profile]] if len(profile) else ()
        names = [name for own in table.strategy_names for name in own]
        parts = [
            f"{counts[k]:,} of the {self.players[table.owners[k]]} "
            f'play{"s" * int(counts[k] == 1)} "{words.brief(names[k])}"'
            + (f" (payoff {words.amount(paid[place])})" if len(paid) else "")
            for place, k in enumerate(used.tolist())
        ]
        more = [f"{len(parts) - words.MAX_MOVES:,} more groups"] * (len(parts) > words.MAX_MOVES)
        return "; ".join(parts[: words.MAX_MOVES] + more) + "."
