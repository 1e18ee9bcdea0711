import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from psro_ro import load_run
from tests.runs import forks
from tests.runs.forks import Fork, command, start
from tests.runs.jobs import QUICK, TABLE, results, snapshot


def test_a_run_shows_its_progress_and_results_and_leaves_its_folder():
    status, out, err = command(*TABLE)
    (folder,) = Path("outputs").glob("*/*")
    assert (status, err) == (0, "") and "\x1b" not in out
    assert "iteration 1/20  welfare 10.0000  regret 2.0000" in out
    assert re.search(r"solution \(nash\) +4.0000 +33.3% +2.0000, 2.0000 +0 \(exact\)", out)
    assert re.search(r"first-best +12.0000", out) and out.endswith(f"Run folder: {folder}\n")

    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["format_version"], summary["status"]) == (2, "converged")
    assert (summary["iterations"], summary["population_sizes"]) == (5, [5, 5])
    assert summary["welfare"] == {
        "max": 12,
        "nash": 4,
        "uniform": None,
        "mwcce": None,
        "mgcce": None,
    }
    wanted = {"concept": "nash", "payoffs": [2, 2], "regret": 0, "regret_kind": "exact"}
    assert wanted.items() <= summary["solution"].items()
    with np.load(folder / "empirical_game.npz") as arrays:
        assert arrays["strategies_0"].tolist() == [0, 1, 2, 3, 4]
        assert arrays["payoffs"][:, 0, 1].tolist() == [3, 7]
        assert arrays["target"][4, 4] == arrays["solution"][4, 4] == 1
    assert [record["iteration"] for record in load_run(folder).records] == list(range(6))
    assert (folder / "progress.png").read_bytes().startswith(b"\x89PNG")


def in_a_terminal(*words):
    """Runs the command with a pseudo-terminal for its output, and prints what that was sent."""
    os.environ["TERM"] = "xterm"
    reader, writer = pty.openpty()
    if not os.fork():
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        forks.as_main("psro_ro", *words)
    os.close(writer)
    with pytest.raises(OSError):  # how a terminal ends
        while chunk := os.read(reader, 4096):
            sys.stdout.buffer.write(chunk)


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ((), r"iteration .*5/20.*welfare 4.0000  regret 0"),
        (("-m", "seed=0,1", "hydra.launcher.n_jobs=1"), r"2/2.* jobs, 0:00:00 left"),
    ],
)
def test_a_terminal_gets_a_bar_in_place_of_lines(words, shown):
    out = Fork(in_a_terminal, *words, *TABLE).wait().out
    assert re.search(shown, out) and "━" in out
    assert not re.search(r"^(iteration|job) \d", out, re.MULTILINE)


def test_a_table_is_solved_as_it_stands_and_answered_by_name():
    Path("pennies.nfg").write_text(
        'NFG 1 R "" { "Ann" "Bo" } { { "[b]heads" "tails" } { "same" "same" } }\n'
        "0.2 -0.2 -0.1 0.1 -0.1 0.1 0.1 -0.1"
    )
    out = command("game=file", "game.path=pennies.nfg", "init=all", "iterations=0", *QUICK).out
    assert "  Ann\n      0.6000  tails\n      0.4000  [b]heads\n" in out
    assert "  Bo\n      0.6000  same#1\n      0.4000  same#0\n" in out


def test_rounding_in_a_zero_sum_game_shows_as_zero():
    payoffs = np.random.default_rng(0).normal(size=(7, 7))
    np.save("game.npy", [payoffs / 3, -payoffs * (1 / 3)])
    out = command("game=file", "game.path=game.npy", "init=all", "hydra.run.dir=run", *QUICK).out
    assert 0 < np.load("game.npy").sum(axis=0).max() < 1e-15
    assert load_run("run").summary["first_best"] == 0
    assert not re.search(r"\de-\d|%", out)


def test_figures_that_are_not_asked_for_are_null():
    words = "evaluate.regret=false", "evaluate.concepts=[]", "evaluate.every=2", "iterations=3"
    status, out, _ = command(*TABLE, *words, "hydra.run.dir=run")
    assert status == 0 and "not computed" in out and "iteration 1/3\n" in out
    run = load_run("run")
    assert [record["solution/welfare"] for record in run.records] == [12, None, 8, 6]
    assert run.summary["solution"]["regret"] is None and not any(run.summary["welfare"].values())


def test_each_player_can_have_an_objective_and_alpha():
    words = "ro=swro", "alpha=[0.0,0.9]", "+ro@player_ro.1=moro", "+player_ro.1.alpha=0.3"
    assert command(*TABLE, *words, "iterations=1", "hydra.run.dir=run").status == 0
    run = load_run("run")
    assert (run.records[1]["alpha/0"], run.records[1]["alpha/1"]) == (0, 0.3)
    # To a claim of 5, the altruist answers 5 and the spiteful player 1.
    assert run.strategy_names == [["5"], ["5", "1"]]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_readable_and_says_how_to_continue(own, stop):
    words = own, *TABLE, "mss=newest", "mss.accident=wait", "iterations=4"
    process = start(*words, "hydra.run.dir='my run'")
    process.until(lambda: any(Path().glob("waiting-*")))
    os.killpg(process.pid, stop)
    status, _, err = process.wait()
    first, hint = err.splitlines()
    assert (status, first) == (130, "interrupted")
    run = load_run("my run")
    assert (run.summary["status"], run.summary["iterations"]) == ("failed", 1)
    assert len(run.records) == 2 and run.payoffs.shape == (2, 2, 2) and run.strategy(0, 1) == 1

    Path("mended").touch()
    again = command(*shlex.split(hint.removeprefix("To continue: python -m psro_ro")))
    assert (again.status, again.err) == (0, "Resuming from iteration 1.\n")
    command(*words, "hydra.run.dir=unbroken")
    assert results(Path("my run")) == results(Path("unbroken"))


@pytest.mark.parametrize("words", [("hydra.run.dir=thesis",), ("-m", "hydra.sweep.dir=thesis")])
def test_a_folder_of_other_files_is_left_untouched(words):
    Path("thesis").mkdir()
    Path("thesis/summary.json").write_text("mine")
    before = snapshot(Path())
    status, _, err = command(*words, *TABLE)
    assert status == 1 and err.startswith("error: thesis: holds other files, such as summary.json")
    assert snapshot(Path()) == before


def test_a_folder_under_the_wrong_key_is_pointed_out():
    err = command(*TABLE, "iterations=0", "hydra.sweep.dir=here").err
    assert err == "hydra.sweep.dir has no effect on a run; use hydra.run.dir.\n"


def test_help_lists_every_choice_with_its_description(own):
    status, out, _ = command("--help", own)
    assert status == 0 and "@package" not in out and "game=bargaining mss=nash ro=npro" in out
    for path in (forks.ROOT / "conf").glob("*/*.yaml"):
        if path.parent.name != "solution":
            assert re.search(rf"^  {path.stem} +\w", out, re.MULTILINE), path
    assert re.search(r"worst_off +The least payoff", out) and "settle: 0 #" in out


@pytest.mark.parametrize("word", ["--help", "alpa=1", "iterations=-1", "mss=nsah"])
def test_help_and_slips_load_nothing_slow(word):
    words = [sys.executable, "-X", "importtime", "-m", "psro_ro", word]
    loaded = set(
        re.findall(
            r"\| +(\w+)$", subprocess.run(words, capture_output=True, text=True).stderr, re.M
        )
    )
    assert "hydra" in loaded
    assert not loaded & {"torch", "numba", "cvxpy", "pandas", "pyspiel", "matplotlib", "wandb"}
