"""The words for metrics, shared by the figures and the tables."""

from collections.abc import Sequence

from psro_ro.report.grouping import Method, proper_name
from psro_ro.report.metrics import FLOOR_DIFFERENCE, is_floor, kind_of, metrics_of, qualifier

_WELFARE = {"max": "Max", "nash": "NE"}
_REGRET = {"nash": "NashConv", "cce": "CCE gap", "ce": "CE gap", "berge": "Berge regret"}
_PREFIXES = {"settled": "Settled", "best": "Best:"}
_WORDS = {"payoff_gap": "payoff gap", "learned_regret": "learned regret"}


def heading(
    metric: str, methods: Sequence[Method], players: Sequence[str], is_difference: bool = False
) -> str:
    """Such as `NE SW` or `Settled NashConv`, with what qualifies it if it is not exact."""
    part, _, name = metric.partition("/")
    have = [method for method in methods if metric in metrics_of([method])]
    concepts = {method.concept for method in have}
    if part == "welfare":
        words = f"{_WELFARE.get(name, proper_name(name))} SW"
    elif name.startswith("regret"):
        words = _REGRET.get(concepts.pop(), "regret") if len(concepts) == 1 else "regret"
        words += " bound" * (is_difference and name == "regret_upper")
    elif (player := name.removeprefix("payoff_")).isdigit():
        words = f"payoff of {players[int(player)]}"
    else:
        words = _WORDS.get(name, name)
    words = f"{_PREFIXES[part]} {words}" if part in _PREFIXES else words[0].upper() + words[1:]
    kinds = sorted({_claim(method, metric, is_difference) for method in have})
    return words if kinds in (["exact"], []) else f"{words} ({' or '.join(kinds)})"


def axis_label(metric: str, methods: Sequence[Method], players: Sequence[str] = ()) -> str:
    """A heading that says whose figure it is: `NashConv of the Nash solution`."""
    words, bracket, claim = heading(metric, methods, players).partition(" (")
    owner = f" of the {solver_of(methods)} solution".replace("  ", " ")
    return words + owner * metric.startswith("solution/") + bracket + claim


def solver_of(methods: Sequence[Method]) -> str:
    """What gave the solutions of all of `methods`. Empty if they differ."""
    solvers = {method.solver for method in methods}
    return solvers.pop() if len(solvers) == 1 else ""


def solution_note(methods: Sequence[Method]) -> str:
    """The sentence that says whose payoffs and regret a figure shows."""
    names = list(dict.fromkeys(method.solver for method in methods))
    solvers = " or ".join(names) + ", as the tables say" * (len(names) > 1)
    return (
        f" The solution ({solvers}) is computed on the population that a method grew, "
        "and need not be the target of its meta-solver."
    )


def regret_note(methods: Sequence[Method], metrics: Sequence[str]) -> str:
    """The sentences that end the caption of a figure of regret."""
    interval = " A regret's interval takes its lower end on a log scale, and so stays above zero."
    is_drawn = any(len(method.finished) > 1 for method in methods)
    is_regret = any("regret" in metric for metric in metrics)
    return interval * (is_drawn and is_regret) + floor_note(methods, metrics)


def floor_note(methods: Sequence[Method], metrics: Sequence[str]) -> str:
    """The sentence that ends the caption of whatever shows a learner's regret."""
    if not any(is_floor(method, metric) for method in methods for metric in metrics):
        return ""
    return (
        " Where a learner or a cut-off search deviated, the true regret is at least its gain, "
        "and finding no gain proves nothing."
    )


def _claim(method: Method, metric: str, is_difference: bool) -> str:
    kind, words = kind_of(method, metric), "" if is_difference else qualifier(method, metric)
    if not is_floor(method, metric):
        return words or kind
    return "estimate, " * (kind == "estimate") + (words or FLOOR_DIFFERENCE)
