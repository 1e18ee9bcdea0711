import tracemalloc

import cvxpy as cp
import numpy as np
import pytest

from psro_ro import solvers
from psro_ro.games import travelers_dilemma
from psro_ro.solvers import MGCCE, MGCE, MWCCE, MWCE, Context, decimals
from psro_ro.solvers.correlated import (
    column_generation,
    deviations,
    dual_newton,
    interior_point,
    methods,
)
from psro_ro.support.arrays import product
from psro_ro.support.errors import LimitError
from tests.solvers import families
from tests.solvers.examples import CHICKEN, SHAPLEY
from tests.solvers.families import FAMILIES, games
from tests.solvers.reference import gains, least_epsilon, optimum, welfare, worst_gain

pytestmark = pytest.mark.filterwarnings(
    "ignore:::cvxpy.utilities.bounds", "ignore:Solution may be inaccurate"
)

NEARLY = [families.nearly_repeated, families.nearly_tied]
"""Their optimum moves far with the tolerance on gains, so no two methods need agree on it."""
CLEAR = [family for family in FAMILIES if family not in NEARLY]
SHAPES = [(4, 6), (10, 9), (4, 3, 4)]


def solver(kind, concept, **settings):
    return getattr(solvers, kind + concept.upper())(**settings)


@pytest.fixture(params=["cce", "ce"])
def concept(request):
    return request.param


@pytest.fixture(params=["default", "interior point"])
def method(request, monkeypatch):
    if request.param == "interior point":
        monkeypatch.setattr(dual_newton, "MAX_STEPS", 0)
        monkeypatch.setattr(column_generation, "vertex", lambda *_, **__: None)
    else:
        monkeypatch.setattr(column_generation, "MAX_WHOLE_ENTRIES", 500)


def test_chicken_has_its_textbook_traffic_light():
    assert MWCE()(CHICKEN) == pytest.approx(np.array([[0.5, 0.25], [0.25, 0]]))


def test_shapleys_game_avoids_its_diagonal():
    assert welfare(SHAPLEY, MWCE()(SHAPLEY)) == pytest.approx(1)


@pytest.mark.parametrize("family", CLEAR)
def test_welfare_equals_cvxpy(family, concept, method):
    for game in games(family, SHAPES):
        best, _ = optimum(game, concept, lambda x, game=game: game.sum(axis=0).ravel() @ x)
        for kind in ("MW", "RMW"):
            joint = solver(kind, concept)(game)
            assert worst_gain(game, joint, concept) <= 1e-9
            assert welfare(game, joint) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("family", CLEAR)
def test_gini_with_repeats_equals_cvxpy(family, concept, method):
    rng = np.random.default_rng(0)
    for game in games(family, SHAPES):
        repeats = [rng.integers(1, 4, size) for size in game.shape[1:]]
        scales = product(repeats).ravel() ** -0.5
        _, expected = optimum(game, concept, lambda x, s=scales: -cp.sum_squares(cp.multiply(s, x)))
        joint = solver("MG", concept)(game, repeats)
        assert worst_gain(game, joint, concept) <= 1e-9
        assert joint.ravel() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("family", CLEAR)
def test_entropy_equals_cvxpy(family, concept, method):
    for game in games(family, [(4, 5), (3, 2, 3)]):
        _, expected = optimum(game, concept, lambda x: cp.sum(cp.entr(x)))
        assert solver("ME", concept)(game).ravel() == pytest.approx(expected, abs=1e-4)


def test_a_random_vertex_lies_furthest_in_the_direction_drawn(concept, method):
    for seed, game in enumerate(games(families.few_values, SHAPES)):
        direction = np.random.default_rng(seed).standard_normal(game[0].size)
        _, expected = optimum(game, concept, lambda x, d=direction: d @ x)
        joint = solver("RV", concept)(game, context=Context(np.random.default_rng(seed)))
        assert joint.ravel() == pytest.approx(expected, abs=1e-6)


def test_random_tie_breaking_reaches_every_best_equilibrium_and_no_other(concept):
    game = np.stack([np.diag([2.0, 2.0, 2.0, 1.999999])] * 2)
    contexts = (Context(np.random.default_rng(seed)) for seed in range(30))
    chosen = {int(solver("RMW", concept)(game, context=each).argmax()) for each in contexts}
    assert chosen == {0, 5, 10}


