"""The empirical game as a list of profiles, for populations far too large for a tensor."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from psro_ro.empirical.game import EmpiricalGame, Growth
from psro_ro.empirical.solution import JointSolution, Recommendation, Solution
from psro_ro.empirical.tensor import MAX_PAYOFFS, check_cells
from psro_ro.games.base import Game, Measure
from psro_ro.games.search import Candidate
from psro_ro.goals import Block, Others, S
from psro_ro.solvers.base import Context, Solver
from psro_ro.support.arrays import Arrays, Floats, Ints
from psro_ro.support.errors import LimitError
from psro_ro.support.plugins import blame
from psro_ro.support.precision import GAIN_TOLERANCE, greatest_welfare

Profile = tuple[int, ...]
"""An index into each population."""


@dataclass(frozen=True, repr=False)
class ListedSolution(Solution[S]):
    """`cells` is `[player, k]`, and `weights` is `[k]`."""

    profiles: Ints
    """`[k, player]`: indices into `strategies`. No two are alike."""

    def recommendations(self, player: int, separately: bool) -> list[Recommendation[S]]:
        told = self.profiles[:, player] * separately
        cases = []
        for rows in (np.flatnonzero(told == own) for own in np.unique(told)):
            part = ListedSolution(
                self.strategies, self.cells[:, rows], self.weights[rows], self.profiles[rows]
            )
            own = [self.strategies[player][k] for k in np.unique(part.profiles[:, player]).tolist()]
            block, places = part._support(without=player)
            weights = np.zeros([max(len(held), 1) for held in block])
            np.add.at(weights, places, part.weights / part.weights.sum())
            others = Others(player, block, weights)
            cases.append(Recommendation(float(part.weights.sum()), others, own, part))
        return cases

    def replayed(self, game: Game[S], seed: int, measure: Measure) -> Floats:
        return game.listed_payoffs(self.strategies, self.profiles, seed, measure) @ self.weights

    def rescored(self, game: Game[S]) -> "ListedSolution[S]":
        (cells,) = game.listed_payoffs(self.strategies, self.profiles)
        return ListedSolution(self.strategies, cells, self.weights, self.profiles)

    def arrays(self, name: str) -> Arrays:
        return {name: self.weights, f"{name}_profiles": self.profiles}

    def mixtures(self) -> list[dict[int, float]]:
        """For each player, the probability of each strategy in use, by its index."""
        totals = (np.bincount(own, self.weights) for own in self.profiles.T)
        return [{int(k): float(own[k]) for k in np.flatnonzero(own)} for own in totals]

    def is_independent(self) -> bool:
        """Whether it is the product of the players' mixtures."""
        shares = [np.bincount(own, self.weights)[own] for own in self.profiles.T]
        return bool(np.abs(np.prod(shares, axis=0) - self.weights).sum() <= GAIN_TOLERANCE)

    def as_joint(self) -> JointSolution[S]:
        """Over all profiles of the strategies in use. One of no weight has no payoffs either."""
        block, places = self._support()
        cells = np.zeros((len(block), *map(len, block)))
        weights = np.zeros(cells.shape[1:])
        np.moveaxis(cells, 0, -1)[places], weights[places] = self.cells.T, self.weights
        return JointSolution(block, cells, weights)

    def as_candidate(self) -> Candidate[S]:
        block, places = self._support()
        return Candidate(block, np.stack(places, axis=-1), self.weights)

    def _support(self, without: int | None = None) -> tuple[list[list[S]], tuple[Ints, ...]]:
        """The strategies in use, and where each profile stands among them."""
        block, places = [], []
        for player, own in enumerate(self.profiles.T):
            used, place = np.unique(own * (player != without), return_inverse=True)
            held = self.strategies[player]
            block.append([] if player == without else [held[k] for k in used.tolist()])
            places.append(place)
        if without is not None and math.prod(len(own) or 1 for own in block) > MAX_PAYOFFS:
            raise LimitError(
                f"best: a player faces more than {MAX_PAYOFFS:,} combinations of the others' "
                "strategies: use fewer players, or a smaller best.iterations"
            )
        return block, tuple(places)


class Listing(list[list[S]]):
    """Each player's new strategies, with all else that a `ListedGame` is to gain.

    The indices that it gives out hold once the game has grown.
    """

    def __init__(self, listed: "ListedGame[S]") -> None:
        super().__init__([] for _ in listed.strategies)
        self._game = listed.game
        self._positions: list[dict[Hashable, int]] = [dict(own) for own in listed.positions]
        self.places = dict(listed.places)
        self.columns = dict.fromkeys(listed.columns.tolist())
        self.deviations = [dict.fromkeys(own.tolist()) for own in listed.deviations]

    def position(self, player: int, strategy: S) -> int:
        """Of the strategy in its population, which it joins if it is new."""
        positions = self._positions[player]
        index = positions.setdefault(self._game.key(player, strategy), count := len(positions))
        if index == count:
            self[player].append(strategy)
        return index

    def profile(self, strategies: Sequence[S]) -> Profile:
        return tuple(self.position(player, own) for player, own in enumerate(strategies))

    def place(self, profile: Profile) -> int:
        """Of the profile in the list, which it joins if it is new."""
        return self.places.setdefault(profile, len(self.places))

    def weighted(self, candidate: Candidate[S]) -> dict[int, float]:
        """The weight of each listed profile that `candidate` uses."""
        profiles, weights = (
            each[candidate.weights > 0] for each in (candidate.profiles, candidate.weights)
        )
        indices = [
            {k: self.position(player, own[k]) for k in np.unique(profiles[:, player]).tolist()}
            for player, own in enumerate(candidate.strategies)
        ]
        merged: dict[int, float] = {}
        for profile, weight in zip(profiles.tolist(), weights / weights.sum(), strict=True):
            place = self.place(tuple(own[k] for own, k in zip(indices, profile, strict=True)))
            merged[place] = merged.get(place, 0.0) + float(weight)
        return merged

    def add_columns(self, places: Sequence[int]) -> None:
        self.columns |= dict.fromkeys(places)

    def add_deviation(self, player: int, strategy: S) -> int:
        self.deviations[player].setdefault(index := self.position(player, strategy))
        return index


