"""No figure of the report claims more than its runs showed."""

import csv
import io

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from psro_ro.report import load_study, write_report
from psro_ro.report.canvas import paper_style
from psro_ro.report.figures import section_figures
from psro_ro.report.tables import section_tables
from tests.report.examples import edit, write_run


def tables(folder):
    return {table.name: table for table in section_tables(load_study(folder).sections[0])}


def column(table, heading):
    return [row[table.headings.index(heading)] for row in table.cells()]


@pytest.fixture
def learned(tmp_path):
    """A learner finds 0.5 and 0.7 against the original objective, and nothing against NPRO."""
    for ro, regrets in ("original", (0.5, 0.7)), ("npro", (0, 0)):
        for seed, regret in enumerate(regrets):
            folder = write_run(tmp_path, ro=ro, seed=seed, regret_kind="estimate")
            edit(folder, regret=regret, regret_is_floor=True)
    write_run(tmp_path, seed=2, status=None)
    return tmp_path


def test_a_learners_regret_reads_at_least_in_every_table(learned):
    heading, found = "NashConv (estimate, at least)", tables(learned)
    table = found["solution"]
    assert column(table, heading) == ["at least 0.6 ± 1.3", "no gain found"]
    assert r"& at least $0.6 \pm 1.3$ \\" in table.latex().decode()
    assert r"& no gain found \\" in table.latex().decode()
    rows = list(csv.DictReader(io.StringIO(table.csv().decode())))
    assert [(row[heading], row[f"{heading} qualifier"]) for row in rows] == [
        ("0.6", "at least"),
        ("", "no gain found"),
    ]
    assert found["solution-difference"].headings[-1] == "NashConv (estimate, difference of floors)"


def test_the_tidy_tables_qualify_a_learners_regret(learned):
    study, query = load_study(learned), "metric == 'solution/regret'"
    assert list(study.means.query(query)["qualifier"]) == ["at least", "no gain found"]
    assert set(study.mean_curves.query(query)["qualifier"]) == {"at least"}
    assert list(study.differences.query(query)["qualifier"]) == ["difference of floors"]
    assert set(study.means.query(f"not {query}")["qualifier"]) == {""}
    words = study.runs["solution/regret_qualifier"].dropna()
    assert list(words) == ["at least"] * 2 + ["no gain found"] * 2


@paper_style()
def test_every_axis_and_caption_of_a_learners_regret_says_so(learned):
    axes_seen = 0
    for name, caption, figure in section_figures(load_study(learned).sections[0]):
        FigureCanvasAgg(figure).draw()
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if (label := axis.get_label_text()).startswith(("NashConv", "Regret")):
                assert "at least" in label and ("at least" in caption or name == "unfinished")
                assert axis.get_major_formatter()(0, 0) == "no gain\nfound"
                axes_seen += 1
    assert axes_seen == 3


def test_the_page_says_that_a_learner_found_the_regret(tmp_path):
    folder = write_run(tmp_path / "runs", regret_kind="lower_bound", iterations=0)
    page = write_report(load_study(folder), tmp_path / "report").read_text()
    assert "Regret: at least what was found." in page


@pytest.mark.parametrize(
    ("kind", "game_kind", "expected"),
    [
        ("lower_bound", "tree", True),
        ("estimate", "attack_graph", True),
        ("estimate", "table", False),
        ("exact", "bargaining", False),
    ],
)
def test_a_summary_that_does_not_say_is_a_floor_by_its_kinds(tmp_path, kind, game_kind, expected):
    edit(write_run(tmp_path, regret_kind=kind), game_kind=game_kind)
    assert list(load_study(tmp_path).runs["regret_is_floor"]) == [expected]


def test_the_upper_bound_stands_beside_a_sampled_regret(tmp_path):
    edit(write_run(tmp_path, regret_kind="estimate"), regret=0.25, regret_upper=0.75)
    table, study = tables(tmp_path)["solution"], load_study(tmp_path)
    assert column(table, "NashConv (estimate)") == ["0.25"]
    assert column(table, "NashConv (at most, with 95% confidence)") == ["0.75"]
    assert list(study.runs["solution/regret_upper"]) == [0.75]
    assert list(study.means.query("metric == 'solution/regret_upper'")["mean"]) == [0.75]


def test_small_figures_survive_beside_large_payoffs(tmp_path):
    edit(write_run(tmp_path), payoffs=[1e12 + 2, 0.625], welfare=1e12 + 2.625, regret=1.357)
    table = tables(tmp_path)["solution"]
    assert column(table, "NashConv") + column(table, "Payoff of player 1") == ["1.36", "0.62"]
    assert b",1000000000002.62" in table.csv()
    figures = {name: each for name, _, each in section_figures(load_study(tmp_path).sections[0])}
    assert 1.357 < figures["welfare-against-regret"].axes[0].get_xlim()[1] < 2


def test_a_trace_of_regret_is_zero_only_if_the_run_proved_it(tmp_path):
    edit(write_run(tmp_path), regret=3e-10, is_equilibrium=True)
    edit(write_run(tmp_path, ro="npro"), regret=3e-10, is_equilibrium=False)
    assert column(tables(tmp_path)["solution"], "NashConv") == ["0.00", "3e-10"]


@pytest.mark.parametrize(("regret", "proved"), [(1.357, 0), (1e-12, 1)])
def test_an_equilibrium_judged_by_the_tables_range_is_judged_again(tmp_path, regret, proved):
    folder = write_run(tmp_path, settle=5)
    edit(folder, "settled", regret=regret, is_equilibrium=True)
    payoffs = [[[6.0, -1e9]], [[6.0, -1e9]]]
    np.savez(folder / "settled_game.npz", payoffs=payoffs, solution=[[1.0, 0.0]])
    assert tables(tmp_path)["settled"].rows[0][-1] == proved
