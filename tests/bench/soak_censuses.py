"""Holder censuses under kills at random moments, thread churn, unloads and a real memory limit."""

import argparse
import os
import random
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from measure import MB, records_of, report
from soak import RUNTIMES, TIMEOUT_SECONDS, Failure, attempt, require

BALLAST = 200_000
LARGE_BALLAST = 6_000_000


@contextmanager
def working(program: Path, log: str, number: int, *arguments: str,
            cgroup: Path | None = None) -> Iterator[subprocess.Popen[str]]:
    """Every fifth run is under Boehm, unless its memory is limited."""
    mono = "mono-boehm" if number % 5 == 4 and cgroup is None else "mono"
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(cgroup)] if cgroup else []
    with subprocess.Popen(
            [*enter, mono, f"--profile=heap-buddy:{log},quiet=on", str(program), *arguments],
            env=os.environ | RUNTIMES[number % len(RUNTIMES)], cwd=Path(log).parent,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        try:
            require(child.stdout is not None and child.stdout.readline() == "working\n", "no start")
            yield child
        finally:
            child.kill()


def tracers_of(pid: int) -> list[str]:
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):
            found += (task / "children").read_text().split()
    return found


def ballast_in(log: str) -> int:
    return int(report("why", log, "Ballast")["objects"])


def end_at_random(program: Path, mode: str, log: str, number: int) -> None:
    chance = random.Random(number)
    ending = chance.choice([signal.SIGKILL, signal.SIGTERM, None])
    with working(program, log, number, mode, str(BALLAST)) as child:
        time.sleep(chance.uniform(0, 1.5))
        require(child.poll() is None, f"it ended with status {child.returncode}")
        tracers = tracers_of(child.pid)
        if ending is not None:
            child.send_signal(ending)
            # The end of its input would stop it too.
            child.wait(TIMEOUT_SECONDS)
        try:
            child.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure("it hangs") from None
    require(child.returncode == -(ending or 0), f"status {child.returncode}")
    time.sleep(0.2)
    require(not any(os.path.exists(f"/proc/{pid}/exe") for pid in tracers), "a child lives on")
    rows = records_of(log)
    notices = [row["fields"]["text"] for row in rows if row["record"] == "notice"]
    require(not notices, f"{notices}")
    # The first census may have come while the ballast was being made.
    if sum(row["record"] == "census" for row in rows) > 2:
        require(ballast_in(log) == BALLAST, f"the census has {ballast_in(log)} of the ballast")


@contextmanager
def limited_cgroup(max_bytes: int) -> Iterator[Path]:
    """It takes root. Under version 1 it lies within this process's own."""
    name = f"heap-buddy-soak-{os.getpid()}"
    own = [line.split(":", 2)[2] for line in Path("/proc/self/cgroup").read_text().splitlines()
           if ":memory:" in line]
    folder = Path(f"/sys/fs/cgroup/memory{own[0]}" if own else "/sys/fs/cgroup") / name
    folder.mkdir()
    try:
        (folder / ("memory.limit_in_bytes" if own else "memory.max")).write_text(str(max_bytes))
        yield folder
    finally:
        time.sleep(0.5)
        folder.rmdir()


def write_under_limit(program: Path, log: str, number: int) -> None:
    """The program needs 400 MB, and a child that was left alone would make it 700 MB."""
    limit = random.Random(number).randrange(440, 840) * MB
    with limited_cgroup(limit) as cgroup:
        with working(program, log, number, "write", str(LARGE_BALLAST), cgroup=cgroup) as child:
            time.sleep(3)
            if number % 2 == 1:
                report("snapshot", str(child.pid))
                Path(f"{log}.1.heap").unlink()
            time.sleep(3)
            child.communicate(timeout=TIMEOUT_SECONDS)
        events = next(file for file in (cgroup / "memory.oom_control", cgroup / "memory.events")
                      if file.exists()).read_text()
    require("oom_kill 0" in events and child.returncode == 0, f"killed under {limit // MB} MB")
    is_missing = any("too little memory" in note for note in report("summary", log)["notes"])
    require(ballast_in(log) == LARGE_BALLAST or (is_missing and ballast_in(log) > 0),
            f"no census and no notice under {limit // MB} MB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    os.environ["LD_LIBRARY_PATH"] = str(build)
    program = build / "tests/programs/Holders.exe"
    trials: dict[str, tuple[Callable[[str, int], None], int]] = {
        f"censuses, {mode}": (partial(end_at_random, program, mode), options.runs)
        for mode in ("neighbours", "threads", "domains")}
    trials["censuses, memory limit"] = partial(write_under_limit, program), options.runs // 4
    failures = 0
    for name, (trial, runs) in trials.items():
        passed = sum(attempt(trial, number) for number in range(runs))
        print(f"{name}: {passed} of {runs}", flush=True)
        failures += runs - passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
