"""Mixtures of strategies as one OpenSpiel policy, in a game too large for a table of it."""

from collections.abc import Sequence

import numpy as np
from open_spiel.python.policy import Policy

from psro_ro.games.tree.players import Strategy
from psro_ro.games.tree.spiel import SpielGame, SpielState
from psro_ro.goals import Block
from psro_ro.support.arrays import Floats
from psro_ro.support.display import by_sizes, described


class MixturePolicy(Policy):  # type: ignore[misc]
    """Plays like the mixtures against anyone, given perfect recall (Kuhn's theorem).

    At a state, each strategy counts by how likely it was to make the player's moves so far.
    """

    def __init__(
        self, game: SpielGame, strategies: Block[Strategy], mixtures: Sequence[Floats]
    ) -> None:
        super().__init__(game, list(range(game.num_players())))
        self._supports = [
            [(own[k], float(mixture[k])) for k in np.flatnonzero(mixture).tolist()]
            for own, mixture in zip(strategies, mixtures, strict=True)
        ]

    def __repr__(self) -> str:
        return described(self, f"mixes {by_sizes([len(own) for own in self._supports])}")

    def action_probabilities(
        self, state: SpielState, player_id: int | None = None
    ) -> dict[int, float]:
        """Of each legal action; uniform at a state that the player's strategies all avoid."""
        player, past = state.current_player(), self.game.new_initial_state()
        support = self._supports[player]
        for action in state.history():
            if past.current_player() == player:
                reach = ((s, w * s.action_probabilities(past)[action]) for s, w in support)
                support = [(strategy, weight) for strategy, weight in reach if weight]
            past.apply_action(action)
        totals = dict.fromkeys(state.legal_actions(), 0.0 if support else 1.0)
        for strategy, weight in support:
            for action, probability in strategy.action_probabilities(state).items():
                totals[action] += weight * probability
        whole = sum(totals.values())
        return {action: total / whole for action, total in totals.items()}