def test_repeats_count_as_copies_of_a_strategy():
    game = next(games(families.generic, [(4, 3)]))
    copied = MGCCE()(game[:, [0, 0, 0, 1, 2, 3]])
    expected = np.vstack([copied[:3].sum(axis=0), copied[3:]])
    assert MGCCE()(game, [[3, 1, 1, 1], [1, 1, 1]]) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("share", [-0.5, 0.5, "least"])
def test_the_epsilon_family_equals_cvxpy(share, concept, method):
    game = np.array([CHICKEN[0], 3 * CHICKEN[1]])
    least = least_epsilon(game, concept)
    assert least < -0.01
    epsilon = least if share == "least" else share * least
    _, expected = optimum(game, concept, lambda x: -cp.sum_squares(x), epsilon + 1e-10)
    joint = solver("MG", concept, epsilon="least" if share == "least" else epsilon)(game)
    assert joint.ravel() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("family", CLEAR)
def test_the_least_epsilon_is_met_on_degenerate_games(family, concept):
    for game in games(family, SHAPES):
        joint = solver("MG", concept, epsilon="least")(game)
        worst = (gains(game, concept) @ joint.ravel()).max()
        assert worst == pytest.approx(least_epsilon(game, concept), abs=1e-7)


def test_an_infeasible_epsilon_is_raised_to_the_least_with_a_flag():
    context = Context()
    joint = MGCCE(epsilon=-50.0)(CHICKEN, context=context)
    assert joint == pytest.approx(MGCCE(epsilon="least")(CHICKEN))
    assert "infeasible" in context.flags[0]


@pytest.mark.parametrize("kind", ["MW", "RV", "MG", "ME"])
def test_nearly_degenerate_games_are_solved(kind, concept):
    for family in NEARLY:
        for game in games(family, [(6, 5), (12, 12), (4, 5, 4)], each=4):
            assert worst_gain(game, solver(kind, concept)(game), concept) <= 1e-8


def test_nearly_repeated_strategies_lose_no_welfare_against_a_nash_equilibrium(concept):
    for game in games(families.nearly_repeated, [(6, 5), (12, 12)], each=6):
        nash = welfare(game, solvers.Nash()(game))
        assert welfare(game, solver("MW", concept)(game)) >= nash - 1e-7


@pytest.mark.parametrize("kind", ["MW", "MG", "ME"])
def test_the_travelers_dilemma_unravels_to_its_one_correlated_equilibrium(kind):
    assert solver(kind, "ce")(travelers_dilemma(1, 80).table)[-1, -1] == 1


@pytest.mark.parametrize("family", [families.generic, families.low_rank, families.zero_sum])
def test_warm_starts_on_a_growing_game_reach_the_same_optimum(family, concept):
    full = next(games(family, [(18, 18)]))
    gini, best = solver("MG", concept), solver("MW", concept)
    even, vertex = Context(), Context()
    for size in range(2, 19, 2):
        game = full[:, :size, : size - 1]
        assert gini(game, context=even) == pytest.approx(gini(game), abs=1e-6)
        warm = welfare(game, best(game, context=vertex))
        assert warm == pytest.approx(welfare(game, best(game)), abs=1e-8)


def test_gini_gives_exact_zeros_where_cvxpy_gives_dust(concept, method):
    game = next(games(families.generic, [(8, 8)]))
    game[1] -= 4 * game[0]
    _, expected = optimum(game, concept, lambda x: -cp.sum_squares(x))
    assert (expected < 1e-7).sum() > 5
    assert np.array_equal(solver("MG", concept)(game).ravel() == 0, expected < 1e-7)


