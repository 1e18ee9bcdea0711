"""The report's numbers, against the standard library and SciPy's t-tests on the folders' files."""

import csv
import json
import statistics
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import linprog

from psro_ro.evaluation.criteria import undominated
from psro_ro.report import load_study, write_report
from psro_ro.report.frontier import pareto_frontier
from psro_ro.report.tables import section_tables
from psro_ro.support.digits import to_interval
from tests.report.examples import write_run
from tests.runs import jobs

NAMES = {"original": "Nash", "swro": "Nash-SWRO", "npro_literal": "Nash-NPRO (literal)"}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """True runs on a random table, which end early at different iterations, and their report."""
    home = tmp_path_factory.mktemp("real")
    np.save(home / "game.npy", np.random.default_rng(0).uniform(0, 10, (2, 12, 12)))
    common = "game=file", f"game.path={home / 'game.npy'}", "init=random", "settle=12", *jobs.QUICK
    for ro in NAMES:
        tree, *rest = jobs.config(*common, f"ro={ro}", "iterations=12")
        for seed in range(ro == "swro", 4):
            jobs.run((tree | {"seed": seed}, *rest), home / "runs" / f"{ro}-{seed}")
    write_report(load_study(home / "runs"), home / "report")
    return home


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def final_figures(real):
    """`[method, metric][seed]`, from the summaries alone."""
    found = defaultdict(dict)
    for folder in (real / "runs").iterdir():
        ro, seed = folder.name.split("-")
        summary = json.loads((folder / "summary.json").read_text())
        figures = {f"welfare/{name}": summary["welfare"][name] for name in ("max", "nash")}
        figures["settled/iterations"] = summary["settled"]["iterations"]
        for part in "solution", "settled":
            first, second = summary[part]["payoffs"]
            figures[f"{part}/payoff_0"], figures[f"{part}/payoff_1"] = first, second
            figures[f"{part}/payoff_gap"] = abs(first - second)
            figures[f"{part}/welfare"] = first + second
            figures[f"{part}/regret"] = summary[part]["regret"]
        for metric, value in figures.items():
            found[NAMES[ro], metric][seed] = value
    return found


def assert_is_mean(row, values, mean="mean", half="ci95", digits=1e-9):
    expected = stats.t.ppf(0.975, len(values) - 1) * statistics.stdev(values) / len(values) ** 0.5
    found = float(row[mean]), float(row[half])
    assert found == pytest.approx((statistics.fmean(values), expected), rel=digits, abs=1e-12)


def test_means_equal_an_independent_computation(real):
    expected, rows = final_figures(real), read_csv(real / "report/means.csv")
    assert {(row["method"], row["metric"]) for row in rows} == set(expected)
    for row in rows:
        values = list(expected[row["method"], row["metric"]].values())
        assert (int(row["n"]), row["kind"]) == (len(values), "exact")
        assert_is_mean(row, values)
    assert max(float(row["ci95"]) for row in rows) > 0.1


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # SciPy's, on differences that are all equal
def test_differences_equal_a_paired_t_test_on_the_shared_seeds(real):
    expected, rows = final_figures(real), read_csv(real / "report/differences.csv")
    assert len(rows) == len(expected) * 2 // 3
    for row in rows:
        own, original = (expected[name, row["metric"]] for name in (row["method"], "Nash"))
        test = stats.ttest_rel(list(own.values()), [original[seed] for seed in own])
        mean, half = float(row["mean"]), float(row["ci95"])
        assert (int(row["n"]), row["baseline"]) == (3 if "SWRO" in row["method"] else 4, "Nash")
        interval = np.nan_to_num(test.confidence_interval(), nan=mean)
        assert (mean - half, mean + half) == pytest.approx(interval, abs=1e-9)


