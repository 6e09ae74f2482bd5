"""Runs programs under each profiler, in turns, and keeps what each run cost."""

import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

MB = 1 << 20
Result = TypeVar("Result")

# Each mode's arguments to Mono, and the log that it writes in the current folder.
MODES: dict[str, tuple[list[str], str]] = {
    "none": (["--profile=probe"], ""),
    "floor": (["--profile=probe:floor"], ""),
    "exact": (["--profile=probe", "--profile=heap-buddy:exact.log"], "exact.log"),
    "no-holders": (["--profile=probe", "--profile=heap-buddy:plain.log,holders=off"], "plain.log"),
    "sampled": (["--profile=probe", "--profile=heap-buddy:sampled.log,sample=512k"], "sampled.log"),
    "log": (["--profile=probe", "--profile=log:alloc,maxframes=32,output=peer.mlpd"], "peer.mlpd"),
    "run": (["--profile=probe"], "run.log"),
    "by-time": (["--profile=probe"], "by-time.log"),
    "verify": (["--profile=heap-buddy:verify.log,unwind=verify"], "verify.log"),
    "dump": (["--profile=probe", "--profile=heap-buddy:dump.log,dump=exit"], "dump.log"),
    "heapshot": (["--profile=probe", "--profile=log:heapshot,output=shot.mlpd"], "shot.mlpd"),
}
# These modes go through `heap-buddy run`, with its options.
LAUNCHED = {"run": "--dump=off", "by-time": "--sample=5%"}


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    rss_bytes: float
    pause_seconds: float = 0
    longest_pause_seconds: float = 0
    log_bytes: float = 0
    # Against the first trial of the same round, which ran in much the same mood of the machine.
    slowdown: float = 1
    spread: float = 0  # of the slowdown


def run(command: Sequence[str]) -> Cost:
    """Runs a command to its end, which must be a success."""
    with open("stderr.txt", "w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime,
                    usage.ru_maxrss * 1024)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read()
    if child.returncode != 0 or "recording stops" in said:
        raise RuntimeError(f"{' '.join(command)} failed ({child.returncode}):\n{said}")
    if pauses := re.search(r"^pauses (\S+) (\S+)$", said, re.MULTILINE):
        cost.pause_seconds, cost.longest_pause_seconds = map(float, pauses.groups())
    return cost


def mono_command(mode: str, program: Sequence[str]) -> list[str]:
    """Also removes what the mode's last run left."""
    arguments, log = MODES[mode]
    for earlier in Path().glob(log + "*") if log else []:
        earlier.unlink()
    launcher = ["heap-buddy", "run", LAUNCHED[mode], "-o", log, "--"] if mode in LAUNCHED else []
    return [*launcher, "mono", *arguments, *program]


def run_mono(mode: str, program: Sequence[str]) -> Cost:
    cost = run(mono_command(mode, program))
    log = MODES[mode][1]
    cost.log_bytes = os.path.getsize(log) if log else 0
    return cost


def alternate(trials: Mapping[str, Callable[[], Result]], rounds: int,
              fewer_rounds: Mapping[str, int] | None = None) -> dict[str, list[Result]]:
    """The results of each trial. They alternate, so a machine's moods fall on all alike."""
    results: dict[str, list[Result]] = {name: [] for name in trials}
    for number in range(rounds):
        for name in list(trials)[::1 if number % 2 == 0 else -1]:
            if number < (fewer_rounds or {}).get(name, rounds):
                results[name].append(trials[name]())
    return results


def spread_of(values: Sequence[float]) -> float:
    """Half the distance between the quartiles."""
    if len(values) < 2:
        return 0
    low, _, high = statistics.quantiles(values, method="inclusive")
    return (high - low) / 2


def in_turns(trials: Mapping[str, Callable[[], Cost]], rounds: int,
             fewer_rounds: Mapping[str, int] | None = None) -> dict[str, Cost]:
    """The median cost of each trial."""
    costs = alternate(trials, rounds, fewer_rounds)
    medians = {}
    for name, runs in costs.items():
        for cost, first in zip(runs, next(iter(costs.values()))):
            cost.slowdown = cost.seconds / first.seconds
        medians[name] = Cost(*(statistics.median(getattr(cost, field.name) for cost in runs)
                               for field in fields(Cost)))
        medians[name].spread = spread_of([cost.slowdown for cost in runs])
    return medians


def report(*arguments: str) -> Any:
    return json.loads(subprocess.check_output(["heap-buddy", *arguments, "--json"]))


def records_of(log: str) -> Any:
    """For a log that is incomplete too, of which the command warns."""
    return json.loads(subprocess.check_output(["heap-buddy", "records", log, "--all", "--json"],
                                              stderr=subprocess.DEVNULL))["rows"]
