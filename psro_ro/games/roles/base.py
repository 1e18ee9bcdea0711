"""What role-symmetric games share, whether a simulator or a table gives their payoffs."""

import json
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate, chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from psro_ro.formats.role_table import MAX_ROLE_PLAYERS, RoleTable, grouped
from psro_ro.games.base import Cells, Measure, Rules, as_measure
from psro_ro.games.roles.opponents import Opponents, by_role
from psro_ro.games.roles.space_game import SpaceGame
from psro_ro.games.roles.spaces import SPACES, Role
from psro_ro.games.table import TIE, first_best_index
from psro_ro.goals import Block, Others
from psro_ro.solvers.symmetric.counts import Lineups, lineups, most_faced, scaled_up, without_one
from psro_ro.solvers.symmetric.payoffs import Facing, RolePayoffs
from psro_ro.support.arrays import Arrays, Floats, Ints, Reward
from psro_ro.support.display import brief, listed
from psro_ro.support.errors import InputError, LimitError
from psro_ro.support.randomness import generator

MAX_LINEUPS = 2_000_000
SEARCHED = 20
"""A search for all equilibria reads at most `MAX_LINEUPS`, and this many times `max_profiles`."""

Profile: TypeAlias = tuple[Any, ...]
"""A strategy for each player in the order of the roles, sorted within each role."""


OnRead: TypeAlias = Callable[[Opponents[Any], Sequence[Any]], None]
"""Is told that the payoffs of some strategies against some opponents were read."""


class Gains(NamedTuple):
    """`[own]`: what one player gains by each deviation. NaN where a profile is missing."""

    values: Floats
    allowed: Floats
    """The gain that cannot be told from zero."""
    errors: Floats | None = None
    """The standard errors, if payoffs are sampled."""
    degrees_of_freedom: float = np.inf
    margins: Floats | None = None
    """For a data set, to which the solution was fitted: bounds that hold together at 95%."""
    is_reduced: bool = False
    """Whether they are gains in the reduced game."""


