"""What the (C)CE solvers keep from one empirical game to the next."""

import hashlib

import numpy as np

from psro_ro.arrays import Arrays, Floats, Ints
from psro_ro.solvers.deviations import Deviations


def fingerprint(solver: object, *problem: Floats) -> Ints:
    digest = hashlib.sha256(repr((solver, [array.shape for array in problem])).encode())
    for array in problem:
        digest.update(np.ascontiguousarray(array).data)
    return np.frombuffer(digest.digest(), dtype=np.int64)


def remember(
    memory: Arrays, mark: Ints, deviations: Deviations, weights: Floats, multipliers: Floats
) -> None:
    rows = np.flatnonzero(multipliers)
    memory.update(
        fingerprint=mark,
        coarse=np.array(deviations.coarse),
        joint=weights.reshape(deviations.shape).copy(),
        rows=deviations.describe(rows),
        multipliers=multipliers[rows],
    )


def same_answer(memory: Arrays, mark: Ints) -> Floats | None:
    """The last answer, if it was to this very problem."""
    if "fingerprint" in memory and np.array_equal(memory["fingerprint"], mark):
        return np.array(memory["joint"])
    return None


def recall(memory: Arrays, deviations: Deviations) -> tuple[Floats, Floats] | None:
    """The last weights and multipliers, with zeros for what the game has gained since."""
    if "fingerprint" not in memory or memory["coarse"] != deviations.coarse:
        return None
    joint = memory["joint"]
    if joint.ndim != len(deviations.shape) or np.greater(joint.shape, deviations.shape).any():
        return None
    weights, multipliers = np.zeros(deviations.shape), np.zeros(deviations.rows)
    weights[tuple(map(slice, joint.shape))] = joint
    multipliers[deviations.find(memory["rows"])] = memory["multipliers"]
    return weights.ravel(), multipliers