@pytest.mark.parametrize("kind", ["MW", "RMW", "RV", "MG", "ME"])
def test_decimals_take_over_when_every_method_in_floats_fails(kind, concept, monkeypatch):
    cases = [game for family in CLEAR for game in games(family, [(3, 4), (2, 2, 2)])]
    expected = [solver(kind, concept)(game) for game in cases]
    monkeypatch.setattr(column_generation, "solved", lambda program: "kUnknown")
    monkeypatch.setattr(interior_point, "MAX_STEPS", 0)
    monkeypatch.setattr(dual_newton, "MAX_STEPS", 0)
    for game, wanted in zip(cases, expected, strict=True):
        joint = solver(kind, concept)(game)
        assert welfare(game, joint) == pytest.approx(welfare(game, wanted), abs=1e-7)
        assert kind == "MW" or joint == pytest.approx(wanted, abs=1e-6)
    monkeypatch.setattr(decimals, "MAX_OPERATIONS", 0)
    with pytest.raises(LimitError, match="float64"):
        solver(kind, concept)(SHAPLEY)


def test_a_ce_with_too_many_constraints_is_refused(monkeypatch):
    monkeypatch.setattr(deviations, "MAX_ROWS", 7)
    with pytest.raises(LimitError, match="use a CCE solver"):
        MGCE()(CHICKEN)


def test_too_many_binding_constraints_hand_over_or_are_refused(monkeypatch):
    game = next(games(families.zero_sum, [(9, 9)]))
    expected = MGCE()(game)
    monkeypatch.setattr(methods, "MAX_NEWTON_ROWS", 5)
    assert MGCE()(game) == pytest.approx(expected, abs=1e-6)
    monkeypatch.setattr(methods, "MAX_INTERIOR_ENTRIES", 0)
    monkeypatch.setattr(methods, "LONG_SECONDS", 0.01)
    with pytest.raises(LimitError, match="use mgcce"):
        MGCE()(game)


@pytest.fixture
def gradient_only(monkeypatch):
    monkeypatch.setattr(dual_newton, "MAX_STEPS", 0)
    monkeypatch.setattr(methods, "MAX_INTERIOR_ENTRIES", 0)


@pytest.mark.parametrize("family", [families.generic, families.few_values, families.repeated])
def test_gradient_steps_equal_cvxpy(family, gradient_only):
    for game in games(family, [(4, 5), (3, 2, 3)]):
        for method, epsilon, objective in (
            (MGCE(), 0.0, lambda x: -cp.sum_squares(x)),
            (MGCE(epsilon=0.01), 0.01, lambda x: -cp.sum_squares(x)),
            (solvers.MECE(), 0.0, lambda x: cp.sum(cp.entr(x))),
        ):
            _, expected = optimum(game, "ce", objective, epsilon)
            assert method(game).ravel() == pytest.approx(expected, abs=1e-4)


def test_the_attack_graph_table_has_a_ce_more_even_than_others_and_less_than_its_cce(corpus):
    game = np.load(corpus / "tables/attack_graph_125.npy")
    coarse, gini, entropy = (np.sum(each(game) ** 2) for each in (MGCCE(), MGCE(), solvers.MECE()))
    assert coarse < gini < entropy


def test_a_long_ce_solve_is_announced_once(monkeypatch, caplog):
    monkeypatch.setattr(methods, "LONG_SECONDS", 0.0)
    with caplog.at_level("INFO"):
        MWCCE()(CHICKEN)
        assert "minutes" not in caplog.text
        MGCE()(CHICKEN)
    assert caplog.text.count("may take minutes") == 1


@pytest.mark.parametrize("large", [MGCCE(), MWCCE()])
def test_a_large_game_needs_far_less_memory_than_its_constraint_matrix(large):
    game = next(games(families.generic, [(50, 50, 50)]))
    game -= 0.9 * game.mean(axis=0)
    large(game[:, :9, :9, :9])
    tracemalloc.start()
    large(game)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150 * game[0].nbytes / 4


@pytest.mark.parametrize("sizes", [(4, 5), (30, 35), (12, 10, 11)])
def test_the_gram_matrix_equals_that_of_the_dense_constraints(sizes, concept):
    rng = np.random.default_rng(0)
    game = families.generic(rng, sizes)
    operator = deviations.Deviations(game, coarse=concept == "cce", epsilon=0.1)
    matrix, weights = gains(game, concept)[1:] - 0.1, rng.random(game[0].size)
    gram = operator.gram(operator.every_row()[1:], weights)
    np.testing.assert_allclose(gram, matrix * weights @ matrix.T, atol=1e-9)
