"""The files of a run folder, and reading those that describe it."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from psro_ro.formats import atomic_write
from psro_ro.support.errors import InputError

FORMAT_VERSION = 2
"""From 2 on, a stored bargaining strategy leaves out the nodes of those stored before it."""

MANIFEST = "run.json"
SWEEP_MANIFEST = "sweep.json"
GAME = "game.npz"
METRICS = "metrics.jsonl"
TRAINING = "training.jsonl"
SUMMARY = "summary.json"
EMPIRICAL_GAME = "empirical_game.npz"
SETTLED_GAME = "settled_game.npz"
PHASE_GAMES = {"steer": EMPIRICAL_GAME, "settle": SETTLED_GAME, "best": "best_game.npz"}
BEHAVIOUR = "behaviour.json"
EXPLANATION = "explain.html"
SAMPLES = "samples"
FIGURE = "progress.png"
LOG = "run.log"

_REQUIRED = {
    MANIFEST: {"id", "settings", "first_iterations", "game_kind", "game_fingerprint", "players"},
    SWEEP_MANIFEST: {"commands"},
}


def read_document(path: Path) -> dict[str, Any] | None:
    """A manifest or summary, or None if there is none."""
    try:
        document = json.loads(path.read_bytes())
        version = int(document["format_version"])
        if version <= FORMAT_VERSION and not _REQUIRED.get(path.name, set()) <= set(document):
            raise KeyError
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path}: is damaged, or was not written by psro_ro") from None
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{path}: has format_version {version}, and this psro_ro reads up to "
            f"{FORMAT_VERSION}; upgrade it"
        )
    return dict(document)


class NewerFormatError(InputError):
    """A file of a later psro_ro."""


def read_summary(folder: Path) -> dict[str, Any] | None:
    """None for a run that has not ended. A damaged summary is made again by resuming."""
    try:
        return read_document(folder / SUMMARY)
    except NewerFormatError:
        raise
    except InputError:
        return None


def write_document(path: Path, document: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION} | document, indent=2).encode())
        file.write(b"\n")


def read_records(folder: Path) -> list[dict[str, Any]]:
    """The whole lines of `metrics.jsonl`: a running job may be halfway through the last."""
    path = folder / METRICS
    try:
        return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]
    except FileNotFoundError:
        return []
    except ValueError:
        raise InputError(f"{path}: is damaged; repeat the run's command to restore it") from None


def as_lines(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()
