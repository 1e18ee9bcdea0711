"""A role-symmetric game that is known through a table, of which profiles may be missing."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from psro_ro.formats.role_table import RoleTable
from psro_ro.games.base import Init, Measure
from psro_ro.games.roles.base import Gains, Profile, SymmetricGame
from psro_ro.games.roles.opponents import Opponents
from psro_ro.games.roles.spaces import Listed, Role
from psro_ro.goals import Block, Goal, Others
from psro_ro.solvers.symmetric.counts import most_faced, profile_count
from psro_ro.solvers.symmetric.payoffs import judged
from psro_ro.support.arrays import Floats, Ints, digest

BATCH = 2**22
"""The most payoffs by player that an objective is given at once."""


class RoleTableGame(SymmetricGame):
    """A role-symmetric game whose payoffs are given. `file_game` makes one from a file.

    Args:
        table: The payoffs, by strategy counts. Profiles may be missing.
        reduce: Solve the deviation-preserving reduction to so many players a role.

    Examples:
        >>> from psro_ro.formats import read_role_table
        >>> games.RoleTableGame(read_role_table("roles.json")).is_complete
        True
    """

    holds_payoffs = True

    def __init__(self, table: RoleTable, reduce: int | None = None) -> None:
        roles = zip(table.role_names, table.players, table.strategy_names, strict=True)
        super().__init__([Role(name, n, Listed(names)) for name, n, names in roles], reduce)
        self.data, self.sampled = table, table.stderr is not None
        sizes, firsts = list(map(len, table.strategy_names)), table.firsts
        self._starts, self._held = np.cumsum([0, *sizes]).tolist(), len(firsts)
        self.is_complete = self._held == profile_count(table.players, sizes)
        if self.is_complete and not self.sampled:
            self.first_best = float(table.welfare.max())

        # A profile's key is the sum of its players' random numbers, so deviating is an addition.
        rng, (profile, strategy, count) = np.random.default_rng(0), table.groups.T
        self._playing, self._earning = rng.integers(2**63, size=(2, sum(sizes)))
        keys = np.add.reduceat(count * self._playing[strategy], firsts)[profile]
        keys += self._earning[strategy]
        self._order = np.argsort(keys)
        self._keys = keys[self._order]

    @cached_property
    def lowest_payoffs(self) -> Floats:  # type: ignore[override]
        table, lowest = self.data, np.full(len(self.roles), np.inf)
        roles, payoffs = table.owners[table.groups[:, 1]], table.payoffs
        if table.samples is not None and table.observations is not None:
            roles, payoffs = np.repeat(roles, table.observations.astype(int)), table.samples
        np.minimum.at(lowest, roles, payoffs)
        return np.repeat(lowest, self.role_players)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.data.arrays().values())

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[Any]]:
        """With profiles missing, the data may have no path from a first profile to the rest."""
        is_all = init == "default" and not self.is_complete
        return super().first_strategies("all" if is_all else init, rng)

    def can_have(self, players: Sequence[int], sizes: Sequence[int]) -> bool:
        return self.is_complete or most_faced(players, sizes) <= self._held

    def _numbers(self, strategies: Block[int]) -> list[int]:
        return [self._starts[role] + s for role, own in enumerate(strategies) for s in own]

    def _profile_keys(self, opponents: Opponents[int], own: Sequence[int]) -> Ints:
        """`[own, k]`."""
        numbers = self._starts[opponents.role] + np.asarray(own)
        others = opponents.counts @ self._playing[self._numbers(opponents.strategies)]
        return np.asarray(self._playing[numbers, None] + others)

    def _groups(self, keys: Ints) -> Ints:
        """The row of the table with each key, or -1."""
        places = self._keys.searchsorted(keys) % len(self._keys)
        return np.where(self._keys[places] == keys, self._order[places], -1)

    def _own_groups(self, opponents: Opponents[int], own: Sequence[int]) -> Ints:
        numbers = self._starts[opponents.role] + np.asarray(own)
        return self._groups(self._profile_keys(opponents, own) + self._earning[numbers, None])

    def paid(self, opponents: Opponents[int], own: Sequence[int], seed: int) -> Floats:
        groups = self._own_groups(opponents, own)
        return np.where(groups < 0, np.nan, self.data.payoffs[groups])

    def measured(
        self, opponents: Opponents[int], own: Sequence[int], seed: int, measure: Measure
    ) -> Floats:
        counts, seat = opponents.counts, self.seats[opponents.role]
        earning = self._earning[self._numbers(opponents.strategies)]
        seated = np.tile(np.arange(counts.shape[1]), len(counts)).repeat(counts.ravel())
        seated = np.insert(seated.reshape(len(counts), -1), seat, counts.shape[1], axis=1)
        batches, means = 1 + len(own) * len(counts) * (self.players + len(earning)) // BATCH, []
        for batch in np.array_split(own, min(batches, len(own))):
            keys = self._profile_keys(opponents, batch.tolist())[..., None] + earning
            mine = self._own_groups(opponents, batch.tolist())[..., None]
            groups = np.concatenate([self._groups(keys), mine], axis=-1)
            by_player = np.take_along_axis(groups, seated[None], axis=-1)
            means.append(opponents.weights @ self._outcomes(by_player, measure))
        return np.concatenate(means)

    def _outcomes(self, groups: Ints, measure: Measure) -> Floats:
        """The mean of `measure` over the samples of `[..., player]` groups."""
        table = self.data
        if table.samples is None or table.observations is None:
            return measure(table.payoffs[groups])
        sizes = table.observations.astype(int)
        starts, counts = (sizes.cumsum() - sizes)[groups], sizes[groups[..., :1]]
        total = sum(
            (k < counts) * measure(table.samples[starts + np.minimum(k, counts - 1)])
            for k in range(counts.max())
        )
        return np.asarray(total / counts)

    def known_responses(self, others: Others[int]) -> Sequence[int]:
        listed = self.all_strategies(others.player)
        if self.is_complete:
            return listed
        groups = self._own_groups(self.opponents(others, 0), listed)
        return np.flatnonzero((groups >= 0).all(axis=1)).tolist()

    def goal_values(self, goal: Goal[int], own: Sequence[int], seed: int = 0) -> Floats:
        """A strategy that lacks a profile is never chosen."""
        known = np.isin(own, self.known_responses(goal.terms[0].others))
        values = np.full(len(own), -np.inf)
        values[known] = super().goal_values(goal, np.asarray(own)[known].tolist(), seed)
        return values

    def gains(self, others: Others[int], own: Sequence[int], seed: int) -> Gains:
        """In the full game, unless only the reduced one has the profiles."""
        mixture, sizes = self.weights_of(others, own), tuple(map(len, others.strategies))
        is_reduced = not self.can_have(self.role_players, sizes)
        opponents = self.opponents(others, seed, is_reduced)
        groups = self._own_groups(opponents, own)
        if (groups < 0).any() and len(
            (reduced := self.opponents(others, seed)).counts
        ) < groups.shape[1]:
            opponents, groups, is_reduced = reduced, self._own_groups(reduced, own), True
        _, values, allowed = judged(self.paid(opponents, own, seed), opponents.weights, mixture)
        if not self.sampled:
            return Gains(values, allowed, is_reduced=is_reduced)
        errors, quantile = self._errors
        # A cell counts in a gain by its lineup's chance, times its strategy's less the mixture's.
        sums, squares = (
            np.where(groups < 0, 0, errors[groups] * opponents.weights) ** p for p in (1, 2)
        )
        shares = np.abs(np.eye(len(own)) - mixture)
        stderr, margins = (
            np.sqrt(shares**2 @ squares.sum(axis=1)),
            quantile * shares @ sums.sum(axis=1),
        )
        return Gains(values, allowed, stderr, margins=margins, is_reduced=is_reduced)

    @cached_property
    def _errors(self) -> tuple[Floats, float]:
        """`[group]` standard errors, and the multiple that all means are within, at 95%."""
        from scipy.special import stdtrit

        table, freedom = self.data, np.inf
        errors, counts = table.stderr, table.observations
        assert errors is not None
        if counts is not None:
            # A few samples may agree by chance, so no variance is below the role's pooled one.
            roles = table.owners[table.groups[:, 1]]
            freedoms = np.bincount(roles, counts - 1)
            pooled = np.bincount(roles, errors**2 * counts * (counts - 1)) / np.maximum(
                freedoms, 1e-9
            )
            errors = np.maximum(errors, np.sqrt(pooled[roles] / counts))
            freedom = float((counts[table.firsts] - 1).sum())
        return errors, -float(stdtrit(freedom, 0.025 / len(errors)))

    def table(self, strategies: Block[int], profiles: Sequence[Profile], seed: int) -> RoleTable:
        return self.data.restricted(strategies)
