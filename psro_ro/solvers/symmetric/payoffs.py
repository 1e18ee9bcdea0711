"""A role-symmetric game as its solvers see it: a few strategies at a time, on request."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from psro_ro.solvers.symmetric.counts import Lineups
from psro_ro.support.arrays import Bools, Floats, Ints
from psro_ro.support.precision import GAIN_TOLERANCE, allowed_gain

Mixture: TypeAlias = Floats
"""`[strategy]`: a distribution for each role, end to end."""


class Facing(NamedTuple):
    """What one player's strategies pay against each lineup of the others."""

    lineups: Lineups
    payoffs: Floats
    """`[own, k]`; NaN where the data has no such profile."""


class Verdict(NamedTuple):
    """How a mixture fares. A strategy for which a profile is missing has a gain of NaN."""

    means: Floats
    """`[role]`: the payoff of one player."""
    gains: Floats
    """`[strategy]`: what one player gains by deviating to it."""
    allowed: Floats
    """`[strategy]`: the gain that cannot be told from zero."""

    @property
    def profitable(self) -> Bools:
        return self.gains > self.allowed

    @property
    def is_equilibrium(self) -> bool:
        return bool((self.gains <= self.allowed).all())


def judged(payoffs: Floats, chances: Floats, own: Floats) -> Verdict:
    """For one role, whose mixture `own` weighs the rows of `payoffs` `[own, k]`."""
    used = own > 0
    mean = float(own[used] @ (payoffs[used] @ chances))
    centred = payoffs - mean
    values, stakes = centred @ chances, np.abs(centred) @ chances
    allowed = allowed_gain(float(own[used] @ stakes[used]), mean) + GAIN_TOLERANCE * stakes
    return Verdict(np.array([mean]), values - own[used] @ values[used], allowed)


def joined(verdicts: list[Verdict]) -> Verdict:
    return Verdict(*map(np.concatenate, zip(*verdicts, strict=True)))


class Found(NamedTuple):
    """An equilibrium of some subgame, with how it fares in the whole game."""

    mixture: Mixture
    verdict: Verdict


class Subgame(NamedTuple):
    """Some strategies with all their profiles. Role r's are from `starts[r]` to `starts[r + 1]`."""

    starts: Ints
    rows: Ints
    """Role r faces the lineups from `rows[r]` to `rows[r + 1]`."""
    counts: Floats
    """`[lineup, strategy]`."""
    log_orders: Floats
    payoffs: Floats
    """`[lineup, own strategy]`, padded to the role with the most strategies."""

    @classmethod
    def of(cls, roles: list[Facing]) -> "Subgame":
        starts, rows = np.cumsum([(0, 0), *(own.payoffs.shape for own in roles)], axis=0).T.copy()
        payoffs = np.zeros((rows[-1], max(len(own.payoffs) for own in roles)))
        for role, own in enumerate(roles):
            payoffs[rows[role] : rows[role + 1], : len(own.payoffs)] = own.payoffs.T
        counts = np.concatenate([own.lineups.counts for own in roles], dtype=float)
        log_orders = np.concatenate([own.lineups.log_orders for own in roles])
        # Counts come in either order, and kernels would be compiled for both.
        return cls(starts, rows, np.ascontiguousarray(counts), log_orders, payoffs)

    @property
    def parts(self) -> list[slice]:
        """Each role's strategies."""
        return list(map(slice, self.starts[:-1], self.starts[1:]))

    def facing(self, role: int, support: Bools) -> Facing:
        """All of the role's strategies, against the lineups of `support`."""
        rows = slice(self.rows[role], self.rows[role + 1])
        counts, size = self.counts[rows], self.starts[role + 1] - self.starts[role]
        kept = slice(None) if support.all() else counts @ ~support == 0
        lineups = Lineups(counts[kept][:, support], self.log_orders[rows][kept])
        return Facing(lineups, self.payoffs[rows][kept, :size].T)

    def restricted(self, support: Bools) -> "Subgame":
        faced = [self.facing(role, support) for role in range(len(self.parts))]
        return Subgame.of(
            [
                Facing(f.lineups, f.payoffs[support[p]])
                for f, p in zip(faced, self.parts, strict=True)
            ]
        )

    def verdict(self, mixture: Mixture) -> Verdict:
        support, verdicts = mixture > 0, []
        for role, part in enumerate(self.parts):
            lineups, payoffs = self.facing(role, support)
            verdicts.append(judged(payoffs, lineups.chances(mixture[support]), mixture[part]))
        return joined(verdicts)

    def normalised(self, weights: Floats) -> Mixture:
        totals = np.add.reduceat(weights, self.starts[:-1])
        return np.asarray(weights / np.repeat(totals, np.diff(self.starts)))


@dataclass(frozen=True)
class RolePayoffs:
    """A game of which only the profiles that are asked for need exist."""

    players: tuple[int, ...]
    sizes: tuple[int, ...]
    facing: Callable[[int, Ints, Ints, Ints], Facing | None]
    """From a role, its strategies, the others' support, and the subgame that holds the support.

    The last sets how far the players are reduced. None: the data cannot have so many profiles.
    """
    budget: float
    """The most lineups that a search for all equilibria may read."""
    is_held: bool = False
    """Whether all profiles are at hand, so that reading the whole game is cheap."""

    @cached_property
    def owners(self) -> Ints:
        """`[strategy]`: its role."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def subgame(self, kept: Ints) -> Subgame | None:
        """Of these strategies, in ascending order. None if a profile is missing."""
        roles = []
        for role in range(len(self.sizes)):
            own = self.facing(role, kept[self.owners[kept] == role], kept, kept)
            if own is None or np.isnan(own.payoffs).any():
                return None
            roles.append(own)
        return Subgame.of(roles)

    def verdict(self, mixture: Mixture, within: Ints | None = None) -> Verdict:
        """Against every strategy. It needs the support's profiles, and those with one deviator."""
        support, verdicts = np.flatnonzero(mixture), []
        for role in range(len(self.sizes)):
            own = np.flatnonzero(self.owners == role)
            faced = self.facing(role, own, support, support if within is None else within)
            assert faced is not None
            chances = faced.lineups.chances(mixture[support])
            verdicts.append(judged(faced.payoffs, chances, mixture[own]))
        return joined(verdicts)

    def embedded(self, kept: Ints | int, weights: Floats | float) -> Mixture:
        mixture = np.zeros(len(self.owners))
        mixture[kept] = weights
        return mixture

    def regret(self, verdict: Verdict) -> float:
        """Summed over players, by the deviations that are known."""
        best = np.zeros(len(self.sizes))
        np.fmax.at(best, self.owners, verdict.gains)
        return float(best @ self.players)

    def welfare(self, found: Found) -> float:
        return float(found.verdict.means @ self.players)
