"""The words for metrics, shared by the figures and the tables."""

from collections.abc import Sequence

from psro_ro.report.grouping import Method, proper_name
from psro_ro.report.study import concept_of, kind_of, metrics_of

_WELFARE = {"max": "Max", "nash": "NE"}
_REGRET = {"nash": "NashConv", "cce": "CCE gap", "ce": "CE gap", "berge": "Berge regret"}
_WORDS = {"payoff_gap": "payoff gap", "learned_regret": "learned regret"}


def heading(metric: str, methods: Sequence[Method], players: Sequence[str]) -> str:
    """Such as `NE SW` or `Settled NashConv`, with its kind if that is not exact."""
    part, _, name = metric.partition("/")
    have = [method for method in methods if metric in metrics_of([method])]
    concepts = {concept_of(method) for method in have}
    if part == "welfare":
        words = f"{_WELFARE.get(name, proper_name(name))} SW"
    elif name == "regret" and len(concepts) == 1:
        words = _REGRET.get(concepts.pop(), "regret")
    elif (player := name.removeprefix("payoff_")).isdigit():
        words = f"payoff of {players[int(player)]}"
    else:
        words = _WORDS.get(name, name)
    words = f"Settled {words}" if part == "settled" else words[0].upper() + words[1:]
    kinds = sorted({kind_of(method, metric).replace("_", " ") for method in have})
    return words if kinds in (["exact"], []) else f"{words} ({' or '.join(kinds)})"
