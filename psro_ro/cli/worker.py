"""A sweep's job, in whichever process or machine the launcher sends it to."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import JobReturn
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from psro_ro.cli.composer import extend_import_path, plain_config
from psro_ro.commands import explain
from psro_ro.errors import InputError
from psro_ro.formats import atomic_write
from psro_ro.runs.job import Place, Watcher, execute


@dataclass(frozen=True)
class Worker:
    """Runs a job, and tells the sweep through a file in `mailbox` as soon as it starts and ends."""

    sweep: Path
    mailbox: Path
    command: str
    threads: int | None
    import_paths: list[str]

    def __call__(self, task: DictConfig) -> dict[str, Any]:
        extend_import_path(self.import_paths)
        package = logging.getLogger("psro_ro")
        package.setLevel(logging.INFO)
        package.propagate = False
        hydra = HydraConfig.get()
        folder = Path(hydra.runtime.output_dir)
        news = {"job": list(hydra.overrides.task), "folder": folder.name, "error": None}
        self._post(f"{hydra.job.num}.started", news)
        try:
            place = Place(folder, self.command, self.sweep, self.threads)
            execute(plain_config(task), place, Watcher())
        except Exception as error:
            news["error"] = explain(error).rpartition("\n")[2]
        self._post(f"{hydra.job.num}.ended", news)
        return news

    def _post(self, name: str, news: dict[str, Any]) -> None:
        # If this fails, the sweep still hears of the job when the launcher returns.
        with suppress(InputError), atomic_write(self.mailbox / name) as file:
            file.write(json.dumps(news).encode())


class ForgetConfigs(Callback):
    """The launcher keeps every job's return until the end, so it has to be small."""

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        job_return.cfg = job_return.hydra_cfg = None
