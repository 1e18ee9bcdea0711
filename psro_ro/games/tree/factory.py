"""Any OpenSpiel game by name: exact where that is possible, else sampled."""

import importlib
from typing import Any

import pyspiel

from psro_ro.errors import InputError
from psro_ro.games import tree
from psro_ro.games.base import Game
from psro_ro.games.tree.spiel import load
from psro_ro.games.tree.walk import NotCompilable, TooLarge
from psro_ro.settings import PositiveCount, checked


@checked
def openspiel_game(
    name: str, params: dict[str, Any] | None = None, players: PositiveCount | None = None
) -> Game[Any]:
    """An OpenSpiel game, by its name or a game string such as `kuhn_poker(players=3)`.

    `params` override those in the string, and `players` is short for that parameter. A game
    without an exact tree is sampled, and its `why_not_exact()` gives the reason.
    """
    parameters = params or {}
    if players is not None:
        if parameters.get("players", players) != players:
            raise InputError("game.params: its players differ from game.players; set only that")
        parameters = parameters | {"players": players}
    game = load(name, parameters)
    kind = game.get_type()
    if kind.dynamics == pyspiel.GameType.Dynamics.MEAN_FIELD:
        raise InputError(f"game.name: {name} is a mean-field game, and PSRO needs single players")
    try:
        return tree.TreeGame(game)
    except NotCompilable as cause:
        reason = f"{name} {cause}, so it has no exact responses"
        remedy = "smaller game.params, or " if isinstance(cause, TooLarge) else ""
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        raise InputError(f"game.name: {reason}; nor has it the tensors that a learner needs")
    sampled = importlib.import_module("psro_ro.games.tree.sampled").SampledOpenSpielGame
    playable: Game[Any] = sampled(game, f"{reason}: use {remedy}oracle=dqn or oracle=ppo")
    return playable
