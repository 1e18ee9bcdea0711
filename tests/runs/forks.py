"""Real processes without their start-up time: each is forked from one warm server."""

import atexit
import importlib
import json
import os
import pkgutil
import runpy
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PATIENCE = 300
"""Seconds after which a process counts as hung. Cold kernels take a good part of it."""


class Result(NamedTuple):
    status: int
    """Negative for death by a signal."""
    out: str
    err: str


class Fork:
    """`function(*args)` in a process group of its own, or with `warming` in the server itself."""

    def __init__(self, function, *args, cwd=None, warming=False):
        self._streams = tempfile.TemporaryDirectory()
        request = {
            "function": f"{function.__module__}:{function.__name__}",
            "args": args,
            "cwd": cwd or Path.cwd(),
            "env": dict(os.environ),
            "streams": self._streams.name,
            "warming": warming,
        }
        for name in "out", "err":
            Path(self._streams.name, name).touch()
        print(json.dumps(request, default=str), file=_server().stdin, flush=True)
        self.pid = int(_server().stdout.readline())

    def read(self, name):
        return Path(self._streams.name, name).read_text()

    def wait(self):
        with self._streams:
            return Result(int(_server().stdout.readline()), self.read("out"), self.read("err"))

    def until(self, condition):
        """Wait for something that the process does."""
        try:
            until(condition)
        except TimeoutError:
            os.killpg(self.pid, signal.SIGKILL)
            raise TimeoutError(self.wait()) from None


def until(condition, seconds=PATIENCE / 2):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.02)


def start(*words, module="psro_ro"):
    """`python -m MODULE WORDS`, in the current folder."""
    return Fork(as_main, module, *words)


def command(*words, module="psro_ro"):
    return start(*words, module=module).wait()


def as_main(module, *words):
    sys.argv[1:] = words
    runpy.run_module(module, run_name="__main__")


@cache
def _server():
    # Threads do not survive a fork.
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    server = subprocess.Popen(
        [sys.executable, "-m", "tests.runs.forks"],
        cwd=ROOT,
        env=os.environ | threads,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(server.communicate)
    return server


def _warm_up():
    """Import and load what most commands need."""
    from tests.runs import jobs

    commands = "cli.ahead", "cli.main", "cli.single", "cli.sweep", "report.build"
    for name in "wandb", *(f"psro_ro.{each}" for each in commands):
        importlib.import_module(name)
    with tempfile.TemporaryDirectory() as folder:
        jobs.run(jobs.config("game=random_table", "wandb.mode=disabled", "threads=1"), folder)


def _serve():
    import gc

    _warm_up()
    for line in sys.stdin:
        request = json.loads(line)
        function = pkgutil.resolve_name(request["function"])
        if request["warming"]:
            function(*request["args"])
            print(0, 0, sep="\n", flush=True)
            continue
        gc.freeze()
        if not (pid := os.fork()):
            _be_child(function, request)
        print(pid, flush=True)
        signal.signal(signal.SIGALRM, lambda *_, pid=pid: os.killpg(pid, signal.SIGKILL))
        signal.alarm(PATIENCE)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        signal.alarm(0)
        print(status, flush=True)


def _be_child(function, request):
    import threading

    status = 1
    try:
        os.setsid()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir(request["cwd"])
        os.environ.clear()
        os.environ.update(request["env"])
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for descriptor, name in (1, "out"), (2, "err"):
            os.dup2(os.open(Path(request["streams"], name), os.O_WRONLY | os.O_APPEND), descriptor)
        function(*request["args"])
        status = 0
    except SystemExit as error:
        status = error.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve()
