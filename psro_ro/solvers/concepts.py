"""Solution concepts: what each lets a player deviate to, and by whose payoff that is judged."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from psro_ro.solvers.gaps import cce_gap, ce_gap, nash_conv, own_first
from psro_ro.support.arrays import Floats, Joint, PayoffTensor
from psro_ro.support.errors import InputError
from psro_ro.support.precision import GAIN_TOLERANCE, allowed_gain, stake

ConceptName: TypeAlias = Literal["nash", "berge", "cce", "ce"]


@dataclass(frozen=True)
class Concept:
    """A kind of equilibrium."""

    name: ConceptName
    independent: bool = False
    """Whether the players must mix independently."""
    per_recommendation: bool = False
    """Whether a player may choose a deviation after seeing their own recommendation."""
    altruistic: bool = False
    """Whether a player judges a deviation by the others' payoffs, and not by their own."""

    @property
    def responses(self) -> Literal["cce", "ce"]:
        """The rule by which the responses to such an equilibrium are chosen."""
        return "ce" if self.per_recommendation else "cce"

    def weights(self, players: int, player: int) -> Floats:
        """`[player]`: the weights on all payoffs by which `player` judges a deviation."""
        own: Floats = np.eye(players)[player]
        return 1 - own if self.altruistic else own

    def judged(self, payoffs: PayoffTensor) -> PayoffTensor:
        """The game in which each player is paid what they judge a deviation by."""
        if not self.altruistic:
            return payoffs
        return np.array([np.delete(payoffs, p, axis=0).sum(axis=0) for p in range(len(payoffs))])

    def gap(self, payoffs: PayoffTensor, joint: Joint) -> float:
        """What the players could gain by deviating, summed, in payoff units."""
        measure = nash_conv if self.independent else ce_gap if self.per_recommendation else cce_gap
        return measure(self.judged(payoffs), joint)

    def violations(self, payoffs: PayoffTensor, joint: Joint, epsilon: float = 0.0) -> Floats:
        """`[player]`: each best gain beyond `epsilon`, or 0 where `precision` allows it.

        For a concept of independent play, `joint` must be a product.
        """
        found = np.zeros(len(payoffs))
        for player, own in enumerate(self.judged(payoffs)):
            mean = float(np.vdot(own, joint))
            centred, weights = own_first(own, player) - mean, own_first(joint, player)
            if self.per_recommendation:
                told, obeying = weights, np.einsum("ij,ij->i", weights, centred)[:, None]
            else:
                told, obeying = weights.sum(axis=0, keepdims=True), np.vdot(weights, centred)
            gains = told @ centred.T - (obeying + epsilon)
            if self.per_recommendation:
                np.fill_diagonal(gains, 0)  # Obeying is no deviation.
            gain = gains.max(axis=1, initial=0).sum()
            if gain <= allowed_gain(0.0, mean):
                continue
            allowed = allowed_gain(stake(centred, weights, 0.0), mean)
            if not gain <= allowed:
                # Each deviation has a stake of its own, so the best need not be the clearest.
                gains -= GAIN_TOLERANCE * (told @ np.abs(centred).T)
                found[player] = 0 if gains.max(axis=1, initial=0).sum() <= allowed else gain
        return found


NASH = Concept("nash", independent=True)
BERGE = Concept("berge", independent=True, altruistic=True)
CCE = Concept("cce")
CE = Concept("ce", per_recommendation=True)

CONCEPTS: dict[str, Concept] = {concept.name: concept for concept in (NASH, BERGE, CCE, CE)}


def concept_named(name: str) -> Concept:
    """As `CONCEPTS[name]`, for a name that a user gave."""
    if name not in CONCEPTS:
        raise InputError(f"concept: {name!r} is not one of {', '.join(CONCEPTS)}")
    return CONCEPTS[name]


def gap(payoffs: PayoffTensor, joint: Joint, concept: ConceptName) -> float:
    """NashConv, the CCE gap or the CE gap; for `berge`, NashConv of the swapped game.

    `joint` is a distribution over the profiles of `payoffs`, and `concept` is `nash`, `cce`, `ce`
    or `berge`.

    Examples:
        >>> chicken = np.array([[[0, 7], [2, 6]], [[0, 2], [7, 6]]])
        >>> solvers.gap(chicken, np.array([[0, 0], [0, 1.0]]), "berge")
        0.0
    """
    return concept_named(concept).gap(payoffs, joint)
