"""The targets for long runs: the log's size, and the time and memory that reading it takes."""

import os
import struct
import zlib
from functools import partial
from pathlib import Path
from typing import Protocol

from measure import MB, in_turns, run
from served import serve

COLLECTIONS = 10_000_000
READERS = ("summary", "leaks", "top --once", "graph", "tree", "gcstats", "history", "events",
           "html -o page.html", "export --format prometheus")


class Judge(Protocol):
    def __call__(self, measure: str, value: float, *, most: float | None = None,
                 least: float | None = None) -> None: ...


def numbers(*values: int) -> bytes:
    encoded = bytearray()
    for value in values:
        while value >= 0x80:
            encoded.append(value & 0x7f | 0x80)
            value >>= 7
        encoded.append(value)
    return bytes(encoded)


def record(tag: int, body: bytes) -> bytes:
    framed = struct.pack("<BI", tag, len(body)) + body
    return framed + struct.pack("<I", zlib.crc32(framed))


def write_long_log(path: str) -> None:
    """By docs/log-format.md, as Mono would take an hour. Each collection keeps one object."""
    with open(path, "wb") as log:
        header = struct.pack("<II19sB108x", 0x4eabbdd1, 7, b"\x12heap-buddy logfile", 0)
        log.write(header[:28] + struct.pack("<I", zlib.crc32(header)) + header[32:])
        log.write(record(0x0b, numbers(1, 1) + b"\x04mono\x036.8\x04sgen\0\0\x40\0")
                  + record(0x01, b"\x04Kept") + record(0x03, b"\0\0"))
        for number in range(COLLECTIONS):
            count, size = numbers(number + 1), numbers(24 * (number + 1))
            time = numbers(1_000_000 * (number + 1))
            usage = count + size + count + size + size + size + b"\0\0"
            log.write(record(0x09, numbers(number) + b"\x01\0\x33\x02\x30\x02\x30")
                      + record(0x04, numbers(number, number % 100 == 99, 0, 0) + time
                               + numbers(100_000 + number % 9973) + bytes(14) + usage))
            if number % 10 == 0:
                log.write(record(0x0c, time + usage + bytes(6))
                          + record(0x05, time + size + count + size))


def read(command: str, log: str) -> list[str]:
    return ["heap-buddy", *command.split(), log]


def measure_log_size(build: Path, judge: Judge) -> None:
    requests = 32_000
    with serve(build, "busy.log,native=on") as server:
        server.order(requests, per_second=800)
    judge("HTTP server: bytes of log for each request", os.path.getsize("busy.log") / requests,
          most=6)


def measure_capped_reading(build: Path, judge: Judge) -> None:
    # 10,000 contexts change at every collection.
    run(["mono", "--profile=heap-buddy:capped.log,max-size=64M",
         str(build / "tests/programs/Workloads.exe"), "contexts", "4", "3000"])
    costs = in_turns({command: partial(run, read(command, "capped.log"))
                      for command in READERS[:3]}, 3)
    for command, cost in costs.items():
        judge(f"capped log: seconds of {command}", cost.seconds, most=2)


def measure_long_reading(judge: Judge) -> None:
    write_long_log("long.log")
    costs = {command: run(read(command, "long.log")) for command in READERS}
    for command, cost in costs.items():
        print(f"{command}: {cost.cpu_seconds:.1f} s, {cost.rss_bytes / MB:.0f} MB", flush=True)
    judge("ten million collections: MB to read them, worst command",
          max(cost.rss_bytes for cost in costs.values()) / MB, most=200)


def measure_fixed_space(build: Path, judge: Judge) -> None:
    measure_log_size(build, judge)
    measure_capped_reading(build, judge)
    measure_long_reading(judge)
