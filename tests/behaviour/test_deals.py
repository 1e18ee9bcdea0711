"""Bargaining's figures, against playing every deal move by move."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psro_ro import Evaluate, Run, games, objectives, solvers
from psro_ro.games.bargaining import outcomes
from psro_ro.games.bargaining.outcomes import Tally
from psro_ro.games.bargaining.strategy import BargainingStrategy
from tests.behaviour.described import answer_of, described

INSTANCES = np.array(
    [
        [[1, 2], [4, 1], [0, 3]],
        [[1, 2], [0, 3], [2, 2]],
        [[1, 2], [4, 1], [2, 2]],
        [[1, 1], [1, 5], [3, 3]],
    ]
)
CHANCES = np.array([0.4, 0.1, 0.2, 0.3])
OUTSIDE = [[1.0, 5.0], [0.0, 4.0]]  # their sum beats every split of some pools


def game_of(horizon):
    return games.BargainingGame(INSTANCES, CHANCES, OUTSIDE, horizon, 0.8)


def played(strategies, profiles, weights):
    """Sums by name, from nothing but `act`."""
    sums = Counter()
    deals = zip(INSTANCES, CHANCES, strict=True)
    cases = product(zip(profiles, weights, strict=True), deals, product(*OUTSIDE))
    for (profile, weight), ((pool, *values), chance), outside in cases:
        chance, offers, move = weight * chance / 4, [], None
        while move not in ("accept", "reject"):
            offers += [move] * (move is not None)
            p = len(offers) % 2
            move = strategies[p][profile[p]].act(
                pool.tolist(), values[p].tolist(), outside[p], offers
            )
        for p, offer in enumerate(offers[:2]):
            sums["first", p, *pool, *values[p], outside[p], offer] += chance
        split = np.maximum(*values) @ pool
        best, last = max(split, sum(outside)), len(offers) - 1
        if move == "reject":
            sums["no_deal"] += chance * (best - sum(outside))
            continue
        got = [np.array(offers[-1]), pool - offers[-1]][:: 1 - 2 * (last % 2)]
        worth = [got[p] @ values[p] for p in range(2)]
        sums["round", last] += chance
        sums["wrong_split"] += chance * (split - sum(worth))
        sums["delay"] += chance * sum(worth) * (1 - 0.8**last)
        sums["wrong_deal"] += chance * (best - split)
        for p in range(2):
            sums["worth", p] += chance * worth[p]
            sums["units", p] += chance * got[p].sum() / pool.sum()
    return sums


@settings(max_examples=6)
@given(st.integers(1, 6), st.integers(0, 10**6))
def test_a_tally_is_that_of_playing_every_deal(horizon, seed):
    game, rng = game_of(horizon), np.random.default_rng(seed)
    deals = game.deals
    strategies = [[BargainingStrategy.random(deals, p, rng) for _ in range(3)] for p in range(2)]
    profiles, weights = rng.integers(3, size=(5, 2)), rng.dirichlet(np.ones(5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outcomes, "BATCH_PLAYS", 17)
        tally = Tally(deals, strategies, profiles, weights)
    sums = played(strategies, profiles, weights)
    assert tally.agreed == pytest.approx([sums["round", turn] for turn in range(horizon)])
    assert tally.losses == pytest.approx([sums[name] for name in tally.losses._fields])
    for p, types in enumerate(deals.types):
        assert (tally.worth[p], tally.units[p]) == pytest.approx(
            (sums["worth", p], sums["units", p])
        )
        for kind, offer in np.ndindex(tally.first_offers[p].shape):
            pool = types.pool[kind]
            if offer < deals.offer_counts[pool]:
                key = *deals.pools[pool], *types.values[kind], types.disagreement[kind]
                expected = sums["first", p, *key, tuple(deals.shares[pool, offer])]
                assert tally.first_offers[p][kind, offer] == pytest.approx(expected)


@pytest.mark.parametrize("solver", [solvers.Nash(), solvers.Uniform()])
def test_the_figures_add_up_to_those_of_the_summary(solver):
    only = Evaluate(())
    run = Run(
        game_of(4), solver, objectives.nash_product, solution=solver, iterations=2, evaluate=only
    )
    answer = answer_of(run)
    sheets, figures = described(answer), answer.figures
    lost = {name: cells[0] for name, cells in sheets["Where welfare is lost"].items()}
    assert 2 * lost["in all"] == pytest.approx(sum(lost.values()))
    assert lost["in all"] == pytest.approx(run.game.first_best - figures["welfare"])
    gets, standing = sheets["Who gets what"], sheets["Payoffs and regret"]
    for name, payoff in zip(answer.players, figures["payoffs"], strict=True):
        parts = gets[f"{name}/payoff from deals"] + gets[f"{name}/payoff from no deal"]
        assert sum(parts) == pytest.approx(payoff) == standing[name][0]
    assert sum(cells[1] for cells in standing.values()) == pytest.approx(figures["regret"])
    assert figures["regret"] > 0 and "For example" in str(sheets["The most profitable deviation"])
    agreed = sheets["How often and when they agree"]
    by_round = sum(cells[0] for name, cells in agreed.items() if name.startswith("on offer"))
    assert by_round == pytest.approx(agreed["a deal"][0]) == 1 - agreed["no deal"][0]
