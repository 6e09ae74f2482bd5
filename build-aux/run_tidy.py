"""Runs clang-tidy on C++ files, several at once: run_tidy.py CLANG_TIDY FILE... -- FLAG...

The files are checked in the translation units of a unity build. A unit that does not compile is
halved and checked again, since two files may only have used the same private name.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from unity import text_of, units_of


def findings_of(tidy: str, files: list[Path], flags: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write(text_of(files))
        unit.flush()
        result = subprocess.run([tidy, "--quiet", "--config-file=.clang-tidy",
                                 unit.name if len(files) > 1 else str(files[0]), "--", *flags],
                                capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    if len(files) == 1 or "[clang-diagnostic-error]" not in result.stdout:
        return f"{result.stdout}{result.stderr}{tidy} failed in {files[0].parent}\n"
    half = len(files) // 2
    return findings_of(tidy, files[:half], flags) + findings_of(tidy, files[half:], flags)


def main() -> int:
    end = sys.argv.index("--")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(
            lambda files: findings_of(sys.argv[1], files, sys.argv[end + 1:]),
            units_of(map(Path, sys.argv[2:end]))))
    print(findings, end="", file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
