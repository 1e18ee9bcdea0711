"""What the sampled and the searched form of an OpenSpiel game have in common."""

from functools import cached_property

import numpy as np
import pyspiel
from numpy.typing import ArrayLike

from psro_ro.games.base import Game
from psro_ro.games.tree.origin import Origin
from psro_ro.games.tree.players import ListedStrategy, NetworkStrategy, Strategy, View
from psro_ro.games.tree.spiel import SpielGame, SpielPolicy, one_line_errors
from psro_ro.games.tree.stepping import SpielSimulator
from psro_ro.games.tree.strategy import independent_mixtures
from psro_ro.goals import Block
from psro_ro.networks import Network
from psro_ro.support.arrays import Arrays, digest
from psro_ro.support.display import brief
from psro_ro.support.errors import InputError


class UncompiledGame(Game[Strategy]):
    """An OpenSpiel game that is played through OpenSpiel's own states."""

    def __init__(self, game: Origin | SpielGame) -> None:
        self.origin = Origin.of(game)
        self.openspiel = openspiel = self.origin.openspiel
        self.players, self.view = openspiel.num_players(), View(openspiel)
        with one_line_errors(str(openspiel)):
            self.lowest_payoffs = np.full(self.players, float(openspiel.min_utility()))
        utility = pyspiel.GameType.Utility
        if openspiel.get_type().utility in (utility.ZERO_SUM, utility.CONSTANT_SUM):
            self.constant_sum = True

    def _facts(self) -> list[str]:
        return [brief(self.origin, 120)]

    def simulator(self) -> SpielSimulator:
        if not self.view.spaces.features:
            raise InputError("oracle: this game has no tensors for a learner: use oracle=exact")
        return self._simulator

    @cached_property
    def _simulator(self) -> SpielSimulator:
        return SpielSimulator(self.origin, self.view)

    def policy(self, strategies: Block[Strategy], joint: ArrayLike) -> SpielPolicy:
        """One OpenSpiel `Policy` for players who mix their `strategies` independently."""
        from psro_ro.games.tree.mixture import MixturePolicy

        mixtures = independent_mixtures(strategies, joint, self.players)
        return MixturePolicy(self.openspiel, strategies, mixtures)

    def is_strategy(self, player: int, candidate: object) -> bool:
        return isinstance(candidate, Strategy)

    def label(self, player: int, strategy: Strategy) -> str | None:
        return None if strategy.is_pure else "uniform"

    def encode(self, player: int, strategy: Strategy) -> Arrays:
        return strategy.encode()

    def decode(self, player: int, arrays: Arrays) -> Strategy:
        if "moves" in arrays:
            return ListedStrategy.decode(arrays)
        network = None if "uniform" in arrays else Network.decode(arrays, self.view.spaces)
        return NetworkStrategy(self.view, network)

    @cached_property
    def fingerprint(self) -> str:
        # The parameters are among a run's settings.
        return digest(array for key, array in self.definition().items() if key != "parameters")
