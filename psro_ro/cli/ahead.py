"""On a first run, a second process compiles the solvers' kernels while the run compiles its game's.

numba compiles on one core. The two processes share nothing but the cache on disk.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from psro_ro import solvers
from psro_ro.loop.run import Run
from psro_ro.support.compiled import awaits_compiling
from psro_ro.support.threads import thread_count


@contextmanager
def compiling_ahead(run: Run[Any]) -> Iterator[None]:
    """Meanwhile, if `run` will need those kernels and has a core to spare."""
    helper = None
    if "mgcce" in run.evaluate.concepts and not run.game.roles and thread_count() > 1:
        from psro_ro.solvers.correlated.nonnegative_qp import bounded_step

        if awaits_compiling(bounded_step):
            quiet: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
            with suppress(OSError):  # -P keeps the user's own files from its imports
                helper = subprocess.Popen([sys.executable, "-P", "-m", __name__], **quiet)
    try:
        yield
    finally:
        if helper:
            helper.kill()
            helper.wait()


def rehearse() -> None:
    """Solve a game with no pure equilibrium, in the order opposite to that of a run's figures."""
    first = np.array([[3.0, -1.0, 0.0], [-2.0, 1.0, 4.0], [0.0, 2.0, -3.0]])
    for solver in solvers.MGCCE(), solvers.MWCCE(), solvers.Nash():
        solver(np.array([first, 0.1 * first.T - first]))


if __name__ == "__main__":
    rehearse()
