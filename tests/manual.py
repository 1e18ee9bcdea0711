"""Running the blocks of a page of the manual.

A block with a title is written to that file. `sh` and `python` blocks are run, and the lines of an
`output` block must have been printed by the block before it. The commands of a `shell` block take
long, so only their settings are checked.

Commands run inside the calling process, which saves loading the libraries and kernels for each.
"""

import contextlib
import importlib.util
import io
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

from psro_ro.cli.composer import compose, start_hydra
from psro_ro.cli.grid import expand, first_job
from psro_ro.cli.plan import plan

BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
SMALL_BARGAINING = "game.horizon=2 game.item_types=2 game.max_units=5 iterations=2"


def run_page(page, folder):
    os.chdir(folder)
    os.environ["WANDB_MODE"] = "disabled"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    names, printed = {"__name__": "__main__"}, None
    with _importing_from(folder):
        for language, title, text in BLOCK.findall(page.read_text("utf-8")):
            if title:
                Path(title).parent.mkdir(parents=True, exist_ok=True)
                Path(title).write_text(text, "utf-8")
                importlib.invalidate_caches()
            elif language == "python":
                exec(compile(text, page.name, "exec"), names)
            elif language == "sh":
                printed = _run_block(text)
            elif language == "shell":
                for words in _commands(text):
                    _check_settings(*words)
            elif language == "output" and printed is not None:
                shown = {" ".join(line.split()) for line in text.splitlines()} - {"", "..."}
                missing = shown - {" ".join(line.split()) for line in printed.splitlines()}
                assert not missing, f"{missing} not in:\n{printed}"


@contextlib.contextmanager
def _importing_from(folder):
    """Afterwards the page's own modules are forgotten, since the next page may reuse a name."""
    path, sys.path = sys.path, [str(folder), *sys.path]
    try:
        yield
    finally:
        for name, module in list(sys.modules.items()):
            spec = vars(module).get("__spec__")
            if spec and str(folder) in f"{spec.origin} {spec.submodule_search_locations}":
                del sys.modules[name]
        sys.path = path


def _commands(text):
    """Each command's module and arguments."""
    for line in text.replace("\\\n", " ").splitlines():
        python, flag, *words = shlex.split(line, comments=True)
        assert (python, flag) == ("python", "-m"), line
        yield words


def _run_block(text):
    """What it prints; None if a command was given a smaller game to save time."""
    printed, is_reduced = io.StringIO(), False
    for words in _commands(text):
        if "game=bargaining" in words and {"-m", "best=welfare"} & set(words):
            words, is_reduced = [*words, *SMALL_BARGAINING.split()], True
            words += ["best.iterations=1"] * ("best=welfare" in words)
        if words[0] == "psro_ro":  # and start no workers
            words += ["threads=1", "hydra.launcher.n_jobs=1"]
        sys.argv = list(words)
        with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
            try:
                runpy.run_module(words[0], run_name="__main__")
            except SystemExit as end:
                assert not end.code, f"{words}:\n{printed.getvalue()[-2000:]}"
    return None if is_reduced else printed.getvalue()


def _check_settings(module, *words):
    assert importlib.util.find_spec(module), module
    if module == "psro_ro":
        overrides = [word for word in words if word != "-m"]
        master = compose(start_hydra(), first_job(overrides))
        jobs = expand([word for word in overrides if not word.startswith("hydra")])
        plan(master, jobs[-1:], None)
