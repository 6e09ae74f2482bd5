"""Runs clang-tidy on C++ files, several at once: run_tidy.py CLANG_TIDY FILE... -- FLAG...

Most of its time goes into headers and templates that the files of a folder share, so those are
checked as one translation unit. A unit that does not compile is halved and checked again, since
two files may only have used the same private name.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MAX_FILES = 16
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINED_NAME = re.compile(r"^(?:(?:struct|class|enum class|enum|using) (?!namespace|enum)(\w+)"
                          r"|(?!TEST|INST|template|using)[a-zA-Z\[][^(=;{]*?(\w+) ?[(=;{])",
                          re.MULTILINE)


def private_names(source: str) -> set[str]:
    text = Path(source).read_text()
    names = {first or second for part in PRIVATE_PART.findall(text)
             for first, second in DEFINED_NAME.findall(part)}
    return names | set(re.findall(r"\b(?:main|LLVMFuzzerTestOneInput)\b", text))


def units_of(sources: list[str]) -> list[list[str]]:
    units: list[tuple[list[str], set[str]]] = []
    for source in sources:
        names = private_names(source)
        for files, taken in units:
            if (Path(files[0]).parent == Path(source).parent and len(files) < MAX_FILES
                    and not names & taken):
                files.append(source)
                taken |= names
                break
        else:
            units.append(([source], names))
    return sorted((files for files, _ in units), key=len, reverse=True)


def findings_of(tidy: str, files: list[str], flags: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write("".join(f'#include "{os.path.abspath(file)}"\n' for file in files))
        unit.flush()
        result = subprocess.run([tidy, "--quiet", "--config-file=.clang-tidy",
                                 unit.name if len(files) > 1 else files[0], "--", *flags],
                                capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    if len(files) == 1 or "[clang-diagnostic-error]" not in result.stdout:
        return f"{result.stdout}{result.stderr}{tidy} failed in {Path(files[0]).parent}\n"
    half = len(files) // 2
    return findings_of(tidy, files[:half], flags) + findings_of(tidy, files[half:], flags)


def main() -> int:
    end = sys.argv.index("--")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(
            lambda files: findings_of(sys.argv[1], files, sys.argv[end + 1:]),
            units_of(sys.argv[2:end])))
    print(findings, end="", file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