def test_mean_curves_carry_each_run_s_last_value_forward(real):
    curves = defaultdict(list)
    for folder in (real / "runs").iterdir():
        records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
        welfare = [record["solution/welfare"] for record in records if record["phase"] == "steer"]
        curves[NAMES[folder.name.split("-")[0]]].append(welfare)
    lengths = {len(curve) for runs in curves.values() for curve in runs}
    rows = read_csv(real / "report/mean_curves.csv")
    rows = [row for row in rows if row["metric"] == "solution/welfare"]
    assert len(lengths) > 1 and len(rows) == 3 * max(lengths)
    for row in rows:
        assert_is_mean(row, [run[: int(row["iteration"]) + 1][-1] for run in curves[row["method"]]])


def test_the_paper_s_table_has_payoffs_gap_and_welfare(real):
    expected, rows = final_figures(real), read_csv(real / "report/tables/solution.csv")
    assert [row["Method"] for row in rows] == list(NAMES.values())
    headings = {"Payoff of Player 2": "payoff_1", "Payoff gap": "payoff_gap", "NashConv": "regret"}
    for row in rows:
        for heading, metric in (headings | {"Welfare": "welfare"}).items():
            values = list(expected[row["Method"], f"solution/{metric}"].values())
            assert_is_mean(row, values, heading, f"{heading} ci95", digits=1e-5)
        mean, half = to_interval(float(row["Welfare"]), float(row["Welfare ci95"]))
        welfare = f"${mean} \\pm {half}$"
        assert welfare in (real / "report/tables/solution.tex").read_text()


def test_the_tidy_tables_hold_each_run_and_iteration_once(real):
    study = load_study(real / "runs")
    assert len(study.runs) == 11 and study.runs["settled_is_equilibrium"].all()
    assert {"ro.baseline", "ro._target_", "alpha"}.isdisjoint(study.runs.columns)
    assert not study.curves.duplicated(["run", "phase", "iteration"]).any()
    lines = sum(len(path.read_text().splitlines()) for path in real.glob("runs/*/metrics.jsonl"))
    carried = study.curves[study.curves["carried"]]
    assert len(study.curves) - len(carried) == lines
    assert len(carried) and carried["seconds/solve"].isna().all()


def test_a_mean_curve_never_changes_its_runs(tmp_path):
    write_run(tmp_path, iterations=6, every=2, seed=0)
    write_run(tmp_path, iterations=6, every=2, seed=1, reached=3, status="stalled")
    write_run(tmp_path, iterations=6, seed=2, reached=1, status=None)
    curve = load_study(tmp_path).mean_curves.query("metric == 'solution/regret'")
    assert (list(curve["iteration"]), set(curve["n"])) == ([0, 2, 4, 6], {2})


def test_a_curve_is_not_carried_past_its_own_budget(tmp_path):
    write_run(tmp_path, iterations=2, reached=1, status="stalled")
    write_run(tmp_path, iterations=5)
    ends = load_study(tmp_path).curves.groupby("method")["iteration"].max()
    assert ends.to_dict() == {"Nash, iterations=2": 2, "Nash, iterations=5": 5}


def test_one_seed_has_no_interval(tmp_path):
    study = load_study(write_run(tmp_path))
    assert study.means["ci95"].isna().all() and study.differences.empty
    assert all("±" not in cell for cell in next(section_tables(study.sections[0])).cells()[0])


def points(players):
    vectors = st.lists(st.integers(0, 6), min_size=players, max_size=players)
    return st.lists(vectors, min_size=1, max_size=12).map(lambda rows: np.array(rows, dtype=float))


@given(points(3))
def test_undominated_points_equal_brute_force(cloud):
    beaten = [any((other >= one).all() and (other > one).any() for other in cloud) for one in cloud]
    kept = cloud[undominated(cloud, convex=False)]
    assert sorted(kept.tolist()) == np.unique(cloud[~np.array(beaten)], axis=0).tolist()


@given(points(2))
def test_the_frontier_is_what_no_mixture_of_other_points_reaches(cloud):
    cloud = np.unique(cloud, axis=0)

    def is_reached(point):
        others = cloud[(cloud != point).any(axis=1)]
        ones = np.ones((1, len(others)))
        return len(others) and linprog(ones[0], -others.T, -point, ones, [1]).success

    assert pareto_frontier(cloud).tolist() == [p.tolist() for p in cloud if not is_reached(p)]
