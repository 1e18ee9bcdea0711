"""`python -m psro_ro.dashboard`: a saved wandb workspace for the runs of a project."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from psro_ro.support.commands import printable, run_command
from psro_ro.support.errors import InputError, PsroError

if TYPE_CHECKING:
    from wandb_workspaces.workspaces import Workspace

GROUPS = ("game", "mss", "ro")
MOST_GROUPS = 100
"""Shown in one panel. wandb's own limit, 10, would hide some of the study's 15."""


def build_workspace(
    entity: str, project: str, name: str, sweep: str | None = None, by: Sequence[str] = ()
) -> Workspace:
    """Curves and bars are means over each group of runs, with standard errors. Nothing is sent."""
    import wandb_workspaces.workspaces as spaces
    from wandb_workspaces.reports.v2 import interface as panels

    from psro_ro.evaluation.welfare import WELFARE_CONCEPTS

    spread: dict[str, Any] = {"groupby_aggfunc": "mean", "groupby_rangefunc": "stderr"}

    def curves(titles: dict[str, str]) -> list[panels.LinePlot]:
        return [
            panels.LinePlot(title=title, x="iteration", y=[metric], **spread)
            for metric, title in titles.items()
        ]

    def scatter(title: str, x: str, y: str) -> panels.ScatterPlot:
        return panels.ScatterPlot(title=title, x=panels.SummaryMetric(x), y=panels.SummaryMetric(y))

    welfare = {f"welfare/{concept}": f"Social welfare: {concept}" for concept in WELFARE_CONCEPTS}
    sections: dict[str, list[Any]] = {
        "Solution": [
            *curves(
                {
                    "solution/welfare": "Welfare of the solution",
                    "solution/regret": "Full-game regret of the solution, not of the target",
                }
            ),
            scatter("Final payoffs of the solution", "solution/payoff_0", "solution/payoff_1"),
            scatter(
                "Final welfare against regret, of the solution",
                "solution/regret",
                "solution/welfare",
            ),
        ],
        "Final welfare by solution concept": [
            panels.BarPlot(title=title, metrics=[metric], max_bars_to_show=MOST_GROUPS, **spread)
            for metric, title in welfare.items()
        ],
        "Welfare by iteration": curves(welfare),
        "Settling": curves(
            {"settled/welfare": "Welfare of the settling solution", "settled/regret": "Its regret"}
        ),
        "Best equilibrium": curves(
            {
                "best/value": "Value of the goal",
                "best/bound": "Its bound",
                "best/regret": "Regret of the best answer",
            }
        ),
        "Cost": curves(
            {
                "population/0": "Strategies of player 0",
                "seconds/respond": "Seconds to respond",
                "seconds/solve": "Seconds to solve",
                "seconds/cpu_total": "CPU seconds so far",
                "environment_steps": "Environment steps so far",
            }
        ),
    }
    return spaces.Workspace(
        entity=entity,
        project=project,
        name=name,
        sections=[
            spaces.Section(name=title, panels=members, is_open=position < 2)
            for position, (title, members) in enumerate(sections.items())
        ],
        settings=spaces.WorkspaceSettings(x_axis="iteration", max_runs=MOST_GROUPS),
        runset_settings=spaces.RunsetSettings(
            groupby=[spaces.Config(key) for key in dict.fromkeys([*GROUPS, *map(_logged, by)])],
            filters=[spaces.Metric("Group") == sweep] if sweep else [],
        ),
    )


def _logged(key: str) -> str:
    """A setting's key in a run's wandb config. wandb itself would accept any misspelling."""
    from psro_ro.runs import assembly, config, parts

    head, dot, rest = key.partition(".")
    known = [each for each in assembly.KEYS if each not in ("wandb", "threads")]
    if head not in known:
        raise InputError(f"--by {parts.unknown(head, known)}")
    return f"{head}_settings.{rest}" if dot and head in config.GROUPS else key


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m psro_ro.dashboard",
        description="Save a wandb workspace of welfare, regret and payoffs. It needs a login.",
    )
    parser.add_argument("--project", help="the runs' wandb.project, with the same default")
    parser.add_argument("--entity", help="the runs' wandb.entity, with the same default")
    parser.add_argument("--name", default="psro_ro", help="the name of the saved view")
    parser.add_argument("--sweep", metavar="NAME", help="show only the sweep with this folder name")
    parser.add_argument(
        "--by", nargs="+", default=[], metavar="KEY", help="group by these beside game, mss and ro"
    )
    args = parser.parse_args()

    from pydantic import ValidationError

    from psro_ro.runs.wandb_log import check_name, is_logged_in, private_client, users_setup

    project = args.project or os.environ.get("WANDB_PROJECT")
    check_name("--project" if args.project else "WANDB_PROJECT", project)
    check_name("--entity", args.entity)
    own = users_setup()
    try:
        workspace = build_workspace("", project or own.project, args.name, args.sweep, args.by)
    except ValidationError as error:
        raise InputError(f"--name: {error.errors()[0]['msg']}") from None
    try:
        if logged_in := is_logged_in():
            workspace.entity = args.entity or own.entity or private_client().Api().default_entity
            url = workspace.save().url  # type: ignore[no-untyped-call]
    except Exception as error:  # the client's errors share no base class
        reason = str(error).partition("\n")[0]
        raise PsroError(f"wandb could not save the dashboard: {reason}") from None
    if not logged_in:
        raise InputError(
            "a dashboard needs a wandb account: run `wandb login`. "
            "Without one, python -m psro_ro.report FOLDER draws the same figures"
        )
    print(printable(f"Saved {url}"))


if __name__ == "__main__":
    run_command(main)
