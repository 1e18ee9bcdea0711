import os
import shutil

import pytest

from tests.browser.chromium import Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """Skips without Chromium, unless PSRO_RO_BROWSER=required."""
    paths = {name: shutil.which(name) for name in ("chromium", "chromedriver")}
    if absent := [name for name, path in paths.items() if not path]:
        is_required = os.environ.get("PSRO_RO_BROWSER") == "required"
        (pytest.fail if is_required else pytest.skip)(f"needs {' and '.join(absent)} on PATH")
    started = Browser(*paths.values(), tmp_path_factory.mktemp("browser"))
    yield started
    started.close()
