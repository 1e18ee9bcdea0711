"""`python -m psro_ro.explain`: what the players do under a run's solutions."""

import argparse
from pathlib import Path

from psro_ro.support.commands import printable, run_command
from psro_ro.support.errors import InputError


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m psro_ro.explain",
        description="Say what the players do under a run's solutions, and write it as one page.",
    )
    parser.add_argument("folder", type=Path, metavar="RUN_FOLDER")
    parser.add_argument(
        "other", type=Path, nargs="?", metavar="OTHER_FOLDER", help="a run to set beside it"
    )
    parser.add_argument("--out", type=Path, help="a .html file; default: RUN_FOLDER/explain.html")
    args = parser.parse_args()
    from psro_ro.explain.explanation import explain, page_path

    path = args.out and page_path(args.out)
    explanation = explain(args.folder, args.other)
    explanation.show()
    try:
        print(printable(f"Wrote {explanation.write(path)}"))
    except InputError as error:
        raise InputError(f"{error}; name another place with --out FILE.html") from None


if __name__ == "__main__":
    run_command(main)
