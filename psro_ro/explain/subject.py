"""One run folder, with the behaviour of each of its solutions."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from psro_ro.behaviour import words
from psro_ro.behaviour.describe import describe
from psro_ro.behaviour.sheets import Behaviour
from psro_ro.explain.stand_ins import game_of
from psro_ro.formats import read_arrays
from psro_ro.games.base import Game
from psro_ro.loop.run import PHASES
from psro_ro.runs import layout
from psro_ro.runs.behaviour import read_behaviour, stored_answer
from psro_ro.runs.stored import StoredRun, load_run
from psro_ro.support.errors import InputError


class Described(NamedTuple):
    figures: dict[str, Any]
    """As in `summary.json`."""
    behaviour: Behaviour


@dataclass(frozen=True)
class Subject:
    run: StoredRun
    solutions: dict[str, Described]
    """By `solution`, `settled` and `best`."""
    notices: list[str]


def load_subject(folder: Path, game: Game[Any] | None = None) -> Subject:
    """What the folder has stored is taken as it is, and the rest is worked out."""
    _refuse_several(folder)
    run = load_run(folder)
    summary = run.summary or {}
    if stored := read_behaviour(run):
        return Subject(run, {key: Described(summary[key], own) for key, own in stored.items()}, [])
    game, is_whole = (_checked(run, game), True) if game else game_of(run)
    run, solutions, notices = load_run(folder, game), {}, []
    if not summary or summary["status"] == "failed":
        how = f"failed ({summary['error']})" if summary else "has not ended"
        notices.append(f"This run {how}. Repeating its command into this folder resumes it.")
    for phase, key in PHASES.items():
        if _has_solution(run, phase):
            answer = stored_answer(run, phase, is_whole)
        elif phase in run.empirical_games and phase != "best":
            from psro_ro.explain.unfinished import provisional_answer

            answer = provisional_answer(run, phase, is_whole)
            solver = answer.figures["solver"]
            notices.append(f"Its {key} is provisional: that of {solver} at the last checkpoint.")
        else:
            continue
        solutions[key] = Described(dict(answer.figures), describe(answer, run.game_kind))
    missing = dict.fromkeys(part for own in solutions.values() for part in own.behaviour.missing)
    if missing:
        notices.append(_lack(run, list(missing)))
    return Subject(run, solutions, notices)


def _has_solution(run: StoredRun, phase: str) -> bool:
    path = run.folder / layout.PHASE_GAMES[phase]
    is_summarised = run.summary and (run.summary[PHASES[phase]] or {}).get("payoffs")
    return bool(is_summarised) and "solution" in read_arrays(path)


def _lack(run: StoredRun, missing: list[str]) -> str:
    text = f"Missing: {words.listing(missing)}. They need the game, which this folder lacks."
    if run.summary and run.summary["status"] != "failed":
        is_job = (run.folder.resolve().parent / layout.SWEEP_MANIFEST).exists()
        how = "run this job alone" if is_job else "repeat the run's command"
        return (
            f"{text} To add them, {how} with hydra.run.dir={shlex.quote(str(run.folder))}, which "
            "runs no iteration again; or in Python, pass it: explain(folder, game=game)."
        )
    return f"{text} They are stored when the run ends."


def _checked(run: StoredRun, game: Game[Any]) -> Game[Any]:
    """The form of the user's game that the run played, reading the run's samples."""
    game = game if game.kind == run.game_kind else game.exact_form()
    if game.fingerprint != run.game_fingerprint:
        raise InputError(f"game: is not the game of the run in {run.folder}")
    game = game.for_run(run.settings["seed"])
    if game.sampler and (run.folder / layout.SAMPLES).is_dir():
        game.sampler.keep_in(run.folder / layout.SAMPLES)
    return game


def _refuse_several(folder: Path) -> None:
    if (folder / layout.MANIFEST).exists():
        return
    runs = sorted(path.parent for path in folder.glob(f"*/{layout.MANIFEST}"))
    if runs:
        what = "is a sweep of" if (folder / layout.SWEEP_MANIFEST).exists() else "holds"
        raise InputError(
            f"{folder}: {what} {len(runs):,} runs; give the folder of one, or of two to compare, "
            f"such as {shlex.quote(str(runs[0]))}. For them all, use python -m psro_ro.report"
        )
