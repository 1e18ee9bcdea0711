"""The meta-solvers that choose a (C)CE by some objective (Marris et al. 2021)."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.concepts import CONCEPTS, ConceptName
from psro_ro.solvers.correlated.methods import optimum
from psro_ro.solvers.correlated.program import Objective, Program
from psro_ro.support.arrays import Joint, PayoffTensor, product
from psro_ro.support.settings import settings


class _Correlated(Solver):
    concept: ClassVar[ConceptName] = "cce"
    objective: ClassVar[Objective]
    uses_repeats = False

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        shape = payoffs.shape[1:]
        coefficients = np.zeros(shape) if self.deterministic else context.rng.standard_normal(shape)
        program = Program(payoffs, CONCEPTS[self.concept], self.objective, coefficients)
        return optimum(program, context)


@settings
class MWCCE(_Correlated):
    """A coarse correlated equilibrium of maximum welfare.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.MWCCE()(chicken).round(2).tolist()
        [[0.0, 0.25], [0.25, 0.5]]
    """

    objective, deterministic = "welfare", True


@settings
class MWCE(MWCCE):
    """A correlated equilibrium of maximum welfare.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.MWCE()(chicken).round(2).tolist()
        [[0.0, 0.25], [0.25, 0.5]]
    """

    concept = "ce"


@settings
class RMWCCE(_Correlated):
    """A random vertex among the coarse correlated equilibria of maximum welfare.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.RMWCCE()(chicken).round(2).tolist()
        [[0.0, 0.25], [0.25, 0.5]]
    """

    objective = "welfare"


@settings
class RMWCE(RMWCCE):
    """A random vertex among the correlated equilibria of maximum welfare.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.RMWCE()(chicken).round(2).tolist()
        [[0.0, 0.25], [0.25, 0.5]]
    """

    concept = "ce"


@settings
class RVCCE(_Correlated):
    """The coarse correlated equilibrium that lies furthest in a random direction.

    Examples:
        >>> dilemma = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]
        >>> solvers.RVCCE()(dilemma).round(2).tolist()
        [[0.0, 0.0], [0.0, 1.0]]
    """

    objective = "linear"


@settings
class RVCE(RVCCE):
    """The correlated equilibrium that lies furthest in a random direction.

    Examples:
        >>> dilemma = [[[3, 0], [5, 1]], [[3, 5], [0, 1]]]
        >>> solvers.RVCE()(dilemma).round(2).tolist()
        [[0.0, 0.0], [0.0, 1.0]]
    """

    concept = "ce"


@settings
class MECCE(_Correlated):
    """The coarse correlated equilibrium of maximum entropy.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.MECCE()(chicken).round(2).tolist()
        [[0.15, 0.3], [0.3, 0.26]]
    """

    objective, deterministic = "entropy", True


@settings
class MECE(MECCE):
    """The correlated equilibrium of maximum entropy.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.MECE()(chicken).round(2).tolist()
        [[0.15, 0.3], [0.3, 0.26]]
    """

    concept = "ce"


@settings
class MGCCE(Solver):
    """The coarse correlated equilibrium with the least sum of probability^2 / repeats.

    `epsilon` bounds what each deviation may gain, in payoff units. It may be negative; `least`,
    or a number below it, stands for the least bound that any distribution meets.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.MGCCE()(chicken).round(2).tolist()
        [[0.15, 0.29], [0.29, 0.26]]
    """

    epsilon: Annotated[float, Field(strict=True)] | Literal["least"] = 0.0

    concept: ClassVar[ConceptName] = "cce"
    deterministic = True

    @property
    def _bound(self) -> float:
        return -np.inf if self.epsilon == "least" else self.epsilon

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        prior = product([own.astype(float) for own in repeats])
        program = Program(payoffs, CONCEPTS[self.concept], "gini", prior, self._bound)
        return optimum(program, context)

    def violation(self, payoffs: PayoffTensor, joint: Joint) -> float:
        return float(CONCEPTS[self.concept].violations(payoffs, joint, max(self._bound, 0)).sum())


@settings
class MGCE(MGCCE):
    """As `MGCCE`, for correlated equilibria. `epsilon` bounds probability-weighted gains.

    Examples:
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.MGCE(epsilon=1.0)(chicken).round(2).tolist()
        [[0.25, 0.25], [0.25, 0.25]]
    """

    concept = "ce"
