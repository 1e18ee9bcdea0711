"""PettingZoo environments, whose actions have numbers and whose states have no names."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from psro_ro.behaviour.episodes import Episode, EpisodeNarrator, Move
from psro_ro.behaviour.sheets import MAX_ROWS, Cell, Row, Sheet, ranked, share
from psro_ro.games.pettingzoo.game import PettingZooGame

SHOWN_ACTIONS = 6


class PettingZooNarrator(EpisodeNarrator):
    max_moves = 1000

    def play(self, profile: Sequence[Any], rng: np.random.Generator) -> Episode:
        environment = cast(PettingZooGame, self.game).environment
        actions, payoffs = environment.transcript(profile, rng)
        return Episode([Move(p, "", f"action {action}") for p, action in actions], payoffs)

    def particulars(self) -> list[Sheet]:
        rows = [row for player in range(self.game.players) for row in self._actions(player)]
        title, columns = "The actions most often taken", ["of their moves"]
        return [Sheet(title, ("", "action"), columns, rows, self.estimated, SHOWN_ACTIONS, 0)]

    def _actions(self, player: int) -> list[Row]:
        """The moves of an episode go together, so errors are those of a ratio over episodes."""
        counts = [Counter(m.action for m in e.moves if m.player == player) for e in self.episodes]
        lengths, episodes = np.array([own.total() for own in counts]), len(counts)
        entries: list[tuple[list[str], list[Cell]]] = []
        for action, total in sum(counts, Counter[str]()).most_common(MAX_ROWS):
            residuals = np.array([own[action] for own in counts]) - lengths * total / lengths.sum()
            error = np.linalg.norm(residuals) * np.sqrt(episodes / (episodes - 1)) / lengths.sum()
            entries.append(([self.players[player], action], [share(total, lengths.sum(), error)]))
        return ranked(entries)
