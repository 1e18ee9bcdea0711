"""What the loop asks of a meta-solver."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from psro_ro.solvers.concepts import ConceptName, concept_named
from psro_ro.solvers.gaps import independent
from psro_ro.support.arrays import Arrays, Floats, Ints, Joint, PayoffTensor, as_payoff_tensor
from psro_ro.support.display import described, listed, with_arguments
from psro_ro.support.errors import InputError, PluginError, PsroError, SolverError
from psro_ro.support.plugins import blame, is_builtin, name_of

Repeats: TypeAlias = Sequence[Ints]
"""For each player, how often each strategy was found: at least once."""


@dataclass
class Context:
    """All that a solver may know beside the empirical game.

    Examples:
        >>> context = solvers.Context(np.random.default_rng(1))
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> solvers.RandomJoint()(chicken, context=context).shape
        (2, 2)
    """

    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    """The only source of randomness that keeps a run repeatable."""
    memory: Arrays = field(default_factory=dict)
    """A warm start, kept from one iteration to the next and checkpointed. Populations only grow,
    at the end of each axis. Replace its arrays; never write into them."""
    deviation_payoffs: Callable[[int], Floats] | None = None
    """For a game with a finite list of strategies: a player's payoffs `[s1, ..., sn]`, with all
    of the full game's strategies on that player's axis and the populations on the others."""
    flags: list[str] = field(default_factory=list)
    """For the solver to add what the user should know of this answer, in a few words each."""
    latest: Sequence[int] | None = None
    """For each player, the position in the population of the strategy that answered last. A
    response that is already held keeps its position, so this need not be the last position."""
    method: str | None = None
    """For the solver to name the method that gave this answer, if it has several."""
    game: Any = None
    """In a run, the full `Game`."""
    populations: Sequence[Sequence[Any]] = ()
    """In a run, each player's strategies, in the order of the payoffs' axes."""

    def __repr__(self) -> str:
        return described(
            self, f"memory [{listed(list(self.memory))}]", f"flags {self.flags}", self.game
        )


class Solver(ABC):
    """Maps an empirical game to a joint distribution. Subclasses write `solve`.

    Its methods share these arguments. `payoffs` is `[player, s1, ..., sn]`, and `joint` is
    `[s1, ..., sn]`. `repeats` says for each player how often each strategy has joined the
    population, by default once. `context` is all else that a solver may know.

    Examples:
        >>> class MostWelfare(solvers.Solver):
        ...     def solve(self, payoffs, repeats, context):
        ...         is_best = payoffs.sum(axis=0) == payoffs.sum(axis=0).max()
        ...         return is_best / is_best.sum()
        >>> chicken = [[[0, 7], [2, 6]], [[0, 2], [7, 6]]]
        >>> MostWelfare()(chicken).tolist()
        [[0.0, 0.0], [0.0, 1.0]]
    """

    concept: ClassVar[ConceptName | None] = None
    """The equilibrium that answers are checked to be, if any."""
    approximates: ClassVar[ConceptName | None] = None
    """Or the one that they only aim at, beside whose solvers a report shows them."""
    deterministic: ClassVar[bool] = False
    """Whether the answer draws nothing from the generator."""
    uses_repeats: ClassVar[bool] = True
    needs_deviation_payoffs: ClassVar[bool] = False

    def __repr__(self) -> str:
        return with_arguments(self)

    @abstractmethod
    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        """The answer, unchecked."""

    def check(self, players: int) -> None:  # noqa: B027
        """Raise `InputError`, before any work is done, if it cannot serve so many `players`."""

    def violation(self, payoffs: PayoffTensor, joint: Joint) -> float:
        """The gains that break the solver's promise, summed, in payoff units; 0 if it is kept."""
        return float(concept_named(self.concept or "cce").violations(payoffs, joint).sum())

    def repaired(self, payoffs: PayoffTensor, joint: Joint, context: Context) -> Joint:
        """A second answer by slower means, once `joint` has failed its check."""
        return joint

    def __call__(
        self, payoffs: ArrayLike, repeats: Repeats | None = None, context: Context | None = None
    ) -> Joint:
        """The answer for `payoffs` `[player, s1, ..., sn]`, checked."""
        tensor = as_payoff_tensor(payoffs).view()
        tensor.flags.writeable = False
        counts = _as_repeats(repeats, tensor.shape[1:])
        context = context or Context()
        if self.needs_deviation_payoffs and context.deviation_payoffs is None:
            raise InputError(
                f"mss: {type(self).__name__} needs the full game's deviation payoffs, which a "
                "payoff table has; in Python, pass Context(deviation_payoffs=...)"
            )
        given = context.latest
        context.latest = [size - 1 for size in tensor.shape[1:]] if given is None else given
        try:
            with blame(self):
                self.check(len(tensor))
                joint = self._as_distribution(self.solve(tensor, counts, context), tensor.shape[1:])
                if self.concept is not None:
                    joint = self._as_equilibrium(tensor, joint, context)
        finally:
            context.latest = given  # The context may serve a larger game next.
        return joint

    def _as_distribution(self, answer: ArrayLike, shape: tuple[int, ...]) -> Joint:
        try:
            joint = np.asarray(answer, dtype=float)
        except (TypeError, ValueError):
            raise self._fault(f"a {type(answer).__name__}, not an array of shape {shape}") from None
        if joint.shape != shape:
            raise self._fault(f"shape {joint.shape}; this game's joint distribution has {shape}")
        least, total = joint.min(), joint.sum()
        if not (least >= -1e-9 and abs(total - 1) <= 1e-6):
            raise self._fault(f"no distribution: its least entry is {least:g}, its sum {total:g}")
        if least < 0 or abs(total - 1) > 1e-12:
            joint = np.maximum(joint, 0)
            joint /= joint.sum()
        return joint

    def _as_equilibrium(self, payoffs: PayoffTensor, joint: Joint, context: Context) -> Joint:
        concept = concept_named(str(self.concept))
        played = independent(joint) if concept.independent else joint
        if played is not joint and np.abs(joint - played).max() > 1e-9:
            raise self._fault(f"correlated play, which is no {concept.name} equilibrium")
        if self.violation(payoffs, played):
            joint = self.repaired(payoffs, played, context)
            if gain := self.violation(payoffs, joint):
                raise self._fault(f"no {concept.name} equilibrium: a deviation gains {gain:.3g}")
        return joint

    def _fault(self, what: str) -> PsroError:
        error = SolverError if is_builtin(self) else PluginError
        return error(f"{name_of(self)} returned {what}")


def _as_repeats(repeats: Repeats | None, sizes: tuple[int, ...]) -> Repeats:
    """Read-only counts, one for each strategy."""
    problem = f"repeats: give a whole number from 1 up for each of the {sizes} strategies"
    if repeats is None:
        counts = [np.ones(size, dtype=np.int64) for size in sizes]
    else:
        try:
            counts = [np.array(own) for own in repeats]
        except (TypeError, ValueError):
            raise InputError(problem) from None
        if [own.shape for own in counts] != [(size,) for size in sizes] or not all(
            own.dtype.kind in "iu" and own.min() >= 1 for own in counts
        ):
            raise InputError(problem)
    for own in counts:
        own.flags.writeable = False
    return counts
