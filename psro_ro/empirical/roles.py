"""The empirical game of a role-symmetric game, and a solution that is a mixture for each role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from psro_ro.empirical.game import EmpiricalGame, Growth
from psro_ro.empirical.solution import Recommendation, Solution
from psro_ro.formats.role_table import RoleTable
from psro_ro.games.base import Game, Measure
from psro_ro.games.roles.base import OnRead, Profile, SymmetricGame
from psro_ro.games.roles.opponents import Mixtures, Opponents, by_role
from psro_ro.goals import Block
from psro_ro.solvers.base import Context, Solver
from psro_ro.solvers.symmetric.counts import profile_count
from psro_ro.solvers.symmetric.forms import Answer, symmetric_form
from psro_ro.solvers.symmetric.payoffs import RolePayoffs
from psro_ro.support.arrays import Arrays, Floats
from psro_ro.support.errors import InputError
from psro_ro.support.precision import expected_welfare


@dataclass(frozen=True, repr=False)
class MixtureSolution(Solution[Any]):
    """`weights` has the roles' mixtures end to end. `cells` is `[player]`: expected payoffs."""

    game: SymmetricGame
    approximation: str | None = None
    """What stood in for the full game."""

    @classmethod
    def of(
        cls,
        game: SymmetricGame,
        strategies: Block[Any],
        answer: Answer,
        seed: int,
        on_read: OnRead | None = None,
    ) -> Self:
        means, others = [], Mixtures.of(0, strategies, answer.mixture)
        support = tuple(map(len, others.strategies))
        is_known = game.can_have(game.reduced_players(support), support)
        for role, own in enumerate(others.strategies if is_known else ()):
            opponents = game.opponents(replace(others, player=role), seed)
            means.append(
                others.mixtures[role] @ game.paid(opponents, own, seed) @ opponents.weights
            )
            if on_read and opponents.draws is None:
                on_read(opponents, own)
        if not is_known or np.isnan(means).any():
            raise InputError(
                "game: a mixture of all the strategies needs profiles that the data lacks; "
                "mss=nash with solution=nash needs only some"
            )
        within = np.zeros(len(answer.mixture))
        within[answer.subgame if answer.subgame is not None else []] = 1
        subgame = [max(int(own.sum()), 1) for own in by_role(strategies, within)]
        cells = np.repeat(means, game.role_players)
        return cls(strategies, cells, answer.mixture, game, game.approximation(support, subgame))

    @property
    def mixtures(self) -> list[Floats]:
        """For each role, over its `strategies`."""
        return by_role(self.strategies, self.weights)

    @property
    def seats(self) -> Sequence[int]:
        return self.game.seats

    @property
    def payoffs(self) -> Floats:
        return self.cells

    @property
    def welfare(self) -> float:
        return expected_welfare(self.cells, np.ones(1))

    def over(self, strategies: Block[Any]) -> Self:
        """The same mixtures over other lists of strategies, which hold their supports."""
        roles = (Mixtures.of(r, self.strategies, self.weights) for r in range(len(strategies)))
        weights = np.concatenate(list(map(self.game.weights_of, roles, strategies)))
        return replace(self, strategies=strategies, weights=weights)

    def recommendations(self, player: int, separately: bool) -> list[Recommendation[Any]]:
        """Under independent play, a recommendation says nothing of the others."""
        others = Mixtures.of(player, self.strategies, self.weights)
        return [Recommendation(1.0, others, others.strategies[player], self)]

    def replayed(self, game: Game[Any], seed: int, measure: Measure) -> Floats:
        others = Mixtures.of(0, self.strategies, self.weights)
        return others.mixtures[0][None] @ game.against(others, others.strategies[0], seed, measure)

    def described(self) -> dict[str, Any]:
        mixtures = {
            name: {space.label(s): p for s, p in zip(own, mixture.tolist(), strict=True) if p}
            for (name, _, space), own, mixture in zip(
                self.game.roles, self.strategies, self.mixtures, strict=True
            )
        }
        return {"mixtures": mixtures, "approximation": self.approximation}


