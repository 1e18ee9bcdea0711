"""A game tree as flat arrays: its nodes, and its sequence form (von Stengel 1996)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from psro_ro.support.arrays import Arrays, Floats, Ints, Payoffs, digest

CHANCE, TERMINAL = -1, -4
"""The movers that are not players, numbered as in OpenSpiel."""


Labels: TypeAlias = dict[str, list[str]]
"""The label of each of a player's information states, in order, with those of its actions."""


class Nodes(NamedTuple):
    """`[node]` arrays. Node 0 is the root, and children stand together, after their parent."""

    mover: Ints
    index: Ints  # type: ignore[assignment]
    """The mover's information state, or at a terminal node the row of `Tree.outcomes`."""
    first_child: Ints
    children: Ints
    """How many there are: one for each legal action or chance outcome, in OpenSpiel's order."""
    action: Ints
    """The OpenSpiel action that leads here."""
    probability: Floats
    """Of that action if chance takes it, else 1."""


class Terminals(NamedTuple):
    """The terminal nodes, which are all that payoffs and responses need."""

    sequences: Ints
    """`[terminal, player]`: each player's last own move on the way."""
    chance: Floats
    """`[terminal]`: the product of the chance probabilities on the way."""
    outcome: Ints
    """`[terminal]`: the row of `Tree.outcomes`."""


class Naming(Protocol):
    """What a game tells of one player's information states, so that a strategy can be shown."""

    player: int

    @property
    def exposure(self) -> Floats:
        """`[state]`: the probability that chance, and others who play uniformly, allow it."""

    def actions(self, states: Ints) -> list[list[str]]:
        """The names of the legal actions at each of `states`."""


@dataclass(frozen=True, eq=False)
class InformationStates:
    """One player's information states, each after those that lead to it.

    A sequence is a state and one of its legal actions. Sequence 0 stands for no move yet.
    """

    starts: Ints
    """`[state + 1]`: state `i` has the sequences from `starts[i]` up to `starts[i + 1]`."""
    parents: Ints
    """`[state]`: the player's sequence that leads here."""
    actions: Ints
    """`[sequence]`: its OpenSpiel action."""
    nodes: Ints
    """`[state]`: the first of its nodes."""
    text: NDArray[np.uint8]
    """`names` as JSON, so that a run that never asks for them does not parse them."""
    labels: Labels | None = None
    """Those of the game's file, if it has one. They are not among the tree's arrays."""
    naming: Naming | None = None
    """Given by the game. It holds the whole tree, so it is not sent to other processes."""

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "naming"}

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def names(self) -> dict[str, int]:
        """The state of each of OpenSpiel's information state strings, in order."""
        return {name: state for state, name in enumerate(json.loads(self.text.tobytes()))}

    @cached_property
    def label_starts(self) -> dict[str, int]:
        """The first sequence of each state of `labelled`."""
        return dict(zip(self.labelled(), self.starts[:-1].tolist(), strict=True))

    def labelled(self) -> Labels:
        """The file's labels, or else OpenSpiel's information state strings and action numbers."""
        if self.labels is not None:
            return self.labels
        actions = np.split(self.actions.astype(str), self.starts)[1:-1]
        return {name: own.tolist() for name, own in zip(self.names, actions, strict=True)}

    def per_sequence(self, values: Floats, empty: float) -> Floats:
        """`[state]` values repeated for each sequence of the state, after one for sequence 0."""
        return np.concatenate([[empty], np.repeat(values, np.diff(self.starts))])


_STATE_ARRAYS = ("starts", "parents", "actions", "nodes", "text")


@dataclass(frozen=True, eq=False)
class Tree:
    """A turn-based game with explicit chance and perfect recall."""

    nodes: Nodes
    terminals: Terminals
    outcomes: Payoffs
    """`[outcome, player]`: the distinct payoff vectors."""
    states: tuple[InformationStates, ...]
    """For each player."""

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"outcomes": self.outcomes}
        arrays |= {f"nodes.{key}": array for key, array in self.nodes._asdict().items()}
        arrays |= {f"terminals.{key}": array for key, array in self.terminals._asdict().items()}
        for player, own in enumerate(self.states):
            arrays |= {f"states{player}.{key}": getattr(own, key) for key in _STATE_ARRAYS}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def part(name: str, keys: Sequence[str]) -> list[Any]:
            return [arrays[f"{name}.{key}"] for key in keys]

        players = range(arrays["outcomes"].shape[1])
        return cls(
            Nodes(*part("nodes", Nodes._fields)),
            Terminals(*part("terminals", Terminals._fields)),
            arrays["outcomes"],
            tuple(InformationStates(*part(f"states{p}", _STATE_ARRAYS)) for p in players),
        )

    def digest(self) -> str:
        """Equal for two trees just when their strategies and payoffs mean the same."""
        return digest(self.to_arrays().values(), shapes=False)

    def histories(self, nodes: Ints) -> list[list[int]]:
        """The OpenSpiel actions that lead to each of `nodes`."""
        order = np.argsort(self.nodes.first_child)
        parents = [0, *np.repeat(order, self.nodes.children[order]).tolist()]
        actions, histories = self.nodes.action.tolist(), []
        for node in nodes.tolist():
            backwards = []
            while node:
                backwards.append(actions[node])
                node = parents[node]
            histories.append(backwards[::-1])
        return histories
