"""Install the wheel for this Python, and run and explain the main job outside the checkout.

    python3.13 scripts/check_wheel.py

torch is left out: the main job does not import it, and its usual build takes several GB.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

from bootstrap import MAIN_JOB, PIP, ROOT


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    libraries = [each for each in project["dependencies"] if not each.startswith("torch")]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(Path(folder, "venv"), with_pip=True, symlinks=True)

        def python(*arguments):
            command = [Path(folder, "venv/bin/python"), "-I", *arguments]
            subprocess.run(command, cwd=folder, check=True)

        python(*PIP, *libraries)
        python(*PIP, "--no-deps", ROOT)
        python("-m", "psro_ro", *MAIN_JOB, "wandb.mode=disabled", "hydra.run.dir=run")
        python("-m", "psro_ro.explain", "run")
        solution = json.loads(Path(folder, "run/summary.json").read_text())["solution"]
    shown = f"{solution['regret']:.4f} ({solution['regret_kind']})"
    manual = (ROOT / "docs/tutorial.md").read_text("utf-8")
    if shown not in manual or f"{solution['welfare']:.4f}" not in manual:
        sys.exit(f"The main job does not end as the tutorial shows, but with {solution}.")


if __name__ == "__main__":
    main()
