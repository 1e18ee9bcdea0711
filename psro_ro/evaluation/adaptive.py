"""Spending samples on the cells that decide a solution and its regret.

The fitting samples alone choose the solution and plan its check. In a check each deviation climbs
a ladder of sample sizes that is fixed by that plan. The chance of a miss is shared out over all
checks and rungs, so the bound holds wherever the climb stops. It has to hold only for each truly
best deviation. Each rung's margin is Student's, so the whole is asymptotic.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from psro_ro.evaluation.confidence import error_of_best
from psro_ro.evaluation.regret import Regret
from psro_ro.games.simulation.base import SimulatorGame
from psro_ro.games.simulation.contrast import Contrast, Deviations
from psro_ro.support.arrays import Bools, Floats, Ints

MISS = 0.05
"""Rung k of check j has the share 1 / (j (j + 1) k (k + 1)) of it, and these sum to 1."""
FIT_GROWTH = 1.6
RUNG_GROWTH = 1.6
PLANNED_ERRORS = 2.7
"""The first rung leaves so many standard errors between a fitted gain and what it may be."""
PATIENCE = 6
"""A check is given up when it has so many times the samples of the fit."""


class Gain(NamedTuple):
    """A contrast, as measured on some samples."""

    value: float
    error: float
    degrees_of_freedom: float
    spreads: Floats
    """`[cell]`: the standard deviation of each weighted cell's episodes."""

    @property
    def shares(self) -> Floats:
        """`[cell]`: the split of samples that gives the least error (Neyman's allocation)."""
        return np.asarray(self.spreads / max(self.spreads.sum(), np.finfo(float).tiny))

    def effort(self, error: float) -> float:
        """The samples that would bring the standard error to `error`."""
        return float(self.spreads.sum() / error) ** 2 if error else 0.0


class Fit:
    """Every deviation from one solution, measured on the fitting samples of `seed`."""

    def __init__(self, game: SimulatorGame, cases: Sequence[Deviations], seed: int) -> None:
        self.game, self.seed = game, seed
        self.contrasts = [contrast for case in cases for contrast in case.contrasts]
        self.players = [case.player for case in cases for _ in case.contrasts]
        self._cases = np.repeat(range(len(cases)), [len(case.contrasts) for case in cases])
        self._times = np.array([case.times for case in cases])
        profiles = list(dict.fromkeys(p for contrast in self.contrasts for p in contrast.weights))
        held = dict(zip(profiles, game.samples(profiles, seed), strict=True))
        self.samples = sum(map(len, held.values()))
        self.gains = [_gain(own, [held[p] for p in own.weights]) for own in self.contrasts]
        self.values = np.array([gain.value for gain in self.gains])
        self.errors = np.array([gain.error for gain in self.gains])

    def regret(self, gains: Floats) -> float:
        """If each deviation gained so much."""
        return float(self._times @ self._best(gains))

    def error(self, gains: Floats, errors: Floats) -> float:
        """Of `regret(gains)`."""
        starts = np.flatnonzero(np.diff(self._cases)) + 1
        best = list(map(error_of_best, np.split(gains, starts), np.split(errors, starts)))
        return float(np.linalg.norm(self._times * best))

    def in_the_way(self, gains: Floats, bounds: Floats, target: float) -> Bools:
        """The deviations whose `bounds` do most to keep regret from `target`."""
        excess = bounds - self._best(gains)[self._cases]
        return np.asarray(excess > max(self._slack(gains, bounds, target), 0.6 * excess.max()))

    def room(self, target: float) -> Floats:
        """How far each gain could rise, with regret still at `target`."""
        slack = self._slack(self.values, self.values + 2 * self.errors, target)
        slack = max(slack, 0.3 * target / self._times.sum())
        return np.asarray(self._best(self.values)[self._cases] + slack - self.values)

    def _best(self, gains: Floats) -> Floats:
        best = np.zeros(len(self._times))
        np.maximum.at(best, self._cases, gains)
        return best

    def _slack(self, gains: Floats, bounds: Floats, target: float) -> float:
        """What is left of `target` for each player whose best gain is in doubt."""
        doubtful = self._times[self._best(bounds) > self._best(gains)].sum()
        return max(0.0, target - self.regret(gains)) / max(int(doubtful), 1)

    def sharpen(self, chosen: Bools, budget: float) -> bool:
        """Raise the episodes of the `chosen` deviations' cells, unless that passes `budget`."""
        efforts = {
            k: FIT_GROWTH * self.gains[k].effort(self.errors[k])
            for k in np.flatnonzero(chosen).tolist()
        }
        sampler, wanted = self.game.sampler, self.episodes(efforts)
        cells = {sampler.cell(profile, self.seed): count for profile, count in wanted.items()}
        usual = self.game.episodes
        cells = {cell: n for cell, n in cells.items() if n > sampler.ledger.episodes(cell, usual)}
        if not cells or sum(sampler.cost(cell, n) for cell, n in cells.items()) > budget:
            return False
        sampler.samples(list(cells), list(cells.values()))
        for cell, count in cells.items():
            sampler.ledger.raise_to(cell, count)
        return True

    def split(self, k: int, effort: float) -> Ints:
        """`[cell]`: the episodes of deviation `k`'s cells."""
        counts = np.ceil(min(effort, 2.0**60) * self.gains[k].shares)
        return np.asarray(np.maximum(counts, self.game.episodes), dtype=np.int64)

    def episodes(self, efforts: dict[int, float]) -> dict[tuple[object, ...], int]:
        """By profile, for an effort on each of some deviations."""
        wanted: dict[tuple[object, ...], int] = {}
        for k, effort in efforts.items():
            counts = self.split(k, effort).tolist()
            for profile, count in zip(self.contrasts[k].weights, counts, strict=True):
                wanted[profile] = max(count, wanted.get(profile, 0))
        return wanted


