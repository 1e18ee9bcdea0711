"""Oracles that train a network in the game's simulator, and respond with its greedy policy."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from psro_ro.games.base import Game
from psro_ro.games.simulator import Simulator
from psro_ro.goals import Goal, S
from psro_ro.learning import dqn, ppo
from psro_ro.learning.devices import find_device
from psro_ro.learning.model import one_torch_thread
from psro_ro.learning.spreading import current_spreading
from psro_ro.learning.training import Algorithm, Report, Trainee
from psro_ro.networks import Network
from psro_ro.oracles.base import Oracle, Request, Training
from psro_ro.support.arrays import Arrays
from psro_ro.support.settings import settings
from psro_ro.support.threads import parallel_map
from psro_ro.support.workers.news import listening, tell
from psro_ro.support.workers.work import Work


class Learner(Algorithm, Oracle):
    takes_terms = True

    def check(self, game: Game[Any]) -> None:
        find_device(self.device)
        game.simulator()

    def respond(self, game: Game[S], request: Request[S]) -> S:
        return self.respond_to_all(game, [request])[0]

    def respond_to_all(self, game: Game[S], requests: Sequence[Request[S]]) -> list[S]:
        simulator: Simulator[S] = game.simulator()
        steps = simulator.recipe.steps if self.steps == "auto" else self.steps
        spreading = current_spreading()
        if spreading.pays(len(requests), steps * simulator.step_seconds):
            return self._respond_in_workers(game, simulator, requests)

        def response(request: Request[S]) -> S:
            return self._response(simulator, request, self._first_network(simulator, request))

        with one_torch_thread(), spreading.timing(len(requests)):
            return list((parallel_map if simulator.thread_safe else map)(response, requests))

    def _response(self, simulator: Simulator[S], request: Request[S], first: Network | None) -> S:
        with _training():
            network = self.train(simulator, request.goal, request.rng, _reporter(request), first)
        return simulator.strategy(request.goal.player, network)

    def _respond_in_workers(
        self, game: Game[S], simulator: Simulator[S], requests: Sequence[Request[S]]
    ) -> list[S]:
        heard, found = [0] * len(requests), {}

        def hear(news: tuple[int, list[Training]]) -> None:
            number, curve = news
            for point in curve[heard[number] :]:
                heard[number] += 1
                requests[number].report(point)

        with listening(hear) as channel:
            # A goal holds closures, which can travel only as a part of the function.
            asked = [(Request(r.goal, r.rng), self._first_network(simulator, r)) for r in requests]
            work = Work(
                partial(self._respond_there, game, simulator, asked, channel),
                lambda number: f"the training of player {requests[number].goal.player}",
                heavy=True,
            )
            for some in work.results(range(len(requests))):
                for number, (arrays, curve) in some:
                    hear((number, curve))
                    found[number] = game.decode(requests[number].goal.player, arrays)
        return [found[number] for number in range(len(requests))]

    def _respond_there(
        self,
        game: Game[S],
        simulator: Simulator[S],
        asked: Sequence[tuple[Request[S], Network | None]],
        channel: str,
        number: int,
    ) -> tuple[Arrays, list[Training]]:
        """The response as arrays, since a strategy would bring a copy of the game back with it."""
        curve: list[Training] = []

        def report(point: Training) -> None:
            curve.append(point)
            tell(channel, (number, curve))

        request, first = asked[number]
        request = replace(request, rng=deepcopy(request.rng), report=report)  # it may be retried
        return game.encode(request.goal.player, self._response(simulator, request, first)), curve

    def practice(self, game: Game[S], request: Request[S], rounds: int) -> Callable[[Goal[S]], S]:
        simulator: Simulator[S] = game.simulator()
        first, done = self._first_network(simulator, request), count(1)
        trainee = Trainee(self, simulator, request.goal, request.rng, _reporter(request), first)

        def improved(goal: Goal[S]) -> S:
            trainee.face(goal)
            with _training():
                deque(trainee.snapshots(next(done) / rounds), 0)
            return simulator.strategy(goal.player, trainee.model.network())

        return improved

    def _first_network(self, simulator: Simulator[S], request: Request[S]) -> Network | None:
        for strategy in reversed(request.population if self.warm_start else ()):
            network = simulator.network(request.goal.player, strategy)
            if network is not None and network.sizes[1:-1].tolist() == self.hidden:
                return network.softened()
        return None


@contextmanager
def _training() -> Iterator[None]:
    """Each thread has its own of both. Overflow is reported once, when it reaches the loss."""
    with one_torch_thread(), np.errstate(over="ignore", invalid="ignore"):
        yield


def _reporter(request: Request[S]) -> Report:
    return lambda *point: request.report(Training(request.goal.player, *point))


@settings
class DQN(dqn.DQN, Learner):
    """Responses by deep Q-learning. Its arguments are the settings of `oracle=dqn`.

    Examples:
        >>> run = Run(games.openspiel_game("kuhn_poker"), oracle=oracles.DQN(steps=50_000))
        >>> run.oracle.hidden
        [64, 64]
    """


@settings
class PPO(ppo.PPO, Learner):
    """Responses by proximal policy optimisation. Its arguments are the settings of `oracle=ppo`.

    Examples:
        >>> run = Run(games.openspiel_game("kuhn_poker"), oracle=oracles.PPO(steps=50_000))
        >>> run.oracle.clip
        0.2
    """
