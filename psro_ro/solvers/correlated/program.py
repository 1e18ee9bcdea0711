"""What a solver over (C)CEs asks for: an objective to maximise over the equilibria of a game."""

from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from psro_ro.solvers.concepts import Concept
from psro_ro.solvers.penalties import Subgame, are_comparable, has_more_welfare, is_resolved
from psro_ro.support.arrays import Floats, Joint, PayoffTensor

Objective: TypeAlias = Literal["welfare", "linear", "gini", "entropy"]

VALUE_MARGIN = 1e-9
"""A `Program.value` that is greater by less is as good."""


class Program(NamedTuple):
    payoffs: PayoffTensor
    concept: Concept
    objective: Objective
    coefficients: Floats
    """`[s1, ..., sn]`. For `linear` they are maximised, and for `welfare` they break ties. For
    `gini` they are in proportion to the answer that no constraint disturbs."""
    epsilon: float = 0.0
    """What a deviation may gain, in payoff units. One that is infeasible stands for the least."""

    @property
    def coarse(self) -> bool:
        return not self.concept.per_recommendation

    def on(self, subgame: Subgame) -> Self:
        payoffs, coefficients = subgame.of(self.payoffs), subgame.of(self.coefficients)
        return self._replace(payoffs=payoffs, coefficients=coefficients)

    def is_met(self, joint: Joint) -> bool:
        return not self.concept.violations(self.payoffs, joint, max(self.epsilon, 0)).any()

    def suits_floats(self, joint: Joint) -> bool:
        """Whether an optimum at `joint` that was found in float64 can be trusted."""
        if (self.objective == "welfare" or self.epsilon) and not are_comparable(self.payoffs):
            return False  # Both of these put all players' payoffs in one unit.
        return is_resolved(self.payoffs, joint)

    def prefers(self, new: Joint, old: Joint) -> bool:
        """Whether `new` beats `old` by more than rounding."""
        if self.objective == "welfare":
            return has_more_welfare(self.payoffs, new, old)
        return self.value(new) > self.value(old) + VALUE_MARGIN

    def value(self, joint: Joint) -> float:
        if self.objective == "linear":
            return float(np.vdot(self.coefficients, joint))
        if self.objective == "gini":
            return -float(np.log(np.sum(joint**2 / self.coefficients)))
        return -float(joint[joint > 0] @ np.log(joint[joint > 0]))
