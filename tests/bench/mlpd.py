"""How fast, and in how much memory, the files of Mono's log profiler are read."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from measure import MB, in_turns, run


def record(path: str, options: str, program: Sequence[str]) -> None:
    run(["mono", f"--profile=log:{options},output={path}", *program])
    print(f"{path}: {os.path.getsize(path) / MB:.0f} MB", flush=True)


def measure_mlpd(build: Path, judge: Callable[..., None], rounds: int,
                 real_program: Sequence[str]) -> None:
    def against_peer(ours: Sequence[str], peer: Sequence[str]) -> None:
        costs = in_turns({"heap-buddy": partial(run, ["heap-buddy", *ours]),
                          "mprof-report": partial(run, ["mprof-report", *peer, ours[1]])}, rounds)
        print(f"{ours[0]}: " + ", ".join(
            f"{name} {cost.seconds:.2f} s ({cost.cpu_seconds:.2f} s of CPU) in "
            f"{cost.rss_bytes / MB:.0f} MB" for name, cost in costs.items()), flush=True)
        judge(f"{ours[1]}: mprof-report / {ours[0]}", costs["mprof-report"].slowdown, least=3)

    print()
    record("alloc.mlpd", "alloc", real_program)
    against_peer(["types", "alloc.mlpd"], ["--reports=alloc"])
    against_peer(["backtraces", "alloc.mlpd"], ["--reports=alloc", "--traces", "--maxframes=32"])
    record("full.mlpd", "alloc,heapshot", real_program)
    against_peer(["leaks", "full.mlpd"], ["--reports=alloc,heapshot", "--traces"])

    # The same live heap, beside ten times the garbage.
    workloads = str(build / "tests/programs/Workloads.exe")
    for name, garbage in (("short.mlpd", 500_000), ("long.mlpd", 5_000_000)):
        record(name, "alloc,heapshot,maxframes=2", [workloads, "retain", "100000", str(garbage)])
    costs = in_turns({name: partial(run, ["heap-buddy", "leaks", name])
                      for name in ("short.mlpd", "long.mlpd")}, rounds)
    print(", ".join(f"{name} {cost.rss_bytes / MB:.0f} MB" for name, cost in costs.items()))
    judge("ten times the garbage in a .mlpd: the analyzer's memory",
          costs["long.mlpd"].rss_bytes / costs["short.mlpd"].rss_bytes, most=1.25)
