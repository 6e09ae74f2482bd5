"""A report open in headless Chromium, and the analyzer's JSON to compare it with."""

import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any, Callable

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

QUIET_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def find_program(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH (Debian: {package})")
    return path


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium", "chromium")
    for flag in [*QUIET_FLAGS, "--window-size=1300,1000"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = Service(find_program("chromedriver", "chromium-driver"))
    return webdriver.Chrome(service=driver, options=options)


def heap_buddy(*arguments: str) -> str:
    command = [os.environ["HEAP_BUDDY"], *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def report(*arguments: str) -> Any:
    return json.loads(heap_buddy(*arguments, "--json"))


def number(text: str) -> int:
    return int(text.replace(",", ""))


class PageTest(unittest.TestCase):
    """Every test also fails if its page wrote to the console or made a request."""

    browser: webdriver.Chrome

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def open(self, log: str) -> Path:
        page = Path(log).with_suffix(".html").resolve()
        if not page.exists():
            heap_buddy("html", log, "-o", str(page))
        self.browser.get("about:blank")
        self.browser.get_log("performance")
        self.browser.get(page.as_uri())
        self.assertEqual(self.browser.get_log("browser"), [])
        self.addCleanup(self.assert_quiet, page.as_uri())
        return page

    def assert_quiet(self, address: str) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])
        entries = self.browser.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in entries]
        requests = {
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        }
        self.assertEqual({url for url in requests if not url.startswith("data:")}, {address})

    def find(self, selector: str) -> WebElement:
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector: str) -> str:
        return self.find(selector).text

    def all(self, selector: str, member: str = "textContent") -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e[arguments[1]])"
        return self.browser.execute_script(script, selector, member)

    def reach(self, element: WebElement) -> WebElement:
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click(self, selector: str) -> None:
        self.reach(self.find(selector)).click()

    def press(self, section: str, label: str) -> None:
        path = f"//*[@id='{section}']//button[.='{label}']"
        self.reach(self.browser.find_element(By.XPATH, path)).click()

    def wait_until(self, holds: Callable[[], object]) -> None:
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: holds())

    def boxes(self, selector: str = ".box") -> list[tuple[str, int]]:
        """The names and bytes of the flame graph's boxes, the root first."""
        labels = [label.rsplit(": ", 1) for label in self.all(selector, "ariaLabel")]
        return [(name, number(figure.removesuffix(" bytes"))) for name, figure in labels]

    def column(self, section: str, place: int) -> list[int]:
        """The exact figures of a table's column, counted from 1."""
        return [number(title) for title in self.all(f"#{section} td:nth-child({place})", "title")]
