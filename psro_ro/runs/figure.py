"""One run's welfare and regret by iteration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from psro_ro.formats import atomic_write
from psro_ro.loop.evaluator import Record

STEERED, SETTLING, BEST = "#0072B2", "#D55E00", "#009E73"


def draw_progress(
    path: Path, title: str, records: Sequence[Record], summary: dict[str, Any]
) -> None:
    # Fixed margins and few ticks, since a sweep draws hundreds of these.
    figure = Figure(figsize=(8, 3.5), dpi=100)
    figure.text(0.5, 0.95, title, ha="center", va="center", parse_math=False)
    welfare = figure.add_axes((0.10, 0.15, 0.38, 0.66))
    regret = figure.add_axes((0.60, 0.15, 0.38, 0.66))
    solution, best = summary["solution"], summary["first_best"]
    kind = "at least" if solution["regret_is_floor"] else solution["regret_kind"] or "not computed"
    _panel(welfare, records, "welfare", f"Welfare of solution={solution['solver']}")
    _panel(regret, records, "regret", f"Regret of solution={solution['solver']} ({kind})")
    if regret.has_data():
        regret.set_ylim(bottom=min(0, regret.dataLim.ymin))  # an estimate may be negative
    found = summary["best"]
    if found and found["goal"] in ("welfare", "frontier", "worst") and found["bound"] is not None:
        welfare.axhline(found["bound"], color=BEST, linestyle="--", linewidth=1, label="bound")
    if best is not None:
        welfare.axhline(best, color="0.4", linestyle=":", label="first-best")
    if lines := welfare.get_lines():
        figure.legend(
            handles=lines, loc="center", bbox_to_anchor=(0.5, 0.88), ncols=5, frameon=False
        )
    with atomic_write(path) as file:
        figure.savefig(file, format="png", pil_kwargs={"compress_level": 1})


def _panel(axes: Axes, records: Sequence[Record], name: str, label: str) -> None:
    for prefix, phase, colour in (
        ("solution", "steered", STEERED),
        ("settled", "settling", SETTLING),
        ("best", "best", BEST),
    ):
        key = f"{prefix}/{name}"
        if shown := [record for record in records if record.get(key) is not None]:
            # An axis would magnify the rounding that is left of a regret of zero.
            zero = f"{prefix}/is_equilibrium" if name == "regret" else ""
            values = [0.0 if record.get(zero) else record[key] for record in shown]
            iterations = [record["iteration"] for record in shown]
            axes.plot(iterations, values, ".-", color=colour, label=phase, clip_on=False)
    axes.set_xlabel("Iteration")
    axes.set_ylabel(label, parse_math=False, fontsize=9)
    axes.xaxis.set_label_coords(0.5, -0.12)
    axes.yaxis.set_label_coords(-0.19, 0.5)
    axes.set_title("", y=1)  # a fixed place spares matplotlib a search for one
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
