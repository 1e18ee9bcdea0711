"""One file for each iteration, holding only what that iteration added."""

import json
import logging
from collections.abc import Mapping, Sequence
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psro_ro.empirical.game import Growth
from psro_ro.formats import read_arrays, write_arrays
from psro_ro.games.base import Game
from psro_ro.loop.evaluator import Record
from psro_ro.loop.iteration import Place, Step
from psro_ro.loop.run import PHASES
from psro_ro.support.arrays import Arrays
from psro_ro.support.cost import Cost
from psro_ro.support.errors import InputError
from psro_ro.support.plugins import blame

log = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    step: Step[Any]
    record: Record
    training: list[dict[str, Any]]
    """The points of the learners' curves."""
    loop_seconds: float
    """Since the first population, breaks left out."""


def checkpoint_path(folder: Path, place: Place) -> Path:
    """A later phase is named after the iteration it began from, so an extended run skips it."""
    phase = "" if place.phase == "steer" else f"{place.phase}-{place.start:06d}-"
    return folder / "checkpoints" / f"{phase}{place.number:06d}.npz"


def write_checkpoint(
    folder: Path, game: Game[Any], checkpoint: Checkpoint, before: Sequence[Checkpoint]
) -> None:
    """It can be read only after those `before` it, whose strategies its own may build on."""
    step, growth = checkpoint.step, checkpoint.step.growth
    header = {
        "number": step.place.number,
        "seconds": step.seconds,
        "cost": step.cost,
        "added": [len(own) for own in growth.strategies],
        "record": checkpoint.record,
        "training": checkpoint.training,
        "loop_seconds": checkpoint.loop_seconds,
    }
    arrays: Arrays = {"header": np.asarray(json.dumps(header).encode()), **growth.cells}
    for player, own in enumerate(growth.strategies):
        arrays[f"repeats/{player}"] = growth.repeats[player]
        earlier = _strategies(before, player)
        for position, strategy in enumerate(own):
            with blame(game):
                parts = game.encode_after(player, strategy, earlier)
            arrays |= _nested(f"strategy/{player}/{position}", parts)
            earlier.append(strategy)
    for role, memory in step.memories.items():
        arrays |= _nested(f"memory/{role}", memory)
    path = checkpoint_path(folder, step.place)
    path.parent.mkdir(exist_ok=True)
    write_arrays(path, arrays)


def read_checkpoints(folder: Path, game: Game[Any]) -> list[Checkpoint]:
    """Phase after phase, each up to its first checkpoint that is not whole."""
    found: list[Checkpoint] = []
    for phase in PHASES:
        if found or phase == "steer":
            _read_phase(folder, game, Place(len(found), phase, max(len(found) - 1, 0)), found)
    return found


def _read_phase(folder: Path, game: Game[Any], first: Place, found: list[Checkpoint]) -> None:
    """Add its checkpoints to those `found`."""
    for place, following in pairwise(first._replace(number=k) for k in count(first.number)):
        path = checkpoint_path(folder, place)
        if not path.exists() and not checkpoint_path(folder, following).exists():
            return
        try:
            found.append(_read(path, game, place, found))
        except (InputError, KeyError, ValueError):
            before = f"iteration {place.number - 1}" if place.number else "the start"
            log.warning("The checkpoint %s is damaged; falling back to %s.", path, before)
            return


def _read(path: Path, game: Game[Any], place: Place, before: Sequence[Checkpoint]) -> Checkpoint:
    groups: dict[str, Arrays] = {}
    for name, array in read_arrays(path).items():
        depth = {"strategy": 3, "memory": 2}.get(name.partition("/")[0], 0)
        *group, rest = name.split("/", depth)
        groups.setdefault("/".join(group), {})[rest] = array
    arrays = groups[""]
    header = json.loads(arrays.pop("header").item())
    if header["number"] != place.number or "payoffs" not in arrays:
        raise ValueError("another iteration's file")
    strategies = []
    for player, added in enumerate(header["added"]):
        own = _strategies(before, player)
        for position in range(added):
            own.append(game.decode_after(player, groups[f"strategy/{player}/{position}"], own))
        strategies.append(own[len(own) - added :])
    repeats = [arrays.pop(f"repeats/{player}") for player in range(len(strategies))]
    memories = {
        name.removeprefix("memory/"): memory
        for name, memory in groups.items()
        if name.startswith("memory/")
    }
    cost = Cost(*header["cost"]) if header.get("cost") else None
    step = Step(place, Growth(strategies, repeats, arrays), memories, header["seconds"], cost)
    return Checkpoint(step, header["record"], header["training"], header["loop_seconds"])


def _strategies(checkpoints: Sequence[Checkpoint], player: int) -> list[Any]:
    grown = (checkpoint.step.growth.strategies for checkpoint in checkpoints)
    return [strategy for added in grown if player < len(added) for strategy in added[player]]


def _nested(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}
