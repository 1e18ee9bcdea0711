"""What a run leaves when it ends: its summary and its final empirical games."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from psro_ro.evaluation.welfare import WELFARE_CONCEPTS
from psro_ro.formats import write_arrays
from psro_ro.loop.evaluator import Figures, Outcome
from psro_ro.loop.run import PHASES, Run
from psro_ro.runs import layout
from psro_ro.support.arrays import Arrays

Outcomes = Mapping[str, Outcome[Any]]
"""The last iteration of each phase."""

FINDINGS = ("equilibria", "unconfirmed", "missing_profiles")
"""Of a role-symmetric game. They are null unless the solution is Nash."""


def summarise(
    run: Run[Any], outcomes: Outcomes, solver_name: str, loop_seconds: float, error: str | None
) -> dict[str, Any]:
    """The content of `summary.json`. `solver_name` is the choice that gave the solution."""
    steered = outcomes.get("steer")
    figures, done = (steered.figures, steered.iteration) if steered else (Figures({}), 0)
    concept = run.solution.concept or run.solution.approximates
    names = {"concept": concept or solver_name, "solver": solver_name}
    summary = {
        "format_version": layout.FORMAT_VERSION,
        "status": "failed" if error else run.status,
        "error": error,
        "iterations": done,
        "requested_iterations": run.iterations,
        "population_sizes": list(steered.empirical.sizes) if steered else None,
        "loop_seconds": loop_seconds,
        "first_best": run.game.first_best,
        "objectives": describe_objectives(run),
        "welfare": {name: figures.welfare.get(name) for name in WELFARE_CONCEPTS},
        **dict.fromkeys(PHASES.values()),
        "solution": names | figures.described(),
    }
    if run.game.roles:
        found = [own.figures.findings for own in outcomes.values() if own.figures.findings]
        summary["roles"] = {role.name: role.players for role in run.game.roles}
        summary |= found[-1] if found else dict.fromkeys(FINDINGS)
    for phase, outcome in list(outcomes.items())[1:]:
        iterations, done = outcome.iteration - done, outcome.iteration
        summary[PHASES[phase]] = names | outcome.figures.described() | {"iterations": iterations}
    return summary


def describe_objectives(run: Run[Any]) -> list[dict[str, Any]]:
    """For each player: what the objective applies to, and whether responses surely maximise it."""
    game, aims = run.game, run.steering.aims(run.game, 1)
    held = run.steered.empirical.strategies if run.steered else [[] for _ in aims]
    is_sure = [not game.sampled and not any(map(game.shortfall, own)) for own in held]
    return [
        {"over": goal.over, "exact": run.oracle.is_optimal(game, goal) and sure}
        for goal, sure in zip(aims, is_sure, strict=True)
    ]


def write_games(folder: Path, outcomes: Outcomes) -> dict[str, Arrays]:
    """It gives the content of each phase's file."""
    written = {}
    for phase, outcome in outcomes.items():
        arrays = written[phase] = outcome.empirical.arrays() | outcome.answer.arrays("target")
        if solution := outcome.figures.solution:
            arrays |= solution.arrays("solution")
        write_arrays(folder / layout.PHASE_GAMES[phase], arrays)
    return written