@dataclass(frozen=True, repr=False)
class ListedGame(EmpiricalGame[S]):
    """`payoffs` is `[player, k]`, for the listed profiles.

    Some of these are columns: what each listed deviation pays is known at them too.
    """

    profiles: Ints
    """`[k, player]`: indices into `strategies`."""
    places: dict[Profile, int]
    """Where each profile stands in `profiles`."""
    columns: Ints
    """Indices into `profiles`."""
    deviations: list[Ints]
    """For each player, indices into `strategies`."""
    deviated: list[Floats]
    """For each player, `[deviation, column]`: the payoff from deviating."""

    @classmethod
    def of(cls, earlier: EmpiricalGame[S]) -> Self:
        """With the populations of an earlier phase, and nothing listed yet."""
        game, none = earlier.game, np.empty(0, dtype=np.int64)
        return cls(
            game,
            earlier.strategies,
            earlier.repeats,
            earlier.positions,
            earlier.latest,
            payoffs=np.empty((game.players, 0)),
            profiles=none.reshape(0, game.players),
            places={},
            columns=none,
            deviations=[none] * game.players,
            deviated=[np.empty((0, 0))] * game.players,
        )

    def simulate(self, found: Block[S], seed: int) -> Growth[S]:
        assert isinstance(found, Listing)
        game, (new, repeats) = self.game, self.sort(found)
        strategies = [held + added for held, added in zip(self.strategies, new, strict=True)]
        profiles = _as_ints(found.places).reshape(-1, game.players)
        added, payoffs = profiles[len(self.profiles) :], np.empty((game.players, 0))
        if len(added):
            with blame(game):
                payoffs = game.listed_payoffs(strategies, added, seed).mean(axis=0)
            check_cells(game, payoffs, (game.players, len(added)))
        columns, known = _as_ints(found.columns), len(self.columns)
        cells: Arrays = {"profiles": added, "payoffs": payoffs, "columns": columns[known:]}
        for player, old in enumerate(self.deviations):
            further = _as_ints(found.deviations[player])[len(old) :]
            cells[f"deviations_{player}"] = further
            for name, own, at in ("right", old, columns[known:]), ("below", further, columns):
                cells[f"{name}_{player}"] = _deviated(
                    game, strategies, player, own, profiles[at], seed
                )
        return Growth(new, repeats, cells)

    def grown(self, growth: Growth[S]) -> Self:
        cells, players = growth.cells, range(self.game.players)
        added = enumerate(cells["profiles"].tolist(), len(self.profiles))
        return replace(
            super().grown(growth),
            payoffs=np.hstack([self.payoffs, cells["payoffs"]]),
            profiles=np.vstack([self.profiles, cells["profiles"]]),
            places=self.places | {tuple(profile): place for place, profile in added},
            columns=np.append(self.columns, cells["columns"]),
            deviations=[np.append(self.deviations[p], cells[f"deviations_{p}"]) for p in players],
            deviated=[
                np.block([[self.deviated[p], cells[f"right_{p}"]], [cells[f"below_{p}"]]])
                for p in players
            ],
        )

    def solve(self, solver: Solver, context: Context, seed: int) -> Solution[S]:
        raise LimitError("a meta-solver needs a cell for every profile, which a listed game lacks")

    def greatest_welfare(self) -> float:
        return greatest_welfare(self.payoffs)

    def solution(self, weights: dict[int, float]) -> ListedSolution[S]:
        """From the weight of each listed profile in use."""
        used, shares = list(weights), np.array(list(weights.values()))
        return ListedSolution(self.strategies, self.payoffs[:, used], shares, self.profiles[used])

    def gains(self, player: int) -> Floats:
        """`[deviation, column]`: what deviating gains."""
        return np.asarray(self.deviated[player] - self.payoffs[player, self.columns])

    def arrays(self) -> Arrays:
        return {"profiles": self.profiles, "payoffs": self.payoffs, **super().arrays()}


def _as_ints(keys: "dict[Profile, int] | dict[int, None]") -> Ints:
    return np.array(list(keys), dtype=np.int64)


def _deviated(
    game: Game[S], strategies: Block[S], player: int, own: Ints, profiles: Ints, seed: int
) -> Floats:
    """`[own, profile]`: the player's payoffs when each of `own` takes their place in a profile."""
    paid = np.empty((len(own), len(profiles)))
    if not paid.size:
        return paid
    # One block serves all the profiles that differ only in this player and one other.
    other = (player + 1) % game.players
    rest = np.delete(profiles, [player, other], axis=1)
    groups = np.unique(rest, axis=0, return_inverse=True)[1] if rest.size else 0 * profiles[:, 0]
    for rows in (np.flatnonzero(groups == group) for group in range(groups.max() + 1)):
        indices = list(profiles[rows[:1]].T)
        indices[other], places = np.unique(profiles[rows, other], return_inverse=True)
        indices[player] = own
        block = [[strategies[p][k] for k in held.tolist()] for p, held in enumerate(indices)]
        with blame(game):
            cells = game.payoffs(block, seed).mean
        check_cells(game, cells, (game.players, *map(len, block)))
        matrix = np.moveaxis(cells[player], player, 0).reshape(len(own), -1)
        paid[:, rows] = matrix if other == player else matrix[:, places]
    return paid
