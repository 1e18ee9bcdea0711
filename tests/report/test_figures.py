"""What the figures show, and that it can be read."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.text import Text

from psro_ro import load_run
from psro_ro.report import load_study
from psro_ro.report.canvas import grid, paper_style, regret_axis
from psro_ro.report.counts import count_coinciding
from psro_ro.report.figures import section_figures
from psro_ro.report.styles import PALETTE, Styles
from psro_ro.report.tables import section_tables
from tests.report.examples import edit, write_fifteen, write_run
from tests.runs import jobs

# Machado, Oliveira and Fernandes 2009, at full severity, on linear RGB.
VISION = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def seen_as(colour, vision):
    """In CIELAB, where a distance of about 2 can just be noticed."""
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    relative = TO_XYZ @ np.clip(VISION[vision] @ linear, 0, 1) / TO_XYZ.sum(axis=1)
    x, y, z = np.where(relative > 0.008856, np.cbrt(relative), 7.787 * relative + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def closest(colours, vision):
    seen = [seen_as(colour, vision) for colour in colours]
    return min(np.linalg.norm(one - other) for one, other in combinations(seen, 2))


@pytest.fixture(autouse=True)
def style():
    with paper_style():
        yield


@pytest.fixture(scope="module")
def fifteen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fifteen")
    write_fifteen(folder, seeds=3, iterations=20)
    return load_study(folder)


def figures(study):
    return {name: figure for name, _, figure in section_figures(study.sections[0])}


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def drawn_texts(figure):
    """The words of a figure as it is drawn, and where they are."""
    drawn, draw = {}, Text.draw
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, on: drawn.update({text: draw(text, on)}))
        FigureCanvasAgg(figure).draw()
    return [
        (text, text.get_window_extent()) for text in drawn if text.get_visible() and text.get_text()
    ]


def assert_readable(figure):
    texts = drawn_texts(figure)
    assert len(texts) > 8 and figure.get_figwidth() <= 7.01
    for text, box in texts:
        inside = all(figure.bbox.padded(1).contains(*corner) for corner in box.get_points())
        assert inside and text.get_fontsize() >= 7, text
    assert [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)] == []


@pytest.mark.parametrize("vision", VISION)
def test_the_palette_is_told_apart_with_each_kind_of_colour_blindness(vision):
    assert closest([*PALETTE, "white"], vision) > 15
    assert closest(PALETTE[:3], vision) > 30


def test_the_colour_check_notices_red_and_green():
    assert closest(["tab:red", "tab:green"], "deutan") < 15


def test_fifteen_combinations_each_have_a_look_and_no_words_collide(fifteen):
    methods = fifteen.sections[0].methods
    styles = Styles(methods)
    assert len({(styles.colour(method), styles.marker(method)) for method in methods}) == 15
    for members in styles.panels(methods).values():
        assert len({styles.dashes(method) for method in members}) == len(members) == 3
    drawn = figures(fifteen)
    assert list(drawn) == [
        *("welfare", "welfare-difference", "payoffs", "welfare-against-regret"),
        *("regret-curves", "welfare-curves"),
    ]
    for figure in drawn.values():
        assert_readable(figure)


def test_the_figures_plot_the_tables_numbers(fifteen):
    drawn, means = figures(fifteen), fifteen.means.set_index(["metric", "method"]).sort_index()
    axes = drawn["welfare"].axes[1]
    names = [label.get_text() for label in drawn["welfare"].axes[0].get_yticklabels()]
    rows = means.loc["welfare/nash"].loc[names]
    ends = np.array([line.get_xdata() for line in axes.lines[:30:2]])
    assert axes.get_title() == "NE SW" and len(names) == 15
    np.testing.assert_allclose(ends.T, [rows["mean"] + k * rows["ci95"] for k in (-1, 1)])

    axes = drawn["regret-curves"].axes[1]
    curve = fifteen.mean_curves.query("method == 'RRD-SWRO' and metric == 'solution/regret'")
    assert axes.get_title() == "Meta-solver: RRD" and legend(drawn["regret-curves"])[2] == "SWRO"
    assert axes.lines[2].get_xydata() == pytest.approx(curve[["iteration", "mean"]].to_numpy())

    points = np.concatenate([line.get_xydata() for line in drawn["payoffs"].axes[0].lines[:-1]])
    assert points == pytest.approx(fifteen.runs.filter(regex=r"solution/payoff_\d").to_numpy())


def test_alpha_curves_have_a_line_for_each_schedule_and_a_level_for_the_original(tmp_path):
    write_run(tmp_path, settle=5)
    for anneal in "none", "linear":
        for alpha in 0.9, 0.1, 0.5:
            write_run(tmp_path, ro="npro", alpha=alpha, anneal=anneal, settle=5, learned=True)
    study = load_study(tmp_path)
    drawn = figures(study)
    panels = {axes.get_ylabel(): axes for axes in drawn["alpha"].axes}
    assert {"Settled welfare", "Learned regret of the Nash\nsolution (at least)"} < set(panels)
    level, _, annealed, _ = panels["Settled welfare"].lines
    means = study.means.query("metric == 'settled/welfare'")
    expected = means.query("anneal == 'linear'")[["alpha", "mean"]].to_numpy()
    assert annealed.get_xydata() == pytest.approx(expected) and list(expected[:, 0]) == [
        0.1,
        0.5,
        0.9,
    ]
    assert level.get_ydata()[0] == means.query("method == 'Nash'")["mean"].item()
    assert [len(axes.lines) for axes in drawn["regret-curves"].axes] == [4, 4]
    for name in "alpha", "solution", "regret-curves", "payoffs":
        assert_readable(drawn[name])


def test_the_alpha_figure_shows_the_interval_of_the_original_objective(tmp_path):
    for seed in range(3):
        for ro, alpha in ("original", 0.8), ("npro", 0.2), ("npro", 0.8):
            write_run(tmp_path, ro=ro, alpha=alpha, seed=seed, iterations=0)
    study = load_study(tmp_path)
    means = study.means.query("method == 'Nash'").set_index("metric")
    for axes, name in zip(figures(study)["alpha"].axes, ("welfare", "regret"), strict=True):
        (band,), row = axes.patches, means.loc[f"solution/{name}"]
        ends = row["low"], row["mean"] + row["ci95"]
        assert band.get_bbox().intervaly == pytest.approx(ends)
        assert axes.get_ylim()[0] < ends[0] < ends[1] < axes.get_ylim()[1]


def test_a_regret_curve_says_whose_regret_it_is_and_its_band_stays_above_zero(fifteen):
    drawn = {name: rest for name, *rest in section_figures(fifteen.sections[0])}
    caption, figure = drawn["regret-curves"]
    assert figure.get_supylabel() == "NashConv of the Nash solution" and "(Nash)" in caption
    assert "Meta-solver: Uniform" in [axes.get_title() for axes in figure.axes]
    bands = [band.get_paths()[0].vertices for axes in figure.axes for band in axes.collections]
    curves = fifteen.mean_curves.query("metric == 'solution/regret'")
    assert np.concatenate(bands)[:, 1].min() > 0 > (curves["mean"] - curves["ci95"]).min()
    (table,) = (each for each in section_tables(fifteen.sections[0]) if each.name == "solution")
    assert {row[table.headings.index("Solution")] for row in table.rows} == {"Nash"}


def test_panels_name_their_solution_where_it_differs(tmp_path):
    for mss in "uniform", "mgcce":
        for ro in "original", "npro":
            solver = mss.replace("uniform", "mwcce")
            write_run(tmp_path, mss=mss, ro=ro, concept="cce", solver=solver)
    figure = figures(load_study(tmp_path))["regret-curves"]
    assert figure.get_supylabel() == "CCE gap of the solution"
    assert figure.axes[0].get_title() == "Meta-solver: Uniform\nSolution: MWCCE"


def test_points_that_coincide_show_their_count():
    figure, (axes,) = grid(1, 1, 2, 3)
    points = [[0, 0]] * 12 + [[5, 5], [5, 5 + 1e-12], [5.1, 5.1], [5.1, 5.1], [9, 9], [9.2, 9]]
    axes.plot(*np.transpose(points), "o")
    axes.set(xlim=(-1, 10), ylim=(-1, 10))
    count_coinciding(axes, points)
    counts = {text.xy: int(text.get_text()[1:]) for text in axes.texts}
    assert counts == {(0, 0): 12, (5, 5): 2, (5.1, 5.1): 2}
    assert_readable(figure)


def test_the_payoffs_figure_counts_runs_that_end_alike(tmp_path):
    for seed in range(3):
        edit(write_run(tmp_path, seed=seed, iterations=0), payoffs=[2, 2 + (seed == 0)])
    drawn = {name: rest for name, *rest in section_figures(load_study(tmp_path).sections[0])}
    caption, figure = drawn["payoffs"]
    assert [(text.xy, text.get_text()[1:]) for text in figure.axes[0].texts] == [((2, 2), "2")]
    assert "coincide" in caption and "coincide" not in drawn["welfare-against-regret"][0]


def test_each_solution_concept_has_figures_of_its_own(tmp_path):
    write_run(tmp_path, players="abc")
    write_run(tmp_path, players="abc", mss="mgcce", concept="cce")
    drawn = figures(load_study(tmp_path))
    for concept, label, solver in ("nash", "NashConv", "Nash"), ("cce", "CCE gap", "MGCCE"):
        assert drawn[f"regret-curves-{concept}"].axes[0].get_ylabel().startswith(f"{label} of")
        assert legend(drawn[f"payoffs-{concept}"]) == [solver, "Undominated"]
        assert len(drawn[f"payoffs-{concept}"].axes) == 2


def test_an_unfinished_run_shows_its_curves_so_far(tmp_path):
    write_run(tmp_path, status=None, reached=2)
    drawn = figures(load_study(tmp_path))
    assert list(drawn) == ["unfinished"]
    assert list(drawn["unfinished"].axes[1].lines[0].get_xdata()) == [0, 1, 2]


def test_an_objective_keeps_its_colour_whatever_else_a_study_has(tmp_path):
    for ro in "swro", "sero", "mine", "yours":
        write_run(tmp_path, ro=ro)
    methods = load_study(tmp_path).sections[0].methods
    assert list(map(Styles(methods).colour, methods)) == [PALETTE[k] for k in (2, 3, 1, 4)]


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([0, 0], "linear"),
        ([-0.3, 0.01, 2], "linear"),
        ([-2, -1], "linear"),
        ([0, 1e-5, 2], "symlog"),
    ],
)
def test_a_regret_axis_hides_no_value(values, scale):
    _, (axes,) = grid(1, 1, 2)
    axes.plot(values)
    regret_axis([axes], "y", values, scale=10)
    low, high = axes.get_ylim()
    assert low < min(0, *values) and max(values) < high and axes.get_yscale() == scale


def test_a_run_that_computed_the_least_has_only_its_payoffs(tmp_path):
    least = "iterations=0", "evaluate.regret=false", "evaluate.concepts=[]", "wandb.mode=disabled"
    jobs.run(jobs.config("game=travelers_dilemma", *least), tmp_path)
    assert list(figures(load_study(tmp_path))) == ["payoffs"]


def test_the_frontier_is_joined_only_where_equilibria_mix_and_runs_lie_on_top(tmp_path):
    table = "game=random_table", "game.strategies=12", "game.seed=3", "iterations=1", "settle=9"
    for mss in "nash", "mwcce":
        jobs.run(jobs.config(*table, f"mss={mss}", "best=frontier", *jobs.QUICK), tmp_path / mss)
    study = load_study(tmp_path)
    drawn = figures(study)
    for mss, concept, line in ("nash", "nash", "None"), ("mwcce", "cce", "-"):
        run, figure = load_run(tmp_path / mss), drawn[f"frontier-{concept}"]
        *points, frontier = figure.axes[0].get_lines()
        assert frontier.get_linestyle() == line
        assert frontier.get_xydata().tolist() == run.best.frontier.tolist()
        paid = [[run.summary[part]["payoffs"]] for part in ("solution", "settled", "best")]
        assert [each.get_xydata().tolist() for each in points] == paid
        assert_readable(figure)
    (best,) = (table for table in section_tables(study.sections[0]) if table.name == "best")
    shown = dict(zip(best.headings, best.cells()[1], strict=True))
    assert shown["Best: welfare"] == shown["Best: bound"] == f"{run.summary['best']['value']:.3f}"
    assert (shown["Best: regret"], shown["Proved optimal"]) == ("0.000", "1")
