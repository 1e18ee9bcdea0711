"""Strategies of the attack-graph game, and acting for many of them at once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from psro_ro.games.attack_graph.episodes import Batch, drop_half, update_beliefs
from psro_ro.games.attack_graph.graph import Graph
from psro_ro.games.attack_graph.mechanics import ATTACKER, DEFENDER, Mechanics
from psro_ro.networks import Ensemble, Network
from psro_ro.support.arrays import Bools, Ints
from psro_ro.support.display import described
from psro_ro.support.errors import InputError

UNIFORM, VALUE_PROPAGATION = "uniform", "value_propagation"


@dataclass(frozen=True, eq=False)
class Policy:
    """Takes every legal action to which its network gives a positive score.

    The heuristic named `uniform` then keeps each of them by the toss of a coin.
    """

    player: int
    network: Network = field(repr=False)
    graph: Graph = field(repr=False)
    mechanics: Mechanics = field(repr=False)
    name: str = ""
    """A heuristic's name. A learned policy has none."""

    def __repr__(self) -> str:
        return described(
            self, "defender" if self.player == DEFENDER else "attacker", self.name or self.network
        )

    def defend(
        self,
        past: Sequence[tuple[Collection[int], Collection[int]]] = (),
        rng: np.random.Generator | None = None,
    ) -> list[int]:
        """The nodes to defend, given for each step so far the nodes defended and those alerting."""
        batch = self._episode(DEFENDER, len(past), rng)
        for step, (defended, alerts) in enumerate(past):
            batch.observe(self.mechanics, DEFENDER, step)
            update_beliefs(self.mechanics, batch, self._flags(defended), self._flags(alerts))
        nodes: list[int] = self.graph.ids[self._choose(batch, len(past))].tolist()
        return nodes

    def attack(
        self, step: int, active: Collection[int], rng: np.random.Generator | None = None
    ) -> list[int | tuple[int, int]]:
        """The AND nodes, and the edges `(source, target)`, to attack at a step counted from 0."""
        batch = self._episode(ATTACKER, step, rng)._replace(active=self._flags(active))
        chosen, ids = self._choose(batch, step), self.graph.ids.tolist()
        pairs = zip(self.mechanics.edges[chosen], self.mechanics.targets[chosen], strict=True)
        return [ids[to] if e < 0 else (ids[self.graph.sources[e]], ids[to]) for e, to in pairs]

    def _episode(self, player: int, step: int, rng: np.random.Generator | None) -> Batch:
        if player != self.player:
            raise InputError("player 0 has defend(), and player 1 has attack()")
        if not 0 <= step < len(self.mechanics.discounts):
            raise InputError(f"step {step} is not from 0 to {len(self.mechanics.discounts) - 1}")
        return Batch.start(self.mechanics, 1, np.random.default_rng(rng))

    def _flags(self, ids: Collection[int]) -> Bools:
        if unknown := set(ids) - set(self.graph.ids.tolist()):
            raise InputError(f"the graph has no node {unknown.pop()!r}")
        return np.isin(self.graph.ids, list(ids))[None]

    def _choose(self, batch: Batch, step: int) -> Bools:
        chosen: Bools = PolicyEnsemble([self]).act(np.zeros(1, dtype=np.int64), batch, step)[0]
        return chosen


class PolicyEnsemble:
    """Policies of one player, of which each episode follows one."""

    def __init__(self, policies: Sequence[Policy]) -> None:
        self._player, self._mechanics = policies[0].player, policies[0].mechanics
        spaces = self._mechanics.spaces(self._player)
        self._ensemble = Ensemble([policy.network for policy in policies], spaces)
        self._is_uniform = np.array([policy.name == UNIFORM for policy in policies])
        self._constant_choices: Bools | None = None
        """`[member, action]`, if all are heuristics that want the same set whatever they see."""
        if all(policy.name not in ("", VALUE_PROPAGATION) for policy in policies):
            blank = np.zeros((len(policies), spaces.width), dtype=np.float32)
            self._constant_choices = self._ensemble.scores(np.arange(len(policies)), blank) > 0

    def act(self, members: Ints, batch: Batch, step: int) -> Bools:
        """`[episode, action]`: the sets that the policies `members[episode]` choose."""
        mechanics, player = self._mechanics, self._player
        if self._constant_choices is None:
            choices = self._ensemble.choose(members, *batch.observe(mechanics, player, step))
        else:
            choices = self._constant_choices.take(members, axis=0)
            if player == ATTACKER:
                choices &= batch.observe(mechanics, player, step)[1]
        drop_half(batch.keys, player, step, self._is_uniform[members], choices)
        return choices
