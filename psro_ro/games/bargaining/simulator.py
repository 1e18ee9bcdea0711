"""Bargaining as a learner meets it. Its actions are the pool's offers and, last, accepting."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from psro_ro.arrays import Ints
from psro_ro.errors import LimitError
from psro_ro.games.bargaining.automaton import ACCEPT, OFFER_BITS, OFFER_MASK
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.game import BargainingGame
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.games.base import Others
from psro_ro.games.network import Ensemble, Flags, Network, Singles, Spaces
from psro_ro.games.simulator import Arena, Episodes, Simulator, Turn

MAX_SCORES = 10**10
"""Private types times rounds times offers squared: the work of converting a learned policy."""

THRESHOLDS = (0.25, 0.45, 0.65, 0.85)
"""Shares of the pool's worth that the other player might hold out for."""

_CHUNK = 2**18
"""Numbers in the observations that are converted at a time."""


class _View:
    """What one player sees: their type, the round, and the standing offer.

    The traits of an action follow from those and the rules: what it pays if it ends the game, and
    how likely the prior makes it that the other player gets each of the `THRESHOLDS`.
    """

    def __init__(self, deals: Deals, player: int) -> None:
        self._deals, self._types = deals, deals.types[player]
        types, offers = self._types, deals.shares.shape[1]
        pools, self.counts = deals.pools[types.pool], deals.offer_counts[types.pool]
        unit = max(types.worth.max(), np.abs(types.disagreement).max()) or 1.0
        levels = np.unique(deals.pools)[:16]
        self._private = np.column_stack(
            [
                (pools[:, :, None] == levels).reshape(len(pools), -1),
                pools / levels[-1],
                types.values / unit,
                types.values * pools / unit,
                types.values == 0,
                types.disagreement / unit,
            ]
        ).astype(np.float32)
        self._worth = np.pad(types.worth / unit, [(0, 0), (0, 1)]).astype(np.float32)
        self._fallback = (types.disagreement / unit).astype(np.float32)
        self._asked = (deals.shares / np.maximum(deals.pools, 1)[:, None]).astype(np.float32)
        self._appeal = _appeal(deals, player)
        features = self._private.shape[1] + deals.horizon // 2 + 1 + deals.pools.shape[1] + 1
        self.spaces = Spaces(features, offers + 1, 1 + 2 * len(THRESHOLDS))

    def observe(self, own: Ints, made: int, standing: Ints) -> tuple[Singles, Flags]:
        """For the types `own`, once `made` offers have been made, the last of them `standing`."""
        deals, spaces, counts = self._deals, self.spaces, self.counts[own]
        observations = np.zeros((len(own), spaces.width), dtype=np.float32)
        traits = observations[:, spaces.features :].reshape(len(own), spaces.traits, -1)
        private, items = self._private.shape[1], deals.pools.shape[1]
        observations[:, :private] = self._private[own]
        observations[:, private + made // 2] = 1
        legal = np.arange(spaces.actions) < (counts if made < deals.horizon else counts**0)[:, None]
        pay = self._worth[own] * np.float32(deals.discount**made)
        appeal = self._appeal[own]
        if made:
            offered = self._worth[own, counts - 1 - standing]
            asked = self._asked[self._types.pool[own], standing]
            observations[:, spaces.features - items - 1 : spaces.features - 1] = asked
            observations[:, spaces.features - 1] = offered
            pay[:, -1], legal[:, -1] = offered * deals.discount ** (made - 1), True
        if made == deals.horizon:  # the one legal offer then stands for refusing
            pay[:, 0] = self._fallback[own]
        traits[:, 0], traits[:, 1 : 1 + len(THRESHOLDS)] = pay * GAIN, appeal
        np.multiply(appeal, pay[:, None] * GAIN, out=traits[:, 1 + len(THRESHOLDS) :])
        return observations, legal


GAIN = 3


def _appeal(deals: Deals, player: int) -> Singles:
    """`[type, threshold, action]`: the chance that an offer leaves the other player that share."""
    own, other = deals.types[player], deals.types[1 - player]
    chances = np.ones((len(own.pool), len(THRESHOLDS), deals.shares.shape[1] + 1), dtype=np.float32)
    for pool, count in enumerate(deals.offer_counts):
        prior = deals.pool_probabilities(pool, player)
        prior /= prior.sum(axis=1, keepdims=True)
        left = other.worth[other.of(pool), count - 1 :: -1]
        for level, threshold in enumerate(THRESHOLDS):
            chances[own.of(pool), level, :count] = prior @ (left >= threshold * left[:, :1])
    return chances


@lru_cache(maxsize=1)
def _views(game: BargainingGame) -> list[_View]:
    return [_View(game.deals, player) for player in range(2)]


class BargainingSimulator(Simulator[BargainingStrategy]):
    """A learned policy becomes an automaton that reacts to every offer, so its payoffs are exact."""

    training_steps = 200_000

    def __init__(self, game: BargainingGame) -> None:
        deals = self._deals = game.deals
        scores = max(len(own.pool) for own in deals.types) * deals.horizon
        if (scores := scores * deals.shares.shape[1] ** 2) > MAX_SCORES:
            raise LimitError(
                f"game: {scores:,} scores (types x rounds x offers squared) are past a learner's "
                f"limit of {MAX_SCORES:,}; use fewer items, values or rounds"
            )
        self._views = _views(game)

    def spaces(self, player: int) -> Spaces:
        return self._views[player].spaces

    def arena(self, others: Others[BargainingStrategy]) -> Arena:
        deals, player, view = self._deals, others.player, self._views[others.player]
        mine, theirs = deals.types[player], deals.types[1 - player]
        opponents = others.strategies[1 - player]
        moves = np.concatenate([opponent.moves for opponent in opponents])
        openings = np.stack([opponent.openings for opponent in opponents])
        starts = np.stack([opponent.starts for opponent in opponents])
        starts += (np.cumsum(starts[:, -1]) - starts[:, -1])[:, None]
        cumulative = np.cumsum(deals.probabilities)

        def episodes(profiles: Ints, rng: np.random.Generator) -> Episodes:
            dealt = np.searchsorted(cumulative, rng.random(len(profiles)) * cumulative[-1])
            own, other = deals.pairs[dealt, player], deals.pairs[dealt, 1 - player]
            members, whole = profiles[:, 1 - player], view.counts[own] - 1
            first_node = starts[members, mine.pool[own]]
            payoffs = np.column_stack([mine.disagreement[own], theirs.disagreement[other]])

            def agree(rows: Ints, share: Ints, number: int) -> None:
                """The learner gets `share` by the offer of that number."""
                worth = mine.worth[own[rows], share], theirs.worth[other[rows], whole[rows] - share]
                payoffs[rows] = deals.discount**number * np.column_stack(worth)

            rows, move = np.arange(len(profiles)), openings[members, other]
            for made in range(player, deals.horizon + 1, 2):
                standing = move & OFFER_MASK
                choices = yield Turn(rows, *view.observe(own[rows], made, standing))
                accepted, offers = choices[:, -1], choices.argmax(axis=1)
                agree(rows[accepted], (whole[rows] - standing)[accepted], max(made - 1, 0))
                if made == deals.horizon:
                    break
                rows, move, offers = rows[~accepted], move[~accepted], offers[~accepted]
                move = moves[first_node[rows] + (move >> OFFER_BITS), offers]
                agree(rows[move == ACCEPT], offers[move == ACCEPT], made)
                rows, move = rows[move >= 0], move[move >= 0]
                if not len(rows):
                    break
            return payoffs[:, ::-1] if player else payoffs

        return episodes

    def strategy(self, player: int, network: Network) -> BargainingStrategy:
        view, deals = self._views[player], self._deals
        ensemble, chunk = Ensemble([network], view.spaces), max(1, _CHUNK // view.spaces.width)

        def greedy_moves(own: Ints, made: int, standing: Ints) -> Ints:
            actions = np.empty(len(own), dtype=np.int64)
            for start in range(0, len(own), chunk):
                part = slice(start, start + chunk)
                seen = view.observe(own[part], made, standing[part])
                actions[part] = ensemble.choose(np.zeros_like(own[part]), *seen).argmax(axis=1)
            return np.where(actions == view.spaces.actions - 1, ACCEPT, actions)

        types, offers = np.arange(len(view.counts)), np.arange(deals.shares.shape[1])
        own, standing = np.nonzero(offers < view.counts[:, None])
        turns = range(2 - player, deals.horizon + 1, 2)
        replies = np.zeros((len(types), len(turns), len(offers)), dtype=np.int64)
        for turn, made in enumerate(turns):
            replies[own, turn, standing] = greedy_moves(own, made, standing)
        strategy = BargainingStrategy.reactive(
            deals, player, greedy_moves(types, 0, types), replies
        )
        return replace(strategy, attachments=network.encode())

    def network(self, player: int, strategy: BargainingStrategy) -> Network | None:
        attached = strategy.attachments
        return Network.decode(attached, self.spaces(player)) if attached else None
