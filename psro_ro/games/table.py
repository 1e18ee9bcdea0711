"""Games given by a payoff table, or by any finite list of strategies."""

import json
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.games.base import Cells, Game, Init, Measure, Rules, as_measure
from psro_ro.games.mixture import Mixture, mixed_cells, mixing, spread, weights_of
from psro_ro.games.search import Findings, Question
from psro_ro.goals import Block, Others
from psro_ro.support.arrays import (
    MAX_PAYOFF,
    Arrays,
    Floats,
    PayoffTensor,
    Reward,
    as_payoff_tensor,
    cells_at,
    digest,
)
from psro_ro.support.display import by_sizes
from psro_ro.support.errors import InputError
from psro_ro.support.precision import PAYOFF_ROUNDING, greatest_welfare, is_constant_sum
from psro_ro.support.settings import checked

if TYPE_CHECKING:
    from psro_ro.games.sequence_form import SequenceForm

MAX_CLAIMS = 5000

TIE = 1e-12
"""Two strategies tie when their values are this close, as a share of what they put at stake."""


def first_best_index(values: Floats, tolerances: Floats | float = 0.0) -> int:
    """The first value that its tolerance, or rounding, cannot tell from the greatest."""
    best = values.max()
    return int(np.argmax(values >= best - tolerances - 2 * PAYOFF_ROUNDING * abs(best)))


class FiniteGame(Game[int]):
    """A game whose strategies are indices into a list for each player, or in a table `Mixture`s.

    Args:
        strategy_names: A list for each player.
        player_names: By default `player 0` and so on.

    Examples:
        >>> class Matching(games.FiniteGame):
        ...     lowest_payoffs = np.zeros(2)
        ...     def payoffs(self, block, seed=0, measure=None):
        ...         paid = np.equal.outer(*block)[..., None] * np.ones(2)
        ...         return games.Cells(np.moveaxis(measure(paid) if measure else paid, -1, 0))
        >>> Run(Matching([["left", "right"]] * 2)).finish().figures.payoffs
        [1.0, 1.0]
    """

    kind = "table"
    sequential = False
    lists_strategies = True

    def __init__(
        self, strategy_names: Sequence[Sequence[str]], player_names: Sequence[str] | None = None
    ) -> None:
        self.strategy_names = [list(names) for names in strategy_names]
        self.players = len(strategy_names)
        self._player_names = None if player_names is None else list(player_names)

    def _facts(self) -> list[str]:
        return [by_sizes([len(names) for names in self.strategy_names])]

    @property
    def player_names(self) -> list[str]:
        return self._player_names or super().player_names

    def all_strategies(self, player: int) -> range:
        return range(len(self.strategy_names[player]))

    def best_response(self, others: Others[int], reward: Reward, rules: Rules) -> int:
        block = others.block(self.all_strategies(others.player))
        rewards = self.payoffs(block, rules.seed, as_measure(reward)).mean[0]
        values = others.average(rewards)
        stakes = others.average(np.abs(rewards - values.max()))
        return first_best_index(values, TIE * (stakes + stakes[values.argmax()]))

    def first_strategies(self, init: Init, rng: np.random.Generator) -> list[list[int]]:
        if init == "default":
            return [[0] for _ in range(self.players)]
        if init == "random":
            return [[int(rng.integers(len(names)))] for names in self.strategy_names]
        if init == "all":
            return [list(self.all_strategies(p)) for p in range(self.players)]
        chosen = [entry if isinstance(entry, list) else [entry] for entry in init]
        if isinstance(init, str) or len(chosen) != self.players or not all(chosen):
            raise InputError(
                f"init: give default, random, all, or a list with a strategy for each of the "
                f"{self.players} players"
            )
        return [[self._index(p, choice) for choice in own] for p, own in enumerate(chosen)]

    def _index(self, player: int, choice: float | str) -> int:
        names = self.strategy_names[player]
        if isinstance(choice, str) and names.count(choice) == 1:
            return names.index(choice)
        if isinstance(choice, int) and 0 <= choice < len(names):
            return choice
        raise InputError(
            f"init: {choice!r} is not one strategy of {self.player_names[player]}; "
            f"give an index from 0 to {len(names) - 1}, or a name that stands once"
        )

    def is_strategy(self, player: int, candidate: object) -> bool:
        return isinstance(candidate, int | np.integer) and candidate in self.all_strategies(player)

    def key(self, player: int, strategy: int | Mixture) -> Hashable:
        return strategy.weights.tobytes() if isinstance(strategy, Mixture) else int(strategy)

    def label(self, player: int, strategy: int | Mixture) -> str:
        names = self.strategy_names[player]
        return strategy.label(names) if isinstance(strategy, Mixture) else names[strategy]

    def encode(self, player: int, strategy: int | Mixture) -> Arrays:
        if isinstance(strategy, Mixture):
            return {"weights": strategy.weights}
        return {"index": np.asarray(strategy)}

    def decode(self, player: int, arrays: Arrays) -> Any:
        return Mixture(arrays["weights"]) if "weights" in arrays else int(arrays["index"])

    def definition(self) -> Arrays:
        """The names alone: a copy of a large table in every run of a sweep would fill the disk."""
        names = json.dumps([self.strategy_names, self.player_names])
        return {"names": np.asarray(names.encode())}

    @classmethod
    def from_definition(cls, arrays: Arrays) -> "FiniteGame":
        return _NamesOnly(*json.loads(arrays["names"].item()))


