"""A sweep in the terminal: one bar with the time left, and each failure as it happens."""

import json
import threading
import time
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from psro_ro.commands import printable

POLL_SECONDS = 0.2

Key = tuple[str, ...]


class Tracker:
    """Reads the news that workers leave in `mailbox`, on a thread of its own."""

    def __init__(self, console: Console, mailbox: Path, total: int) -> None:
        self.failures = 0
        self._console, self._mailbox, self._total = console, mailbox, total
        self._started: set[Key] = set()
        self._ended: set[Key] = set()
        self._launched, self._start_time = 0, time.monotonic()
        self._lock, self._stop = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=console, transient=True)
        self._task = self._bar.add_task("jobs", total=total)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        self._thread.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._stop.set()
        self._thread.join()
        if self._console.is_terminal:
            self._bar.stop()

    def reserve(self, count: int) -> int:
        """The first of `count` new job numbers."""
        self._launched += count
        return self._launched - count

    def ended(self, news: dict[str, Any]) -> None:
        with self._lock:
            if tuple(news["job"]) in self._ended:
                return
            self._ended.add(tuple(news["job"]))
            done, elapsed = len(self._ended), time.monotonic() - self._start_time
            self.failures += bool(news["error"])
            left = f"{timedelta(seconds=round(elapsed / done * (self._total - done)))} left"
            failed = f", {self.failures} failed" * bool(self.failures)
            self._bar.update(self._task, completed=done, description=f"jobs, {left}{failed}")
            if news["error"]:
                self._console.print(printable(f"FAILED {news['folder']}: {news['error']}"))
            elif not self._console.is_terminal:
                self._console.print(f"job {done}/{self._total}  {left}  {news['folder']}")

    def crashed(self, job: list[str]) -> None:
        error = "error: its process died, perhaps for lack of memory"
        self.ended({"job": _key(job), "folder": job[-1].rpartition("=")[2], "error": error})

    def unfinished(self, jobs: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
        """Those of `jobs` that started and did not end, and those that never started."""
        self._read_news()
        left = [job for job in jobs if _key(job) not in self._ended]
        started = [job for job in left if _key(job) in self._started]
        return started, [job for job in left if _key(job) not in self._started]

    def _follow(self) -> None:
        while not self._stop.wait(POLL_SECONDS):
            self._read_news()

    def _read_news(self) -> None:
        with self._lock:
            for path in self._mailbox.glob("[0-9]*"):
                news = json.loads(path.read_bytes())
                path.unlink()
                self._started.add(tuple(news["job"]))
                if path.suffix == ".ended":
                    self.ended(news)


def _key(job: list[str]) -> Key:
    """A job's overrides as its worker sees them."""
    return tuple(override for override in job if not override.startswith("hydra."))
