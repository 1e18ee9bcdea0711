"""The part of a game's tree that searches have met so far, in flat arrays.

It is only a cache: no result and no count of work depends on what it holds.
"""

import ctypes
import threading
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyspiel

from psro_ro.games.base import Measure, NotExact
from psro_ro.games.tree.layout import CHANCE
from psro_ro.games.tree.listing import ImperfectRecall
from psro_ro.games.tree.players import Strategy
from psro_ro.games.tree.spiel import (
    SpielGame,
    SpielState,
    as_input_error,
    check_chances,
    check_returns,
)
from psro_ro.support.arrays import Floats, Ints, Payoffs
from psro_ro.support.errors import InputError

MAX_WORDS = 200_000_000
"""Of all nodes together, at four bytes each."""
MAX_STATES = 6_000_000
MAX_TEXT = 400_000_000
"""Characters in all information state strings."""
MAX_OPTIONS = 4_000_000
"""Actions in all distinct lists of legal actions or chance outcomes."""
MAX_OUTCOMES = 1_000_000
MAX_LIVE = 5000
"""OpenSpiel states kept at hand. Any other is reached again from the nearest ancestor."""
CHOICE_SLOTS = 2**21

STATE, PARENT, POSITION, CHILDREN = range(4)
"""The words of a node: its row of `states`, its parent, which child of that it is, and then its
children. A child is a node, or `-1 - outcome` at the end of the game, or 0 while it is unknown."""

ROOT = 0
"""A chance node of our own, whose only child is the start of the game."""

STATE_FIELDS = np.dtype(
    [
        ("mover", np.int32),
        ("first", np.int32),  # in `actions` and `probabilities`
        ("count", np.int32),
        ("code", np.uint32),  # a hash that does not depend on when the state was met
        ("before", np.int32),  # the mover's last state, 0 if none, and -1 until it is known
        ("before_position", np.int32),
        ("branch", np.int32),  # scratch space of a search
    ]
)

USE_LEARNER = "use oracle=dqn or oracle=ppo"

FAILED = -1
"""What a callback gives when the search cannot go on."""

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Known(NamedTuple):
    """What kernels read of the tree, and the callbacks by which they ask for more."""

    nodes: Ints
    states: Any
    """Information states, and the distinct kinds of chance node."""
    actions: Ints
    probabilities: Floats
    choices: Ints
    """`[slot, 2]`: a strategy's number and a state as one key, and the position of its move."""
    values: Floats
    """`[outcome, k]`: the measure of this search, or NaN until it is needed."""
    grow: Callable[[int], int]
    """Given `node << 32 | position`, fills in that child."""
    choose: Callable[[int], int]
    """Given `node << 32 | number`, the position of that strategy's move."""
    measure: Callable[[int], int]
    """Given an outcome, fills in its `values`."""


class Full(Exception):
    """The tree has reached one of its limits on memory."""


