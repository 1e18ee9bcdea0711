"""Bargaining: when the players agree, who gets what, what is lost, and how they open."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Support
from psro_ro.behaviour.deviations import Deviations
from psro_ro.behaviour.narrator import PLAYS, Narrator
from psro_ro.behaviour.sheets import Cell, Row, Sheet, figure, ranked, sentences, share
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.game import BargainingGame
from psro_ro.games.bargaining.outcomes import Tally
from psro_ro.games.bargaining.strategy import BargainingStrategy, play

MAX_TYPES = 1000
"""Whose first offers are listed."""
SHOWN_TYPES = 5
TOLD_OFFERS = 6


class BargainingNarrator(Narrator):
    @property
    def _deals(self) -> Deals:
        return cast(BargainingGame, self.game).deals

    def _tally_of(self, support: Support) -> Tally:
        return Tally(self._deals, support.strategies, support.profiles, support.weights)

    @cached_property
    def _tally(self) -> Tally:
        return self._tally_of(self.answer.support)

    def particulars(self) -> list[Sheet]:
        return [
            self._agreement(),
            self._shares(),
            self._losses(),
            self._openings_by_group(),
            self._openings_by_type(),
        ]

    def _agreement(self) -> Sheet:
        agreed = self._tally.agreed
        rows = [Row(("a deal",), [share(agreed.sum())], -2)]
        rows.append(Row(("no deal",), [share(max(0.0, 1 - agreed.sum()))], -1))
        rows += [
            Row((f"on offer {turn + 1}, by {self.players[turn % 2]}",), [share(agreed[turn])], turn)
            for turn in np.flatnonzero(agreed).tolist()
        ]
        title, note = "How often and when they agree", "Exact, over all pools and types."
        return Sheet(title, ("",), ["of plays"], rows, note, bar=0, absent=[share(0)])

    def _shares(self) -> Sheet:
        tally, rows = self._tally, []
        agreed = tally.agreed.sum()
        for player, name in enumerate(self.players):
            worth = figure(tally.worth[player] / agreed) if agreed else None
            facts: dict[str, Cell] = {
                "units of the pool, in a deal": share(tally.units[player], agreed),
                "their value, undiscounted": worth,
                "payoff from deals": figure(tally.from_deals[player]),
                "payoff from no deal": figure(tally.from_no_deal[player]),
            }
            rows += ranked(([name, fact], [cell]) for fact, cell in facts.items())
        return Sheet("Who gets what", ("", ""), ["mean"], rows, "Exact.")

    def _losses(self) -> Sheet:
        tally = self._tally
        losses = tally.losses
        parts = {"delay": losses.delay, "wrong split": losses.wrong_split}
        parts["no deal"] = losses.no_deal
        if losses.wrong_deal:
            parts["a deal where none was better"] = losses.wrong_deal
        rows = ranked(([name], [figure(lost)]) for name, lost in parts.items())
        rows.append(Row(("in all",), [figure(sum(losses))], 4))
        note = (
            f"Exact. The total is first-best welfare, {words.amount(self._deals.first_best())}, "
            "less welfare. A split is wrong where an item goes to the player who values it less."
        )
        return Sheet("Where welfare is lost", ("",), ["lost"], rows, note, 12, 0, [figure(0)])

    def _openings_by_group(self) -> Sheet:
        rows = [row for player in range(2) for row in self._groups(player)]
        note = (
            "Exact. A player asks for this share of the pool, by their own values. The second "
            "player makes an offer only after refusing one."
        )
        columns = ["asks for", "accepted"]
        return Sheet("First offers, by kind of type", ("", "type"), columns, rows, note)

    def _groups(self, player: int) -> Iterator[Row]:
        """The types that value equally many items, and have one disagreement value."""
        types, offers = self._deals.types[player], self._tally.first_offers[player]
        whole = types.worth.max(axis=1)
        asked = (offers * types.worth).sum(axis=1) / np.where(whole, whole, 1)
        valued = np.count_nonzero(types.values, axis=1)
        kinds = sorted(set(zip(valued.tolist(), types.disagreement.tolist(), strict=True)))
        for rank, (count, fallback) in enumerate(kinds):
            own = (valued == count) & (types.disagreement == fallback)
            name = f"values {count} of {types.values.shape[1]} items"
            name += f", no deal pays {words.amount(fallback)}" * bool(types.disagreement.any())
            if made := offers[own].sum():
                accepted = self._tally.accepted[player][own].sum()
                cells: list[Cell] = [share(asked[own].sum(), made), share(accepted, made)]
                yield Row((self.players[player], name), cells, rank)

    def _openings_by_type(self) -> Sheet:
        deals, offers = self._deals, self._tally.first_offers[0]
        types = deals.types[0]
        chances = np.bincount(deals.pairs[:, 0], deals.probabilities, len(types.pool))
        order = np.argsort(-chances.round(12), kind="stable")[: np.count_nonzero(chances)]
        entries: list[tuple[list[str], list[Cell]]] = []
        for kind in order[:MAX_TYPES].tolist():
            shares = deals.shares[types.pool[kind]]
            asked = ((_units(shares[k]), offers[kind, k]) for k in np.flatnonzero(offers[kind]))
            accepted = share(self._tally.accepted[0][kind], offers[kind].sum())
            name = f"pool {_units(deals.pools[types.pool[kind]])}, {self._type(0, kind)}"
            entries.append(([name], [words.mixture(asked, 2), accepted]))
        title = f"First offers of the likeliest types of {self.players[0]}"
        note = "Exact. Pools, values and offers give a number for each item."
        return Sheet(title, ("type",), ["asks for", "accepted"], ranked(entries), note, SHOWN_TYPES)

    def _type(self, player: int, kind: int) -> str:
        types = self._deals.types[player]
        fallback = f", no deal pays {words.amount(types.disagreement[kind])}"
        return f"values {_units(types.values[kind])}{fallback * bool(types.disagreement.any())}"

    def _pool(self, deal: int) -> Any:
        return self._deals.pools[self._deals.types[0].pool[self._deals.pairs[deal, 0]]]

    def _moves(self, profile: Sequence[BargainingStrategy], deal: int) -> list[Any]:
        """Each offer, and then `accept` or `reject`."""
        moves: list[Any] = []
        while not (moves and isinstance(moves[-1], str)):
            player = len(moves) % 2
            types, kind = self._deals.types[player], self._deals.pairs[deal, player]
            facts = self._pool(deal).tolist(), types.values[kind].tolist()
            moves.append(profile[player].act(*facts, float(types.disagreement[kind]), moves))
        return moves

    def plays(self) -> Sheet:
        deals, support, rng = self._deals, self.answer.support, self.rng("example plays")
        rows = []
        chances = deals.probabilities / deals.probabilities.sum()
        for deal in rng.choice(len(chances), PLAYS, p=chances).tolist():
            profile = support.profile(support.drawn(rng.random()))
            moves = enumerate(self._moves(profile, deal))
            told = [f"{self.players[turn % 2]} {_move(move)}" for turn, move in moves]
            types = (f"{self.players[p]} {self._type(p, deals.pairs[deal, p])}" for p in range(2))
            setting = f"Pool {_units(self._pool(deal))}; {'; '.join(types)}"
            rows.append((setting, words.story(told, play(*profile)[deal], TOLD_OFFERS)))
        return sentences("Example plays", dict(rows).items(), "Drawn at random.")

    def change(self, deviations: Deviations) -> str:
        player, support = deviations.player, Support.of(deviations.case.answer)
        deviating = support.deviating(player, deviations.tried[deviations.best])
        before = self._tally if deviations.case.probability == 1 else self._tally_of(support)
        new, old = (tally.agreed.sum() for tally in (self._tally_of(deviating), before))
        rates = f"They then agree in {words.percent(new)} of plays, against {words.percent(old)}."
        text = rates * (words.percent(new) != words.percent(old))
        return f"{text} {self._example(player, support, deviating)}".strip()

    def _example(self, player: int, support: Support, deviating: Support) -> str:
        """The first move that differs, for the type that gains most in the likeliest profile."""
        deals, weights = self._deals, self.answer.concept.weights(2, player)
        for k in range(len(support.weights)):
            old, new = support.profile(k), deviating.profile(k)
            gains = deals.probabilities * ((play(*new) - play(*old)) @ weights)
            by_type = np.bincount(deals.pairs[:, player], gains)
            if by_type.max() > 0:
                break
        else:
            return ""
        kind = int(by_type.argmax())
        deal = int(np.where(deals.pairs[:, player] == kind, gains, 0).argmax())
        pairs = list(zip(self._moves(old, deal), self._moves(new, deal), strict=False))
        turn = next(turn for turn, (a, b) in enumerate(pairs) if a != b)
        when = "at the start"
        if turn:
            when = f"when the other {_move(pairs[turn - 1][0])} in offer {turn}"
        name = self.answer.name(player, old[player])
        return (
            f"For example, with pool {_units(self._pool(deal))} and {self._type(player, kind)}: "
            f"{when}, it {_move(pairs[turn][1])} where {name} {_move(pairs[turn][0])}."
        )


def _units(quantities: Any) -> str:
    return f"({','.join(map(str, np.asarray(quantities).tolist()))})"


def _move(move: Any) -> str:
    if isinstance(move, str):
        return "accepts" if move == "accept" else "refuses the last offer"
    return f"asks for {_units(move)}"
