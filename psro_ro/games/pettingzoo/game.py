"""A PettingZoo environment as the loop and the learners see it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from psro_ro.games.base import Cells, Game, Init, Measure
from psro_ro.games.pettingzoo.environment import NOBODY, Environment, Policy
from psro_ro.games.pettingzoo.loading import Api, find_maker
from psro_ro.games.pettingzoo.view import View
from psro_ro.games.simulator import (
    Arena,
    EpisodeCount,
    Network,
    Recipe,
    Simulator,
    Spaces,
    Turn,
    play,
    sampled_cells,
)
from psro_ro.goals import Block, Others
from psro_ro.support.arrays import Arrays, Bools, Payoffs
from psro_ro.support.display import brief
from psro_ro.support.errors import InputError
from psro_ro.support.plugins import name_of
from psro_ro.support.settings import PositiveCount, checked, per_player

TRIAL_EPISODES = 4


class PettingZooGame(Game[Policy]):
    """The players are the possible agents, and a payoff is the sum of an episode's rewards.

    One from a run folder has no `environment`, as making it would run code that the folder names.

    Args:
        views: For each agent, how a network sees and acts. `pettingzoo_game` supplies them.
        episodes: A cell is the mean of so many.
        lowest_payoffs: For each agent, a bound on an episode's summed rewards.
        environment: The copies of the environment that are played in.

    Examples:
        >>> games.pettingzoo_game("pettingzoo.classic.rps_v2").sampled
        True
    """

    kind = "pettingzoo"
    sampled = True

    def __init__(
        self,
        views: Sequence[View],
        episodes: int,
        lowest_payoffs: Sequence[float],
        environment: Environment | None = None,
    ) -> None:
        self.views, self.episodes, self._environment = views, episodes, environment
        self.players, self.lowest_payoffs = len(views), np.array(lowest_payoffs, dtype=float)

    def _facts(self) -> list[str]:
        name = brief(self._environment.name) if self._environment else ""
        return [name, f"{self.episodes:,} episodes a cell"]

    @property
    def player_names(self) -> list[str]:
        return [view.agent for view in self.views]

    @property
    def environment(self) -> Environment:
        """The copies of the environment. Raises `InputError` for a game from a run folder."""
        if self._environment is None:
            raise InputError(
                "a run folder does not import its environment: to play new episodes, pass it, as "
                "in load_run(folder, game=games.pettingzoo_game(env, params))"
            )
        return self._environment

    def why_not_exact(self) -> str:
        return "oracle: a PettingZoo game has no exact responses; use oracle=ppo or oracle=dqn"

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[Policy]]:
        if init == "default":
            return [[Policy(view)] for view in self.views]
        if init == "random":
            return [[Policy(view, Network.random(view.spaces, [64], rng))] for view in self.views]
        raise InputError("init: a PettingZoo game takes default (the uniform policy) or random")

    def payoffs(self, block: Block[Policy], seed: int = 0, measure: Measure | None = None) -> Cells:
        cell = partial(_cell, self.environment, self.episodes)
        return sampled_cells(cell, block, seed, measure, workers=True)

    def simulator(self) -> "PettingZooSimulator":
        return PettingZooSimulator(self.environment)

    def is_strategy(self, player: int, candidate: object) -> bool:
        return isinstance(candidate, Policy) and candidate.view.spaces == self.views[player].spaces

    def label(self, player: int, strategy: Policy) -> str | None:
        return None if strategy.network else "uniform"

    def encode(self, player: int, strategy: Policy) -> Arrays:
        return strategy.network.encode() if strategy.network else {"uniform": np.array(True)}

    def decode(self, player: int, arrays: Arrays) -> Policy:
        view = self.views[player]
        return Policy(view, None if "uniform" in arrays else Network.decode(arrays, view.spaces))

    def definition(self) -> Arrays:
        return {
            "agents": np.array([view.to_json() for view in self.views]),
            "episodes": np.array(self.episodes),
            "lowest_payoffs": self.lowest_payoffs,
        }

    @classmethod
    def from_definition(cls, arrays: Arrays) -> Self:
        views = [View.from_json(text) for text in arrays["agents"].tolist()]
        return cls(views, int(arrays["episodes"]), arrays["lowest_payoffs"].tolist())


class PettingZooSimulator(Simulator[Policy]):
    recipe = Recipe(steps=50_000, learning_rate=0.005, trace=0.85)
    thread_safe = False  # the global generators are seeded, and the copies are shared
    step_seconds = 1e-4

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def spaces(self, player: int) -> Spaces:
        return self._environment.views[player].spaces

    def arena(self, others: Others[Policy]) -> Arena:
        teams = self._environment.teams(others.strategies)
        return partial(self._environment.play, teams, others.player)

    def strategy(self, player: int, network: Network) -> Policy:
        return Policy(self._environment.views[player], network)

    def network(self, player: int, strategy: Policy) -> Network | None:
        return strategy.network


def _cell(
    environment: Environment, episodes: int, profile: Sequence[Policy], rng: np.random.Generator
) -> Payoffs:
    teams = environment.teams([[policy] for policy in profile])
    profiles = np.zeros((episodes, len(profile)), dtype=np.int64)
    return play(environment.play(teams, NOBODY, profiles, rng), lambda turn: turn.legal)


def _check_repeats(environment: Environment) -> None:
    """Play a few random episodes twice, which also finds most faults before any work is done."""
    teams = environment.teams([[Policy(view)] for view in environment.views])
    profiles = np.zeros((TRIAL_EPISODES, len(teams)), dtype=np.int64)

    def trial() -> list[bytes]:
        rng, seen = np.random.default_rng(0), []

        def act(turn: Turn) -> Bools:
            seen.append(turn.observations.tobytes())
            draws: Any = rng.random(turn.legal.shape) + turn.legal
            return np.asarray(draws == draws.max(axis=1, keepdims=True))

        payoffs = play(environment.play(teams, 0, profiles, rng), act)
        return [*seen, payoffs.tobytes()]

    if trial() != trial():
        raise InputError(
            f"game.env: {environment.name} played differently twice from the same seed; make "
            "reset(seed) seed its generator and clear all its state"
        )


@checked
def pettingzoo_game(
    env: str | Callable[..., Any],
    params: dict[str, Any] | None = None,
    *,
    api: Api = "auto",
    episodes: EpisodeCount = 256,
    max_steps: PositiveCount | None = None,
    lowest_payoffs: float | list[float] = 0.0,
) -> PettingZooGame:
    """An environment of either API as a game, whose cells are means of `episodes` episodes.

    Args:
        env: A module with `parallel_env` or `env`, `module:Class`, an id in PettingZoo's registry,
            or a function that makes the environment. It is called with `params`.
        api: Which to take where there are both. `auto` is the parallel one.
        max_steps: Cut an episode off after so many calls of `step` with an action.
        lowest_payoffs: A bound on an episode's summed rewards, from which NPRO measures gains.

    Examples:
        >>> games.pettingzoo_game("pettingzoo.classic.rps_v2", {"max_cycles": 5}).player_names
        ['player_0', 'player_1']
    """
    name = env if isinstance(env, str) else name_of(env)
    environment = Environment(name, partial(find_maker(env, api), **params or {}), max_steps)
    lowest = per_player(lowest_payoffs, len(environment.views), "game.lowest_payoffs")
    _check_repeats(environment)
    return PettingZooGame(environment.views, episodes, lowest, environment)
