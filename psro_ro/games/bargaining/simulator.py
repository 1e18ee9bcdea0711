"""Bargaining as a learner meets it. Its actions are the pool's offers and, last, accepting."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from psro_ro.games.bargaining.automaton import ACCEPT, OFFER_BITS, OFFER_MASK, Int32s
from psro_ro.games.bargaining.deals import Deals
from psro_ro.games.bargaining.strategy import BargainingStrategy
from psro_ro.games.simulator import Arena, Episodes, Recipe, Simulator, Turn
from psro_ro.goals import Others
from psro_ro.networks import Ensemble, Network, Spaces
from psro_ro.support.arrays import Bools, Float32s, Ints
from psro_ro.support.errors import LimitError

MAX_SCORES = 10**10
"""Private types times rounds times offers squared: the work of converting a learned policy."""

THRESHOLDS = (0.35, 0.65)
"""Shares of the pool's worth that the other player might hold out for."""

_PAY_SCALE = 3.0
"""The largest payoff as a trait, so that a weight near 1 tells good offers from bad ones."""

_CHUNK_NUMBERS = 2**18
"""Numbers in the observations that are converted at a time."""


class _Observer:
    """What one player sees: their type, the round, and the standing offer.

    An action's traits follow from those and the rules. One is what it pays if it ends the game.
    The others measure its appeal to the other player, alone and times that pay: the prior chance
    that it gives them each of the `THRESHOLDS`, and how much of their standing demand it grants.
    """

    def __init__(self, deals: Deals, player: int) -> None:
        self._deals, self._types = deals, deals.types[player]
        types, (_, offers, items) = self._types, deals.shares.shape
        pools, self.counts = deals.pools[types.pool], deals.offer_counts[types.pool]
        unit = max(types.worth.max(), np.abs(types.disagreement).max()) or 1.0
        sizes = np.unique(deals.pools)
        self._private = np.column_stack(
            [
                (pools[:, :, None] == sizes[:16]).reshape(len(pools), -1),
                pools / max(sizes[-1], 1),
                types.values / unit,
                types.values * pools / unit,
                types.values == 0,
                types.disagreement / unit,
            ]
        ).astype(np.float32)
        self._pay = np.pad(_PAY_SCALE * types.worth / unit, [(0, 0), (0, 1)]).astype(np.float32)
        self._disagreement = _PAY_SCALE * types.disagreement / unit
        kept = deals.shares / np.maximum(deals.pools, 1)[:, None]
        self._kept = np.pad(kept, [(0, 0), (0, 1), (0, 0)]).astype(np.float32)
        self._threshold_chances = _threshold_chances(deals, player)
        features = self._private.shape[1] + deals.horizon // 2 + 1 + items + 1
        self.spaces = Spaces(features, offers + 1, 1 + 2 * (len(THRESHOLDS) + 1))

    def observe(self, own: Ints, made: int, standing: Ints) -> tuple[Float32s, Bools]:
        """For the types `own`, once `made` offers have been made, the last of them `standing`."""
        deals, spaces, counts = self._deals, self.spaces, self.counts[own]
        observations = np.zeros((len(own), spaces.width), dtype=np.float32)
        features, private = observations[:, : spaces.features], self._private.shape[1]
        features[:, :private], features[:, private + made // 2] = self._private[own], 1
        legal = np.arange(spaces.actions) < counts[:, None]
        pay = self._pay[own] * np.float32(deals.discount**made)
        if made == deals.horizon:  # the first offer then stands for refusing
            legal[:, 1:], pay[:, 0] = False, self._disagreement[own]
        traits = observations[:, spaces.features :].reshape(len(own), spaces.traits, -1)
        appeal, weighted = np.split(traits[:, 1:], 2, axis=1)
        appeal[:, :-1] = self._threshold_chances[own]
        if made:
            kept = self._kept[self._types.pool[own]]
            asked = kept[np.arange(len(own)), standing]
            offered = self._pay[own, counts - 1 - standing]
            features[:, -1 - asked.shape[1] : -1], features[:, -1] = asked, offered / _PAY_SCALE
            legal[:, -1], pay[:, -1] = True, offered * deals.discount ** (made - 1)
            asked /= np.maximum(asked.sum(axis=1, keepdims=True), 1e-9)
            appeal[:, -1] = 1 - np.matmul(kept, asked[:, :, None])[:, :, 0]
        traits[:, 0] = pay
        np.multiply(appeal, pay[:, None], out=weighted)
        return observations, legal


def _threshold_chances(deals: Deals, player: int) -> Float32s:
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


class BargainingSimulator(Simulator[BargainingStrategy]):
    """A learned policy becomes an automaton, so its payoffs are exact."""

    recipe = Recipe(learning_rate=0.01, trace=0.4)

    def __init__(self, deals: Deals) -> None:
        self._deals = deals
        scores = max(len(own.pool) for own in deals.types) * deals.horizon
        if (scores := scores * deals.shares.shape[1] ** 2) > MAX_SCORES:
            raise LimitError(
                f"game: {scores:,} scores (types x rounds x offers squared) are past a learner's "
                f"limit of {MAX_SCORES:,}; use fewer items, values or rounds"
            )
        self._observers = [_Observer(deals, player) for player in range(2)]

    def spaces(self, player: int) -> Spaces:
        return self._observers[player].spaces

    def arena(self, others: Others[BargainingStrategy]) -> Arena:
        deals, player, observer = self._deals, others.player, self._observers[others.player]
        mine, theirs = deals.types[player], deals.types[1 - player]
        moves, openings, starts = _stacked(others.strategies[1 - player])
        cumulative = np.cumsum(deals.probabilities)

        def episodes(profiles: Ints, rng: np.random.Generator) -> Episodes:
            dealt = np.searchsorted(cumulative, rng.random(len(profiles)) * cumulative[-1])
            own, other = deals.pairs[dealt, player], deals.pairs[dealt, 1 - player]
            members, whole = profiles[:, 1 - player], observer.counts[own] - 1
            first_node = starts[members, mine.pool[own]]
            payoffs = np.column_stack([mine.disagreement[own], theirs.disagreement[other]])

            def agree(rows: Ints, share: Ints, number: int) -> None:
                """The learner gets `share` by the offer of that number."""
                worth = mine.worth[own[rows], share], theirs.worth[other[rows], whole[rows] - share]
                payoffs[rows] = deals.discount**number * np.column_stack(worth)

            rows, move = np.arange(len(profiles)), openings[members, other]
            for made in range(player, deals.horizon + 1, 2):
                standing = move & OFFER_MASK
                choices = yield Turn(rows, *observer.observe(own[rows], made, standing))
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
        observer, deals = self._observers[player], self._deals
        ensemble, chunk = (
            Ensemble([network], observer.spaces),
            max(1, _CHUNK_NUMBERS // observer.spaces.width),
        )

        def greedy_moves(own: Ints, made: int, standing: Ints) -> Ints:
            actions = np.empty(len(own), dtype=np.int64)
            for start in range(0, len(own), chunk):
                part = slice(start, start + chunk)
                seen = observer.observe(own[part], made, standing[part])
                actions[part] = ensemble.choose(np.zeros_like(own[part]), *seen).argmax(axis=1)
            return np.where(actions == observer.spaces.actions - 1, ACCEPT, actions)

        types, offers = np.arange(len(observer.counts)), np.arange(deals.shares.shape[1])
        own, standing = np.nonzero(offers < observer.counts[:, None])
        turns = range(2 - player, deals.horizon + 1, 2)
        replies = np.zeros((len(types), len(turns), len(offers)), dtype=np.int64)
        for turn, made in enumerate(turns):
            replies[own, turn, standing] = greedy_moves(own, made, standing)
        openings = greedy_moves(types, 0, np.zeros_like(types))
        strategy = BargainingStrategy.reactive(deals, player, openings, replies)
        return replace(strategy, attachments=network.encode())

    def network(self, player: int, strategy: BargainingStrategy) -> Network | None:
        attached = strategy.attachments
        return Network.decode(attached, self.spaces(player)) if attached else None


def _stacked(strategies: Sequence[BargainingStrategy]) -> tuple[Int32s, Int32s, Ints]:
    """All moves `[node, offer]`, the openings `[strategy, type]`, and `[strategy, pool]` starts."""
    automata = [part for strategy in strategies for part in strategy.placement.now.automata()]
    starts = np.cumsum([0, *(len(part.rounds) for part in automata)])
    moves = np.empty((starts[-1], strategies[0].deals.shares.shape[1]), dtype=np.int32)
    for start, part in zip(starts, automata, strict=False):
        moves[start : start + len(part.moves), : part.moves.shape[1]] = part.moves
    openings = np.concatenate([part.openings for part in automata])
    return moves, openings.reshape(len(strategies), -1), starts[:-1].reshape(len(strategies), -1)
