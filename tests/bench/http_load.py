"""Puts tests/programs/HttpServer.cs under a few seconds of load from wrk, on loopback."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measure import mono_command

CONNECTIONS = 8
WARM_UP_SECONDS = 1
SECONDS = 3
SECONDS_PER_UNIT = {"us": 1e-6, "ms": 1e-3, "s": 1}


@dataclass
class Service:
    requests_per_second: float
    p99_seconds: float


def apply_load(port: int, seconds: int) -> Service:
    said = subprocess.check_output(["wrk", "--threads=1", f"--connections={CONNECTIONS}",
                                    f"--duration={seconds}s", "--latency",
                                    f"http://127.0.0.1:{port}/"], text=True)
    rate = re.search(r"^Requests/sec: +(\S+)$", said, re.MULTILINE)
    p99 = re.search(r"^ +99% +([\d.]+)(us|ms|s) *$", said, re.MULTILINE)
    if rate is None or p99 is None or "Non-2xx" in said:
        raise RuntimeError(f"the server did not answer as it should:\n{said}")
    return Service(float(rate[1]), float(p99[1]) * SECONDS_PER_UNIT[p99[2]])


def serve(mode: str, program: Path) -> Service:
    command = mono_command(mode, [str(program)])
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            port = int(server.stdout.readline())
            apply_load(port, WARM_UP_SECONDS)
            service = apply_load(port, SECONDS)
        finally:
            said = server.communicate()[1]  # the end of its input stops it
    if server.returncode != 0 or "recording stops" in said:
        raise RuntimeError(f"{' '.join(command)} failed ({server.returncode}):\n{said}")
    return service
