"""A method's metrics, such as `solution/regret`: their means over seeds, and what they claim."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from psro_ro.report.grouping import Method
from psro_ro.support.arrays import Floats
from psro_ro.support.precision import GAIN_TOLERANCE

AT_LEAST, NO_GAIN, FLOOR_DIFFERENCE = "at least", "no gain found", "difference of floors"
AT_MOST = "at most, with 95% confidence"


class Mean(NamedTuple):
    """A mean over `n` seeds. Its 95% interval is `mean ± ci95`, which is NaN for one seed."""

    n: int
    mean: float
    ci95: float
    qualifier: str = ""
    """The words that must stand beside it, if it is a bound."""
    low: float = np.nan
    """Where the figures start the interval: at `mean - ci95`, but for a regret."""

    @property
    def errors(self) -> list[list[float]]:
        """The lengths of its error bar below and above, as matplotlib takes them."""
        return [[max(self.mean - self.low, 0.0)], [self.ci95]]


class Curve(NamedTuple):
    """A mean and its interval for each of some iterations."""

    n: int
    iterations: list[int]
    mean: Floats
    ci95: Floats
    low: Floats


def metrics_of(methods: Sequence[Method]) -> list[str]:
    """The metrics that any of their finished runs has."""
    return list({key: None for method in methods for job in method.finished for key in job.metrics})


def mean_of(method: Method, metric: str) -> Mean | None:
    if not (values := list(_by_seed(method, metric).values())):
        return None
    mean, half, low = map(float, _over_seeds(values, "regret" in metric))
    return Mean(len(values), mean, half, qualifier(method, metric, mean), low)


def difference_of(method: Method, metric: str) -> Mean | None:
    """From the original objective, on the seeds that both have finished. It bounds nothing."""
    own = _by_seed(method, metric)
    other = _by_seed(method.baseline, metric) if method.baseline else {}
    if not (values := [own[seed] - other[seed] for seed in own if seed in other]):
        return None
    mean, half, low = map(float, _over_seeds(values, is_regret=False))
    return Mean(len(values), mean, half, FLOOR_DIFFERENCE * is_floor(method, metric), low)


def curve_of(method: Method, metric: str, length: int) -> Curve | None:
    """At the iterations where every finished run has a value, so that `n` never changes."""
    runs = [
        {record["iteration"]: record[metric] for record in job.steered(length) if metric in record}
        for job in method.finished
    ]
    runs = [values for values in runs if values]
    if not runs or not (shared := sorted(set.intersection(*map(set, runs)))):
        return None
    samples = [[run[k] for k in shared] for run in runs]
    return Curve(len(runs), shared, *_over_seeds(samples, "regret" in metric))


def kind_of(method: Method, metric: str) -> str:
    """`exact`, `lower_bound` or `estimate`. The runs of a method all have the same."""
    facts = next(job.facts for job in method.finished if metric in job.metrics)
    if metric.endswith("/regret"):
        return str(facts["regret_kind"])
    if metric.endswith("/learned_regret") and facts["payoff_kind"] == "exact":
        return "lower_bound"
    return "exact" if metric.endswith("/iterations") else str(facts["payoff_kind"])


def is_floor(method: Method, metric: str) -> bool:
    return any(job.is_floor(metric) for job in method.finished)


def qualifier(method: Method, metric: str, value: float = np.inf) -> str:
    """The words that must stand beside a metric, or beside this value of it, if any."""
    if is_floor(method, metric):
        return AT_LEAST if value > 0 else NO_GAIN
    return AT_MOST if metric.endswith("/regret_upper") else ""


def _by_seed(method: Method, metric: str) -> dict[int, float]:
    have = [job for job in method.finished if metric in job.metrics]
    return {job.settings["seed"]: job.metrics[metric] for job in have}


def _over_seeds(samples: ArrayLike, is_regret: bool) -> tuple[Any, Any, Any]:
    """The mean along the first axis, half of its 95% interval by Student's t, and its lower end."""
    values = np.asarray(samples, dtype=float)
    n, mean = len(values), values.mean(axis=0)
    if n < 2:
        return mean, mean * np.nan, mean * np.nan
    half = stdtrit(n - 1, 0.975) * values.std(axis=0, ddof=1) / np.sqrt(n)
    return mean, half, _least_regret(values, mean, half) if is_regret else mean - half


def _least_regret(values: Floats, mean: Floats, half: Floats) -> Floats:
    """The lower end of the t interval of the mean's logarithm, by the delta method.

    Estimates that fall below zero have no logarithm. Their interval is cut off at zero, where no
    true regret lies, or at their mean if that is lower.
    """
    has_logarithm = (mean > 0) & (values.min(axis=0) >= -GAIN_TOLERANCE * mean)
    shrunk = mean * np.exp(-half / np.where(has_logarithm, mean, np.inf))
    return np.where(has_logarithm, shrunk, np.maximum(mean - half, np.minimum(mean, 0)))
