"""What the loop asks of a game."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeAlias

import numpy as np

from psro_ro.games.search import Findings, Question
from psro_ro.goals import Block, Goal, Others, S
from psro_ro.support.arrays import Arrays, Floats, Ints, Payoffs, Reward, digest
from psro_ro.support.display import counted, described
from psro_ro.support.errors import InputError, LimitError

if TYPE_CHECKING:
    from psro_ro.games.sequence_form import SequenceForm

Measure: TypeAlias = Callable[[Payoffs], Floats]
"""Maps the payoffs `[..., player]` of single outcomes to `[..., k]` numbers to be averaged."""

Init: TypeAlias = str | list[int | float | str | list[int | float | str]]
"""The first population: `default`, `random` or another rule of the game, or for each player one
or more indices (from 0), names, or points of a box."""


class NotExact(LimitError):
    """A game that has exact answers cannot give this one."""


def as_measure(reward: Reward) -> Measure:
    return lambda payoffs: reward(payoffs)[..., None]


class Cells(NamedTuple):
    """Expectations for the profiles of a block.

    Examples:
        >>> cells = games.Cells.sampled(np.array([[[1.0]], [[3.0]]]))
        >>> cells.mean.tolist(), cells.stderr.tolist()
        ([[2.0]], [[1.0]])
    """

    mean: Floats
    """`[player, s1, ..., sn]`, or `[k, s1, ..., sn]` under a measure."""
    samples: Floats | None = None
    """`[episode, *mean.shape]` when sampled. Episodes are independent; cells may share draws."""
    errors: Floats | None = None
    """In place of `samples`, for independent cells of a data set: their standard errors."""
    margins: Floats | None = None
    """With `errors`: how far each mean may be off, for all the game's cells at once, at 95%."""

    @classmethod
    def sampled(cls, samples: Floats) -> Self:
        """The means of `samples` `[episode, player, s1, ..., sn]`, which are kept too."""
        return cls(samples.mean(axis=0), samples)

    @property
    def episodes(self) -> Floats:
        """`samples`, or else the mean as the only episode."""
        return self.mean[None] if self.samples is None else self.samples

    @property
    def stderr(self) -> Floats:
        """The standard error of each mean; 0 where it is exact."""
        if self.samples is None:
            return np.zeros_like(self.mean) if self.errors is None else self.errors
        return np.asarray(self.samples.std(axis=0, ddof=1) / np.sqrt(len(self.samples)))


@dataclass(frozen=True)
class Rules:
    """How an exact response settles what its objective leaves open."""

    rng: np.random.Generator
    ties: str
    """One of the game's `tie_rules`."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Those of the game's `response_options` that are not at their defaults."""
    seed: int = 0
    """The seed of the run's cells, in a game that samples them."""
    populations: Block[Any] = ()
    """Everyone's strategies so far, which a rule for ties may take into account."""


class Part(NamedTuple, Generic[S]):
    """A game that chance may choose at the start, in the sight of all players."""

    probability: float
    game: "Game[Any]"
    restrict: Callable[[int, S], Any]
    """From a player and a strategy of the whole game to what that strategy does in this part."""


