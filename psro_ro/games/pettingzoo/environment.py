"""Many episodes of an environment side by side, so that a network scores them in one call."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from psro_ro.games.pettingzoo.episode import Decision, Episode, Players, episode
from psro_ro.games.pettingzoo.faults import Unfit, one_line_faults
from psro_ro.games.pettingzoo.view import View
from psro_ro.games.simulator import Ensemble, Episodes, Network, Turn
from psro_ro.goals import Block
from psro_ro.support.arrays import MAX_PAYOFF, Bools, Ints, Payoffs
from psro_ro.support.display import brief, described

MAX_COPIES = 64
"""Of the environment, in one process. A longer batch uses each for several episodes."""

NOBODY = -1
"""In place of the learner, for episodes in which every player follows a strategy."""


@dataclass(frozen=True, eq=False)
class Policy:
    """A network's greedy policy or, with no network, the uniform one over legal actions."""

    view: View = field(repr=False)
    network: Network | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return described(self, brief(self.view.agent), self.network or "uniform")

    def act(self, observation: Any, info: Any = None, rng: Any = None) -> Any:
        """The action to give the environment. Only the uniform policy draws from `rng`."""
        with one_line_faults("the environment"):
            members, rng = np.zeros(1, np.int64), np.random.default_rng(rng)
            return Team(self.view, [self]).actions(members, [observation], [info], rng)[0]


class Team:
    """Some strategies of one player."""

    def __init__(self, view: View, policies: Sequence[Policy]) -> None:
        learned = np.array([policy.network is not None for policy in policies], dtype=bool)
        self._view, self._places = view, np.where(learned, learned.cumsum() - 1, -1)
        self._ensemble = Ensemble([own.network for own in policies if own.network], view.spaces)

    def actions(
        self, members: Ints, observations: list[Any], infos: list[Any], rng: np.random.Generator
    ) -> list[Any]:
        """For each row, that of strategy `members[row]`."""
        view, places = self._view, self._places[members]
        legal, learned = view.legal(observations, infos), places >= 0
        ranks = rng.integers(legal.sum(axis=1))
        numbers = (legal.cumsum(axis=1) > ranks[:, None]).argmax(axis=1)
        if learned.any():
            seen = view.features(observations)[learned]
            chosen = self._ensemble.choose(places[learned], seen, legal[learned])
            numbers[learned] = chosen.argmax(axis=1)
        return view.actions(numbers)


