"""One run in the terminal: its progress, then its results."""

import shlex
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, cast

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TextColumn
from rich.table import Table
from rich.text import Text

from psro_ro.formats.role_table import told_apart
from psro_ro.loop.evaluator import Record
from psro_ro.loop.run import PHASES, Run
from psro_ro.oracles.base import Training
from psro_ro.runs import best_text, role_results
from psro_ro.runs.figure_text import number, regret_text
from psro_ro.runs.job import Watcher
from psro_ro.runs.results import describe_objectives
from psro_ro.runs.stored import StoredRoleRun, StoredRun
from psro_ro.runs.stored_best import StoredBest
from psro_ro.solvers.gaps import independent
from psro_ro.support.arrays import Floats, Joint, expected_payoffs, marginal
from psro_ro.support.commands import printable
from psro_ro.support.precision import GAIN_TOLERANCE

MAX_SHOWN = 30
"""Strategies or profiles of one answer."""

_OVER = {"episode": "each episode", "expected": "expected payoffs"}


def plain_console() -> Console:
    """Users' names stay text, and a path is never folded."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 200
    return console


class _Clock(ProgressColumn):
    """Rich's own clock stops for good when a bar is first full, and these bars fill again."""

    def render(self, task: Task) -> Text:
        return Text(str(timedelta(seconds=int(task.elapsed or 0))), style="progress.elapsed")


class LiveView(Watcher):
    """A progress bar with welfare and regret, or plain lines when there is no terminal."""

    def __init__(self, console: Console, title: str) -> None:
        self._console, self._title = console, title
        self._bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            _Clock(),
            TextColumn("{task.fields[figures]}"),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._loop = self._bars.add_task("iteration", figures="")
        self._training = self._bars.add_task("training", total=100, visible=False, figures="")
        self._run: Run[Any] | None = None

    def started(self, run: Run[Any], wandb_url: str | None) -> None:
        self._run = run
        uses = (
            f"{_OVER[own['over']]}, responses {'exact' if own['exact'] else 'approximate'}"
            for own in describe_objectives(run)
        )
        heading = f"{self._title}: objective over {' / '.join(dict.fromkeys(uses))}"
        self._console.print(printable(heading))
        if wandb_url:
            self._console.print(f"wandb: {wandb_url}")
        self._bars.update(self._loop, total=run.iterations)
        if self._console.is_terminal:
            self._bars.start()

    def trained(self, point: Training) -> None:
        figures = f"player {point.player}  {point.episodes:,} episodes  value {number(point.value)}"
        self._bars.update(
            self._training, completed=100 * point.fraction, figures=figures, visible=True
        )

    def iterated(self, record: Record) -> None:
        run, phase = self._run, record["phase"]
        assert run is not None
        name, total, before = {
            "steer": ("iteration", run.iterations, None),
            "settle": ("settling", run.settle, run.steered),
            "best": (
                "best",
                run.search.iterations if run.search else 0,
                run.settled or run.steered,
            ),
        }[phase]
        done = record["iteration"] - (before.iteration if before else 0)
        self._bars.update(self._training, visible=False)
        self._bars.update(self._loop, description=name, completed=done, total=total)
        figures, solution = "", run.outcomes[phase].figures.described()
        if solution["welfare"] is not None:
            figures = f"welfare {number(solution['welfare'])}  regret {regret_text(solution)}"
            figures = _standing(solution) if phase == "best" else figures
            self._bars.update(self._loop, figures=figures)
        if not self._console.is_terminal:
            line = f"{name} {done}/{total}  {figures}  {record['flags']}"
            self._console.print(printable(line.rstrip()))

    def close(self) -> None:
        if self._console.is_terminal:
            self._bars.stop()


def show_results(console: Console, stored: StoredRun) -> None:
    summary = stored.summary
    assert summary is not None
    sizes = " x ".join(map(str, summary["population_sizes"]))
    console.print(
        f"\nStatus {summary['status']} after {summary['iterations']} iterations, "
        f"{sizes} strategies, {summary['loop_seconds']:.1f} s in the loop"
    )
    console.print(_results_table(stored, summary))
    if flags := stored.records[summary["iterations"]]["flags"]:
        console.print(printable(f"Note: {flags}"))
    if summary["settled"] and not summary["settled"]["is_equilibrium"]:
        used_up = summary["settled"]["iterations"] >= stored.settings["settle"]
        advice = " To go on, repeat the command into this folder with a larger settle." * used_up
        console.print(f"Settling ended before an equilibrium was proved.{advice}")
    if best := summary["best"]:
        console.print(f"Best: {_standing(best)}")
        if flags := stored.records[-1]["flags"]:
            console.print(printable(f"Note: {flags}"))
        for remark in best_text.remarks(summary, number):
            console.print(remark)
    if stored.game.roles:
        for line in role_results.answers(summary, number):
            console.print(printable(line))
    elif stored.game.lists_strategies or stored.game.sampler:
        for line in _answers(stored):
            console.print(printable(line))
    folder = shlex.quote(str(stored.folder))
    console.print(printable(f"What the players do: python -m psro_ro.explain {folder}"))


