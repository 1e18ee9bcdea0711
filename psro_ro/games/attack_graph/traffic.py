"""Where the attacks and defences fall, in sampled episodes."""

from typing import NamedTuple

import numpy as np

from psro_ro.games.attack_graph.episodes import Batch
from psro_ro.games.attack_graph.game import AttackGraphGame
from psro_ro.games.attack_graph.policy import Policy, PolicyEnsemble
from psro_ro.goals import Block
from psro_ro.support.arrays import Bools, Floats, Ints, Payoffs


class Episodes(NamedTuple):
    """The first three are `[episode, step, node]`."""

    attacked: Bools
    defended: Bools
    active: Bools
    """After the step."""
    edges: Floats
    """`[edge]`: the share of steps in which it is attacked, or the AND node that it feeds."""
    payoffs: Payoffs


def sample_episodes(
    game: AttackGraphGame, strategies: Block[Policy], profiles: Ints, rng: np.random.Generator
) -> Episodes:
    """One for each of `profiles` `[episode, player]`, which are indices into `strategies`."""
    graph, mechanics, sides = game.graph, game.mechanics, []
    for own, chosen in zip(strategies, profiles.T, strict=True):
        used, members = np.unique(chosen, return_inverse=True)
        sides.append((PolicyEnsemble([own[k] for k in used.tolist()]), members))
    batch = Batch.start(mechanics, len(profiles), rng)
    attacked, defended, active = np.zeros((3, len(profiles), game.horizon, len(graph.ids)), bool)
    made = np.zeros(len(mechanics.targets))
    for step in range(game.horizon):
        defences, attacks = (ensemble.act(members, batch, step) for ensemble, members in sides)
        batch.advance(mechanics, step, defences, attacks)
        rows, chosen = np.nonzero(attacks)
        attacked[rows, step, mechanics.targets[chosen]] = True
        defended[:, step], active[:, step] = defences, batch.active
        made += attacks.mean(axis=0) / game.horizon
    edges, is_edge = attacked.mean(axis=(0, 1))[graph.targets], mechanics.edges >= 0
    edges[mechanics.edges[is_edge]] = made[is_edge]
    return Episodes(attacked, defended, active, edges, batch.payoffs)
