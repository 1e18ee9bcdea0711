"""An OpenSpiel game with no compiled tree, whose cells are sampled."""

from functools import cached_property, partial

import numpy as np

from psro_ro.games.base import Cells, Game, Init, Measure
from psro_ro.games.simulator import sampled_cells
from psro_ro.games.tree.origin import Origin
from psro_ro.games.tree.players import NetworkStrategy, Strategy
from psro_ro.games.tree.searched.game import SearchedGame
from psro_ro.games.tree.spiel import SpielGame, layers
from psro_ro.games.tree.uncompiled import UncompiledGame
from psro_ro.goals import Block
from psro_ro.networks import Network
from psro_ro.support.arrays import Arrays
from psro_ro.support.errors import InputError

NETWORK_COST = 5
"""A search that judges networks gets so many times fewer steps, as theirs are dearer."""


class SampledOpenSpielGame(UncompiledGame):
    """Each cell is the mean of `episodes` episodes. `reason` says why there is no exact tree.

    If that is only the tree's size, `search_budget` gives the steps of a search in its place.
    `openspiel_game` makes one for a `game` that it cannot compile.

    Examples:
        >>> import pyspiel
        >>> games.SampledOpenSpielGame(pyspiel.load_game("connect_four"), "it is too large").sampled
        True
    """

    kind = "sampled_openspiel"
    sampled = True

    def __init__(
        self,
        game: Origin | SpielGame,
        reason: str,
        episodes: int = 512,
        search_budget: int | None = None,
    ) -> None:
        super().__init__(game)
        self.reason, self.episodes, self.search_budget = reason, episodes, search_budget

    def why_not_exact(self) -> str:
        innermost = layers(self.origin.parameters)[-1]
        open_bids = innermost["name"] == "goofspiel" and not innermost.get("imp_info")
        if self._searched and not self._searched.obstacle:
            return "game: this form of it is sampled; game.exact_form() has exact responses"
        reason = self.reason
        if self._searched:
            reason = f"{reason} (nor can it be searched: {self._searched.obstacle})"
        if open_bids and "imperfect recall" in reason:
            return f"{reason}; or use goofspiel with imp_info=True, which has perfect recall"
        return reason

    def exact_form(self) -> Game[Strategy]:
        return self._searched if self._searched and not self._searched.obstacle else self

    @cached_property
    def judge(self) -> SearchedGame | None:  # type: ignore[override]
        """None also where a search looks too long to finish, so that no time goes into trying."""
        if not self._searched or self._searched.obstacle:
            return None
        judge = SearchedGame(self.origin, max(1, self._searched.budget // NETWORK_COST))
        judge.survey = survey = self._searched.survey
        return judge if survey.response_nodes <= self._searched.budget else None

    @cached_property
    def _searched(self) -> SearchedGame | None:
        return SearchedGame(self.origin, self.search_budget) if self.search_budget else None

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[Strategy]]:
        if init not in ("default", "random"):
            raise InputError("init: a sampled game takes default (the uniform policy) or random")
        view = self.view
        networks = (
            Network.random(view.spaces, [64], rng) if init == "random" else None
            for _ in range(self.players)
        )
        return [[NetworkStrategy(view, network)] for network in networks]

    def payoffs(
        self, block: Block[Strategy], seed: int = 0, measure: Measure | None = None
    ) -> Cells:
        return sampled_cells(partial(self._simulator.play, self.episodes), block, seed, measure)

    def definition(self) -> Arrays:
        facts = {"reason": np.asarray(self.reason), "episodes": np.asarray(self.episodes)}
        return self.origin.to_arrays() | facts

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "SampledOpenSpielGame":
        return cls(Origin.from_arrays(arrays), str(arrays["reason"]), int(arrays["episodes"]))
