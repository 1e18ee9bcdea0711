"""Every public object shows itself in a short line, and some as a table in a notebook."""

import inspect
import pickle
import re
from functools import partial

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.get_all_states import get_all_states

import psro_ro
from psro_ro import Best, Evaluate, Objective, Run, algorithms, games, load_run, oracles, solvers
from psro_ro.formats import Table
from psro_ro.games.tree.players import ListedStrategy
from psro_ro.games.tree.strategy import TreeStrategy
from psro_ro.loop.shown import facts_of
from psro_ro.report import load_study
from tests.browser.chromium import MARKUP
from tests.runs import jobs

CHICKEN = np.array([[[0, 7], [2, 6]], [[0, 2], [7, 6]]])


def all_games():
    tic_tac_toe = pyspiel.load_game("tic_tac_toe")
    return [
        games.TableGame(CHICKEN),
        games.FiniteGame.from_definition(games.travelers_dilemma().definition()),
        games.random_table_game(players=12, strategies=1),
        games.bargaining_game(horizon=2, item_types=1, min_units=1, max_units=2),
        games.attack_graph_game(nodes=6),
        games.openspiel_game("kuhn_poker"),
        games.SearchedGame(tic_tac_toe),
        games.SampledOpenSpielGame(tic_tac_toe, "too large"),
        games.SimulatedGame(print, [[0, 1], games.Box([0] * 50, [1] * 50)]),
        games.sealed_bid_game(),
        games.congestion_game(reduce=2),
        games.RoleTableGame(games.congestion_game().table([[0]], [], 0)),
        games.pettingzoo_game("pettingzoo.classic.rps_v2"),
    ]


def handed_to_parts():
    """What a user's solver, oracle and algorithm are given, and those parts."""
    seen = []

    class Solver(solvers.Solver):
        def solve(self, payoffs, repeats, context):
            seen.extend([self, context])
            return solvers.Uniform()(payoffs)

    class Oracle(oracles.Oracle):
        def respond(self, game, request):
            seen.extend([self, request, request.goal, request.others, oracles.Several(1)])
            return 1

    class Algorithm(algorithms.Algorithm):
        def goals(self, stage):
            seen.extend([self, stage])
            return super().goals(stage)

    game = games.TableGame(CHICKEN)
    Run(game, Solver(), oracle=Oracle(), algorithm=Algorithm(), iterations=1).finish()
    return seen


def results_of(run):
    before = repr(run)
    run.finish()
    assert before.endswith("not started>")
    yield run
    for outcome in run.outcomes.values():
        yield from (outcome, outcome.empirical, outcome.answer, outcome.figures)
        yield outcome.figures.regret


def public_classes():
    for module in psro_ro, algorithms, games, oracles, solvers:
        yield from filter(inspect.isclass, map(partial(getattr, module), module.__all__))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shown") / MARKUP
    words = "game=travelers_dilemma", "settle=5", "best=welfare", *jobs.QUICK
    jobs.run(jobs.config(*words), folder)
    return folder


def test_no_public_object_shows_an_address_or_dumps_an_array(folder):
    stored, rng, every_game = load_run(folder), np.random.default_rng(0), all_games()
    shown = [stored, stored.settled, stored.best, load_study(folder), *every_game]
    shown += [*handed_to_parts(), games.Box(0, 1), games.Mixture(np.full(99, 1 / 99))]
    shown += [Best(), Evaluate(), Objective(partial(max)), Table(CHICKEN, [[], []], ["a", "b"])]
    for game in every_game:
        shown += [game.first_strategies(init, rng)[0][0] for init in ("default", "random")]
        shown += [*game.roles, *([game.data] if hasattr(game, "data") else [])]
    shown += results_of(Run(games.travelers_dilemma(), settle=5, best="frontier"))
    shown += results_of(Run(games.congestion_game(2, episodes=2), iterations=0))
    parts = solvers.Solver, oracles.Oracle, algorithms.Algorithm
    classes = [each for each in public_classes() if each not in (psro_ro.PsroError, games.Cells)]
    shown += [c() for c in classes if issubclass(c, parts) and not inspect.isabstract(c)]

    assert [c for c in classes if not any(isinstance(each, c) for each in shown)] == [
        solvers.ConcaveSolver  # abstract, with the repr of `Solver`
    ]
    for text in map(repr, shown):
        assert not re.search(r" at 0x|array\(|\n", text) and len(text) < 400, text


