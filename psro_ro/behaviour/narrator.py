"""What is said of a solution in any game. Each kind of game has a subclass that says more."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Answer
from psro_ro.behaviour.deviations import Deviations, deviations_of, in_full_game, in_populations
from psro_ro.behaviour.sheets import (
    Behaviour,
    Cell,
    Figure,
    Sheet,
    Traffic,
    figure,
    ranked,
    sentences,
)
from psro_ro.support.precision import GAIN_TOLERANCE
from psro_ro.support.randomness import generator

PLAYS = 3
"""Examples of each solution."""


def examples(drawn: Iterable[str]) -> Sheet:
    """The first few of these plays that differ."""
    distinct: dict[str, None] = {}
    for told in drawn:
        distinct[told] = None
        if len(distinct) == PLAYS:
            break
    rows = ((f"play {number}", told) for number, told in enumerate(distinct, 1))
    return sentences("Example plays", rows, "Drawn at random.")


class Narrator:
    """It needs no more of a game than the names of its strategies."""

    lists_gains = False
    """Whether it gives the gain of each strategy, and not only of the best."""

    def __init__(self, answer: Answer) -> None:
        self.answer, self.game, self.players = answer, answer.game, answer.players

    def behaviour(self) -> Behaviour:
        general = [self.standing(), *self.mixtures(), self.best_deviations()]
        sheets = [*general, *self.particulars(), self.plays()]
        is_estimate = self.answer.is_sampled or bool(self.answer.figures.get("approximation"))
        return Behaviour(sheets, is_estimate, self.traffic())

    def particulars(self) -> list[Sheet]:
        """What suits this kind of game."""
        return []

    def traffic(self) -> Traffic | None:
        return None

    def find_deviations(self) -> list[Deviations]:
        return deviations_of(self.answer, in_full_game, in_populations)

    @cached_property
    def deviations(self) -> list[list[Deviations]]:
        """For each player, by what they are told."""
        found = self.find_deviations()
        return [[own for own in found if own.player == p] for p in range(len(self.players))]

    @staticmethod
    def rng(purpose: str) -> np.random.Generator:
        """The same for every run, so that two runs show the same deals."""
        return generator(0, purpose)

    def mention(self, player: int, strategy: Any) -> str:
        """In a sentence, where a name of the game's own is quoted."""
        name = words.brief(self.answer.name(player, strategy))
        return name if self.game.label(player, strategy) is None else f'"{name}"'

    def standing(self) -> Sheet:
        rows = (([name], [self.payoff(p), self.regret(p)]) for p, name in enumerate(self.players))
        return Sheet("Payoffs and regret", ("",), ["payoff", "regret"], ranked(rows), self.basis())

    def basis(self) -> str:
        """What the payoffs and regrets are."""
        answer = self.answer
        whose = "the others" if answer.concept.altruistic else "they"
        when = " once told what to play" * answer.concept.per_recommendation
        note = f"A player's regret is the most that {whose} gain if that player alone deviates"
        note += f"{when}. "
        if not answer.is_sampled:
            return note + "Payoffs are exact."
        if answer.is_listed:
            return note + "Payoffs are estimates, and ± is a standard error."
        return note + "Payoffs are estimates, and ± is a standard error or a bound on it."

    def payoff(self, player: int) -> Cell:
        support, stderr = self.answer.support, self.answer.arrays.get("stderr")
        mean = self.answer.solution.payoffs[player]
        is_zero = abs(mean) <= GAIN_TOLERANCE * np.abs(support.payoffs[:, player]) @ support.weights
        error = None if stderr is None else stderr[player][*support.profiles.T] @ support.weights
        return figure(0.0 if is_zero else mean, error)

    def regret(self, player: int) -> Cell:
        own = self.deviations[player]
        if self.answer.figures.get("is_equilibrium"):
            return Figure(0.0)
        if not own:
            return None
        errors = [each.error for each in own if each.error is not None]
        error = float(np.linalg.norm(errors)) if errors else None
        return figure(sum(each.gain for each in own), error, any(each.is_floor for each in own))

    def mixtures(self) -> list[Sheet]:
        support, rows = self.answer.support, []
        for player, name in enumerate(self.players):
            own, weights = support.strategies[player], support.mixture(player).items()
            named = ((self.mention(player, own[k]), p) for k, p in weights)
            rows.append((name, words.mixture(named)))
        note = "#k is the strategy at index k of the player's population."
        note *= any(re.search(r"(^|, )#", text) for _, text in rows)
        return [sentences("Strategies in use", rows, f"{note} {self.correlation()}".strip())]

    def correlation(self) -> str:
        support = self.answer.support
        shares = [np.bincount(own, support.weights)[own] for own in support.profiles.T]
        if np.abs(np.prod(shares, axis=0) - support.weights).sum() <= 1e-6:
            return ""
        return "Play is correlated: one draw picks the strategies of all players."

    def best_deviations(self) -> Sheet:
        rows = [(name, self._best_deviation(player)) for player, name in enumerate(self.players)]
        is_lost = self.answer.figures.get("regret_is_floor") and not self.answer.found
        note = (
            "The run did not store the deviations that its oracle found, so only the populations' "
            "were tried. Going on for another iteration stores them."
        )
        return sentences("The most profitable deviation", rows, note * bool(is_lost))

    def _best_deviation(self, player: int) -> str:
        answer, own = self.answer, self.deviations[player]
        if answer.figures.get("is_equilibrium"):
            return "None gains."
        if not own:
            return "Not known."
        best = max(own, key=lambda each: each.gain)
        if not best.gain:
            return "None that was tried gains." if best.is_floor else "None gains."
        gain = words.amount(best.gain)
        if best.errors is not None:
            gain = f"an estimated {words.estimate(best.gain, best.errors[best.best])}"
        text = f"Switching to {self.mention(player, best.tried[best.best])}"
        if answer.concept.per_recommendation:
            told = self.mention(player, best.case.own[0])
            text += f" when told to play {told} ({words.percent(best.case.probability)} of plays)"
        text += f" gains {'the others ' * answer.concept.altruistic}{gain}"
        text += "; one that was not tried may gain more." if best.is_floor else "."
        return f"{text} {self.change(best)}".strip()

    def change(self, deviations: Deviations) -> str:
        """What the best of them does differently, where its name does not say."""
        return ""

    def plays(self) -> Sheet:
        note = "Payoffs are estimated means." * self.answer.is_sampled
        return sentences("The likeliest plays", self._likeliest_profiles(), note)

    def _likeliest_profiles(self) -> Iterator[tuple[str, str]]:
        support = self.answer.support
        for k, weight in enumerate(support.weights[:PLAYS].tolist()):
            moves = [
                f"{self.players[player]} plays {self.mention(player, strategy)}"
                for player, strategy in enumerate(support.profile(k))
            ]
            told = words.story(moves, support.payoffs[k])
            yield f"play {k + 1}", f"{words.percent(weight)} of plays: {told}"
