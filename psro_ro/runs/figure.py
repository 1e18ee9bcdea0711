"""One run's welfare and regret by iteration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from psro_ro.formats import atomic_write
from psro_ro.iteration import Record

STEERED, SETTLING = "#0072B2", "#D55E00"


def draw_progress(
    path: Path, title: str, records: Sequence[Record], summary: dict[str, Any]
) -> None:
    # Fixed margins and few ticks, since a sweep draws hundreds of these.
    figure = Figure(figsize=(8, 3.2), dpi=100)
    figure.text(0.5, 0.95, title, ha="center", va="center", parse_math=False)
    welfare = figure.add_axes((0.09, 0.16, 0.39, 0.72))
    regret = figure.add_axes((0.59, 0.16, 0.39, 0.72))
    solution = summary["solution"]
    kind = (solution["regret_kind"] or "not computed").replace("_", " ")
    _panel(welfare, records, "welfare", f"Welfare of the {solution['solver']} solution")
    _panel(regret, records, "regret", f"Full-game regret ({kind})")
    regret.set_ylim(bottom=0)
    if summary["first_best"] is not None:
        welfare.axhline(summary["first_best"], color="0.4", linestyle=":", label="first-best")
    if welfare.get_lines():
        welfare.legend(loc="lower right", frameon=False)
    with atomic_write(path) as file:
        figure.savefig(file, format="png", pil_kwargs={"compress_level": 1})


def _panel(axes: Axes, records: Sequence[Record], name: str, label: str) -> None:
    for prefix, phase, colour in (
        ("solution", "steered", STEERED),
        ("settled", "settling", SETTLING),
    ):
        key = f"{prefix}/{name}"
        points = [(r["iteration"], r[key]) for r in records if r.get(key) is not None]
        if points:
            axes.plot(*zip(*points, strict=True), ".-", color=colour, label=phase, clip_on=False)
    axes.set_xlabel("Iteration")
    axes.set_ylabel(label, parse_math=False)
    axes.xaxis.set_label_coords(0.5, -0.12)
    axes.yaxis.set_label_coords(-0.16, 0.5)
    axes.set_title("", y=1)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
