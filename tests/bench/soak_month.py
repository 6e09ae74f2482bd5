"""A month of a server's collections, at one every ten seconds, recorded under max-size."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from measure import MB, report
from served import Served, serve
from soak import Failure, require

MONTH = 30 * 24 * 360
MAX_BYTES = 2 * MB
STEPS = 20


def bytes_on_disk() -> int:
    total = 0
    # In this order, a rename between the two counts a file twice, and misses none.
    for name in ("out.log.partial", "out.log"):
        with suppress(FileNotFoundError):
            total += os.path.getsize(name)
    return total


def serve_a_month(server: Served, collections: int) -> None:
    largest = 0
    module_bytes = []
    with ThreadPoolExecutor(1) as pool:
        for step in range(1, STEPS + 1):
            load = pool.submit(server.order, collections // STEPS)
            while not load.done():
                largest = max(largest, bytes_on_disk())
                time.sleep(0.002)
            load.result()
            require(report("top", "out.log", "--once")["state"] == "running", "top is misled")
            parts = {row["part"]: row["bytes"] for row in report("memory", "out.log")["rows"]}
            module_bytes.append(parts["heap-buddy itself"])
            print(f"{step * collections // STEPS:8} collections: log {bytes_on_disk() / MB:.2f} MB,"
                  f" module {module_bytes[-1] / MB:.1f} MB", flush=True)
    print(f"the files took {largest / MB:.2f} MB at most")
    require(largest <= MAX_BYTES, "the files passed max-size")
    early, late = (statistics.median(module_bytes[start:start + STEPS // 4])
                   for start in (STEPS // 4, STEPS * 3 // 4))
    # The leaked objects have entries in the module's tables.
    require(late <= early + 2 * MB, "the module's memory grows")


def examine(orders: int) -> None:
    summary = report("summary", "out.log")
    require(summary["state"] == "killed" and summary["gcs"] >= orders, "collections are lost")
    rows = {row["type"]: row for row in report("types", "out.log")["rows"]}
    require(rows["Order"]["allocated_objects"] == orders, "the orders are miscounted")
    require(rows["Receipt"]["live_objects"] == orders // 8, "the receipts are miscounted")
    require(report("history", "out.log")["rows"][0]["time_ms"] < summary["duration_ms"] / 100,
            "the history has lost its start")
    causes = [cause["type"] for cause in report("leaks", "out.log")["causes"]]
    require(causes == ["Receipt"], f"the causes are {causes}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--collections", type=int, default=MONTH)
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    os.environ["LD_LIBRARY_PATH"] = str(build)
    with tempfile.TemporaryDirectory(prefix="heap-buddy-soak-") as folder:
        os.chdir(folder)
        try:
            with serve(build, f"out.log,native=on,max-size={MAX_BYTES}", "leak",
                       "collect") as server:
                serve_a_month(server, options.collections)
                time.sleep(2)
                server.process.kill()
            examine(options.collections // STEPS * STEPS)
        except Failure as failure:
            print(f"a month of collections: {failure}")
            return 1
    print("a month of collections: passed")
    return 0


if __name__ == "__main__":
    sys.exit(main())
