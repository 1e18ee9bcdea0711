"""Claiming a folder for one kind of output, and for one process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from psro_ro.support.errors import InputError


def refuse_foreign(folder: Path, marker: str, key: str) -> None:
    """Refuse a folder that holds other things than this kind of output.

    Dot-files do not count, nor do logs: Hydra's job logging opens one before the job starts.
    """
    if folder.is_file():
        raise InputError(f"{folder}: is a file; give {key} an empty or new folder")
    if folder.exists() and not (folder / marker).exists():
        names = sorted(path.name for path in folder.glob("[!.]*") if path.suffix != ".log")
        if names and not (folder / marker).exists():  # another run may just have made it
            raise InputError(
                f"{folder}: holds other files, such as {names[0]}, and is left untouched; "
                f"give {key} an empty or new folder"
            )


@contextmanager
def locked(path: Path, wait: Callable[[str], None] | None = None) -> Iterator[None]:
    """Keep other processes out. The system lifts the lock if this one is killed.

    A folder in use is refused or, given `wait` to tell, waited for.
    """
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if wait is None:
            raise InputError(f"{path}: another process is writing this folder") from None
        wait(f"waiting for another process that is writing {path}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
