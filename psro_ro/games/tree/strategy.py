"""Behavioural strategies in a compiled tree, and their OpenSpiel form."""

from collections.abc import Mapping, Sequence
from itertools import compress, islice
from typing import Any, Self

import numpy as np
import pyspiel
from numpy.typing import ArrayLike

from psro_ro.games.sequences import realization_plan
from psro_ro.games.tree.layout import InformationStates
from psro_ro.games.tree.spiel import SpielPolicy, SpielState
from psro_ro.goals import Block
from psro_ro.support.arrays import Arrays, Floats, Ints, marginal, product
from psro_ro.support.display import brief, counted, described, html_table
from psro_ro.support.errors import InputError

MAX_SHOWN_STATES, MAX_STATES_IN_TABLE, MAX_STATES_IN_LINE = 50, 12, 3


class TreeStrategy:
    """What one player does at each of their information states.

    `probabilities` is `[sequence]`: of each action at its state, and 1 for sequence 0. `attached`
    arrays, such as those of the network that the strategy came from, are stored with it.

    Its constructors take the player's `states`, which are `game.tree.states[player]`.

    Examples:
        >>> game = games.openspiel_game("kuhn_poker")
        >>> print(game.strategy(0, {"0": "0", "1": "1", "2": "1"}))
        0: Pass
        0pb: Pass 0.5, Bet 0.5
        1: Bet
        2: Bet
    """

    def __init__(
        self, states: InformationStates, probabilities: Floats, attached: Arrays | None = None
    ) -> None:
        self.states, self.probabilities, self.attached = states, probabilities, attached or {}
        plan = realization_plan(states.starts, states.parents, probabilities)
        self.played: Ints = np.flatnonzero(plan)
        """The sequences that the strategy's own moves allow."""
        self.plan: Floats = plan[self.played]
        """For each of those, the product of the probabilities of its moves."""

    @classmethod
    def pure(cls, states: InformationStates, choices: Ints, attached: Arrays | None = None) -> Self:
        """`choices` is `[state]`: the position of the chosen action among the legal ones."""
        probabilities = np.zeros(len(states.actions))
        probabilities[0] = probabilities[states.starts[:-1] + choices] = 1.0
        return cls(states, probabilities, attached)

    @classmethod
    def drawn(cls, states: InformationStates, rng: np.random.Generator) -> Self:
        """A pure strategy drawn from `rng`, each as likely as any other."""
        return cls.pure(states, rng.integers(np.diff(states.starts)))

    @classmethod
    def proportional(cls, states: InformationStates, weights: Floats) -> Self:
        """In proportion to `[sequence]` `weights`, and uniform at a state where all are zero."""
        totals = states.per_sequence(np.add.reduceat(weights, states.starts[:-1]), weights[0])
        uniform = states.per_sequence(1 / np.diff(states.starts), 1.0)
        return cls(states, np.divide(weights, totals, out=uniform, where=totals > 0))

    @classmethod
    def uniform(cls, states: InformationStates) -> Self:
        """Every legal action equally likely, at every state."""
        return cls.proportional(states, np.ones(len(states.actions)))

    @classmethod
    def mixed(cls, strategies: Sequence["TreeStrategy"], mixture: Floats) -> Self:
        """The one strategy that plays like a `mixture` of `strategies` (Kuhn's theorem)."""
        states = strategies[0].states
        plan = np.zeros(len(states.actions))
        for strategy, weight in zip(strategies, mixture, strict=True):
            plan[strategy.played] += weight * strategy.plan
        return cls.proportional(states, plan)

    @classmethod
    def from_labels(
        cls, states: InformationStates, moves: Mapping[str, str | Mapping[str, float]]
    ) -> Self:
        """From `moves`, as `by_label` gives them. One action may stand for a state's row."""
        labels, weights = states.labelled(), np.zeros(len(states.actions))
        weights[0] = 1.0
        for state, move in moves.items():
            if state not in labels:
                known = ", ".join(map(repr, islice(labels, 10))) + ", ..." * (len(labels) > 10)
                raise InputError(f"this player has no information set {state!r}; they have {known}")
            given, actions = {move: 1.0} if isinstance(move, str) else move, labels[state]
            own = np.array([given.get(action, 0.0) for action in actions])
            if given.keys() - set(actions) or not (own.min() >= 0 and abs(own.sum() - 1) <= 1e-9):
                raise InputError(
                    f"{state!r}: give one of the actions {actions!r:.200}, "
                    "or probabilities of them that sum to 1"
                )
            start = states.label_starts[state]
            weights[start : start + len(own)] = own
        return cls.proportional(states, weights)

    def by_label(self, reached: bool = False) -> dict[str, dict[str, float]]:
        """Each action's probability at each state, or at those `reached` by its own moves."""
        states, probabilities = self.states, self.probabilities.tolist()
        shown = np.isin(states.parents, self.played) | (not reached)
        return {
            state: {a: probabilities[k] for k, a in enumerate(actions, states.label_starts[state])}
            for state, actions in compress(states.labelled().items(), shown)
        }

    def by_name(self, reached: bool = False) -> dict[str, dict[str, float]]:
        """As `by_label`, with an OpenSpiel game's names for actions in place of their numbers.

        With `reached`, it has only the states that the strategy's own moves allow.

        Examples:
            >>> games.openspiel_game("kuhn_poker").strategy(1, {}).by_name()["2b"]
            {'Pass': 0.5, 'Bet': 0.5}
        """
        return self._named(np.flatnonzero((self._allowed > 0) | (not reached)))

    def __str__(self) -> str:
        """A line for each information state that the strategy's own moves allow."""
        allowed = np.flatnonzero(self._allowed)
        rows = self._named(allowed[:MAX_SHOWN_STATES])
        lines = [f"{state}: {_moves(row)}" for state, row in rows.items()]
        if len(allowed) > len(lines):
            lines.append(f"and {len(allowed) - len(lines):,} more; by_name() has them all")
        return "\n".join(lines) or "no moves"

    def __repr__(self) -> str:
        rows = self._named(self._most_reached(MAX_STATES_IN_LINE)[0])
        moves = [f"at {brief(state, 150)!r} {brief(_moves(row))}" for state, row in rows.items()]
        moves = moves[:1] if sum(map(len, moves)) > 150 else moves
        more = ["..."] if np.count_nonzero(self._allowed) > len(moves) else []
        return described(self, self._title, "; ".join(moves + more))

    def _repr_html_(self) -> str:
        states, reach = self._most_reached(MAX_STATES_IN_TABLE)
        named = self._named(states).items()
        rows = [
            [state, often, _moves(row)] for (state, row), often in zip(named, reach, strict=True)
        ]
        caption = f"TreeStrategy: {self._title}. The states most reached against uniform play:"
        return html_table(caption, ["information state", "reached", "moves"], rows)

    @property
    def _title(self) -> str:
        naming, kind = self.states.naming, "pure" if (self.plan == 1).all() else "mixed"
        states = counted(len(self.states), "information state")
        return (f"player {naming.player}, " if naming else "") + f"{kind}, {states}"

    @property
    def _allowed(self) -> Floats:
        """`[state]`: the probability of the strategy's own moves on the way."""
        plan = np.zeros(len(self.probabilities))
        plan[self.played] = self.plan
        return plan[self.states.parents]

    def _most_reached(self, count: int) -> tuple[Ints, Floats]:
        naming = self.states.naming
        reach = self._allowed * (naming.exposure if naming else 1.0)
        states = np.argsort(-reach.round(12), kind="stable")[: min(count, np.count_nonzero(reach))]
        return states, reach[states]

    def _named(self, chosen: Ints) -> dict[str, dict[str, float]]:
        states, rows = self.states, {}
        names = list(states.labels or states.names)
        actions = states.naming.actions(chosen) if states.naming else None
        labels = states.labelled() if actions is None else {}
        for k, state in enumerate(chosen.tolist()):
            own = self.probabilities[states.starts[state] : states.starts[state + 1]].tolist()
            named = actions[k] if actions else labels[names[state]]
            rows[names[state]] = dict(zip(named, own, strict=True))
        return rows

    def action_probabilities(self, state: SpielState | str) -> dict[Any, float]:
        """Of each legal action at `state`: an OpenSpiel state or information state string.

        At the label of a file's information set, the actions are the file's labels too.
        """
        states = self.states
        name = state if isinstance(state, str) else state.information_state_string()
        if (index := states.names.get(name)) is not None:
            start, stop = states.starts[index : index + 2]
            actions = states.actions[start:stop].tolist()
        elif states.labels and name in states.labels:
            start, actions = states.label_starts[name], states.labels[name]
        else:
            raise InputError(f"{name!r:.100} is not an information state where this player moves")
        own = self.probabilities[start : start + len(actions)]
        return dict(zip(actions, own.tolist(), strict=True))

    def to_openspiel(self) -> SpielPolicy:
        """A `pyspiel.TabularPolicy` over this player's information states."""
        return tabular_policy([self])


