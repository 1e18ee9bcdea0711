"""Loading OpenSpiel games, with OpenSpiel's errors as one line."""

import difflib
import importlib
import os
import sys
import tempfile
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import pyspiel

from psro_ro.support.errors import InputError, PluginError, UnknownGame

_MAX_CHANCE_ERROR = 1e-5
"""How far from 1 the probabilities of a chance node may sum."""

SpielGame: TypeAlias = Any
SpielState: TypeAlias = Any
SpielPolicy: TypeAlias = Any
Parameters: TypeAlias = dict[str, Any]
"""A game's `name` and parameters. A wrapper has those of its inner game among its own."""

_STDERR = 2


def parsed(name: str, params: Mapping[str, Any]) -> Parameters:
    """The checked parameters of a name or game string, overridden by `params`."""
    with one_line_errors(f"game.name={name}"):
        return _checked(pyspiel.game_parameters_from_string(name.strip()) | dict(params))


def layers(parameters: Parameters) -> list[Parameters]:
    """A game's parameters, then those of the game that it wraps, and so on."""
    wrapped = (value for value in parameters.values() if isinstance(value, dict))
    return [parameters, *(layer for inner in wrapped for layer in layers(inner))]


def load(parameters: Parameters) -> SpielGame:
    """The game, in turn-based form if moves are simultaneous."""
    own = dict(parameters)
    game = pyspiel.load_game(own.pop("name"), own)
    if game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
        return pyspiel.convert_to_turn_based(game)
    return game


def _checked(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters checked against the game's own, with whole numbers as floats where it wants."""
    name = str(parameters.get("name", ""))
    defaults = _game_type(name).parameter_specification
    checked: dict[str, Any] = {"name": name}
    for key, value in parameters.items():
        if key == "name":
            continue
        if key not in defaults:
            known = ", ".join(sorted(defaults)) or "none"
            raise InputError(f"game.params: {name} has no parameter {key!r}; it has {known}")
        if isinstance(value, Mapping):
            value = _checked(value)
        elif type(value) is int and isinstance(defaults[key], float):
            value = float(value)
        elif type(value) is int and not -(2**31) <= value < 2**31:
            raise InputError(f"game.params: {key}={value} does not fit OpenSpiel's 32-bit integers")
        elif key.endswith(("filename", "_file")) and value and not Path(str(value)).is_file():
            raise InputError(f"game.params: {key}={value} is not a file")
        elif not isinstance(value, int | float | str):
            raise InputError(f"game.params: {key}={value!r:.60} is not a number, text or a game")
        checked[key] = value
    return checked


def _game_type(name: str) -> Any:
    if name.startswith("python_"):
        importlib.import_module("open_spiel.python.games")  # which registers them
    types = {game.short_name: game for game in pyspiel.registered_games()}
    if name in types:
        return types[name]
    longer = [known for known in sorted(types) if name and name.lower() in known]
    nearest = list(dict.fromkeys(difflib.get_close_matches(name.lower(), types) + longer))[:5]
    hint = f"the nearest are {', '.join(nearest)}" if nearest else "see pyspiel.registered_names()"
    raise UnknownGame(
        f"game.name: OpenSpiel has no game {name!r}; {hint}. "
        "A game written in Python is known once its module is imported"
    )


@contextmanager
def one_line_errors(subject: str) -> Iterator[None]:
    """Turn an OpenSpiel error into an `InputError` about `subject`.

    OpenSpiel's C++ also prints each error, so the process's stderr is held back meanwhile.
    """
    try:
        with _held_stderr():
            yield
    except InputError:
        raise
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
        if function := _users_function(error):
            raise PluginError(f"{function} raised {type(error).__name__}: {error}") from error
        # SpielError is a RuntimeError; the rest are what C++'s standard exceptions become.
        raise as_input_error(subject, error) from None


def _users_function(error: Exception) -> str | None:
    """The function of a game written in Python from which the error came, if any."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if isinstance(frame.f_locals.get("self"), pyspiel.Game | pyspiel.State):
            return f"{frame.f_globals['__name__']}.{frame.f_code.co_qualname}"
    return None


def check_returns(state: SpielState, payoffs: Sequence[float]) -> None:
    """OpenSpiel does not check those of a game written in Python."""
    if len(payoffs) != (players := state.num_players()):
        raise InputError(
            f"{_place(state)}, it returns {len(payoffs)} payoffs for {players} players"
        )


def check_chances(state: SpielState, chances: Sequence[float]) -> None:
    """Nor its probabilities."""
    if chances and not (min(chances) >= 0 and abs(sum(chances) - 1) <= _MAX_CHANCE_ERROR):
        raise InputError(
            f"{_place(state)}, chance's probabilities {chances!s:.100} are not a distribution"
        )


def _place(state: SpielState) -> str:
    return f"{state.get_game()}: after the moves {state.history()}"


def as_input_error(subject: str, error: Exception) -> InputError:
    return InputError(f"{subject}: OpenSpiel says: {' '.join(str(error).split()):.300}")


@contextmanager
def _held_stderr() -> Iterator[None]:
    """What is written meanwhile is passed on, each line once, unless there was an error."""
    sys.stderr.flush()
    with tempfile.TemporaryFile() as held:
        original = os.dup(_STDERR)
        try:
            os.dup2(held.fileno(), _STDERR)
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
        held.seek(0)
        lines = held.read().decode(errors="replace").splitlines(keepends=True)
        sys.stderr.writelines(dict.fromkeys(lines))
