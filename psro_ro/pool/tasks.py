"""What makes a pool diverse: each strategy has its own objective, opponent and training length.

The objective is the original 40% of the time, and else SWRO, MORO, SERO or NPRO with alpha from 0.5
to 1. The opponent mixes up to three heuristics or earlier members, or is the pool's Nash
equilibrium so far. The length is log-uniform, from 1/30 of the steps to all of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from psro_ro import objectives, solvers
from psro_ro.empirical.tensor import TensorGame
from psro_ro.games.attack_graph import AttackGraphGame
from psro_ro.games.attack_graph.policy import Policy
from psro_ro.goals import Goal, Others
from psro_ro.objectives import Objective
from psro_ro.support.arrays import Values

OBJECTIVES: dict[str, Callable[..., Values]] = {
    "original": objectives.original,
    "swro": objectives.social_welfare,
    "moro": objectives.minimize_opponent,
    "sero": objectives.social_equity,
    "npro": objectives.nash_product,
}
OBJECTIVE_PROBABILITIES = (0.4, 0.15, 0.15, 0.15, 0.15)
SHORTEST_SHARE = 1 / 30
"""Of the longest training. Lengths are uniform between the two on a logarithmic scale."""


class Task(NamedTuple):
    """How one strategy is trained."""

    name: str
    goal: Goal[Policy]
    steps: int


def draw_task(
    game: AttackGraphGame,
    pool: TensorGame[Policy],
    player: int,
    longest: int,
    rng: np.random.Generator,
) -> Task:
    """For the player's next strategy, given the pool so far."""
    objective = str(rng.choice(list(OBJECTIVES), p=OBJECTIVE_PROBABILITIES))
    alpha = round(rng.uniform(0.5, 1), 2)
    goal = Objective(OBJECTIVES[objective]).goal(player, alpha, game.lowest_payoffs, True)
    opponent, others = _draw_opponent(game, pool, player, rng)
    steps = max(1, round(longest * SHORTEST_SHARE ** rng.random()))
    aim = objective if objective == "original" else f"{objective} {alpha}"
    name = f"{pool.sizes[player]}: {aim} vs {opponent}, {steps} steps"
    return Task(name, goal.against(others), steps)


def _draw_opponent(
    game: AttackGraphGame, pool: TensorGame[Policy], player: int, rng: np.random.Generator
) -> tuple[str, Others[Policy]]:
    """The pool's Nash equilibrium, or a random mixture of a few members or a few heuristics."""
    kind = str(rng.choice(["heuristics", "members", "nash"])) if all(pool.sizes) else "heuristics"
    if kind == "nash":
        return kind, Others.of(player, pool.strategies, solvers.Nash()(pool.payoffs))
    block = pool.strategies if kind == "members" else [list(h.values()) for h in game.heuristics]
    weights = np.zeros(len(block[1 - player]))
    np.add.at(weights, rng.integers(len(weights), size=3), rng.dirichlet(np.ones(3)))
    return kind, Others.of(player, block, np.expand_dims(weights, player))
