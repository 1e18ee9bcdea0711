"""A provisional solution, for a run that is still going or that failed before it had one."""

from typing import Any, cast

from psro_ro import solvers
from psro_ro.behaviour.answer import Answer
from psro_ro.empirical.roles import CountsGame
from psro_ro.games.roles.table import RoleTableGame
from psro_ro.loop.evaluator import Evaluate, Figures
from psro_ro.loop.run import Run
from psro_ro.runs.stored import StoredRun
from psro_ro.solvers.base import Context, Solver
from psro_ro.support.errors import InputError

_CORRELATED = ("MWCCE", "MGCCE", "MECCE", "MWCE", "MGCE", "MECE")


def provisional_answer(run: StoredRun, phase: str, is_whole: bool) -> Answer:
    """That of the phase's last checkpoint. The folder's own solver may be a plug-in."""
    empirical, solver = run.empirical_games[phase], _solver(run)
    known = {"concept": solver.concept, "solver": type(solver).__name__.lower()}
    if run.game.roles:
        try:
            table = cast(CountsGame, empirical).stored_table()
            whole: Run[Any] = Run(
                RoleTableGame(table), init="all", iterations=0, evaluate=Evaluate((), regret=False)
            )
            solution, arrays = whole.finish().answer, table.arrays()
        except (InputError, ValueError):
            raise InputError(
                f"{run.folder}: its checkpoints have too few payoffs to be solved; explain it once "
                "it has ended, or repeat its command to finish it"
            ) from None
        known["regret_kind"] = "estimate" if run.game.sampled else None
    else:
        solution, arrays = empirical.solve(solver, Context(), 0), empirical.arrays()
    figures = Figures({}, solution).described() | known
    arrays |= solution.arrays("solution")
    return Answer(run.game, empirical.strategies, arrays, figures, is_whole)


def _solver(run: StoredRun) -> Solver:
    """One of ours, for the concept that the run asks for."""
    choice = str(run.settings["mss" if run.settings["solution"] == "auto" else "solution"]).upper()
    if choice in _CORRELATED:
        return cast(Solver, getattr(solvers, choice)())
    if choice.endswith("CE"):
        return solvers.MWCCE() if choice.endswith("CCE") else solvers.MWCE()
    return solvers.Nash() if run.game.players <= 2 or run.game.roles else solvers.MWCCE()
