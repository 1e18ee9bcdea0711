import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's games that PSRO_RO_CORPUS names."""
    if not os.environ.get("PSRO_RO_CORPUS"):
        pytest.skip("PSRO_RO_CORPUS is not set")
    return Path(os.environ["PSRO_RO_CORPUS"])