class SymmetricGame(SpaceGame):
    """A game with one population for each role. Where `Game` takes a player, this takes a role.

    It is the base of `RoleGame` and `RoleTableGame`, and its methods serve the solvers. They share
    these arguments. `others` is everyone's mixtures as one player of a `role` faces them, and
    `opponents` lists the lineups that the player can meet. `own` are that player's strategies,
    and `strategies` and `support` have some for each role. `profile` and `profiles` give each
    player's strategy. `players`, `sizes` and `subgame` are counts for each role. `seed` fixes the
    samples, and `on_read` is told of each profile that is read.

    Args:
        roles: Each with its name, players and strategies.
        reduce: Solve the deviation-preserving reduction to so many players a role.

    Examples:
        >>> game = games.congestion_game(players=3)
        >>> game.assignment((0, 0, 2))
        {'commuters': {'highway': 2, 'train': 1}}
    """

    kind = "roles"
    sequential = False

    roles: tuple[Role, ...]
    costly: bool = False
    """Whether each profile costs simulator calls, so that none is read that need not be."""
    holds_payoffs: bool = False
    """Whether `table` knows its profiles without being told of them."""
    is_complete: bool = True
    """Whether no profile is missing."""
    max_profiles: float = np.inf
    """The most profiles of one player's opponents that are listed."""
    draws: int = 0
    """How often the opponents are drawn past that."""

    def __init__(self, roles: Sequence[Role], reduce: int | None = None) -> None:
        super().__init__([role.space for role in roles])
        self.roles, self.reduce = tuple(roles), reduce
        self.role_players = tuple(role.players for role in roles)
        self.players = sum(self.role_players)
        if self.players > MAX_ROLE_PLAYERS:
            raise LimitError(
                f"game: has {self.players:,} players; the limit is {MAX_ROLE_PLAYERS:,}"
            )
        if reduce is not None and reduce < 2:
            raise InputError("game.reduce: a role is reduced to 2 players or more")

    def _facts(self) -> list[str]:
        roles = [
            f"{role.players} {brief(role.name, 20)} with {role.space.extent}" for role in self.roles
        ]
        return [listed(roles), f"reduced to {self.reduce}" if self.reduce else ""]

    @abstractmethod
    def paid(self, opponents: Opponents[Any], own: Sequence[Any], seed: int) -> Floats:
        """`[own, k]`: the mean payoff of a player who meets each lineup; NaN if it is missing."""

    @abstractmethod
    def measured(
        self, opponents: Opponents[Any], own: Sequence[Any], seed: int, measure: Measure
    ) -> Floats:
        """`[own, m]`: the mean of `measure`, with that player in the first seat of their role."""

    @abstractmethod
    def gains(self, others: Others[Any], own: Sequence[Any], seed: int) -> Gains:
        """Over the role's mixture in `others`, whose support `own` must include."""

    @abstractmethod
    def table(self, strategies: Block[Any], profiles: Sequence[Profile], seed: int) -> RoleTable:
        """The known payoffs among `strategies`: those of `profiles`, unless it `holds_payoffs`."""

    def profile_payoffs(self, profiles: Sequence[Profile], seed: int) -> Floats:
        """`[profile, player]`, in a game that does not hold its payoffs."""
        raise NotImplementedError

    @cached_property
    def seats(self) -> list[int]:
        return [0, *accumulate(self.role_players[:-1])]

    @property
    def player_names(self) -> list[str]:
        return [role.name for role in self.roles]

    def reduced_players(self, sizes: Sequence[int]) -> tuple[int, ...]:
        """The players of each role with which a subgame of these sizes is solved."""
        fewest, most = 2, min(max(self.role_players), self.reduce or MAX_ROLE_PLAYERS)
        players = tuple(min(count, most) for count in self.role_players)
        if most_faced(players, sizes) <= self.max_profiles:
            return players
        while fewest < most:
            middle = (fewest + most + 1) // 2
            if most_faced([min(n, middle) for n in players], sizes) <= self.max_profiles:
                fewest = middle
            else:
                most = middle - 1
        return tuple(min(count, fewest) for count in players)

    def can_have(self, players: Sequence[int], sizes: Sequence[int]) -> bool:
        """Whether the game may have all the profiles that such a subgame needs."""
        return True

    def listed_opponents(
        self, role: int, support: Block[Any], players: tuple[int, ...]
    ) -> tuple[Lineups, Opponents[Any]]:
        """Every lineup among so many `players`, and the same for all players, not yet weighted."""
        few = lineups(without_one(players, role), tuple(map(len, support)))
        counts = few.counts
        if players != self.role_players:
            parts, faced = by_role(support, counts.copy()), without_one(self.role_players, role)
            for other, (part, own) in enumerate(zip(parts, support, strict=True)):
                order = np.argsort([self.label(other, strategy) for strategy in own])
                part[:, order] = scaled_up(part[:, order], faced[other])
            counts = np.hstack(parts)
        return few, Opponents(role, support, counts, np.empty(0))

    def opponents(self, others: Others[Any], seed: int, reduced: bool = True) -> Opponents[Any]:
        """Listed, or else drawn. Under `reduce` they are the reduced game's, if `reduced`."""
        role, sizes = others.player, tuple(map(len, others.strategies))
        draws, players = getattr(others, "draws", 0), self.role_players
        if self.reduce and reduced:
            players = self.reduced_players(sizes)
        elif self._is_drawn(sizes):
            draws = draws or self.draws
        if not draws:
            few, opponents = self.listed_opponents(role, others.strategies, players)
            return opponents._replace(weights=few.chances(others.weights))
        rng, mixtures = (
            generator(seed, "opponents", role),
            by_role(others.strategies, others.weights),
        )
        faced = zip(without_one(self.role_players, role), mixtures, strict=True)
        drawn = np.hstack([rng.multinomial(n, own / own.sum(), draws) for n, own in faced])
        counts, times = np.unique(drawn, axis=0, return_counts=True)
        return Opponents(role, others.strategies, counts, times / draws, times)

    def _is_drawn(self, sizes: Sequence[int]) -> bool:
        faced = most_faced(self.role_players, sizes)
        is_spared = self.reduced_players(sizes) != self.role_players and faced > 1
        return bool(self.draws) and is_spared

    def approximation(self, support: Sequence[int], subgame: Sequence[int]) -> str | None:
        """What stood in for the full game, for an answer and its subgame of these sizes."""
        players, notes = self.reduced_players(subgame), []
        if players != self.role_players and (max(support) > 1 or self.reduce):
            notes.append(f"deviation-preserving reduction to {max(players)} players a role")
        if self._is_drawn(support):
            notes.append(f"{self.draws:,} sampled opponents")
        return ", ".join(notes) or None

    def role_payoffs(
        self, strategies: Block[Any], seed: int = 0, on_read: OnRead | None = None
    ) -> RolePayoffs:
        """The game among `strategies`."""
        everyone = [(role, strategy) for role, own in enumerate(strategies) for strategy in own]

        def block(numbers: Ints) -> list[list[Any]]:
            chosen: list[list[Any]] = [[] for _ in strategies]
            for role, strategy in map(everyone.__getitem__, numbers.tolist()):
                chosen[role].append(strategy)
            return chosen

        def facing(role: int, numbers: Ints, support: Ints, within: Ints) -> Facing | None:
            held, own = block(support), block(numbers)[role]
            players = self.reduced_players(tuple(map(len, block(within))))
            if not self.can_have(players, tuple(map(len, held))):
                return None
            few, opponents = self.listed_opponents(role, held, players)
            payoffs = self.paid(opponents, own, seed)
            if on_read:
                on_read(opponents, own)
            return Facing(few, payoffs)

        is_held = self.holds_payoffs and self.is_complete
        budget = min(MAX_LINEUPS, SEARCHED * self.max_profiles)
        return RolePayoffs(self.role_players, tuple(map(len, strategies)), facing, budget, is_held)

    def profiles(self, opponents: Opponents[Any], own: Sequence[Any]) -> list[list[Profile]]:
        """`[own][k]`."""
        role, rows = opponents.role, []
        parts = by_role(opponents.strategies, opponents.counts)
        for counts in zip(*(part.tolist() for part in parts), strict=True):
            roles = [
                [strategy for strategy, n in sorted(zip(held, row, strict=True)) for _ in range(n)]
                for held, row in zip(opponents.strategies, counts, strict=True)
            ]
            rows.append(([*chain(*roles[:role])], roles[role], [*chain(*roles[role + 1 :])]))
        return [[(*a, *sorted([*peers, s]), *b) for a, peers, b in rows] for s in own]

    def assignment(self, profile: Profile) -> dict[str, dict[str, int]]:
        """`{role: {strategy name: count}}`."""
        return {
            name: {space.label(s): n for s, n in Counter(profile[seat : seat + players]).items()}
            for (name, players, space), seat in zip(self.roles, self.seats, strict=True)
        }

    def numbered(self, strategies: Block[Any], profiles: Sequence[Profile]) -> Ints:
        """`[profile, player]`: each strategy's place in its role's part of `strategies`."""
        places = [{strategy: k for k, strategy in enumerate(own)} for own in strategies]
        seats = [own for own, n in zip(places, self.role_players, strict=True) for _ in range(n)]
        numbers = [list(map(dict.__getitem__, seats, profile)) for profile in profiles]
        return np.array(numbers, dtype=np.int64).reshape(-1, self.players)

    def blank_table(
        self, strategies: Block[Any], profiles: Sequence[Profile]
    ) -> tuple[RoleTable, Ints]:
        """The table of `profiles` without its payoffs, and `[profile, player]` each one's group."""
        starts = np.repeat(np.cumsum([0, *map(len, strategies)])[:-1], self.role_players)
        groups, places = grouped(self.numbered(strategies, profiles) + starts)
        names = [[self.label(role, s) for s in own] for role, own in enumerate(strategies)]
        players = list(self.role_players)
        return RoleTable(self.player_names, players, names, groups, np.empty(0)), places

    def weights_of(self, others: Others[Any], own: Sequence[Any]) -> Floats:
        """`[own]`: their probabilities in the mixture of the role that faces `others`."""
        role = others.player
        mixture = by_role(others.strategies, others.weights)[role]
        weights = dict(zip(others.strategies[role], mixture.tolist(), strict=True))
        return np.array([weights.get(strategy, 0.0) for strategy in own])

    def against(
        self, others: Others[Any], own: Sequence[Any], seed: int = 0, measure: Measure | None = None
    ) -> Floats:
        opponents = self.opponents(others, seed)
        if measure is not None:
            return self.measured(opponents, own, seed, measure)
        payoffs = self.measured(opponents, own, seed, lambda payoffs: payoffs)
        # The other players of a role are alike, whichever seat their strategy sorted them to.
        for role, (seat, count) in enumerate(zip(self.seats, self.role_players, strict=True)):
            alike = payoffs[:, seat + (role == others.player) : seat + count]
            alike[:] = alike.sum(axis=1, keepdims=True) / max(alike.shape[1], 1)
        return payoffs

    def payoffs(self, block: Block[Any], seed: int = 0, measure: Measure | None = None) -> Cells:
        raise InputError("a role-symmetric game has no table by player: use `against`")

    def best_response(self, others: Others[Any], reward: Reward, rules: Rules) -> Any:
        def measure(payoffs: Floats) -> Floats:
            rewards = as_measure(reward)(payoffs)
            return np.concatenate([rewards, np.abs(rewards)], axis=-1)

        known = self.known_responses(others)
        values, sizes = self.against(others, known, rules.seed, measure).T
        # Thousands of terms round a mean by more than one payoff is rounded.
        return known[first_best_index(values, TIE / 100 * sizes)]

    def known_responses(self, others: Others[Any]) -> Sequence[Any]:
        """The strategies that have all their profiles against `others`."""
        return self.all_strategies(others.player)

    def definition(self) -> Arrays:
        """The roles alone. A run folder keeps the payoffs of its empirical game."""
        roles = [[name, n, space.kind, space.describe()] for name, n, space in self.roles]
        return {"roles": np.asarray(json.dumps(roles).encode())}

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "SymmetricGame":
        described = json.loads(arrays["roles"].item())
        return _RolesOnly(
            [Role(name, n, SPACES[kind].from_description(own)) for name, n, kind, own in described]
        )


class _RolesOnly(SymmetricGame):
    _has_payoffs = False

    def _refuse(self, *arguments: Any, **named: Any) -> Any:
        raise InputError(
            "a run folder does not hold the full game: use load_run(folder, game=game)"
        )

    paid = measured = gains = table = _refuse
