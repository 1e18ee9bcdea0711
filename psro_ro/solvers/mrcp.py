"""The minimum-regret constrained profile (Jordan, Schvartzman and Wellman 2010).

Regret is piecewise linear and convex in each player's mixture, so a linear program gives the best
change of one mixture exactly, and with a trust region a good change of all at once.
"""

from collections.abc import Iterator

import numpy as np

from psro_ro.solvers.base import Context, Repeats, Solver
from psro_ro.solvers.highs import add_rows, add_variables, new_program, solved
from psro_ro.solvers.multilinear import averaged, slopes
from psro_ro.solvers.nash.solvers import Nash
from psro_ro.solvers.scaling import one_hot, tidy
from psro_ro.solvers.warm_start import fingerprint, is_unchanged, last_answer
from psro_ro.support.arrays import Floats, Joint, PayoffTensor, marginal, product
from psro_ro.support.errors import SolverError
from psro_ro.support.settings import PositiveCount, settings

LEAST_PROGRESS = 1e-10
"""The least fall in regret that counts, as a share of the payoff range."""
RESOLUTION = 1e-5
"""The least regret, as a share of the payoff range, that linear programs are trusted with."""
MAX_ROUNDS = 200


@settings
class MRCP(Solver):
    """Independent mixtures over the populations with least summed regret in the full game.

    That is the global minimum in a two-player constant-sum game. Otherwise no change of one
    mixture lowers it, and it is at most that of the empirical game's Nash equilibrium, of uniform
    play, of every pure profile and of the previous answer. It descends from the best `starts`.

    Examples:
        >>> run = Run(games.travelers_dilemma(), solvers.MRCP(), iterations=1)
        >>> run.finish().target.shape
        (2, 2)
    """

    starts: PositiveCount = 4

    deterministic = True
    uses_repeats = False
    needs_deviation_payoffs = True

    def solve(self, payoffs: PayoffTensor, repeats: Repeats, context: Context) -> Joint:
        assert context.deviation_payoffs is not None
        full = [context.deviation_payoffs(player) for player in range(len(payoffs))]
        key = fingerprint(self, payoffs, *full)
        if not is_unchanged(context.memory, key):
            joint = product(self._least_regret(payoffs, full, context))
            context.memory.update(fingerprint=np.array(key), joint=joint)
        return np.array(context.memory["joint"])

    def _least_regret(
        self, payoffs: PayoffTensor, full: list[Floats], context: Context
    ) -> list[Floats]:
        # Measured from the best response, each loss keeps its digits whatever else is paid.
        tops = [own.max(axis=p, keepdims=True) for p, own in enumerate(full)]
        held = np.array([own - top for own, top in zip(payoffs, tops, strict=True)])
        relative = [own - top for own, top in zip(full, tops, strict=True)]
        true = _Regret(held, relative, from_lowest=False)
        guesses, model = list(self._guesses(payoffs, true, context)), _Regret(payoffs, full)

        def regret(mixtures: list[Floats]) -> float:
            return true.of(mixtures) * true.unit

        while True:
            best = min(guesses, key=regret)
            least = regret(best)
            if least <= LEAST_PROGRESS * true.stake(best) * true.unit:
                return best
            if least < RESOLUTION * model.unit:
                # The regret is too small to see beside the largest losses, so those are capped.
                cap = least / RESOLUTION / 10
                model = _Regret(np.maximum(held, -cap), [np.maximum(own, -cap) for own in relative])
            starts = sorted(guesses, key=model.of)[: self.starts]
            end = min((model.descend(guess, context.flags) for guess in starts), key=model.of)
            if regret(end) < min(least, RESOLUTION * model.unit):
                guesses.append(end)
                continue
            slack = 100 * LEAST_PROGRESS * model.unit
            if abs(model.of(end) * model.unit - regret(end)) > slack:
                context.flags.append("mrcp: the payoffs differ too widely to confirm a minimum")
            return end if regret(end) <= least + slack else best

    def _guesses(
        self, payoffs: PayoffTensor, regret: "_Regret", context: Context
    ) -> Iterator[list[Floats]]:
        shape = payoffs.shape[1:]
        for joint in (last_answer(context.memory, shape), Nash()(payoffs), np.ones(shape)):
            if joint is not None:
                yield [tidy(marginal(joint, player)) for player in range(len(shape))]
        for index in regret.of_pure_profiles().argsort(axis=None, kind="stable")[: self.starts]:
            profile = np.unravel_index(index, shape)
            yield [one_hot(size, own) for size, own in zip(shape, profile, strict=True)]


