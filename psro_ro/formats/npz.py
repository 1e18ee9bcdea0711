"""NumPy's .npy and .npz files, without pickle."""

import io
import math
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from psro_ro.formats.atomic import atomic_write
from psro_ro.formats.source import opened
from psro_ro.support.arrays import Arrays
from psro_ro.support.errors import InputError, LimitError, PsroError

MAX_BYTES = 2**33
"""The most that the arrays of one file may declare, compressed or not."""

MAX_ENTRIES = 2**28
"""The most that one array may hold."""

_BUFFER_BYTES = 2**20
"""A file up to this size is put together in memory, since zipfile seeks twice for each member."""


def read_array(path: str | Path) -> NDArray[Any]:
    """The array of an .npy file."""
    with opened(path) as stream, _damage_reported(path, ".npy"):
        return _read(stream, Path(path).stat().st_size, str(path))


def read_arrays(path: str | Path, names: Collection[str] | None = None) -> Arrays:
    """The arrays of the .npz file `path`: all of them, or those of `names` that it has.

    Examples:
        >>> from psro_ro.formats import read_arrays
        >>> read_arrays("outputs/run/empirical_game.npz", ["payoffs"])["payoffs"].shape
        (2, 5, 5)
    """
    with opened(path) as stream, _damage_reported(path, ".npz"), zipfile.ZipFile(stream) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        wanted = {key: member for key, member in members.items() if names is None or key in names}
        _check_directory(stream, len(archive.infolist()))
        if (size := sum(member.file_size for member in wanted.values())) > MAX_BYTES:
            raise LimitError(f"{path}: declares {size:,} bytes; the limit is {MAX_BYTES >> 30} GiB")
        arrays = {}
        for key, member in wanted.items():
            with archive.open(member) as content:
                arrays[key] = _read(content, member.file_size, f"{path}, array {key!r}")
        return arrays


def write_arrays(path: str | Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Write `arrays` to the .npz file `path` atomically. The same ones give the same bytes.

    Examples:
        >>> from psro_ro.formats import write_arrays
        >>> write_arrays("weights.npz", {"weights": [0.5, 0.5]})
    """
    members = {key: np.asarray(value) for key, value in arrays.items()}
    for key, array in members.items():
        if array.dtype.hasobject:
            raise InputError(f"{path}: {key!r} is not an array of numbers or strings")
    with atomic_write(path) as file:
        if sum(array.nbytes for array in members.values()) > _BUFFER_BYTES:
            _write(file, members)
        else:
            _write(buffer := io.BytesIO(), members)
            file.write(buffer.getbuffer())


def _write(stream: IO[bytes], arrays: Arrays) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)


def _read(stream: IO[bytes], size: int, source: str) -> NDArray[Any]:
    """Check the header against the file's size before NumPy allocates what it declares."""
    version = npy.read_magic(stream)
    read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{source}: holds pickled Python objects, which are never loaded; "
            "save an array of numbers or strings"
        )
    entries, held = math.prod(shape), size - stream.tell()
    # Equality also makes NumPy read a member to its end, where zipfile tests the checksum.
    if entries * dtype.itemsize != held:
        raise InputError(
            f"{source}: is cut short or damaged: it has {held:,} bytes for the shape {shape}"
        )
    if entries > MAX_ENTRIES:
        raise LimitError(f"{source}: declares {entries:,} entries; the limit is {MAX_ENTRIES:,}")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _check_directory(stream: IO[bytes], members: int) -> None:
    """A damaged directory can hide members, and zipfile ignores the count that ends the file."""
    stream.seek(-22, io.SEEK_END)
    end = stream.read()
    if end.startswith(b"PK\5\6") and int.from_bytes(end[10:12], "little") != min(members, 0xFFFF):
        raise zipfile.BadZipFile("its directory is incomplete")


@contextmanager
def _damage_reported(path: str | Path, suffix: str) -> Iterator[None]:
    try:
        yield
    except (PsroError, MemoryError):
        raise
    except Exception as error:  # NumPy, zipfile and the decompressors raise a dozen kinds
        reason = str(error).partition("\n")[0][:100]
        raise InputError(f"{path}: is damaged, or is not a NumPy {suffix} file: {reason}") from None
