"""The constraints of a CCE or CE as an operator, so that their matrix is never held whole.

A row is a deviation: (player, d) for a CCE, and (player, recommendation r, d) for a CE. A column is
a profile that an answer may use. An entry is the deviator's gain at that profile.
"""

from copy import copy
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from psro_ro.solvers.correlated.dominance import undominated
from psro_ro.solvers.gaps import coarse_gains, own_first
from psro_ro.solvers.warm_start import last_answer
from psro_ro.support.arrays import Arrays, Floats, Ints, Joint, PayoffTensor
from psro_ro.support.compiled import kernel
from psro_ro.support.errors import LimitError

GAP_TOLERANCE = 9e-9
"""The `gap` that a method's answer may have, in a normalised game."""
ROWS_A_RECOMMENDATION = 3
MAX_DENSITY = 8
"""With few players, a part of a CCE's matrix with more entries a profile is never written out."""
MAX_ROWS = 20_000_000
MAX_BLOCK = 200_000
"""The most entries of the matrix that are held at once while summing over profiles."""


class Columns(NamedTuple):
    """A part of the matrix, compressed by column."""

    starts: Ints
    rows: Ints
    values: Floats


class _Swaps(NamedTuple):
    """A CE's constraints, laid out for kernels."""

    sizes: Ints
    offsets: Ints
    """`[player + 1]`: each player's first row."""
    payoffs: Floats
    """`[player, own * the others' profile]`."""
    transposed: Floats
    """`[player, the others' profile * own]`."""
    places: Ints
    """`Deviations.places`, laid out like `payoffs`."""


class Basis(NamedTuple):
    """Where the simplex method ended. In a degenerate program that says more than the optimum."""

    profiles: Ints
    """The basic ones, many of which may have no weight."""
    rows: Ints
    """Those held tight, many of which may have no multiplier."""


class Optimum(NamedTuple):
    """The solution of a program over these constraints."""

    weights: Floats
    """`[profile]`."""
    multipliers: Floats | None
    """`[row]`; None if the method that found it leaves none to start from."""
    method: str
    basis: Basis | None = None


