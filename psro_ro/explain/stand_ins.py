"""The game of a run folder, as far as it can be had with none of the user's code or files."""

import json
import os
import re
from contextlib import suppress
from typing import Any, NoReturn

from psro_ro.formats import read_arrays
from psro_ro.games.base import Game
from psro_ro.runs import layout
from psro_ro.runs.stored import StoredRun
from psro_ro.support.arrays import Arrays
from psro_ro.support.errors import InputError, PsroError

_WHOLE = {"bargaining", "attack_graph"}
_NAMED = {"table", "boxes", "roles", "pettingzoo"}
"""Kinds of which a folder holds the strategies and their names, and not the payoffs."""
_OPENSPIEL = {"tree", "sampled_openspiel", "searched_openspiel"}

_FILE_PARAMETER = re.compile("file|path|root|dir|folder", re.IGNORECASE)


class Unplayable(Game[Arrays]):
    """Its strategies are the arrays that a folder holds of them."""

    def __init__(self, player_names: list[str]) -> None:
        self.players, self._names = len(player_names), player_names

    @property
    def player_names(self) -> list[str]:
        return self._names

    def encode(self, player: int, strategy: Arrays) -> Arrays:
        return strategy

    def decode(self, player: int, arrays: Arrays) -> Arrays:
        return arrays

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise InputError("a run folder does not hold this game")

    first_strategies = payoffs = _refuse


def game_of(run: StoredRun) -> tuple[Game[Any], bool]:
    """The game or a stand-in for it, and whether it is the game."""
    if run.game_kind in _WHOLE:
        return run.game, True
    game: Game[Any] = Unplayable(run.player_names)
    with suppress(PsroError, ImportError, KeyError):  # the last for a plug-in's kind of space
        if run.game_kind in _OPENSPIEL and _is_built_in(read_arrays(run.folder / layout.GAME)):
            return run.game, True
        if run.game_kind in _NAMED:
            game = run.game
    game.sampled = True  # so that any standard errors in the checkpoints are read
    return game, False


def _is_built_in(definition: Arrays) -> bool:
    """Whether OpenSpiel makes this game without reading a file or importing a module."""
    import pyspiel

    from psro_ro.games.tree.spiel import layers, one_line_errors

    with one_line_errors("the stored game"):
        if "parameters" in definition:
            parameters = json.loads(str(definition["parameters"]))
        else:
            parameters = pyspiel.game_parameters_from_string(str(definition["game"]))
    if "efg" in definition:  # the folder's copy is read in place of the file
        layers(parameters)[-1].pop("filename", None)
    known = {name for name in pyspiel.registered_names() if not name.startswith("python_")}
    return all(
        layer.get("name") in known
        and not any(
            isinstance(value, str)
            and value
            and (_FILE_PARAMETER.search(key) or "file" in value or os.path.isfile(value))  # noqa: PTH113
            for key, value in layer.items()
            if key != "name"
        )
        for layer in layers(parameters)
    )
