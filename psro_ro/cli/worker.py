"""A sweep's job, in whichever process or machine the launcher sends it to."""

import json
import logging
import os
import secrets
import sys
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from psro_ro.cli.composer import plain_config, set_job_number
from psro_ro.formats import atomic_write
from psro_ro.runs import job
from psro_ro.support.commands import reason, send_notices, trace
from psro_ro.support.errors import InputError
from psro_ro.support.threads import when_orphaned


class News(NamedTuple):
    """What a job tells its sweep."""

    job: int
    folder: str
    event: Literal["started", "notice", "finished", "failed"]
    text: str = ""
    trace: str = ""


@dataclass(frozen=True)
class Worker:
    """Runs a job, and leaves its news in `mailbox`, since a launcher only answers at the end."""

    mailbox: Path
    """In the sweep's folder."""
    command: str
    cores: int | None
    owner: int = field(default_factory=os.getpid)
    """The sweep's process."""
    import_path: list[str] = field(default_factory=lambda: sys.path.copy())

    def __call__(self, task: DictConfig) -> News:
        sys.path.extend([path for path in self.import_path if path not in sys.path])
        if os.getppid() == self.owner:
            _die_with(self.owner)
        hydra: Any = HydraConfig.get()
        set_job_number(hydra.job.planned_num)
        folder, origin = Path(hydra.runtime.output_dir), Path(hydra.runtime.cwd)
        place = job.Place(folder, self.command, self.mailbox.parent, origin)
        news = News(hydra.job.num, folder.name, "started")
        self._post(news)

        def forward(record: logging.LogRecord) -> None:
            if record.name != job.log.name:  # that a job resumes is for its own log alone
                self._post(news._replace(event="notice", text=record.getMessage()))

        send_notices(forward, also_to_root=bool(hydra.job_logging.root))
        try:
            config = plain_config(task)
            with chdir(origin):  # which hydra.job.chdir has left
                run = job.prepare(config, self.cores)
            job.execute(config, run, place, job.Watcher())
            end = news._replace(event="finished")
        except Exception as error:
            end = news._replace(event="failed", text=reason(error), trace=trace(error))
        self._post(end)
        return end

    def _post(self, news: News) -> None:
        # If this fails, the sweep still hears of the job when the launcher returns.
        path = self.mailbox / f"{secrets.token_hex(8)}.json"
        with suppress(InputError), atomic_write(path) as file:
            file.write(json.dumps(news).encode())


@cache
def _die_with(parent: int) -> None:
    """The pool of a killed sweep would live on, and keep its jobs' folders locked."""
    when_orphaned(parent, lambda: os._exit(1))
