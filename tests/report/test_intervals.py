"""Intervals: where a regret's ends, and the digits that they leave a figure."""

from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from psro_ro.report.latex import typeset
from psro_ro.report.metrics import Mean, _over_seeds
from psro_ro.report.tables import Table
from psro_ro.support.digits import to_interval


@pytest.mark.parametrize("seeds", [3, 5, 15])
@pytest.mark.parametrize("law", [stats.norm(1, 0.2), stats.expon(), stats.lognorm(1)])
def test_the_lower_end_of_a_regret_is_positive_and_seldom_above_the_true_mean(law, seeds):
    _, _, low = _over_seeds(law.rvs((seeds, 5000), random_state=0), is_regret=True)
    assert low.min() > 0 and 0.002 < (low > law.mean()).mean() < 0.04  # 0.025 by design


def test_the_lower_end_is_that_of_student_s_t_where_seeds_agree():
    values = [1.0, 1.01, 1.02]
    expected = stats.ttest_1samp(values, 0).confidence_interval().low
    assert _over_seeds(values, is_regret=True)[2] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("values", "low"), [([0, 0], 0), ([-1, 1.1], 0), ([-1, -2], -1.5)])
def test_estimates_below_zero_do_not_pass_for_a_positive_regret(values, low):
    assert _over_seeds(values, is_regret=True)[2] == low


@pytest.mark.parametrize(
    ("mean", "half", "shown"),
    [
        (54.6, 27.392, "55 ± 27"),
        (13.6561, 0.0312, "13.656 ± 0.031"),
        (1.234, 0.0996, "1.23 ± 0.10"),
        (123456, 23456, "123000 ± 23000"),
        (-0.001, 0.5, "0.00 ± 0.50"),
        (3.21e-9, 4.5e-10, "3.21e-9 ± 4.5e-10"),
        (13.656, 3e-9, "13.65600 ± 3.0e-9"),
        (13.656, 0.0, "13.66 ± 0"),
        (-3e-17, 1e-16, "0.00 ± 0"),
        (4e-4, np.nan, "4e-4"),
    ],
)
def test_a_mean_has_the_digits_of_its_interval_but_in_csv(mean, half, shown):
    table = Table("t", "", ["a"], [[Mean(2, mean, half)]], scale=14)
    assert table.cells() == [[shown]] and typeset(shown) in table.latex().decode()
    assert float(table.csv().split(b"\n")[1].split(b",")[0]) == pytest.approx(mean, 1e-14, 1e-16)


def test_iterations_with_no_interval_are_whole():
    table = Table("t", "", ["Settled iterations"], [[Mean(1, 54, np.nan)], [Mean(3, 7, 0.0)]])
    assert table.cells() == [["54"], ["7 ± 0"]]


@given(st.floats(-1e3, 1e3), st.floats(1, 10), st.integers(-4, 4))
def test_rounding_moves_neither_figure_by_more_than_a_twentieth_of_the_interval(
    ratio, first, power
):
    half = first * 10.0**power
    shown = to_interval(ratio * half, half)
    assert list(map(float, shown)) == pytest.approx([ratio * half, half], abs=0.0501 * half)
    assert len({Decimal(each).as_tuple().exponent for each in shown}) == 1
