"""What the loop asks of a meta-solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.arrays import Arrays, Floats, Ints, Joint, PayoffTensor

Concept: TypeAlias = Literal["nash", "cce", "ce", "berge"]

Repeats: TypeAlias = Sequence[Ints]
"""For each player, how often each strategy was found: at least once."""


@dataclass
class Context:
    """All that a solver may know beside the empirical game."""

    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    memory: Arrays = field(default_factory=dict)
    """A warm start, kept from one iteration to the next and checkpointed. Populations only grow,
    at the end of each axis. Replace its arrays; never write into them."""
    deviation_payoffs: Callable[[int], Floats] | None = None
    """For a game with a finite list of strategies: a player's payoffs `[s1, ..., sn]`, with all
    of the full game's strategies on that player's axis and the populations on the others."""
    flags: list[str] = field(default_factory=list)
    """For the solver to add what the user should know of this answer, in a few words each."""


class Solver(ABC):
    """Maps an empirical game to a joint distribution. Subclasses write `solve`."""

    concept: ClassVar[Concept | None] = None
    """The equilibrium that answers are checked to be, if any."""
    deterministic: ClassVar[bool] = False
    """Whether the answer draws nothing from the generator."""
    uses_repeats: ClassVar[bool] = True
    needs_deviation_payoffs: ClassVar[bool] = False

    @abstractmethod
    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        """The answer, unchecked."""

    def check(self, players: int) -> None:  # noqa: B027
        """Raise `InputError`, before any work is done, if it cannot serve so many players."""

    def __call__(
        self, payoffs: ArrayLike, repeats: Repeats | None = None, context: Context | None = None
    ) -> Joint:
        """The answer for `payoffs` `[player, s1, ..., sn]`, checked."""
        tensor = np.asarray(payoffs, dtype=float)
        self.check(len(tensor))
        if repeats is None:
            repeats = [np.ones(size, dtype=np.int64) for size in tensor.shape[1:]]
        return self.solve(tensor, repeats, context or Context())