def test_a_result_says_what_it_found_and_what_is_proved(folder):
    stored = load_run(folder)
    assert repr(games.travelers_dilemma()) == (
        "<TableGame: 2 players, 5 x 5 strategies, exact payoffs>"
    )
    assert repr(stored.best) == (
        "<StoredBest: 1 profile, welfare 4, payoffs [2, 2], regret 0 (exact), "
        "goal welfare 4 (optimal)>"
    )
    assert re.findall(r">(solution|settled|best)<", stored._repr_html_()) == [
        *("solution", "settled", "best")
    ]
    assert "<i data" not in stored._repr_html_() and "&lt;i data" in stored._repr_html_()


@pytest.mark.parametrize(
    ("regret", "kind", "is_floor", "words"),
    [
        (0.5, "estimate", False, "regret 0.5 (estimate)"),
        (0.5, "estimate", True, "regret at least 0.5 (estimate)"),
        (0.0, "lower_bound", True, "regret unknown (no gain found)"),
        (None, None, None, "regret not computed"),
    ],
)
def test_a_regret_that_is_not_exact_says_so(regret, kind, is_floor, words):
    solution = {"welfare": 1.0, "payoffs": [1.0], "is_equilibrium": False, "regret": regret}
    welfare, _, shown, _ = facts_of(solution | {"regret_kind": kind, "regret_is_floor": is_floor})
    assert (shown, "estimate" in welfare) == (words, kind == "estimate")


def test_a_tree_strategy_has_openspiel_s_names_and_its_states_true_reach():
    game = games.openspiel_game("kuhn_poker", players=3)
    own = TreeStrategy.proportional(
        game.tree.states[1], np.random.default_rng(0).random(len(game.tree.states[1].actions))
    )
    named, reach = {}, {}
    for state in get_all_states(game.openspiel, include_terminals=False).values():
        if state.current_player() == 1:
            name, chance, past = (
                state.information_state_string(),
                1.0,
                game.openspiel.new_initial_state(),
            )
            moves = own.action_probabilities(state).items()
            named[name] = {state.action_to_string(action): p for action, p in moves}
            for action in state.history():
                is_own = past.current_player() == 1
                chance *= (
                    own.action_probabilities(past)[action]
                    if is_own
                    else 1 / len(past.legal_actions())
                )
                past.apply_action(action)
            reach[name] = reach.get(name, 0.0) + chance
    assert own.by_name() == named
    rows = re.findall(r"<tr><td[^>]*>(\w+)</td><td[^>]*>([\d.]+)<", own._repr_html_())
    most = sorted(reach.values(), reverse=True)[:12]
    assert [reach[name] for name, _ in rows] == pytest.approx(most)
    assert [float(shown) for _, shown in rows] == pytest.approx(most, rel=1e-3)


def test_a_tree_strategy_prints_its_moves_and_travels_without_its_tree():
    game = games.openspiel_game("kuhn_poker")
    own = TreeStrategy.pure(game.tree.states[0], np.ones(6, int))
    assert str(own) == "0: Bet\n1: Bet\n2: Bet" and len(own.by_name(reached=True)) == 3
    assert repr(own) == (
        "<TreeStrategy: player 0, pure, 6 information states, at '0' Bet; at '1' Bet; at '2' Bet>"
    )
    assert str(pickle.loads(pickle.dumps(own))) == "0: 1\n1: 1\n2: 1"
    assert "1 listed move" in repr(ListedStrategy({"": 0}))
