"""The checks that every shipped part passes, for users to run on their own.

Each raises `PluginError`, naming the part and the promise that it broke.
"""

from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from psro_ro.empirical.game import EmpiricalGame
from psro_ro.empirical.roles import CountsGame
from psro_ro.empirical.tensor import TensorGame
from psro_ro.games.base import Game, Rules
from psro_ro.games.roles.opponents import Mixtures
from psro_ro.games.simulator import Network, Simulator, Turn, greedy_player, play, start
from psro_ro.goals import Goal, Others
from psro_ro.objectives import Objective
from psro_ro.oracles.base import Oracle, Request, Several
from psro_ro.solvers.base import Context, Solver
from psro_ro.solvers.concepts import NASH
from psro_ro.support.arrays import Bools, Floats, PayoffTensor, Values
from psro_ro.support.errors import InputError, PluginError
from psro_ro.support.plugins import blame, name_of


def check_objective(function: Callable[..., Values], players: int = 2) -> None:
    """Check that `function` values each payoff vector of so many `players` by itself alone.

    The values must be finite. Like every check here, it raises a `PsroError` that names the fault.

    Examples:
        >>> contracts.check_objective(lambda payoffs, player, alpha: payoffs.min(axis=-1))
    """
    payoffs = np.random.default_rng(0).uniform(0, 10, (4, 5, players))
    for player in range(players):
        for alpha in 0.0, 0.8, 1.0:
            reward = Objective(function).goal(player, alpha, np.zeros(players), False).reward
            alone = [reward(vector[None])[0] for vector in payoffs.reshape(-1, players)]
            same = np.allclose(reward(payoffs).ravel(), alone)
            _require(function, same, "values each payoff vector by itself alone")


def check_solver(solver: Solver, players: int = 2) -> None:
    """Check that `solver` gives a distribution, of its concept if it has one.

    It is tried on small tables of so many `players`, degenerate ones among them.

    Examples:
        >>> contracts.check_solver(solvers.Uniform(), players=3)
    """
    for payoffs in _tables(players):
        sizes = payoffs.shape[1:]
        once = [np.ones(size, dtype=np.int64) for size in sizes]

        def answer(seed: int, repeats: Any, latest: Any = None, payoffs: Floats = payoffs) -> Any:
            context = Context(np.random.default_rng(seed), {}, lambda player: payoffs[player])
            context.latest = latest
            return solver(payoffs, repeats, context)

        joint = answer(0, once)
        _require(solver, np.array_equal(joint, answer(0, once)), "draws only from context.rng")
        if solver.deterministic:
            _require(solver, np.array_equal(joint, answer(1, once)), "is deterministic")
        if not solver.uses_repeats:
            other = answer(0, [1 + np.arange(size) for size in sizes], [0] * players)
            _require(solver, np.array_equal(joint, other), "ignores repeats and context.latest")


def check_game(game: Game[Any]) -> None:
    """Check that `game` has repeatable cells, strategies that can be stored, and best responses.

    Examples:
        >>> contracts.check_game(games.travelers_dilemma())
    """
    with blame(game):
        empirical = _first_game(game)
        if game.roles:
            _check_role_game(game, empirical)
            return
        held = empirical.strategies
        last = [own[-1:] for own in held]
        cell = game.payoffs(last).mean.ravel()
        same = np.allclose(cell, empirical.payoffs.reshape(game.players, -1)[:, -1])
        _require(game, same, "gives a profile the same payoffs in any block")
        doubled = game.payoffs(last, measure=lambda payoffs: 2 * payoffs).mean.ravel()
        _require(game, np.allclose(doubled, 2 * cell), "averages the measure that it is given")
        welfare = empirical.payoffs.sum(axis=0).max()
        rounding = 1e-12 * np.abs(empirical.payoffs).max()
        bounded = game.sampled or game.first_best is None or welfare <= game.first_best + rounding
        _require(game, bounded, "has no welfare above first_best")

        copies = [[game.decode(p, game.encode(p, own[0]))] for p, own in enumerate(last)]
        restored = all(empirical.holds(p, own[0]) for p, own in enumerate(copies))
        restored = restored and np.allclose(game.payoffs(copies).mean.ravel(), cell)
        _require(game, restored, "decodes the strategy that it encoded")
        if game.why_not_exact() is None:
            for goal in _own_payoff_goals(empirical):
                _check_response(game, empirical, goal)


def _check_role_game(game: Game[Any], empirical: EmpiricalGame[Any]) -> None:
    for goal, own in zip(_own_payoff_goals(empirical), empirical.strategies, strict=True):
        same = np.allclose(game.goal_values(goal, own)[-1:], game.goal_values(goal, own[-1:]))
        _require(game, same, "gives a profile the same payoffs in any block")
        copy = game.decode(goal.player, game.encode(goal.player, own[-1]))
        _require(game, empirical.holds(goal.player, copy), "decodes the strategy that it encoded")
        if game.why_not_exact() is None:
            _check_response(game, empirical, goal)


