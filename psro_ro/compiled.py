"""The one way in which kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

int64 = cast(Callable[[float], int], np.int64)
"""Wraps a constant argument, for which numba would otherwise compile the callee once more."""


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and let other threads run meanwhile."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def borrowing_kernel(function: F) -> F:
    """A kernel that allocates nothing, and so need not count references to its many arrays."""
    options: dict[str, Any] = {"_nrt": False}
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))


def inlined(function: F) -> F:
    """A small helper of kernels, compiled into each caller."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


class _Announcer(event.Listener):
    """Explains the wait. A kernel that is found in the cache raises no event."""

    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced and event.data["dispatcher"].__module__.startswith("psro_ro."):
            self.announced = True
            logging.getLogger(__name__).info("Compiling kernels. Later runs will reuse them.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