class Check:
    """The `number`th check of a run, of the solution of `fit`, on the samples of `seed`."""

    def __init__(self, fit: Fit, seed: int, number: int) -> None:
        self._fit, self._seed, self._miss = fit, seed, MISS / (number * (number + 1))
        self._sampler, count = fit.game.sampler, len(fit.contrasts)
        self._rungs, self._efforts = np.zeros(count, dtype=int), np.zeros(count)
        self._values, self._errors = np.zeros(count), np.zeros(count)
        self._bounds = np.full(count, np.inf)
        self.is_out_of_samples = False

    def run(self, target: float, budget: int, patient: bool) -> Regret:
        """Until the bound is under `target`, or the ledger would pass `budget`.

        Unless `patient`, it is given up when a better solution looks cheaper.
        """
        fit, ledger = self._fit, self._sampler.ledger
        chosen = np.ones(len(self._rungs), dtype=bool)
        self._plan(target, budget - ledger.total)
        while True:
            self._climb(chosen)
            upper = fit.regret(self._bounds)
            chosen = fit.in_the_way(self._values, self._bounds, target)
            if upper < target or not chosen.any():
                break
            self._efforts[chosen] *= RUNG_GROWTH
            self.is_out_of_samples = ledger.total + self._cost(chosen) > budget
            is_bad = fit.regret(self._values - 2 * self._errors) > target
            is_slow = self._efforts[chosen].max() > PATIENCE * fit.samples
            if self.is_out_of_samples or (not patient and (is_bad or is_slow)):
                break
        value, error = fit.regret(self._values), fit.error(self._values, self._errors)
        return Regret(min(value, upper), "estimate", error, upper)

    def _plan(self, target: float, budget: int) -> None:
        """The first rungs, for `target` or else for the least regret that `budget` can show."""
        fit, everyone = self._fit, np.ones(len(self._rungs), dtype=bool)
        # Below these, a rung would be the game's own episodes over again.
        least = [fit.game.episodes / max(gain.shares.max(initial=0), 1e-3) for gain in fit.gains]
        for _ in range(400):
            errors = fit.room(target) / PLANNED_ERRORS
            efforts = [gain.effort(error) for gain, error in zip(fit.gains, errors, strict=True)]
            self._efforts = np.maximum(efforts, least)
            if self._cost(everyone) <= budget or (self._efforts == least).all():
                return
            target *= 1.2

    def _listed(self, chosen: Bools) -> dict[tuple[object, ...], int]:
        contrasts = self._fit.contrasts
        listed = [k for k in np.flatnonzero(chosen).tolist() if not contrasts[k].drawn]
        return self._fit.episodes({k: self._efforts[k] for k in listed})

    def _draws(self, k: int) -> int:
        return max(
            self._fit.game.episodes, int(self._efforts[k] / self._fit.contrasts[k].draw_cost)
        )

    def _cost(self, chosen: Bools) -> int:
        sampler, contrasts = self._sampler, self._fit.contrasts
        cells = [(sampler.cell(p, self._seed), n) for p, n in self._listed(chosen).items()]
        drawn = [k for k in np.flatnonzero(chosen).tolist() if contrasts[k].drawn]
        listed = sum(sampler.cost(cell, count) for cell, count in cells)
        return listed + sum(self._draws(k) * contrasts[k].draw_cost for k in drawn)

    def _climb(self, chosen: Bools) -> None:
        from scipy.special import stdtrit

        fit, wanted = self._fit, self._listed(chosen)
        samples = fit.game.samples(list(wanted), self._seed, list(wanted.values()))
        held = dict(zip(wanted, samples, strict=True))
        for k in np.flatnonzero(chosen).tolist():
            contrast = fit.contrasts[k]
            if contrast.drawn:
                value, error = contrast.drawn(self._draws(k), self._seed)
                freedom = self._draws(k) - 1.0
            else:
                counts = zip(contrast.weights, fit.split(k, self._efforts[k]), strict=True)
                cells = [held[profile][:count] for profile, count in counts]
                value, error, freedom, _ = _gain(contrast, cells, fit.gains[k].spreads)
            self._rungs[k] = rung = self._rungs[k] + 1
            margin = -stdtrit(freedom, self._miss / (rung * (rung + 1))) * error
            self._values[k], self._errors[k] = value, error
            self._bounds[k] = min(self._bounds[k], value + margin)


def _gain(contrast: Contrast, cells: Sequence[Floats], least: Floats | float = 0.0) -> Gain:
    """`least` keeps a spread from shrinking with the mean, as it does under skewed noise."""
    if not cells:
        return Gain(0.0, 0.0, np.inf, np.empty(0))
    weights = list(contrast.weights.values())
    series = [samples @ own for samples, own in zip(cells, weights, strict=True)]
    value = sum(float(own.mean()) for own in series)
    counts, sizes = np.array(list(map(len, series))), np.abs(weights).sum(axis=1)
    spreads = np.array([own.std(ddof=1) if np.ptp(own) else 0.0 for own in series])
    # A few episodes may agree by chance, so no cell counts as much steadier than the rest.
    spreads = np.maximum(np.maximum(spreads, least), 0.3 * sizes * spreads.sum() / sizes.sum())
    if not spreads.any():
        return Gain(value, 0.0, np.inf, spreads)
    errors = spreads / np.sqrt(counts)
    error = float(np.hypot.reduce(errors))
    return Gain(value, error, 1 / float(((errors / error) ** 4 / (counts - 1)).sum()), spreads)