def _results_table(stored: StoredRun, summary: dict[str, Any]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("")
    table.add_column("welfare", justify="right")
    table.add_column("of best", justify="right")
    table.add_column("payoffs")
    table.add_column("full-game regret")
    best = summary["first_best"]

    def add(name: str, welfare: float, *rest: str) -> None:
        share = f"{welfare / best:.1%}" if best and best > 0 and welfare >= 0 else "-"
        table.add_row(printable(name), number(welfare), share, *rest)

    for name in PHASES.values():
        if solution := summary.get(name):
            rounding = _rounding(stored.settled if name == "settled" else stored)
            payoffs = ", ".join(
                map(number, role_results.payoffs_by_population(summary, name), rounding)
            )
            add(
                f"{name} ({solution['concept' if name == 'best' else 'solver']})",
                solution["welfare"],
                payoffs,
                regret_text(solution),
            )
    for concept, welfare in summary["welfare"].items():
        if welfare is not None:
            add(concept, welfare)
    if best is not None:
        add("first-best", best)
    return table


def _rounding(stored: StoredRun) -> Floats:
    """`[player]`: what is left of an expected payoff of 0, by the solver's tolerance."""
    assert stored.solution is not None
    if stored.game.roles:
        sizes = np.abs(cast(StoredRoleRun, stored).table.payoffs)
        return np.full(
            len(stored.game.roles), GAIN_TOLERANCE * np.median(sizes if len(sizes) else 0)
        )
    return GAIN_TOLERANCE * expected_payoffs(np.abs(stored.payoffs), stored.solution)


def _standing(best: dict[str, Any]) -> str:
    return best_text.standing(best, regret_text(best), number)


def _answers(stored: StoredRun) -> Iterator[str]:
    """The distributions by strategy name."""
    assert stored.summary is not None and stored.target is not None and stored.solution is not None
    solver = stored.summary["solution"]["solver"]
    if not np.array_equal(stored.target, stored.solution):
        yield from _answer(f"Target ({stored.settings['mss']})", stored, stored.target)
    yield from _answer(f"Solution ({solver})", stored, stored.solution)
    if stored.summary["settled"] and (settled := stored.settled).solution is not None:
        yield from _answer(f"Settled ({solver})", settled, settled.solution)
    if stored.summary["best"]:
        yield from _best_answer(stored)
    yield ""


def _best_answer(stored: StoredRun) -> Iterator[str]:
    best, names, places = cast(StoredBest, stored.best), [], []
    for player, own in enumerate(best.profiles.T):
        used, place = np.unique(own, return_inverse=True)
        names.append([str(stored.game.label(player, best.strategy(player, k))) for k in used])
        places.append(place)
    joint = np.zeros([len(own) for own in names])
    joint[tuple(places)] = best.weights
    yield from _answer(f"Best ({best.summary['goal']})", stored, joint, names)


def _answer(
    heading: str, stored: StoredRun, joint: Joint, names: list[list[str]] | None = None
) -> Iterator[str]:
    names = [told_apart(own) for own in names or stored.strategy_names]
    yield heading
    if np.abs(joint - independent(joint)).max() <= 1e-9:
        for player, own in enumerate(names):
            yield f"  {stored.player_names[player]}"
            yield from _weighted(marginal(joint, player), [own], "    ")
    else:
        yield from _weighted(joint, names, "  ")


def _weighted(weights: Joint, names: list[list[str]], indent: str) -> Iterator[str]:
    used = np.flatnonzero(weights)
    heaviest = used[np.argsort(-weights.ravel()[used], kind="stable")]
    for flat in heaviest[:MAX_SHOWN]:
        profile = np.unravel_index(flat, weights.shape)
        shown = ", ".join(own[index] for own, index in zip(names, profile, strict=True))
        yield f"{indent}{number(weights.flat[flat]):>8}  {shown}"
    if len(rest := heaviest[MAX_SHOWN:]):
        yield f"{indent}{number(weights.ravel()[rest].sum()):>8}  on {len(rest):,} more"
