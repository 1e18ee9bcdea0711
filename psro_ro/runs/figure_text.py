"""A run's figures as text."""

from typing import Any

from psro_ro.support.digits import to_interval


def number(value: float | None, zero: float = 0.0) -> str:
    """A figure for the eye. One below `zero` is rounding."""
    if value is None:
        return "-"
    if abs(value) <= zero:
        return "0"
    if abs(value) < 1e-3:
        return f"{value:.3g}"
    return f"{value:.4f}" if abs(value) < 1e7 else f"{value:.15g}"


def regret_text(solution: dict[str, Any]) -> str:
    """A solution's regret, with all that qualifies it."""
    if solution["regret"] is None:
        return "not computed"
    value = 0.0 if solution["is_equilibrium"] else solution["regret"]
    text = number(value)
    if solution["regret_stderr"]:
        text = " +- ".join(to_interval(value, solution["regret_stderr"]))
    if solution["regret_is_floor"]:
        label = (
            "an estimated lower bound" if solution["regret_kind"] == "estimate" else "a lower bound"
        )
        return f"at least {text} ({label})" if value else "unknown: no gain was found"
    text += f" ({solution['regret_kind']})"
    if solution["regret_upper"] is not None:
        text += f"; at most {number(solution['regret_upper'])} with about 95% confidence"
    if (learned := solution["learned_regret"]) is not None and solution["regret_kind"] == "exact":
        text += f"; a learner finds {f'at least {number(learned)}' if learned else 'no gain'}"
    return text
