"""`behaviour.json`: what the solutions do, worked out while the run's game is at hand."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from psro_ro.behaviour.answer import Answer
from psro_ro.behaviour.describe import describe
from psro_ro.behaviour.sheets import Behaviour
from psro_ro.formats import atomic_write, read_arrays
from psro_ro.games.base import Game
from psro_ro.goals import Block
from psro_ro.loop.iteration import episode_seed
from psro_ro.loop.run import PHASES, Run
from psro_ro.runs import layout
from psro_ro.runs.stored import StoredRun, load_run
from psro_ro.support.arrays import Arrays
from psro_ro.support.commands import reason
from psro_ro.support.errors import InputError

log = logging.getLogger(__name__)

DEFERRED_KINDS = {"bargaining"}
"""Games that a folder holds whole, and whose description would slow a short run."""
SHORT_RUN = 40
"""Strategies of a player. Past this, reading the checkpoints takes longer than describing."""
WIDE_SUPPORT = 200
"""Profiles of a solution. Past this, describing would slow a long run too."""


def store_behaviour(
    folder: Path, run: Run[Any], summary: Mapping[str, Any], games: Mapping[str, Arrays]
) -> None:
    """Of a run that has just ended. `games` has the content of each phase's file."""
    game, described = run.game, dict[str, Behaviour]()
    floors = [key for key in PHASES.values() if summary[key] and summary[key]["regret_is_floor"]]
    if game.kind in DEFERRED_KINDS and not floors and _can_wait(run):
        return
    with _only_warning(folder):
        before = None
        for phase, outcome in run.outcomes.items():
            key, figures = PHASES[phase], summary[PHASES[phase]]
            if before is not None and outcome is run.outcomes[before]:
                described[key] = described[PHASES[before]]
                continue
            found = outcome.deviations if key in floors else ()
            fresh = [outcome.iteration] * bool(found)
            answer = Answer(
                game,
                outcome.empirical.strategies,
                games[phase],
                figures,
                may_search=figures["regret"] is not None,
                cell_seed=episode_seed(run.seed, "cells"),
                regret_seed=episode_seed(run.seed, "regret episodes", *fresh),
                found=found,
            )
            described[key], before = describe(answer, game.kind), phase
        _write(folder, summary, described)


def _can_wait(run: Run[Any]) -> bool:
    outcomes = run.outcomes.values()
    solutions = [own.figures.solution for own in outcomes if own.figures.solution]
    is_short = max(max(own.empirical.sizes) for own in outcomes) <= SHORT_RUN
    return is_short or max(int(np.count_nonzero(own.weights)) for own in solutions) > WIDE_SUPPORT


def complete_behaviour(folder: Path, game: Game[Any]) -> None:
    """Of a finished run that lacks it, as those of earlier versions do."""
    if game.kind in DEFERRED_KINDS:
        return
    with _only_warning(folder):
        run = load_run(folder, game)
        if run.summary and not read_behaviour(run):
            answers = {PHASES[p]: stored_answer(run, p) for p in PHASES if run.summary[PHASES[p]]}
            described = {key: describe(answer, game.kind) for key, answer in answers.items()}
            _write(folder, run.summary, described)


def stored_answer(run: StoredRun, phase: str, is_whole: bool = True) -> Answer:
    """Of a phase that has ended, from its file and the checkpoints."""
    assert run.summary is not None
    arrays = read_arrays(run.folder / layout.PHASE_GAMES[phase])
    figures, held = run.summary[PHASES[phase]], [*run.empirical_games.values()][-1].strategies
    sizes = [len(arrays[f"repeats_{player}"]) for player in range(len(held))]
    strategies: Block[Any] = [own[:size] for own, size in zip(held, sizes, strict=True)]
    if list(map(len, strategies)) != sizes:
        raise InputError(f"{run.folder}: lacks checkpoints; repeat its command to restore them")
    seed = run.settings["seed"]
    cells, regret = episode_seed(seed, "cells"), episode_seed(seed, "regret episodes")
    return Answer(run.game, strategies, arrays, figures, is_whole, True, cells, regret)


def read_behaviour(run: StoredRun) -> dict[str, Behaviour]:
    """By the keys of the summary. It is empty if the file is missing, damaged or out of date."""
    try:
        document = layout.read_document(run.folder / layout.BEHAVIOUR)
        if not document or not run.summary or document["of"] != _payoffs(run.summary):
            return {}
        return _adapter().validate_python(document["phases"])
    except (InputError, KeyError, ValueError):
        return {}


def _payoffs(summary: Mapping[str, Any]) -> dict[str, Any]:
    return {key: summary[key]["payoffs"] for key in PHASES.values() if summary[key]}


def _write(folder: Path, summary: Mapping[str, Any], described: dict[str, Behaviour]) -> None:
    phases = _adapter().dump_python(described, exclude_defaults=True)
    document = {"format_version": layout.FORMAT_VERSION, "of": _payoffs(summary), "phases": phases}
    with atomic_write(folder / layout.BEHAVIOUR) as file:
        file.write(json.dumps(document, separators=(",", ":")).encode())


@cache
def _adapter() -> TypeAdapter[dict[str, Behaviour]]:
    return TypeAdapter(dict[str, Behaviour])


@contextmanager
def _only_warning(folder: Path) -> Iterator[None]:
    """The results do not depend on it."""
    try:
        yield
    except Exception as error:
        log.warning("%s could not be written: %s", folder / layout.BEHAVIOUR, reason(error))
