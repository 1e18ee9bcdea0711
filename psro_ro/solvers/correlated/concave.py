"""A meta-solver from any concave function of the joint distribution, stated in cvxpy."""

import warnings
from abc import abstractmethod
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.concepts import ConceptName, concept_named
from psro_ro.solvers.correlated.deviations import Deviations
from psro_ro.solvers.correlated.methods import optimum
from psro_ro.solvers.correlated.program import Program
from psro_ro.solvers.penalties import is_resolved, strategic, unpenalised
from psro_ro.solvers.scaling import normalised, tidy
from psro_ro.support.arrays import Floats, Joint, PayoffTensor
from psro_ro.support.errors import InputError, LimitError, PluginError, SolverError
from psro_ro.support.plugins import name_of

MAX_ENTRIES = 20_000_000
"""Of the matrix of deviations by profiles, which cvxpy needs whole."""
NOISE = 1e-8
"""A probability from cvxpy below this stands for 0."""
MAX_CORRECTION = 1e-5
"""How much weight may move to make cvxpy's answer an equilibrium, before that is flagged."""


class ConcaveSolver(Solver):
    """The CCE, or with `concept = "ce"` the CE, that maximises `objective`. It needs cvxpy.

    Examples:
        >>> import cvxpy
        >>> class Fairest(solvers.ConcaveSolver):
        ...     def objective(self, joint, payoffs, repeats):
        ...         return cvxpy.min(payoffs.reshape(len(payoffs), -1) @ joint)
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> Fairest()(chicken).round(2).tolist()
        [[0.0, 0.25], [0.25, 0.5]]
    """

    concept: ClassVar[ConceptName] = "cce"

    @abstractmethod
    def objective(self, joint: Any, payoffs: PayoffTensor, repeats: Repeats) -> Any:
        """A concave scalar cvxpy expression of `joint`, the flattened `[s1, ..., sn]` joint."""

    def check(self, players: int) -> None:
        if concept_named(self.concept).independent:
            raise InputError(
                f"{name_of(self)}: concept must be 'cce' or 'ce', whose sets are convex"
            )

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        program = Program(payoffs, concept_named(self.concept), "gini", np.ones(payoffs.shape[1:]))
        cells = np.arange(payoffs[0].size, dtype=float).reshape(payoffs.shape[1:])
        if subgame := unpenalised(payoffs, coarse=program.coarse):
            program, cells = program.on(subgame), subgame.of(cells)
        rough, is_optimal = self._maximised(program, cells, payoffs, repeats)
        joint = tidy(rough, NOISE)
        if not program.is_met(joint):
            # With this prior, maximum Gini gives the nearest equilibrium in chi-squared distance.
            nearest = program._replace(coefficients=np.maximum(joint, NOISE / joint.size))
            joint = optimum(nearest, Context())
        moved = np.abs(joint - rough).sum() / 2
        if not (is_optimal and moved <= MAX_CORRECTION and is_resolved(program.payoffs, joint)):
            context.flags.append("an equilibrium, but cvxpy could not confirm it as the best")
        context.method = "cvxpy"
        return subgame.padded(joint) if subgame else joint

    def _maximised(
        self, program: Program, cells: Floats, payoffs: PayoffTensor, repeats: Repeats
    ) -> tuple[Joint, bool]:
        """cvxpy's answer, and whether it is accurate. `cells` are the program's flat indices."""
        import cvxpy as cp
        from scipy.sparse import csc_array

        if cells.size * sum(cells.shape) > MAX_ENTRIES:
            raise LimitError(
                f"mss: the constraints of this {cells.shape} game have more than {MAX_ENTRIES:,} "
                "entries, which is the limit for cvxpy; use mss=mgcce or mss=mwcce"
            )
        deviations = Deviations(normalised(strategic(program.payoffs)), coarse=program.coarse)
        rows, count = deviations.every_row(), deviations.profiles
        starts, indices, gains = deviations.columns(rows, np.arange(count))
        places = deviations.at_profiles(cells).astype(int), np.arange(count)
        weights = cp.Variable(count, nonneg=True)
        joint = csc_array((np.ones(count), places), shape=(payoffs[0].size, count)) @ weights
        value = self.objective(weights if count == payoffs[0].size else joint, payoffs, repeats)
        if not (isinstance(value, cp.Expression) and value.is_scalar() and value.is_concave()):
            raise PluginError(
                f"{name_of(self)}.objective must return one number, as an expression that is "
                f"concave by cvxpy's rules; it returned {value!r:.80}"
            )
        constraints = [weights.sum() == 1]
        if len(rows):
            matrix = csc_array((gains, indices, starts), shape=(len(rows), count))
            constraints.append(matrix @ weights <= 0)
        problem = cp.Problem(cp.Maximize(value), constraints)
        with warnings.catch_warnings(action="ignore"), suppress(cp.SolverError):
            problem.solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)  # type: ignore[no-untyped-call]
        if weights.value is None:
            raise SolverError(
                f"mss: cvxpy found no maximum of {name_of(self)}.objective in this {cells.shape} "
                "game; is it finite at some equilibrium, and of moderate size?"
            )
        return deviations.joint(np.asarray(weights.value)), problem.status == cp.OPTIMAL