class Game(ABC, Generic[S]):
    """A game whose strategies are of type `S`.

    A game must give first strategies and payoffs. It offers exact responses by overriding
    `best_response`, and learned ones by overriding `simulator`.

    Its methods share these arguments. `player` is an index from 0, and `strategy` is one of that
    player's. `others` is a distribution over the other players' strategies, and `own` lists
    strategies that meet them. `seed` fixes the draws of a sampled game. `measure` maps each
    outcome's payoffs to numbers that are averaged in their place. `reward` and `goal` are what a
    response maximises, and `rules` say how it breaks ties.

    Examples:
        >>> game = games.travelers_dilemma()
        >>> isinstance(game, games.Game), game.players, game.sampled
        (True, 2, False)
    """

    kind: ClassVar[str] = "custom"
    """The name under which a run folder finds the class again."""
    tie_rules: tuple[str, ...] = ("first",)
    """The values that `oracle.ties` takes here, the default first. Only `random` may draw."""
    response_options: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """The further settings of exact responses that this game has, with their values."""
    settling_options: ClassVar[Mapping[str, str]] = {}
    """The values of those that are best at driving regret to zero."""

    players: int
    """How many there are."""
    lowest_payoffs: Floats
    """`[player]`: a lower bound on what any outcome pays."""
    sequential: bool = True
    """Whether a profile has many outcomes, so that objectives apply to each by default."""
    lists_strategies: bool = False
    """Whether `all_strategies` gives every strategy."""
    sampled: bool = False
    """Whether payoffs are estimates."""
    sampler: Any = None
    """What draws and stores the samples, in a game that is a user's simulator."""
    first_best: float | None = None
    """An upper bound on the welfare of every profile, where one is known."""
    constant_sum: bool | None = None
    """Whether the payoffs of every outcome have the same sum; None if that is not known."""
    sequence_form: "SequenceForm[S] | None" = None
    """Of a game that can be laid out so. It is read only with two players and a constant sum."""
    judge: "Game[S] | None" = None
    """Of a sampled game: a form of it that is exact for some strategies, or raises `NotExact`."""
    roles: Sequence[Any] = ()
    """In a role-symmetric game, the groups of players who share a population."""
    _has_payoffs: ClassVar[bool] = True
    """False where a run folder holds only the game's names."""

    def __repr__(self) -> str:
        kind = "no" if not self._has_payoffs else "sampled" if self.sampled else "exact"
        return described(self, counted(self.players, "player"), *self._facts(), f"{kind} payoffs")

    def _facts(self) -> list[str]:
        """What else its `repr` says. None of it may take work."""
        return []

    @property
    def seats(self) -> Sequence[int]:
        """For each population, the first player who draws from it."""
        return range(self.players)

    @property
    def player_names(self) -> list[str]:
        """A name to show for each population."""
        return [f"player {p}" for p in range(self.players)]

    @abstractmethod
    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[S]]:
        """The first population, by the rule `init` and any draws from `rng`.

        Raises `InputError` for a rule that makes no sense here.
        """

    def for_run(self, seed: int) -> Self:
        """The game as one run uses it. A simulator gives a copy, with that run's samples."""
        return self

    def check_init(self, init: Init) -> None:
        """Raise the error for a bad `init` before any work is done.

        Override it where first strategies are slow.
        """
        self.first_strategies(init, np.random.default_rng(0))

    @abstractmethod
    def payoffs(self, block: Block[S], seed: int = 0, measure: Measure | None = None) -> Cells:
        """The true expected payoffs of every profile of `block`, or the mean of `measure`.

        A sampled cell depends on its profile and `seed` alone, not on the rest of the block.

        Examples:
            >>> games.travelers_dilemma().payoffs([[0], [0, 1]]).mean.tolist()
            [[[6.0, 3.0]], [[6.0, 7.0]]]
        """

    def against(
        self, others: Others[S], own: Sequence[S], seed: int = 0, measure: Measure | None = None
    ) -> Floats:
        """`[own, player]`: the payoffs when each of `own` meets `others`, or those of `measure`."""
        return others.average(self.payoffs(others.block(own), seed, measure).mean).T

    def listed_payoffs(
        self, strategies: Block[S], profiles: Ints, seed: int = 0, measure: Measure | None = None
    ) -> Floats:
        """`[episode, player, k]`: as `payoffs(...).episodes`, for some listed profiles.

        `profiles` `[k, player]` are indices into `strategies`. It makes a call for each profile of
        the later players, so override it where that is slow.
        """
        later, groups = np.unique(profiles[:, 1:], axis=0, return_inverse=True)
        rows = np.argsort(groups, kind="stable")
        parts = []
        for rest, group in zip(later, np.split(rows, np.bincount(groups).cumsum()), strict=False):
            block = [[strategies[0][first] for first in profiles[group, 0].tolist()]]
            block += [
                [own[index]] for own, index in zip(strategies[1:], rest.tolist(), strict=True)
            ]
            episodes = self.payoffs(block, seed, measure).episodes
            parts.append(episodes.reshape(*episodes.shape[:2], -1))
        return np.concatenate(parts, axis=-1)[..., np.argsort(rows)]

    def goal_values(self, goal: Goal[S], own: Sequence[S], seed: int = 0) -> Floats:
        """`[own]`: what each of these strategies gets of `goal`."""
        values = [
            self.against(others, own, seed, as_measure(reward))[:, 0]
            if goal.per_episode
            else reward(self.against(others, own, seed))
            for others, reward in goal.terms
        ]
        return np.asarray(np.sum(values, axis=0))

    def all_strategies(self, player: int) -> Sequence[S]:
        """Every strategy of the player, in a game that `lists_strategies`."""
        raise InputError("this game has no finite list of strategies")

    @abstractmethod
    def encode(self, player: int, strategy: S) -> Arrays:
        """The strategy as arrays, for `decode`."""

    @abstractmethod
    def decode(self, player: int, arrays: Arrays) -> S:
        """The strategy that `encode` stored as `arrays`."""

    def encode_after(self, player: int, strategy: S, earlier: Sequence[S]) -> Arrays:
        """As `encode`, but free to leave out what the player's `earlier` strategies hold."""
        return self.encode(player, strategy)

    def decode_after(self, player: int, arrays: Arrays, earlier: Sequence[S]) -> S:
        """The strategy of `player` whose `arrays` `encode_after` gave, after the same `earlier`."""
        return self.decode(player, arrays)

    def key(self, player: int, strategy: S) -> Hashable:
        """Equal for two strategies just when the second is a repeat of the first."""
        return tuple(array.tobytes() for array in self.encode(player, strategy).values())

    def is_strategy(self, player: int, candidate: object) -> bool:
        """Whether `candidate`, an oracle's answer, can be played, as far as the game can tell."""
        return candidate is not None

    def label(self, player: int, strategy: S) -> str | None:
        """A name to show for the strategy, if it has one."""
        return None

    def definition(self) -> Arrays:
        """What `from_definition` needs, so that a run folder depends on no other file."""
        return {}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the game's data, so that a run is never resumed on another game."""
        return digest(self.definition().values())

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "Game[Any]":
        """A game in which stored strategies can be played, from the `arrays` of `definition`."""
        raise InputError("this run's game is a plug-in: pass it, as in load_run(folder, game=game)")

    def why_not_exact(self) -> str | None:
        """Why `best_response` cannot serve this game, and what to use instead; else None."""
        if type(self).best_response is Game.best_response:
            return (
                "oracle: this game has no exact responses; use oracle=dqn, oracle=ppo or your own"
            )
        return None

    def exact_form(self) -> "Game[S]":
        """The form of this game in which the exact oracle works, if it has a second one."""
        return self

    def shortfall(self, strategy: S) -> str | None:
        """Why a strategy that `best_response` gave may not be best after all; else None."""
        return None

    def best_response(self, others: Others[S], reward: Reward, rules: Rules) -> S:
        """A pure strategy that maximises the mean of `reward` over outcomes against `others`."""
        raise NotImplementedError

    def best_value(self, others: Others[S], reward: Reward) -> float:
        """The mean of `reward` that a best response gets. Override it where that is cheaper.

        Raises `NotExact` rather than give less.
        """
        rules = Rules(np.random.default_rng(0), self.tie_rules[0])
        return self.mean_reward(others, self.best_response(others, reward, rules), reward)

    def mean_reward(self, others: Others[S], own: S, reward: Reward) -> float:
        """The mean of `reward` when the one strategy `own` meets `others`."""
        return float(self.against(others, [own], measure=as_measure(reward))[0, 0])

    def best_response_to_terms(self, goal: Goal[S], rules: Rules) -> S | None:
        """A pure strategy that maximises the sum of several linear terms; None if it cannot.

        A term's reward may have any sign, and carries the term's weight.
        """
        return None

    def search_best(self, question: Question[S]) -> Findings[S] | None:
        """One batch of this game's own search for its best equilibrium; None if it has none.

        The findings depend on `question` alone, so a batch is a count of work and not of time.
        """
        return None

    def parts(self) -> Sequence[Part[S]]:
        """The independent games of which this one is made, if any. Each may keep its own best."""
        return ()

    def joined(self, player: int, strategies: Sequence[Any]) -> S:
        """The strategy that plays one of `strategies` in each of `parts()`."""
        raise NotImplementedError

    def simulator(self) -> Any:
        """The batched simulator that learners train in."""
        raise InputError("oracle: this game has no simulator for a learner: use oracle=exact")
