"""Each strategy's gain, in tables and role games; and what is sampled in attack graphs."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psro_ro import Evaluate, Run, games, solvers
from psro_ro.behaviour.answer import Answer
from psro_ro.behaviour.describe import describe
from psro_ro.loop.iteration import episode_seed
from psro_ro.oracles.base import Oracle
from tests.behaviour.described import answer_of, described

MIXTURES, STANDING = "Mixtures, and each strategy's gain", "Payoffs and regret"


class NoOracle(Oracle):
    def respond(self, game, request):
        raise AssertionError


def table_answer(table, joint, concept, names=None):
    figures = {"concept": concept, "regret_kind": None}
    strategies = [list(range(size)) for size in joint.shape]
    arrays = {"payoffs": np.asarray(table, dtype=float), "solution": joint}
    return Answer(games.TableGame(table, names), strategies, arrays, figures)


@settings(max_examples=10)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.integers(0, 10**6), st.booleans())
def test_gains_and_regrets_are_those_of_brute_force(sizes, seed, is_whole):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(len(sizes), *sizes))
    joint = rng.dirichlet(np.ones(table[0].size)).reshape(sizes)
    coarse, told = (
        described(replace(table_answer(table, joint, concept), is_whole=is_whole))
        for concept in ("cce", "ce")
    )
    for player, size in enumerate(sizes):
        gains = np.zeros((size, size))  # [told, played]
        for profile, other in product(np.ndindex(*sizes), range(size)):
            deviated = (*profile[:player], other, *profile[player + 1 :])
            change = table[player][deviated] - table[player][profile]
            gains[profile[player], other] += joint[profile] * change
        name = f"player {player}"
        listed = [coarse[MIXTURES][f"{name}/{k}"][1] for k in range(size)]
        assert listed == pytest.approx(gains.sum(axis=0))
        assert coarse[STANDING][name][1] == pytest.approx(max(gains.sum(axis=0).max(), 0))
        assert told[STANDING][name][1] == pytest.approx(gains.max(axis=1).sum())


def test_a_deviation_from_a_ce_depends_on_the_recommendation():
    chicken = np.array([[6, 2], [7, 0]])
    joint, names = np.array([[0.6, 0.2], [0.2, 0]]), [["swerve", "dare"]] * 2
    sheets = described(table_answer([chicken, chicken.T], joint, "ce", names))
    assert sheets["The most profitable deviation"]["player 0"] == [
        'Switching to "dare" when told to play "swerve" (80.0% of plays) gains 0.2.'
    ]
    assert sheets["The best reply to each recommendation"]["player 0/dare"] == ["obey", 0]


def test_a_mixture_in_a_population_is_shown_by_its_parts():
    answer = table_answer([np.eye(3), -np.eye(3)], np.array([[0.5], [0.5]]), "cce")
    mixed = games.Mixture(np.array([0.5, 0.0, 0.5]))
    block = [[0, mixed], [2]]
    arrays = answer.arrays | {"payoffs": answer.game.payoffs(block).mean}
    rows = described(replace(answer, strategies=block, arrays=arrays))[MIXTURES]
    assert [rows[f"player 0/{k}"] for k in range(3)] == [[0.75, -0.25], [0, -0.25], [0.25, 0.75]]


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_a_simulator_gives_the_runs_regret_and_draws_nothing_new(is_symmetric):
    calls = []

    def simulate(roads, rng):
        calls.append(roads)
        return [road - 2 * roads.count(road) + rng.normal(0, 0.1) for road in roads]

    roles = {"cars": (3, [1, 2, 3])}
    game = games.RoleGame(simulate, roles, 4)
    game = game if is_symmetric else games.SimulatedGame(simulate, [[1, 2, 3]] * 2, 4)
    seeds = {
        "cell_seed": episode_seed(0, "cells"),
        "regret_seed": episode_seed(0, "regret episodes"),
    }
    answer = answer_of(Run(game, iterations=1, evaluate=Evaluate(())), **seeds)
    drawn = len(calls)
    payoffs, regrets = zip(*(r.cells for r in describe(answer, "").sheets[0].rows), strict=True)
    total = sum(own.value for own in regrets) * (3 if is_symmetric else 1)
    assert total == pytest.approx(answer.figures["regret"]) and total > 0
    assert all(own.error > 0 and not own.is_floor for own in payoffs + regrets)

    unsampled = describe(replace(answer, cell_seed=1, regret_seed=2), "")
    assert unsampled.sheets[0].rows[0].cells[1].is_floor and len(calls) == drawn


def test_the_plays_of_a_role_have_their_binomial_probabilities():
    answer = answer_of(Run(games.congestion_game(players=3, episodes=4), iterations=1))
    p, plays = answer.solution.weights[0], described(answer)["Likely plays"]
    assert plays["play 1"][0].startswith(
        f'{3 * p * p * (1 - p):.1%} of plays: 2 of the commuters play "highway" (payoff '
    )


def test_an_attack_graph_is_shaded_where_its_heuristics_act():
    game = games.attack_graph_game(nodes=8, episodes=8)
    parts = {"init": ["goal_only", "uniform"], "evaluate": Evaluate((), regret=False)}
    run = Run(game, solvers.Uniform(), oracle=NoOracle(), iterations=0, **parts)
    traffic, graph = describe(answer_of(run), game.kind).traffic, game.graph
    assert traffic.defended == graph.is_goal.tolist()
    # A root stays active once it falls, and until then is attacked on the toss of a coin.
    for root in np.flatnonzero(graph.is_root & ~graph.is_goal):
        standing = (1 - graph.node_success[root] / 2) ** np.arange(game.horizon)
        assert traffic.attacked[root] == pytest.approx(standing.mean() / 2, abs=0.01)
    assert all(traffic.attacked[to] >= p for to, p in zip(graph.targets, traffic.used, strict=True))
