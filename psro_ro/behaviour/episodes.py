"""Games that can only be stepped through: OpenSpiel's with no compiled tree, and PettingZoo's."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Support
from psro_ro.behaviour.deviations import Deviations
from psro_ro.behaviour.narrator import PLAYS, Narrator, examples
from psro_ro.behaviour.sheets import Sheet
from psro_ro.support.randomness import generator

MAX_EPISODES = 400
COMPARED_EPISODES = 20
"""Played with and without a deviation, to find a move that it changes."""


class Move(NamedTuple):
    player: int | None
    """None for chance."""
    state: str
    action: str


class Episode(NamedTuple):
    moves: list[Move]
    payoffs: list[float]


class EpisodeNarrator(Narrator, ABC):
    """Its figures are estimates from a few episodes."""

    max_moves = 4000
    """In all those episodes, but for the last one."""

    @abstractmethod
    def play(self, profile: Sequence[Any], rng: np.random.Generator) -> Episode:
        """Equal generators give two profiles the same luck, for as long as they play alike."""

    def _episodes_of(self, support: Support, most: int, moves: int) -> Iterator[Episode]:
        for number in range(most):
            if moves <= 0 and number >= PLAYS:
                return
            rng = generator(0, "example plays", number)
            episode = self.play(support.profile(support.drawn(rng.random())), rng)
            moves -= len(episode.moves)
            yield episode

    @cached_property
    def episodes(self) -> list[Episode]:
        return list(self._episodes_of(self.answer.support, MAX_EPISODES, self.max_moves))

    @property
    def estimated(self) -> str:
        return f"Estimates from {len(self.episodes):,} episodes, and ± is a standard error."

    def told(self, episode: Episode) -> str:
        movers = ("chance" if m.player is None else self.players[m.player] for m in episode.moves)
        moves = zip(movers, (move.action for move in episode.moves), strict=True)
        return words.story(words.turns(moves), episode.payoffs)

    def plays(self) -> Sheet:
        return examples(map(self.told, self.episodes))

    def change(self, deviations: Deviations) -> str:
        player, support = deviations.player, Support.of(deviations.case.answer)
        both = support, support.deviating(player, deviations.tried[deviations.best])
        runs = (self._episodes_of(own, COMPARED_EPISODES, self.max_moves // 8) for own in both)
        weights, partings = self.answer.concept.weights(self.game.players, player), []
        for old, new in zip(*runs, strict=False):
            pairs = enumerate(zip(old.moves, new.moves, strict=False), 1)
            if parting := next(((k, a, b) for k, (a, b) in pairs if a != b), None):
                partings.append((weights @ np.subtract(new.payoffs, old.payoffs), parting))
        if not partings:
            return ""
        number, before, after = max(partings, key=lambda each: each[0])[1]
        where = f'at "{words.brief(before.state)}"' if before.state else f"at move {number}"
        return f"In one episode, {where} it plays {after.action} in place of {before.action}."
