"""Each method has a game that those before it do not solve."""

import numpy as np
import pytest
from scipy.optimize import linprog

from psro_ro import solvers
from psro_ro.solvers import Context, highs
from psro_ro.solvers.correlated import column_generation, methods, screening
from psro_ro.solvers.correlated.deviations import Deviations
from psro_ro.solvers.correlated.profile_system import ProfileSystem
from psro_ro.solvers.scaling import normalised
from tests.solvers import families, reference
from tests.solvers.examples import CHICKEN, ROCK_PAPER_SCISSORS, STAG_HUNT
from tests.solvers.extremes import is_equilibrium


def seeded(family, size, seed):
    return family(np.random.default_rng([seed, size, size]), (size, size))


@pytest.mark.parametrize(
    ("method", "name", "game"),
    [
        ("minimax", "MWCCE", ROCK_PAPER_SCISSORS),
        ("best profile", "MWCCE", STAG_HUNT),
        ("simplex", "MWCE", CHICKEN),
        ("interior point", "RVCE", seeded(families.nearly_repeated, 8, 5)),
        ("primal simplex", "RVCE", seeded(families.nearly_repeated, 8, 1)),
        ("simplex with slack", "RVCE", seeded(families.nearly_tied, 14, 5)),
        ("decimal arithmetic", "RVCE", seeded(families.nearly_repeated, 8, 6)),
        ("Newton", "MGCCE", CHICKEN),
        ("gradient steps", "MGCE", seeded(families.repeated, 60, 0)),
        ("interior point", "MECE", seeded(families.nearly_repeated, 8, 4)),
        ("Newton with slack", "MECE", seeded(families.nearly_tied, 8, 1)),
    ],
)
def test_the_method_that_answers_is_named(method, name, game, monkeypatch):
    monkeypatch.setitem(highs.OPTIONS, "simplex_iteration_limit", 3000)
    solver, context = getattr(solvers, name)(), Context()
    joint = solver(game, context=context)
    assert context.method == method
    assert is_equilibrium(game, joint, solver.concept)


def test_a_near_miss_is_solved_again_more_tightly_and_needs_no_decimals(monkeypatch):
    tolerances, in_floats = [], methods._in_floats
    monkeypatch.setattr(methods, "_in_floats", lambda *a: tolerances.append(a[2]) or in_floats(*a))
    context = Context()
    solvers.RVCE()(seeded(families.nearly_repeated, 8, 1), context=context)
    assert tolerances[1] < tolerances[0]
    assert context.method != "decimal arithmetic"


def test_a_repeated_problem_keeps_the_name_of_the_method_that_solved_it():
    first = Context()
    solvers.MGCCE()(CHICKEN, context=first)
    again = Context(memory=first.memory)
    solvers.MGCCE()(CHICKEN, context=again)
    assert again.method == first.method == "Newton"


@pytest.mark.parametrize("name", ["MWCE", "MGCCE", "MRCP"])
def test_a_warm_start_of_run_format_1_is_used(name):
    # Its fingerprint is four integers, and it names no method.
    game, solver = seeded(families.generic, 6, 0), getattr(solvers, name)()
    context = Context(deviation_payoffs=game.__getitem__)
    expected = solver(game, context=context)
    context.memory.pop("method", None)
    context.memory["fingerprint"] = np.arange(4)
    assert solver(game, context=context) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("sizes", [(6, 7), (3, 2, 3)])
def test_the_system_by_profiles_solves_the_dense_equations(sizes):
    rng = np.random.default_rng(0)
    game = rng.random((len(sizes), *sizes))
    game[0, 0] = game[0, 1] / 2
    deviations = Deviations(game := normalised(game), coarse=False)
    matrix = np.zeros((deviations.rows, deviations.profiles))
    kept = deviations.places().ravel() >= 0
    matrix[deviations.every_row()] = reference.gains(game, "ce")[:, kept]
    (theta, target), (ridge, offset) = (rng.random((2, size)) + 0.1 for size in matrix.T.shape)
    x, y = ProfileSystem(deviations).factorised(theta, ridge)(target, offset)
    assert 1 < deviations.profiles < game[0].size
    assert x / theta + y @ matrix == pytest.approx(target)
    assert ridge * y - matrix @ x == pytest.approx(offset)


def test_the_last_basis_spares_pivots_and_leaves_the_optimum(monkeypatch):
    game, pivots = seeded(families.generic, 12, 0), []
    game[1] -= game[0]

    def counted(program):
        status = highs.solved(program)
        pivots.append(program.getInfo().simplex_iteration_count)
        return status

    monkeypatch.setattr(column_generation, "solved", counted)
    solvers.MWCE()(game[:, :11, :11], context=(context := Context()))
    warm, cold = solvers.MWCE()(game, context=context), solvers.MWCE()(game)
    best, _ = reference.optimum(game, "ce", lambda joint: joint @ game.sum(axis=0).ravel())
    assert [reference.welfare(game, each) for each in (warm, cold)] == pytest.approx([best] * 2)
    game[0] *= 1.001
    solvers.MWCE()(game, context=context)
    assert len(pivots) == 4 and pivots[3] < pivots[2] / 5


@pytest.mark.parametrize("sizes", [(18, 20), (7, 6, 8)])
def test_screening_finds_the_best_ce_of_opposed_interests(sizes, monkeypatch):
    game = np.random.default_rng(0).normal(size=(len(sizes), *sizes))
    game -= 0.9 * game.mean(axis=0)
    game[0, 0] = game[0, 1] - 1
    monkeypatch.setattr(screening, "STEPS", 800)
    monkeypatch.setattr(column_generation, "MAX_WHOLE_ENTRIES", 0)
    monkeypatch.setattr(methods._Costs, "prefers_screening", lambda _: True)
    monkeypatch.setattr(methods._Costs, "stops_before_screening", lambda *_: True)
    joint = solvers.MWCE()(game, context=(context := Context()))
    matrix, welfare = reference.gains(game, "ce"), game.sum(axis=0).ravel()
    best = linprog(-welfare, matrix, np.zeros(len(matrix)), np.ones((1, len(welfare))), [1])
    assert context.method == "screened interior point"
    assert joint.ravel() @ welfare == pytest.approx(-best.fun, abs=1e-8)
    assert reference.worst_gain(game, joint, "ce") < 1e-9

    monkeypatch.setattr(screening, "MAX_PROFILES", 0)
    again = solvers.MWCE()(game, context=(context := Context()))
    assert context.method != "screened interior point"
    assert again.ravel() @ welfare == pytest.approx(-best.fun, abs=1e-8)
