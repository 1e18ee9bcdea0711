"""The one way in which kernels are compiled."""

import gc
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import config, event

from psro_ro.support.cost import spend
from psro_ro.support.dispatchers import Whole
from psro_ro.support.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

int64 = cast(Callable[[float], int], np.int64)
"""Widens an integer in a kernel, where `int` would keep its width."""


class _Compiling(event.Listener):
    """Compiling or loading a kernel is no part of a run's cost, since only some runs pay it.

    The garbage collector waits meanwhile: it would search numba's many objects again and again.
    """

    def __init__(self) -> None:
        self._starts: dict[int, list[float]] = {}
        self._collects = False

    def on_start(self, event: object) -> None:
        self._starts.setdefault(threading.get_ident(), []).append(time.thread_time())
        if gc.isenabled():
            gc.disable()
            self._collects = True

    def on_end(self, event: object) -> None:
        starts = self._starts[threading.get_ident()]
        start = starts.pop()
        if not starts:
            spend(cpu_seconds=start - time.thread_time())
            if self._collects:
                self._collects = False
                gc.enable()


event.register("numba:compiler_lock", _Compiling())


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and let other threads run meanwhile."""
    return _compiled(function, _nrt=True, forceinline=False)


def borrowing_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so need not count references to its many arrays."""
    return _compiled(function, _nrt=False, forceinline=False)


def inlined(function: F) -> F:
    """A small helper of kernels, compiled into each caller. It neither makes nor returns arrays."""
    return _compiled(function, _nrt=False, forceinline=True)


def awaits_compiling(function: Any) -> bool:
    """Whether a kernel is not in the cache, where another process could put it."""
    return isinstance(function, Whole) and cast(Any, function)._cache.is_empty()


def _compiled(function: F, **options: bool) -> F:
    if getattr(config, "DISABLE_JIT", False):
        return function
    always = {"nopython": True, "nogil": True, "error_model": "numpy"}
    compiled: Any = Whole(function, always | options)
    compiled._cache = KernelCache(compiled)
    return cast(F, compiled)
