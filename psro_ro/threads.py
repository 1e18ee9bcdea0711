"""Threads over independent pieces of work, so that their number never changes a result."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_limit: int | None = None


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
    pool = ThreadPoolExecutor(thread_count())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
