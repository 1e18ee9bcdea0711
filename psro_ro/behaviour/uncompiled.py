"""OpenSpiel games that are too large to compile, or that have no exact tree."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, cast

import numpy as np
import pyspiel

from psro_ro.behaviour import words
from psro_ro.behaviour.episodes import Episode, EpisodeNarrator, Move
from psro_ro.behaviour.sheets import Sheet
from psro_ro.behaviour.trees import outcomes_sheet, states_sheet
from psro_ro.games.tree.spiel import layers, load
from psro_ro.games.tree.uncompiled import UncompiledGame


class UncompiledNarrator(EpisodeNarrator):
    def particulars(self) -> list[Sheet]:
        note = self.estimated
        states = states_sheet(self.states(), note, False)
        return [states, outcomes_sheet(self.outcomes(), note, False)]

    def play(self, profile: Sequence[Any], rng: np.random.Generator) -> Episode:
        origin = cast(UncompiledGame, self.game).origin
        game, seed, moves = origin.openspiel, int(rng.integers(1, 2**31)), []
        if "rng_seed" in game.get_parameters():  # its own generator would carry over
            parameters = deepcopy(origin.parameters)
            layers(parameters)[-1]["rng_seed"] = seed
            game = load(parameters)
        state, kind = game.new_initial_state(), game.get_type()
        while not state.is_terminal():
            mover, seen = int(state.current_player()), ""
            if mover < 0:
                chances = state.chance_outcomes()
            else:
                chances = list(profile[mover].action_probabilities(state).items())
                if kind.provides_information_state_string:
                    seen = state.information_state_string()
                elif kind.provides_observation_string:
                    seen = state.observation_string()
            action = int(pyspiel.sample_action(chances, rng.random())[0])
            name = words.brief(state.action_to_string(mover, action) or str(action))
            moves.append(Move(None if mover < 0 else mover, seen, name))
            state.apply_action(action)
        return Episode(moves, list(state.returns()))
