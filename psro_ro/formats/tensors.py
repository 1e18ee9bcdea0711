"""Tables stored as one array indexed `[player, s1, ..., sn]`: .npy, .npz and JSON."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psro_ro.formats.json_array import as_array
from psro_ro.formats.json_stream import read_payoffs_object
from psro_ro.formats.matrix import matrix_table
from psro_ro.formats.npz import read_array, read_arrays, write_arrays
from psro_ro.formats.role_json import RoleFileError, has_roles
from psro_ro.formats.source import shown
from psro_ro.formats.table import (
    MAX_PLAYERS,
    SAY_MATRIX,
    Content,
    Reading,
    Samples,
    Table,
    check_shape,
    named_table,
)
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import InputError

_BATCH = 2**16
_SAMPLE_KEYS = ["sample_profiles", "sample_payoffs"]
_NAME_KEYS = [f"names_{player}" for player in range(MAX_PLAYERS)]


def read_npy(path: str | Path, reading: Reading) -> Table:
    """The game of an .npy file."""
    return _table(Content(read_array(path)), str(path), reading)


def read_npz(path: str | Path, reading: Reading) -> Table:
    """The game of an .npz file: its `payoffs`, or else its only array."""
    arrays = read_arrays(path, ["payoffs", "stderr", "player_names", *_NAME_KEYS, *_SAMPLE_KEYS])
    if "payoffs" not in arrays:
        found = read_arrays(path)
        if len(found) != 1:
            keys = shown(", ".join(found))
            raise InputError(f"{path}: has no array named 'payoffs'; its arrays are {keys}")
        arrays = {"payoffs": found.popitem()[1]}
    payoffs, stderr = arrays.pop("payoffs"), arrays.pop("stderr", None)
    profiles, values = (arrays.pop(key, np.empty(0)) for key in _SAMPLE_KEYS)
    samples = Samples(profiles, _as_floats(values, str(path))) if values.size else None
    lists = {key: _names(array.tolist(), f"{path}: {key}") for key, array in arrays.items()}
    players = 2 if reading.matrix else payoffs.ndim - 1
    names = [lists.get(key) for key in _NAME_KEYS[:players]]
    content = Content(payoffs, names, lists.get("player_names"), samples, stderr)
    return _table(content, str(path), reading)


def write_npz(table: Table, path: str | Path) -> None:
    """`payoffs`, `player_names`, `names_0`, `names_1`, ..., and any `stderr` or samples."""
    lists = dict(zip(_NAME_KEYS, table.strategy_names, strict=False))
    lists["player_names"] = table.player_names
    if any(name.endswith("\0") for names in lists.values() for name in names):
        raise InputError(f"{path}: NumPy cannot store a name that ends in a NUL character")
    stderr = {} if table.stderr is None else {"stderr": table.stderr}
    samples = dict(zip(_SAMPLE_KEYS, table.samples or (), strict=False))
    write_arrays(path, {"payoffs": table.payoffs, **lists, **stderr, **samples})


def read_json(path: str | Path, reading: Reading) -> Table:
    """Nested lists, or an object with `payoffs`, and maybe names and `stderr`."""
    content = read_payoffs_object(path)
    if has_roles(content):
        raise RoleFileError(path, content)
    if "payoffs" not in content:
        raise InputError(f"{path}: has no key 'payoffs'; its keys are {shown(', '.join(content))}")
    names, players = content.get("strategy_names"), content.get("player_names")
    if names is not None:
        lists = names if isinstance(names, list) else [names]
        names = [_names(own, f"{path}: each entry of strategy_names") for own in lists]
    if players is not None:
        players = _names(players, f"{path}: player_names")
    if (stderr := content.get("stderr")) is not None:
        stderr = as_array(stderr, f"{path}: stderr")
    payoffs = as_array(content["payoffs"], f"{path}: payoffs")
    return _table(Content(payoffs, names, players, None, stderr), str(path), reading)


def _names(entries: Any, what: str) -> list[str]:
    if not isinstance(entries, list) or not set(map(type, entries)) <= {str, int, float}:
        raise InputError(f"{what} must be a list of strings")
    return [str(entry) for entry in entries]


def _table(content: Content, source: str, reading: Reading) -> Table:
    array, _, players, samples, stderr = content
    content = content._replace(stderr=None if stderr is None else _as_floats(stderr, source))
    if reading.matrix:
        cell = (2,) if reading.matrix == "pairs" else ()
        if array.ndim < 2 or array.shape[2:] != cell or samples:
            raise InputError(
                f"{source}: has shape {array.shape}, which is not a single matrix"
                f"{' of pairs' * bool(cell)}; leave game.matrix unset"
            )
        content = content._replace(payoffs=_as_floats(array, source))
        return matrix_table(content, reading.matrix, source)
    if array.ndim == 2 and not (len(array) == 1 and (reading.players or players)):
        raise InputError(
            f"{source}: is a single {len(array)} x {len(array.T)} matrix; {SAY_MATRIX}"
            + (", or game.players=1" if len(array) == 1 else "")
        )
    check_shape(array.shape, source)
    return named_table(_as_floats(array, source), source, *content[1:])


def _as_floats(array: NDArray[Any], source: str) -> Floats:
    """Converts in place where it can, so that a table of integers is not held twice."""
    if array.dtype.kind not in "fiub":
        raise InputError(f"{source}: has entries of type {array.dtype}; they must be real numbers")
    if array.dtype == float or array.itemsize != 8:
        return array.astype(float, copy=False)
    cells = array.ravel(order="K")
    for start in range(0, cells.size, _BATCH):
        batch = cells[start : start + _BATCH]
        batch.view(float)[:] = batch.astype(float)
    return array.view(float)
