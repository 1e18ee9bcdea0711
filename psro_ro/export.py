"""`python -m psro_ro.export`: a run's empirical game as a file for other tools."""

import argparse
from pathlib import Path
from typing import get_args

from psro_ro.formats import Table, write_table
from psro_ro.formats.role_export import Layout, write_role_table
from psro_ro.formats.role_table import own_roles
from psro_ro.runs.stored import StoredRoleRun, load_run
from psro_ro.support.commands import run_command
from psro_ro.support.errors import InputError, UnknownGame


def export(
    folder: str | Path, path: str | Path, settled: bool = False, layout: Layout | None = None
) -> None:
    """Write the empirical game of the run in `folder` as .nfg, .csv, .npz or .json.

    JSON is that of gameanalysis or EGTAOnline, and the only format for a role-symmetric game.
    """
    run = load_run(folder).settled if settled else load_run(folder)
    if layout and Path(path).suffix.lower() != ".json":
        raise InputError(f"{path}: only .json has a layout")
    if isinstance(run, StoredRoleRun):
        write_role_table(run.table, path, layout)
        return
    try:
        names = run.strategy_names
    except UnknownGame:  # one written in Python, whose strategies go by their numbers in any case
        names = [list(map(str, range(size))) for size in run.payoffs.shape[1:]]
    table = Table(run.payoffs, names, run.player_names, stderr=run.stderr)
    if Path(path).suffix.lower() == ".json":
        write_role_table(own_roles(table), path, layout)
    else:
        write_table(table, path)


def main() -> None:
    parser = argparse.ArgumentParser("python -m psro_ro.export", description=export.__doc__)
    parser.add_argument("folder", help="a run folder")
    parser.add_argument("files", nargs="+", type=Path, help="the files to write")
    parser.add_argument("--settled", action="store_true", help="the game after settling")
    parser.add_argument("--layout", choices=get_args(Layout), help="of the profiles in .json")
    parser.add_argument("--force", action="store_true", help="replace files that exist")
    args = parser.parse_args()
    for path in args.files:
        if path.exists() and not args.force:
            raise InputError(f"{path}: exists; add --force to replace it")
    for path in args.files:
        export(args.folder, path, args.settled, args.layout)
        print(f"Wrote {path}")


if __name__ == "__main__":
    run_command(main)
