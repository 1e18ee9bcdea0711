import pytest

from psro_ro import games
from tests.games.tree.conftest import tree_cache  # noqa: F401


@pytest.fixture(scope="session")
def small_bargaining():
    return games.bargaining_game(horizon=4, item_types=2, min_units=3, max_units=4, total_value=6)


@pytest.fixture(scope="session")
def kuhn():
    return games.openspiel_game("kuhn_poker")
