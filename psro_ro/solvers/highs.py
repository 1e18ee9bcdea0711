"""HiGHS, set up for programs whose entries are of order 1."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.support.arrays import Bools, Floats, Ints

OPTIONS: dict[str, Any] = {
    "output_flag": False,
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
    "small_matrix_value": 1e-12,
    "simplex_scale_strategy": 0,
    "simplex_iteration_limit": 200_000,
}


def new_program(**options: Any) -> Any:
    """An empty minimisation. HiGHS is imported here, as many runs never need it."""
    import highspy

    program = highspy.Highs()  # type: ignore[no-untyped-call]
    for name, value in (OPTIONS | options).items():
        program.setOptionValue(name, value)
    return program


def add_variables(program: Any, costs: Floats, low: ArrayLike, high: ArrayLike) -> None:
    count = len(costs)
    program.addCols(count, costs, np.full(count, low), np.full(count, high), 0, [], [], [])


def add_rows(program: Any, matrix: Floats, low: ArrayLike, high: ArrayLike) -> None:
    """Require `low <= matrix @ variables <= high`."""
    count, (rows, columns) = len(matrix), np.nonzero(matrix)
    bounds = np.full(count, low), np.full(count, high)
    starts = rows.searchsorted(np.arange(count))
    program.addRows(count, *bounds, len(rows), starts, columns, matrix[rows, columns])


def basis_of(program: Any) -> tuple[Bools, Bools]:
    """Of a solved program: which variables are basic, and which rows are held at their bound."""
    basic = program.getBasicVariables()[1]
    is_basic, is_tight = np.zeros(program.getNumCol(), bool), np.ones(program.getNumRow(), bool)
    is_basic[basic[basic >= 0]], is_tight[~basic[basic < 0]] = True, False
    return is_basic, is_tight


def start_from(program: Any, basic: Ints, tight: Ints) -> None:
    """Start with these variables basic and these rows at their upper bound.

    HiGHS mends a basis that is singular or of the wrong size.
    """
    import highspy

    status, basis = highspy.HighsBasisStatus, highspy.HighsBasis()
    columns = np.full(program.getNumCol(), status.kLower, dtype=object)
    rows = np.full(program.getNumRow(), status.kBasic, dtype=object)
    columns[basic], rows[tight] = status.kBasic, status.kUpper
    basis.col_status, basis.row_status, basis.alien = columns.tolist(), rows.tolist(), True
    program.setBasis(basis)


def solved(program: Any) -> str:
    """Run it, and give the outcome's name, such as `kOptimal` or `kInfeasible`."""
    program.run()
    return str(program.getModelStatus().name)
