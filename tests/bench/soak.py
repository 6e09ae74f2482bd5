"""Repeats the scenarios that depend on timing, and kills a busy program at random moments."""

import argparse
import os
import random
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from measure import report

TIMEOUT_SECONDS = 120
ASSERTION_ROUNDS = 1000
RUNTIMES: list[dict[str, str]] = [
    {},
    {"MONO_THREADS_SUSPEND": "preemptive", "MALLOC_ARENA_MAX": "1"},
    {"MONO_THREADS_SUSPEND": "coop"},
    {"MONO_GC_PARAMS": "major=marksweep-conc-par,minor=simple-par"},
]
# The scenario in Faults.cs, the profiler's keys, and the exit status.
SCENARIOS = [
    ("ExitWhileAllocating", "collect-every=20ms", 7),
    ("ThrowWhileAllocating", "collect-every=20ms", 1),
    ("Domains", "dump-every=200ms", 0),
    ("DynamicMethods", "unwind=fast", 0),
    ("ShortThreads", "collect-every=20ms", 0),
    ("Aborts", "unwind=verify", 0),
    ("Fork", "unwind=fast", 0),
]


class Failure(Exception):
    pass


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise Failure(problem)


def start(program: Path, scenario: str, log: str, keys: str,
          number: int) -> subprocess.Popen[str]:
    # Three runs in four have native=on, and each runtime has its turn without.
    native = "off" if number // len(RUNTIMES) % 4 == 3 else "on"
    return subprocess.Popen(
        ["mono", f"--profile=heap-buddy:{log},quiet=on,native={native},{keys}", str(program),
         scenario],
        env=os.environ | RUNTIMES[number % len(RUNTIMES)], stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, text=True)


def repeat(program: Path, scenario: str, keys: str, status: int, log: str, number: int,
           expected_warning: str = "") -> None:
    child = start(program, scenario, log, keys, number)
    try:
        output, _ = child.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
        raise Failure("it hangs") from None
    require(child.returncode == status, f"status {child.returncode}:\n{output}")
    require("heap-buddy: " not in output.replace(expected_warning, ""), output)
    counts = {row["type"]: row["allocated_objects"] for row in report("types", log)["rows"]}
    require(counts.get("Marker") == 1000, f"{counts.get('Marker')} markers, not 1000")
    require(report("summary", log)["unwind"]["mismatches"] == 0, "a backtrace was wrong")


def kill_at_random(program: Path, log: str, number: int) -> None:
    child = start(program, "Busy", log, "unwind=fast", number)
    try:
        require(child.stdout is not None and child.stdout.readline() == "ready\n", "no start")
        deadline = time.monotonic() + random.Random(number).uniform(0, 0.8)
        while time.monotonic() < deadline:
            report("summary", log, "--header")
        require(child.poll() is None, "it crashed")
    finally:
        child.kill()
        child.communicate()

    # By this script's own reading of docs/log-format.md, not by the analyzer's.
    header = Path(log).read_bytes()[:136]
    require(struct.unpack_from("<I", header, 28)[0]
            == zlib.crc32(header[:28] + bytes(4) + header[32:]), "the header is torn")
    summary = report("summary", log)
    require(summary["state"] == "killed", f"the state is {summary['state']}")
    require(summary["gcs"] >= report("summary", log, "--header")["gcs"], "collections are lost")
    require(sum(row["live_bytes"] for row in report("types", log)["rows"])
            == summary["live_bytes"], "the types do not add up to the total")


def kill_while_thinning(program: Path, log: str, number: int) -> None:
    child = subprocess.Popen(
        ["mono", f"--profile=heap-buddy:{log},quiet=on,max-size=32k", str(program), "leak",
         "1000000"], env=os.environ | RUNTIMES[number % len(RUNTIMES)])
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        # The module also tries the copy's name at its start, while the log is empty.
        while not (os.path.exists(log + ".partial") and os.path.getsize(log) > 0):
            require(time.monotonic() < deadline and child.poll() is None, "it was never thinned")
        time.sleep(random.Random(number).choice([0, 0, 0.0002, 0.002]))
    finally:
        child.kill()
        child.wait()
    require(sum(file.stat().st_size for file in Path(log).parent.iterdir()) <= 32 << 10,
            "the files passed max-size")
    summary = report("summary", log)
    require(summary["state"] == "killed", f"the state is {summary['state']}")
    live = {row["type"]: row["live_objects"] for row in report("types", log)["rows"]}
    require(abs(live["Entry"] - summary["gcs"]) <= 2, "the counts and the collections disagree")


def agree_on_assertions(program: Path, log: str, number: int) -> None:
    """The program itself fails if the rounds of a check differ."""
    mono = "mono-boehm" if number % 2 else "mono"
    verdicts = []
    for rounds in (1, ASSERTION_ROUNDS):
        ran = subprocess.run(
            [mono, f"--profile=heap-buddy:{log},quiet=on", str(program), "collect", str(rounds)],
            env=os.environ | RUNTIMES[0 if number % 2 else number // 2 % len(RUNTIMES)],
            capture_output=True, text=True, timeout=30 * TIMEOUT_SECONDS)
        require(ran.returncode == 0, ran.stdout + ran.stderr)
        verdicts.append([line for line in ran.stdout.splitlines() if line.startswith("[")])
    require(verdicts[0] == verdicts[1] and "[stale local] passes" in verdicts[0], str(verdicts))


def attempt(trial: Callable[[str, int], None], number: int) -> bool:
    with tempfile.TemporaryDirectory(prefix="heap-buddy-soak-") as folder:
        try:
            trial(f"{folder}/out.log", number)
        except (Failure, subprocess.CalledProcessError) as failure:
            print(f"  run {number}, {RUNTIMES[number % len(RUNTIMES)]}: {failure}", flush=True)
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=200, help="of each scenario (default 200)")
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    os.environ["LD_LIBRARY_PATH"] = str(build)
    program = build / "tests/programs/Faults.exe"

    trials: dict[str, Callable[[str, int], None]] = {
        scenario[0]: partial(repeat, program, *scenario) for scenario in SCENARIOS}
    trials["Native"] = partial(repeat, build / "tests/programs/Natives.exe", "race",
                               "collect-every=20ms", 0)
    # Its plugin keeps an allocator of its own.
    trials["Loader"] = partial(repeat, build / "tests/programs/Natives.exe", "loader",
                               "collect-every=20ms", 0,
                               expected_warning="heap-buddy: a library could not be hooked")
    trials["kill -9"] = partial(kill_at_random, program)
    trials["kill -9 while thinning"] = partial(kill_while_thinning,
                                               build / "tests/programs/LongRun.exe")
    trials["Assertions"] = partial(agree_on_assertions, build / "tests/programs/Assertions.exe")
    failures = 0
    for name, trial in trials.items():
        # Each of these runs has many rounds.
        runs = max(2, options.runs // 50) if name == "Assertions" else options.runs
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            passed = sum(pool.map(partial(attempt, trial), range(runs)))
        print(f"{name}: {passed} of {runs}", flush=True)
        failures += runs - passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