class _NamesOnly(FiniteGame):
    _has_payoffs = False

    def payoffs(self, block: Block[int], seed: int = 0, measure: Measure | None = None) -> Cells:
        raise InputError(
            "a run folder does not hold the full table: use load_run(folder, game=game)"
        )


class TableGame(FiniteGame):
    """An n-player game in normal form.

    Args:
        payoffs: `[player, s1, ..., sn]`.
        strategy_names: A list for each player. By default they are numbers from 0.
        player_names: By default `player 0` and so on.

    Examples:
        >>> games.TableGame([[[0, 7], [2, 6]], [[0, 2], [7, 6]]], [["dare", "yield"]] * 2)
        <TableGame: 2 players, 2 x 2 strategies, exact payoffs>
    """

    def __init__(
        self,
        payoffs: ArrayLike,
        strategy_names: Sequence[Sequence[str]] | None = None,
        player_names: Sequence[str] | None = None,
    ) -> None:
        self.table: PayoffTensor = as_payoff_tensor(payoffs)
        sizes = self.table.shape[1:]
        if strategy_names is None:
            strategy_names = [[str(index) for index in range(size)] for size in sizes]
        if tuple(len(names) for names in strategy_names) != sizes:
            raise InputError(f"strategy names do not fit a table with {sizes} strategies")
        if player_names is not None and len(player_names) != len(sizes):
            raise InputError(f"player names do not fit a table with {len(sizes)} players")
        super().__init__(strategy_names, player_names)
        self.lowest_payoffs = np.array([own.min() for own in self.table])
        self.first_best = greatest_welfare(self.table)

    @cached_property
    def fingerprint(self) -> str:
        return digest([*self.table, *self.definition().values()])

    def payoffs(self, block: Block[int], seed: int = 0, measure: Measure | None = None) -> Cells:
        indices, weights = zip(*map(spread, block, self.table.shape[1:]), strict=True)
        cells = cells_at(self.table, indices)
        if measure is not None:
            cells = np.moveaxis(measure(np.moveaxis(cells, 0, -1)), -1, 0)
        return Cells(mixed_cells(cells, weights))

    def best_value(self, others: Others[int], reward: Reward) -> float:
        own = self.all_strategies(others.player)
        return float(self.against(others, own, measure=as_measure(reward)).max())

    def is_strategy(self, player: int, candidate: object) -> bool:
        if isinstance(candidate, Mixture):
            return candidate.weights.shape == (self.table.shape[1 + player],)
        return super().is_strategy(player, candidate)

    @cached_property
    def constant_sum(self) -> bool:  # type: ignore[override]
        return is_constant_sum(self.table)

    @cached_property
    def sequence_form(self) -> "SequenceForm[int]":  # type: ignore[override]
        from psro_ro.games.sequence_form import SequenceForm

        return SequenceForm.of_matrix(
            self.table[0],
            lambda player, own: np.append(1.0, weights_of(own, self.table.shape[1 + player])),
            lambda player, plan: mixing(plan[1:]),
        )

    def search_best(self, question: Question[int]) -> Findings[int]:
        from psro_ro.games.table_search import search_table

        return search_table(self.table, question)

    def simulator(self) -> Any:
        from psro_ro.games.table_simulator import TableSimulator

        return TableSimulator(self.table)


@checked
def travelers_dilemma(
    lowest_claim: int = 1, highest_claim: int = 5, bonus: float = 2.0, base: float = 1.0
) -> TableGame:
    """Wang and Wellman 2024, Table 1, with the highest claim first.

    Each claims a whole number from `lowest_claim` to `highest_claim`. Both get `base` plus the
    lower claim; whoever claimed less takes `bonus` from the other.

    Examples:
        >>> games.travelers_dilemma(highest_claim=3).strategy_names[0]
        ['3', '2', '1']
    """
    if not 0 <= highest_claim - lowest_claim < MAX_CLAIMS:
        raise InputError(
            f"game.highest_claim: must be game.lowest_claim or up to {MAX_CLAIMS - 1:,} above it"
        )
    if abs(base) + max(abs(lowest_claim), abs(highest_claim)) >= 2**53:
        raise InputError("game.base: with the claims it must stay below 2^53, or they round alike")
    if abs(bonus) >= MAX_PAYOFF:
        raise InputError(f"game.bonus: must be smaller in size than {MAX_PAYOFF:g}")
    claims = np.arange(highest_claim, lowest_claim - 1, -1)
    own, other = claims[:, None], claims[None, :]
    payoffs = base + np.minimum(own, other) + bonus * np.sign(other - own)
    return TableGame([payoffs, payoffs.T], [[str(claim) for claim in claims]] * 2)
