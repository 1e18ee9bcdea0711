"""A solution's figures in a few words, for the `repr` of results. Each says what it claims."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from psro_ro.support.display import brief, html_table, listed

Described: TypeAlias = Mapping[str, Any]
"""As `Figures.described` gives it, and as `summary.json` holds it."""


def facts_of(solution: Described, sampled: bool = False) -> list[str]:
    """Such as `welfare 4`, `payoffs [2, 2]` and `regret 0 (exact)`."""
    if solution["welfare"] is None:
        return ["not evaluated"]
    welfare, payoffs, regret, standing = _cells(solution, sampled)
    return [f"welfare {welfare}", f"payoffs {payoffs}", f"regret {regret}", standing]


def phases_table(caption: str, solutions: Mapping[str, Described], sampled: bool = False) -> str:
    """HTML, with a row for each of `solutions` that was evaluated."""
    rows = [
        [name, *_cells(solution, sampled)]
        for name, solution in solutions.items()
        if solution["welfare"] is not None
    ]
    return html_table(caption, ["", "welfare", "payoffs", "regret", ""], rows)


def _cells(solution: Described, sampled: bool) -> tuple[str, str, str, str]:
    estimate = " (estimate)" * (sampled or solution["regret_kind"] == "estimate")
    welfare, payoffs = brief(solution["welfare"]), f"[{listed(solution['payoffs'])}]"
    return welfare + estimate, payoffs + estimate, _regret(solution), _standing(solution)


def _regret(solution: Described) -> str:
    if solution["regret"] is None:
        return "not computed"
    value = brief(0.0 if solution["is_equilibrium"] else solution["regret"])
    if not solution["regret_is_floor"]:
        return f"{value} ({solution['regret_kind']})"
    if solution["regret"] <= 0:
        return "unknown (no gain found)"
    return f"at least {value}" + (" (estimate)" if solution["regret_kind"] == "estimate" else "")


def _standing(solution: Described) -> str:
    if "goal" not in solution:
        return ""
    bound = "no bound" if solution["bound"] is None else f"bound {brief(solution['bound'])}"
    proof = "optimal" if solution["is_optimal"] else bound
    return f"goal {solution['goal']} {brief(solution['value'])} ({proof})"
