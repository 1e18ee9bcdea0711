"""Equilibria by their definitions: plain loops, dense matrices and cvxpy."""

import itertools

import cvxpy as cp
import numpy as np


def gains(game, concept):
    """`[deviation, profile]`, for `cce` or `ce`."""
    rows = []
    for player, own in enumerate(game):
        strategies = range(own.shape[player])
        told = np.indices(own.shape)[player]
        each = [np.take(own, [played], axis=player) - own for played in strategies]
        if concept == "cce":
            rows += [gain.ravel() for gain in each]
        else:
            rows += [
                (each[d] * (told == r)).ravel() for r, d in itertools.permutations(strategies, 2)
            ]
    return np.array(rows)


def optimum(game, concept, objective, epsilon=0.0):
    """The greatest `objective(joint)` over the equilibria, and the flat joint that has it."""
    joint = cp.Variable(game[0].size, nonneg=True)
    constraints = [gains(game, concept) @ joint <= epsilon, cp.sum(joint) == 1]
    problem = cp.Problem(cp.Maximize(objective(joint)), constraints)
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return problem.value, joint.value


def least_epsilon(game, concept):
    joint = cp.Variable(game[0].size, nonneg=True)
    worst = cp.max(gains(game, concept) @ joint)
    return cp.Problem(cp.Minimize(worst), [cp.sum(joint) == 1]).solve(cp.HIGHS)


def worst_gain(game, joint, concept):
    """As a share of the payoff range."""
    return (gains(game, concept) @ joint.ravel()).max(initial=0) / (np.ptp(game) or 1)


def marginals(joint):
    return [np.moveaxis(joint, p, 0).reshape(size, -1).sum(1) for p, size in enumerate(joint.shape)]


def values(cells, mixtures, player):
    """The value of each of one player's strategies against the others' mixtures."""
    cells = np.moveaxis(cells, player, 0)
    for other in reversed(range(len(mixtures))):
        if other != player:
            cells = cells @ mixtures[other]
    return cells


def regret(game, joint):
    """Summed over players who mix independently, in payoff units."""
    mixtures = marginals(joint)
    each = [values(own, mixtures, player) for player, own in enumerate(game)]
    return sum(own.max() - own @ mixture for own, mixture in zip(each, mixtures, strict=True))


def welfare(game, joint):
    return float((game * joint).sum())


def all_equilibria(game):
    """Of a two-player game without ties, by support enumeration."""
    m, n = game.shape[1:]
    for size in range(1, min(m, n) + 1):
        for rows in itertools.combinations(range(m), size):
            for columns in itertools.combinations(range(n), size):
                cells, joint = np.ix_(rows, columns), np.zeros((m, n))
                x = np.linalg.solve(game[1][cells].T, np.ones(size))
                y = np.linalg.solve(game[0][cells], np.ones(size))
                joint[cells] = np.outer(x / x.sum(), y / y.sum())
                if joint.min() >= 0 and regret(game, joint) < 1e-10:
                    yield joint
