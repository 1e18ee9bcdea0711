from itertools import product

import numpy as np
import pyspiel
import pytest

from psro_ro import Objective, Run, objectives, solvers
from psro_ro.games import BargainingGame, bargaining_game, deal_or_no_deal
from psro_ro.games.bargaining import BargainingStrategy, response
from psro_ro.games.bargaining.automaton import ACCEPT
from psro_ro.games.base import Rules
from psro_ro.goals import Goal, Others, Term
from psro_ro.oracles import Exact
from psro_ro.support.errors import InputError, LimitError
from psro_ro.support.threads import limit_threads
from tests.examples import OBJECTIVES
from tests.games.bargaining.brute_force import PlainGame


def small_game(seed, horizon=None):
    rng = np.random.default_rng(seed)
    pools = [(1, 1), (2, 1)]
    instances = [[pools[k % 2], *rng.integers(0, 4, (2, 2)).tolist()] for k in range(6)]
    instances += [[pools[1], instances[1][1], rng.integers(0, 4, 2).tolist()] for _ in range(3)]
    disagreement = [[0.5, 2.0], [1.0]] if seed % 3 else [[-1.0], [0.0, 1.5]]
    rules = disagreement, horizon or 1 + seed % 5, [0.9, 1.0, 0.6][seed % 3]
    game = BargainingGame(np.array(instances), np.full(9, 1 / 9), *rules)
    return game, PlainGame(instances, *rules)


def dense_strategy(game, player, rng):
    """One that reacts to every offer, as a learner's does."""
    deals = game.deals
    counts = deals.offer_counts[deals.types[player].pool]
    shape = len(counts), len(range(1 - player, deals.horizon, 2)), counts.max()
    replies = np.where(
        rng.random(shape) < 0.25, ACCEPT, rng.integers(counts[:, None, None], size=shape)
    )
    return BargainingStrategy.reactive(deals, player, rng.integers(counts), replies)


def mixed_populations(game, seed):
    rng = np.random.default_rng(seed)
    run = Run(game, solvers.Uniform(), objectives.nash_product, iterations=2, seed=seed)
    held = run.finish().empirical.strategies
    return [
        [*own, dense_strategy(game, p, rng), dense_strategy(game, p, rng)]
        for p, own in enumerate(held)
    ]


def facing(player, populations, weights):
    return Others.of(player, populations, np.expand_dims(weights, player))


