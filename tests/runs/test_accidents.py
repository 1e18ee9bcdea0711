"""Kills and full disks, in real processes."""

import signal

import numpy as np
import pytest

from psro_ro import load_run
from tests.runs import jobs
from tests.runs.forks import Fork
from tests.runs.jobs import BARGAINING, LEARNER, QUICK, TABLE, config, results

SETTLING = (*BARGAINING, "mss=uniform", "ro=npro", "iterations=3", "settle=3")

# How many kills, and the run that suffers them.
CASES = {
    "table": (10, (*TABLE, "mss=dirichlet", "init=random", "anneal=linear", "iterations=6")),
    "bargaining with settling": (20, SETTLING),
    "learned": (
        10,
        (
            "game=kuhn_poker",
            "oracle=dqn",
            "oracle.warm_start=true",
            "iterations=3",
            *LEARNER,
            *QUICK,
        ),
    ),
    "learned and sampled": (
        10,
        (
            "game=attack_graph",
            "game.nodes=8",
            "game.episodes=8",
            "oracle=ppo",
            "iterations=3",
            *LEARNER,
            *QUICK,
        ),
    ),
}


def unbroken(settings, folder):
    Fork(jobs.run, settings, folder, warming=True).wait()
    return results(folder)


def stored_iterations(folder):
    return len(list(folder.glob("checkpoints/*.npz")))


@pytest.mark.parametrize("case", CASES)
def test_killed_runs_lose_no_iteration_and_end_as_an_unbroken_one(case, tmp_path):
    kills, overrides = CASES[case]
    settings, rng = config(*overrides), np.random.default_rng(0)
    expected = unbroken(settings, tmp_path / "unbroken")
    assert bool(expected["summary"]["settled"]) == ("settling" in case)
    assert ("training.jsonl" in expected) == ("learned" in case)
    changes = 18 + 6 * stored_iterations(tmp_path / "unbroken")  # about as many as a run makes
    reached, suffered = set(), 0
    for attempt in range(2 * kills):
        # The first kill of each run falls in a part of its own, and the second while resuming.
        folder, held = tmp_path / str(attempt), 0
        share = (attempt + rng.random()) / (kills // 2) % 1
        for events in 1 + int(share * changes), int(rng.integers(1, 20)):
            delay = rng.choice([1e-6, rng.uniform(1e-6, 2e-3)])
            status, _, err = Fork(jobs.run_until_killed, settings, folder, events, delay).wait()
            assert status in (0, -signal.SIGALRM), err
            assert stored_iterations(folder) >= held
            if held := stored_iterations(folder):
                stored = load_run(folder)
                assert [len(own) for own in stored.strategies] == list(stored.payoffs.shape[1:])
                assert len(stored.records) >= held - 1
            if status:
                reached.add(held)
                suffered += 1
        assert Fork(jobs.run, settings, folder).wait().status == 0
        assert results(folder) == expected
        if suffered >= kills:
            break
    assert suffered >= kills
    assert len(reached) >= 3, "the kills should fall all over the run"


def test_a_full_disk_is_named_and_loses_no_iteration(tmp_path):
    settings, rng = config(*SETTLING), np.random.default_rng(0)
    expected = unbroken(settings, tmp_path / "unbroken")
    folder, messages = tmp_path / "full", set()
    for events in range(1, 200, 3):
        held = stored_iterations(folder)
        room = int(rng.integers(0, 700))
        status, _, err = Fork(jobs.run_until_disk_is_full, settings, folder, events, room).wait()
        if status == 0:
            break
        last = err.splitlines()[-1]
        assert status == 1 and "Traceback" not in err and "damaged" not in err
        assert last.startswith(f"error: {folder}") and last.endswith("File too large")
        assert stored_iterations(folder) >= held
        assert not list(folder.glob("**/*.tmp"))
        if (folder / "run.json").exists() and (summary := load_run(folder).summary):
            assert summary["status"] == "failed"
        messages.add(last)
    assert results(folder) == expected
    assert len(messages) >= 5, "the disk should fill at many different files"
