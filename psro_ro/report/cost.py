"""Regret against what it cost: CPU seconds, and the steps that learners took."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from psro_ro.report.canvas import WIDTH, add_legend, grid, name_no_gain, regret_axis
from psro_ro.report.captions import axis_label, regret_note, solution_note
from psro_ro.report.grouping import Method, Section
from psro_ro.report.jobs import CPU_SECONDS, STEPS
from psro_ro.report.metrics import Curve, curve_of, is_floor
from psro_ro.report.styles import Styles, wrapped
from psro_ro.support.arrays import Floats

_REGRET = "solution/regret"
_COSTS = {"iteration": "Iteration", CPU_SECONDS: "CPU seconds", STEPS: "Environment steps"}
_CAPTION = (
    "A point is an iteration's means over seeds, and the band is the 95% interval of its regret. "
    "Costs are those of responses, cells and targets, without evaluation."
)
MAX_GAMES = 8
"""In the figure of all games."""


def cost_figures(
    section: Section, styles: Styles, methods: Sequence[Method]
) -> Iterator[tuple[str, str, Figure]]:
    """A name, a caption and a figure for each cost that these runs have, laid out by family."""
    for cost, name in (CPU_SECONDS, "seconds"), (STEPS, "steps"):
        if shown := [method for method in methods if _curve(section, method, cost)]:
            families = styles.panels(shown)
            single = len(families) == 1
            size = (2.0, 3.6) if single else (1.5, min(WIDTH, 2.4 * len(families)))
            figure, panels = grid(len(families), 3, *size, sharex=True, sharey=True)
            _draw(section, styles, dict(zip(panels, families.values(), strict=True)), cost)
            for axes, members in zip(panels, families.values(), strict=True):
                axes.set_title(styles.panel_title(members, shown))
            label = axis_label(_REGRET, shown)
            (panels[0].set_xlabel if single else figure.supxlabel)(_COSTS[cost])
            (panels[0].set_ylabel if single else figure.supylabel)(wrapped(label, 31))
            add_legend(figure, styles.line_legend(shown), beside=single)
            caption = f"{label} against its cost. {_CAPTION}{regret_note(shown, [_REGRET])}"
            yield f"regret-against-{name}", caption, figure


def algorithms_figure(sections: Sequence[Section]) -> tuple[str, str, Figure] | None:
    """A column for each game and a row for each cost, if several games compare algorithms alone."""
    methods = [method for section in sections for method in section.methods if method.finished]
    if not 1 < len(sections) <= MAX_GAMES or not all("algorithm" in m.choices for m in methods):
        return None
    styles = Styles(methods)
    costs = [c for c in _COSTS if all(any(_curve(s, m, c) for m in s.methods) for s in sections)]
    if not costs or len(styles.panels(methods)) > 1:
        return None
    figure, panels = grid(len(costs) * len(sections), len(sections), 1.6)
    for column, section in enumerate(sections):
        own = panels[column :: len(sections)]
        own[0].set_title(wrapped(section.name, 24))
        for axes, cost in zip(own, costs, strict=True):
            _draw(section, styles, {axes: section.methods}, cost)
            axes.set_xlabel(_COSTS[cost])
    figure.supylabel(wrapped(axis_label(_REGRET, methods), 31 * len(costs)))
    add_legend(figure, styles.line_legend(methods))
    caption = f"The regret of each algorithm's solution, in each game. {_CAPTION}"
    caption += regret_note(methods, [_REGRET]) + solution_note(methods)
    return "algorithms", caption, figure


def _curve(section: Section, method: Method, cost: str) -> tuple[Floats, Curve] | None:
    """The mean cost of each iteration that has a regret, after the first population."""
    regret, spent = (curve_of(method, key, section.longest_run) for key in (_REGRET, cost))
    if not regret or not spent or spent.n != regret.n:
        return None
    costs = dict(zip(spent.iterations, spent.mean, strict=True))
    kept = [k for k, number in enumerate(regret.iterations) if number and costs.get(number, 0) > 0]
    iterations = [regret.iterations[k] for k in kept]
    curve = Curve(regret.n, iterations, regret.mean[kept], regret.ci95[kept], regret.low[kept])
    return (np.array([costs[number] for number in iterations]), curve) if kept else None


def _draw(section: Section, styles: Styles, panels: dict[Axes, list[Method]], cost: str) -> None:
    means: list[float] = []
    for axes, methods in panels.items():
        for method in methods:
            if found := _curve(section, method, cost):
                spent, (_, _, mean, half, low) = found
                colour, dot = styles.colour(method), "." * (len(spent) <= 6)
                axes.plot(spent, mean, color=colour, ls=styles.dashes(method), marker=dot)
                axes.fill_between(spent, low, mean + half, fc=colour, alpha=0.15, lw=0)
                means += mean.tolist()
        if cost != "iteration":
            _logarithmic(axes)
    regret_axis(list(panels), "y", means, section.scale)
    for axes, methods in panels.items():
        if all(is_floor(method, _REGRET) for method in methods):
            name_no_gain(axes, "y")


def _logarithmic(axes: Axes) -> None:
    """With plain numbers, at every power of ten or, in a narrow range, also between them."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    by_span = {100: (1.0,), 30: (1.0, 3.0), 4: (1.0, 2.0, 5.0)}
    steps = next((each for span, each in by_span.items() if high > span * low), None)
    axes.xaxis.set_major_locator(LogLocator(subs=steps, numticks=6) if steps else MaxNLocator(4))
    axes.xaxis.set_major_formatter(
        lambda value, _: f"{value:,.0f}" if value >= 100 else f"{value:g}"
    )
    axes.xaxis.set_minor_locator(NullLocator())
