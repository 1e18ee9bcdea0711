"""Writing a file so that a reader, or a crash, sees all of it or none of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from psro_ro.support.errors import InputError


@contextmanager
def atomic_write(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` once the block has ended without an error.

    Examples:
        >>> from psro_ro.formats import atomic_write
        >>> with atomic_write("notes.txt") as file:
        ...     file.write(b"done")
        4
    """
    target = Path(os.path.realpath(path))  # a link keeps pointing at the new content
    # Not `tempfile`: its files ignore the umask, and nobody else could read the result.
    temporary = target.parent / f".{secrets.token_hex(8)}.tmp"
    try:
        file = temporary.open("xb")
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
