"""One iteration's empirical game, and its calls to solvers and oracles: seeded, checked, timed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, Literal, NamedTuple

from psro_ro.empirical.game import EmpiricalGame, Growth
from psro_ro.empirical.solution import Solution
from psro_ro.evaluation.regret import Regret
from psro_ro.goals import Block, Goal, S
from psro_ro.oracles.base import Oracle, Request, Several, Training
from psro_ro.oracles.terms import best_of, single_terms
from psro_ro.solvers.base import Context, Solver
from psro_ro.support.arrays import Arrays
from psro_ro.support.cost import Cost, spent
from psro_ro.support.errors import PluginError
from psro_ro.support.plugins import blame, name_of
from psro_ro.support.randomness import draw_seed, generator


class Place(NamedTuple):
    """Where an iteration stands in its run."""

    number: int = 0
    phase: str = "steer"
    start: int = 0
    """The number of the iteration from which its phase began."""


class Step(NamedTuple, Generic[S]):
    """What an iteration added, before it was solved. A run resumes from these alone."""

    place: Place
    growth: Growth[S]
    memories: dict[str, Arrays]
    """The warm start of each solver, by its role."""
    seconds: dict[str, float]
    cost: Cost | None = None
    """Of the run so far; None if it began in a version that did not count."""


def episode_seed(seed: int, purpose: Literal["cells", "regret episodes"], *number: int) -> int:
    """Of the episodes that a run plays for a purpose, or that one iteration of it does."""
    return draw_seed(generator(seed, purpose, *number))


class Iteration(Generic[S]):
    """An empirical game, and what has been worked out about it so far."""

    step: Step[S]
    """Set once it has simulated its responses."""

    def __init__(
        self, empirical: EmpiricalGame[S], seed: int, on_training: Callable[[Training], None]
    ) -> None:
        self.empirical, self.game, self.seed = empirical, empirical.game, seed
        self.place, self._on_training = Place(), on_training
        self.memories: dict[str, Arrays] = {}
        self.seconds = dict.fromkeys(("respond", "simulate", "solve", "evaluate"), 0.0)
        self.cost: Cost | None = Cost()
        """Of all responses, cells and targets up to here. Evaluation is left out."""
        self.further: list[list[S]] = [[] for _ in empirical.sizes]
        """What the oracle gave beside its responses."""
        self._activities: list[str] = []
        self.flags: list[str] = []
        self.methods: list[str] = []
        self.regret: Regret | None = None
        """Of the run's solution, once it is known."""
        self.deviations: list[S] = []
        """Those by which it was measured, where an oracle had to find them."""
        self.is_sharpened = False
        """Whether cells that it already had have gained samples."""
        self._answers: list[tuple[Solver, Solution[S]]] = []

    @property
    def cell_seed(self) -> int:
        """One seed for all cells of a run, so that sampled cells share their random numbers."""
        return episode_seed(self.seed, "cells") if self.game.sampled else 0

    @property
    def checking_seed(self) -> int:
        """Of other episodes, as a solution is fitted to the noise of the cells' own."""
        return episode_seed(self.seed, "regret episodes")

    @property
    def fresh_seed(self) -> int:
        """Of checking episodes that no other iteration plays."""
        return episode_seed(self.seed, "regret episodes", self.place.number)

    def next(self, phase: str) -> "Iteration[S]":
        """The following iteration, before anything has joined."""
        following = Iteration(self.empirical, self.seed, self._on_training)
        start = self.place.start if phase == self.place.phase else self.place.number
        following.place = Place(self.place.number + 1, phase, start)
        following.memories, following.cost = dict(self.memories), self.cost
        return following

    def with_game(self, empirical: EmpiricalGame[S]) -> "Iteration[S]":
        """In the same place, with another form of the empirical game and nothing worked out."""
        same = Iteration(empirical, self.seed, self._on_training)
        same.place, same.cost = self.place, self.cost
        return same

    def replayed(self, step: Step[S]) -> "Iteration[S]":
        """The following iteration, as it was stored."""
        following = Iteration(self.empirical.grown(step.growth), self.seed, self._on_training)
        following.step, following.place, following.memories = step, step.place, dict(step.memories)
        following.seconds, following.cost = following.seconds | step.seconds, step.cost
        return following

    def simulate(self, found: Block[S]) -> None:
        """Let `found` join the populations, and get the payoffs of the missing cells."""
        with self.timed("simulate"), self.charged():
            growth = self.empirical.simulate(found, self.cell_seed)
            self.empirical = self.empirical.grown(growth)
        self.step = Step(self.place, growth, dict(self.memories), dict(self.seconds), self.cost)

    def revise(self) -> None:
        """Read the cells again, as they have gained samples, and forget all that was solved."""
        self.empirical = self.empirical.revised(self.cell_seed)
        self.memories, self.flags, self.methods = dict(self.step.memories), [], []
        self._answers, self.regret = [], None

    def remember(self, name: str, memory: Arrays) -> None:
        """Keep it in the step, and so for all later iterations."""
        self.memories[name] = memory
        self.step = self.step._replace(memories=self.step.memories | {name: memory})

    def solve(self, role: str, solver: Solver) -> Solution[S]:
        """The answer of `solver`, which equal solvers share."""
        for other, answer in self._answers:
            if other == solver:
                return answer
        rng, memory = generator(self.seed, role, self.place.number), self.memories.get(role, {})
        context = Context(rng, dict(memory), latest=self.empirical.latest)
        context.game, context.populations = self.game, self.empirical.strategies
        with self.timed("solve"):
            answer = self.empirical.solve(solver, context, self.cell_seed)
        self.memories[role] = context.memory
        self.flags += [f"{role}: {flag}" for flag in context.flags]
        self.methods += [f"{role}: {method}" for method in [context.method] if method]
        self._answers.append((solver, answer))
        return answer

    def respond(
        self, oracle: Oracle, goals: Sequence[Goal[S]], purpose: str = "respond"
    ) -> list[S]:
        """A response for each goal. Each `purpose` has random numbers of its own.

        An oracle that knows only single terms answers each of them, and the best one counts.
        """
        split = [[goal] if oracle.takes_terms else single_terms(goal) for goal in goals]
        asked = [goal for own in split for goal in own]
        requests = [self._request(goal, purpose, position) for position, goal in enumerate(asked)]
        with blame(self.game), blame(oracle):
            answers = oracle.respond_to_all(self.game, requests) if requests else []
        found = []
        for goal, answer in zip(asked, answers, strict=True):
            several = self._checked(oracle, goal.player, answer)
            found.append(several.response)
            if purpose == "respond":
                if shortfall := self.game.shortfall(several.response):
                    self.flags.append(f"response of player {goal.player}: {shortfall}")
                self.further[goal.player] += several.further
        responses = [
            best_of(self.game, goal, [found.pop(0) for _ in own], self.cell_seed)
            for goal, own in zip(goals, split, strict=True)
        ]
        if purpose == "regret" and self.regret is None:
            self.deviations = responses
        return responses

    def practice(
        self, oracle: Oracle, goal: Goal[S], rounds: int, purpose: str
    ) -> Callable[[Goal[S]], S]:
        """As `Oracle.practice`, starting from `goal`."""
        with blame(oracle):
            improve = oracle.practice(self.game, self._request(goal, purpose, 0), rounds)

        def improved(goal: Goal[S]) -> S:
            with blame(self.game), blame(oracle):
                return self._checked(oracle, goal.player, improve(goal)).response

        return improved

    def check_strategies(self, source: object, player: int, strategies: Sequence[S]) -> None:
        for strategy in strategies:
            if not self.game.is_strategy(player, strategy):
                raise PluginError(
                    f"{name_of(source)} returned {strategy!r:.60}, which is not a strategy of "
                    f"player {player}"
                )

    def _checked(self, oracle: Oracle, player: int, answer: S) -> Several[S]:
        several = Several.of(answer)
        self.check_strategies(oracle, player, [several.response, *several.further])
        return several

    def _request(self, goal: Goal[S], purpose: str, position: int) -> Request[S]:
        number = self.place.number
        # A regret check starts afresh: a warm start would begin at what it is to test.
        population = () if purpose == "regret" else self.empirical.strategies[goal.player]
        rng = generator(self.seed, purpose, number, position)
        everyone = self.empirical.strategies
        return Request(goal, rng, number, population, self._on_training, self.cell_seed, everyone)

    @contextmanager
    def timed(self, activity: str) -> Iterator[None]:
        """Time spent in an inner activity is not the outer one's."""
        start = time.perf_counter()
        self._activities.append(activity)
        yield
        seconds = time.perf_counter() - start
        self.seconds[self._activities.pop()] += seconds
        if self._activities:
            self.seconds[self._activities[-1]] -= seconds

    @contextmanager
    def charged(self) -> Iterator[None]:
        """Add what is spent inside to the run's cost."""
        before = spent()
        yield
        self.cost = self.cost and self.cost.plus(spent().minus(before))
