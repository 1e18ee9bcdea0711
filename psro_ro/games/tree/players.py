"""Strategies that play on OpenSpiel's own states, in a game with no compiled tree."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from psro_ro.games.tree.spiel import SpielGame, SpielState, one_line_errors
from psro_ro.networks import Ensemble, Network, Spaces
from psro_ro.support.arrays import Arrays, Bools, Float32s
from psro_ro.support.display import counted, described
from psro_ro.support.errors import InputError


class View:
    """What a network is shown: whichever of OpenSpiel's two tensors the game has.

    The information state recalls the past, and the observation makes the present easy to read.
    """

    def __init__(self, game: SpielGame) -> None:
        self._parts: dict[str, slice] = {}
        features = 0
        with one_line_errors(str(game)):
            for tensor in ("information_state_tensor", "observation_tensor"):
                if getattr(game.get_type(), f"provides_{tensor}"):
                    start, features = features, features + getattr(game, f"{tensor}_size")()
                    self._parts[tensor] = slice(start, features)
        self.spaces = Spaces(features, game.num_distinct_actions())

    def observe(self, states: Sequence[SpielState], player: int) -> tuple[Float32s, Bools]:
        observations = np.empty((len(states), self.spaces.features), dtype=np.float32)
        legal = np.zeros((len(states), self.spaces.actions), dtype=bool)
        for row, state in enumerate(states):
            for tensor, part in self._parts.items():
                observations[row, part] = getattr(state, tensor)(player)
            legal[row, state.legal_actions()] = True
        return observations, legal


@dataclass(frozen=True, eq=False)
class NetworkStrategy:
    """A network's greedy policy or, with no network, the uniform one."""

    view: View = field(repr=False)
    network: Network | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return described(self, self.network or "uniform")

    @property
    def is_pure(self) -> bool:
        return self.network is not None

    def move(self, name: str, legal: list[int], state: Callable[[], SpielState]) -> int:
        """The network's action at the information state `name`, of which `state` gives a node."""
        return self.action(state())

    def action(self, state: SpielState) -> int:
        """The network's, at an OpenSpiel state."""
        seen = self.view.observe([state], state.current_player())
        return int(self._ensemble.choose(np.zeros(1, np.int64), *seen).argmax())

    @cached_property
    def _ensemble(self) -> Ensemble:
        return Ensemble([self.network] if self.network else [], self.view.spaces)

    def action_probabilities(self, state: SpielState) -> dict[int, float]:
        """Of each legal action, at an OpenSpiel state."""
        legal = state.legal_actions()
        if self.network is None:
            return dict.fromkeys(legal, 1 / len(legal))
        chosen = self.action(state)
        return {action: float(action == chosen) for action in legal}

    def encode(self) -> Arrays:
        return self.network.encode() if self.network else {"uniform": np.array(True)}


@dataclass(frozen=True, eq=False)
class ListedStrategy:
    """A pure strategy: an action for some information state strings, and a rule for all others.

    The rule is the first legal action or, given a `seed`, one drawn from it and the string.
    """

    moves: Mapping[str, int] = field(default_factory=dict, repr=False)
    seed: int = 0
    is_cut_short: bool = False
    """Whether it is a response whose search ran out of steps, so that it may not be best."""

    is_pure = True
    network = None

    def __repr__(self) -> str:
        moves = counted(len(self.moves), "listed move")
        rule = f"one drawn from seed {self.seed}" if self.seed else "the first legal one"
        return described(self, "pure", moves, f"elsewhere {rule}", "cut short" * self.is_cut_short)

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> Self:
        return cls(seed=int(rng.integers(1, 2**31)))

    def move(self, name: str, legal: list[int], state: Callable[[], SpielState]) -> int:
        if (action := self.moves.get(name)) is None:
            if not self.seed:
                return legal[0]
            # The checksum is linear, so the product mixes the seed in.
            return legal[(zlib.crc32(name.encode()) * (2 * self.seed + 1) >> 24) % len(legal)]
        if action not in legal:
            raise InputError(f"a strategy's action {action} is not legal at {name!r:.60}")
        return action

    def action(self, state: SpielState) -> int:
        """At an OpenSpiel state."""
        return self.move(state.information_state_string(), state.legal_actions(), lambda: state)

    def action_probabilities(self, state: SpielState) -> dict[int, float]:
        """Of each legal action, at an OpenSpiel state."""
        chosen = self.action(state)
        return {action: float(action == chosen) for action in state.legal_actions()}

    @cached_property
    def packed(self) -> bytes:
        """All of it, compressed: the strings largely repeat each other."""
        content = [self.seed, self.is_cut_short, dict(self.moves)]
        return zlib.compress(json.dumps(content, sort_keys=True).encode())

    def encode(self) -> Arrays:
        return {"moves": np.frombuffer(self.packed, dtype=np.uint8)}

    @classmethod
    def decode(cls, arrays: Arrays) -> Self:
        try:
            seed, is_cut_short, moves = json.loads(zlib.decompress(arrays["moves"].tobytes()))
            actions = {name: int(action) for name, action in moves.items()}
            return cls(actions, int(seed), bool(is_cut_short))
        except (zlib.error, ValueError, TypeError, AttributeError):
            raise InputError("a stored strategy is damaged") from None


Strategy: TypeAlias = NetworkStrategy | ListedStrategy
