"""A report open in a headless browser, and the analyzer's JSON to compare it with."""

import atexit
import functools
import json
import os
import subprocess
import unittest
from pathlib import Path
from typing import Any, Callable

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

from browsers import Chromium, Firefox, start_browser


@functools.cache
def shared_browser() -> Chromium | Firefox:
    """One for all the tests of a process, since starting it takes longer than most of them."""
    browser = start_browser()
    atexit.register(browser.quit)
    return browser


def heap_buddy(*arguments: str) -> str:
    command = [os.environ["HEAP_BUDDY"], *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def report(*arguments: str) -> Any:
    return json.loads(heap_buddy(*arguments, "--json"))


def number(text: str) -> int:
    return int(text.replace(",", ""))


class PageTest(unittest.TestCase):
    """Every test also fails if its page wrote to the console or made a request."""

    WINDOW = (1300, 900)
    browser: webdriver.Remote

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = shared_browser().driver
        shared_browser().set_size(*cls.WINDOW)

    def open(self, log: str, fragment: str = "", *options: str) -> Path:
        page = Path(f"{log}{len(options)}.html").resolve()
        if not page.exists():
            heap_buddy("html", log, "-o", str(page), *options)
        self.browser.get("about:blank")
        self.browser.get(page.as_uri() + fragment)
        self.addCleanup(self.assert_quiet)
        return page

    def assert_quiet(self) -> None:
        self.assertEqual(shared_browser().complaints(Path.cwd().as_uri()), [])

    def settle(self) -> None:
        """Lets the page's pending timers run."""
        self.browser.execute_async_script("setTimeout(arguments[0], 10)")

    def is_in_sight(self, selector: str) -> bool:
        """Whether its middle is in the window, and nothing covers that."""
        script = """const {x, y, width, height} = arguments[0].getBoundingClientRect();
            const topmost = document.elementFromPoint(x + width / 2, y + height / 2);
            return arguments[0].contains(topmost);"""
        return self.browser.execute_script(script, self.find(selector))

    def retype(self, selector: str, text: str) -> None:
        [before] = self.all(selector, "value")
        self.find(selector).send_keys(Keys.END, Keys.BACKSPACE * len(before), text)

    def paste(self, selector: str, text: str) -> None:
        script = """arguments[0].value = arguments[1].replaceAll("\\n", " ");
            arguments[0].dispatchEvent(new Event("input", {bubbles: true}));"""
        self.browser.execute_script(script, self.find(selector), text)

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
