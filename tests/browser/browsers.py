"""Starts headless Chromium or Firefox, and tells what a page logged or requested in it."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from marionette import Marionette

CHROMIUM_FLAGS = [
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

FIREFOX_PREFERENCES = {
    "marionette.port": 0,  # any that is free
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.dom.window.dump.enabled": True,  # scripts' errors go to the output
    "devtools.console.stdout.content": True,
}


def find_program(name: str, package: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise FileNotFoundError(f"{name} is not on PATH (Debian: {package})")
    return path


class Chromium:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = find_program("chromium", "chromium")
        for flag in CHROMIUM_FLAGS:
            options.add_argument(flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # Chromium refuses to start as root without it
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = Service(find_program("chromedriver", "chromium-driver"))
        self.driver: webdriver.Remote = webdriver.Chrome(service=service, options=options)

    def complaints(self, address: str) -> list[str]:
        """Since the last call: the console's messages, and requests for anything but the page."""
        entries = self.driver.get_log("performance")
        events = [json.loads(entry["message"])["message"] for entry in entries]
        requests = [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
        ]
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        return messages + [url for url in requests if not url.startswith(("data:", address))]

    def set_size(self, width: int, height: int) -> None:
        """Of the page, since a window is at least 500 pixels wide."""
        assert isinstance(self.driver, webdriver.Chrome)
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def quit(self) -> None:
        self.driver.quit()


class Firefox:
    def __init__(self) -> None:
        program = shutil.which("firefox") or find_program("firefox-esr", "firefox-esr")
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        profile = Path(self.folder.name)
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in FIREFOX_PREFERENCES.items()
        ))
        with open(profile / "output.txt", "w") as output:
            self.process = subprocess.Popen(
                [program, "--headless", "--marionette", "--no-remote", "--profile", str(profile)],
                stdout=output, stderr=output, env={**os.environ, "HOME": str(profile)},
            )
        self.output = open(profile / "output.txt", errors="replace")
        try:
            connection = Marionette(self.wait_for_port(profile / "MarionetteActivePort"))
            self.driver = webdriver.Remote(connection, options=webdriver.FirefoxOptions())
            self.driver.file_detector = webdriver.remote.file_detector.UselessFileDetector()
        except BaseException:
            self.quit()
            raise

    def wait_for_port(self, announcement: Path) -> int:
        deadline = time.monotonic() + 90
        while not (announcement.exists() and announcement.read_text().strip()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Firefox did not start: {self.output.read()}")
            time.sleep(0.05)
        return int(announcement.read_text())

    def complaints(self, address: str) -> list[str]:
        """Since the last call: the errors that name the page."""
        lines = self.output.readlines()
        return [line for line in lines if address in line and "error" in line.lower()]

    def set_size(self, width: int, height: int) -> None:
        """Of the window, which may stay wider."""
        self.driver.set_window_size(width, height)

    def quit(self) -> None:
        self.process.terminate()
        self.process.wait()
        self.output.close()
        self.folder.cleanup()


def start_browser() -> Chromium | Firefox:
    name = os.environ.get("HEAP_BUDDY_BROWSER", "chromium")
    if name not in ("chromium", "firefox"):
        raise ValueError(f"HEAP_BUDDY_BROWSER is '{name}', not chromium or firefox")
    return Firefox() if name == "firefox" else Chromium()
