from functools import partial

import numpy as np
import pytest
import torch

from psro_ro import Evaluate, Run, contracts, games, objectives, solvers
from psro_ro.games.simulator import start
from psro_ro.games.tree import TreeStrategy
from psro_ro.goals import Goal, Others, Term
from psro_ro.learning.devices import find_device
from psro_ro.learning.exploration import action_probabilities, draw
from psro_ro.learning.model import Model
from psro_ro.learning.rewards import RewardShaper
from psro_ro.learning.rollout import collect
from psro_ro.networks import Network
from psro_ro.objectives import Objective
from psro_ro.oracles import DQN, PPO
from psro_ro.support.errors import InputError, PsroError
from psro_ro.support.threads import limit_threads
from tests.learning.examples import conceder, facing, respond, selfish, share_of_optimum, value

pytestmark = pytest.mark.usefixtures("one_thread")
each_learner = pytest.mark.parametrize("learner", [DQN, PPO])


@pytest.fixture
def one_thread():
    limit_threads(1)
    yield
    limit_threads(None)


def against_uniform(game, player):
    if isinstance(game, games.AttackGraphGame):
        return facing(player, [game.heuristics[1 - player]["uniform"]])
    block = game.first_strategies("default", np.random.default_rng(0))
    return Others.of(player, block, np.ones([1] * game.players))


def untrained_batch(game, others):
    simulator, rng = game.simulator(), np.random.default_rng(0)
    spaces = simulator.spaces(others.player)
    model = Model(Network.random(spaces, [8], rng), spaces, find_device("cpu"))
    episodes = start(simulator.arena(others), others, 50, rng)
    return model, *collect(episodes, model, partial(action_probabilities, sets=spaces.sets), rng)


@each_learner
@pytest.mark.parametrize("player", [0, 1])
def test_a_response_in_kuhn_poker_is_nearly_optimal(kuhn, learner, player):
    others = against_uniform(kuhn, player)
    assert share_of_optimum(kuhn, others, respond(learner(steps=30_000), kuhn, others)) > 0.95


@each_learner
@pytest.mark.parametrize("objective", ["original", "nash_product", "others_total"])
def test_a_bargainer_nearly_attains_its_objective(small_bargaining, learner, objective):
    game = small_bargaining
    others = facing(1, [conceder(game, 0, 5), conceder(game, 0, 3)])
    goal = Objective(getattr(objectives, objective)).goal(1, 0.5, game.lowest_payoffs, True)
    strategy = respond(learner(steps=30_000), game, others, goal=goal)
    assert share_of_optimum(game, others, strategy, goal) > 0.95


@each_learner
def test_an_objective_applies_to_episodes_or_to_expectations_as_asked(kuhn, learner):
    def spread(payoffs):
        return -(payoffs[..., 0] ** 2)

    others = against_uniform(kuhn, 0)
    goals = [Goal((Term(others, spread),), over) for over in ("episode", "expected")]
    steady, even = (respond(learner(steps=30_000), kuhn, others, goal=goal) for goal in goals)
    assert value(kuhn, others, steady, goals[0]) == pytest.approx(-1)  # it never bets or calls
    assert abs(value(kuhn, others, even)) < abs(value(kuhn, others, steady)) - 0.2


@pytest.mark.parametrize(("learner", "player"), [(DQN, 0), (PPO, 1)])
def test_a_response_on_an_attack_graph_beats_every_heuristic(learner, player):
    game = games.attack_graph_game(nodes=40, episodes=1000)
    others = facing(player, list(game.heuristics[1 - player].values()))
    best = max(value(game, others, own) for own in game.heuristics[player].values())
    assert value(game, others, respond(learner(steps=200_000), game, others)) > best


def test_a_response_without_a_compiled_tree_wins():
    game = games.SampledOpenSpielGame(games.openspiel_game("kuhn_poker").openspiel, "", 2000)
    others = against_uniform(game, 1)
    assert (
        value(game, others, respond(PPO(steps=30_000), game, others)) > 0.25
    )  # the optimum is 5/12


def test_an_episodes_rewards_add_up_to_a_non_linear_objective_of_its_returns():
    game = games.attack_graph_game(nodes=10)
    goal = Objective(objectives.social_equity).goal(1, 0.5, game.lowest_payoffs, True)
    _, rollout, returns = untrained_batch(game, against_uniform(game, 1))
    rewards = RewardShaper(Goal((Term(None, lambda payoffs: goal.reward(payoffs) ** 3),)))
    paid = rewards(rollout, returns)
    totals = np.bincount(rollout.episodes, paid)
    assert np.corrcoef(totals, goal.reward(returns) ** 3)[0, 1] == pytest.approx(1, abs=1e-12)
    assert np.any(paid[rollout.next_rows >= 0] != 0)


@pytest.mark.parametrize("sets", [False, True])
def test_moves_are_legal_and_drawn_with_their_chances(sets):
    scores = np.tile(np.float32([0, 9, 1, -1]), (20_000, 1))
    legal, weights = scores != 9, np.exp([0, 9, 1, -1]) * [1, 0, 1, 1]
    soft, even = (weights / (1 + weights), 1 / 2) if sets else (weights / weights.sum(), 1 / 3)
    found = action_probabilities(2 * scores, legal, sets, temperature=2.0, epsilon=0.1)
    assert found[0] == pytest.approx(0.9 * soft + 0.1 * even * legal[0], abs=1e-6)
    moves = draw(found, sets, np.random.default_rng(0))
    assert moves.mean(axis=0) == pytest.approx(found[0], abs=0.015) and not moves[~legal].any()


