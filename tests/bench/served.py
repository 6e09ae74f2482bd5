"""HttpServer.exe under the profiler, and a bounded load on its loopback port."""

import http.client
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Served:
    process: subprocess.Popen[str]
    port: int

    def order(self, count: int, per_second: float = float("inf")) -> None:
        start = time.monotonic()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            for number in range(count):
                if (early := start + number / per_second - time.monotonic()) > 0.002:
                    time.sleep(early)
                connection.request("GET", "/order")
                connection.getresponse().read()


@contextmanager
def serve(build: Path, options: str, *arguments: str) -> Iterator[Served]:
    """Leaving the block closes the server's input, which ends it."""
    with subprocess.Popen(
            ["mono", f"--profile=heap-buddy:{options},quiet=on",
             str(build / "tests/programs/HttpServer.exe"), *arguments],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        yield Served(process, int(process.stdout.readline()))
        process.communicate(timeout=60)
