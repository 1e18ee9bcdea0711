"""NumPy's .npy and .npz files, without pickle."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from psro_ro.arrays import Arrays
from psro_ro.errors import InputError, LimitError
from psro_ro.formats.atomic import atomic_write
from psro_ro.formats.source import opened

MAX_BYTES = 2**33
"""The most that the arrays of one file may declare, compressed or not."""

# What NumPy's header parser and zipfile raise on damaged bytes.
_DAMAGE = (
    ValueError,
    TypeError,
    EOFError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def read_array(path: str | Path) -> NDArray[Any]:
    """The array of an .npy file."""
    with opened(path) as stream, _damage_reported(path, ".npy"):
        return _read(stream, Path(path).stat().st_size, str(path))


def read_arrays(path: str | Path, names: Collection[str] | None = None) -> Arrays:
    """The arrays of an .npz file: all of them, or those of `names` that it has."""
    with opened(path) as stream, _damage_reported(path, ".npz"), zipfile.ZipFile(stream) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        wanted = {key: member for key, member in members.items() if names is None or key in names}
        _check_size(sum(member.file_size for member in wanted.values()), str(path))
        arrays = {}
        for key, member in wanted.items():
            with archive.open(member) as content:
                arrays[key] = _read(content, member.file_size, f"{path}, array {key!r}")
        return arrays


def write_arrays(path: str | Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Write an .npz file atomically. The same arrays always give the same bytes."""
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for key, value in arrays.items():
            array = np.asarray(value)
            if array.dtype.hasobject:
                raise InputError(f"{path}: {key!r} is not an array of numbers or strings")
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
    _check_size(math.prod(shape) * max(dtype.itemsize, 1), source)
    if math.prod(shape) * dtype.itemsize > size - stream.tell():
        raise InputError(f"{source}: is cut short: its header declares the shape {shape}")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def _check_size(declared: int, source: str) -> None:
    if declared > MAX_BYTES:
        raise LimitError(
            f"{source}: declares {declared:,} bytes; the limit is {MAX_BYTES >> 30} GiB"
        )


@contextmanager
def _damage_reported(path: str | Path, suffix: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0][:100]
        raise InputError(f"{path}: is damaged, or is not a NumPy {suffix} file: {reason}") from None
