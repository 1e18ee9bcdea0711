"""The command, on folders of every kind and in every state."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pyspiel
import pytest

from psro_ro import games
from psro_ro.explain import explain
from psro_ro.explain.__main__ import main
from psro_ro.support.errors import InputError
from tests.explain.folders import Guessing, chicken, make
from tests.runs.jobs import BARGAINING, TABLE, snapshot
from tests.runs.store import LATER, LATER_KINDS, STORED

OLD = [*sorted(STORED.iterdir()), *sorted(LATER.iterdir())]
LACKING = {"table", "roles", "boxes", "pettingzoo"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def text_of(*folders, **game):
    return " ".join(str(explain(*folders, **game)).split())


def command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["explain", *map(str, arguments)])
    main()


def unfinished(source):
    folder = shutil.copytree(source, Path("unfinished"))
    for path in folder / "summary.json", *folder.glob("*_game.npz"), folder / "behaviour.json":
        path.unlink(missing_ok=True)
    return folder


def test_the_command_prints_every_phase_and_writes_only_its_page(monkeypatch, capsys):
    folder = make("run", *TABLE, "ro=npro", "iterations=1", "settle=5", "best=welfare")
    before = snapshot(folder)
    command(monkeypatch, folder)
    text = " ".join(capsys.readouterr().out.split())
    assert 'solution Switching to "4" gains 1. settled = best None gains.' in text
    assert "best (welfare) 4.0000 0 (exact) a verified Nash equilibrium" in text
    assert text.endswith("Wrote run/explain.html")
    after = snapshot(folder)
    assert b"Switching to &#34;4&#34;" in after.pop(folder / "explain.html")[1]
    assert after == before


def test_the_page_can_go_elsewhere_but_never_over_a_result(monkeypatch):
    folder = shutil.copytree(STORED / "table", Path("run"))
    before = snapshot(folder)
    command(monkeypatch, folder, "--out", "page.html")
    with pytest.raises(InputError, match=r"nor the name of a \.html file"):
        command(monkeypatch, folder, "--out", folder / "summary.json")
    with pytest.raises(InputError, match=r"cannot be written.*--out"):
        command(monkeypatch, folder, "--out", "absent/page.html")
    assert snapshot(folder) == before and Path("page.html").exists()


def test_a_sweep_is_refused_with_a_job_to_give_instead():
    with pytest.raises(InputError, match=r"is a sweep of 4 runs; .* such as .*travelers_dilemma"):
        explain(STORED.with_name("sweep-format-1"))
    with pytest.raises(InputError, match="is not a run folder"):
        explain("absent")


@pytest.mark.parametrize("folder", OLD, ids=lambda path: path.name)
def test_an_older_folder_shows_what_it_can_and_says_what_is_missing(folder):
    if folder.name == "searched_openspiel":  # whose search takes a second
        folder = shutil.copytree(folder, Path("run"))
        summary = json.loads((folder / "summary.json").read_text())
        summary["solution"]["is_equilibrium"] = True
        (folder / "summary.json").write_text(json.dumps(summary))
    before, explanation = snapshot(folder), explain(folder)
    text = " ".join(str(explanation).split())
    assert ("Missing: " in text) == (folder.name in LACKING) == ("hydra.run.dir=" in text)
    assert "Payoffs and regret" in text and "play" in explanation.html()
    is_learned = folder.name in ("attack_graph", "boxes", "pettingzoo", "sampled_openspiel")
    assert ("did not store the deviations" in text) == is_learned
    assert ("<svg" in explanation.html()) == (folder.name == "attack_graph")
    assert snapshot(folder) == before


def test_what_an_older_folder_lacks_comes_from_its_game_or_its_command():
    folder = make("run", *TABLE, "iterations=1")
    whole, before = text_of(folder), snapshot(folder)
    (folder / "behaviour.json").unlink()
    assert "at least 0" in text_of(folder) and "at least" not in whole
    assert text_of(folder, game=games.travelers_dilemma()) == whole
    with pytest.raises(InputError, match="not the game of the run"):
        explain(folder, game=games.travelers_dilemma(bonus=3))
    make(folder, *TABLE, "iterations=1")
    changed = [path.name for path, held in snapshot(folder).items() if before.get(path) != held]
    assert text_of(folder) == whole and set(changed) <= {"behaviour.json", ".lock", "run.log"}


@pytest.mark.parametrize("damage", ["{", '{"format_version": 1, "of": {}, "phases": {}}'])
def test_a_damaged_or_outdated_description_is_passed_over(damage):
    folder = shutil.copytree(STORED / "table", Path("run"))
    expected = text_of(folder)
    (folder / "behaviour.json").write_text(damage)
    assert text_of(folder) == expected


@pytest.mark.parametrize("source", [STORED / "bargaining", STORED / "table", LATER / "boxes"])
def test_an_unfinished_run_has_a_provisional_solution(source):
    text = text_of(unfinished(source))
    welfare = json.loads((source / "summary.json").read_text())["solution"]["welfare"]
    assert (
        "has not ended" in text and "provisional" in text and f"{welfare:.4f} not computed" in text
    )
    assert ("Payoffs are estimates" in text) == (source.name == "boxes")


def test_a_role_game_is_solved_from_the_cells_of_its_checkpoints():
    text = text_of(unfinished(make("run", *LATER_KINDS["roles"], "iterations=2")))
    assert "provisional" in text and "Payoffs are estimates" in text
    assert float(re.search(r"highway ([\d.]+)%", text)[1]) == pytest.approx(62.5, abs=3)


def test_a_failed_run_is_explained_as_far_as_it_came(monkeypatch):
    monkeypatch.setattr(Guessing, "best_response", lambda *_: 1 / 0)
    with pytest.raises(Exception, match="division"):
        make("run", *TABLE, "game._target_=tests.explain.folders.Guessing", "evaluate.regret=false")
    text = text_of("run")
    assert (
        "This run failed" in text
        and "player 0 plays #0; player 1 plays #0. Payoffs 0 and 2" in text
    )


def test_a_plug_in_is_explained_without_being_imported(monkeypatch):
    folder = make("run", *TABLE, "game._target_=tests.explain.folders.Guessing", "iterations=0")
    monkeypatch.delitem(sys.modules, "tests.explain.folders")
    assert "player 0 Switching to a new strategy gains 5. player 1" in text_of(folder)
    assert "provisional" in text_of(unfinished(folder))
    assert "tests.explain.folders" not in sys.modules


def test_a_fault_in_describing_does_not_fail_the_run(monkeypatch):
    monkeypatch.setattr("psro_ro.runs.behaviour.describe", lambda *_: 1 / 0)
    folder = make("run", *TABLE, "iterations=0")
    assert json.loads((folder / "summary.json").read_text())["status"] == "budget"
    assert "Missing: " in text_of(folder)


@pytest.mark.parametrize(
    "definition",
    [
        {"game": "efg_game(filename=mine.efg)"},
        {"game": "misere(game=bargaining(instances_file=mine.efg))"},
        {"game": "python_kuhn_poker()"},
        {"game": "", "parameters": json.dumps({"name": "chess", "fen": "mine.efg"})},
        {"game": "", "parameters": json.dumps({"name": "a_game_of_my_own"})},
    ],
)
def test_an_openspiel_game_that_needs_a_file_or_a_module_is_not_loaded(definition, monkeypatch):
    Path("mine.efg").touch()
    folder = shutil.copytree(STORED / "tree", Path("run"))
    np.savez(folder / "game.npz", **definition, digest="")
    monkeypatch.setattr(pyspiel, "load_game", lambda *_: pytest.fail("it was loaded"))
    text = text_of(folder)
    assert "states, moves and outcomes. They need the game" in text and "player 2 #" in text


def test_an_environment_is_described_when_its_run_ends(monkeypatch):
    """Its first policies are uniform."""
    monkeypatch.setattr("psro_ro.behaviour.pettingzoo.PettingZooNarrator.max_moves", 200)
    settings = [own for own in LATER_KINDS["pettingzoo"] if own != "iterations=1"]
    text = text_of(make("run", *settings, "iterations=0", "evaluate.regret=false"))
    shares = np.array(re.findall(r"action \d ([\d.]+)% ± ([\d.]+)", text), dtype=float)
    assert len(shares) == 6 and (abs(shares[:, 0] - 100 / 3) < 4 * shares[:, 1]).all()
    assert "Missing" not in text and re.search(
        r"play 1 (player_\d: action \d[;.] ){6}Payoffs", text
    )


def test_two_runs_share_their_rows():
    first, second = (
        make(ro, *BARGAINING, f"ro={ro}", "iterations=2") for ro in ("original", "npro")
    )
    text = text_of(first, second)
    assert "They differ in ro=original / ro=npro." in text and "games differ" not in text
    alone = [re.search(r" a deal ([\d.]+%)", text_of(own))[1] for own in (first, second)]
    assert alone[0] != alone[1] and f" a deal {alone[0]} {alone[1]} " in text
    assert "The games differ" in text_of(first, STORED / "table")


def test_a_long_bargaining_run_stores_what_a_short_one_leaves_to_explain(monkeypatch):
    monkeypatch.setattr("psro_ro.runs.behaviour.SHORT_RUN", 1)
    folder = make("run", *BARGAINING, "iterations=1")
    stored = text_of(folder)
    (folder / "behaviour.json").unlink()
    assert text_of(folder) == stored and "a new strategy gains" in stored


def test_names_stay_text_in_the_terminal_and_in_a_notebook():
    name = "[red]:smile:\x1b[2J<i>"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tests.explain.folders.chicken", lambda **_: chicken(name))
        make("run", *TABLE, "game._target_=tests.explain.folders.chicken", "iterations=0")
    explanation = explain("run")
    assert r"row[red]:smile:\x1b[2J<i>" in repr(explanation) and "\x1b" not in repr(explanation)
    assert "<i>" not in explanation.html() and explanation._repr_html_().count("<") == 2
