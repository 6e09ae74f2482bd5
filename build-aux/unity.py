"""Sets up a unity build in a configured build folder: unity.py FOLDER

Most of a compiler's time goes into the headers and templates that the files of a folder share, so
those files are compiled as one translation unit. The GNUmakefile that this writes swaps the units
in and then reads automake's Makefile.
"""

import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
# The module and its archives are not listed: what gets inlined decides what it leaves on the
# program's stacks, so it is tested as it ships.
TARGETS = ("libheapbuddy_a", "heap_buddy", "unit_tests", "end_to_end_tests")
MAX_FILES = 16
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINED_NAME = re.compile(r"^(?:(?:struct|class|enum class|enum|using) (?!namespace|enum)(\w+)"
                          r"|(?!TEST|INST|template|using)[a-zA-Z\[][^(=;{]*?(\w+) ?[(=;{])",
                          re.MULTILINE)


def private_names(source: Path) -> set[str]:
    text = source.read_text()
    names = {first or second for part in PRIVATE_PART.findall(text)
             for first, second in DEFINED_NAME.findall(part)}
    return names | set(re.findall(r"\b(?:main|LLVMFuzzerTestOneInput)\b", text))


def units_of(sources: Iterable[Path]) -> list[list[Path]]:
    """Groups files of one folder that share no private name. The largest group comes first, so that
    no core is left with a long one at the end."""
    units: list[tuple[list[Path], set[str]]] = []
    for source in sources:
        names = private_names(source)
        for files, taken in units:
            if files[0].parent == source.parent and len(files) < MAX_FILES and not names & taken:
                files.append(source)
                taken |= names
                break
        else:
            units.append(([source], names))
    return sorted((files for files, _ in units), reverse=True,
                  key=lambda files: sum(file.stat().st_size for file in files))


def text_of(unit: list[Path]) -> str:
    return "".join(f'#include "{file.resolve()}"\n' for file in unit)


def sources_of(target: str, folder: Path) -> list[Path]:
    rule = f"sources: ; @echo $(filter %.cpp,$({target}_SOURCES))"
    listed = subprocess.run(["make", "-s", "-f", "Makefile", "--eval", rule, "sources"], cwd=folder,
                            stdout=subprocess.PIPE, text=True, check=True).stdout
    return [TOP / name for name in listed.splitlines()[-1].split()]


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    folder = Path(sys.argv[1])
    (folder / "unity/.deps").mkdir(parents=True, exist_ok=True)
    lines = ["# Written by build-aux/unity.py."]
    unused = set(folder.glob("unity/*.cpp"))
    for target in TARGETS:
        objects = []
        for unit in units_of(sources_of(target, folder)):
            name = "unity/" + "-".join(unit[0].relative_to(TOP).with_suffix("").parts)
            write_if_changed(folder / f"{name}.cpp", text_of(unit))
            unused.discard(folder / f"{name}.cpp")
            objects.append(f"{name}.o")
        lines.append(f"override am_{target}_OBJECTS = {' '.join(objects)}")
    for path in unused:
        path.unlink()
    lines += [
        "include Makefile",
        "-include $(wildcard unity/.deps/*.Po)",
        "$(am_heap_buddy_OBJECTS): | install_paths.h",
        # GCC takes an included source file for a header, where a private type would be a mistake.
        "unity/%.o: AM_CXXFLAGS += -Wno-subobject-linkage",
    ]
    write_if_changed(folder / "GNUmakefile", "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