@pytest.mark.parametrize("seed", range(5))
def test_cells_equal_play_through_act(seed):
    game, plain = small_game(seed)
    populations = mixed_populations(game, seed)
    cells = game.payoffs(populations).mean
    for (i, first), (j, second) in product(*map(enumerate, populations)):
        assert cells[:, i, j] == pytest.approx(plain.outcomes((first, second)).mean(0), abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("function", OBJECTIVES)
def test_responses_get_the_value_of_brute_force(function, seed):
    seed += 5 * OBJECTIVES.index(function)
    game, plain = small_game(seed)
    populations, rng = mixed_populations(game, seed), np.random.default_rng(seed)
    for player in range(2):
        opponents = populations[1 - player]
        weights = rng.dirichlet(np.full(len(opponents), 0.5))
        others = facing(player, populations, weights)
        reward = Objective(function).goal(player, 0.7, game.lowest_payoffs, True).reward
        best = plain.best_value(player, opponents, weights, reward)
        assert game.best_value(others, reward) == pytest.approx(best, abs=1e-10)
        for ties, off_path in product(game.tie_rules, ["lenient", "firm"]):
            own = game.best_response(others, reward, Rules(rng, ties, {"off_path": off_path}))
            profiles = [(own, other)[:: 1 - 2 * player] for other in opponents]
            got = weights @ [reward(plain.outcomes(profile)).mean() for profile in profiles]
            assert got == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_a_response_to_several_terms_gets_the_value_of_brute_force(seed):
    game, plain = small_game(seed)
    populations, rng = mixed_populations(game, seed), np.random.default_rng(seed)
    for player in range(2):
        opponents, terms = populations[1 - player], []
        for offset in 0, 1e3 * (seed % 2), -2:
            slopes = rng.normal(size=2) * (np.eye(2)[player] if seed == 5 else 1)
            weights = rng.dirichlet(np.full(len(opponents), 0.3))
            terms.append((opponents, weights, lambda u, a=slopes, b=offset: u @ a + b))
        goal = Goal(
            tuple(Term(facing(player, populations, w), r) for _, w, r in terms), linear=True
        )
        for off_path in "lenient", "firm":
            own = game.best_response_to_terms(goal, Rules(rng, "larger", {"off_path": off_path}))
            got = game.goal_values(goal, [own])[0]
            assert got == pytest.approx(plain.best_sum(player, terms), abs=1e-9)


@pytest.mark.parametrize(("seed", "mss"), [(1, solvers.Nash()), (2, solvers.MGCCE())])
def test_regret_equals_brute_force_before_and_after_settling(seed, mss):
    game, plain = small_game(seed, horizon=4)
    run = Run(game, mss, objectives.nash_product, 0.5, iterations=3, settle=60, seed=seed)
    run.finish()
    assert run.steered.figures.regret.value > 1e-3
    assert run.settled.figures.regret.value < 1e-9
    for outcome in run.steered, run.settled:
        expected = plain.regret(outcome.empirical.strategies, outcome.figures.joint)
        assert outcome.figures.regret.value == pytest.approx(expected, abs=1e-10)


def test_settling_reaches_a_berge_equilibrium():
    game = bargaining_game(horizon=4, max_units=5, total_value=6)
    run = Run(game, solvers.Berge(), objectives.others_total, iterations=2, settle=60)
    assert run.finish().figures.regret.value > 0.1
    assert run.settled.is_equilibrium


def test_deal_or_no_deal_pays_as_openspiel_does():
    game = deal_or_no_deal()
    held = Run(game, objectives=objectives.nash_product, iterations=2).finish().empirical.strategies
    peer = pyspiel.load_game("bargaining(max_turns=10,discount=0.95)")
    for profile in (held[0][0], held[1][0]), (held[0][-1], held[1][-1]):
        returns = []
        for number, instance in enumerate(peer.all_instances()):
            state, offers = peer.new_initial_state().child(number), []
            while not state.is_terminal():
                if state.is_chance_node():
                    state.apply_action(max(state.chance_outcomes(), key=lambda pair: pair[1])[0])
                    continue
                mover = state.current_player()
                move = profile[mover].act(instance.pool, instance.values[mover], 0.0, offers)
                offers.append((0, 0, 0) if move == "reject" else move)
                agreed = move == "accept"
                action = (
                    state.agree_action() if agreed else peer.get_offer_by_quantities(offers[-1])[1]
                )
                state.apply_action(action)
            returns.append(state.returns())
        cell = game.payoffs([[profile[0]], [profile[1]]]).mean.ravel()
        assert cell == pytest.approx(np.mean(returns, axis=0), abs=1e-10)


def test_default_games_have_the_stated_pools_and_first_best():
    game = bargaining_game(disagreement=((0,), (0,)))
    assert (len(game.deals.pools), len(game.deals.types[0].pool)) == (31, 492)
    assert game.first_best == pytest.approx(14.927, abs=5e-4)
    assert deal_or_no_deal().first_best == pytest.approx(15.122)


def one_deal(horizon, disagreement=0.0):
    instance = np.array([[[2, 2], [1, 4], [4, 1]]])
    return BargainingGame(instance, np.ones(1), [[disagreement], [0]], horizon, 1.0)


def answer_to(game, accepted_offers, rules):
    """The first player's response to one who takes those offers, and else demands all."""
    replies = np.full((1, len(range(0, game.deals.horizon, 2)), 9), 8)
    replies[..., accepted_offers] = ACCEPT
    opponent = BargainingStrategy.reactive(game.deals, 1, np.zeros(1, int), replies)
    others = facing(0, [[], [opponent]], np.ones(1))
    return game.best_response(others, lambda payoffs: payoffs[..., 0], rules)


def test_a_lenient_response_takes_an_unexpected_offer_as_good_as_it_expected():
    own = answer_to(one_deal(6), [0, 1], Rules(None, "larger"))
    firm = answer_to(one_deal(6), [0, 1], Rules(None, "larger", {"off_path": "firm"}))
    situation = (2, 2), (1, 4), 0.0
    first = own.act(*situation, [])
    assert own.act(*situation, [first, (2, 1)]) == "accept"
    assert own.act(*situation, [first, (1, 2)]) != "accept"
    assert firm.act(*situation, [first, (0, 0)]) == (2, 2)


def test_the_last_chance_is_taken_if_it_beats_no_deal():
    own = answer_to(one_deal(2, disagreement=1.5), [2], Rules(None, "larger"))
    moves = [own.act((2, 2), (1, 4), 1.5, [(0, 2), offer]) for offer in [(0, 2), (1, 2)]]
    assert moves == ["accept", "reject"]


@pytest.mark.parametrize(("ties", "offer"), [("larger", (2, 2)), ("smaller", (0, 0))])
def test_a_type_that_expects_no_deal_follows_the_tie_rule(ties, offer):
    assert answer_to(one_deal(3), [], Rules(None, ties)).act((2, 2), (1, 4), 0.0, []) == offer


def test_stored_strategies_and_games_come_back_the_same():
    game, _ = small_game(4)
    again = BargainingGame.from_definition(game.definition())
    populations = mixed_populations(game, 4)
    copies = [
        [again.decode(p, game.encode(p, s)) for s in own] for p, own in enumerate(populations)
    ]
    assert [[s.key for s in own] for own in copies] == [[s.key for s in own] for own in populations]
    assert np.array_equal(again.payoffs(copies).mean, game.payoffs(populations).mean)


def test_results_do_not_depend_on_the_number_of_threads():
    tensors = []
    for threads in 1, 3:
        limit_threads(threads)
        run = Run(deal_or_no_deal(), solvers.Uniform(), objectives.nash_product, iterations=3)
        tensors.append(run.finish().empirical.payoffs)
    limit_threads(None)
    assert np.array_equal(*tensors)


def test_a_game_too_large_for_exact_responses_names_the_learner(monkeypatch):
    with pytest.raises(InputError, match="oracle=dqn"):
        Run(bargaining_game(total_value=30, horizon=100), oracle=Exact())
    with pytest.raises(LimitError, match="even for oracle=dqn"):
        bargaining_game(min_units=60, max_units=60)
    monkeypatch.setattr(response, "MAX_EFFORT", 5)
    with pytest.raises(LimitError, match="oracle=dqn"):
        Run(small_game(4)[0]).finish()


@pytest.mark.parametrize(
    ("values", "offers", "message"),
    [
        ((9, 9), [], "never dealt"),
        ((1, 4), [(0, 0)], "no move"),
        ((1, 4), [(0, 0), (3, 0)], "not a part"),
    ],
)
def test_act_refuses_a_situation_that_cannot_arise(values, offers, message):
    own = answer_to(one_deal(4), [], Rules(None, "larger"))
    with pytest.raises(InputError, match=message):
        own.act((2, 2), values, 0.0, offers)


@pytest.mark.parametrize("seed", [1, 2, 4, 5, 8])
def test_searched_menus_are_an_equilibrium_by_brute_force(seed):
    game, plain = small_game(seed)
    found = Run(game, init="menus", iterations=0).finish()
    assert plain.regret(found.empirical.strategies, np.ones((1, 1))) < 1e-9
    no_deal = np.mean([plain.ending(deal, [], False).sum() for deal in plain.deals])
    assert no_deal < sum(found.figures.payoffs) <= game.first_best