@each_learner
def test_the_same_seed_gives_the_same_run_on_any_number_of_threads(learner):
    def weights(seed, threads):
        limit_threads(threads)
        game, quiet = games.attack_graph_game(nodes=12, episodes=20), Evaluate((), regret=False)
        run = Run(game, oracle=learner(steps=3000), iterations=2, evaluate=quiet, seed=seed)
        return [own[-1].network.parameters.tobytes() for own in run.finish().empirical.strategies]

    assert weights(0, 1) == weights(0, 2) != weights(1, 1)


@each_learner
def test_a_warm_start_begins_at_the_previous_response(kuhn, learner):
    others = against_uniform(kuhn, 0)
    previous = respond(learner(steps=20_000), kuhn, others)
    population = [previous, TreeStrategy.uniform(previous.states)]
    for warm in (True, False):
        brief = learner(steps=1, learning_rate=1e-9, warm_start=warm)
        found = respond(brief, kuhn, others, population=population)
        assert (kuhn.key(0, found) == kuhn.key(0, previous)) == warm


def test_training_reports_a_rising_curve(kuhn):
    curve = []
    respond(PPO(steps=40_000), kuhn, against_uniform(kuhn, 1), report=curve.append)
    assert 20 <= len(curve) <= 26 and curve[-1].fraction == 1 and curve[0].player == 1
    assert np.all(np.diff([point.episodes for point in curve]) > 0)
    assert curve[-1].value > curve[0].value + 0.2


def test_psro_with_a_learner_solves_kuhn_poker(kuhn):
    run = Run(kuhn, oracle=PPO(steps=30_000), iterations=20, evaluate=Evaluate(()))
    regret = run.finish().figures.regret
    assert regret.kind == "exact" and regret.value < 0.05


def test_a_learner_lowers_the_gap_in_three_player_jpsro():
    game = games.openspiel_game("kuhn_poker", players=3)
    run = Run(game, solvers.MGCCE(), oracle=DQN(steps=40_000), iterations=8, evaluate=Evaluate(()))
    gaps = [record["solution/regret"] for record in run]
    assert gaps[-1] < 0.15 * gaps[0]


def test_a_learned_check_finds_most_of_the_exact_regret_and_no_more(small_bargaining):
    evaluate = Evaluate((), learned=True)
    run = Run(small_bargaining, oracle=DQN(steps=30_000), iterations=0, evaluate=evaluate)
    figures = run.finish().figures
    assert figures.learned_regret.kind == "lower_bound"
    assert 0.8 * figures.regret.value < figures.learned_regret.value <= figures.regret.value + 1e-9


@each_learner
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["kuhn", "graph"])
def test_a_diverging_loss_stops_the_run_and_keeps_finished_iterations(kuhn, learner, name):
    game = kuhn if name == "kuhn" else games.attack_graph_game(nodes=10, episodes=10)
    run = Run(game, oracle=learner(learning_rate=1e30), evaluate=Evaluate((), regret=False))
    with pytest.raises(PsroError, match=r"NaN.*oracle\.learning_rate"):
        run.finish()
    assert run.steered.iteration == 0


def test_cuda_is_refused_without_a_gpu(kuhn, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match=r"oracle\.device"):
        Run(kuhn, oracle=DQN(device="cuda"))
    assert find_device("auto", 10**12).type == "cpu"


@each_learner
@pytest.mark.parametrize("name", ["kuhn", "graph"])
def test_every_tensor_of_a_loss_is_on_the_models_device(kuhn, learner, name):
    class SameDevice(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            assert len({a.device for a in args if isinstance(a, torch.Tensor)}) <= 1, function
            return function(*args, **(kwargs or {}))

    game = kuhn if name == "kuhn" else games.attack_graph_game(nodes=10)
    others = against_uniform(game, 1)
    model, rollout, returns = untrained_batch(game, others)
    moved, devices = Model(model.network(), model.spaces, torch.device("meta")), []
    moved.gradient_step = lambda loss, rate: devices.append(loss.device.type)
    agent = learner().agent(moved, game.simulator().recipe, np.random.default_rng(0))
    with SameDevice():
        agent.learn(rollout, RewardShaper(selfish(game, others))(rollout, returns), 1.0)
    assert set(devices) == {"meta"}


def test_a_game_without_a_simulator_is_refused():
    with pytest.raises(InputError, match="oracle=exact"):
        Run(games.SimulatedGame(lambda profile, rng: profile, [[0], [1]]), oracle=PPO())


@pytest.mark.parametrize("name", ["graph", "sampled"])
def test_sampled_games_and_learners_keep_their_contracts(kuhn, name):
    game = games.SampledOpenSpielGame(kuhn.openspiel, "for the test", 20)
    if name == "graph":
        game = games.attack_graph_game(nodes=10, episodes=20)
    contracts.check_game(game)
    for learner in (DQN, PPO):
        contracts.check_oracle(learner(steps=500, hidden=[]), game)
