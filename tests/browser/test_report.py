"""The report's page, with markup in every name that a user chooses."""

import pytest

from psro_ro.report import load_study, write_report
from tests.browser.chromium import DESKTOP, MARKUP, PHONE
from tests.report.examples import write_run


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    sweep = tmp_path_factory.mktemp("page") / f"folder{MARKUP}"
    named = {"game": f"game{MARKUP}", "players": (f"player{MARKUP}", "b"), "iterations": 0}
    named |= {"mss": f"solver{MARKUP}", "init": [f"strategy{MARKUP}", "long" * 40]}
    for seed in range(2):
        write_run(sweep, seed=seed, **named)
    write_run(sweep, seed=2, status="failed", **named)
    return write_report(load_study(sweep), sweep / "report")


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_page_can_be_read_and_names_stay_text(browser, page, width):
    assert browser.faults(page, width) == []
    assert len(browser.texts("img")) == len(list(page.parent.glob("figures/*.png"))) > 2
    for selector, name in {
        "title": "folder",
        "h1": "folder",
        ".notice td": "folder",
        "nav a": "game",
        "h2": "game",
        ".numbers th": "player",
        ".numbers td": "solver",
        ".words td": "strategy",
    }.items():
        assert any(name + MARKUP in text for text in browser.texts(selector)), selector
