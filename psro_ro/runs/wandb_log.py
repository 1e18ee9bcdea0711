"""Mirroring a run in Weights & Biases. The run folder is the truth, so wandb never fails a run."""

import logging
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from psro_ro.runs import layout
from psro_ro.runs.config import Config
from psro_ro.settings import Positive, settings

log = logging.getLogger(__name__)

_PRIVATE: dict[str, Any] = {
    "x_disable_stats": True,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "save_code": False,
    "sagemaker_disable": True,
    "console": "off",
    "silent": True,
}

UPLOAD_PATIENCE = 4
"""The last upload may take this many times `wandb.timeout`."""


@settings
class WandbSettings:
    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "psro_ro"
    entity: str | None = None
    timeout: Positive = 5.0


def sync_hint(home: Path) -> str | None:
    """How to upload what was logged offline under `home`, if anything was."""
    if not any(home.glob("wandb/offline-run-*")):
        return None
    runs = f"{shlex.quote(str(home / 'wandb'))}/offline-run-*"
    return f"wandb logged offline. To upload: wandb login && wandb sync {runs}"


class Names(NamedTuple):
    id: str
    """Stays the same when the run is resumed."""
    name: str
    group: str | None


class WandbLog:
    """One job's wandb run. Record number k is its step k."""

    _server_is_down: ClassVar[bool] = False
    """Remembered, so that the later jobs of a sweep do not wait for it again."""

    def __init__(self, options: WandbSettings, config: Config, names: Names, home: Path) -> None:
        self._run: Any = None
        self._sent = 0
        mode = os.environ.get("WANDB_MODE", "auto") if options.mode == "auto" else options.mode
        if mode == "disabled":
            return
        details = names._asdict() | {
            "project": options.project,
            "entity": options.entity,
            "job_type": config.choices.get("game"),
            "config": wandb_config(config),
            "dir": home,
            "reinit": "create_new",
        }
        os.environ["WANDB_ERROR_REPORTING"] = "false"
        with self._never_fatal():
            # A resumed run is logged again from its start, so that it is uploaded once and whole.
            for earlier in home.glob(f"wandb/offline-run-*-{names.id}"):
                shutil.rmtree(earlier)
            import wandb

            wandb.setup(wandb.Settings(**_PRIVATE))
            if mode not in ("offline", "dryrun") and not WandbLog._server_is_down:
                if wandb.login(prompt=False, verify=False):
                    self._start_online(options.timeout, details)
                elif mode == "online":
                    log.warning("wandb has no login; logging offline.")
            if self._run is None:
                private = wandb.Settings(**_PRIVATE)
                self._run = wandb.init(mode="offline", settings=private, **details)
            self._run.define_metric("*", step_metric="iteration")

    def _start_online(self, timeout: float, details: dict[str, Any]) -> None:
        import wandb

        patient = wandb.Settings(
            **_PRIVATE,
            init_timeout=timeout,
            finish_timeout=UPLOAD_PATIENCE * timeout,
            finish_timeout_raises=True,
        )
        try:
            self._run = wandb.init(mode="online", resume="allow", settings=patient, **details)
            self._sent = self._run.step
        except wandb.Error as error:
            WandbLog._server_is_down = True
            reason = str(error).partition("\n")[0].partition(". ")[0]
            log.warning("wandb could not start online (%s); logging offline.", reason)

    @property
    def url(self) -> str | None:
        return None if self._run is None or self._run.offline else str(self._run.url)

    def catch_up(self, records: Sequence[dict[str, Any]]) -> None:
        """Send those of the run's `records` so far that wandb does not have."""
        if self._run is not None:
            with self._never_fatal():
                for step in range(self._sent, len(records)):
                    self._run.log(dict(records[step]), step=step, commit=True)
                    self._sent = step + 1

    def finish(self, folder: Path, summary: dict[str, Any]) -> None:
        """Attach the results, and close the run."""
        if self._run is None:
            return
        import wandb

        with self._never_fatal():
            self._run.summary.update({key: summary[key] for key in ("status", "loop_seconds")})
            artifact = wandb.Artifact(f"empirical-game-{self._run.id}", type="empirical_game")
            for name in layout.EMPIRICAL_GAME, layout.SETTLED_GAME, layout.TRAINING:
                if (folder / name).exists():
                    artifact.add_file(str(folder / name), policy="immutable", skip_cache=True)
            self._run.log_artifact(artifact)
        with self._never_fatal():
            kept = shlex.quote(self._run.settings.sync_dir)
            try:
                self._run.finish(exit_code=int(summary["status"] == "failed"))
            except TimeoutError:
                WandbLog._server_is_down = True
                log.warning("wandb stopped answering. To upload the rest: wandb sync %s", kept)

    @contextmanager
    def _never_fatal(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = " ".join(str(error).split())[:200]
            log.warning("wandb failed (%s); the run folder has every result.", reason)


def wandb_config(config: Config) -> dict[str, Any]:
    """Each group's choice under its own name, to group by, and its settings beside it."""
    tree = {key: value for key, value in config.tree.items() if key not in ("wandb", "threads")}
    groups = {group: choice for group, choice in config.choices.items() if group in tree}
    return tree | groups | {f"{group}_settings": tree[group] for group in groups}
