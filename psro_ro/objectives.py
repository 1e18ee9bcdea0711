"""Response objectives (Wang and Wellman 2024, Table 2), for any number of players."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from pydantic import StrictBool

from psro_ro.goals import Goal, Others, Over, Term
from psro_ro.support.arrays import Floats, Payoffs, Values
from psro_ro.support.errors import InputError
from psro_ro.support.plugins import guarded_objective
from psro_ro.support.settings import Probability, per_player, settings


def original(payoffs: Payoffs, player: int, alpha: float) -> Values:
    """Own payoff, as in standard PSRO.

    Args:
        payoffs: `[..., player]`: any number of payoff vectors.
        player: The player who responds.
        alpha: The weight of own payoff, which this objective ignores.

    Examples:
        >>> print(objectives.original(np.array([4.0, 2.0]), player=0, alpha=0.5))
        4.0
    """
    return payoffs[..., player]


def nash_product(
    payoffs: Payoffs, player: int, alpha: float, baseline: Floats | float = 0.0
) -> Values:
    """NPRO: own payoff traded against the product of all players' gains over `baseline`.

    It takes `payoffs` `[..., player]`. That of `player` has the weight `alpha`.

    Examples:
        >>> print(objectives.nash_product(np.array([4.0, 2.0]), player=0, alpha=0.5))
        6.0
    """
    gains: Values = np.prod(payoffs - baseline, axis=-1)
    return alpha * payoffs[..., player] + (1 - alpha) * gains


def social_welfare(payoffs: Payoffs, player: int, alpha: float) -> Values:
    """SWRO: own payoff traded against the other players' total.

    It takes `payoffs` `[..., player]`. That of `player` has the weight `alpha`.

    Examples:
        >>> print(objectives.social_welfare(np.array([4.0, 2.0]), player=0, alpha=0.5))
        3.0
    """
    return alpha * payoffs[..., player] + (1 - alpha) * others_total(payoffs, player, alpha)


def social_equity(payoffs: Payoffs, player: int, alpha: float) -> Values:
    """SERO: own payoff less its mean distance from the other players' payoffs.

    It takes `payoffs` `[..., player]`. That of `player` has the weight `alpha`.

    Examples:
        >>> print(objectives.social_equity(np.array([4.0, 2.0]), player=0, alpha=0.5))
        1.0
    """
    distances: Values = np.abs(payoffs - payoffs[..., player, None]).sum(axis=-1)
    others = max(payoffs.shape[-1] - 1, 1)
    return alpha * payoffs[..., player] - (1 - alpha) * distances / others


def minimize_opponent(payoffs: Payoffs, player: int, alpha: float) -> Values:
    """MORO: own payoff less the other players' total.

    It takes `payoffs` `[..., player]`. That of `player` has the weight `alpha`.

    Examples:
        >>> print(objectives.minimize_opponent(np.array([4.0, 2.0]), player=0, alpha=0.5))
        1.0
    """
    return alpha * payoffs[..., player] - (1 - alpha) * others_total(payoffs, player, alpha)


def others_total(payoffs: Payoffs, player: int, alpha: float) -> Values:
    """BERO: the other players' total, which Berge equilibrium asks each player to maximise.

    It takes `payoffs` `[..., player]`, leaves out that of `player`, and ignores `alpha`.

    Examples:
        >>> print(objectives.others_total(np.array([4.0, 2.0]), player=0, alpha=0.5))
        2.0
    """
    return np.asarray(np.delete(payoffs, player, axis=-1).sum(axis=-1))


_LINEAR = (original, social_welfare, minimize_opponent, others_total)
_LINEAR_AT_ALPHA_ONE = (nash_product, social_equity)


@settings
class Objective:
    """An objective function `(payoffs, player, alpha) -> values`, and how it is applied.

    Examples:
        >>> selfless = Objective(objectives.social_welfare, alpha=0.5)
        >>> Run(games.travelers_dilemma(), objectives=selfless).finish().figures.payoffs
        [6.0, 6.0]
    """

    function: Callable[..., Values] = original
    """From `payoffs` `[..., player]`, the `player` and `alpha` to the values `[...]`."""
    alpha: Probability | None = None
    """In place of the run's alpha."""
    over: Literal["auto"] | Over = "auto"
    """`auto` is `episode` in sequential games and `expected` in tables."""
    baseline: Literal["auto"] | float | list[float] = "auto"
    """For a function with a `baseline` parameter. `auto` is each player's lowest payoff, or 0."""
    linear: Literal["auto"] | StrictBool = "auto"
    """Whether `function` is affine in the payoffs. `auto` is false for a function of your own."""

    def __repr__(self) -> str:
        name = getattr(self.function, "__name__", type(self.function).__name__)
        values = ((each, getattr(self, each.name)) for each in fields(self)[1:])
        given = [f"{each.name}={value!r}" for each, value in values if value != each.default]
        return f"Objective({', '.join([name, *given])})"

    def goal(
        self, player: int, alpha: float, lowest_payoffs: Floats, sequential: bool
    ) -> Goal[Any]:
        """This objective for one `player` at one `alpha`. `Goal.against` gives it opponents.

        `lowest_payoffs` and `sequential` are the game's, and settle what is `auto`.
        """
        extra: dict[str, Any] = {}
        if self._takes_baseline:
            extra["baseline"] = self.baseline_in(lowest_payoffs)
        function = guarded_objective(self.function)
        if extra and self.baseline == "auto":
            function = partial(_above_baseline, function)
        reward = partial(_apply, partial(function, **extra), player, alpha)
        default: Over = "episode" if sequential else "expected"
        over = default if self.over == "auto" else self.over
        nobody: Others[Any] = Others(player, (), np.ones(()))
        return Goal((Term(nobody, reward),), over, self._is_linear(alpha))

    @cached_property
    def _takes_baseline(self) -> bool:
        return "baseline" in inspect.signature(self.function).parameters

    def _is_linear(self, alpha: float) -> bool:
        if self.function in _LINEAR_AT_ALPHA_ONE and alpha < 1 and self.linear is True:
            raise InputError(f"ro.linear: {self.function.__name__} is not linear")
        if self.linear != "auto":
            return self.linear
        return self.function in _LINEAR or (self.function in _LINEAR_AT_ALPHA_ONE and alpha == 1)

    def baseline_in(self, lowest_payoffs: Floats) -> Floats:
        """`[player]`: from where a Nash product measures gains, given a game's `lowest_payoffs`."""
        if self.baseline == "auto":
            # With negative factors the product would reward harming the other player.
            return np.minimum(lowest_payoffs, 0.0)
        return np.array(per_player(self.baseline, len(lowest_payoffs), "ro.baseline"))


def _apply(function: Callable[..., Values], player: int, alpha: float, payoffs: Payoffs) -> Values:
    return function(payoffs, player, alpha)


def _above_baseline(
    function: Callable[..., Values], payoffs: Payoffs, player: int, alpha: float, baseline: Floats
) -> Values:
    """A user's simulator may pay less than it was said to."""
    if (payoffs < baseline - 1e-12 * np.abs(baseline)).any():
        raise InputError(
            f"ro.baseline: a payoff of {payoffs.min():g} is below the game's lowest_payoffs; "
            "set either of them"
        )
    return function(payoffs, player, alpha, baseline=baseline)
