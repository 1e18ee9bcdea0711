"""A sweep: plan its jobs, hand those that are left to Hydra's launcher, and follow them."""

import shlex
import tempfile
from concurrent.futures import BrokenExecutor
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig

from psro_ro.cli.composer import Composer, continuing
from psro_ro.cli.plan import expand, plan
from psro_ro.cli.tracker import Tracker
from psro_ro.cli.worker import ForgetConfigs, Worker
from psro_ro.runs import layout
from psro_ro.runs.console import plain_console
from psro_ro.runs.folder import locked
from psro_ro.runs.wandb_log import sync_hint
from psro_ro.threads import thread_count


def sweep(composer: Composer, master: DictConfig, command: str) -> int:
    folder, console = Path(str(master.hydra.sweep.dir)), plain_console()
    expanded = expand(composer, master)
    console.print(f"Checking the settings of {len(expanded):,} jobs")
    layout.refuse_foreign(folder, layout.SWEEP_MANIFEST, "hydra.sweep.dir")
    commands = (layout.read_document(folder / layout.SWEEP_MANIFEST) or {}).get("commands", [])
    named = master.hydra.sweep._get_node("subdir")._value() == "auto"
    jobs = plan(composer, expanded, folder if named else None)
    left = [job.overrides for job in jobs if not job.finished]
    console.print(f"{len(left):,} to run, {len(jobs) - len(left):,} finished already, in {folder}")

    with (
        locked(folder),
        tempfile.TemporaryDirectory(
            prefix=".news-", dir=folder, ignore_cleanup_errors=True
        ) as mailbox,
    ):
        layout.write_document(
            folder / layout.SWEEP_MANIFEST, {"commands": list(dict.fromkeys([*commands, command]))}
        )
        for job in jobs if named else ():
            # So that a report can count the jobs that never started.
            (folder / job.overrides[-1].partition("=")[2]).mkdir(exist_ok=True)
        threads = _threads_per_job(master, len(left))
        worker = Worker(
            folder.absolute(), Path(mailbox).absolute(), command, threads, composer.import_paths
        )
        callbacks = Callbacks(master)
        callbacks.callbacks.insert(0, ForgetConfigs())  # first in, so last to see a job's end
        callbacks.on_multirun_start(config=master, config_name=composer.name)
        context = HydraContext(composer.hydra.config_loader, callbacks)
        launcher = Plugins.instance().instantiate_launcher(context, worker, master)
        with Tracker(console, Path(mailbox), len(left)) as tracker:
            try:
                _launch(launcher, left, tracker)
            except BaseException as error:
                error.add_note(continuing(command, "hydra.sweep.dir", folder))
                raise
        callbacks.on_multirun_end(config=master, config_name=composer.name)

    if hint := sync_hint(folder):
        console.print(hint)
    console.print(f"{len(jobs) - tracker.failures:,} jobs finished, {tracker.failures:,} failed")
    if tracker.failures:
        console.print(continuing(command, "hydra.sweep.dir", folder))
    console.print(f"For figures and tables: python -m psro_ro.report {shlex.quote(str(folder))}")
    return int(tracker.failures > 0)


def _threads_per_job(master: DictConfig, jobs: int) -> int | None:
    """On one machine the jobs share the cores; on a cluster each has its own."""
    workers, cores = master.hydra.launcher.get("n_jobs"), thread_count()
    if workers is None:
        return None
    workers = workers if workers > 0 else cores + 1 + workers
    return max(1, cores // max(1, min(workers, jobs)))


def _launch(launcher: Launcher, jobs: list[list[str]], tracker: Tracker) -> None:
    """A job that kills its process takes the pool down. The suspects are then tried alone."""
    batches = [jobs] if jobs else []
    while batches:
        batch = batches.pop()
        try:
            for result in launcher.launch(batch, initial_job_idx=tracker.reserve(len(batch))):
                tracker.ended(result.return_value)
        except BrokenExecutor:
            suspects, waiting = tracker.unfinished(batch)
            if len(batch) == 1 or not suspects:
                for job in suspects + waiting:
                    tracker.crashed(job)
            else:
                batches += [waiting] * bool(waiting) + [[job] for job in suspects]
