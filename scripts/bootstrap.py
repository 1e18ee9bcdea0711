"""Make `.venv`, install the project there, and run the main job or the tests.

    python scripts/bootstrap.py run [KEY=VALUE ...]
    python scripts/bootstrap.py test [PYTEST ARGUMENT ...]
    python scripts/bootstrap.py install [EXTRA ...]

It needs nothing but Python, and installs again only when the requirements have changed.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
MAIN_JOB = ["game=bargaining", "mss=nash", "ro=npro"]
# Python compiles the few modules that are imported, in far less time than pip takes for all.
PIP = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
PIP += ["--constraint", ROOT / "pins.txt"]


def install(extras):
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "pins.txt"))
    digest = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()[:16]
    stamps = [VENV / f".installed-{extra}-{digest}" for extra in extras]
    if PYTHON.exists() and all(stamp.exists() for stamp in stamps):
        return
    print(f"Installing into {VENV}", flush=True)
    if not PYTHON.with_name("pip.exe" if os.name == "nt" else "pip").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, *PIP, "-e", f".[{','.join(extras)}]"], cwd=ROOT):
        sys.exit("The installation failed; pip's messages are above.")
    for stamp in stamps:
        stamp.touch()


def main():
    action, arguments = sys.argv[1:2], sys.argv[2:]
    if action not in (["run"], ["test"], ["install"]):
        sys.exit(__doc__)
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit("psro_ro needs Python 3.11, 3.12 or 3.13.")
    install(["test", *arguments] if action == ["install"] else ["test"])
    if action == ["run"]:
        return subprocess.call([PYTHON, "-m", "psro_ro", *(arguments or MAIN_JOB)])
    if action == ["test"]:
        workers = str(min(4, os.cpu_count() or 1))
        pytest = [PYTHON, "-m", "pytest", "-n", workers, "--dist", "worksteal"]
        return subprocess.call([*pytest, *arguments], cwd=ROOT)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
