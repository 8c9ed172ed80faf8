"""Launches Chromium or Firefox without network access, and opens reports in it.

The driver is Selenium, since Playwright drives only its own build of Firefox.
"""

import json
import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

BROWSER_NAMES = ["chromium", "firefox"]
TIMEOUT_SECONDS = 120
# Chromium silently discards a page's downloads beyond ten in one second (LocalFrame::ShouldThrottleDownload).
DOWNLOAD_INTERVAL_SECONDS = 0.11
CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]  # fmt: skip
# The page's policy forbids every request, so an attempt is a violation of it.
RECORD_ERRORS_SCRIPT = """() => {
  window.recordedErrors = [];
  const record = (...details) => recordedErrors.push(details.join(" "));
  console.error = console.warn = record;
  addEventListener("error", (event) => record(event.message, event.error?.stack?.slice(0, 200)));
  addEventListener("unhandledrejection", (event) => record(event.reason));
  addEventListener("securitypolicyviolation", (event) => record("request for", event.blockedURI));
}"""


def find_program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"there is no {names[0]} on PATH")


def start_chromium(download_directory):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = find_program("chromium", "chromium-browser", "google-chrome"), True
    # Chromium's sandbox does not start for root.
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    preferences = {
        "download.default_directory": download_directory,
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))


def start_firefox(download_directory):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = find_program("firefox-esr", "firefox"), True
    options.add_argument("--headless")
    preferences = {
        "network.dns.disabled": True,
        "browser.download.dir": download_directory,
        "browser.download.folderList": 2,  # use that directory
        "browser.download.alwaysOpenPanel": False,
    }
    for key, value in preferences.items():
        options.set_preference(key, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


@contextmanager
def launch_browser(name):
    start_driver = {"chromium": start_chromium, "firefox": start_firefox}[name]
    with TemporaryDirectory() as download_directory, start_driver(download_directory) as driver:
        driver.set_script_timeout(TIMEOUT_SECONDS)
        driver.script.pin(RECORD_ERRORS_SCRIPT)
        driver.emulation.set_network_conditions(offline=True, contexts=[driver.current_window_handle])
        yield Browser(driver, Path(download_directory))


class Browser:
    """The actions of a reader. Each takes a CSS selector, and returns when the page has been drawn again."""

    def __init__(self, driver, download_directory):
        self.driver, self.download_directory = driver, download_directory

    @contextmanager
    def open_report(self, path, width=1280, height=900, fragment=""):
        """On exit, any error, warning or request fails the test."""
        self.driver.get("about:blank")
        self.resize(width, height)
        self.driver.get(path.as_uri() + fragment)
        self.wait_until_rendered()
        yield self
        self.assert_no_errors()

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=viewport)

    def reload(self):
        self.assert_no_errors()
        self.driver.refresh()
        self.wait_until_rendered()

    def assert_no_errors(self):
        errors = self.evaluate("recordedErrors")
        assert not errors, errors

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def wait_until(self, predicate):
        return WebDriverWait(self.driver, TIMEOUT_SECONDS, poll_frequency=0.02).until(lambda _: predicate())

    def wait_until_rendered(self):
        is_idle = "document.body.ariaBusy === 'false' && !document.querySelector('[aria-busy=true]')"
        self.wait_until(lambda: self.evaluate(f"recordedErrors.length || {is_idle}"))
        self.assert_no_errors()

    def find(self, selector, text=None):
        """Return the first element that matches `selector` and has `text`, scrolled into view."""
        element = self.driver.find_elements(By.CSS_SELECTOR, selector)[
            0 if text is None else self.read_texts(selector).index(text)
        ]
        # Scroll events are delivered with the next frame.
        self.driver.execute_async_script(
            "arguments[0].scrollIntoView({block: 'center', inline: 'nearest'}); requestAnimationFrame(arguments[1])",
            element,
        )
        return element

    def map_elements(self, selector, function):
        return self.evaluate(f"[...document.querySelectorAll(arguments[0])].map({function})", selector)

    def read_texts(self, selector):
        return self.map_elements(selector, "element => element.textContent")

    def read_table(self, selector):
        """Return the rows of a table as dicts by heading, without the solvers' markers."""
        read_cell = "cell => cell.textContent.slice(cell.querySelector('.marker') ? 1 : 0)"
        headings, *rows = self.map_elements(f"{selector} tr", f"row => [...row.cells].map({read_cell})")
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def read_marks(self, figure, mark_type, *fields):
        """Vega stores each mark's datum on its element."""
        selector = f"[data-figure={figure}] .role-mark.mark-{mark_type} > *"
        return self.map_elements(selector, f"mark => {json.dumps(fields)}.map(field => mark.__data__.datum[field])")

    def click(self, selector, text=None):
        self.find(selector, text).click()
        self.wait_until_rendered()

    def tap(self, selector, text=None):
        actions = ActionBuilder(self.driver, mouse=PointerInput("touch", "finger"), duration=0)
        actions.pointer_action.move_to(self.find(selector, text)).pointer_down().pointer_up()
        actions.perform()

    def press_key(self, key):
        webdriver.ActionChains(self.driver).send_keys(key).perform()

    def choose(self, selector, value):
        index = self.map_elements(f"{selector} option", "option => option.value").index(value)
        self.driver.execute_script("arguments[0].focus()", element := self.find(selector))
        element.find_elements(By.TAG_NAME, "option")[index].click()
        self.wait_until_rendered()

    def toggle_solver(self, solver):
        index = self.map_elements("#solvers input", "input => input.value").index(solver)
        self.click(f"#solvers label:nth-of-type({index + 1}) input")

    def save_figure(self, figure, extension):
        """Return the content of the file that the figure's button saves."""
        self.click(f"[data-figure={figure}] .save button", extension.upper())
        path = self.download_directory / f"{figure}.{extension}"
        # A download in progress has a second, temporary file.
        self.wait_until(lambda: list(self.download_directory.iterdir()) == [path] and path.stat().st_size)
        content = path.read_bytes()
        path.unlink()
        time.sleep(DOWNLOAD_INTERVAL_SECONDS)
        return content