def _moves(row: Mapping[str, float]) -> str:
    return ", ".join(action if p == 1 else f"{action} {p:.4g}" for action, p in row.items() if p)


def independent_mixtures(strategies: Block[Any], joint: ArrayLike, players: int) -> list[Floats]:
    """Each player's part of a solution that is to become one policy."""
    weights, sizes = np.asarray(joint, dtype=float), tuple(len(own) for own in strategies)
    if weights.shape != sizes or len(sizes) != players:
        raise InputError(f"a solution of shape {weights.shape} does not fit {sizes} strategies")
    mixtures = [marginal(weights, player) for player in range(players)]
    if not np.abs(weights - product(mixtures)).max() <= 1e-9:
        raise InputError(
            "this solution is correlated, and an OpenSpiel policy cannot be: draw a profile "
            "from it and convert those strategies, or run with solution=nash"
        )
    return mixtures


def tabular_policy(strategies: Sequence[TreeStrategy]) -> SpielPolicy:
    """One `pyspiel.TabularPolicy` for the strategies of different players."""
    table: dict[str, list[tuple[int, float]]] = {}
    for strategy in strategies:
        for name in strategy.states.names:
            row = list(strategy.action_probabilities(name).items())
            if table.setdefault(name, row) != row:
                raise InputError(
                    f"two players share the information state string {name!r:.60}, so one "
                    "OpenSpiel policy cannot hold both: convert each player's strategy alone"
                )
    return pyspiel.TabularPolicy(table)
