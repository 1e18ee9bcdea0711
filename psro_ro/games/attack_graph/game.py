"""The attack-graph game, whose payoffs are sampled with common random numbers."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from psro_ro.games.attack_graph.episodes import Batch
from psro_ro.games.attack_graph.graph import Graph, random_graph
from psro_ro.games.attack_graph.heuristics import heuristics
from psro_ro.games.attack_graph.mechanics import ATTACKER, DEFENDER, make_mechanics
from psro_ro.games.attack_graph.policy import Policy, PolicyEnsemble
from psro_ro.games.attack_graph.reader import read_graph
from psro_ro.games.attack_graph.simulator import AttackGraphSimulator
from psro_ro.games.base import Cells, Game, Init, Measure
from psro_ro.games.simulator import EpisodeCount, sampled_cells
from psro_ro.goals import Block
from psro_ro.networks import Network
from psro_ro.support.arrays import Arrays, Payoffs
from psro_ro.support.display import counted
from psro_ro.support.errors import InputError
from psro_ro.support.randomness import generator
from psro_ro.support.settings import Count, PositiveCount, Probability, checked

BATCH_EPISODES = 256
"""Episodes of a cell that are played together, so that their arrays stay in the cache."""


class AttackGraphGame(Game[Policy]):
    """Player 0 defends and player 1 attacks. `attack_graph_game` makes one.

    Args:
        graph: The nodes and edges, with their rewards, costs and probabilities.
        horizon: The steps of an episode.
        discount: The weight of a step's payoffs against those of the step before.
        episodes: A cell is the mean of so many.

    Examples:
        >>> games.attack_graph_game(nodes=6).player_names
        ['defender', 'attacker']
    """

    kind = "attack_graph"
    players = 2
    sampled = True
    constant_sum = False

    def __init__(self, graph: Graph, horizon: int, discount: float, episodes: int) -> None:
        self.graph, self.horizon, self.discount, self.episodes = graph, horizon, discount, episodes
        self.mechanics = make_mechanics(graph, horizon, discount)
        self.heuristics = [heuristics(graph, self.mechanics, p) for p in (DEFENDER, ATTACKER)]
        """For each player, the baseline strategies by name."""
        # A defended goal pays no penalty, and no attack is free of its cost.
        worst = [np.minimum(graph.penalty, graph.defence_cost).sum(), self.mechanics.costs.sum()]
        self.lowest_payoffs = self.mechanics.discounts.sum() * np.array(worst)

    def _facts(self) -> list[str]:
        nodes, edges = (
            counted(len(self.graph.ids), "node"),
            counted(len(self.graph.sources), "edge"),
        )
        return [nodes, edges, f"horizon {self.horizon}"]

    @property
    def player_names(self) -> list[str]:
        return ["defender", "attacker"]

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[Policy]]:
        lists = [list(own.values()) for own in self.heuristics]
        if init in ("default", "all"):
            return lists
        if init == "random":
            return [[own[rng.integers(len(own))]] for own in lists]
        chosen = [entry if isinstance(entry, list) else [entry] for entry in init]
        if len(chosen) != 2 or not all(chosen):
            raise InputError("init: give heuristics for both players, as in init=[min_cut,uniform]")
        return [[self._heuristic(p, name) for name in own] for p, own in enumerate(chosen)]

    def _heuristic(self, player: int, name: float | str) -> Policy:
        own = self.heuristics[player]
        if name not in own:
            raise InputError(
                f"init: the {self.player_names[player]} has {', '.join(own)}, and not {name!r}"
            )
        return own[str(name)]

    def payoffs(self, block: Block[Policy], seed: int = 0, measure: Measure | None = None) -> Cells:
        return sampled_cells(self._play, block, seed, measure)

    def _play(self, profile: tuple[Policy, ...], rng: np.random.Generator) -> Payoffs:
        ensembles, parts = [PolicyEnsemble([policy]) for policy in profile], []
        for done in range(0, self.episodes, BATCH_EPISODES):
            batch = Batch.start(self.mechanics, min(BATCH_EPISODES, self.episodes - done), rng)
            members = np.zeros(len(batch.keys), dtype=np.int64)
            for step in range(self.horizon):
                defences, attacks = (own.act(members, batch, step) for own in ensembles)
                batch.advance(self.mechanics, step, defences, attacks)
            parts.append(batch.payoffs)
        return np.concatenate(parts)

    def simulator(self) -> AttackGraphSimulator:
        return AttackGraphSimulator(self.graph, self.mechanics)

    def encode(self, player: int, strategy: Policy) -> Arrays:
        return {"name": np.array(strategy.name), **strategy.network.encode()}

    def decode(self, player: int, arrays: Arrays) -> Policy:
        network = Network.decode(arrays, self.mechanics.spaces(player))
        return Policy(player, network, self.graph, self.mechanics, str(arrays["name"]))

    def is_strategy(self, player: int, candidate: object) -> bool:
        return (
            isinstance(candidate, Policy)
            and candidate.player == player
            and candidate.mechanics.spaces(player) == self.mechanics.spaces(player)
        )

    def label(self, player: int, strategy: Policy) -> str | None:
        return strategy.name or None

    def definition(self) -> Arrays:
        rules = {"horizon": self.horizon, "discount": self.discount, "episodes": self.episodes}
        return {name: np.asarray(value) for name, value in (self.graph._asdict() | rules).items()}

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "AttackGraphGame":
        horizon, episodes = int(arrays["horizon"]), int(arrays["episodes"])
        return cls(Graph.decode(arrays), horizon, float(arrays["discount"]), episodes)


@checked
def attack_graph_game(
    path: str | Path | None = None,
    *,
    nodes: PositiveCount = 100,
    edges: Count | None = None,
    goals: PositiveCount | None = None,
    and_share: Probability = 0.0,
    seed: Count = 0,
    horizon: Annotated[int, Field(ge=1, le=200, strict=True)] = 10,
    discount: Probability = 0.9,
    episodes: EpisodeCount = 512,
) -> AttackGraphGame:
    """The game on the graph in a JSON file, or on a random graph.

    Args:
        path: The file; None gives a random graph.
        nodes: Of the random graph.
        edges: By default three for each node, if there is room.
        goals: The fewest goals, by default 16% of the nodes. Every leaf is one in any case.
        and_share: The chance that a node with parents is an AND node.
        seed: Of the random graph, which the run's own seed does not change.
        horizon: The steps of an episode.
        discount: The weight of a step's payoffs against those of the step before.
        episodes: A cell is the mean of so many.

    Examples:
        >>> games.attack_graph_game(nodes=6, horizon=3)
        <AttackGraphGame: 2 players, 6 nodes, 15 edges, horizon 3, sampled payoffs>
    """
    if path:
        graph = read_graph(path)
    else:
        edges = min(3 * nodes, nodes * (nodes - 1) // 2) if edges is None else edges
        goals = round(0.16 * nodes) if goals is None else goals
        graph = random_graph(nodes, edges, goals, and_share, generator(seed, "attack graph"))
    return AttackGraphGame(graph, horizon, discount, episodes)
