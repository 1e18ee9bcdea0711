"""Any OpenSpiel game by name, exact where that is possible and else sampled; and Gambit files."""

from pathlib import Path
from typing import Any

import pyspiel

from psro_ro.formats.efg import read_efg
from psro_ro.games.base import Game
from psro_ro.games.simulator import EpisodeCount
from psro_ro.games.tree.cache import cached_tree
from psro_ro.games.tree.gambit import GambitFile
from psro_ro.games.tree.game import TreeGame
from psro_ro.games.tree.listing import ImperfectRecall, NotCompilable
from psro_ro.games.tree.origin import Origin
from psro_ro.games.tree.sampled import SampledOpenSpielGame
from psro_ro.games.tree.searched.game import DEFAULT_BUDGET, Budget, SearchedGame
from psro_ro.games.tree.walk import TooLarge
from psro_ro.support.errors import InputError
from psro_ro.support.settings import PositiveCount, checked


@checked
def openspiel_game(
    name: str,
    params: dict[str, Any] | None = None,
    players: PositiveCount | None = None,
    episodes: EpisodeCount = 512,
    search_budget: Budget = DEFAULT_BUDGET,
) -> Game[Any]:
    """An OpenSpiel game, compiled to an exact tree if it can be.

    A game without such a tree is sampled, and its `why_not_exact()` says why. One that is only too
    large also has an `exact_form()`, which searches the tree. A run with the exact oracle takes it.

    Args:
        name: A name, or a game string such as `kuhn_poker(players=3)`.
        params: These override the parameters in the string.
        players: Short for that parameter.
        episodes: For each cell of a sampled game.
        search_budget: The most steps of the search for one response.

    Examples:
        >>> games.openspiel_game("kuhn_poker").constant_sum
        True
    """
    parameters = params or {}
    if players is not None:
        if parameters.get("players", players) != players:
            raise InputError("game.params: its players differ from game.players; set only that")
        parameters = parameters | {"players": players}
    origin = Origin.named(name, parameters)
    mean_field = pyspiel.GameType.Dynamics.MEAN_FIELD
    if origin.file is None and origin.openspiel.get_type().dynamics == mean_field:
        raise InputError(f"game.name={name}: the game is mean-field, and PSRO needs single players")
    try:
        return TreeGame(origin, cached_tree(origin))
    except NotCompilable as cause:
        budget = search_budget if isinstance(cause, TooLarge) else None
        return _uncompiled(origin, f"game.name={name}: {cause}", episodes, budget)


def gambit_game(path: str | Path) -> TreeGame:
    """The game of an .efg file, which must have perfect recall."""
    file = GambitFile(read_efg(path))
    try:
        return TreeGame(Origin({"name": "efg_game", "filename": str(path)}, file), file.tree())
    except ImperfectRecall as cause:
        raise file.refusal(cause) from None


def _uncompiled(origin: Origin, reason: str, episodes: int, budget: int | None) -> Game[Any]:
    """`budget` is None unless the game is too large."""
    kind = origin.openspiel.get_type()
    if kind.provides_information_state_tensor or kind.provides_observation_tensor:
        # This text is part of the fingerprint by which a stored run knows its game.
        remedy = "smaller game.params, " if budget else ""
        advice = f"{reason}, so it has no exact responses: use {remedy}oracle=dqn or oracle=ppo"
        return SampledOpenSpielGame(origin, advice, episodes, budget)
    if not budget:
        raise InputError(f"{reason}, and has no tensors for a learner either")
    if not (game := SearchedGame(origin, budget)).obstacle:
        return game
    raise InputError(
        f"{reason}, cannot be searched ({game.obstacle}), and has no tensors for a learner "
        "either: use smaller game.params"
    )
