"""Attack graphs: which nodes are attacked, which are defended, and which fall."""

from functools import cached_property
from itertools import groupby
from typing import cast

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Support
from psro_ro.behaviour.deviations import Deviations
from psro_ro.behaviour.narrator import Narrator, examples
from psro_ro.behaviour.sheets import (
    MAX_ROWS,
    Cell,
    Figure,
    Sheet,
    Traffic,
    ranked,
)
from psro_ro.games.attack_graph.game import AttackGraphGame
from psro_ro.games.attack_graph.graph import Graph
from psro_ro.games.attack_graph.mechanics import DEFENDER
from psro_ro.games.attack_graph.traffic import Episodes, sample_episodes
from psro_ro.support.arrays import Bools, Floats

EPISODES = 400
MAX_ENTRIES = 2**24
"""Episodes times steps times nodes. A very large game is sampled less."""
SHOWN_NODES, NAMED_NODES, TOLD_STEPS = 8, 5, 4


class AttackGraphNarrator(Narrator):
    @property
    def _graph(self) -> Graph:
        return cast(AttackGraphGame, self.game).graph

    def _episodes_of(self, support: Support) -> Episodes:
        game, rng = cast(AttackGraphGame, self.game), self.rng("example plays")
        count = min(EPISODES, MAX_ENTRIES // (game.horizon * len(game.graph.ids)))
        profiles = support.profiles[support.drawn(rng.random(count))]
        return sample_episodes(game, support.strategies, profiles, rng)

    @cached_property
    def _episodes(self) -> Episodes:
        return self._episodes_of(self.answer.support)

    def traffic(self) -> Traffic:
        graph, episodes = self._graph, self._episodes
        attacked, defended = (own.mean(axis=(0, 1)).round(4).tolist() for own in episodes[:2])
        nodes = graph.ids.tolist(), graph.is_goal.tolist(), attacked, defended
        edges = graph.sources.tolist(), graph.targets.tolist(), episodes.edges.round(4).tolist()
        return Traffic(*nodes, *edges)

    def particulars(self) -> list[Sheet]:
        graph, episodes = self._graph, self._episodes
        note = f"Estimates from {len(episodes.payoffs)} episodes, and ± is a standard error."
        counts = {
            "nodes attacked": episodes.attacked,
            "nodes defended": episodes.defended,
            "nodes active": episodes.active,
            "goals active": episodes.active[..., graph.is_goal],
        }
        totals = ranked(([k], [_mean(own.sum(axis=2).mean(axis=1))]) for k, own in counts.items())
        rates = [own.mean(axis=1) for own in episodes[:3]]
        busy = (rates[0] + rates[1]).mean(axis=0)
        nodes: list[tuple[list[str], list[Cell]]] = [
            ([self._node(k)], [_mean(own[:, k], is_share=True) for own in rates])
            for k in np.argsort(-busy, kind="stable")[:MAX_ROWS].tolist()
        ]
        title, columns = "The nodes most fought over", ["attacked", "defended", "active"]
        return [
            Sheet("In an average step", ("",), ["number"], totals, note, bar=0),
            Sheet(title, ("",), columns, ranked(nodes), f"Shares of steps. {note}", SHOWN_NODES),
        ]

    def _node(self, position: int) -> str:
        return f"{'goal' if self._graph.is_goal[position] else 'node'} {self._graph.ids[position]}"

    def _nodes(self, chosen: Bools) -> str:
        ids = self._graph.ids[chosen].tolist()
        if len(ids) > NAMED_NODES:
            return f"{len(ids)} nodes"
        return "{" + ", ".join(map(str, ids)) + "}" if ids else "nothing"

    def plays(self) -> Sheet:
        return examples(map(self._told, range(len(self._episodes.payoffs))))

    def _told(self, k: int) -> str:
        """Steps that are told alike are told once."""
        episodes, told = self._episodes, []
        held = episodes.active[k][:, self._graph.is_goal].sum(axis=1)
        steps = [
            f"attack {self._nodes(attacked)}, defend {self._nodes(defended)}"
            + f", {goals} goal{'s' * int(goals > 1)} active" * bool(goals)
            for attacked, defended, goals in zip(
                *(own[k] for own in episodes[:2]), held, strict=True
            )
        ]
        for text, alike in groupby(range(1, len(steps) + 1), lambda step: steps[step - 1]):
            first, *rest = alike
            told.append(f"steps {first} to {rest[-1]}: {text}" if rest else f"step {first}: {text}")
        return words.story(told, episodes.payoffs[k], TOLD_STEPS, 1)

    def change(self, deviations: Deviations) -> str:
        player, support = deviations.player, Support.of(deviations.case.answer)
        both = support, support.deviating(player, deviations.tried[deviations.best])
        verb = "defends" if player == DEFENDER else "attacks"
        old, new = (
            (own.defended if player == DEFENDER else own.attacked).mean(axis=(0, 1))
            for own in map(self._episodes_of, both)
        )
        most = int(np.abs(new - old).argmax())
        return (
            f"It {verb} about {new.sum():.1f} nodes a step, against {old.sum():.1f}, and "
            f"{self._node(most)} in about {new[most]:.0%} of steps, against {old[most]:.0%}."
        )


def _mean(samples: Floats, is_share: bool = False) -> Figure:
    error = float(samples.std(ddof=1) / np.sqrt(len(samples)))
    return Figure(float(samples.mean()), error, is_share=is_share)
