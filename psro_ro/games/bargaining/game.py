"""The bargaining game as the loop sees it."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from itertools import product
from typing import ClassVar, Self

import numpy as np

from psro_ro.games.bargaining import storage
from psro_ro.games.bargaining.deals import make_deals
from psro_ro.games.bargaining.response import Responder
from psro_ro.games.bargaining.simulator import BargainingSimulator
from psro_ro.games.bargaining.strategy import BargainingStrategy, play_in_turn
from psro_ro.games.base import Cells, Game, Init, Measure, Part, Rules
from psro_ro.games.search import Findings, Question
from psro_ro.goals import Block, Goal, Others, Term
from psro_ro.support.arrays import Arrays, Floats, Ints, Reward
from psro_ro.support.display import counted
from psro_ro.support.errors import InputError
from psro_ro.support.threads import parallel_map, thread_count

_CELLS_IN_TURN = 100
"""The most that one thread plays at a stretch, so that Ctrl-C is soon heard."""


class BargainingGame(Game[BargainingStrategy]):
    """Two players take turns to offer a split of a pool, whose worth to each is private.

    Args:
        instances: `[instance, 3, item]`: the pool and each player's values.
        probabilities: Of each instance.
        disagreement: Each player's equally likely payoffs for no deal.
        horizon: The most offers.
        discount: What is left of a deal's worth after each further round.

    Examples:
        >>> one_instance = np.array([[[1, 1], [8, 2], [3, 7]]])
        >>> games.BargainingGame(one_instance, np.ones(1), [[0], [0]], 2, 0.9).first_best
        15.0
    """

    kind = "bargaining"
    constant_sum = False
    tie_rules = ("larger", "smaller")
    response_options: ClassVar = {"off_path": ("lenient", "firm")}
    # A lenient response invites new offers for ever; a firm one closes them off.
    settling_options: ClassVar = {"off_path": "firm"}
    players = 2

    def __init__(
        self,
        instances: Ints,
        probabilities: Floats,
        disagreement: Sequence[Sequence[float]],
        horizon: int,
        discount: float,
    ) -> None:
        draws = [np.asarray(own, dtype=float) for own in disagreement]
        self.deals = make_deals(instances, probabilities, draws, horizon, discount)
        self.lowest_payoffs = np.array([min(0.0, own.min()) for own in draws])
        self.first_best = self.deals.first_best()
        self._responder = Responder(self.deals)
        self._definition = {
            "instances": instances.astype(np.min_scalar_type(instances.max())),
            "probabilities": probabilities,
            "disagreement_0": draws[0],
            "disagreement_1": draws[1],
            "horizon": np.asarray(horizon),
            "discount": np.asarray(discount),
        }

    def _facts(self) -> list[str]:
        deals = self.deals
        sizes = (
            counted(len(deals.pools), "pool"),
            counted(len(deals.pairs), "pair of types", "pairs of types"),
        )
        return [*sizes, f"horizon {deals.horizon}", f"discount {deals.discount:g}"]

    def definition(self) -> Arrays:
        return self._definition

    @classmethod
    def from_definition(cls, arrays: Arrays) -> Self:
        return cls(
            arrays["instances"].astype(np.int64),
            arrays["probabilities"],
            [arrays["disagreement_0"].tolist(), arrays["disagreement_1"].tolist()],
            int(arrays["horizon"]),
            float(arrays["discount"]),
        )

    def first_strategies(
        self, init: Init, rng: np.random.Generator
    ) -> list[list[BargainingStrategy]]:
        self.check_init(init)
        if init == "menus":
            from psro_ro.games.bargaining.menus import menu_profile

            return [[strategy] for strategy in menu_profile(self.deals, rng)]
        return [[BargainingStrategy.random(self.deals, player, rng)] for player in range(2)]

    def check_init(self, init: Init) -> None:
        if init not in ("default", "random", "menus"):
            raise InputError("init: bargaining takes random, which is its default, or menus")
        if init == "menus" and self.why_not_exact():
            raise InputError("init: this game is too large to search for menus")

    def payoffs(
        self, block: Block[BargainingStrategy], seed: int = 0, measure: Measure | None = None
    ) -> Cells:
        def means(profiles: Sequence[Sequence[BargainingStrategy]]) -> list[Floats]:
            return [
                self.deals.probabilities @ (measure(payoffs.copy()) if measure else payoffs)
                for payoffs in play_in_turn(profiles)
            ]

        profiles = list(product(*block))
        size = min(-(-len(profiles) // thread_count()), _CELLS_IN_TURN)
        shares = [profiles[start : start + size] for start in range(0, len(profiles), size)]
        cells = np.concatenate(parallel_map(means, shares))
        return Cells(cells.T.reshape(-1, *map(len, block)))

    def why_not_exact(self) -> str | None:
        return self._responder.why_too_large()

    def best_response(
        self, others: Others[BargainingStrategy], reward: Reward, rules: Rules
    ) -> BargainingStrategy:
        return self._responder.respond([Term(others, reward)], rules)

    def best_response_to_terms(
        self, goal: Goal[BargainingStrategy], rules: Rules
    ) -> BargainingStrategy:
        return self._responder.respond(goal.terms, rules)

    def best_value(self, others: Others[BargainingStrategy], reward: Reward) -> float:
        return self._responder.value([Term(others, reward)])

    def search_best(self, question: Question[BargainingStrategy]) -> Findings[BargainingStrategy]:
        return self._search(question)

    @cached_property
    def _search(self) -> Callable[[Question[BargainingStrategy]], Findings[BargainingStrategy]]:
        from psro_ro.games.bargaining.best.search import BargainingSearch

        return BargainingSearch(self.deals)

    def parts(self) -> list[Part[BargainingStrategy]]:
        """The pools."""
        instances, chances = self._definition["instances"], self._definition["probabilities"]
        parts = []
        for number, pool in enumerate(self.deals.pools):
            dealt = (instances[:, 0] == pool).all(axis=1)
            own = {
                "instances": instances[dealt],
                "probabilities": chances[dealt] / chances[dealt].sum(),
            }
            game = BargainingGame.from_definition(self._definition | own)
            parts.append(Part(float(chances[dealt].sum()), game, partial(game._from_pool, number)))
        return parts

    def _from_pool(self, pool: int, player: int, whole: BargainingStrategy) -> BargainingStrategy:
        return BargainingStrategy.of(self.deals, player, [whole.automaton(pool)])

    def joined(self, player: int, strategies: Sequence[BargainingStrategy]) -> BargainingStrategy:
        return BargainingStrategy.of(self.deals, player, [own.automaton(0) for own in strategies])

    def simulator(self) -> BargainingSimulator:
        return self._simulator

    @cached_property
    def _simulator(self) -> BargainingSimulator:
        return BargainingSimulator(self.deals)

    def is_strategy(self, player: int, candidate: object) -> bool:
        return isinstance(candidate, BargainingStrategy) and candidate.player == player

    def key(self, player: int, strategy: BargainingStrategy) -> Hashable:
        return strategy.key

    def encode(self, player: int, strategy: BargainingStrategy) -> Arrays:
        return self.encode_after(player, strategy, ())

    def decode(self, player: int, arrays: Arrays) -> BargainingStrategy:
        return self.decode_after(player, arrays, ())

    def encode_after(
        self, player: int, strategy: BargainingStrategy, earlier: Sequence[BargainingStrategy]
    ) -> Arrays:
        return storage.encode(strategy, earlier, self._responder.libraries[player])

    def decode_after(
        self, player: int, arrays: Arrays, earlier: Sequence[BargainingStrategy]
    ) -> BargainingStrategy:
        library = self._responder.libraries[player]
        return storage.decode(self.deals, player, arrays, earlier, library)
