"""Attaches to a busy program with several clients at once, and kills clients at random moments."""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from measure import report
from soak import RUNTIMES, TIMEOUT_SECONDS, Failure, require

# A process that is younger is waited for, which would put every kill before the first step.
START_UP_SECONDS = 0.4
SIGNALS = [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGHUP, signal.SIGTERM]


def start_client(target: subprocess.Popen[str], folder: str) -> subprocess.Popen[str]:
    return subprocess.Popen(["heap-buddy", "attach", str(target.pid), "-o", folder], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)


def dump_of(client: subprocess.Popen[str]) -> str:
    name, errors = client.communicate(timeout=TIMEOUT_SECONDS)
    require(client.returncode == 0, errors)
    return name.strip()


def interrupt_client(target: subprocess.Popen[str], folder: str, chance: random.Random) -> None:
    """Half of the clients end just after the signal to Mono, when the target depends on them."""
    client = start_client(target, folder)
    if chance.random() < 0.5:
        trigger = Path(f"/tmp/.mono_attach_pid{target.pid}")
        while not trigger.exists() and client.poll() is None:
            time.sleep(0.0001)
    else:
        time.sleep(chance.uniform(0, 0.3) ** 2 / 0.3)
    if client.poll() is None:
        os.killpg(client.pid, chance.choice(SIGNALS))
    client.communicate(timeout=TIMEOUT_SECONDS)


def exercise(target: subprocess.Popen[str], folder: str, number: int) -> None:
    chance = random.Random(number)
    assert target.stdin is not None and target.stdout is not None
    require(target.stdout.readline() == "ready\n", "no start")
    time.sleep(START_UP_SECONDS)
    if number % 5 != 0:
        interrupt_client(target, folder, chance)
    # One target in five gets no later client, which could cure a hang.
    if number % 5 != 1:
        dumps = [dump_of(one) for one in [start_client(target, folder) for _ in range(2)]]
        require(dumps[0] != dumps[1], "two clients got one dump")
        time.sleep(chance.uniform(0, 0.02))
        client = start_client(target, folder)
        time.sleep(chance.uniform(0, 0.05))
        client.kill()
        client.communicate()
        for dump in Path(folder).iterdir():
            held = {row["root"]: row["objects"]
                    for row in report("why", str(dump), "Session")["rows"]}
            require(held.get("static Unprofiled.server") == 3000, f"{dump} has {held}")
    # The exit races with a last dump.
    last = start_client(target, folder) if number % 5 > 2 else None
    time.sleep(chance.uniform(0, 0.03))
    exits = number % 3 == 0
    output, _ = target.communicate("work\ncollect\n" + ("exit\n" if exits else ""), TIMEOUT_SECONDS)
    if last:
        last.communicate(timeout=TIMEOUT_SECONDS)
    require(target.returncode == (7 if exits else 0), f"status {target.returncode}:\n{output}")
    require("done 2." in output and "Full thread dump" not in output, output)


def attempt(build: Path, number: int) -> bool:
    mono = ["mono", os.environ.get("MONO_EXTRA", "mono")][number // len(RUNTIMES) % 2]
    runtime = RUNTIMES[number % len(RUNTIMES)]
    with tempfile.TemporaryDirectory(prefix="heap-buddy-soak-") as folder, subprocess.Popen(
            [mono, str(build / "tests/programs/Unprofiled.exe"), "busy"], env=os.environ | runtime,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, cwd=build) as target:
        try:
            exercise(target, folder, number)
        except (Failure, subprocess.SubprocessError) as failure:
            print(f"  run {number}, {mono}, {runtime}: {failure}", flush=True)
            return False
        finally:
            target.kill()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=200, help="targets (default 200)")
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(partial(attempt, build), range(options.runs)))
    print(f"attach: {passed} of {options.runs}")
    return 0 if passed == options.runs else 1


if __name__ == "__main__":
    sys.exit(main())
