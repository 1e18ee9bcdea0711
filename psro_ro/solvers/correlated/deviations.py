"""The constraints of a CCE or CE as an operator, so that their matrix is never held whole.

A row is a deviation: (player, d) for a CCE, and (player, recommendation r, d) for a CE. A column is
a profile that an answer may use. An entry is the deviator's gain at that profile.
"""

from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np

from psro_ro.solvers.correlated.dominance import undominated
from psro_ro.solvers.gaps import coarse_gains, own_first, own_rows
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


class Optimum(NamedTuple):
    """The solution of a program over these constraints."""

    weights: Floats
    """`[profile]`."""
    multipliers: Floats | None
    """`[row]`; None if the method that found it leaves none to start from."""
    method: str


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
        self._payoffs = [own_rows(own, player) for player, own in enumerate(game)]
        self._transposed = [] if coarse else [own.T.copy() for own in self._payoffs]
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

    def at_profiles(self, cells: Floats) -> Floats:
        """`[profile]`, from a number for every cell of the game."""
        return cells.ravel() if cells.size == self.profiles else cells.ravel()[self._kept]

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
        joint, allowance = self.joint(weights), bound and bound * weights.sum()
        parts = []
        for player, payoffs in enumerate(self._payoffs):
            if self.coarse:
                gains = coarse_gains(payoffs, own_first(joint, player))
            else:
                gains = _swap_gains(self._transposed[player], own_rows(joint, player))
                # Obeying is no deviation: its row stays 0 whatever epsilon is.
                gains.flat[:: len(gains) + 1] = allowance
            parts.append(gains.ravel())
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
        total = np.full(self.shape, self.epsilon and -self.epsilon * multipliers.sum())
        for player, payoffs in enumerate(self._payoffs):
            own = multipliers[self._offsets[player] : self._offsets[player + 1]]
            if self.coarse:
                part = own @ payoffs - own.sum() * payoffs
            else:
                part = _swap_prices(payoffs, own.reshape(len(payoffs), -1))
            view = total.swapaxes(0, player)
            view += part.reshape(view.shape)
        return self.at_profiles(total)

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

    def recall(self, memory: Arrays) -> Optimum | None:
        """The last optimum, fitted to the game as it is now."""
        joint, multipliers = last_answer(memory, self.shape), None
        if joint is None or memory.get("coarse") != self.coarse:
            return None
        if "multipliers" in memory:
            players, told, played = memory["rows"]
            rows = self._offsets[players] + told * self._sizes[players] + played
            multipliers = np.zeros(self.rows)
            multipliers[rows] = memory["multipliers"]
        return Optimum(self.at_profiles(joint), multipliers, str(memory.get("method")))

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
def _swap_gains(payoffs: Floats, joint: Floats) -> Floats:
    """As `gaps.swap_gains`, but for `[the others' profile, own]` payoffs.

    Here and in `_swap_prices`, payoffs are subtracted before they are weighted. Nearly repeated
    strategies have huge multipliers, which would magnify the rounding of a matrix product.
    """
    gains = np.zeros((len(joint), len(joint)))
    for told in range(len(joint)):
        for others in range(len(payoffs)):
            weight, obeying = joint[told, others], payoffs[others, told]
            if weight != 0:
                for played in range(len(joint)):
                    gains[told, played] += weight * (payoffs[others, played] - obeying)
    return gains


@kernel
def _swap_prices(payoffs: Floats, multipliers: Floats) -> Floats:
    """`[own, the others' profile]`, like `payoffs`: the gains summed with `[r, d]` multipliers."""
    prices = np.zeros(payoffs.shape)
    for told in range(len(payoffs)):
        for played in range(len(payoffs)):
            weight = multipliers[told, played]
            if weight != 0:
                for others in range(payoffs.shape[1]):
                    prices[told, others] += weight * (
                        payoffs[played, others] - payoffs[told, others]
                    )
    return prices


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
