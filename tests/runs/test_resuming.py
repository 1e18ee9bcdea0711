import json
import shutil

import pytest

from psro_ro import load_run
from psro_ro.support.errors import InputError
from psro_ro.support.folders import locked
from tests.runs import jobs
from tests.runs.forks import Fork
from tests.runs.jobs import BARGAINING, TABLE, config, results, run, snapshot

DRAWING = (*TABLE, "mss=dirichlet", "iterations=4")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    run(config(*DRAWING), folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


@pytest.mark.parametrize(
    "overrides",
    [
        (*TABLE, "mss=dirichlet", "evaluate.every=3"),
        (*BARGAINING, "mss=mgcce", "ro=swro"),
        (*BARGAINING, "mss=uniform", "ro=npro", "settle=2"),
    ],
    ids=["sparse evaluation", "warm starts", "settling"],
)
def test_an_extended_run_equals_one_that_was_long_from_the_start(overrides, tmp_path):
    run(config(*overrides, "iterations=4"), tmp_path / "long")
    run(config(*overrides, "iterations=2"), tmp_path / "extended")
    first = (tmp_path / "extended/checkpoints/000001.npz").stat()
    assert run(config(*overrides, "iterations=4"), tmp_path / "extended")["iterations"] == 4
    assert results(tmp_path / "extended") == results(tmp_path / "long")
    assert (tmp_path / "extended/checkpoints/000001.npz").stat().st_mtime_ns == first.st_mtime_ns


@pytest.mark.parametrize("first", [0, 1])
def test_a_larger_settle_goes_on_and_a_smaller_one_is_refused(first, tmp_path):
    short = (*TABLE, "iterations=1")
    run(config(*short, "settle=9"), tmp_path / "long")
    assert run(config(*short, f"settle={first}"), tmp_path / "extended")["status"] == "budget"
    assert run(config(*short, "settle=9"), tmp_path / "extended")["settled"]["is_equilibrium"]
    assert results(tmp_path / "extended") == results(tmp_path / "long")
    with pytest.raises(InputError, match="settle=9, not 2"):
        run(config(*short, "settle=2"), tmp_path / "extended")


def test_a_figure_that_cannot_be_drawn_loses_no_result(tmp_path, monkeypatch):
    monkeypatch.setattr("psro_ro.runs.figure.draw_progress", lambda *_: 1 / 0)
    run(config(*TABLE), tmp_path)
    assert load_run(tmp_path).summary["status"] == "converged"
    assert "could not be drawn" in (tmp_path / "run.log").read_text()


def test_annealing_keeps_the_length_that_the_run_first_had(tmp_path):
    annealed = (*TABLE, "mss=uniform", "alpha=0.5", "anneal=linear")
    for iterations in 3, 5:
        run(config(*annealed, f"iterations={iterations}"), tmp_path)
    alphas = [record["alpha/0"] for record in load_run(tmp_path).records]
    assert alphas[1:] == [0.5, 0.75, 1, 1, 1]


def test_a_finished_run_is_not_run_again(folder):
    before = snapshot(folder)
    run(config(*DRAWING, "threads=2"), folder)
    changed = {path.name for path, state in snapshot(folder).items() if before.get(path) != state}
    assert changed <= {".lock", "run.log"}


def test_the_first_releases_claim_of_an_equilibrium_is_checked_again(tmp_path):
    summary = run(config(*TABLE, "iterations=1"), tmp_path)
    del summary["solution"]["regret_upper"]
    summary["status"], summary["solution"]["regret"] = "converged", 0.0
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    again = run(config(*TABLE, "iterations=1"), tmp_path)
    assert (again["status"], again["solution"]["regret"]) == ("budget", 2)


def test_a_checkpoint_holds_only_what_is_new(tmp_path):
    run(config(*TABLE, "game.highest_claim=40", "iterations=39"), tmp_path)
    stored = results(tmp_path)
    cells = [len(stored[f"checkpoints/{k:06d}.npz"]["payoffs"][0]) for k in range(40)]
    assert cells == [2 * k + 1 for k in range(40)]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:200])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"record")] ^= 1
    path.write_bytes(content)


def swap(path):
    shutil.copy(path.with_name("000001.npz"), path)


@pytest.mark.parametrize(
    ("number", "damage", "fallback"),
    [
        (4, cut_short, "iteration 3"),
        (2, flip_a_bit, "iteration 1"),
        (3, swap, "iteration 2"),
        (2, lambda path: path.unlink(), "iteration 1"),
        (0, lambda path: path.write_bytes(b""), "the start"),
    ],
)
def test_a_damaged_checkpoint_falls_back_and_says_so(original, folder, number, damage, fallback):
    damage(folder / f"checkpoints/{number:06d}.npz")
    run(config(*DRAWING), folder)
    assert (
        f"{number}.npz is damaged; falling back to {fallback}" in (folder / "run.log").read_text()
    )
    assert results(folder) == results(original)


@pytest.mark.parametrize(
    "name", ["metrics.jsonl", "summary.json", "empirical_game.npz", "game.npz"]
)
def test_other_damaged_files_are_made_again(original, folder, name):
    cut_short(folder / name)
    run(config(*DRAWING), folder)
    assert results(folder) == results(original)


def rewrite(name, **changes):
    def change(folder):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | changes))

    return change


@pytest.mark.parametrize(
    ("override", "change", "message"),
    [
        ("seed=1", None, "seed=0, not 1"),
        ("mss=uniform", None, 'mss="dirichlet", not "uniform"'),
        ("game.bonus=3", None, "game.bonus=2.0, not 3"),
        ("iterations=3", None, "more than iterations=3"),
        ("seed=0", rewrite("run.json", format_version=3), "format_version 3"),
        ("seed=0", rewrite("summary.json", format_version=3), "format_version 3"),
        ("seed=0", lambda folder: (folder / "run.json").unlink(), "holds other files"),
        ("seed=0", lambda folder: cut_short(folder / "run.json"), "damaged"),
        ("seed=0", lambda f: (f / "run.json").write_text('{"format_version": 1}'), "not written"),
    ],
)
def test_another_folder_is_refused_and_left_untouched(folder, override, change, message):
    if change:
        change(folder)
    before = snapshot(folder)
    with pytest.raises(InputError, match=message):
        run(config(*DRAWING, override), folder)
    assert snapshot(folder) == before


def test_a_game_file_that_has_changed_is_refused(tmp_path):
    path = tmp_path / "game.json"
    settings = config(*TABLE, "game=file", f"game.path={path}")
    path.write_text("[[[1, 0]], [[0, 1]]]")
    run(settings, tmp_path / "run")
    path.write_text("[[[1, 0]], [[0, 2]]]")
    with pytest.raises(InputError, match="its data has changed"):
        run(settings, tmp_path / "run")


def test_two_processes_cannot_write_one_folder(original, folder):
    with locked(folder):
        second = Fork(jobs.run, config(*DRAWING, "iterations=5"), folder).wait()
    assert "another process is writing this folder" in second.err
    assert results(folder) == results(original)


def test_the_number_of_threads_changes_no_result(tmp_path):
    for threads in 1, 3:
        settings = config(*BARGAINING, "mss=uniform", "iterations=3", f"threads={threads}")
        run(settings, tmp_path / str(threads))
    assert results(tmp_path / "1") == results(tmp_path / "3")