class _Regret:
    """Summed regret in the full game, as a share of the payoff range."""

    def __init__(self, payoffs: PayoffTensor, full: list[Floats], from_lowest: bool = True) -> None:
        self.unit = unit = max(float(np.ptp(own)) for own in full) or 1.0
        lows = [own.min() if from_lowest else 0.0 for own in full]
        self.full = [(own - low) / unit for own, low in zip(full, lows, strict=True)]
        self.welfare: Floats = np.sum(
            [(held - low) / unit for held, low in zip(payoffs, lows, strict=True)], axis=0
        )
        self.players = range(len(full))
        self.owners = np.repeat(np.eye(len(full)), self.welfare.shape, axis=1)
        """`[player, everyone's strategies]`."""

    def of(self, mixtures: list[Floats]) -> float:
        best = sum(averaged(own, mixtures, (p,)).max() for p, own in enumerate(self.full))
        return float(best - averaged(self.welfare, mixtures, ()))

    def stake(self, mixtures: list[Floats]) -> float:
        """What the players would gain if they saw each other's draws."""
        return -float(averaged(self.welfare, mixtures, ()))

    def of_pure_profiles(self) -> Floats:
        best = sum(own.max(axis=p, keepdims=True) for p, own in enumerate(self.full))
        return np.asarray(best - self.welfare)

    def descend(self, mixtures: list[Floats], flags: list[str]) -> list[Floats]:
        radius, regret = 1.0, self.of(mixtures)
        for _ in range(MAX_ROUNDS):
            before = regret
            while radius > 1e-7 and regret > LEAST_PROGRESS:
                moved, predicted = self._step(mixtures, np.full(len(mixtures), radius))
                found = self.of(moved)
                if regret - predicted <= LEAST_PROGRESS:
                    break
                if regret - found >= (regret - predicted) / 4:
                    mixtures, regret, radius = moved, found, min(2 * radius, 1.0)
                    break
                radius /= 4
            for alone in np.eye(len(mixtures)):
                moved, _ = self._step(mixtures, alone)
                if (found := self.of(moved)) < regret - LEAST_PROGRESS:
                    mixtures, regret = moved, found
            if regret == before:
                return mixtures
        flags.append(f"mrcp was still descending after {MAX_ROUNDS} rounds")
        return mixtures

    def _step(self, mixtures: list[Floats], radii: Floats) -> tuple[list[Floats], float]:
        """The mixtures within `[player]` radii of least linearised regret, and that regret.

        The variables are the changes of the probabilities, then each player's best value.
        """
        now, reach, players = np.concatenate(mixtures), radii @ self.owners, len(mixtures)
        gradient = np.concatenate([averaged(self.welfare, mixtures, (p,)) for p in self.players])
        program = new_program()
        add_variables(program, -gradient, -np.minimum(now, reach), reach)
        add_variables(program, np.ones(players), -1.0, np.inf)
        add_rows(program, self.owners, 0.0, 0.0)
        values = np.concatenate([averaged(own, mixtures, (p,)) for p, own in enumerate(self.full)])
        deviators = np.repeat(np.eye(players), [own.shape[p] for p, own in enumerate(self.full)], 0)
        changes = np.vstack([slopes(own, mixtures, p) for p, own in enumerate(self.full)])
        matrix = np.hstack([changes, -deviators])
        # Few of the full game's strategies bind, so each is added only once it is violated.
        excess, absent = values + 1, np.ones(len(values), dtype=bool)
        while (rows := np.flatnonzero(absent & (excess > LEAST_PROGRESS))).size:
            rows = rows[np.argsort(-excess[rows])[: 20 + len(now)]]
            absent[rows] = False
            add_rows(program, matrix[rows], -np.inf, -values[rows])
            if solved(program) != "kOptimal":
                raise SolverError("mss: HiGHS could not solve a linear program of mrcp")
            solution = np.array(program.getSolution().col_value)
            excess = values + matrix @ solution
        moved = np.split(now + solution[:-players], np.cumsum(self.welfare.shape[:-1]))
        predicted = program.getObjectiveValue() - averaged(self.welfare, mixtures, ())
        return [tidy(own) for own in moved], float(predicted)
