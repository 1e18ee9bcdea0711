"""Two players' equilibrium payoffs, with each run's solutions on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from psro_ro.evaluation.criteria import undominated
from psro_ro.report.canvas import add_legend, grid, same_limits
from psro_ro.report.counts import count_coinciding
from psro_ro.report.grouping import Method, Section, proper_name
from psro_ro.report.jobs import Job
from psro_ro.report.metrics import metrics_of
from psro_ro.report.styles import PARTS, POINT, Styles, part_legend, wrapped
from psro_ro.support.arrays import Floats

_APART: dict[str, Any] = {"color": "0.25", "linestyle": "", "marker": "+", "markersize": 9}
_JOINED: dict[str, Any] = {"color": "0.25", "linewidth": 0.9, "marker": "o", "markersize": 2}


def pareto_frontier(points: Floats) -> Floats:
    """The undominated corners of the convex hull of `points` `[point, 2]`, from left to right."""
    return points[undominated(points, convex=True)]


def frontier_figure(
    section: Section, styles: Styles, methods: Sequence[Method]
) -> tuple[str, Figure]:
    """The caption and the figure, for methods of one solution concept."""
    figure, (axes,) = grid(1, 1, 2.8, 3.4)
    drawn = []
    for method in methods:
        for part, (_, look) in PARTS.items():
            if len(points := _payoffs(method.finished, part)):
                axes.plot(*points.T, **POINT | styles.point(method) | look)
                drawn += points.tolist()
    jobs = [job for method in methods for job in method.finished]
    legend = [*styles.point_legend(methods), *part_legend(metrics_of(methods))]
    caption = "Each run's payoffs. A steered solution is an equilibrium only if it has no regret."
    if traced := [job for job in jobs if job.frontier]:
        legend.append(_draw_frontier(axes, traced, methods[0].concept))
        caption += " The frontier's points are verified equilibria"
        if any(job.facts["frontier_is_complete"] for job in traced):
            caption += ", and it is proved that none pays beyond them."
        else:
            caption += "; it is not proved that none pays beyond them."
    if not all(job.facts.get("best_is_equilibrium", True) for job in jobs):
        caption += " Not every search ended in a verified equilibrium."
    estimate = " (estimate)" * any(job.facts["payoff_kind"] == "estimate" for job in jobs)
    for which, player in zip("xy", section.players, strict=True):
        axes.set(**{f"{which}label": wrapped(f"Payoff of {player}{estimate}")})
        same_limits([axes], which, section.scale)
    count_coinciding(axes, drawn)
    add_legend(figure, legend, beside=True)
    return caption, figure


def _draw_frontier(axes: Axes, jobs: Sequence[Job], concept: str) -> Line2D:
    """A mixture of (C)CEs is one too, so a line joins them. Nash equilibria stand alone."""
    points, convex = np.concatenate([job.frontier for job in jobs]), concept != "nash"
    look = _JOINED if convex else _APART
    label = f"{proper_name(concept)} frontier"
    return axes.plot(*points[undominated(points, convex)].T, label=label, zorder=1, **look)[0]


def _payoffs(jobs: Sequence[Job], part: str) -> Floats:
    keys = f"{part}/payoff_0", f"{part}/payoff_1"
    return np.array([[job.metrics[key] for key in keys] for job in jobs if keys[0] in job.metrics])
