"""The page of `explain`, with markup in every name that a user chooses."""

import pytest

from psro_ro.explain import explain
from tests.browser.chromium import DESKTOP, MARKUP, PHONE
from tests.explain import folders
from tests.runs.jobs import TABLE
from tests.runs.store import STORED


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    home, game = tmp_path_factory.mktemp("page"), folders.chicken(MARKUP)
    table = (*TABLE, "game._target_=tests.explain.folders.chicken", "iterations=0")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folders, "chicken", lambda **_: game)
        first = folders.make(home / f"folder{MARKUP}", *table, "mss=mwce", "best=frontier")
        second = folders.make(home / "other", *table)
    return explain(first, second).write()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_can_be_read_and_names_stay_text(browser, compared, width):
    assert browser.faults(compared, width) == []
    for selector, name in {
        "h1 + p": "folder",
        ".group th": "row",
        ".sheet tbody th": "swerve",
        ".sheet td": "dare",
        ".key": "column",
        ".beside p": "dare",
        ".frontier text": "row",
    }.items():
        assert any(name + MARKUP in text for text in browser.texts(selector)), selector


@pytest.mark.parametrize("kind, selector", [("bargaining", ".bar"), ("attack_graph", ".graph g")])
def test_a_games_own_part_fits_a_phone(browser, tmp_path, kind, selector):
    assert browser.faults(explain(STORED / kind).write(tmp_path), PHONE) == []
    assert len(browser.texts(selector)) >= 8
