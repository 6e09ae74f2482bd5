"""Scores `leaks` on the programs in tests/cases. See docs/leaks.md."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import report

CASES = Path(__file__).resolve().parent.parent / "cases"
KILLED_AT_SHARE = 0.8
REFERENCES = "System.Drawing,System.Xml,System.Data,System.Runtime.Caching,Mono.Data.Sqlite"


@dataclass(frozen=True)
class Mode:
    options: tuple[str, ...] = ()
    runtime: tuple[str, ...] = ("mono",)
    is_killed: bool = False


COLLECTING = ("--collect-every=250ms",)
MODES = {
    "plain": Mode(),
    "collecting": Mode(COLLECTING),
    "sampled": Mode(("--sample=16k",)),
    "by-time": Mode(("--sample=5%",)),
    "killed": Mode(is_killed=True),
    "boehm": Mode(runtime=("mono-boehm",)),
    "incremental": Mode(runtime=("env", "GC_ENABLE_INCREMENTAL=1", "mono-boehm")),
}


def expected_causes(source: Path) -> list[list[str]]:
    """Each is a kind, then words that its type, holder or frames must have."""
    return [line.split() for line in re.findall(r"^// Cause: (.*)", source.read_text(), re.M)]


def is_match(cause: Any, expected: list[str]) -> bool:
    text = json.dumps([cause[key] for key in ("type", "held_by", "frames", "added_at")])
    return cause["kind"] in expected[0].split("|") and all(word in text for word in expected[1:])


def outcome_of(answer: Any, expected: list[list[str]]) -> str:
    causes = answer["causes"]
    if not expected:
        return {"none": "right", "unknown": "unknown"}.get(answer["verdict"], "FALSE ALARM")
    if not causes:
        return "unknown" if answer["verdict"] == "unknown" else "FALSE ALL-CLEAR"
    leading = causes[:len(expected)]
    are_found = all(any(is_match(cause, one) for cause in leading)
                    for one in expected)
    return "right" if are_found and len(causes) <= len(expected) + 1 else "WRONG CAUSE"


def record(log: Path, mode: Mode, program: list[str], seconds: float | None = None) -> None:
    command = ["heap-buddy", "run", "-o", str(log), *mode.options, "--", *mode.runtime, *program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        if seconds is not None:
            time.sleep(seconds)
            child.kill()
        said = child.communicate()[0].decode()
    if child.returncode not in (0, -signal.SIGKILL if mode.is_killed else 0):
        raise RuntimeError(f"{' '.join(command)} failed ({child.returncode}):\n{said}")


def time_of_kill(log: Path, program: list[str]) -> float:
    """In seconds, by the length of a whole run."""
    whole = Path(log.name.replace(".killed", ".plain"))
    if not whole.exists():
        record(whole, MODES["plain"], program)
    return KILLED_AT_SHARE * float(report("summary", str(whole))["duration_ms"]) / 1000


def compile_case(source: Path) -> None:
    subprocess.run(["mcs", "-debug", "-unsafe", "-r:" + REFERENCES, f"-pathmap:{CASES}=cases",
                    str(source), str(CASES / "Case.cs"), f"-out:{source.stem}.exe"], check=True)


def score(source: Path, name: str, is_fixed: bool, reuses_log: bool) -> str:
    mode = MODES[name]
    log = Path(f"{source.stem}.{name}{'.fixed' if is_fixed else ''}.log")
    if not (reuses_log and log.exists()):
        for earlier in Path().glob(f"{log}*"):
            earlier.unlink()
        program = [f"{source.stem}.exe", *(["fixed"] if is_fixed else [])]
        record(log, mode, program, time_of_kill(log, program) if mode.is_killed else None)
    expected = [] if is_fixed else expected_causes(source)
    outcome = outcome_of(report("leaks", str(log)), expected)
    memory = report("memory", str(log))
    if memory["unexplained_bytes"] * 10 > memory["rss_bytes"]:
        outcome = "OVER A TENTH OF RSS IS UNEXPLAINED"
    if outcome != "right":
        print(f"{log}: {outcome}", flush=True)
    return outcome


def keep_logs(sources: list[Path]) -> None:
    """The harder run of each: a leak that is killed, and a healthy one to its end."""
    for source in sources:
        ends = (".killed.log", ".plain.fixed.log") if expected_causes(source) else (".plain.log",)
        for log in (Path(source.stem + end) for end in ends):
            if log.exists():
                shutil.copyfile(log, CASES / "recorded" / log)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev cases", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--modes", default="plain,killed", help="of " + ", ".join(MODES))
    parser.add_argument("--reuse", action="store_true", help="keep the logs of the last run")
    parser.add_argument("--keep", action="store_true",
                        help="copy the logs that the tests replay to tests/cases/recorded")
    parser.add_argument("names", nargs="*", metavar="CASE")
    options = parser.parse_args()
    sources = [path for path in sorted(CASES.glob("*.cs"))
               if path.stem != "Case" and (path.stem in options.names or not options.names)]
    modes = options.modes.split(",")
    for name in set(options.names) - {path.stem for path in sources} | set(modes) - set(MODES):
        parser.error(f"there is no case or mode '{name}'")

    build = options.build.resolve()
    os.environ["PATH"] = f"{build}:{os.environ['PATH']}"
    if not options.reuse:
        shutil.rmtree(build / "cases", ignore_errors=True)
    (build / "cases").mkdir(exist_ok=True)
    os.chdir(build / "cases")
    has_failed = False
    # The cases mostly sleep.
    with ThreadPoolExecutor(4 * (os.cpu_count() or 1)) as pool:
        list(pool.map(compile_case, [one for one in sources
                                     if not Path(f"{one.stem}.exe").exists()]))
        for mode in modes:
            leaking = [one for one in sources if expected_causes(one)]
            healthy = [(one, bool(expected_causes(one))) for one in sources]
            for title, runs in (("leaking", [(one, False) for one in leaking]),
                                ("fixed or healthy", healthy)):
                outcomes = list(pool.map(lambda run: score(run[0], mode, run[1], options.reuse),
                                         runs))
                right, unknown = outcomes.count("right"), outcomes.count("unknown")
                print(f"== {mode}, {title}: {right} of {len(runs)} right, {unknown} unknown")
                has_failed |= right + unknown < len(runs)
    if options.keep:
        keep_logs(sources)
    return 1 if has_failed else 0


if __name__ == "__main__":
    sys.exit(main())
