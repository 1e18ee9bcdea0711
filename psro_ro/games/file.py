"""A game read from a file: a payoff table, a role-symmetric game, or a Gambit game tree."""

from pathlib import Path
from typing import Any

from pydantic import StrictBool

from psro_ro.formats import read_table
from psro_ro.formats.role_json import RoleFileError, role_table
from psro_ro.formats.role_table import RoleTable, as_one_role
from psro_ro.formats.table import DecimalMark, Labels, MatrixKind, Table
from psro_ro.games import tree
from psro_ro.games.base import Game
from psro_ro.games.sampled_table import table_game
from psro_ro.support.errors import InputError
from psro_ro.support.settings import PositiveCount, checked


@checked
def file_game(
    path: str | Path | None = None,
    matrix: MatrixKind | None = None,
    *,
    players: PositiveCount | None = None,
    labels: Labels | None = None,
    decimal: DecimalMark | None = None,
    one_population: StrictBool = False,
    reduce: PositiveCount | None = None,
) -> Game[Any]:
    """The game in a file, with its names: a table, a game tree or a role-symmetric game.

    `matrix`, `players`, `labels` and `decimal` are those of `formats.read_table`.

    Args:
        path: An .nfg, .efg, .npy, .npz, .json, .csv, .tsv or .txt file.
        one_population: Make a symmetric table a role-symmetric game.
        reduce: Solve such a game's deviation-preserving reduction to so many players a role.

    Examples:
        >>> np.save("pennies.npy", [[1, -1], [-1, 1]])
        >>> games.file_game("pennies.npy", matrix="zero_sum").constant_sum
        True
    """
    if not path:
        raise InputError("game.path: name the game's file, as in game.path=table.nfg")
    of_tables = {"matrix": matrix, "labels": labels, "decimal": decimal}
    game: Game[Any]
    if Path(path).suffix.lower() == ".efg":
        of_roles = {"one_population": one_population or None, "reduce": reduce}
        _refuse(path, "a game tree, not a table", of_tables | of_roles)
        game = tree.gambit_game(path)
    else:
        try:
            table = read_table(path, matrix, players=players, labels=labels, decimal=decimal)
        except RoleFileError as found:
            _refuse(path, "a role-symmetric game", of_tables)
            game = _role_game(role_table(found.content, str(path)), reduce)
            if one_population and len(game.roles) > 1:
                _refuse(path, "a game of several roles", {"one_population": True})
        else:
            if not one_population:
                _refuse(
                    path, "a table by player, unless game.one_population=true", {"reduce": reduce}
                )
                return table_game(table)
            game = _role_game(_as_one_role(table, str(path), matrix), reduce)
    if players not in (None, game.players):
        raise InputError(f"{path}: has {game.players} players, but game.players={players}")
    return game


def _refuse(path: str | Path, kind: str, settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if value is not None:
            raise InputError(f"{path}: is {kind}; leave game.{key} unset") from None


def _role_game(table: RoleTable, reduce: int | None) -> Game[Any]:
    from psro_ro.games.roles.table import RoleTableGame

    return RoleTableGame(table, reduce)


def _as_one_role(table: Table, source: str, matrix: MatrixKind | None) -> RoleTable:
    """Measured payoffs are never quite symmetric, so there the seats are averaged."""
    if table.samples is not None:
        every = [range(len(names)) for names in table.strategy_names]
        table = table._replace(stderr=table_game(table).payoffs(every).stderr)
    return as_one_role(table, source, averaged=matrix == "win_rates" or table.stderr is not None)
