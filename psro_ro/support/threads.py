"""Threads over independent pieces of work, so that their number never changes a result."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_limit: int | None = None
_own = threading.local()


def limit_threads(count: int | None) -> None:
    """Use at most `count` threads in this process; None means one for each core."""
    global _limit
    _limit = count


def thread_count() -> int:
    if _limit is not None:
        return _limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on threads. It only pays when `function` spends its time in kernels."""
    if thread_count() == 1:
        return [function(item) for item in items]
    over = threading.Event()
    pool = ThreadPoolExecutor(thread_count(), initializer=setattr, initargs=(_own, "over", over))
    try:
        return list(pool.map(function, items))
    finally:
        over.set()
        pool.shutdown(cancel_futures=True)


def stop_if_abandoned() -> None:
    """For long work to call now and then: Ctrl-C reaches only the main thread."""
    if hasattr(_own, "over") and _own.over.is_set():
        raise CancelledError


def when_orphaned(parent: int, end: Callable[[], object]) -> None:
    """Call `end` once the process `parent` is gone, however it ended."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        end()

    threading.Thread(target=watch, daemon=True).start()


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, as its sums otherwise round differently on each machine."""
    limit = _loaded_libraries(len(sys.modules)).limit(limits=1, user_api="blas")
    return cast(AbstractContextManager[Any], limit)


@lru_cache(maxsize=1)
def _loaded_libraries(modules: int) -> Any:
    """The scan takes milliseconds, so it is repeated only after further imports."""
    return ThreadpoolController()
