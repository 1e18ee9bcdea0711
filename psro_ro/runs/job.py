"""Carrying out one job: run or resume it into its folder, and mirror it in wandb."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from psro_ro.loop.evaluator import Record
from psro_ro.loop.run import Run
from psro_ro.oracles.base import Training
from psro_ro.runs import layout
from psro_ro.runs.assembly import assemble, job_settings
from psro_ro.runs.behaviour import complete_behaviour, store_behaviour
from psro_ro.runs.checkpoints import Checkpoint
from psro_ro.runs.config import Config
from psro_ro.runs.folder import Journal, check_folder, finished_summary, start_folder
from psro_ro.runs.results import Outcomes, summarise, write_games
from psro_ro.runs.wandb_log import Names, WandbLog
from psro_ro.support.commands import explain, is_interrupt, reason
from psro_ro.support.errors import PluginError, PsroError
from psro_ro.support.folders import locked
from psro_ro.support.threads import limit_threads

log = logging.getLogger(__name__)


class Place(NamedTuple):
    """Where a job runs."""

    folder: Path
    command: str
    """What the user typed."""
    sweep: Path | None = None
    origin: Path = Path()
    """Where relative paths in the settings start, should the job run in another directory."""


class Watcher:
    """Is told how a job is going. This one keeps quiet, as in a sweep."""

    def started(self, run: Run[Any], wandb_url: str | None) -> None:
        """The loop is about to begin."""

    def trained(self, point: Training) -> None:
        """A learner has reported a point of its curve."""

    def iterated(self, record: Record) -> None:
        """An iteration is stored."""


def prepare(config: Config, cores: int | None = None) -> Run[Any]:
    """The job's run, checked. `cores` is its share of them; None is all."""
    job, _ = job_settings(config)
    limit_threads(cores if job.threads == "auto" else job.threads)
    with _without_exits():
        return assemble(config)


def execute(config: Config, run: Run[Any], place: Place, watcher: Watcher) -> dict[str, Any]:
    """The job's summary. Whatever goes wrong, the finished iterations stay readable."""
    folder = place.folder
    check_folder(folder, config, run.game.fingerprint)
    with locked(folder):
        manifest = check_folder(folder, config, run.game.fingerprint)
        manifest = manifest or start_folder(folder, config, run.game, place.command)
        if (extended := config.extended(manifest["settings"])) != manifest["settings"]:
            (folder / layout.SUMMARY).unlink(missing_ok=True)
            manifest["settings"] = extended
            layout.write_document(folder / layout.MANIFEST, manifest)
        with _logging_to(folder / layout.LOG), _without_exits():
            if manifest["first_iterations"] != run.iterations:
                with chdir(place.origin):
                    run = assemble(config, manifest["first_iterations"])
            if run.game.sampler:
                run.game.sampler.keep_in(folder / layout.SAMPLES)
            journal = Journal(folder, run.game)
            journal.restore()
            summary = finished_summary(folder, run.iterations)
            if summary and journal.is_whole(summary):
                log.info("%s holds this run, finished.", folder)
                complete_behaviour(folder, run.game)
                return summary
            if journal.checkpoints:
                log.info("Resuming from iteration %d.", len(journal.checkpoints) - 1)
            return _Execution(config, place, run, journal, manifest["id"]).carry_out(watcher)


class _Execution:
    def __init__(
        self, config: Config, place: Place, run: Run[Any], journal: Journal, run_id: str
    ) -> None:
        self.config, self.run, self.journal = config, run, journal
        self.title = f"{config.title()} alpha={config.tree['alpha']} seed={run.seed}"
        self.stored: Outcomes = {}
        """As far as the checkpoints go, which after a failure may be less far than `run`."""
        group = place.sweep.resolve().name if place.sweep else None
        before = run.iterations + (run.settle if run.search else 0)
        names = Names(run_id, self.title, group, before if len(run.phases) > 1 else None)
        self.wandb = WandbLog(job_settings(config)[1], config, names, place.sweep or place.folder)

    def carry_out(self, watcher: Watcher) -> dict[str, Any]:
        try:
            watcher.started(self.run, self.wandb.url)
            self._iterate(watcher)
        except BaseException as error:
            with suppress(PsroError, OSError):  # on a full disk, the first error says it all
                self._conclude(reason(error))
            raise
        self.stored = self.run.outcomes
        return self._conclude(None)

    def _iterate(self, watcher: Watcher) -> None:
        run, journal = self.run, self.journal
        points: list[Training] = []

        def trained(point: Training) -> None:
            points.append(point)
            watcher.trained(point)

        history = [checkpoint.step for checkpoint in journal.checkpoints]
        _freeze_imports()
        start = time.perf_counter() - journal.loop_seconds
        for step, record in run.resumed(history, trained):
            by_player = sorted(points, key=lambda point: point.player)
            training = [{"iteration": step.place.number, **point._asdict()} for point in by_player]
            points.clear()
            journal.add(Checkpoint(step, record, training, time.perf_counter() - start))
            self.stored = dict(run.outcomes)
            self.wandb.catch_up(journal.records[: step.place.number + 1])
            watcher.iterated(record)

    def _conclude(self, error: str | None) -> dict[str, Any]:
        run, folder = self.run, self.journal.path
        summary = summarise(run, self.stored, self._solver(), self.journal.loop_seconds, error)
        points = [point for stored in self.journal.checkpoints for point in stored.training]
        summary["devices"] = sorted({point["device"] for point in points if point.get("device")})
        try:
            if self.stored:
                games = write_games(folder, self.stored)
                self._draw(summary)
                if not error:
                    store_behaviour(folder, run, summary, games)
        finally:
            self.wandb.finish(folder, summary)
        # The summary comes last, since it marks the run as ended.
        if self.stored or not (folder / layout.SUMMARY).exists():
            layout.write_document(folder / layout.SUMMARY, summary)
        return summary

    def _draw(self, summary: dict[str, Any]) -> None:
        from psro_ro.runs.figure import draw_progress

        path = self.journal.path / layout.FIGURE
        try:
            draw_progress(path, self.title, self.journal.records, summary)
        except PsroError:
            raise
        except Exception as error:  # the results do not depend on it
            log.warning("%s could not be drawn: %s", path, reason(error))

    def _solver(self) -> str:
        """The name of the choice that gives the solution."""
        run, choices = self.run, self.config.choices
        if self.config.tree["solution"]:
            return choices["solution"]
        if run.solution == run.algorithm.solver(run.game, run.oracle):
            return choices["algorithm"]
        return choices["mss"] if run.solution is run.mss else type(run.solution).__name__.lower()


@cache
def _freeze_imports() -> None:
    """A full collection over numba's and Hydra's objects takes as long as a short loop.

    Once a process, so that the garbage of a sweep's jobs is still collected.
    """
    gc.freeze()


@contextmanager
def _without_exits() -> Iterator[None]:
    """A plug-in's `sys.exit` would end a whole sweep, or pass for success."""
    try:
        yield
    except SystemExit as error:
        if is_interrupt(error):
            raise
        raise PluginError(f"a plug-in called sys.exit({error.code!r})") from error


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Keep the job's notices in its own log, and the error that ends it."""
    handler = _QuietFileHandler(path, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    package = logging.getLogger("psro_ro")
    package.addHandler(handler)
    try:
        yield
    except BaseException as error:
        handler.handle(logging.makeLogRecord({"msg": explain(error)}))
        raise
    finally:
        package.removeHandler(handler)
        with suppress(OSError):
            handler.close()


class _QuietFileHandler(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the write that matters."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            super().emit(record)
