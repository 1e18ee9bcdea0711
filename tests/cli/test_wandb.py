"""The real client: offline, against a mock on loopback, and against a port that nobody has."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from psro_ro import load_run
from tests.runs.forks import Fork, command, start
from tests.runs.wandb_mock import MockWandb

RUN = ("game=travelers_dilemma", "evaluate.concepts=[max,nash]")
SWEEP = ("-m", *RUN, "seed=0,1", "hydra.launcher.n_jobs=1", "hydra.sweep.dir=study")


def import_wandb():
    import wandb  # noqa: F401


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Also for the offline tests, so that no fault could send anything elsewhere."""
    Fork(import_wandb, warming=True).wait()
    server = MockWandb()
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.stop()


@pytest.fixture
def logged_in(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)


def read_offline(folder):
    """The records of an offline run, by their kind."""
    inspect = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", folder]
    lines = subprocess.run(inspect, capture_output=True, check=True).stdout.splitlines()
    records = {}
    for line in lines:
        for kind, record in json.loads(line).items():
            records.setdefault(kind, []).append(record)
    return records


def figures(rows):
    """Without wandb's own keys, and without times, which differ when an iteration is redone."""
    return [
        {key: key.startswith("seconds") or value for key, value in row.items() if key[0] != "_"}
        for row in rows
    ]


def offline_history(folder):
    return figures(row["item"] for row in read_offline(folder)["history"])


def stored(folder):
    return figures(load_run(folder).records)


def test_without_a_login_a_resumed_run_is_logged_offline_once_and_whole(server):
    command(*RUN, "ro=swro", "mss=uniform", "iterations=2", "hydra.run.dir=run")
    status, out, err = command(*RUN, "ro=swro", "mss=uniform", "iterations=4", "hydra.run.dir=run")
    assert (status, err) == (0, "Resuming from iteration 2.\n")
    assert "wandb sync run/wandb/offline-run-*" in out
    (folder,) = Path("run/wandb").glob("offline-run-*")
    logged = read_offline(folder)
    assert figures(row["item"] for row in logged["history"]) == stored("run")
    run = logged["run"][0]
    assert run["display_name"] == "travelers_dilemma uniform swro exact alpha=0.8 seed=0"
    config = run["config"]["update"]
    assert (config["mss"], config["ro"], config["game_settings"]["bonus"]) == ("uniform", "swro", 2)
    (entry,) = logged["artifact"][0]["manifest"]["contents"]
    assert entry["path"] == "empirical_game.npz"
    assert Path(entry["local_path"]).read_bytes() == Path("run/empirical_game.npz").read_bytes()
    assert not {"stats", "output_raw"} & set(logged) and "git" not in run
    assert not server.runs


def test_each_job_of_a_sweep_is_a_run_of_its_group(server, logged_in):
    status, out, _ = command(*SWEEP)
    assert status == 0 and "wandb" not in out
    folders = sorted(Path("study").glob("travelers*"))
    assert len(server.runs) == len(folders) == 2
    for seed, folder in enumerate(folders):
        run_id = json.loads((folder / "run.json").read_text())["id"]
        run = server.runs[run_id]
        assert (run["groupName"], run["project"], run["exitcode"]) == ("study", "psro_ro", 0)
        assert json.loads(run["config"])["seed"]["value"] == seed
        assert figures(server.history(run_id)) == stored(folder)
    assert [artifact["artifactTypeName"] for artifact in server.artifacts] == ["empirical_game"] * 2


def test_a_run_resumed_online_appears_once_and_whole(server, logged_in, own):
    words = own, *RUN, "mss=newest", "mss.accident=raise", "iterations=4", "hydra.run.dir=run"
    assert command(*words).status == 1
    ((run_id, run),) = server.runs.items()
    assert (run["exitcode"], len(server.history(run_id))) == (1, 2)
    Path("mended").touch()
    status, out, _ = command(*words)
    assert status == 0 and f"wandb: {server.url}/team/psro_ro/runs/{run_id}" in out
    assert (list(server.runs), run["exitcode"]) == ([run_id], 0)
    assert figures(server.history(run_id)) == stored("run")


def test_settling_leaves_the_steered_figures_in_the_summary(server, logged_in):
    command(*RUN, "iterations=1", "settle=1")
    (files,) = server.files.values()
    summary = json.loads(files["wandb-summary.json"][0])
    assert (summary["welfare/nash"], summary["settled/welfare"]) == (10, 8)


def test_a_dead_server_is_waited_for_once_and_loses_nothing(server, logged_in):
    server.stop()
    status, out, _ = command(*SWEEP, "wandb.timeout=0.5")
    assert status == 0 and out.count("logging offline") == 1 and "wandb sync" in out
    offline = list(Path("study/wandb").glob("offline-run-*"))
    assert len(offline) == 2
    assert offline_history(min(offline)) == offline_history(max(offline))
    assert offline_history(min(offline)) == stored(min(Path("study").glob("travelers*")))


def test_a_server_that_dies_during_a_run_does_not_hang_it(server, logged_in, own):
    words = own, *RUN, "mss=newest", "mss.accident=wait", "iterations=4", "hydra.run.dir=run"
    process = start(*words, "wandb.timeout=1")
    process.until(lambda: any(Path().glob("waiting-*")))
    server.stop()
    Path("mended").touch()
    status, _, err = process.wait()
    assert status == 0 and load_run("run").summary["iterations"] == 4
    assert "wandb's server failed" in err
    (folder,) = Path("run/wandb").glob("offline-run-*")
    assert offline_history(folder) == stored("run") and read_offline(folder)["artifact"]


def test_asking_for_online_without_a_login_says_so_and_never_prompts():
    status, out, err = command(*RUN, "iterations=0", "wandb.mode=online")
    assert (status, err) == (0, "wandb has no login; logging offline.\n") and "wandb sync" in out


def test_the_environment_can_turn_wandb_off(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert command(*RUN, "iterations=0", "hydra.run.dir=run").status == 0
    assert not Path("run/wandb").exists()
