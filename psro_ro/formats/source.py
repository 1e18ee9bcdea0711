"""Opening a user's file, with errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from psro_ro.errors import InputError, LimitError

MAX_TEXT_BYTES = 2**31


@contextmanager
def opened(path: str | Path) -> Iterator[BinaryIO]:
    """The bytes of a file that exists and is not empty."""
    file = Path(path)
    try:
        size = file.stat().st_size
        if not file.is_file():
            raise InputError(f"{path}: is not a file")
        if size == 0:
            raise InputError(f"{path}: the file is empty")
        with file.open("rb") as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None


def read_text(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file, with its line ends as they are."""
    with opened(path) as stream:
        if Path(path).stat().st_size > max_bytes:
            raise LimitError(f"{path}: is larger than the limit of {max_bytes >> 20:,} MiB")
        try:
            return stream.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: is not UTF-8 text; save it as UTF-8") from None


def shown(text: str) -> str:
    """A piece of a file, quoted and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