@dataclass(frozen=True, repr=False)
class CountsGame(EmpiricalGame[Any]):
    """Only the cells that solvers have asked for. `payoffs` is `[profile, player]`.

    A solver always reads from the game, whose cells may have gained samples since.
    """

    game: SymmetricGame
    profiles: dict[Profile, int]
    """Those read in earlier iterations, with their rows in `payoffs`."""
    seed: int = 0
    """That of the cells."""
    read: dict[Profile, None] = field(default_factory=dict)
    """Those first read in this iteration."""

    @classmethod
    def empty(cls, game: SymmetricGame) -> Self:
        return cls(game, *cls.no_populations(len(game.roles)), np.empty((0, game.players)), {})

    def simulate(self, found: Block[Any], seed: int) -> Growth[Any]:
        """A new strategy has no cell until a solver asks, so the cells are the last solves'."""
        profiles = self.game.numbered(self.strategies, list(self.read))
        cells = {"profiles": profiles, "payoffs": self._read_payoffs(), "seed": np.asarray(seed)}
        return Growth(*self.sort(found), cells)

    def grown(self, growth: Growth[Any]) -> Self:
        roles = zip(self.strategies, self.game.role_players, strict=True)
        seats = [own for own, players in roles for _ in range(players)]
        added = (tuple(map(list.__getitem__, seats, p)) for p in growth.cells["profiles"].tolist())
        return replace(
            super().grown(growth),
            payoffs=np.vstack([self.payoffs, growth.cells["payoffs"]]),
            profiles=self.profiles | {own: k for k, own in enumerate(added, len(self.profiles))},
            seed=int(growth.cells["seed"]),
            read={},
        )

    def revised(self, seed: int) -> Self:
        return replace(self, payoffs=self.game.profile_payoffs(list(self.profiles), seed), read={})

    def role_payoffs(self) -> RolePayoffs:
        """What a solver reads from it becomes known."""
        return self.game.role_payoffs(self.strategies, self.seed, self._record)

    def solve(self, solver: Solver, context: Context, seed: int) -> MixtureSolution:
        form = symmetric_form(solver)
        assert form is not None
        answer = form(solver, self.role_payoffs(), self.repeats, context)
        solution = MixtureSolution.of(self.game, self.strategies, answer, seed, self._record)
        context.flags += [f"approximated by {how}" for how in [solution.approximation] if how]
        return solution

    def _record(self, opponents: Opponents[Any], own: Sequence[Any]) -> None:
        for row in () if self.game.holds_payoffs else self.game.profiles(opponents, own):
            self.read.update((profile, None) for profile in row if profile not in self.profiles)

    def _read_payoffs(self) -> Floats:
        return (
            self.game.profile_payoffs(list(self.read), self.seed) if self.read else self.payoffs[:0]
        )

    def table(self) -> RoleTable:
        """The known cells, with their samples."""
        return self.game.table(self.strategies, [*self.profiles, *self.read], self.seed)

    def stored_table(self) -> RoleTable:
        """What checkpoints hold: the means of earlier iterations, unless a table has them all."""
        if self.game.holds_payoffs or not self.profiles:
            return self.table()
        table, places = self.game.blank_table(self.strategies, list(self.profiles))
        totals = np.bincount(places.ravel(), self.payoffs.ravel())
        return table._replace(payoffs=totals / table.groups[:, 2])

    def greatest_welfare(self) -> float:
        if self.game.holds_payoffs:
            return float(self.table().welfare.max())
        return float(
            np.vstack([self.payoffs, self._read_payoffs()]).sum(axis=1).max(initial=-np.inf)
        )

    @property
    def is_whole(self) -> bool:
        """Whether every profile of the populations is known."""
        held = (
            len(self.table().firsts) if self.game.holds_payoffs else len(self.profiles | self.read)
        )
        return held == profile_count(self.game.role_players, self.sizes)

    def arrays(self) -> Arrays:
        return self.table().arrays() | super().arrays()
