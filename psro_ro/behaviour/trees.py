"""Compiled game trees: the states most often reached, the moves there, and the outcomes."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, cast

import numpy as np

from psro_ro.behaviour import words
from psro_ro.behaviour.answer import Support
from psro_ro.behaviour.deviations import Deviations
from psro_ro.behaviour.narrator import PLAYS, Narrator
from psro_ro.behaviour.sheets import MAX_ROWS, Cell, Row, Sheet, ranked, sentences, share
from psro_ro.games.tree.game import TreeGame
from psro_ro.games.tree.layout import CHANCE, Tree
from psro_ro.games.tree.reach import Paths, sequence_sums, state_sums, terminal_reach
from psro_ro.support.arrays import Floats

SHOWN_STATES = SHOWN_OUTCOMES = 6
KEPT_STATES = 40
TOLD_CHANGES = 2


def states_sheet(rows: list[Row], note: str, is_complete: bool) -> Sheet:
    title, keys = "The states most often reached", ("", "information state")
    absent: list[Cell] | None = [share(0), ""] if is_complete else None
    return Sheet(title, keys, ["reached", "moves"], rows, note, SHOWN_STATES, 0, absent)


def outcomes_sheet(rows: list[Row], note: str, is_complete: bool) -> Sheet:
    absent: list[Cell] | None = [share(0)] if is_complete else None
    title = "The likeliest outcomes"
    return Sheet(title, ("payoffs",), ["of plays"], rows, note, SHOWN_OUTCOMES, 0, absent)


class TreeNarrator(Narrator):
    @property
    def _tree(self) -> Tree:
        return cast(TreeGame, self.game).tree

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self._tree)

    def _reach_of(self, support: Support, without: int | None = None) -> Floats:
        return terminal_reach(self._tree, *support[:3], without)

    @cached_property
    def _reach(self) -> Floats:
        return self._reach_of(self.answer.support)

    def particulars(self) -> list[Sheet]:
        rows = [row for player in range(self.game.players) for row in self._states(player)]
        note = "Exact. Moves are averaged over the strategies that reach the state."
        is_complete = all(row.rank < KEPT_STATES - 1 for row in rows)
        return [states_sheet(rows, note, is_complete), self._outcomes()]

    def _states(self, player: int) -> list[Row]:
        states, flows = self._tree.states[player], sequence_sums(self._tree, player, self._reach)
        reach = state_sums(states, flows)
        # A state with one legal move says nothing of the player.
        chosen = np.flatnonzero((reach > 0) & (np.diff(states.starts) > 1))
        chosen = chosen[np.argsort(-reach[chosen].round(12), kind="stable")[:KEPT_STATES]]
        entries: list[tuple[list[str], list[Cell]]] = []
        for state in chosen.tolist():
            key = [self.players[player], self._state_name(player, state)]
            entries.append((key, [share(reach[state]), self._moves(player, state, flows)]))
        return ranked(entries)

    def _outcomes(self) -> Sheet:
        tree, totals = self._tree, dict[str, float]()
        chances = np.bincount(tree.terminals.outcome, self._reach)
        order = np.argsort(-chances.round(12), kind="stable")[: np.count_nonzero(chances)]
        for outcome in order[:MAX_ROWS].tolist():
            name = words.outcome(tree.outcomes[outcome])
            totals[name] = totals.get(name, 0.0) + chances[outcome]
        rows = ranked(([name], [share(chance)]) for name, chance in totals.items())
        return outcomes_sheet(rows, "Exact.", len(order) <= MAX_ROWS)

    def plays(self) -> Sheet:
        reach, outcomes = self._reach.round(15), self._tree.terminals.outcome
        by_outcome, rows = np.bincount(outcomes, self._reach).round(12), list[tuple[str, str]]()
        for outcome in np.argsort(-by_outcome, kind="stable")[:PLAYS].tolist():
            if by_outcome[outcome] > 0:
                terminal = int(np.where(outcomes == outcome, reach, -1).argmax())
                moves = words.turns(self._told(self._paths.to_terminal(terminal)))
                told = words.story(moves, self._tree.outcomes[outcome])
                chance = words.percent(self._reach[terminal])
                rows.append((f"play {len(rows) + 1}", f"{chance} of plays: {told}"))
        note = "The likeliest way to each of the likeliest outcomes."
        return sentences("Example plays", rows, note)

    def change(self, deviations: Deviations) -> str:
        """The states at which following the solution, and then the deviation, loses most."""
        tree, player, support = self._tree, deviations.player, Support.of(deviations.case.answer)
        states, response = tree.states[player], deviations.tried[deviations.best]
        faced = self._reach_of(support, without=player)
        rewards = tree.outcomes @ self.answer.concept.weights(self.game.players, player)
        policy, paid = response.probabilities, faced * rewards[tree.terminals.outcome]
        values = sequence_sums(tree, player, paid, policy)
        ends = self._reach if deviations.case.probability == 1 else self._reach_of(support)
        flows = sequence_sums(tree, player, ends)
        reach = state_sums(states, flows)
        followed = flows / states.per_sequence(np.where(reach > 0, reach, 1), 1.0)
        plan = np.zeros(len(flows))
        for index, weight in support.mixture(player).items():
            strategy = support.strategies[player][index]
            plan[strategy.played] += weight * strategy.plan
        losses = plan[states.parents] * state_sums(states, (policy - followed) * values)
        losses *= np.isin(states.parents, response.played) & (reach > 0)
        changes = [
            f'at "{self._state_name(player, state)}" it plays {self._moves(player, state, policy)} '
            f"where the solution plays {self._moves(player, state, flows)}"
            for state in np.argsort(-losses, kind="stable")[:TOLD_CHANGES].tolist()
            if losses[state] > 1e-6 * deviations.gain
        ]
        return f"Above all, {'; and '.join(changes)}." * bool(changes)

    @cached_property
    def _state_names(self) -> list[list[str]]:
        return [list(own.names if own.labels is None else own.labels) for own in self._tree.states]

    def _state_name(self, player: int, state: int) -> str:
        return words.brief(self._state_names[player][state])

    def _moves(self, player: int, state: int, weights: Floats) -> str:
        """The mixture that `[sequence]` weights make at a state."""
        states = self._tree.states[player]
        own = weights[states.starts[state] : states.starts[state + 1]]
        *_, (node, place) = self._walk(self._paths.to_node(int(states.nodes[state])))
        used = np.flatnonzero(own).tolist()
        return words.mixture((self._action_name(node, place, k), own[k]) for k in used)

    def _told(self, path: list[int]) -> Iterator[tuple[str, str]]:
        nodes = self._tree.nodes
        for (node, place), (_, child) in zip(self._walk(path), pairwise(path), strict=False):
            mover = "chance" if nodes.mover[node] == CHANCE else self.players[nodes.mover[node]]
            yield mover, self._action_name(node, place, child - nodes.first_child[node])

    def _walk(self, path: list[int]) -> Iterator[tuple[int, Any]]:
        """Each node with its OpenSpiel state, which holds until the next. A file needs none."""
        origin = cast(TreeGame, self.game).origin
        place = None if origin.is_file else origin.openspiel.new_initial_state()
        for node in path:
            if node and place is not None:
                place.apply_action(int(self._tree.nodes.action[node]))
            yield node, place

    def _action_name(self, node: int, place: Any, position: int) -> str:
        nodes, file = self._tree.nodes, cast(TreeGame, self.game).origin.file
        mover, action = (
            int(nodes.mover[node]),
            int(nodes.action[nodes.first_child[node] + position]),
        )
        if place is not None:
            return words.brief(place.action_to_string(mover, action) or str(action))
        assert file is not None
        if mover == CHANCE:
            return words.brief(file.chance_label(action) or f"#{position + 1}")
        labels = self._tree.states[mover].labelled()
        return words.brief(labels[self._state_names[mover][nodes.index[node]]][position])
