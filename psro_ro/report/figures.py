"""A game's figures. Those of the solution are drawn once for each solution concept."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from psro_ro.evaluation.criteria import undominated
from psro_ro.report.canvas import WIDTH, add_legend, grid, name_no_gain, regret_axis, same_limits
from psro_ro.report.captions import (
    axis_label,
    floor_note,
    heading,
    regret_note,
    solution_note,
    solver_of,
)
from psro_ro.report.cost import cost_figures
from psro_ro.report.counts import count_coinciding, count_note
from psro_ro.report.frontier import frontier_figure, pareto_frontier
from psro_ro.report.grouping import Choices, Method, Section, Value, rounding, title
from psro_ro.report.metrics import Mean, curve_of, difference_of, is_floor, mean_of, metrics_of
from psro_ro.report.styles import HOLLOW, PARTS, Styles, part_legend, wrapped

Drawing = tuple[str, str, Figure]
"""A file name, a caption and a figure."""

_SEEDS = "Means over seeds, with 95% intervals."
_FIRST_BEST: dict[str, Any] = {"color": "0.4", "linestyle": ":", "linewidth": 0.9}
_FRONTIER: dict[str, Any] = {"color": "0.3", "linewidth": 0.8, "label": "Pareto frontier"}
_POINT: dict[str, Any] = {"linestyle": "", "mec": "white", "mew": 0.3, "markersize": 4.5}
_RING: dict[str, Any] = HOLLOW | {"markerfacecolor": "none", "marker": "o", "markersize": 8}
_OUTCOMES = (
    *("solution/welfare", "settled/welfare", "best/welfare"),
    *("solution/regret", "solution/learned_regret", "settled/regret", "best/regret"),
)


def section_figures(section: Section) -> Iterator[Drawing]:
    styles = Styles(section.methods)
    methods = [method for method in section.methods if method.finished]
    yield from _Painter(section, styles, methods).welfare_figures()
    concepts = dict.fromkeys(method.concept for method in methods)
    for concept in concepts:
        painter = _Painter(section, styles, [m for m in methods if m.concept == concept])
        suffix = f"-{concept}" * (len(concepts) > 1)
        for name, caption, figure in painter.solution_figures():
            notes = count_note(figure) + solution_note(painter.methods)
            yield name + suffix, caption + notes, figure
    if figure_so_far := _unfinished(section, styles):
        caption = "The solution of each unfinished or failed run so far. None is in any mean."
        yield "unfinished", caption, figure_so_far


class _Painter:
    """Draws the finished runs of some methods of a game."""

    def __init__(self, section: Section, styles: Styles, methods: Sequence[Method]) -> None:
        self.section, self.styles, self.methods = section, styles, methods
        self.metrics, self.scale = metrics_of(methods), section.scale

    def welfare_figures(self) -> Iterator[Drawing]:
        metrics = [metric for metric in self.metrics if metric.startswith("welfare/")]
        about = "Social welfare (SW) in the final empirical game, by solution concept"
        if metrics:
            yield "welfare", f"{about}. {_SEEDS}", self._dots(metrics, mean_of)
        if any(difference_of(method, metric) for method in self.methods for metric in metrics):
            caption = f"{about}, less that of ro=original on the same seed. {_SEEDS}"
            yield "welfare-difference", caption, self._dots(metrics, difference_of)

    def solution_figures(self) -> Iterator[Drawing]:
        outcomes = [metric for metric in _OUTCOMES if metric in self.metrics]
        if set(outcomes) - {"solution/welfare", "solution/regret"}:
            caption = f"The solution, beside what later phases or a learner make of it. {_SEEDS}"
            yield (
                "solution",
                caption + regret_note(self.methods, outcomes),
                self._dots(outcomes, mean_of),
            )
        if len(self.section.players) > 1:
            yield "payoffs", "The players' payoffs: a point for each run.", self._payoffs()
        if len(self.section.players) == 2 and "best/welfare" in self.metrics:
            yield "frontier", *frontier_figure(self.section, self.styles, self.methods)
        if "solution/regret" in self.metrics:
            caption = f"Welfare against regret in the full game; up and left is better. {_SEEDS}"
            caption += regret_note(self.methods, ["solution/regret"])
            yield "welfare-against-regret", caption, self._trade_off()
        for name in "regret", "learned_regret", "welfare":
            if figure := self._curves(f"solution/{name}"):
                caption = (
                    f"{axis_label(f'solution/{name}', self.methods)} by iteration. {_SEEDS} "
                    "A run that ended early keeps its last value."
                ) + regret_note(self.methods, [f"solution/{name}"])
                yield f"{name.replace('_', '-')}-curves", caption, figure
        yield from cost_figures(self.section, self.styles, self.methods)
        if figure := self._alpha_curves(outcomes):
            caption = f"The solution by alpha, the weight of own payoff. {_SEEDS}"
            if any(method.baseline for method in self.methods):
                caption += " A level line and its band are the original objective's."
            yield "alpha", caption + regret_note(self.methods, outcomes), figure

    def _dots(
        self, metrics: Sequence[str], statistic: Callable[[Method, str], Mean | None]
    ) -> Figure:
        """A row for each method and a panel for each metric, so that no legend is needed."""
        methods = [m for m in self.methods if any(statistic(m, metric) for metric in metrics)]
        labels = [wrapped(method.name, 44) for method in methods]
        line = 0.06 + 0.11 * max(1 + label.count("\n") for label in labels)
        width = min(WIDTH, 0.065 * max(map(len, labels)) + 0.5 + 2 * len(metrics))
        height = (0.45 if floor_note(methods, metrics) else 0.2) + line * len(methods)
        figure, panels = grid(len(metrics), 5, height, width, sharey=True)
        for axes, metric in zip(panels, metrics, strict=True):
            for row, method in enumerate(methods):
                if mean := statistic(method, metric):
                    colour = self.styles.colour(method)
                    axes.plot([mean.low, mean.mean + mean.ci95], [row] * 2, c=colour)
                    axes.plot(mean.mean, row, **self.styles.point(method))
            axes.set_title(wrapped(self._heading(metric, methods), 16))
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            if statistic is difference_of:
                axes.axvline(0, color="0.4", linewidth=0.7, zorder=1)
            elif "welfare" in metric and self.section.first_best is not None:
                axes.axvline(self.section.first_best, **_FIRST_BEST)
        same_limits(_welfare_panels(panels, metrics), "x", self.scale)
        self._regret_axis(panels, metrics, "x", linear=True)
        panels[0].set_yticks(range(len(methods)), labels)
        panels[0].set_ylim(len(methods) - 0.4, -0.6)
        notes = ["Dotted: first-best welfare"] * (self.section.first_best is not None)
        if statistic is difference_of:
            notes = ["Difference from the original objective"]
        elif "solution/welfare" in metrics and (solver := solver_of(methods)):
            notes.insert(0, f"Solution: {solver}")
        if notes:
            figure.supxlabel(wrapped(". ".join(notes), 80))
        return figure

    def _payoffs(self) -> Figure:
        players = range(len(self.section.players))
        parts = [part for part in PARTS if f"{part}/payoff_0" in self.metrics]
        parts = [part for part in parts if part != "best" or len(players) > 2]  # else: `frontier`
        views = [(part, other) for part in parts for other in players[1:]]
        side = 3.2 if len(views) == 1 else 2.6
        figure, panels = grid(len(views), 2, side - 0.6, side * min(len(views), 2))
        drawn = {}
        for axes, (part, other) in zip(panels, views, strict=True):
            keys = [f"{part}/payoff_{player}" for player in players]
            clouds = []
            for method in self.methods:
                runs = [job.metrics for job in method.finished if keys[0] in job.metrics]
                clouds.append(np.array([[run[key] for key in keys] for run in runs], ndmin=2))
                if runs:
                    axes.plot(*clouds[-1].T[[0, other]], **self.styles.point(method), **_POINT)
            points = np.concatenate([cloud for cloud in clouds if cloud.size])
            drawn[axes] = points[:, [0, other]]
            if len(players) == 2:
                (best,) = axes.plot(*pareto_frontier(points).T, zorder=1, **_FRONTIER)
            else:  # a projection has no frontier, so the best points are marked one by one
                ringed = points[undominated(points, False, rounding(self.scale))].T[[0, other]]
                (best,) = axes.plot(*ringed, color="0.6", label="Undominated", zorder=1, **_RING)
            axes.set_xlabel(wrapped(self._heading(keys[0])))
            axes.set_ylabel(wrapped(self._heading(keys[other])))
        for which in "xy":
            same_limits(panels, which, self.scale)
        for axes, points in drawn.items():
            count_coinciding(axes, points)
        add_legend(figure, [*self.styles.point_legend(self.methods), best], beside=True)
        return figure

    def _trade_off(self) -> Figure:
        figure, (axes,) = grid(1, 1, 2.4, 3.6)
        legend, drawn = self.styles.point_legend(self.methods), []
        for method in self.methods:
            look, path = self.styles.point(method), []
            for part, (_, fill) in PARTS.items():
                x, y = (mean_of(method, f"{part}/{name}") for name in ("regret", "welfare"))
                if x and y:
                    axes.errorbar(x.mean, y.mean, y.errors, x.errors, elinewidth=0.5, **look | fill)
                    path.append((x.mean, y.mean))
            axes.plot(*zip(*path, strict=True), color=look["color"], lw=0.6, ls=":", zorder=1)
            drawn += path
        legend += part_legend(self.metrics)[1:]
        legend += self._welfare_axis([axes])
        self._regret_axis([axes], [f"{part}/regret" for part in PARTS], "x")
        axes.set_xlabel(wrapped(axis_label("solution/regret", self.methods), 52))
        axes.set_ylabel(self._heading("solution/welfare"))
        count_coinciding(axes, drawn)
        add_legend(figure, legend, beside=True)
        return figure

    def _curves(self, metric: str) -> Figure | None:
        length = self.section.longest_run
        curves = {m: curve for m in self.methods if (curve := curve_of(m, metric, length))}
        if not curves or length == 0:
            return None
        families = self.styles.panels(list(curves))
        single = len(families) == 1
        size = (2.0, 3.6) if single else (1.5, min(WIDTH, 2.4 * len(families)))
        titles = [self.styles.panel_title(members, list(curves)) for members in families.values()]
        columns = 5 if max(len(line) for each in titles for line in each.split("\n")) <= 20 else 3
        figure, panels = grid(len(families), columns, *size, sharex=True, sharey=True)
        for axes, name, members in zip(panels, titles, families.values(), strict=True):
            for method in members:
                _, iterations, mean, half, low = curves[method]
                # A line through few points would pass for a curve, so those are marked.
                colour, dot = self.styles.colour(method), "." * (len(iterations) <= 6)
                axes.plot(iterations, mean, color=colour, ls=self.styles.dashes(method), marker=dot)
                axes.fill_between(iterations, low, mean + half, fc=colour, alpha=0.15, lw=0)
            axes.set_title(name)
        _iteration_axis(panels[0])
        legend = self.styles.line_legend(list(curves))
        if "welfare" in metric:
            legend += self._welfare_axis(panels)
        else:
            means = [value for curve in curves.values() for value in curve.mean]
            regret_axis(panels, "y", means, self.scale)
            self._mark_floors(dict.fromkeys(panels, metric), "y")
        (panels[0].set_xlabel if single else figure.supxlabel)("Iteration")
        label = wrapped(axis_label(metric, list(curves)), 31)
        (panels[0].set_ylabel if single else figure.supylabel)(label)
        add_legend(figure, legend, beside=single)
        return figure

    def _alpha_curves(self, metrics: Sequence[str]) -> Figure | None:
        lines = _alpha_lines(self.methods)
        if not lines:
            return None
        levels: dict[Method, Method] = {}
        for line, members in lines.items():
            if (baseline := members[0].baseline) and baseline in self.methods:
                levels.setdefault(baseline, _stand_in(line.choices | {"ro": "original"}))
        shown = [*levels.values(), *lines]
        styles = Styles(shown)
        figure, panels = grid(len(metrics), 2, 1.9, 2.6 * min(len(metrics), 2))
        drawn: dict[Axes, list[tuple[Value, float]]] = {axes: [] for axes in panels}
        for axes, metric in zip(panels, metrics, strict=True):
            for baseline, level in levels.items():
                if mean := mean_of(baseline, metric):
                    colour = styles.colour(level)
                    axes.axhline(mean.mean, c=colour, ls=styles.family_dashes(level))
                    if mean.n > 1:
                        axes.axhspan(mean.low, mean.mean + mean.ci95, fc=colour, alpha=0.15, lw=0)
            for line, members in lines.items():
                means = {m.choices["alpha"]: mean for m in members if (mean := mean_of(m, metric))}
                middle = [mean.mean for mean in means.values()]
                errors = np.reshape([mean.errors for mean in means.values()], (-1, 2)).T
                look, dashes = styles.point(line), styles.family_dashes(line)
                axes.errorbar(list(means), middle, errors, elinewidth=0.5, ls=dashes, **look)
                drawn[axes] += zip(means, middle, strict=True)
            axes.set(xlabel="Alpha", ylabel=wrapped(axis_label(metric, self.methods), 30))
        legend = styles.point_legend(shown, lines=True)
        legend += self._welfare_axis(_welfare_panels(panels, metrics))
        self._regret_axis(panels, metrics, "y")
        for axes, points in drawn.items():
            count_coinciding(axes, points)
        add_legend(figure, legend, beside=True)
        return figure

    def _welfare_axis(self, panels: Sequence[Axes]) -> list[Line2D]:
        """Draw the first-best welfare where it is known, and give its legend entry."""
        best, lines = self.section.first_best, []
        for axes in panels:
            lines += [] if best is None else [axes.axhline(best, label="First-best", **_FIRST_BEST)]
        same_limits(panels, "y", self.scale)
        return lines[:1]

    def _regret_axis(
        self, panels: Sequence[Axes], metrics: Sequence[str], which: str, linear: bool = False
    ) -> None:
        """Give the panels of regret one range, which holds the mean of each of `metrics`."""
        shown = {axes: key for axes, key in zip(panels, metrics, strict=False) if "regret" in key}
        means = (mean_of(m, each) for m in self.methods for each in metrics if "regret" in each)
        regret_axis(list(shown), which, [mean.mean for mean in means if mean], self.scale, linear)
        self._mark_floors(shown, which)

    def _mark_floors(self, shown: dict[Axes, str], which: str) -> None:
        for axes, metric in shown.items():
            if all(is_floor(method, metric) for method in self.methods):
                name_no_gain(axes, which)

    def _heading(self, metric: str, methods: Sequence[Method] = ()) -> str:
        return heading(metric, methods or self.methods, self.section.players)


def _alpha_lines(methods: Sequence[Method]) -> dict[Method, list[Method]]:
    """Methods that differ only in alpha, each set under a stand-in that has no alpha."""
    sets: dict[tuple[Any, ...], list[Method]] = {}
    for method in methods:
        if isinstance(method.choices.get("alpha"), int | float):
            rest = tuple(item for item in method.choices.items() if item[0] != "alpha")
            sets.setdefault(rest, []).append(method)
    if all(len(members) == 1 for members in sets.values()):
        return {}
    return {_stand_in(dict(rest)): members for rest, members in sets.items()}


def _stand_in(choices: Choices) -> Method:
    """A method with no runs, for the look of a line that joins several."""
    return Method(title(choices), choices, [])


def _welfare_panels(panels: Sequence[Axes], metrics: Sequence[str]) -> list[Axes]:
    return [axes for axes, metric in zip(panels, metrics, strict=True) if "welfare" in metric]


def _unfinished(section: Section, styles: Styles) -> Figure | None:
    runs = [
        (method, records)
        for method in section.methods
        for job in method.jobs
        if not job.metrics and (records := job.steered(0))
    ]
    if not runs:
        return None
    figure, panels = grid(2, 2, 1.8, 5.6)
    for axes, name in zip(panels, ("welfare", "regret"), strict=True):
        key = f"solution/{name}"
        for method, records in runs:
            values = {record["iteration"]: record[key] for record in records if key in record}
            last = [-1] if values else None
            axes.plot(list(values), list(values.values()), markevery=last, **styles.point(method))
        axes.set(xlabel="Iteration", ylabel=f"{name.capitalize()} of the solution")
        _iteration_axis(axes)
        same_limits([axes], "y", section.scale)
    if any(job.is_floor("solution/regret") for job in section.jobs):
        panels[1].set_ylabel("Regret of the solution (at least)")
        name_no_gain(panels[1], "y")
    add_legend(figure, styles.point_legend([method for method, _ in runs]), beside=True)
    return figure


def _iteration_axis(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
