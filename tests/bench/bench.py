"""The speed and memory targets, as ratios to a peer in the same run. See docs/performance.md."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from censuses import measure_large_heap, measure_programs
from fixed_space import measure_fixed_space
from http_load import serve
from measure import MB, MODES, Cost, alternate, in_turns, report, run, run_mono, spread_of
from mlpd import measure_mlpd

TOOLS = "/usr/lib/mono/4.5"
VISUALVM_JAR = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"
LARGE_HEAP = 10_000_000
CHURN = 5_000_000


def generate_classes(count: int) -> None:
    classes = (
        f"public class C{i} {{ List<int> items = new List<int>();"
        f" public string Name {{ get; set; }}"
        f" public int Sum(int n) {{ int total = 0;"
        f" for (int k = 0; k < n; k++) {{ items.Add(k * {i}); total += k; }}"
        f" return total + items.Where(item => item > {i}).Count(); }}"
        f' public override string ToString() {{ return Name + "{i}" + Sum(3); }} }}\n'
        for i in range(count))
    Path("generated.cs").write_text(
        "using System.Collections.Generic; using System.Linq;\n" + "".join(classes))


def real_programs(is_short: bool = False) -> dict[str, list[str]]:
    """Each takes 3 s or more. The short ones are for modes that are many times slower."""
    core = [f"{TOOLS}/{name}.dll" for name in ("mscorlib", "System", "System.Xml", "System.Core")]
    small = f"{TOOLS}/System.Xml.Linq.dll"
    generate_classes(3000 if is_short else 9000)
    return {
        "mono-api-info": [f"{TOOLS}/mono-api-info.exe", *core * (1 if is_short else 7)],
        "ikdasm": [f"{TOOLS}/ikdasm.exe", f"{TOOLS}/System.{'Core' if is_short else 'Data'}.dll"],
        "mcs": [f"{TOOLS}/mcs.exe", "-target:library", "generated.cs"],
        # These two have deep and varied stacks.
        "mdoc": [f"{TOOLS}/mdoc.exe", "update", "-o", "docs", small if is_short else core[1]],
        "cccheck": [f"{TOOLS}/cccheck.exe", "--assembly", small if is_short else core[2]],
    }


def run_afresh(mode: str, program: Sequence[str]) -> Cost:
    """mdoc would do less for finding its last output."""
    shutil.rmtree("docs", ignore_errors=True)
    return run_mono(mode, program)


def misplaced_share(sampled_log: str, exact_log: str) -> float:
    """The share of the bytes that would have to move for the estimates by type to be exact."""
    estimates, exact = ({row["type"]: row["allocated_bytes"]
                         for row in report("types", log, "--all")["rows"]}
                        for log in (sampled_log, exact_log))
    differences = (abs(estimates.get(name, 0) - exact.get(name, 0)) for name in estimates | exact)
    return float(sum(differences) / 2 / sum(exact.values()))


class Bench:
    def __init__(self, build: Path, rounds: int, peer_rounds: int) -> None:
        self.build = build
        self.rounds = rounds
        self.few_rounds = (rounds - 1) // 2 or 1  # where the results are far from their targets
        self.peer_rounds = peer_rounds
        self.verdicts: list[str] = []

    def workload(self, name: str, first: int, second: int) -> list[str]:
        return [str(self.build / "tests/programs/Workloads.exe"), name, str(first), str(second)]

    def judge(self, measure: str, value: float, *, most: float | None = None,
              least: float | None = None) -> None:
        met = (most is None or value <= most) and (least is None or value >= least)
        target = f"<= {most:g}" if most is not None else f">= {least:g}"
        self.verdicts.append(f"{measure:<60}{value:9.2f}  {target:<8} {'ok' if met else 'MISSED'}")

    def compare(self, title: str, program: Sequence[str], rounds: int,
                modes: Sequence[str] = ("floor", "by-time", "sampled", "exact")) -> dict[str, Cost]:
        costs = in_turns({mode: partial(run_afresh, mode, program) for mode in ("none", *modes)},
                         rounds)
        base = costs["none"]
        objects = report("summary", "exact.log")["allocated_objects"]
        print(f"\n{title}: {objects / 1e6:.1f} million objects")
        print(f"{'':<22}  time s      x    +/-  ns/obj   RSS MB      x"
              "  pauses ms      x     log MB")
        for mode, cost in costs.items():
            print(f"  {mode:<20}{cost.seconds:8.3f}{cost.slowdown:7.2f}{cost.spread:7.2f}"
                  f"{(cost.slowdown - 1) * base.seconds * 1e9 / objects:8.0f}"
                  f"{cost.rss_bytes / MB:9.1f}{cost.rss_bytes / base.rss_bytes:7.2f}"
                  f"{cost.pause_seconds * 1000:11.1f}{cost.pause_seconds / base.pause_seconds:7.2f}"
                  f"{cost.log_bytes / MB:11.3f}", flush=True)
        return costs

    def judge_fallbacks(self, name: str) -> None:
        """After compare(), whose last log it reads."""
        unwind = report("summary", "exact.log")["unwind"]
        self.judge(f"{name}: % of stacks without fallback",
                   100 * unwind["fast"] / (unwind["fast"] + unwind["fallback"]), least=99.5)

    def judge_mismatches(self, name: str, program: Sequence[str]) -> None:
        run_afresh("verify", program)
        self.judge(f"{name}: mismatches under unwind=verify",
                   report("summary", "verify.log")["unwind"]["mismatches"], most=0)

    def real(self) -> None:
        slowdowns = []
        documents = [str(self.build / "tests/programs/Documents.exe"), "40000", "15000"]
        for name, program in {**real_programs(), "documents": documents}.items():
            costs = self.compare(name, program, self.rounds, ("by-time", "exact", "run"))
            slowdowns.append(costs["exact"].slowdown)
            self.judge(f"{name}: run --sample=5% / unprofiled", costs["by-time"].slowdown,
                       most=1.03)
            self.judge(f"{name}: exact / unprofiled", slowdowns[-1], most=1.28)
            self.judge(f"{name}: heap-buddy run, above exact",
                       costs["run"].slowdown - slowdowns[-1], most=0.05)
            self.judge(f"{name}: pauses, exact / unprofiled",
                       costs["exact"].pause_seconds / costs["none"].pause_seconds, most=1.25)
            self.judge(f"{name}: % of bytes under the wrong type, by time",
                       100 * misplaced_share("by-time.log", "exact.log"), most=10)
            memory = report("memory", "run.log")
            self.judge(f"{name}: % of RSS unexplained",
                       100 * memory["unexplained_bytes"] / memory["rss_bytes"], most=10)
            self.judge_fallbacks(name)
        self.judge("real programs: geometric mean of exact / unprofiled",
                   statistics.geometric_mean(slowdowns), most=1.18)

    def verify(self) -> None:
        """The tests do this for the other real programs, on smaller inputs."""
        programs = real_programs(is_short=True)
        for name in ("mdoc", "cccheck"):
            self.judge_mismatches(name, programs[name])
        self.judge_mismatches("thread pool", self.workload("pool", 1000, 16))

    def server(self) -> None:
        program = self.build / "tests/programs/HttpServer.exe"
        results = alternate({mode: partial(serve, mode, program)
                             for mode in ("none", "by-time", "exact")}, self.rounds)
        print(f"\n{'HTTP server':<22}requests/s      x    +/-   p99 ms      x    +/-")
        for mode, runs in results.items():
            pairs = list(zip(runs, results["none"]))
            rates = [run.requests_per_second / base.requests_per_second for run, base in pairs]
            delays = [run.p99_seconds / base.p99_seconds for run, base in pairs]
            print(f"  {mode:<20}{statistics.median(run.requests_per_second for run in runs):10.0f}"
                  f"{statistics.median(rates):7.2f}{spread_of(rates):7.2f}"
                  f"{statistics.median(run.p99_seconds for run in runs) * 1000:9.2f}"
                  f"{statistics.median(delays):7.2f}{spread_of(delays):7.2f}", flush=True)
            if mode != "none":
                least_rate, most_delay = (0.87, 1.25) if mode == "exact" else (0.97, 1.1)
                self.judge(f"HTTP server, {mode}: throughput / unprofiled",
                           statistics.median(rates), least=least_rate)
                self.judge(f"HTTP server, {mode}: p99 latency / unprofiled",
                           statistics.median(delays), most=most_delay)
        self.judge_fallbacks("HTTP server")

    def log_profiler(self) -> None:
        def against_peer(name: str, program: Sequence[str]) -> dict[str, Cost]:
            costs = in_turns({mode: partial(run_mono, mode, program)
                              for mode in ("none", "exact", "log")},
                             self.few_rounds, {"log": self.peer_rounds})
            print(f"{name}: the log profiler takes {costs['log'].slowdown:.1f} times as long as "
                  f"none, and writes {costs['log'].log_bytes / MB:.0f} MB", flush=True)
            self.judge(f"{name}: log profiler's file / ours",
                       costs["log"].log_bytes / costs["exact"].log_bytes, least=30)
            return costs

        print()
        loop = against_peer("loop", self.workload("loop", CHURN, 1))
        self.judge("loop: log profiler / exact", loop["log"].seconds / loop["exact"].seconds,
                   least=75)
        against_peer("mono-api-info", real_programs(is_short=True)["mono-api-info"])
        costs = in_turns({
            "backtraces": partial(run, ["heap-buddy", "backtraces", "exact.log"]),
            "backtraces --all": partial(run, ["heap-buddy", "backtraces", "exact.log", "--all"]),
            "mprof-report": partial(run, ["mprof-report", "--traces", "--reports=alloc",
                                          "peer.mlpd"]),
        }, self.few_rounds)
        print(", ".join(f"{name} {cost.seconds:.3f} s" for name, cost in costs.items()))
        self.judge("mono-api-info: mprof-report / backtraces",
                   costs["mprof-report"].seconds / costs["backtraces"].seconds, least=3)

    def advice(self) -> None:
        """`churn` and `tests` on the log of a suite with many backtraces."""
        tests = "".join(
            f"[Test] public void T{number}() {{ kept.Add(XElement.Parse(\"<a b='{number}'/>\"));"
            f" Assert.IsTrue(Regex.IsMatch(\"{number}\", \"^{number}+$\")); }}\n"
            for number in range(500))
        Path("Suite.cs").write_text(
            "using System.Collections; using System.Text.RegularExpressions;\n"
            "using System.Xml.Linq; using NUnit.Framework;\n"
            f"public class Suite {{ static ArrayList kept = new ArrayList();\n{tests}}}\n")
        run(["mcs", "-debug", "-t:library", "-pkg:nunit", "-r:System.Xml.Linq", "Suite.cs"])
        run(["heap-buddy", "run", "-o", "suite.log", "--", "nunit-console", "Suite.dll"])
        costs = in_turns({command: partial(run, ["heap-buddy", command, "suite.log"])
                          for command in ("backtraces", "churn", "tests")}, self.rounds)
        print(", ".join(f"{name} {cost.seconds:.3f} s" for name, cost in costs.items()))
        for command in ("churn", "tests"):
            self.judge(f"500 tests: {command} / backtraces", costs[command].slowdown, most=1.25)

    def loop(self) -> None:
        one = self.compare("loop, one thread", self.workload("loop", CHURN, 1), self.rounds)
        two = self.compare("loop, two threads", self.workload("loop", CHURN, 2), self.rounds)
        tree = self.compare("tree builder", self.workload("tree", 16, 10), self.rounds)
        self.judge("loop, one thread: exact / unprofiled", one["exact"].slowdown, most=3.5)
        self.judge("loop, two threads: exact / unprofiled", two["exact"].slowdown, most=3.5)
        self.judge("tree builder: exact / unprofiled", tree["exact"].slowdown, most=2)
        start_up = in_turns({"idle": partial(run_mono, "exact", self.workload("loop", 0, 1))},
                            self.rounds)["idle"].cpu_seconds
        self.judge("loop: CPU time per allocation, two threads / one",
                   (two["exact"].cpu_seconds - start_up) / 2
                   / (one["exact"].cpu_seconds - start_up), most=1.3)

    def stacks(self) -> None:
        for name, program in {
            "thread pool": self.workload("pool", 10_000, 16),
            "large frame": self.workload("large-frame", CHURN, 0),
            "three domains": self.workload("domains", CHURN, 0),
            "throws": self.workload("throws", 20_000, 0),
            "deep recursion": self.workload("recursion", 2000, 100),
        }.items():
            self.compare(name, program, self.few_rounds)
            self.judge_fallbacks(name)

    def added_to_minor_pause(self, old_objects: int) -> float:
        run_mono("exact", self.workload("retain", old_objects, 4 * CHURN))
        rows = report("gcstats", "exact.log")["rows"]
        built = max(row["gc"] for row in rows if row["reason"] == "user request")
        return float(statistics.median(row["profiler_ms"] for row in rows
                                       if row["gc"] > built and row["kind"] == "minor"))

    def heap(self) -> None:
        costs = self.compare("10 million live", self.workload("retain", LARGE_HEAP, CHURN),
                             self.few_rounds)
        self.judge("10 million live: added bytes per object, beyond 32 MB",
                   (costs["exact"].rss_bytes - costs["none"].rss_bytes - 32 * MB) / LARGE_HEAP,
                   most=10)
        pairs = [(self.added_to_minor_pause(LARGE_HEAP), self.added_to_minor_pause(100_000))
                 for _ in range(self.few_rounds)]
        large, small = (statistics.median(side) for side in zip(*pairs))
        print(f"added to a minor pause: {large:.2f} ms with 10 million old objects, "
              f"{small:.2f} ms with 100,000")
        self.judge("added to a minor pause: 10 million old / 100,000", large / small, most=1.5)

    def scaling(self) -> None:
        pairs = {
            "allocations": (("loop", 2_000_000, 1), ("loop", 20_000_000, 1)),
            "live objects": (("retain", 1_000_000, 0), ("retain", LARGE_HEAP, 0)),
            "contexts": (("contexts", 4, 10), ("contexts", 5, 10)),
            "collections": (("contexts", 2, 1000), ("contexts", 2, 10_000)),
        }
        for what, sizes in pairs.items():
            def record(size: str, workload: tuple[str, int, int]) -> Cost:
                cost = run_mono("exact", self.workload(*workload))
                os.replace("exact.log", f"{size}.log")
                return cost

            named = dict(zip(("small", "large"), sizes))
            parts = {"module": in_turns(
                {size: partial(record, size, workload) for size, workload in named.items()},
                self.few_rounds)}
            for command in ("backtraces", "leaks", "graph", "tree", "gcstats"):
                parts[command] = in_turns(
                    {size: partial(run, ["heap-buddy", command, f"{size}.log"]) for size in named},
                    self.few_rounds)
            for resource, field in (("time", "seconds"), ("memory", "rss_bytes")):
                growth = {part: getattr(costs["large"], field) / getattr(costs["small"], field)
                          for part, costs in parts.items()}
                self.judge(f"10 x {what}: module's {resource}", growth.pop("module"), most=12)
                self.judge(f"10 x {what}: analyzer's {resource}, worst command",
                           max(growth.values()), most=12)

    def roots(self) -> None:
        def pause_ms(mode: str) -> float:
            program = self.workload("interned", 1_000_000, 200)
            return float(subprocess.run(["mono", *MODES[mode][0], *program], check=True,
                                        capture_output=True).stdout)

        pairs = [(pause_ms("exact"), pause_ms("none")) for _ in range(self.few_rounds)]
        ours, plain = (statistics.median(side) for side in zip(*pairs))
        print(f"\nminor pause with a million interned strings: {ours:.2f} ms, "
              f"unprofiled {plain:.2f} ms")
        self.judge("a million roots: minor pause / unprofiled", ours / plain, most=3)

    def sites(self) -> None:
        for size, groups in (("small", 7), ("large", 70)):
            run(["mono", f"--profile=heap-buddy:{size}.log,dump=exit",
                 *self.workload("sites", groups, 0)])
        for command in ("why {} Small", "why {} Small --json", "top {} --once",
                        "top {} --once --by site"):
            costs = in_turns({size: partial(run, ["heap-buddy",
                                                  *command.format(f"{size}.log").split()])
                              for size in ("small", "large")}, self.few_rounds)
            small, large = costs.values()
            name = command.format("LOG")
            print(f"{name}, 490,000 sites: {large.seconds:.2f} s, {large.rss_bytes / MB:.0f} MB")
            self.judge(f"10 x sites: time of {name}", large.slowdown, most=12)
            self.judge(f"10 x sites: memory of {name}", large.rss_bytes / small.rss_bytes, most=12)

    def leaks(self) -> None:
        run_mono("dump", self.workload("retain", LARGE_HEAP, CHURN))
        costs = in_turns({command: partial(run, ["heap-buddy", *command.split(), "dump.log"])
                          for command in ("retained", "leaks", "leaks --json", "waste")},
                         self.few_rounds)
        print("\n" + ", ".join(f"{name} {cost.seconds:.2f} s" for name, cost in costs.items()))
        for command in ("leaks", "leaks --json", "waste"):
            self.judge(f"10 million objects: {command} / retained", costs[command].slowdown, most=2)

    def censuses(self) -> None:
        measure_programs(self.build, self.judge, self.rounds, real_programs(), run_afresh)

    def dumps(self) -> None:
        program = self.workload("retain", LARGE_HEAP, 0)
        pauses = in_turns({mode: partial(run_mono, mode, program) for mode in ("heapshot", "dump")},
                          self.few_rounds)
        ours, peer = (pauses[mode].longest_pause_seconds for mode in ("dump", "heapshot"))
        print(f"\nlongest pause: {ours:.2f} s with a dump, {peer:.2f} s with a heapshot")
        self.judge("dump of 10 million: our pause / heapshot's", ours / peer, most=1)

        subprocess.run(["heap-buddy", "export", "dump.log", "--format", "hprof", "-o", "d.hprof"],
                       check=True)

        def visualvm() -> Cost:
            subprocess.run(["rm", "-rf", "d.hprof.hwcache"], check=True)
            reader = Path(__file__).with_name("ReadHprof.java")
            return run(["java", "-cp", VISUALVM_JAR, str(reader), "d.hprof"])

        readers = in_turns({"ours": partial(run, ["heap-buddy", "retained", "dump.log"]),
                            "peer": visualvm}, self.few_rounds, {"peer": self.peer_rounds})
        print(f"retained sizes: {readers['ours'].seconds:.1f} s, "
              f"VisualVM's library {readers['peer'].seconds:.1f} s")
        self.judge("retained: VisualVM's time / ours",
                   readers["peer"].seconds / readers["ours"].seconds, least=3)
        self.judge("retained: bytes per object", readers["ours"].rss_bytes / LARGE_HEAP, most=80)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "real": Bench.real, "verify": Bench.verify, "server": Bench.server, "loop": Bench.loop,
    "stacks": Bench.stacks, "heap": Bench.heap, "roots": Bench.roots,
    "log-profiler": Bench.log_profiler, "scaling": Bench.scaling, "sites": Bench.sites,
    "leaks": Bench.leaks, "dumps": Bench.dumps, "censuses": Bench.censuses,
    "advice": Bench.advice,
    "large-census": lambda bench: measure_large_heap(bench.build, bench.judge, bench.few_rounds),
    "mlpd": lambda bench: measure_mlpd(bench.build, bench.judge, bench.few_rounds,
                                       real_programs(is_short=True)["mono-api-info"]),
    "fixed-space": lambda bench: measure_fixed_space(bench.build, bench.judge),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=7,
                        help="runs of each mode (default 7); half as many where that is enough")
    parser.add_argument("--peer-rounds", type=int, default=1,
                        help="runs of the log profiler and VisualVM (default 1)")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    options = parser.parse_args()
    for name in set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section '{name}'")

    build = options.build.resolve()
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    os.environ["LD_LIBRARY_PATH"] = str(build)
    bench = Bench(build, options.rounds, options.peer_rounds)
    for name in options.sections or SECTIONS:
        with tempfile.TemporaryDirectory(prefix="heap-buddy-bench-") as folder:
            os.chdir(folder)
            start = time.monotonic()
            SECTIONS[name](bench)
            print(f"({name} took {time.monotonic() - start:.0f} s)", flush=True)
            os.chdir(build)
    print("\n" + "\n".join(bench.verdicts))
    return 1 if any(verdict.endswith("MISSED") for verdict in bench.verdicts) else 0


if __name__ == "__main__":
    sys.exit(main())
