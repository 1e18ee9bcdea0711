"""Games that can only be stepped through: OpenSpiel's with no compiled tree, and PettingZoo's."""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Support
from psro_ro.behaviour.deviations import Deviations
from psro_ro.behaviour.narrator import PLAYS, Narrator
from psro_ro.behaviour.sheets import MAX_ROWS, Cell, Figure, Row, Sheet, ranked, sentences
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


def frequency(count: int, episodes: int) -> Figure:
    """The error is Agresti and Coull's, which is not 0 for what was always or never seen."""
    centre = (count + 2) / (episodes + 4)
    error = math.sqrt(centre * (1 - centre) / (episodes + 4))
    return Figure(count / episodes, error, is_share=True)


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

    def _mover(self, move: Move) -> str:
        return "chance" if move.player is None else self.players[move.player]

    def plays(self) -> Sheet:
        rows = [
            (
                f"play {k}",
                words.story(words.turns((self._mover(m), m.action) for m in moves), payoffs),
            )
            for k, (moves, payoffs) in enumerate(self.episodes[:PLAYS], 1)
        ]
        return sentences("Example plays", rows, "Drawn at random.")

    def change(self, deviations: Deviations) -> str:
        player, support = deviations.player, Support.of(deviations.case.answer)
        both = support, support.deviating(player, deviations.tried[deviations.best])
        runs = (self._episodes_of(own, COMPARED_EPISODES, self.max_moves // 8) for own in both)
        weights, examples = self.answer.concept.weights(self.game.players, player), []
        for old, new in zip(*runs, strict=False):
            pairs = enumerate(zip(old.moves, new.moves, strict=False), 1)
            if parting := next(((k, a, b) for k, (a, b) in pairs if a != b), None):
                examples.append((weights @ np.subtract(new.payoffs, old.payoffs), parting))
        if not examples:
            return ""
        number, before, after = max(examples, key=lambda example: example[0])[1]
        where = f'at "{words.brief(before.state)}"' if before.state else f"at move {number}"
        return f"In one episode, {where} it plays {after.action} in place of {before.action}."

    def states(self) -> list[Row]:
        """Each player's, by the episodes that reach them."""
        reached, moves = Counter[Any](), defaultdict[Any, Counter[str]](Counter)
        for episode in self.episodes:
            own = [move for move in episode.moves if move.player is not None]
            reached.update(dict.fromkeys((move[:2] for move in own), 1))
            for move in own:
                moves[move[:2]][move.action] += 1
        rows: list[Row] = []
        for player, name in enumerate(self.players):
            entries: list[tuple[list[str], list[Cell]]] = []
            for key, count in [e for e in reached.most_common() if e[0][0] == player][:MAX_ROWS]:
                cells: list[Cell] = [frequency(count, len(self.episodes))]
                cells.append(words.mixture(moves[key].items()))
                entries.append(([name, words.brief(key[1])], cells))
            rows += ranked(entries)
        return rows

    def outcomes(self) -> list[Row]:
        counts = Counter(", ".join(map(words.amount, each.payoffs)) for each in self.episodes)
        return ranked(
            ([name], [frequency(count, len(self.episodes))])
            for name, count in counts.most_common(MAX_ROWS)
        )
