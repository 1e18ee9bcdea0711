"""One worker process. It does one bundle at a time, so a crash or a time-out costs only that."""

import multiprocessing
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from psro_ro.support.commands import reason, trace
from psro_ro.support.cost import Cost, spent
from psro_ro.support.errors import PluginError, PsroError
from psro_ro.support.threads import limit_threads, serial_blas, when_orphaned
from psro_ro.support.workers.news import News, pass_news_to, tell
from psro_ro.support.workers.parcel import Parcel

IDLE_SECONDS = 300.0
"""A process that has had no work for so long ends, as nobody may be left to end it."""

MAX_FUNCTIONS = 4
"""That a process keeps loaded."""
LARGE_BYTES = 2**24
"""A function of this size, such as a training with its game tree, displaces all the others."""


class Crash(PsroError):
    """A failure, such as that of a program, which says it all and may not happen again."""


class Failure(NamedTuple):
    """Stands in place of a task's result."""

    reason: str
    trace: str = ""
    error: BaseException | None = None
    """A `PsroError` is final. Any other stays in the process that raised it."""


class Order(NamedTuple):
    """Some tasks for one process."""

    tasks: Sequence[Any]
    seconds: float
    """No further task is begun after so long."""
    timeout: float | None


class Reply(NamedTuple):
    results: list[Any]
    """Of the first tasks of the order."""
    seconds: float = 0.0
    cost: Cost = Cost()


class Lost(NamedTuple):
    """The process ended before it had replied."""

    reason: str


def attempt(function: Callable[[Any], Any], task: Any) -> Any:
    """The task's result, or a `Failure`."""
    try:
        return function(task)
    except Crash as error:
        return Failure(str(error))
    except PsroError as error:
        return Failure(str(error), error=error)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and error.code == -1:  # how submitit leaves a job
            raise
        blamed = PluginError()
        blamed.__cause__ = error
        return Failure(f"raised {type(error).__name__}: {error}", trace(blamed), error)


class Process:
    """The parent's end. The child leads a process group, which holds all that it starts."""

    def __init__(self) -> None:
        from joblib.externals.loky.backend import get_context

        # A Dask worker is daemonic so that it leaves no children; these end with their parent.
        multiprocessing.current_process().daemon = False
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._child = context.Process(target=_serve, args=(theirs, os.getpid()), daemon=True)
        self._child.start()
        theirs.close()
        self._loaded: list[str] = []
        self._used, self._killed = time.monotonic(), False

    @property
    def is_ready(self) -> bool:
        fresh = time.monotonic() - self._used < IDLE_SECONDS - 10
        return fresh and not self._killed and bool(self._child.is_alive())

    def run(self, parcel: Parcel, order: Order) -> Reply | Lost:
        try:
            if parcel.token not in self._loaded:  # imports do not count towards the time-out
                self._pipe.send_bytes(pickle.dumps((parcel.token, parcel)))
                if failure := pickle.loads(self._pipe.recv_bytes()):
                    return Reply([failure])
                self._loaded = [*self._loaded, parcel.token][-_room(parcel) :]
            self._pipe.send_bytes(pickle.dumps((parcel.token, order)))
            while order.timeout is None or self._pipe.poll(order.timeout):
                message: Reply | News = pickle.loads(self._pipe.recv_bytes())
                if isinstance(message, Reply):
                    return message
                tell(*message)
            self.kill()
            return Lost(f"took more than {order.timeout:g} s")
        except (EOFError, OSError):
            self._child.join(1)
            self.kill()
            return Lost(f"ended its process {ending(self._child.exitcode or 0)}")
        finally:
            self._used = time.monotonic()

    def kill(self) -> None:
        if self._killed:
            return
        self._killed = True
        with suppress(OSError, AttributeError):  # it may have no group yet, as on Windows
            os.killpg(self._child.pid, signal.SIGKILL)
        self._child.terminate()
        self._child.join(5)


def ending(code: int) -> str:
    """How a process with this exit code ended."""
    if code >= 0:
        return f"with status {code}"
    return f"by signal {-code} ({signal.strsignal(-code)})"


def _serve(pipe: Any, parent: int) -> None:
    import cloudpickle

    with suppress(AttributeError):
        os.setpgrp()
    multiprocessing.current_process().daemon = False  # a simulator may start processes
    when_orphaned(parent, _end_with_children)
    limit_threads(1)
    pass_news_to(lambda news: pipe.send_bytes(pickle.dumps(news)))
    functions: dict[str, Any] = {}
    with suppress(EOFError, OSError):
        while pipe.poll(IDLE_SECONDS):
            token, message = pickle.loads(pipe.recv_bytes())
            if isinstance(message, Order):
                reply: Any = _carry_out(functions[token], message)
            else:
                reply = _load(functions, message)
            sys.stdout.flush()
            pipe.send_bytes(cloudpickle.dumps(reply))


def _load(functions: dict[str, Any], parcel: Parcel) -> Failure | None:
    sys.path += [path for path in parcel.import_paths if path not in sys.path]
    with suppress(OSError):  # another machine may lack it
        os.chdir(parcel.folder)
    try:
        functions[parcel.token] = pickle.loads(parcel.pickled)
    except Exception as error:
        return Failure(f"could not be loaded by a worker: {reason(error)}")
    while len(functions) > _room(parcel):
        del functions[next(iter(functions))]
    return None


def _room(latest: Parcel) -> int:
    return 1 if len(latest.pickled) >= LARGE_BYTES else MAX_FUNCTIONS


def _carry_out(function: Callable[[Any], Any], order: Order) -> Reply:
    start, before, results = time.perf_counter(), _spent(), []
    with serial_blas():
        for task in order.tasks:
            result = attempt(function, task)
            if isinstance(result, Failure) and not isinstance(result.error, PsroError):
                result = result._replace(error=None)  # it may not survive pickling
            results.append(result)
            if isinstance(result, Failure) or time.perf_counter() - start > order.seconds:
                break
    return Reply(results, time.perf_counter() - start, _spent().minus(before))


def _spent() -> Cost:
    """With the CPU seconds of the programs that tasks have run."""
    times = os.times()
    return spent().plus(Cost(times.children_user + times.children_system))


def _end_with_children() -> None:
    with suppress(AttributeError):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)
