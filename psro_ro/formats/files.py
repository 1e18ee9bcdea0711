"""Reading and writing a payoff table in the format that its suffix names."""

from pathlib import Path

import numpy as np

from psro_ro.formats.atomic import atomic_write
from psro_ro.formats.matrix_csv import read_matrix, refuse_pairs
from psro_ro.formats.nfg import read_nfg, write_nfg
from psro_ro.formats.profile_columns import has_profile_rows
from psro_ro.formats.profile_csv import read_profiles, write_profiles
from psro_ro.formats.sheet import Sheet
from psro_ro.formats.source import opened, opened_text
from psro_ro.formats.table import DecimalMark, Labels, MatrixKind, Reading, Table, named_table
from psro_ro.formats.tensors import read_json, read_npy, read_npz, write_npz
from psro_ro.support.errors import InputError
from psro_ro.support.settings import PositiveCount, checked


@checked
def read_table(
    path: str | Path,
    matrix: MatrixKind | None = None,
    *,
    players: PositiveCount | None = None,
    labels: Labels | None = None,
    decimal: DecimalMark | None = None,
) -> Table:
    """The game in an .nfg, .npy, .npz, .json, .csv, .tsv or .txt file.

    The settings are needed only where a file is ambiguous, and the error then names the one.

    Args:
        matrix: The file is a single matrix `A` of the row player's payoffs. The column player
            gets `-A` (`zero_sum`), `A.T` (`symmetric`) or `1 - A` (`win_rates`). With
            `pairs`, each cell holds both players' payoffs.
        players: The file holds the payoffs of this many players; as text, a row per profile.
        labels: Which of a text matrix's rows and columns have labels.
        decimal: The decimal mark of a text file.
        path: The file.

    Examples:
        >>> from psro_ro.formats import read_table
        >>> np.save("wins.npy", [[0.5, 0.75], [0.25, 0.5]])
        >>> read_table("wins.npy", matrix="win_rates").payoffs[1].tolist()
        [[0.5, 0.25], [0.75, 0.5]]
    """
    if labels and not matrix:
        raise InputError("game.labels: describes a single matrix; set game.matrix too")
    reader = _READERS.get(Path(path).suffix.lower())
    if reader is None:
        with opened(path):  # a missing file or a folder is the likelier mistake
            suffixes = ", ".join(filter(None, _READERS))
            raise InputError(f"{path}: is of an unknown kind; save it as one of {suffixes}, .efg")
    table = reader(path, Reading(matrix, players, labels, decimal))
    if players not in (None, len(table.payoffs)):
        raise InputError(f"{path}: has {len(table.payoffs)} players, but game.players={players}")
    return table


def write_table(table: Table, path: str | Path) -> None:
    """Write `table` atomically to `path`, an .nfg, .csv or .npz file.

    It reads back to the same payoffs and names.

    Examples:
        >>> from psro_ro.formats import Table, write_table
        >>> write_table(Table(np.zeros((2, 1, 1)), [["a"], ["b"]], ["row", "column"]), "game.nfg")
    """
    payoffs = np.asarray(table.payoffs, dtype=float)
    table = named_table(payoffs, str(path), *table[1:])
    suffix = Path(path).suffix.lower()
    if suffix == ".npz":
        write_npz(table, path)
    elif suffix in _WRITERS:
        with atomic_write(path) as file:
            try:
                _WRITERS[suffix](table, file)
            except UnicodeEncodeError:
                raise InputError(f"{path}: a name is not valid Unicode text") from None
    else:
        raise InputError(f"{path}: a table is written as .nfg, .csv or .npz")


def _read_nfg(path: str | Path, reading: Reading) -> Table:
    if reading.matrix:
        raise InputError(f"{path}: holds every player's payoffs; leave game.matrix unset")
    return read_nfg(path)


def _read_text(path: str | Path, reading: Reading) -> Table:
    with opened_text(path) as text:
        sheet = Sheet(text, str(path), reading.decimal)
        refuse_pairs(sheet, reading)
        if reading.matrix and not has_profile_rows(sheet, reading):
            return read_matrix(sheet, reading.matrix, reading.labels)
        return read_profiles(sheet, reading)


_READERS = {".nfg": _read_nfg, ".npy": read_npy, ".npz": read_npz, ".json": read_json}
_READERS |= dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ""], _read_text)
_WRITERS = {".nfg": write_nfg, ".csv": write_profiles}
