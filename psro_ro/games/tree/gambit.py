"""A game from a Gambit file as a tree, and as text that OpenSpiel reads right.

OpenSpiel's parser tells actions and information sets apart by their labels, and knows only part of
the format. It is given a plain copy of the game, whose states and actions the tree shares.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from psro_ro.formats.efg import Actions, ExtensiveGame, InformationSet
from psro_ro.formats.role_table import told_apart
from psro_ro.formats.source import shown
from psro_ro.games.tree.layout import CHANCE, TERMINAL, Labels, Tree
from psro_ro.games.tree.listing import ImperfectRecall, Listing, laid_out, ranges
from psro_ro.support.errors import InputError, LimitError

MAX_OPENSPIEL_DEPTH = 5000
"""OpenSpiel's parser recurses, and a much deeper tree would crash the process."""


class GambitFile:
    """The game of an .efg file, with OpenSpiel's numbers for its actions and information sets."""

    def __init__(self, game: ExtensiveGame) -> None:
        self.game, self.player_names = game, told_apart(game.player_names, count(1))
        self._sets: dict[int, list[InformationSet]] = defaultdict(list)
        for each in game.sets:
            self._sets[each.player].append(each)
        # OpenSpiel needs each player's information sets numbered 1, 2, ...
        self._ranks = {
            player: {n: rank for rank, n in enumerate(sorted(each.number for each in own), 1)}
            for player, own in self._sets.items()
        }
        self._action_numbers, self._action_labels = _numbered_actions(game.sets)

    def tree(self) -> Tree:
        """Raises `ImperfectRecall`."""
        players = range(len(self.player_names))
        names = [list(map(self._state_string, self._sets[player])) for player in players]
        tree = laid_out(self._listing(), self.game.outcomes, names)
        states = (replace(tree.states[player], labels=self._labels(player)) for player in players)
        return replace(tree, states=tuple(states))

    def chance_label(self, action: int) -> str:
        """Of one of chance's actions, by its number in the tree."""
        return self._action_labels[True][action]

    def _state_string(self, information_set: InformationSet) -> str:
        """OpenSpiel's information state string."""
        player, number, label, _ = information_set
        return f"{player}-{player}-{self._ranks[player][number]}-{_without_quotes(label)}"

    def refusal(self, cause: ImperfectRecall) -> InputError:
        """The same, in the file's terms."""
        forgetful = self._sets[cause.player][cause.state]
        label = f" ({shown(forgetful.label)})" if forgetful.label else ""
        return InputError(
            f"{self.game.source}: the game has imperfect recall, so it has no exact responses: "
            f"player {shown(self.player_names[cause.player])} forgets their own moves or "
            f"knowledge at their information set {forgetful.number}{label}"
        )

    def _listing(self) -> Listing:
        sets, nodes = self.game.sets, self.game.nodes
        players = np.array([each.player for each in sets], dtype=np.int32)
        states = np.zeros_like(players)
        for player in range(len(self.player_names)):
            states[players == player] = np.arange(len(self._sets[player]))
        numbers = {actions: sorted(own) for actions, own in self._action_numbers.items()}
        sizes = np.array([len(each.actions.labels) for each in sets], dtype=np.int32)
        actions, probabilities = [-1], [1.0]  # of the root, then of each set
        for each in sets:
            actions += numbers[each.actions]  # which OpenSpiel sorts, whatever their labels
            probabilities += each.actions.probabilities or [1.0] * len(each.actions.labels)
        inner = nodes >= 0
        at = nodes[inner]
        mover, index, children = np.full_like(nodes, TERMINAL), ~nodes, np.zeros_like(nodes)
        mover[inner], index[inner], children[inner] = players[at], states[at], sizes[at]
        edges = np.append(0, ranges((np.cumsum(sizes) - sizes + 1)[at], sizes[at]))
        action, probability = np.array(actions, np.int32)[edges], np.array(probabilities)[edges]
        return Listing(mover, index, children, action, probability)

    def _labels(self, player: int) -> Labels:
        own = self._sets[player]
        lists = {names: told_apart(names, count(1)) for names in {s.actions.labels for s in own}}
        states = told_apart([each.label for each in own], [each.number for each in own])
        return {state: lists[each.actions.labels] for state, each in zip(states, own, strict=True)}

    def openspiel_text(self) -> str:
        """The game with every node in full, distinct labels, and payoffs at terminal nodes only."""
        game, numbers, inner = self.game, self._action_numbers, []
        labels = [
            told_apart(list(map(_without_quotes, own)), count(1)) for own in self._action_labels
        ]
        for player, number, label, actions in game.sets:
            words = [f'"{labels[player == CHANCE][action]}"' for action in numbers[actions]]
            for k, probability in enumerate(actions.probabilities):
                words[k] += f" {min(probability, 1.0)}"
            start = 'c ""' if player == CHANCE else f'p "" {player + 1}'
            rank = self._ranks[player][number]
            inner.append(f'{start} {rank} "{_without_quotes(label)}" {{ {" ".join(words)} }} 0')
        payoffs = (" ".join(map(str, row)) for row in game.outcomes.tolist())
        ends = [f't "" {k} "" {{ {row} }}' for k, row in enumerate(payoffs, 1)]
        players = " ".join(f'"{player}"' for player in range(len(game.player_names)))
        lines, depths = [f'EFG 2 R "" {{ {players} }}'], [0]
        for node in game.nodes.tolist():
            if (depth := depths.pop()) > MAX_OPENSPIEL_DEPTH:
                raise LimitError(
                    f"{game.source}: is more than {MAX_OPENSPIEL_DEPTH:,} moves deep, which is "
                    "the limit for its OpenSpiel form; game=file runs it without that"
                )
            lines.append(inner[node] if node >= 0 else ends[~node])
            depths += [depth + 1] * len(game.sets[node].actions.labels) if node >= 0 else []
        return "\n".join([*lines, ""])


def _numbered_actions(
    sets: Sequence[InformationSet],
) -> tuple[dict[Actions, list[int]], list[list[str]]]:
    """Each list's action numbers, and each number's label: for the players, and for chance.

    As in OpenSpiel, labels are numbered as they appear. A repeat in a list gets a new number.
    """
    known: list[dict[tuple[str, int], int]] = [{}, {}]
    numbers: dict[Actions, list[int]] = {}
    for actions in dict.fromkeys(each.actions for each in sets):
        own, times = known[bool(actions.probabilities)], dict.fromkeys(actions.labels, 0)
        numbers[actions] = []
        for label in actions.labels:
            times[label] += 1
            numbers[actions].append(own.setdefault((label, times[label]), len(own)))
    return numbers, [[label for label, _ in own] for own in known]


def _without_quotes(label: str) -> str:
    """OpenSpiel has no way to write a double quote within a label."""
    return label.replace('"', "'")
