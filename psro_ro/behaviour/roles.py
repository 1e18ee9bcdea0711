"""Role-symmetric games."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Answer
from psro_ro.behaviour.deviations import Deviations, deviations_of
from psro_ro.behaviour.narrator import PLAYS
from psro_ro.behaviour.sheets import Cell, Sheet, figure, sentences
from psro_ro.behaviour.tables import TableNarrator
from psro_ro.empirical.roles import MixtureSolution
from psro_ro.formats.role_table import RoleTable
from psro_ro.games.roles.base import SymmetricGame
from psro_ro.games.roles.opponents import Mixtures
from psro_ro.games.roles.table import RoleTableGame
from psro_ro.games.simulation.ledger import OutOfSamplesError
from psro_ro.support.arrays import Floats, Ints

ROLE_DRAWS = 200
"""Profiles that are drawn, to find the likeliest."""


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

    def find_deviations(self) -> list[Deviations]:
        return deviations_of(self.answer, _in_full_game, _in_populations)

    def weights(self, player: int) -> dict[Any, float]:
        pairs = zip(self.answer.strategies[player], self._mixtures[player].tolist(), strict=True)
        return {strategy: weight for strategy, weight in pairs if weight > 0}

    def correlation(self) -> str:
        return ""

    def basis(self) -> str:
        sizes = words.listing([f"{role.players:,} x {role.name}" for role in self.game.roles])
        note = f"Figures are for one player of a role; the run's regret sums over {sizes}. "
        if how := self.answer.figures.get("approximation"):
            errors = " ± is a standard error." * self.answer.is_sampled
            return f"{note}Payoffs are approximate: {how}.{errors}"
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
        profile, strategy = np.nonzero(counts)
        chances = self._chances(profile, strategy, counts[profile, strategy])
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


def _in_full_game(answer: Answer, seed: int) -> list[Deviations] | None:
    game, found = cast(SymmetricGame, answer.game), []
    if not (game.lists_strategies or answer.found):
        return None
    for role in range(len(game.roles)):
        (case,) = answer.solution.recommendations(role, False)
        tried: Sequence[Any] = list(dict.fromkeys([*answer.found[role : role + 1], *case.own]))
        tried = game.all_strategies(role) if game.lists_strategies else tried
        gains = game.gains(case.others, tried, seed)
        is_floor = not game.lists_strategies or bool(np.isnan(gains.values).any())
        values = np.where(np.abs(gains.values) <= gains.allowed, 0.0, gains.values)
        found.append(Deviations(case, tried, values, gains.errors, is_floor))
    return found


def _in_populations(answer: Answer) -> list[Deviations]:
    table, found = RoleTable.from_arrays(answer.arrays), []
    if not len(table.groups):
        return []
    game, indices = RoleTableGame(table), [range(len(own)) for own in answer.strategies]
    for role, tried in enumerate(answer.strategies):
        others = Mixtures.of(role, indices, answer.solution.weights)
        if game.can_have(game.role_players, list(map(len, others.strategies))):
            gains = game.gains(others, indices[role], 0)
            (case,) = answer.solution.recommendations(role, False)
            found.append(Deviations(case, tried, gains.values, gains.errors, is_floor=True))
    return found
