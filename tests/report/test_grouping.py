"""What is averaged together, what is compared, and what is counted but left out."""

import shutil

import numpy as np
import pytest

from psro_ro.report import load_study
from psro_ro.report.tables import section_tables
from psro_ro.support.errors import InputError
from tests.report.examples import write_run


def methods(*folders):
    return [method.name for section in load_study(*folders).sections for method in section.methods]


def pairs(*folders):
    differences = load_study(*folders).differences
    return dict(zip(differences["method"], differences["baseline"], strict=True))


def tables(folder):
    return {table.name: table for table in section_tables(load_study(folder).sections[0])}


def test_settings_that_follow_from_a_choice_make_no_groups(tmp_path):
    write_run(tmp_path, {"mss.select": "first"})
    write_run(tmp_path, {"mss.select": "first", "ro.baseline": 0}, ro="npro_literal")
    write_run(tmp_path, {"mss.regret_threshold": 0.2}, mss="rrd", ro="npro")
    assert methods(tmp_path) == ["Nash", "Nash-NPRO (literal)", "RRD-NPRO"]
    assert pairs(tmp_path) == {"Nash-NPRO (literal)": "Nash"}


def test_a_setting_that_varies_within_a_choice_names_only_that_choice(tmp_path):
    write_run(tmp_path, {"mss.select": "first"})
    for threshold in 10, 2:
        write_run(tmp_path, {"mss.regret_threshold": threshold}, mss="rrd")
    assert methods(tmp_path) == ["Nash", *(f"RRD, mss.regret_threshold={t}" for t in (2, 10))]


def test_one_original_is_the_baseline_of_every_alpha_and_counts_once(tmp_path):
    for alpha in 0.2, 0.5:
        write_run(tmp_path, alpha=alpha)
        write_run(tmp_path, ro="npro", alpha=alpha)
    write_run(tmp_path, {"anneal.schedule": "linear"}, ro="npro", alpha=0.2, anneal="linear")
    study = load_study(tmp_path)
    assert study.tally() == "5 runs: 4 finished, 1 duplicate" and set(study.means["n"]) == {1}
    assert list(pairs(tmp_path).values()) == ["Nash"] * 3


def test_differences_need_all_else_equal(tmp_path):
    write_run(tmp_path)
    write_run(tmp_path, oracle="dqn", seed=1)
    for settings in {}, {"oracle": "dqn"}, {"mss": "rrd"}, {"game": "sheriff"}, {"settle": 5}:
        write_run(tmp_path, settings, ro="swro")
    assert pairs(tmp_path) == {"Nash-SWRO, oracle=exact, settle=0": "Nash, oracle=exact, settle=0"}


def test_an_own_objective_is_never_taken_for_the_original(tmp_path):
    write_run(tmp_path)
    write_run(tmp_path, {"player_ro.1": "swro", "player_ro.1._target_": "social_welfare"})
    write_run(tmp_path, {"ro._target_": "own.worst_off"})
    assert pairs(tmp_path) == {"Nash, player_ro.1=swro": "Nash", "Nash-worst_off": "Nash"}


def test_the_same_settings_group_however_they_were_written(tmp_path):
    write_run(tmp_path / "a", {"evaluate.every": 1, "game.path": "g.nfg"}, ro="npro", alpha=1)
    other = {"evaluate.every": 5, "game.path": "/data/g.nfg"}
    write_run(tmp_path / "b", other, ro="npro", alpha=1.0, seed=1)
    study = load_study(tmp_path / "a", tmp_path / "b", tmp_path)
    assert (study.tally(), set(study.means["n"])) == ("2 runs: 2 finished", {2})


def test_schedules_fixed_at_different_lengths_are_different_methods(tmp_path):
    for seed, first in enumerate([2, 4]):
        run = write_run(tmp_path, {"anneal.schedule": "linear"}, ro="npro", seed=seed) / "run.json"
        run.write_text(run.read_text().replace('ions": 4', f'ions": {first}'))
    assert methods(tmp_path) == [f"Nash-NPRO, anneal.iterations={first}" for first in (2, 4)]


def test_each_game_is_a_section(tmp_path):
    for horizon in 10, 4:
        write_run(tmp_path, {"game.horizon": horizon, "game.discount": 0.9})
    write_run(tmp_path, {"game.players": 3}, game="kuhn_poker", players="abc")
    changed = write_run(tmp_path, {"game.players": 3}, game="kuhn_poker", seed=1) / "run.json"
    changed.write_text(changed.read_text().replace('print": "kuhn_poker', 'print": "other'))
    names = [section.name for section in load_study(tmp_path).sections]
    assert names == [
        "bargaining, horizon=4",
        "bargaining, horizon=10",
        "kuhn_poker",
        "kuhn_poker (2)",
    ]


