import json
import os
import shlex
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from filelock import FileLock

from psro_ro import load_run, report
from psro_ro.support.folders import locked
from tests.runs.forks import command, start
from tests.runs.jobs import TABLE, config, results, snapshot

PARALLEL = ("-m", *TABLE, "hydra.sweep.dir=study", "hydra.launcher.n_jobs=2")
SERIAL = ("-m", *TABLE, "hydra.sweep.dir=study", "hydra.launcher.n_jobs=1")


def job(pattern):
    (folder,) = Path("study").glob(f"*{pattern}*")
    return folder


def test_a_repeated_sweep_runs_only_what_is_new_or_broken():
    words = *SERIAL, "mss=dirichlet", "iterations=3"
    status, out, _ = command(*words, "seed=0,1,2")
    assert status == 0 and "job 3/3  0:00:00 left" in out
    finished, expected = snapshot(job("seed-0")), results(job("seed-1"))
    (job("seed-1") / "summary.json").unlink()
    (job("seed-1") / "checkpoints/000003.npz").write_bytes(b"")

    status, out, _ = command(*words, "alpha=0.8", "seed=range(4)")
    assert status == 0 and "2 to run, 2 finished" in out and "4 jobs finished, 0 failed" in out
    assert "000003.npz is damaged; falling back to iteration 2" in out
    assert snapshot(job("seed-0")) == finished and results(job("seed-1")) == expected

    assert "0 to run, 4 finished" in command(*words, "seed=range(4)").out
    assert "1 to run" in command(*words, "iterations=4,5").out
    assert load_run(job("seed-0")).summary["iterations"] == 5
    command(*TABLE, "mss=dirichlet", "iterations=5", "hydra.run.dir=single")
    assert results(job("seed-0")) == results(Path("single"))


def test_a_jobs_folder_follows_from_its_settings_and_is_readable():
    command(*SERIAL, "iterations=0", "ro=npro", "alpha=0.25,1,1.0", "game.bonus=3")
    names = sorted(path.name for path in Path("study").glob("*_*"))
    start = "travelers_dilemma_nash_npro_exact_alpha-"
    assert names == [
        f"{start}0.25_concepts-max-nash_bonus-3_seed-0_e714cd5adc",
        f"{start}1_concepts-max-nash_bonus-3_seed-0_a868c2bdc2",
    ]


def test_jobs_that_differ_only_in_a_setting_with_no_effect_run_once():
    words = *SERIAL, "iterations=1", "ro=original,bero,swro,npro", "ro.baseline=auto,0"
    assert command(*words, "alpha=0.2,0.5").status == 0
    ran = Counter(load_run(path).settings["ro"] for path in Path("study").glob("*_*"))
    assert ran == {"original": 1, "bero": 1, "swro": 2, "npro": 4}
    assert "0 to run, 8 finished" in command(*words, "alpha=0.5,0.2").out

    (section,) = report.load_study("study").sections
    (original,) = (method for method in section.methods if method.baseline is None)
    assert original.choices["ro"] == "original" and len(original.finished) == 1
    assert sum(method.baseline is original for method in section.methods) == 7


def test_one_baseline_serves_every_value_of_a_setting_that_it_ignores():
    words = "iterations=0", "ro=original,swro,npro", "oracle.weightings=2,3"
    assert command(*SERIAL, *words).status == 0
    original, *others = report.load_study("study").sections[0].methods
    assert [method.name for method in others if method.baseline is original] == [
        "Nash-NPRO, oracle.weightings=2",
        "Nash-NPRO, oracle.weightings=3",
        "Nash-SWRO",
    ]


def test_alpha_counts_where_any_players_objective_uses_it():
    def outcomes(*words):
        return len({config(*words, f"alpha={alpha}").outcome() for alpha in (0.2, 0.5)})

    assert outcomes("+ro@player_ro.1=bero") == 1
    assert outcomes("+ro@player_ro.1=swro") == outcomes("ro._target_=own.original") == 2


