"""The proof that a CCE is the best, which spares a solve in decimals."""

import numpy as np
import pytest

from psro_ro import solvers
from psro_ro.solvers.base import Context
from psro_ro.solvers.concepts import concept_named
from psro_ro.solvers.correlated import methods
from psro_ro.solvers.correlated.duality import proved_best
from psro_ro.solvers.correlated.program import Program

SOLVERS = {"gini": solvers.MGCCE(), "welfare": solvers.MWCCE()}


def solved(objective, payoffs):
    context, shape = Context(), payoffs.shape[1:]
    joint = SOLVERS[objective](payoffs, [np.ones(size, int) for size in shape], context)
    coefficients = np.full(shape, float(objective == "gini"))
    return Program(payoffs, concept_named("cce"), objective, coefficients), joint, context.memory


@pytest.mark.parametrize("objective", SOLVERS)
def test_no_multipliers_prove_an_equilibrium_that_decimals_can_better(objective):
    rng, proved, worse = np.random.default_rng(0), 0, 0
    for _ in range(20):
        payoffs = rng.random((2, 4, 3)) * [[[1]], [[7]]]
        program, joint, memory = solved(objective, payoffs)
        best = methods._in_decimals(program, joint, 1.0, [])
        if (found := proved_best(program, joint, memory)) is not None:
            proved += 1
            assert not program.prefers(best, found)
        other = solved("gini" if objective == "welfare" else "welfare", payoffs)[1]
        for share in 1, 1e-3:
            if program.prefers(best, mixed := share * other + (1 - share) * joint):
                worse += 1
                for scale in 1, 0, -1, rng.random(len(memory["multipliers"])), 1e300:
                    scaled = memory | {"multipliers": scale * memory["multipliers"]}
                    assert proved_best(program, mixed, scaled) is None
    assert proved >= 15 and worse >= 10


@pytest.mark.parametrize("objective", SOLVERS)
def test_a_payoff_that_is_by_chance_near_a_strict_equilibrium_needs_no_decimals(
    objective, monkeypatch
):
    dilemma = np.array([[3, 0, 1 + 1e-8], [5, 1, 2], [0, 0, 0]])
    payoffs = np.array([dilemma, dilemma.T])
    monkeypatch.setattr(methods, "_in_decimals", None)
    program, joint, _ = solved(objective, payoffs)
    assert joint[1, 1] == 1 and not program.suits_floats(joint)


@pytest.mark.parametrize("objective", SOLVERS)
def test_a_trace_that_spoils_an_equilibrium_is_cleared_and_a_real_weight_is_not(objective):
    dilemma = np.array([[3.0, 0], [5, 1]])
    program, joint, memory = solved(objective, np.array([dilemma, dilemma.T]))
    for weight, expected in (1e-8, joint), (1e-3, None):
        spoilt = (1 - weight) * joint + weight * np.array([[1, 0], [0, 0]])
        assert np.array_equal(proved_best(program, spoilt, memory), expected)