class LazyTree:
    """Asks OpenSpiel about each node once, when a kernel first needs it."""

    def __init__(self, game: SpielGame) -> None:
        self.game, self.lock = game, threading.RLock()
        self._numbers: WeakKeyDictionary[Strategy, int] = WeakKeyDictionary()
        self._unused_numbers = count(1)
        self._forgetful: NotExact | None = None
        self.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game,)

    def clear(self) -> None:
        """Forget every node. The arrays take memory only as they are written."""
        self._nodes = np.zeros(MAX_WORDS, dtype=np.int32)
        self._states = np.zeros(MAX_STATES, dtype=STATE_FIELDS)
        self._actions = np.zeros(MAX_OPTIONS, dtype=np.int32)
        self._probabilities = np.zeros(MAX_OPTIONS)
        self._choices = np.zeros((CHOICE_SLOTS, 2), dtype=np.int64)
        self._states[0], self._probabilities[0] = (CHANCE, 0, 1, 0, 0, 0, 0), 1.0
        self._words, self._options, self._characters = CHILDREN + 1, 1, 0
        self._indices: list[dict[Any, int]] = [{} for _ in range(self.game.num_players() + 1)]
        """For each player and last for chance: the row of each state."""
        self._menus: dict[Any, tuple[int, list[int]]] = {}
        self._live: dict[int, SpielState] = {}
        self._outcome_indices: dict[tuple[float, ...], int] = {}
        self.outcomes: list[Payoffs] = []
        self.names: list[str] = [""]
        self.legal: list[list[int]] = [[0]]
        """These two are `[state]`."""

    @property
    def is_empty(self) -> bool:
        return self._words == CHILDREN + 1

    def numbers(self, strategies: Sequence[Strategy]) -> list[int]:
        """A number for each strategy, which no other ever gets."""
        known = self._numbers
        return [known.get(s) or known.setdefault(s, next(self._unused_numbers)) for s in strategies]

    @contextmanager
    def opened(self, strategies: Sequence[Strategy], measure: Measure, k: int) -> Iterator[Known]:
        """For one search among `strategies`. What a callback raised is raised at the end."""
        if self._forgetful:
            raise self._forgetful
        numbered = dict(zip(self.numbers(strategies), strategies, strict=True))
        values = np.empty((MAX_OUTCOMES, k))
        values[: len(self.outcomes)] = np.nan
        self._values, errors = values, list[BaseException]()

        def choose(code: int) -> int:
            node, number = divmod(code, 2**32)
            state = self._nodes[node + STATE]
            legal = self.legal[state]
            return legal.index(numbered[number].move(self.names[state], legal, lambda: at(node)))

        def fill(outcome: int) -> int:
            # One at a time, since rounding may depend on the rest of a batch.
            values[outcome] = measure(self.outcomes[outcome][None])[0]
            return 0

        at = self._state_at
        callbacks = (_callback(answer, errors) for answer in (self._grower(), choose, fill))
        states = self._states.view(np.recarray)
        arrays = self._nodes, states, self._actions, self._probabilities, self._choices
        yield Known(*arrays, values, *callbacks)
        if errors:
            self.clear()  # a node may be half written, or not checked for recall
            if isinstance(errors[0], pyspiel.SpielError):
                raise as_input_error(str(self.game), errors[0]) from None
            raise errors[0]

    def moves(self, plan: Ints) -> dict[str, int]:
        """From rows of a state and a position to information state strings and actions."""
        return {self.names[state]: self.legal[state][position] for state, position in plan.tolist()}

    def forgetful(self, state: int) -> NotExact:
        """Note that the mover reaches this state in two ways, which ends all searches."""
        cause = ImperfectRecall(int(self._states[state]["mover"]), state, self.names[state])
        self._forgetful = NotExact(f"{cause}, so it has no exact responses: {USE_LEARNER}")
        return self._forgetful

    def _grower(self) -> Callable[[int], int]:
        """A search spends most of its time here, so all that this reads is close at hand."""
        nodes, live, legal, indices = self._nodes.data, self._live, self.legal, self._indices
        outcomes = self._outcome_indices

        def grow(code: int) -> int:
            parent, position = code >> 32, code & 0xFFFFFFFF
            if parent == ROOT:
                state = self.game.new_initial_state()
            else:
                before = live.get(parent) or self._state_at(parent)
                state = before.child(legal[nodes[parent]][position])
            if state.is_terminal():
                paid = tuple(state.returns())
                outcome = outcomes[paid] if paid in outcomes else self._new_outcome(state, paid)
                nodes[parent + CHILDREN + position] = -1 - outcome
                return 0
            mover = state.current_player()
            if mover == CHANCE:
                name = options = tuple(state.chance_outcomes())
                if not (index := indices[CHANCE].get(name, 0)):
                    check_chances(state, [chance for _, chance in options])
                    index = self._new_state(mover, name, options)
            else:
                name, options = state.information_state_string(mover), state.legal_actions()
                index = indices[mover].get(name) or self._new_state(mover, name, tuple(options))
                if options != legal[index]:
                    raise self.forgetful(index)
            node = self._words
            if (end := node + CHILDREN + len(options)) > MAX_WORDS:
                raise Full
            self._words = end
            nodes[node + STATE], nodes[node + PARENT] = index, parent
            nodes[node + POSITION], nodes[parent + CHILDREN + position] = position, node
            if len(live) > MAX_LIVE:
                live.clear()
            live[node] = state
            return 0

        return grow

    def _state_at(self, node: int) -> SpielState:
        nodes, live, path = self._nodes.data, self._live, []
        while node not in live and nodes[node + PARENT] != ROOT:
            path.append(node)
            node = nodes[node + PARENT]
        state = live.get(node) or self.game.new_initial_state()
        if len(live) > MAX_LIVE:
            live.clear()
        for child in reversed(path):
            action = self.legal[nodes[node + STATE]][nodes[child + POSITION]]
            node, state = child, state.child(action)
            live[node] = state
        return state

    def _new_state(self, mover: int, name: Any, options: tuple[Any, ...]) -> int:
        index, text = len(self.names), name if mover != CHANCE else ""
        self._characters += len(text)
        if index == MAX_STATES or self._characters > MAX_TEXT:
            raise Full
        first, actions = self._menus.get(options) or self._new_menu(mover, options)
        self._states[index] = mover, first, len(actions), zlib.crc32(text.encode()), -1, 0, 0
        self.names.append(text)
        self.legal.append(actions)
        self._indices[mover][name] = index
        return index

    def _new_menu(self, mover: int, options: tuple[Any, ...]) -> tuple[int, list[int]]:
        if not options:
            raise InputError(f"{self.game}: has a state with no legal action")
        first, end = self._options, self._options + len(options)
        if end > MAX_OPTIONS:
            raise Full
        actions = [option[0] if mover == CHANCE else option for option in options]
        self._actions[first:end], self._options = actions, end
        if mover == CHANCE:
            self._probabilities[first:end] = [probability for _, probability in options]
        self._menus[options] = first, actions
        return first, actions

    def _new_outcome(self, state: SpielState, paid: tuple[float, ...]) -> int:
        check_returns(state, paid)
        if (outcome := len(self.outcomes)) == MAX_OUTCOMES:
            raise Full
        if not np.isfinite(paid).all():
            raise InputError(f"{self.game}: has payoffs that are not finite")
        self.outcomes.append(np.array(paid))
        self._values[outcome], self._outcome_indices[paid] = np.nan, outcome
        return outcome


def _callback(answer: Callable[[int], int], errors: list[BaseException]) -> Any:
    """`answer` for a kernel to call. Once it has raised, it gives `FAILED`.

    ctypes drops exceptions. A generator resumes inside its `try`, so it catches even an interrupt
    that arrived while the kernel ran, which a function would meet before its first line.
    """

    def answers() -> Generator[int, int, None]:
        try:
            request = yield 0
            while True:
                request = yield answer(request)
        except GeneratorExit:
            return
        except BaseException as error:
            errors.append(error)
        while True:
            yield FAILED

    generator = answers()
    next(generator)
    return _CALLBACK(generator.send)
