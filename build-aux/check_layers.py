"""Fails if an #include goes against the layers that docs/architecture.md describes."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BASE = ["libheapbuddy/base", "libheapbuddy/format", "libheapbuddy/process", "libheapbuddy/census"]
LIBRARY = BASE + [f"libheapbuddy/{name}" for name in (
    "read", "model", "analysis/run", "analysis/heap", "analysis/leaks/series",
    "analysis/leaks/growth", "analysis/leaks/causes", "analysis/leaks", "analysis/budgets",
    "report", "report/run", "report/heap", "report/leaks", "report/budgets", "export")]

# In each list, a folder may include itself and the folders before it.
PROFILER = BASE + [f"profiler/{name}" for name in (
    "support", "symbols", "stacks", "stacks/x86_64", "stacks/arm64", "accounting", "output",
    "trace", "dumps", "native", "control", "mono", "mono/classes", "mono/heap", "mono/hooks",
    "mono/attached", "mono/sgen", "mono/boehm", "attach")] + ["profiler"]
ANALYZER = LIBRARY + [f"analyzer/{name}" for name in (
    "outline", "terminal", "cli", "attach", "hosts", "html", "top", "commands")] + ["analyzer"]

# What lies behind a seam is included only by the one file that chooses among its kind.
CHOOSERS = {
    "profiler/mono/sgen": "profiler/session.cpp",
    "profiler/mono/boehm": "profiler/session.cpp",
    "profiler/stacks/x86_64": "profiler/mono/hooks/stack_takers.cpp",
    "profiler/stacks/arm64": "profiler/mono/hooks/stack_takers.cpp",
}
MONO_API = "profiler/mono/api.h"


def folder_of(path: str) -> str:
    return str(Path(path).parent)


def may_include(source: str, header: str) -> bool:
    own, other = folder_of(source), folder_of(header)
    if header == MONO_API:
        return source.startswith("profiler/mono/")
    if other != own and other in CHOOSERS:
        return source == CHOOSERS[other]
    return any(own in layers and other in layers[:layers.index(own) + 1]
               for layers in (PROFILER, ANALYZER))


def faults_of(source: str, text: str) -> Iterator[str]:
    if folder_of(source) not in PROFILER + ANALYZER:
        yield f"{source}: its folder is not a layer; add it to {Path(__file__).name}"
        return
    for number, line in enumerate(text.splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*[<"](.+?)[>"]', line)
        if not include:
            continue
        header = include[1]
        if header.startswith("mono/") and source != MONO_API:
            yield f"{source}:{number}: only {MONO_API} may include Mono's headers"
        elif (header.startswith(("libheapbuddy/", "profiler/", "analyzer/", "tests/", "."))
              and not may_include(source, header)):
            yield f"{source}:{number}: {folder_of(source)} may not include {header}"


def main() -> int:
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    faults = [fault
              for part in ("libheapbuddy", "profiler", "analyzer")
              for path in sorted((top / part).rglob("*"))
              if path.suffix in (".cpp", ".h") and "node_modules" not in path.parts
              for fault in faults_of(str(path.relative_to(top)), path.read_text())]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