def test_concepts_and_kinds_are_labelled_and_kept_apart(tmp_path):
    write_run(tmp_path / "a", learned=True)
    write_run(tmp_path / "a", solution="mwcce", concept="cce", seed=1)
    write_run(tmp_path / "b", game="attack_graph", regret_kind="estimate")
    means = load_study(tmp_path).means.query("metric.str.contains('regret')")
    assert means[["concept", "kind", "n"]].to_numpy().tolist() == [
        ["nash", "estimate", 1],
        ["nash", "exact", 1],
        ["nash", "lower_bound", 1],
        ["cce", "exact", 1],
    ]
    mixed = tables(tmp_path / "a")["solution"]
    assert [row[2] for row in mixed.rows] == ["Nash", "CCE"]
    assert mixed.headings[-2:] == ["Regret", "Learned regret (at least)"]
    assert tables(tmp_path / "b")["welfare"].headings[2] == "Max SW (estimate)"


def test_sampled_payoffs_are_estimates_even_with_no_regret_to_say_so(tmp_path):
    folder = write_run(tmp_path, regret_kind=None)
    np.savez(folder / "empirical_game.npz", payoffs=np.ones((2, 1, 1)), stderr=np.ones((2, 1, 1)))
    assert list(load_study(tmp_path).runs["payoff_kind"]) == ["estimate"]


def test_settled_results_stand_beside_the_steered_ones(tmp_path):
    for seed in range(3):
        write_run(tmp_path, settle=5, seed=seed)
    settled = tables(tmp_path)["settled"]
    assert settled.headings[3:7] == ["Welfare", "Settled welfare", "NashConv", "Settled NashConv"]
    assert (settled.headings[-1], settled.rows[0][-1]) == ("Proved equilibria", 1)


def test_runs_that_did_not_finish_are_counted_and_left_out(tmp_path):
    write_run(tmp_path, ro="npro")
    write_run(tmp_path)
    write_run(tmp_path, seed=1, status="failed", reached=2)
    with (write_run(tmp_path, seed=2, status=None, reached=1) / "metrics.jsonl").open("a") as file:
        file.write('{"iteration": 2, "pha')
    (tmp_path / "waiting_0123456789").mkdir()
    (tmp_path / "notes").mkdir()
    study = load_study(tmp_path)
    assert study.tally() == "5 runs: 2 finished, 1 unfinished, 1 failed, 1 not started"
    assert set(study.means["n"]) == set(study.mean_curves["n"]) == {1}
    assert len(study.curves.query("status == 'unfinished'")) == 2
    assert list(study.runs["error"].dropna()) == ["the solver gave up"]
    status = tables(tmp_path)["status"]
    assert status.headings == ["Method", "Budget", "Unfinished", "Failed", "Missing"]
    assert status.rows == [["Nash", 1, 1, 1, 0], ["Nash-NPRO", 1, 0, 0, 2]]


@pytest.mark.parametrize("name", ["run.json", "summary.json", "metrics.jsonl"])
@pytest.mark.parametrize("damage", [b"\xff\x00\n", b"[]\n", b'{"format_version": 1}\n'])
def test_a_damaged_job_does_not_stop_the_report(tmp_path, name, damage):
    write_run(tmp_path)
    folder = write_run(tmp_path, seed=1)
    (folder / name).write_bytes(damage)
    assert load_study(tmp_path).tally() == "2 runs: 1 finished, 1 unreadable"
    with pytest.raises(InputError, match="is damaged"):
        load_study(folder)


def test_a_copy_of_a_run_or_a_link_to_it_is_not_another_seed(tmp_path):
    shutil.copytree(write_run(tmp_path / "a"), tmp_path / "copy")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert load_study(tmp_path).tally() == "2 runs: 1 finished, 1 duplicate"


def test_a_newer_format_is_refused(tmp_path):
    write_run(tmp_path)
    (write_run(tmp_path, seed=1) / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match=r"run\.json: has format_version 99"):
        load_study(tmp_path)


def test_a_folder_with_no_runs_gets_a_clear_error(tmp_path):
    job = write_run(tmp_path / "sweep")
    (tmp_path / "empty").mkdir()
    for name, message in ("absent", "is not a folder"), ("empty", "holds no runs"):
        with pytest.raises(InputError, match=f"{name}: {message}"):
            load_study(tmp_path / "sweep", tmp_path / name)
    for path in job.iterdir():
        path.unlink()
    with pytest.raises(InputError, match="sweep: none of its jobs has started"):
        load_study(tmp_path / "sweep")


def test_players_with_one_name_or_none_keep_their_own_columns(tmp_path):
    write_run(tmp_path, players=["firm", "firm", ""])
    names = [
        heading.removeprefix("Payoff of ") for heading in tables(tmp_path)["solution"].headings
    ]
    assert names[3:6] == ["firm", "firm (2)", "player 2"]


def test_bero_is_one_method_whatever_its_alpha(tmp_path):
    bero = {"ro": "bero", "ro._target_": "psro_ro.objectives.others_total"}
    for seed, alpha in enumerate([0.2, 0.8]):
        write_run(tmp_path, bero, alpha=alpha, seed=seed)
        write_run(tmp_path, ro="swro", alpha=alpha)
    names = [method.name for method in load_study(tmp_path).sections[0].methods]
    assert names == ["Nash-SWRO, alpha=0.2", "Nash-SWRO, alpha=0.8", "Nash-BERO"]
