import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from psro_ro.support.arrays import cells_at


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 3), min_size=1, max_size=5), st.sampled_from("CF"), st.data())
def test_cells_are_picked_as_numpy_picks_them(sizes, order, data):
    cells = np.array(np.random.default_rng(0).random((2, *sizes)), order=order)
    indices = [data.draw(st.lists(st.integers(0, size - 1), max_size=3)) for size in sizes]
    np.testing.assert_array_equal(cells_at(cells, indices), cells[np.ix_([0, 1], *indices)])
