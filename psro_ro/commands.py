"""What the commands share: how they speak, and how they end."""

import logging
import os
import re
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from psro_ro.errors import PluginError, PsroError

INTERRUPTED = 130

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """`text` with the characters that would steer a terminal spelt out."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def explain(error: BaseException) -> str:
    """The message for a failure. A plug-in's comes after the user's own traceback."""
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "interrupted"
    if isinstance(error, MemoryError):
        return "error: out of memory"
    if isinstance(error, OSError) and error.strerror:
        return printable(f"error: {error.filename or 'a file'}: {error.strerror}")
    if not isinstance(error, PsroError):
        return "".join(traceback.format_exception(error)).rstrip()
    own = ""
    if isinstance(error, PluginError) and error.__cause__:
        trace = traceback.TracebackException.from_exception(error.__cause__)
        package = f"{Path(__file__).parent}{os.sep}"
        trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(package)]
        own = "".join(trace.format())
    return printable(f"{own}error: {error}")


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar puts itself in front of the stream.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def run_command(main: Callable[[], int | None]) -> NoReturn:
    """Exit with the status of `main`, or with a line or two on why it failed."""
    log = logging.getLogger("psro_ro")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (Exception, KeyboardInterrupt) as error:
        print(explain(error), *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        status = INTERRUPTED if isinstance(error, KeyboardInterrupt) else 1
    sys.exit(status)
