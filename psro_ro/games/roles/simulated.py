"""A role-symmetric game that is known through a user's simulator."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.formats.role_table import RoleTable, observed
from psro_ro.games.base import Measure
from psro_ro.games.roles.base import Gains, Profile, SymmetricGame
from psro_ro.games.roles.opponents import Mixtures, Opponents
from psro_ro.games.roles.spaces import Role
from psro_ro.games.simulation.base import Batched, Episodes, Folder, SimulatorGame, space_of
from psro_ro.games.simulation.contrast import Contrast, Deviations
from psro_ro.games.simulation.sampler import Sampling
from psro_ro.goals import Block, Others
from psro_ro.solvers.symmetric.payoffs import judged
from psro_ro.support.arrays import Floats, Ints
from psro_ro.support.errors import InputError
from psro_ro.support.settings import Positive, PositiveCount, checked

DRAWS = 10
"""Sampled opponents are drawn this many times `episodes`."""


class RoleGame(SymmetricGame, SimulatorGame):
    """A simulator of players who are interchangeable within their roles.

    Args:
        simulate: `simulate(profile, rng)` plays one episode, and gives each player's payoff. A
            profile is a tuple with a strategy for each player, in the order of the roles.
        roles: `{name: (players, strategies)}`. Strategies are a list of any objects, a dict of
            them by name, or a `Box`.
        episodes: How often a profile is simulated, when it is first needed.
        lowest_payoffs: One for all roles, or one for each. Only NPRO needs it, and only if payoffs
            can be negative.
        reduce: Solve the deviation-preserving reduction to so many players a role.
        max_profiles: Past so many profiles of one player's opponents, the opponents are sampled
            and subgames are reduced.

    `batched`, `timeout`, `version`, `samples` and `samples_budget` are as in `SimulatedGame`.

    Examples:
        >>> def simulate(bids, rng):
        ...     return [-abs(bid - 1) for bid in bids]
        >>> games.RoleGame(simulate, {"bidders": (8, [0, 1, 2])}).players
        8
    """

    costly = True

    @checked
    def __init__(
        self,
        simulate: Callable[..., ArrayLike],
        roles: Mapping[str, Any],
        episodes: Episodes = 100,
        lowest_payoffs: float | list[float] = 0.0,
        reduce: PositiveCount | None = None,
        max_profiles: PositiveCount = 1000,
        *,
        batched: Batched = False,
        timeout: Positive | None = None,
        version: str | None = None,
        samples: Folder | None = None,
        samples_budget: PositiveCount | None = None,
    ) -> None:
        if not roles:
            raise InputError("game.roles: give {name: (players, strategies)} for at least one role")
        super().__init__([_role(name, given) for name, given in roles.items()], reduce)
        self.max_profiles, self.draws = max_profiles, DRAWS * episodes
        if np.size(lowest_payoffs) not in (1, len(roles)):
            raise InputError("game.lowest_payoffs: give one value, or one for each role")
        self.lowest_payoffs = np.repeat(np.resize(lowest_payoffs, len(roles)), self.role_players)
        how = Sampling(batched, timeout, version, samples, samples_budget)
        self._sample_from(simulate, self.roles, episodes, how)

    @cached_property
    def fingerprint(self) -> str:
        return f"{super().fingerprint}-{self.episodes}"

    def _cells(
        self, opponents: Opponents[Any], own: Sequence[Any], seed: int
    ) -> list[list[tuple[Floats, slice]]]:
        """`[own][k]`: the profile's samples, and the players who use the own strategy in it."""
        profiles, draws = self.profiles(opponents, own), opponents.draws
        episodes = None if draws is None else draws.tolist() * len(own)
        samples = iter(self.samples([each for row in profiles for each in row], seed, episodes))
        return [
            [(next(samples), self._users(profile, opponents.role, strategy)) for profile in row]
            for strategy, row in zip(own, profiles, strict=True)
        ]

    def _users(self, profile: Profile, role: int, strategy: Any) -> slice:
        seats = self.seats[role], self.seats[role] + self.role_players[role]
        return slice(
            bisect_left(profile, strategy, *seats), bisect_right(profile, strategy, *seats)
        )

    def paid(self, opponents: Opponents[Any], own: Sequence[Any], seed: int) -> Floats:
        cells = self._cells(opponents, own, seed)
        return np.array([[samples[:, alike].mean() for samples, alike in row] for row in cells])

    def measured(
        self, opponents: Opponents[Any], own: Sequence[Any], seed: int, measure: Measure
    ) -> Floats:
        seat, players = self.seats[opponents.role], np.arange(self.players)

        def mean(samples: Floats, alike: slice) -> Floats:
            """Each player who uses the strategy takes the seat in turn, as `paid` averages them."""
            turns = np.tile(players, (alike.stop - alike.start, 1))
            turns[np.arange(len(turns)), players[alike]] = seat
            turns[:, seat] = players[alike]
            batches = np.array_split(turns, min(len(turns), 1 + turns.size * len(samples) // 2**22))
            total = sum(measure(samples[:, batch]).sum(axis=(0, 1)) for batch in batches)
            return np.asarray(total / (len(turns) * len(samples)))

        cells = self._cells(opponents, own, seed)
        return np.array([opponents.weights @ [mean(*cell) for cell in row] for row in cells])

    def gains(self, others: Others[Any], own: Sequence[Any], seed: int) -> Gains:
        """In the full game, whatever `reduce` is."""
        opponents = self.opponents(others, seed, reduced=False)
        mixture = self.weights_of(others, own)
        series = [
            [samples[:, alike].mean(axis=1) for samples, alike in row]
            for row in self._cells(opponents, own, seed)
        ]
        means = np.array([[cell.mean() for cell in row] for row in series])
        _, values, allowed = judged(means, opponents.weights, mixture)
        # Noise is summed episode by episode, as the groups of one profile share their episodes.
        if opponents.draws is None:
            lengths = [len(cell) for row in series for cell in row]
            noise, fewest = np.zeros((len(own), max(lengths))), min(lengths)
            for total, row in zip(noise, series, strict=True):
                for weight, cell in zip(opponents.weights, row, strict=True):
                    total[: len(cell)] += weight * _residuals(cell)
        else:
            noise = np.array([_residuals(np.concatenate(row)) for row in series])
            fewest = noise.shape[1]
        errors = np.linalg.norm(noise - mixture @ noise, axis=1)
        errors[errors < 1e-12 * np.abs(means).max(axis=1)] = 0.0
        return Gains(values, allowed, errors, fewest - 1)

    def deviations(
        self, others: Others[Any], answer: Block[Any], weights: Floats, valued: Floats
    ) -> Deviations:
        role, own = others.player, self.all_strategies(others.player)
        opponents = self.opponents(others, 0, reduced=False)
        if is_drawn := opponents.draws is not None:
            players = self.reduced_players(tuple(map(len, others.strategies)))
            few, opponents = self.listed_opponents(role, others.strategies, players)
            opponents = opponents._replace(weights=few.chances(others.weights))
        paid: list[dict[Profile, Floats]] = [{} for _ in own]
        followed: dict[Profile, Floats] = {}
        shares, rows = self.weights_of(others, own), self.profiles(opponents, own)
        for strategy, share, row in zip(own, shares, rows, strict=True):
            for profile, chance in zip(row, opponents.weights, strict=True):
                cell, users = np.zeros(self.players), self._users(profile, role, strategy)
                cell[users] = chance / (users.stop - users.start)
                paid[strategy][profile] = paid[strategy].get(profile, 0.0) + cell
                if share:
                    followed[profile] = followed.get(profile, 0.0) + share * cell
        contrasts = []
        for strategy, cells in enumerate(paid):
            gain = {p: cells.get(p, 0.0) - followed.get(p, 0.0) for p in cells | followed}
            tried = list(dict.fromkeys([strategy, *others.strategies[role]]))
            drawn = partial(self._drawn_gain, others, tried) if is_drawn else None
            kept = {profile: np.asarray(cell) for profile, cell in gain.items() if np.any(cell)}
            contrasts.append(Contrast(strategy, kept, drawn, len(tried)))
        return Deviations(role, self.role_players[role], contrasts)

    def _drawn_gain(
        self, others: Others[Any], own: Sequence[Any], draws: int, seed: int
    ) -> tuple[float, float]:
        gains = self.gains(replace(cast(Mixtures[Any], others), draws=draws), own, seed)
        assert gains.errors is not None
        return gains.values[0], gains.errors[0]

    def _lineups(
        self, others: Others[Any], draws: int, seed: int
    ) -> tuple[list[tuple[Profile, Profile]], Ints]:
        drawn = self.opponents(replace(cast(Mixtures[Any], others), draws=draws), seed)
        assert drawn.draws is not None
        role, lineups = others.player, []
        anyone, seat = others.strategies[role][0], self.seats[role]
        for profile in self.profiles(drawn, [anyone])[0]:
            place = self._users(profile, role, anyone).start
            lineups.append((profile[:seat], profile[seat:place] + profile[place + 1 :]))
        return lineups, drawn.draws

    def profile_payoffs(self, profiles: Sequence[Profile], seed: int) -> Floats:
        means = [samples.mean(axis=0) for samples in self.samples(profiles, seed)]
        return np.reshape(means, (-1, self.players))

    def table(self, strategies: Block[Any], profiles: Sequence[Profile], seed: int) -> RoleTable:
        table, places = self.blank_table(strategies, profiles)
        series = [
            samples[:, own == group].mean(axis=1)
            for samples, own in zip(self.samples(profiles, seed), places, strict=True)
            for group in np.unique(own)
        ]
        if not series:
            return table
        return observed(table, np.concatenate(series), np.array(list(map(len, series))))


def _residuals(samples: Floats) -> Floats:
    """Their squares sum to the variance of the mean."""
    return np.asarray((samples - samples.mean()) / np.sqrt(len(samples) * (len(samples) - 1)))


def _role(name: str, given: Any) -> Role:
    is_pair = isinstance(given, Sequence) and len(given) == 2
    if (
        not is_pair
        or not isinstance(given[0], int | np.integer)
        or given[0] is True
        or given[0] < 1
    ):
        raise InputError(f"game.roles.{name}: give (players, strategies), with 1 player or more")
    players, strategies = given
    return Role(name, int(players), space_of(strategies, f"game.roles.{name}"))