@pytest.mark.parametrize(
    "values", ["ro.over=episode,expected", "ro.linear=auto,true", "oracle.weightings=2,32"]
)
def test_settings_for_non_linear_objectives_count_only_for_those(values):
    def outcomes(*words):
        key, listed = values.split("=")
        return len({config(*words, f"{key}={value}").outcome() for value in listed.split(",")})

    assert outcomes("ro=original") == outcomes("ro=swro") == 1
    assert outcomes("ro=sero") == outcomes("ro=swro", "+ro@player_ro.1=npro") == 2
    assert "linear" in values or outcomes("ro=swro", "ro.linear=false") == 2


def test_jobs_can_have_folders_of_the_users_naming():
    assert command(*SERIAL, "iterations=0", "seed=3,4", "hydra.sweep.subdir=s${seed}").status == 0
    assert load_run("study/s4").settings["seed"] == 4


def test_a_preset_sweeps_without_the_flag_and_yields_to_what_is_typed():
    words = "experiment=bargaining_study", "seed=7", "mss=nash", "iterations=0"
    assert command(*words, *SERIAL[1:]).status == 0
    assert {load_run(path).settings["ro"] for path in Path("study").glob("*seed-7*")} == {
        "original",
        "npro",
        "swro",
    }


def test_two_sweeps_cannot_write_one_folder():
    with locked(Path("study")):
        status, _, err = command(*SERIAL)
    assert (status, err) == (1, "error: study: another process is writing this folder\n")


def test_failed_jobs_are_reported_and_stop_no_other(own):
    words = own, *PARALLEL, "mss=newest", "iterations=3", "mss.accident=raise,die,exit,none"
    status, out, err = command(*words)
    assert status == 1 and "1 jobs finished, 3 failed" in out and "To continue: " in out
    assert 'mine/own.py", line' in out and "psro_ro/" not in out + err
    for accident, message in {
        "raise": "own.Newest raised ZeroDivisionError: the user's own slip",
        "die": "its process died, perhaps for lack of memory",
        "exit": "a plug-in called sys.exit(0)",
    }.items():
        folder = job(f"accident-{accident}")
        assert out.count(f"FAILED {folder.name}: {message}\n") == 1
        assert message in (folder / "run.log").read_text()

    Path("mended").touch()
    status, out, _ = command(*words, "hydra.launcher.n_jobs=1")
    assert status == 0 and "3 to run, 1 finished" in out


def test_a_failure_shows_at_once_and_an_interrupted_sweep_says_how_to_continue(own):
    words = own, *PARALLEL, "mss=newest", "iterations=3", "mss.accident=raise,wait", "seed=0,1,2"
    process = start(*words)
    process.until(lambda: len(list(Path().glob("waiting-*"))) == 2)
    process.until(lambda: process.read("out").count("FAILED") == 3)
    os.killpg(process.pid, signal.SIGINT)
    status, _, err = process.wait()
    first, hint = err.splitlines()
    assert (status, first) == (130, "interrupted")

    Path("mended").touch()
    again = shlex.split(hint.removeprefix("To continue: python -m psro_ro"))
    status, out, _ = command(*again, "hydra.launcher.n_jobs=1")
    assert status == 0 and "6 jobs finished, 0 failed" in out
    assert len(json.loads(Path("study/sweep.json").read_text())["commands"]) == 2
    assert not list(Path("study").glob(".news*"))


def test_the_jobs_of_a_killed_sweep_die_with_it(own):
    process = start(own, *PARALLEL, "mss=newest", "mss.accident=wait", "iterations=3")
    process.until(lambda: any(Path().glob("waiting-*")))
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    try:
        with FileLock(job("newest") / ".lock", timeout=10):
            assert len(load_run(job("newest")).records) == 2
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # any of the pool that never had a job
