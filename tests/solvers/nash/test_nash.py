import json

import numpy as np
import pytest
from scipy.optimize import linprog

from psro_ro.games import travelers_dilemma
from psro_ro.solvers import Berge, Context, Nash, bimatrix, multilinear
from psro_ro.solvers.decimals import in_decimals
from psro_ro.solvers.nash import homotopy, max_welfare
from psro_ro.solvers.nash.decimal_pivoting import _lemke_howson
from psro_ro.solvers.pivoting import lemke_howson
from psro_ro.support.errors import InputError, SolverError
from tests.solvers import families
from tests.solvers.examples import CHICKEN, PRISONERS_DILEMMA, ROCK_PAPER_SCISSORS, STAG_HUNT
from tests.solvers.families import FAMILIES, games
from tests.solvers.reference import all_equilibria, marginals, regret, welfare


def zero_sum_value(payoffs):
    shift = 1 - payoffs.min()
    rows, columns = payoffs.shape
    return 1 / linprog(np.ones(rows), -(payoffs + shift).T, -np.ones(columns)).fun - shift


def test_textbook_games_have_their_equilibria():
    assert Nash()(PRISONERS_DILEMMA).tolist() == [[0, 0], [0, 1]]
    assert Nash()(ROCK_PAPER_SCISSORS) == pytest.approx(np.full((3, 3), 1 / 9))
    assert Nash()([[1.0, 3.0, 2.0]]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("family", FAMILIES)
def test_two_player_answers_have_no_regret_and_no_dust(family):
    small = games(family, [(1, 1), (1, 4), (5, 1), (3, 3), (8, 5), (12, 20)], each=15)
    for game in (*small, *games(family, [(100, 100), (200, 150)])):
        joint = Nash()(game)
        assert regret(game, joint) <= 2e-9 * np.ptp(game) + 1e-13
        assert all(own[own > 0].min() > 1e-13 for own in marginals(joint))


@pytest.mark.parametrize("family", FAMILIES)
def test_answers_for_more_players_have_no_regret(family):
    for game in games(family, [(2, 2, 2), (1, 3, 2), (7, 6, 5), (3, 3, 3, 3)], each=2):
        assert regret(game, Nash()(game)) <= 1e-8 * np.ptp(game)


def test_games_from_bug_reports_are_solved_and_their_best_equilibria_found(corpus):
    for case in json.loads((corpus / "tables/hard_bimatrix.json").read_text()):
        game = np.array(case["payoffs"], dtype=float)
        assert regret(game, Nash()(game)) <= 1e-10 * np.ptp(game)
        best = max(welfare(game, np.outer(*pair)) for pair in case["extreme_equilibria"])
        found = welfare(game, Nash(select="max_welfare")(game))
        assert found == pytest.approx(best, abs=1e-7 * np.ptp(game))


def test_the_soccer_table_has_the_value_of_its_linear_program(corpus):
    rates = np.loadtxt(corpus / "tables/soccer_win_rates.txt")
    assert (Nash()([rates, 1 - rates]) * rates).sum() == pytest.approx(zero_sum_value(rates))


def test_zero_sum_games_have_the_value_of_their_linear_program():
    for game in games(families.zero_sum, [(6, 9), (40, 30)], each=3):
        assert (Nash()(game) * game[0]).sum() == pytest.approx(zero_sum_value(game[0]), abs=1e-9)


def test_the_travelers_dilemma_is_solved_although_most_paths_are_exponential():
    assert Nash()(travelers_dilemma(1, 150).table)[-1, -1] == 1


def test_floating_point_and_decimal_pivots_follow_the_same_path():
    for game in games(families.generic, [(5, 7)], each=3):
        for label in range(12):
            weights = lemke_howson(game, label, 1000)
            weights /= np.repeat([weights[:5].sum(), weights[5:].sum()], [5, 7])
            with in_decimals(game) as precise:
                ends = _lemke_howson(precise, precise.payoffs, label, 1000)
            assert weights == pytest.approx([float(w / own.sum()) for own in ends for w in own])


@pytest.mark.parametrize("family", FAMILIES)
def test_decimals_take_over_when_floating_point_gives_wrong_answers(family, monkeypatch):
    monkeypatch.setattr(bimatrix, "minimax", lambda game: None)
    monkeypatch.setattr(bimatrix, "lemke_howson", lambda game, *_: np.zeros(sum(game.shape[1:])))
    for game in games(family, [(4, 4), (9, 8)], each=2):
        assert regret(game, Nash()(game)) <= 2e-9 * np.ptp(game)


def test_lost_paths_hand_over_to_a_pure_equilibrium_or_stop_with_an_error(monkeypatch):
    monkeypatch.setattr(homotopy, "FIRST_PATH_STEPS", 0)
    profile = np.indices((2, 2, 2))
    assert Nash()(profile)[1, 1, 1] == 1
    pennies = [profile[0] == profile[1], profile[1] == profile[2], profile[2] != profile[0]]
    with pytest.raises(SolverError, match="every path"):
        Nash()(pennies)


def test_max_welfare_is_the_best_of_all_equilibria():
    rng = np.random.default_rng(0)
    for _ in range(25):
        game = 1 + rng.random((2, 5, 5))
        game[1] = (3 - game[0] + game[1]) * rng.uniform(0.2, 5)
        context = Context()
        joint = Nash(select="max_welfare")(game, context=context)
        best = max(welfare(game, each) for each in all_equilibria(game))
        assert welfare(game, joint) == pytest.approx(best, abs=1e-6)
        assert not context.flags


def test_max_welfare_picks_the_stag_and_the_mixed_equilibrium_of_chicken():
    assert Nash()(STAG_HUNT)[0, 0] == 1
    assert Nash(select="max_welfare")(STAG_HUNT)[1, 1] == 1
    assert welfare(CHICKEN, Nash(select="max_welfare")(CHICKEN)) == pytest.approx(28 / 3)


def test_max_welfare_finds_an_unstable_equilibrium_of_three_players_and_flags_it():
    game = np.stack([*CHICKEN, np.zeros((2, 2))])[..., None]
    context = Context()
    assert welfare(game, Nash(select="max_welfare")(game, context=context)) == pytest.approx(28 / 3)
    assert "not proved" in context.flags[0]


def test_max_welfare_flags_a_search_that_was_cut_short(monkeypatch):
    monkeypatch.setattr(max_welfare, "MAX_WORK", 0)
    context = Context()
    for game in games(families.generic, [(18, 18)], each=3):
        game[1] -= game[0]
        joint = Nash(select="max_welfare")(game, context=context)
        assert welfare(game, joint) >= welfare(game, Nash()(game))
    assert "not proved" in context.flags[0]


def test_berge_cooperates_in_the_dilemmas_and_needs_two_players():
    assert Berge()(PRISONERS_DILEMMA)[0, 0] == 1
    assert Berge(select="max_welfare")(travelers_dilemma().table)[0, 0] == 1
    with pytest.raises(InputError, match="two players"):
        Berge()(np.zeros((3, 2, 2, 2)))


@pytest.mark.parametrize("sizes", [(2, 3, 1, 2, 4), (2, 1, 2, 3, 1, 1, 2, 2, 1, 2, 2)])
def test_many_players_slopes_are_those_found_pair_by_pair(sizes):
    rng = np.random.default_rng(0)
    game = rng.random((len(sizes), *sizes))
    mixtures = [rng.dirichlet(np.ones(size)) for size in sizes]
    mixtures[0] = np.array([0.0, 1.0])
    pairs = [multilinear.slopes(own, mixtures, player) for player, own in enumerate(game)]
    assert multilinear.all_slopes(game, mixtures) == pytest.approx(np.vstack(pairs))


@pytest.mark.parametrize("sizes", [(1,) * 30, (2,) * 10, (1, 1, 1, 2, 1, 1, 3) * 3])
def test_a_game_of_many_players_is_solved_by_reading_it_a_few_hundred_times(sizes, monkeypatch):
    game, calls = next(games(families.generic, [sizes])), []
    monkeypatch.setattr(
        homotopy, "all_slopes", lambda *given: calls.append(1) or multilinear.all_slopes(*given)
    )
    assert regret(game, Nash()(game)) < 1e-8
    assert len(calls) < (300 if max(sizes) > 1 else 1)
