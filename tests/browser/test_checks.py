"""Each check of a page finds the fault that it is for."""

import base64
import html
import io

import pytest
from PIL import Image

from tests.browser.chromium import MARKUP, PHONE

HEAD = '<!doctype html><meta name="viewport" content="width=device-width, initial-scale=1">'


def image(pixels, style=""):
    png = io.BytesIO()
    Image.new("RGB", (pixels, 10)).save(png, "png")
    return f'<img src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}" {style}>'


PAGES = {
    "sound": (f'<a id="top" href="#top">{html.escape(MARKUP)}</a>{image(100)}', set()),
    "a name as markup": (f'<p title="{MARKUP}">', {"injected"}),
    "too wide": (image(1400), {"sideways"}),
    "a shrunk image": (image(1400, 'style="width: 100%"'), {"small"}),
    "a shrunk drawing": ('<svg viewBox="0 0 900 50"><text y="20">node</text></svg>', {"small"}),
    "a narrow column": ('<p style="width: 1em; overflow-wrap: anywhere">Method</p>', {"broken"}),
    "a dead link": ('<a href="#nowhere">there</a>', {"anchor"}),
    "a damaged image": ('<img src="data:image/png;base64,AAAA">', {"image"}),
    "another file": ('<link rel="stylesheet" href="other.css">', {"request", "console"}),
}


@pytest.mark.parametrize(("body", "expected"), PAGES.values(), ids=PAGES)
def test_a_page_has_just_the_faults_that_it_was_given(browser, tmp_path, body, expected):
    (tmp_path / "page.html").write_text(HEAD + body)
    faults = browser.faults(tmp_path / "page.html", PHONE)
    assert {fault.partition(":")[0] for fault in faults} == expected
