"""A local page in headless Chromium, and the faults that a reader would meet in it."""

import json
import os
import shutil
from pathlib import Path
from unittest import mock

DESKTOP, PHONE = 1280, 375
"""Widths of the window, in CSS pixels."""

MARKUP = """'"><i data-injected>&amp;"""
"""A name that makes an element wherever it is not escaped. A folder can have it too."""

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
_NO_BUS = dict.fromkeys(["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"], "disabled:")
_OFFLINE = {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true", "no_proxy": "*"}
_FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")


class Browser:
    """One window, which resolves no host's name."""

    def __init__(self, chromium, chromedriver, home):
        from selenium.webdriver import Chrome, ChromeOptions, ChromeService

        options = ChromeOptions()
        options.binary_location = chromium
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        root_only = ["--no-sandbox"] * (os.geteuid() == 0)
        for flag in *_FLAGS, *root_only, f"--user-data-dir={home / 'profile'}":
            options.add_argument(flag)
        with mock.patch.dict(os.environ, _OFFLINE):
            environment = os.environ | _NO_BUS | {"HOME": str(home)}
            self.driver = Chrome(options, ChromeService(chromedriver, env=environment))
        self._alone = home / "page.html"

    def close(self):
        self.driver.quit()

    def faults(self, page, width=DESKTOP):
        """Open a copy of `page`, with no file beside it, and list what is wrong with it."""
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < DESKTOP}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get("about:blank")
        self._logged()
        address = shutil.copy(page, self._alone).as_uri()
        self.driver.get(address)
        found = self.driver.execute_script(_FAULTS, width)
        errors, requests = self._logged()
        outside = [url for url in requests if url != address and not url.startswith("data:")]
        return found + [f"console: {e}" for e in errors] + [f"request: {url}" for url in outside]

    def texts(self, selector="body"):
        """The words of each element of the open page that a CSS selector matches."""
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.driver.execute_script(script, selector)

    def _logged(self):
        """The console's messages and the requests, since the last call."""
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        requests = [event["params"]["request"]["url"] for event in sent]
        return [entry["message"] for entry in self.driver.get_log("browser")], requests