class Environment:
    """The copies of an environment that this process has made. They do not travel to another."""

    def __init__(self, name: str, make: Callable[[], Any], max_steps: int | None) -> None:
        self.name, self.max_steps, self._make = name, max_steps, make
        self._idle: list[Any] = []
        env = self.take()
        with one_line_faults(name):
            if not all(hasattr(env, method) for method in ("reset", "step", "action_space")):
                raise Unfit(f"made a {type(env).__name__}", "it must make an AECEnv or ParallelEnv")
            if not (agents := list(getattr(env, "possible_agents", ()))):
                raise Unfit("has no possible_agents", "list every agent there, in __init__")
            self.players = Players((agent, player) for player, agent in enumerate(agents))
            if len(self.players) < len(agents):
                raise Unfit("has the same agent twice in possible_agents", "name each once")
            self.views = [
                View.of(str(agent), env.observation_space(agent), env.action_space(agent))
                for agent in agents
            ]
        self._idle.append(env)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def take(self) -> Any:
        if self._idle:
            return self._idle.pop()
        with one_line_faults(self.name, "check game.params and game.api"), _global_seeds(0):
            return self._make()

    def teams(self, block: Block[Policy]) -> list[Team]:
        return [Team(view, own) for view, own in zip(self.views, block, strict=True)]

    def play(
        self, teams: list[Team], learner: int, profiles: Ints, rng: np.random.Generator
    ) -> Episodes:
        """An episode for each of `profiles`, in which all but `learner` follow their `teams`."""
        *seeds, shared_seed = rng.integers(2**31, size=len(profiles) + 1).tolist()
        copies = [self.take() for _ in seeds[:MAX_COPIES]]
        with one_line_faults(self.name), _global_seeds(shared_seed):
            batch = _Batch(self, copies, seeds)
            while any(batch.waiting):
                for player, team in enumerate(teams):
                    if player != learner and batch.waiting[player]:
                        rows, observations, infos = batch.due(player)
                        members = profiles[rows, player]
                        batch.step(rows, team.actions(members, observations, infos, rng))
                if learner != NOBODY and len(batch.waiting[learner]) == batch.playing > 0:
                    view, (rows, observations, infos) = self.views[learner], batch.due(learner)
                    seen = view.features(observations), view.legal(observations, infos)
                    choices: Bools = yield Turn(np.array(rows), *seen, batch.payoffs(rows))
                    batch.step(rows, view.actions(choices.argmax(axis=1)))
            self._idle += copies
            return batch.payoffs(range(len(seeds)))

    def transcript(
        self, profile: Sequence[Policy], rng: np.random.Generator
    ) -> tuple[list[tuple[int, Any]], list[float]]:
        """One episode: each player and action in turn, and the payoffs."""
        seed, shared_seed = rng.integers(2**31, size=2).tolist()
        teams, env = self.teams([[policy] for policy in profile]), self.take()
        totals, moves, first = [0.0] * len(teams), [], np.zeros(1, np.int64)
        with one_line_faults(self.name), _global_seeds(shared_seed), suppress(StopIteration):
            decisions = episode(env, seed, self.players, totals, self.max_steps)
            player, observation, info = next(decisions)
            while True:
                moves.append((player, teams[player].actions(first, [observation], [info], rng)[0]))
                player, observation, info = decisions.send(moves[-1][1])
        self._idle.append(env)
        return moves, totals


class _Batch:
    """Episodes in play. When one ends, the next begins in its copy of the environment."""

    def __init__(self, environment: Environment, copies: list[Any], seeds: list[int]) -> None:
        self._environment, self._upcoming = environment, enumerate(seeds)
        self._totals = [[0.0] * len(environment.players) for _ in seeds]
        self._episodes: dict[int, tuple[Episode, Any]] = {}
        self.waiting: list[list[tuple[int, Decision]]] = [[] for _ in environment.players]
        """For each player: the episodes in which they are to move."""
        for env in copies:
            self._begin(env)

    @property
    def playing(self) -> int:
        return len(self._episodes)

    def due(self, player: int) -> tuple[list[int], list[Any], list[Any]]:
        """The episodes that wait for the player, with their observations and infos."""
        due, self.waiting[player] = self.waiting[player], []
        return [row for row, _ in due], [own[1] for _, own in due], [own[2] for _, own in due]

    def step(self, rows: list[int], actions: list[Any]) -> None:
        episodes, waiting = self._episodes, self.waiting
        for row, action in zip(rows, actions, strict=True):
            try:
                decision = episodes[row][0].send(action)
            except StopIteration:
                self._begin(episodes.pop(row)[1])
            else:
                waiting[decision[0]].append((row, decision))

    def payoffs(self, rows: Iterable[int]) -> Payoffs:
        """`[row, player]`, so far."""
        payoffs = np.array([self._totals[row] for row in rows])
        if not (np.abs(payoffs) <= MAX_PAYOFF).all():
            raise Unfit("paid a reward that is NaN or infinite", "clip it")
        return payoffs

    def _begin(self, env: Any) -> None:
        players, max_steps = self._environment.players, self._environment.max_steps
        for row, seed in self._upcoming:
            begun = episode(env, seed, players, self._totals[row], max_steps)
            if decision := next(begun, None):
                self._episodes[row] = begun, env
                self.waiting[decision[0]].append((row, decision))
                return


@contextmanager
def _global_seeds(seed: int) -> Iterator[None]:
    """Many environments draw from `random` or `numpy.random`, whatever seed `reset` is given."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