def check_oracle(oracle: Oracle, game: Game[Any]) -> None:
    """Check that `oracle` gives a strategy of `game`, the same for the same request.

    If it claims that its responses are best, that is checked too.

    Examples:
        >>> contracts.check_oracle(oracles.Exact(), games.travelers_dilemma())
    """
    with blame(oracle):
        game = oracle.form_of(game)
        oracle.check(game)
        for goal in _own_payoff_goals(_first_game(game)):
            player = goal.player
            requests = [Request(goal, np.random.default_rng(seed)) for seed in (0, 0, 1)]
            answers = [Several.of(answer) for answer in oracle.respond_to_all(game, requests)]
            found = [answer.response for answer in answers]
            every = [*found, *(strategy for answer in answers for strategy in answer.further)]
            playable = all(game.is_strategy(player, strategy) for strategy in every)
            _require(oracle, playable, "returns a strategy of the game")
            first, again, other = (game.key(player, strategy) for strategy in found)
            _require(oracle, first == again, "draws only from request.rng")
            _require(
                oracle, first == other or not oracle.is_deterministic(game), "is deterministic"
            )
            if oracle.is_optimal(game, goal) and game.why_not_exact() is None:
                value, best = game.goal_values(goal, found[:1]), game.best_value(*goal.terms[0])
                _require(oracle, np.isclose(value[0], best), "is optimal")


def check_simulator(game: Game[Any]) -> None:
    """Check the simulator that `game` gives to learners.

    Its turns must fit its spaces, and its episodes must repeat and pay what the game's cells say.

    Examples:
        >>> contracts.check_simulator(games.travelers_dilemma())
    """
    with blame(game):
        for goal in _own_payoff_goals(_first_game(game)):
            _check_arena(game, game.simulator(), goal.others)


def _check_arena(game: Game[Any], simulator: Simulator[Any], others: Others[Any]) -> None:
    spaces, count = simulator.spaces(others.player), 400
    network = Network.random(spaces, [8], np.random.default_rng(0))
    greedy = greedy_player(network, spaces)

    def act(turn: Turn) -> Bools:
        rows, seen, legal = len(turn.episodes), turn.observations, turn.legal
        fits = seen.shape == (rows, spaces.width) and (spaces.indexed or seen.dtype == np.float32)
        _require(simulator, fits, "gives observations [row, spaces.width] of float32")
        fits = legal.shape == (rows, spaces.actions) and legal.dtype == bool
        _require(simulator, fits, "gives legal actions [row, spaces.actions] of bool")
        _require(simulator, spaces.sets or legal.any(axis=1).all(), "leaves some action legal")
        return greedy(turn)

    paid, again = (
        play(start(simulator.arena(others), others, count, np.random.default_rng(0)), act)
        for _ in range(2)
    )
    fits = np.shape(paid) == (count, game.players)
    _require(simulator, fits, "returns payoffs [episode, player]")
    _require(simulator, np.array_equal(paid, again), "draws only from the generator given")
    cells = game.payoffs(others.block([simulator.strategy(others.player, network)]))
    noise = paid.std(axis=0) / np.sqrt(count) + others.average(cells.stderr)[:, 0]
    # An outcome too rare to have been drawn shows in no standard error.
    allowed = 6 * noise + 10 * np.abs(cells.mean).max() / count
    agrees = np.all(np.abs(paid.mean(axis=0) - others.average(cells.mean)[:, 0]) <= allowed)
    _require(simulator, agrees, "pays a network what the game pays its strategy")


def _check_response(game: Game[Any], empirical: EmpiricalGame[Any], goal: Goal[Any]) -> None:
    rules = Rules(np.random.default_rng(0), game.tie_rules[0])
    best = game.best_response(goal.others, goal.reward, rules)
    values = game.goal_values(goal, [best, *empirical.strategies[goal.player]])
    _require(game, np.isclose(values[0], values.max()), "has a best_response that nothing beats")
    agrees = np.isclose(values[0], game.best_value(goal.others, goal.reward))
    _require(game, agrees, "has a best_value that its best_response attains")


def _first_game(game: Game[Any]) -> EmpiricalGame[Any]:
    """The default first strategies, and some random ones where the game has those."""
    empirical: EmpiricalGame[Any]
    empirical = CountsGame.empty(cast(Any, game)) if game.roles else TensorGame.empty(game)
    for seed, init in enumerate(["default", "random", "random"]):
        try:
            found = game.first_strategies(init, np.random.default_rng(seed))
        except InputError:
            if init == "default":
                raise
            break
        _require(game, len(found) == len(game.seats) and all(found), "starts each player with one")
        empirical = empirical.grown(empirical.simulate(found, 0))
    return empirical


def _own_payoff_goals(empirical: EmpiricalGame[Any]) -> Iterator[Goal[Any]]:
    """Each player's, against uniform play."""
    game, held, sizes = empirical.game, empirical.strategies, empirical.sizes
    for player, seat in enumerate(game.seats):
        if game.roles:
            others: Others[Any] = Mixtures.of(player, held, 1 / np.repeat(sizes, sizes))
        else:
            others = Others.of(player, held, np.ones(sizes))
        yield Goal.weighted(others, NASH.weights(game.players, seat))


def _tables(players: int) -> Iterator[PayoffTensor]:
    """One cell, a constant game, and random ones: plain, tied, and with a repeated strategy."""
    rng = np.random.default_rng(0)
    shape = (players, 4, *[3] * (players - 1))
    yield np.ones((players, *[1] * players))
    yield np.zeros(shape)
    yield rng.normal(size=shape)
    yield rng.integers(0, 2, size=shape).astype(float)
    yield rng.normal(size=shape)[:, [0, 1, 1, 2]]


def _require(part: object, holds: object, promise: str) -> None:
    if not holds:
        raise PluginError(f"{name_of(part)} breaks the promise that it {promise}")
