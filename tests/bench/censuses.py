"""What holder censuses, and dumps off the pause, cost."""

import math
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fixed_space import Judge
from http_load import serve
from measure import MB, Cost, alternate, in_turns, records_of, report, run_mono, spread_of

OBJECTS = 20_000_000
MONTH_SECONDS = 30 * 86_400
RISES_IN_A_MONTH = 60  # of 5% each, so memory grows nineteenfold


def censuses_of(log: str) -> list[dict[str, Any]]:
    return [record["fields"] for record in records_of(log) if record["record"] == "census"]


def trace_heap(build: Path, objects: int) -> tuple[float, dict[str, Any]]:
    """The seconds that a dump and its census add to a minor pause, and a routine census's head."""
    Path("heap.log").unlink(missing_ok=True)
    with subprocess.Popen(["mono", "--profile=heap-buddy:heap.log,quiet=on,keep-dumps=1",
                           str(build / "tests/programs/Holders.exe"), "leak", str(objects)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout is not None
        program.stdout.readline()
        for _ in range(2):
            report("snapshot", str(program.pid))
        program.kill()
    full = [head for head in censuses_of("heap.log") if head["objects"] >= objects]
    pauses = {row["gc"]: row["pause_ms"] / 1000 for row in report("gcstats", "heap.log")["rows"]
              if row["kind"] == "minor"}
    usual = statistics.median(pause for gc, pause in pauses.items() if gc > full[0]["collection"])
    return statistics.median(pauses[head["collection"]] for head in full
                             if head["collection"] in pauses) - usual, full[-1]


def measure_large_heap(build: Path, judge: Judge, rounds: int) -> None:
    major = [str(build / "tests/programs/Holders.exe"), "collect", str(OBJECTS)]
    ratios, sizes, growths = [], [], []
    for _ in range(rounds):
        major_seconds = run_mono("none", major).longest_pause_seconds
        added, large = trace_heap(build, OBJECTS)
        _, small = trace_heap(build, OBJECTS // 10)
        print(f"20 million objects: {added * 1000:.0f} ms added to a pause, a major takes "
              f"{major_seconds * 1000:.0f} ms; the child takes {large['duration_us'] / 1e6:.1f} s",
              flush=True)
        ratios.append(added / major_seconds)
        sizes.append(large["tracing_bytes"] / large["objects"])
        growths.append(large["duration_us"] / small["duration_us"])
    judge("census or dump: added pause / unprofiled major", statistics.median(ratios), most=0.1)
    judge("census: bytes of tracing per object", statistics.median(sizes), most=12)
    judge("10 x objects: time of a dump with its census", statistics.median(growths), most=12)


def month_megabytes(log_bytes: float) -> float:
    """By the spacing of census_schedule.cpp, for a record that packs to a quarter."""
    late_gap = max(600, log_bytes)
    early = math.log(6 * late_gap) / math.log(7 / 6)
    return (early + MONTH_SECONDS / late_gap + RISES_IN_A_MONTH) * log_bytes / MB


def measure_programs(build: Path, judge: Judge, rounds: int,
                     programs: Mapping[str, Sequence[str]],
                     run_afresh: Callable[[str, Sequence[str]], Cost]) -> None:
    largest = 0.0
    for name, program in programs.items():
        costs = in_turns({mode: partial(run_afresh, mode, program)
                          for mode in ("no-holders", "exact")}, rounds)
        heads = censuses_of("exact.log")
        added_bytes = costs["exact"].log_bytes - costs["no-holders"].log_bytes
        largest = max(largest, added_bytes / max(len(heads), 1))
        print(f"{name}: {len(heads)} censuses; time with them / without "
              f"{costs['exact'].slowdown:.3f} +/- {costs['exact'].spread:.3f}", flush=True)
        judge(f"{name}: with censuses / without", costs["exact"].slowdown, most=1.02)
    runs = alternate({mode: partial(serve, mode, build / "tests/programs/HttpServer.exe")
                      for mode in ("no-holders", "exact")}, rounds)
    delays = [plain.requests_per_second / ours.requests_per_second
              for plain, ours in zip(*runs.values())]
    print(f"HTTP server: time of a request with censuses / without "
          f"{statistics.median(delays):.3f} +/- {spread_of(delays):.3f}")
    judge("HTTP server: with censuses / without", statistics.median(delays), most=1.02)
    print(f"a census adds up to {largest / 1024:.0f} kB to a log")
    judge("MB of such censuses in a month's log", month_megabytes(largest), most=8)
