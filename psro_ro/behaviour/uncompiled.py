"""OpenSpiel games that are too large to compile, or that have no exact tree."""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyspiel

from psro_ro.behaviour import words
from psro_ro.behaviour.episodes import Episode, EpisodeNarrator, Move
from psro_ro.behaviour.narrator import PLAYS
from psro_ro.behaviour.sheets import MAX_ROWS, Cell, Figure, Row, Sheet, ranked, sentences
from psro_ro.behaviour.trees import KEPT_STATES, outcomes_sheet, states_sheet
from psro_ro.games.tree.origin import Origin
from psro_ro.games.tree.spiel import SpielState, layers, load
from psro_ro.games.tree.uncompiled import UncompiledGame

MAX_LISTED_MOVES = 10_000
"""If all possible plays have more, some are sampled instead."""


class UncompiledNarrator(EpisodeNarrator):
    """Pure strategies and little chance leave few plays, and then its figures are exact."""

    @property
    def _origin(self) -> Origin:
        return cast(UncompiledGame, self.game).origin

    def play(self, profile: Sequence[Any], rng: np.random.Generator) -> Episode:
        game, seed, moves = self._origin.openspiel, int(rng.integers(1, 2**31)), []
        if "rng_seed" in self._innermost_settings:  # its own generator would carry over
            parameters = deepcopy(self._origin.parameters)
            layers(parameters)[-1]["rng_seed"] = seed
            game = load(parameters)
        state = game.new_initial_state()
        while not state.is_terminal():
            action = int(pyspiel.sample_action(_chances(state, profile), rng.random())[0])
            moves.append(self._move(state, action))
            state.apply_action(action)
        return Episode(moves, list(state.returns()))

    @cached_property
    def _innermost_settings(self) -> Any:
        name, kinds = layers(self._origin.parameters)[-1]["name"], pyspiel.registered_games()
        return next((own.parameter_specification for own in kinds if own.short_name == name), {})

    def _move(self, state: SpielState, action: int) -> Move:
        mover, kind = int(state.current_player()), self._origin.openspiel.get_type()
        name = words.brief(state.action_to_string(mover, action) or str(action))
        if mover < 0:
            return Move(None, "", name)
        if kind.provides_information_state_string:
            return Move(mover, state.information_state_string(), name)
        seen = state.observation_string() if kind.provides_observation_string else "(no name)"
        return Move(mover, seen, name)

    @cached_property
    def _all_plays(self) -> list[tuple[float, Episode]] | None:
        """With their probabilities, the likeliest first; None if they are too many to list."""
        game, support = self._origin.openspiel, self.answer.support
        is_hidden = game.get_type().chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
        if is_hidden or "rng_seed" in self._innermost_settings:
            return None
        plays, left = dict[tuple[Any, ...], tuple[float, Episode]](), MAX_LISTED_MOVES
        for k, weight in enumerate(support.weights.tolist()):
            if not all(strategy.is_pure for strategy in support.profile(k)):
                return None
            waiting = [(weight, game.new_initial_state(), list[Move]())]
            while waiting:
                chance, state, moves = waiting.pop()
                if state.is_terminal():
                    before = plays.get(history := tuple(state.history()), (0.0,))[0]
                    plays[history] = before + chance, Episode(moves, list(state.returns()))
                    continue
                branches = _chances(state, support.profile(k))
                if (left := left - len(branches)) < 0:
                    return None
                for action, p in reversed(branches):
                    told = [*moves, self._move(state, action)]
                    waiting.append((chance * p, state.child(action), told))
        return sorted(plays.values(), key=lambda play: -play[0])

    @property
    def _weighted(self) -> list[tuple[float, Episode]]:
        return self._all_plays or [(1 / len(self.episodes), each) for each in self.episodes]

    def _share(self, chance: float) -> Figure:
        """An error is Agresti and Coull's, which is not 0 for what was always or never seen."""
        if self._all_plays:
            return Figure(chance, is_share=True)
        count = len(self.episodes) + 4
        centre = (chance * len(self.episodes) + 2) / count
        return Figure(chance, math.sqrt(centre * (1 - centre) / count), is_share=True)

    def particulars(self) -> list[Sheet]:
        note = "Exact." if self._all_plays else self.estimated
        outcomes = defaultdict[str, float](float)
        for chance, episode in self._weighted:
            outcomes[words.outcome(episode.payoffs)] += chance
        likeliest = sorted(outcomes.items(), key=lambda each: -each[1])[:MAX_ROWS]
        rows = ranked(([name], [self._share(p)]) for name, p in likeliest)
        is_complete = bool(self._all_plays) and len(outcomes) <= MAX_ROWS
        return [states_sheet(self._states(), note, False), outcomes_sheet(rows, note, is_complete)]

    def _states(self) -> list[Row]:
        reached = defaultdict[Any, float](float)
        moves = defaultdict[Any, dict[str, float]](lambda: defaultdict(float))
        for chance, episode in self._weighted:
            for key in dict.fromkeys(move[:2] for move in episode.moves):
                reached[key] += chance
            for move in episode.moves:
                moves[move[:2]][move.action] += chance
        rows: list[Row] = []
        for player, name in enumerate(self.players):
            own = sorted(
                (k for k in reached if k[0] == player), key=lambda k: -round(reached[k], 12)
            )
            entries: list[tuple[list[str], list[Cell]]] = [
                (
                    [name, words.brief(k[1])],
                    [self._share(reached[k]), words.mixture(moves[k].items())],
                )
                for k in own[:KEPT_STATES]
            ]
            rows += ranked(entries)
        return rows

    def plays(self) -> Sheet:
        if not self._all_plays:
            return super().plays()
        rows = (
            (f"play {number}", f"{words.percent(chance)} of plays: {self.told(episode)}")
            for number, (chance, episode) in enumerate(self._all_plays[:PLAYS], 1)
        )
        return sentences("Example plays", rows, "The likeliest.")


def _chances(state: SpielState, profile: Sequence[Any]) -> list[tuple[int, float]]:
    """The actions that may be taken next, with their probabilities."""
    if state.is_chance_node():
        return [each for each in state.chance_outcomes() if each[1]]
    chances = profile[state.current_player()].action_probabilities(state)
    return [each for each in chances.items() if each[1]]
