import pytest


@pytest.fixture(scope="session", autouse=True)
def tree_cache(tmp_path_factory):
    """Keep compiled trees out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PSRO_RO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
