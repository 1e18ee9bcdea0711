"""A run folder while a job writes it."""

import json
import platform
import secrets
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from psro_ro.formats import atomic_write, read_arrays, write_arrays
from psro_ro.games.base import Game
from psro_ro.loop.evaluator import Record
from psro_ro.loop.iteration import Place
from psro_ro.loop.run import PHASES
from psro_ro.runs import layout
from psro_ro.runs.checkpoints import Checkpoint, checkpoint_path, read_checkpoints, write_checkpoint
from psro_ro.runs.config import Config
from psro_ro.support.errors import InputError
from psro_ro.support.folders import refuse_foreign

_PACKAGES = ("psro_ro", "numpy", "scipy", "numba", "highspy", "torch", "open_spiel", "hydra-core")
_RESULTS = (layout.SUMMARY, *layout.PHASE_GAMES.values(), layout.FIGURE, layout.BEHAVIOUR)


def check_folder(path: Path, config: Config, fingerprint: str) -> dict[str, Any] | None:
    """The manifest of the run that `config` would continue, if any. It writes nothing."""
    refuse_foreign(path, layout.MANIFEST, "hydra.run.dir")
    manifest = layout.read_document(path / layout.MANIFEST)
    if manifest is None:
        return None
    layout.read_summary(path)  # which refuses a newer format
    stored, wanted = manifest["settings"], config.settings()
    if changed := config.conflicts(stored):
        key = changed[0]
        old, new = (json.dumps(settings.get(key)) for settings in (stored, wanted))
        raise InputError(f"{path}: holds a run with {key}={old}, not {new}; use another folder")
    if manifest["game_fingerprint"] != fingerprint:
        raise InputError(f"{path}: game: its data has changed since that run; use another folder")
    if checkpoint_path(path, Place(config.tree["iterations"] + 1)).exists():
        raise InputError(
            f"{path}: holds a run with more than iterations={config.tree['iterations']}; "
            "raise iterations, or use another folder"
        )
    return manifest


def finished_summary(path: Path, iterations: int) -> dict[str, Any] | None:
    """The summary, if the folder's run has ended as `iterations` asks."""
    summary = layout.read_summary(path)
    if summary and summary["status"] != "failed" and summary["requested_iterations"] == iterations:
        return summary
    return None


def start_folder(path: Path, config: Config, game: Game[Any], command: str) -> dict[str, Any]:
    """Claim an empty folder, and give its manifest."""
    manifest = {
        "id": secrets.token_hex(6),
        "command": command,
        "settings": config.settings(),
        "first_iterations": config.tree["iterations"],
        "game_kind": game.kind,
        "game_fingerprint": game.fingerprint,
        "players": game.player_names,
        "first_best": game.first_best,
        "versions": _versions(),
    }
    layout.write_document(path / layout.MANIFEST, manifest)
    return manifest


@cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        for found in metadata.distributions(name=package):
            versions.setdefault(package, found.version)
    return versions


class Journal:
    """The iterations of a locked folder. Checkpoints are the truth, and the logs follow them."""

    def __init__(self, path: Path, game: Game[Any]) -> None:
        self.path, self._game = path, game
        self.checkpoints = read_checkpoints(path, game)
        self._results_cleared = False

    @property
    def records(self) -> list[Record]:
        return [checkpoint.record for checkpoint in self.checkpoints]

    @property
    def loop_seconds(self) -> float:
        return max((checkpoint.loop_seconds for checkpoint in self.checkpoints), default=0.0)

    def is_whole(self, summary: dict[str, Any]) -> bool:
        """Whether the folder still has every iteration and result that `summary` stands for."""
        later = {phase: summary.get(key) for phase, key in PHASES.items() if phase != "steer"}
        count = 1 + summary["iterations"] + sum(own["iterations"] for own in later.values() if own)
        games = [name for phase, name in layout.PHASE_GAMES.items() if later.get(phase, True)]
        return (
            len(self.checkpoints) == count
            and not _is_doubtful(summary)
            and all(_is_readable(self.path / name) for name in games)
            and (self.path / layout.FIGURE).exists()
        )

    def restore(self) -> None:
        """Make the other files agree with the checkpoints, after a crash or damage."""
        for leftover in (*self.path.glob(".*.tmp"), *self.path.glob("checkpoints/.*.tmp")):
            leftover.unlink()
        if not _is_readable(self.path / layout.GAME):
            write_arrays(self.path / layout.GAME, self._game.definition())
        self._write_logs()

    def add(self, checkpoint: Checkpoint) -> None:
        """Store a new iteration, or one that was solved again on resuming."""
        if not self._results_cleared:
            for name in _RESULTS:
                (self.path / name).unlink(missing_ok=True)
            self._raise_format()
            self._results_cleared = True
        place, held = checkpoint.step.place, self.checkpoints
        again = place.number < len(held) and held[place.number].step.place == place
        if again:
            checkpoint = checkpoint._replace(training=held[place.number].training)
        write_checkpoint(self.path, self._game, checkpoint, held[: place.number])
        if place.number == len(held):
            held.append(checkpoint)
            self._append_logs(checkpoint)
            return
        # A further iteration of one phase voids the later phases.
        held[place.number : place.number + 1 if again else None] = [checkpoint]
        self._write_logs()
        if not again:
            kept = {checkpoint_path(self.path, each.step.place) for each in held}
            for stale in set(self.path.glob("checkpoints/*-*.npz")) - kept:
                stale.unlink()

    def _raise_format(self) -> None:
        """An older psro_ro then refuses the folder, and takes no new checkpoint for damaged."""
        path, newest = self.path / layout.MANIFEST, layout.FORMAT_VERSION
        if (manifest := layout.read_document(path)) and manifest["format_version"] != newest:
            layout.write_document(path, manifest | {"format_version": newest})

    def _write_logs(self) -> None:
        training = [point for checkpoint in self.checkpoints for point in checkpoint.training]
        for name, lines in (layout.METRICS, self.records), (layout.TRAINING, training):
            path, content = self.path / name, layout.as_lines(lines)
            if content != (path.read_bytes() if path.exists() else b""):
                with atomic_write(path) as file:
                    file.write(content)

    def _append_logs(self, checkpoint: Checkpoint) -> None:
        new = (layout.METRICS, [checkpoint.record]), (layout.TRAINING, checkpoint.training)
        for name, lines in new:
            if lines:
                _append(self.path / name, layout.as_lines(lines))


def _is_doubtful(summary: dict[str, Any]) -> bool:
    """Version 0.1 judged regret against the payoffs' range, so its verdicts are checked again."""
    claims = summary["status"] == "converged" or (summary["settled"] or {}).get("is_equilibrium")
    return bool(claims) and "regret_upper" not in summary["solution"]


def _append(path: Path, content: bytes) -> None:
    try:
        with path.open("ab") as file:
            file.write(content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def _is_readable(path: Path) -> bool:
    try:
        read_arrays(path)
    except InputError:
        return False
    return True