class Deviations:
    """The constraints `gains(joint) <= epsilon`, to be met to a `gap` of `tolerance`."""

    def __init__(
        self,
        game: PayoffTensor,
        *,
        coarse: bool,
        epsilon: float = 0.0,
        tolerance: float = GAP_TOLERANCE,
    ) -> None:
        self.epsilon = epsilon
        self.game, self.coarse, self.tolerance = game, coarse, tolerance
        self.shape = game.shape[1:]
        self._flat = game.reshape(len(game), -1)
        self._stacked = np.empty(self._flat.shape)
        self._payoffs = [
            own.reshape(size, -1) for own, size in zip(self._stacked, self.shape, strict=True)
        ]
        for player, own in enumerate(self._payoffs):
            own[...] = own_first(game[player], player)
        self._sizes = np.array(self.shape)
        self._offsets = np.cumsum([0, *(n if coarse else n * n for n in self.shape)])
        self.rows = int(self._offsets[-1])
        if self.rows > MAX_ROWS:
            raise LimitError(
                f"mss: a CE of this game has {self.rows:,} constraints, past the limit of "
                f"{MAX_ROWS:,}; use a CCE solver"
            )
        self._kept = np.arange(game[0].size) if coarse or epsilon else undominated(game)
        self.profiles = len(self._kept)

    @cached_property
    def _swaps(self) -> _Swaps:
        places = self.places().astype(np.int32)
        return _Swaps(
            self._sizes,
            self._offsets,
            self._stacked,
            np.array([own.T.ravel() for own in self._payoffs]),
            np.array([own_first(places, player).ravel() for player in range(places.ndim)]),
        )

    def among(self, profiles: Ints) -> "Deviations":
        """The same constraints for an answer that may use only these ascending profiles."""
        part = copy(self)
        part._kept, part.profiles = self._kept[profiles], len(profiles)
        vars(part).pop("_swaps", None)
        return part

    def at_profiles(self, cells: Floats) -> Floats:
        """`[profile]`, from a number for every cell of the game."""
        return cells.ravel() if cells.size == self.profiles else cells.ravel()[self._kept]

    def places(self) -> Ints:
        """`[s1, ..., sn]`: each cell's profile, or -1 if no answer may use it."""
        return self.joint(np.arange(1.0, self.profiles + 1)).astype(np.intp) - 1

    def joint(self, weights: Floats) -> Joint:
        """`[profile]` weights in the game's shape."""
        if self.profiles == self.game[0].size:
            return weights.reshape(self.shape)
        joint = np.zeros(self.shape)
        joint.ravel()[self._kept] = weights
        return joint

    def excess(self, weights: Floats, slack: float = 0.0) -> Floats:
        """`[row]`: each gain less epsilon and `slack`, under `[profile]` weights of any sum."""
        bound = self.epsilon + slack
        allowance = bound and bound * weights.sum()
        if not self.coarse:
            return _swap_excess(self._swaps, weights, float(allowance))
        joint = self.joint(weights)
        parts = [coarse_gains(own, own_first(joint, p)) for p, own in enumerate(self._payoffs)]
        return np.concatenate(parts) - allowance

    def gap(self, weights: Floats) -> float:
        """The worst excess for each player (and recommendation), summed."""
        cases = self._by_case(self.excess(weights))
        return sum(float(own.max(axis=1, initial=0).sum()) for own in cases)

    def slack(self, share: float) -> float:
        """The excess in every row that would use up this share of the tolerance."""
        return share * self.tolerance / (len(self.shape) if self.coarse else sum(self.shape))

    def worst(self, excess: Floats, threshold: float, count: int) -> Ints:
        """The ascending rows of up to `count` of the greatest excesses above `threshold`.

        One recommendation's deviations are much alike, so a CE gives only a few of each.
        """
        if not self.coarse:
            excess = excess.copy()
            for own in self._by_case(excess):
                rank = max(len(own) - ROWS_A_RECOMMENDATION, 0)
                own[own < np.partition(own, rank)[:, [rank]]] = 0
        return largest(excess, threshold, count)

    def _by_case(self, rows: Floats) -> list[Floats]:
        """Each player's part of `[row]` numbers, as a view `[recommendation, deviation]`."""
        return [
            rows[start:end].reshape(-1, size)
            for (start, end), size in zip(pairwise(self._offsets), self.shape, strict=True)
        ]

    def prices(self, multipliers: Floats) -> Floats:
        """`[profile]`: the transpose of `excess`, applied to `[row]` multipliers."""
        refund = self.epsilon and -self.epsilon * multipliers.sum()
        total = np.full(self.profiles, refund, dtype=float)
        if not self.coarse:
            _add_swap_prices(self._swaps, multipliers, total)
            return total
        for player, payoffs in enumerate(self._payoffs):
            own = multipliers[self._offsets[player] : self._offsets[player + 1]]
            view = self.joint(total).swapaxes(0, player)
            view += (own @ payoffs - own.sum() * payoffs).reshape(view.shape)
        return total

    def every_row(self) -> Ints:
        _, told, played = self.describe(np.arange(self.rows))
        return np.flatnonzero((told != played) | self.coarse)

    def magnitudes(self) -> Floats:
        """`[row]`: the largest entry in size, which is tiny between nearly repeated strategies."""
        if self.coarse:
            return np.ones(self.rows)
        return np.concatenate(
            [abs(own - told).max(axis=1) for own in self._payoffs for told in own]
        )

    def describe(self, rows: Ints) -> Ints:
        """`[3, row]`: player, recommendation (0 for a CCE) and deviation, which outlast growth."""
        players = self._offsets.searchsorted(rows, side="right") - 1
        return np.array([players, *np.divmod(rows - self._offsets[players], self._sizes[players])])

    def remember(self, memory: Arrays, key: str, found: Optimum) -> None:
        memory.clear()
        memory.update(fingerprint=np.array(key), method=np.array(found.method))
        memory.update(coarse=np.array(self.coarse), joint=self.joint(found.weights).copy())
        if found.multipliers is not None:
            rows = np.flatnonzero(found.multipliers)
            memory.update(rows=self.describe(rows), multipliers=found.multipliers[rows])
        if found.basis is not None:
            basic = np.array(np.unravel_index(self._kept[found.basis.profiles], self.shape))
            memory.update(basic=basic, tight=self.describe(found.basis.rows))

    def recall(self, memory: Arrays) -> Optimum | None:
        """The last optimum, fitted to the game as it is now."""
        joint, multipliers = last_answer(memory, self.shape), None
        if joint is None or memory.get("coarse") != self.coarse:
            return None
        if "multipliers" in memory:
            multipliers = np.zeros(self.rows)
            multipliers[self._described(memory["rows"])] = memory["multipliers"]
        basis = None
        if "basic" in memory:
            is_basic = np.zeros(self.shape)
            is_basic[*memory["basic"]] = 1
            basis = Basis(
                np.flatnonzero(self.at_profiles(is_basic)), self._described(memory["tight"])
            )
        return Optimum(self.at_profiles(joint), multipliers, str(memory.get("method")), basis)

    def _described(self, description: Ints) -> Ints:
        """The rows that `describe` gave this for."""
        players, told, played = description
        return np.asarray(self._offsets[players] + told * self._sizes[players] + played)

    def columns(self, rows: Ints, profiles: Ints) -> Columns:
        """The matrix at ascending `rows` and `profiles`. For a CCE it holds every entry."""
        return Columns(
            *_columns(
                self._flat, self._sizes, self._offsets, self.coarse, rows, self._kept[profiles]
            )
        )

    def gram(self, rows: Ints, weights: Floats) -> Floats:
        """`[row, row]`: E diag(weights) E', where E is the matrix of `excess` at `rows`."""
        epsilon = self.epsilon
        gram, support = np.zeros((len(rows), len(rows))), np.flatnonzero(weights)
        entries = len(support) * len(rows)
        # `_coarse_gram` reads every profile a few times for each pair of players.
        density = max(MAX_DENSITY, len(self.shape) ** 2 - 1)
        if self.coarse and entries > max(density * self.profiles, MAX_BLOCK // 8):
            return self._coarse_gram(rows, self.joint(weights))
        width = MAX_BLOCK // max(len(rows) // (1 if self.coarse else min(self.shape)), 1) + 1
        for first in range(0, len(support), width):
            profiles = support[first : first + width]
            columns = self.columns(rows, profiles)
            if self.coarse:
                block = columns.values.reshape(len(profiles), len(rows))
                if epsilon:
                    block -= epsilon
                block *= np.sqrt(weights[profiles])[:, None]
                gram += block.T @ block
            else:
                _add_products(gram, *columns, weights[profiles])
        if epsilon and not self.coarse:
            gains = self.excess(weights, -epsilon / 2)[rows]
            gram -= epsilon * np.add.outer(gains, gains)
        return gram

    def _coarse_gram(self, rows: Ints, joint: Joint) -> Floats:
        """`gram` by matrix products, as what a deviation pays depends on the others alone."""
        players, _, played = self.describe(rows)
        own = [np.flatnonzero(players == p) for p in range(len(self.game))]
        deviating = [np.take(self.game[p], played[k], axis=p) for p, k in enumerate(own)]
        by_row = [self._payoffs[p][played[k]] for p, k in enumerate(own)]
        obeying = self.game + self.epsilon
        weighted = obeying * joint
        gram = np.empty((len(rows), len(rows)))
        for p, q in combinations_with_replacement(range(len(own)), 2):
            if p == q:
                block = by_row[p] * own_first(joint, p).sum(axis=0) @ by_row[p].T
            else:
                left, middle, right = (
                    np.moveaxis(cells, (p, q), (-2, -1))
                    for cells in (deviating[p], joint, deviating[q])
                )
                block = (left @ middle.mT @ right).sum(axis=tuple(range(joint.ndim - 2)))
            block -= (by_row[p] @ own_first(weighted[q], p).sum(axis=0))[:, None]
            block -= by_row[q] @ own_first(weighted[p], q).sum(axis=0)
            block += np.vdot(weighted[p], obeying[q])
            gram[np.ix_(own[p], own[q])], gram[np.ix_(own[q], own[p])] = block, block.T
        return gram


def largest(scores: Floats, threshold: float, count: int) -> Ints:
    """The ascending indices of up to `count` of the largest scores above `threshold`."""
    found = np.flatnonzero(scores > threshold)
    if len(found) > count:
        found = np.sort(found[np.argpartition(-scores[found], count)[:count]])
    return found


@kernel
def _swap_excess(swaps: _Swaps, weights: Floats, allowance: float) -> Floats:
    """`[row]`: as `gaps.swap_gains` for each player, less `allowance`.

    Here and in `_add_swap_prices`, payoffs are subtracted before they are weighted. Nearly repeated
    strategies have huge multipliers, which would magnify the rounding of a matrix product.
    """
    excess = np.zeros(swaps.offsets[-1])
    for player, size in enumerate(swaps.sizes):
        places = swaps.places[player].reshape(size, -1)
        payoffs = swaps.transposed[player].reshape(-1, size)
        for told in range(size):
            gains = excess[swaps.offsets[player] + told * size :]
            for others, place in enumerate(places[told]):
                if place >= 0 and weights[place] != 0:
                    weight, obeying = weights[place], payoffs[others, told]
                    for played in range(size):
                        gains[played] += weight * (payoffs[others, played] - obeying)
            for played in range(size):
                # Obeying is no deviation: its row stays 0 whatever epsilon is.
                gains[played] -= allowance if played != told else 0.0
    return excess


@kernel
def _add_swap_prices(swaps: _Swaps, multipliers: Floats, total: Floats) -> None:
    """Add the gains at each profile, summed with `[row]` multipliers."""
    for player, size in enumerate(swaps.sizes):
        cases = swaps.places.shape[1] // size
        for told in range(size):
            obeying, prices = swaps.payoffs[player, told * cases :], np.zeros(cases)
            for played in range(size):
                weight = multipliers[swaps.offsets[player] + told * size + played]
                if weight != 0:
                    payoffs = swaps.payoffs[player, played * cases :]
                    for others in range(cases):
                        prices[others] += weight * (payoffs[others] - obeying[others])
            for others in range(cases):
                place = swaps.places[player, told * cases + others]
                if place >= 0:
                    total[place] += prices[others]


@kernel
def _columns(
    payoffs: Floats, sizes: Ints, offsets: Ints, coarse: bool, rows: Ints, profiles: Ints
) -> tuple[Ints, Ints, Floats]:
    players, most = len(sizes), 1
    for size in sizes:
        most = max(most, size)
    # The rows that player p has for recommendation r are rows[first[p, r] : first[p, r + 1]].
    first = np.empty((players, most + 1), np.int64)
    moves = np.empty(len(rows), np.int64)
    k, stride, height = 0, payoffs.shape[1], 0
    for p in range(players):
        stride //= sizes[p]
        first[p, 0], tallest = k, 0
        for r in range(1 if coarse else sizes[p]):
            base = offsets[p] + r * sizes[p]
            while k < len(rows) and rows[k] < base + sizes[p]:
                moves[k] = (rows[k] - base) * stride
                k += 1
            first[p, r + 1] = k
            tallest = max(tallest, k - first[p, r])
        height += tallest

    starts = np.empty(len(profiles) + 1, np.int32)
    indices = np.empty(height * len(profiles), np.int32)
    values = np.empty(height * len(profiles))
    starts[0] = filled = 0
    for column in range(len(profiles)):
        profile, stride = profiles[column], payoffs.shape[1]
        for p in range(players):
            stride //= sizes[p]
            own = profile // stride % sizes[p]
            r = 0 if coarse else own
            base, obeying = profile - own * stride, payoffs[p, profile]
            for k in range(first[p, r], first[p, r + 1]):
                indices[filled] = k
                values[filled] = payoffs[p, base + moves[k]] - obeying
                filled += 1
        starts[column + 1] = filled
    return starts, indices[:filled], values[:filled]


@kernel
def _add_products(gram: Floats, starts: Ints, rows: Ints, values: Floats, weights: Floats) -> None:
    for column in range(len(weights)):
        for a in range(starts[column], starts[column + 1]):
            weighted = weights[column] * values[a]
            for b in range(starts[column], starts[column + 1]):
                gram[rows[a], rows[b]] += weighted * values[b]
